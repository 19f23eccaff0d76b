"""The built-in scans."""

from typing import Any

from nd4jops._dtypes import Array
from nd4jops._functions.arguments import (
    Axis,
    NanRule,
    TieRule,
    bind_op,
    make_split,
    require_own_dimensions,
    with_rules,
)
from nd4jops._functions.cumulation import cumulate
from nd4jops._functions.entry import public
from nd4jops._functions.groups import by_group
from nd4jops._functions.recurrence import recur
from nd4jops._functions.result import IndexResult
from nd4jops._functions.running import run_index_scan
from nd4jops._ops.builtins import ARGMAX, ARGMIN, LOG_SUM_EXP, PRODUCT, SUM


@public
def cumsum(
    x: Any,
    axis: Axis = None,
    *,
    where: Any = None,
    exclusive: bool = False,
    reverse: bool = False,
    include_initial: bool = False,
    resets: Any = None,
    groups: Any = None,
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
        x: Any array of numbers or durations.
        axis: None flattens the array. A tuple is one scan over those axes in C order.
        where: Booleans that broadcast to x. Any other element adds nothing, so its result is
            the one before it.
        exclusive: Leave each element out of its own result.
        reverse: Scan from the end.
        include_initial: Put the identity where the scan starts, so the axis grows by one.
        resets: Booleans that broadcast to x. True at i starts afresh between i - 1 and i.
        groups: A code for each position along the axis: integers from 0, or a categorical column.
            Each group has its own running result. A negative or null code gets the identity.
        nan: "skip" treats NaN as the identity.
        dtype: The result type. By default small integers widen and floats keep their type.
        out: An array for the result, which may be x itself. It sets the result type.
        backend: "native", "reference", "device", "jvm", "jvm:<version>" or a connection. None
            chooses by x.
        threads: The most threads to use. The bits of the answer never depend on it.
    """
    options = axis, exclusive, reverse, include_initial, resets, nan, dtype, out
    return cumulate(SUM, x, *options, by_group(backend, groups), make_split(threads), where)


@public
def cumprod(
    x: Any,
    axis: Axis = None,
    *,
    where: Any = None,
    exclusive: bool = False,
    reverse: bool = False,
    include_initial: bool = False,
    resets: Any = None,
    groups: Any = None,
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
    return cumulate(PRODUCT, x, *options, by_group(backend, groups), make_split(threads), where)


@public
def logcumsumexp(
    x: Any,
    axis: Axis = None,
    *,
    where: Any = None,
    exclusive: bool = False,
    reverse: bool = False,
    include_initial: bool = False,
    resets: Any = None,
    groups: Any = None,
    nan: NanRule = "propagate",
    dtype: Any = None,
    out: Array | None = None,
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """`log(cumsum(exp(x)))` of a real array, with no overflow. The arguments are those of `cumsum`.

    >>> logcumsumexp([float("-inf"), 900.0, 900.0]).round(3)
    array([   -inf, 900.   , 900.693])
    """
    options = axis, exclusive, reverse, include_initial, resets, nan, dtype, out
    return cumulate(LOG_SUM_EXP, x, *options, by_group(backend, groups), make_split(threads), where)


@public
def cummax(
    x: Any,
    axis: Axis = None,
    *,
    window: int | None = None,
    where: Any = None,
    reverse: bool = False,
    resets: Any = None,
    groups: Any = None,
    nan: NanRule = "propagate",
    ties: TieRule = "first",
    out: tuple[Array, Array] | None = None,
    backend: Any = None,
    threads: int | None = None,
) -> IndexResult:
    """The running maximum and its position in x. `ties` refers to the order of scanning.

    >>> cummax([2, 6, 6, 1])
    IndexResult(value=array([2, 6, 6, 6]), index=array([0, 1, 1, 1]))
    >>> cummax([7, 2, 6, 1, 0], window=2)
    IndexResult(value=array([7, 7, 6, 6, 1]), index=array([0, 0, 2, 2, 3]))

    With `window`, only that many of the latest positions can win, and none beyond a reset. `out`
    is a pair of arrays, for the values and the indices. The other arguments are those of `argmax`
    and `cumsum`.
    """
    op, backend = with_rules(ARGMAX, nan, ties), by_group(backend, groups)
    return run_index_scan(
        op, x, None, axis, reverse, backend, make_split(threads), where, resets, out, window
    )


@public
def cummin(
    x: Any,
    axis: Axis = None,
    *,
    window: int | None = None,
    where: Any = None,
    reverse: bool = False,
    resets: Any = None,
    groups: Any = None,
    nan: NanRule = "propagate",
    ties: TieRule = "first",
    out: tuple[Array, Array] | None = None,
    backend: Any = None,
    threads: int | None = None,
) -> IndexResult:
    """The running minimum and its position in x. `ties` refers to the order of scanning.

    >>> cummin([2, 6, 6, 1])
    IndexResult(value=array([2, 2, 2, 1]), index=array([0, 0, 0, 3]))
    """
    op, backend = with_rules(ARGMIN, nan, ties), by_group(backend, groups)
    return run_index_scan(
        op, x, None, axis, reverse, backend, make_split(threads), where, resets, out, window
    )


@public
def index_scan(
    op: Any,
    x: Any,
    y: Any = None,
    *,
    axis: Axis = 0,
    window: int | None = None,
    where: Any = None,
    reverse: bool = False,
    resets: Any = None,
    groups: Any = None,
    out: tuple[Array, Array] | None = None,
    backend: Any = None,
    threads: int | None = None,
) -> IndexResult:
    """The running value and index of any index op. A built-in one may have a `window`.

    >>> from nd4jops import IAMax
    >>> index_scan(IAMax(), [2.0, -7.0, 5.0])
    IndexResult(value=array([2., 7., 7.]), index=array([0, 1, 1]))
    """
    backend, resolved, x, y = bind_op(op, x, y, backend)
    require_own_dimensions(op, x, axis)
    backend, split = by_group(backend, groups), make_split(threads)
    return run_index_scan(resolved, x, y, axis, reverse, backend, split, where, resets, out, window)


@public
def linear_recurrence(
    a: Any,
    x: Any,
    axis: Axis = 0,
    *,
    initial: Any = 0,
    where: Any = None,
    reverse: bool = False,
    resets: Any = None,
    groups: Any = None,
    out: Array | None = None,
    backend: Any = None,
    threads: int | None = None,
) -> Any:
    """`h[t] = a[t] * h[t-1] + x[t]`: moving averages, discounted returns, state-space models.

    >>> linear_recurrence(0.5, [1.0, 0.0, 2.0, 8.0], reverse=True)
    array([2.5, 3. , 6. , 8. ])

    Args:
        a: Broadcasts to x.
        initial: The h before the first element. It broadcasts to x's shape without the axis.
        where: Booleans that broadcast to x. At any other element, h stays as it is.
        resets: As for `cumsum`. After each, h starts again from `initial`.
        groups: As for `cumsum`. Each group starts from `initial`.
        out: An array for the result, of any type of the right kind.
        reverse: Compute `h[t] = a[t] * h[t+1] + x[t]` from the end.
    """
    backend = by_group(backend, groups)
    return recur(a, x, axis, initial, reverse, backend, make_split(threads), where, resets, out)
