"""The built-ins where no kernel applies: long doubles, and some conditions on complex numbers.

NumPy does the arithmetic, one small block at a time so that memory stays bounded. A block is some
whole slices or a part of one, and its first column is what came before.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import INT64, Array
from nd4jops._ops.records import Extremum, Match, Monoid
from nd4jops._ops.winners import no_value
from nd4jops._slices import Axes, Shape, kept_shape, slice_length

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

    def flags(self, array: Array | None, default: bool, shape: Shape) -> Array:
        """Of a mask or of resets, which may be None and need not be broadcast yet."""
        return self.read(np.broadcast_to(default if array is None else array, shape))

    def write(self, array: Array, values: Array) -> None:
        self._view(array).flat[self._flat] = _dtypes.round_once(values, _dtypes.native(array.dtype))


def _blocks(x: Array, axes: Axes, reverse: bool, by_rows: bool = False) -> Iterator[_Block]:
    if x.size:
        length = slice_length(x.shape, axes)
        rows, height = range(x.size // length), 1 if by_rows else max(_BLOCK // length, 1)
        for row in rows[::height]:
            for column in range(0, length, _BLOCK):
                columns = range(column, min(column + _BLOCK, length))
                yield _Block(axes, reverse, length, rows[row : row + height], columns)


def _with_starts(
    x: Array, resets: Array | None, axes: Axes, reverse: bool, by_rows: bool = False
) -> Iterator[tuple[_Block, Array]]:
    """Each block, and the places in it where a slice or a segment starts."""
    pending = False
    for block in _blocks(x, axes, reverse, by_rows):
        starts = block.flags(resets, False, x.shape)
        if reverse:  # The boundary then follows its element.
            pending, starts = starts[-1, -1], np.insert(starts[:, :-1], 0, pending, axis=1)
        starts[:, 0] |= block.columns.start == 0
        yield block, starts


def _running(
    op: Extremum | Match, x: Array, where: Array | None, resets: Array | None,
    axes: Axes, reverse: bool,
) -> Iterator[tuple[_Block, Array, Array]]:  # fmt: skip
    """Each block's running winners, and their positions in the order of scanning."""
    for block, starts in _with_starts(x, resets, axes, reverse, resets is not None):
        present = block.flags(where, True, x.shape)
        values = np.where(present, block.read(x), no_value(x.dtype))
        indices = np.where(present, block.columns, -1)
        cuts = [0, *(np.flatnonzero(starts[0, 1:]) + 1).tolist(), len(block.columns)]
        for start, stop in itertools.pairwise(cuts):
            if starts[0, start]:
                value = np.full((len(values), 1), no_value(x.dtype), values.dtype)
                index = np.full(value.shape, -1)
            value = np.hstack([value[:, -1:], values[:, start:stop]])
            index = np.hstack([index[:, -1:], indices[:, start:stop]])
            takes_over = np.arange(value.shape[1]) * _takes_over(op, value, index >= 0)
            winner = np.maximum.accumulate(takes_over, axis=1)
            value, index = (np.take_along_axis(part, winner, axis=1) for part in (value, index))
            values[:, start:stop], indices[:, start:stop] = value[:, 1:], index[:, 1:]
        yield block, values, indices


def _takes_over(op: Extremum | Match, values: Array, exists: Array) -> Array:
    if isinstance(op, Match):
        return _all_or_first(op.condition.mask(values) & exists, op.last)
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


def reduce(op: Extremum | Match, x: Array, where: Array | None, axes: Axes) -> Array:
    result = np.full(kept_shape(x.shape, axes), -1, INT64)
    flat = result.reshape(-1)
    if isinstance(op, Extremum):
        for block, _, index in _running(op, x, where, None, axes, False):
            flat[block.rows.start : block.rows.stop] = index[:, -1]
        return result
    for block in _blocks(x, axes, op.last):  # Going backwards, the last match comes first.
        if flat[block.rows.start] < 0:
            hits = op.condition.mask(block.read(x)) & block.flags(where, True, x.shape)
            found = block.columns.start + hits.argmax(axis=1)
            found = slice_length(x.shape, axes) - 1 - found if op.last else found
            flat[block.rows.start : block.rows.stop] = np.where(hits.any(axis=1), found, -1)
    return result


def top(op: Extremum, k: int, x: Array, where: Array | None) -> tuple[Array, Array]:
    """Along the last axis. This alone takes whole slices, since it sorts them."""
    values = np.full((*x.shape[:-1], k), no_value(x.dtype), _dtypes.native(x.dtype))
    indices = np.full(values.shape, -1, INT64)
    for row in np.ndindex(x.shape[:-1] if x.size and k else 0):
        keys = _dtypes.modulus(x[row]) if x.dtype.kind == "c" else x[row]
        is_number = keys == keys
        can_win = (is_number | (not op.skip_nan)) & (where is None or where[row])
        found = np.flatnonzero(can_win)[:: -1 if op.last else 1]
        found = found[np.lexsort(((-keys if op.largest else keys)[found], is_number[found]))[:k]]
        values[row][: len(found)], indices[row][: len(found)] = x[row][found], found
    return values, indices


def index_scan(
    op: Extremum | Match, x: Array, where: Array | None, resets: Array | None,
    out: tuple[Array, Array], axes: Axes, reverse: bool,
) -> None:  # fmt: skip
    values, indices = out
    for block, value, index in _running(op, x, where, resets, axes, reverse):
        if reverse:
            index = np.where(index < 0, -1, slice_length(x.shape, axes) - 1 - index)
        block.write(
            values, _dtypes.magnitude(value) if isinstance(op, Extremum) and op.magnitude else value
        )
        block.write(indices, index)


def cumulate(
    op: Monoid, x: Array, where: Array | None, resets: Array | None, out: Array,
    axes: Axes, exclusive: bool, reverse: bool, skip_nan: bool,
) -> Array:  # fmt: skip
    identity, ufunc = op.identity, getattr(np, op.function)
    wide = np.result_type(_dtypes.accumulator(x.dtype), _dtypes.accumulator(out.dtype))
    for block, starts in _with_starts(x, resets, axes, reverse):
        values = block.read(x).astype(wide)
        values[~block.flags(where, True, x.shape) | (skip_nan and np.isnan(values))] = identity
        if block.columns.start == 0:
            carry = np.full((len(values), 1), identity, wide)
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


def recur(
    a: Array, x: Array, initial: Array, where: Array | None, resets: Array | None, out: Array,
    axes: Axes, reverse: bool,
) -> None:  # fmt: skip
    a, initial = np.broadcast_to(a, x.shape), np.broadcast_to(initial, kept_shape(x.shape, axes))
    wide = np.result_type(*(_dtypes.accumulator(one.dtype) for one in (a, x, initial, out)))
    for block, starts in _with_starts(x, resets, axes, reverse):
        first = initial.flat[block.rows.start : block.rows.stop].astype(wide)
        factors, results = (block.read(part).astype(wide) for part in (a, x))
        present = block.flags(where, True, x.shape)
        if block.columns.start == 0:
            h = first
        with np.errstate(all="ignore"):
            for t in range(results.shape[1]):
                h = np.where(starts[:, t], first, h)
                results[:, t] = h = np.where(present[:, t], factors[:, t] * h + results[:, t], h)
        block.write(out, results)
