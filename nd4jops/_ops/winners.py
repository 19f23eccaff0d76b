"""The values that go with a built-in index op's indices."""

import math
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._ops.records import Extremum, Match
from nd4jops._slices import Axes


def winning_values(op: Extremum | Match, x: Array, axes: Axes, index: Array) -> Array:
    """A built-in reduction's values, given its indices."""
    is_magnitude = isinstance(op, Extremum) and op.magnitude
    if index.ndim == 0 and (position := index.item()) >= 0:
        winner = x[position] if x.ndim == 1 else x.flat[position]  # `flat` is three times as slow.
        if is_magnitude and x.dtype.kind != "f":
            return _dtypes.magnitude(np.asarray(winner))
        return np.asarray(abs(winner) if is_magnitude else winner)
    values = np.empty(index.shape, value_type(op, x.dtype))
    if x.size == 0:
        values[...] = no_value(values.dtype)
        return values
    # Two more axes of length 1, so that there is always one to keep and one to reduce.
    slices = np.moveaxis(x, axes, range(index.ndim, x.ndim))[None, ..., None]
    kept, reduced = slices.shape[: index.ndim + 1], slices.shape[index.ndim + 1 :]
    winners, step = index.reshape(-1), 1 << 14  # In parts, since coordinates take much memory.
    for start in range(0, index.size, step):
        part = winners[start : start + step]
        rows = np.unravel_index(np.arange(start, start + len(part)), kept)
        found = slices[(*rows, *np.unravel_index(np.maximum(part, 0), reduced))]
        found = _dtypes.magnitude(found) if is_magnitude else found
        found[part < 0] = no_value(values.dtype)
        values.reshape(-1)[start : start + step] = found
    return values


def value_type(op: Extremum | Match, dtype: DType) -> DType:
    is_magnitude = isinstance(op, Extremum) and op.magnitude
    return _dtypes.magnitude_type(dtype) if is_magnitude else _dtypes.native(dtype)


def no_value(dtype: DType) -> Any:
    """A built-in's value at index -1."""
    if _dtypes.is_time(dtype):
        return np.array("NaT", dtype)[()]
    return math.nan if _dtypes.kind(dtype) in "fc" else 0
