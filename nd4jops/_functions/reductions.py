"""Index reductions."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nd4jops._backends.base import Backend, Extrema, IndexOp, Reduction
from nd4jops._errors import InvalidValueError
from nd4jops._functions import gaps, labels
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
    with_rules,
)
from nd4jops._functions.prepared import Prepare, Prepared, reduce, run
from nd4jops._functions.result import IndexResult
from nd4jops._inputs import Gapped
from nd4jops._ops.builtins import ARGAMAX, ARGAMIN, ARGMAX, ARGMIN
from nd4jops._ops.conditions import Condition, require_condition
from nd4jops._ops.records import Extremum, Match
from nd4jops._slices import AUTOMATIC, Axes, Split, slice_length

_NAMES = "x", "y", "where"
_AS_SCALAR = operator.itemgetter(())


@labels.reduction
def argmax(
    x: Any,
    axis: Axis = None,
    *,
    where: Any = None,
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
        keepdims: Keep the reduced axes, with length 1.
        nan: "propagate" lets a NaN win, as in NumPy. "skip" ignores NaN, and gives -1 for a slice
            of nothing else.
        ties: Whether the "first" or the "last" of equal elements wins.
        backend: "native", "reference", "jvm", "jvm:<version>" or a connection. None chooses by x.
        threads: The most threads to use. The answer never depends on it.
    """
    op = with_rules(ARGMAX, nan, ties)
    options = axis, keepdims, AUTOMATIC if threads is None else make_split(threads)
    return reduce(_prepare_indices, op, backend, x, None, where, options, _afresh)


@labels.reduction
def argmin(
    x: Any,
    axis: Axis = None,
    *,
    where: Any = None,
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
    return reduce(_prepare_indices, op, backend, x, None, where, options, _afresh)


@labels.reduction
def argamax(
    x: Any,
    axis: Axis = None,
    *,
    where: Any = None,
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
    return reduce(_prepare_indices, op, backend, x, None, where, options, _afresh)


@labels.reduction
def argamin(
    x: Any,
    axis: Axis = None,
    *,
    where: Any = None,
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
    return reduce(_prepare_indices, op, backend, x, None, where, options, _afresh)


@labels.reduction
def argminmax(
    x: Any,
    axis: Axis = None,
    *,
    where: Any = None,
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
    return tuple(reduce(_prepare_extrema, op, backend, x, None, where, options, _afresh))


@labels.reduction
def first_index(
    x: Any,
    condition: Condition,
    axis: Axis = None,
    *,
    where: Any = None,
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
    return reduce(_prepare_indices, op, backend, x, None, where, options, _afresh)


@labels.reduction
def last_index(
    x: Any,
    condition: Condition,
    axis: Axis = None,
    *,
    where: Any = None,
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
    return reduce(_prepare_indices, op, backend, x, None, where, options, _afresh)


@labels.reduction
def index_reduce(
    op: Any,
    x: Any,
    y: Any = None,
    *,
    axis: Axis = None,
    where: Any = None,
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
    require_own_dimensions(op, x, axis)
    if where is not None:
        where = labels.lined_up(where, x)
    backend, op, x, y = bind_op(op, x, y, backend)
    options = axis, keepdims, AUTOMATIC if threads is None else make_split(threads)
    result: IndexResult = reduce(_prepare_winners, op, backend, x, y, where, options, _afresh)
    return result


def reduce_op(
    op: Any, x: Any, y: Any, axis: Axis, keepdims: bool, backend: Any, split: Split,
    where: Any = None,
) -> IndexResult:  # fmt: skip
    """`index_reduce` with any split."""
    backend, op, x, y = bind_op(op, x, y, backend)
    options = axis, keepdims, split
    result: IndexResult = reduce(_prepare_winners, op, backend, x, y, where, options, _afresh)
    return result


def indices_of(
    op: Any, x: Any, y: Any, axis: Axis, keepdims: bool, backend: Any, split: Split
) -> Any:
    """`reduce_op`, with no values."""
    backend, op, x, y = bind_op(op, x, y, backend)
    return reduce(_prepare_indices, op, backend, x, y, None, (axis, keepdims, split), _afresh)


def _afresh(
    prepare: Prepare, op: IndexOp, backend: Any, x: Any, y: Any, where: Any, options: Any
) -> Any:
    """A call that is not remembered, as none is on masked arrays or on columns."""
    where = labels.lined_up(where, x)
    where, x, y = gaps.leave_out(backend, where, {"x": x, "y": y}, isinstance(op, Extremum | Match))
    if not isinstance(x, Gapped):
        return run(prepare, op, backend, _NAMES, (x, y, where), options)

    def search(op: IndexOp, x: Any, where: Any) -> Any:
        return run(_prepare_winners, op, backend, _NAMES, (x, None, where), options)

    assert isinstance(op, Extremum | Match)
    if prepare is _prepare_winners:
        return gaps.winners_among_nulls(op, x, where, search)
    ops = _both_ways(op) if prepare is _prepare_extrema else [op]
    found = [gaps.winners_among_nulls(one, x, where, search, with_value=False).index for one in ops]
    return found if prepare is _prepare_extrema else found[0]


def _request(
    engine: Backend, op: IndexOp, x: Any, y: Any, where: Any, axis: Axis, split: Split,
    with_value: bool = False,
) -> Reduction:  # fmt: skip
    require_fit_for(op, engine, x)
    axes, where = _reduced_axes(op, x, axis), checked_flags(engine, where, tuple(x.shape), "where")
    return Reduction(op=op, x=x, y=y, where=where, axes=axes, with_value=with_value, split=split)


def _prepare_indices(
    engine: Backend, op: IndexOp, x: Any, y: Any, where: Any,
    axis: Axis, keepdims: bool, split: Split,
) -> Prepared:  # fmt: skip
    request = _request(engine, op, x, y, where, axis, split)
    shaped, call = _shaper(engine, x, request.axes, keepdims), engine.prepare(request)
    return lambda op, x, y, where: shaped(call(op, x, y, where)[1]), request


def _prepare_winners(
    engine: Backend, op: IndexOp, x: Any, y: Any, where: Any,
    axis: Axis, keepdims: bool, split: Split,
) -> Prepared:  # fmt: skip
    request = _request(engine, op, x, y, where, axis, split, with_value=True)
    shaped, call = _shaper(engine, x, request.axes, keepdims), engine.prepare(request)
    paired = IndexResult._maker(x.shape, request.axes)

    def winners(op: IndexOp, x: Any, y: Any, where: Any) -> IndexResult:
        value, index = call(op, x, y, where)
        return paired((shaped(value), shaped(index)))

    return winners, request


def _prepare_extrema(
    engine: Backend, smallest: Extremum, x: Any, y: None, where: Any,
    axis: Axis, keepdims: bool, split: Split,
) -> Prepared:  # fmt: skip
    one, ops = _request(engine, smallest, x, y, where, axis, split), _both_ways(smallest)
    request = Extrema(ops=ops, x=x, where=one.where, axes=one.axes, split=split)
    shaped, call = _shaper(engine, x, one.axes, keepdims), engine.prepare(request)
    return lambda _, x, y, where: map(shaped, call(ops, x, where)), request


def _both_ways(smallest: Any) -> tuple[Extremum, Extremum]:
    return smallest, replace(smallest, largest=True)


def _reduced_axes(op: IndexOp, x: Any, axis: Axis) -> Axes:
    shape = x.shape
    axes = normalise_axes(axis, len(shape))
    if 0 in shape and isinstance(op, Extremum) and slice_length(shape, axes) == 0:
        raise InvalidValueError(
            f"x has shape {tuple(shape)}, so the slice along axes {axes} is empty and has no "
            "extreme element. Check for an empty array first."
        )
    return axes


def _shaper(engine: Backend, x: Any, axes: Axes, keepdims: bool) -> Callable[[Any], Any]:
    """A function from a back end's result to the caller's."""
    if flag(keepdims, "keepdims") and x.ndim:
        shape = tuple([1 if axis in axes else extent for axis, extent in enumerate(x.shape)])
        return engine.reshaper(x, shape)
    return _AS_SCALAR if engine.on_host and len(axes) == x.ndim else lambda result: result
