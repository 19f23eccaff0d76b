"""Dask arrays brought to one chunking, and a chunk as a worker sees it."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import dask.array as da

from nd4jops._backends.base import to_numpy
from nd4jops._dtypes import Array

#: The lengths of the chunks along each axis.
Grid: TypeAlias = tuple[tuple[int, ...], ...]


class Broadcast(NamedTuple):
    """An array to be broadcast once the chunks are known. Dask's own would make one huge chunk."""

    source: Any
    shape: tuple[int, ...]


class Chunk(NamedTuple):
    #: The position of its first element in the order of scanning.
    start: int
    #: One for each input, and None for an input that was not given.
    arrays: tuple[Any, ...]


def on_worker(block: Any) -> Array | None:
    return None if block is None else to_numpy(block, "a chunk")


def shared_grid(arrays: Sequence[Any], ndim: int) -> Grid:
    """The finest chunking among the arrays' leading axes, less its empty chunks."""
    grids = [array.chunks[:ndim] for array in arrays if isinstance(array, da.Array)]
    finest = max(grids, key=lambda grid: math.prod(map(len, grid)))
    return tuple(tuple(filter(None, lengths)) for lengths in finest)


def in_ranges(grid: Grid, axes: tuple[int, ...]) -> Grid:
    """A grid whose chunks are consecutive ranges of their slices: only the first axis is cut."""
    if all(len(grid[axis]) == 1 for axis in axes[1:]):
        return grid
    wanted: list[Any] = [-1 if axis in axes else lengths for axis, lengths in enumerate(grid)]
    # As many rows as keep a chunk about its present size.
    wanted[axes[0]] = max(max(grid[axes[0]]) // math.prod(len(grid[a]) for a in axes[1:]), 1)
    result: Grid = da.core.normalize_chunks(tuple(wanted), tuple(map(sum, grid)))
    return result


def align(array: Any, grid: Grid) -> Any:
    """`array` on the grid, with any further axes whole."""
    if array is None:
        return None
    if isinstance(array, Broadcast):
        source = array.source
        pairs = zip(source.shape, grid[len(grid) - source.ndim :], strict=True)
        source = align(source, tuple((1,) if extent == 1 else lengths for extent, lengths in pairs))
        return da.broadcast_to(source, array.shape, chunks=grid)
    for axis, lengths in enumerate(array.chunks):
        if 0 in lengths and any(lengths):
            filled = [number for number, length in enumerate(lengths) if length]
            array = array.blocks[(*[slice(None)] * axis, filled)]
    return array.rechunk((*grid, *((extent,) for extent in array.shape[len(grid) :])))


def starts(lengths: Sequence[int]) -> list[int]:
    return [0, *itertools.accumulate(lengths[:-1])]
