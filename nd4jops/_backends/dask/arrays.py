"""Making and rearranging Dask arrays, with `array.query-planning` on or off.

With it on, `da.Array` is another class, which is not made from a graph and has no `reshape`,
`blocks` or `moveaxis`. All that depends on the difference is here.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph

from nd4jops._dtypes import DType

#: The lengths of the chunks along each axis.
Grid: TypeAlias = tuple[tuple[int, ...], ...]
#: The numbers of one chunk along each axis.
Block: TypeAlias = tuple[int, ...]

IS_PLANNING = da.Array is not da.core.Array


def is_array(data: Any) -> bool:
    """Under query planning, some of Dask's functions still give the older class."""
    return isinstance(data, da.Array | da.core.Array)


def blocks_of(grid: Sequence[Sequence[int]]) -> list[Block]:
    """In C order."""
    return list(itertools.product(*(range(len(lengths)) for lengths in grid)))


def shape_of(grid: Grid, block: Block) -> tuple[int, ...]:
    return tuple(lengths[number] for lengths, number in zip(grid, block, strict=True))


def key_name(array: Any) -> str:
    """The name in its chunks' keys. Under query planning that need not be `array.name`."""
    return str(next(flatten(array.__dask_keys__()))[0] if IS_PLANNING else array.name)


def from_tasks(
    name: str, tasks: dict[Block, Any], grid: Grid, dtype: DType, graph: Callable[..., Any]
) -> Any:
    """An array with a task for each chunk. `graph(name, layer)` adds all that they depend on."""
    meta = np.empty((0,) * len(grid), dtype)
    if not IS_PLANNING:
        layer = {(name, *block): task for block, task in tasks.items()}
        return da.Array(graph(name, layer), name, grid, meta=meta)
    # The public way from a graph to such an array is the one that `persist` takes.
    like = da.empty(tuple(map(sum, grid)), chunks=grid, dtype=dtype)
    like = like.map_blocks(np.asarray, name=name, meta=meta)  # For keys of its own.
    keys = key_name(like)
    layer = {(keys, *block): task for block, task in tasks.items()}
    rebuild, arguments = like.__dask_postpersist__()
    return rebuild(_Named(name, dict(graph(name, layer))), *arguments)


class _Named(Mapping[Any, Any]):
    """A graph that Dask knows by a name. It would otherwise hash every task and all their data."""

    def __init__(self, name: str, tasks: dict[Any, Any]) -> None:
        self.name, self.tasks = name, tasks

    def __dask_tokenize__(self) -> str:
        return self.name

    def __getitem__(self, key: Any) -> Any:
        return self.tasks[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tasks)

    def __len__(self) -> int:
        return len(self.tasks)


def _without_empty_chunks(array: Any) -> Any:
    filled = [[i for i, n in enumerate(lengths) if n] or [0] for lengths in array.chunks]
    if tuple(map(len, filled)) == array.numblocks:
        return array
    pairs = zip(array.chunks, filled, strict=True)
    grid = tuple(tuple(lengths[i] for i in numbers) for lengths, numbers in pairs)
    return _regridded("filled", array, list(itertools.product(*filled)), grid)


def rechunk(array: Any, grid: Grid) -> Any:
    array = _without_empty_chunks(array)  # Dask's own `rechunk` can fail on them.
    if array.chunks == grid:
        return array
    # On a cluster Dask may choose "p2p", which query planning lacks.
    return array.rechunk(grid, method="tasks" if IS_PLANNING else None)


def reshape(array: Any, shape: tuple[int, ...]) -> Any:
    """Add or drop axes of length 1, or else flatten the leading axes into one."""
    shape = (array.size,) if shape == (-1,) else shape
    if shape == array.shape:
        return array
    if not array.size:
        return da.from_array(np.empty(shape, array.dtype), chunks=-1)
    array = _without_empty_chunks(array)
    if [n for n in shape if n > 1] == [n for n in array.shape if n > 1]:
        longer = (lengths for lengths in array.chunks if lengths != (1,))
        grid = tuple((1,) if extent == 1 else next(longer) for extent in shape)
    else:
        count = array.ndim - len(shape) + 1
        assert array.shape[count:] == shape[1:]
        array = rechunk(array, in_ranges(array.chunks, tuple(range(count))))
        row = math.prod(array.shape[1:count])
        grid = (tuple(rows * row for rows in array.chunks[0]), *array.chunks[count:])
    return _regridded("reshape", array, blocks_of(array.chunks), grid)


def _regridded(label: str, array: Any, blocks: list[Block], grid: Grid) -> Any:
    """These chunks of an array, in the shapes of a grid's."""
    source, chunks = key_name(array), array.chunks
    tasks: dict[Block, Any] = {}
    for old, new in zip(blocks, blocks_of(grid), strict=True):
        key, shape = (source, *old), shape_of(grid, new)
        is_same = shape == shape_of(chunks, old)
        tasks[new] = key if is_same else (functools.partial(np.reshape, shape=shape), key)
    graph = functools.partial(HighLevelGraph.from_collections, dependencies=[array])
    return from_tasks(f"{label}-{tokenize(array, grid)}", tasks, grid, array.dtype, graph)


def moveaxis(array: Any, source: int, destination: int) -> Any:
    order = [axis for axis in range(array.ndim) if axis != source]
    order.insert(destination, source)
    return array if source == destination else array.transpose(order)


def in_ranges(grid: Grid, axes: tuple[int, ...]) -> Grid:
    """A grid whose chunks are consecutive ranges of their slices: only the first axis is cut."""
    if all(len(grid[axis]) == 1 for axis in axes[1:]):
        return grid
    wanted: list[Any] = [-1 if axis in axes else lengths for axis, lengths in enumerate(grid)]
    # As many rows as keep a chunk about its present size.
    wanted[axes[0]] = max(max(grid[axes[0]]) // math.prod(len(grid[a]) for a in axes[1:]), 1)
    result: Grid = da.core.normalize_chunks(tuple(wanted), tuple(map(sum, grid)))
    return result
