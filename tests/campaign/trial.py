"""Builds a file of programs, runs it, and reads from its trace what really ran."""

import json
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .program import Program
from .source import c_source, fortran_source

HERE = Path(__file__).resolve().parent
# Only a deadlock should reach this, even if the processes are stopped for some minutes.
WALL_SECONDS = 900
HARNESS = ("harness", "preempt", "races")
LOOP = re.compile(r"^( *)(\w+) ([^.\s]+)\S* in (.+) \.\. (.+) \{$", re.MULTILINE)
WINDOW = re.compile(r"\bwork[\w.]*\[[^]]*@")
"""An access of a temporary that runs.py made, with an offset that is not affine."""


@dataclass(frozen=True)
class Setting:
    flags: tuple[str, ...]
    threads: int = 1
    mode: str = "stress"
    schedule: str = ""
    caches: str = ""
    fp: str = "exact"
    avx512: bool = True
    """Whether variants may use it, where the processor has it."""


@dataclass
class Outcome:
    """What became of one program."""

    cases: dict[str, int] = field(default_factory=dict)
    """How many had each verdict."""
    fault: str = ""
    schedules: list[str] = field(default_factory=list)
    """One for each variant that was called."""
    reordered: bool = False
    nested: bool = False
    """Whether a region inside another ran a variant."""
    fused: bool = False
    """Whether a variant with fused loops ran."""
    windowed: bool = False
    """Whether a variant with a rolling window ran."""
    refusals: list[str] = field(default_factory=list)
    worker_seconds: float = 0

    @property
    def compared(self) -> bool:
        return "same" in self.cases


class BuildFailure(Exception):
    pass


class PlainCompilerCrash(BuildFailure):
    """With no plain build there is nothing to compare, and loopswap is not to blame."""


def execute(
    command: Sequence[str], directory: Path, variables: Mapping[str, str]
) -> tuple[str, str, str]:
    """Its output, its errors, and what went wrong with the process, if anything."""
    try:
        result = subprocess.run(
            command,
            cwd=directory,
            env={**os.environ, **variables},
            capture_output=True,
            timeout=WALL_SECONDS,
        )
        output, errors = result.stdout, result.stderr
        ending = f"ended with status {result.returncode}" if result.returncode else ""
    except subprocess.TimeoutExpired as expired:
        output, errors = expired.stdout or b"", expired.stderr or b""
        ending = f"timed out after {WALL_SECONDS} s"
    return output.decode(), errors.decode(errors="replace")[:2000].strip(), ending


def blame_batch(outcomes: dict[str, Outcome], fault: str) -> dict[str, Outcome]:
    """Keeps the fault of several programs together, unless fewer of them repeat it."""
    kind, names = fault.split(":")[0], list(outcomes)
    if not any(o.fault.startswith((kind, f"batch {kind}")) for o in outcomes.values()):
        bearer = min(outcomes.values(), key=lambda outcome: bool(outcome.fault))
        bearer.fault = f"batch {kind} of {names[0]} to {names[-1]}{fault.removeprefix(kind)}"
    return outcomes


def repeating_loops(loops: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each one's kind, the source loop that it came from, and those that are around it."""
    around: dict[int, str] = {}
    for indent, kind, name, first, last in LOOP.findall(loops):
        around = {level: outer for level, outer in around.items() if level < len(indent)}
        if first != last:
            yield kind, name, [outer for outer in around.values() if outer != name]
            around[len(indent)] = name


def is_reordered(loops: str, original: str) -> bool:
    """Whether it has vectors, or two loops nested the other way round.

    The schedule cannot tell: a command may only unroll, or move a loop of one trip.
    """
    nested = {(outer, name) for _, name, around in repeating_loops(original) for outer in around}
    return any(
        kind == "vector" or any((name, outer) in nested for outer in around)
        for kind, name, around in repeating_loops(loops)
    )


def read_trace(trace: Path, outcomes: dict[str, Outcome]) -> None:
    regions: dict[int, Outcome] = {}
    variants: dict[tuple[int, int, int], dict[str, Any]] = defaultdict(dict)
    worker_ns: dict[tuple[int, int], float] = {}
    inner: set[int] = set()
    # The last line is empty, or cut short by a crash.
    for line in trace.read_text().split("\n")[:-1] if trace.exists() else []:
        record = json.loads(line)
        kind = record["type"]
        if kind == "region":
            regions[record["region"]] = outcomes[re.findall(r"\bk\d+", record["kernel"])[-1]]
            if "outer" in record:
                inner.add(record["region"])
        if "region" not in record:
            continue
        outcome = regions[record["region"]]
        if kind in ("variant", "result"):
            variants[record["region"], record["shape"], record["variant"]].update(record)
        elif kind == "summary":
            worker_ns[record["region"], record["shape"]] = record["worker_ns"]
        elif kind == "shape" and "refusal" in record:
            outcome.refusals.append(record["refusal"]["text"])
        elif kind == "compile" and record["outcome"] == "failed":
            outcome.fault = outcome.fault or f"failure: {record['reason']} ({record['schedule']})"
        elif kind == "note" and record["level"] == "warning" and "pinned" not in record["text"]:
            outcome.fault = outcome.fault or f"failure: {record['text']}"
    for (region, _), ns in worker_ns.items():
        regions[region].worker_seconds += ns / 1e9
    for (region, shape, index), variant in variants.items():
        if index != 0 and variant.get("calls", 0) > 0:
            outcome = regions[region]
            outcome.schedules.append(variant["schedule"])
            outcome.nested |= region in inner
            outcome.fused |= "fuse(" in variant["schedule"]
            outcome.windowed |= bool(WINDOW.search(variant["loops"]))
            original = variants.get((region, shape, 0), {}).get("loops", "")
            outcome.reordered |= is_reordered(variant["loops"], original)


class Bench:
    """A directory in which to build and run with the loopswap of one build directory."""

    def __init__(self, build: Path, directory: Path) -> None:
        self.wrappers = build.resolve() / "tools/wrapper"
        self.avx2_worker = build.resolve() / "tests/campaign/avx2_worker"
        self.directory = directory
        self.seconds_per_call = 10
        self.compile("clang-22", "-O2", "-c", *(str(HERE / f"{name}.c") for name in HARNESS))

    def compile(self, *command: str) -> None:
        _, errors, ending = execute([*command, "-w", f"-I{HERE}"], self.directory, {})
        # The wrapper only warns when the plugin crashes.
        if errors or ending:
            raise BuildFailure(f"{errors} ({ending or 'went on'})".strip())

    def build_files(self, c_file: Path, fortran_file: Path | None, flags: Sequence[str]) -> None:
        checks = ["-fsanitize=undefined,float-cast-overflow", "-fsanitize-trap=all"]
        # The probe must round as the others do, to take the same branches.
        rounding = [flag for flag in flags if flag.startswith(("-march", "-ffp-contract"))]
        probe = ["-DPROBING", "-DBUILD=probe", *checks, *rounding]
        # The harness learns from the probe whether errno means anything.
        probe += ["-fno-math-errno"] * bool(fortran_file or "-fno-math-errno" in flags)
        self.compile("clang-22", *probe, "-c", str(c_file), "-o", "probe.o")
        plain = "flang-22" if fortran_file else "clang-22"
        marked = "loopswap-fortran" if fortran_file else "loopswap-cc"
        wrapper = [str(self.wrappers / marked), "--kernel", "k*"]
        for name, compiler in (("plain", [plain]), ("marked", wrapper)):
            defines = [f"-DBUILD={name}", f"-DBUILD_NAME='{name}'"]
            source = str(fortran_file or c_file)
            try:
                self.compile(*compiler, *flags, *defines, "-c", source, "-o", f"{name}.o")
            except BuildFailure as failure:
                if name == "plain" and "Stack dump:" in str(failure):
                    raise PlainCompilerCrash(failure) from failure
                raise
        objects = [f"{name}.o" for name in (*HARNESS, "probe", "plain", "marked")]
        self.link(objects, fortran_file is not None)

    def link(self, objects: Sequence[str], fortran: bool) -> None:
        wrapper = self.wrappers / ("loopswap-fortran" if fortran else "loopswap-cc")
        self.compile(str(wrapper), *objects, "-lm", "-o", "programs")

    def launch(self, command: Sequence[str], variables: Mapping[str, str]) -> tuple[str, str, str]:
        return execute(command, self.directory, variables)

    def build(self, programs: Sequence[Program], flags: Sequence[str]) -> None:
        c_file, fortran_file = self.directory / "programs.c", self.directory / "programs.F90"
        c_file.write_text(c_source(programs))
        if programs[0].fortran:
            fortran_file.write_text(fortran_source(programs))
        self.build_files(c_file, fortran_file if programs[0].fortran else None, flags)

    def run(self, names: Sequence[str], setting: Setting) -> dict[str, Outcome]:
        trace = self.directory / "programs.trace"
        trace.unlink(missing_ok=True)
        variables = {"MODE": setting.mode, "THREADS": setting.threads, "TRACE": trace.name}
        variables |= {"SCHEDULE": setting.schedule, "STORE": "off", "COUNTERS": "off"}
        variables |= {"CACHES": setting.caches, "FP": setting.fp}
        if not setting.avx512:
            variables["WORKER"] = self.avx2_worker
        environment = {f"LOOPSWAP_{name}": str(value) for name, value in variables.items()}
        environment["HARNESS_SECONDS_PER_CALL"] = str(self.seconds_per_call)
        output, errors, ending = self.launch(["./programs", *names], environment)
        death = ending and f"process: {ending} ({errors})"
        if death and len(names) > 1:
            return blame_batch({name: self.run([name], setting)[name] for name in names}, death)
        outcomes = {name: Outcome(fault=death) for name in names}
        for line in output.splitlines():
            name, _, verdict = line.split(" ", 2)
            outcome = outcomes[name]
            outcome.cases[verdict] = outcome.cases.get(verdict, 0) + 1
            if verdict not in ("same", "filler", "undefined", "plain crashed"):
                outcome.fault = outcome.fault or verdict
        read_trace(trace, outcomes)
        return outcomes

    def test(self, programs: Sequence[Program], setting: Setting) -> dict[str, Outcome]:
        try:
            self.build(programs, setting.flags)
        except BuildFailure as failure:
            blameless = isinstance(failure, PlainCompilerCrash)
            if len(programs) == 1 and blameless:
                return {programs[0].name: Outcome(cases={"plain crashed": 1})}
            if len(programs) == 1:
                return {programs[0].name: Outcome(fault=f"build: {failure}")}
            half = len(programs) // 2
            outcomes = self.test(programs[:half], setting) | self.test(programs[half:], setting)
            return outcomes if blameless else blame_batch(outcomes, f"build: {failure}")
        return self.run([program.name for program in programs], setting)
