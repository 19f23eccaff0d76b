"""The two shapes of task graph: a tree for what merges in any order, and a chain of carries."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from nd4jops._backends.dask.arrays import Grid, blocks_of, from_tasks
from nd4jops._backends.dask.chunks import Chunk, Input, starts
from nd4jops._dtypes import Array, DType

#: The most sub-results that one task merges, and the most carries that one task chains.
FAN_IN = 16
#: A chunk with this many positions is far larger than a whole batch of carries.
LONG_CHUNK = 1024


class Stages:
    """A scan in three stages, of which only `advance` runs in order.

    The carry into a slice's first chunk is None.
    """

    #: Whether `advance` may need the chunk itself, where a summary cannot be trusted. It then runs
    #: beside the chunk. Otherwise it gets None, and one task advances past many chunks.
    rereads = True

    def summarise(self, chunk: Chunk) -> Any:
        raise NotImplementedError

    def advance(self, carry: Any, summary: Any, chunk: Any) -> Any:
        raise NotImplementedError

    def finish(self, carry: Any, chunk: Chunk) -> Sequence[Array]:
        raise NotImplementedError


class Graph:
    """The tasks of one call, over inputs on one grid. An input may be None."""

    def __init__(
        self, label: str, identity: Any, inputs: Sequence[Any], grid: Grid, axes: tuple[int, ...]
    ) -> None:
        """`identity` is all that the result depends on but the inputs, the grid and the axes."""
        self.inputs = [a if a is None or type(a) is Input else Input(a, grid) for a in inputs]
        self.grid, self.axes, self.label = grid, axes, label
        self.token = tokenize(label, identity, *[one and one.array for one in self.inputs], axes)
        self.name = f"{label}-{self.token}"
        self.kept = [axis for axis in range(len(grid)) if axis not in axes]
        self.tasks: dict[Any, Any] = {}

    def tree(
        self,
        fold: Callable[..., Any],
        merge: Callable[[list[Any]], Sequence[Array]],
        dtypes: Sequence[DType],
        trailing: tuple[int, ...] = (),
        fan_in: int = FAN_IN,
    ) -> list[Any]:
        """Reduce: `fold(corner, *chunks)` gives a sub-result, and `merge` makes one of several.

        The results may have `trailing` axes after the kept ones.
        """
        corners, results = [starts(lengths) for lengths in self.grid], {}
        for lane in self._block_numbers(self.kept):
            level = []
            for place in self._block_numbers(self.axes):
                block = self._block(lane, place)
                corner = tuple(corners[axis][number] for axis, number in enumerate(block))
                call = functools.partial(fold, corner)
                level.append(self._add("fold", block, call, *self._reads(block)))
            results[lane] = self._merged(lane, level, merge, fan_in)
        return self._reduced(results, dtypes, trailing)

    def scan(self, stages: Stages, reverse: bool, dtypes: Sequence[DType]) -> list[Any]:
        results = {}
        for lane in self._block_numbers(self.kept):
            chain = self._chain(lane, reverse)
            carries = self._carries(stages, chain[:-1])
            for (block, start), carry in zip(chain, carries, strict=True):
                call = functools.partial(on_chunk, stages.finish, start, 1)
                results[block] = self._add("finish", block, call, carry, *self._reads(block))
        return self._scanned(results, dtypes)

    def _scanned(self, results: dict[tuple[int, ...], Any], dtypes: Sequence[DType]) -> list[Any]:
        """Output k has the chunks of input k, or of the last input given if there are fewer."""
        grids = [one.grid for one in self.inputs if one]
        grids += grids[-1:] * len(dtypes)
        return self._arrays(results, list(zip(grids, dtypes, strict=False)))

    def _merged(
        self,
        lane: tuple[int, ...],
        level: list[Any],
        merge: Callable[..., Any],
        fan_in: int = FAN_IN,
    ) -> Any:
        """The root of a tree over these tasks. Each merge takes neighbours, in order."""
        depth = 0
        while len(level) > 1:
            depth += 1
            level = [
                self._add("merge", (*lane, depth, i), merge, level[i : i + fan_in])
                for i in range(0, len(level), fan_in)
            ]
        return level[0]

    def _chain(self, lane: tuple[int, ...], reverse: bool) -> list[tuple[tuple[int, ...], int]]:
        """A lane's blocks in the order of scanning, each with its first position."""
        blocks = [self._block(lane, place) for place in self._block_numbers(self.axes)]
        blocks = blocks[::-1] if reverse else blocks
        return list(zip(blocks, starts(list(map(self._length, blocks))), strict=True))

    def _length(self, block: tuple[int, ...]) -> int:
        return math.prod(self.grid[axis][block[axis]] for axis in self.axes)

    def _carries(
        self, stages: Stages, chain: list[tuple[tuple[int, ...], int]], first: Any = None
    ) -> list[Any]:
        """The carry into each block, and out of the last, each as a key or a task to nest."""
        carries = [first]
        summaries = []
        for block, start in chain:
            call = functools.partial(on_chunk, stages.summarise, start, 0)
            summaries.append(self._add("summarise", block, call, *self._reads(block)))
        if stages.rereads:
            for (block, start), summary in zip(chain, summaries, strict=True):
                call = functools.partial(on_chunk, stages.advance, start, 2)
                arguments = (carries[-1], summary, *self._reads(block))
                carries.append(self._add("carry", block, call, *arguments))
            return carries
        call = functools.partial(_advance_many, stages)
        for i in range(0, len(chain), FAN_IN):
            batch = self._add("carries", chain[i][0], call, carries[-1], summaries[i : i + FAN_IN])
            for k, (block, _) in enumerate(chain[i : i + FAN_IN]):
                # A task of its own costs a trip to the scheduler, but spares sending the batch.
                pick, is_light = (operator.itemgetter(k), batch), self._length(block) >= LONG_CHUNK
                carries.append(pick if is_light else self._add("carry", block, *pick))
        return carries

    def _arrays(
        self, results: dict[tuple[int, ...], Any], outputs: list[tuple[Grid, DType]]
    ) -> list[Any]:
        """Dask arrays of the parts of each result."""
        base = self._graph()

        def graph(name: str, layer: dict[Any, Any]) -> HighLevelGraph:
            return HighLevelGraph(
                {**base.layers, name: layer}, {**base.dependencies, name: {self.name}}
            )

        arrays = []
        for part, (grid, dtype) in enumerate(outputs):
            name, pick = f"{self.label}-{tokenize(self.token, part)}", operator.itemgetter(part)
            tasks = {_padded(block, len(grid)): (pick, key) for block, key in results.items()}
            arrays.append(from_tasks(name, tasks, grid, dtype, graph))
        return arrays

    def _reduced(
        self,
        results: dict[tuple[int, ...], Any],
        dtypes: Sequence[DType],
        trailing: tuple[int, ...] = (),
    ) -> list[Any]:
        grid = (*(self.grid[axis] for axis in self.kept), *zip(trailing))
        return self._arrays(results, [(grid, dtype) for dtype in dtypes])

    def _graph(self) -> HighLevelGraph:
        inputs = [one.array for one in self.inputs if one]
        return HighLevelGraph.from_collections(self.name, self.tasks, dependencies=inputs)

    def _add(self, stage: str, numbers: tuple[int, ...], *task: Any) -> Any:
        key = (f"{self.label}-{stage}-{self.token}", *numbers)
        self.tasks[key] = task
        return key

    def _reads(self, block: tuple[int, ...]) -> list[Any]:
        return [one and one.read(block) for one in self.inputs]

    def _block_numbers(self, axes: Sequence[int]) -> list[tuple[int, ...]]:
        return blocks_of([self.grid[axis] for axis in axes])

    def _block(self, lane: tuple[int, ...], place: tuple[int, ...]) -> tuple[int, ...]:
        numbers = dict(zip((*self.kept, *self.axes), (*lane, *place), strict=True))
        return tuple(numbers[axis] for axis in range(len(self.grid)))


def _padded(block: tuple[int, ...], ndim: int) -> tuple[int, ...]:
    return (*block, *[0] * (ndim - len(block)))


def on_chunk(stage: Callable[..., Any], start: int, leading: int, *arguments: Any) -> Any:
    return stage(*arguments[:leading], Chunk(start, arguments[leading:]))


def _advance_many(stages: Stages, carry: Any, summaries: list[Any]) -> list[Any]:
    carries = [carry]
    for summary in summaries:
        carries.append(stages.advance(carries[-1], summary, None))
    return carries[1:]
