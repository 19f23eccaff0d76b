"""A condition on real numbers, as the ranges of bit patterns that meet it.

Any condition is a few such ranges, so one kernel tests them all, exactly. They are worked out in
plain integers, since a program may bring a new threshold with every row.
"""

import bisect
import functools
import math
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import DType
from nd4jops._ops.conditions import Combination, Comparison, Predicate

#: Ascending `(start, stop)` ranges of patterns, read as unsigned, that do not overlap.
Ranges: TypeAlias = list[tuple[int, int]]

_BEYOND = 2**65  # Past either end of every type.
_PLAIN = float, int
_FORMATS = {2: struct.Struct("<e"), 4: struct.Struct("<f"), 8: struct.Struct("<d")}
_UNSIGNED = {2: "H", 4: "I", 8: "Q"}


class _Integers:
    """A type's values in order. Each has a *rank*, and the next value up has the next rank."""

    infinity = _BEYOND

    def __init__(self, dtype: DType) -> None:
        self.dtype, self.end = dtype, 1 << 8 * dtype.itemsize
        self.sign = self.end // 2

    def ranges(self, condition: Predicate) -> Ranges:
        if isinstance(condition, Comparison):
            interval = _INTERVALS.get(condition.test)
            if interval is None or condition.value != condition.value:
                return self._of_other_test(condition)
            # Python makes a call with no `*` in a third of the time.
            below, above = self.ranks_around(condition)
            low, high = interval(below, above)
            return self.patterns(low, high)
        assert isinstance(condition, Combination)
        parts, end = [self.ranges(part) for part in condition.parts], self.end
        if condition.logic == "and":
            return _outside([gap for part in parts for gap in _outside(part, end)], end)
        neither = _outside([one for part in parts for one in part], end)
        return neither if condition.logic == "not" else _outside(neither, end)

    def _of_other_test(self, test: Comparison) -> Ranges:
        name, end = test.test, self.end
        if name == "notEquals":
            return _outside(self.ranges(Comparison("equals", test.value)), end)
        if test.value != test.value:
            return []
        if name.startswith("abs"):
            low, high = _INTERVALS[name[3].lower() + name[4:]](*self.ranks_around(test))
            both = self.patterns(max(low, 0), high) + self.patterns(-high, -max(low, 0))
            return _outside(_outside(both, end), end)
        nans = _outside(self.patterns(-_BEYOND, _BEYOND), end)
        if name.startswith("eps"):
            close = self.patterns(*self.ranks_within_eps(test))
            return close if name == "epsEquals" else _outside(close + nans, end)
        finite = self.patterns(1 - self.infinity, self.infinity - 1)
        classes = {"isNan": nans, "isFinite": finite, "notFinite": _outside(finite, end)}
        return _outside(finite + nans, end) if name == "isInfinite" else classes[name]

    def ranks_around(self, test: Comparison) -> tuple[int, int]:
        """The highest rank at or below the test's value, and the lowest at or above it."""
        value = test.value if type(test.value) in _PLAIN else test.operand(self.dtype)
        if abs(value) > _BEYOND:
            value = _BEYOND if value > 0 else -_BEYOND
        return math.floor(value), math.ceil(value)

    def ranks_within_eps(self, test: Comparison) -> tuple[int, int]:
        value = test.operand(self.dtype)
        if test.eps == math.inf:
            return -_BEYOND, _BEYOND
        if abs(value) == math.inf:
            return 1, 0
        return math.ceil(value - Fraction(test.eps)), math.floor(value + Fraction(test.eps))

    def patterns(self, low: int, high: int) -> Ranges:
        """Of the values whose ranks are from `low` to `high`."""
        if self.dtype.kind == "b":  # Every byte but 0 is True.
            parts = [(0, 1 * (low <= 0 <= high)), (1, self.end * (low <= 1 <= high))]
        elif self.dtype.kind == "u":
            parts = [(max(low, 0), min(high + 1, self.end))]
        else:
            negatives = self.end + max(low, -self.sign), self.end + min(high + 1, 0)
            parts = [(max(low, 0), min(high + 1, self.sign)), negatives]
        return [part for part in parts if part[0] < part[1]]


class _Floats(_Integers):
    """A float's rank is the bits of its magnitude, with its sign. NaN has none."""

    def __init__(self, dtype: DType) -> None:
        super().__init__(dtype)
        self._unpack = struct.Struct(f"<{_UNSIGNED[dtype.itemsize]}").unpack
        self._pack: Callable[[Any], bytes] = _FORMATS[dtype.itemsize].pack
        # `struct` rounds these as `_operand` does, in a tenth of the time, within range.
        self._plain: tuple[type, ...] = _PLAIN
        if _dtypes.is_bfloat16(dtype):
            self._pack, self._plain = lambda value: np.array(value, dtype).tobytes(), ()
        (self.infinity,) = self._unpack(self._pack(math.inf))
        self._least, self._most = self._value(1), self._value(self.infinity - 1)

    def _value(self, rank: int) -> float:
        packed = abs(rank).to_bytes(self.dtype.itemsize, "little")
        return math.copysign(np.frombuffer(packed, self.dtype).item(), rank)

    def ranks_around(self, test: Comparison) -> tuple[int, int]:
        value = test.value
        if type(value) not in self._plain or not (
            value == 0 or self._least <= abs(value) <= self._most
        ):
            value = test.operand(self.dtype)
            if value != value:  # No element equals it.
                return -_BEYOND, _BEYOND
        (bits,) = self._unpack(self._pack(float(value)))
        rank = self.sign - bits if bits >= self.sign else bits
        return rank, rank

    def ranks_within_eps(self, test: Comparison) -> tuple[int, int]:
        """Found by bisection, since the distance from the value is itself rounded."""
        value = float(test.operand(self.dtype))

        def is_far(rank: int) -> bool:
            number = self._value(rank)
            return not (number == value or abs(number - value) <= test.eps)

        def highest(last: int, sign: int) -> int:
            for stop in (0, self.infinity):  # By halves: `len` cannot count all float64s.
                ranks = range(sign * (last + 1), sign * (stop + 1), sign)
                last += bisect.bisect(ranks, False, key=is_far)
                if last < stop:
                    break
            return last

        # A value beyond the type's range may be far from every element.
        inside = value if math.isinf(value) else min(max(value, -self._most), self._most)
        (bits,) = self._unpack(self._pack(inside))
        if is_far(center := self.sign - bits if bits >= self.sign else bits):
            return 1, 0
        return -highest(-center, -1), highest(center, 1)

    def patterns(self, low: int, high: int) -> Ranges:
        top = self.infinity
        if high > top:
            high = top
        if low > 0:
            return [(low, high + 1)] if low <= high else []
        if low < -top:
            low = -top
        if low > high:
            return []
        negatives = self.sign - high if high < 0 else self.sign, self.sign - low + 1
        return [negatives] if high < 0 else [(0, high + 1), negatives]


@functools.cache
def range_finder(dtype: DType) -> Callable[[Predicate], Ranges]:
    """A function that gives a condition's ranges, for elements of this type."""
    return (_Floats if _dtypes.kind(dtype) == "f" else _Integers)(_dtypes.native(dtype)).ranges


def _outside(ranges: Ranges, end: int) -> Ranges:
    """The patterns in none of the ranges, which may overlap and come in any order."""
    gaps, reached = [], 0
    for start, stop in [*sorted(ranges), (end, end)]:
        if start > reached:
            gaps.append((reached, start))
        reached = max(reached, stop)
    return gaps


# From the ranks around the value to the lowest and highest that meet the test.
_INTERVALS: dict[str, Callable[[int, int], tuple[int, int]]] = {
    "equals": lambda below, above: (above, below),
    "lessThan": lambda below, above: (-_BEYOND, above - 1),
    "lessThanOrEqual": lambda below, above: (-_BEYOND, below),
    "greaterThan": lambda below, above: (below + 1, _BEYOND),
    "greaterThanOrEqual": lambda below, above: (above, _BEYOND),
}
