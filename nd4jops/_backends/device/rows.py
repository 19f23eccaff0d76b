"""Arrays with each slice laid along the last axis, in the order of scanning."""

from typing import Any

from nd4jops._backends.device.libraries import Library
from nd4jops._slices import kept_shape, slice_length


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


def shifted(library: Library, rows: Any, first: Any) -> Any:
    """Each element moved one place on, with `first` in the place left open."""
    return library.xp.concat([library.xp.full_like(rows[..., :1], first), rows[..., :-1]], axis=-1)


def filled(xp: Any, mask: Any, number: Any, array: Any) -> Any:
    """`array` with a number wherever the mask is true. No gradient reaches those elements."""
    return xp.where(mask, xp.full_like(array, number), array)
