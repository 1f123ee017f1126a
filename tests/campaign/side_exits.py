"""Nests with side exits: failures and reports, of which some data sets and sizes set off none."""

from dataclasses import replace
from random import Random

from .expressions import Counters, cell_at, compare, real
from .program import REALS, Node, block, number
from .statements import Statements, when


class WithSideExits(Statements):
    def alarming(self, value: Node) -> Node:
        """The tame data set is below every limit but the last."""
        if value.sort not in REALS:
            return compare(self.pick(">", ">", ">", "=="), value, number(100, value.sort))
        limit = real(self.pick("1.5", "3.0", "3.0", "1.09"), value.sort)
        if self.chance(0.3):
            return Node("test", "(!($0 < $1))", (value, limit), "(.not. ($0 < $1))")
        return compare(">", value, limit)

    def rare_test(self, counters: Counters) -> Node:
        if self.chance(0.12):
            return compare(">", self.size(), number(self.pick(8, 16, 300)))
        if self.chance(0.08):
            return compare(">", Node("f64", "factor"), real("0.5", "f64"))
        if self.chance(0.1):
            return compare(">", self.indirect(counters[-1]), number(self.pick(5, 6, 6)))
        arrays = [array for array in self.arrays if array.layout != "subscripts"]
        # Few statements store to the last array.
        array = self.pick(arrays[-1], arrays[-1], self.pick(*arrays))
        return self.alarming(self.load(array, self.cell(array, counters)))

    def side_exit(self, test: Node, counters: Counters) -> Node:
        """What it reports shows which of the stores have been made."""
        array = self.target(counters)
        shown = self.pick(counters[-1], self.load(array, self.cell(array, counters)))
        code = self.cast(self.cast(shown, "i32"), "i64")
        then = [Node("statement", "report($0);", (code,), "call report($0)")]
        if self.chance(0.4):
            then.append(Node("statement", "fail();", fortran="call fail()\nstop"))
        elif self.chance(0.3):
            then.append(self.store(counters))
        return when(test, block(*then))

    def test_of_own_store(self, counters: Counters) -> list[Node]:
        """Only a value that the iteration before has stored sets it off."""
        array = self.target(counters)
        *row, column = ((number(0),) * 3 + counters)[-array.rank :]
        here = cell_at(array, (*row, column))
        following = cell_at(array, (*row, Node("index", "($0 + 1)", (column,))))
        test = self.alarming(self.load(array, here))
        store = self.write(array, following, number(101, array.element))
        return [self.side_exit(test, counters), store]

    def simple(self, counters: Counters) -> list[Node]:
        if self.chance(0.1):
            return self.test_of_own_store(counters)
        statements = super().simple(counters)
        if self.chance(0.75):
            place = self.pick(0, len(statements))
            statements.insert(place, self.side_exit(self.rare_test(counters), counters))
        return statements


def side_exit_nests(dice: Statements, seed: int, depth: int) -> list[Node]:
    """Most programs get none. The choices for their other nests stay as they are."""
    own = replace(WithSideExits(**vars(dice)), random=Random(f"side exits {seed}"), oddity=0.3)
    if depth > 3 or dice.inexact or not own.chance(0.2):
        return []
    return [own.loop((), own.random.randint(1, depth))]
