"""Runs shell commands side by side, one at a time, each for a few milliseconds of a turn.

All of them then meet the same changes in the machine's pace. A command's turn is shared by every
process that it starts, so a worker or an MPI rank is stopped and continued with it.
"""

import ctypes
import os
import select
import signal
import subprocess
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

PR_SET_CHILD_SUBREAPER = 36


def descendants() -> dict[int, str]:
    """The state of each living process below this one, parents first."""
    children: dict[int, dict[int, str]] = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = file.read_bytes().rpartition(b")")[2].decode().split()[:2]
            children.setdefault(int(parent), {})[int(file.parent.name)] = state
    found: dict[int, str] = {}
    pending = [os.getpid()]
    for process in pending:
        found |= children.get(process, {})
        pending += children.get(process, {})
    return {process: state for process, state in found.items() if state != "Z"}


def send(number: signal.Signals, processes: Iterable[int]) -> None:
    for process in processes:
        with suppress(ProcessLookupError):
            os.kill(process, number)


def is_stopped(process: int) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[0] == b"T"
    return False


class SlicedCommand:
    def __init__(self, command: str, output: IO[bytes], errors: IO[bytes]) -> None:
        self.command, self.output, self.errors = command, output, errors
        self.seconds = 0.0
        self.status: int | None = None
        self.shell: subprocess.Popen[bytes] | None = None
        self.processes: list[int] = []
        self.paused: list[int] = []

    def take_turn(self, seconds: float, known: set[int]) -> None:
        """Whatever is not yet in `known` after the turn was started by this command."""
        start = time.perf_counter()
        self.shell = self.shell or subprocess.Popen(
            self.command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=self.output,
            stderr=self.errors,
        )
        self.resume()
        ending = os.pidfd_open(self.shell.pid)
        select.select([ending], [], [], seconds)
        os.close(ending)
        self.status = self.shell.poll()
        if self.status is None:
            self.pause(self.processes or [self.shell.pid])
        self.seconds += time.perf_counter() - start
        # A process can start another until it is stopped.
        while new := [process for process in descendants() if process not in known]:
            known.update(new)
            self.processes += new
            if self.status is None:
                self.pause([process for process in new if process not in self.paused])

    def pause(self, processes: list[int]) -> None:
        # One that the command has stopped itself, as the runtime does a worker, must stay so.
        for process in processes:
            if not is_stopped(process):
                send(signal.SIGSTOP, [process])
                self.paused.append(process)

    def resume(self) -> None:
        send(signal.SIGCONT, reversed(self.paused))
        self.paused = []


def run_in_slices(commands: Sequence[SlicedCommand], seconds: float) -> None:
    # A detached process then stays among this one's descendants.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    known = set(descendants())
    with ExitStack() as cleanup:
        for command in commands:
            cleanup.callback(command.resume)
        while waiting := [command for command in commands if command.status is None]:
            for command in waiting:
                command.take_turn(seconds, known)
