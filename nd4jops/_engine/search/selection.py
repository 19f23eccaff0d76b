"""Kernels that find the k best elements of each slice, in order. They know no element type.

They collect the keys that reach a floor, and sort those. The floor comes from `candidates.peaks`:
if k slots each hold a key that high, no lower one is among the best. Where k entries would not fit
the scratch, the positions are first dealt into the results by their keys' highest digit.

They call one another through pointers, since Numba optimises a routine again in each caller.
"""

from collections.abc import Callable
from typing import Any

from nd4jops._engine.runtime.signals import context_at, is_interrupted
from nd4jops._engine.search.candidates import walk_at
from nd4jops._engine.search.job import LINE_BYTES, NO_VALUE_AT, Selection, Walk
from nd4jops._engine.search.ordering import copy_entries, digit_of, make_offsets, minus, shift_for
from nd4jops._engine.vectors.memory import (
    call,
    inline,
    opaque,
    prefetch,
    record,
    routine,
    stack,
    stay_small,
    words,
)
from nd4jops._engine.vectors.simd import form, highest_bit, load, store

_selection_at, _WALK_BYTES = record(Selection._fields), 8 * len(Walk._fields)
_ONE, _TWO, _FOUR, _EIGHT, _SIXTEEN = (form("u1", size) for size in (1, 2, 4, 8, 16))
# So many entries stay in the first-level cache.
_BATCH = 1024
_FETCHED_AHEAD = 32


def select() -> Callable[..., int]:
    """Take one piece of `lanes` slices, whose results' numbers start at `row` and go by `step`."""

    def kernel(
        selection: int, context: int, params: int, thread: int, at: int, mask: int, lanes: int,
        start: int, stop: int, last: int, indices: int, values: int, row: int, step: int,
    ) -> int:  # fmt: skip
        stay_small()
        job, address = _selection_at(selection), stack(_WALK_BYTES)
        walk, length, piece = walk_at(address), context_at(context).length, start // job.piece
        own, is_last = (0, job.k), job.shares == 1 or stop == length
        if job.shares > 1:  # Each takes all the positions, and fills a part of the results.
            part = min(job.k, length) // job.shares
            own = piece * part, job.k if is_last else (piece + 1) * part
            start, stop, piece = 0, length, 0
        walk.selection, walk.context, walk.params = selection, context, params
        walk.entries = context_at(context).scratch + thread * job.scratch_bytes
        walk.stride, walk.mask_stride = job.stride, job.mask_stride
        walk.first, walk.stop, walk.last, k = start, stop, last, min(job.k, stop - start)
        for i in range(lanes):
            slot = ((row + i * step) * job.pieces + piece) * job.k
            walk.at, walk.mask = at + i * job.lane_stride, mask + i * job.mask_lane_stride
            if job.tile_pitch:
                width = LINE_BYTES // job.size
                tile = walk.entries + job.scratch_bytes - width * job.tile_pitch - start * job.size
                if i % width == 0:
                    _copy_tile(job, walk.at, min(lanes - i, width), start, stop, tile)
                walk.at, walk.stride = tile + i % width * job.tile_pitch, job.size
            walk.indices, walk.values = indices + 8 * slot, values + job.size * slot
            walk.start, walk.low, walk.high, walk.waiting = start, job.floor, job.top, -1
            if job.deal:
                found = call(job.deal, (address, job.floor, job.top, 0, k, *own))
            else:
                found = call(job.take_best, (address, 0, k))
            while walk.waiting >= 0 and not context_at(context).is_interrupted:
                first, note = walk.waiting, words(walk.indices + 8 * walk.waiting)
                low, high, end, walk.waiting = note[0], note[1], note[2], note[3]
                call(job.deal, (address, low, high, first, end, first, end))
            for j in range(found, job.k * is_last):
                words(walk.indices)[j] = opaque(-1)
                _copy_element(params + NO_VALUE_AT, walk.values + j * job.size, job.size)
        return 0

    return kernel


@routine
def _copy_tile(job: Any, at: int, lanes: int, start: int, stop: int, tile: int) -> None:
    stride, lane_stride, size, pitch = job.stride, job.lane_stride, job.size, job.tile_pitch
    for j in range(start, stop):
        ahead = at + (j + _FETCHED_AHEAD // 4) * stride
        prefetch(ahead)
        prefetch(ahead + (lanes - 1) * lane_stride)
        for i in range(lanes):
            _copy_element(at + j * stride + i * lane_stride, tile + i * pitch + j * size, size)


def take_best() -> Callable[..., int]:
    """Write the walk's k best from a slot on. It returns how many there were."""

    def kernel(address: int, slot: int, k: int) -> int:
        stay_small()
        walk, count = walk_at(address), 0
        job = _selection_at(walk.selection)
        entries, ordered, pitch = walk.entries, walk.entries + 2 * job.pitch, job.pitch
        # To look beyond about 16 * sqrt(k * length) costs more than the candidates that it spares.
        root = 1 << (highest_bit(k) + highest_bit(walk.stop - walk.start) + 2) // 2
        seen, look = walk.start, min(walk.start + 16 * root, walk.stop)
        slots = (2 * k + job.lanes - 1) & -job.lanes
        while True:
            free, has_room = entries + 8 * count, count + slots <= job.room
            if seen < look and 2 * slots <= look - walk.start and has_room and walk.high == job.top:
                call(job.peaks, (address, look, slots, free))
                call(job.order, (free, ordered, pitch, slots, k - 1, k))
                walk.low = max(walk.low, words(ordered)[k - 1])
            count += call(job.collect, (address, job.room - count, free, free + pitch))
            is_done = walk.start >= walk.stop
            call(job.order, (entries, ordered, pitch, count, 0 if is_done else k - 1, k))
            if is_done:
                return call(job.write, (address, ordered + pitch, min(count, k), slot, walk.last))
            # The list is full, so what was seen is no fair sample, as in sorted data.
            count, seen, look = k, look, walk.stop
            copy_entries(ordered, entries, pitch, k)
            if words(entries)[k - 1] == walk.high:
                walk.start = walk.stop
            else:
                walk.low = max(walk.low, words(entries)[k - 1] + 1)

    return kernel


def write() -> Callable[..., int]:
    """Fill results from a slot on. Unless `last` is -1, the indices count back from it."""

    def kernel(address: int, positions: int, count: int, slot: int, last: int) -> int:
        walk = walk_at(address)
        at, stride, size = walk.at, walk.stride, _selection_at(walk.selection).size
        indices, values = words(walk.indices + 8 * slot), walk.values + slot * size
        highest = walk.stop - 1
        for i in range(count):
            prefetch(at + words(positions)[min(i + _FETCHED_AHEAD, count - 1)] * stride)
            # A slot may have been left unfilled, if another thread has changed x meanwhile.
            position = min(max(words(positions)[i], 0), highest)
            _copy_element(at + position * stride, values + i * size, size)
            indices[i] = last - position if last >= 0 else position
        return count

    return kernel


@inline
def _copy_element(source: int, target: int, size: int) -> None:
    if size == 4:
        store(target, load(_FOUR, source))
    elif size == 8:
        store(target, load(_EIGHT, source))
    elif size == 2:
        store(target, load(_TWO, source))
    elif size == 1:
        store(target, load(_ONE, source))
    else:
        store(target, load(_SIXTEEN, source))


def deal() -> Callable[..., int]:
    """Fill more slots than the scratch has room for, with the best keys in a range.

    It takes the buckets that start among its own slots, and returns where all of them end.
    """

    def kernel(
        address: int, low: int, high: int, start: int, stop: int, own_start: int, own_stop: int
    ) -> int:
        stay_small()
        walk = walk_at(address)
        job, context = _selection_at(walk.selection), walk.context
        keys, positions = words(walk.entries), words(walk.entries + job.pitch)
        batch = address, min(_BATCH, job.room), walk.entries, walk.entries + job.pitch
        ends, indices, bins = (
            words(walk.entries + 4 * job.pitch),
            words(walk.indices),
            1 << job.bits,
        )
        while True:
            for digit in range(bins + 1):
                ends[digit] = opaque(0)
            walk.start, walk.low, walk.high = walk.first, low, high
            least, most, shift = high, low, shift_for(low, high, job.bits)
            while walk.start < walk.stop and not is_interrupted(context):
                count = call(job.collect, batch)
                lowest, highest = _span(walk.entries, count, high, low)
                least, most = min(least, lowest), max(most, highest)
                if digit_of(lowest, high, shift) == digit_of(highest, high, shift):
                    ends[digit_of(lowest, high, shift)] += count  # As in sorted data.
                    continue
                for i in range(count):
                    ends[digit_of(keys[i], high, shift)] += 1
            if least > most or shift_for(least, most, job.bits) + 3 >= shift:
                break
            low, high = least, most  # The keys fill too few of the buckets.
        make_offsets(walk.entries + 4 * job.pitch, bins + 1, start)
        found, digit, cut = min(stop, ends[bins]), 0, -1
        while ends[cut + 1] < min(found, own_stop):
            digit, cut = digit + (ends[cut + 1] < own_start), cut + 1
        if digit > cut:
            return found

        start, stop = ends[digit], min(ends[cut + 1], found)
        walk.start, walk.low = walk.first, _bucket_floor(low, high, shift, cut)
        walk.high = minus(high, digit << shift)
        while walk.start < walk.stop and not is_interrupted(context):
            for i in range(call(job.collect, batch)):
                bucket = digit_of(keys[i], high, shift)
                slot, ends[bucket] = ends[bucket], ends[bucket] + 1
                if slot < stop:
                    indices[slot] = positions[i]

        while digit <= cut and not is_interrupted(context):
            while digit < cut and ends[digit + 1] <= min(start + batch[1], stop):
                digit += 1
            end, slots = min(ends[digit], stop), walk.indices + 8 * start
            walk.low = _bucket_floor(low, high, shift, digit)
            walk.start, walk.high = walk.first, minus(high, digit << shift)
            if not shift:  # A bucket's keys are equal.
                call(job.write, (address, slots, end - start, start, walk.last))
            elif end - start <= job.room and end == ends[digit]:
                _sort_slots(job, address, start, end - start)
            elif end - start <= job.most:
                call(job.take_best, (address, start, end - start))
            else:  # It waits to be dealt again, and is noted in its own slots.
                note = words(slots)
                note[0], note[1], note[2], note[3] = walk.low, walk.high, end, walk.waiting
                walk.waiting = start
            start, digit = end, digit + 1
        return found

    return kernel


@routine
def _span(keys: int, count: int, lowest: int, highest: int) -> tuple[int, int]:
    for i in range(count):
        lowest, highest = min(lowest, words(keys)[i]), max(highest, words(keys)[i])
    return lowest, highest


@inline
def _bucket_floor(low: int, high: int, shift: int, digit: int) -> Any:
    return low if digit == digit_of(low, high, shift) else minus(high, (digit + 1) << shift) + 1


@inline
def _sort_slots(job: Any, address: int, start: int, count: int) -> None:
    """Put in order some slots of the results, which hold positions."""
    walk, other, pitch = walk_at(address), stack(_WALK_BYTES), job.pitch
    entries, positions, copy = walk.entries, walk.indices + 8 * start, walk_at(other)
    call(job.write, (address, positions, count, start, -1))
    copy.at, copy.stride, copy.params = walk.values + start * job.size, job.size, walk.params
    copy.start, copy.stop, copy.low, copy.high = 0, count, -job.top - 1, job.top
    if count > 0:
        call(job.collect_adjacent, (other, count, entries, entries + pitch))
    for i in range(count):
        words(entries + pitch)[i] = words(positions)[i]
    call(job.order, (entries, entries + 2 * pitch, pitch, count, 0, count))
    call(job.write, (address, entries + 3 * pitch, count, start, walk.last))
