"""The built-ins where no kernel applies: long doubles, and some conditions on complex numbers.

NumPy does the arithmetic, one small block at a time so that memory stays bounded. A block is some
whole slices or a part of one, and its first column is what came before.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import INT64, Array, DType
from nd4jops._ops.records import Extremum, Match, Monoid
from nd4jops._ops.winners import no_value, value_type
from nd4jops._slices import Axes, kept_shape, slice_length

_BLOCK = 1 << 14


class _Block:
    def __init__(self, axes: Axes, reverse: bool, length: int, rows: range, columns: range) -> None:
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


def _blocks(x: Array, axes: Axes, reverse: bool) -> Iterator[_Block]:
    if x.size:
        length = slice_length(x.shape, axes)
        rows, height = range(x.size // length), max(_BLOCK // length, 1)
        for row in rows[::height]:
            for column in range(0, length, _BLOCK):
                columns = range(column, min(column + _BLOCK, length))
                yield _Block(axes, reverse, length, rows[row : row + height], columns)


def _running(
    op: Extremum | Match, x: Array, axes: Axes, reverse: bool
) -> Iterator[tuple[_Block, Array, Array]]:
    """Each block's running winners, and their positions in the order of scanning."""
    for block in _blocks(x, axes, reverse):
        if block.columns.start == 0:
            value = np.full((len(block.rows), 1), no_value(x.dtype), _dtypes.native(x.dtype))
            index = np.full(value.shape, -1)
        value = np.hstack([value[:, -1:], block.read(x)])
        index = np.hstack([index[:, -1:], np.tile(block.columns, (len(block.rows), 1))])
        takes_over = np.arange(value.shape[1]) * _takes_over(op, value, index >= 0)
        winner = np.maximum.accumulate(takes_over, axis=1)
        value, index = (np.take_along_axis(part, winner, axis=1) for part in (value, index))
        yield block, value[:, 1:], index[:, 1:]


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


def reduce(op: Extremum | Match, x: Array, axes: Axes) -> Array:
    result = np.full(kept_shape(x.shape, axes), -1, INT64)
    flat = result.reshape(-1)
    if isinstance(op, Extremum):
        for block, _, index in _running(op, x, axes, False):
            flat[block.rows.start : block.rows.stop] = index[:, -1]
        return result
    for block in _blocks(x, axes, op.last):  # Going backwards, the last match comes first.
        if flat[block.rows.start] < 0:
            hits = op.condition._mask(block.read(x))
            found = block.columns.start + hits.argmax(axis=1)
            found = slice_length(x.shape, axes) - 1 - found if op.last else found
            flat[block.rows.start : block.rows.stop] = np.where(hits.any(axis=1), found, -1)
    return result


def index_scan(op: Extremum | Match, x: Array, axes: Axes, reverse: bool) -> tuple[Array, Array]:
    values, indices = np.empty(x.shape, value_type(op, x.dtype)), np.empty(x.shape, INT64)
    for block, value, index in _running(op, x, axes, reverse):
        if reverse:
            index = np.where(index < 0, -1, slice_length(x.shape, axes) - 1 - index)
        block.write(
            values, _dtypes.magnitude(value) if isinstance(op, Extremum) and op.magnitude else value
        )
        block.write(indices, index)
    return values, indices


def cumulate(
    op: Monoid, x: Array, resets: Array | None, out: Array,
    axes: Axes, exclusive: bool, reverse: bool, skip_nan: bool,
) -> Array:  # fmt: skip
    identity, ufunc = op.identity, getattr(np, op.function)
    flags = np.broadcast_to(False if resets is None else resets, x.shape)
    wide = np.result_type(_dtypes.accumulator(x.dtype), _dtypes.accumulator(out.dtype))
    for block in _blocks(x, axes, reverse):
        values = block.read(x).astype(wide)
        if skip_nan:
            values[np.isnan(values)] = identity
        if block.columns.start == 0:
            carry, pending = np.full((len(values), 1), identity, wide), True
        starts = block.read(flags)
        if reverse:  # The boundary then follows its element.
            pending, starts = starts[-1, -1], np.insert(starts[:, :-1], 0, pending, axis=1)
        starts[:, 0] |= block.columns.start == 0
        results = np.hstack([carry, values])
        cuts = np.flatnonzero(np.insert(starts, 0, True, axis=1)).tolist()
        flat = results.reshape(-1)
        with np.errstate(all="ignore"):
            if resets is None:
                body = results[:, int(block.columns.start == 0) :]
                ufunc.accumulate(body, axis=1, out=body)
            else:
                for start, stop in itertools.pairwise([*cuts, flat.size]):
                    ufunc.accumulate(flat[start:stop], out=flat[start:stop])
        carry = results[:, -1:]
        block.write(
            out,
            np.where(starts, identity, results[:, :-1]) if exclusive else results[:, 1:],
        )
    return out


def recur(a: Array, x: Array, initial: Array, axes: Axes, dtype: DType, reverse: bool) -> Array:
    a, initial = np.broadcast_to(a, x.shape), np.broadcast_to(initial, kept_shape(x.shape, axes))
    out = np.empty(x.shape, dtype)
    for block in _blocks(x, axes, reverse):
        if block.columns.start == 0:
            h = initial.flat[block.rows.start : block.rows.stop].astype(out.dtype)
        factors, results = (block.read(part).astype(out.dtype) for part in (a, x))
        with np.errstate(all="ignore"):
            for t in range(results.shape[1]):
                results[:, t] = h = factors[:, t] * h + results[:, t]
        block.write(out, results)
    return out
