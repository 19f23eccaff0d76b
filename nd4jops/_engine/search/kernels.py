"""Kernels that find the first largest key, straight from the array's memory.

A kernel takes `count` positions of `lanes` slices into each slice's best key and index so far.
Position j has the index `base + j * weight`. Equal keys go to the lower index, so blocks may come
in any order. Unless a kernel is `strided`, the elements of each vector that it reads are adjacent.
"""

import math
from collections.abc import Callable
from typing import Any

from nd4jops._engine.search.job import MOST_KEY_BYTES
from nd4jops._engine.search.keys import (
    FLIP,
    KEEP,
    NAN_KEY,
    bits_reader,
    key_form,
    key_function,
    settings_reader,
)
from nd4jops._engine.vectors import simd
from nd4jops._engine.vectors.element import VECTOR_BYTES, Element
from nd4jops._engine.vectors.memory import inline, prefetch, stack, words
from nd4jops._engine.vectors.simd import (
    I64,
    convert,
    form,
    larger,
    load,
    mask_bits,
    reinterpret,
    select,
    splat,
    store,
)
from nd4jops._engine.vectors.strided import scatter
from nd4jops._engine.vectors.transpose import column_reader

_I64X4 = form("i8", 4)
_BLOCK_VECTORS = 128
_PREFETCH_VECTORS, _PREFETCH_BYTES = 64, 4096
# Rows read side by side when going across: few enough for the hardware prefetcher to follow.
_DEPTH = 8
_SCRATCH_BYTES = MOST_KEY_BYTES + VECTOR_BYTES
_PADDED_BYTES = 2 * VECTOR_BYTES


def _bulk_scanner(element: Element, ranking: str, strided: bool) -> Callable[..., Any]:
    """`bulk(at, step, rounds, settings, best)` reads four vectors a round.

    It gives their largest keys, and whether those can be trusted.
    """
    # The square root is slow and keeps the order, so one for each block will do.
    is_squared = (element.kind, element.size, ranking) == ("c", 8, "value")
    read, key = bits_reader(element, strided, is_squared), key_function(element, ranking)
    vector, width, top = key_form(element), element.lanes, (1 << (8 * element.key_size - 1)) - 1

    def scan_keys(at: int, step: int, rounds: int, settings: Any, best: int) -> Any:
        one = two = splat(vector, best)
        hop = width * step
        for _ in range(rounds):
            prefetch(at + _PREFETCH_VECTORS * hop)
            prefetch(at + (_PREFETCH_VECTORS + 2) * hop)
            a, b = key(read(at, step), settings), key(read(at + hop, step), settings)
            c, d = key(read(at + 2 * hop, step), settings), key(read(at + 3 * hop, step), settings)
            one, two = larger(larger(a, b), one), larger(larger(c, d), two)
            at += 4 * hop
        return larger(one, two), True

    if not (is_squared or (element.kind == "f" and element.size > 2 and ranking == "value")):
        return inline(scan_keys)
    floats = form(f"f{element.key_size}", width)

    def scan_floats(at: int, step: int, rounds: int, settings: Any, best: int) -> Any:
        """The CPU's own maximum takes half the work of making keys, and passes over NaN."""
        keep, flip = settings[KEEP] | top, settings[FLIP]
        one = two = splat(floats, -math.inf)
        has_nan, hop = one != one, width * step
        for _ in range(rounds):
            prefetch(at + _PREFETCH_VECTORS * hop)
            prefetch(at + (_PREFETCH_VECTORS + 2) * hop)
            a = reinterpret(floats, (read(at, step) & keep) ^ flip)
            b = reinterpret(floats, (read(at + hop, step) & keep) ^ flip)
            c = reinterpret(floats, (read(at + 2 * hop, step) & keep) ^ flip)
            d = reinterpret(floats, (read(at + 3 * hop, step) & keep) ^ flip)
            one, two = larger(b, larger(a, one)), larger(d, larger(c, two))
            has_nan = has_nan | ((a != a) | (b != b)) | ((c != c) | (d != d))
            at += 4 * hop
        peak = simd.largest(larger(one, two))
        bits = reinterpret(vector, splat(floats, peak))
        size = bits & top
        if is_squared:
            size = reinterpret(vector, simd.square_root(reinterpret(floats, size)))
        nan_wins = mask_bits(has_nan & (settings[NAN_KEY] > 0)) != 0
        # -inf may stand for nothing but NaN, and 0 for a subnormal if the CPU is set to flush them.
        is_unsure = nan_wins or peak == -math.inf or (peak == 0 and best < 0)
        return select(bits < 0, 0 - size, size), not is_unsure

    return inline(scan_floats)


def along(name: str, ranking: str, strided: bool) -> Callable[..., int]:
    """Take each block's largest key with no branch, then look through the winning block alone."""
    element = Element.parse(name)
    read, key = bits_reader(element, bool(strided)), key_function(element, ranking)
    vector, width, size = key_form(element), element.lanes, element.size
    top = (1 << (8 * element.key_size - 1)) - 1
    block, bulk = _BLOCK_VECTORS * width, _bulk_scanner(element, ranking, bool(strided))
    single, read_settings = form("u1", size), settings_reader(element, ranking)

    def kernel(
        address: int, lanes: int, lane_stride: int, count: int, stride: int,
        base: int, weight: int, params: int, keys: int, indices: int,
    ) -> int:  # fmt: skip
        padded, settings = stack(_PADDED_BYTES), read_settings(params)
        for i in range(lanes):
            if words(keys)[i] == top and words(indices)[i] < base:
                continue
            at, length, step = address + i * lane_stride, count, stride
            if count < width:  # Fill one vector by repeating the last element.
                for j in range(width):
                    store(padded + j * size, load(single, at + min(j, count - 1) * stride))
                at, length, step = padded, width, size
            is_flipped = not strided and step < 0
            if is_flipped:
                at += (width - 1) * step
            last = length - width

            best, best_start = -top - 1, 0
            for start in range(0, length, block):
                j, stop = start, min(start + block, length)
                one, rounds = splat(vector, best), (stop - start) // (4 * width)
                if rounds:
                    peaks, is_sure = bulk(at + j * step, step, rounds, settings, best)
                    if is_sure:
                        one, j = peaks, j + 4 * width * rounds
                while j < stop:  # The last vector overlaps its neighbour rather than overrun.
                    one = larger(key(read(at + min(j, last) * step, step), settings), one)
                    j += width
                found = simd.largest(one)
                if found > best:
                    best, best_start = found, start
                    if best == top:
                        break

            if best < words(keys)[i] or (best == words(keys)[i] and words(indices)[i] < base):
                continue
            for start in range(best_start, length, width):
                j = min(start, last)
                hits = mask_bits(key(read(at + j * step, step), settings) == best)
                if hits:
                    j += width - 1 - simd.highest_bit(hits) if is_flipped else simd.lowest_bit(hits)
                    index = base + j * weight
                    if best > words(keys)[i] or index < words(indices)[i]:
                        words(keys)[i], words(indices)[i] = best, index
                    break
        return 0

    return kernel


def across(name: str, ranking: str, strided: bool) -> Callable[..., int]:
    """Keep a row of best keys, and their positions in integers of the same width.

    It needs at least one vector of lanes, and at most `MOST_KEY_BYTES` of keys.
    """
    element = Element.parse(name)
    read, key = bits_reader(element, bool(strided)), key_function(element, ranking)
    vector, width, size = key_form(element), element.lanes, element.key_size
    bottom = -(1 << (8 * size - 1))
    four_keys, four_rows = form(f"i{size}", 4), form(f"u{size}", 4)
    # Positions are counted in integers as narrow as the keys, so only this many at a time.
    most, read_settings = 1 << min(8 * size, 30), settings_reader(element, ranking)

    def kernel(
        address: int, lanes: int, lane_stride: int, count: int, stride: int,
        base: int, weight: int, params: int, keys: int, indices: int,
    ) -> int:  # fmt: skip
        bests, rows = stack(_SCRATCH_BYTES), stack(_SCRATCH_BYTES)
        depth, settings = count if count <= 4 * _DEPTH else _DEPTH, read_settings(params)
        for first in range(0, count, most):
            length = min(most, count - first)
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
                        candidate = key(read(at + j * stride, lane_stride), settings)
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

    return kernel


def short(name: str, ranking: str, strided: bool) -> Callable[..., int]:
    """`across` for whole slices, whose results go straight to where they belong.

    Positions must fit a key, so there are at most 127. `none` is the result if no element wins.
    Unless `last` is -1, results count back from it.
    """
    element = Element.parse(name)
    read, key = bits_reader(element, bool(strided)), key_function(element, ranking)
    vector, width, size = key_form(element), element.lanes, element.size
    bottom, read_settings = -(1 << (8 * element.key_size - 1)), settings_reader(element, ranking)
    transposes = bool(strided) and size in (4, 8) and element.kind != "c" and not element.swapped
    read_columns, columns = column_reader(size, width) if transposes else read, 16 // size

    def kernel(
        address: int, lanes: int, lane_stride: int, count: int, stride: int,
        none: int, last: int, params: int, result_stride: int, results: int,
    ) -> int:  # fmt: skip
        settings = read_settings(params)
        for lane in range(0, lanes, width):
            i = min(lane, lanes - width)  # The last vector overlaps its neighbour.
            at, j = address + i * lane_stride, 0
            best, row = splat(vector, bottom), splat(vector, none)
            if transposes:
                # Rows of adjacent elements: a few loads and shuffles replace many single loads.
                for line in range(0, width * count * size, 64):
                    prefetch(at + _PREFETCH_BYTES + line)
                while stride == size and j < count and count >= columns:
                    j = min(j, count - columns)  # Reading a column again changes nothing.
                    for column in read_columns(at + j * size, lane_stride):
                        candidate = key(column, settings)
                        row, best = select(candidate > best, j, row), larger(candidate, best)
                        j += 1
            current = splat(vector, j)
            for position in range(j, count):
                candidate = key(read(at + position * stride, lane_stride), settings)
                row, best = select(candidate > best, current, row), larger(candidate, best)
                current = current + 1
            if last >= 0:
                row = select(row < 0, row, last - row)
            scatter(results + i * result_stride, result_stride, width, convert(I64, row))
        return 0

    return kernel
