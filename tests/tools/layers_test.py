"""Includes run one way between folders, and each library stays in the folders that need it."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path, PurePath

from tool_case import ROOT, Case, main

# A folder, and those that it must not include.
FORBIDDEN = {
    "include": ("passes", "runtime", "tools"),
    "include/loopswap": ("include/protocol",),
    "passes": ("runtime", "tools"),
    "runtime": ("passes", "tools"),
    "passes/raise": ("passes/lower",),
    "passes/lower": ("passes/raise",),
}
# The start of a header's name, and the only folders that may include it.
CONFINED = {
    "isl/": ("passes/analysis",),
    "llvm/ExecutionEngine/": ("runtime/jit", "tools/opt"),
    "llvm/": (
        "passes",
        "passes/embed",
        "passes/raise",
        "passes/lower",
        "passes/cache",
        "runtime/jit",
        "tools/ipo",
        "tools/opt",
        "tools/tuner",
        "tools/worker",
        "tools/wrapper/gfortran",
    ),
    "elfutils/": ("tools/profile",),
    "perfmon/": ("runtime/counters",),
    "CLI/": ("tools/cli", "tools/opt"),
}


def includes() -> list[tuple[PurePath, str]]:
    return [
        (file.relative_to(ROOT), header)
        for top in ("include", "passes", "runtime", "tools")
        for file in (ROOT / top).rglob("*")
        if file.suffix in (".c", ".cpp", ".h", ".hpp")
        for header in re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', file.read_text(), re.MULTILINE)
    ]


def project_includes() -> list[tuple[PurePath, PurePath]]:
    return [
        (file, place.resolve().relative_to(ROOT))
        for file, header in includes()
        for place in (ROOT / file.parent / header, ROOT / header, ROOT / "include" / header)
        if place.is_file()
    ]


class Layers(Case):
    def test_no_folders_include_each_other(self) -> None:
        uses: defaultdict[PurePath, set[PurePath]] = defaultdict(set)
        for file, header in project_includes():
            uses[file.parent] |= {header.parent} - {file.parent}
        order = list(TopologicalSorter(uses).static_order())
        self.assertLess(order.index(PurePath("passes/tree")), order.index(PurePath("passes/cache")))

    def test_layers_stay_apart(self) -> None:
        crossings = [
            f"{file} includes {header}"
            for file, header in project_includes()
            for folder, others in FORBIDDEN.items()
            if file.is_relative_to(folder) and any(map(header.is_relative_to, others))
        ]
        self.assertEqual(crossings, [])

    def test_libraries_stay_in_their_folders(self) -> None:
        strays = [
            f"{file} includes {header}"
            for file, header in includes()
            for start, folders in CONFINED.items()
            if header.startswith(start) and str(file.parent) not in folders
        ]
        self.assertEqual(strays, [])

    def test_no_two_headers_define_one_class(self) -> None:
        """The linker would silently merge their inline functions."""
        homes: defaultdict[str, list[Path]] = defaultdict(list)
        for top in ("passes", "runtime", "tools"):
            for header in (ROOT / top).rglob("*.h"):
                scopes: list[str] = []
                for line in header.read_text().splitlines():
                    if opened := re.fullmatch(r"(?:inline )?namespace ([\w:]+) \{", line):
                        scopes.append(opened[1])
                    elif line.startswith("} // namespace"):
                        scopes.pop()
                    elif defined := re.match(r"(?:class|struct) (\w+)(?: final)? (?::.*)?\{", line):
                        homes["::".join([*scopes, defined[1]])].append(header)
        self.assertIn("loopswap::Planner", homes)
        self.assertEqual({name: files for name, files in homes.items() if len(files) > 1}, {})


if __name__ == "__main__":
    main()
