"""The driver that runs a search kernel over slices. It knows no element type."""

from collections.abc import Callable
from typing import Any

from nd4jops._engine.runtime.loops import find_group, find_position, strides
from nd4jops._engine.runtime.records import CONTEXT_BYTES, Context
from nd4jops._engine.runtime.signals import context_at, pause
from nd4jops._engine.search.job import (
    GROUP_MARKS,
    HAS_RESULTS,
    LOCK,
    MOST_LANES,
    SETTLED_AT,
    Search,
    Strips,
)
from nd4jops._engine.vectors import atomics
from nd4jops._engine.vectors.memory import call, inline, record, stack, stay_small, words
from nd4jops._engine.vectors.simd import form, splat, store

_I64X4 = form("i8", 4)
_STATE_BYTES = 8 * (MOST_LANES + 4)
_FIELDS = Search._fields + Strips._fields
_search_at, _SEARCH_BYTES = record(_FIELDS), 8 * len(_FIELDS)
# The context's status counts the groups that no later piece could change.
_SETTLED = 8 * Context._fields.index("status")


@inline
def _beats(key: int, index: int, best: int, best_index: int) -> bool:
    return (key > best) | ((key == best) & (index < best_index))


@inline
def _turned(index: int, last: int) -> int:
    """An index counted back from `last`, unless either is -1. Turning twice changes nothing."""
    return last - index if (index | last) >= 0 else index


@inline
def _join_strips(job: Any, keys: int, indices: int, lanes: int) -> None:
    """Leave each slice's best key and index where they would be with no strips."""
    strips, pitch, weight, none = job.number, job.strip_pitch, job.weight, job.no_index
    for lane in range(lanes):
        best, best_index = -job.top - 1, none
        for strip in range(strips):
            i = lane * job.slice_pitch + strip * pitch
            key, index = words(keys)[i], words(indices)[i]
            index += (job.first_weight + strip * weight) * (index != none)
            wins = _beats(key, index, best, best_index)
            best, best_index = key if wins else best, index if wins else best_index
        words(keys)[lane], words(indices)[lane] = best, best_index


@inline
def _merge_piece(job: Any, marks: int, context: int, bests: int, results: int, found: Any) -> bool:
    """Take in a piece that ends at `stop`. True if it is the first to settle every lane."""
    keys, indices, lanes, stop, last = found
    is_settled, stride, mark = job.in_order, words(strides(job.plan)[0])[1], words(marks)
    while atomics.claim(marks + 8 * LOCK, 1):
        pause(context)
    for i in range(lanes):
        key, index = words(keys)[i], words(indices)[i]
        best, result = words(bests + i * stride), words(results + i * stride)
        if not mark[HAS_RESULTS] or _beats(key, index, best[0], _turned(result[0], last)):
            best[0], result[0] = key, _turned(index, last)
        is_settled &= key == job.top
    earlier, mark[HAS_RESULTS] = mark[SETTLED_AT], 1
    if is_settled and not 0 < earlier < stop:
        mark[SETTLED_AT] = stop
    atomics.swap(marks + 8 * LOCK, 0)
    return bool(is_settled and not earlier)


@inline
def _search_piece(
    job: Any, group_at: int, lanes: int, start: int, stop: int, params: int, keys: int, indices: int
) -> None:
    """Leave the best key and index of each of a group's slices, among some positions."""
    run_at, run_strides, width = stack(32), words(strides(job.plan)[1]), lanes * job.number
    stride, weight, state = run_strides[0], run_strides[2], (params, keys, indices)
    for i in range(0, 8 * width, 32):
        store(keys + i, splat(_I64X4, -job.top - 1))
        store(indices + i, splat(_I64X4, job.no_index))
    while start < stop:
        run = find_position(job.plan, start, group_at, run_at)
        count, at, base = min(run, stop - start, job.block), words(run_at)[0], words(run_at)[2]
        mask = words(run_at)[3], job.mask_lane_stride, run_strides[3]
        call(job.kernel, (at, width, job.lane_stride, count, stride, base, weight, *state, *mask))
        if job.overhang and count == run:
            at += (count - 1) * stride + job.overhang
            base += (count - 1) * weight + job.overhang_weight
            mask = mask[0] + (count - 1) * mask[2] + job.mask_overhang, mask[1], 0
            call(job.kernel, (at, width, job.lane_stride, 1, 0, base, 0, *state, *mask))
        start += count
    if job.number > 1:
        _join_strips(job, keys, indices, lanes)


def task() -> Callable[..., int]:
    """One piece of some groups, for each op in turn while it is in the cache."""

    def search(address: int, number: int, thread: int) -> int:
        stay_small()
        keys, indices = stack(_STATE_BYTES), stack(_STATE_BYTES)
        origins, group_at = stack(32), stack(32)
        context, operands = context_at(address), words(address + CONTEXT_BYTES)
        ops, job = words(context.job)[0], _search_at(context.job + 8)
        start = first_group = 0
        if number:  # Division takes a tenth of a short call.
            tasks_in_piece = (job.groups - 1) // job.task_groups + 1
            start = number // tasks_in_piece * job.piece
            first_group = number % tasks_in_piece * job.task_groups
        stop = min(start + job.piece, job.length, context.length)
        for k in range(ops):
            job = _search_at(context.job + 8 + k * _SEARCH_BYTES)
            lane_strides, run_strides = strides(job.plan)
            result_stride, params = words(lane_strides)[1], context.params + job.settings
            last = context.length - 1 if job.is_backwards else -1
            words(origins)[0] = operands[0] + job.offset
            words(origins)[1], words(origins)[2] = job.result_offset, 0
            words(origins)[3] = operands[1] + job.mask_offset
            for group in range(first_group, min(first_group + job.task_groups, job.groups)):
                marks = context.marks + 8 * GROUP_MARKS * (k * job.groups + group)
                if job.key_bytes and 0 < atomics.read(marks + 8 * SETTLED_AT) <= start:
                    continue
                lanes = find_group(job.plan, group, origins, group_at)
                results = operands[2 + k] + words(group_at)[1]
                if job.selection:
                    piece = words(group_at)[0], words(group_at)[3], lanes, start, stop, last
                    out = operands[2], operands[3], words(group_at)[1] // 8, result_stride // 8
                    call(job.kernel, (job.selection, address, params, thread, *piece, *out))
                    continue
                if job.is_short:
                    slices = words(group_at)[0], lanes, job.lane_stride, stop, words(run_strides)[0]
                    none = min(job.no_index, 0)
                    mask = words(group_at)[3], job.mask_lane_stride, words(run_strides)[3]
                    call(job.kernel, (*slices, none, last, params, result_stride, results, *mask))
                    continue
                _search_piece(job, group_at, lanes, start, stop, params, keys, indices)
                if not job.key_bytes:
                    for i in range(lanes):
                        words(results + i * result_stride)[0] = _turned(words(indices)[i], last)
                    continue
                bests = context.scratch + k * job.key_bytes + words(group_at)[1]
                found = keys, indices, lanes, stop, last
                if _merge_piece(job, marks, address, bests, results, found):
                    atomics.add(address + _SETTLED, 1)
        # Every earlier piece has begun by now, so none is lost if this stops the work.
        return atomics.read(address + _SETTLED) == ops * job.groups

    return search
