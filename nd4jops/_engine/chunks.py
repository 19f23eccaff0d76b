"""A column that lies in several chunks, or has nulls: copied on all cores, or scanned in place."""

import bisect
import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._engine import calls, windowed
from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.operands import Operand, result
from nd4jops._engine.runtime.plan import ceil_div
from nd4jops._engine.runtime.records import pack
from nd4jops._engine.runtime.work import Runner, Work, runner
from nd4jops._ops.records import Extremum, Match, Monoid
from nd4jops._slices import Shape, Split
from nd4jops._user.recent import Recent

#: Values, and which of them are present unless all are.
Chunks = Sequence[tuple[Array, Array | None]]

_FILL_TASKS, _ALL_PRESENT = 8, np.ones(8, bool)
# A chunk is filled this much at a time, so that the scan finds it in the last-level cache.
_FILLED_BYTES = 1 << 22
_CALLS: Recent[calls.Call] = Recent(256)


def new_columns(shape: Shape, dtype: DType) -> Array:
    """A result in which each column's elements are adjacent."""
    return result(shape, dtype, tuple(range(1, len(shape) + 1))).make(shape, dtype)


def fill(values: Array, present: Array | None, filling: Any, out: Array, split: Split) -> Array:
    """Copy a chunk into `out`, of its type, with `filling` where it has no element."""
    bits, mask = np.array(filling, values.dtype), _ALL_PRESENT if present is None else present
    if values.itemsize not in (4, 8) or not all(a.flags.c_contiguous for a in (values, mask, out)):
        out[...] = values if present is None else np.where(present, values, bits)
        return out
    word, share = int(bits.view(f"i{values.itemsize}")), ceil_div(len(values), _FILL_TASKS)
    params = pack(len(values), share, word, present is not None)
    _filler(values.itemsize, split.threads)(params, values, mask, out)
    return out


@functools.cache
def _filler(size: int, threads: int | None) -> Runner:
    def plan(count: int) -> Work:
        task, count = kernel("vectors.filling.task", size), min(count, _FILL_TASKS)
        return Work(task.address, 0, _FILL_TASKS, count, count, 0, 0, task)

    return runner(plan, [Operand(k, 0, "", ()) for k in range(3)], 0, threads)


def cumulate(
    op: Monoid, chunks: Chunks, where: Array | None, out: Array, split: Split, **flags: bool
) -> None:
    """The flags are those of `calls.cumulation`. Integers with nulls must skip them."""

    def scan(x: Array, mask: Array | None, outs: list[Array], carry: calls.Carry) -> None:
        def make() -> calls.Call:
            return calls.cumulation(
                op, x, mask, None, outs[0], (0,), out.dtype, split, is_carried=True, **flags
            )

        call = _prepared((op, split, *flags.items()), (x, mask, *outs), make)
        call(op, x, mask, None, outs[0], carry)

    dtype = chunks[0][0].dtype
    filling = op.identity if dtype.kind in "biu" else _dtypes.gap(dtype)
    if dtype.kind in "biu" and not np.isfinite(filling):
        filling = None
    _scan(scan, chunks, where, [out], filling, flags["reverse"], split)


def run_winners(
    op: Extremum | Match, chunks: Chunks, where: Array | None, outs: list[Array], reverse: bool,
    split: Split,
) -> None:  # fmt: skip
    """The chunks may have nulls only if their type has NaN or NaT."""

    def scan(x: Array, mask: Array | None, outs: list[Array], carry: calls.Carry) -> None:
        arguments = x, mask, None, (outs[0], outs[1]), (0,), reverse, split
        make = functools.partial(calls.running, op, *arguments, is_carried=True)
        call = _prepared((op.key, reverse, split), (x, mask, *outs), make)
        call(op, x, None, mask, None, *outs, carry)

    dtype = chunks[0][0].dtype
    filling = None if dtype.kind in "biu" else _dtypes.gap(dtype)
    _scan(scan, chunks, where, outs, filling, reverse, split)


def run_windows(
    op: Extremum | Match, chunks: Chunks, where: Array | None, outs: list[Array], reverse: bool,
    split: Split, window: int,
) -> None:  # fmt: skip
    """As `run_winners`, on copies of spans that overlap by a window.

    They go against the order of scanning, so that each rewrites what the last got wrong there.
    """
    dtype, length = chunks[0][0].dtype, len(outs[0])
    starts = list(itertools.accumulate([len(values) for values, _ in chunks], initial=0))
    step = max(_FILLED_BYTES // dtype.itemsize, 2 * window)
    room = np.empty(min(step + window, length), dtype)
    filling = 0 if dtype.kind in "biu" else _dtypes.gap(dtype)
    for first in range(0, length, step)[:: 1 if reverse else -1]:
        low = max(first - window * (not reverse), 0)
        high = min(first + step + window * reverse, length)
        for k in range(bisect.bisect(starts, low) - 1, bisect.bisect_left(starts, high)):
            (values, present), start = chunks[k], max(low, starts[k])
            part = slice(start - starts[k], high - starts[k])
            mask = None if present is None else present[part]
            fill(values[part], mask, filling, room[start - low :][: len(values[part])], split)
        x, mask = room[: high - low], None if where is None else where[low:high]
        targets = outs[0][low:high], outs[1][low:high]
        options = (0,), reverse, split, window
        make = functools.partial(windowed.winners, op, x, mask, None, targets, *options)
        _prepared((op.key, options), (x, mask, *targets), make)(
            op, x, None, mask, None, *targets, low
        )


def _scan(
    scan: Callable[..., None], chunks: Chunks, where: Array | None, outs: list[Array],
    filling: Any, reverse: bool, split: Split,
) -> None:  # fmt: skip
    """A null becomes the `filling`, in the result's own memory if it can; or else is left out."""
    parts, start = [], 0
    for values, present in chunks:
        step = len(values) if present is None else _FILLED_BYTES // values.itemsize
        for at in range(0, len(values), step or 1):
            mask = None if present is None else present[at : at + step]
            parts.append((start + at, values[at : at + step], mask))
        start += len(values)
    carry = calls.Carry()
    for carry.origin, x, present in reversed(parts) if reverse else parts:
        place = slice(carry.origin, carry.origin + len(x))
        mask, targets = None if where is None else where[place], [out[place] for out in outs]
        if present is not None and filling is None:
            mask = present if mask is None else mask & present
        elif present is not None:
            room = targets[0] if targets[0].dtype == x.dtype else np.empty_like(x)
            x = fill(x, present, filling, room, split)
        scan(x, mask, targets, carry)


def _prepared(
    options: Hashable, arrays: Sequence[Array | None], make: Callable[[], calls.Call]
) -> calls.Call:
    layouts = [None if one is None else (one.dtype, one.shape, one.strides) for one in arrays]
    return _CALLS.get((options, *layouts), make)
