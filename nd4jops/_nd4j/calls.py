"""One call of a built-in on ND4J, and the questions that tell which faults could show in it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array
from nd4jops._nd4j.versions import LEGACY, between
from nd4jops._ops.conditions import Comparison

#: Where the versions before the betas start a search from.
LEGACY_START = 1e37
_DRIFTS_FROM = 2**20


@dataclass(slots=True)
class Nd4jCall:
    version: str
    op: str
    #: As ND4J got it. It is not empty.
    x: Array
    #: That of one slice.
    length: int
    answer: Array
    #: Only for a search by condition.
    condition: Any = None
    threads: int | None = 1

    @property
    def kind(self) -> str:
        return _dtypes.kind(self.x.dtype)

    @property
    def is_whole(self) -> bool:
        """Whether the whole array is one slice."""
        return self.length == self.x.size

    @property
    def is_threaded(self) -> bool:
        """The bridge gives the old versions one thread unless more are asked for."""
        return self.version not in LEGACY if self.threads is None else self.threads > 1

    @property
    def is_16_bit_float(self) -> bool:
        return self.x.itemsize == 2 and self.kind == "f"

    @property
    def is_cumsum_method(self) -> bool:
        """INDArray.cumsum is all that the old versions have, and the only sum of integers."""
        return self.op == "cumsum" and (self.version in LEGACY or self.kind != "f")

    def has_nan(self) -> bool:
        return self.kind == "f" and math.isnan(np.maximum.reduce(self.x, None))

    def repeats_a_winner(self) -> bool:
        """Of top_k on rows, whose answer is the values."""
        values, counts = self.answer, (self.x >= self.answer[:, -1:]).sum(axis=1)
        k = values.shape[1]
        return k > 1 and bool((counts != k).any() or (values[:, 1:] == values[:, :-1]).any())

    def has_most_negative(self) -> bool:
        return self.kind == "i" and self.x.min() == np.iinfo(self.x.dtype).min

    def is_past_float_start(self) -> bool:
        if self.kind != "f" or self.answer.all():
            return False
        sizes = abs(self.x)
        if self.op == "argamax":
            return bool(((sizes > 0) & (sizes <= 1 / LEGACY_START)).any())
        largest = float(_dtypes.finfo(self.x.dtype).max)
        return bool((np.isfinite(sizes) & (sizes >= min(LEGACY_START, largest))).any())

    def is_past_integer_start(self) -> bool:
        return self.kind in "iu" and not self.answer.all() and self.x.min() <= lowest(self.x)[0]

    def is_read_in_fortran_order(self) -> bool:
        tests_singly = self.length == 1 and self.op.endswith("index") and self.version in LEGACY
        flags = self.x.flags
        return flags.f_contiguous and not flags.c_contiguous and (self.is_whole or tests_singly)

    def cast_changes_condition(self) -> bool:
        if self.kind == "f" and not self.is_16_bit_float:
            return False
        test, value = self.condition, cast(self.condition.value, self.x).item()
        if value == test.value:
            return False
        if "Equals" in test.test or self.kind == "f" or not abs(value - test.value) < 1:
            return True
        return bool(test.apply(value) != replace(test, value=value).apply(value))

    def is_loosely_equal(self) -> bool:
        """Whether the elements that ND4J finds close to the value are not just the equal ones."""
        return bool(((self.x == self._value()) != is_close(self.x, self.condition)).any())

    def distance_is_misjudged(self) -> bool:
        is_loose = self.condition.test == "equals" and self.version in between("1.0.0-M2")
        if not (is_loose or self.condition.test.startswith("eps")):
            return False
        wide, value = self.x.astype(np.float64), float(self._value())
        truly = (wide == value) | (abs(wide - value) <= self.condition.eps)
        is_exact = self.kind == "f" or abs(value) < 2**53
        return not is_exact or bool((is_close(self.x, self.condition) != truly).any())

    def _value(self) -> Any:
        return cast(self.condition.value, self.x)

    def total_leaves_its_type(self) -> bool:
        """The usual rounding of a float32 total is let pass."""
        if self.kind != "f" or self.x.itemsize > 4:
            return False
        if self.is_16_bit_float and (self.op, self.x.dtype.name) != ("cumsum", "float16"):
            return True
        if self.length >= _DRIFTS_FROM or np.isinf(self.answer).any():
            return True
        return self.op == "cumprod" and bool((abs(self.answer) < np.finfo("f4").tiny).any())

    def sum_outgrows_float64(self) -> bool:
        limit = 2.0 ** min(53, 8 * self.x.itemsize - 1)
        return self.kind != "f" and abs(self.x.astype(float)).sum() >= limit


def cast(number: Any, like: Array) -> Any:
    """A condition's number as ND4J converts it to an array's type."""
    wide = np.array(float(number) if number == number else np.nan)  # Java has one NaN.
    if _dtypes.is_bfloat16(like.dtype):
        return (wide.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view(like.dtype)
    return (np.trunc(wide) if like.dtype == bool else wide).astype(like.dtype)


def lowest(like: Array) -> Array:
    """The value that a thread of FirstIndex, or a beta's IMax, holds while it has found nothing."""
    if _dtypes.kind(like.dtype) == "f":
        return np.array([-np.inf], like.dtype)
    largest = 1 if like.dtype == bool else np.iinfo(like.dtype).max
    return np.array([-largest % 2**64], np.uint64).astype(like.dtype)


def is_close(x: Array, condition: Comparison) -> Array:
    """ND4J's epsEquals, which is computed in the array's own type."""
    x = x.view(np.int8) if x.dtype == bool else x
    return np.asarray(abs(x - cast(condition.value, x)) <= cast(condition.eps, x))
