"""Cross-compiles loopswap with this machine's clang, and installs it in the sysroot."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TRIPLE = "aarch64-linux-gnu"
PREFIX = Path("/usr/local")
LLVM = Path("/usr/lib/llvm-22")

# Debian's LLVM has the same parts on every architecture, so this machine's llvm-config can answer.
LLVM_CONFIG = """#!/bin/sh
llvm-config-22 $(echo "$@" | sed 's/native/aarch64/') | sed -E 's,{llvm}/(include|lib),{root}&,g'
"""

CROSS_FILE = """[binaries]
c = {cc}
cpp = {cxx}
c_ld = 'lld-22'
cpp_ld = 'lld-22'
ar = 'llvm-ar-22'
strip = 'llvm-strip-22'
pkgconfig = 'pkg-config'
llvm-config-22 = '{llvm_config}'
exe_wrapper = ['qemu-aarch64', '-L', '{root}']

[properties]
sys_root = '{root}'
pkg_config_libdir = ['{root}/usr/lib/{triple}/pkgconfig', '{root}/usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""


def inside(sysroot: Path, path: Path) -> Path:
    return sysroot / path.relative_to("/")


def target_flags(sysroot: Path) -> list[str]:
    return [f"--target={TRIPLE}", f"--sysroot={sysroot}"]


def configure(build: Path, sysroot: Path) -> None:
    build.mkdir(exist_ok=True)
    llvm_config, cross_file = build / "llvm-config", build / "cross.ini"
    llvm_config.write_text(LLVM_CONFIG.format(llvm=LLVM, root=sysroot))
    llvm_config.chmod(0o755)
    cc, cxx = ([name, *target_flags(sysroot)] for name in ("clang-22", "clang++-22"))
    cross_file.write_text(
        CROSS_FILE.format(cc=cc, cxx=cxx, llvm_config=llvm_config, root=sysroot, triple=TRIPLE)
    )
    options = [f"--cross-file={cross_file}", f"--prefix={PREFIX}", "--libdir=lib", "-Dtests=false"]
    subprocess.run(["meson", "setup", build, ROOT, *options], check=True)


def install_loopswap(work: Path, sysroot: Path) -> None:
    build = work / "build"
    if not (build / "build.ninja").exists():
        configure(build, sysroot)
    subprocess.run(["ninja", "-C", build, f"-j{os.cpu_count()}"], check=True)
    subprocess.run(["meson", "install", "--quiet", "-C", build, "--destdir", sysroot], check=True)


def link_flags(sysroot: Path) -> list[str]:
    """For a program that is linked on this machine, and runs with the sysroot as its root."""
    resources = inside(sysroot, LLVM / "lib/clang/22")
    flags = [*target_flags(sysroot), "-fuse-ld=lld", f"-resource-dir={resources}", "-lm"]
    for folder in (PREFIX / "lib", LLVM / "lib"):
        flags += [f"-L{inside(sysroot, folder)}", f"-Wl,-rpath,{folder}"]
    return flags
