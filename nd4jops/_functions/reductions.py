"""Index reductions."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops._backends.base import Backend, Extrema, IndexOp, Reduction
from nd4jops._backends.grouping import Grouping
from nd4jops._dtypes import INT64
from nd4jops._errors import InvalidValueError
from nd4jops._functions import gaps, pieces, ragged
from nd4jops._functions.arguments import (
    Axis,
    NanRule,
    TieRule,
    bind_op,
    checked_flags,
    flag,
    make_split,
    normalise_axes,
    require_fit_for,
    require_own_dimensions,
    require_same_shape,
    with_rules,
)
from nd4jops._functions.entry import Invocation, public, run
from nd4jops._functions.groups import by_group
from nd4jops._functions.prepared import Form, Prepared
from nd4jops._functions.result import IndexResult, map_parts, result_maker
from nd4jops._inputs import Input
from nd4jops._inputs.tables import Table
from nd4jops._ops.builtins import ARGAMAX, ARGAMIN, ARGMAX, ARGMIN
from nd4jops._ops.conditions import Condition, require_condition
from nd4jops._ops.records import Extremum, Match
from nd4jops._slices import AUTOMATIC, Axes, Split, slice_length

_AS_SCALAR = operator.itemgetter(())


@public
def argmax(
    x: Any,
    axis: Axis = None,
    *,
    where: Any = None,
    groups: Any = None,
    keepdims: bool = False,
    nan: NanRule = "propagate",
    ties: TieRule = "first",
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """The index of the largest element, as int64 in NumPy's shape.

    >>> argmax([[4, 1, 6], [2, 9, 9]], axis=1, ties="last")
    array([2, 2])

    Args:
        x: Any array of numbers, dates or durations. Complex numbers rank by modulus.
        axis: None for the whole array, an axis, or a tuple of axes, which count as one axis
            flattened in C order. For an xarray DataArray, they may be names.
        where: Booleans that broadcast to x. Only those elements can win, and a slice with none
            gives -1. Indices stay positions in x.
        groups: A code for each position along the axis: integers from 0, or a categorical column.
            That axis then has an entry for each group. A negative or null code is in no group.
        keepdims: Keep the reduced axes, with length 1.
        nan: "propagate" lets a NaN win, as in NumPy. "skip" ignores NaN, and gives -1 for a slice
            of nothing else.
        ties: Whether the "first" or the "last" of equal elements wins.
        backend: "native", "reference", "device", "jvm", "jvm:<version>" or a connection. None
            chooses by x.
        threads: The most threads to use. The answer never depends on it.
    """
    op = with_rules(ARGMAX, nan, ties)
    options = axis, keepdims, AUTOMATIC if threads is None else make_split(threads)
    return run(_INDICES, op, by_group(backend, groups), (x, None, where), options)


@public
def argmin(
    x: Any,
    axis: Axis = None,
    *,
    where: Any = None,
    groups: Any = None,
    keepdims: bool = False,
    nan: NanRule = "propagate",
    ties: TieRule = "first",
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """The index of the smallest element. The arguments are those of `argmax`.

    >>> int(argmin([2, -7, 5]))
    1
    """
    op = with_rules(ARGMIN, nan, ties)
    options = axis, keepdims, AUTOMATIC if threads is None else make_split(threads)
    return run(_INDICES, op, by_group(backend, groups), (x, None, where), options)


@public
def argamax(
    x: Any,
    axis: Axis = None,
    *,
    where: Any = None,
    groups: Any = None,
    keepdims: bool = False,
    nan: NanRule = "propagate",
    ties: TieRule = "first",
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """The index of the largest magnitude. The arguments are those of `argmax`.

    >>> int(argamax([2, -7, 5]))
    1
    """
    op = with_rules(ARGAMAX, nan, ties)
    options = axis, keepdims, AUTOMATIC if threads is None else make_split(threads)
    return run(_INDICES, op, by_group(backend, groups), (x, None, where), options)


@public
def argamin(
    x: Any,
    axis: Axis = None,
    *,
    where: Any = None,
    groups: Any = None,
    keepdims: bool = False,
    nan: NanRule = "propagate",
    ties: TieRule = "first",
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """The index of the smallest magnitude. The arguments are those of `argmax`.

    >>> int(argamin([2, -7, 5]))
    0
    """
    op = with_rules(ARGAMIN, nan, ties)
    options = axis, keepdims, AUTOMATIC if threads is None else make_split(threads)
    return run(_INDICES, op, by_group(backend, groups), (x, None, where), options)


@public
def argminmax(
    x: Any,
    axis: Axis = None,
    *,
    where: Any = None,
    groups: Any = None,
    keepdims: bool = False,
    nan: NanRule = "propagate",
    ties: TieRule = "first",
    backend: Any = None,
    threads: int | None = None,
) -> tuple[Any, Any]:
    """`(argmin, argmax)` in one pass over memory. The arguments are those of `argmax`.

    >>> argminmax([[2, -7, 5]], axis=1)
    (array([1]), array([2]))
    """
    op, options = with_rules(ARGMIN, nan, ties), (axis, keepdims, make_split(threads))
    return tuple(run(_EXTREMA, op, by_group(backend, groups), (x, None, where), options))


@public
def first_index(
    x: Any,
    condition: Condition,
    axis: Axis = None,
    *,
    where: Any = None,
    groups: Any = None,
    keepdims: bool = False,
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """The index of the first element that meets a condition, or -1. It stops at the match.

    >>> from nd4jops import Conditions
    >>> int(first_index([0, 5, 7, 1], Conditions.greaterThan(4)))
    1
    """
    op = Match(require_condition(condition))
    options = axis, keepdims, AUTOMATIC if threads is None else make_split(threads)
    return run(_INDICES, op, by_group(backend, groups), (x, None, where), options)


@public
def last_index(
    x: Any,
    condition: Condition,
    axis: Axis = None,
    *,
    where: Any = None,
    groups: Any = None,
    keepdims: bool = False,
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """The index of the last element that meets a condition, or -1. It stops at the match.

    >>> from nd4jops import Conditions
    >>> int(last_index([0, 5, 7, 1], Conditions.greaterThan(4)))
    2
    """
    op = Match(require_condition(condition), last=True)
    options = axis, keepdims, AUTOMATIC if threads is None else make_split(threads)
    return run(_INDICES, op, by_group(backend, groups), (x, None, where), options)


@public
def index_reduce(
    op: Any,
    x: Any,
    y: Any = None,
    *,
    axis: Axis = None,
    where: Any = None,
    groups: Any = None,
    keepdims: bool = False,
    backend: Any = None,
    threads: int | None = None,
) -> IndexResult:
    """Run any index op: a built-in class, your own, or a Java op from `load_op`.

    >>> from nd4jops import IAMax
    >>> index_reduce(IAMax(), [[2.0, -7.0], [5.0, 1.0]], axis=1)
    IndexResult(value=array([7., 5.]), index=array([1, 0]))

    Arrays bound to the op are ignored. `y` is the second input of a pairwise op, in the shape
    of `x`. The other arguments are those of `argmax`.
    """
    backend, resolved, x, y = bind_op(op, x, y, backend)
    require_own_dimensions(op, x, axis)
    options = axis, keepdims, AUTOMATIC if threads is None else make_split(threads)
    result: IndexResult = run(_WINNERS, resolved, by_group(backend, groups), (x, y, where), options)
    return result


def reduce_op(
    op: Any, x: Any, y: Any, axis: Axis, keepdims: bool, backend: Any, split: Split,
    where: Any = None,
) -> IndexResult:  # fmt: skip
    """`index_reduce` with any split."""
    backend, op, x, y = bind_op(op, x, y, backend)
    options = axis, keepdims, split
    result: IndexResult = run(_WINNERS, op, backend, (x, y, where), options)
    return result


def indices_of(
    op: Any, x: Any, y: Any, axis: Axis, keepdims: bool, backend: Any, split: Split
) -> Any:
    """`reduce_op`, with no values."""
    backend, op, x, y = bind_op(op, x, y, backend)
    return run(_INDICES, op, backend, (x, y, None), (axis, keepdims, split))


def _among_nulls(call: Invocation, x: Input) -> Any:
    op, where = call.op, call["where"]
    if call.form is not _WINNERS and not gaps.null_can_win(op):
        return call.replacing(x=x.values, where=gaps.among(where, x.present)).run()

    # An index depends on the winner's value only if that may be NaN, which ties with a null.
    needs_value = call.form is _WINNERS or x.values.dtype.kind not in "biu"

    def search(op: IndexOp, array: Any, where: Any) -> Any:
        form = _WINNERS if needs_value and array is x.values else _INDICES
        found = run(form, op, call.backend, (array, None, where), call.options, True)
        return found if form is _WINNERS else IndexResult(None, found)

    if call.form is _WINNERS:
        return gaps.winners_among_nulls(op, x, where, search)
    ops = _both_ways(op) if call.form is _EXTREMA else [op]
    found = [gaps.winners_among_nulls(one, x, where, search, with_value=False).index for one in ops]
    return tuple(found) if call.form is _EXTREMA else found[0]


def _in_pieces(call: Invocation, table: Table) -> Any:
    shape, keepdims = table.shape, flag(call["keepdims"], "keepdims")
    if 0 not in (axes := normalise_axes(call["axis"], len(shape))):
        return None
    if type(call.backend) is Grouping:
        return _columns_by_group(call, table) if table.is_frame and axes == (0,) else None
    options = None, False, call["split"]

    def search(ops: Any, x: Input, where: Any) -> Any:
        form = _EXTREMA if len(ops) == 2 else _INDICES
        found = gaps.run(Invocation(form, ops[0], call.backend, (None, None, where), options), x)
        return found if form is _EXTREMA else [found]

    def shaped(row: Any) -> Any:
        kept = [1 if a in axes else n for a, n in enumerate(shape) if keepdims or a not in axes]
        return row.reshape(kept)[()]

    ops = _both_ways(call.op) if call.form is _EXTREMA else [call.op]
    found = pieces.winners(table, pieces.flags(call, "where", table), ops, search, len(axes) == 2)
    indices = tuple([shaped(np.array([one.position for one in row], INT64)) for row in found])
    if call.form is not _WINNERS:
        return indices if call.form is _EXTREMA else indices[0]
    elements, where = pieces.elements(found[0], table)
    value = gaps.run(call.replacing(where=where, axis=0, keepdims=False), elements).value
    return result_maker(shape, axes)((shaped(value), indices[0]))


def _columns_by_group(call: Invocation, table: Table) -> Any:
    """Each column is searched in its own type. The values alone must share one."""
    if call.form is _WINNERS and not table.is_uniform:
        return None
    where = pieces.flags(call, "where", table)
    found = [
        pieces.run_column(
            call.replacing(where=None if where is None else where[:, k], axis=0), column
        )
        for k, column in enumerate(table.columns)
    ]
    if call.form is _WINNERS and len({one.value.dtype for one in found}) > 1:
        return None
    parts = [[one] for one in found] if call.form is _INDICES else found
    return map_parts(found[0], lambda _, k: np.stack([one[k] for one in parts], 1))


def _on_lists(call: Invocation, given: list[Any], keepdims: bool) -> Any:
    if call.form is _EXTREMA:
        calls = [replace(call, form=_INDICES, op=op) for op in _both_ways(call.op)]
        found: Any = tuple([ragged.search(one, *given) for one in calls])
    elif call.form is _WINNERS and isinstance(call.op, Extremum | Match):
        index = ragged.search(replace(call, form=_INDICES), *given)
        alone = gaps.run(call.replacing(where=index[:, None] >= 0), ragged.winners(given[0], index))
        found = IndexResult(alone.value, index)
    else:
        found = ragged.search(call, *given)
    return map_parts(found, lambda part, _: part[:, None]) if flag(keepdims, "keepdims") else found


def _request(
    backend: Backend, op: IndexOp, x: Any, y: Any, where: Any, axis: Axis, split: Split,
    with_value: bool = False,
) -> Reduction:  # fmt: skip
    require_fit_for(op, backend, x)
    require_same_shape(x, y)
    axes = _reduced_axes(backend, op, x, axis)
    where = checked_flags(backend, where, tuple(x.shape), "where")
    return Reduction(op=op, x=x, y=y, where=where, axes=axes, with_value=with_value, split=split)


def _prepare_indices(
    backend: Backend, op: IndexOp, x: Any, y: Any, where: Any,
    axis: Axis, keepdims: bool, split: Split,
) -> Prepared:  # fmt: skip
    request = _request(backend, op, x, y, where, axis, split)
    shaped, call = _shaper(backend, x, request.axes, keepdims), backend.prepare(request)
    return lambda op, x, y, where: shaped(call(op, x, y, where)[1]), request


def _prepare_winners(
    backend: Backend, op: IndexOp, x: Any, y: Any, where: Any,
    axis: Axis, keepdims: bool, split: Split,
) -> Prepared:  # fmt: skip
    request = _request(backend, op, x, y, where, axis, split, with_value=True)
    shaped, call = _shaper(backend, x, request.axes, keepdims), backend.prepare(request)
    paired = result_maker(x.shape, request.axes)

    def winners(op: IndexOp, x: Any, y: Any, where: Any) -> IndexResult:
        value, index = call(op, x, y, where)
        return paired((shaped(value), shaped(index)))

    return winners, request


def _prepare_extrema(
    backend: Backend, smallest: Extremum, x: Any, y: None, where: Any,
    axis: Axis, keepdims: bool, split: Split,
) -> Prepared:  # fmt: skip
    one, ops = _request(backend, smallest, x, y, where, axis, split), _both_ways(smallest)
    request = Extrema(ops=ops, x=x, where=one.where, axes=one.axes, split=split)
    shaped, call = _shaper(backend, x, one.axes, keepdims), backend.prepare(request)
    return lambda _, x, y, where: tuple(map(shaped, call(ops, x, where))), request


def _both_ways(smallest: Any) -> tuple[Extremum, Extremum]:
    return smallest, replace(smallest, largest=True)


def _reduced_axes(backend: Backend, op: IndexOp, x: Any, axis: Axis) -> Axes:
    shape = x.shape
    axes = normalise_axes(axis, len(shape))
    is_empty = 0 in shape and slice_length(shape, axes) == 0
    if is_empty and isinstance(op, Extremum) and not isinstance(backend, Grouping):
        raise InvalidValueError(
            f"x has shape {tuple(shape)}, so the slice along axes {axes} is empty and has no "
            "extreme element. Check for an empty array first."
        )
    return axes


def _shaper(backend: Backend, x: Any, axes: Axes, keepdims: bool) -> Callable[[Any], Any]:
    """A function from a back end's result to the caller's."""
    if isinstance(backend, Grouping):
        spaced = tuple([None if axis in axes[1:] else slice(None) for axis in range(x.ndim)])
        is_kept = flag(keepdims, "keepdims") and len(axes) > 1
        return operator.itemgetter(spaced) if is_kept else lambda result: result
    if flag(keepdims, "keepdims") and x.ndim:
        shape = tuple([1 if axis in axes else extent for axis, extent in enumerate(x.shape)])
        return backend.reshaper(x, shape)
    return _AS_SCALAR if backend.on_host and len(axes) == x.ndim else lambda result: result


_INDICES, _WINNERS, _EXTREMA = (
    Form(
        ("x", "y", "where"),
        ("axis", "keepdims", "split"),
        prepare,
        is_scan=False,
        has_values=prepare is _prepare_winners,
        among_nulls=_among_nulls,
        in_pieces=_in_pieces,
        on_lists=_on_lists,
    )
    for prepare in (_prepare_indices, _prepare_winners, _prepare_extrema)
)
