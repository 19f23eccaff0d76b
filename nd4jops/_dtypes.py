"""The element types that nd4jops takes, and the rules for widening and rounding them."""

import functools
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from nd4jops._errors import InvalidTypeError

Array: TypeAlias = npt.NDArray[Any]
DType: TypeAlias = np.dtype[Any]

FLOAT64: DType = np.dtype(np.float64)
COMPLEX128: DType = np.dtype(np.complex128)
INT64: DType = np.dtype(np.int64)
UINT64: DType = np.dtype(np.uint64)
BOOL: DType = np.dtype(bool)

#: The bits of NaT, which is to dates and durations what NaN is to floats.
NOT_A_TIME = -(2**63)

#: A type can hold the values of any kind of a lower rank.
KIND_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}

_ND4J_TYPES = {
    "DOUBLE": "f8", "FLOAT": "f4", "HALF": "f2", "BOOL": "?",
    "LONG": "i8", "INT": "i4", "SHORT": "i2", "BYTE": "i1",
    "UINT64": "u8", "UINT32": "u4", "UINT16": "u2", "UBYTE": "u1",
}  # fmt: skip
_ND4J_NAMES = {np.dtype(code): name for name, code in _ND4J_TYPES.items()}


def bfloat16() -> DType:
    """Importing ml_dtypes can take a second, so only programs that use its type pay for it."""
    import ml_dtypes

    dtype: DType = np.dtype(ml_dtypes.bfloat16)
    return dtype


def finfo(dtype: DType) -> Any:
    """NumPy's, for bfloat16 too."""
    if not is_bfloat16(dtype):
        return np.finfo(native(dtype))
    import ml_dtypes

    return ml_dtypes.finfo(native(dtype))  # type: ignore[no-untyped-call]


def is_bfloat16(dtype: DType) -> bool:
    return dtype.type.__name__ == "bfloat16"


@functools.cache
def from_nd4j(name: str) -> DType | None:
    """The type that ND4J has under this name, if it is a numeric one."""
    if name == "BFLOAT16":
        return bfloat16()
    return np.dtype(_ND4J_TYPES[name]) if name in _ND4J_TYPES else None


def nd4j_name(dtype: DType) -> str | None:
    return "BFLOAT16" if is_bfloat16(dtype) else _ND4J_NAMES.get(native(dtype))


def kind(dtype: DType) -> str:
    """NumPy's kind letter, with bfloat16 counted as a float."""
    return "f" if is_bfloat16(dtype) else dtype.kind


def is_time(dtype: DType) -> bool:
    """Whether its elements are dates or durations."""
    return dtype.kind in "Mm"


def require_numeric(dtype: DType, name: str = "x") -> None:
    """Refuse element types that are not booleans, integers, floats or complex numbers."""
    if dtype.isbuiltin == 1 and dtype.kind in "biufc":
        return
    is_narrow = dtype.type.__module__ == "ml_dtypes" and not is_bfloat16(dtype)
    if is_narrow or kind(dtype) not in "biufc":
        raise InvalidTypeError(
            f"{name} has elements of type {dtype}, but only bool, integers, floats (bfloat16 "
            f"included) and complex numbers work here. {_way_to_numbers(dtype, name)}"
        )


def _way_to_numbers(dtype: DType, name: str) -> str:
    if is_time(dtype):  # `astype(float)` would make NaT the lowest of numbers.
        since = name
        if dtype.kind == "M":  # pandas would not subtract a plain date from one with a zone.
            since = f"(np.asarray({name}, '{native(dtype)}') - np.datetime64(0, 's'))"
        return f"Count it in some unit, as in {since} / np.timedelta64(1, 's')."
    if dtype.names:
        return f"Pick one field, as in {name}[{dtype.names[0]!r}]."
    what = "If its text spells numbers, convert" if dtype.kind in "SUT" else "Convert"
    return f"{what} it first, as in np.asarray({name}).astype(float)."


def native(dtype: DType) -> DType:
    """The same type in this machine's byte order."""
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def is_extended(dtype: DType) -> bool:
    """Whether this is a long double wider than float64, which no kernel can hold."""
    return dtype.itemsize > (16 if dtype.kind == "c" else 8)


def at_most_64_bits(dtype: DType) -> DType:
    """The nearest type that libraries other than NumPy have."""
    if is_extended(dtype):
        return COMPLEX128 if dtype.kind == "c" else FLOAT64
    return native(dtype)


def accumulator(dtype: DType) -> DType:
    """The type in which a scan with this result type keeps its running value."""
    if is_extended(dtype) or is_time(dtype):
        return native(dtype)
    return {"f": FLOAT64, "c": COMPLEX128, "u": UINT64}.get(kind(dtype), INT64)


def widened(dtype: DType) -> DType:
    """The result type of NumPy's cumsum: small integers widen, floats keep their type."""
    return native(dtype) if kind(dtype) in "fc" else accumulator(dtype)


def may_round_in_float64(values: Array, where: Any = None) -> bool:
    """Whether some of the values that are present are integers beyond 2**53."""
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8:
        return False
    among: dict[str, Any] = {"where": True if where is None else where, "initial": 0}
    return max(int(values.max(**among)), -int(values.min(**among))) > 2**53


@functools.cache
def gap(dtype: DType) -> Any:
    """NaN or NaT, in this type."""
    return np.array("NaT" if is_time(dtype) else np.nan, dtype)[()]


def can_hold(dtype: DType, values: Array, where: Array | None = None) -> bool:
    """Whether the values that are present stay as they are in a type that NumPy promotes them to.

    It rounds 64-bit integers to floats, and wraps a time that is too far off for a finer unit.
    """
    own = values.dtype
    if own == dtype or not (is_time(own) or may_round_in_float64(values)):
        return True
    if is_time(own):
        is_kept = (values.astype(dtype).astype(own) == values) | np.isnat(values)
    else:
        rounded = values.astype(dtype).real
        with np.errstate(invalid="ignore"):
            is_kept = (rounded.astype(own) == values) & (rounded < np.iinfo(own).max + 1)
    return bool(is_kept.all(where=True if where is None else where))


def magnitude_type(dtype: DType) -> DType:
    """The type that holds every magnitude of `dtype`, the most negative integer's too."""
    if dtype.kind == "i":
        return np.dtype(f"u{dtype.itemsize}")
    return np.finfo(accumulator(dtype)).dtype if dtype.kind == "c" else native(dtype)


def magnitude(values: Array) -> Array:
    """Absolute values, in `magnitude_type`."""
    if values.dtype.kind == "c":
        return modulus(values)
    return np.asarray(np.abs(values)).view(magnitude_type(values.dtype))


# Squares of parts between these bounds neither overflow nor underflow; others are scaled first.
MODULUS_HUGE, MODULUS_TINY, MODULUS_SCALE = 2.0**500, 2.0**-500, 2.0**600


def modulus(values: Array) -> Array:
    """The modulus by which complex numbers are ranked; NaN if either part is NaN.

    It is sqrt(re**2 + im**2) in float64 rather than hypot, whose last bit differs between
    C libraries and would let the machine decide a near tie.
    """
    if is_extended(values.dtype):
        return np.where(np.isnan(values), np.nan, np.abs(values))
    real, imag = np.abs(values.real.astype(FLOAT64)), np.abs(values.imag.astype(FLOAT64))
    larger = np.maximum(real, imag)
    scale = np.where(larger > MODULUS_HUGE, 1 / MODULUS_SCALE, 1.0)
    scale = np.where(larger < MODULUS_TINY, MODULUS_SCALE, scale)
    with np.errstate(all="ignore"):
        real, imag = real * scale, imag * scale
        return np.asarray(np.sqrt(real * real + imag * imag) / scale)


# Setting the lowest kept bit when any dropped bit is set ("round to odd") makes a later
# rounding by way of float32 give the same answer as one direct rounding.
STICKY_BITS = (1 << 40) - 1


def round_once(values: Array, dtype: DType) -> Array:
    """Convert accumulated values to the result type with a single rounding."""
    with np.errstate(all="ignore"):
        if kind(dtype) == "f" and dtype.itemsize == 2 and values.dtype.kind == "f":
            # ml_dtypes converts through float32, which rounds twice.
            bits = values.astype(FLOAT64).reshape(-1).view(INT64)
            odd = (bits | ((bits & STICKY_BITS) + STICKY_BITS)) & ~STICKY_BITS
            values = odd.view(FLOAT64).astype(np.float32).reshape(values.shape)
        return values.astype(dtype, copy=False)
