"""The winner of each of many lists.

The operands are the lists' starts and ends, their elements, which are present, and the indices.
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
    larger,
    largest,
    load,
    mask_bits,
    select,
    splat,
)
from nd4jops._engine.vectors.sklansky import LANE_NUMBERS
from nd4jops._engine.vectors.strided import gather

# The settings: the count of elements; whether the later of equals wins; the lowest key that can
# win; a null's key; and whether a number may have that key too. The ranking's own follow.
_RANKING = 5
#: This many elements are skipped at once if none can win.
_BLOCK = 8 * WIDTH

_five, _beats, _FLAG, _FLAGS = word_tuple(5), winners.beats, form("u1", 1), form("u1", WIDTH)


def along(name: str, ranking: str, offsets: str, has_nulls: int) -> Callable[..., int]:
    read, _, _, read_settings, forms = winners.parts(name, ranking, False, False)
    size, keys = Element.parse(name).size, forms(WIDTH)[0]
    offset, places = form(offsets, 1), form(offsets, WIDTH)

    @inline
    def keys_at(source: Any, i: int, room: int) -> Any:
        """It reads past the list's end, but no more than `room` elements."""
        x, mask, settings, null_key = source
        prefetch(x + (i + PREFETCH_DISTANCE) * size)
        key = read(x + i * size, size, room, 0, settings)[0]
        return select(gather(_FLAGS, mask + i, 1, room) != 0, key, null_key) if has_nulls else key

    @inline
    def search(source: Any, length: int, room: int, later_wins: bool) -> Any:
        numbers, index = convert(keys, LANE_NUMBERS()), splat(places, 0)
        best = keys_at(source, 0, room)
        best = select(numbers < min(length, WIDTH), best, lane(best, 0))
        for block in range(0, length, _BLOCK):
            if 0 < block <= length - _BLOCK:
                most = keys_at(source, block, WIDTH)
                for i in range(WIDTH, _BLOCK, WIDTH):
                    most = larger(most, keys_at(source, block + i, WIDTH))
                if not mask_bits(_beats(most, largest(best), later_wins)):
                    continue
            for i in range(max(block, WIDTH), min(block + _BLOCK, length), WIDTH):
                key = keys_at(source, i, room - i)
                wins = _beats(key, best, later_wins) & (numbers < min(length - i, WIDTH))
                best, index = select(wins, key, best), select(wins, i, index)
        top, index = largest(best), index + convert(places, LANE_NUMBERS())
        is_top = (best == top) & (index < length)
        if later_wins:
            return top, largest(select(is_top, index, 0))
        return top, -largest(select(is_top, 0 - index, -length))

    def kernel(address: int) -> int:
        run = run_at(address)
        (starts, ends, x, mask, indices), by = _five(run.operands), _five(run.strides)
        total, later_wins, lowest, null_key, is_shared = _five(run.params)
        settings = read_settings(run.params + 8 * _RANKING)
        for j in range(run.count):
            start, found = lane(convert(I64, load(offset, starts + j * by[0])), 0), -1
            length = lane(load(offset, ends + j * by[1]), 0) - start
            if length > 0:
                source = x + start * size, mask + start, settings, null_key
                top, index = search(source, length, total - start, later_wins != 0)
                found = index if top >= lowest else -1
                if has_nulls and is_shared and top == null_key:
                    # Of those with this key, a null wins if it is the highest, and else a number.
                    found = found if null_key > 0 else -1
                    for k in range(length):
                        i = length - 1 - k if later_wins else k
                        if (lane(load(_FLAG, mask + start + i), 0) == 0) == (null_key > 0):
                            found = i
                            break
            words(indices + j * by[4])[0] = found
        return 0

    return kernel
