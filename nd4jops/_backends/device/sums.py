"""The arithmetic scans."""

import functools
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.batched.pairs import scan_by_pairs
from nd4jops._backends.device.libraries import Library
from nd4jops._backends.device.rows import filled, flag_rows, from_rows, running, shifted, to_rows
from nd4jops._dtypes import FLOAT64, INT64, DType
from nd4jops._errors import UnsupportedError
from nd4jops._ops.records import Monoid


def cumulate(
    library: Library,
    op: Monoid,
    axes: tuple[int, ...],
    dtype: DType,
    exclusive: bool,
    reverse: bool,
    skip_nan: bool,
    x: Any,
    where: Any,
    resets: Any,
) -> Any:
    xp = library.xp
    own = library.own_scan(op, x) if resets is None else None
    is_in_order = bool(own and op.cumulative) and library.sums_in_order(x)
    is_wide_enough = is_in_order and library.dtype_of(x) == dtype == np.float32
    rows = to_rows(library, x if is_wide_enough else _widen(library, x, dtype), axes, reverse)
    absent, starts = flag_rows(library, where, resets, axes, reverse)
    identity = op.identity if _dtypes.kind(dtype) in "fc" else int(op.identity)
    if skip_nan:
        rows = filled(xp, rows != rows, identity, rows)
    if absent is not None:
        rows = filled(xp, absent, identity, rows)
    if exclusive:
        rows = shifted(library, rows, identity)
        if starts is not None:
            rows = filled(xp, starts, identity, rows)
    if own:
        totals = own(rows)
    else:
        if not hasattr(xp, op.function):
            raise UnsupportedError(f"{library.name} has no {op.function}, which {op.name} needs.")
        combine = getattr(xp, op.function)
        if op.function == "logaddexp":
            combine = functools.partial(_log_add_exp, xp)
        totals = running(library, combine, rows, starts, identity)
    if op.is_monotone and _dtypes.kind(dtype) == "f" and not is_in_order:
        totals = _monotone(library, totals, rows, starts)
    return _narrow(library, from_rows(library, totals, tuple(x.shape), axes, reverse), dtype)


def recur(
    library: Library,
    axes: tuple[int, ...],
    dtype: DType,
    reverse: bool,
    a: Any,
    x: Any,
    initial: Any,
    where: Any,
    resets: Any,
) -> Any:
    xp, first = library.xp, _widen(library, to_rows(library, initial, axes)[..., :1], dtype)
    factors, rows = (to_rows(library, _widen(library, one, dtype), axes, reverse) for one in (a, x))
    absent, starts = flag_rows(library, where, resets, axes, reverse)
    if absent is not None:
        factors, rows = filled(xp, absent, 1, factors), filled(xp, absent, 0, rows)
    begins = xp.broadcast_to(
        xp.arange(rows.shape[-1], device=library.device_of(x)) == 0, rows.shape
    )
    if starts is None:
        leaves = [factors, xp.where(begins, factors[..., :1] * first + rows[..., :1], rows)]
    else:
        restarted = filled(xp, ~(begins := begins | starts), 0, factors) * first + rows
        leaves = [factors, xp.where(begins, restarted, rows), starts]

    def compose(left: list[Any], right: list[Any]) -> list[Any]:
        if starts is None:
            return [right[0] * left[0], right[0] * left[1] + right[1]]
        # As in `running`, what a start cuts off is replaced before it is used.
        factor, before, h = (filled(xp, right[2], 0, part) for part in (right[0], *left[:2]))
        return [factor * before, factor * h + right[1], left[2] | right[2]]

    states = scan_by_pairs(xp, compose, leaves, [rows.ndim - 1] * len(leaves))[1]
    return _narrow(library, from_rows(library, states, tuple(x.shape), axes, reverse), dtype)


def _log_add_exp(xp: Any, a: Any, b: Any) -> Any:
    """The libraries' own has a gradient of NaN at infinities. There it is just the larger one."""
    is_edge = xp.isinf(a) | xp.isinf(b)
    smooth = xp.logaddexp(filled(xp, is_edge, 0, a), filled(xp, is_edge, 0, b))
    return xp.where(is_edge, xp.where((a > b) | (a != a), a, b), smooth)


def _monotone(library: Library, totals: Any, rows: Any, starts: Any) -> Any:
    """Undo the dips and ripples that regrouping leaves in sums of non-negative numbers.

    Each total becomes the largest so far that ends on a positive element. That is one of the
    totals, of the same true value or a smaller one, so the error bound stands.
    """
    xp, sums = library.xp, library.constant(totals)
    steps = xp.where(rows > 0, sums, xp.zeros_like(sums))
    if starts is None:
        level, is_plain = library.running_max(steps), xp.all(rows >= 0, axis=-1, keepdims=True)
    else:
        level = running(library, xp.maximum, steps, starts)
        is_plain = running(library, xp.logical_and, rows >= 0, starts)
    return _nudged(library, totals, xp.where(is_plain, level, sums))


def _widen(library: Library, x: Any, dtype: DType) -> Any:
    """`x` in the type that accumulates `dtype`. Unsigned sums wrap just as signed ones do."""
    is_exact = _dtypes.kind(dtype) not in "fc"
    return library.cast(x, INT64 if is_exact else _dtypes.accumulator(dtype))


def _narrow(library: Library, totals: Any, dtype: DType) -> Any:
    """Round once. As in `_dtypes.round_once`, rounding to odd makes the way to 16 bits safe."""
    if _dtypes.kind(dtype) == "f" and dtype.itemsize == 2 and library.dtype_of(totals) == FLOAT64:
        bits, sticky = library.view(totals, INT64), _dtypes.STICKY_BITS
        odd = (bits | ((bits & sticky) + sticky)) & ~sticky
        totals = _nudged(library, totals, library.view(odd, FLOAT64))
    return library.cast(totals, dtype)


def _nudged(library: Library, values: Any, targets: Any) -> Any:
    """`targets`, with the gradient of `values`."""
    xp, fixed = library.xp, library.constant(values)
    return xp.where(xp.isfinite(fixed) & (targets != fixed), targets + (values - fixed), values)
