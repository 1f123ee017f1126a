"""Objects that an earlier plugin built still link with today's runtime, and are tuned.

The plugin of commit 762db61 built version-1/objects/*.o from the sources beside them, at -O2 and
with the options that its wrappers add. The kernels named were multiply, Grid::accumulate and shift.
The objects must never be built again. To keep a directory's name out of them, clang was given
-ffile-prefix-map, and flang, which lacks that option, was given PWD=/proc/self/cwd.
"""

import json
import platform
import re
from pathlib import Path

from tool_case import ROOT, Case, main

HERE = ROOT / "tests/formats"
OBJECTS = [HERE / "version-1/objects" / name for name in ("kernels.o", "grid.o", "sections.o")]
# The test's own tanh must not be taken for the C library's.
CALLER: list[str | Path] = ["-O1", "-fno-builtin", f"-I{ROOT}/include", HERE / "call_objects.c"]
KERNELS = {"multiply", "activate", "find", "weigh", "Grid::accumulate", "sections::shift"}
VALUES = """multiply 3123499100400
activate 15628123750
find 2999 after 5503 visits
weigh 1168100
accumulate 978215231294
shift 504645000
"""
# Says on stderr when the exported winner NAME runs.
WITNESS = """#include <stdio.h>
int __real_NAME(void*, void*) __attribute__((weak));
int __wrap_NAME(void* frame, void* context) {
  fputs("winner\\n", stderr);
  return __real_NAME(frame, context);
}"""


class ObjectsOfVersionOne(Case):
    def setUp(self) -> None:
        super().setUp()
        if platform.machine() != "x86_64":
            self.skipTest("the objects are for x86-64")

    def link(self, *options: str | Path) -> None:
        self.assertEqual(self.loopswap("cc", *CALLER, *OBJECTS, *options).stderr, "")

    def run_traced(self, warnings: str = "", **variables: str) -> str:
        settings = {"LOOPSWAP_TRACE": "trace", "LOOPSWAP_COUNTERS": "off", **variables}
        ended = self.call("./a.out", status=0, **settings)
        self.assertRegex(ended.stderr, rf"\A{warnings}\Z")
        return ended.stdout

    def kernels_that_ran_variants(self) -> set[str]:
        report = json.loads(self.loopswap("report", "trace", "--format", "json").stdout)
        return {
            region["kernel"]
            for region in report["regions"]
            for shape in region["shapes"]
            for variant in shape["variants"]
            if variant["id"] != 0 and variant["calls"] > 0
        }

    def test_run_without_the_runtime(self) -> None:
        self.call("clang-22", *CALLER, *OBJECTS)
        self.assertEqual(self.call("./a.out").stdout, VALUES)

    def test_tell_the_linking_wrapper_their_kernels(self) -> None:
        self.link("--kernel", "multiply", "--kernel", "Grid::*", "--kernel", "shift")
        misspelt = self.loopswap("cc", "--kernel", "multipy", *CALLER, *OBJECTS, status=1)
        self.assertRegex(misspelt.stderr, r"(?s)multipy.*multiply")

    def test_list_their_regions_before_any_call(self) -> None:
        self.link()
        self.assertCountEqual(
            self.call("./a.out", "list").stdout.splitlines(),
            [
                "multiply kernels.c:6 depth 3",
                "activate kernels.c:13 depth 1",
                "find kernels.c:20 depth 1",
                "weigh kernels.c:31 depth 1",
                "Grid::accumulate grid.cc:11 depth 2",
                "sections::shift /proc/self/cwd/sections.f90:9 depth 2",
            ],
        )

    def test_run_variants_of_every_region(self) -> None:
        self.link()
        self.assertEqual(self.run_traced(LOOPSWAP_MODE="stress"), VALUES)
        self.assertEqual(self.kernels_that_ran_variants(), KERNELS)

    def test_pass_verification(self) -> None:
        self.link()
        pinned = "unroll(i,2)\n[Grid::accumulate] interchange(column,row)"
        # Verify mode cannot copy an array whose range is unknown, whichever plugin built the loop.
        refusal = r"(loopswap: kernels.c:31: weigh.* its stores to sums is not known\n)+"
        output = self.run_traced(refusal, LOOPSWAP_MODE="verify", LOOPSWAP_SCHEDULE=pinned)
        self.assertEqual(output, VALUES)
        self.assertIn("verified against the original: 5", (self.folder / "trace").read_text())

    def test_get_hot_and_are_searched(self) -> None:
        self.link("-Wl,--wrap=main", ROOT / "tests/programs/repeat_main.c")
        output = self.run_traced(ROUNDS="until-variant", LOOPSWAP_BUDGET="100")
        self.assertEqual(output, VALUES * int((self.folder / "rounds").read_text()))
        self.assertNotEqual(self.kernels_that_ran_variants(), set())

    def test_take_winners_from_the_store_and_from_an_export(self) -> None:
        self.link()
        self.loopswap("tune", "--budget", "1", "-o", "winners", "--", "./a.out", LOOPSWAP_STORE="s")
        self.assertEqual(self.run_traced(LOOPSWAP_MODE="frozen", LOOPSWAP_STORE="s"), VALUES)
        self.assertIn("multiply", self.kernels_that_ran_variants())

        self.link("--winners", "winners")
        (name,) = re.findall(r"loopswap_winner\d+_multiply\b", self.call("nm", "a.out").stdout)
        (self.folder / "witness.c").write_text(WITNESS.replace("NAME", name))
        self.link("--winners", "winners", "witness.c", f"-Wl,--wrap={name}")
        ended = self.call("./a.out")
        self.assertEqual((ended.stdout, ended.stderr), (VALUES, "winner\n" * 4))


if __name__ == "__main__":
    main()
