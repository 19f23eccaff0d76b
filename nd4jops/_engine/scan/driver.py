"""The driver that runs an op's kernels over slices. It knows no op and no element type.

When a slice is cut into pieces, each needs the carry from the one before, so they take turns. To
keep the turns short, a piece is summarised beforehand, and its turn only moves the carry past the
summaries. The piece is scanned afterwards, while it is still in the cache.
"""

from collections.abc import Callable
from typing import Any

from nd4jops._engine.runtime.launcher import context_at
from nd4jops._engine.runtime.loops import find_group, find_position, strides
from nd4jops._engine.runtime.records import CONTEXT_BYTES
from nd4jops._engine.scan.contract import ADVANCE, FOLD, HUGE_PAGE, IS_STATE, SCAN, SUMMARISE, Scan
from nd4jops._engine.scan.runs import RUN_BYTES, run_at
from nd4jops._engine.vectors import atomics
from nd4jops._engine.vectors.memory import (
    call,
    copy_words,
    inline,
    opaque,
    record,
    routine,
    stack,
    stay_small,
    words,
)
from nd4jops._engine.vectors.simd import I64, WIDTH, splat, store

_scan_at = record(Scan._fields)
_VECTOR_BYTES = 8 * WIDTH


@routine
def _start_states(job: Any, initial: int, group_at: int, states: int, lanes: int) -> None:
    stay_small()
    lane_strides, loaded = words(strides(job.plan)[0]), stack(_VECTOR_BYTES)
    for w in range(job.state_size):
        k, word, plane = job.moving + w, words(initial)[w], states + w * job.pitch
        if job.across and w < job.seeds:
            call(words(job.loaders)[w], (words(group_at)[k], lane_strides[k], plane, lanes))
        elif job.across:
            for i in range(0, lanes, WIDTH):
                store(plane + 8 * i, splat(I64, word))
        else:
            for i in range(lanes):
                if w < job.seeds:
                    seed = words(group_at)[k] + i * lane_strides[k]
                    call(words(job.loaders)[w], (seed, 0, loaded, 1))
                    word = words(loaded)[0]
                words(states)[i * job.state_size + w] = word


@routine
def _store_finals(job: Any, group_at: int, states: int, lanes: int) -> None:
    stay_small()
    word_pitch, lane_pitch = (job.pitch, 8) if job.across else (8, 8 * job.state_size)
    for w in range(job.finals):
        k = job.moving + job.seeds + w
        final, stride = words(group_at)[k], words(strides(job.plan)[0])[k]
        for i in range(lanes):
            words(final + i * stride)[0] = words(states + w * word_pitch + i * lane_pitch)[0]


@inline
def _call(job: Any, address: int, mode: int) -> int:
    run_at(address).mode = mode
    return call(words(job.kernels)[mode], (address,))


@inline
def _take_block(job: Any, address: int, mode: int, is_new_summary: bool) -> int:
    """One lane's block, with the upkeep of its summary. The result is negative for a failure."""
    run, size = run_at(address), job.state_size
    flag = words(run.summary + 8 * job.summary_size)
    if mode == SUMMARISE:
        run.state = run.summary
        if is_new_summary:
            copy_words(run.summary, run.params - 8 * size, size)
            flag[0] = 0
    elif mode == ADVANCE:
        # From here on, the flag says whether the state has passed all that the summary covers.
        if is_new_summary and flag[0] == IS_STATE:
            copy_words(run.state, run.summary, size)
        elif is_new_summary:
            flag[0] = _call(job, address, ADVANCE)
        if flag[0]:
            return flag[0]
        mode = FOLD
    status = _call(job, address, mode)
    if mode == SUMMARISE:
        flag[0] |= status
    return status


@routine
def _take_piece(
    job: Any, address: int, group_at: int, piece: Any, mode: int, states: int, summaries: int
) -> int:
    """Run a group's lanes over some positions, block by block. Returns a failure, or 0."""
    stay_small()
    lanes, start, stop = piece
    run, position, block = run_at(address), start, job.block
    operands, lane_strides = words(run.operands), words(run.lane_strides)
    summary_bytes = 8 * (job.summary_size + 1) if summaries else 0
    run.lanes = lanes if job.across else 1
    while position < stop:
        left_in_run = find_position(job.plan, position, group_at, run.operands)
        count = min(left_in_run, stop - position, block - (position & (block - 1)))
        for lane in range(1 if job.across else lanes):
            run.position, run.count = position, count
            run.state = states + 8 * lane * job.state_size
            run.summary = summaries + lane * summary_bytes
            status = _take_block(job, address, mode, position == start or not job.is_exact)
            if status < 0:
                return status
            for k in range(job.moving):
                operands[k] += lane_strides[k]
        position += count
        if not job.is_exact:
            summaries += lanes * summary_bytes
    return 0


@inline
def _claim_pages(job: Any, address: int, group_at: int, start: int, stop: int) -> None:
    """Touch the huge page, if any, that begins `lead` bytes after a piece's outputs.

    The system zeroes a new page for every thread that finds it missing, and keeps only one. A page
    holds several pieces, so threads would otherwise all arrive at it together.
    """
    run = run_at(address)
    left = find_position(job.plan, start, group_at, run.operands)
    for k in range(job.first_output, job.first_output + job.outputs):
        stride = words(run.strides)[k]
        ahead = job.lead // max(abs(stride), 1)
        first = words(run.operands)[k] + ahead * stride
        last = first + (stop - start) * stride
        if ahead + stop - start < left and first // HUGE_PAGE != last // HUGE_PAGE:
            atomics.add(last & -8, opaque(0))


def task() -> Callable[..., int]:
    def scan(address: int, number: int, thread: int) -> int:
        stay_small()
        context, origins = context_at(address), address + CONTEXT_BYTES
        job, length, request = _scan_at(context.job), context.length, stack(RUN_BYTES)
        group_at = context.scratch + job.carries * job.state_bytes + thread * job.thread_bytes
        states = group_at + job.states_offset

        run = run_at(request)
        run.operands = group_at + 8 * (job.moving + job.seeds + job.finals)
        run.lane_strides, run.strides = strides(job.plan)
        run.params, run.pitch = context.params + 8 * job.state_size, job.pitch
        run.staging, run.scratch, run.length = job.staging, states + job.state_bytes, length

        if job.pieces == 1:
            first = number * job.task_groups
            for group in range(first, min(first + job.task_groups, job.groups)):
                lanes = find_group(job.plan, group, origins, group_at)
                _start_states(job, context.params, group_at, states, lanes)
                status = _take_piece(
                    job, request, group_at, (lanes, 0, length), job.mode, states, 0
                )
                if status < 0:
                    return status
                _store_finals(job, group_at, states, lanes)
            return 0

        # Tasks go round the carries. Each carry serves one group's pieces, and then another's.
        chain, turn = number % job.carries, number // job.carries
        group, start = turn // job.pieces * job.carries + chain, turn % job.pieces * job.piece
        if group >= job.groups:
            return 0
        lanes, stop = find_group(job.plan, group, origins, group_at), min(start + job.piece, length)
        piece, summaries = (lanes, start, stop), group_at + job.summaries_offset
        carry, turns = context.scratch + chain * job.state_bytes, context.marks + 8 * chain

        # The first piece has nothing to wait for, and mostly nothing waits for the last.
        is_summarised = job.summary_size > 0 and start > 0 and (stop < length or job.finals > 0)
        if is_summarised:
            # A summary starts from a state that the plain loop never has, so a failure there
            # proves nothing. The piece is then run from its carry.
            is_summarised = _take_piece(job, request, group_at, piece, SUMMARISE, 0, summaries) == 0

        atomics.wait_until(turns, turn, context.pause)
        status = context.status  # An earlier piece's failure, which leaves no carry.
        if status == 0:
            if start == 0:
                _start_states(job, context.params, group_at, carry, lanes)
            if is_summarised:
                copy_words(states, carry, lanes * job.state_size)
                status = _take_piece(job, request, group_at, piece, ADVANCE, carry, summaries)
            else:
                status = _take_piece(job, request, group_at, piece, job.mode, carry, 0)
        if status < 0:
            context.status = status
        elif stop == length:
            _store_finals(job, group_at, carry, lanes)
        atomics.add(turns, 1)

        if status == 0 and is_summarised and job.mode == SCAN:
            status = _take_piece(job, request, group_at, piece, SCAN, states, summaries)
            _claim_pages(job, request, group_at, start, stop)
        return status

    return scan
