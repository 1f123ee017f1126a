"""Writes the CHECK lines of a golden test anew, from the output of loopswap-opt on stdin.

Usage: update_checks.py TEST < OUTPUT

`ninja -C build update-goldens` runs this in place of FileCheck, in each test that uses %golden. The
lines for a case go after its text, and all other comments stay as they are.
"""

import re
import sys
from pathlib import Path

CHECK = re.compile(r"// CHECK(-LABEL|-NEXT|-EMPTY)?(\{LITERAL\})?:")
CASE_IN_OUTPUT = re.compile(r"case (\S+):")
CASE_IN_TEST = re.compile(r"// CASE ([^:]+):|REGION\((\w+)\)")


def checks_by_case(output: list[str]) -> dict[str, list[str]]:
    """Output that comes before any case is under the empty name."""
    checks: dict[str, list[str]] = {}
    name = ""
    for line in output:
        if case := CASE_IN_OUTPUT.fullmatch(line):
            name = case[1]
            if name in checks:
                sys.exit(f"two cases are named {name}")
        own = checks.setdefault(name, [])
        if not line.strip():
            own += ["// CHECK-EMPTY:"] if own else []
            continue
        directive = "CHECK-LABEL" if case else "CHECK-NEXT" if own else "CHECK"
        literal = "{LITERAL}" if "[[" in line or "{{" in line else ""
        own.append(f"// {directive}{literal}: {line}")
    return checks


def with_checks(test: list[str], checks: dict[str, list[str]]) -> list[str]:
    lines = [line for line in test if not CHECK.match(line)]
    starts = [
        (case[1] or case[2], number)
        for number, line in enumerate(lines)
        if (case := CASE_IN_TEST.match(line))
    ]
    if list(checks) == [""]:
        starts = [("", 0)]
    if [name for name, _ in starts] != list(checks):
        sys.exit(f"the output has the cases {list(checks)}, which are not those of the test")
    ends = [number for _, number in starts[1:]] + [len(lines)]
    for (name, start), end in reversed(list(zip(starts, ends))):
        # The comments just before a case belong to it.
        while end > start + 1 and (not lines[end - 1].strip() or lines[end - 1].startswith("//")):
            end -= 1
        lines[end:end] = checks[name]
    return lines


def main(test: Path) -> None:
    old = test.read_text()
    lines = with_checks(old.splitlines(), checks_by_case(sys.stdin.read().splitlines()))
    if (new := "\n".join(lines) + "\n") != old:
        test.write_text(new)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
