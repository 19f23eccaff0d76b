"""Checks that a scan has lost nothing to a type that the caller did not choose."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Backend, Call, Cumulation
from nd4jops._dtypes import FLOAT64, INT64, Array
from nd4jops._errors import InvalidValueError
from nd4jops._functions.reductions import argamax

# A sum in float64 is this close to the true one, and so cannot hide an overflow.
_MOST_TICKS = 2.0**63 * (1 - 2.0**-24)


def is_kept(result: Array, exact: Callable[[], Array]) -> bool:
    """Whether the floats from a scan of integers are those that `exact()` gives, or else NaN."""
    # Two results and their difference are then exact.
    if not abs(_largest(result)) >= 2.0 ** np.finfo(result.dtype).nmant:
        return True
    integers, is_known = exact(), result == result
    is_same = (integers == result).all(where=is_known)
    return bool(is_same) and _dtypes.can_hold(result.dtype, integers, is_known)


def refusing_overflow(call: Call, backend: Backend, request: Cumulation) -> Call:
    """A sum of durations that raises rather than wrap round. A sum in floats tells it when."""
    dtype, options = request.dtype, replace(request, x=None, where=None, resets=None, out=None)
    tick = np.ones((), dtype)

    def estimate(ticks: Any, where: Any, resets: Any) -> Any:
        return backend.answer(replace(options, x=ticks, where=where, resets=resets, dtype=FLOAT64))

    if not backend.on_host:
        # Dask's own division can lose track of an array's empty chunks.
        ticks = request.x.map_blocks(np.divide, tick, dtype=FLOAT64)
        rough = estimate(ticks, request.where, request.resets)
        return lambda *inputs: call(*inputs).map_blocks(_in_range, rough, dtype=dtype)

    def require_range(x: Array, *flags: Array | None) -> None:
        if abs(int(_largest(x).astype(INT64))) * x.size >= 2**63:
            spread = (one if one is None else np.broadcast_to(one, x.shape) for one in flags)
            _in_range(x, np.asarray(estimate(x / tick, *spread)))

    def checked(op: Any, x: Array, where: Any, resets: Any, out: Any) -> Any:
        if out is not None:
            require_range(x, where, resets)
        sums = call(op, x, where, resets, out)
        # One step from within half the range cannot wrap round to within it.
        if out is None and abs(int(_largest(sums.view(INT64)))) >= 2**62:
            require_range(x, where, resets)
        return sums

    return checked


def _in_range(durations: Array, estimate: Array) -> Array:
    if abs(_largest(estimate)) >= _MOST_TICKS:
        raise InvalidValueError(
            f"the sum of x goes beyond the range of {durations.dtype}. Use a coarser unit, as in "
            'np.asarray(x).astype("m8[s]").'
        )
    return durations


def _largest(values: Array) -> Any:
    """The element with the largest magnitude, NaN and NaT aside; or 0."""
    index = argamax(values, nan="skip") if values.size else -1
    return values.flat[index] if index >= 0 else np.zeros((), values.dtype)[()]
