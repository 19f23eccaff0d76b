"""The running winner of any built-in index op, on planes.

The state is the winner's value (two words if complex), its index, and its key. `params` are the
ranking's, after the four words below.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._engine.search.keys import F64X4, KEEP, key_function, modulus
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import inline, words
from nd4jops._engine.vectors.simd import (
    form,
    larger,
    load,
    mask_bits,
    select,
    splat,
    store,
    to_bits,
)

# The index at position 0, its step, whether the later wins a tie, and the lowest key that can win.
ORIGIN, DIRECTION, _LATER_WINS, LOWEST = range(4)
RANKING = 32

_I64X4 = form(np.int64, 4)
_TOP = 2**63 - 1


@functools.cache
def _reader(name: str, ranking: str, values: int) -> Callable[..., Any]:
    """`read(at, pitch, params)` gives four elements' keys, and the two words of their values."""
    element = Element.parse(name)
    key = key_function(element, ranking)
    is_complex, is_float, is_magnitude = (
        element.kind == "c",
        element.is_float,
        ranking == "magnitude",
    )
    keeps_parts = values == 2

    def read(at: int, pitch: int, params: int) -> Any:
        bits = value = second = load(_I64X4, at)
        if is_complex:
            bits, second = (
                to_bits(modulus(load(F64X4, at), load(F64X4, at + pitch))),
                load(_I64X4, at + pitch),
            )
            value = value if keeps_parts else bits
        elif is_float:
            value = bits & (load(_I64X4, params + RANKING + KEEP) | _TOP)
        elif is_magnitude:
            value = select(bits < 0, 0 - bits, bits)
        return key(bits, params + RANKING), value, second

    return inline(read)


@inline
def _wins(key: Any, best: Any, index: Any, params: int) -> Any:
    """For vectors and for scalars."""
    takes_tie = (index < 0) | (words(params)[_LATER_WINS] != 0)
    return (key > best) | ((key == best) & takes_tie & (key >= words(params)[LOWEST]))


def running(role: str, name: str, ranking: str, values: int) -> Callable[..., int]:
    read, emits = _reader(name, ranking, values), role == "along"
    inputs = 2 if name.startswith("c") else 1
    last = values - 1

    def along(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        held, direction = words(state), words(params)[DIRECTION]
        value, second, index, best = held[0], held[last], held[values], held[values + 1]
        first_plane = planes + inputs * pitch
        second_plane, index_plane = first_plane + last * pitch, first_plane + values * pitch
        origin = words(params)[ORIGIN] + position * direction
        for start in range(0, count, 16):
            peak = splat(_I64X4, -_TOP - 1)
            for i in range(8 * start, 8 * start + 128, 32):
                peak = larger(read(planes + i, pitch, params)[0], peak)
            if not mask_bits(_wins(peak, best, splat(_I64X4, index), params)):
                if emits:
                    for i in range(8 * start, 8 * start + 128, 32):
                        store(second_plane + i, splat(_I64X4, second))
                        store(first_plane + i, splat(_I64X4, value))
                        store(index_plane + i, splat(_I64X4, index))
                continue
            for i in range(8 * start, 8 * start + 128, 32):
                keys, firsts, seconds = read(planes + i, pitch, params)
                store(second_plane + i, seconds)
                store(first_plane + i, firsts)
                store(index_plane + i, keys)
            for j in range(start, min(start + 16, count)):
                key = words(index_plane)[j]
                if _wins(key, best, index, params):
                    best, index = key, origin + j * direction
                    value, second = words(first_plane)[j], words(second_plane)[j]
                words(second_plane)[j], words(first_plane)[j] = second, value
                words(index_plane)[j] = index
        held[last], held[0], held[values], held[values + 1] = second, value, index, best
        return 0

    def across(states: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        index = words(params)[ORIGIN] + position * words(params)[DIRECTION]
        for i in range(0, 8 * count, 32):
            key, value, second = read(planes + i, pitch, params)
            at, index_at = states + i, states + i + values * pitch
            best, held = load(_I64X4, index_at + pitch), load(_I64X4, index_at)
            wins = _wins(key, best, held, params)
            if last:
                store(at + pitch, select(wins, second, load(_I64X4, at + pitch)))
            store(at, select(wins, value, load(_I64X4, at)))
            store(index_at, select(wins, index, held))
            store(index_at + pitch, select(wins, key, best))
        return 0

    def advance(state: int, summary: int, params: int) -> int:
        held, other = words(state), words(summary)
        if _wins(other[values + 1], held[values + 1], held[values], params):
            for w in range(values + 2):
                held[w] = other[w]
        return 1

    return advance if role == "advance" else across if role == "across" else along
