"""The built-ins where no kernel applies: long doubles, and some conditions on complex numbers.

NumPy does the arithmetic, one small tile at a time so that memory stays bounded. A tile is some
whole slices or a part of one, and its first column is what came before.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import (
    Cumulation,
    IndexScan,
    Recurrence,
    kept_shape,
    no_value,
    slice_length,
    value_type,
)
from nd4jops._dtypes import INT64, Array
from nd4jops._ops.records import Extremum, Match

_TILE = 1 << 14
_UFUNCS: dict[str, np.ufunc] = {
    "cumsum": np.add,
    "cumprod": np.multiply,
    "logcumsumexp": np.logaddexp,
}


class _Tile:
    def __init__(
        self, axes: tuple[int, ...], reverse: bool, length: int, rows: range, columns: range
    ) -> None:
        self.rows, self.columns, self._axes, self._reverse = rows, columns, axes, reverse
        start = rows.start * length + columns.start
        self._flat = slice(start, start + len(rows) * len(columns))

    def _view(self, array: Array) -> Array:
        array = np.flip(array, self._axes) if self._reverse and self._axes else array
        return np.moveaxis(array, self._axes, range(array.ndim - len(self._axes), array.ndim))

    def read(self, array: Array) -> Array:
        return self._view(array).flat[self._flat].reshape(len(self.rows), -1)

    def write(self, array: Array, values: Array) -> None:
        self._view(array).flat[self._flat] = _dtypes.round_once(values, _dtypes.native(array.dtype))


def _tiles(x: Array, axes: tuple[int, ...], reverse: bool) -> Iterator[_Tile]:
    if x.size:
        length = slice_length(x.shape, axes)
        rows, height = range(x.size // length), max(_TILE // length, 1)
        for row in rows[::height]:
            for column in range(0, length, _TILE):
                columns = range(column, min(column + _TILE, length))
                yield _Tile(axes, reverse, length, rows[row : row + height], columns)


def _running(
    op: Extremum | Match, x: Array, axes: tuple[int, ...], reverse: bool
) -> Iterator[tuple[_Tile, Array, Array]]:
    """Each tile's running winners, and their positions in the order of scanning."""
    for tile in _tiles(x, axes, reverse):
        if tile.columns.start == 0:
            value = np.full((len(tile.rows), 1), no_value(x.dtype), _dtypes.native(x.dtype))
            index = np.full(value.shape, -1)
        value = np.hstack([value[:, -1:], tile.read(x)])
        index = np.hstack([index[:, -1:], np.tile(tile.columns, (len(tile.rows), 1))])
        takes_over = np.arange(value.shape[1]) * _takes_over(op, value, index >= 0)
        winner = np.maximum.accumulate(takes_over, axis=1)
        value, index = (np.take_along_axis(part, winner, axis=1) for part in (value, index))
        yield tile, value[:, 1:], index[:, 1:]


def _takes_over(op: Extremum | Match, values: Array, exists: Array) -> Array:
    if isinstance(op, Match):
        return _all_or_first(op.condition._mask(values) & exists, op.last)
    keys = _dtypes.magnitude(values) if op.magnitude or values.dtype.kind == "c" else values
    keys = keys if op.largest else -keys
    is_nan = np.isnan(keys) & exists
    before = np.roll(np.fmax.accumulate(keys, axis=1), 1, axis=1)
    before[:, 0] = np.nan
    is_better = ~np.isnan(keys) & ~(keys < before if op.last else keys <= before)
    if op.skip_nan:
        return np.asarray(is_better)
    return np.where(
        np.logical_or.accumulate(is_nan, axis=1), _all_or_first(is_nan, op.last), is_better
    )


def _all_or_first(hits: Array, wants_all: bool) -> Array:
    return hits if wants_all else hits & (np.cumsum(hits, axis=1) == 1)


def reduce(op: Extremum | Match, x: Array, axes: tuple[int, ...]) -> Array:
    result = np.full(kept_shape(x.shape, axes), -1, INT64)
    flat = result.reshape(-1)
    if isinstance(op, Extremum):
        for tile, _, index in _running(op, x, axes, False):
            flat[tile.rows.start : tile.rows.stop] = index[:, -1]
        return result
    for tile in _tiles(x, axes, op.last):  # Going backwards, the last match comes first.
        if flat[tile.rows.start] < 0:
            hits = op.condition._mask(tile.read(x))
            found = tile.columns.start + hits.argmax(axis=1)
            found = slice_length(x.shape, axes) - 1 - found if op.last else found
            flat[tile.rows.start : tile.rows.stop] = np.where(hits.any(axis=1), found, -1)
    return result


def index_scan(op: Extremum | Match, request: IndexScan) -> tuple[Array, Array]:
    x, axes = request.x, request.axes
    values, indices = np.empty(x.shape, value_type(op, x.dtype)), np.empty(x.shape, INT64)
    for tile, value, index in _running(op, x, axes, request.reverse):
        if request.reverse:
            index = np.where(index < 0, -1, slice_length(x.shape, axes) - 1 - index)
        tile.write(
            values, _dtypes.magnitude(value) if isinstance(op, Extremum) and op.magnitude else value
        )
        tile.write(indices, index)
    return values, indices


def cumulate(request: Cumulation) -> Array:
    x, identity, ufunc = request.x, request.op.identity, _UFUNCS[request.op.name]
    wide = np.result_type(_dtypes.accumulator(x.dtype), _dtypes.accumulator(request.dtype))
    out = np.empty(x.shape, request.dtype) if request.out is None else request.out
    for tile in _tiles(x, request.axes, request.reverse):
        values = tile.read(x).astype(wide)
        if request.skip_nan:
            values[np.isnan(values)] = identity
        if tile.columns.start == 0:
            carry, pending = np.full((len(values), 1), identity, wide), True
        starts = (
            np.zeros(values.shape, bool) if request.resets is None else tile.read(request.resets)
        )
        if request.reverse:  # The boundary then follows its element.
            pending, starts = starts[-1, -1], np.insert(starts[:, :-1], 0, pending, axis=1)
        starts[:, 0] |= tile.columns.start == 0
        results = np.hstack([carry, values])
        cuts = np.flatnonzero(np.insert(starts, 0, True, axis=1)).tolist()
        flat = results.reshape(-1)
        with np.errstate(all="ignore"):
            if request.resets is None:
                body = results[:, int(tile.columns.start == 0) :]
                ufunc.accumulate(body, axis=1, out=body)
            else:
                for start, stop in itertools.pairwise([*cuts, flat.size]):
                    ufunc.accumulate(flat[start:stop], out=flat[start:stop])
        carry = results[:, -1:]
        tile.write(
            out,
            np.where(starts, identity, results[:, :-1]) if request.exclusive else results[:, 1:],
        )
    return out


def recur(request: Recurrence) -> Array:
    out = np.empty(request.x.shape, request.dtype)
    for tile in _tiles(request.x, request.axes, request.reverse):
        if tile.columns.start == 0:
            h = request.initial.flat[tile.rows.start : tile.rows.stop].astype(out.dtype)
        a, results = (tile.read(part).astype(out.dtype) for part in (request.a, request.x))
        with np.errstate(all="ignore"):
            for t in range(results.shape[1]):
                results[:, t] = h = a[:, t] * h + results[:, t]
        tile.write(out, results)
    return out
