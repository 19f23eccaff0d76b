"""The built-in scans."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Backend, IndexOp, IndexScan, Recurrence, to_numpy
from nd4jops._dtypes import KIND_RANKS, Array, DType
from nd4jops._errors import names_errors
from nd4jops._functions.arguments import (
    Axis,
    NanRule,
    TieRule,
    bind_op,
    broadcast,
    flag,
    make_split,
    normalise_axes,
    with_rules,
)
from nd4jops._functions.cumulation import cumulate
from nd4jops._functions.prepared import Prepared, run
from nd4jops._functions.result import IndexResult
from nd4jops._ops.builtins import ARGMAX, ARGMIN, LOG_SUM_EXP, PRODUCT, SUM
from nd4jops._slices import Split, kept_shape

_NUMBERS = frozenset({bool, int, float, complex})
_RECURRENCE, _RECURRENCE_NAMES = SimpleNamespace(key="linear_recurrence"), ("x", "a", "initial")


@names_errors
def cumsum(
    x: Any,
    axis: Axis = None,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    include_initial: bool = False,
    resets: Any = None,
    nan: NanRule = "propagate",
    dtype: Any = None,
    out: Array | None = None,
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """Running sums, accumulated in float64 and rounded once.

    >>> cumsum([1, 2, 3, 4], exclusive=True, resets=[False, False, True, False])
    array([0, 1, 0, 3])

    Args:
        x: Any real or complex array.
        axis: None flattens the array. A tuple is one scan over those axes in C order.
        exclusive: Leave each element out of its own result.
        reverse: Scan from the end.
        include_initial: Put the identity where the scan starts, so the axis grows by one.
        resets: Booleans that broadcast to x. True at i starts afresh between i - 1 and i.
        nan: "skip" treats NaN as the identity.
        dtype: The result type. By default small integers widen and floats keep their type.
        out: An array for the result, which may be x itself. It sets the result type.
        backend: "native", "reference", "jvm", "jvm:<version>" or a connection. None chooses by x.
        threads: The most threads to use. The bits of the answer never depend on it.
    """
    options = axis, exclusive, reverse, include_initial, resets, nan, dtype, out
    return cumulate(SUM, x, *options, backend, make_split(threads))


@names_errors
def cumprod(
    x: Any,
    axis: Axis = None,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    include_initial: bool = False,
    resets: Any = None,
    nan: NanRule = "propagate",
    dtype: Any = None,
    out: Array | None = None,
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """Running products. The arguments are those of `cumsum`.

    >>> cumprod([0, 1, 1e200, 1e200])
    array([0., 0., 0., 0.])
    """
    options = axis, exclusive, reverse, include_initial, resets, nan, dtype, out
    return cumulate(PRODUCT, x, *options, backend, make_split(threads))


@names_errors
def logcumsumexp(
    x: Any,
    axis: Axis = None,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    include_initial: bool = False,
    resets: Any = None,
    nan: NanRule = "propagate",
    dtype: Any = None,
    out: Array | None = None,
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """`log(cumsum(exp(x)))` of a real array, with no overflow. The arguments are those of `cumsum`.

    >>> logcumsumexp([-np.inf, 900.0, 900.0]).round(3)
    array([   -inf, 900.   , 900.693])
    """
    options = axis, exclusive, reverse, include_initial, resets, nan, dtype, out
    return cumulate(LOG_SUM_EXP, x, *options, backend, make_split(threads))


@names_errors
def cummax(
    x: Any,
    axis: Axis = None,
    *,
    reverse: bool = False,
    nan: NanRule = "propagate",
    ties: TieRule = "first",
    backend: Any = None,
    threads: int | None = None,
) -> IndexResult:
    """The running maximum and its position in x. `ties` refers to the order of scanning.

    >>> cummax([2, 6, 6, 1])
    IndexResult(value=array([2, 6, 6, 6]), index=array([0, 1, 1, 1]))
    """
    op = with_rules(ARGMAX, nan, ties)
    return _run_index_scan(op, x, None, axis, reverse, backend, make_split(threads))


@names_errors
def cummin(
    x: Any,
    axis: Axis = None,
    *,
    reverse: bool = False,
    nan: NanRule = "propagate",
    ties: TieRule = "first",
    backend: Any = None,
    threads: int | None = None,
) -> IndexResult:
    """The running minimum and its position in x. `ties` refers to the order of scanning.

    >>> cummin([2, 6, 6, 1])
    IndexResult(value=array([2, 2, 2, 1]), index=array([0, 0, 0, 3]))
    """
    op = with_rules(ARGMIN, nan, ties)
    return _run_index_scan(op, x, None, axis, reverse, backend, make_split(threads))


@names_errors
def index_scan(
    op: Any,
    x: Any,
    y: Any = None,
    *,
    axis: Axis = 0,
    reverse: bool = False,
    backend: Any = None,
    threads: int | None = None,
) -> IndexResult:
    """The running value and index of any index op.

    >>> from nd4jops import IAMax
    >>> index_scan(IAMax(), [2.0, -7.0, 5.0])
    IndexResult(value=array([2., 7., 7.]), index=array([0, 1, 1]))
    """
    return scan_op(op, x, y, axis, reverse, backend, make_split(threads))


def scan_op(
    op: Any, x: Any, y: Any, axis: Axis, reverse: bool, backend: Any, split: Split
) -> IndexResult:
    """`index_scan` with any split."""
    backend, op, x, y = bind_op(op, x, y, backend)
    return _run_index_scan(op, x, y, axis, reverse, backend, split)


def _run_index_scan(
    op: IndexOp, x: Any, y: Any, axis: Axis, reverse: bool, backend: Any, split: Split
) -> IndexResult:
    result: IndexResult = run(
        _prepare_index_scan, op, backend, ("x", "y"), (x, y), (axis, reverse, split)
    )
    return result


def _prepare_index_scan(
    engine: Backend, op: IndexOp, x: Any, y: Any, axis: Axis, reverse: bool, split: Split
) -> Prepared:
    axes, reverse = normalise_axes(axis, x.ndim), flag(reverse, "reverse")
    request = IndexScan(op=op, x=x, y=y, axes=axes, reverse=reverse, split=split)
    call, paired = engine.prepare(request), IndexResult._maker(x.shape, axes)
    if axis is None and x.ndim != 1:
        flat = engine.reshaper(x, (-1,))
        return lambda op, x, y: paired(map(flat, call(op, x, y))), request
    return lambda op, x, y: paired(call(op, x, y)), request


@names_errors
def linear_recurrence(
    a: Any,
    x: Any,
    axis: Axis = 0,
    *,
    initial: Any = 0,
    reverse: bool = False,
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """`h[t] = a[t] * h[t-1] + x[t]`: moving averages, discounted returns, state-space models.

    >>> linear_recurrence(0.5, [1.0, 0.0, 2.0, 8.0], reverse=True)
    array([2.5, 3. , 6. , 8. ])

    Args:
        a: Broadcasts to x.
        initial: The h before the first element. It broadcasts to x's shape without the axis.
        reverse: Compute `h[t] = a[t] * h[t+1] + x[t]` from the end.
    """
    return recur(a, x, axis, initial, reverse, backend, make_split(threads))


def recur(
    a: Any, x: Any, axis: Axis, initial: Any, reverse: bool, backend: Any, split: Split
) -> Any:
    """`linear_recurrence` with any split."""
    (a, a_is), (initial, initial_is) = _operand(a, "a"), _operand(initial, "initial")
    options = a_is, initial_is, axis, reverse, split
    return run(
        _prepare_recurrence, _RECURRENCE, backend, _RECURRENCE_NAMES, (x, a, initial), options
    )


def _operand(given: Any, name: str) -> tuple[Any, str | None]:
    """A Python number becomes an array, with a note of what it was, which affects the type."""
    if type(given) in _NUMBERS:
        return np.array(given), "negative" if given.real < 0 else "number"
    return to_numpy(given, name) if given is None else given, None


def _prepare_recurrence(
    engine: Backend, _: Any, x: Any, a: Any, initial: Any,
    a_is: str | None, initial_is: str | None, axis: Axis, reverse: bool, split: Split,
) -> Prepared:  # fmt: skip
    dtype, shape = engine.dtype_of(x), tuple(x.shape)
    for operand, given_as in ((a, a_is), (initial, initial_is)):
        # An unsigned result could not hold a negative number, which must therefore widen it.
        is_weak = given_as == "number" or (given_as == "negative" and dtype.kind != "u")
        dtype = _promote(dtype, engine.dtype_of(operand), is_weak)
    axes = normalise_axes(axis, len(shape))
    request = Recurrence(
        a=broadcast(engine, a, shape, "a"),
        x=x,
        initial=broadcast(engine, initial, kept_shape(shape, axes), "initial"),
        axes=axes,
        dtype=_dtypes.widened(dtype),
        reverse=flag(reverse, "reverse"),
        split=split,
    )
    call = engine.prepare(request)
    if axis is None and len(shape) != 1:
        flat = engine.reshaper(x, (-1,))
        return lambda *inputs: flat(call(*inputs)), request
    return call, request


def _promote(dtype: DType, other: DType, other_is_python_number: bool) -> DType:
    """NumPy's promotion, where a Python number sets the kind but not the width, with bfloat16."""
    if other_is_python_number:
        if KIND_RANKS[other.kind] <= KIND_RANKS[_dtypes.kind(dtype)]:
            return dtype
        other = np.dtype(np.complex64) if _dtypes.kind(dtype) == "f" else other
    if dtype == other:
        return dtype
    pair = (np.dtype(np.float32) if _dtypes.is_bfloat16(one) else one for one in (dtype, other))
    return np.result_type(*pair)
