"""Nests that keep a minimum or a maximum, in each spelling that has its own rule for NaNs."""

from .expressions import Counters, cell_at, compare, magnitude
from .program import REALS, Array, Node, block, number
from .statements import Statements, assign, when


def cell_along(array: Array, counters: Counters) -> Node:
    return cell_at(array, ((number(0),) * 3 + counters)[-array.rank :])


def in_loops(dice: Statements, counters: Counters, body: list[Node]) -> Node:
    for level in reversed(range(len(counters))):
        c, fortran = dice.header(dice.counter(level))
        body = [Node("statement", c, (number(0), dice.size(), block(*body)), fortran)]
    return body[0]


def extreme_of(dice: Statements, relation: str, a: Node, b: Node) -> Node:
    name = "min" if relation == "<" else "max"
    if dice.fortran and dice.chance(0.8):
        return Node(a.sort, f"CHOOSE($0, {relation}, $1)", (a, b), f"{name}($0, $1)")
    return dice.binary(relation, a, b)


def beats_as_in_maxval(relation: str, key: Node, best: Node) -> Node:
    c = f"(($0 {relation} $1) | (($1 != $1) & ($0 == $0)))"
    return Node("test", c, (key, best), f"($0 {relation} $1 .or. ($1 /= $1 .and. $0 == $0))")


def intrinsic_search(dice: Statements, array: Array) -> Node:
    """The C is only for the probe, which must learn the cells that are read."""
    name, kind = dice.pick("min", "max"), dice.pick("val", "val", "loc")
    low = array.lower_bound
    section = f"{array.name}({low}:{low} + $0 - 1{f', {low}' * (array.rank - 1)})"
    mask = dice.pick("", "", f", mask={section} > 0", f", mask=.not. ({section} > 0)")
    element = array.element if kind == "val" else "i32"
    result = dice.declare(f"searched_{element}", element, True).name
    read = dice.load(array, cell_along(array, (Node("index", "z"),))).text()
    c = f"for (i64 z = 0; z < $0; ++z) {result} = {read} > 0;"
    return Node("statement", c, (dice.size(),), f"{result} = {name}{kind}({section}, 1{mask})")


def extreme_nests(dice: Statements) -> list[Node]:
    """There is no nest if no array holds reals."""
    arrays = [a for a in dice.arrays if a.element in REALS and a.layout != "local"]
    if not arrays:
        return []
    if dice.fortran and dice.chance(0.4):
        return [intrinsic_search(dice, dice.pick(*arrays))]
    element, relation = dice.pick(*arrays).element, dice.pick("<", ">")
    counters = tuple(Node("index", dice.counter(level).name) for level in range(dice.pick(1, 2)))
    best = Node(element, dice.declare("extreme", element, True, dice.pick("0", "1")).name)

    def key() -> Node:
        array = dice.pick(*arrays)
        value = dice.cast(dice.load(array, cell_along(array, counters)), element)
        # The product is a zero of either sign, or a NaN.
        zero = dice.binary("*", value, dice.cast(number(0, "i32"), element))
        return dice.pick(value, value, magnitude(value), zero, dice.value(element, counters, 1))

    def update() -> Node:
        if dice.chance(0.6):
            value = best
            for _ in range(dice.pick(1, 1, 2, 4)):
                value = extreme_of(dice, relation, *(value, key())[:: dice.pick(1, 1, -1)])
            return assign(best.c, value)
        new = key()
        taken = [assign(best.c, new)]
        if dice.chance(0.3):
            place = dice.declare("place", "i32", True)
            taken.append(assign(place.name, dice.cast(counters[-1], "i32")))
        plain = compare(relation + dice.pick("", "="), new, best)
        return when(dice.pick(plain, beats_as_in_maxval(relation, new, best)), block(*taken))

    body = [update() for _ in range(dice.pick(1, 1, 1, 2, 3))]
    body = [when(dice.test(counters), block(each)) if dice.chance(0.25) else each for each in body]
    if dice.chance(0.3):
        body.insert(dice.pick(0, 1), dice.store(counters))
    return [in_loops(dice, counters, body)]
