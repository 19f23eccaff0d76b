"""Calls on a NumPy array with few or no options, which skip straight to a cached job.

Each gives None for any other call. Checking arguments and planning would otherwise take as long as
the work itself, up to about 100,000 elements.
"""

import functools
from typing import Any

import numpy as np

from nd4jops._dtypes import DType, require_numeric
from nd4jops._engine.calls import Shortcut, prepare_scan, prepare_search
from nd4jops._functions.arguments import normalise_axes
from nd4jops._ops.records import Extremum, Match, Monoid

#: The defaults. Identity tests suffice: literals are interned, and all else takes the full path.
PROPAGATE, FIRST = "propagate", "first"


def _is_plain(x: Any, axis: Any) -> bool:
    """As cache keys, True and 1.0 would pass for the axis 1."""
    if type(axis) is tuple:
        return type(x) is np.ndarray and all(type(one) is int for one in axis)
    return type(x) is np.ndarray and (axis is None or type(axis) is int)


def search(op: Extremum | Match, x: Any, axis: Any) -> Any:
    """The indices."""
    if _is_plain(x, axis):
        run = _prepared(prepare_search, op, x.dtype, x.shape, x.strides, axis)
        return run and run(x)
    return None


def scan(op: Extremum | Monoid, x: Any, axis: Any) -> Any:
    """The running values, and an extremum's indices, in a list."""
    if _is_plain(x, axis):
        run = _prepared(prepare_scan, op, x.dtype, x.shape, x.strides, axis)
        results = run and run(x)
        return [part.reshape(-1) for part in results] if results and axis is None else results
    return None


@functools.lru_cache(maxsize=512)
def _prepared(
    prepare: Any, op: Any, dtype: DType, shape: tuple[int, ...], strides: tuple[int, ...], axis: Any
) -> Shortcut | None:
    require_numeric(dtype)
    axes = normalise_axes(axis, len(shape))
    return None if 0 in shape else prepare(op, dtype, shape, strides, axes)
