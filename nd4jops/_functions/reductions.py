"""Index reductions."""

from typing import Any

import numpy as np

from nd4jops import _backends
from nd4jops._backends.base import Backend, IndexOp, Reduction, Split, slice_length
from nd4jops._engine.calls import whole_extremum
from nd4jops._errors import InvalidValueError, names_errors
from nd4jops._functions import shortcuts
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
from nd4jops._functions.result import IndexResult
from nd4jops._ops.builtins import ARGAMAX, ARGAMIN, ARGMAX, ARGMIN
from nd4jops._ops.conditions import Condition, require_condition
from nd4jops._ops.records import Extremum, Match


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
    return _extremum(ARGMAX, x, axis, keepdims, nan, ties, backend, threads)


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
    return _extremum(ARGMIN, x, axis, keepdims, nan, ties, backend, threads)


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
    return _extremum(ARGAMAX, x, axis, keepdims, nan, ties, backend, threads)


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
    return _extremum(ARGAMIN, x, axis, keepdims, nan, ties, backend, threads)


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
    engine = _backends.choose(backend, x)
    x, split = engine.adopt(x, "x"), make_split(threads)
    requests = [
        _request(with_rules(op, nan, ties), x, None, axis, split) for op in (ARGMIN, ARGMAX)
    ]
    smallest, largest = engine.reduce_together(requests)
    request = requests[0]
    return _shaped(engine, request, smallest, keepdims), _shaped(engine, request, largest, keepdims)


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
    return _index(op, x, axis, keepdims, backend, threads)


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
    return _index(op, x, axis, keepdims, backend, threads)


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
    return reduce_op(op, x, y, axis, keepdims, backend, make_split(threads))


def reduce_op(
    op: Any, x: Any, y: Any, axis: Axis, keepdims: bool, backend: Any, split: Split
) -> IndexResult:
    """`index_reduce` with any split."""
    engine, op, x, y = bind_op(op, x, y, backend)
    request = _request(op, x, y, axis, split)
    request.with_value = True
    value, index = (_shaped(engine, request, part, keepdims) for part in engine.reduce(request))
    return IndexResult._over(tuple(x.shape[axis] for axis in request.axes), value, index)


def _extremum(
    op: Extremum,
    x: Any,
    axis: Axis,
    keepdims: bool,
    nan: Any,
    ties: Any,
    backend: Any,
    threads: Any,
) -> Any:
    if nan is not shortcuts.PROPAGATE or ties is not shortcuts.FIRST:
        op = with_rules(op, nan, ties)
    elif backend is threads is None and keepdims is False:
        index = whole_extremum(op, x, axis)
        if index is not None:
            return index
    return _index(op, x, axis, keepdims, backend, threads)


def _index(
    op: Extremum | Match, x: Any, axis: Any, keepdims: bool, backend: Any, threads: Any
) -> Any:
    if backend is threads is None and keepdims is False:
        index = shortcuts.search(op, x, axis)
        if index is not None:
            return index
    engine = _backends.choose(backend, x)
    request = _request(op, engine.adopt(x, "x"), None, axis, make_split(threads))
    return _shaped(engine, request, engine.reduce(request)[1], keepdims)


def _request(op: IndexOp, x: Any, y: Any, axis: Axis, split: Split) -> Reduction:
    shape = x.shape
    axes = normalise_axes(axis, len(shape))
    if 0 in shape and isinstance(op, Extremum) and slice_length(shape, axes) == 0:
        raise InvalidValueError(
            f"x has shape {tuple(shape)}, so the slice along axes {axes} is empty and has no "
            "extreme element. Check for an empty array first."
        )
    return Reduction(op=op, x=x, y=y, axes=axes, split=split)


def _shaped(engine: Backend, request: Reduction, result: Any, keepdims: bool) -> Any:
    if flag(keepdims, "keepdims"):
        shape = tuple(1 if a in request.axes else n for a, n in enumerate(request.x.shape))
        result = engine.namespace(result).reshape(result, shape)
    return result[()] if type(result) is np.ndarray and result.ndim == 0 else result
