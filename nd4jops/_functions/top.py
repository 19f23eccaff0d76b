"""`top_k`."""

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops._backends.base import Backend, Top
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidValueError
from nd4jops._functions import gaps, pieces, ragged
from nd4jops._functions.arguments import (
    Axis,
    NanRule,
    TieRule,
    checked_flags,
    flag,
    integer,
    make_split,
    normalise_axes,
    with_rules,
)
from nd4jops._functions.entry import Invocation, public, run
from nd4jops._functions.prepared import Form, Prepared
from nd4jops._functions.result import IndexResult, along_same_axes, result_maker
from nd4jops._inputs import Input
from nd4jops._inputs.lists import Lists
from nd4jops._inputs.tables import Chunk, Column, Table
from nd4jops._ops.builtins import ARGMAX, ARGMIN
from nd4jops._ops.records import Extremum
from nd4jops._slices import AUTOMATIC, Split, kept_shape, slice_length

#: The most places that a result may have beyond the ends of its slices, or else the size of x.
_MOST_PADDING = 1 << 24
# Equal counts give the same object, by which a prepared call is found.
_shared = functools.lru_cache(maxsize=256)(int)


@public
def top_k(
    x: Any,
    k: int,
    axis: Axis = -1,
    *,
    largest: bool = True,
    where: Any = None,
    nan: NanRule = "propagate",
    ties: TieRule = "first",
    backend: Any = None,
    threads: int | None = None,
) -> IndexResult:
    """The k largest elements of each slice and their indices, best first.

    >>> top_k([4, 9, 1, 9, 6], 3)
    IndexResult(value=array([9, 9, 6]), index=array([1, 3, 4]))

    It is what k rounds of `argmax` would give, each leaving out the earlier winners, so a slice
    that runs out gives -1. The results have k in place of the axis. With `largest=False` the
    rounds are those of `argmin`. The other arguments are those of `argmax`.
    """
    op = with_rules(ARGMAX if flag(largest, "largest") else ARGMIN, nan, ties)
    if (k := integer(k, "k")) < 0:
        raise InvalidValueError(f"k is {k}. Pass 0 or more; largest=False gives the smallest.")
    split = AUTOMATIC if threads is None else make_split(threads)
    return top_of(op, x, k, axis, backend, split, where)


def top_of(
    op: Extremum, x: Any, k: int, axis: Axis, backend: Any, split: Split, where: Any = None
) -> IndexResult:
    """`top_k` with any split."""
    result: IndexResult = run(_TOP, op, backend, (x, where), (_shared(k), axis, split))
    return result


def _prepare(
    backend: Backend, op: Extremum, x: Any, where: Any, k: int, axis: Axis, split: Split
) -> Prepared:
    shape = tuple(x.shape)
    axes, where = normalise_axes(axis, len(shape)), checked_flags(backend, where, shape, "where")
    length, kept = slice_length(shape, axes), kept_shape(shape, axes)
    is_known = all(isinstance(extent, int) for extent in shape)  # Not in a dynamic export.
    if is_known and (k - length) * max(math.prod(kept), 1) > max(_MOST_PADDING, math.prod(shape)):
        raise InvalidValueError(
            f"k is {k}, but a slice has only {length} elements, so the result would dwarf x and "
            f"hold little but -1. Pass k={length} for all of them."
        )
    request = Top(op=op, k=k, x=x, where=where, axes=axes, split=split)
    call, paired = backend.prepare(request), result_maker(shape, axes)
    if not axes or axes[0] == len(kept):
        return lambda op, x, where: paired(call(op, x, where)), request
    order = (*range(axes[0]), len(kept), *range(axes[0], len(kept)))
    permute = backend.namespace(x).permute_dims
    return lambda *inputs: paired([permute(part, order) for part in call(*inputs)]), request


def _among_nulls(call: Invocation, x: Input) -> IndexResult:
    """The nulls are searched apart from the values. They win as NaN does, and tie with it."""
    op, where = call.op, call["where"]
    found: IndexResult = call.replacing(x=x.values, where=gaps.among(where, x.present)).run()
    (value, index), is_number = found, found.index >= 0
    if gaps.null_can_win(op):
        lowest = replace(call, op=replace(op, largest=False)).replacing(x=x.present)
        is_present, null = lowest.run()
        axis = (*normalise_axes(call["axis"], x.ndim), x.ndim)[0]
        both = np.concatenate([np.where(is_present, -1, null), index], axis)
        is_gap = np.concatenate([~is_present, value != value], axis) & (both >= 0)
        length = x.values.size
        rank = np.where(is_gap, length - 1 - both if op.last else both, length + (both < 0))
        best = np.argsort(rank, axis, kind="stable").take(range(k := call["k"]), axis)
        index = np.take_along_axis(both, best, axis)
        value = np.take_along_axis(value, np.maximum(best - k, 0), axis)
        is_number = (best >= k) & (index >= 0)
    return along_same_axes(
        found, value if is_number.all() else Input(value, is_number).filled("x"), index
    )


def _in_pieces(call: Invocation, table: Table) -> IndexResult | None:
    """Down each column, in its own type."""
    if normalise_axes(call["axis"], len(table.shape)) != (0,):
        return None
    where = pieces.flags(call, "where", table)
    masks = [None] * len(table.columns) if where is None else np.atleast_2d(where.T)
    found = [_of_column(call, *pair) for pair in zip(table.columns, masks, strict=True)]
    if not table.is_frame:
        return found[0]
    # A winner's value has the type that the columns share, as in `index_reduce`.
    dtype, columns = table.shared_type("x"), []
    for column, (value, _) in zip(table.columns, found, strict=True):
        columns.append(Column(column.label, [(value, None)], column.is_zoned))
    blank = replace(columns[0], chunks=[(np.zeros(call["k"], dtype), None)])
    values = Table([*columns, blank], True).joined("x").values[:, :-1]
    indices = np.stack([index for _, index in found], axis=1)
    if values.dtype.kind in "fc":
        values[indices < 0] = np.nan
    return IndexResult(values, indices)


def _of_column(call: Invocation, column: Column, where: Array | None) -> IndexResult:
    """The best of the best of each chunk."""

    def search(chunk: Chunk, where: Array | None) -> Any:
        return gaps.run(call.replacing(where=where, axis=0), Input(*chunk))

    k, start, rivals, positions = call["k"], 0, [], []
    if (
        column.length < (pieces.LEAST_SEARCHED + 4 * k) * len(column.chunks)
        or not column.chunks[1:]
    ):
        return search(column.whole(), where)  # type: ignore[no-any-return]
    for values, present in column.chunks:
        stop = start + len(values)
        index = search((values, present), None if where is None else where[start:stop]).index
        index = np.sort(index[index >= 0])
        rivals.append((values[index], None if present is None else present[index]))
        positions.append(start + index)
        start = stop
    value, index = search(Column(None, rivals).whole(), None)
    return IndexResult(value, np.concatenate([*positions, [-1]])[index])


def _on_lists(call: Invocation, x: Lists, *others: Any) -> Any:
    """The lists are searched in batches, so their padding is counted here."""
    k, lengths = call["k"], x.lengths().astype(np.int64)
    filled = int(lengths.clip(max=min(k, lengths.max(initial=0).item())).sum())
    if k * len(lengths) - filled > max(_MOST_PADDING, int(lengths.sum())):
        raise InvalidValueError(
            f"k is {k}, but the lists have {lengths.mean():.3g} elements on average, so the result "
            "would dwarf x and hold little but -1. Pass a smaller k."
        )
    return ragged.search(call, x, *others)


_TOP = Form(
    ("x", "where"),
    ("k", "axis", "split"),
    _prepare,
    is_scan=False,
    among_nulls=_among_nulls,
    in_pieces=_in_pieces,
    on_lists=_on_lists,
)
