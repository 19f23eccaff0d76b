"""Dask arrays brought to one chunking, and a chunk as a worker sees it."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import to_numpy
from nd4jops._backends.dask.arrays import Block, Grid, is_array, key_name, rechunk, shape_of
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._inputs import is_masked_array


class Broadcast(NamedTuple):
    """An array that is broadcast chunk by chunk, as it is read."""

    source: Any
    shape: tuple[int, ...]


class Chunk(NamedTuple):
    #: The position of its first element in the order of scanning.
    start: int
    #: One for each input, and None for an input that was not given.
    arrays: tuple[Any, ...]


class Input:
    """An array on a grid, with any further axes whole, and the tasks that read its chunks."""

    def __init__(self, given: Any, grid: Grid, holder: DType | None = None) -> None:
        """Chunks are converted to the declared type, or left as they are if there is a `holder`.

        That is for work whose results have the same types on any chunks that it can hold.
        """
        array = given.source if isinstance(given, Broadcast) else given
        self.grid = (*grid, *((extent,) for extent in given.shape[len(grid) :]))
        pairs = zip(array.shape, self.grid[len(self.grid) - array.ndim :], strict=True)
        self.array = rechunk(array, tuple((1,) if n == 1 else lengths for n, lengths in pairs))
        self._name, self._chunks = key_name(self.array), self.array.chunks
        self._types = array.dtype, holder

    def read(self, block: Block) -> tuple[Any, ...]:
        """A task to nest in another, which gives the NumPy array at this place in the grid."""
        block = (*block, *[0] * (len(self.grid) - len(block)))
        pairs = zip(block[len(block) - len(self._chunks) :], self._chunks, strict=True)
        own = tuple(number if len(lengths) > 1 else 0 for number, lengths in pairs)
        shapes = shape_of(self._chunks, own), shape_of(self.grid, block)
        return functools.partial(_checked, *self._types, *shapes), (self._name, *own)


def _checked(
    dtype: DType, holder: DType | None, shape: tuple[int, ...], spread: tuple[int, ...], block: Any
) -> Array:
    """Dask never compares a chunk with what its array declares, but the graph was built on that."""
    if is_masked_array(block) and np.ma.is_masked(block):
        raise InvalidTypeError(
            "a chunk has masked elements, which would be read as data. Fill them first, as in "
            "dask.array.ma.filled(x, 0)."
        )
    chunk = to_numpy(block, "a chunk", _dtypes.is_time(dtype))
    if chunk.shape != shape:
        raise InvalidValueError(
            f"a chunk has shape {chunk.shape}, but its Dask array declares {shape}. Give the true "
            "lengths where the array is made, as in map_blocks(..., chunks=...)."
        )
    if chunk.dtype != dtype and (holder is None or not np.can_cast(chunk.dtype, holder)):
        if not np.can_cast(chunk.dtype, dtype):
            raise InvalidTypeError(
                f"a chunk has type {chunk.dtype}, but its Dask array declares {dtype}, which "
                "cannot hold it. Give the true type where the array is made, as in "
                f'map_blocks(..., dtype="{chunk.dtype}").'
            )
        chunk = chunk.astype(dtype)
    return chunk if shape == spread else np.broadcast_to(chunk, spread)


def shared_grid(arrays: Sequence[Any], ndim: int) -> Grid:
    """The finest chunking among the arrays' leading axes, less its empty chunks."""
    grids = [array.chunks[:ndim] for array in arrays if is_array(array)]
    finest = max(grids, key=lambda grid: math.prod(map(len, grid)))
    return tuple(tuple(filter(None, lengths)) for lengths in finest)


def starts(lengths: Sequence[int]) -> list[int]:
    return [0, *itertools.accumulate(lengths[:-1])]
