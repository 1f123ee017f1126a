"""Random subscripts, values and conditions."""

from dataclasses import dataclass, field
from random import Random
from typing import TypeVar

from .program import REALS, Array, Node, Table, Variable, convert, number
from .source import FIXED_EXTENT

T = TypeVar("T")
Counters = tuple[Node, ...]
CONVERTIBLE: dict[str, tuple[float, float]] = {
    "u8": (-1, 255),
    "u16": (-1, 65535),
    "u32": (-1, 4.2e9),
    "u64": (-1, 1.8e19),
    "i64": (-9e18, 9e18),
}
"""The reals between these fit the type."""
TABLE_COUNTER = Node("index", "q")
"""Runs over the entries of the tables."""
EXPONENTS = ("2.0", "2.0", "0.5", "0.5", "-1.0", "3.0", "1.0", "10.0")
"""A compiler may rewrite `pow` where an operand is one of these."""


@dataclass
class Expressions:
    random: Random
    fortran: bool
    natural: bool
    """No subscript is negative."""
    wraps: bool
    """Signed arithmetic goes through unsigned types."""
    oddity: float
    """Scales the odds of all that hinders optimization."""
    inexact: bool
    """Reals may round differently, so none may decide an integer or which cells are touched."""
    calls_math: bool = False
    adds_products: bool = False
    """Many sums could be fused with a product."""
    has_pragmas: bool = False
    tables: list[Table] = field(default_factory=list)
    constants: list[Variable] = field(default_factory=list)
    arrays: list[Array] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    readable: list[Variable] = field(default_factory=list)

    def chance(self, odds: float) -> bool:
        return self.random.random() < odds

    def odd(self, odds: float) -> bool:
        return self.chance(odds * self.oddity)

    def pick(self, *choices: T) -> T:
        return self.random.choice(choices)

    def size(self) -> Node:
        return Node("index", self.pick("n", "n", "m", "l"))

    def offset(self, index: Node, most: int = 8) -> Node:
        by = min(most, self.pick(1, 1, 2, 3, 4, 8)) * (1 if self.natural else self.pick(1, -1))
        return Node("index", "($0 + $1)", (index, number(by)))

    def indirect(self, index: Node) -> Node:
        return Node("index", "R(at[IN($0, 4096)])", (index,), "at($0)")

    def subscript(self, counter: Node, counters: Counters) -> Node:
        if self.odd(0.2):
            other = self.pick(*counters) if counters else self.size()
            forms = [
                Node("index", "2 * $0", (counter,)),
                Node("index", "(3 * $0 + 1)", (counter,)),
                Node("index", "($0 + $1)", (counter, other)),
                Node("index", "(n + m + l - $0)", (counter,)),
                Node("index", "($0 / 2)", (counter,)),
                Node("index", "($0 % 3)", (counter,), "mod($0 + 0_8, 3_8)"),
                self.indirect(counter),
                self.size(),
                number(self.pick(0, 1, 5)),
            ]
            if not self.natural:
                forms += [
                    Node("index", "(-$0)", (counter,)),
                    Node("index", "($0 - $1)", (counter, other)),
                    Node("index", "($0 & 7)", (counter,)),
                    Node("index", "(u8)($0 + 250)", (counter,)),
                    Node("index", "MAX($0 - 1, 0)", (counter,)),
                    Node("index", "MIN($0 + 1, n - 1)", (counter,)),
                    Node("index", "(($0 + 1) % MAX(n, 1))", (counter,)),
                    Node("index", "($0 * $1)", (counter, other)),
                    Node("index", "($0 * ($0 + 1) / 2)", (counter,)),
                    Node("index", "($0 + steps[(u32)$1 % 5])", (counter, other)),
                    *(Node("index", v.name) for v in self.variables if v.name == "cursor"),
                ]
            return self.pick(*forms)
        return self.offset(counter) if self.chance(0.3) else counter

    def cell(self, array: Array, counters: Counters) -> Node:
        chosen = self.random.sample(counters, min(array.rank, len(counters)))
        if self.chance(0.6):
            chosen.sort(key=counters.index)
        chosen = [number(0)] * (array.rank - len(chosen)) + chosen
        return cell_at(array, tuple(self.subscript(counter, counters) for counter in chosen))

    def load(self, array: Array, cell: Node) -> Node:
        return Node(array.element, "$0" if array.layout == "local" else "R($0)", (cell,), "$0")

    def cast(self, value: Node, element: str) -> Node:
        if value.sort == element:
            return value
        if value.sort in REALS and element not in REALS and self.inexact:
            return self.constant(element)
        if value.sort in REALS and element in CONVERTIBLE and not self.fortran and self.chance(0.6):
            low, high = CONVERTIBLE[element]
            scale = self.pick(3, high if self.wraps else 100)
            c = f"CONVERTED({element}, $0 * ({value.sort}){scale}, {low}, {high})"
            return Node(element, c, (value,))
        if value.sort in REALS and element not in (*REALS, "b8"):
            fortran = convert(f"merge($0, {convert('0', value.sort)}, abs($0) < 100)", element)
            return Node(element, f"({element})TRUNCATED($0)", (value,), fortran)
        return Node(element, f"({element})$0", (value,), convert("$0", element))

    def constant(self, element: str) -> Node:
        if element not in REALS:
            return number(self.pick(0, 1, 2, 3, 7, -1, -5, 100), element)
        return real(self.pick("0.5", "0.3", "-0.7", "1.1", "0.0", "1.0", "0.125"), element)

    def late_constant(self, element: str, counters: Counters) -> Node:
        """A real that the compiler knows only after inlining, or after unrolling a short loop."""
        if self.tables and TABLE_COUNTER in counters and self.chance(0.85):
            table = self.pick(*self.tables)
            return self.cast(Node(table.element, f"{table.name}[$0]", (TABLE_COUNTER,)), element)
        known = [Node(constant.type, constant.name) for constant in self.constants]
        known += [Node(t.element, f"{t.name}[{self.pick(0, 1, 2)}]") for t in self.tables]
        return self.cast(self.pick(*known), element) if known else self.constant(element)

    def plus_late_product(self, value: Node, counters: Counters) -> Node:
        """The product is rounded if the compiler works it out, and not if it is fused."""
        first, second = (self.late_constant(value.sort, counters) for _ in range(2))
        if not self.fortran and self.chance(0.2):
            # The compiler moves the whole operation into the arm in which all is constant.
            first = Node(value.sort, "($0 < 0 ? $1 : $0)", (value, first))
            value = self.late_constant(value.sort, counters)
        product = self.binary("*", first, second)
        return self.binary(self.pick("+", "+", "-"), *(value, product)[:: self.pick(1, -1)])

    def power(self, value: Node, other: Node, counters: Counters) -> Node:
        element = value.sort
        literal = real(self.pick(*EXPONENTS), element)
        known = [self.late_constant(element, counters)] * 2
        exponent = self.pick(literal, *known, *(self.cast(c, element) for c in counters[-1:]))
        size = magnitude(value)
        base = size if self.fortran else self.pick(size, value)
        parts = self.pick((base, exponent), (base, exponent), (literal, value), (size, other))
        return Node(element, f"pow{'f' * (element == 'f32')}($0, $1)", parts, "($0 ** $1)")

    def math_call(self, value: Node, other: Node, counters: Counters) -> Node:
        if self.chance(0.4):
            return self.power(value, other, counters)
        element = value.sort
        f = "f" if element == "f32" else ""
        operand = self.late_constant(element, counters) if self.chance(0.2) else value
        name = self.pick("exp", "log", "sin", "cos", "sincos")
        if name == "sincos":
            c = f"(sin{f}($0) * $1 + cos{f}($0))"
            return Node(element, c, (operand, other), "(sin($0) * $1 + cos($0))")
        if name == "log" and (self.fortran or self.chance(0.8)):
            operand = self.binary("+", magnitude(operand), real("0.3", element))
        return Node(element, f"{name}{f}($0)", (operand,), f"{name}($0)")

    def leaf(self, element: str, counters: Counters, avoid: Array | None) -> Node:
        arrays = [a for a in self.arrays if a.layout != "subscripts"]
        arrays = [a for a in arrays if a != avoid or self.odd(0.5)] or arrays
        roll = self.random.random()
        if roll < 0.66:
            array = self.pick(*arrays)
            return self.cast(self.load(array, self.cell(array, counters)), element)
        if roll < 0.82 and self.readable:
            variable = self.pick(*self.readable)
            return self.cast(Node(variable.type, variable.name), element)
        if roll < 0.88 and counters:
            return self.cast(self.pick(*counters), element)
        if roll < 0.9 and counters and not self.fortran:
            return self.cast(Node("f64", "weights[(u32)$0 % 5]", (self.pick(*counters),)), element)
        if roll < 0.94:
            return self.cast(Node("f64", "factor"), element)
        return self.constant(element)

    def binary(self, operator: str, left: Node, right: Node) -> Node:
        element, parts = left.sort, (left, right)
        if operator in ("<", ">"):
            c = f"({element})CHOOSE($0, {operator}, $1)"
            return Node(element, c, parts, f"merge($0, $1, $0 {operator} $1)")
        if element in REALS:
            return Node(element, f"($0 {operator} $1)", parts)
        function = {"&": "iand", "|": "ior", "^": "ieor"}.get(operator)
        fortran = f"{function}($0, $1)" if function else f"($0 {operator} $1)"
        wide = ("(u64)" if element.endswith("64") else "(u32)") if self.wraps else ""
        return Node(element, f"({element})({wide}$0 {operator} {wide}$1)", parts, fortran)

    def select(self, test: Node, chosen: Node, other: Node) -> Node:
        # Fortran may evaluate both, so its probe does.
        c = "($1, $2, $0 ? $1 : $2)" if self.fortran else "($0 ? $1 : $2)"
        return Node(chosen.sort, c, (test, chosen, other), "merge($1, $2, $0)")

    def unary(self, value: Node, other: Node) -> Node:
        element = value.sort
        if element in REALS:
            f = "f" if element == "f32" else ""
            forms = [("(-$0)", "(-$0)"), (f"fabs{f}($0)", "abs($0)"), ("($0 / $1)", "($0 / $1)")]
            forms += [(f"sqrt{f}(fabs{f}($0))", "sqrt(abs($0))")]
            if not self.fortran:
                # Adding zero hides the sign of a zero, which fmax leaves open.
                calls = [f"sqrt{f}($0)", f"sin{f}($0)", f"floor{f}($0)", f"(fmax{f}($0, $1) + 0)"]
                # The sign of a NaN is left open too.
                rarer = [f"copysign{f}($0, NOT_NAN($1))", f"fmod{f}($0, $1)"]
                rarer.append(f"pow{f}($0, $1)")
                forms += [(call, "") for call in calls + self.random.sample(rarer, 2)]
        else:
            forms = [
                (f"({element})($0 / 3)", "($0 / 3)"),
                (f"({element})($0 % 5)", f"mod($0, {convert('5', element)})"),
                (f"({element})($0 >> 2)", "shifta($0, 2)"),
                (f"({element})~$0", "not($0)"),
            ]
            if not self.fortran:
                texts = ["($1 > 0 ? $0 / $1 : 1)", "($1 > 0 ? $0 % $1 : 2)", "($0 >> ($1 & 7))"]
                texts += ["((u64)$0 << ($1 & 31))", "($0 < 0 ? -(u64)$0 : $0)"]
                texts += ["__builtin_popcount($0)", "__builtin_rotateleft32($0, $1)", "($0 < $1)"]
                texts += [self.pick("((u32)$0 ? __builtin_clz($0) : 32)", "__builtin_clzll($0|1)")]
                texts += [f"__builtin_bswap{self.pick(16, 32, 64)}($0)"]
                forms += [(f"({element}){text}", "") for text in texts]
        c, fortran = self.pick(*forms)
        return Node(element, c, (value, other) if "$1" in c else (value,), fortran)

    def value(
        self, element: str, counters: Counters, depth: int, avoid: Array | None = None
    ) -> Node:
        if element in REALS and self.calls_math and self.chance(0.25):
            operand = self.value(element, counters, depth - 1, avoid)
            return self.math_call(operand, self.leaf(element, counters, avoid), counters)
        if element in REALS and self.constants and self.chance(0.35):
            return self.plus_late_product(self.value(element, counters, depth - 1, avoid), counters)
        if element in REALS and self.adds_products and self.chance(0.4):
            product = self.binary("*", *(self.leaf(element, counters, avoid) for _ in range(2)))
            return self.binary("+", product, self.value(element, counters, depth - 1, avoid))
        if depth <= 0 or self.chance(0.2):
            return self.leaf(element, counters, avoid)
        left = self.value(element, counters, depth - 1, avoid)
        right = self.value(element, counters, depth - self.pick(1, 2), avoid)
        if self.chance(0.13):
            return self.unary(left, right)
        if self.chance(0.08):
            return self.select(self.test(counters), left, right)
        operators = "+++--***<>" + ("" if element in REALS else "&|^^")
        return self.binary(self.random.choice(operators), left, right)

    def test(self, counters: Counters, rare: bool = False) -> Node:
        if counters and self.chance(0.35):
            other = self.pick(self.size(), number(self.pick(0, 2, 5)), *counters)
            relation = ">" if rare else self.pick("<", ">", ">=", "==", "!=")
            left = self.pick(*counters)
            if not rare and self.chance(0.2):
                return Node("test", "($0 % 2 == 0)", (left,), "(mod($0 + 0_8, 2_8) == 0)")
            return compare(relation, self.offset(left) if self.chance(0.3) else left, other)
        if not rare and self.chance(0.04):
            return compare(">", Node("f64", "factor"), self.constant("f64"))
        if not rare and self.chance(0.1):
            return compare(">", self.size(), number(self.pick(1, 4, 8)))
        if not rare and not self.fortran and self.chance(0.15):
            both = (self.test(counters), self.test(counters))
            return Node("test", self.pick("($0 && $1)", "($0 || $1)"), both)
        element = self.pick(*self.arrays).element
        element = "i32" if self.inexact and element in REALS else element
        left = self.leaf(element, counters, None)
        if rare:
            return compare(">", left, number(1 if element in REALS else 93, element))
        right = self.leaf(element, counters, None) if self.chance(0.4) else self.constant(element)
        return compare(self.pick("<", "<=", ">", ">", "==", "!="), left, right)


def real(text: str, element: str) -> Node:
    if element == "f32":
        return Node(element, f"({text}f)", fortran=f"({text})")
    return Node(element, f"({text})", fortran=f"({text}d0)")


def magnitude(value: Node) -> Node:
    return Node(value.sort, f"fabs{'f' * (value.sort == 'f32')}($0)", (value,), "abs($0)")


def compare(relation: str, left: Node, right: Node) -> Node:
    fortran = "/=" if relation == "!=" else relation
    return Node("test", f"($0 {relation} $1)", (left, right), f"($0 {fortran} $1)")


def cell_at(array: Array, subscripts: tuple[Node, ...]) -> Node:
    """The last subscript is the contiguous one."""
    holes = [f"${index}" for index in range(len(subscripts))]
    extent = FIXED_EXTENT if array.layout in ("fixed", "local", "rows") else "p"
    checked = [f"IN({hole}, {extent})" for hole in holes]
    if array.layout in ("fixed", "variable"):
        c = "".join(f"[{text}]" for text in holes[:1] + checked[1:])
    elif array.layout in ("rows", "local"):
        c = "".join(f"[{text}]" for text in checked[:1] + holes[1:])
    else:
        flat, *rest = checked if array.layout in ("explicit", "assumed") else holes
        for text in rest[:-1]:
            flat = f"({flat}) * p + {text}"
        if array.step != 1:
            row = f"({flat}) * {abs(array.step)} * p + " if rest else ""
            flat = f"{row}{array.step} * {checked[-1]}"
        elif rest:
            flat = f"({flat}) * p + {rest[-1]}"
        c = f"[{flat}]"
    fortran = ", ".join(f"{hole} + ({array.lower_bound})" for hole in reversed(holes))
    return Node("cell", array.name + c, subscripts, f"{array.name}({fortran})")
