"""Compares processes that take short turns on one processor, so that its changes of pace cancel."""

import os
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from harness import BenchmarkError, Contender, Harness

DRIVER = Path(__file__).resolve().with_name("in_turns.c")
TURNS = 12


@dataclass(frozen=True)
class Player:
    program: Path
    variables: dict[str, str]
    # How long it runs alone before the turns begin.
    lead_seconds: float = 0


@dataclass(frozen=True)
class Score:
    ms: float
    # Its time over the first player's.
    ratio: float
    # The mean call before the turns; with no lead, the first call.
    lead_ms: float


def build_for_turns(harness: Harness, contender: Contender, source: Path) -> Path:
    combined = harness.cache / "turns" / source.name
    combined.parent.mkdir(parents=True, exist_ok=True)
    combined.write_text(f"#define main workload_main\n{source.read_text()}{DRIVER.read_text()}")
    return harness.build(contender, combined)


def answer(process: subprocess.Popen[str], prompt: str) -> list[str]:
    assert process.stdin and process.stdout
    process.stdin.write(prompt)
    process.stdin.flush()
    if words := process.stdout.readline().split():
        return words
    raise BenchmarkError(f"{process.args!r} ended with {process.wait()}")


def play(players: list[Player], expected_hash: str) -> list[Score]:
    processor = {min(os.sched_getaffinity(0))}
    times: list[list[float]] = [[] for _ in players]
    with ExitStack() as stack:
        processes: list[subprocess.Popen[str]] = []
        leads: list[float] = []
        for player in players:
            command = [str(player.program), str(player.lead_seconds)]
            variables, pipe = {**os.environ, **player.variables}, subprocess.PIPE
            started = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=variables, text=True)
            processes.append(stack.enter_context(started))
            leads.append(float(answer(started, "")[0]))
            os.sched_setaffinity(started.pid, processor)
        for _ in range(TURNS):
            for process, own in zip(processes, times):
                ms, result = answer(process, "\n")
                if result != expected_hash:
                    raise BenchmarkError(f"{process.args!r} has a WRONG RESULT")
                own.append(float(ms))
    ratios = [median(ours / first for ours, first in zip(own, times[0])) for own in times]
    return [Score(median(own), *rest) for own, *rest in zip(times, ratios, leads)]


def overall(games: list[list[Score]]) -> list[Score]:
    """Where its pages happen to lie can move a process by a tenth, so it takes several games."""
    return [
        Score(
            median(score.ms for score in own),
            geometric_mean(score.ratio for score in own),
            median(score.lead_ms for score in own),
        )
        for own in zip(*games)
    ]
