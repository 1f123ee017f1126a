"""Sets `loopswap tune` beside live tuning, and its exported build beside the tuned one."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from harness import CLANG, HEADER, LOOPSWAP, ROOT, BenchmarkError, Harness, Workload
from table import Table, figure
from turns import TimedProgram, build_for_turns, overall, require_result, take_turns

WORKLOADS = """column_gram convolve element_operator gravity matmul orthogonalize ported_stencil
relax_in_place tiny_calls transpose triad tridiagonal_rows""".split()
HEADINGS = ["workload", "clang ms", "tuned ms", "live/tuned", "exported/tuned"]
HEADINGS += ["variants", "search s"]
RUN_SECONDS = 0.25


def tune(harness: Harness, program: Path, folder: Path, budget: float) -> list[str]:
    """How many variants it tried, and how long it took."""
    variables = {"LOOPSWAP_STORE": str(folder / "tuned"), "WORKLOAD_SECONDS": str(RUN_SECONDS)}
    options = ["--budget", str(budget), "-o", str(folder / "winners")]
    start = time.monotonic()
    ended = subprocess.run(
        [harness.loopswap, "tune", *options, "--", program],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
    )
    if ended.returncode != 0 or "warning" in ended.stderr:
        raise BenchmarkError(f"cannot tune {program.name}:\n{ended.stderr}")
    tried = sum(map(int, re.findall(r"(\d+) variants? checked", ended.stderr)))
    return [str(tried), f"{time.monotonic() - start:.0f}"]


def measure(
    harness: Harness, workload: Workload, options: argparse.Namespace
) -> tuple[list[float], list[str]]:
    """The figures of its row, and what the search did."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = build_for_turns(harness, LOOPSWAP, workload.source)
        live = replace(LOOPSWAP, environment={"LOOPSWAP_STORE": str(folder / "live")})
        replace(harness, seconds=options.live_seconds).run(program, live, workload)
        search = tune(harness, program, folder, options.budget)
        flags = (*LOOPSWAP.flags, "--winners", str(folder / "winners"))
        exported = build_for_turns(harness, replace(LOOPSWAP, flags=flags), workload.source)
        libraries = subprocess.run(["ldd", exported], capture_output=True, text=True).stdout
        if "loopswap" in libraries or "libc.so" not in libraries:
            raise BenchmarkError(f"the exported {workload.name} loads:\n{libraries}")

        plain = harness.run(harness.build(CLANG, workload.source), CLANG, workload)
        frozen = {"LOOPSWAP_MODE": "frozen"}
        timed = [
            TimedProgram(program, {"LOOPSWAP_STORE": str(folder / "tuned"), **frozen}),
            TimedProgram(program, {"LOOPSWAP_STORE": str(folder / "live"), **frozen}),
            TimedProgram(exported, {}),
        ]
        timings = overall([take_turns(timed) for _ in range(options.rounds)])
    require_result(timings, plain.hash, workload.name)
    return [plain.steady_ms, timings[0].ms, timings[1].ratio, timings[2].ratio], search


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", default=WORKLOADS, help="names in samples/workloads")
    add("--budget", type=float, default=60, help="of each tune (default: 60)")
    add("--live-seconds", type=float, default=5, help="of the run that tunes live (default: 5)")
    add("--rounds", type=int, default=8, help="how often the three are started (default: 8)")
    add("--markdown", action="store_true", help="print a Markdown table")
    add("--loopswap", type=Path, default=ROOT / "build/tools/cli/loopswap", metavar="PROGRAM")
    options = parser.parse_args()
    cache = ROOT / "build/benchmark"
    harness = Harness(options.loopswap.absolute(), cache, RUN_SECONDS, plain_seconds=RUN_SECONDS)

    table = Table(HEADINGS, [*options.workloads, "geometric mean"], options.markdown)
    ratios = []
    for name in options.workloads:
        try:
            workload = Workload(name, HEADER.with_name(f"{name}.c"))
            figures, search = measure(harness, workload, options)
        except (BenchmarkError, OSError) as error:
            print(f"benchmark: {error}", file=sys.stderr)
            continue
        ratios.append(figures[2:])
        cells = [figure(ms, "#.4g") for ms in figures[:2]] + [figure(r, ".3f") for r in ratios[-1]]
        table.row([name, *cells, *search])
    means = [figure(statistics.geometric_mean(column), ".3f") for column in zip(*ratios)]
    table.row(["geometric mean", "", "", *means])
    return 0 if len(ratios) == len(options.workloads) else 1


if __name__ == "__main__":
    sys.exit(main())
