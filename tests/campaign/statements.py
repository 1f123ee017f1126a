"""Random loop nests."""

from dataclasses import dataclass, field

from .expressions import TABLE_COUNTER, Counters, Expressions, cell_at, compare
from .helpers import helper_body
from .program import REALS, Array, Node, Variable, block, convert, number

COUNTER_NAMES = "ijkuvw"
LOOP_HINTS = (
    "unroll(enable)",
    "unroll(full)",
    "unroll(disable)",
    "unroll_count(4)",
    "vectorize(enable)",
    "vectorize(disable)",
    "vectorize_width(4)",
    "interleave_count(2)",
)


def assign(target: str, value: Node) -> Node:
    return Node("statement", f"{target} = $0;", (value,), f"{target} = $0")


def when(test: Node, then: Node, otherwise: Node | None = None) -> Node:
    if otherwise is None:
        return Node("statement", "if $0 {\n$1\n}", (test, then), "if $0 then\n$1\nend if")
    c, fortran = "if $0 {\n$1\n} else {\n$2\n}", "if $0 then\n$1\nelse\n$2\nend if"
    return Node("statement", c, (test, then, otherwise), fortran)


@dataclass
class Statements(Expressions):
    calls_helpers: bool = False
    helpers: dict[str, Node] = field(default_factory=dict)
    """Their bodies, by element type."""

    def declare(self, name: str, type_: str, live_out: bool, start: str = "1") -> Variable:
        for variable in self.variables:
            if variable.name == name:
                return variable
        self.variables.append(Variable(name, type_, live_out, start))
        return self.variables[-1]

    def scalar(self, live_out: bool) -> Variable:
        known = [variable for variable in self.variables if variable.name.startswith("s")]
        if len(known) >= 8 or (known and self.odd(0.15)):
            return self.pick(*known)
        return self.declare(f"s{len(known)}", self.pick(*self.arrays).element, live_out)

    def tamed(self, value: Node) -> Node:
        """Keeps signed integers from overflowing as they are fed back."""
        if self.wraps or value.sort not in ("i32", "i64"):
            return value
        fortran = f"mod($0, {convert('1009', value.sort)})"
        return Node(value.sort, f"({value.sort})($0 % 1009)", (value,), fortran)

    def target(self, counters: Counters) -> Array:
        arrays = [a for a in self.arrays if a.layout != "subscripts"]
        arrays = arrays if self.odd(0.3) else arrays[:2]
        return self.pick(*([a for a in arrays if a.rank >= min(len(counters), 2)] or arrays))

    def write(self, array: Array, cell: Node, value: Node) -> Node:
        c = "$0 = $1;" if array.layout == "local" else "W($0) = $1;"
        return Node("statement", c, (cell, self.tamed(self.cast(value, array.element))), "$0 = $1")

    def store(self, counters: Counters) -> Node:
        array = self.target(counters)
        cell = self.cell(array, counters)
        value = self.value(array.element, counters, self.pick(0, 1, 1, 2), array)
        if self.chance(0.45):
            value = self.binary(self.pick("+", "+", "-", "*", ">"), self.load(array, cell), value)
        elif self.chance(0.25):
            # A stencil in place: its dependences have constant distances.
            moved = tuple(self.offset(s) if self.chance(0.6) else s for s in cell.parts)
            neighbour = self.load(array, Node("cell", cell.c, moved, cell.fortran))
            value = self.binary("+", self.binary("*", neighbour, self.constant(value.sort)), value)
        return self.write(array, cell, value)

    def reduce(self, total: Variable, counters: Counters) -> Node:
        operator = self.random.choice("++++-*<>" + ("" if total.type in REALS else "^|&"))
        term = self.value(total.type, counters, 1)
        operator = "+" if operator == "*" and not self.wraps else operator
        return assign(total.name, self.binary(operator, Node(total.type, total.name), term))

    def search(self, counters: Counters) -> Node:
        """An arg-min, or the last match."""
        place = self.declare("found", "i32", True)
        record = assign(place.name, self.cast(self.pick(*counters), "i32"))
        if self.chance(0.3):
            record = assign(place.name, self.tamed(self.value("i32", counters, 1)))
        relation, array = self.pick("<", ">", "<=", ">="), self.target(counters[:-1])
        if self.chance(0.2):
            return when(self.test(counters), block(record))
        if self.chance(0.2):
            rows = (number(0),) * (array.rank - 1)
            ends = (counters[-1], Node("index", place.name))
            new, old = (self.load(array, cell_at(array, (*rows, end))) for end in ends)
            record = assign(place.name, self.cast(counters[-1], "i32"))
            return when(compare(relation, new, old), block(record))
        if self.chance(0.3):
            cell = self.cell(array, counters[:-1])
            best, value = self.load(array, cell), self.value(array.element, counters, 1, array)
            keep = self.write(array, cell, value)
        else:
            variable = self.scalar(self.chance(0.7))
            best, value = Node(variable.type, variable.name), self.value(variable.type, counters, 1)
            keep = assign(variable.name, value)
        update = when(compare(relation, value, best), block(keep, record))
        rare = self.chance(0.5)
        return when(self.test(counters, rare), block(update)) if self.chance(0.3) else update

    def recurrence(self, counters: Counters) -> list[Node]:
        """Uses a value of the iteration before, or of the one before that."""
        chain = [self.scalar(self.chance(0.5)) for _ in range(self.pick(1, 1, 2))]
        self.readable += chain * 3
        values = [self.cast(Node(b.type, b.name), a.type) for a, b in zip(chain, chain[1:])]
        statements = [self.store(counters)]
        if self.chance(0.6):
            del self.readable[-3 * len(chain) :]
        values.append(self.tamed(self.value(chain[-1].type, counters, 1)))
        return statements + [assign(old.name, value) for old, value in zip(chain, values)]

    def walk(self, counters: Counters) -> list[Node]:
        """Moves a pointer or a subscript along, perhaps only sometimes."""
        array = self.pick(*self.arrays)
        if array.layout != "flat":
            self.declare("cursor", "i32", True, "0")
            step = [Node("statement", f"cursor += {self.pick(1, 1, 2)};"), self.store(counters)]
        else:
            name = self.declare(f"to_{array.name}", f"{array.element}*", False, array.name).name
            cell = Node("cell", f"*{name}")
            value = self.binary("+", self.load(array, cell), self.value(array.element, counters, 1))
            move = Node("statement", f"{name} += {self.pick('1', '1', '2', '-1')};")
            step = [self.write(array, cell, value), move]
        return [when(self.test(counters), block(*step))] if self.chance(0.25) else step

    def leave(self, counters: Counters) -> Node:
        jumps = [("break;", "exit"), ("continue;", "cycle"), ("goto done;", "goto 9")]
        c, fortran = self.pick(*jumps)
        before = [assign(self.declare("why", "i32", True).name, self.cast(counters[-1], "i32"))]
        jump = Node("statement", c, fortran=fortran)
        return when(self.test(counters, rare=True), block(*before[: self.pick(0, 1)], jump))

    def iterate(self, counters: Counters) -> list[Node]:
        """A loop that ends on its data."""
        state, rounds = self.scalar(self.chance(0.3)), self.declare("rounds", "i32", False)
        now = Node(state.type, state.name)
        following = self.binary("+", now, self.value(now.sort, counters, 1))
        step = assign(state.name, self.tamed(following))
        c = "for (rounds = 0; rounds < 9 && $0; ++rounds) { TICK\n$1\n}"
        fortran = "do rounds = 0, 8\nif (.not. $0) exit\n$1\nend do"
        going = compare("<", now, number(2, now.sort))
        start = assign(state.name, self.leaf(state.type, counters, None))
        self.readable += [state, state, rounds, rounds]
        return [start, Node("statement", c, (going, block(step)), fortran), self.store(counters)]

    def library_call(self, counters: Counters) -> Node:
        flat = [array for array in self.arrays if array.layout in ("flat", "restrict")]
        if not flat:
            return self.store(counters)
        target = self.pick(*flat)
        source = self.pick(*(array for array in flat if array.element == target.element))
        count = self.pick(number(2), number(9), self.size(), self.pick(*counters))
        parts = (self.cell(target, counters), count, self.cell(source, counters))
        call = self.pick("memset(SPAN($0, $1, 1), 0", "memmove(SPAN($0, $1, 1), SPAN($2, $1, 0)")
        return Node("statement", f"__builtin_{call}, $1 * sizeof({target.element}));", parts)

    def switch(self, counters: Counters) -> Node:
        chooser = self.cast(self.leaf(self.pick(*self.arrays).element, counters, None), "i32")
        arms = (block(self.store(counters)) for _ in range(3))
        c = "switch ($0 & 3) {\ncase 0:;\n$1\ncase 1:;\n$2\nbreak;\ncase 3:;\n$3\n}"
        return Node("statement", c, (chooser, *arms))

    def table_loop(self, outer: Counters) -> list[Node]:
        """Is short enough to be unrolled, which makes constants of the entries that it reads."""
        q = self.declare(TABLE_COUNTER.c, "i32", False, "0").name
        counters, array = (*outer, TABLE_COUNTER), self.target(outer)
        element = array.element if array.element in REALS else "f64"
        c = f"for ({q} = $0; {q} < $1; ++{q}) {{ TICK\n$2\n}}"
        bounds = (number(0), number(len(self.tables[0].entries)))
        value = self.value(element, counters, self.pick(0, 1), array)
        if self.chance(0.5):
            value = self.plus_late_product(value, counters)
            store = self.write(array, self.cell(array, counters), value)
            return [Node("statement", c, (*bounds, block(store)))]
        total = Node(element, self.declare(f"total_{element}", element, False).name)
        weighted = self.binary("*", self.late_constant(element, counters), value)
        more = self.pick(self.binary("+", total, weighted), self.plus_late_product(total, counters))
        return [
            assign(total.c, self.leaf(element, outer, array)),
            Node("statement", c, (*bounds, block(assign(total.c, more)))),
            self.write(array, self.cell(array, outer), total),
        ]

    def helper_call(self, counters: Counters) -> list[Node]:
        array = self.target(counters)
        element = array.element
        if element not in REALS or array.layout == "local":
            return []
        if element not in self.helpers:
            self.helpers[element] = helper_body(self.random, element, self.calls_math)
        total = self.declare(f"passed_{element}", element, self.chance(0.5)).name
        given = self.value(element, counters, 1)
        gain = self.pick(self.late_constant(element, counters), self.leaf(element, counters, None))
        c = f"HELP_{element}(&$0, &{total}, $1, $2);"
        fortran = f"call help_{element}($0, {total}, ($1), ($2))"
        call = Node("statement", c, (self.cell(array, counters), given, gain), fortran)
        return [assign(total, self.constant(element)), call][self.pick(0, 0, 1) :]

    def simple(self, counters: Counters) -> list[Node]:
        if self.has_pragmas and self.chance(0.2):
            c = f"{{\n#pragma STDC FP_CONTRACT {self.pick('OFF', 'OFF', 'ON')}\n$0\n}}"
            return [Node("statement", c, (block(*self.simple(counters)),))]
        if self.odd(0.04) and not self.inexact:
            return self.iterate(counters)
        if self.odd(0.04) and not self.fortran:
            return [self.pick(self.library_call, self.library_call, self.switch)(counters)]
        if self.odd(0.08):
            return [self.leave(counters), self.store(counters)][:: self.pick(1, -1)]
        if self.odd(0.06) and not self.fortran:
            return self.walk(counters)
        if self.odd(0.08) and not self.inexact:
            return [self.search(counters)]
        if self.odd(0.1):
            return self.recurrence(counters)
        if self.odd(0.14):
            return [self.reduce(self.scalar(True), counters)]
        if self.chance(0.15):
            otherwise = block(*self.simple(counters)) if self.chance(0.35) else None
            return [when(self.test(counters), block(*self.simple(counters)), otherwise)]
        if self.chance(0.15):
            temporary = self.scalar(self.chance(0.4))
            definition = assign(temporary.name, self.tamed(self.value(temporary.type, counters, 1)))
            self.readable += [temporary] * 2
            return [definition, self.store(counters)]
        return [self.store(counters)]

    def bounds(self, counters: Counters) -> tuple[Node, Node]:
        low, high = number(self.pick(0, 0, 0, 1, 2)), self.size()
        if counters and self.chance(0.25):
            outer = self.pick(*counters)
            edge = self.offset(outer) if self.chance(0.5) else outer
            band = Node("index", "MIN($0 + 5, $1)", (outer, high), "min($0 + 5_8, $1 + 0_8)")
            low, high = self.pick(*[(edge, high), (low, edge)] * 2, (outer, band))
        elif self.chance(0.12):
            high = number(self.pick(2, 3, 4, 5, 8))
        elif counters and self.odd(0.08):
            high = self.indirect(counters[-1])
            low = self.indirect(self.offset(counters[-1])) if self.chance(0.3) else low
        elif not self.natural and self.chance(0.08):
            low = number(-3)
        return low, high

    def counter(self, level: int) -> Variable:
        types = ["i32"] * 6 + ["i64"] * 3
        if not self.fortran:
            types += ["i8", "i16"] + (["u8", "u16", "u32", "u32", "u64", "u64"] * self.natural)
        return self.declare(COUNTER_NAMES[level], self.pick(*types), self.odd(0.1), "0")

    def header(self, counter: Variable) -> tuple[str, str]:
        """A loop from $0 up to, or down from, $1, around $2."""
        i, step = counter.name, self.pick(2, 2, 3, 5) if self.chance(0.12) else 1
        upward = f"do {i} = $0, $1 - 1, {step}\n$2\nend do"
        if self.chance(0.12) and counter.type.startswith("i"):
            c = f"for ({i} = (i64)$1 - 1; {i} >= (i64)$0; {i} -= {step}) {{ TICK\n$2\n}}"
            return c, f"do {i} = $1 - 1, $0, -{step}\n$2\nend do"
        forms = [f"for ({i} = $0; {i} < $1; {i} += {step}) {{ TICK\n$2\n}}"] * 12
        if not self.fortran:
            forms += [
                f"for ({i} = $0; {i} <= $1; {i} += {step}) {{ TICK\n$2\n}}",
                f"if ($0 <= $1) for ({i} = $0; {i} != $1; ++{i}) {{ TICK\n$2\n}}",
                f"{i} = $0; do {{ TICK\n$2\n}} while (({i} += {step}) < $1);",
                f"for ({i} = $0; ; {i} += {step}) {{ TICK\nif ({i} + 1 >= $1) break;\n$2\n}}",
                f"{i} = $1; while ({i}-- > MAX($0, 0)) {{ TICK\n$2\n}}",
            ]
        c = self.pick(*forms)
        if self.has_pragmas and c.startswith("for") and self.chance(0.4):
            c = f"#pragma clang loop {self.pick(*LOOP_HINTS)}\n{c}"
        return c, upward

    def simd_loop(self, counters: Counters, bounds: tuple[Node, Node]) -> Node:
        """Its iterations are meant to be independent. The probe build checks that they are."""
        arrays, i = self.arrays, counters[-1].c
        array = self.pick(*(a for a in arrays[:2] if a.layout != "local"))
        cell = cell_at(array, ((number(0),) * 2 + counters)[-array.rank :])
        self.arrays = [other for other in arrays if other != array]
        value = self.value(array.element, counters, 2)
        if self.chance(0.5):
            value = self.binary("+", self.load(array, cell), value)
        store = self.write(array, cell, value)
        store = when(self.test(counters), block(store)) if self.chance(0.3) else store
        self.arrays = arrays
        head = f"#pragma omp simd\nfor ({i} = $0; {i} < $1; ++{i}) {{ TICK"
        c = f"BEGIN_LANES\n{head}\nNEXT_LANE\n$2\n}}\nEND_LANES"
        return Node("statement", c, (*bounds, block(store)))

    def inner_sum(self, counters: Counters, depth: int) -> list[Node]:
        """A total that starts before a loop and is stored after it."""
        total, array = self.scalar(self.odd(0.2)), self.target(counters)
        cell, result = self.cell(array, counters), Node(total.type, total.name)
        start = self.load(array, cell) if self.chance(0.4) else self.constant(total.type)
        first = assign(total.name, self.cast(start, total.type))
        return [first, self.loop(counters, depth, total), self.write(array, cell, result)]

    def stages(self, outer: Counters, depth: int) -> list[Node]:
        """One nest fills an array and the next reads around it, as in a time step."""
        counters = [self.counter(len(outer) + level) for level in range(depth)]
        inner = tuple(Node("index", counter.name) for counter in counters)
        headers = [(self.header(counter), self.bounds(outer)) for counter in counters]
        nests = []
        for target, source in (self.arrays[1::-1], self.arrays[:2]):
            places = [((number(0),) * 3 + outer + inner)[-a.rank :] for a in (target, source)]
            value = self.value(source.element, outer + inner, 0, target)
            for _ in range(2):
                near = tuple(self.offset(s, 2) if self.chance(0.4) else s for s in places[1])
                value = self.binary("-", self.load(source, cell_at(source, near)), value)
            if value.sort in REALS:
                # Or many steps would end in NaN, which hides errors.
                value = self.binary("*", value, self.cast(Node("f64", "factor"), value.sort))
            nest = self.write(target, cell_at(target, places[0]), value)
            for (c, fortran), bounds in reversed(headers):
                nest = Node("statement", c, (*bounds, block(nest)), fortran)
            nests.append(nest)
        return nests

    def time_loop(self, depth: int) -> Node:
        """Has enough steps for a call to be split, and sweeps that ignore which step it is."""
        t = self.declare("t", "i32", self.odd(0.1), "0").name
        sweeps = self.stages((), depth)
        if self.chance(0.25):
            sweeps.insert(self.pick(0, 1, 2), self.loop((), self.pick(1, depth)))
        c = f"for ({t} = $0; {t} < $1; ++{t}) {{ TICK\n$2\n}}"
        parts = (number(0), number(self.pick(33, 34, 37, 40, 65)), block(*sweeps))
        return Node("statement", c, parts, f"do {t} = $0, $1 - 1\n$2\nend do")

    def several_nests(self, depth: int) -> Node:
        """A loop around nests that become regions of their own, inside its region."""
        counter, bounds = self.counter(0), self.bounds(())
        counters, visible = (Node("index", counter.name),), len(self.readable)
        body: list[Node] = []
        for _ in range(self.pick(2, 2, 3)):
            body += self.simple(counters) if self.chance(0.3) else []
            if self.chance(0.25):
                body += self.inner_sum(counters, depth - 1)
            else:
                body.append(self.loop(counters, self.pick(depth - 1, 2)))
        del self.readable[visible:]
        c, fortran = self.header(counter)
        return Node("statement", c, (*bounds, block(*body)), fortran)

    def loop(self, outer: Counters, depth: int, total: Variable | None = None) -> Node:
        counter, bounds = self.counter(len(outer)), self.bounds(outer)
        counters = (*outer, Node("index", counter.name))
        if self.has_pragmas and depth == 1 and total is None and self.chance(0.5):
            return self.simd_loop(counters, bounds)
        visible = len(self.readable)
        body: list[Node] = []
        if depth == 1:
            body += self.table_loop(counters) if self.tables else []
            body += self.helper_call(counters) if self.calls_helpers else []
            body += [self.reduce(total, counters)] if total else []
            for _ in range(self.pick(0, 0, 0, 1) if total else self.pick(1, 1, 1, 2, 2, 3)):
                body += self.simple(counters)
        else:
            body += self.simple(counters) if self.chance(0.18) else []
            if total is None and self.chance(0.22):
                body += self.inner_sum(counters, depth - 1)
            elif total is None and depth <= 3 and self.chance(0.15):
                body += self.stages(counters, depth - 1)
            else:
                inner = self.loop(counters, depth - 1, total)
                body.append(when(self.test(counters), block(inner)) if self.odd(0.07) else inner)
            if self.chance(0.2):
                body.append(self.loop(counters, self.random.randint(1, min(depth - 1, 2))))
            body += self.simple(counters) if self.chance(0.15) else []
            body += self.helper_call(counters) if self.calls_helpers and self.chance(0.3) else []
            # The loop stays in the host, and its counter is a parameter of the nests inside.
            if not outer and self.chance(0.1):
                body.append(Node("statement", "opaque();", fortran="call opaque()"))
        if not self.odd(0.15):
            del self.readable[visible:]
        c, fortran = self.header(counter)
        return Node("statement", c, (*bounds, block(*body)), fortran)
