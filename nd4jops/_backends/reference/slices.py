"""Arrays as tables with one slice in each row, for plain loops to run over."""

import math

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._slices import kept_shape, slice_length


def to_rows(x: Array, axes: tuple[int, ...]) -> Array:
    last = range(x.ndim - len(axes), x.ndim)
    count = math.prod(kept_shape(x.shape, axes))
    return np.moveaxis(x, axes, last).reshape(count, slice_length(x.shape, axes))


def from_rows(rows: Array, shape: tuple[int, ...], axes: tuple[int, ...]) -> Array:
    moved = rows.reshape((*kept_shape(shape, axes), *(shape[axis] for axis in axes)))
    return np.moveaxis(moved, range(len(shape) - len(axes), len(shape)), axes).copy()


def scan_order(length: int, reverse: bool) -> range:
    return range(length - 1, -1, -1) if reverse else range(length)
