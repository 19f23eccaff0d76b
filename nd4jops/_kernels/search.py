"""Kernels that find the first largest key, straight from the array's memory.

A *tile* kernel takes `count` positions of `lanes` slices into each slice's best key and index so
far. Position j has the index `base + j * weight`. Equal keys go to the lower index, so tiles may
come in any order.
"""

from collections.abc import Callable

import numpy as np

from nd4jops._kernels import simd
from nd4jops._kernels.element import VECTOR_BYTES, Element
from nd4jops._kernels.jobs import ARRAY_DATA_OFFSET, MOST_SEARCH_LANES, SEARCH_TILE_BYTES, Search
from nd4jops._kernels.loops import find_group, find_position, strides
from nd4jops._kernels.memory import call, octets, prefetch, stack, words
from nd4jops._kernels.ranking import bits_reader, key_form, key_function
from nd4jops._kernels.simd import convert, form, larger, load, mask_bits, select, splat, store

_I64X4 = form(np.int64, 4)
_BLOCK_VECTORS = 64
_PREFETCH_VECTORS = 64
# Rows read side by side when going across: few enough for the hardware prefetcher to follow.
_DEPTH = 8
_TILE_SCRATCH = SEARCH_TILE_BYTES + VECTOR_BYTES
_STATE_BYTES = 8 * (MOST_SEARCH_LANES + 4)
_PADDED_BYTES = 2 * VECTOR_BYTES


def along(name: str, ranking: str, strided: bool) -> Callable[..., int]:
    """Take each block's largest key with no branch, then look through the winning block alone."""
    element = Element.parse(name)
    read, key = bits_reader(element, bool(strided)), key_function(element, ranking)
    vector, width, size = key_form(element), element.lanes, element.size
    top = (1 << (8 * element.key_size - 1)) - 1
    block, unrolled = _BLOCK_VECTORS * width, not strided

    def tile(
        address: int, lanes: int, lane_stride: int, count: int, stride: int,
        base: int, weight: int, params: int, keys: int, indices: int,
    ) -> int:  # fmt: skip
        padded = stack(_PADDED_BYTES)
        for i in range(lanes):
            if words(keys)[i] == top and words(indices)[i] < base:
                continue
            at, length, step = address + i * lane_stride, count, stride
            if count < width:  # Fill one vector by repeating the last element.
                for byte in range(width * size):
                    source = at + min(byte // size, count - 1) * stride + byte % size
                    octets(padded)[byte] = octets(source)[0]
                at, length, step = padded, width, size
            is_flipped = unrolled and step < 0
            if is_flipped:
                at += (width - 1) * step
            hop, last = width * step, length - width

            best, best_start = -top - 1, 0
            for start in range(0, length, block):
                j, stop = start, min(start + block, length)
                one = two = splat(vector, best)
                while unrolled and j + 4 * width <= stop:
                    here = at + j * step
                    prefetch(here + _PREFETCH_VECTORS * hop)
                    prefetch(here + (_PREFETCH_VECTORS + 2) * hop)
                    first, second = read(here, step), read(here + hop, step)
                    one = larger(larger(key(first, params), key(second, params)), one)
                    first, second = read(here + 2 * hop, step), read(here + 3 * hop, step)
                    two = larger(larger(key(first, params), key(second, params)), two)
                    j += 4 * width
                while j < stop:  # The last vector overlaps its neighbour rather than overrun.
                    one = larger(key(read(at + min(j, last) * step, step), params), one)
                    j += width
                found = simd.largest(larger(one, two))
                if found > best:
                    best, best_start = found, start
                    if best == top:
                        break

            if best < words(keys)[i] or (best == words(keys)[i] and words(indices)[i] < base):
                continue
            for start in range(best_start, length, width):
                j = min(start, last)
                hits = mask_bits(key(read(at + j * step, step), params) == best)
                if hits:
                    j += width - 1 - simd.highest_bit(hits) if is_flipped else simd.lowest_bit(hits)
                    index = base + j * weight
                    if best > words(keys)[i] or index < words(indices)[i]:
                        words(keys)[i], words(indices)[i] = best, index
                    break
        return 0

    return tile


def across(name: str, ranking: str, strided: bool) -> Callable[..., int]:
    """Keep a row of best keys, and their positions in integers of the same width.

    It needs at least one vector of lanes, and at most `SEARCH_TILE_BYTES` of keys.
    """
    element = Element.parse(name)
    read, key = bits_reader(element, bool(strided)), key_function(element, ranking)
    vector, width, size = key_form(element), element.lanes, element.key_size
    bottom = -(1 << (8 * size - 1))
    four_keys, four_rows = form(f"i{size}", 4), form(f"u{size}", 4)
    batch = 1 << min(8 * size, 30)

    def tile(
        address: int, lanes: int, lane_stride: int, count: int, stride: int,
        base: int, weight: int, params: int, keys: int, indices: int,
    ) -> int:  # fmt: skip
        bests, rows = stack(_TILE_SCRATCH), stack(_TILE_SCRATCH)
        depth = count if count <= 4 * _DEPTH else _DEPTH
        for first in range(0, count, batch):
            length = min(batch, count - first)
            start = 0
            while start < length:
                stop = min(start + depth, length)
                for lane in range(0, lanes, width):
                    i = min(lane, lanes - width)
                    best, row = splat(vector, bottom), splat(vector, 0)
                    if start > 0:
                        best, row = load(vector, bests + i * size), load(vector, rows + i * size)
                    at, current = address + i * lane_stride, splat(vector, start)
                    for j in range(first + start, first + stop):
                        candidate = key(read(at + j * stride, lane_stride), params)
                        row = select(candidate > best, current, row)
                        best = larger(candidate, best)
                        current = current + 1
                    store(bests + i * size, best)
                    store(rows + i * size, row)
                start = stop
            for i in range(0, lanes, 4):
                new = convert(_I64X4, load(four_keys, bests + i * size))
                index = convert(_I64X4, load(four_rows, rows + i * size)) * weight
                index = index + (base + first * weight)
                old, old_index = load(_I64X4, keys + 8 * i), load(_I64X4, indices + 8 * i)
                wins = (new > old) | ((new == old) & (index < old_index))
                store(keys + 8 * i, select(wins, new, old))
                store(indices + 8 * i, select(wins, index, old_index))
        return 0

    return tile


_FIELDS = Search(*range(len(Search._fields)))


def groups() -> Callable[..., int]:
    """Run a tile kernel over some groups and positions. Returns 1 if every lane has the top key.

    The plan's operands are the array, the results and the index. `key_results` may be 0.
    """

    def search(
        job: int, address: int, results: int, key_results: int,
        first_group: int, last_group: int, start: int, stop: int,
    ) -> int:  # fmt: skip
        field = words(job)
        plan, top = field[_FIELDS.plan], field[_FIELDS.top]
        lane_strides, run_strides = strides(plan)
        lane_stride, result_stride = words(lane_strides)[0], words(lane_strides)[1]
        stride, weight = words(run_strides)[0], words(run_strides)[2]
        keys, indices = stack(_STATE_BYTES), stack(_STATE_BYTES)
        origins, group_at, run_at = stack(24), stack(24), stack(24)
        words(origins)[0], words(origins)[1], words(origins)[2] = address, 0, 0
        settled = True
        for group in range(first_group, last_group):
            lanes = find_group(plan, group, origins, group_at)
            for i in range(0, lanes, 4):
                store(keys + 8 * i, splat(_I64X4, -top - 1))
                store(indices + 8 * i, splat(_I64X4, field[_FIELDS.no_index]))
            position = start
            while position < stop:
                run = find_position(plan, position, group_at, run_at)
                count = min(run, stop - position, field[_FIELDS.piece])
                at, base = words(run_at)[0], words(run_at)[2]
                tile = (at, lanes, lane_stride, count, stride, base, weight)
                call(field[_FIELDS.tile], (*tile, field[_FIELDS.params], keys, indices))
                position += count
            offset = words(group_at)[1]
            for i in range(lanes):
                words(results + offset + i * result_stride)[0] = words(indices)[i]
            if key_results:
                for i in range(lanes):
                    words(key_results + offset + i * result_stride)[0] = words(keys)[i]
                    settled = settled and words(keys)[i] == top
        return settled

    return search


def whole() -> Callable[..., int]:
    """The index in a contiguous NumPy array. Few arguments, since each costs Python 0.1 us."""

    def search(job: int, array: int, count: int) -> int:
        field, state = words(job), stack(16)
        words(state)[0], words(state)[1] = -field[_FIELDS.top] - 1, field[_FIELDS.no_index]
        address = words(array + ARRAY_DATA_OFFSET)[0]
        stride = words(strides(field[_FIELDS.plan])[1])[0]
        tile = (address, 1, 0, count, stride, 0, 1)
        call(field[_FIELDS.tile], (*tile, field[_FIELDS.params], state, state + 8))
        return words(state)[1]  # type: ignore[no-any-return]

    return search
