"""Builds and times programs that are written on samples/workloads/workload.h."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Code alignment alone moves some kernels by a quarter.
FLAGS = ["-O3", "-march=native", "-fno-math-errno", "-falign-loops=64"]
HEADER = ROOT / "samples" / "workloads" / "workload.h"
LONGEST_CALL_SECONDS = 300


class BenchmarkError(Exception):
    pass


@dataclass(frozen=True)
class Workload:
    name: str
    source: Path
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Contender:
    name: str
    compiler: str
    flags: tuple[str, ...] = ()
    # Where its own version of a workload is, beside the common one.
    folder: str = "."
    # Whether a result other than the first contender's is a failure.
    exact: bool = False
    # None removes a variable.
    environment: dict[str, str | None] = field(default_factory=dict)


CLANG = Contender("clang", "clang-22")
LOOPSWAP = Contender("loopswap", "loopswap", ("cc", "--kernel", "kernel"), exact=True)
POLLY_FLAGS = ("-mllvm", "-polly", "-mllvm", "-polly-vectorizer=stripmine")
CONTENDERS = {
    "clang": CLANG,
    "gcc": Contender("gcc", "gcc"),
    "polly": Contender("polly", "clang-22", POLLY_FLAGS),
    "reference": Contender("reference", "clang-22", folder="reference", exact=True),
    "loopswap": LOOPSWAP,
}


@dataclass(frozen=True)
class Run:
    hash: str
    calls: int
    steady_ms: float


@dataclass
class Harness:
    loopswap: Path
    cache: Path
    seconds: float
    rounds: int = 1
    traces: Path | None = None
    # How long `run` lets a plain build go on; 0 is one call.
    plain_seconds: float = 0
    failures: list[str] = field(default_factory=list)

    def build(self, contender: Contender, source: Path) -> Path:
        adapts = contender.compiler == "loopswap"
        name = str(self.loopswap) if adapts else contender.compiler
        compiler = shutil.which(name)
        if compiler is None:
            raise BenchmarkError(f"cannot find {name}")
        libraries = [flag for flag in contender.flags if flag.startswith("-l")]
        options = [flag for flag in contender.flags if flag not in libraries]
        command = [compiler, *options, *FLAGS, f"-I{HEADER.parent}", str(source), *libraries, "-lm"]
        sources = [source, HEADER, *(Path(flag) for flag in options if flag.endswith(".cpp"))]
        inputs = (command, os.stat(compiler).st_mtime_ns, [path.read_bytes() for path in sources])
        key = hashlib.sha256(repr((inputs, processor())).encode()).hexdigest()[:12]
        program = self.cache.absolute() / f"{source.stem}-{key}"
        # loopswap's plugin and runtime change without its command changing.
        if adapts or not program.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            built = subprocess.run([*command, "-o", program], capture_output=True, text=True)
            if built.returncode != 0:
                raise BenchmarkError(f"{contender.name} cannot build {source}:\n{built.stderr}")
        return program

    def run(
        self, program: Path, contender: Contender, workload: Workload, trace: Path | None = None
    ) -> Run:
        seconds = self.seconds if contender.compiler == "loopswap" else self.plain_seconds
        with tempfile.TemporaryDirectory() as empty_store:
            variables = variables_for(workload, contender, Path(empty_store), trace)
            try:
                ended = subprocess.run(
                    [program],
                    env=environment_with({"WORKLOAD_SECONDS": str(seconds), **variables}),
                    capture_output=True,
                    text=True,
                    timeout=seconds + LONGEST_CALL_SECONDS,
                )
            except subprocess.TimeoutExpired:
                raise BenchmarkError(f"{workload.name} hangs under {contender.name}") from None
        times = re.search(r"calls=(\d+) first_ms=\S+ steady_ms=(\S+)", ended.stderr)
        if ended.returncode != 0 or times is None:
            status = f"status {ended.returncode}: {ended.stderr.strip()}"
            raise BenchmarkError(f"{workload.name} failed under {contender.name}, {status}")
        return Run(ended.stdout.strip(), int(times[1]), float(times[2]))

    def trace_for(self, workload: Workload, contender: Contender) -> Path | None:
        if self.traces is None:
            return None
        self.traces.mkdir(parents=True, exist_ok=True)
        suffix = "" if contender is LOOPSWAP else f"-{contender.name}"
        return self.traces / f"{workload.name}{suffix}.trace"


def variables_for(
    workload: Workload, contender: Contender, store: Path, trace: Path | None
) -> dict[str, str | None]:
    own = {"LOOPSWAP_STORE": str(store), "LOOPSWAP_TRACE": str(trace) if trace else None}
    return {**own, **workload.environment, **contender.environment}


def environment_with(changes: Mapping[str, str | None]) -> dict[str, str]:
    merged: dict[str, str | None] = {**os.environ, **dict(changes)}
    return {name: value for name, value in merged.items() if value is not None}


def processor() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else os.uname().machine
