"""What requests and replies look like, and which arrays ND4J can hold as they lie."""

import functools
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError, JvmError, UnsupportedError
from nd4jops._user.recent import Recent

HIGHEST_RANK = 32
#: The limit of Java's int, and so of a Java buffer's bytes and an old ND4J's elements.
LARGEST_INT = 2**31 - 1
_MOST_THREADS = 1024
_SURROGATE = re.compile("[\ud800-\udfff]")
_parse = json.JSONDecoder().raw_decode
_LAYOUTS: Recent[str] = Recent(256)
_ERRORS = {
    "VALUE": InvalidValueError,
    "TYPE": InvalidTypeError,
    "UNSUPPORTED": UnsupportedError,
    "JAVA": JvmError,
}


class Encoded(str):
    """Fields that are text already."""

    __slots__ = ()


def encode(values: Iterable[Any], refer: Callable[[Any], str | None] | None = None) -> str:
    """A request, as nd4jops.bridge.Request reads it.

    `refer` gives the fields that stand for an array or a Java object, and None for other values.
    """
    fields: list[str] = []
    _flatten(values, fields, refer)
    return "\0".join(fields)


def _flatten(
    values: Iterable[Any], fields: list[str], refer: Callable[[Any], str | None] | None
) -> None:
    for value in values:
        kind = type(value)
        if kind is int or kind is Encoded:
            fields.append(str(value))
        elif kind is list or kind is tuple:
            fields.append(str(len(value)))
            if value:
                _flatten(value, fields, refer)
        elif refer and kind is not str and (reference := refer(value)):
            fields.append(reference)
        elif isinstance(value, str):
            if "\0" in value:
                raise InvalidValueError(f"{value!r} holds a NUL character. Remove it.")
            if not value.isascii() and _SURROGATE.search(value):
                raise InvalidValueError(f"{value!r} is not valid Unicode. Rename or decode it.")
            fields.append(value)
        elif isinstance(value, list | tuple):
            _flatten([list(value)], fields, refer)
        elif isinstance(value, float):
            # JSON spells the infinities and NaN as Java does.
            fields.append(json.dumps(value))
        else:
            fields.append(str(int(value)))


def decode(text: str) -> Any:
    """A reply's result, or its error raised."""
    reply = _parse(text)[0]
    if "error" in reply:
        raise _ERRORS[reply["kind"]](reply["error"])
    return reply["result"]


def thread_limit(threads: int | None) -> int:
    """The field for `threads=`, in which 0 leaves the choice to Java."""
    return min(threads or 0, _MOST_THREADS)


@functools.lru_cache(maxsize=64)
def type_name(dtype: DType) -> str:
    name = _dtypes.nd4j_name(dtype)
    if name is None:
        raise UnsupportedError(
            f'ND4J cannot hold elements of type {dtype}. Convert them, or pass backend="native".'
        )
    return name


@functools.cache
def dtype_named(name: str) -> DType:
    dtype = _dtypes.from_nd4j(name)
    if dtype is None:
        raise UnsupportedError(
            f"the Java array has elements of type {name}, which are not numbers. Keep it in Java, "
            "with as_java=True, and read it there."
        )
    return dtype


def holdable(x: Array) -> Array:
    """`x`, or a copy if it is reversed, byte-swapped or unaligned: which ND4J cannot read."""
    type_name(x.dtype)
    if x.ndim > HIGHEST_RANK:
        raise UnsupportedError(f"ND4J takes at most {HIGHEST_RANK} axes, not {x.ndim}. Reshape it.")
    flags = x.flags
    is_regular = flags.forc or all(
        extent == 1 or (stride >= 0 and stride % x.itemsize == 0)
        for extent, stride in zip(x.shape, x.strides, strict=True)
    )
    if is_regular and flags.aligned and x.dtype.isnative:
        return x
    return x.astype(_dtypes.native(x.dtype), order="C")


def strides_of(x: Array) -> list[int]:
    """In elements. NumPy's stride for an axis of length 1 is arbitrary, but ND4J reads it."""
    is_fortran = x.flags.f_contiguous and not x.flags.c_contiguous
    strides, dense = [0] * x.ndim, 1
    for axis in range(x.ndim) if is_fortran else reversed(range(x.ndim)):
        strides[axis] = x.strides[axis] // x.itemsize if x.shape[axis] > 1 and x.size else dense
        dense = max(1, strides[axis] * x.shape[axis])
    return strides


def span_of(shape: Sequence[int], strides: Sequence[int]) -> int:
    """The number of elements from the first to the last, gaps included."""
    gaps = sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
    return gaps + 1 if math.prod(shape) else 0


def layout(x: Array, address: int) -> Encoded:
    """A holdable array whose first element Java will find at `address`."""
    key = x.dtype, x.shape, x.strides
    if (known := _LAYOUTS.find(key)) is None:
        _LAYOUTS.put(key, known := encode((type_name(x.dtype), x.shape, strides_of(x))))
    return Encoded(f"{address}\0{known}")


def view(reply: dict[str, Any], memory: Any, offset: int = 0) -> Array:
    """The array that a reply describes, over a buffer."""
    dtype = dtype_named(reply["type"])
    strides = [stride * dtype.itemsize for stride in reply["strides"]]
    return np.ndarray(reply["shape"], dtype, memory, offset, strides)


def byte_size(reply: dict[str, Any]) -> int:
    return span_of(reply["shape"], reply["strides"]) * dtype_named(reply["type"]).itemsize
