"""Times each kernel in samples/spellings as flat C, pointer walks, a C++ class and Fortran."""

import argparse
import subprocess
import sys
from pathlib import Path

from harness import CLANG, HEADER, LOOPSWAP, ROOT, BenchmarkError, Harness, Workload, processor
from table import Table, figure

SAMPLES = ROOT / "samples" / "spellings"
FLAGS = ["-O3", "-march=native"]
# Each spelling's plain compiler, and the loopswap command for it. Flat C comes first.
SPELLINGS = {
    "flat.c": ("clang-22", "cc"),
    "pointers.c": ("clang-22", "cc"),
    "class.cpp": ("clang++-22", "c++"),
    "assumed_shape.f90": ("flang-22", "fortran"),
}


def compile_in(folder: Path, command: list[str | Path]) -> None:
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if built.returncode != 0:
        raise BenchmarkError(f"{' '.join(map(str, command))} failed:\n{built.stderr}")


def build(harness: Harness, kernel: Path) -> dict[str, tuple[Path, Path]]:
    """Each spelling's plain and adapting program."""
    folder = harness.cache / kernel.name
    folder.mkdir(parents=True, exist_ok=True)
    compile_in(folder, ["clang-22", *FLAGS, f"-I{HEADER.parent}", "-c", kernel / "main.c"])
    programs = {}
    for spelling, (compiler, command) in SPELLINGS.items():
        plain, adapting = folder / f"{spelling}.plain", folder / f"{spelling}.loopswap"
        inputs: list[str | Path] = [*FLAGS, kernel / spelling, "main.o", "-o"]
        compile_in(folder, [compiler, *inputs, plain])
        compile_in(folder, [harness.loopswap, command, "--kernel", "kernel", *inputs, adapting])
        programs[spelling] = plain, adapting
    return programs


def compare(harness: Harness, kernel: Path, table: Table) -> None:
    expected = ""
    flat_ms = 0.0
    for spelling, (plain, adapting) in build(harness, kernel).items():
        workload = Workload(f"{kernel.name}/{spelling}", kernel / spelling)
        before = harness.run(plain, CLANG, workload)
        runs = [harness.run(adapting, LOOPSWAP, workload) for _ in range(harness.rounds)]
        expected = expected or before.hash
        if any(run.hash != expected for run in runs):
            raise BenchmarkError(f"{workload.name} has a WRONG RESULT under loopswap")
        best_ms = min(run.steady_ms for run in runs)
        flat_ms = flat_ms or best_ms
        times = [figure(before.steady_ms), figure(best_ms), figure(before.steady_ms / best_ms)]
        table.row([workload.name, *times, figure(flat_ms / best_ms, ".0%")])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seconds", type=float, default=4, help="of each loopswap run (default: 4)")
    add("--rounds", type=int, choices=range(1, 10), default=1, help="the best run counts")
    add("--markdown", action="store_true", help="print a Markdown table")
    add("--loopswap", type=Path, default=ROOT / "build/tools/cli/loopswap", metavar="PROGRAM")
    add("--cache", type=Path, default=ROOT / "build/benchmark", metavar="DIR", help="for builds")
    options = parser.parse_args()
    harness = Harness(
        loopswap=options.loopswap.absolute(),
        cache=options.cache.absolute(),
        seconds=options.seconds,
        plain_seconds=min(options.seconds, 0.5),
        rounds=options.rounds,
    )
    kernels = sorted(main.parent for main in SAMPLES.glob("*/main.c"))
    table = Table(
        ["Spelling", "plain ms", "loopswap ms", "speed-up", "of flat C's speed"],
        [f"{kernel.name}/{spelling}" for kernel in kernels for spelling in SPELLINGS],
        options.markdown,
    )
    try:
        for kernel in kernels:
            compare(harness, kernel, table)
    except (BenchmarkError, OSError) as error:
        print(f"spellings: {error}", file=sys.stderr)
        return 1
    print(f"\n{processor()}; {' '.join(FLAGS)}. Every result has the bits of plain flat C.")
    return 0


sys.exit(main())
