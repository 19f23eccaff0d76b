"""Sums, products and recurrences as associative operations on vectors, and when those may regroup.

An *item* stands for some consecutive elements, as two vectors. `prefix` scans strips of them.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from nd4jops._kernels.simd import absolute, from_bits, larger, select, smaller, to_bits

_LARGEST_TERM, _LARGEST_CARRY = 2.0**1000, 2.0**1022
_PRODUCT_RANGE, _CARRIED_RANGE = 2.0**500, 2.0**1020
_LARGEST_FACTOR = 1 + 2.0**-5  # A strip of these grows h 51 times. Faster growth could cancel.
_LEAST_LANE_PRODUCT = 2.0**-112  # Eight lanes of these multiply without underflow.


class Algebra(NamedTuple):
    #: The inputs, x and any other, that change nothing.
    identity: tuple[float, float]
    #: combine(left item, right item) -> item. An element's inputs are its item.
    combine: Callable[..., Any]
    #: apply(carry, *item) -> the output after those elements.
    apply: Callable[..., Any]
    #: watch(low, high, element, prefix, is_wide) -> (low, high). These start as 1 and 0, and the
    #: least and the most of their lanes go to `is_safe`. Only float64 inputs are wide.
    watch: Callable[..., Any]
    #: is_safe(carry, first word of the strip's item, low, high): if not, the plain loop takes it.
    is_safe: Callable[..., Any]
    inputs: int = 1


def _watch_sum(low: Any, high: Any, element: Any, prefix: Any, is_wide: bool) -> Any:
    return low, larger(absolute(element[0]), high) if is_wide else high


def _is_safe_sum(carry: float, total: float, low: float, high: float) -> bool:
    """With no overflow, infinities and NaN give the same in any grouping."""
    return not (high > _LARGEST_TERM or _LARGEST_CARRY < abs(carry) < math.inf)


def _combine_segments(left: Any, right: Any) -> Any:
    """The second vector is 1.0 after a reset, and otherwise 0.0."""
    total = select(right[1] > 0, right[0], left[0] + right[0])
    return total, from_bits(to_bits(left[1]) | to_bits(right[1]))


def _watch_product(low: Any, high: Any, element: Any, prefix: Any, is_wide: bool) -> Any:
    size = absolute(prefix[0])
    return smaller(size, low), larger(size, high)


def _is_safe_product(carry: float, total: float, low: float, high: float) -> bool:
    size = abs(carry)
    is_safe = low > 1 / _PRODUCT_RANGE and high < _PRODUCT_RANGE
    if 0 < size < math.inf:
        return is_safe and size * low > 1 / _CARRIED_RANGE and size * high < _CARRIED_RANGE
    return is_safe


def _watch_recurrence(low: Any, high: Any, element: Any, prefix: Any, is_wide: bool) -> Any:
    """The product of the factors other than 0, and a bound on them that a huge x also breaks."""
    factor = absolute(element[1])
    size = larger(absolute(element[0]) * (1 / _LARGEST_TERM), factor) if is_wide else factor
    return low * select(factor > 0, factor, 1), larger(size, high)


def _is_safe_recurrence(h: float, offset: float, low: float, high: float) -> bool:
    is_bounded = high <= _LARGEST_FACTOR and abs(offset) < math.inf and not abs(h) > _LARGEST_TERM
    return is_bounded and low > _LEAST_LANE_PRODUCT


ALGEBRAS = {
    "sum": Algebra(
        (-0.0, 0),
        lambda left, right: (left[0] + right[0], left[1]),
        lambda carry, total, _: carry + total,
        _watch_sum,
        _is_safe_sum,
    ),
    "segmented_sum": Algebra(
        (-0.0, 0),
        _combine_segments,
        lambda carry, total, was_reset: select(was_reset > 0, total, carry + total),
        _watch_sum,
        _is_safe_sum,
        inputs=2,
    ),
    "product": Algebra(
        (1, 0),
        lambda left, right: (left[0] * right[0], left[1]),
        lambda carry, total, _: carry * total,
        _watch_product,
        _is_safe_product,
    ),
    # An item is (offset, factor), and maps h to factor * h + offset.
    "recurrence": Algebra(
        (-0.0, 1),
        lambda left, right: (right[1] * left[0] + right[0], right[1] * left[1]),
        lambda h, offset, factor: factor * h + offset,
        _watch_recurrence,
        _is_safe_recurrence,
        inputs=2,
    ),
}
