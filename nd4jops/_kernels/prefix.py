"""Vector sums and products along a block, as Sklansky scans in float64 registers.

An output is `carry + (run + prefix)`, where the run and the carry are exactly the previous outputs
at their levels. So on non-negative input sums never decrease and are flat over zeros. A block that
regrouping could overflow or underflow goes through the plain loop instead.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._kernels import simd
from nd4jops._kernels.memory import doubles, inline, words
from nd4jops._kernels.serial import serial_loop
from nd4jops._kernels.simd import absolute, form, larger, load, select, smaller, splat, store

WIDTH = 16
F64X16, F64X4 = form(np.float64, WIDTH), form(np.float64, 4)
_LANE_NUMBERS = simd.constant(np.arange(WIDTH))

_LARGEST_TERM, _LARGEST_CARRY = 2.0**1010, 2.0**1022
_PRODUCT_RANGE, _CARRIED_RANGE = 2.0**500, 2.0**1020


def sklansky_level(distance: int, width: int) -> Callable[..., Any]:
    """Shuffle (values, identities): the upper half of each span gets its lower half's last lane."""
    return simd.shuffler((i & -distance) - 1 if i & distance else width + i for i in range(width))


_ONE, _TWO, _FOUR, _EIGHT = (sklansky_level(distance, WIDTH) for distance in (1, 2, 4, 8))
_LAST = simd.shuffler([WIDTH - 1] * WIDTH)
_Q0, _Q1, _Q2, _Q3 = (simd.shuffler(range(start, start + 4)) for start in range(0, WIDTH, 4))


@inline
def load_padded(at: int, remaining: int, padding: float) -> Any:
    values = load(F64X16, at)
    if remaining < WIDTH:
        return select(_LANE_NUMBERS() < remaining, values, padding)
    return values


@inline
def fold_larger(values: Any, bound: Any) -> Any:
    """Raise four lanes of bounds by sixteen values, passing over NaN."""
    bound = larger(_Q1(values, values), larger(_Q0(values, values), bound))
    return larger(_Q3(values, values), larger(_Q2(values, values), bound))


@inline
def replace_nan(plane: int, pitch: int, parts: int, count: int, identity: float) -> None:
    """Turn each element with a NaN in its one or two parts into the identity.

    It may run a little past `count`, over elements that are due the same treatment.
    """
    second = (parts - 1) * pitch
    for at in range(plane, plane + 8 * count, 32):
        real, imag = load(F64X4, at), load(F64X4, at + second)
        is_nan = (real != real) | (imag != imag)
        store(at, select(is_nan, identity, real))
        store(at + second, select(is_nan, identity, imag))


@functools.cache
def sklansky(name: str) -> Callable[[Any], Any]:
    combine, identity = (operator.add, -0.0) if name == "sum" else (operator.mul, 1.0)

    def scan(values: Any) -> Any:
        neutral = splat(F64X16, identity)
        values = combine(_ONE(values, neutral), values)
        values = combine(_TWO(values, neutral), values)
        values = combine(_FOUR(values, neutral), values)
        return combine(_EIGHT(values, neutral), values)

    return inline(scan)


@inline
def spread_last(values: Any) -> Any:
    return _LAST(values, values)


@functools.cache
def _block_sum(emits: bool) -> Callable[..., Any]:
    scan = sklansky("sum")

    def block_sum(source: int, results: int, count: int, carry: float) -> tuple[float, float]:
        """The block's total, and its largest magnitude."""
        run, peak = splat(F64X16, -0.0), splat(F64X4, 0)
        for i in range(0, count, WIDTH):
            values = load_padded(source + 8 * i, count - i, -0.0)
            peak = fold_larger(absolute(values), peak)
            prefix = scan(values)
            if emits:
                store(results + 8 * i, carry + (run + prefix))
            run = run + spread_last(prefix)
        return simd.lane(run, 0), simd.largest(peak)

    return inline(block_sum)


@inline
def _sum_is_safe(carry: float, peak: float) -> bool:
    return peak < _LARGEST_TERM and not _LARGEST_CARRY < abs(carry) < math.inf


def sums(role: str, parts: int) -> Callable[..., int]:
    """A summary is each part's total, then the largest magnitude. `parts` is 2 if complex."""
    emits = role == "along"
    block_sum = _block_sum(emits)
    fall_back = serial_loop("complex_sum" if parts == 2 else "sum")

    def take(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        value, peak, first, second = doubles(state), 0.0, 0.0, 0.0
        if words(params)[0]:
            replace_nan(planes, pitch, parts, count, 0.0)
        for part in range(parts):
            at = planes + part * pitch
            total, part_peak = block_sum(at, at + parts * pitch, count, value[part])
            first, second, peak = total if part == 0 else first, total, max(peak, part_peak)
        if not emits:
            value[0], value[parts - 1], value[parts] = first, second, peak
        elif _sum_is_safe(value[0], peak) and _sum_is_safe(value[parts - 1], peak):
            value[0], value[parts - 1] = value[0] + first, value[parts - 1] + second
        else:
            fall_back(state, planes, pitch, count, position, params)
        return 0

    def advance(state: int, summary: int, params: int) -> int:
        value, totals = doubles(state), doubles(summary)
        if not (
            _sum_is_safe(value[0], totals[parts]) and _sum_is_safe(value[parts - 1], totals[parts])
        ):
            return 0
        for part in range(parts):
            value[part] += totals[part]
        return 1

    return advance if role == "advance" else take


@inline
def _product_is_safe(carry: float, least: float, most: float) -> bool:
    """Every partial product is a ratio of two prefixes, so bounds on those bound them all."""
    if not (least > 1 / _PRODUCT_RANGE and most < _PRODUCT_RANGE):
        return False
    size = abs(carry)
    return not 0 < size < math.inf or (
        size * least > 1 / _CARRIED_RANGE and size * most < _CARRIED_RANGE
    )


def products(role: str) -> Callable[..., int]:
    """A summary is the total, then the least and the most magnitude of any prefix."""
    emits = role == "along"
    scan, fall_back = sklansky("product"), serial_loop("product")

    def take(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        value, run = doubles(state), splat(F64X16, 1)
        least, most, carry = run, splat(F64X4, 1), value[0]
        if words(params)[0]:
            replace_nan(planes, pitch, 1, count, 1.0)
        for i in range(0, count, WIDTH):
            prefix = scan(load_padded(planes + 8 * i, count - i, 1.0))
            local = run * prefix
            least, most = smaller(absolute(local), least), fold_larger(absolute(local), most)
            if emits:
                store(planes + pitch + 8 * i, carry * local)
            run = run * spread_last(prefix)
            if not abs(simd.lane(run, 0)) > 1 / _PRODUCT_RANGE:
                least = splat(F64X16, 0)
                break  # Already unsafe, and subnormal products are slow.
        total, low, high = simd.lane(run, 0), -simd.largest(0 - least), simd.largest(most)
        if not emits:
            value[0], value[1], value[2] = total, low, high
        elif _product_is_safe(carry, low, high):
            value[0] = carry * total
        else:
            fall_back(state, planes, pitch, count, position, params)
        return 0

    def advance(state: int, summary: int, params: int) -> int:
        value, totals = doubles(state), doubles(summary)
        if not _product_is_safe(value[0], totals[1], totals[2]):
            return 0
        value[0] *= totals[0]
        return 1

    return advance if role == "advance" else take
