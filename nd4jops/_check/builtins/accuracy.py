"""Floating-point scans, held to an error bound around an answer in extended precision."""

from functools import cached_property
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.reference.slices import to_rows
from nd4jops._check.trial.cases import Case
from nd4jops._check.trial.loop import same
from nd4jops._dtypes import Array, DType
from nd4jops._ops.builtins import BUILTINS

_FLOAT64 = np.finfo(np.float64)
_COMBINE: dict[str, Any] = {"cumsum": np.add, "cumprod": np.multiply, "logcumsumexp": np.logaddexp}
# The most that one step can be off, in units of eps: of its operations, and of the standard's.
_STEP_ERROR = {"cumsum": 1, "cumprod": 3, "linear_recurrence": 4, "logcumsumexp": 8}


class Standard:
    """The right answer to one scan. Its tables have a row for each slice, in scanning order."""

    def __init__(self, op: str, case: Case, dtype: DType) -> None:
        self._op, self._case, self._dtype = op, case, dtype
        self._wide = np.dtype(np.clongdouble if dtype.kind == "c" else np.longdouble)
        self._inputs = [self._table(array) for array in case.values]
        if case.options.get("nan") == "skip":
            x = self._inputs[0]
            x[np.isnan(x)] = self._monoid.identity
        self.exact = self._scan(self._inputs)

    @property
    def _monoid(self) -> Any:
        return BUILTINS[self._op].op

    def _table(self, array: Array) -> Array:
        case = self._case
        rows = to_rows(array.reshape(case.values[0].shape), case.axes)
        rows = rows.astype(_dtypes.accumulator(rows.dtype)).astype(self._wide)
        return rows[:, ::-1] if case.options.get("reverse") else rows

    def _scan(self, inputs: list[Array]) -> Array:
        if self._op == "linear_recurrence":
            x, a = inputs
            totals, h = np.empty_like(x), np.zeros(len(x), x.dtype)
            for t in range(x.shape[1]):
                totals[:, t] = h = a[:, t] * h + x[:, t]
            return totals
        totals = getattr(np, self._monoid.function).accumulate(inputs[0], axis=1)
        if self._case.options.get("exclusive") and totals.size:
            totals = np.insert(totals[:, :-1], 0, self._monoid.identity, axis=1)
        return np.asarray(totals)

    @cached_property
    def _scale(self) -> Array:
        """The size that rounding errors are relative to."""
        size = np.abs(self.exact)
        if self._op == "cumprod":
            # An underflow on the way is an error that every later factor multiplies.
            least = np.minimum.accumulate(np.where(size > 0, size, np.inf), axis=1)
            return np.asarray(size * (1 + _FLOAT64.tiny / least))
        if self._op == "logcumsumexp":
            return np.asarray(1 + np.where(np.isfinite(size), size, 0))
        return self._scan([np.abs(one) for one in self._inputs]) + _FLOAT64.tiny

    def _bound(self, in_own_type: bool) -> Array:
        """After n steps in float64, n * eps of the scale.

        A side that works in the array's own type gets sqrt(n) roundings of that type too: what
        errors that cancel come to, and what a stalled sum exceeds.
        """
        steps = np.arange(1, self.exact.shape[1] + 1)
        relative = _STEP_ERROR[self._op] * steps * _FLOAT64.eps
        if in_own_type:
            relative += np.sqrt(steps) * self._eps / 2
        return np.asarray(relative * self._scale)

    @property
    def _eps(self) -> float:
        return float(_dtypes.finfo(self._dtype).eps)

    def tolerances(self, in_own_type: bool) -> tuple[float, float]:
        """The bound as `rtol` and `atol`, for a test that has no extended precision."""
        bound = self._bound(in_own_type=False)
        return self._eps / 2 * in_own_type, float(bound[np.isfinite(bound)].max(initial=0))

    def accepts(self, answer: Array, in_own_type: bool = False) -> bool:
        """Whether an answer is a correct rounding of some number within the bound."""
        bound, given = self._bound(in_own_type), self._table(answer)
        within = np.isfinite(self.exact)
        for part in (np.real, np.imag) if self._dtype.kind == "c" else (np.real,):
            low, high = (self._rounded(part(self.exact) + side * bound) for side in (-1, 1))
            within &= (low <= part(given)) & (part(given) <= high)
        if within.all():
            return True
        # Extended precision has a wider range, and float64's own overflow is no one's mistake.
        narrow = [one.astype(_dtypes.accumulator(self._dtype)) for one in self._inputs]
        in_float64 = self._scan(narrow)
        within |= same(given, self._as_result(in_float64)) | same(given, self.exact)
        too_large = np.isfinite(self.exact) & (np.abs(self.exact) + bound > _FLOAT64.max)
        if self._dtype.kind == "c":  # where one infinite part soon makes NaN of both
            too_large |= ~np.isfinite(in_float64)
        overflowed = np.logical_or.accumulate(too_large, axis=1)
        return bool((within | (overflowed & ~np.isfinite(given))).all())

    def _as_result(self, values: Array) -> Array:
        rounded = _dtypes.round_once(values, self._dtype)
        return rounded.astype(_dtypes.accumulator(self._dtype)).astype(self._wide)

    def _rounded(self, values: Array) -> Array:
        return self._as_result(values.astype(_dtypes.accumulator(self._dtype))).real

    def error(self, answer: Array) -> float:
        """The largest distance from the exact answer, wherever the result type can hold that."""
        fits = np.isfinite(self._as_result(self.exact))
        distance = np.abs(self._table(answer) - self.exact)[fits]
        return float(np.where(np.isnan(distance), np.inf, distance).max(initial=0))
