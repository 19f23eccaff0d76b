"""Elements as they lie in a binary file: where they are, and how to read, map or write them."""

import functools
import math
import mmap
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, TypeAlias

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._errors import FileFormatError

MAX_RANK = 32
_READ_BYTES = 1 << 24
_BLOCK_ELEMENTS = 1 << 18

#: Told the number of elements written since its last call.
Progress: TypeAlias = Callable[[int], None]


@dataclass(frozen=True)
class Placement:
    """What a header says. All but `start` count elements."""

    format: str
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    #: The byte at which the stored elements begin, and their number.
    start: int
    count: int
    #: The stored element that is the array's first.
    offset: int = 0

    @property
    def end(self) -> int:
        """The byte after the stored elements."""
        return self.start + self.count * self.dtype.itemsize


def require_shape(shape: tuple[int, ...]) -> None:
    if len(shape) > MAX_RANK:
        raise FileFormatError(f"the rank is {len(shape)}, and the limit is {MAX_RANK}.")
    # NumPy multiplies the other extents of an empty array too, by up to 32 bytes an element.
    if any(extent < 0 for extent in shape) or math.prod(filter(None, shape)) >= 2**58:
        raise FileFormatError(f"the header gives the impossible shape {shape}, so it is damaged.")


def dense_strides(shape: tuple[int, ...], order: str = "C") -> tuple[int, ...]:
    if order == "F":
        return tuple(math.prod(shape[:axis]) for axis in range(len(shape)))
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def take(stream: IO[bytes], size: int) -> bytes:
    """The next `size` bytes of a header."""
    data = stream.read(size)
    if len(data) < size:
        raise FileFormatError("the file is cut off inside its header. Copy it again.")
    return data


class Source:
    """A stream of `size` bytes that holds arrays. If they are mapped, they share one map."""

    def __init__(self, stream: IO[bytes], size: int, mapped: bool) -> None:
        self.stream, self.size, self._mapped = stream, size, mapped

    @property
    def left(self) -> int:
        return self.size - self.stream.tell()

    @functools.cached_property
    def _map(self) -> mmap.mmap:
        file = self.stream.fileno()
        position = os.lseek(file, 0, os.SEEK_CUR)
        whole = mmap.mmap(file, 0, access=mmap.ACCESS_READ)
        # On Windows, mapping rewinds the file behind the back of the stream's buffer.
        os.lseek(file, position, os.SEEK_SET)
        return whole

    def read(self, placement: Placement) -> Array:
        """The array whose header was just read. The stream is left after it."""
        if placement.end > self.size:
            raise FileFormatError(
                f"the header promises {placement.end - placement.start:,} bytes of data, but only "
                f"{self.left:,} follow it. The file is cut off or damaged: copy it again."
            )
        _require_inside(placement)
        if not math.prod(placement.shape):
            array = np.empty(placement.shape, _dtypes.native(placement.dtype))
        elif self._mapped:
            elements = np.frombuffer(self._map, placement.dtype, placement.count, placement.start)
            array = _arrange(elements, placement)
        else:
            array = _arrange(_read_elements(self.stream, placement), placement)
        self.stream.seek(placement.end)
        return array


def _require_inside(placement: Placement) -> None:
    """Each element of the array must be a stored element of its own."""
    if not math.prod(placement.shape):
        return
    span, overlaps = 1, False
    for stride, extent in sorted(zip(placement.strides, placement.shape, strict=True)):
        if extent > 1:
            overlaps |= stride < span
            span += stride * (extent - 1)
    if overlaps or placement.offset < 0 or placement.offset + span > placement.count:
        raise FileFormatError(
            f"shape {placement.shape} with strides {placement.strides} and offset "
            f"{placement.offset} does not fit the {placement.count:,} stored elements, so the "
            "header is damaged."
        )


def _read_elements(stream: IO[bytes], placement: Placement) -> Array:
    data = np.empty(placement.count * placement.dtype.itemsize, np.uint8)
    for start in range(0, data.size, _READ_BYTES):
        block = data[start : start + _READ_BYTES]
        if stream.readinto(block) != block.size:  # type: ignore[attr-defined]
            raise FileFormatError("the file is cut off inside its data. Copy it again.")
    if placement.dtype.kind == "b":
        np.minimum(data, 1, out=data)
    elements = data.view(_dtypes.native(placement.dtype))
    return elements if placement.dtype.isnative else elements.byteswap(inplace=True)


def _arrange(elements: Array, placement: Placement) -> Array:
    # The stride of an axis of length 1 is arbitrary, and may not fit NumPy's integers.
    width = elements.itemsize
    strides = [
        stride * width if extent > 1 else width
        for stride, extent in zip(placement.strides, placement.shape, strict=True)
    ]
    return np.ndarray(placement.shape, elements.dtype, elements, placement.offset * width, strides)


def blocks(x: Array, dtype: DType) -> Iterator[Array]:
    """The elements in C order as `dtype`, a few at a time. Each block overwrites the last."""
    yield from np.nditer(
        x,
        flags=["external_loop", "buffered", "zerosize_ok"],
        op_dtypes=[dtype],
        casting="unsafe",
        order="C",
        buffersize=_BLOCK_ELEMENTS,
    )


def write(stream: IO[bytes], x: Array, dtype: DType, progress: Progress) -> None:
    for block in blocks(x, _dtypes.native(dtype)):
        stream.write((block if dtype.isnative else block.byteswap()).tobytes())
        progress(block.size)
