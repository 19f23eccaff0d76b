"""Index reductions."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nd4jops._backends.base import Backend, Extrema, IndexOp, Reduction
from nd4jops._errors import InvalidValueError, names_errors
from nd4jops._functions.arguments import (
    Axis,
    NanRule,
    TieRule,
    bind_op,
    flag,
    make_split,
    normalise_axes,
    with_rules,
)
from nd4jops._functions.prepared import Prepared, run
from nd4jops._functions.result import IndexResult
from nd4jops._ops.builtins import ARGAMAX, ARGAMIN, ARGMAX, ARGMIN
from nd4jops._ops.conditions import Condition, require_condition
from nd4jops._ops.records import Extremum, Match
from nd4jops._slices import AUTOMATIC, Axes, Split, slice_length

_NAMES = "x", "y"
_AS_SCALAR = operator.itemgetter(())


@names_errors
def argmax(
    x: Any,
    axis: Axis = None,
    *,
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
        x: Any real or complex array. Complex numbers rank by modulus.
        axis: None for the whole array, an axis, or a tuple of axes, which count as one axis
            flattened in C order.
        keepdims: Keep the reduced axes, with length 1.
        nan: "propagate" lets a NaN win, as in NumPy. "skip" ignores NaN, and gives -1 for a slice
            of nothing else.
        ties: Whether the "first" or the "last" of equal elements wins.
        backend: "native", "reference", "jvm", "jvm:<version>" or a connection. None chooses by x.
        threads: The most threads to use. The answer never depends on it.
    """
    op = with_rules(ARGMAX, nan, ties)
    options = axis, keepdims, AUTOMATIC if threads is None else make_split(threads)
    return run(_prepare_indices, op, backend, _NAMES, (x, None), options)


@names_errors
def argmin(
    x: Any,
    axis: Axis = None,
    *,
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
    return run(_prepare_indices, op, backend, _NAMES, (x, None), options)


@names_errors
def argamax(
    x: Any,
    axis: Axis = None,
    *,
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
    return run(_prepare_indices, op, backend, _NAMES, (x, None), options)


@names_errors
def argamin(
    x: Any,
    axis: Axis = None,
    *,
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
    return run(_prepare_indices, op, backend, _NAMES, (x, None), options)


@names_errors
def argminmax(
    x: Any,
    axis: Axis = None,
    *,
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
    op, split = with_rules(ARGMIN, nan, ties), make_split(threads)
    return tuple(run(_prepare_extrema, op, backend, ("x",), (x,), (axis, keepdims, split)))


@names_errors
def first_index(
    x: Any,
    condition: Condition,
    axis: Axis = None,
    *,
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
    return run(_prepare_indices, op, backend, _NAMES, (x, None), options)


@names_errors
def last_index(
    x: Any,
    condition: Condition,
    axis: Axis = None,
    *,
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
    return run(_prepare_indices, op, backend, _NAMES, (x, None), options)


@names_errors
def index_reduce(
    op: Any,
    x: Any,
    y: Any = None,
    *,
    axis: Axis = None,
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
    backend, op, x, y = bind_op(op, x, y, backend)
    options = axis, keepdims, AUTOMATIC if threads is None else make_split(threads)
    result: IndexResult = run(_prepare_winners, op, backend, _NAMES, (x, y), options)
    return result


def reduce_op(
    op: Any, x: Any, y: Any, axis: Axis, keepdims: bool, backend: Any, split: Split
) -> IndexResult:
    """`index_reduce` with any split."""
    backend, op, x, y = bind_op(op, x, y, backend)
    result: IndexResult = run(
        _prepare_winners, op, backend, _NAMES, (x, y), (axis, keepdims, split)
    )
    return result


def indices_of(
    op: Any, x: Any, y: Any, axis: Axis, keepdims: bool, backend: Any, split: Split
) -> Any:
    """`reduce_op`, with no values."""
    backend, op, x, y = bind_op(op, x, y, backend)
    return run(_prepare_indices, op, backend, _NAMES, (x, y), (axis, keepdims, split))


def _prepare_indices(
    engine: Backend, op: IndexOp, x: Any, y: Any, axis: Axis, keepdims: bool, split: Split
) -> Prepared:
    request = Reduction(op=op, x=x, y=y, axes=_reduced_axes(op, x, axis), split=split)
    shaped, call = _shaper(engine, x, request.axes, keepdims), engine.prepare(request)
    return lambda op, x, y: shaped(call(op, x, y)[1]), request


def _prepare_winners(
    engine: Backend, op: IndexOp, x: Any, y: Any, axis: Axis, keepdims: bool, split: Split
) -> Prepared:
    axes = _reduced_axes(op, x, axis)
    request = Reduction(op=op, x=x, y=y, axes=axes, with_value=True, split=split)
    shaped, call = _shaper(engine, x, axes, keepdims), engine.prepare(request)
    paired = IndexResult._maker(x.shape, axes)

    def winners(op: IndexOp, x: Any, y: Any) -> IndexResult:
        value, index = call(op, x, y)
        return paired((shaped(value), shaped(index)))

    return winners, request


def _prepare_extrema(
    engine: Backend, smallest: Extremum, x: Any, axis: Axis, keepdims: bool, split: Split
) -> Prepared:
    ops, axes = (smallest, replace(smallest, largest=True)), _reduced_axes(smallest, x, axis)
    request = Extrema(ops=ops, x=x, axes=axes, split=split)
    shaped, call = _shaper(engine, x, axes, keepdims), engine.prepare(request)
    return lambda _, x: map(shaped, call(ops, x)), request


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
