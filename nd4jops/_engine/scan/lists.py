"""The winner of each of many lists.

The operands are the lists' starts and ends, their elements, and the indices. The settings are the
count of elements, whether the later of equals wins and the lowest key that can, then a ranking's.
"""

from collections.abc import Callable
from typing import Any

from nd4jops._engine.scan import winners
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import inline, prefetch, word_tuple, words
from nd4jops._engine.vectors.movers import PREFETCH_DISTANCE
from nd4jops._engine.vectors.simd import (
    I64,
    WIDTH,
    convert,
    form,
    lane,
    largest,
    load,
    select,
    splat,
)
from nd4jops._engine.vectors.sklansky import LANE_NUMBERS

_three, _four, _beats = word_tuple(3), word_tuple(4), winners.beats


def along(name: str, ranking: str, offsets: str) -> Callable[..., int]:
    read, _, _, read_settings, forms = winners.parts(name, ranking, False, False)
    size, offset, keys = Element.parse(name).size, form(offsets, 1), forms(WIDTH)[0]
    # No list is longer than its offsets can count.
    places = form(offsets, WIDTH)

    @inline
    def search(at: int, length: int, room: int, settings: Any, later_wins: bool) -> Any:
        """A vector reads past the list's end, but not past `room` elements."""
        numbers, index = convert(keys, LANE_NUMBERS()), splat(places, 0)
        best = read(at, size, room, numbers, settings)[0]
        best = select(numbers < min(length, WIDTH), best, lane(best, 0))
        for i in range(WIDTH, length, WIDTH):
            prefetch(at + (i + PREFETCH_DISTANCE) * size)
            key = read(at + i * size, size, room - i, numbers, settings)[0]
            wins = _beats(key, best, later_wins) & (numbers < min(length - i, WIDTH))
            best, index = select(wins, key, best), select(wins, i, index)
        top, index = largest(best), index + convert(places, LANE_NUMBERS())
        is_top = (best == top) & (index < length)
        if later_wins:
            return top, largest(select(is_top, index, 0))
        return top, -largest(select(is_top, 0 - index, -length))

    def kernel(address: int) -> int:
        run = run_at(address)
        (starts, ends, x, indices), by = _four(run.operands), _four(run.strides)
        (total, later_wins, lowest), settings = _three(run.params), read_settings(run.params + 24)
        for j in range(run.count):
            start, found = lane(convert(I64, load(offset, starts + j * by[0])), 0), -1
            length = lane(load(offset, ends + j * by[1]), 0) - start
            if length > 0:
                prefetch(x + (start + PREFETCH_DISTANCE) * size)
                top, index = search(
                    x + start * size, length, total - start, settings, later_wins != 0
                )
                found = index if top >= lowest else -1
            words(indices + j * by[3])[0] = found
        return 0

    return kernel
