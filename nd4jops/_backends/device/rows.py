"""Arrays with each slice laid along the last axis, in the order of scanning."""

from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import kept_shape, slice_length
from nd4jops._backends.device.libraries import Library
from nd4jops._dtypes import DType


def to_rows(library: Library, x: Any, axes: tuple[int, ...], reverse: bool = False) -> Any:
    xp, shape = library.xp, tuple(x.shape)
    moved = xp.permute_dims(x, _slices_last(len(shape), axes))
    rows = xp.reshape(moved, (*kept_shape(shape, axes), slice_length(shape, axes)))
    return xp.flip(rows, axis=-1) if reverse else rows


def from_rows(
    library: Library, rows: Any, shape: tuple[int, ...], axes: tuple[int, ...], reverse: bool
) -> Any:
    xp, order = library.xp, _slices_last(len(shape), axes)
    rows = xp.flip(rows, axis=-1) if reverse else rows
    moved = xp.reshape(rows, tuple(shape[axis] for axis in order))
    return xp.permute_dims(moved, tuple(order.index(axis) for axis in range(len(shape))))


def _slices_last(ndim: int, axes: tuple[int, ...]) -> tuple[int, ...]:
    return (*(axis for axis in range(ndim) if axis not in axes), *axes)


def signed(dtype: DType) -> DType:
    """The signed integers of the same size."""
    return np.dtype(f"i{dtype.itemsize}")


def portable(library: Library, x: Any) -> Any:
    """Unsigned integers as their bits in a signed type, since PyTorch does little with them."""
    dtype = library.dtype_of(x)
    return library.view(x, signed(dtype)) if dtype.kind == "u" else x


def shifted(library: Library, rows: Any, first: Any) -> Any:
    """Each element moved one place on, with `first` in the place left open."""
    return library.xp.concat([library.xp.full_like(rows[..., :1], first), rows[..., :-1]], axis=-1)


def widen(library: Library, x: Any, dtype: DType) -> Any:
    """`x` in the type that accumulates `dtype`. Unsigned sums wrap just as signed ones do."""
    is_exact = _dtypes.kind(dtype) not in "fc"
    return library.cast(x, _dtypes.INT64 if is_exact else _dtypes.accumulator(dtype))
