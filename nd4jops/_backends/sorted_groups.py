"""Groups with no tables: sort by code, and scan with a reset where each group starts.

This is written in the array API. So it serves device arrays, whose library then finds the
gradients, and the few types that have no kernel.
"""

from dataclasses import replace
from typing import Any

from nd4jops._backends.base import Backend, IndexScan, Reduction
from nd4jops._ops.winners import no_value
from nd4jops._slices import kept_shape, slice_length

#: The arrays of a request that have an element for each of x's.
ALONG_X = "x", "a", "where", "resets"


def answer(backend: Backend, request: Any, codes: Any, count: int | None) -> Any:
    """Of a built-in. The codes are the back end's own array, and a reduction needs their count."""
    x, axes = request.x, request.axes
    xp, shape, there = backend.namespace(x), tuple(x.shape), backend.placement(x)
    kept, length = kept_shape(shape, axes), slice_length(shape, axes)
    moved = (*[axis for axis in range(x.ndim) if axis not in axes], *axes)
    codes = xp.reshape(codes, (length,))
    order = xp.argsort(codes, stable=True)
    codes = codes[order]

    def to_rows(array: Any) -> Any:
        array = xp.permute_dims(xp.broadcast_to(array, shape), moved)
        return xp.reshape(array, (*kept, length))[..., order]

    def after(first: Any, rows: Any) -> Any:
        lead = xp.full((*rows.shape[:-1], 1), first, dtype=rows.dtype, **there)
        return xp.concat([lead, rows], axis=-1)

    given = {name: getattr(request, name, None) for name in ALONG_X}
    rows = {name: to_rows(one) for name, one in given.items() if one is not None}
    rows["where"] = xp.broadcast_to(codes >= 0, (*kept, length)) & rows.get("where", True)
    is_first = xp.broadcast_to(codes != after(0, codes)[:-1], (*kept, length))
    rows["resets"] = is_first | rows.get("resets", False)
    if isinstance(request, Reduction):
        scan = IndexScan(op=request.op, axes=(len(kept),), split=request.split, **rows)
        value, index = backend.answer(scan)
        numbers = xp.arange(count, **there)
        starts, ends = (xp.searchsorted(codes, numbers, side=side) for side in ("left", "right"))
        ends, place = xp.where(ends > starts, ends, 0), min(axes, default=0)
        value = after(no_value(backend.dtype_of(value)), value)[..., ends]
        index = after(-1, order)[after(-1, index)[..., ends] + 1]
        back = (*range(place), len(kept), *range(place, len(kept)))  # vmap lacks moveaxis.
        return xp.permute_dims(value, back), xp.permute_dims(index, back)

    found = backend.answer(replace(request, axes=(len(kept),), out=None, **rows))
    places = xp.argsort(order)

    def from_rows(rows: Any, out: Any) -> Any:
        array = xp.reshape(rows[..., places], tuple([shape[axis] for axis in moved]))
        array = xp.permute_dims(array, tuple(map(moved.index, range(x.ndim))))
        if out is not None:
            out[...] = array
        return array if out is None else out

    if not isinstance(request, IndexScan):
        return from_rows(found, request.out)
    pair = found[0], after(-1, order)[found[1] + 1]
    return tuple(map(from_rows, pair, request.out or (None, None)))
