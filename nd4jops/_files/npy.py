"""NumPy's .npy. NumPy parses and writes the header; the data is checked and read here."""

import io
import math
import re
from typing import IO

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._errors import FileFormatError
from nd4jops._files import raw
from nd4jops._files.raw import Placement

MAGIC = b"\x93NUMPY"
MAX_HEADER_BYTES = 10_000

# The format has no name for bfloat16. ND4J writes "<?2"; NumPy with ml_dtypes writes "<V2", where
# true void types are "|V2".
_BFLOAT16 = re.compile(rb"('descr': *'[<>])[?V]2'")


def read_placement(stream: IO[bytes], is_text: bool = False) -> Placement:
    """`is_text` allows an array of strings."""
    *magic, major, _ = raw.take(stream, len(MAGIC) + 2)
    if bytes(magic) != MAGIC:
        raise FileFormatError("the header is not that of a .npy file.")
    if major not in (1, 2, 3):
        raise FileFormatError(f"this is version {major} of .npy, and only 1 to 3 can be read.")
    length = int.from_bytes(raw.take(stream, 2 if major == 1 else 4), "little")
    if length > MAX_HEADER_BYTES:
        raise FileFormatError(
            f"the header has {length:,} bytes, and the limit is {MAX_HEADER_BYTES:,}."
        )
    header, is_bfloat16 = _BFLOAT16.subn(rb"\1u2'", raw.take(stream, length))
    try:
        shape, is_fortran, dtype = np.lib.format.read_array_header_2_0(
            io.BytesIO(length.to_bytes(4, "little") + header)
        )
    except Exception as error:  # Evaluating a damaged literal fails in many ways.
        raise FileFormatError(f"the .npy header is damaged ({str(error)[:200]}).") from error
    if dtype.hasobject:
        raise FileFormatError(
            "the array holds pickled Python objects, and unpickling can run any code. "
            "Save it again with a numeric type."
        )
    if dtype.kind not in "biufc" + "U" * is_text or not dtype.itemsize:
        raise FileFormatError(f"the elements have type {dtype}, which is not a numeric type.")
    if is_bfloat16:
        dtype = _dtypes.bfloat16() if dtype.isnative else _dtypes.bfloat16().newbyteorder()
    shape = tuple(map(int, shape))
    raw.require_shape(shape)
    strides = raw.dense_strides(shape, "F" if is_fortran else "C")
    return Placement("NumPy .npy", dtype, shape, strides, stream.tell(), math.prod(shape))


def write_header(stream: IO[bytes], shape: tuple[int, ...], dtype: DType) -> None:
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)


def write(stream: IO[bytes], x: Array, progress: raw.Progress) -> None:
    """Write in C order and this machine's byte order, the only kind that ND4J reads."""
    dtype = _dtypes.native(x.dtype)
    write_header(stream, x.shape, dtype)
    raw.write(stream, x, dtype, progress)
