"""The driver kernels that run an op's `Steps` over slices. They know no op and no element type.

`scratch` holds two rows of operand addresses and then, from `planes`, a plane for each operand.
Going along, a lane's state is adjacent words; going across, each word of the state is a plane.
"""

from collections.abc import Callable

import numpy as np

from nd4jops._kernels.jobs import Walk
from nd4jops._kernels.loops import find_group, find_position, strides
from nd4jops._kernels.memory import call, inline, routine, words
from nd4jops._kernels.simd import form, load, lowest_bit, mask_bits, select, splat, store

_F = Walk(*range(len(Walk._fields)))
_I64X4, _I64X16 = form(np.int64, 4), form(np.int64, 16)

# What `_take_block` does with a block.
_SCAN, _FOLD, _SUMMARISE = range(3)


@inline
def _copy(destination: int, source: int, count: int) -> None:
    for w in range(count):
        words(destination)[w] = words(source)[w]


@inline
def _run_addresses(job: int, scratch: int) -> int:
    field = words(job)
    operands = field[_F.inputs] + field[_F.outputs] + field[_F.has_resets] + field[_F.seeds]
    return scratch + 8 * operands  # type: ignore[no-any-return]


@routine
def _move_block(
    job: int, scratch: int, planes: int, lane: int, position: int, count: int, outwards: bool
) -> None:
    """Load one lane's inputs and resets, or store its outputs."""
    field, found = words(job), _run_addresses(job, scratch)
    inputs, results_end = field[_F.inputs], field[_F.inputs] + field[_F.outputs]
    lane_strides, run_strides = strides(field[_F.plan])
    done = 0
    while done < count:
        n = min(find_position(field[_F.plan], position + done, scratch, found), count - done)
        for k in range(results_end + field[_F.has_resets]):
            if (inputs <= k < results_end) == outwards:
                at = words(found)[k] + lane * words(lane_strides)[k]
                plane = planes + k * field[_F.pitch] + 8 * done
                call(words(field[_F.movers])[k], (at, words(run_strides)[k], plane, n))
        done += n


@inline
def _next_reset(flags: int, start: int, count: int) -> int:
    """The first flagged position from `start`, or one beyond any cut."""
    for j in range(start, count, 16):
        hits = mask_bits(load(_I64X16, flags + 8 * j) != 0)
        if hits:
            found = j + lowest_bit(hits)
            return found if found < count else count + 1  # type: ignore[no-any-return]
    return count + 1


@routine
def _take_block(
    job: int, scratch: int, planes: int, state: int, lane: int, position: int, count: int, mode: int
) -> int:
    """Take one block into a state or summary. Returns a failure, or else whether it had a reset."""
    field = words(job)
    pitch, lag, size = field[_F.pitch], field[_F.reset_lag], field[_F.state_size]
    _move_block(job, scratch, planes, lane, position, count, False)
    results = planes + field[_F.inputs] * pitch
    flags = results + field[_F.outputs] * pitch
    shift = field[_F.exclusive] if mode == _SCAN else 0
    start, searched, was_reset = 0, 0, 0
    while True:
        cut = count + 1
        if field[_F.has_resets]:
            searched = _next_reset(flags, searched, count) + 1
            cut = searched - 1 + lag
        stop = min(cut, count)
        # Only a scan needs what comes before the last reset.
        if stop > start and (mode == _SCAN or cut > count):
            for k in range(shift * field[_F.outputs]):
                words(results + k * pitch)[start - 1] = words(state)[k]
            step = field[_F.summarise if mode == _SUMMARISE and not was_reset else _F.along]
            block = (state, planes + 8 * start, pitch, stop - start, position + start)
            status = call(step, (*block, field[_F.params]))
            if status < 0:
                return status  # type: ignore[no-any-return]
        if cut > count:
            break
        _copy(state, field[_F.initial], size)
        start, was_reset = cut, 1
    if mode == _SCAN:
        _move_block(job, scratch, planes - 8 * shift, lane, position, count, True)
    return was_reset


@routine
def _move_state(job: int, scratch: int, planes: int, state: int, lane: int, outwards: bool) -> None:
    """Start one lane's state from `initial` and its seeds, or store it to the outputs."""
    field = words(job)
    first, count = field[_F.inputs], field[_F.outputs]
    if not outwards:
        _copy(state, field[_F.initial], field[_F.state_size])
        first, count = first + count + field[_F.has_resets], field[_F.seeds]
    for w in range(count):
        at = words(scratch)[first + w] + lane * words(strides(field[_F.plan])[0])[first + w]
        words(planes)[0] = words(state)[w]
        call(words(field[_F.movers])[first + w], (at, 0, planes, 1))
        words(state)[w] = words(planes)[0]


def along() -> Callable[..., int]:
    """Run groups over a range of positions, lane by lane. Past position 0, `states` carry on."""

    def walk(
        job: int, scratch: int, planes: int, states: int,
        first_group: int, last_group: int, start: int, stop: int,
    ) -> int:  # fmt: skip
        field = words(job)
        block, mode = field[_F.block], _FOLD if field[_F.final] else _SCAN
        for group in range(first_group, last_group):
            lanes = find_group(field[_F.plan], group, field[_F.origins], scratch)
            position = start
            while True:
                count = min(block - position % block, stop - position)
                for lane in range(lanes):
                    state = states + 8 * lane * field[_F.state_size]
                    if position == 0:
                        _move_state(job, scratch, planes, state, lane, False)
                    status = _take_block(job, scratch, planes, state, lane, position, count, mode)
                    if status < 0:
                        return status
                    if field[_F.final] and position + count == field[_F.length]:
                        _move_state(job, scratch, planes, state, lane, True)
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
        job: int, scratch: int, planes: int, states: int,
        summaries: int, group: int, start: int, stop: int,
    ) -> int:  # fmt: skip
        field = words(job)
        block, span, size = field[_F.block], field[_F.span], field[_F.state_size]
        lanes = find_group(field[_F.plan], group, field[_F.origins], scratch)
        mode, position = _FOLD if states else _SUMMARISE, start
        while position < stop:
            count = min(block - position % block, stop - position)
            is_first = (position - start) % span == 0
            for lane in range(lanes):
                summary = summaries + 8 * (size + 1) * ((position - start) // span * lanes + lane)
                state = states + 8 * lane * size if states else summary
                if not states:
                    if is_first:
                        _copy(summary, field[_F.initial], size)
                else:
                    if position == 0:
                        _move_state(job, scratch, planes, state, lane, False)
                    if is_first and words(summary)[size]:
                        _copy(state, summary, size)
                    elif is_first:  # From here on the last word says "already taken".
                        words(summary)[size] = call(
                            field[_F.advance], (state, summary, field[_F.params])
                        )
                    if words(summary)[size] < 0:
                        return words(summary)[size]  # type: ignore[no-any-return]
                    if words(summary)[size]:
                        continue
                status = _take_block(job, scratch, planes, state, lane, position, count, mode)
                if status < 0:
                    return status
                if not states:
                    words(summary)[size] = status
            position += count
        return 0

    return walk


@routine
def _move_row(job: int, addresses: int, first: int, count: int, planes: int, lanes: int) -> None:
    """Move one element of every lane, for `count` operands."""
    field = words(job)
    lane_strides = words(strides(field[_F.plan])[0])
    for k in range(first, first + count):
        plane = planes + (k - first) * field[_F.pitch]
        call(words(field[_F.movers])[k], (words(addresses)[k], lane_strides[k], plane, lanes))


@routine
def _reset_lanes(job: int, states: int, flags: int, lanes: int) -> None:
    """Restart the flagged lanes, or all of them if `flags` is 0."""
    field = words(job)
    for w in range(field[_F.state_size]):
        initial = splat(_I64X4, words(field[_F.initial])[w])
        for i in range(0, 8 * lanes, 32):
            at = states + w * field[_F.pitch] + i
            if flags:
                store(at, select(load(_I64X4, flags + i) != 0, initial, load(_I64X4, at)))
            else:
                store(at, initial)


def across() -> Callable[..., int]:
    """As `along`, but with every lane at each position."""

    def walk(
        job: int, scratch: int, planes: int, states: int,
        first_group: int, last_group: int, start: int, stop: int,
    ) -> int:  # fmt: skip
        field, found = words(job), _run_addresses(job, scratch)
        plan, pitch, final = field[_F.plan], field[_F.pitch], field[_F.final]
        inputs, outputs, has_resets = field[_F.inputs], field[_F.outputs], field[_F.has_resets]
        flags, run_strides = planes + (inputs + outputs) * pitch, words(strides(plan)[1])
        for group in range(first_group, last_group):
            lanes = find_group(plan, group, field[_F.origins], scratch)
            if start == 0:
                _reset_lanes(job, states, 0, lanes)
                _move_row(
                    job, scratch, inputs + outputs + has_resets, field[_F.seeds], states, lanes
                )
            run = 0
            for position in range(start, stop):
                if run == 0:
                    run = find_position(plan, position, scratch, found)
                _move_row(job, found, 0, inputs, planes, lanes)
                if has_resets:
                    _move_row(job, found, inputs + outputs, has_resets, flags, lanes)
                    if not field[_F.reset_lag]:
                        _reset_lanes(job, states, flags, lanes)
                if field[_F.exclusive]:
                    _move_row(job, found, inputs, outputs, states, lanes)
                row = (states, planes, pitch, lanes, position, field[_F.params])
                status = call(field[_F.across], row)
                if status < 0:
                    return status  # type: ignore[no-any-return]
                if not (final or field[_F.exclusive]):
                    _move_row(job, found, inputs, outputs, states, lanes)
                if has_resets and field[_F.reset_lag]:
                    _reset_lanes(job, states, flags, lanes)
                for k in range(inputs + outputs + has_resets):
                    words(found)[k] += run_strides[k]
                run -= 1
            if final and stop == field[_F.length]:
                _move_row(job, scratch, inputs, outputs, states, lanes)
        return 0

    return walk
