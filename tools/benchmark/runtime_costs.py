"""Measures what the runtime itself costs. Run it as `python3 tools/benchmark/runtime_costs.py`."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from harness import CLANG, HEADER, LOOPSWAP, ROOT, BenchmarkError, Contender, Harness, processor
from table import Table, figure
from turns import TimedProgram, TurnTiming, build_for_turns, overall, require_result, take_turns

PROGRAMS = Path(__file__).resolve().with_name("runtime_programs")
EARLY_SECONDS = 2
EXAMPLES = """examples:
  python3 tools/benchmark/runtime_costs.py settling matmul gravity --seconds 60
  python3 tools/benchmark/runtime_costs.py overhead --rounds 9
  python3 tools/benchmark/runtime_costs.py start-up
  python3 tools/benchmark/runtime_costs.py soak --seconds 1200
"""


@dataclass(frozen=True)
class Timing:
    hash: str
    steady_ms: float
    # The whole process's wall time, over its calls.
    total_ms: float


def execute(command: list[str], store: str, **variables: str) -> tuple[str, str, float]:
    """Its output, its errors and its wall time in milliseconds."""
    environment = {**os.environ, "LOOPSWAP_STORE": store, **variables}
    environment.pop("LOOPSWAP_TRACE", None)
    start = time.perf_counter()
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    wall_ms = 1e3 * (time.perf_counter() - start)
    if ended.returncode != 0:
        raise BenchmarkError(f"{command[0]} ended with {ended.returncode}: {ended.stderr.strip()}")
    return ended.stdout.strip(), ended.stderr, wall_ms


def run_workload(program: Path, seconds: float, store: str | None = None) -> Timing:
    with tempfile.TemporaryDirectory() as empty:
        output, errors, wall_ms = execute(
            [str(program)], store or empty, WORKLOAD_SECONDS=str(seconds)
        )
    times = re.search(r"calls=(\d+) first_ms=\S+ steady_ms=(\S+)", errors)
    if times is None:
        raise BenchmarkError(f"{program} printed no times")
    return Timing(output, float(times[2]), wall_ms / int(times[1]))


def sources_of(names: list[str]) -> list[Path]:
    known = {source.stem: source for source in sorted(HEADER.parent.glob("*.c"))}
    if unknown := set(names) - known.keys():
        raise BenchmarkError(f"no workload named {min(unknown)}; there are: {' '.join(known)}")
    return [known[name] for name in names or known]


def require_same(name: str, runs: list[Timing]) -> None:
    if len({run.hash for run in runs}) > 1:
        raise BenchmarkError(f"{name} has a WRONG RESULT")


def compare_with_settled(program: Path, store: str) -> list[TurnTiming]:
    with tempfile.TemporaryDirectory() as copy, tempfile.TemporaryDirectory() as empty:
        shutil.copytree(store, copy, dirs_exist_ok=True)
        timed = [
            TimedProgram(program, {"LOOPSWAP_STORE": store, "LOOPSWAP_MODE": "frozen"}),
            TimedProgram(program, {"LOOPSWAP_STORE": copy}),
            TimedProgram(program, {"LOOPSWAP_STORE": empty}, EARLY_SECONDS),
        ]
        return take_turns(timed)


def settling(harness: Harness, names: list[str], markdown: bool) -> None:
    sources = sources_of(names)
    headings = ["Workload", "settled ms", "after 2 s", "second run", "its first call ms"]
    table = Table(headings, [source.stem for source in sources], markdown)
    for source in sources:
        program = build_for_turns(harness, LOOPSWAP, source)
        with tempfile.TemporaryDirectory() as store:
            long = run_workload(program, harness.seconds, store)
            rounds = [compare_with_settled(program, store) for _ in range(harness.rounds)]
        settled, second, early = overall(rounds)
        require_result([settled, second, early], long.hash, source.stem)
        shares = [figure(1 / timing.ratio, ".0%") for timing in (early, second)]
        table.row([source.stem, figure(settled.ms, ".3f"), *shares, figure(second.lead_ms, ".3f")])
    print(
        f"\n{processor()}. Shares of the speed that a run of {harness.seconds:g} s ends on: after "
        f"2 s from an empty store,\nand at the start of a second run. Mean of {harness.rounds}."
    )


def run_copies(program: Path, seconds: float, copies: int) -> list[Timing]:
    with ThreadPoolExecutor(copies) as pool:
        return list(pool.map(lambda _: run_workload(program, seconds), range(copies)))


def overhead(harness: Harness, markdown: bool) -> None:
    processors = len(os.sched_getaffinity(0))
    triad, tiny_calls = sources_of(["triad", "tiny_calls"])
    unimprovable = [triad, PROGRAMS / "chain.c"]
    cases = [(source, n) for n in sorted({1, processors}) for source in unimprovable]
    headings = ["Workload", "copies", "time", "lowest", "highest"]
    table = Table(headings, [tiny_calls.stem], markdown)
    for source, copies in [*cases, (tiny_calls, 1)]:
        programs = [harness.build(contender, source) for contender in (CLANG, LOOPSWAP)]
        ratios: list[float] = []
        for turn in range(harness.rounds):
            order = programs[::-1] if turn % 2 else programs
            runs = {program: run_copies(program, harness.seconds, copies) for program in order}
            require_same(source.stem, [run for own in runs.values() for run in own])
            plain_ms, marked_ms = (
                sum(run.steady_ms if source == tiny_calls else run.total_ms for run in own)
                for own in (runs[program] for program in programs)
            )
            ratios.append(marked_ms / plain_ms)
        spread = [median(ratios), min(ratios), max(ratios)]
        table.row([source.stem, str(copies), *(figure(ratio, ".3f") for ratio in spread)])
    print(
        f"\n{processor()}. Time over the plain build's: the median of {harness.rounds} pairs of "
        f"runs of {harness.seconds:g} s\nfrom an empty store. The whole process, but for "
        "tiny_calls the last quarter of its calls."
    )


def start_up(harness: Harness, markdown: bool) -> None:
    plain, marked = (str(harness.build(c, PROGRAMS / "start_up.c")) for c in (CLANG, LOOPSWAP))
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as filled:
        execute([marked, "1"], filled)
        cases = {
            "plain": (plain, empty),
            "empty store": (marked, empty),
            "stored winner": (marked, filled),
        }
        times: dict[str, list[float]] = {name: [] for name in cases}
        for _ in range(40 * harness.rounds):
            for name, (program, store) in cases.items():
                times[name].append(execute([program], store)[2])
        megabytes = {
            name: int(execute([program], store, START_UP_LINGERS="1")[0]) / 1024
            for name, (program, store) in cases.items()
        }
    table = Table(["With", "added ms", "added MB"], list(cases), markdown)
    for name in list(cases)[1:]:
        added_ms = median(times[name]) - median(times["plain"])
        table.row([name, figure(added_ms), figure(megabytes[name] - megabytes["plain"])])
    print(f"\n{processor()}. Median time from start to exit, and peak resident memory.")


def shapes(harness: Harness) -> None:
    with tempfile.TemporaryDirectory() as store:
        programs = [str(harness.build(c, PROGRAMS / "shapes.c")) for c in (CLANG, LOOPSWAP)]
        plain, marked = (execute([program], store)[0].split() for program in programs)
    if marked[1] != plain[1]:
        raise BenchmarkError("shapes has a WRONG RESULT")
    print(f"Peak memory: {int(marked[0]) / 1024:.1f} MB, and {int(plain[0]) / 1024:.1f} MB plain.")


def build_regions(harness: Harness, contender: Contender, flags: tuple[str, ...]) -> str:
    source = PROGRAMS / "regions.c"
    part = harness.build(replace(contender, flags=(*flags, "-w", "-c", "-DPART")), source)
    return str(harness.build(replace(contender, flags=(*flags, *[str(part)] * 20)), source))


def regions(harness: Harness, markdown: bool) -> None:
    programs = {
        "plain": build_regions(harness, CLANG, ()),
        "loopswap": build_regions(harness, LOOPSWAP, ("cc", "--auto")),
    }
    start_ms: dict[str, list[float]] = {name: [] for name in programs}
    with tempfile.TemporaryDirectory() as store:
        for _ in range(40 * harness.rounds):
            for name, program in programs.items():
                start_ms[name].append(execute([program], store)[2])
    headings = ["Iterations", "build", "peak MB", "first call ns", "later calls ns"]
    table = Table(headings, [], markdown)
    for length in ("64", "512"):
        results = set()
        for name, program in programs.items():
            with tempfile.TemporaryDirectory() as store:
                output = execute([program, "2500", length], store)[0]
            kilobytes, first_ns, later_ns, result = output.split()
            results.add(result)
            table.row([length, name, figure(int(kilobytes) / 1024), first_ns, later_ns])
        if len(results) > 1:
            raise BenchmarkError("regions has a WRONG RESULT")
    added_ms = median(start_ms["loopswap"]) - median(start_ms["plain"])
    print(f"\n{processor()}. 10,000 regions add {added_ms:.1f} ms to the start of a program.")


def soak(harness: Harness, rest_microseconds: int) -> None:
    flags = ("cc", "--kernel", "kernel_*", f"-I{ROOT / 'include'}", "-pthread")
    program = harness.build(replace(LOOPSWAP, flags=flags), PROGRAMS / "soak.c")
    with tempfile.TemporaryDirectory() as store:
        environment = {**os.environ, "LOOPSWAP_STORE": store}
        command = [str(program), str(int(harness.seconds)), str(rest_microseconds)]
        if subprocess.run(command, env=environment).returncode != 0:
            raise BenchmarkError("the soak failed")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Measures how soon tuning pays, and what it costs where it cannot.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("measure", choices=["settling", "overhead", "start-up", "shapes", "regions", "soak"])
    add("workloads", nargs="*", help="for settling (default: all)")
    add("--seconds", type=positive, help="of a run (default: 60 settling, 4 overhead, 1200 soak)")
    add("--rounds", type=positive, default=3, help="how often runs are repeated (default: 3)")
    add("--rest", type=int, default=0, metavar="US", help="the soak's pause between calls")
    add("--markdown", action="store_true", help="print a Markdown table")
    add("--loopswap", type=Path, default=ROOT / "build/tools/cli/loopswap", metavar="PROGRAM")
    add("--cache", type=Path, default=ROOT / "build/benchmark", metavar="DIR", help="for builds")
    options = parser.parse_intermixed_args()
    if options.workloads and options.measure != "settling":
        parser.error(f"{options.measure} takes no workloads")
    return options


def main() -> int:
    options = parse_arguments()
    seconds = options.seconds or {"settling": 60, "soak": 1200}.get(options.measure, 4)
    loopswap = Path(shutil.which(options.loopswap) or options.loopswap).absolute()
    harness = Harness(loopswap, options.cache, seconds, options.rounds, plain_seconds=seconds)
    try:
        if options.measure == "settling":
            settling(harness, options.workloads, options.markdown)
        elif options.measure == "overhead":
            overhead(harness, options.markdown)
        elif options.measure == "start-up":
            start_up(harness, options.markdown)
        elif options.measure == "shapes":
            shapes(harness)
        elif options.measure == "regions":
            regions(harness, options.markdown)
        else:
            soak(harness, options.rest)
    except (BenchmarkError, OSError) as error:
        print(f"benchmark: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
