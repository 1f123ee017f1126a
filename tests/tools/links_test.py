"""Every link, anchor, path and variable that the manual names exists."""

import re
from pathlib import Path

from tool_case import ROOT, Case, main

PAGES = [ROOT / "README.md", ROOT / "samples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"`[^`]*`")
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
SOURCE_PATH = re.compile(r"(?<![\w/.-])(?:include|passes|runtime|samples|tests|tools)/[\w/.*+-]*")
VARIABLE = re.compile(r"\bLOOPSWAP_[A-Z0-9_]*[A-Z0-9]\b")


def prose_of(page: Path) -> str:
    return FENCE.sub("", page.read_text())


def anchors_of(page: Path) -> set[str]:
    """Spells each heading as GitHub does in a link."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(Case):
    def test_links_lead_to_files_and_headings(self) -> None:
        broken, reached = [], set()
        for page in PAGES:
            for name, anchor in LINK.findall(CODE.sub("", prose_of(page))):
                target = (page.parent / name).resolve() if name else page
                reached.add(target)
                if not target.exists() or (anchor and anchor not in anchors_of(target)):
                    broken.append(f"{page.name}: {name}#{anchor}")
        self.assertEqual(broken, [])
        self.assertEqual(set((ROOT / "docs").iterdir()) - reached, set())

    def test_paths_are_in_the_source_tree(self) -> None:
        named = [
            (page.name, path.rstrip("./"))
            for page in PAGES
            for code in FENCE.findall(page.read_text()) + CODE.findall(prose_of(page))
            for path in SOURCE_PATH.findall(code)
        ]
        self.assertIn(("README.md", "tools/bootstrap"), named)
        self.assertEqual([(page, path) for page, path in named if not any(ROOT.glob(path))], [])

    def test_variables_and_macros_are_in_the_code(self) -> None:
        known = {
            name
            for folder in ("include", "passes", "runtime", "tests", "tools")
            for file in (ROOT / folder).rglob("*")
            if file.is_file()
            for name in VARIABLE.findall(file.read_text(errors="replace"))
        }
        named = {name for page in PAGES for name in VARIABLE.findall(page.read_text())}
        self.assertIn("LOOPSWAP_MODE", named)
        self.assertEqual(named - known, set())


if __name__ == "__main__":
    main()
