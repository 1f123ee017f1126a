"""Tests the campaign's own verdicts, counts and shrinker, with no compiler."""

import json
import unittest
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from . import trial
from .generate import generate
from .program import Program
from .shrink import shrink
from .totals import LEAST_PROGRAMS, LEAST_VARIANTS, Totals
from .trial import Bench, BuildFailure, Outcome, Setting, is_reordered, read_trace


class ScriptedBench(Bench):
    """Its programs are a shell script, and more than `most_built` of them do not build."""

    def __init__(self, directory: Path, script: str, most_built: int) -> None:
        self.directory, self.seconds_per_call, self.most_built = directory, 1, most_built
        (directory / "programs").write_text(f"#!/bin/sh\n{script}\n")
        (directory / "programs").chmod(0o755)

    def build(self, programs: Sequence[Program], flags: Sequence[str]) -> None:
        if len(programs) > self.most_built:
            raise BuildFailure("too many")


def outcomes_of(script: str, most_built: int = 4) -> dict[str, Outcome]:
    with TemporaryDirectory() as scratch:
        bench = ScriptedBench(Path(scratch), script, most_built)
        return bench.test([generate(seed, fortran=False) for seed in range(4)], Setting(()))


def faults_of(script: str, most_built: int = 4) -> dict[str, str]:
    return {name: o.fault for name, o in outcomes_of(script, most_built).items() if o.fault}


def nest(*loops: str) -> str:
    """As the trace prints it, less the closing braces."""
    return "".join(f"{'  ' * depth}{loop} in 0 .. 7 {{\n" for depth, loop in enumerate(loops))


class Faults(unittest.TestCase):
    def test_batch_that_dies_only_together(self) -> None:
        self.assertEqual(
            faults_of("[ $# = 1 ] || { echo oops >&2; exit 3; }"),
            {"k0": "batch process of k0 to k3: ended with status 3 (oops)"},
        )

    def test_mismatch_does_not_explain_a_death(self) -> None:
        faults = faults_of('[ $# = 1 ] || exit 3; [ $1 != k0 ] || echo "k0 0 mismatch"')
        self.assertEqual([fault.split()[0] for fault in faults.values()], ["mismatch", "batch"])

    def test_program_that_dies_alone_takes_the_blame(self) -> None:
        faults = faults_of('case "$*" in *k2*) exit 3; esac')
        self.assertEqual(faults, {"k2": "process: ended with status 3 ()"})

    def test_batch_that_fails_to_build_only_together(self) -> None:
        self.assertEqual(faults_of("", most_built=2), {"k0": "batch build of k0 to k3: too many"})

    def test_crash_of_the_plain_compiler_drops_only_its_program(self) -> None:
        def build(_: Bench, programs: Sequence[Program], flags: Sequence[str]) -> None:
            if any(program.name == "k2" for program in programs):
                raise trial.PlainCompilerCrash("Stack dump:")

        with patch.object(ScriptedBench, "build", build):
            outcomes = outcomes_of('for name; do echo "$name 0 same"; done')
        self.assertEqual([name for name, o in outcomes.items() if o.compared], ["k0", "k1", "k3"])
        self.assertEqual(outcomes["k2"], Outcome(cases={"plain crashed": 1}))

    def test_deadlock(self) -> None:
        with patch.object(trial, "WALL_SECONDS", 0.5):
            faults = faults_of("[ $# = 1 ] || exec sleep 60")
        self.assertIn("timed out", faults["k0"])


class Counts(unittest.TestCase):
    def test_program_needs_a_variant_and_a_real_case_compared_exactly(self) -> None:
        verdicts = ("k0 0 same", "k1 0 filler", "k1 1 undefined", "k2 0 plain crashed", "k3 0 same")
        outcomes = outcomes_of("\n".join(f"echo {verdict}" for verdict in verdicts))
        for name in ("k0", "k1", "k2"):
            outcomes[name].schedules = ["reverse(i)", "unroll(i,2)"]
        totals = Totals()
        for name, outcome in outcomes.items():
            totals.add(name, outcome)
        totals.add("k4", outcomes["k0"], fast=True)
        self.assertEqual((totals.programs, totals.variants, totals.faults), (1, 2, []))
        self.assertEqual(totals.uncounted, {"no case": 2, "no variant": 1, "fast": 1})
        self.assertEqual((totals.cases["undefined"], totals.cases["plain crashed"]), (1, 1))

    def test_reordering_is_read_from_the_loops(self) -> None:
        expected = {
            nest("for j", "for i"): True,
            nest("for j.t", "for i", "for j"): True,
            nest("for i", "for j", "unrolled i.u"): True,
            nest("for i", "for j", "vector j.v"): True,
            nest("for i", "for j", "unrolled j.u"): False,
            nest("for i.t", "for i", "for j.e"): False,
            nest("for j") + nest("for i"): False,
            nest("for j", "for i").replace("0 .. 7", "0 .. 0", 1): False,
        }
        for loops, reordered in expected.items():
            self.assertEqual(is_reordered(loops, nest("for i", "for j")), reordered, loops)

    def test_only_called_variants_count(self) -> None:
        records: list[dict[str, object]] = [{"type": "region", "kernel": "k0"}]
        for index, (order, calls) in enumerate((("i j", 5), ("i j", 5), ("j i", 0))):
            loops = nest(*(f"for {name}" for name in order.split()))
            variant = {"variant": index, "schedule": f"s{index}", "loops": loops}
            records.append({"type": "variant", **variant})
            records.append({"type": "result", "variant": index, "calls": calls})
        outcome = Outcome()
        with TemporaryDirectory() as scratch:
            trace = Path(scratch, "trace")
            lines = (json.dumps(record | {"region": 0, "shape": 0}) + "\n" for record in records)
            trace.write_text("".join(lines))
            read_trace(trace, {"k0": outcome})
        self.assertEqual((outcome.schedules, outcome.reordered), (["s1"], False))

    def test_goals(self) -> None:
        self.assertTrue(Totals(programs=LEAST_PROGRAMS, variants=LEAST_VARIANTS).large_enough)
        self.assertFalse(Totals(programs=LEAST_PROGRAMS - 1, variants=LEAST_VARIANTS).large_enough)
        self.assertFalse(Totals(programs=LEAST_PROGRAMS, variants=LEAST_VARIANTS - 1).large_enough)
        self.assertTrue(Totals(programs=100, reordered=70).sound)
        self.assertFalse(Totals(programs=100, reordered=69).sound)
        self.assertIn("70% share NOT met", Totals(programs=100, reordered=69).report())


class Shrinking(unittest.TestCase):
    def test_ends_at_the_least_program_that_fails(self) -> None:
        def fail(programs: Sequence[Program]) -> list[bool]:
            return ["W(a[" in program.body.text() for program in programs]

        programs = (generate(seed, fortran=False) for seed in range(100))
        large = [p for p in programs if fail([p])[0] and len(p.body.text()) > 600][:5]
        self.assertEqual(len(large), 5)
        for program in large:
            *_, least = shrink(program, fail)
            # One store of a leaf, to a cell whose subscripts are leaves.
            (store,) = least.body.parts
            cell, value = store.parts
            self.assertEqual(store.c, "W($0) = $1;")
            self.assertEqual([leaf.parts for leaf in (*cell.parts, value) if leaf.parts], [])
            self.assertEqual([case.overlaps for case in least.cases], [()])
            self.assertEqual((least.sizes_in, least.size_type), ("arguments", "i32"))
            self.assertFalse(any(variable.live_out for variable in least.variables))
