"""A scan in a logarithmic number of calls to a function of whole batches, in any array library."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from nd4jops._backends.batched.doubling import is_open, scan_by_doubling

#: Takes two lists of arrays, and gives a list in the same shapes and types.
Combine: TypeAlias = Callable[[list[Any], list[Any]], list[Any]]


def take(leaves: Sequence[Any], axes: Sequence[int], *bounds: int | None) -> list[Any]:
    """The same slice of each leaf, along its own axis."""
    return [leaf[_along(axis, *bounds)] for leaf, axis in zip(leaves, axes, strict=True)]


def flip(xp: Any, leaves: Sequence[Any], axes: Sequence[int]) -> list[Any]:
    return [xp.flip(leaf, axis=axis) for leaf, axis in zip(leaves, axes, strict=True)]


def scan_by_pairs(xp: Any, combine: Combine, leaves: list[Any], axes: Sequence[int]) -> list[Any]:
    """Join neighbours, scan those pairs for the odd positions, then fill in the even ones.

    Each level makes at most two calls, on one element fewer than it has. A scan of fewer than two
    elements returns `leaves` itself.
    """
    length = leaves[0].shape[axes[0]]
    if is_open(length):
        return scan_by_doubling(xp, combine, leaves, axes)
    if length < 2:
        return leaves
    pairs = combine(take(leaves, axes, 0, length - 1, 2), take(leaves, axes, 1, None, 2))
    odd = scan_by_pairs(xp, combine, pairs, axes)
    del pairs
    if length == 2:
        ends = zip(take(leaves, axes, 1), odd, axes, strict=True)
        return [xp.concat([first, last], axis=axis) for first, last, axis in ends]
    even = combine(take(odd, axes, (length - 1) // 2), take(leaves, axes, 2, None, 2))
    weave = _weave_in_place if xp is np else _weave
    # Popping frees each leaf's halves as soon as they are woven.
    return [
        weave(xp, leaf, odd.pop(0), even.pop(0), axis)
        for leaf, axis in zip(leaves, axes, strict=True)
    ]


def scan_in_order(xp: Any, combine: Combine, leaves: list[Any], axes: Sequence[int]) -> list[Any]:
    """The plain loop, with one call for each element."""
    running = [take(leaves, axes, 1)]
    for i in range(1, leaves[0].shape[axes[0]]):
        running.append(combine(running[-1], take(leaves, axes, i, i + 1)))
    return [xp.concat([step[k] for step in running], axis=axis) for k, axis in enumerate(axes)]


def _weave_in_place(xp: Any, leaf: Any, odd: Any, even: Any, axis: int) -> Any:
    result = xp.empty(leaf.shape, odd.dtype)
    result[_along(axis, 1)] = leaf[_along(axis, 1)]
    result[_along(axis, 1, None, 2)] = odd
    result[_along(axis, 2, None, 2)] = even
    return result


def _weave(xp: Any, leaf: Any, odd: Any, even: Any, axis: int) -> Any:
    """With no assignment, which JAX lacks and PyTorch's transforms restrict."""
    count = even.shape[axis]
    body = xp.stack([odd[_along(axis, count)], even], axis=axis + 1)
    body = xp.reshape(body, (*leaf.shape[:axis], 2 * count, *leaf.shape[axis + 1 :]))
    del even
    # JAX cannot make an empty slice of an array that lies on a mesh.
    last = [odd[_along(axis, count, None)]] if odd.shape[axis] > count else []
    return xp.concat([leaf[_along(axis, 1)], body, *last], axis=axis)


def _along(axis: int, *bounds: int | None) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, slice(*bounds))
