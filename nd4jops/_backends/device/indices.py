"""The built-in index ops, as reductions and as scans."""

from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.device.keys import modulus, portable, rank
from nd4jops._backends.device.libraries import Library
from nd4jops._backends.device.rows import filled, flag_rows, from_rows, running, shifted, to_rows
from nd4jops._dtypes import BOOL, INT64, DType
from nd4jops._ops.conditions import Conditions
from nd4jops._ops.records import Extremum, Match
from nd4jops._ops.winners import no_value


def reduce(
    library: Library, op: Extremum | Match, axes: tuple[int, ...], x: Any, where: Any
) -> Any:
    xp, dtype = library.xp, library.dtype_of(x)
    rows = to_rows(library, portable(library, x), axes)
    if rows.shape[-1] == 0:  # Only a match meets an empty slice.
        shape, device = tuple(rows.shape[:-1]), library.device_of(x)
        return xp.full(shape, -1, dtype=library.type_for(INT64), device=device)
    if where is None:
        return _winner(library, op, rows, dtype)
    absent, _ = flag_rows(library, where, None, axes, False)
    keys, absent = _keys(library, op, rows, dtype, absent)
    is_best = (keys == xp.max(keys, axis=-1, keepdims=True)) & ~absent
    return _winner(library, Match(Conditions.notEquals(0), op.last), is_best, BOOL)


def top(library: Library, op: Extremum, k: int, x: Any, where: Any) -> Any:
    """The indices of the k best along the last axis."""
    xp, dtype, length = library.xp, library.dtype_of(x), x.shape[-1]
    rows, absent = library.constant(portable(library, x)), None if where is None else ~where
    if op.last:
        rows, absent = (a if a is None else xp.flip(a, axis=-1) for a in (rows, absent))
    keys, absent = _keys(library, op, rows, dtype, absent)
    if not isinstance(length, int) or k > length:  # An export may serve any length.
        absent = xp.zeros_like(keys, dtype=library.type_for(BOOL)) if absent is None else absent
        lowest, shape, device = xp.iinfo(keys.dtype).min, (*x.shape[:-1], k), library.device_of(x)
        keys, absent = (
            xp.concat([one, xp.full(shape, filler, dtype=one.dtype, device=device)], axis=-1)
            for one, filler in ((keys, lowest), (absent, True))
        )
    if where is not None and dtype.kind in "biu":  # The lowest integer has their key too.
        order = xp.argsort(library.cast(absent, np.dtype(np.int8)), axis=-1, stable=True)
        found = library.take(order, library.top(library.take(keys, order), k))
    else:
        found = library.top(keys, k)
    index = library.cast(length - 1 - found if op.last else found, INT64)
    return index if absent is None else xp.where(library.take(absent, found), -1, index)


def _has_own(library: Library, op: Extremum | Match, rows: Any, dtype: DType) -> bool:
    """Whether the library's own searches rank these rows as the op does."""
    is_plain = isinstance(op, Extremum) and not op.skip_nan
    return is_plain and _dtypes.kind(dtype) == "f" and library.ranks_floats(rows)


def _winner(library: Library, op: Extremum | Match, rows: Any, dtype: DType) -> Any:
    xp = library.xp
    rows = xp.flip(library.constant(rows), axis=-1) if op.last else library.constant(rows)
    if isinstance(op, Extremum) and _has_own(library, op, rows, dtype):
        keys, nothing = xp.abs(rows) if op.magnitude else rows, None
        found = (xp.argmax if op.largest else xp.argmin)(keys, axis=-1)
    else:
        keys, nothing = rank(library, op, rows, dtype)
        found = xp.argmax(keys, axis=-1)
    index = library.cast(rows.shape[-1] - 1 - found if op.last else found, INT64)
    if nothing is None:
        return index
    best = library.take(keys, found[..., None])[..., 0]
    return xp.where(best == nothing, -1, index)


def _keys(
    library: Library, op: Extremum | Match, rows: Any, dtype: DType, absent: Any
) -> tuple[Any, Any]:
    """Keys, and the elements that cannot win: None, or booleans. No key is below theirs."""
    keys, nothing = rank(library, op, rows, dtype)
    if absent is None:
        return keys, None if nothing is None else keys == nothing
    absent = absent if nothing is None else absent | (keys == nothing)
    return filled(library.xp, absent, library.xp.iinfo(keys.dtype).min, keys), absent


def scan(
    library: Library, op: Extremum | Match, axes: tuple[int, ...], reverse: bool,
    window: int | None, x: Any, where: Any, resets: Any,
) -> Any:  # fmt: skip
    """The running winners' positions in x."""
    xp, dtype = library.xp, library.dtype_of(x)
    rows = to_rows(library, portable(library, x), axes, reverse)
    length = rows.shape[-1]
    positions = xp.arange(length, dtype=library.type_for(INT64), device=library.device_of(x))
    positions = xp.broadcast_to(positions, rows.shape)
    absent, starts = flag_rows(library, where, resets, axes, reverse)
    is_plain = where is None and resets is None
    if window:
        keys, absent = _keys(library, op, rows, dtype, absent)
        index = _scan_windows(
            library, op, keys, absent, starts, positions, min(window, length or 1)
        )
    elif is_plain and isinstance(op, Extremum) and _has_own(library, op, rows, dtype):
        index = _own_scan(library, op, rows, positions)
    else:
        index = _scan_keys(library, op, *_keys(library, op, rows, dtype, absent), starts, positions)
    if reverse:
        index = xp.where(index < 0, -1, length - 1 - index)
    return from_rows(library, index, tuple(x.shape), axes, reverse)


def _scan_keys(
    library: Library, op: Extremum | Match, keys: Any, absent: Any, starts: Any, positions: Any
) -> Any:
    xp = library.xp

    def latest(flags: Any, default: int) -> Any:
        return library.running_max(xp.where(flags, positions, default))

    best = (
        library.running_max(keys) if starts is None else running(library, xp.maximum, keys, starts)
    )
    start = 0 if starts is None else latest(starts, 0)
    if op.last:
        takes_over = keys == best
    else:  # The first element of a segment that can win does so, however low its key.
        before = positions - 1 if absent is None else shifted(library, latest(~absent, -1), -1)
        takes_over = (keys > shifted(library, best, 0)) | (before < start)
    index = latest(takes_over if absent is None else takes_over & ~absent, -1)
    return index if starts is None else xp.where(index < start, -1, index)


def _scan_windows(
    library: Library, op: Extremum | Match, keys: Any, absent: Any, starts: Any, positions: Any,
    window: int,
) -> Any:  # fmt: skip
    """With cuts `window` apart, each window is the end of one span and the start of the next."""
    xp, cuts, low = library.xp, positions % window == 0, positions - (window - 1)
    first = 0 if starts is None else library.running_max(xp.where(starts, positions, 0))
    cuts, low = cuts if starts is None else cuts | starts, xp.where(low > first, low, first)
    ahead = _scan_keys(library, op, keys, absent, cuts, positions)
    flipped = xp.flip(keys, axis=-1), None if absent is None else xp.flip(absent, axis=-1)
    ends = shifted(library, xp.flip(cuts, axis=-1), False)
    back = _scan_keys(library, replace(op, last=not op.last), *flipped, ends, positions)
    back = library.take(xp.flip(back, axis=-1), low)
    has_back = (back >= 0) & (low < positions - positions % window)
    back = keys.shape[-1] - 1 - back
    old = library.take(keys, xp.where(has_back, back, 0))
    new = library.take(keys, xp.where(ahead < 0, 0, ahead))
    return xp.where(has_back & ((ahead < 0) | (old > new if op.last else old >= new)), back, ahead)


def _own_scan(library: Library, op: Extremum, rows: Any, positions: Any) -> Any:
    xp, rows = library.xp, library.constant(rows)
    best, index = library.running_extreme(xp.abs(rows) if op.magnitude else rows, op.largest)
    if op.last:
        return index
    before = shifted(library, best, 0)
    return library.running_max(positions * ((best != before) & (before == before)))


def winners(
    library: Library, op: Extremum | Match, axes: tuple[int, ...], x: Any, index: Any,
    may_be_none: bool,
) -> Any:  # fmt: skip
    """The values at a reduction's or a scan's indices, of which none is -1 unless `may_be_none`."""
    xp, dtype, is_scan = library.xp, library.dtype_of(x), index.ndim == x.ndim
    rows, shape = to_rows(library, portable(library, x), axes), tuple(index.shape)
    index = to_rows(library, index, axes) if is_scan else index[..., None]
    if rows.shape[-1] == 0:
        rows = xp.zeros((*rows.shape[:-1], 1), dtype=rows.dtype, device=library.device_of(x))

    def unless_none(number: Any, array: Any) -> Any:
        return filled(xp, index < 0, number, array) if may_be_none else array

    values = library.take(rows, unless_none(0, index))
    if isinstance(op, Extremum) and op.magnitude and dtype.kind not in "bu":
        values = unless_none(0, values)  # A skipped NaN would have a gradient of NaN.
        values = modulus(library, values) if dtype.kind == "c" else xp.abs(values)
        dtype = _dtypes.magnitude_type(dtype)
    values = unless_none(no_value(dtype), values)
    values = from_rows(library, values, shape, axes, False) if is_scan else values[..., 0]
    return library.view(values, dtype) if dtype.kind == "u" else values
