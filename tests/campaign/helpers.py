"""Random functions for loops to call, too large for the plugin to inline into the original."""

from random import Random

from .expressions import real
from .program import Node, block

FACTORS = ("0.5", "0.3", "-0.7", "0.125", "0.9")


def helper_body(random: Random, element: str, calls_math: bool) -> Node:
    """It works on `cell` and `total`, which it gets by address, and on `given` and `gain`."""
    suffix = "f" * (element == "f32")

    def statement(c: str, fortran: str) -> Node:
        x, y = random.sample(("u", "v", "w"), 2)
        c, fortran = (text.replace("X", x).replace("Y", y) for text in (c, fortran))
        return Node("statement", c, (real(random.choice(FACTORS), element),), fortran)

    forms = [
        *[("X = X * $0 + Y;", "X = X * $0 + Y")] * 4,
        *[("X = (X - Y) * $0;", "X = (X - Y) * $0")] * 3,
        ("X = X * $0 + R(*cell);", "X = X * $0 + cell"),
        ("X = X + gain * $0;", "X = X + gain * $0"),
        ("X = Y / (1 + X * X);", "X = Y / (1 + X * X)"),
        ("*total = *total * $0 + X;", "total = total * $0 + X"),
        ("if (X > Y) W(*cell) = X;", "if (X > Y) cell = X"),
    ]
    if calls_math:
        forms.append((f"X = X * $0 + sin{suffix}(gain);", "X = X * $0 + sin(gain)"))
        forms.append((f"X = exp{suffix}(-Y * Y);", "X = exp(-Y * Y)"))
    if random.random() < 0.5:
        c = "for (int q = 0; q < 3; ++q) row[q] = X * q + Y;\nX = row[2] * $0 - row[1];"
        fortran = "do q = 0, 2\nrow(q) = X * q + Y\nend do\nX = row(2) * $0 - row(1)"
        forms.append((c, fortran))
    count = random.choice((24, 30, 60, 120))
    return block(
        statement("u = given, v = R(*cell), w = gain;", "u = given; v = cell; w = gain"),
        *(statement(*random.choice(forms)) for _ in range(count)),
        statement("W(*cell) = (u + v) * $0 - w;", "cell = (u + v) * $0 - w"),
    )
