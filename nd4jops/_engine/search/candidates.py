"""The two kernels of a selection that know the element's type. Both read a `Walk`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._engine.search.job import HIT_GROUP, LINE_BYTES, Walk
from nd4jops._engine.search.kernels import float_reader, key_reader
from nd4jops._engine.search.keys import FLIP, key_form, masker, settings_reader
from nd4jops._engine.search.ordering import minus
from nd4jops._engine.vectors import simd
from nd4jops._engine.vectors.element import VECTOR_BYTES, Element
from nd4jops._engine.vectors.memory import inline, prefetch, record, stack, words
from nd4jops._engine.vectors.simd import (
    I64,
    convert,
    form,
    larger,
    load,
    reinterpret,
    select,
    splat,
    store,
)

walk_at = record(Walk._fields)

_FLAG, _KEY_BYTES, _PADDED_BYTES = form("u1", 1), 8 * HIT_GROUP, 2 * VECTOR_BYTES
# How many elements of a slot are read before its peak goes back to memory.
_ROUNDS = 16
_AHEAD_BYTES, _FURTHEST_BYTES = 2048, 8192


def _rough(element: Element, ranking: str, strided: bool, masked: bool) -> tuple[Any, ...]:
    """`read(place, j, settings)`, `from_keys` and `to_keys`, for numbers that are quick to compare.

    The CPU's own floats take a third of the work of keys. Their maximum passes over NaN, and may
    flush a subnormal to zero, so neither conversion ever gives too much.
    """
    if element.kind != "f" or element.size == 2:
        same = inline(lambda keys: keys)
        return key_reader(element, ranking, strided, masked), same, same
    floats_at = float_reader(element, strided, masked, False)
    floats, vector = form(f"f{element.size}", element.lanes), key_form(element)
    limits = np.array([np.finfo(f"f{element.size}").tiny, np.inf], f"f{element.size}")
    (normal, infinity), sign = limits.view(f"i{element.size}").tolist(), -1 << 8 * element.size - 1

    def from_keys(keys: Any) -> Any:
        keys = simd.smaller(larger(keys, -infinity), infinity)
        return reinterpret(floats, select(keys < 0, sign - keys, keys))

    def to_keys(numbers: Any) -> Any:
        bits = reinterpret(vector, numbers)
        keys = select(numbers == 0, -normal, select(bits < 0, sign - bits, bits))
        return select(keys == -infinity, sign, keys)  # It may stand for no number at all.

    read = inline(lambda place, j, settings: floats_at(place, j, splat(vector, -1), settings[FLIP]))
    return read, inline(from_keys), inline(to_keys)


def peaks(name: str, ranking: str, strided: bool, masked: bool) -> Callable[..., int]:
    """Deal the positions before `stop` into slots, and find a key that each one's largest reaches.

    The count of slots is a multiple of the vector's lanes. A last, partial vector is left out.
    """
    element = Element.parse(name)
    vector, width, wide = key_form(element), element.lanes, form("i8", element.lanes)
    bottom, ahead = -(1 << (8 * element.key_size - 1)), _AHEAD_BYTES // element.size
    read, from_keys, to_keys = _rough(element, ranking, strided, masked)
    read_settings = settings_reader(element, ranking)

    def kernel(address: int, stop: int, slots: int, found: int) -> int:
        walk = walk_at(address)
        place = walk.at, walk.stride, walk.mask, walk.mask_stride
        settings, start = read_settings(walk.params), walk.start
        for slot in range(0, slots, width):
            store(found + 8 * slot, splat(wide, bottom))
        while start < stop:
            end = min(start + _ROUNDS * slots, stop - width + 1)
            for slot in range(0, slots, width):
                best, j = from_keys(splat(vector, bottom)), start + slot
                while j < end:
                    prefetch(place[0] + (j + ahead) * place[1])
                    best, j = larger(read(place, j, settings), best), j + slots
                at = found + 8 * slot
                store(at, larger(convert(I64, to_keys(best)), load(wide, at)))
            start += _ROUNDS * slots
        return 0

    return kernel


def collect(name: str, ranking: str, strided: bool, masked: bool) -> Callable[..., int]:
    """List the keys that lie in the walk's range, and their positions. It returns how many.

    It moves the walk on until it has `enough`, which it may exceed by less than `HIT_GROUP`.
    """
    element = Element.parse(name)
    width, size, key_size = element.lanes, element.size, element.key_size
    vector, bottom = key_form(element), -(1 << (8 * key_size - 1))
    lane_numbers = simd.constant(np.arange(width, dtype=np.int64))
    single, one_key, line = form("u1", size), key_form(element, 1), max(LINE_BYTES // size, width)
    keys_at, keep = key_reader(element, ranking, strided, False), masker(element, strided, masked)
    read_settings = settings_reader(element, ranking)

    read, from_keys, _ = _rough(element, ranking, strided, masked)

    @inline
    def hits_at(place: Any, j: int, settings: Any, span: Any, copy: int) -> Any:
        keys = keys_at(place, j, settings)
        store(copy, keys)
        is_hit = select(keys + span[0] > span[1], 0, splat(keys, -1))
        return simd.mask_bits(keep(is_hit, 0, place[2] + j * place[3], place[3]) < 0)

    def kernel(address: int, enough: int, keys: int, positions: int) -> int:
        walk, group, count = walk_at(address), stack(_KEY_BYTES), 0
        padded, padded_flags = stack(_PADDED_BYTES), stack(VECTOR_BYTES)
        place = walk.at, walk.stride, walk.mask, walk.mask_stride
        settings, start, stop = read_settings(walk.params), walk.start, walk.stop
        # A short slice is in the cache by now, so this is the time to fetch the next.
        ahead = min(max(stop, _AHEAD_BYTES // size), _FURTHEST_BYTES // size)
        # With the low end moved to the lowest key, one comparison tests the range.
        span = minus(bottom, walk.low), minus(minus(walk.high, walk.low), bottom)
        floor = from_keys(splat(vector, walk.low))
        if stop < width:  # Fill one vector by repeating the last element.
            for j in range(width):
                at = min(j, stop - 1)
                store(padded + j * size, load(single, place[0] + at * place[1]))
                if masked:
                    store(padded_flags + j, load(_FLAG, place[2] + at * place[3]))
            place = padded, size, padded_flags, 1
        while start < stop and count < enough:
            first, hits = start, 0
            if start + HIT_GROUP <= stop:
                for j in range(0, HIT_GROUP, line):
                    prefetch(place[0] + (start + j + ahead) * place[1])
                is_below = read(place, start, settings) < floor
                for j in range(width, HIT_GROUP, width):
                    is_below = is_below & (read(place, start + j, settings) < floor)
                if simd.mask_bits(is_below) == (1 << width) - 1:
                    start += HIT_GROUP
                    continue
                for j in range(0, HIT_GROUP, width):
                    hits |= hits_at(place, start + j, settings, span, group + j * key_size) << j
            else:  # The last vector overlaps its neighbour rather than overrun.
                last = max(stop - width, 0)
                first = min(start, last)
                for offset in range(0, stop - first, width):
                    j = min(offset, last - first)
                    hits |= hits_at(place, first + j, settings, span, group + j * key_size) << j
                hits &= (-1 << (start - first)) & ~(-1 << (stop - first))
            if hits == -1:
                for j in range(0, HIT_GROUP, width):
                    store(keys + 8 * (count + j), convert(I64, load(vector, group + j * key_size)))
                    store(positions + 8 * (count + j), lane_numbers() + (first + j))
                count, hits = count + HIT_GROUP, 0
            while hits:
                j = simd.lowest_bit(hits)
                words(keys)[count] = simd.lane(load(one_key, group + j * key_size), 0)
                words(positions)[count] = first + j
                count, hits = count + 1, hits & minus(hits, 1)
            start += HIT_GROUP
        walk.start = start
        return count

    return kernel
