"""The driver that runs an op's kernels over slices. It knows no op and no element type.

When a slice is cut into pieces, each needs the carry from the one before, so they take turns. To
keep the turns short, a piece is summarised beforehand, and its turn only moves the carry past the
summaries. The piece is scanned afterwards, while it is still in the cache.
"""

from collections.abc import Callable
from typing import Any

from nd4jops._engine.runtime.loops import find_group, strides
from nd4jops._engine.runtime.records import CONTEXT_BYTES, Watch
from nd4jops._engine.runtime.signals import context_at, python_at, wait_for_turn, watch_at
from nd4jops._engine.scan.contract import ADVANCE, CHAIN_BYTES, SCAN, SUMMARISE, Scan
from nd4jops._engine.scan.pieces import claim_pages, start_states, store_finals, take_piece
from nd4jops._engine.scan.runs import RUN_BYTES, run_at
from nd4jops._engine.scan.verifier import guess_and_verify
from nd4jops._engine.vectors import atomics
from nd4jops._engine.vectors.memory import call, copy_words, inline, record, stack, stay_small

_scan_at = record(Scan._fields)
_WATCH_BYTES = 8 * len(Watch._fields)


@inline
def _take_turn(job: Any, address: int, request: int, places: Any, piece: Any, turn: int) -> int:
    context, (group_at, carry, turns), (lanes, start, stop) = context_at(address), places, piece
    states, summaries = group_at + job.states_offset, group_at + job.summaries_offset
    # The first piece has nothing to wait for, and mostly nothing waits for the last.
    is_summarised = job.summary_size > 0 and start > 0 and (stop < context.length or job.finals > 0)
    if is_summarised:
        take_piece(job, request, group_at, piece, SUMMARISE, 0, summaries)

    wait_for_turn(turns, turn, address)
    status = context.status  # An earlier piece's failure, which leaves no carry.
    if status == 0:
        if start == 0:
            start_states(job, context.params, group_at, carry, lanes)
        if is_summarised:
            copy_words(states, carry, lanes * job.state_size)
            status = take_piece(job, request, group_at, piece, ADVANCE, carry, summaries)
        else:
            status = take_piece(job, request, group_at, piece, job.mode, carry, 0)
    if status < 0:
        context.status = status
    elif stop == context.length:
        store_finals(job, group_at, carry, lanes)
    atomics.add(turns, 1)

    if is_summarised and job.mode == SCAN:
        take_piece(job, request, group_at, piece, SCAN, states, summaries)
        claim_pages(job, request, group_at, start, stop)
    return status


@inline
def _take_task(job: Any, address: int, number: int, thread: int, watch: int) -> int:
    context, origins, request = context_at(address), address + CONTEXT_BYTES, stack(RUN_BYTES)
    group_at = context.scratch + job.carries * job.carry_bytes + thread * job.thread_bytes
    states, length, run = group_at + job.states_offset, context.length, run_at(request)
    run.operands = group_at + 8 * (job.moving + job.seeds + job.finals)
    run.lane_strides, run.strides = strides(job.plan)
    run.params, run.pitch, run.watch = context.params + 8 * job.state_size, job.pitch, watch
    run.staging, run.scratch, run.length = job.staging, group_at + job.staging_offset, length

    if job.pieces == 1:
        # Tasks that run together lie far apart, or they would wait for the same new page.
        first = (number % job.threads * job.thread_tasks + number // job.threads) * job.task_groups
        for group in range(first, min(first + job.task_groups, job.groups)):
            lanes = find_group(job.plan, group, origins, group_at)
            start_states(job, context.params, group_at, states, lanes)
            status = take_piece(job, request, group_at, (lanes, 0, length), job.mode, states, 0)
            if status < 0:
                return status
            store_finals(job, group_at, states, lanes)
        return 0

    # Tasks go round the carries. Each carry serves one group's pieces, and then another's.
    chain, turn = number % job.carries, number // job.carries
    group, start = turn // job.pieces * job.carries + chain, turn % job.pieces * job.piece
    if group >= job.groups:
        return 0
    piece = find_group(job.plan, group, origins, group_at), start, min(start + job.piece, length)
    if job.state_size == 0:  # There is no carry to wait for.
        return take_piece(job, request, group_at, piece, job.mode, states, 0)
    carry, marks = context.scratch + chain * job.carry_bytes, context.marks + chain * CHAIN_BYTES
    if job.verifies:
        return guess_and_verify(job, request, (group_at, carry, marks), piece, turn, thread)
    return _take_turn(job, address, request, (group_at, carry, marks), piece, turn)


def task() -> Callable[..., int]:
    def scan(address: int, number: int, thread: int) -> int:
        stay_small()
        context, at = context_at(address), stack(_WATCH_BYTES)
        job, python, watch = _scan_at(context.job), python_at(context.python), watch_at(at)
        outer_watch = outer_params = 0
        if job.turn:  # A signal's handler may make a call within a call.
            watch.context, watch.turn, watch.turns = address, job.turn, 0
            watch.is_guessing, watch.patience, watch.floor = job.is_guess, 0, 0
            outer_watch = call(python.get_local, (python.watch_key,))
            outer_params = call(python.get_local, (python.params_key,))
            call(python.set_local, (python.watch_key, at))
            call(python.set_local, (python.params_key, context.params + 8 * job.state_size))
        status = _take_task(job, address, number, thread, at)
        if outer_watch:
            call(python.set_local, (python.watch_key, outer_watch))
            call(python.set_local, (python.params_key, outer_params))
        return min(status, 0)

    return scan
