"""The derivatives of the arithmetic scans, for any library. Each is another scan.

Every such scan has dh[t] = factor[t] * dh[t-1] + the sum over its inputs of gain[t] * d input[t]:

    scan               factor               gains
    cumsum             1                    1
    cumprod            x[t]                 h[t-1]
    logcumsumexp       exp(h[t-1] - h[t])   exp(x[t] - h[t])
    linear_recurrence  a[t]                 1 for x, h[t-1] for a, and a[t] at a start for initial

Tangents run through that recurrence, and gradients through its transpose, which goes the other way.
Nothing is divided, so zeros are no special case. The rules use only operations that have
derivatives themselves, which gives those of any order.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.device.jobs import ArithmeticJob, Form, Job, States, Totals
from nd4jops._backends.device.libraries import Library
from nd4jops._backends.device.rows import filled, from_rows, to_rows
from nd4jops._dtypes import BOOL, DType
from nd4jops._errors import UnsupportedError
from nd4jops._ops.builtins import LOG_SUM_EXP, PRODUCT, SUM

#: Runs a job on a library's arrays, such that the library can differentiate it.
Run: TypeAlias = Callable[[Job, Sequence[Any]], Sequence[Any]]

_X, _A, _INITIAL = range(3)
_FEWEST_FOR_A_KERNEL = 1 << 16


class _Gain(NamedTuple):
    #: None stands for 1.
    factor: Any = None
    #: Where the input has no effect. Multiplying by 0 there would let a NaN through.
    unused: Any = None


def reads_x(job: ArithmeticJob, wanted: Sequence[bool]) -> bool:
    """Whether the derivatives by the wanted arrays depend on x, which must then be kept."""
    return job.op is not SUM or job.skip_nan if isinstance(job, Totals) else wanted[_A]


@dataclass
class Derivatives:
    """Of one job at these arrays. Unless `reads_x`, the first may be None."""

    library: Library
    run: Run
    job: ArithmeticJob
    arrays: Sequence[Any]
    forms: Sequence[Any]

    def forward(self, tangents: Sequence[Any]) -> Any:
        """The result's tangent, given each array's or None."""
        library, xp, job = self.library, self.library.xp, self.job
        factors, gains = self._slopes([tangent is not None for tangent in tangents])
        dtype, terms = self._working_type(), []
        for number, (factor, unused) in gains.items():
            term = library.cast(tangents[number], dtype)
            term = term if unused is None else xp.where(unused, self._number(0, dtype), term)
            terms.append(term if factor is None else factor * term)
        total = xp.broadcast_to(functools.reduce(operator.add, terms), self._shape)
        tangent = self._linear(factors, total, dtype, job.reverse)
        if self._is_shifted:
            tangent = self._previous(tangent, self._number(0, dtype), job.reverse)
        return library.cast(tangent, job.dtype)

    def backward(self, cotangent: Any, wanted: Sequence[bool]) -> list[Any]:
        """The transpose of `forward`, not conjugated: each wanted array's gradient, or None."""
        library, back = self.library, not self.job.reverse
        factors, gains = self._slopes(wanted)
        dtype = self._working_type()
        if self._is_shifted:
            cotangent = self._previous(cotangent, self._number(0, self.job.dtype), back)
        if factors is not None and not self._is_steady(factors):
            factors = self._previous(factors, self._number(0, library.dtype_of(factors)), back)
        pull = self._linear(factors, cotangent, dtype, back)
        gradients: list[Any] = [None] * len(wanted)
        for number, (factor, unused) in gains.items():
            gradient = pull if factor is None else self._product(factor, pull, self.forms[number])
            gradient = gradient if unused is None else filled(library.xp, unused, 0, gradient)
            gradients[number] = self._shrunk(gradient, self.forms[number])
        return gradients

    def _slopes(self, wanted: Sequence[bool]) -> tuple[Any, dict[int, _Gain]]:
        """The factors, or None for ones, and the gains of the wanted arrays."""
        job, where = self.job, self.arrays[-2]
        absent = None if where is None else ~where
        if not isinstance(job, Totals):
            return self._recurrence_slopes(wanted, absent)
        x, dtype = self.arrays[_X], self._working_type()
        if job.skip_nan:
            absent = x != x if absent is None else absent | (x != x)
        if job.op is SUM:
            return None, {_X: _Gain(None, absent)}
        if job.op not in (PRODUCT, LOG_SUM_EXP):
            raise UnsupportedError(f'{job.op.name} has no derivative. Pass backend="device".')
        if absent is not None:
            x = filled(self.library.xp, absent, job.op.identity, x)
        # The results are computed again, since the caller's are rounded and may have been changed.
        again = replace(job, dtype=dtype, skip_nan=False, exclusive=job.op is PRODUCT)
        (h,) = self.run(again, [x, None, self.arrays[-1]])
        if job.op is PRODUCT:
            return x, {_X: _Gain(h, absent)}
        # As the largest finite numbers, infinities have differences that are not NaN.
        xp, most = self.library.xp, float(np.finfo(dtype).max)
        x, h = (xp.clip(self.library.cast(one, dtype), -most, most) for one in (x, h))
        before = self._previous(h, self._number(-most, dtype), job.reverse)
        return xp.exp(before - h), {_X: _Gain(xp.exp(x - h), absent)}

    def _recurrence_slopes(
        self, wanted: Sequence[bool], absent: Any
    ) -> tuple[Any, dict[int, _Gain]]:
        library, xp, job, dtype = self.library, self.library.xp, self.job, self._working_type()
        a = library.cast(self.arrays[_A], dtype)
        a = a if absent is None else xp.where(absent, self._number(1, dtype), a)
        gains = {_X: _Gain(None, absent)} if wanted[_X] else {}
        if wanted[_A]:
            (h,) = self.run(replace(job, dtype=dtype), self.arrays)
            initial = library.cast(self.arrays[_INITIAL], dtype)
            gains[_A] = _Gain(self._previous(h, initial, job.reverse), absent)
        if wanted[_INITIAL]:
            goes_on = self._previous(self._number(1, BOOL), self._number(0, BOOL), job.reverse)
            gains[_INITIAL] = _Gain(xp.where(goes_on, self._number(0, dtype), a), goes_on)
        return a, gains

    def _linear(self, factors: Any, terms: Any, dtype: DType, reverse: bool) -> Any:
        """h[t] = factors[t] * h[t-1] + terms[t], from 0 in each segment."""
        job, resets = self.job, self.arrays[-1]
        if factors is None:
            return self.run(
                replace(job, dtype=dtype, reverse=reverse, skip_nan=False),  # type: ignore[call-arg]
                [terms, None, resets],
            )[0]
        states = States(axes=job.axes, split=job.split, dtype=dtype, reverse=reverse)
        return self.run(states, [terms, factors, self._number(0, dtype), None, resets])[0]

    def _product(self, factor: Any, pull: Any, form: Form) -> Any:
        """To multiply and then narrow takes PyTorch four times as long as one kernel does."""
        (shape, dtype), wide = form, self._working_type()
        is_narrowed = shape == self._shape and dtype != wide and dtype.kind == wide.kind
        if not is_narrowed or math.prod(shape) < _FEWEST_FOR_A_KERNEL:
            return factor * pull
        # Along no axis, a recurrence is a * initial + x.
        step = States(axes=(), split=self.job.split, dtype=dtype, reverse=False)
        zeros = self.library.xp.broadcast_to(self._number(0, dtype), shape)
        return self.run(step, [zeros, factor, pull, None, None])[0]

    def _working_type(self) -> DType:
        """A product's factors may be beyond the result's range, and exp magnifies rounding."""
        job, dtype = self.job, self.job.dtype
        if isinstance(job, States):
            return np.dtype(np.float32) if dtype.itemsize == 2 else dtype
        assert isinstance(job, Totals)
        is_plain_sum = job.op is SUM and dtype == self.forms[_X][1]
        return dtype if is_plain_sum else self.library.nearest(_dtypes.accumulator(dtype))

    @property
    def _shape(self) -> tuple[int, ...]:
        shape: tuple[int, ...] = self.forms[_X][0]
        return shape

    @property
    def _is_shifted(self) -> bool:
        """An exclusive scan is the other kind moved on by one. A sum sees to that itself."""
        return isinstance(self.job, Totals) and self.job.exclusive and self.job.op is not SUM

    def _is_steady(self, factors: Any) -> bool:
        """Whether each slice has one factor, so that shifting them would change nothing."""
        return all(factors.shape[axis] == 1 for axis in self.job.axes)

    def _number(self, value: float, dtype: DType) -> Any:
        return self.library.filled_on_cpu((1,) * len(self._shape), value, dtype)

    def _previous(self, array: Any, first: Any, reverse: bool) -> Any:
        """Each element's forerunner in that direction, or `first` where a segment starts."""
        xp, resets = self.library.xp, self.arrays[-1]
        array = xp.broadcast_to(array, self._shape)
        if resets is not None and reverse:
            array = xp.where(resets, first, array)
        array = _shifted(self.library, array, first, self.job.axes, reverse)
        return array if resets is None or reverse else xp.where(resets, first, array)

    def _shrunk(self, gradient: Any, form: Form) -> Any:
        """Summed over the axes along which the input was broadcast, and in the input's type."""
        xp, (shape, dtype) = self.library.xp, form
        if dtype.kind != "c" and self.job.dtype.kind == "c":
            gradient = xp.real(gradient)
        if axes := tuple(a for a, extent in enumerate(shape) if extent != self._shape[a]):
            gradient = xp.sum(gradient, axis=axes, keepdims=True)
        return self.library.cast(gradient, dtype)


def _shifted(library: Library, array: Any, first: Any, axes: tuple[int, ...], reverse: bool) -> Any:
    if len(axes) != 1:
        rows, first = (to_rows(library, one, axes) for one in (array, first))
        rows = _shifted(library, rows, first, (rows.ndim - 1,), reverse)
        return from_rows(library, rows, tuple(array.shape), axes, False)
    lead = (slice(None),) * axes[0]
    edge = library.xp.broadcast_to(first, array[*lead, :1].shape)
    parts = [array[*lead, 1:], edge] if reverse else [edge, array[*lead, :-1]]
    return library.xp.concat(parts, axis=axes[0])
