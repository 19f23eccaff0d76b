"""The values that users' code reads: as compiled code holds them, and as keys of a cache."""

import enum
import hashlib
import struct
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from nd4jops import _dtypes


class _Huge(float):
    """An integer beyond 64 bits. Compiled code may compare it, or use it with floats."""


# "U" is NumPy's uint64, which wraps. "u" is an integer of Python's that needs all 64 bits.
_KINDS = {bool: "b", int: "i", np.uint64: "U", float: "f", _Huge: "H", complex: "c"}
_DOUBLE, _FALSE, _TRUE = struct.Struct("<d"), struct.pack("<q", 0), struct.pack("<q", 1)


class ArrayForm(NamedTuple):
    kind: str
    ndim: int


class TupleForm(NamedTuple):
    #: tuple, or a named tuple.
    type: type
    items: tuple[Any, ...]


def widen(value: Any) -> Any:
    """Numbers as 64-bit numbers, lists of them as arrays, and anything else as it is."""
    kind = type(value)
    if kind is int:
        return value if -(2**63) <= value < 2**64 else _Huge(value)
    if kind in _KINDS:
        return value
    if isinstance(value, enum.IntEnum):
        return int(value)
    if isinstance(value, tuple):
        return make_tuple(kind, map(widen, value))
    if isinstance(value, list):
        is_numbers = value and all(type(widen(item)) in _KINDS for item in value)
        return widen(np.array(value) if is_numbers else tuple(value))
    if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
        return value  # which Numba refuses, rather than read it without its mask
    if isinstance(value, np.ndarray | np.generic) and _dtypes.kind(value.dtype) in "biufc":
        array = np.asarray(value, seen_as(value.dtype), order="C")
        return array if array.ndim else array[()] if array.dtype.kind == "u" else array.item()
    return value


def seen_as(dtype: _dtypes.DType) -> _dtypes.DType:
    """The type in which users' code sees elements."""
    kind = _dtypes.kind(dtype)
    if kind == "u" and dtype.itemsize < 8:
        kind = "i"
    return np.dtype({"b": "?", "i": "i8", "u": "u8", "f": "f8", "c": "c16"}[kind])


def as_seen(array: Any) -> Any:
    """An array of long doubles as users' code sees it, in a copy. Anything else stays as it is."""
    if array is None or not _dtypes.is_extended(array.dtype):
        return array
    with np.errstate(all="ignore"):
        return array.astype(seen_as(array.dtype))


def make_tuple(kind: type, items: Any) -> tuple[Any, ...]:
    made: tuple[Any, ...] = kind._make(items) if hasattr(kind, "_make") else tuple(items)
    return made


def form_of(value: Any) -> Any:
    """What compiled code must know of a widened value to take it at run time; None if it cannot."""
    if type(value) is int and value >= 2**63:
        return "u"
    if (kind := _KINDS.get(type(value))) is not None:
        return kind
    if isinstance(value, tuple):
        items = tuple(map(form_of, value))
        return None if None in items else TupleForm(type(value), items)
    if type(value) is np.ndarray and value.dtype.kind in "biufc":
        return ArrayForm(value.dtype.kind, value.ndim)
    return None


def to_bytes(value: Any) -> bytes:
    """A widened value as 8-byte words. An array is its address and shape."""
    if isinstance(value, float):
        return _DOUBLE.pack(value)
    if type(value) is bool:
        return _TRUE if value else _FALSE
    if isinstance(value, (int, np.integer)):
        return (int(value) % 2**64).to_bytes(8, "little")
    if isinstance(value, complex):
        value = value.real, value.imag
    elif isinstance(value, np.ndarray):
        value = value.ctypes.data, *value.shape
    return b"".join(map(to_bytes, value))


def copied(value: Any) -> Any:
    """A widened value that no later write to the user's array can change."""
    return _with_arrays(np.copy, value)


def hollow(value: Any) -> Any:
    """A value of the same form that keeps no array alive."""
    return _with_arrays(lambda array: np.empty((0,) * array.ndim, array.dtype), value)


def _with_arrays(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, tuple):
        return make_tuple(type(value), [_with_arrays(change, item) for item in value])
    return change(value) if type(value) is np.ndarray else value


def is_mutable(value: Any) -> bool:
    """Whether the same object could later widen to something else."""
    if isinstance(value, tuple):
        return any(map(is_mutable, value))
    return isinstance(value, list | np.ndarray | np.void)


def wrap(number: int, dtype: _dtypes.DType) -> int:
    """An integer as an element of `dtype` holds it."""
    size = 1 << 8 * dtype.itemsize
    lowest = -size // 2 if dtype.kind == "i" else 0
    return (number - lowest) % size + lowest


def numbers_in(value: Any) -> list[float]:
    """A few of the real numbers in a widened value."""
    if isinstance(value, tuple | np.ndarray):
        items = value[:8] if isinstance(value, tuple) else value.flat[:8].tolist()
        return [number for item in items for number in numbers_in(item)]
    if type(value) is complex:
        return [value.real, value.imag]
    return [float(value)] if type(value) in (int, float, _Huge) else []


def freeze(value: Any) -> Hashable:
    """A key that changes whenever compiled code that holds this widened value would."""
    if isinstance(value, float | complex):
        return repr(value), None  # tells -0.0 from 0.0, and lets NaN equal itself
    if value is None or isinstance(value, int | str | bytes | np.uint64):
        return type(value).__name__, value
    if isinstance(value, tuple):
        return type(value), *map(freeze, value)
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, hashlib.blake2b(value.tobytes()).digest()
    return Identity(value)


class Identity:
    """Compares by identity, and keeps the object alive so that its id is not used again."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and other.value is self.value
