"""The format of `BinarySerde`: ND4J's memory as it lies, which is little-endian.

Two 32-bit integers, the rank and the type, are followed by the shape buffer and the elements.
"""

import math
import re
import struct
from typing import IO

from nd4jops._errors import FileFormatError
from nd4jops._files import raw
from nd4jops._files.nd4j import binary
from nd4jops._files.raw import Placement

# The type is a position in Java's enum, which was reordered in 1.0.0-beta4.
_LEGACY_TYPES = ("DOUBLE", "FLOAT", "INT", "HALF", "COMPRESSED", "LONG")
_TYPES = (
    *("DOUBLE", "FLOAT", "HALF", "LONG", "INT", "SHORT", "UBYTE", "BYTE", "BOOL", "UTF8"),
    *("COMPRESSED", "BFLOAT16", "UINT16", "UINT32", "UINT64"),
)


def recognises(head: bytes) -> bool:
    """There is no magic number, but the shape buffer begins with the rank again."""
    return re.match(rb"([\0-\x20]\0{3})[\0-\x0e]\0{3}\1", head) is not None


def read_placement(stream: IO[bytes]) -> Placement:
    start = raw.take(stream, 16)
    if not recognises(start):
        raise FileFormatError("the header is not BinarySerde's, so the file is damaged.")
    rank, position, _, fourth = struct.unpack("<4I", start)
    # Up to 0.9 the words have 32 bits, so the fourth is the first extent, which is never 0.
    pattern = f"<{2 * rank + 4}{'i' if fourth else 'q'}"
    rest = raw.take(stream, struct.calcsize(pattern) - 8)
    _, *words, extra, _, order = struct.unpack(pattern, start[8:] + rest)
    # Only the versions with the new enum repeat the type in the shape buffer.
    types = _TYPES if extra and not fourth else _LEGACY_TYPES
    if order not in (ord("c"), ord("f")) or position >= len(types):
        raise FileFormatError("BinarySerde's header has no valid order or type, so it is damaged.")
    shape, strides = tuple(words[:rank]), tuple(words[rank:])
    raw.require_shape(shape)
    if rank == 0 and extra & binary.EMPTY:
        shape, strides = (0,), (1,)
    dtype = binary.stored_type(types[position]).newbyteorder("<")
    return Placement("ND4J BinarySerde", dtype, shape, strides, stream.tell(), math.prod(shape))
