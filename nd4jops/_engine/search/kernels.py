"""Kernels that find the first largest key, straight from the array's memory.

A kernel takes `count` positions of `lanes` slices into each slice's best key and index so far.
Position j has the index `base + j * weight`. Equal keys go to the lower index, so blocks may come
in any order. Unless a kernel is `strided`, the elements of each vector that it reads are adjacent.
A `masked` one reads a mask beside the array, and gives the lowest key to what that leaves out.
"""

import functools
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
    masker,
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
from nd4jops._engine.vectors.strided import gather, scatter
from nd4jops._engine.vectors.transpose import column_reader

_I64X4, _FLAG = form("i8", 4), form("u1", 1)
_BLOCK_VECTORS = 128
_PREFETCH_VECTORS, _PREFETCH_BYTES = 64, 4096
# Rows read side by side when going across.
_DEPTH = 8
# Some CPUs cannot follow that many streams, so each row is fetched this far ahead. Unless its
# rows are wide and their elements adjacent, `across` fetches the next turn's rows instead.
_ROW_AHEAD_BYTES, _WIDE_BYTES = 1024, 8192
_SCRATCH_BYTES = MOST_KEY_BYTES + VECTOR_BYTES
_PADDED_BYTES = 2 * VECTOR_BYTES


@functools.cache
def key_reader(element: Element, ranking: str, strided: bool, masked: bool) -> Callable[..., Any]:
    """`keys_at(place, j, settings)`. A place is the address and step of the array and the mask."""
    read, key = bits_reader(element, bool(strided)), key_function(element, ranking)
    keep, bottom = masker(element, strided, masked), -(1 << (8 * element.key_size - 1))

    def keys_at(place: Any, j: int, settings: Any) -> Any:
        at, step, mask, mask_step = place
        found = key(read(at + j * step, step), settings)
        return keep(found, bottom, mask + j * mask_step, mask_step)

    return inline(keys_at)


@functools.cache
def float_reader(
    element: Element, strided: bool, masked: bool, squared: bool
) -> Callable[..., Any]:
    """`floats_at(place, j, kept_bits, flip)`: floats in the order of their keys, but for NaN."""
    read, keep = bits_reader(element, bool(strided), squared), masker(element, strided, masked)
    floats = form(f"f{element.key_size}", element.lanes)

    def floats_at(place: Any, j: int, kept_bits: Any, flip: Any) -> Any:
        at, step, mask, mask_step = place
        found = reinterpret(floats, (read(at + j * step, step) & kept_bits) ^ flip)
        return keep(found, -math.inf, mask + j * mask_step, mask_step)

    return inline(floats_at)


def _bulk_scanner(
    element: Element, ranking: str, strided: bool, masked: bool
) -> Callable[..., Any]:
    """`bulk(place, rounds, settings, best)` reads four vectors a round.

    It gives their largest keys, and whether those can be trusted.
    """
    # The square root is slow and keeps the order, so one for each block will do.
    is_squared = (element.kind, element.size, ranking) == ("c", 8, "value")
    vector, width, top = key_form(element), element.lanes, (1 << (8 * element.key_size - 1)) - 1
    keys_at = key_reader(element, ranking, strided, masked)

    @inline
    def fetch_ahead(place: Any, j: int) -> None:
        prefetch(place[0] + (j + _PREFETCH_VECTORS * width) * place[1])
        prefetch(place[0] + (j + (_PREFETCH_VECTORS + 2) * width) * place[1])
        if masked:
            prefetch(place[2] + (j + _PREFETCH_VECTORS * width) * place[3])

    def scan_keys(place: Any, rounds: int, settings: Any, best: int) -> Any:
        one = two = splat(vector, best)
        for j in range(0, rounds * 4 * width, 4 * width):
            fetch_ahead(place, j)
            a, b = keys_at(place, j, settings), keys_at(place, j + width, settings)
            c, d = keys_at(place, j + 2 * width, settings), keys_at(place, j + 3 * width, settings)
            one, two = larger(larger(a, b), one), larger(larger(c, d), two)
        return larger(one, two), True

    if not (is_squared or (element.kind == "f" and element.size > 2 and ranking == "value")):
        return inline(scan_keys)
    floats = form(f"f{element.key_size}", width)
    floats_at = float_reader(element, strided, masked, is_squared)

    def scan_floats(place: Any, rounds: int, settings: Any, best: int) -> Any:
        """The CPU's own maximum takes half the work of making keys, and passes over NaN."""
        kept, flip = settings[KEEP] | top, settings[FLIP]
        one = two = splat(floats, -math.inf)
        has_nan = one != one
        for j in range(0, rounds * 4 * width, 4 * width):
            fetch_ahead(place, j)
            a, b = floats_at(place, j, kept, flip), floats_at(place, j + width, kept, flip)
            c = floats_at(place, j + 2 * width, kept, flip)
            d = floats_at(place, j + 3 * width, kept, flip)
            one, two = larger(b, larger(a, one)), larger(d, larger(c, two))
            has_nan = has_nan | ((a != a) | (b != b)) | ((c != c) | (d != d))
        peak = simd.largest(larger(one, two))
        bits = reinterpret(vector, splat(floats, peak))
        size = bits & top
        if is_squared:
            size = reinterpret(vector, simd.square_root(reinterpret(floats, size)))
        nan_wins = mask_bits(has_nan & (settings[NAN_KEY] > 0)) != 0
        # -inf may stand for no number at all, and 0 for a subnormal if the CPU flushes those.
        is_unsure = nan_wins or (peak == -math.inf and best < -top) or (peak == 0 and best < 0)
        return select(bits < 0, 0 - size, size), not is_unsure

    return inline(scan_floats)


def along(name: str, ranking: str, strided: bool, masked: bool) -> Callable[..., int]:
    """Take each block's largest key with no branch, then look through the winning block alone."""
    element = Element.parse(name)
    vector, width, size = key_form(element), element.lanes, element.size
    top = (1 << (8 * element.key_size - 1)) - 1
    block, bulk = _BLOCK_VECTORS * width, _bulk_scanner(element, ranking, bool(strided), masked)
    single, read_settings = form("u1", size), settings_reader(element, ranking)
    keys_at = key_reader(element, ranking, strided, masked)

    def kernel(
        address: int, lanes: int, lane_stride: int, count: int, stride: int,
        base: int, weight: int, params: int, keys: int, indices: int,
        mask: int, mask_lane_stride: int, mask_stride: int,
    ) -> int:  # fmt: skip
        padded, padded_flags = stack(_PADDED_BYTES), stack(VECTOR_BYTES)
        settings = read_settings(params)
        for i in range(lanes):
            if words(keys)[i] == top and words(indices)[i] < base:
                continue
            at, length, step = address + i * lane_stride, count, stride
            flags, flag_step = mask + i * mask_lane_stride, mask_stride
            if count < width:  # Fill one vector by repeating the last element.
                for j in range(width):
                    store(padded + j * size, load(single, at + min(j, count - 1) * stride))
                    if masked:
                        store(padded_flags + j, load(_FLAG, flags + min(j, count - 1) * flag_step))
                at, length, step, flags, flag_step = padded, width, size, padded_flags, 1
            is_flipped, last = not strided and step < 0, length - width
            if is_flipped:
                at, flags = at + (width - 1) * step, flags + (width - 1) * flag_step
            place = at, step, flags, flag_step

            best, best_start = -top - 1, 0
            for start in range(0, length, block):
                j, stop = start, min(start + block, length)
                one, rounds = splat(vector, best), (stop - start) // (4 * width)
                if rounds:
                    first = at + j * step, step, flags + j * flag_step, flag_step
                    peaks, is_sure = bulk(first, rounds, settings, best)
                    if is_sure:
                        one, j = peaks, j + 4 * width * rounds
                while j < stop:  # The last vector overlaps its neighbour rather than overrun.
                    one = larger(keys_at(place, min(j, last), settings), one)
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
                hits = mask_bits(keys_at(place, j, settings) == best)
                if hits:
                    j += width - 1 - simd.highest_bit(hits) if is_flipped else simd.lowest_bit(hits)
                    index = base + j * weight
                    if best > words(keys)[i] or index < words(indices)[i]:
                        words(keys)[i], words(indices)[i] = best, index
                    break
        return 0

    return kernel


def across(name: str, ranking: str, strided: bool, masked: bool) -> Callable[..., int]:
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
    keep = masker(element, strided, masked)

    def kernel(
        address: int, lanes: int, lane_stride: int, count: int, stride: int,
        base: int, weight: int, params: int, keys: int, indices: int,
        mask: int, mask_lane_stride: int, mask_stride: int,
    ) -> int:  # fmt: skip
        bests, rows = stack(_SCRATCH_BYTES), stack(_SCRATCH_BYTES)
        depth, settings = count if count <= 4 * _DEPTH else _DEPTH, read_settings(params)
        is_wide = not strided and lanes * size >= _WIDE_BYTES
        ahead = _ROW_AHEAD_BYTES if is_wide else depth * stride
        mask_ahead = _ROW_AHEAD_BYTES // size if is_wide else depth * mask_stride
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
                        flags = mask + i * mask_lane_stride + j * mask_stride
                        prefetch(at + j * stride + ahead)
                        if masked:
                            prefetch(flags + mask_ahead)
                        candidate = keep(candidate, bottom, flags, mask_lane_stride)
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


def short(name: str, ranking: str, strided: bool, masked: bool) -> Callable[..., int]:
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
    # One number has a lane's flags for all the columns that are read together.
    keep, packed = masker(element, strided, masked), form(f"u{columns if transposes else 1}", width)

    def kernel(
        address: int, lanes: int, lane_stride: int, count: int, stride: int,
        none: int, last: int, params: int, result_stride: int, results: int,
        mask: int, mask_lane_stride: int, mask_stride: int,
    ) -> int:  # fmt: skip
        settings = read_settings(params)
        for lane in range(0, lanes, width):
            i = min(lane, lanes - width)  # The last vector overlaps its neighbour.
            at, j = address + i * lane_stride, 0
            best, row = splat(vector, bottom), splat(vector, none)
            flags = mask + i * mask_lane_stride
            if transposes:
                # Rows of adjacent elements: a few loads and shuffles replace many single loads.
                for line in range(0, width * count * size, 64):
                    prefetch(at + _PREFETCH_BYTES + line)
                are_adjacent = stride == size and (mask_stride == 1 or not masked)
                while are_adjacent and j < count and count >= columns:
                    j = min(j, count - columns)  # Reading a column again changes nothing.
                    if masked:
                        present = convert(
                            vector, gather(packed, flags + j, mask_lane_stride, width)
                        )
                    for column in read_columns(at + j * size, lane_stride):
                        candidate = key(column, settings)
                        if masked:
                            candidate = select(present & 0xFF != 0, candidate, bottom)
                            present = present >> 8
                        row, best = select(candidate > best, j, row), larger(candidate, best)
                        j += 1
            current = splat(vector, j)
            for position in range(j, count):
                candidate = key(read(at + position * stride, lane_stride), settings)
                at_flags = flags + position * mask_stride
                if not strided:
                    prefetch(at + position * stride + _ROW_AHEAD_BYTES)
                    if masked:
                        prefetch(at_flags + _ROW_AHEAD_BYTES // size)
                candidate = keep(candidate, bottom, at_flags, mask_lane_stride)
                row, best = select(candidate > best, current, row), larger(candidate, best)
                current = current + 1
            if last >= 0:
                row = select(row < 0, row, last - row)
            scatter(results + i * result_stride, result_stride, width, convert(I64, row))
        return 0

    return kernel
