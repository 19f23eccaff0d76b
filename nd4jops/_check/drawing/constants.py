"""Values at which an op may change its mind: those around the numbers in its code and fields."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from nd4jops._check.drawing import inputs
from nd4jops._dtypes import FLOAT64, Array

_PLAIN = (3.0, 9.0, 1.0, -3.0, -9.0, 0.0, 0.5, 19.0, -0.25, 100.0)
# Where rounding parts from floor(x + 0.5), and where casts to int, long and float lose something.
_AWKWARD = (0.49999999999999994, 3.5, 9.0, 10.0, 19.0, 123.456, 1e9, 1e-9)
_CASTS = (2.0**24 + 1, 2.0**31 - 1, 2.0**31, 2.0**32 + 1, 2.0**53, 2.0**63, 1e39, 1e-46)
_MOST_CONSTANTS, _MOST_PLAIN_CONSTANTS, _MOST_COMBINED = 24, 4, 5


def usable(constants: Iterable[Any]) -> list[float]:
    """Their distinct magnitudes, but for 0 and what is not finite."""
    numbers = dict.fromkeys(abs(float(constant)) for constant in constants)
    return [number for number in numbers if 0 < number < math.inf][:_MOST_CONSTANTS]


def neighbours(marks: Iterable[float]) -> list[float]:
    """Each mark, and the floats on either side of it."""
    ways = -math.inf, math.inf
    return [one for mark in marks for one in (mark, *(math.nextafter(mark, way) for way in ways))]


def plain_values(constants: Iterable[float]) -> list[float]:
    """A few that are easy to read, and on which no kernel of ND4J has a known fault."""
    moderate = dict.fromkeys(float(one) for one in constants if 1e-6 <= abs(one) <= 1e30)
    marks = list(moderate)[:_MOST_PLAIN_CONSTANTS]
    near = [one + step * math.ceil(abs(one) / 1000) for one in marks for step in (0, 1, -1)]
    return list(dict.fromkeys([*_PLAIN, *near]))


def hard_values(constants: Sequence[float]) -> Array:
    """All that float64 has of hard values, and many around `usable` constants, with both signs."""
    marks = [*constants]
    for first, second in itertools.permutations(constants[:_MOST_COMBINED], 2):
        marks += [first + second, first - second, first / second]
    near = [*_AWKWARD, *_CASTS, *neighbours(marks)]
    for constant in constants:
        near += [constant + step for step in (-1, -0.5, 0.5, 1)]
        near += [constant * factor for factor in (0.5, 0.999, 1.001, 2)]
    general = [*inputs.ordinary_values(FLOAT64), *inputs.hard_values(FLOAT64)]
    values = np.array([*general, *near, *(-value for value in near)])
    # The first of each bit pattern, in order.
    return values[np.sort(np.unique(values.view(np.int64), return_index=True)[1])]
