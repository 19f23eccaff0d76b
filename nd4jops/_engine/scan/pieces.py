"""Take one piece of a group's slices through an op's kernels, block by block."""

from typing import Any

from nd4jops._engine.runtime.loops import find_position, strides
from nd4jops._engine.scan.contract import ADVANCE, FOLD, HUGE_PAGE, IS_STATE, SUMMARISE
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.vectors import atomics
from nd4jops._engine.vectors.memory import (
    call,
    copy_words,
    inline,
    opaque,
    routine,
    stack,
    stay_small,
    words,
)
from nd4jops._engine.vectors.simd import I64, WIDTH, splat, store

_VECTOR_BYTES = 8 * WIDTH


@routine
def start_states(job: Any, initial: int, group_at: int, states: int, lanes: int) -> None:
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
def store_finals(job: Any, group_at: int, states: int, lanes: int) -> None:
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
    """Run the kernel on one lane's block. The result is negative for a failure.

    The word after a summary is a flag, which keeps the kernel's result from SUMMARISE for ADVANCE
    to read. `is_new_summary` is false where an exact op's summary goes on from an earlier block.
    """
    run, size = run_at(address), job.state_size
    flag = words(run.summary + 8 * job.summary_size)
    if mode == SUMMARISE and job.verifies:
        flag[0] = _call(job, address, mode)
        if flag[0] == IS_STATE:
            copy_words(run.summary, run.state, size)
        return flag[0]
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
def take_piece(
    job: Any, address: int, group_at: int, piece: Any, mode: int, states: int, summaries: int
) -> int:
    """Gives a failure, or else the count of blocks whose result was not `IS_STATE`."""
    stay_small()
    lanes, start, stop = piece
    run, position, block, worked = run_at(address), start, job.block, 0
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
            worked += status != IS_STATE
            for k in range(job.moving):
                operands[k] += lane_strides[k]
        position += count
        if not job.is_exact:
            summaries += lanes * summary_bytes
    return worked


@inline
def claim_pages(job: Any, address: int, group_at: int, start: int, stop: int) -> None:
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
