"""Elements as integers that order them, and conditions as tests of their bits.

Integer comparisons are exact on every device, whatever it does with NaN, -0.0 and subnormals.
"""

import functools
import operator
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.device.libraries import Library
from nd4jops._backends.device.rows import filled
from nd4jops._dtypes import DType
from nd4jops._ops.conditions import Combination, Comparison, Predicate
from nd4jops._ops.ranges import range_finder
from nd4jops._ops.records import Extremum, Match


def _signed(dtype: DType) -> DType:
    """The signed integers of the same size."""
    return np.dtype(f"i{dtype.itemsize}")


def portable(library: Library, x: Any) -> Any:
    """Unsigned integers as their bits in a signed type, since PyTorch does little with them."""
    dtype = library.dtype_of(x)
    return library.view(x, _signed(dtype)) if dtype.kind == "u" else x


def rank(library: Library, op: Extremum | Match, x: Any, dtype: DType) -> tuple[Any, int | None]:
    """Keys of which the largest wins, and the key that marks an element that cannot, if any.

    `x` is `portable`, and `dtype` is its true type.
    """
    xp = library.xp
    if isinstance(op, Match):
        return library.cast(_meets(library, op.condition, x, dtype), np.dtype(np.int8)), 0
    if dtype.kind == "c":
        x = modulus(library, library.constant(x))
        dtype = library.dtype_of(x)
    bits, top = _bits(library, x, dtype), int(np.iinfo(_signed(dtype)).max)
    if _dtypes.kind(dtype) == "f":
        size = bits & top
        keys = size if op.magnitude else xp.where(bits < 0, -size, size)
        is_nan = size > int(np.array(np.inf, dtype).view(_signed(dtype)))
        keys = xp.where(is_nan, -top if op.skip_nan else top, keys if op.largest else -keys)
        return keys, -top if op.skip_nan else None
    if dtype.kind == "u":
        bits = bits ^ ~top
    elif dtype.kind == "i" and op.magnitude:  # -|x| never overflows, and ~ reverses an order.
        bits = ~xp.where(bits > 0, -bits, bits)
    return bits if op.largest else ~bits, None


def _bits(library: Library, x: Any, dtype: DType) -> Any:
    return (library.cast if dtype.kind == "b" else library.view)(x, _signed(dtype))


def modulus(library: Library, x: Any) -> Any:
    """`_dtypes.modulus`, in the widest floats at hand."""
    xp = library.xp
    real, imag = (xp.abs(library.cast(part, _dtypes.FLOAT64)) for part in (xp.real(x), xp.imag(x)))
    huge, tiny, factor = _dtypes.MODULUS_HUGE, _dtypes.MODULUS_TINY, _dtypes.MODULUS_SCALE
    if library.dtype_of(real) != _dtypes.FLOAT64:
        huge, tiny, factor = 2.0**50, 2.0**-50, 2.0**80
    larger, one = xp.maximum(real, imag), xp.ones_like(real)
    scale = xp.where(larger > huge, one / factor, xp.where(larger < tiny, one * factor, one))
    real, imag = real * scale, imag * scale
    square = real * real + imag * imag
    is_zero = square == 0  # There the root's gradient is infinite.
    return filled(xp, is_zero, 0, xp.sqrt(filled(xp, is_zero, 1, square))) / scale


def _meets(library: Library, condition: Predicate, x: Any, dtype: DType) -> Any:
    if dtype.kind == "c":
        return _complex_meets(library, condition, library.constant(x), dtype)
    sign = 1 << (8 * dtype.itemsize - 1)
    patterns = _bits(library, x, dtype) ^ -sign  # Signed, in the order of the unsigned patterns.
    mask = library.xp.zeros_like(patterns, dtype=library.type_for(np.dtype(bool)))
    for low, stop in range_finder(dtype)(condition):
        mask = mask | ((patterns >= low - sign) & (patterns <= stop - 1 - sign))
    return mask


def _complex_meets(library: Library, condition: Predicate, x: Any, dtype: DType) -> Any:
    """`Predicate.mask` on complex numbers, whose tests are not ranges of bits."""
    xp = library.xp
    if isinstance(condition, Combination):
        masks = [_complex_meets(library, part, x, dtype) for part in condition.parts]
        join = operator.and_ if condition.logic == "and" else operator.or_
        return ~masks[0] if condition.logic == "not" else functools.reduce(join, masks)
    assert isinstance(condition, Comparison)
    test = condition.test
    classifiers = {"isInfinite": xp.isinf, "isNan": xp.isnan, "isFinite": xp.isfinite}
    if test in classifiers or test == "notFinite":
        return classifiers[test](x) if test in classifiers else ~xp.isfinite(x)
    value, x = complex(condition.operand(dtype)), library.cast(x, _dtypes.COMPLEX128)
    if test.startswith("eps"):
        # Part by part, since PyTorch's complex subtraction multiplies, which spoils infinities.
        gap = xp.hypot(xp.real(x) - value.real, xp.imag(x) - value.imag)
        is_comparable = ~xp.isnan(x) & (value == value)
        is_close = (x == value) | (gap <= condition.eps)
        return is_comparable & (is_close if test == "epsEquals" else ~is_close)
    if condition.sees_only_moduli():
        size = float(_dtypes.modulus(np.asarray(value))) if value.imag else value.real
        return condition.relation(modulus(library, x), size)
    return condition.relation(x, value)
