"""Times loopswap beside other compilers. Run it as `python3 tools/benchmark`.

This folder holds everything that measures speed, which no test asserts. harness.py builds and runs
a workload, and turns.py times several builds in short turns, so that a change in the machine's
speed affects all alike. commands.py does the same for any shell commands. runtime_costs.py and
tuning.py measure the runtime and `loopswap tune`, and studies/ the cache model and the planner.
"""

import argparse
import shutil
import sys
from pathlib import Path

from comparisons import compare_with_blas, compare_compilers, compare_threads
from harness import CONTENDERS, ROOT, BenchmarkError, Harness, Workload

WORKLOADS = ROOT / "samples" / "workloads"
EXAMPLES = """examples:
  python3 tools/benchmark matmul gravity --contenders clang,loopswap --seconds 2
  python3 tools/benchmark --rounds 3 --peak --markdown
  python3 tools/benchmark --dgemm 8,16,32,256,1000
  python3 tools/benchmark --threads 2 matmul gravity
"""


def sizes(text: str) -> list[int]:
    values = [int(word) for word in text.split(",")]
    if min(values) < 1:
        raise ValueError(text)
    return values


def positive(text: str) -> int:
    (value,) = sizes(text)
    return value


def contenders(text: str) -> list[str]:
    names = list(dict.fromkeys(["clang", *text.lower().split(",")]))
    if not set(names) <= CONTENDERS.keys():
        raise argparse.ArgumentTypeError(f"choose from {','.join(CONTENDERS)}")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 tools/benchmark",
        description="Runs the workloads side by side and prints speed-ups over clang.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("workloads", nargs="*", help="names or paths of workloads, or of folders such as held_out")
    add("--contenders", type=contenders, default=list(CONTENDERS), help=",".join(CONTENDERS))
    add("--seconds", type=float, default=4, help="for loopswap to tune (default: 4)")
    add("--rounds", type=positive, default=1, help="how often each is started (default: 1)")
    add("--markdown", action="store_true", help="print a Markdown table")
    add("--peak", action="store_true", help="add loopswap's share of peak flops and bandwidth")
    add("--traces", type=Path, metavar="DIR", help="keep loopswap's traces, at the cost of tracing")
    add("--loopswap", type=Path, default=ROOT / "build/tools/cli/loopswap", metavar="PROGRAM")
    add("--cache", type=Path, default=ROOT / "build/benchmark", metavar="DIR", help="for builds")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--dgemm", type=sizes, metavar="N,N", help="the textbook product against OpenBLAS")
    mode("--threads", type=positive, metavar="N", help="loopswap on N threads against one")
    return parser.parse_args()


def find_workloads(names: list[str]) -> list[Workload]:
    sources: list[Path] = []
    for name in names or [str(WORKLOADS)]:
        places = [*WORKLOADS.glob(f"{Path(name).name}.c"), WORKLOADS / "held_out" / f"{name}.c"]
        places = [Path(name)] if "/" in name else [*places, WORKLOADS / name]
        found = next((place for place in places if place.exists()), None)
        if found is None:
            known = " ".join(sorted(source.stem for source in WORKLOADS.glob("*.c")))
            raise BenchmarkError(f"no workload named {name}; there are: {known}")
        sources += sorted(found.glob("*.c")) if found.is_dir() else [found]
    return [Workload(source.stem, source.resolve()) for source in sources]


def main() -> int:
    options = parse_arguments()
    harness = Harness(
        loopswap=Path(shutil.which(options.loopswap) or options.loopswap).absolute(),
        cache=options.cache,
        seconds=options.seconds,
        rounds=options.rounds,
        traces=options.traces,
    )
    try:
        workloads = find_workloads(options.workloads)
        if options.dgemm:
            compare_with_blas(harness, options.dgemm, options.markdown)
        elif options.threads:
            compare_threads(harness, workloads, options.threads, options.markdown)
        else:
            compare_compilers(
                harness, workloads, options.contenders, options.peak, options.markdown
            )
    except (BenchmarkError, OSError) as error:
        harness.failures.append(str(error))
    for failure in harness.failures:
        print(f"benchmark: {failure}", file=sys.stderr)
    return 1 if harness.failures else 0


sys.exit(main())
