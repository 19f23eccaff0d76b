"""Java's arithmetic, where Python's differs. Ported ops call these.

The functions are plain Python, and give the same answers when an op that calls them is compiled.

>>> from nd4jops import javamath as jm
>>> jm.idiv(-7, 2), jm.wrap(2**31), jm.saturate(1e10), jm.round(2.5), jm.div(1.0, 0.0)
(-3, -2147483648, 2147483647, 3, inf)
"""

import math as _math

import numpy as _np

__all__ = [
    "add64",
    "ceil",
    "compare",
    "div",
    "exp",
    "float32",
    "floor",
    "idiv",
    "irem",
    "log",
    "max",
    "min",
    "modulus",
    "mul64",
    "pow",
    "rem",
    "round",
    "saturate",
    "signum",
    "sqrt",
    "sub64",
    "ushr",
    "wrap",
]

_LONG_MIN = -(2**63)
_LONG_MAX = 2**63 - 1
_ALL_BITS = 2**64 - 1
# Halfway between the largest float and 2**128: from here on, rounding gives infinity.
_FLOAT32_OVERFLOW = 2.0**128 - 2.0**103
# The largest x whose exp(x) is finite.
_EXP_LIMIT = 709.782712893384


def wrap(n: int, bits: int = 32) -> int:
    """The low bits of an integer, signed: `(int) n`, and what an `int` does on overflow."""
    # Compiled code keeps only the low 64 bits of `n`, so each use of it is under a mask.
    n = int(n)
    low = n & (_LONG_MAX >> (64 - bits))
    return low | (-(((n & _ALL_BITS) >> (bits - 1)) & 1) << (bits - 1))


def saturate(x: float, bits: int = 32) -> int:
    """`(int) x`, or `(long) x` with 64 bits: towards zero, held in range, and 0 for NaN."""
    largest = _LONG_MAX >> (64 - bits)
    if _math.isnan(x):
        return 0
    if x >= float(largest):
        return largest
    if x <= float(~largest):
        return ~largest
    return int(x)


def float32(x: float) -> float:
    """`(float) x`: the nearest single-precision number, as a Python float."""
    if isinstance(x, int) and _LONG_MIN <= x <= _LONG_MAX:
        # Going by way of a double would round twice.
        return float(_np.float32(_np.int64(x)))
    if abs(x) >= _FLOAT32_OVERFLOW:
        return _math.copysign(_math.inf, x)
    return float(_np.float32(x))


# Numba lets LLVM assume that signed integers never overflow, so a `long` is computed unsigned.
def add64(a: int, b: int) -> int:
    """`a + b` on `long`s, which wraps."""
    return int(_np.int64(_np.add(_unsigned(a), _unsigned(b))))


def sub64(a: int, b: int) -> int:
    """`a - b` on `long`s, which wraps."""
    return int(_np.int64(_np.subtract(_unsigned(a), _unsigned(b))))


def mul64(a: int, b: int) -> int:
    """`a * b` on `long`s, which wraps."""
    return int(_np.int64(_np.multiply(_unsigned(a), _unsigned(b))))


def _unsigned(n: int) -> _np.uint64:
    return _np.uint64(_np.int64(n))


def idiv(a: int, b: int, bits: int = 32) -> int:
    """`a / b` on integers, which rounds towards zero. A `b` of 0 is an error, as in Java."""
    if b == -1:
        return wrap(sub64(0, a), bits)
    return (a - irem(a, b)) // b


def irem(a: int, b: int) -> int:
    """`a % b` on integers, which has the sign of `a`. A `b` of 0 is an error, as in Java."""
    if b == 0:
        raise ZeroDivisionError("integer division by zero")
    if b == -1:
        return 0
    floored = a % b
    return floored - b if floored != 0 and (a < 0) != (b < 0) else floored


def ushr(n: int, count: int, bits: int = 32) -> int:
    """`n >>> count`: shift right, filling with zeros."""
    count &= bits - 1
    return n if count == 0 else (n >> count) & (_LONG_MAX >> (63 - bits + count))


def div(a: float, b: float) -> float:
    """`a / b` on floating-point numbers: infinite or NaN where `b` is zero."""
    if b == 0:
        return _math.nan if a == 0 else a * _math.copysign(_math.inf, b)
    return a / b


def rem(a: float, b: float) -> float:
    """`a % b` on floating-point numbers, which has the sign of `a`."""
    if b == 0 or _math.isinf(a):
        return _math.nan
    return _math.copysign(abs(a) % abs(b), a)


def compare(a: float, b: float) -> int:
    """`Double.compare`: -1, 0 or 1, with -0.0 below 0.0 and NaN above everything."""
    if _math.isnan(a) or _math.isnan(b):
        return int(_math.isnan(a)) - int(_math.isnan(b))
    if a == b:
        return int(_math.copysign(0.5, a) - _math.copysign(0.5, b))
    return -1 if a < b else 1


def max(a: float, b: float) -> float:
    """`Math.max`, which passes NaN on and puts 0.0 above -0.0."""
    if a == b:
        return a + b if a == 0 else a
    return a if a > b or _math.isnan(a) else b


def min(a: float, b: float) -> float:
    """`Math.min`, which passes NaN on and puts -0.0 below 0.0."""
    return -max(-a, -b)


def round(x: float, bits: int = 64) -> int:
    """`Math.round`: half up, and held in range. That of a Java `float` has 32 bits."""
    below = floor(x)
    return saturate(below + 1.0 if x - below >= 0.5 else below, bits)


def floor(x: float) -> float:
    """`Math.floor`, which gives a float and takes NaN and infinities."""
    return float(_np.floor(float(x)))


def ceil(x: float) -> float:
    """`Math.ceil`, which gives a float and takes NaN and infinities."""
    return float(_np.ceil(float(x)))


def signum(x: float) -> float:
    """`Math.signum`: -1.0 or 1.0, and `x` itself for zeros and NaN."""
    return 1.0 if x > 0 else -1.0 if x < 0 else x


def sqrt(x: float) -> float:
    """`Math.sqrt`: NaN below zero."""
    return _math.nan if x < 0 else _math.sqrt(x)


def log(x: float) -> float:
    """`Math.log`: minus infinity at zero, and NaN below."""
    if x <= 0:
        return -_math.inf if x == 0 else _math.nan
    return _math.log(x)


def exp(x: float) -> float:
    """`Math.exp`: infinity on overflow."""
    return _math.inf if x > _EXP_LIMIT else _math.exp(x)


def pow(x: float, y: float) -> float:
    """`Math.pow`, which never raises, and gives NaN for 1 to an infinite or NaN power."""
    if y == 2:
        return x * x
    if not _math.isfinite(y):
        return _math.nan if abs(x) == 1 else _math.pow(x, y)
    if not _math.isfinite(x):
        return _math.pow(x, y)
    if x < 0 and y != floor(y):
        return _math.nan
    sign = _math.copysign(1.0, x) if abs(y) % 2 == 1 else 1.0
    size = y * log(abs(x))
    if size > _EXP_LIMIT + 1:
        return sign * _math.inf
    if size > _EXP_LIMIT - 1e-9:
        # math.pow raises on overflow, and a product does not.
        half = _math.pow(abs(x), y / 2)
        return sign * half * half
    return _math.pow(x, y)


def modulus(z: complex) -> float:
    """ND4J's `absoluteValue()`. Unlike `abs`, it overflows and underflows with the squares."""
    return _math.sqrt(z.real * z.real + z.imag * z.imag)
