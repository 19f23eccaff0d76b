"""Slices: the runs of elements, along some axes, that each give one reduction or one scan."""

import math
from typing import NamedTuple, TypeAlias

Shape: TypeAlias = tuple[int, ...]
#: Non-negative, ascending and distinct. Several count as one, flattened in C order.
Axes: TypeAlias = tuple[int, ...]


class Split(NamedTuple):
    """How a caller wants the work divided. None leaves the choice to the back end."""

    threads: int | None = None
    chunk_size: int | None = None


AUTOMATIC = Split()


def kept_shape(shape: Shape, axes: Axes) -> Shape:
    return tuple([extent for axis, extent in enumerate(shape) if axis not in axes])


def slice_length(shape: Shape, axes: Axes) -> int:
    return math.prod([shape[axis] for axis in axes])
