"""Arrays as tables with one slice in each row, for plain loops to run over."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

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


def segments(length: int, resets: Sequence[bool], reverse: bool) -> list[range]:
    """The positions of each segment of a slice, in the order of scanning."""
    starts = [i for i in range(length) if i == 0 or resets[i]]
    return [range(*ends)[:: -1 if reverse else 1] for ends in itertools.pairwise([*starts, length])]


def walks(request: Any) -> Iterator[list[list[tuple[int, bool]]]]:
    """For each slice, its segments: lists of a position, and whether that element is present."""
    shape, reverse = request.x.shape, getattr(request, "reverse", False)
    where, resets = (
        to_rows(np.broadcast_to(default if flags is None else flags, shape), request.axes).tolist()
        for flags, default in ((request.where, True), (getattr(request, "resets", None), False))
    )
    for present, starts in zip(where, resets, strict=True):
        yield [[(i, present[i]) for i in part] for part in segments(len(starts), starts, reverse)]
