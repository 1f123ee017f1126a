"""Times whole shell commands in turns, and gives each one's speed-up over the first."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from itertools import zip_longest
from random import Random
from statistics import median
from tempfile import TemporaryFile
from typing import IO

from harness import BenchmarkError
from paired import CONFIDENCE, balanced_orders, speed_up
from table import Table, figure
from time_slices import SlicedCommand, run_in_slices

ERROR_LINES = 10
EXAMPLES = """examples:
  python3 tools/benchmark/commands.py --same-output --warm-up 2 ./plain ./adapting
  python3 tools/benchmark/commands.py --before 'rm -rf s' ./plain 'LOOPSWAP_STORE=s ./adapting'
"""


@dataclass(frozen=True)
class Run:
    command: str
    seconds: float
    output: bytes


Round = Callable[[list[str]], Iterator[Run]]


def capture_files(files: ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    """For output and errors. A pipe would be held open by a process that outlives the command."""
    return files.enter_context(TemporaryFile()), files.enter_context(TemporaryFile())


def output_of(command: str, status: int | None, output: IO[bytes], errors: IO[bytes]) -> bytes:
    if status:
        errors.seek(0)
        last = errors.read().decode(errors="replace").splitlines()[-ERROR_LINES:]
        cause = f"status {status}" if status > 0 else f"signal {-status}"
        raise BenchmarkError("\n  ".join([f"`{command}` failed with {cause}", *last]))
    output.seek(0)
    return output.read()


def run(command: str) -> Run:
    with ExitStack() as files:
        output, errors = capture_files(files)
        start = time.perf_counter()
        status = subprocess.call(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
        )
        seconds = time.perf_counter() - start
        printed = output_of(command, status, output, errors)
    return Run(command, seconds, printed)


def whole_runs(commands: list[str], before: str | None) -> Iterator[Run]:
    for command in commands:
        if before:
            run(before)
        yield run(command)


def sliced_runs(commands: list[str], before: str | None, milliseconds: float) -> Iterator[Run]:
    if before:
        run(before)
    with ExitStack() as files:
        sliced = [SlicedCommand(command, *capture_files(files)) for command in commands]
        run_in_slices(sliced, milliseconds / 1000)
        for each in sliced:
            output = output_of(each.command, each.status, each.output, each.errors)
            yield Run(each.command, each.seconds, output)


def require_same_output(first: Run, later: Run) -> None:
    if first.output == later.output:
        return
    lines = zip_longest(first.output.splitlines(True), later.output.splitlines(True), fillvalue=b"")
    number, pair = next((n, pair) for n, pair in enumerate(lines, 1) if pair[0] != pair[1])
    expected, found = (repr(line.decode(errors="replace")) if line else "nothing" for line in pair)
    raise BenchmarkError(
        f"the outputs differ at line {number}\n"
        f"  `{first.command}` printed {expected}\n"
        f"  `{later.command}` then printed {found}"
    )


def measure(
    commands: list[str], orders: list[list[int]], run_round: Round, same_output: bool
) -> list[list[float]]:
    """Each command's seconds, round by round."""
    times: list[list[float]] = [[] for _ in commands]
    first: Run | None = None
    for order in orders:
        for index, latest in zip(order, run_round([commands[index] for index in order])):
            first = first or latest
            if same_output:
                require_same_output(first, latest)
            times[index].append(latest.seconds)
    return times


def print_table(commands: list[str], times: list[list[float]], markdown: bool) -> None:
    names = [command.replace("|", r"\|") if markdown else command for command in commands]
    headings = ["Command", "median s", "speed-up", f"{CONFIDENCE:.0%} interval"]
    table = Table(headings, names, markdown)
    table.row([names[0], figure(median(times[0]), ".3f")])
    for name, own in zip(names[1:], times[1:]):
        gain = speed_up(times[0], own)
        interval = f"{figure(gain.low)} to {figure(gain.high)}"
        table.row([name, figure(median(own), ".3f"), figure(gain.estimate), interval])


def print_json(commands: list[str], times: list[list[float]], orders: list[list[int]]) -> None:
    results = [
        {
            "command": command,
            "seconds": own,
            "median_seconds": median(own),
            "speed_up": asdict(speed_up(times[0], own)) if index else None,
        }
        for index, (command, own) in enumerate(zip(commands, times))
    ]
    print(json.dumps({"confidence": CONFIDENCE, "orders": orders, "commands": results}))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("baseline", help="a shell command")
    add("others", nargs="+", metavar="command", help="those to compare with it")
    add("--rounds", type=int, default=12, metavar="N", help="timed runs of each (default: 12)")
    add("--warm-up", type=int, default=0, metavar="N", help="untimed runs of each (default: 0)")
    add("--before", metavar="COMMAND", help="run this, untimed, before every run")
    add("--slice", type=float, metavar="MS", help="run all in one round, in turns this long")
    add("--same-output", action="store_true", help="fail unless all standard outputs are equal")
    add("--seed", type=int, metavar="N", help="repeat the same random order")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--markdown", action="store_true", help="print a Markdown table")
    form("--json", action="store_true", help="print JSON, with the time of every run")
    options = parser.parse_intermixed_args()
    if options.rounds < 2:
        parser.error("an interval needs --rounds of at least 2")
    if options.warm_up < 0:
        parser.error("--warm-up cannot be negative")
    if options.slice is not None and not 0 < options.slice < 1e6:
        parser.error("--slice needs a positive number of milliseconds")
    return options


def main() -> int:
    options = parse_arguments()
    commands = [options.baseline, *options.others]
    warm_up = [list(range(len(commands)))] * options.warm_up
    orders = balanced_orders(len(commands), options.rounds, Random(options.seed))
    run_round: Round = partial(whole_runs, before=options.before)
    if options.slice:
        run_round = partial(sliced_runs, before=options.before, milliseconds=options.slice)
    try:
        times = measure(commands, warm_up + orders, run_round, options.same_output)
    except (BenchmarkError, OSError) as error:
        print(f"commands: {error}", file=sys.stderr)
        return 1
    times = [own[options.warm_up :] for own in times]
    if options.json:
        print_json(commands, times, orders)
    else:
        print_table(commands, times, options.markdown)
    return 0


sys.exit(main())
