"""A stable sort of entries by falling key, which orders only the places that are wanted.

An entry is a key, and a position that lies `pitch` bytes further. It is a radix sort from the
highest digit down, so that whole buckets can be left as they are.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._engine.vectors.memory import inline, opaque, routine, stack, stay_small, words
from nd4jops._engine.vectors.simd import I64, WIDTH, highest_bit, load, select, splat, store

# So few are placed by counting the larger keys, with no branch; and small buckets are joined
# until there are about `_ENOUGH`.
_FEW, _ENOUGH = 40, 12
_MOST_BITS = 11
_FEW_BYTES, _COUNT_BYTES = 8 * _FEW, 8 << _MOST_BITS


@inline
def minus(one: int, other: int) -> Any:
    """It wraps. Numba lets LLVM assume that its own subtraction of signed integers never does."""
    return np.int64(np.uint64(one) - np.uint64(other))


@inline
def digit_of(key: int, high: int, shift: int) -> Any:
    return np.int64(np.uint64(minus(high, key)) >> np.uint64(shift))


@inline
def shift_for(low: int, high: int, bits: int) -> int:
    """What leaves this many bits of a key's distance from `high`."""
    return int(max(highest_bit(minus(high, low) | 1) + 1 - bits, 0))


@inline
def make_offsets(counts: int, bins: int, start: int) -> None:
    for digit in range(bins):
        words(counts)[digit], start = start, start + words(counts)[digit]


@inline
def _move(source: int, i: int, target: int, j: int, pitch: int) -> None:
    words(target)[j], words(target + pitch)[j] = words(source)[i], words(source + pitch)[i]


@inline
def copy_entries(source: int, target: int, pitch: int, count: int) -> None:
    for i in range(count):
        _move(source, i, target, i, pitch)


@routine
def _order_few(source: int, target: int, pitch: int, count: int) -> None:
    stay_small()
    ranks, taken, zeros = stack(_FEW_BYTES), stack(_FEW_BYTES), splat(I64, opaque(0))
    for i in range(0, count, WIDTH):
        own, rank = load(I64, source + 8 * i), zeros
        for j in range(count):
            rank = rank - select(own < words(source)[j], -1, splat(I64, 0))
        store(ranks + 8 * i, rank)
        store(taken + 8 * i, zeros)
    for i in range(count):
        first = words(ranks)[i]
        _move(source, i, target, first + words(taken)[first], pitch)
        words(taken)[first] += 1


@inline
def _turn_round(source: int, target: int, pitch: int, count: int) -> None:
    """Rising entries. Each goes as far from its run's new start as it was from the old one."""
    keys, places, start, stop = words(source), words(target), 0, count
    for i in range(count):
        start = i if keys[i] != keys[max(i - 1, 0)] else start
        places[i] = i - start
    for i in range(count - 1, -1, -1):
        words(target + pitch)[count - stop + places[i]] = words(source + pitch)[i]
        stop = i if places[i] == 0 else stop
    for i in range(count):
        places[i] = keys[count - 1 - i]


@inline
def _deal(source: int, target: int, pitch: int, count: int, ends: int) -> int:
    """Into buckets, and back. It gives their count, or 0 if the target is in order."""
    keys = words(source)
    low, high, rises, falls = keys[0], keys[0], False, False
    for i in range(1, count):
        low, high = min(low, keys[i]), max(high, keys[i])
        rises, falls = rises | (keys[i] > keys[i - 1]), falls | (keys[i] < keys[i - 1])
    if not rises:
        copy_entries(source, target, pitch, count)
        return 0
    if not falls:
        _turn_round(source, target, pitch, count)
        return 0
    bits = min(highest_bit(count) - 1, _MOST_BITS)
    shift, bins = shift_for(low, high, bits), 1 << bits
    for digit in range(bins):
        words(ends)[digit] = opaque(0)
    for i in range(count):
        words(ends)[digit_of(keys[i], high, shift)] += 1
    make_offsets(ends, bins, 0)
    for i in range(count):
        end = words(ends + 8 * digit_of(keys[i], high, shift))
        place, end[0] = end[0], end[0] + 1
        _move(source, i, target, place, pitch)
    if not shift:
        return 0
    copy_entries(target, source, pitch, count)
    return bins


def order() -> Callable[..., int]:
    """Move entries to the target, such that those from `first` to `stop` are in their places."""

    def kernel(source: int, target: int, pitch: int, count: int, first: int, stop: int) -> int:
        if count <= _FEW:
            _order_few(source, target, pitch, count)
            return 0
        # A bucket that waits has its size, and the next one's start, in its part of the target.
        ends, waiting, links = stack(_COUNT_BYTES), 0, words(target)
        links[0], links[1] = count, -1
        while waiting >= 0:
            base, size, waiting = waiting, links[waiting], links[waiting + 1]
            bins = _deal(source + 8 * base, target + 8 * base, pitch, size, ends)
            begin = previous = base
            for digit in range(bins):
                end = base + words(ends)[digit]
                if end - begin > _FEW:  # The small buckets before this one are taken without it.
                    _order_few(source + 8 * begin, target + 8 * begin, pitch, previous - begin)
                    begin = previous
                if end - begin >= _ENOUGH or digit == bins - 1:
                    if end > first and end - begin > _FEW:
                        links[begin], links[begin + 1], waiting = end - begin, waiting, begin
                    elif end > first:
                        _order_few(source + 8 * begin, target + 8 * begin, pitch, end - begin)
                    begin = end
                previous = end
                if begin >= stop:
                    break
        return 0

    return kernel
