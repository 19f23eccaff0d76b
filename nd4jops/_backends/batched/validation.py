"""A test of associativity on a sample of the data. It is evidence, not proof."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.batched.pairs import Combine, take
from nd4jops._dtypes import Array

_MOST_SAMPLES, _CHEAP_NUMBERS = 256, 1 << 14


class Difference(NamedTuple):
    """In that leaf, three elements from `first` on give `left` or `right`, by their grouping."""

    leaf: int
    first: int
    left: Any
    right: Any


def find_difference(
    combine: Combine,
    read: Callable[[Any], Array | None],
    leaves: list[Any],
    axes: Sequence[int],
    reverse: bool,
) -> Difference | None:
    """Group runs of three neighbours both ways, since a scan joins only neighbours."""
    length = leaves[0].shape[axes[0]]
    if length < 3:
        return None
    # A sample takes some forty times its size in memory, so large elements get few.
    element_size = max(sum(math.prod(leaf.shape) for leaf in leaves) // length, 1)
    samples = min(max(_CHEAP_NUMBERS // element_size, length // 64, 1), _MOST_SAMPLES)
    step = math.ceil((length - 2) / samples) | 1  # Odd, so as not to miss alternating data.
    a, b, c = (take(leaves, axes, first, length - 2 + first, step) for first in range(3))
    if reverse:
        a, c = c, a
    ab, bc = combine(a, b), combine(b, c)
    batches = (combine(ab, c), combine(a, bc), a, b, c, ab, bc)
    for number, axis in enumerate(axes):
        values = [read(batch[number]) for batch in batches]
        readable = [np.moveaxis(value, axis, 0) for value in values if value is not None]
        if len(readable) < len(values):
            continue
        left, right, *operands = readable
        if len(wrong := np.argwhere(_differ(left, right, operands))):
            where, first = tuple(wrong[0]), int(wrong[0][0]) * step
            return Difference(number, first, left[where], right[where])
    return None


def _differ(left: Array, right: Array, operands: list[Array]) -> Array:
    """Floats may differ in half their digits, at the scale of any number in that element."""
    if _dtypes.kind(left.dtype) not in "fc":
        return np.asarray(left != right)
    tolerance = math.sqrt(2**-7 if _dtypes.is_bfloat16(left.dtype) else np.finfo(left.dtype).eps)
    wide = np.stack([left, right, *operands]).astype(_dtypes.accumulator(left.dtype))
    with np.errstate(all="ignore"):
        sizes = np.where(np.isfinite(wide), np.abs(wide), 0)
        scale = sizes.max(axis=(0, *range(2, wide.ndim)), keepdims=True, initial=0)[0]
        gap = np.abs(wide[0] - wide[1])
    # Whether a result overflows depends on the grouping, so only finite ones count.
    return np.asarray(np.isfinite(gap) & (gap > tolerance * scale))
