"""A scan for a program that is exported for many lengths, so that no shape may depend on one."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

#: Enough for any array that a machine can hold.
_MOST_LEVELS = 40


def is_open(length: Any) -> bool:
    """Whether a length is a symbol of `torch.export` or `jax.export`."""
    torch = sys.modules.get("torch")
    if torch is not None and torch.compiler.is_exporting():
        return not torch.fx.experimental.symbolic_shapes.has_static_value(length)
    return _is_jax_symbol(length)


def scan_by_doubling(
    xp: Any, combine: Callable[..., list[Any]], leaves: list[Any], axes: Sequence[int]
) -> list[Any]:
    """Join each result to the one 1, 2, 4... places back, up to the greatest length allowed."""
    length = leaves[0].shape[axes[0]]
    positions = xp.arange(length, device=None if _is_jax_symbol(length) else leaves[0].device)
    for level in range(min(_MOST_LEVELS, 8 * positions.dtype.itemsize - 1)):
        if _is_surely_within(length, distance := 1 << level):
            break
        # An element with none that far back meets itself, and that result is dropped.
        has_earlier = positions >= distance
        back = xp.where(has_earlier, positions - distance, positions)
        earlier = [leaf[(slice(None),) * axes[k] + (back,)] for k, leaf in enumerate(leaves)]
        leaves = [
            xp.where(has_earlier[_spaced(axis, leaf.ndim)], joined, leaf)
            for joined, leaf, axis in zip(combine(earlier, leaves), leaves, axes, strict=True)
        ]
    return leaves


def _spaced(axis: int, ndim: int) -> tuple[slice | None, ...]:
    return tuple([slice(None) if other == axis else None for other in range(ndim)])


def _is_jax_symbol(length: Any) -> bool:
    return not isinstance(length, int) and type(length).__module__.startswith("jax")


def _is_surely_within(length: Any, most: int) -> bool:
    if not _is_jax_symbol(length):
        symbols = sys.modules["torch"].fx.experimental.symbolic_shapes
        return bool(symbols.statically_known_true(length <= most))
    try:
        return bool(length <= most)
    except sys.modules["jax"].errors.InconclusiveDimensionOperation:
        return False
