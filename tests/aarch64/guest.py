"""An emulated AArch64 machine, whose root is the sysroot, and which runs one command at a time."""

import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType

READY = "guest is ready"
# Each line on the console asks for the job in the shared folder to be run. The job works on a copy
# of that folder, since the guest may have cached an older file of the same name.
INIT = f"""#!/bin/busybox sh
set -e
export PATH=/usr/local/bin:/usr/bin:/sbin LD_LIBRARY_PATH=/usr/local/lib HOME=/tmp
# The emulated processors take turns, so a thread that spins only holds the other up.
export OMP_WAIT_POLICY=passive
/bin/busybox mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /tmp
mount -t tmpfs tmpfs /sbin
/bin/busybox --install -s /sbin
mount -t 9p -o trans=virtio,msize=512000 shared /mnt
set +e
while echo {READY}; read line; do
  rm -rf /tmp/job; cp -r /mnt /tmp/job; cd /tmp/job
  timeout 900 sh job </dev/null >/mnt/job.out 2>/mnt/job.err
  echo $? >/mnt/job.status
  cp -r *.trace *.json /mnt 2>/dev/null; cd /
done
"""
KERNEL_OPTIONS = """console=ttyAMA0 quiet panic=-1 norandmaps init=/init root=root
rootfstype=9p rootflags=trans=virtio,cache=loose,msize=512000""".split()


def shared_folder(name: str, path: Path, *options: str) -> list[str]:
    folder = ",".join(["local", f"id={name}", f"path={path}", "security_model=none", *options])
    return ["-fsdev", folder, "-device", f"virtio-9p-device,fsdev={name},mount_tag={name}"]


class Guest:
    """Commands see the files of `folder`. The traces and JSON files that they write come back."""

    def __init__(self, kernel: Path, sysroot: Path, folder: Path, cpu: str) -> None:
        self.folder = folder
        for name in ("dev", "mnt", "proc", "sys", "tmp"):
            (sysroot / name).mkdir(exist_ok=True)
        (sysroot / "init").write_text(INIT)
        (sysroot / "init").chmod(0o755)
        command = ["qemu-system-aarch64", "-machine", "virt", "-cpu", cpu, "-smp", "2", "-m", "4G"]
        # The guest's clock counts instructions, so time limits hold however slow the host is.
        command += ["-icount", "shift=0", "-nographic", "-monitor", "none", "-nic", "none"]
        command += ["-no-reboot", "-kernel", str(kernel), "-append", " ".join(KERNEL_OPTIONS)]
        command += shared_folder("root", sysroot, "readonly=on")
        command += shared_folder("shared", folder)
        self._qemu = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, errors="replace"
        )

    def __enter__(self) -> "Guest":
        self._await_ready()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._qemu.kill()
        self._qemu.wait()

    def _await_ready(self) -> None:
        assert self._qemu.stdout is not None
        console = ""
        while not console.endswith(READY + "\n"):
            line = self._qemu.stdout.readline()
            if not line:
                raise RuntimeError(f"the emulated machine has stopped:\n{console}")
            console += line

    def shell(self, script: str) -> subprocess.CompletedProcess[str]:
        assert self._qemu.stdin is not None
        (self.folder / "job").write_text(script + "\n")
        print(file=self._qemu.stdin, flush=True)
        self._await_ready()
        status, output, errors = (
            (self.folder / f"job.{part}").read_text(errors="replace")
            for part in ("status", "out", "err")
        )
        return subprocess.CompletedProcess(script, int(status), output, errors)

    def run(
        self, command: Sequence[str], variables: Mapping[str, str]
    ) -> subprocess.CompletedProcess[str]:
        settings = [f"{name}={value}" for name, value in variables.items()]
        return self.shell(shlex.join(["exec", "env", *settings, *command]))
