"""Makes a failing program as small as it can be while it still fails in the same way."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from .program import Node, Program, number
from .trial import Bench, Setting

CANDIDATES_PER_BUILD = 12


def descendants(node: Node) -> Iterator[Node]:
    for part in node.parts:
        yield part
        yield from descendants(part)


def smaller_nodes(node: Node) -> Iterator[Node]:
    if node.sort == "block":
        for index, part in enumerate(node.parts):
            before, after = node.parts[:index], node.parts[index + 1 :]
            yield replace(node, parts=before + after)
            for inner in part.parts:
                if inner.sort == "block":
                    yield replace(node, parts=before + inner.parts + after)
    elif node.parts and node.sort not in ("statement", "cell"):
        yield from (inner for inner in descendants(node) if inner.sort == node.sort)
        if node.sort != "test":
            yield number(1, node.sort)
    for index, part in enumerate(node.parts):
        for smaller in smaller_nodes(part):
            yield replace(node, parts=(*node.parts[:index], smaller, *node.parts[index + 1 :]))


def jumps_stay_in_loops(node: Node) -> bool:
    if "TICK" in node.c:
        return True
    return node.c not in ("break;", "continue;") and all(map(jumps_stay_in_loops, node.parts))


def smaller_programs(program: Program) -> list[Program]:
    """The boldest first."""
    cases, variables = program.cases, program.variables
    found = [replace(program, cases=(replace(case, filler=False),)) for case in cases]
    bodies = filter(jumps_stay_in_loops, smaller_nodes(program.body))
    found += [replace(program, body=body) for body in sorted(bodies, key=lambda b: len(b.text()))]
    found.append(replace(program, cases=tuple(replace(case, overlaps=()) for case in cases)))
    found += [replace(program, sizes_in="arguments"), replace(program, size_type="i32")]
    found += [replace(program, target=""), replace(program, inlining="noinline")]
    for dead in variables:
        kept = tuple(replace(v, live_out=False) if v == dead else v for v in variables)
        found.append(replace(program, variables=kept))
    return [candidate for candidate in dict.fromkeys(found) if candidate != program]


def kind_of(fault: str) -> str:
    return re.sub(r"\d+|\(.*", "", fault, flags=re.DOTALL)[:40]


def narrowest_setting(bench: Bench, program: Program, setting: Setting) -> tuple[Setting, str]:
    """The fault and where it shows: with the runtime off, under one schedule, or only in stress."""
    outcome = bench.test([program], setting)[program.name]
    if not outcome.fault or outcome.fault.startswith("build"):
        return setting, outcome.fault
    schedules = re.findall(r"\((\w+\(.*)\)$", outcome.fault)
    schedules += sorted(set(outcome.schedules), key=len)
    options = [replace(setting, mode="off")]
    options += [replace(setting, schedule=text) for text in ["original", *schedules]]
    for option in options:
        if fault := bench.run([program.name], option)[program.name].fault:
            return option, fault
    return setting, outcome.fault


def fail_alike(
    bench: Bench, setting: Setting, fault: str, programs: Sequence[Program]
) -> list[bool]:
    renamed = [replace(program, name=f"k{index}") for index, program in enumerate(programs)]
    outcomes = bench.test(renamed, setting)
    return [kind_of(outcomes[program.name].fault) == kind_of(fault) for program in renamed]


def shrink(
    program: Program, fail: Callable[[Sequence[Program]], list[bool]]
) -> Iterator[Program]:
    """Yields each smaller program that fails. No one edit shrinks the last."""
    tried = {program}
    while True:
        before, position = program, 0
        candidates = smaller_programs(program)
        # Edits that passed are likely to pass again, so they wait for the next pass.
        while left := [i for i, p in enumerate(candidates) if i >= position and p not in tried]:
            indices = left[:CANDIDATES_PER_BUILD]
            failed = dict(zip(indices, fail([candidates[index] for index in indices])))
            tried.update(candidates[index] for index in indices if not failed[index])
            position = next(filter(failed.get, indices), indices[-1] + 1)
            if failed.get(position):
                program = candidates[position]
                tried.add(program)
                yield program
                candidates = smaller_programs(program)
        if program == before:
            return
