"""Nests whose math calls can run in lanes, which dependences seldom allow in the other nests."""

from .expressions import cell_at, magnitude
from .program import REALS, Array, Node, block, number
from .statements import Statements, when


def math_nests(dice: Statements) -> list[Node]:
    """Adds a function of one array to another. There is no nest if no array holds reals."""
    arrays = [array for array in dice.arrays if array.layout not in ("local", "subscripts")]
    targets = [array for array in arrays if array.element in REALS]
    if not targets or len(arrays) < 2:
        return []
    target = dice.pick(*targets)
    sources = [array for array in arrays if array != target]
    variables = [dice.counter(level) for level in range(min(target.rank, 2))]
    counters = tuple(Node("index", variable.name) for variable in variables)

    def cell(array: Array) -> Node:
        return cell_at(array, ((number(0),) * 2 + counters)[-array.rank :])

    def operand(element: str) -> Node:
        source = dice.pick(*sources)
        return dice.cast(dice.load(source, cell(source)), element)

    def call(element: str) -> Node:
        name = dice.pick("exp", "log", "pow", "sin", "cos")
        x, f = operand(element), "f" * (element == "f32")
        if name in ("log", "pow") and (dice.fortran or dice.chance(0.8)):
            x = magnitude(x)
        if name == "pow":
            return Node(element, f"pow{f}($0, $1)", (x, operand(element)), "($0 ** $1)")
        return Node(element, f"{name}{f}($0)", (x,), f"{name}($0)")

    # What the array held before stays visible, since the other nests may have computed it.
    value = dice.load(target, cell(target))
    for _ in range(dice.pick(1, 2)):
        term = call(dice.pick(target.element, *REALS))
        value = dice.binary("+", value, dice.cast(term, target.element))
    nest = dice.write(target, cell(target), value)
    if dice.chance(0.3):
        nest = when(dice.test(counters), block(nest))
    for variable in reversed(variables):
        c, fortran = dice.header(variable)
        nest = Node("statement", c, (number(0), dice.size(), block(nest)), fortran)
    return [nest]
