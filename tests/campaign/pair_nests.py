"""Loops over pairs, all of whose effects follow a test on a value of each partner."""

from dataclasses import replace
from random import Random

from .expressions import Counters, cell_at, compare
from .program import REALS, Array, Node, block, number
from .statements import Statements, assign, when


class Pairs(Statements):
    def own_cell(self, array: Array, counter: Node) -> Node:
        subscript = self.subscript(counter, (counter,))
        return cell_at(array, (number(0),) * (array.rank - 1) + (subscript,))

    def cutoff(self, array: Array, row: Node, column: Node) -> Node:
        first, second = (self.load(array, self.own_cell(array, c)) for c in (row, column))
        if array.element not in REALS or self.chance(0.2):
            return compare(self.pick("<", ">=", "!="), first, second)
        gap = self.binary("-", first, second)
        return compare(self.pick("<", ">"), self.binary("*", gap, gap), self.constant(gap.sort))

    def update(self, counters: Counters, partner: Node, array: Array | None = None) -> Node:
        array = array or self.target((partner,))
        cell = self.own_cell(array, partner)
        change = self.value(array.element, counters, 1)
        return self.write(array, cell, self.binary("-", self.load(array, cell), change))

    def effects(self, counters: Counters) -> list[Node]:
        body = [self.update(counters, partner) for partner in counters[self.pick(-2, -2, -1) :]]
        if self.chance(0.4):
            body.append(self.reduce(self.scalar(True), counters))
        return body + (self.simple(counters) if self.chance(0.3) else [])

    def around(self, outer: Counters, level: int, body: list[Node]) -> Node:
        c, fortran = self.header(self.counter(level))
        low, high = self.bounds(outer)
        if outer and self.chance(0.3):
            read = self.indirect(outer[-1])
            low, high = self.pick((read, high), (low, read))
        return Node("statement", c, (low, high, block(*body)), fortran)

    def nest(self) -> Node:
        row, column = (Node("index", self.counter(level).name) for level in (0, 1))
        arrays = [array for array in self.arrays if array.layout != "subscripts"]
        pair = self.effects((row, column))
        # Each pair that passes then changes the test of later ones.
        if moves := self.chance(0.3):
            moved = self.target((column,))
            step = self.update((row, column), column, moved)
            pair = [when(self.cutoff(moved, row, column), block(step))]
        # The first two arrays are stored to, so a test on them may change as the nest runs.
        for _ in range(0 if moves else self.pick(1, 1, 2)):
            test = self.cutoff(self.pick(arrays[-1], self.pick(*arrays)), row, column)
            pair = [when(test, block(*pair))]
        if self.chance(0.25):
            pair = [when(self.test((row, column)), block(*pair))]
        body = [self.around((row,), 1, pair)]
        if self.chance(0.2):
            body = [when(self.test((row,)), block(*body))]
        if self.chance(0.3):
            body.insert(self.pick(0, 1), self.update((row,), row))
        if self.chance(0.2):
            total = self.scalar(True)
            body.insert(0, assign(total.name, self.leaf(total.type, (row,), None)))
        return self.around((), 0, body)


def pair_nests(dice: Statements, seed: int, depth: int) -> list[Node]:
    """Most programs get none. The choices for their other nests stay as they are."""
    own = replace(Pairs(**vars(dice)), random=Random(f"pairs {seed}"), oddity=0.4, readable=[])
    return [own.nest()] if depth in (2, 3) and not dice.inexact and own.chance(0.25) else []
