"""The format of `Nd4j.write` and `Nd4j.saveBinary`, in its three generations.

Everything is big-endian. A buffer is an allocation mode, a count, a type name and the elements.
An array is a buffer that describes its shape, then a buffer of data. ND4J 0.4 had bare integers
in place of the first.
"""

import math
import re
import struct
from typing import IO

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._errors import FileFormatError, InvalidTypeError, InvalidValueError
from nd4jops._files import raw
from nd4jops._files.raw import Placement

_UNSIGNED, EMPTY = 1 << 23, 1 << 3
# The flags that stand for each type in a 1.0 shape buffer.
_FLAGS = {
    "BFLOAT16": 1 << 11,
    "HALF": 1 << 12,
    "FLOAT": 1 << 13,
    "DOUBLE": 1 << 14,
    "BYTE": 1 << 15,
    "SHORT": 1 << 16,
    "INT": 1 << 17,
    "LONG": 1 << 18,
    "UBYTE": 1 << 15 | _UNSIGNED,
    "UINT16": 1 << 16 | _UNSIGNED,
    "UINT32": 1 << 17 | _UNSIGNED,
    "UINT64": 1 << 18 | _UNSIGNED,
    "BOOL": 1 << 19,
}
_COUNT_FORMATS = {
    "DIRECT": ">i",
    "HEAP": ">i",
    "JAVACPP": ">i",
    "LONG_SHAPE": ">q",
    "MIXED_DATA_TYPES": ">q",
}
_LONGEST_NAME = 32


def _string(text: str) -> bytes:
    return struct.pack(">H", len(text)) + text.encode()


def recognises(head: bytes) -> bool:
    """There is no magic number, but a file begins with a known mode or with a small rank."""
    modes = [_string(mode) for mode in _COUNT_FORMATS]
    if len(head) > 1 and any(mode.startswith(head[: len(mode)]) for mode in modes):
        return True
    return re.match(rb"(?s)\0{3}[\x01-\x20](.{8})+\0(\x05float|\x06double)", head) is not None


def read_placement(stream: IO[bytes]) -> Placement:
    first = raw.take(stream, 2)
    if first == b"\0\0":
        return _read_bare_placement(stream)
    count, name = _read_buffer_header(stream, first)
    if name not in ("INT", "LONG") or not 4 <= count <= 2 * raw.MAX_RANK + 4:
        raise FileFormatError(
            f"the shape is stored as {count:,} of {name}, so the header is damaged or the rank is "
            f"over the limit of {raw.MAX_RANK}."
        )
    is_legacy = name == "INT"
    rank, *words = _read_numbers(stream, f">{count}{'i' if is_legacy else 'q'}")
    # Early betas of 1.0 gave rank 0 a buffer with room for one axis.
    if count != 2 * rank + 4 and (rank, count) != (0, 6):
        raise FileFormatError(f"the header has rank {rank} in {count} numbers, so it is damaged.")
    shape, strides, extra = tuple(words[:rank]), tuple(words[rank : 2 * rank]), words[-3]
    raw.require_shape(shape)
    if is_legacy:
        count, name = _read_buffer_header(stream)
        title = "ND4J binary (0.4.0 to 0.9)"
        return Placement(title, stored_type(name), shape, strides, stream.tell(), count, extra)
    if extra & EMPTY and rank == 0:
        shape, strides = (0,), (1,)
    if extra & EMPTY and rank == 0 and not _has_empty_buffer(stream):
        # Nd4j.empty(type) has no data buffer, so only the flags tell its type.
        names = {flags: name for name, flags in _FLAGS.items()}
        count, name = 0, names.get(extra & ~EMPTY, f"number {extra}")
    else:
        count, name = _read_buffer_header(stream)
    return Placement("ND4J binary (1.0)", stored_type(name), shape, strides, stream.tell(), count)


def _has_empty_buffer(stream: IO[bytes]) -> bool:
    """Whether one comes next, and not the end of the file or another array's shape."""
    start = stream.tell()
    try:
        count, name = _read_buffer_header(stream)
    except FileFormatError:
        return False
    finally:
        stream.seek(start)
    return name != "LONG" or count < 4


def _read_bare_placement(stream: IO[bytes]) -> Placement:
    (rank,) = _read_numbers(stream, ">H")
    words = _read_numbers(stream, f">{2 * rank}i")
    shape, strides = words[:rank], words[rank:]
    raw.require_shape(shape)
    _read_string(stream)  # The process's float type, which the buffer's own overrides.
    if (field := _read_string(stream)) != "real":
        raise FileFormatError(f"the array is {field!r}. Only ND4J's real arrays can be read.")
    count, name = _read_buffer_header(stream)
    # This generation wrote INT buffers as floats.
    dtype = stored_type("FLOAT" if name == "INT" else name)
    if count > math.prod(shape):
        raise FileFormatError(
            f"the array is a view of {math.prod(shape):,} of the {count:,} stored elements, and "
            "ND4J 0.4 did not store where a view begins. In Java, write view.dup() instead."
        )
    return Placement("ND4J binary (before 0.4.0)", dtype, shape, strides, stream.tell(), count)


def _read_numbers(stream: IO[bytes], pattern: str) -> tuple[int, ...]:
    return struct.unpack(pattern, raw.take(stream, struct.calcsize(pattern)))


def _read_string(stream: IO[bytes], prefix: bytes | None = None) -> str:
    length = int.from_bytes(prefix or raw.take(stream, 2), "big")
    if length > _LONGEST_NAME:
        raise FileFormatError(f"the header has a name of {length} bytes, so it is damaged.")
    return raw.take(stream, length).decode("ascii", "backslashreplace")


def _read_buffer_header(stream: IO[bytes], prefix: bytes | None = None) -> tuple[int, str]:
    mode = _read_string(stream, prefix)
    if mode not in _COUNT_FORMATS:
        raise FileFormatError(f"{mode!r} is none of ND4J's allocation modes: the file is damaged.")
    (count,) = _read_numbers(stream, _COUNT_FORMATS[mode])
    if count == 0 and _COUNT_FORMATS[mode] == ">i":
        # 1.0.0-beta2 counts in 64 bits in every mode, and no earlier version had empty buffers.
        (count,) = _read_numbers(stream, ">I")
    if count < 0:
        raise FileFormatError(f"the header counts {count} elements, so it is damaged.")
    return count, _read_string(stream)


def stored_type(name: str) -> DType:
    if name == "COMPRESSED":
        raise FileFormatError(
            "the array is compressed by one of ND4J's codecs. In Java, save "
            "Nd4j.getCompressor().decompress(array) instead."
        )
    dtype = _dtypes.from_nd4j(name)
    if dtype is None:
        raise FileFormatError(f"the elements have type {name!r}, which is not a numeric type.")
    return dtype.newbyteorder(">")


def write(stream: IO[bytes], x: Array, is_legacy: bool, progress: raw.Progress) -> None:
    """Write `x` in C order. For the legacy versions it has at least two axes and one element."""
    dtype = _dtypes.native(x.dtype)
    if _dtypes.nd4j_name(dtype) is None:
        raise InvalidTypeError(f"ND4J has no type for {dtype}. Save it as .npy.")
    if is_legacy:
        dtype = _legacy_type(x)
    name = str(_dtypes.nd4j_name(dtype))
    strides = raw.dense_strides(x.shape) if x.size else (0,) * x.ndim
    extra = 0 if is_legacy else _FLAGS[name] | (0 if x.size else EMPTY)
    words = [x.ndim, *x.shape, *strides, extra, int(x.size > 0), ord("c")]
    mode, word = ("JAVACPP", "INT") if is_legacy else ("MIXED_DATA_TYPES", "LONG")
    stream.write(_buffer_header(mode, len(words), word))
    stream.write(np.array(words, stored_type(word)).tobytes())
    stream.write(_buffer_header(mode, x.size, name))
    raw.write(stream, x, stored_type(name), progress)


def _buffer_header(mode: str, count: int, name: str) -> bytes:
    return _string(mode) + struct.pack(_COUNT_FORMATS[mode], count) + _string(name)


def _legacy_type(x: Array) -> DType:
    """The float type for the elements, as the old versions have no others."""
    if x.size >= 2**31:
        raise InvalidValueError(
            f"ND4J 0.7.2 and 0.9.1 count elements in 32 bits, and the array has {x.size:,}. "
            "Save it in parts, or for 1.0.0-M2.1."
        )
    if _dtypes.kind(x.dtype) == "f":
        return np.dtype(f"f{max(x.itemsize, 4)}")
    return _dtypes.FLOAT64
