"""The order of runs that take turns, and what their times say about a speed-up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean, stdev

CONFIDENCE = 0.95


@dataclass(frozen=True)
class SpeedUp:
    estimate: float
    low: float
    high: float


def balanced_orders(count: int, rounds: int, random: Random) -> list[list[int]]:
    """An order for each round. In each block of `count` rounds, each runs once in each place."""
    orders: list[list[int]] = []
    while len(orders) < rounds:
        order = random.sample(range(count), count)
        orders += [order[shift:] + order[:shift] for shift in random.sample(range(count), count)]
    return orders[:rounds]


def student_quantile(degrees: int) -> float:
    """The t such that Student's distribution has CONFIDENCE between -t and t."""

    # With t = sqrt(degrees) tan(angle), the density is a power of the cosine: integrate by parts.
    def share_within(angle: float) -> float:
        sine, cosine = math.sin(angle), math.cos(angle)
        odd = degrees % 2
        total, term = 0.0, cosine**odd
        for power in range(odd, degrees - 1, 2):
            total += term
            term *= cosine**2 * (power + 1) / (power + 2)
        return (angle + sine * total) * 2 / math.pi if odd else sine * total

    low, high = 0.0, math.pi / 2
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if share_within(middle) < CONFIDENCE else (low, middle)
    return math.sqrt(degrees) * math.tan(low)


def speed_up(baseline: Sequence[float], times: Sequence[float]) -> SpeedUp:
    """The geometric mean of two or more rounds' ratios, with a t interval on their logarithms."""
    logs = [math.log(before / after) for before, after in zip(baseline, times, strict=True)]
    mean = fmean(logs)
    margin = student_quantile(len(logs) - 1) * stdev(logs) / math.sqrt(len(logs))
    return SpeedUp(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))
