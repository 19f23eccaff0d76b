"""Short sequences of numbers on which a rule that is not associative is likely to show it."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence

#: The simplest first. A counterexample is shrunk towards these.
PLAIN = (0.0, 1.0, -1.0, 2.0, -2.0, 3.0)
_OTHERS = (0.5, -0.5, 0.25, 1.5, 5.0, -7.0, 10.0, 100.0, -1000.0, 1e6, -1e9)
_EXTREMES = (-0.0, 1e-300, 1e300, -1e300, math.inf, -math.inf)
SCALES = tuple(16.0**exponent for exponent in range(1, 16))
_MOST_CONSTANTS = 16


def usable(constants: Sequence[float]) -> list[float]:
    return [c for c in constants if math.isfinite(c) and c != 0][:_MOST_CONSTANTS]


def pool(constants: Sequence[float]) -> list[float]:
    """Ordinary numbers, and those at and between the constants."""
    ordered = sorted(usable(constants))
    middles = [low / 2 + high / 2 for low, high in itertools.pairwise(ordered)]
    return [*PLAIN, *_OTHERS, *ordered, *middles]


def _around(constant: float) -> list[float]:
    steps = [math.nextafter(constant, side) for side in (-math.inf, math.inf)]
    scaled = [constant * factor for factor in (1, -1, 0.6, 1.2, -0.6, -1.2, 2)]
    return [*scaled, constant - 1, constant + 1, *steps]


def sequences(constants: Sequence[float], draw: random.Random) -> Iterator[Sequence[float]]:
    yield from itertools.product(PLAIN, repeat=2)
    yield from itertools.product(PLAIN[:5], repeat=3)
    # A margin for ties shows on steps that are each within it and together beyond it. One rung of
    # a ladder of doublings does that, whatever the margin.
    for exponent in sorted(range(-52, 24), key=abs):
        for base, step in itertools.product((0.0, 1.0), (2.0**exponent, -(2.0**exponent))):
            yield base, base + step, base + 2 * step
    # A clamp shows on going beyond it and back, and its level may be in no constant.
    for scale in SCALES:
        yield from ((scale, scale, -scale), (-scale, -scale, scale))
    for constant in usable(constants):
        near = _around(constant)
        for base, step in itertools.product((0.0, 1.0, constant), (0.6, -0.6)):
            yield base, base + step * constant, base + 2 * step * constant
        for _ in range(40):
            yield [draw.choice(near if draw.random() < 0.7 else PLAIN) for _ in range(3)]
    values = [*pool(constants), *_EXTREMES]
    for length in [3] * 150 + [4] * 40 + [6] * 10:
        yield draw.choices(values, k=length)
