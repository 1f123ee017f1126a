"""What the tests of the commands share. Meson passes the paths in the environment."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any, Iterator

LOOPSWAP = os.environ["LOOPSWAP"]
ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/tools/data"
TRACE = DATA / "solver.trace"


class Case(unittest.TestCase):
    """Each test has an empty folder, in which its commands run."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()

    def call(
        self, *command: str | Path, status: int = 0, **variables: str
    ) -> subprocess.CompletedProcess[str]:
        inherited = {name: value for name, value in os.environ.items() if name not in ("CC", "CXX")}
        environment = {**inherited, "LOOPSWAP_STORE": "off", **variables}
        ended = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        self.assertEqual(ended.returncode, status, ended.stdout + ended.stderr)
        return ended

    def loopswap(
        self, *arguments: str | Path, status: int = 0, **variables: str
    ) -> subprocess.CompletedProcess[str]:
        return self.call(LOOPSWAP, *arguments, status=status, **variables)

    def assert_variants_run(self, *command: str | Path) -> None:
        """The program runs variants, and prints what it prints without them."""
        plain = self.call(*command, LOOPSWAP_MODE="off").stdout
        stress = {"LOOPSWAP_MODE": "stress", "LOOPSWAP_COUNTERS": "off", "LOOPSWAP_TRACE": "trace"}
        (self.folder / "trace").unlink(missing_ok=True)
        self.assertEqual(self.call(*command, status=0, **stress).stdout, plain)
        self.assertNotEqual(plain, "")
        regions = json.loads(self.loopswap("report", "trace", "--format", "json").stdout)["regions"]
        variants = [
            v for region in regions for shape in region["shapes"] for v in shape["variants"]
        ]
        self.assertTrue(any(v["id"] != 0 and v["calls"] > 0 for v in variants), regions)


def cases(suite: unittest.TestSuite) -> Iterator[Any]:
    for test in suite:
        yield from cases(test) if isinstance(test, unittest.TestSuite) else [test]


def main() -> None:
    """Runs the tests of the calling file and reports in TAP, so that Meson counts each."""
    suite = unittest.defaultTestLoader.loadTestsFromModule(sys.modules["__main__"])
    tests = [test for test in cases(suite) if all(word in test.id() for word in sys.argv[1:])]
    print(f"1..{len(tests)}")
    for number, test in enumerate(tests, 1):
        result = unittest.TestResult()
        test.run(result)
        skip = "".join(f" # SKIP {reason}" for _, reason in result.skipped)
        status = "ok" if result.wasSuccessful() else "not ok"
        print(f"{status} {number} {test.id().removeprefix('__main__.')}{skip}", flush=True)
        for _, failure in result.errors + result.failures:
            print(failure, file=sys.stderr)
