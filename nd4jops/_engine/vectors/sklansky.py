"""A scan of the lanes of a vector, or of a tuple of vectors, in three steps.

At each step the upper half of a span takes in the last lane of its lower half. So every carry is
exactly an earlier output, which keeps a sum of non-negative numbers from ever decreasing.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._engine.vectors.memory import inline
from nd4jops._engine.vectors.simd import WIDTH, constant, shuffler

LANE_NUMBERS = constant(np.arange(WIDTH))

#: last(v, v) has v's last lane in every lane.
last = shuffler([WIDTH - 1] * WIDTH)
#: earlier(v, v) has each lane's forerunner, and the first lane as it is.
earlier = shuffler([0, *range(WIDTH - 1)])

_LOWER_1, _LOWER_2, _LOWER_4 = (
    shuffler((i & -2 * span) + span - 1 for i in range(WIDTH)) for span in (1, 2, 4)
)
_UPPER_1, _UPPER_2, _UPPER_4 = (
    shuffler(i + WIDTH * bool(i & span) for i in range(WIDTH)) for span in (1, 2, 4)
)


def lane_scan(combine: Callable[..., Any]) -> Callable[..., Any]:
    """`scan(items, setting)`, which calls `combine(left, right, setting)`."""

    def scan(items: Any, setting: Any) -> Any:
        pairs = _UPPER_1(items, combine(_LOWER_1(items, items), items, setting))
        fours = _UPPER_2(pairs, combine(_LOWER_2(pairs, pairs), pairs, setting))
        return _UPPER_4(fours, combine(_LOWER_4(fours, fours), fours, setting))

    return inline(scan)
