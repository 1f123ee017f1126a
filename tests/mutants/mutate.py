"""Breaks one safeguard at a time in a copy of the sources, and requires the tests to notice.

Usage: python3 tests/mutants/mutate.py [--check] [MUTANT]...

The copy and its build stay in BUILD_DIR/mutants. --check only confirms that the edits apply.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / os.environ.get("BUILD_DIR", "build") / "mutants"
SUITE = ["python3", "-B", "-m", "tests.campaign", "slice"]
"""What Meson runs as "random programs"."""
TARGETS = [
    "passes/embed/loopswap-plugin.so",
    "runtime/libloopswap.so.1.0.0",
    "runtime/parallel/libloopswap-parallel.so",
    "tests/campaign/avx2_worker",
    "tools/worker/loopswap-worker",
    "tools/wrapper/loopswap-cc",
    "tools/wrapper/loopswap-fortran",
]


@dataclass(frozen=True)
class Mutant:
    name: str
    file: str
    sound: str
    broken: str

    def applied(self) -> bytes:
        text = (ROOT / self.file).read_text()
        if text.count(self.sound) != 1:
            sys.exit(f"{self.name}: {self.file} must hold '{self.sound}' once; update {__file__}")
        return text.replace(self.sound, self.broken).encode()


MUTANTS = [
    Mutant(
        "legality",
        "passes/analysis/check_legality.cpp",
        "if (orderings.sinkInEarlierIteration) return true;",
        "if (orderings.sinkInEarlierIteration) return false;",
    ),
    Mutant(
        "overlap",
        "runtime/guard/check_guard.cpp",
        "written.begin < other.end && other.begin < written.end",
        "written.begin == other.begin",
    ),
    Mutant(
        "store-back",
        "passes/transform/promote.cpp",
        "if (isTestedBySource(stage.cells, *stage.members.front().statement))",
        "if (!stage.members.empty())",
    ),
    Mutant(
        "exit-value",
        "passes/lower/memory_emitter.cpp",
        "CreateExtractElement(vector, function_.lanes.width - 1)",
        "CreateExtractElement(vector, function_.lanes.width / 2 - 1)",
    ),
    Mutant(
        "vector-math",
        "runtime/math/entry_points.cpp",
        "active &= ~computeLanes<Function>(call, active);",
        "active = 0 * computeLanes<Function>(call, active);",
    ),
    Mutant(
        "side-exit",
        "passes/transform/hoist_side_exits.cpp",
        "if (each.sourceWrites && stores",
        "if (each.carrier.empty() && each.sourceWrites && stores",
    ),
    Mutant(
        "ordered-commit",
        "passes/transform/commit_last.cpp",
        "if (isCostly(expr) && isFree(expr)) {",
        "if (isCostly(expr)) {",
    ),
    Mutant(
        "cutoff",
        "passes/transform/filter.cpp",
        "if (stores.empty()) continue;",
        "if (stores.empty() || followsTest) continue;",
    ),
    Mutant(
        "contraction",
        "passes/transform/assign_storage.cpp",
        "dimension.extent = rows;",
        "dimension.extent = std::max<std::int64_t>(1, rows / 2);",
    ),
]


def build(mutant: Mutant | None) -> None:
    """Touches only the files that differ, so that little is compiled again."""
    for name in subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines():
        source, copy = ROOT / name, COPY / name
        wanted = mutant.applied() if mutant and mutant.file == name else source.read_bytes()
        if not copy.exists() or copy.read_bytes() != wanted:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(wanted)
            copy.chmod(source.stat().st_mode)
    if not (COPY / "build/build.ninja").exists():
        setup = ["meson", "setup", "build", "--native-file", "tools/llvm-22.ini"]
        setup.append("-Dwerror=true")  # As in CI, so that a compiler cache helps.
        compilers = {"CC": "clang-22", "CXX": "clang++-22"}
        subprocess.run(setup, cwd=COPY, env=compilers | dict(os.environ), check=True)
    jobs = str(len(os.sched_getaffinity(0)))
    subprocess.run(["ninja", "--quiet", "-C", "build", "-j", jobs, *TARGETS], cwd=COPY, check=True)


def suite_report(mutant: Mutant | None) -> str:
    build(mutant)
    return subprocess.run(SUITE, cwd=COPY, capture_output=True, text=True).stdout


def main(arguments: list[str]) -> bool:
    chosen = [m for m in MUTANTS if m.name in arguments or arguments in ([], ["--check"])]
    if len(chosen) < len(arguments):
        sys.exit(f"{__doc__}\nThe mutants are {', '.join(mutant.name for mutant in MUTANTS)}.")
    if arguments == ["--check"]:
        return all(mutant.applied() for mutant in chosen)
    if ", 0 faults" not in (report := suite_report(None)):
        sys.exit(f"The tests fail with no mutant:\n{report}")
    survivors = 0
    for mutant in chosen:
        wrong = [line for line in suite_report(mutant).splitlines() if ": mismatch" in line]
        print(f"{mutant.name}: " + (f"caught, {wrong[0]}" if wrong else "SURVIVED"), flush=True)
        survivors += not wrong
    return survivors == 0


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:]) else 1)
