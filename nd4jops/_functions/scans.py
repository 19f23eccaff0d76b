"""The built-in scans."""

from typing import Any

import numpy as np

from nd4jops import _backends, _dtypes
from nd4jops._backends.base import AUTOMATIC, IndexScan, Recurrence, Split, kept_shape
from nd4jops._dtypes import Array, DType
from nd4jops._errors import names_errors
from nd4jops._functions import shortcuts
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
from nd4jops._functions.cumulation import KIND_RANKS, cumulate
from nd4jops._functions.result import IndexResult
from nd4jops._ops.builtins import ARGMAX, ARGMIN, LOG_SUM_EXP, PRODUCT, SUM
from nd4jops._ops.records import Extremum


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
    split = make_split(threads)
    return cumulate(
        SUM, x, axis, exclusive, reverse, include_initial, resets, nan, dtype, out, backend, split
    )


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
    split = make_split(threads)
    return cumulate(
        PRODUCT,
        x,
        axis,
        exclusive,
        reverse,
        include_initial,
        resets,
        nan,
        dtype,
        out,
        backend,
        split,
    )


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
    split = make_split(threads)
    return cumulate(
        LOG_SUM_EXP,
        x,
        axis,
        exclusive,
        reverse,
        include_initial,
        resets,
        nan,
        dtype,
        out,
        backend,
        split,
    )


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
    return scan_op(op, x, None, axis, reverse, backend, make_split(threads))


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
    return scan_op(op, x, None, axis, reverse, backend, make_split(threads))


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
    is_plain = y is backend is None and reverse is False and split is AUTOMATIC
    results = is_plain and type(op) is Extremum and shortcuts.scan(op, x, axis)
    if not results:
        engine, op, x, y = bind_op(op, x, y, backend)
        axes, reverse = normalise_axes(axis, x.ndim), flag(reverse, "reverse")
        results = engine.index_scan(
            IndexScan(op=op, x=x, y=y, axes=axes, reverse=reverse, split=split)
        )
        if axis is None:
            results = [engine.namespace(part).reshape(part, (-1,)) for part in results]
    return IndexResult._over(tuple([x.shape[a] for a in normalise_axes(axis, x.ndim)]), *results)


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
    engine = _backends.choose(backend, a, x, initial)
    x = engine.adopt(x, "x")
    dtype, operands = engine.dtype_of(x), []
    for given, name in ((a, "a"), (initial, "initial")):
        operands.append(engine.adopt(given, name))
        is_number = type(given) in (bool, int, float, complex)
        if is_number and dtype.kind == "u" and given.real < 0:
            is_number = False  # An unsigned result could not hold it.
        dtype = _promote(dtype, engine.dtype_of(operands[-1]), is_number)
    shape = tuple(x.shape)
    axes = normalise_axes(axis, len(shape))
    result = engine.recur(
        Recurrence(
            a=broadcast(engine, operands[0], shape, "a"),
            x=x,
            initial=broadcast(engine, operands[1], kept_shape(shape, axes), "initial"),
            axes=axes,
            dtype=_dtypes.widened(dtype),
            reverse=flag(reverse, "reverse"),
            split=split,
        )
    )
    return engine.namespace(result).reshape(result, (-1,)) if axis is None else result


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
