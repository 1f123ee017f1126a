"""Nests with complex arithmetic, and with math calls that have two results or an integer one."""

from .extreme_nests import cell_along, in_loops
from .program import REALS, Node, block
from .statements import Statements, when

C_REALS = {"f32": "float", "f64": "double"}


def complex_value(dice: Statements, element: str, operands: list[Node]) -> Node:
    """A real that comes from a product or quotient of two complex numbers."""
    f = "f" * (element == "f32")
    operator, taken = dice.pick("*", "*", "*", "/"), dice.pick("real", "imaginary", "both", "abs")
    pair = f"__builtin_complex(({C_REALS[element]})($%d), ({C_REALS[element]})($%d))"
    c = {
        "real": "__real__ z",
        "imaginary": "__imag__ z",
        "both": "__real__ z - __imag__ z",
        "abs": f"__builtin_cabs{f}(z)",
    }[taken]
    c = f"({{ __auto_type z = {pair % (0, 1)} {operator} {pair % (2, 3)}; {c}; }})"
    kind = int(element[1:]) // 8
    z = f"(cmplx($0, $1, {kind}) {operator} cmplx($2, $3, {kind}))"
    fortran = {
        "real": f"real({z})",
        "imaginary": f"aimag({z})",
        "both": f"(real({z}) - aimag({z}))",
        "abs": f"abs({z})",
    }[taken]
    return Node(element, c, tuple(operands), fortran)


def library_value(dice: Statements, element: str, x: Node, other: Node) -> Node:
    f = "f" * (element == "f32")
    # Nothing defines what a real that is too large for the integer gives.
    small = f"({{ {element} real = $0 * 4; real > -1e9 && real < 1e9 ? real : 0; }})"
    if dice.fortran:
        zero = f"real(0, {int(element[1:]) // 8})"
        fortran = f"nint(merge($0 * 4, {zero}, abs($0) < 1e8), {dice.pick(4, 8)})"
        return Node(element, "$0", (x,), f"real({fortran}, kind({zero}))")
    shift = f"(TRUNCATED($1) * {dice.pick(1, 70, 600)})"
    taken = dice.pick("sine - cosine", "sine", "cosine")
    # Clang 22 can crash on `__builtin_frexp` in a vector loop, so the library's name is used.
    c = dice.pick(
        f"({{ {element} whole, rest = __builtin_modf{f}($0, &whole); whole * 3 - rest; }})",
        f"({{ int twos; {element} rest = frexp{f}($0, &twos); rest - twos; }})",
        f"({{ {element} sine, cosine; sincos{f}($0, &sine, &cosine); {taken}; }})",
        f"__builtin_{dice.pick('ldexp', 'scalbn')}{f}($0, {shift})",
        f"({element})__builtin_{dice.pick('lround', 'llround', 'lrint')}{f}({small})",
    )
    return Node(element, c, (x, other) if "$1" in c else (x,))


def library_nests(dice: Statements) -> list[Node]:
    """Adds such values to an array. There is no nest if no array holds reals."""
    arrays = [array for array in dice.arrays if array.layout not in ("local", "subscripts")]
    targets = [array for array in arrays if array.element in REALS]
    if not targets:
        return []
    target = dice.pick(*targets)
    counters = tuple(Node("index", dice.counter(level).name) for level in range(dice.pick(1, 2)))

    def operand(element: str) -> Node:
        if dice.chance(0.15):
            return dice.leaf(element, counters, target)
        source = dice.pick(*arrays)
        moved = counters if source == target else (*counters[:-1], dice.offset(counters[-1]))
        return dice.cast(dice.load(source, cell_along(source, moved)), element)

    cell = cell_along(target, counters)
    value = dice.load(target, cell)
    for _ in range(dice.pick(1, 2)):
        element = dice.pick(target.element, *REALS)
        if dice.chance(0.5):
            term = complex_value(dice, element, [operand(element) for _ in range(4)])
        else:
            term = library_value(dice, element, operand(element), operand(element))
        value = dice.binary("+", value, dice.cast(term, target.element))
    store = dice.write(target, cell, value)
    body = when(dice.test(counters), block(store)) if dice.chance(0.3) else store
    return [in_loops(dice, counters, [body])]
