"""The built-ins, one element at a time."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Cumulation, IndexScan, Recurrence, Reduction, Top
from nd4jops._backends.reference.slices import Codes, from_rows, to_rows, walks
from nd4jops._dtypes import Array
from nd4jops._ops.records import Extremum, Match
from nd4jops._ops.winners import no_value, winning_values
from nd4jops._slices import kept_shape

_COMBINE: dict[str, Callable[[Any, Any], Any]] = {
    "cumsum": operator.add,
    "cumprod": operator.mul,
    "logcumsumexp": np.logaddexp,
}


def reduce(op: Extremum | Match, request: Reduction) -> tuple[Array, Array]:
    x, axes = request.x, request.axes
    running = _running_winners(op, to_rows(x, axes), request)
    last = running[:, -1] if running.shape[1] else np.full(len(running), -1, np.int64)
    index = last.reshape(kept_shape(x.shape, axes)).copy()
    return winning_values(op, x, axes, index), index


def top(request: Top) -> tuple[Array, Array]:
    """A sort by the rule of `argmax` gives what its rounds would, without k times the wait."""
    x, rows = request.x, to_rows(request.x, request.axes)
    values = np.full((len(rows), request.k), no_value(x.dtype), _dtypes.native(x.dtype))
    index = np.full(values.shape, -1, np.int64)
    for r, walk in enumerate(walks(request)):
        takes_over = _rule(request.op, rows[r])
        rivals = [i for part in walk for i, is_present in part if is_present and takes_over(i, -1)]
        rivals.sort(key=functools.cmp_to_key(functools.partial(_precedence, takes_over)))
        for place, i in enumerate(rivals[: request.k]):
            values[r, place], index[r, place] = rows[r, i], i
    shape = (*kept_shape(x.shape, request.axes), request.k)
    return values.reshape(shape), index.reshape(shape)


def _precedence(takes_over: Callable[[int, int], bool], i: int, j: int) -> int:
    earlier, later = sorted((i, j))
    return -1 if i == (later if takes_over(later, earlier) else earlier) else 1


def index_scan(
    op: Extremum | Match, request: IndexScan, codes: Codes = None
) -> tuple[Array, Array]:
    x, axes = request.x, request.axes
    rows = to_rows(x, axes).astype(_dtypes.native(x.dtype))
    index = _running_winners(op, rows, request, codes)
    values = np.take_along_axis(rows, index, axis=1)
    if isinstance(op, Extremum) and op.magnitude:
        values = _dtypes.magnitude(values)
    values[index < 0] = no_value(values.dtype)
    return from_rows(values, x.shape, axes), from_rows(index, x.shape, axes)


def _running_winners(
    op: Extremum | Match, rows: Array, request: Reduction | IndexScan, codes: Codes = None
) -> Array:
    index = np.empty(rows.shape, np.int64)
    window = getattr(request, "window", None) or rows.shape[1]
    for row, winners, walk in zip(rows, index, walks(request, codes), strict=True):
        takes_over = _rule(op, row)
        for segment in walk:
            winner = -1
            for k, (i, _) in enumerate(segment):
                rivals = segment[k : k + 1]
                if winner >= 0 and abs(i - winner) >= window:  # It has left the window.
                    winner, rivals = -1, segment[k - window + 1 : k + 1]
                for j, is_present in rivals:
                    winner = j if is_present and takes_over(j, winner) else winner
                winners[i] = winner
    return index


def _rule(op: Extremum | Match, row: Array) -> Callable[[int, int], bool]:
    """Whether the element at one position of the row takes over from the winner so far."""
    if isinstance(op, Match):
        matches = op.condition.mask(row).tolist()
        return lambda i, winner: matches[i] and (op.last or winner < 0)
    keys = _exact_numbers(_dtypes.modulus(row) if row.dtype.kind == "c" else row)
    if op.magnitude:
        keys = [abs(key) for key in keys]
    return lambda i, winner: _replaces(op, keys[i], keys[winner] if winner >= 0 else None)


def _exact_numbers(row: Array) -> list[Any]:
    if _dtypes.is_time(row.dtype):  # NumPy's own compare exactly, and NaT does so as NaN.
        return list(row)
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


def cumulate(request: Cumulation, codes: Codes = None) -> Array:
    x, axes = request.x, request.axes
    wide = _dtypes.accumulator(request.dtype)
    combine, identity = _COMBINE[request.op.name], np.array(request.op.identity, wide)[()]
    with np.errstate(all="ignore"):
        rows = to_rows(x, axes).astype(wide)
        for row, walk in zip(rows, walks(request, codes), strict=True):
            for segment in walk:
                total, is_empty = identity, True
                for i, is_present in segment:
                    before = total
                    if is_present and not (request.skip_nan and row[i] != row[i]):
                        total, is_empty = row[i] if is_empty else combine(total, row[i]), False
                    row[i] = before if request.exclusive else total
    return _dtypes.round_once(from_rows(rows, x.shape, axes), request.dtype)


def recur(request: Recurrence, codes: Codes = None) -> Array:
    wide = _dtypes.accumulator(request.dtype)
    with np.errstate(all="ignore"):
        factors, rows = (to_rows(one, request.axes).astype(wide) for one in (request.a, request.x))
        initials = request.initial.astype(wide).flat
        for a, row, initial, walk in zip(
            factors, rows, initials, walks(request, codes), strict=True
        ):
            for segment in walk:
                h = initial
                for t, is_present in segment:
                    row[t] = h = a[t] * h + row[t] if is_present else h
    return _dtypes.round_once(from_rows(rows, request.x.shape, request.axes), request.dtype)
