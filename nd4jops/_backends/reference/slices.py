"""Arrays as tables with one slice in each row, for plain loops to run over."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._slices import kept_shape, slice_length

#: Of each position's group, if there are groups.
Codes: TypeAlias = list[int] | None


def to_rows(x: Array, axes: tuple[int, ...]) -> Array:
    last = range(x.ndim - len(axes), x.ndim)
    count = math.prod(kept_shape(x.shape, axes))
    return np.moveaxis(x, axes, last).reshape(count, slice_length(x.shape, axes))


def from_rows(rows: Array, shape: tuple[int, ...], axes: tuple[int, ...]) -> Array:
    moved = rows.reshape((*kept_shape(shape, axes), *(shape[axis] for axis in axes)))
    return np.moveaxis(moved, range(len(shape) - len(axes), len(shape)), axes).copy()


def segments(resets: Sequence[bool], reverse: bool, codes: Codes = None) -> list[list[int]]:
    """The positions of each segment of a slice or of a group, in the order of scanning."""
    found: list[list[int]] = []
    latest: dict[int, list[int]] = {}
    for i, (code, is_reset) in enumerate(zip(codes or [0] * len(resets), resets, strict=True)):
        if is_reset or code not in latest:
            found.append([])
            latest[code] = found[-1]
        latest[code].append(i)
    return [segment[:: -1 if reverse else 1] for segment in found]


def walks(request: Any, codes: Codes = None) -> Iterator[list[list[tuple[int, bool]]]]:
    """For each slice, its segments: lists of a position, and whether that element is present."""
    shape, reverse = request.x.shape, getattr(request, "reverse", False)
    where, resets = (
        to_rows(np.broadcast_to(default if flags is None else flags, shape), request.axes).tolist()
        for flags, default in ((request.where, True), (getattr(request, "resets", None), False))
    )
    for present, starts in zip(where, resets, strict=True):
        if codes:
            present = [is_kept and code >= 0 for is_kept, code in zip(present, codes, strict=True)]
        yield [[(i, present[i]) for i in part] for part in segments(starts, reverse, codes)]
