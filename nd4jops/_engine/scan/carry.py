"""A built-in scan over an array that comes in chunks, as Dask has it.

Each chunk is summarised by itself. The carry then passes from summary to summary, and each chunk is
scanned from its carry. A carry is opaque, and None before a slice's first chunk. Where regrouping
could overflow or underflow, `advance` gives None, and the chunk must be folded from its carry.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import INT64, Array, DType
from nd4jops._engine import calls
from nd4jops._engine.runtime.operands import flags, parts, state_words
from nd4jops._engine.runtime.records import float_bits, pack
from nd4jops._engine.scan.families import StepKernels, step_kernels
from nd4jops._engine.scan.plan import prepare_scan
from nd4jops._ops.builtins import LARGEST_FACTOR, PRODUCT_BOUNDS, SUM_BOUNDS
from nd4jops._ops.records import Monoid, Step, step_for
from nd4jops._slices import Axes, Split, kept_shape


def is_cut(resets: Array | None, axes: Axes) -> Array:
    """The slices of a chunk in which a reset keeps the incoming carry from reaching the end."""
    return np.asarray(False if resets is None else resets.any(axes))


class Summary(NamedTuple):
    #: Each slice's state after the chunk alone, as a row of words.
    state: Array
    is_cut: Array
    #: If the op bounds them: each slice's least and most partial result.
    bounds: Array


class Cumulating(NamedTuple):
    """A `Monoid` over chunks of elements of the type `given`. A carry is a state."""

    op: Monoid
    given: DType
    dtype: DType
    axes: Axes
    exclusive: bool
    reverse: bool
    skip_nan: bool
    is_masked: bool
    split: Split

    @property
    def may_refuse(self) -> bool:
        """Whether `advance` may give None."""
        if self.op.bounds is None or self._step.is_exact:
            return False
        # Nothing narrower can sum to the edge of float64's range.
        return self.op.bounds.least > 0 or self.given.type in (np.float64, np.complex128)

    def summarise(self, x: Array, where: Array | None, resets: Array | None) -> Summary:
        step, size = self._step, len(self._step.initial)
        if self.may_refuse and self.op.bounds and self.op.bounds.least:
            initial = (*step.initial, math.inf, 0)
            step = Step(step.kind, f"bounded_{step.name}", initial, neutral=step.neutral)
        state = self._fold(step, None, x, where, resets)
        return Summary(state[..., :size], is_cut(resets, self.axes), state[..., size:].view(float))

    def advance(self, carry: Array | None, summary: Summary) -> Array | None:
        if carry is None:
            return summary.state
        if self.may_refuse and not self._may_regroup(carry, summary):
            return None
        # The chunk's total is taken like one more element, unless the chunk changed nothing.
        as_element = self._replace(axes=(), reverse=False, skip_nan=False, is_masked=False)
        joined = as_element.fold(carry, self._result_in(summary.state), None, None)
        initial = np.frombuffer(self._params(self._step), INT64, carry.shape[-1])
        joined = np.where((summary.state == initial).all(-1, keepdims=True), carry, joined)
        return np.where(summary.is_cut[..., None], summary.state, joined)

    def fold(self, carry: Array | None, x: Array, where: Any, resets: Any) -> Array:
        return self._fold(self._step, carry, x, where, resets)

    def scan(self, carry: Array | None, x: Array, where: Any, resets: Any) -> Array:
        params, out = self._params(self._step), np.empty(x.shape, self.dtype)
        has_offsets = carry is not None and self.op.is_monotone and not self._step.is_exact
        if carry is not None and has_offsets and (has_offsets := self._may_add(carry)):
            # Each output is then the carry plus the chunk's own scan, just as the next carry is.
            # Starting from the carry would round otherwise, and a sum could fall at the edge.
            size, zeros = 8 * carry.shape[-1], pack(float_bits(-0.0)) * carry.shape[-1]
            fresh = np.broadcast_to(np.frombuffer(params[:size], INT64), carry.shape)
            carry, params = (
                np.concatenate([fresh, carry], -1),
                params[:size] + zeros + params[size:],
            )
        options = {
            "outputs": parts(4, out),
            "exclusive": self.exclusive,
            "has_offsets": has_offsets,
        }
        self._run(self._step, params, carry, x, where, resets, out, **options)
        return out

    @property
    def _step(self) -> Step:
        return step_for(self.op.steps, self.dtype)

    def _params(self, step: Step) -> bytes:
        return self._kernels(step).params(self.skip_nan, self.exclusive or self.is_masked)

    def _kernels(self, step: Step) -> StepKernels:
        return step_kernels(step, self.is_masked, self.skip_nan)

    def _result_in(self, state: Array) -> Array:
        wide = _dtypes.accumulator(self.dtype)
        return np.array(state[..., : wide.itemsize // 8], order="C").view(wide)[..., 0]

    def _may_add(self, carry: Array) -> bool:
        assert self.op.bounds
        return not (self.may_refuse and (np.abs(carry.view(float)) >= self.op.bounds.most).any())

    def _may_regroup(self, carry: Array, summary: Summary) -> bool:
        assert self.op.bounds
        low, high = self.op.bounds
        if not low:
            return self._may_add(carry)
        with np.errstate(all="ignore"):
            size, (least, most) = np.abs(self._result_in(carry)), np.moveaxis(summary.bounds, -1, 0)
            is_tame = most < high
            is_safe = is_tame & (least > low) & (size * least > low**2) & (size * most < high**2)
            # Zero and NaN stay what they are, however the chunk's own product underflows.
            is_safe |= ((size == 0) & is_tame) | (np.isnan(size) & ~summary.is_cut)
        return bool(is_safe.all())

    def _fold(self, step: Step, carry: Array | None, x: Array, where: Any, resets: Any) -> Array:
        state = np.empty((*kept_shape(x.shape, self.axes), len(step.initial)), INT64)
        finals = state_words(4, state)
        self._run(step, self._params(step), carry, x, where, resets, state, finals=finals)
        return state

    def _run(
        self, step: Step, params: bytes, carry: Array | None, x: Array, where: Array | None,
        resets: Array | None, target: Array, **options: Any,
    ) -> None:  # fmt: skip
        # The bits of a sum depend on the layout, which must not differ between its two passes.
        x = np.asarray(x, order="C")
        where, resets = (None if a is None else np.asarray(a, bool, "C") for a in (where, resets))
        options |= {"where": flags(1, where), "resets": flags(2, resets), "reverse": self.reverse}
        if carry is not None:
            options["seeds"] = state_words(3, carry)
        inputs, place = parts(0, x, step.kind == "c"), (x.shape, self.axes, self.split)
        run = prepare_scan(self._kernels(step), *place, inputs, **options)
        run(params, x, where, resets, carry, target)


class Terms(NamedTuple):
    """A chunk of a recurrence."""

    x: Array
    a: Array
    initial: Array
    where: Array | None
    resets: Array | None


class Recurring(NamedTuple):
    """A chunk of a recurrence maps h to `factor * h + offset`. A carry is h, unrounded."""

    axes: Axes
    dtype: DType
    reverse: bool
    split: Split

    def summarise(self, terms: Terms) -> tuple[Array, Array, Array] | None:
        """The factor, the offset and `is_cut`; or None if it must be folded from its carry."""
        wide, shape = _dtypes.accumulator(self.dtype), terms.x.shape
        a = (
            terms.a
            if terms.where is None
            else np.where(terms.where, terms.a, terms.a.dtype.type(1))
        )
        if wide.kind in "fc":
            with np.errstate(all="ignore"):
                if not np.abs(a * 1.0 if a.dtype.kind == "i" else a).max() <= LARGEST_FACTOR:
                    return None
        offset = self.fold(np.zeros(kept_shape(shape, self.axes), wide), terms, may_regroup=True)
        return _product(a, self.axes, wide), offset, is_cut(terms.resets, self.axes)

    def advance(self, h: Array, summary: tuple[Array, Array, Array] | None) -> Array | None:
        if summary is None:
            return None
        factor, offset, has_reset = summary
        with np.errstate(all="ignore"):
            h = np.asarray(h, offset.dtype)
            if offset.dtype.kind in "fc":
                # A factor that underflowed matters only if what it carried could be seen.
                size, is_kept = np.abs(h), np.abs(factor) > PRODUCT_BOUNDS.least**2
                is_kept |= size / 2.0**900 <= np.abs(offset)
                is_safe = (size < SUM_BOUNDS.most) & np.isfinite(offset) & is_kept
                if not (is_safe | (h != h) | has_reset).all():
                    return None
            return np.where(has_reset, offset, factor * h + offset)

    def fold(self, h: Array, terms: Terms, may_regroup: bool = False) -> Array:
        (x, a, initial, where, resets), is_complex = terms, self.dtype.kind == "c"
        last = np.empty(h.shape, _dtypes.accumulator(self.dtype))
        inputs = parts(0, x, is_complex) + parts(1, a, is_complex)
        run = calls.recurrence_runner(
            self.dtype, where is not None, x.shape, self.axes, self.split, inputs,
            reverse=self.reverse, may_regroup=may_regroup,
            restarts=parts(2, initial, is_complex), where=flags(3, where), resets=flags(4, resets),
            seeds=parts(5, h, is_complex), finals=parts(6, last),
        )  # fmt: skip
        run(*terms, h, last)
        return last

    def scan(self, h: Array, terms: Terms) -> Array:
        results: Array = calls.recurrence(*terms, None, *self, h)(None, *terms, None, h)
        return results


def _product(a: Array, axes: Axes, wide: DType) -> Array:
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
