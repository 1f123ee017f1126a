"""Runs clang-tidy on every tracked C++ file, or on those named, one process per core.

Usage: tidy.py BUILD_DIR [FILE]...
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# For samples and test programs, which loopswap compiles and Meson does not.
STANDALONE_FLAGS = ["-std=c++20", "-fopenmp", "-I.", "-Iinclude"]


def tidy(file: Path, flags: list[str]) -> bool:
    result = subprocess.run(
        ["clang-tidy-22", "--quiet", "--config-file=.clang-tidy", str(file), *flags],
        capture_output=True,
        text=True,
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main(build: Path, names: list[str]) -> int:
    entries = json.loads((build / "compile_commands.json").read_text())
    # A file that several targets compile is checked once.
    built = {Path(entry["directory"], entry["file"]).resolve(): entry for entry in entries}
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(built.values())))

    names = names or subprocess.check_output(["git", "ls-files", "*.cpp"], text=True).splitlines()
    # The sources of a unity target are checked together, as they are compiled.
    unities = {
        Path(source).resolve(): file
        for file in built
        if re.search(r"-unity\d+\.cpp$", file.name)
        for source in re.findall(r"#include<(.*)>", file.read_text())
    }
    files = sorted({unities.get(path, path) for path in (Path(name).resolve() for name in names)})
    flags = [["-p", str(database)] if f in built else ["--", *STANDALONE_FLAGS] for f in files]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        clean = list(pool.map(tidy, files, flags))
    print(f"clang-tidy: {sum(clean)} of {len(files)} files are clean")
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
