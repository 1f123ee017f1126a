"""Prints the closing line of a CI run, and exits with 1 if anything failed.

Usage: count_tests.py MESON_JUNIT_FILE [FAILED_STEP]...

Meson takes all of lit for one test, so lit's own results, in the same folder, are counted instead.
"""

import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def cases_in(results: Path) -> list[ElementTree.Element]:
    return list(ElementTree.parse(results).iter("testcase")) if results.exists() else []


def is_lit(case: ElementTree.Element) -> bool:
    """Meson puts the project before the test's name, as in "loopswap / lit"."""
    return re.split("[ :]", case.get("name", ""))[-1] == "lit"


def outcomes(results: Path) -> list[str]:
    in_lit = [outcome(case) for case in cases_in(results.with_name("lit.junit.xml"))]
    found = []
    for case in cases_in(results):
        # If lit failed although none of its tests did, as on a time-out, that failure counts.
        agrees = bool(in_lit) and (outcome(case) == "failed") == ("failed" in in_lit)
        found += in_lit if is_lit(case) and agrees else [outcome(case)]
    return found


def main(results: Path, failed_steps: list[str]) -> int:
    counts = Counter(outcomes(results))
    # A failed step counts as one failure, unless failed test cases already account for it.
    explained = counts["failed"] > 0 and "tests" in failed_steps
    failed = counts["failed"] + len(failed_steps) - explained
    if failed_steps:
        print("Failed steps:", " ".join(failed_steps))
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {failed} failed{skipped}")
    return 1 if failed or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
