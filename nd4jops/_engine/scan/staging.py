"""Kernels that wrap an op's own, and hand it planes in place of the arrays.

They convert any element type, and give the op `resets`, `exclusive` and `where`. Their memory holds
a row of the planes' addresses, and then a plane for each operand.
"""

from collections.abc import Callable
from typing import Any

from nd4jops._engine.scan.contract import ADVANCE, FOLD, IS_STATE, SCAN, SUMMARISE, Staging
from nd4jops._engine.scan.runs import RUN_BYTES, RUN_WORDS, run_at
from nd4jops._engine.vectors.memory import (
    call,
    copy_words,
    doubles,
    inline,
    record,
    routine,
    stack,
    stay_small,
    words,
)
from nd4jops._engine.vectors.simd import (
    F64,
    I64,
    WIDTH,
    form,
    load,
    lowest_bit,
    mask_bits,
    select,
    splat,
    store,
)

_staging_at = record(Staging._fields)
_I64X16 = form("i8", 16)


@inline
def _first_plane(run: Any, stage: Any) -> int:
    return run.scratch + ((8 * (stage.inputs + stage.outputs) + 63) & -64)


@routine
def _aim(inner: Any, stage: Any, planes: int) -> None:
    """Make the planes a run's operands."""
    stay_small()
    inner.operands, inner.strides, inner.lane_strides = inner.scratch, stage.eights, stage.eights
    for k in range(stage.inputs + stage.outputs):
        words(inner.operands)[k] = planes + k * inner.pitch


@routine
def _move(
    run: Any, stage: Any, first: int, operands: int, planes: int, row: int, is_across: bool
) -> None:
    """Load or store some operands: a lane's block, or else every lane at position `row`."""
    stay_small()
    strides, count = (run.lane_strides, run.lanes) if is_across else (run.strides, run.count)
    for k in range(first, first + operands):
        at = words(run.operands)[k] + row * words(run.strides)[k]
        plane = planes + (k - first) * run.pitch
        call(words(stage.movers)[k], (at, words(strides)[k], plane, count))


@routine
def _load(run: Any, stage: Any, planes: int, row: int, is_across: bool) -> None:
    """Fill every plane but the outputs'. What the mask leaves out becomes neutral."""
    stay_small()
    own, extras = stage.inputs + stage.outputs, stage.has_resets + stage.restarts + stage.has_mask
    _move(run, stage, 0, stage.inputs, planes, row, is_across)
    _move(run, stage, own, extras, planes + own * run.pitch, row, is_across)
    mask = planes + (own + extras - 1) * run.pitch
    for k in range(stage.inputs * stage.has_mask):
        plane, neutral = planes + k * run.pitch, words(stage.neutral)[k]
        for i in range(0, 8 * (run.lanes if is_across else run.count), 8 * WIDTH):
            store(plane + i, select(load(I64, mask + i) != 0, load(I64, plane + i), neutral))


@inline
def _next_reset(flags: int, start: int, count: int) -> int:
    """The first flagged position from `start`, or one beyond any cut."""
    for j in range(start, count, 16):
        hits = mask_bits(load(_I64X16, flags + 8 * j) != 0)
        if hits:
            found = j + lowest_bit(hits)
            return found if found < count else count + 1
    return count + 1


@inline
def _add_offsets(run: Any, stage: Any, results: int, count: int) -> None:
    for k in range(stage.outputs * stage.has_offsets):
        offset = doubles(run.state)[stage.state_size - stage.outputs + k]
        for at in range(results + k * run.pitch, results + k * run.pitch + 8 * count, 8 * WIDTH):
            store(at, load(F64, at) + offset)


def along() -> Callable[..., int]:
    """Cut the block at its resets, and run the op on each segment."""

    def kernel(address: int) -> int:
        stay_small()
        run, inner_address = run_at(address), stack(RUN_BYTES)
        stage, inner = _staging_at(run.staging), run_at(inner_address)
        if run.mode == ADVANCE:
            return call(words(stage.kernels)[ADVANCE], (address,))
        copy_words(inner_address, address, RUN_WORDS)
        inputs, outputs, count, size = stage.inputs, stage.outputs, run.count, stage.state_size
        planes = _first_plane(run, stage)
        results, flags = planes + inputs * run.pitch, planes + (inputs + outputs) * run.pitch
        _load(run, stage, planes, 0, False)

        # An exclusive scan is the usual one moved on by one place, after the state's own outputs.
        is_scan = run.mode == SCAN
        shift = stage.exclusive if is_scan else 0
        start = searched = 0
        while True:
            cut = count + 1
            if stage.has_resets:
                searched = _next_reset(flags, searched, count) + 1
                cut = searched - 1 + stage.reset_lag
            stop, is_last = min(cut, count), cut > count
            if not is_last:
                inner.summary = 0  # It does not describe a segment.
            if stop > start and (is_scan or is_last):  # Only a scan needs what a reset cuts off.
                for k in range(shift * outputs):
                    words(results + k * run.pitch)[start - 1] = words(run.state)[k]
                _aim(inner, stage, planes + 8 * start)
                inner.count, inner.position = stop - start, run.position + start
                status = call(words(stage.kernels)[inner.mode], (inner_address,))
                if status < 0 or (status and not stage.has_resets):
                    return status
                _add_offsets(run, stage, results + 8 * (start - shift), stop - start)
            if is_last:
                break
            copy_words(run.state, run.params - 8 * size, size)
            for w in range(stage.restarts):
                words(run.state)[w] = words(flags + (1 + w) * run.pitch)[0]
            start, inner.mode = cut, SCAN if is_scan else FOLD
        if is_scan:
            _move(run, stage, inputs, outputs, results - 8 * shift, 0, False)
        return IS_STATE if run.mode == SUMMARISE and inner.mode == FOLD else 0

    return kernel


@routine
def _reset_lanes(run: Any, stage: Any, flags: int) -> None:
    stay_small()
    for w in range(stage.state_size):
        initial = splat(I64, words(run.params)[w - stage.state_size])
        for i in range(0, 8 * run.lanes, 8 * WIDTH):
            at = run.state + w * run.pitch + i
            if w < stage.restarts:
                initial = load(I64, flags + (1 + w) * run.pitch + i)
            store(at, select(load(I64, flags + i) != 0, initial, load(I64, at)))


@routine
def _store_row(run: Any, stage: Any, results: int, row: int) -> None:
    """Store every lane's outputs from its state."""
    stay_small()
    if stage.has_offsets:
        offsets = (stage.state_size - stage.outputs) * run.pitch
        for k in range(stage.outputs):
            for i in range(k * run.pitch, k * run.pitch + 8 * run.lanes, 8 * WIDTH):
                store(results + i, load(F64, run.state + i) + load(F64, run.state + offsets + i))
    planes = results if stage.has_offsets else run.state
    _move(run, stage, stage.inputs, stage.outputs, planes, row, True)


def across() -> Callable[..., int]:
    """Fold one position at a time, and take the outputs from the states."""

    def kernel(address: int) -> int:
        stay_small()
        run, inner_address = run_at(address), stack(RUN_BYTES)
        stage, inner = _staging_at(run.staging), run_at(inner_address)
        copy_words(inner_address, address, RUN_WORDS)
        inputs, outputs, planes = stage.inputs, stage.outputs, _first_plane(run, stage)
        results, flags = planes + inputs * run.pitch, planes + (inputs + outputs) * run.pitch
        _aim(inner, stage, planes)
        inner.mode, inner.count = FOLD, 1
        for row in range(run.count):
            _load(run, stage, planes, row, True)
            if stage.has_resets and not stage.reset_lag:
                _reset_lanes(run, stage, flags)
            if run.mode == SCAN and stage.exclusive:
                _store_row(run, stage, results, row)
            inner.position = run.position + row
            status = call(words(stage.kernels)[FOLD], (inner_address,))
            if status < 0:
                return status
            if run.mode == SCAN and not stage.exclusive:
                _store_row(run, stage, results, row)
            if stage.has_resets and stage.reset_lag:
                _reset_lanes(run, stage, flags)
        return 0

    return kernel
