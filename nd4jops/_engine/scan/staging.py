"""The driver kernels that run an op's `Steps` over slices. They know no op and no element type.

`origins` holds each operand's address. `scratch` holds two rows of addresses to work with, and
`planes` a plane for each operand. Going along, a lane's state is adjacent words; going across,
each word of the state is a plane.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._engine.runtime.loops import find_group, find_position, strides
from nd4jops._engine.runtime.records import Walk
from nd4jops._engine.vectors.memory import (
    call,
    copy_words,
    inline,
    record,
    routine,
    stay_small,
    words,
)
from nd4jops._engine.vectors.simd import form, load, lowest_bit, mask_bits, select, splat, store

walk_at = record(Walk._fields)
_I64X4, _I64X16 = form(np.int64, 4), form(np.int64, 16)

# What `_take_block` does with a block.
_SCAN, _FOLD, _SUMMARISE = range(3)


@inline
def run_addresses(job: Any, scratch: int) -> int:
    operands = job.inputs + job.outputs + job.has_resets + job.seeds
    return scratch + 8 * operands


@routine
def _move_block(
    job: Any, scratch: int, planes: int, lane: int, position: int, count: int, outwards: bool
) -> None:
    """Load one lane's inputs and resets, or store its outputs."""
    stay_small()
    found = run_addresses(job, scratch)
    inputs, results_end = job.inputs, job.inputs + job.outputs
    lane_strides, run_strides = strides(job.plan)
    done = 0
    while done < count:
        n = min(find_position(job.plan, position + done, scratch, found), count - done)
        for k in range(results_end + job.has_resets):
            if (inputs <= k < results_end) == outwards:
                at = words(found)[k] + lane * words(lane_strides)[k]
                plane = planes + k * job.pitch + 8 * done
                call(words(job.movers)[k], (at, words(run_strides)[k], plane, n))
        done += n


@inline
def _next_reset(flags: int, start: int, count: int) -> int:
    """The first flagged position from `start`, or one beyond any cut."""
    for j in range(start, count, 16):
        hits = mask_bits(load(_I64X16, flags + 8 * j) != 0)
        if hits:
            found = j + lowest_bit(hits)
            return found if found < count else count + 1
    return count + 1


@routine
def _take_block(
    job: Any, scratch: int, planes: int, state: int, lane: int, position: int, count: int, mode: int
) -> int:
    """Take one block into a state or summary. Returns a failure, or else whether it had a reset."""
    stay_small()
    pitch, lag, size = job.pitch, job.reset_lag, job.state_size
    _move_block(job, scratch, planes, lane, position, count, False)
    results = planes + job.inputs * pitch
    flags = results + job.outputs * pitch
    shift = job.exclusive if mode == _SCAN else 0
    start, searched, was_reset = 0, 0, 0
    while True:
        cut = count + 1
        if job.has_resets:
            searched = _next_reset(flags, searched, count) + 1
            cut = searched - 1 + lag
        stop = min(cut, count)
        # Only a scan needs what comes before the last reset.
        if stop > start and (mode == _SCAN or cut > count):
            for k in range(shift * job.outputs):
                words(results + k * pitch)[start - 1] = words(state)[k]
            step = job.summarise if mode == _SUMMARISE and not was_reset else job.along
            block = (state, planes + 8 * start, pitch, stop - start, position + start)
            status = call(step, (*block, job.params))
            if status < 0:
                return status
        if cut > count:
            break
        copy_words(state, job.initial, size)
        start, was_reset = cut, 1
    if mode == _SCAN:
        _move_block(job, scratch, planes - 8 * shift, lane, position, count, True)
    return was_reset


@routine
def move_state(job: Any, scratch: int, planes: int, state: int, lane: int, outwards: bool) -> None:
    """Start one lane's state from `initial` and its seeds, or store it to the outputs."""
    stay_small()
    first, count = job.inputs, job.outputs
    if not outwards:
        copy_words(state, job.initial, job.state_size)
        first, count = first + count + job.has_resets, job.seeds
    for w in range(count):
        at = words(scratch)[first + w] + lane * words(strides(job.plan)[0])[first + w]
        words(planes)[0] = words(state)[w]
        call(words(job.movers)[first + w], (at, 0, planes, 1))
        words(state)[w] = words(planes)[0]


def along() -> Callable[..., int]:
    """Run groups over a range of positions, lane by lane. Past position 0, `states` carry on."""

    def walk(
        job_address: int, origins: int, scratch: int, planes: int, states: int,
        summaries: int, first_group: int, last_group: int, start: int, stop: int, is_relay: int,
    ) -> int:  # fmt: skip
        stay_small()
        job = walk_at(job_address)
        block, mode = job.block, _FOLD if job.final else _SCAN
        for group in range(first_group, last_group):
            lanes = find_group(job.plan, group, origins, scratch)
            position = start
            while True:
                count = min(block - position % block, stop - position)
                for lane in range(lanes):
                    state = states + 8 * lane * job.state_size
                    if position == 0:
                        move_state(job, scratch, planes, state, lane, False)
                    status = _take_block(job, scratch, planes, state, lane, position, count, mode)
                    if status < 0:
                        return status
                    if job.final and position + count == job.length:
                        move_state(job, scratch, planes, state, lane, True)
                position += count
                if position >= stop:
                    break
        return 0

    return walk


def relay() -> Callable[..., int]:
    """Summarise one group's range, or, given `states`, move them past it by those summaries.

    A summary is followed by one word, set if it holds a reset and so is the state itself.
    """

    def walk(
        job_address: int, origins: int, scratch: int, planes: int, states: int,
        summaries: int, group: int, last_group: int, start: int, stop: int, is_relay: int,
    ) -> int:  # fmt: skip
        stay_small()
        job = walk_at(job_address)
        block, span, size = job.block, job.span, job.state_size
        mark = job.summary_size
        lanes = find_group(job.plan, group, origins, scratch)
        mode, position = _FOLD if states else _SUMMARISE, start
        while position < stop:
            count = min(block - position % block, stop - position)
            is_first = (position - start) % span == 0
            for lane in range(lanes):
                summary = summaries + 8 * (mark + 1) * ((position - start) // span * lanes + lane)
                state = states + 8 * lane * size if states else summary
                if not states:
                    if is_first:
                        copy_words(summary, job.initial, size)
                else:
                    if position == 0:
                        move_state(job, scratch, planes, state, lane, False)
                    if is_first and words(summary)[mark]:
                        copy_words(state, summary, size)
                    elif is_first:  # From here on the last word says "already taken".
                        words(summary)[mark] = call(job.advance, (state, summary, job.params))
                    if words(summary)[mark] < 0:
                        return words(summary)[mark]
                    if words(summary)[mark]:
                        continue
                status = _take_block(job, scratch, planes, state, lane, position, count, mode)
                if status < 0:
                    return status
                if not states:
                    words(summary)[mark] = status
            position += count
        return 0

    return walk


@routine
def _move_row(job: Any, addresses: int, first: int, count: int, planes: int, lanes: int) -> None:
    """Move one element of every lane, for `count` operands."""
    stay_small()
    lane_strides = words(strides(job.plan)[0])
    for k in range(first, first + count):
        plane = planes + (k - first) * job.pitch
        call(words(job.movers)[k], (words(addresses)[k], lane_strides[k], plane, lanes))


@routine
def _reset_lanes(job: Any, states: int, flags: int, lanes: int) -> None:
    """Restart the flagged lanes, or all of them if `flags` is 0."""
    stay_small()
    for w in range(job.state_size):
        initial = splat(_I64X4, words(job.initial)[w])
        for i in range(0, 8 * lanes, 32):
            at = states + w * job.pitch + i
            if flags:
                store(at, select(load(_I64X4, flags + i) != 0, initial, load(_I64X4, at)))
            else:
                store(at, initial)


@inline
def start_lanes(job: Any, scratch: int, states: int, lanes: int) -> None:
    """Start every lane's state from `initial` and its seeds."""
    _reset_lanes(job, states, 0, lanes)
    _move_row(job, scratch, job.inputs + job.outputs + job.has_resets, job.seeds, states, lanes)


@inline
def _take_row(job: Any, found: int, planes: int, states: int, lanes: int, position: int) -> int:
    inputs, outputs, has_resets, pitch = job.inputs, job.outputs, job.has_resets, job.pitch
    flags = planes + (inputs + outputs) * pitch
    _move_row(job, found, 0, inputs, planes, lanes)
    if has_resets:
        _move_row(job, found, inputs + outputs, has_resets, flags, lanes)
        if not job.reset_lag:
            _reset_lanes(job, states, flags, lanes)
    if job.exclusive:
        _move_row(job, found, inputs, outputs, states, lanes)
    row = (states, planes, pitch, lanes, position, job.params)
    status = call(job.across, row)
    if status < 0:
        return status
    if not (job.final or job.exclusive):
        _move_row(job, found, inputs, outputs, states, lanes)
    if has_resets and job.reset_lag:
        _reset_lanes(job, states, flags, lanes)
    return 0


def across() -> Callable[..., int]:
    """As `along`, but with every lane at each position."""

    def walk(
        job_address: int, origins: int, scratch: int, planes: int, states: int,
        summaries: int, first_group: int, last_group: int, start: int, stop: int, is_relay: int,
    ) -> int:  # fmt: skip
        stay_small()
        job = walk_at(job_address)
        found = run_addresses(job, scratch)
        plan, final = job.plan, job.final
        inputs, outputs, has_resets = job.inputs, job.outputs, job.has_resets
        run_strides = words(strides(plan)[1])
        for group in range(first_group, last_group):
            lanes = find_group(plan, group, origins, scratch)
            if start == 0:
                start_lanes(job, scratch, states, lanes)
            run = 0
            for position in range(start, stop):
                if run == 0:
                    run = find_position(plan, position, scratch, found)
                status = _take_row(job, found, planes, states, lanes, position)
                if status < 0:
                    return status
                for k in range(inputs + outputs + has_resets):
                    words(found)[k] += run_strides[k]
                run -= 1
            if final and stop == job.length:
                _move_row(job, scratch, inputs, outputs, states, lanes)
        return 0

    return walk
