"""The prepared call of `top_k`, as in `calls.py`."""

from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import INT64, Array
from nd4jops._engine import in_numpy
from nd4jops._engine.calls import Call, search_runner
from nd4jops._engine.runtime.operands import flags, result, whole
from nd4jops._engine.runtime.plan import ceil_div, even_size
from nd4jops._engine.search.ranking import ranker
from nd4jops._ops.records import Extremum
from nd4jops._ops.winners import no_value
from nd4jops._slices import Axes, Shape, Split, kept_shape, slice_length

# Slices are cut until there are about this many pieces for threads to share. A piece has at least
# so many bytes, and so many elements for each that it keeps; and ends soon enough for Ctrl-C.
_PIECES, _LEAST_BYTES, _LEAST_FOR_EACH, _LONGEST = 16, 1 << 19, 512, 1 << 24
_INTERLEAVED, _COPIED_BYTES = 1 << 13, 1 << 21


def top(op: Extremum, k: int, x: Array, where: Array | None, axes: Axes, split: Split) -> Call:
    """`call(op, x, where)` gives the values and the indices, with k along their last axis."""
    kept, dtype, length = kept_shape(x.shape, axes), x.dtype, slice_length(x.shape, axes)

    shape, has_kernel = x.shape, x.size and k and not _dtypes.is_extended(dtype)
    if len(axes) != 1 or (not has_kernel and axes != (len(kept),)):
        return _on_rows(op, k, x, where, axes, split)
    if not has_kernel:
        return lambda op, x, where: in_numpy.top(op, k, x, _rows(where, x.shape, axes))

    wanted = max(min(x.size // _PIECES, _LONGEST), _LEAST_BYTES // x.itemsize)
    if any(
        n > 1 and abs(by) < abs(x.strides[axes[0]]) for n, by in zip(shape, x.strides, strict=True)
    ):
        wanted = _INTERLEAVED  # Neighbouring slices then find their piece in the cache.
    piece = split.chunk_size or even_size(length, max(wanted, _LEAST_FOR_EACH * k))
    pieces, (ranking, settings) = ceil_div(length, piece), ranker(dtype)(op)
    cuts = Split(split.threads, piece if pieces > 1 else None)
    run = search_runner(op.last, shape, whole(0, x), flags(1, where), axes, cuts, ranking, keeps=k)
    params, found = settings + np.array(no_value(dtype), dtype).tobytes(), (*kept, pieces * k)
    make_values, make_indices = result(found, dtype).make, result(found, INT64).make

    def of_pieces(_: object, x: Array, where: Array | None) -> tuple[Array, Array]:
        values, indices = make_values(found, dtype), make_indices(found, INT64)
        run(params, x, where, indices, values)
        if not dtype.isnative:
            values = values.byteswap(inplace=True).view(_dtypes.native(dtype))
        return values, indices

    if pieces == 1:
        return of_pieces
    merge = _merger(op, k, np.empty(found, _dtypes.native(dtype)), split.threads)
    return lambda op, x, where: merge(*of_pieces(op, x, where))


def _rows(array: Array | None, shape: Shape, axes: Axes, copy: bool | None = None) -> Any:
    if array is None:
        return None
    kept = kept_shape(shape, axes)
    moved = np.moveaxis(np.broadcast_to(array, shape), axes, range(len(kept), len(shape)))
    return moved.reshape((*kept, slice_length(shape, axes)), copy=copy)


def _on_rows(op: Extremum, k: int, x: Array, where: Array | None, axes: Axes, split: Split) -> Call:
    """With the axes made into one. If that takes a copy, it is made a part at a time."""
    shape, last = x.shape, (x.ndim - len(axes),)
    try:
        call = top(
            op, k, _rows(x, shape, axes, False), _rows(where, shape, axes, False), last, split
        )
        return lambda op, x, where: call(op, *[_rows(a, x.shape, axes) for a in (x, where)])
    except ValueError:
        extent, row = shape[axes[0]], slice_length(shape, axes[1:])
    step = max(_COPIED_BYTES * extent // x.nbytes, ceil_div(4 * k, row), 1)

    def in_parts(op: Extremum, x: Array, where: Array | None) -> Any:
        best, where = None, where if where is None else np.broadcast_to(where, shape)
        for start in range(0, extent, step):
            part = (*[slice(None)] * axes[0], slice(start, start + step))
            rows: Any = [
                a if a is None else _rows(a[part], x[part].shape, axes) for a in (x, where)
            ]
            values, indices = top(op, k, rows[0], rows[1], last, split)(op, *rows)
            found = values, np.where(indices < 0, -1, indices + start * row)
            best = found if best is None else merged(op, k, [best, found], split.threads)
        return best

    return in_parts


def merged(op: Extremum, k: int, parts: list[Any], threads: int | None) -> Any:
    """The k best of some pairs of values and indices, which follow each other along the slices."""
    pairs = zip(*parts[:: -1 if op.last else 1], strict=True)
    values, indices = (np.concatenate(arrays, axis=-1) for arrays in pairs)
    return _merger(op, min(k, values.shape[-1]), values, threads)(values, indices)


def _merger(op: Extremum, k: int, like: Array, threads: int | None) -> Call:
    """`call(values, indices)` gives the k best of the best of some parts, laid end to end.

    The part whose elements win ties comes first. Both arrays are in C order, as `like` is.
    """
    op = replace(op, last=False)
    call = top(op, k, like, np.empty(like.shape, bool), (like.ndim - 1,), Split(threads))
    starts = np.arange(0, like.size, like.shape[-1]).reshape(*like.shape[:-1], 1)

    def merge(values: Array, indices: Array) -> tuple[Array, Array]:
        values, places = call(op, values, indices >= 0)
        return values, np.where(places < 0, -1, indices.take(starts + places))

    return merge
