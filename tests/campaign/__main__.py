"""Tests loopswap on random programs. See docs/testing.md.

Example: python3 -m tests.campaign run
"""

import argparse
import fcntl
import json
import os
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from .generate import generate
from .program import Program
from .regression import replay, save
from .shrink import fail_alike, narrowest_setting, shrink
from .totals import Totals
from .trial import HERE, Bench, Outcome, Setting

BATCH = 25
SLICE = 100
# Ends a campaign in which too few programs count.
MOST_PROGRAMS = 30_000
# The planner tiles, packs and streams only what outgrows a cache.
TINY_CACHES = ("L1=512/2,L2=2K/4,L3=8K/4", "L1=256/2,L2=1K/4,L3=2K/4")


def is_fortran(batch: int) -> bool:
    return batch % 12 == 2


def is_fast(batch: int) -> bool:
    return batch % 25 == 7


def may_use_avx512(batch: int) -> bool:
    """Every other batch, shifted so that Fortran's alternate too."""
    return (batch + batch // 12) % 2 == 0


def setting_of(batch: int) -> Setting:
    random = Random(f"setting {batch}")
    flags = [random.choice(("-O0", "-O1", "-O1", "-O1", "-O2", "-O2", "-O3"))]
    flags += ["-march=native"] * (random.random() < 0.6)
    if is_fortran(batch):
        flags.append("-ffp-contract=off")
    else:
        flags += random.choice(("", "", "", "-fno-strict-aliasing", "-fwrapv", "-g")).split()
    threads = 2 if random.random() < 0.15 else 1
    caches = random.choice(TINY_CACHES) if random.random() < 0.5 else ""
    if not is_fortran(batch):
        flags.append("-fopenmp-simd")
        flags += ["-fno-math-errno"] * (random.random() < 0.4)
        flags += ["-ffp-contract=off"] * (random.random() < 0.1)
    fp = "fast" if is_fast(batch) else "exact"
    return Setting(tuple(flags), threads, caches=caches, fp=fp, avx512=may_use_avx512(batch))


def program_of(seed: int) -> Program:
    return generate(seed, is_fortran(seed // BATCH), inexact=is_fast(seed // BATCH))


def processor_seconds() -> float:
    return sum(os.times()[:4])


def run_batch(bench: Bench, batch: int) -> dict[str, Any]:
    start = processor_seconds()
    seeds = range(batch * BATCH, (batch + 1) * BATCH)
    setting = setting_of(batch)
    outcomes = bench.test([program_of(seed) for seed in seeds], setting)
    # The worker is nobody's child, so its time comes from the trace.
    seconds = processor_seconds() - start + sum(o.worker_seconds for o in outcomes.values())
    programs = {name: asdict(outcome) for name, outcome in outcomes.items()}
    return {"batch": batch, "seconds": seconds, "avx512": setting.avx512, "programs": programs}


def add_batch(totals: Totals, record: dict[str, Any]) -> None:
    totals.seconds += record["seconds"]
    kind = (is_fortran(record["batch"]), is_fast(record["batch"]), record["avx512"])
    for name, fields in record["programs"].items():
        totals.add(name, Outcome(**fields), *kind)
    # Otherwise a whole language or setting could go untested, and the campaign still pass.
    if not any(fields["schedules"] for fields in record["programs"].values()):
        totals.faults.append(f"batch {record['batch']}: no program ran a variant")


class Results:
    """The finished batches in a directory, to which other processes may be adding."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._totals = Totals()
        self._read: set[Path] = set()

    def totals(self) -> Totals:
        for path in sorted(set(self.directory.glob("*.json")) - self._read):
            add_batch(self._totals, json.loads(path.read_text()))
            self._read.add(path)
        return self._totals


def campaign(bench: Bench, results: Results, first: int, programs: int | None) -> None:
    """Skips the batches that are finished, or that another process is running."""
    directory = results.directory
    directory.mkdir(parents=True, exist_ok=True)
    end = first + (MOST_PROGRAMS if programs is None else programs)
    for batch in range(first // BATCH, -(-end // BATCH)):
        result, part = directory / f"{batch:06}.json", directory / f"{batch:06}.part"
        if result.exists():
            continue
        if programs is None and results.totals().large_enough:
            return
        with part.open("a") as claim:
            try:
                fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            if not result.exists():
                part.write_text(json.dumps(run_batch(bench, batch)))
                part.replace(result)


def conclude(totals: Totals, whole: bool) -> bool:
    print(totals.report())
    return totals.sound and (totals.large_enough or not whole)


def run_slice(bench: Bench) -> bool:
    totals = Totals()
    for batch in range(SLICE // BATCH):
        add_batch(totals, run_batch(bench, batch))
        if totals.faults:
            break
    return conclude(totals, whole=False)


def shrink_to_file(bench: Bench, name: str, directory: Path) -> bool:
    seed = int(name.removeprefix("k"))
    # Many candidates of a program that hangs will hang too.
    bench.seconds_per_call = 1
    setting, fault = narrowest_setting(bench, program_of(seed), setting_of(seed // BATCH))
    if not fault:
        print(f"{name} does not fail")
        return False
    directory.mkdir(parents=True, exist_ok=True)
    print(f"{save(program_of(seed), setting, fault, directory)}: {fault}", flush=True)
    for program in shrink(program_of(seed), partial(fail_alike, bench, setting, fault)):
        path = save(program, setting, fault, directory)
        print(f"{path}: {len(program.body.text())} characters of loops", flush=True)
    return True


def replay_as_tap(bench: Bench, paths: list[Path]) -> bool:
    print(f"1..{len(paths)}")
    outcomes = [replay(bench, path) for path in paths]
    faults = [outcome.fault or ("" if outcome.compared else "undefined") for outcome in outcomes]
    for index, (path, fault) in enumerate(zip(paths, faults), 1):
        print(f"not ok {index} {path.stem}: {fault}" if fault else f"ok {index} {path.stem}")
    return not any(faults)


def main() -> bool:
    parser = argparse.ArgumentParser(prog="python3 -m tests.campaign", description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build to test")
    parser.add_argument("--results", type=Path, help="default: BUILD/campaign")
    commands = parser.add_subparsers(dest="command", required=True)
    running = commands.add_parser("run", help="start or resume a campaign")
    running.add_argument("--first", type=int, default=0, help="the first seed")
    running.add_argument("--programs", type=int, help="how many seeds; default: until the goals")
    commands.add_parser("slice", help=f"run the first {SLICE} programs, up to the first fault")
    commands.add_parser("status", help="count what has run, and list the faults")
    commands.add_parser("shrink", help="turn a fault into a test").add_argument("name")
    replaying = commands.add_parser("replay", help="run such tests")
    replaying.add_argument("files", type=Path, nargs="*", help="default: all in regressions/")
    options = parser.parse_args()
    results = Results(options.results or options.build / "campaign")

    if options.command == "status":
        return conclude(results.totals(), whole=True)
    with TemporaryDirectory(prefix="loopswap-campaign-") as scratch:
        bench = Bench(options.build, Path(scratch))
        if options.command == "shrink":
            return shrink_to_file(bench, options.name, results.directory)
        if options.command == "replay":
            return replay_as_tap(bench, options.files or sorted(HERE.glob("regressions/*.c")))
        if options.command == "slice":
            return run_slice(bench)
        campaign(bench, results, options.first, options.programs)
    return conclude(results.totals(), whole=options.programs is None)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
