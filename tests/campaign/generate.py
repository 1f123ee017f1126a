"""One random program for each seed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from random import Random

from .expressions import EXPONENTS, real
from .extreme_nests import extreme_nests
from .library_nests import library_nests
from .math_nests import math_nests
from .pair_nests import pair_nests
from .program import REALS, Array, Case, Node, Program, Table, Variable, block
from .runs import run_nests
from .side_exits import side_exit_nests
from .source import FIXED_EXTENT
from .statements import Statements
from .threads import make_shared_arrays, shared_nest
from .work_arrays import work_array_nests

INTEGERS = ("i8", "u8", "i16", "u16", "i32", "i32", "u32", "i64", "u64", "b8")
DEPTHS = (1,) * 4 + (2,) * 15 + (3,) * 9 + (4, 4, 5, 6)
# Around each vector width, and primes.
SIZES = (3, 4, 5, 7, 8, 9, 11, 13, 15, 16, 17, 23, 31, 32, 33, 37, 63, 65, 67, 97, 131, 257)
LARGEST_SIZE = {1: 257, 2: 37, 3: 17, 4: 9, 5: 5, 6: 5}
LARGEST_SIZE_SOMETIMES = {1: 257, 2: 131, 3: 67, 4: 17, 5: 9, 6: 5}
LONG_SIZES = (67, 97, 131)
MOST_WORK = 40_000
"""Of a case with a long size: iterations, plus the cells that its arrays span."""
SHAPES_UNTIL_SIZES_ARE_PARAMETERS = 8
TOUCHES_END = 1 << 20
"""As in harness.h."""
INEXACT_FACTORS = ("0.8", "1.9", "3.4", "0.3", "-0.7", "1.1")
"""The product of any two of these has to be rounded."""


def make_arrays(dice: Statements, depth: int) -> list[Array]:
    elements = ("i32", "i64", "f32", "f64") if dice.fortran else INTEGERS + ("f32", "f64") * 3
    usual = dice.pick("f64", "f64", "f32", dice.pick(*elements), dice.pick(*elements))
    needs_reals = any((dice.calls_math, dice.adds_products, dice.tables, dice.constants))
    if (needs_reals or dice.calls_helpers) and usual not in REALS:
        usual = dice.pick(*REALS)
    layouts = ["flat"] * 8 + ["restrict"] + ["variable", "variable", "fixed", "rows"] * dice.natural
    arrays = []
    for name in "abcde"[: dice.pick(2, 3, 3, 4, 4, 5)]:
        rank = min(depth, dice.pick(2, 2, 2, 3) if name == "a" else dice.pick(1, 1, 2, 2, 2, 3))
        layout = dice.pick("explicit", "assumed") if dice.fortran else dice.pick(*layouts)
        if layout == "rows" and rank != 2:
            layout = "flat"
        if name == "b" and dice.natural and not dice.fortran and dice.chance(0.15):
            layout, rank = "local", 1
        element = dice.pick(*elements) if dice.chance(0.2) else usual
        if name == "c" and not dice.fortran and dice.chance(0.08):
            # Bytes may overlap any type.
            element = "u8"
        step = dice.pick(1, 1, 1, 1, 2, -1, -1, -3) if layout == "assumed" else 1
        arrays.append(Array(name, element, rank, layout, dice.pick(0, 1, 1, -3), step))
    return [*arrays, Array("at", "i32", 1, "subscripts")]


def make_tables(random: Random) -> list[Table]:
    element, length = random.choice(("f64", "f64", "f32")), random.choice((3, 4, 4, 5, 8))
    return [
        Table(
            name,
            element,
            tuple(real(text, element).c for text in random.choices(texts, k=length)),
            random.choice(("static const", "static", "const")),
        )
        for name, texts in (("gaps", INEXACT_FACTORS), ("rates", INEXACT_FACTORS + EXPONENTS))
    ]


def make_constants(random: Random) -> list[Variable]:
    element = random.choice(("f64", "f64", "f32"))
    choices = {"gain": INEXACT_FACTORS, "bias": INEXACT_FACTORS, "power": EXPONENTS}
    return [
        Variable(name, element, False, real(random.choice(texts), element).c)
        for name, texts in choices.items()
    ]


def make_overlaps(dice: Statements, pitch: int) -> tuple[tuple[int, int, int], ...]:
    free = [
        (index, array.element)
        for index, array in enumerate(dice.arrays)
        if array.layout in ("flat", "variable", "fixed", "rows", "subscripts")
    ]
    pairs = [(a, b) for a, one in free for b, other in free if a > b and one == other]
    if not dice.inexact:
        hosts = [b for b, other in free if other != "u8" and dice.arrays[b].layout != "subscripts"]
        pairs += [(a, b) for a, one in free if one == "u8" for b in hosts]
    if dice.fortran or not pairs:
        return ()
    distances = (0, 0, 1, -1, 2, 3, -4, 7, 8, -17, pitch, -pitch, pitch + 1, 8 * pitch)
    # Most stores go to the first two arrays, and an overlap matters only where one is written.
    guest, host = dice.pick(*pairs, *[pair for pair in pairs if min(pair) < 2] * 3)
    distance = dice.pick(*[dice.pick(*distances)] * 3, TOUCHES_END, -TOUCHES_END)
    others = [(a, b) for a, b in pairs if a not in (guest, host) and b != guest]
    if others and dice.chance(0.3):
        return ((guest, host, distance), (*dice.pick(*others), dice.pick(*distances)))
    return ((guest, host, distance),)


def is_counted_loop(node: Node) -> bool:
    return "TICK" in node.c and len(node.parts) == 3


def innermost_sizes(node: Node) -> Iterator[str]:
    if is_counted_loop(node) and "TICK" not in node.parts[2].text():
        yield from re.findall(r"\b[nml]\b", node.parts[1].text())
    for part in node.parts:
        yield from innermost_sizes(part)


def reach(index: Node, largest: Mapping[str, int]) -> int:
    words = re.findall(r"\b\w+", index.text())
    return max(int(word) if word.isdigit() else largest.get(word, 1) for word in words)


def work(node: Node, largest: Mapping[str, int]) -> tuple[int, int]:
    """Roughly, the iterations and the cells that the widest access spans."""
    if node.sort == "cell" and node.parts:
        return 0, reach(node.parts[0], largest) * largest["p"] ** (len(node.parts) - 1)
    if is_counted_loop(node):
        trips, counter = reach(node.parts[1], largest), re.findall(r"(\w) = ", node.c)[0]
        iterations, cells = work(node.parts[2], {**largest, counter: trips})
        return trips * max(iterations, 1), cells
    parts = [(0, 0), *(work(part, largest) for part in node.parts)]
    return sum(iterations for iterations, _ in parts), max(cells for _, cells in parts)


def with_long_inner_size(dice: Statements, body: Node, sizes: list[int]) -> list[int]:
    """The other sizes give way. If that is not enough, nothing changes."""
    inner = sorted(set(innermost_sizes(body)))
    dice.random.shuffle(inner)
    for long in (dice.pick(*LONG_SIZES), LONG_SIZES[0]):
        for cap in (17, 9, 5, 3):
            for chosen in inner:
                tried = {n: long if n == chosen else min(s, cap) for n, s in zip("nml", sizes)}
                if sum(work(body, tried | {"p": long})) <= MOST_WORK:
                    return list(tried.values())
    return sizes


def make_case(dice: Statements, body: Node, largest: int, awkward: bool) -> Case:
    choices = [size for size in SIZES if size <= largest]
    choices = [0, 1, 1, 2, *choices[-7:], *choices[:4]] if awkward else choices[-7:]
    sizes = [dice.pick(*choices) for _ in range(3)]
    if dice.chance(0.4):
        sizes = sizes[:1] * 3
    if dice.chance(0.3):
        sizes = with_long_inner_size(dice, body, sizes)
    if any(array.layout in ("fixed", "local", "rows") for array in dice.arrays):
        sizes = [min(size, FIXED_EXTENT - 23) for size in sizes]
    pitch = max(sizes) + dice.pick(0, 1, 9, 16)
    if any(array.layout in ("sized", "variable", "explicit", "assumed") for array in dice.arrays):
        pitch = 3 * max(sizes) + 25
    elif awkward and dice.chance(0.4):
        pitch = dice.pick(pitch // 2, min(sizes), 0, 1, *([] if dice.natural else [-pitch] * 3))
    overlaps = make_overlaps(dice, pitch) if dice.chance(0.35 if awkward else 0.06) else ()
    return Case((*sizes, pitch), overlaps)


def make_cases(dice: Statements, body: Node, depth: int, unsigned: bool) -> list[Case]:
    largest = LARGEST_SIZE[depth]
    if dice.chance(0.07):
        # Calls that do next to nothing use up the shapes, so that the rest share one.
        cases = [make_case(dice, body, largest, awkward=index > 0) for index in range(8)]
        pitch = cases[0].sizes[-1]
        if dice.chance(0.8):
            cases = [Case((*case.sizes[:-1], pitch)) for case in cases]
        sizes = [size if unsigned else -size for size in range(SHAPES_UNTIL_SIZES_ARE_PARAMETERS)]
        return [Case((size, size, size, pitch), filler=True) for size in sizes] + cases
    first_largest = LARGEST_SIZE_SOMETIMES[depth] if dice.chance(0.12) else largest
    cases = [make_case(dice, body, first_largest, awkward=dice.chance(0.12))]
    if dice.chance(0.6):
        # Only the guard tells this call from the first.
        cases.append(Case(cases[0].sizes, make_overlaps(dice, cases[0].sizes[-1])))
    return [*cases, make_case(dice, body, largest, awkward=True)]


def generate(seed: int, fortran: bool, inexact: bool = False) -> Program:
    random, traits = Random(seed), Random(f"traits {seed}")

    def in_c(odds: float) -> bool:
        return traits.random() < odds and not fortran

    threads = 2 if traits.random() < 0.12 else 1
    target = traits.choice(("attribute", "clones", "pragma")) if in_c(0.1) else ""
    has_pragmas = in_c(0.12)
    dice = Statements(
        random,
        fortran,
        natural=fortran or random.random() < 0.4,
        wraps=not fortran and random.random() < 0.75,
        oddity=random.choice((0.2, 0.5, 1, 1, 1.8)),
        inexact=inexact,
        calls_math=traits.random() < 0.15,
        adds_products=bool(target) or has_pragmas,
        has_pragmas=has_pragmas,
        tables=make_tables(traits) if in_c(0.1) else [],
        constants=make_constants(traits) if in_c(0.1) else [],
        calls_helpers=Random(f"helpers {seed}").random() < 0.12 and not (inexact or target),
    )
    inlined = in_c(0.75 if target or dice.constants else 0.05)
    if threads > 1:
        depth = dice.pick(1, 1, 2, 2, 2, 3)
        dice.arrays = make_shared_arrays(dice, depth)
        nests = [shared_nest(dice, depth)]
    else:
        in_time = dice.chance(0.06)
        depth = dice.pick(2, 3, 3) if in_time else dice.pick(*DEPTHS)
        dice.arrays = make_arrays(dice, depth - in_time)
        if in_time:
            nests = [dice.time_loop(depth - 1)]
        elif depth in (3, 4) and Random(f"nests {seed}").random() < 0.35:
            nests = [dice.several_nests(depth)]
        else:
            nests = [dice.loop((), depth)]
        if dice.chance(0.08):
            nests.append(dice.loop((), min(depth, 2)))
        math = replace(dice, random=Random(f"math {seed}"))
        if depth <= 3 and not inexact and math.chance(0.15):
            nests += math_nests(math)
        extremes = replace(dice, random=Random(f"extremes {seed}"))
        if depth <= 3 and not inexact and extremes.chance(0.15):
            nests += extreme_nests(extremes)
        library = replace(dice, random=Random(f"library {seed}"))
        if depth <= 3 and not inexact and library.chance(0.12):
            nests += library_nests(library)
        for more_nests in (side_exit_nests, pair_nests, work_array_nests, run_nests):
            nests += more_nests(dice, seed, depth)

    unsigned = ("u32", "u64") if dice.natural and not fortran else ()
    size_type = dice.pick("i32", "i32", "i32", "i64", *unsigned)
    sizes_in = dice.pick("arguments", "arguments", "arguments", "struct", "globals")
    return Program(
        name=f"k{seed}",
        fortran=fortran,
        arrays=tuple(dice.arrays),
        variables=tuple(dice.variables),
        size_type=size_type,
        # Threads would race to set the sizes anywhere else.
        sizes_in=sizes_in if threads == 1 else "arguments",
        body=block(*nests),
        cases=tuple(make_cases(dice, block(*nests), depth, size_type in unsigned)),
        tables=tuple(dice.tables),
        constants=tuple(dice.constants),
        inlining=traits.choice(("inline", "always_inline")) if inlined else "noinline",
        target=target,
        threads=threads,
        helpers=tuple(dice.helpers.items()),
    )
