"""Compares processes that take short turns on one processor, so that its changes of pace cancel."""

import os
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from random import random
from statistics import geometric_mean, median

from harness import BenchmarkError, Contender, Harness, Workload, environment_with, variables_for

DRIVER = Path(__file__).resolve().with_name("in_turns.c")
MOST_TURNS = 12
# Slow programs get no more turns than these, once a round has lasted so long.
LEAST_TURNS = 3
LONG_ROUND_SECONDS = 3
THREAD_WAKING_SECONDS = 0.04


@dataclass(frozen=True)
class TimedProgram:
    program: Path
    # None removes a variable.
    variables: Mapping[str, str | None]
    # How long it runs alone before the turns begin.
    lead_seconds: float = 0


@dataclass(frozen=True)
class TurnTiming:
    ms: float
    # Its time over the first program's.
    ratio: float
    # The mean call before the turns; with no lead, the first call.
    lead_ms: float
    hashes: frozenset[str]


def build_for_turns(harness: Harness, contender: Contender, source: Path) -> Path:
    combined = harness.cache / "turns" / contender.folder / source.name
    combined.parent.mkdir(parents=True, exist_ok=True)
    combined.write_text(f"#define main workload_main\n{source.read_text()}{DRIVER.read_text()}")
    flags = (*contender.flags, f"-I{source.parent}")
    return harness.build(replace(contender, flags=flags), combined)


def answer(process: subprocess.Popen[str], prompt: str) -> list[str]:
    assert process.stdin and process.stdout
    process.stdin.write(prompt)
    process.stdin.flush()
    if words := process.stdout.readline().split():
        return words
    raise BenchmarkError(f"{process.args!r} ended with {process.wait()}")


def take_turns(timed: list[TimedProgram], one_processor: bool = True) -> list[TurnTiming]:
    times: list[list[float]] = [[] for _ in timed]
    hashes: list[set[str]] = [set() for _ in timed]
    with ExitStack() as stack:
        processes: dict[int, subprocess.Popen[str]] = {}
        leads = [0.0] * len(timed)
        # The first to start gets other pages than the rest.
        for index in sorted(range(len(timed)), key=lambda i: (timed[i].lead_seconds, random())):
            each = timed[index]
            command = [str(each.program), str(each.lead_seconds)]
            variables, pipe = environment_with(each.variables), subprocess.PIPE
            started = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=variables, text=True)
            processes[index] = stack.enter_context(started)
            leads[index] = float(answer(started, "")[0])
            if one_processor:
                os.sched_setaffinity(started.pid, {min(os.sched_getaffinity(0))})
        end = time.monotonic() + LONG_ROUND_SECONDS
        for turn in range(MOST_TURNS):
            if turn >= LEAST_TURNS and time.monotonic() > end:
                break
            for index, process in processes.items():
                ms, result = answer(process, f"{0 if one_processor else THREAD_WAKING_SECONDS}\n")
                times[index].append(float(ms))
                hashes[index].add(result)
    ratios = [median(ours / first for ours, first in zip(own, times[0])) for own in times]
    return [
        TurnTiming(median(own), ratio, lead, frozenset(seen))
        for own, ratio, lead, seen in zip(times, ratios, leads, hashes)
    ]


def overall(rounds: list[list[TurnTiming]]) -> list[TurnTiming]:
    """Where its pages happen to lie can move a process by a tenth, so it takes several rounds."""
    return [
        TurnTiming(
            median(timing.ms for timing in own),
            geometric_mean(timing.ratio for timing in own),
            median(timing.lead_ms for timing in own),
            frozenset().union(*(timing.hashes for timing in own)),
        )
        for own in zip(*rounds)
    ]


def require_result(timings: list[TurnTiming], expected_hash: str, name: str) -> None:
    if any(timing.hashes != {expected_hash} for timing in timings):
        raise BenchmarkError(f"{name} has a WRONG RESULT")


def timed_program_for(
    harness: Harness, workload: Workload, contender: Contender, program: Path, store: Path
) -> TimedProgram:
    variables = variables_for(workload, contender, store, harness.trace_for(workload, contender))
    lead_seconds = harness.seconds if contender.compiler == "loopswap" else 0
    return TimedProgram(program, variables, lead_seconds)


def time_in_turns(
    harness: Harness,
    workload: Workload,
    contenders: list[Contender],
    expected_hash: str | None = None,
) -> dict[str, TurnTiming]:
    """Leaves out those that have no version, do not build, or should be exact and are not.

    To be exact is to give `expected_hash`, or without one the first contender's result.
    """
    built: list[tuple[Contender, Path]] = []
    for contender in contenders:
        source = workload.source.parent / contender.folder / workload.source.name
        try:
            if source.exists():
                built.append((contender, build_for_turns(harness, contender, source)))
        except BenchmarkError as error:
            if contender is contenders[0]:
                raise
            harness.failures.append(str(error))
    threaded = any("LOOPSWAP_THREADS" in contender.environment for contender in contenders)
    rounds = []
    for _ in range(harness.rounds):
        with tempfile.TemporaryDirectory() as stores:
            timed = [
                timed_program_for(harness, workload, contender, path, Path(stores, contender.name))
                for contender, path in built
            ]
            rounds.append(take_turns(timed, one_processor=not threaded))
    timings = overall(rounds)
    expected = {expected_hash} if expected_hash else timings[0].hashes
    kept: dict[str, TurnTiming] = {}
    for (contender, _), timing in zip(built, timings):
        if contender.exact and timing.hashes != expected:
            harness.failures.append(f"{workload.name} has a WRONG RESULT under {contender.name}")
        else:
            kept[contender.name] = replace(timing, ms=timings[0].ms * timing.ratio)
    return kept
