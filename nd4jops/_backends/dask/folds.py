"""Reductions by a user's op, which are finished in order only if a guess was wrong.

After a wrong guess, each chunk may need the answer of the one before. A graph that allowed for that
would be as deep as a slice has chunks on any data, since Dask runs every task. So a tree finds how
far the guesses held, and its last task computes the rest as a second graph.
"""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from dask.delayed import Delayed

from nd4jops._backends.dask.arrays import Grid
from nd4jops._backends.dask.chunks import Chunk
from nd4jops._backends.dask.graphs import on_chunk
from nd4jops._backends.dask.users import Guess, IndexStages, UsersGraph
from nd4jops._dtypes import INT64, Array
from nd4jops._engine.jit.families import ChunkStop


class _Prefix(NamedTuple):
    """The leading chunks of a range, as far as each began where the one before it ended."""

    start: Array | None
    end: Array | None
    chunks: int
    is_whole: bool


_EMPTY = _Prefix(None, None, 0, False)


class Folds(UsersGraph):
    stages: IndexStages

    def __init__(self, stages: IndexStages, inputs: Sequence[Any], grid: Grid) -> None:
        super().__init__("index_op", stages, inputs, grid)

    def reduce(self) -> list[Any]:
        """The value and the index."""
        stages, results = self.stages, {}
        splits = stages.setting is not False and len(self._block_numbers(self.axes)) > 1
        if splits:
            # Inside a partial the inputs are data, not dependencies, so no chunk waits in memory.
            again = f"{self.label}-inputs-{self.token}"
            self.tasks[again] = functools.partial(Folds, stages, self.inputs, self.grid)
        for lane in self._block_numbers(self.kept):
            if splits:
                call = functools.partial(_complete, lane)
                state = self._add("complete", lane, call, again, self.longest_prefix(lane))
            else:
                state = self.in_order(lane, _EMPTY)
            results[lane] = self._add("conclude", lane, stages.runner.result_of, state)
        return self._reduced(results, [stages.runner.rule.value_dtype, INT64])

    def compute(self, key: Any) -> Any:
        """On the cluster, if this is one of its workers."""
        rest = Delayed(key, self._graph(), layer=self.name)
        if not _is_on_a_cluster():
            return rest.compute(scheduler="synchronous", callbacks=())
        from distributed import worker_client

        # This gives up the task's thread, which the chain may need.
        with worker_client() as client:
            return client.compute(rest).result()

    def longest_prefix(self, lane: tuple[int, ...], known: _Prefix = _EMPTY) -> Any:
        """Of the chunks after those that are known."""
        chain, leaves = self._chain(lane, False)[known.chunks :], []
        if self.stages.setting:
            for block, start in chain:
                call = functools.partial(on_chunk, functools.partial(_trust, self.stages), start, 0)
                leaves.append(self._add("fold", block, call, *self._reads(block)))
        else:
            # The first chunk's carry is no guess, so one run of it serves as its summary too.
            run = functools.partial(_attempt, self.stages)
            leaves = self.attempts(chain[:1], run, (functools.partial(Guess, known.end, True),))
            if chain[1:]:
                leaves += self.attempts(chain[1:], run, (_guess_after, leaves[0]))
        return self._merged(lane, leaves, functools.partial(_join, self.stages))

    def in_order(self, lane: tuple[int, ...], prefix: _Prefix) -> Any:
        state = self._add("start", lane, functools.partial(getattr, prefix, "end"))
        for block, start in self._chain(lane, False)[prefix.chunks :]:
            call = functools.partial(on_chunk, functools.partial(_fold, self.stages), start, 1)
            state = self._add("carry", block, call, state, *self._reads(block))
        return state


def _is_on_a_cluster() -> bool:
    if (distributed := sys.modules.get("distributed")) is None:
        return False
    try:
        distributed.get_worker()
    except ValueError:
        return False
    return True


def _fold(stages: IndexStages, carry: Array | None, chunk: Chunk) -> Any:
    return stages.run(carry, chunk, is_scan=False, is_guess=False)[1]


def _trust(stages: IndexStages, chunk: Chunk) -> _Prefix:
    summary = stages.summarise(chunk)
    return _Prefix(None, summary.state, 1, True) if summary.is_sure else _EMPTY


def _attempt(stages: IndexStages, guess: Guess, chunk: Chunk) -> _Prefix:
    _, run = stages.attempt(False, guess, chunk)
    return _EMPTY if run is None else _Prefix(guess.state, run[1], 1, True)


def _guess_after(prefix: _Prefix) -> Guess:
    return Guess(prefix.end, False)


def _join(stages: IndexStages, parts: list[_Prefix]) -> _Prefix:
    left = parts[0]
    for right in parts[1:]:
        end = None
        if left.is_whole and right.end is not None:
            if stages.setting:
                end = stages.runner.merge(left.end, right.end)
            elif np.all(left.end == right.start):
                end = right.end
        if end is None:
            return left._replace(is_whole=False)
        left = _Prefix(left.start, end, left.chunks + right.chunks, right.is_whole)
    return left


@ChunkStop.holding()
def _complete(lane: tuple[int, ...], again: Callable[[], Folds], prefix: _Prefix) -> Any:
    """The lane's last state."""
    if prefix.is_whole:
        return prefix.end
    if not (folds := again()).stages.setting:
        # One wrong guess may be chance, such as a NaN at a cut, so guess again from the truth.
        more = folds.compute(folds.longest_prefix(lane, prefix))
        if more.is_whole:
            return more.end
        if more.chunks:
            prefix = more._replace(chunks=prefix.chunks + more.chunks)
    folds = again()
    return folds.compute(folds.in_order(lane, prefix))
