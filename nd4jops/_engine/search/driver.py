"""The driver kernels that run a tile kernel of `search` over slices. They know no element type."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._engine.runtime.loops import find_group, find_position, strides
from nd4jops._engine.runtime.records import (
    ARRAY_DATA_OFFSET,
    GROUP_MARKS,
    MOST_SEARCH_LANES,
    Search,
    SearchContext,
    SearchOp,
)
from nd4jops._engine.vectors import atomics
from nd4jops._engine.vectors.memory import call, inline, record, stack, stay_small, words
from nd4jops._engine.vectors.simd import form, splat, store

_I64X4 = form(np.int64, 4)
_STATE_BYTES = 8 * (MOST_SEARCH_LANES + 4)
_LOCK, _HAS_RESULTS, _SETTLED_AT = range(GROUP_MARKS)
_search_at, _context_at, _op_at = (record(r._fields) for r in (Search, SearchContext, SearchOp))
_CONTEXT_BYTES, _OP_BYTES = 8 * len(SearchContext._fields), 8 * len(SearchOp._fields)
_UNSETTLED = 8 * SearchContext._fields.index("unsettled")


@inline
def _beats(key: int, index: int, best: int, best_index: int) -> bool:
    return (key > best) | ((key == best) & (index < best_index))


@inline
def _join_strands(job: Any, keys: int, indices: int, lanes: int) -> None:
    """Leave each lane's best sub-result where it would be with no strands."""
    strands, pitch, weight, none = job.strands, job.strand_pitch, job.strand_weight, job.no_index
    for lane in range(lanes):
        best, best_index = -job.top - 1, none
        for strand in range(strands):
            i = lane * job.lane_pitch + strand * pitch
            key, index = words(keys)[i], words(indices)[i]
            index += (job.first_weight + strand * weight) * (index != none)
            wins = _beats(key, index, best, best_index)
            best, best_index = key if wins else best, index if wins else best_index
        words(keys)[lane], words(indices)[lane] = best, best_index


@inline
def _merge_piece(
    job: Any, marks: int, pause: int, bests: int, results: int,
    keys: int, indices: int, lanes: int, stop: int,
) -> bool:  # fmt: skip
    """Take in a piece that ends at `stop`. True if it is the first to settle every lane."""
    is_settled, stride, mark = job.in_order, words(strides(job.plan)[0])[1], words(marks)
    while atomics.claim(marks + 8 * _LOCK, 1):
        call(pause, ())
    for i in range(lanes):
        key, index = words(keys)[i], words(indices)[i]
        best, result = words(bests + i * stride), words(results + i * stride)
        if not mark[_HAS_RESULTS] or _beats(key, index, best[0], result[0]):
            best[0], result[0] = key, index
        is_settled &= key == job.top
    earlier, mark[_HAS_RESULTS] = mark[_SETTLED_AT], 1
    if is_settled and not 0 < earlier < stop:
        mark[_SETTLED_AT] = stop
    atomics.swap(marks + 8 * _LOCK, 0)
    return bool(is_settled and not earlier)


def task() -> Callable[..., int]:
    """One piece of one batch of groups, for each op in turn, as a task for `crew`."""

    def search(context_address: int, number: int, seat: int) -> int:
        stay_small()
        keys, indices = stack(_STATE_BYTES), stack(_STATE_BYTES)
        origins, group_at, run_at = stack(24), stack(24), stack(24)
        context = _context_at(context_address)
        for k in range(context.ops):
            op = _op_at(context_address + _CONTEXT_BYTES + k * _OP_BYTES)
            job = _search_at(op.job)
            plan, top, batches = job.plan, job.top, (job.groups - 1) // job.batch + 1
            start, first_group = number // batches * job.piece, number % batches * job.batch
            stop = min(start + job.piece, job.length)
            lane_strides, run_strides = strides(plan)
            result_stride = words(lane_strides)[1]
            stride, weight = words(run_strides)[0], words(run_strides)[2]
            words(origins)[0] = context.array + job.offset
            words(origins)[1], words(origins)[2] = job.result_offset, 0
            for group in range(first_group, min(first_group + job.batch, job.groups)):
                marks = op.marks and context_address + op.marks + 8 * GROUP_MARKS * group
                if marks and 0 < atomics.read(marks + 8 * _SETTLED_AT) <= start:
                    continue
                lanes = find_group(plan, group, origins, group_at)
                results, width = op.results + words(group_at)[1], lanes * job.strands
                if job.is_short:
                    tile = (words(group_at)[0], lanes, job.tile_stride, stop, stride)
                    none = min(job.no_index, 0)
                    call(job.tile, (*tile, none, result_stride, job.params, 0, results))
                    continue
                for i in range(0, 8 * width, 32):
                    store(keys + i, splat(_I64X4, -top - 1))
                    store(indices + i, splat(_I64X4, job.no_index))
                position, state = start, (job.params, keys, indices)
                while position < stop:
                    run = find_position(plan, position, group_at, run_at)
                    count = min(run, stop - position, job.most_positions)
                    at, base = words(run_at)[0], words(run_at)[2]
                    tile = (at, width, job.tile_stride, count, stride)
                    call(job.tile, (*tile, base, weight, *state))
                    if job.overhang and count == run:
                        at += (count - 1) * stride + job.overhang
                        base += (count - 1) * weight + job.overhang_weight
                        call(job.tile, (at, width, job.tile_stride, 1, 0, base, 0, *state))
                    position += count
                if job.strands > 1:
                    _join_strands(job, keys, indices, lanes)
                if marks:
                    bests = op.keys + words(group_at)[1]
                    pause = context.pause
                    if _merge_piece(job, marks, pause, bests, results, keys, indices, lanes, stop):
                        atomics.add(context_address + _UNSETTLED, -1)
                    continue
                for i in range(lanes):
                    words(results + i * result_stride)[0] = words(indices)[i]
        return atomics.read(context_address + _UNSETTLED) == 0  # Earlier pieces have all begun.

    return search


def whole() -> Callable[..., int]:
    """The index in a contiguous NumPy array. Few arguments, since each costs Python 0.1 us."""

    def search(job_address: int, array: int, count: int) -> int:
        job, state = _search_at(job_address), stack(16)
        words(state)[0], words(state)[1] = -job.top - 1, job.no_index
        address = words(array + ARRAY_DATA_OFFSET)[0]
        stride = words(strides(job.plan)[1])[0]
        tile = (address, 1, 0, count, stride, 0, 1)
        call(job.tile, (*tile, job.params, state, state + 8))
        return words(state)[1]

    return search
