"""Sums, products and log-sums on chunks. Carries are unrounded, in the accumulator's type."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Cumulation, kept_shape
from nd4jops._backends.dask.chunks import Chunk
from nd4jops._backends.dask.graphs import Stages
from nd4jops._dtypes import Array, DType
from nd4jops._engine.runtime.records import float_bits
from nd4jops._engine.scan.builtins import (
    ARITHMETIC,
    arithmetic_steps,
    lazy_kernel,
    plain_steps,
    real_parts,
)
from nd4jops._engine.scan.contract import Steps
from nd4jops._engine.scan.run import reduce_slices, scan_slices
from nd4jops._ops.builtins import LOG_SUM_EXP, PRODUCT, SUM

# Adding a number below this to a finite one cannot overflow: it is under half of the last place.
HARMLESS = 2.0**960
# Partial products between this and its inverse lose nothing, in any grouping that the kernels use.
PRODUCT_RANGE = 2.0**1000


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
        request, (x, resets) = self.request, chunk.arrays
        steps, seeds = self._seeded(carry, request.exclusive)
        is_plain = resets is None and not (request.exclusive or request.skip_nan)
        # Over several axes the direct kernels round otherwise than those that made the carry.
        if is_plain and len(request.axes) == 1 and self._wide.kind != "c":
            name = ARITHMETIC[request.op.name]
            direct = plain_steps(name, _dtypes.kind(request.dtype), x.dtype, request.dtype).direct
            steps = replace(steps, direct=direct)
        return [self._scan(steps, seeds, chunk, request.dtype, request.exclusive)]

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
        return any((np.abs(part) >= HARMLESS).any() for part in real_parts(carry, carry.dtype))


class _Product(_Seeded):
    def summarise(self, chunk: Chunk) -> _Total:
        return self._total(None, chunk, with_bounds=True)

    def advance(self, carry: Any, summary: _Total, chunk: Any) -> Array:
        if carry is None:
            return summary.value
        with np.errstate(all="ignore"):
            size, (least, most) = np.abs(carry), summary.bounds
            is_tame = most < PRODUCT_RANGE
            is_safe = is_tame & (np.minimum(size, 1) * least > 1 / PRODUCT_RANGE)
            is_safe &= size * most < PRODUCT_RANGE
            # Zero and NaN stay what they are, however the chunk's own product underflows.
            is_safe |= ((size == 0) & is_tame) | (np.isnan(size) & ~np.asarray(summary.is_cut))
        if is_safe.all():
            return super().advance(carry, summary, chunk)
        return self._total(carry, chunk).value


def _in_c_order(chunk: Chunk) -> tuple[Array, Any]:
    """The bits of a sum depend on the layout, which must not differ between its two passes."""
    x, resets = chunk.arrays
    return np.asarray(x, order="C"), None if resets is None else np.asarray(resets, bool, order="C")


@functools.cache  # The same steps find the same plan.
def _wrapped(wrapper: str, steps: Steps, own: tuple[float, float]) -> Steps:
    """`steps` inside one of the wrappers of `_kernels.carried`, whose own words start as `own`."""
    parts = len(steps.planes) // 2
    inner = [
        kernel if isinstance(kernel, int) else kernel() for kernel in (steps.along, steps.across)
    ]
    return Steps(
        planes=steps.planes + "ff",
        initial=(*steps.initial[:parts], *map(float_bits, own), *steps.initial),
        along=lazy_kernel(f"scan.carried.{wrapper}", "along", parts),
        across=lazy_kernel(f"scan.carried.{wrapper}", "across", parts),
        params=(*steps.params, *inner),
    )
