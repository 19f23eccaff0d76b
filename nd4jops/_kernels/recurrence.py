"""h[t] = a[t] * h[t-1] + x[t] along a block, as a Sklansky scan of (factor, offset) pairs.

A block whose factors could grow h, where regrouping would overflow or cancel, or that holds
extreme values, goes through the plain loop instead.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._kernels import simd
from nd4jops._kernels.memory import doubles, inline
from nd4jops._kernels.prefix import sklansky_level
from nd4jops._kernels.serial import serial_loop
from nd4jops._kernels.simd import absolute, form, larger, load, select, splat, store

_WIDTH = 8
_F64X8 = form(np.float64, _WIDTH)
_LANE_NUMBERS = simd.constant(np.arange(_WIDTH))
_ONE, _TWO, _FOUR = (sklansky_level(distance, _WIDTH) for distance in (1, 2, 4))

_LARGEST_FACTOR = 1 + 2.0**-8  # A whole block of these grows h 54 times.
_SMALLEST_FACTOR = 2.0**-120  # A vector of these does not underflow.
_LARGEST_VALUE = 2.0**1000
_VANISHED, _NEGLIGIBLE = 2.0**-900, 2.0**-800


@inline
def _compose(a: Any, x: Any) -> tuple[Any, Any]:
    one, zero = splat(_F64X8, 1), splat(_F64X8, -0.0)
    a, x = a * _ONE(a, one), a * _ONE(x, zero) + x
    a, x = a * _TWO(a, one), a * _TWO(x, zero) + x
    return a * _FOUR(a, one), a * _FOUR(x, zero) + x


@inline
def _can_jump(h: float, factor: float, offset: float) -> bool:
    """Whether `factor * h + offset` is right, given that a vanishing factor was cut to zero."""
    return factor != 0 or not abs(h) * _NEGLIGIBLE > abs(offset)


def recurrence(role: str) -> Callable[..., int]:
    """The planes are x and a. A summary is the block's offset and factor, and whether it is safe."""
    emits, fall_back = role == "along", serial_loop("recurrence")

    def take(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        value = doubles(state)
        h, factor, offset = value[0], 1.0, -0.0
        peak_a = peak_x = splat(_F64X8, 0)
        for i in range(0, count, _WIDTH):
            x, a = load(_F64X8, planes + 8 * i), load(_F64X8, planes + pitch + 8 * i)
            if count - i < _WIDTH:
                is_real = _LANE_NUMBERS() < count - i
                a, x = select(is_real, a, 1), select(is_real, x, -0.0)
            size = absolute(a)
            is_tiny = (size < _SMALLEST_FACTOR) & (size != 0)
            peak_a = larger(select(is_tiny, math.inf, size), peak_a)
            peak_x = larger(absolute(x), peak_x)
            a, x = _compose(a, x)
            last_a, last_x = simd.lane(a, _WIDTH - 1), simd.lane(x, _WIDTH - 1)
            if emits:
                store(planes + 2 * pitch + 8 * i, a * h + x)
                h = last_a * h + last_x
            factor, offset = last_a * factor, last_a * offset + last_x
            if abs(factor) < _VANISHED:
                factor = 0.0
        is_safe = simd.largest(peak_a) <= _LARGEST_FACTOR and simd.largest(peak_x) < _LARGEST_VALUE
        if not emits:
            value[0], value[1], value[2] = offset, factor, is_safe
        elif not is_safe or abs(value[0]) >= _LARGEST_VALUE:
            fall_back(state, planes, pitch, count, position, params)
        else:
            value[0] = factor * value[0] + offset if _can_jump(value[0], factor, offset) else h
        return 0

    def advance(state: int, summary: int, params: int) -> int:
        h, offset, factor = doubles(state)[0], doubles(summary)[0], doubles(summary)[1]
        if not doubles(summary)[2] or abs(h) >= _LARGEST_VALUE or not _can_jump(h, factor, offset):
            return 0
        doubles(state)[0] = factor * h + offset
        return 1

    return advance if role == "advance" else take
