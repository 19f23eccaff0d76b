"""The built-in index ops, as reductions and as scans."""

from typing import Any

from nd4jops import _dtypes
from nd4jops._backends.device.keys import modulus, portable, rank
from nd4jops._backends.device.libraries import Library
from nd4jops._backends.device.rows import filled, from_rows, shifted, to_rows
from nd4jops._dtypes import INT64, DType
from nd4jops._ops.records import Extremum, Match
from nd4jops._ops.winners import no_value


def reduce(
    library: Library, op: Extremum | Match, axes: tuple[int, ...], with_value: bool, x: Any
) -> tuple[Any, Any]:
    xp, dtype = library.xp, library.dtype_of(x)
    rows = to_rows(library, portable(library, x), axes)
    if rows.shape[-1] == 0:  # Only a match meets an empty slice.
        rows = xp.zeros((*rows.shape[:-1], 1), dtype=rows.dtype, device=library.device_of(x))
        index = xp.full_like(rows[..., 0], -1, dtype=library.type_for(INT64))
    else:
        index = _winner(library, op, rows, dtype)
    if not with_value:
        return None, index
    return _values(library, op, rows, index[..., None], dtype)[..., 0], index


def _winner(library: Library, op: Extremum | Match, rows: Any, dtype: DType) -> Any:
    xp = library.xp
    rows = xp.flip(library.constant(rows), axis=-1) if op.last else library.constant(rows)
    has_own = library.ranks_floats(rows) and _dtypes.kind(dtype) == "f"
    if has_own and isinstance(op, Extremum) and not op.skip_nan:
        keys, nothing = xp.abs(rows) if op.magnitude else rows, None
        found = (xp.argmax if op.largest else xp.argmin)(keys, axis=-1)
    else:
        keys, nothing = rank(library, op, rows, dtype)
        found = xp.argmax(keys, axis=-1)
    index = library.cast(rows.shape[-1] - 1 - found if op.last else found, INT64)
    if nothing is None:
        return index
    best = xp.take_along_axis(keys, found[..., None], axis=-1)[..., 0]
    return xp.where(best == nothing, -1, index)


def scan(
    library: Library, op: Extremum | Match, axes: tuple[int, ...], reverse: bool, x: Any
) -> tuple[Any, Any]:
    xp, dtype = library.xp, library.dtype_of(x)
    rows = to_rows(library, portable(library, x), axes, reverse)
    length = rows.shape[-1]
    positions = xp.arange(length, dtype=library.type_for(INT64), device=library.device_of(x))
    positions = xp.broadcast_to(positions, rows.shape)
    keys, nothing = rank(library, op, rows, dtype)
    best = library.running_max(keys)
    takes_over = keys == best if op.last else (keys > shifted(library, best, 0)) | (positions == 0)
    if nothing is not None:
        takes_over = takes_over & (keys != nothing)
    index = library.running_max(xp.where(takes_over, positions, -1))
    value = _values(library, op, rows, index, dtype, (tuple(x.shape), axes, reverse))
    if reverse:
        index = xp.where(index < 0, -1, length - 1 - index)
    return value, from_rows(library, index, tuple(x.shape), axes, reverse)


def _values(
    library: Library,
    op: Extremum | Match,
    rows: Any,
    index: Any,
    dtype: DType,
    layout: tuple[tuple[int, ...], tuple[int, ...], bool] | None = None,
) -> Any:
    """The winning elements. Gradients reach them, since they are gathered from the input."""
    xp = library.xp
    values = xp.take_along_axis(rows, xp.where(index < 0, 0, index), axis=-1)
    if isinstance(op, Extremum) and op.magnitude and dtype.kind not in "bu":
        values = filled(xp, index < 0, 0, values)  # A skipped NaN would have a gradient of NaN.
        values = modulus(library, values) if dtype.kind == "c" else xp.abs(values)
        dtype = _dtypes.magnitude_type(dtype)
    values = filled(xp, index < 0, no_value(dtype), values)
    if layout is not None:
        values = from_rows(library, values, *layout)
    return library.view(values, dtype) if dtype.kind == "u" else values
