"""Slices: the runs of elements, along some axes, that each give one reduction or one scan."""

import math
from typing import NamedTuple, TypeAlias

from nd4jops._errors import InvalidValueError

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


def require_broadcast(given: Shape, shape: Shape, name: str) -> None:
    aligned = zip(reversed(given), reversed(shape), strict=False)
    if len(given) > len(shape) or any(have not in (1, want) for have, want in aligned):
        raise InvalidValueError(
            f"{name} has shape {given}, which does not broadcast to {shape}. Shapes line up "
            f"from the last axis, so add axes of length 1 where needed, as in {name}[:, None]."
        )


def slice_length(shape: Shape, axes: Axes) -> int:
    return math.prod([shape[axis] for axis in axes])
