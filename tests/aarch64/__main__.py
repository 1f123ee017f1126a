"""Builds loopswap for AArch64 and tests it under QEMU. See docs/testing.md.

Example: PYTHONPATH=tests python3 -m aarch64 traps
"""

import argparse
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from .checks import Setup, check_campaign, check_commands, check_traps
from .cross_build import install_loopswap
from .guest import Guest
from .kernel import build_kernel
from .packages import unpack_sysroot

CHECKS = {"commands": check_commands, "traps": check_traps, "campaign": check_campaign}
# QEMU's name for a processor, and the compiler's option for it.
PROCESSORS = {
    "neoverse-n1": ("neoverse-n1", "-mcpu=neoverse-n1"),
    "sve": ("max,sve256=on,pauth=off,sme=off", "-mcpu=neoverse-v1"),
}
TOOLS = ("qemu-system-aarch64", "qemu-aarch64", "flex", "bison", "bc", "make")


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python3 -m aarch64", description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"of {', '.join(CHECKS)}; default: all")
    parser.add_argument("--build", type=Path, default=Path("build"), help="this machine's build")
    parser.add_argument("--work", type=Path, help="keeps what is built; default: BUILD/aarch64")
    parser.add_argument("--cpu", choices=PROCESSORS, default="neoverse-n1")
    options = parser.parse_args()
    if unknown := set(options.checks) - set(CHECKS):
        parser.error(f"there is no check named {unknown.pop()}")
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        parser.error(f"{missing[0]} is missing; `tools/bootstrap aarch64` installs it")
    if not (options.build / "tools/wrapper/loopswap-cc").exists():
        parser.error(f"{options.build} holds no build of loopswap")

    work = (options.work or options.build / "aarch64").resolve()
    sysroot = unpack_sysroot(work)
    kernel = build_kernel(work, sysroot)
    install_loopswap(work, sysroot)
    processor, cpu_flag = PROCESSORS[options.cpu]
    with TemporaryDirectory(prefix="loopswap-aarch64-") as scratch:
        with Guest(kernel, sysroot, Path(scratch), processor) as guest:
            setup = Setup(guest, sysroot, options.build.resolve(), cpu_flag)
            return all([CHECKS[name](setup) for name in options.checks or CHECKS])


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
