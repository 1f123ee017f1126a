"""The samples, built as their README says, and the benchmark."""

import re
import shlex
import sys

from tool_case import LOOPSWAP, ROOT, Case, main

SAMPLES = ROOT / "samples"


class Samples(Case):
    def check(self, name: str, *arguments: str) -> None:
        readme = (SAMPLES / "README.md").read_text()
        (command,) = re.findall(rf"`loopswap ([^`]* {re.escape(name)}[^`]*)`", readme)
        self.loopswap(
            *(str(SAMPLES / name) if word == name else word for word in shlex.split(command))
        )
        self.assert_variants_run("./a.out", *arguments)

    def test_c(self) -> None:
        self.check("markov_chain.c", "45", "6")

    def test_many_loops(self) -> None:
        self.check("smoke.c", "45", "3")

    def test_openmp(self) -> None:
        self.check("star_cluster.c", "101", "4")

    def test_cxx(self) -> None:
        self.check("deconvolve.cpp", "50", "3")

    def test_fortran(self) -> None:
        self.check("drum.f90", "50", "6")


class Benchmark(Case):
    def benchmark(self, *arguments: str, status: int = 0) -> str:
        options = ["--seconds", "0", "--cache", "cache", "--loopswap", LOOPSWAP]
        command = [sys.executable, "-B", str(ROOT / "tools/benchmark"), *options, *arguments]
        ended = self.call(*command, status=status)
        return ended.stdout + ended.stderr

    def test_prints_ratios_and_their_mean(self) -> None:
        table = self.benchmark("transpose", "convolve", "--contenders", "loopswap", "--markdown")
        first, second, mean = map(float, re.findall(r"([\d.]+) \|$", table, re.MULTILINE))
        self.assertAlmostEqual(
            mean**2 / (first * second), 1, delta=0.01 / min(first, second) + 0.01
        )

    def test_fails_on_a_wrong_result(self) -> None:
        right = (SAMPLES / "workloads/triad.c").read_text()
        (self.folder / "triad.c").write_text(right)
        (self.folder / "reference").mkdir()
        (self.folder / "reference/triad.c").write_text(right.replace("b[i] +", "b[i] -"))
        printed = self.benchmark("./triad.c", "--contenders", "reference", status=1)
        self.assertIn("triad has a WRONG RESULT under reference", printed)


if __name__ == "__main__":
    main()
