"""exp and log1p on vectors of float64, good to a few units in the last place.

The C library's are scalar, and their last bit differs from one machine to the next.
"""

import math
from typing import Any

from nd4jops._engine.runtime.records import float_bits
from nd4jops._engine.vectors.memory import inline
from nd4jops._engine.vectors.simd import F64, I64, larger, polynomial, reinterpret, select

# ln 2 in two parts. The first has few enough bits for its product with any exponent to be exact.
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10
_LOG2_E = 1 / math.log(2)
# Adding this rounds to an integer, and leaves that integer in the low bits.
_ROUNDER = 1.5 * 2.0**52
_ROUNDER_BITS, _ROOT_HALF_BITS = float_bits(_ROUNDER), float_bits(math.sqrt(0.5))
_UNDERFLOW = -708.0

_exp_series = polynomial([1 / math.factorial(n) for n in range(1, 13)])
_atanh_series = polynomial([2 / (2 * n + 1) for n in range(1, 10)])


@inline
def exp(x: Any) -> Any:
    """For x <= 0, or NaN. A result below the normal range is 0."""
    clamped = larger(_UNDERFLOW, x)
    shifted = clamped * _LOG2_E + _ROUNDER
    exponent = shifted - _ROUNDER
    rest = clamped - exponent * _LN2_HIGH - exponent * _LN2_LOW
    power = reinterpret(F64, (reinterpret(I64, shifted) + 1023) << 52)
    return select(x < _UNDERFLOW, 0, (rest * _exp_series(rest) + 1) * power)


@inline
def log1p(x: Any) -> Any:
    """For finite x >= 0, or NaN."""
    bits = reinterpret(I64, x + 1)
    # x + 1 = 2**exponent * (1 + fraction), with 1 + fraction within a factor of sqrt(2) of 1.
    scale = (bits - _ROOT_HALF_BITS) & (0x7FF << 52)
    exponent = reinterpret(F64, ((scale >> 52) & 0x7FF) + _ROUNDER_BITS) - _ROUNDER
    fraction = select(exponent > 0, reinterpret(F64, bits - scale) - 1, x)
    ratio = fraction / (fraction + 2)
    square = ratio * ratio
    # 2 * atanh(ratio), arranged around the exact `fraction`.
    small = fraction - ratio * (fraction - square * _atanh_series(square))
    return select(x == x, exponent * _LN2_HIGH + (small + exponent * _LN2_LOW), x)
