"""What must hold on AArch64. Each check prints what it found, and returns whether it passed."""

import json
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from campaign.__main__ import BATCH, is_fast, is_fortran, program_of, setting_of
from campaign.totals import Totals
from campaign.trial import Bench

from .cross_build import ROOT, link_flags, target_flags
from .guest import Guest

CAMPAIGN_PROGRAMS = 300
# The plain compiler and the wrapper for each kind of source.
COMPILERS = {
    ".c": ("clang-22", "loopswap-cc"),
    ".cc": ("clang++-22", "loopswap-c++"),
    ".f90": ("flang-22", "loopswap-fortran"),
}
RUNTIME = ["-Wl,--no-as-needed", "-lloopswap"]


@dataclass
class Setup:
    guest: Guest
    sysroot: Path
    host_build: Path
    """Its wrappers and plugin compile for AArch64 much faster than emulated ones would."""
    cpu_flag: str

    def on_host(self, *command: str | Path) -> None:
        subprocess.run(command, cwd=self.guest.folder, check=True)

    def in_guest(self, script: str) -> str:
        ended = self.guest.shell(f"set -e\n{script}")
        if ended.returncode != 0:
            raise RuntimeError(f"{script}\nended with {ended.returncode}:\n{ended.stderr}")
        return ended.stdout

    def records(self, trace: str, kind: str) -> list[dict[str, Any]]:
        lines = (self.guest.folder / trace).read_text().splitlines()
        return [record for record in map(json.loads, lines) if record["type"] == kind]

    def widths_run(self, trace: str) -> list[int]:
        """The vector width of each variant that was called."""

        def key(record: dict[str, Any]) -> tuple[int, int, int]:
            return record["region"], record["shape"], record["variant"]

        called = {key(each) for each in self.records(trace, "result") if each["calls"] > 0}
        widths = {key(each): each["vector_width"] for each in self.records(trace, "variant")}
        return [width for variant, width in widths.items() if variant in called and variant[2] != 0]


def report(findings: Mapping[str, bool]) -> bool:
    for finding, holds in findings.items():
        print("ok    " if holds else "FAILED", finding, flush=True)
    return all(findings.values())


def check_commands(setup: Setup) -> bool:
    """All of this is emulated, the compiler and its plugin included."""
    for source in ("tests/tools/data/tuned.c", "tests/programs/repeat_main.c"):
        shutil.copy(ROOT / source, setup.guest.folder)
    flags = "--kernel product -O1 -fuse-ld=lld -Wl,--wrap=main"
    setup.in_guest(f"loopswap cc {flags} tuned.c repeat_main.c -o /tmp/tuned -lm")
    program = "/tmp/tuned product 64 5"
    expected = setup.in_guest(f"LOOPSWAP_MODE=off {program}")

    def runs_vectors(name: str, settings: str) -> bool:
        trace = f"{name}.trace"
        printed = setup.in_guest(f"LOOPSWAP_TRACE={trace} {settings} {program}")
        notes = [note for note in setup.records(trace, "note") if note["level"] != "info"]
        is_same = set(printed.split()) == {expected.strip()}
        return is_same and not notes and any(width > 1 for width in setup.widths_run(trace))

    search = "ROUNDS=until-variant LOOPSWAP_STORE=off LOOPSWAP_BUDGET=100"
    searched = runs_vectors("search", f"{search} LOOPSWAP_COUNTERS=perf::CYCLES")
    samples = [each for each in setup.records("search.trace", "samples") if each["variant"] == 0]
    cycles = min((count for each in samples for count in each["counts"][0] if count), default=0)
    verified = runs_vectors("verify", f"{search} LOOPSWAP_MODE=verify LOOPSWAP_COUNTERS=off")
    setup.in_guest(f"LOOPSWAP_STORE=/tmp/store loopswap tune --budget 1 -- {program}")
    frozen = "LOOPSWAP_STORE=/tmp/store LOOPSWAP_MODE=frozen LOOPSWAP_COUNTERS=off"
    tuned = runs_vectors("frozen", frozen)
    doctor = setup.in_guest("loopswap doctor --save doctor.json")
    print(doctor)
    return report(
        {
            "a search runs NEON variants, with the original's result": searched,
            # Every product of the original takes at least a cycle.
            f"perf_event counts the original's cycles: {cycles}": cycles > 64**3,
            "verify mode finds no difference": verified,
            "a later run starts on the winner of `tune`": tuned,
            "the pages have 64 KiB": "/64K\n" in doctor,
            "the emulator's lack of cache events is noticed": "simulated instead" in doctor,
        }
    )


def check_trap(setup: Setup, source: Path) -> bool:
    plain, wrapper = COMPILERS[source.suffix]
    flags = ["-O3", setup.cpu_flag, *target_flags(setup.sysroot)]
    flags += ["-fopenmp"] * source.name.startswith("openmp_")
    flags += ["-ffp-contract=off"] * (source.suffix == ".f90")
    marking = [str(setup.host_build / "tools/wrapper" / wrapper), "--kernel", "kernel"]
    setup.on_host(*marking, *flags, "-c", source, "-o", "marked.o")
    setup.on_host(plain, *flags, "-c", source, "-o", "plain.o")
    setup.on_host(plain, *flags, "marked.o", *link_flags(setup.sysroot), *RUNTIME, "-o", "marked")
    setup.on_host(plain, *flags, "plain.o", *link_flags(setup.sysroot), "-o", "plain")
    expected = setup.in_guest("./plain")
    stress = "LOOPSWAP_MODE=stress LOOPSWAP_STORE=off LOOPSWAP_COUNTERS=off"
    printed = setup.in_guest(f"{stress} LOOPSWAP_TRACE=trap.trace ./marked")
    widths = setup.widths_run("trap.trace")
    vectors = sum(width > 1 for width in widths)
    ran = vectors > 0 if source.name.startswith("missed_") else len(widths) > 0
    finding = f"{source.name}: {len(widths)} variants ran, {vectors} with vectors"
    differs = "" if printed == expected != "" else ", and the output differs"
    return report({finding + differs: ran and not differs})


def check_traps(setup: Setup) -> bool:
    sources = sorted((ROOT / "tests/programs/traps").iterdir())
    return all([check_trap(setup, source) for source in sources])


class EmulatedBench(Bench):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        super().__init__(setup.host_build, setup.guest.folder)

    def compile(self, *command: str) -> None:
        super().compile(*command, *target_flags(self._setup.sysroot))

    def link(self, objects: Sequence[str], fortran: bool) -> None:
        compiler = "flang-22" if fortran else "clang-22"
        self.compile(compiler, *objects, *link_flags(self._setup.sysroot), *RUNTIME, "-o", "programs")

    def launch(self, command: Sequence[str], variables: Mapping[str, str]) -> tuple[str, str, str]:
        ended = self._setup.guest.run(command, variables)
        ending = f"ended with status {ended.returncode}" if ended.returncode else ""
        return ended.stdout, ended.stderr.strip(), ending


def check_campaign(setup: Setup) -> bool:
    """Goes on until enough programs have run a variant and been compared bit for bit."""
    bench, totals = EmulatedBench(setup), Totals()
    for batch in range(2 * CAMPAIGN_PROGRAMS // BATCH):
        if is_fast(batch) or totals.programs >= CAMPAIGN_PROGRAMS:
            continue
        setting = setting_of(batch)
        flags = tuple(setup.cpu_flag if flag == "-march=native" else flag for flag in setting.flags)
        programs = [program_of(seed) for seed in range(batch * BATCH, (batch + 1) * BATCH)]
        outcomes = bench.test(programs, replace(setting, flags=flags, avx512=True))
        for name, outcome in outcomes.items():
            totals.add(name, outcome, is_fortran(batch))
        print(f"{totals.programs} programs so far", *totals.faults, sep="\n", flush=True)
    finding = (
        f"{totals.programs} programs ({totals.fortran} in Fortran) ran {totals.variants} variants, "
        f"{totals.share:.0%} reordered or vectorized, with {len(totals.faults)} faults"
    )
    return report({finding: totals.sound and totals.programs >= CAMPAIGN_PROGRAMS})
