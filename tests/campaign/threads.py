"""Nests that two threads run at once on the same arrays, each on cells of its own.

They are meant to be race-free, and the probe build drops any call that is not.
"""

from .expressions import Counters, cell_at, compare
from .program import HEADER_CELLS, Array, Node, block, number
from .statements import Statements, assign, when

ELEMENTS = ("i32", "i32", "i64", "f32", "f32", "f64", "f64")


def make_shared_arrays(dice: Statements, depth: int) -> list[Array]:
    """The threads write the first two. The first starts with a header of single cells."""
    element = dice.pick(*ELEMENTS, *(() if dice.fortran else ("u8", "i16")))
    plain = "explicit" if dice.fortran else "flat"
    return [
        Array("a", element, dice.pick(1, 1, min(depth, 2)), plain if dice.fortran else "sized"),
        Array("b", dice.pick(element, *ELEMENTS), dice.pick(1, min(depth, 2)), plain),
        Array("c", element, min(depth, 2), plain),
        Array("d", element, 1, plain),
        Array("at", "i32", 1, "subscripts"),
    ]


def both(first: Node, second: Node) -> Node:
    """A compiler may evaluate the second test early, and flang always does."""
    return Node("test", "($0 && $1)", (first, second), "($0 .and. $1)")


def has_my_parity(index: Node) -> Node:
    return Node("test", "($0 % 2 == me)", (index,), "(mod($0 + 0_8, 2_8) == me)")


def update(
    dice: Statements, array: Array, cells: list[Node], counters: Counters, mine: Node | None
) -> list[Node]:
    """Changes the first cell where `mine` holds. The others may note where that happened."""
    old, value = dice.load(array, cells[0]), dice.value(array.element, counters, dice.pick(0, 1))
    if dice.chance(0.35):
        value = dice.binary(dice.pick("+", "+", ">"), old, value) if dice.chance(0.6) else value
        store = dice.write(array, cells[0], value)
        return [when(mine, block(store)) if mine else store]
    key = dice.declare(f"key_{array.name}", array.element, False)
    new = Node(key.type, key.name)
    bound = dice.constant(array.element) if dice.chance(0.25) else new
    wins = compare(dice.pick("<", ">", "<=", ">="), old, bound)
    notes = [dice.write(array, cell, counters[-1]) for cell in cells[1:]]
    stores = block(dice.write(array, cells[0], new), *notes)
    if mine and dice.chance(0.25):
        return [assign(key.name, value), when(mine, block(when(wins, stores)))]
    return [assign(key.name, value), when(both(mine, wins) if mine else wins, stores)]


def update_header(dice: Statements, array: Array, counters: Counters) -> list[Node]:
    """Both threads run it, but the data lets only one of them past the first test."""
    owner = dice.pick(0, 1)
    places = [owner, owner + 2][: dice.pick(1, 1, 2)]
    cells = [cell_at(array, (*[number(0)] * (array.rank - 1), number(place))) for place in places]
    threshold = Node("index", f"(2 + 9 * (me ^ {owner}))", fortran=f"(2 + 9 * ieor(me, {owner}))")
    mine = compare(">", dice.indirect(counters[-1]), threshold)
    return update(dice, array, cells, counters, mine)


def shared_nest(dice: Statements, depth: int) -> Node:
    """One counter picks the column, and the column tells whose a cell is."""
    arrays, written = dice.arrays, dice.arrays[:2]
    dice.arrays = arrays[2:]
    variables = [dice.counter(level) for level in range(depth)]
    counters = tuple(Node("index", variable.name) for variable in variables)
    shared = dice.pick(*counters)
    others = [counter for counter in counters if counter != shared]
    split = dice.pick("subscript", "step", "halves", "parity", "data", "data")
    tests = {"parity": has_my_parity(shared), "data": has_my_parity(dice.indirect(shared))}
    mine = tests.get(split)
    column = Node("index", "(2 * $0 + me)", (shared,)) if split == "subscript" else shared

    def own_cell(array: Array) -> Node:
        row = dice.pick(number(0), *others * 3)
        place = Node("index", "($0 + $1)", (column, number(HEADER_CELLS)))
        return cell_at(array, (row, place)[-array.rank :])

    body: list[Node] = []
    if mine and not dice.fortran and dice.chance(0.4):
        value = dice.value(written[0].element, counters, 1)
        parts = (mine, own_cell(written[0]), value, dice.pick(number(3), dice.size()))
        body.append(Node("statement", "CLAIM($0, &$1, $2, $3);", parts))
    for array in dice.pick(written[:1], written[:1], written[1:], written):
        body += update(dice, array, [own_cell(array)], counters, mine)
    if dice.chance(0.6):
        body += update_header(dice, written[0], counters)

    for variable, counter in reversed(list(zip(variables, counters))):
        i, low, high, step = variable.name, number(0), dice.size(), 1
        if counter == shared and split == "step":
            low, step = Node("index", "me"), 2
        elif counter == shared and split == "halves":
            low, high = (Node("index", f"({t} * $0 / 2)", (high,)) for t in ("me", "(me + 1)"))
        c = f"for ({i} = $0; {i} < $1; {i} += {step}) {{ TICK\n$2\n}}"
        fortran = f"do {i} = $0, $1 - 1, {step}\n$2\nend do"
        body = [Node("statement", c, (low, high, block(*body)), fortran)]
    dice.arrays = arrays
    return body[0]
