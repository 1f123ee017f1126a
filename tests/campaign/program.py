"""A generated program: a tree of text templates, its declarations, and the cases to call it on."""

from dataclasses import dataclass

REALS = ("f32", "f64")
SIZES = ("n", "m", "l", "p")
"""The last one is the pitch of the arrays' rows."""
HEADER_CELLS = 4
"""How many cells an array whose layout is sized is declared to have at least."""


@dataclass(frozen=True)
class Node:
    """`sort` is an element type, or index, test, cell, statement or block.

    Each $0, $1... in a template stands for a part. Any node may replace one of the same sort.
    """

    sort: str
    c: str
    parts: tuple["Node", ...] = ()
    fortran: str | None = None

    def text(self, fortran: bool = False) -> str:
        parts = [part.text(fortran) for part in self.parts]
        if self.sort == "block":
            return "\n".join(parts)
        text = self.fortran if fortran and self.fortran is not None else self.c
        for index, part in enumerate(parts):
            text = text.replace(f"${index}", part)
        return text


def block(*statements: Node) -> Node:
    return Node("block", "", statements)


def number(value: int, sort: str = "index") -> Node:
    text = str(value) if value >= 0 else f"({value})"
    if sort == "index":
        return Node(sort, text)
    return Node(sort, f"({sort}){text}", fortran=convert(text, sort))


def convert(text: str, element: str) -> str:
    """In Fortran."""
    return f"{'real' if element in REALS else 'int'}({text}, {int(element[1:]) // 8})"


@dataclass(frozen=True)
class Array:
    """`layout` is flat, restrict, sized, variable, fixed, rows, local or subscripts in C, and
    explicit or assumed in Fortran.

    An assumed one is passed a section with `step` along its rows.
    """

    name: str
    element: str
    rank: int
    layout: str
    lower_bound: int = 0
    step: int = 1


@dataclass(frozen=True)
class Variable:
    name: str
    type: str
    live_out: bool
    start: str = "1"


@dataclass(frozen=True)
class Table:
    """A short array that nothing writes. `storage` is const, static, or static const."""

    name: str
    element: str
    entries: tuple[str, ...]
    storage: str


@dataclass(frozen=True)
class Case:
    """`overlaps` holds (array, the array that it lies in, its elements from that one's start).

    A filler only uses up a shape.
    """

    sizes: tuple[int, ...]
    overlaps: tuple[tuple[int, int, int], ...] = ()
    filler: bool = False


@dataclass(frozen=True)
class Program:
    """`sizes_in` is arguments, struct or globals.

    `constants` are arguments of the kernel, for which its only caller passes their `start`.
    `inlining` is noinline, inline or always_inline. `target` is empty, or says how FMA is turned on
    for the function that the loops end up in: by attribute, clones or pragma.
    `helpers` holds the element type and the body of each function that the loops call.
    """

    name: str
    fortran: bool
    arrays: tuple[Array, ...]
    variables: tuple[Variable, ...]
    size_type: str
    sizes_in: str
    body: Node
    cases: tuple[Case, ...]
    tables: tuple[Table, ...] = ()
    constants: tuple[Variable, ...] = ()
    inlining: str = "noinline"
    target: str = ""
    threads: int = 1
    helpers: tuple[tuple[str, Node], ...] = ()
