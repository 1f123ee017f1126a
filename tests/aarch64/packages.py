"""Unpacks Debian's arm64 packages into a folder, and leaves this machine's own packages alone."""

import os
import shutil
import subprocess
from pathlib import Path

# These come with all that they depend on.
LIBRARIES = """busybox-static clang-22 lld-22 libomp-22-dev libabsl-dev libfmt-dev libgmp-dev
libdw-dev libhwloc-dev libisl-dev libpfm4-dev libtbb-dev libxxhash-dev libzstd-dev zlib1g-dev
libcli11-dev nlohmann-json3-dev""".split()
# Only their own files are needed.
ALONE = ["llvm-22-dev", "libflang-22-dev", "libclang-rt-22-dev"]
KERNEL_SOURCE = "linux-source-6.1"

SOURCES = """Types: deb
URIs: http://deb.debian.org/debian
Suites: bookworm
Components: main
Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg

Types: deb
URIs: http://deb.debian.org/debian-security
Suites: bookworm-security
Components: main
Signed-By: /usr/share/keyrings/debian-archive-keyring.gpg
"""


class Downloads:
    """apt with a state of its own, in which nothing is installed and the architecture is arm64."""

    def __init__(self, folder: Path) -> None:
        self.archives = folder / "cache/archives"
        for part in (self.archives / "partial", folder / "lists/partial", folder / "sources"):
            part.mkdir(parents=True, exist_ok=True)
        (folder / "status").touch()
        (folder / "sources/debian.sources").write_text(SOURCES)
        self._settings = {
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
            "Dir::Cache": folder / "cache",
            "Dir::Etc::sourcelist": "-",
            "Dir::Etc::sourceparts": folder / "sources",
            "Dir::State::lists": folder / "lists",
            "Dir::State::status": folder / "status",
        }

    def apt(self, *words: str) -> None:
        options = [f"--option={name}={value}" for name, value in self._settings.items()]
        subprocess.run(["apt-get", "-qq", *options, *words], cwd=self.archives, check=True)

    def fetch(self) -> list[Path]:
        self.apt("update")
        self.apt("install", "--download-only", "--no-install-recommends", *LIBRARIES)
        self.apt("download", *ALONE, KERNEL_SOURCE)
        return sorted(self.archives.glob("*.deb"))


def make_links_relative(root: Path) -> None:
    """The cross linker would follow an absolute link to this machine's library."""
    for link in [path for path in root.rglob("*") if path.is_symlink()]:
        target = link.readlink()
        if target.is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


def unpack_sysroot(work: Path) -> Path:
    root, unfinished = work / "sysroot", work / "sysroot.part"
    if not root.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        for package in Downloads(work / "apt").fetch():
            subprocess.run(["dpkg-deb", "--extract", package, unfinished], check=True)
        make_links_relative(unfinished)
        unfinished.rename(root)
    return root
