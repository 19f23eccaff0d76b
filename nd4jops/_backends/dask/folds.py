"""Reductions by a user's op: a tree, which is finished in order only if the data calls for it.

After a NaN, each chunk may need the answer of the one before. A graph that allowed for that would
be as deep as a slice has chunks, NaN or not, since Dask runs every task. So the graph is only the
tree, and its last task computes such a chain as a second graph, from the first chunk that needs it.
"""

import functools
import sys
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

from dask.delayed import Delayed

from nd4jops._backends.dask.chunks import Chunk, Grid
from nd4jops._backends.dask.graphs import Graph, on_chunk
from nd4jops._backends.dask.users import IndexStages
from nd4jops._dtypes import INT64, Array


class _Prefix(NamedTuple):
    """The state over the leading chunks of a range, as far as their sub-results can be trusted."""

    state: Array | None
    chunks: int
    is_whole: bool


class Folds(Graph):
    def __init__(self, stages: IndexStages, inputs: Sequence[Any], grid: Grid) -> None:
        super().__init__("index_op", uuid.uuid4().hex, inputs, grid, stages.folder.axes)
        self.stages = stages

    def reduce(self) -> list[Any]:
        """The value and the index."""
        stages, results = self.stages, {}
        is_tree = stages.is_lawful and len(self._block_numbers(self.axes)) > 1
        if is_tree:
            # Inside a partial the inputs are data, not dependencies, so no chunk waits in memory.
            again = f"{self.label}-inputs-{self.token}"
            self.tasks[again] = functools.partial(Folds, stages, self.inputs, self.grid)
        for lane in self._block_numbers(self.kept):
            if is_tree:
                call = functools.partial(_complete, lane)
                state = self._add("complete", lane, call, again, self._longest_prefix(lane))
            else:
                state = self._in_order(lane, _Prefix(None, 0, False))
            results[lane] = self._add("conclude", lane, stages.conclude, state)
        return self._reduced(results, [stages.folder.rule.value_dtype, INT64])

    def compute_rest(self, lane: tuple[int, ...], prefix: _Prefix) -> Any:
        """The lane's last state, on the cluster if this is one of its workers."""
        key = self._in_order(lane, prefix)
        rest = Delayed(key, self._graph(), layer=self.name)
        if not _is_on_a_cluster():
            return rest.compute(scheduler="synchronous")
        from distributed import worker_client

        # This gives up the task's thread, which the chain may need.
        with worker_client() as client:
            return client.compute(rest).result()

    def _longest_prefix(self, lane: tuple[int, ...]) -> Any:
        stage, leaves = functools.partial(_summarise, self.stages), []
        for block, start in self._chain(lane, False):
            call = functools.partial(on_chunk, stage, start, 0)
            leaves.append(self._add("fold", block, call, *self._keys(block)))
        return self._merged(lane, leaves, functools.partial(_join, self.stages))

    def _in_order(self, lane: tuple[int, ...], prefix: _Prefix) -> Any:
        state = self._add("start", lane, functools.partial(getattr, prefix, "state"))
        for block, start in self._chain(lane, False)[prefix.chunks :]:
            call = functools.partial(on_chunk, self.stages.fold, start, 1)
            state = self._add("carry", block, call, state, *self._keys(block))
        return state


def _summarise(stages: IndexStages, chunk: Chunk) -> _Prefix:
    state = stages.summarise(chunk)
    return _Prefix(state, 1, True) if stages.can_merge(state) else _Prefix(None, 0, False)


def _join(stages: IndexStages, parts: list[_Prefix]) -> _Prefix:
    left = parts[0]
    for right in parts[1:]:
        if not left.is_whole:
            break
        state = stages.merge(left.state, right.state)
        if state is None:
            return left._replace(is_whole=False)
        left = _Prefix(state, left.chunks + right.chunks, right.is_whole)
    return left


def _complete(lane: tuple[int, ...], again: Any, prefix: _Prefix) -> Any:
    return prefix.state if prefix.is_whole else again().compute_rest(lane, prefix)


def _is_on_a_cluster() -> bool:
    if (distributed := sys.modules.get("distributed")) is None:
        return False
    try:
        distributed.get_worker()
    except ValueError:
        return False
    return True
