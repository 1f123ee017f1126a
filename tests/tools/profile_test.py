"""`loopswap run` samples the program, and so divides the time that the runtime does not time."""

import json
from typing import Any

from tool_case import DATA, Case, main

SOURCE = DATA / "profiled.c"


def line_of(comment: str) -> int:
    lines = SOURCE.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"// {comment}"))


class Profile(Case):
    def run_program(self, *options: str) -> str:
        command = ["run", "--trace", "trace", *options, "--", "./a.out"]
        summary = self.loopswap(*command, LOOPSWAP_COUNTERS="off").stderr
        if "It cannot be divided" in summary:
            self.skipTest("needs the right to sample")
        return summary

    def report(self) -> Any:
        return json.loads(self.loopswap("report", "trace", "--format", "json").stdout)

    def places(self) -> dict[int, Any]:
        profile = json.loads((self.folder / "trace").read_text().splitlines()[-1])
        return {place["line"]: place for place in profile["places"]}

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
            self.assertIn("build with -g", self.run_program(option))
            self.assertFalse(self.report()["has_profile"])
            has_table = b".loopswap.loops" in (self.folder / "a.out").read_bytes()
            self.assertEqual(has_table, flag == "-g")


if __name__ == "__main__":
    main()
