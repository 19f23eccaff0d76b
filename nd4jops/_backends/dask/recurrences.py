"""Linear recurrences on chunks. The carry is h, unrounded, in the accumulator's type."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Recurrence, Split, kept_shape, slice_length
from nd4jops._backends.dask.chunks import Chunk
from nd4jops._backends.dask.graphs import Stages
from nd4jops._backends.dask.sums import HARMLESS, PRODUCT_RANGE
from nd4jops._backends.native import Native
from nd4jops._dtypes import Array, DType
from nd4jops._engine.scan.builtins import arithmetic_steps, real_parts
from nd4jops._engine.scan.run import reduce_slices

# Factors that could grow the state more than this might cancel it away when regrouped.
_MOST_GROWTH = 64


@dataclass(frozen=True)
class Recurring(Stages):
    """A chunk maps h to `factor * h + offset`. Its arrays are x, a, and h's start, broadcast."""

    axes: tuple[int, ...]
    dtype: DType
    reverse: bool
    split: Split

    def summarise(self, chunk: Chunk) -> tuple[Array, Array] | None:
        """None if the chunk must be run from its carry."""
        x, a, _ = chunk.arrays
        if chunk.start == 0:
            return None
        if self._wide.kind in "fc":
            with np.errstate(all="ignore"):
                peak = np.float64(np.abs(a).max() if a.dtype.kind != "i" else np.abs(a * 1.0).max())
                if not peak ** slice_length(x.shape, self.axes) <= _MOST_GROWTH:
                    return None
        zero = np.zeros(kept_shape(x.shape, self.axes), self._wide)
        return _product(a, self.axes, self._wide), self._last(zero, chunk)

    def advance(self, carry: Any, summary: Any, chunk: Chunk) -> Array:
        h = self._incoming(carry, chunk)
        if summary is not None:
            factor, offset = summary
            with np.errstate(all="ignore"):
                if self._wide.kind not in "fc" or _can_jump(h, factor, offset):
                    return np.asarray(factor * h + offset)
        return self._last(h, chunk)

    def finish(self, carry: Any, chunk: Chunk) -> Sequence[Array]:
        x, a, _ = chunk.arrays
        request = Recurrence(
            a=a,
            x=x,
            initial=self._incoming(carry, chunk),
            axes=self.axes,
            dtype=self.dtype,
            reverse=self.reverse,
            split=self.split,
        )
        return [Native().recur(request)]

    @property
    def _wide(self) -> DType:
        return _dtypes.accumulator(self.dtype)

    def _incoming(self, carry: Any, chunk: Chunk) -> Array:
        if carry is not None:
            return np.asarray(carry)
        initial = chunk.arrays[2]
        first = tuple(0 if axis in self.axes else slice(None) for axis in range(initial.ndim))
        return np.asarray(initial[first], self._wide)

    def _last(self, h: Array, chunk: Chunk) -> Array:
        wide, result = self._wide, np.empty(h.shape, self._wide)
        x, a = (np.flip(one, self.axes) if self.reverse else one for one in chunk.arrays[:2])
        steps = arithmetic_steps("recurrence", wide.kind, False, False)
        inputs, outputs = [*real_parts(x, wide), *real_parts(a, wide)], real_parts(result, wide)
        reduce_slices(steps, inputs, outputs, self.axes, self.split, seeds=real_parts(h, wide))
        return result


def _can_jump(h: Array, factor: Array, offset: Array) -> bool:
    """Whether nothing overflows on the way, and an underflowed factor does not matter."""
    size = np.abs(h)
    is_kept = np.abs(factor) > 1 / PRODUCT_RANGE
    is_safe = (size < HARMLESS) & np.isfinite(offset) & (is_kept | (size / 2.0**900 <= abs(offset)))
    return bool((is_safe | np.isnan(h)).all())


def _product(a: Array, axes: tuple[int, ...], wide: DType) -> Array:
    """By halves. A running product of factors near 1 would stick among the slow subnormals."""
    with np.errstate(all="ignore"):
        for axis in axes[::-1]:
            a = np.moveaxis(a, axis, 0)
            while (half := len(a) // 2) > 0:
                joined = np.multiply(a[:half], a[half : 2 * half], dtype=wide, casting="unsafe")
                if len(a) % 2:
                    joined[:1] *= a[-1:].astype(wide)
                a = joined
            a = a[0, ...]
    return np.asarray(a, wide)
