"""Runs of sweeps that pass their results on through temporaries, as loops or array statements."""

from dataclasses import dataclass, field, replace
from random import Random

from .expressions import cell_at, compare
from .program import REALS, Array, Node, block, number
from .source import fortran_type
from .statements import Statements, assign, when

HALO = 2
"""A temporary has this many more rows and columns than the sweeps that read it."""


@dataclass(frozen=True)
class Span:
    """Iterations from 0 up to the size plus `extra`, or only the one at `fixed`."""

    counter: str
    size: str
    extra: int = 0
    fixed: str = ""

    @property
    def count(self) -> Node:
        return Node(
            "index",
            f"(MAX((i64){self.size}, 0) + {self.extra})",
            fortran=f"(max({self.size} + 0_8, 0_8) + {self.extra})",
        )

    def at(self, offset: int, in_section: bool, lower_bound: int = 0) -> Node:
        first = offset + lower_bound
        if self.fixed == "last":
            return Node("index", "($0 - 1)", (self.count,))
        if self.fixed:
            return number(0)
        last = f"{self.count.text(fortran=True)} + ({first - 1})"
        fortran = f"{first}:{last}" if in_section else f"{self.counter} + ({first})"
        return Node("index", f"({self.counter} + {offset})", fortran=fortran)


Spans = tuple[Span, ...]


@dataclass
class RunWriter:
    dice: Statements
    arrays: list[Array]
    """Those of reals, with no more dimensions than the sweeps have."""
    spans: Spans
    temporaries: list[str] = field(default_factory=list)
    """Those that hold values so far."""
    in_section: bool = False
    """Whether Fortran writes the sweep at hand as an array statement."""

    @property
    def element(self) -> str:
        return self.arrays[0].element

    def offsets(self, spans: Spans) -> list[int]:
        shifts = spans[0].extra == 0 and self.dice.chance(0.7)
        return [self.dice.random.randint(0, HALO) * shifts for _ in spans]

    def temporary_cell(self, name: str, spans: Spans, offsets: list[int]) -> Node:
        places = [span.at(offset, self.in_section) for span, offset in zip(spans, offsets)]
        width = replace(spans[-1], extra=HALO).count.c
        c = f" * {width} + ".join(place.text() for place in places)
        fortran = ", ".join(place.text(fortran=True) for place in reversed(places))
        return Node(self.element, f"{name}[{c}]", fortran=f"{name}({fortran})")

    def cell(self, array: Array, spans: Spans, offsets: list[int]) -> Node:
        used = list(zip(spans, offsets))[-array.rank :]
        places = [span.at(offset, self.in_section, array.lower_bound) for span, offset in used]
        fortran = ", ".join(place.text(fortran=True) for place in reversed(places))
        return replace(cell_at(array, tuple(places)), fortran=f"{array.name}({fortran})")

    def array(self) -> Array:
        whole = [array for array in self.arrays if array.rank == len(self.spans)]
        return self.dice.pick(*(whole if self.in_section else whole + self.arrays))

    def operand(self, spans: Spans) -> Node:
        dice = self.dice
        if self.temporaries and dice.chance(0.6):
            name = dice.pick(*self.temporaries, self.temporaries[-1])
            return self.temporary_cell(name, spans, self.offsets(spans))
        if not self.in_section and dice.odd(0.06):
            return dice.value(self.element, tuple(Node("index", s.counter) for s in spans), 1)
        array = self.array()
        cell = self.cell(array, spans, self.offsets(spans))
        return dice.cast(dice.load(array, cell), self.element)

    def value(self, spans: Spans) -> Node:
        value = self.operand(spans)
        for _ in range(self.dice.pick(1, 1, 2, 3)):
            value = self.dice.binary(self.dice.random.choice("++--*<"), value, self.operand(spans))
        return value

    def sweep(self, spans: Spans, statement: Node) -> Node:
        for span in reversed([span for span in spans if not span.fixed]):
            i = span.counter
            c = f"for ({i} = $0; {i} < $1; ++{i}) {{ TICK\n$2\n}}"
            fortran = "$2" if self.in_section else f"do {i} = $0, $1 - 1\n$2\nend do"
            statement = Node("statement", c, (number(0), span.count, statement), fortran)
        return statement

    def fill(self, name: str, spans: Spans, offset: int, value: Node) -> Node:
        cell = self.temporary_cell(name, spans, [offset] * len(spans))
        store = Node("statement", f"{cell.c} = $0;", (value,), f"{cell.fortran} = $0")
        return self.sweep(spans, store)

    def flat_sweep(self, name: str, value: Node | None = None) -> Node:
        """One loop over all cells. It sets them to a value as `std::vector` does, or scales them."""
        f = self.dice.declare("flat", "i64", False, "0").name
        cells = " * ".join(replace(span, extra=HALO).count.c for span in self.spans)
        if value:
            loop = f"for ({f} = 0; {f} < {cells} - 1; ++{f}) {{ TICK\n{name}[{f} + 1] = $0;\n}}"
            return Node("statement", f"{name}[0] = $0;\n{loop}", (value,))
        body = f"const {self.element} old = {name}[{f}];\n{name}[{f}] = old * $0 - old;"
        loop = f"for ({f} = 0; {f} < {cells}; ++{f}) {{ TICK\n{body}\n}}"
        return Node("statement", loop, (self.dice.constant(self.element),))

    def producer(self, name: str, is_zeroed: bool) -> list[Node]:
        """Writes every cell, in one sweep or in one for the inside and one for each border."""
        whole = tuple(replace(span, extra=HALO) for span in self.spans)
        if self.dice.chance(0.55) and not is_zeroed:
            return [self.fill(name, whole, 0, self.value(whole))]
        sweeps = [self.fill(name, self.spans, 1, self.value(self.spans))]
        if not self.dice.fortran and self.dice.chance(0.4):
            scaling = [self.flat_sweep(name)] * self.dice.chance(0.5)
            return [self.flat_sweep(name, self.dice.constant(self.element)), *sweeps, *scaling]
        for level in range(0 if is_zeroed else len(whole)):
            for end in ("first", "last"):
                border = (*whole[:level], replace(whole[level], fixed=end), *whole[level + 1 :])
                sweeps.append(self.fill(name, border, 0, self.dice.constant(self.element)))
        self.dice.random.shuffle(sweeps)
        return sweeps

    def update(self) -> Node:
        """Of a temporary in place, so that a loop around the run carries its values."""
        name = self.dice.pick(*self.temporaries)
        old = self.temporary_cell(name, self.spans, [1] * len(self.spans))
        return self.fill(name, self.spans, 1, self.dice.binary("-", self.value(self.spans), old))

    def total(self) -> Node:
        name = self.dice.declare(f"total{self.dice.pick(0, 1, 2)}", self.element, True, "0").name
        c, value = f"{name} += $0;", self.value(self.spans)
        term = f"{self.dice.pick('sum', 'sum', 'maxval')}($0)" if self.in_section else "$0"
        return self.sweep(self.spans, Node("statement", c, (value,), f"{name} = {name} + {term}"))

    def store(self) -> Node:
        dice, array = self.dice, self.array()
        cell = self.cell(array, self.spans, self.offsets(self.spans))
        store = dice.write(array, cell, self.value(self.spans))
        if dice.chance(0.2):
            test = compare(">", self.operand(self.spans), dice.constant(self.element))
            # The probe must touch every cell that WHERE may.
            masked = Node("statement", "(void)$0;\n$1", (test, store), "where $0 $1")
            store = masked if self.in_section else when(test, block(store))
        return self.sweep(self.spans, store)

    def between(self) -> list[Node]:
        """Scalar code, or a call that ends the run while its temporaries are still needed."""
        if self.dice.chance(0.06):
            return [Node("statement", "report(7);", fortran="call report(7_8)")]
        if self.dice.chance(0.85):
            return []
        name = self.dice.declare("total0", self.element, True, "0").name
        half = self.dice.binary("*", Node(self.element, name), self.dice.constant(self.element))
        return [assign(name, half)]

    def consumers(self) -> list[Node]:
        sweeps = []
        for _ in range(self.dice.pick(1, 1, 2, 3)):
            self.in_section = self.dice.fortran and self.dice.chance(0.6)
            kinds = [self.store] * 4 + [self.total] * 2 + [self.update] * bool(self.temporaries)
            sweep = self.dice.pick(*kinds)()
            if self.dice.chance(0.1):
                sweep = when(self.dice.test(()), block(sweep))
            sweeps += [sweep, *self.between()]
        return sweeps


def in_steps(dice: Statements, body: Node, counter: str) -> Node:
    t = dice.declare(counter, "i32", False, "0").name
    if dice.chance(0.4):
        converged = when(dice.test(()), block(Node("statement", "break;", fortran="exit")))
        body = Node("statement", "$0\n$1", (body, converged))
    if dice.chance(0.4):
        message = Node("statement", "report(5);", fortran="call report(5_8)")
        is_second = Node("test", f"({t} == 1)")
        body = Node("statement", "$0\n$1", (body, when(is_second, block(message))))
    c = f"for ({t} = $0; {t} < $1; ++{t}) {{ TICK\n$2\n}}"
    return Node("statement", c, (number(0), number(3), body), f"do {t} = $0, $1 - 1\n$2\nend do")


def with_temporary(writer: RunWriter, name: str, kind: str, rest: list[Node]) -> Node:
    """The sweeps are not in a block, so that shrinking cannot leave a cell unwritten."""
    counts = [replace(span, extra=HALO).count for span in writer.spans]
    cells, element = " * ".join(count.c for count in counts), writer.element
    bounds = ", ".join(f"0:{count.fortran} - 1" for count in reversed(counts))
    start, end = {
        "stack": (f"{element} {name}[{cells}];", ""),
        "zeroed": (f"{element}* {name} = __builtin_calloc({cells}, sizeof({element}));", "free"),
        "heap": (f"{element}* {name} = __builtin_malloc({cells} * sizeof({element}));", "free"),
    }[kind]
    if end and writer.dice.chance(0.3):
        start += f"\nif (!{name}) fail();"
    declaration = f"{fortran_type(element)} :: {name}({bounds})"
    if kind == "heap":
        shape = ", ".join(":" * len(counts))
        declaration = f"{fortran_type(element)}, allocatable :: {name}({shape})\n"
        declaration += f"allocate({name}({bounds}))"
    first = f"{{\n{start}\n$0\n{f'__builtin_free({name});' if end else ''}\n}}"
    body = rest[-1]
    for sweep in reversed(rest[:-1]):
        body = Node("statement", "$0\n$1", (sweep, body))
    return Node("statement", first, (body,), f"block\n{declaration}\n$0\nend block")


def stages_from(writer: RunWriter, count: int) -> Node:
    dice = writer.dice
    if count == 0:
        last = block(*writer.consumers(), *writer.consumers() * (not writer.temporaries))
        return in_steps(dice, last, "pass") if dice.chance(0.08) else last
    name = f"work{len(writer.temporaries)}"
    kind = dice.pick("heap", "heap", "heap", "stack", "heap" if dice.fortran else "zeroed")
    writer.in_section = dice.fortran and dice.chance(0.6)
    sweeps = writer.producer(name, kind == "zeroed") + writer.between()
    writer.temporaries.append(name)
    sweeps += [block(*writer.consumers())] if dice.chance(0.2) else []
    return with_temporary(writer, name, kind, [*sweeps, stages_from(writer, count - 1)])


def run_nests(dice: Statements, seed: int, depth: int) -> list[Node]:
    """Most programs get none. The choices for their other nests stay as they are."""
    own = replace(dice, random=Random(f"runs {seed}"))
    reals = [a for a in dice.arrays if a.element in REALS and a.layout != "local" and a.rank <= 2]
    if depth > 2 or dice.inexact or not reals or not own.chance(0.2):
        return []
    rank = own.pick(*(array.rank for array in reals))
    counters = [own.declare(name, own.pick("i32", "i64"), False, "0").name for name in "ro"]
    spans = tuple(Span(counter, own.size().c) for counter in counters[-rank:])
    writer = RunWriter(own, [array for array in reals if array.rank <= rank], spans)
    run = stages_from(writer, own.pick(0, 1, 1, 1, 2, 2, 3))
    barrier = Node("statement", "report(1);", fortran="call report(1_8)")
    return [barrier, in_steps(own, run, "t") if own.chance(0.2) else run]
