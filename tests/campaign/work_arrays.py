"""Nests whose iterations pass values through a work array of their own."""

from dataclasses import replace
from random import Random

from .program import Node, block, number
from .statements import Statements

CELLS = 8


def work_array_nest(dice: Statements) -> Node:
    """Two arrays, static or of variable length, swap roles."""
    i, j, k = (dice.declare(name, "i32", False, "0").name for name in ("wi", "wj", "wk"))
    row, cell = Node("index", i), Node("index", j)
    element = dice.pick("f64", "f32")
    length = dice.pick(number(CELLS), Node("index", f"MIN(MAX($0, 1), {CELLS})", (dice.size(),)))
    declaration = dice.pick(
        f"static {element} first[{CELLS}], second[{CELLS}];",
        f"{element} first[$0], second[$0];",
    )
    each = f"for ({j} = 0; {j} < $0; ++{j}) {{ TICK\n"
    old = Node(element, f"old[{j}]")
    step = dice.binary(dice.pick("+", "<"), old, dice.value(element, (row, cell), 1))
    array = dice.target((row, cell))
    store = dice.write(array, dice.cell(array, (row, cell)), old)
    head = f"for ({i} = 0; {i} < $1; ++{i}) {{ TICK\n"
    arrays = f"{declaration}\n{element} *old = first, *next = second;\n"
    c = (
        f"{{\n{dice.pick(head + arrays, arrays + head)}"
        f"{each}old[{j}] = $2;\n}}\n"
        f"for ({k} = 0; {k} < {dice.pick(1, 2, 3, 20)}; ++{k}) {{\n"
        f"{each}next[{j}] = $3;\n}}\n"
        f"{element} *done = next; next = old; old = done;\n}}\n"
        f"{each}$4\n}}\n}}\n}}"
    )
    start = dice.value(element, (row, cell), 1)
    return Node("statement", c, (length, dice.size(), start, step, block(store)))


def work_array_nests(dice: Statements, seed: int, depth: int) -> list[Node]:
    """Most programs get none. The choices for their other nests stay as they are."""
    own = replace(dice, random=Random(f"work arrays {seed}"), oddity=0.3, readable=[])
    if depth > 3 or dice.fortran or dice.inexact or not own.chance(0.08):
        return []
    return [work_array_nest(own)]
