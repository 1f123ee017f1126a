"""Builds a small Linux with pages of 64 KiB, since Debian's own kernels have smaller ones."""

import os
import subprocess
from pathlib import Path

from .packages import KERNEL_SOURCE


def build_kernel(work: Path, sysroot: Path) -> Path:
    source = work / KERNEL_SOURCE
    image = source / "arch/arm64/boot/Image"
    if image.exists():
        return image
    if not (source / ".config").exists():
        archive = sysroot / f"usr/src/{KERNEL_SOURCE}.tar.xz"
        subprocess.run(["tar", "-xf", archive, "-C", work], check=True)
    # Over virtio, 9P needs no TCP/IP, which would take long to compile.
    options = source / "fs/9p/Kconfig"
    options.write_text(options.read_text().replace("depends on INET && ", "depends on "))
    # This compiler is years newer than the source, and warns of much in it.
    make = ["make", "-s", "-C", str(source), "ARCH=arm64", "LLVM=-22", "KCFLAGS=-w"]
    subprocess.run([*make, "tinyconfig"], check=True, stdout=subprocess.DEVNULL)
    with (source / ".config").open("a") as settings:
        settings.write(Path(__file__).with_name("kernel.config").read_text())
    subprocess.run([*make, "olddefconfig"], check=True, capture_output=True)
    subprocess.run([*make, f"-j{os.cpu_count()}", "Image"], check=True)
    return image
