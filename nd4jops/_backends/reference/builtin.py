"""The built-ins, one element at a time."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Cumulation, Recurrence
from nd4jops._backends.reference.slices import from_rows, scan_order, to_rows
from nd4jops._dtypes import Array
from nd4jops._ops.records import Extremum, Match
from nd4jops._ops.winners import no_value, winning_values
from nd4jops._slices import kept_shape

_COMBINE: dict[str, Callable[[Any, Any], Any]] = {
    "cumsum": operator.add,
    "cumprod": operator.mul,
    "logcumsumexp": np.logaddexp,
}


def reduce(op: Extremum | Match, x: Array, axes: tuple[int, ...]) -> tuple[Array, Array]:
    winners = []
    for row in to_rows(x, axes):
        running = [-1, *_running_winner(op, row, range(len(row)))]
        winners.append(running[-1])
    index = np.array(winners, np.int64).reshape(kept_shape(x.shape, axes))
    return winning_values(op, x, axes, index), index


def index_scan(
    op: Extremum | Match, x: Array, axes: tuple[int, ...], reverse: bool
) -> tuple[Array, Array]:
    rows = to_rows(x, axes).astype(_dtypes.native(x.dtype))
    index = np.empty(rows.shape, np.int64)
    order = scan_order(rows.shape[1], reverse)
    for row, winners in zip(rows, index, strict=True):
        winners[list(order)] = list(_running_winner(op, row, order))
    values = np.take_along_axis(rows, index, axis=1)
    if isinstance(op, Extremum) and op.magnitude:
        values = _dtypes.magnitude(values)
    values[index < 0] = no_value(values.dtype)
    return from_rows(values, x.shape, axes), from_rows(index, x.shape, axes)


def _running_winner(op: Extremum | Match, row: Array, order: range) -> Iterator[int]:
    winner = -1
    if isinstance(op, Match):
        matches = op.condition._mask(row).tolist()
        for i in order:
            if matches[i] and (op.last or winner < 0):
                winner = i
            yield winner
        return
    keys = _exact_numbers(_dtypes.modulus(row) if row.dtype.kind == "c" else row)
    if op.magnitude:
        keys = [abs(key) for key in keys]
    for i in order:
        if _replaces(op, keys[i], keys[winner] if winner >= 0 else None):
            winner = i
        yield winner


def _exact_numbers(row: Array) -> list[Any]:
    return list(row.astype(_dtypes.accumulator(row.dtype)).tolist())


def _replaces(op: Extremum, new: Any, best: Any) -> bool:
    if new != new:
        return not op.skip_nan and (best is None or best == best or op.last)
    if best is None:
        return True
    if best != best:
        return False
    if new == best:
        return op.last
    return bool(new > best if op.largest else new < best)


def cumulate(request: Cumulation) -> Array:
    x, axes = request.x, request.axes
    wide = _dtypes.accumulator(request.dtype)
    combine, identity = _COMBINE[request.op.name], wide.type(request.op.identity)
    resets = to_rows(np.zeros(x.shape, bool) if request.resets is None else request.resets, axes)
    with np.errstate(all="ignore"):
        rows = to_rows(x, axes).astype(wide)
        for row, starts in zip(rows, resets, strict=True):
            total, is_empty = identity, True
            for i in scan_order(len(row), request.reverse):
                boundary = i + 1 if request.reverse else i
                if boundary < len(row) and starts[boundary]:
                    total, is_empty = identity, True
                before = total
                if not (request.skip_nan and row[i] != row[i]):
                    total, is_empty = row[i] if is_empty else combine(total, row[i]), False
                row[i] = before if request.exclusive else total
    result = _dtypes.round_once(from_rows(rows, x.shape, axes), request.dtype)
    if request.out is None:
        return result
    request.out[...] = result
    return request.out


def recur(request: Recurrence) -> Array:
    wide = _dtypes.accumulator(request.dtype)
    with np.errstate(all="ignore"):
        factors, rows = (to_rows(one, request.axes).astype(wide) for one in (request.a, request.x))
        for a, row, h in zip(factors, rows, request.initial.astype(wide).flat, strict=True):
            for t in scan_order(len(row), request.reverse):
                row[t] = h = a[t] * h + row[t]
    return _dtypes.round_once(from_rows(rows, request.x.shape, request.axes), request.dtype)
