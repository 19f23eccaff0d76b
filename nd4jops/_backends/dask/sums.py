"""The arithmetic scans on chunks. Carries are unrounded, in the accumulator's type."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Cumulation, Recurrence, Split, kept_shape, slice_length
from nd4jops._backends.dask.chunks import Chunk
from nd4jops._backends.dask.graphs import Stages
from nd4jops._backends.native import Native
from nd4jops._backends.native.scans import ARITHMETIC, arithmetic_steps, lazy_kernel, real_parts
from nd4jops._backends.native.walk import reduce_slices, scan_slices
from nd4jops._builtins import LOG_SUM_EXP, PRODUCT, SUM
from nd4jops._dtypes import Array, DType
from nd4jops._kernels.jobs import float_bits
from nd4jops._kernels.steps import Steps

# Adding a number below this to a finite one cannot overflow: it is under half of the last place.
_HARMLESS = 2.0**960
# Partial products between this and its inverse lose nothing, in any grouping that the kernels use.
_PRODUCT_RANGE = 2.0**1000
# Factors that could grow the state more than this might cancel it away when regrouped.
_MOST_GROWTH = 64


def stages_for(request: Cumulation, given: DType) -> Stages:
    """`request` holds the options and no arrays; `given` is the input's type."""
    if _dtypes.kind(request.dtype) in "fc":
        if request.op == SUM:
            # Nothing narrower can sum to the edge of float64's range.
            return _Sum(request, rereads=given.type in (np.float64, np.complex128))
        if request.op == PRODUCT:
            return _Product(request, rereads=True)
    return _Seeded(request, rereads=False)


@dataclass(frozen=True)
class _Total:
    """A chunk's scan from the identity, at its end."""

    value: Array
    #: Where a reset keeps the incoming carry from reaching the end.
    is_cut: Any = False
    #: The least and the most magnitude along the way.
    bounds: Sequence[Array] = ()


@dataclass(frozen=True)
class _Seeded(Stages):
    """Each chunk's kernel starts from the carry. The arrays of a chunk are x and the resets."""

    request: Cumulation
    rereads: bool

    def summarise(self, chunk: Chunk) -> _Total:
        return self._total(None, chunk)

    def advance(self, carry: Any, summary: _Total, chunk: Any) -> Array:
        if carry is None:
            return summary.value
        combine = {SUM: np.add, PRODUCT: np.multiply}.get(self.request.op, np.logaddexp)
        with np.errstate(all="ignore"):
            return np.where(summary.is_cut, summary.value, combine(carry, summary.value))

    def finish(self, carry: Any, chunk: Chunk) -> Sequence[Array]:
        steps, seeds = self._seeded(carry, self.request.exclusive)
        return [self._scan(steps, seeds, chunk, self.request.dtype, self.request.exclusive)]

    @property
    def _wide(self) -> DType:
        return _dtypes.accumulator(self.request.dtype)

    def _seeded(self, carry: Any, exclusive: bool = False) -> tuple[Steps, list[Array]]:
        op, kind = self.request.op, self._wide.kind
        steps = arithmetic_steps(ARITHMETIC[op.name], kind, self.request.skip_nan, exclusive)
        if carry is None:
            return steps, []
        seeds = real_parts(carry, carry.dtype)
        if op == LOG_SUM_EXP:  # The result, and the largest element so far.
            seeds *= 2
        elif op == PRODUCT and kind == "c":  # The last word says whether an element has been taken.
            seeds.append(np.asarray(carry != 1))
        # The walker takes each seed's type from the output plane of the same number.
        return replace(
            steps, planes=steps.planes + "f" * (len(seeds) > len(steps.planes) // 2)
        ), seeds

    def _scan(
        self, steps: Steps, seeds: list[Array], chunk: Chunk, dtype: DType, exclusive: bool = False
    ) -> Array:
        request, (x, resets) = self.request, _in_c_order(chunk)
        out = np.empty(x.shape, dtype)
        scan_slices(
            steps,
            real_parts(x, dtype),
            real_parts(out, dtype),
            request.axes,
            request.split,
            reverse=request.reverse,
            exclusive=exclusive,
            resets=resets,
            seeds=seeds,
        )
        return out

    def _total(self, carry: Any, chunk: Chunk, with_bounds: bool = False) -> _Total:
        request, wide, (x, resets) = self.request, self._wide, _in_c_order(chunk)
        axes, (steps, seeds) = request.axes, self._seeded(carry)
        if resets is None:
            value = np.empty(kept_shape(x.shape, axes), wide)
            bounds = [np.empty(value.shape) for _ in range(2 * with_bounds)]
            steps = _wrapped("bounds", steps, (math.inf, 0)) if with_bounds else steps
            inputs = real_parts(np.flip(x, axes) if request.reverse else x, wide)
            outputs = [*real_parts(value, wide), *bounds]
            reduce_slices(steps, inputs, outputs, axes, request.split, seeds=seeds)
            return _Total(value, False, bounds)
        # The walker takes resets only in a scan.
        totals = self._scan(steps, seeds, chunk, wide)
        end = tuple(-(not request.reverse) if a in axes else slice(None) for a in range(x.ndim))
        value = np.array(totals[end])
        if request.reverse:  # There a reset takes effect after its element.
            value[resets[end]] = request.op.identity
        sizes = np.abs(totals) if with_bounds else None
        bounds = [] if sizes is None else [sizes.min(axes), sizes.max(axes)]
        return _Total(value, resets.any(axes), bounds)


class _Sum(_Seeded):
    """An output is the carry plus the chunk's own scan from zero, and so is the next carry.

    That keeps sums monotone across an edge, which seeding the kernel would not.
    """

    def advance(self, carry: Any, summary: _Total, chunk: Any) -> Array:
        if self._may_overflow(carry):
            return self._total(carry, chunk).value
        return super().advance(carry, summary, chunk)

    def finish(self, carry: Any, chunk: Chunk) -> Sequence[Array]:
        if carry is None or self._may_overflow(carry):
            return super().finish(carry, chunk)
        request = self.request
        steps = _wrapped("offset", self._seeded(None, request.exclusive)[0], (-0.0, -0.0))
        seeds = real_parts(carry, carry.dtype) * 2
        return [self._scan(steps, seeds, chunk, request.dtype, request.exclusive)]

    def _may_overflow(self, carry: Any) -> bool:
        if carry is None or not self.rereads:
            return False
        return any((np.abs(part) >= _HARMLESS).any() for part in real_parts(carry, carry.dtype))


class _Product(_Seeded):
    def summarise(self, chunk: Chunk) -> _Total:
        return self._total(None, chunk, with_bounds=True)

    def advance(self, carry: Any, summary: _Total, chunk: Any) -> Array:
        if carry is None:
            return summary.value
        with np.errstate(all="ignore"):
            size, (least, most) = np.abs(carry), summary.bounds
            is_tame = most < _PRODUCT_RANGE
            is_safe = is_tame & (np.minimum(size, 1) * least > 1 / _PRODUCT_RANGE)
            is_safe &= size * most < _PRODUCT_RANGE
            # Zero and NaN stay what they are, however the chunk's own product underflows.
            is_safe |= ((size == 0) & is_tame) | (np.isnan(size) & ~np.asarray(summary.is_cut))
        if is_safe.all():
            return super().advance(carry, summary, chunk)
        return self._total(carry, chunk).value


def _in_c_order(chunk: Chunk) -> tuple[Array, Any]:
    """The bits of a sum depend on the layout, which must not differ between its two passes."""
    x, resets = chunk.arrays
    return np.asarray(x, order="C"), None if resets is None else np.asarray(resets, bool, order="C")


def _wrapped(wrapper: str, steps: Steps, own: tuple[float, float]) -> Steps:
    """`steps` inside one of the wrappers of `_kernels.carried`, whose own words start as `own`."""
    parts = len(steps.planes) // 2
    inner = [
        kernel if isinstance(kernel, int) else kernel() for kernel in (steps.along, steps.across)
    ]
    return Steps(
        planes=steps.planes + "ff",
        initial=(*steps.initial[:parts], *map(float_bits, own), *steps.initial),
        along=lazy_kernel(f"carried.{wrapper}", "along", parts),
        across=lazy_kernel(f"carried.{wrapper}", "across", parts),
        params=(*steps.params, *inner),
    )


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
        request = Recurrence(a=a, x=x, initial=None, axes=self.axes, dtype=self.dtype)
        h = self._incoming(carry, chunk)
        return [Native().recur(replace(request, initial=h, reverse=self.reverse, split=self.split))]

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
        steps, inputs = (
            arithmetic_steps("recurrence", wide.kind, False, False),
            [*real_parts(x, wide), *real_parts(a, wide)],
        )
        reduce_slices(
            steps,
            inputs,
            real_parts(result, wide),
            self.axes,
            self.split,
            seeds=real_parts(h, wide),
        )
        return result


def _can_jump(h: Array, factor: Array, offset: Array) -> bool:
    """Whether nothing overflows on the way, and an underflowed factor does not matter."""
    size = np.abs(h)
    is_kept = np.abs(factor) > 1 / _PRODUCT_RANGE
    is_safe = (
        (size < _HARMLESS) & np.isfinite(offset) & (is_kept | (size / 2.0**900 <= abs(offset)))
    )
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
