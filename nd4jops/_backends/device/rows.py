"""Arrays with each slice laid along the last axis, in the order of scanning."""

from collections.abc import Callable
from typing import Any

from nd4jops._backends.batched.pairs import scan_by_pairs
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
    # Cut last: `torch.export` takes an array of length n - 1 for proof that n is not 2.
    longer = library.xp.concat([library.xp.full_like(rows[..., :1], first), rows], axis=-1)
    return longer[..., : rows.shape[-1]]


def filled(xp: Any, mask: Any, number: Any, array: Any) -> Any:
    """`array` with a number wherever the mask is true. No gradient reaches those elements."""
    return xp.where(mask, xp.full_like(array, number), array)


def flag_rows(
    library: Library, where: Any, resets: Any, axes: tuple[int, ...], reverse: bool
) -> tuple[Any, Any]:
    """The elements that are left out, and those at which a segment starts. Either may be None."""
    present, starts = (
        None if flags is None else to_rows(library, flags, axes, reverse)
        for flags in (where, resets)
    )
    if starts is not None and reverse:
        starts = shifted(library, starts, False)
    return None if present is None else ~present, starts


def running(
    library: Library, combine: Callable[[Any, Any], Any], rows: Any, starts: Any, filler: Any = None
) -> Any:
    """A scan that starts afresh wherever `starts`, which may be None, is true.

    A `filler` replaces what a start cuts off. Dropping the result is not enough for gradients,
    where a NaN would come back across the cut as 0 * NaN.
    """
    xp = library.xp

    def join(left: list[Any], right: list[Any]) -> list[Any]:
        if starts is None:
            return [combine(left[0], right[0])]
        before = left[0] if filler is None else filled(xp, right[1], filler, left[0])
        return [xp.where(right[1], right[0], combine(before, right[0])), left[1] | right[1]]

    leaves = [rows] if starts is None else [rows, starts]
    return scan_by_pairs(library.xp, join, leaves, [rows.ndim - 1] * len(leaves))[0]
