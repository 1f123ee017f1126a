"""`loopswap run` samples the program, and so divides the time that the runtime does not time."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from tool_case import DATA, Case, main

SOURCE = DATA / "profiled.c"
THREADS = DATA / "threads.c"
MPIRUN = "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader"


def line_of(comment: str, source: Path = SOURCE) -> int:
    lines = source.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))


class Profile(Case):
    def run_program(self, *options: str, launcher: str = "", trace: str = "trace") -> str:
        command = ["run", "--trace", trace, *options, "--", *launcher.split(), "./a.out"]
        summary = self.loopswap(*command, LOOPSWAP_COUNTERS="off").stderr
        if "It cannot be divided" in summary:
            self.skipTest("needs the right to sample")
        return summary

    def report(self) -> Any:
        return json.loads(self.loopswap("report", "trace", "--format", "json").stdout)

    def profile(self, trace: str = "trace") -> Any:
        return json.loads((self.folder / trace).read_text().splitlines()[-1])

    def places(self, trace: str = "trace") -> dict[int, Any]:
        return {place["line"]: place for place in self.profile(trace)["places"]}

    def test_gives_each_kind_of_place_its_reason(self) -> None:
        self.loopswap("cc", "--auto", "-O2", "-g", SOURCE, "-lm")
        self.assertRegex(self.run_program(), r"in loops that are no region, .* outside any loop")
        report = self.report()
        self.assertAlmostEqual(sum(report["coverage"].values()), 1)
        self.assertGreater(report["coverage"]["no_region"], 0)
        self.assertGreater(report["coverage"]["outside_loops"], 0)
        loops = {loop["line"]: loop for loop in report["loops"]}

        opaque = loops[line_of("no region")]
        self.assertEqual((opaque["kernel"], opaque["outcome"]), ("opaque", "no_region"))
        self.assertEqual(opaque["reason_line"], line_of("no region") + 1)
        self.assertRegex(opaque["reason"], r"^the loop calls settle \(\d+% .* in that call\)")
        self.assertIn("Move the call", opaque["advice"])
        wipe = loops[line_of("outside loops")]
        self.assertEqual((wipe["kernel"], wipe["outcome"]), ("wipe", "outside_loops"))
        # The samples in libm belong to the region that called it, through an inlined function.
        self.assertEqual(self.places()[line_of("hot")]["kind"], "region")
        self.assertFalse([loop for loop in report["loops"] if "libm" in loop["kernel"]])
        # Only a privileged user gets samples of the operating system.
        if any(place["system_ns"] > 0 for place in self.places().values()):
            self.assertIn("page faults", loops[line_of("page faults")]["reason"])

    def test_finds_the_loop_of_a_variant(self) -> None:
        self.loopswap("cc", "--kernel", "waves", "-O2", "-g", "-fuse-ld=lld", SOURCE, "-lm")
        self.run_program("--schedule", "unroll(i,2)")
        (shape,) = [shape for region in self.report()["regions"] for shape in region["shapes"]]
        self.assertEqual([variant["calls"] > 0 for variant in shape["variants"]], [False, True])
        self.assertEqual(self.places()[line_of("hot")]["kernel"], "waves")
        unmarked = {loop["kernel"]: loop["advice"] for loop in self.report()["loops"]}
        self.assertIn("--auto", unmarked["settle"])

    def test_reads_fortran(self) -> None:
        (self.folder / "text.f90").write_text(
            "module m; contains\nsubroutine spell(n)\ncharacter(20) text\ndo i = 1, n\n"
            "write (text, *) i\nend do\nend subroutine\nend module\n"
            "use m; real a(99, 99); call random_number(a)\n"
            "do i = 2, 99; do j = 1, 99; a(i, j) = a(i - 1, j) / 3; end do; end do\n"
            "do; call spell(999); call cpu_time(t); if (t > 0.2) exit; end do; print *, a(9, 9); end\n"
        )
        self.loopswap("fortran", "--auto", "-O2", "-g", "text.f90")
        self.assertRegex(
            self.run_program(),
            r"m::spell  text.f90:4\n +line 5: the loop calls Fortran's input and output",
        )

    def test_follows_threads_and_their_waits_for_a_processor(self) -> None:
        self.loopswap("cc", "--auto", "-O2", "-g", "-fopenmp", THREADS)
        one_processor = f"taskset -c {min(os.sched_getaffinity(0))}"
        self.run_program(launcher=f"env OMP_NUM_THREADS=2 {one_processor}")
        self.assertGreater(self.profile()["preempted_ns"], 0)
        report = self.report()
        self.assertAlmostEqual(sum(report["coverage"].values()), 1)
        self.assertEqual(report["processes"][0]["preempted_ns"], self.profile()["preempted_ns"])
        places = {place["kernel"]: place for place in self.profile()["places"]}
        self.assertEqual((places["alone"]["kind"], places["together"]["kind"]), ("loop", "region"))
        # The threads' waits are no part of any function's time.
        self.assertEqual([p for p in places.values() if "OpenMP" in p["callee"]], [])
        self.assertEqual([name for name in places if "libomp" in name], [])

    def test_gives_each_rank_its_own_profile(self) -> None:
        if not shutil.which("mpirun"):
            self.skipTest("needs Open MPI")
        flags = self.call("mpicc", "--showme").stdout.split()[1:]
        self.loopswap("cc", "--auto", "-O2", "-g", "-DRANKS", THREADS, *flags)
        self.run_program(launcher=f"{MPIRUN} -n 2", trace="trace.%r")
        alone, together = line_of("alone", THREADS), line_of("together", THREADS)
        self.assertLessEqual({alone, together}, set(self.places("trace.0")))
        self.assertEqual({alone, together} & set(self.places("trace.1")), {together})
        merged = self.loopswap("report", "trace.0", "trace.1", "--format", "json").stdout
        self.assertAlmostEqual(sum(json.loads(merged)["coverage"].values()), 1)
        self.assertIn("waiting for other ranks", merged)

    def test_shows_a_run_or_else_its_nests(self) -> None:
        (self.folder / "run.c").write_text(
            "#include <time.h>\ndouble a[99999], b[99999]; int n = 99999;\n"
            "void step(int n) {\n"
            "  for (int i = 0; i < n; i++)\n    b[i] = 1 / (2 + a[i]);\n"
            "  for (int j = 0; j < n; j++)\n    a[j] = 1 / (3 + b[j]);\n}\n"
            "int main(void) { while (clock() < CLOCKS_PER_SEC / 4) step(n); }\n"
        )
        self.loopswap("cc", "--kernel", "step", "-O2", "-g", "run.c")

        def rows() -> set[tuple[int, bool]]:
            self.assertAlmostEqual(sum(self.report()["coverage"].values()), 1)
            loops = [loop for loop in self.report()["loops"] if loop["shapes"]]
            return {(loop["line"], loop["run"] is not None) for loop in loops}

        def sampled() -> set[tuple[str, int]]:
            places = self.profile()["places"]
            return {(p["kind"], p["line"]) for p in places if p["kind"] != "function"}

        summary = self.run_program("--schedule", "[step:4+] fuse(i,j)")
        self.assertRegex(summary, r"step  run\.c:4-[78], a run of loops\n +winner")
        self.assertEqual((rows(), sampled()), ({(4, True)}, {("run", 4)}))
        self.run_program("--schedule", "[step:4] unroll(i,2)\n[step:6] unroll(j,2)")
        self.assertEqual(rows(), {(4, False), (6, False)})
        self.assertEqual(sampled(), {("region", 4), ("region", 6)})

    def test_gives_a_run_the_lines_of_all_its_branches(self) -> None:
        sweep = "for (int i = 0; i < n; i++) a[i] = 1 / (2 + a[i]);"
        (self.folder / "run.c").write_text(
            f"double a[99999]; int n = 99999;\nvoid step(int n, int way) {{\n  if (way) {{\n"
            f"    {sweep}\n    {sweep}\n  }} else {{\n    {sweep}\n    {sweep}\n  }} }}\n"
            "int main(int way, char** _) { for (int k = 0; k < 500; k++) step(n, way); }\n"
        )
        self.loopswap("cc", "--kernel", "step", "-O2", "run.c")
        self.run_program()
        (lines,) = [region["run"] for region in self.report()["regions"] if region["run"]]
        self.assertEqual((lines["first_line"], lines["last_line"] >= 8), (4, True))

    def test_counts_the_calls_that_take_a_side_exit(self) -> None:
        (self.folder / "warn.c").write_text(
            "int puts(const char*); double a[99999]; int n = 99999;\n"
            "void f(void) { for (int i = 0; i < n; i++) {\n"
            '  if (a[i] < 0) puts("negative");\n'
            "  a[i] /= 1.5; } }\n"
            "int main(void) { for (int k = 0; k < 9; k++) { a[7] = -k; f(); } }\n"
        )
        self.loopswap("cc", "--kernel", "f", "-O2", "warn.c")
        self.run_program("--schedule", "unroll(i,2)")
        (shape,) = self.report()["regions"][0]["shapes"]
        self.assertEqual(shape["variants"][1]["calls"], 1)
        self.assertGreater(shape["variants"][1]["declined_calls"], 0)

    def test_says_how_to_get_a_profile(self) -> None:
        for flag, option in ("-g0", "--details"), ("-g", "--no-profile"):
            self.loopswap("cc", "--auto", "-O2", flag, SOURCE, "-lm")
            self.assertIn("built with -g", self.run_program(option))
            self.assertFalse(self.report()["has_profile"])
            has_table = b".loopswap.loops" in (self.folder / "a.out").read_bytes()
            self.assertEqual(has_table, flag == "-g")


if __name__ == "__main__":
    main()
