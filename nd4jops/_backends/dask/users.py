"""Users' index ops and scan functions on chunks: a guess that a second pass verifies.

Chunks are summarised side by side, and merging the summaries guesses each chunk's carry. The chunks
are then run from their guesses, again side by side. A run counts only if the chunk before it really
ended on that guess, bit for bit. Otherwise it is repeated from the true carry.
"""

import copy
import functools
import operator
import sys
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeAlias

import cloudpickle
import numpy as np
from dask.callbacks import Callback

from nd4jops import _dtypes
from nd4jops._backends.dask.arrays import Grid
from nd4jops._backends.dask.chunks import Chunk
from nd4jops._backends.dask.graphs import Graph, Stages, on_chunk
from nd4jops._dtypes import Array, DType
from nd4jops._engine.jit.families import ChunkStop
from nd4jops._engine.jit.index_ops import Folder, Inputs, flip_indices
from nd4jops._engine.jit.scans import Scanner
from nd4jops._engine.scan.carry import is_cut
from nd4jops._user.recent import once
from nd4jops._user.rules.splitting import setting_of

# The last part of a chunk, in which a run must have forgotten its start, is one in this many.
_TAIL_SHARE = 4

#: A chunk's results, if it was scanned, and the state after it.
Run: TypeAlias = tuple[Sequence[Array], Array]


class Guess(NamedTuple):
    """A carry, or a chunk's summary. The state is None at a slice's start, or if of no use."""

    state: Array | None
    #: Whether it needs no verifying: the code is declared splittable, and has met no NaN.
    is_sure: bool
    #: For a summary: the slices whose state after the chunk owes nothing to the carry.
    restarts: Array | None = None


@dataclass(frozen=True)
class UsersStages(Stages):
    #: A `Folder` or a `Scanner`. Its rule is frozen, so that a lazy result has the code and the
    #: numbers of the moment of the call.
    runner: Any

    rereads = False

    def __reduce__(self) -> tuple[Any, ...]:
        """A scheduler pickles each task afresh, and code takes far longer to pickle than bytes."""
        return _unpickle, (self.pickled,)

    @once
    def pickled(self) -> bytes:
        values = [getattr(self, field.name) for field in fields(self)]
        return bytes(cloudpickle.dumps((type(self), *values)))

    @property
    def setting(self) -> bool | None:
        return setting_of(self.runner.rule)

    def run(self, carry: Array | None, chunk: Chunk, **how: bool) -> Any:
        """A `Run`. It takes the keywords of the runner's `run_chunk`."""
        raise NotImplementedError

    def holds_nan(self, state: Array) -> bool:
        raise NotImplementedError

    def summary_of(self, run: Run | None, chunk: Chunk) -> Guess:
        if run is None or not self.setting:
            return Guess(run and run[1], False)
        arrays = [array for array in chunk.arrays if array is not None]
        return Guess(run[1], not (any(map(_has_nan, arrays)) or self.holds_nan(run[1])))

    def advance(self, carry: Guess | None, summary: Guess, chunk: None) -> Guess:
        if summary.state is None:
            return summary
        before, is_sure, _ = carry or Guess(None, True)
        merged = self.runner.merge(before, summary.state)
        is_sure = is_sure and summary.is_sure and merged is not None and not self.holds_nan(merged)
        if summary.restarts is not None:
            others = summary.state if merged is None else merged
            merged, is_sure = np.where(summary.restarts[..., None], summary.state, others), False
        return Guess(before if merged is None else merged, is_sure)

    def attempt(self, is_scan: bool, guess: Guess | None, chunk: Chunk) -> tuple[Guess, Run | None]:
        guess = guess or Guess(None, True)
        if guess.state is None and not guess.is_sure:
            return guess, None
        return guess, self.run(guess.state, chunk, is_scan=is_scan, is_guess=True)

    def settle(self, truth: Array | None, attempt: Any, chunk: Chunk) -> list[Any]:
        """A scanned chunk's results, and then the true carry after it."""
        guess, run = attempt or (Guess(None, False), None)
        if run is None or not (guess.is_sure or np.all(truth == guess.state)):
            run = self.run(truth, chunk, is_scan=True, is_guess=False)
        return [*run[0], run[1]]


def _unpickle(pickled: bytes) -> Any:
    kind, *values = cloudpickle.loads(pickled)
    stages = kind(*values)
    vars(stages)["pickled"] = pickled
    return stages


@dataclass(frozen=True)
class IndexStages(UsersStages):
    """The arrays of a chunk are its `Inputs`."""

    runner: Folder
    length: int

    def summarise(self, chunk: Chunk) -> Guess:
        summary = self.summary_of(self.run(None, chunk, is_scan=False, is_guess=True), chunk)
        resets = Inputs(*chunk.arrays).resets
        return summary._replace(
            restarts=None if resets is None else is_cut(resets, self.runner.axes)
        )

    def run(self, carry: Array | None, chunk: Chunk, **how: bool) -> Any:
        run = self.runner.run_chunk(Inputs(*chunk.arrays), chunk.start, carry, **how)
        if run and run[0] and self.runner.reverse:
            flip_indices(run[0][1], self.length)
        return run

    def holds_nan(self, state: Array) -> bool:
        return _has_nan(self.runner.result_of(state)[0])


@dataclass(frozen=True)
class FunctionStages(UsersStages):
    """The arrays of a chunk are the leaves, and then the resets."""

    runner: Scanner

    def summarise(self, chunk: Chunk) -> Guess:
        leaves, resets = _leaves_and_resets(chunk)
        rule = copy.copy(self.runner.rule)
        if resets is None:  # The identity comes in once, by way of the first merge.
            rule.identity = None
        scanner, axis = self.runner._replace(rule=rule), self.runner.axes[0]
        restarts = None if resets is None else is_cut(resets, scanner.axes)

        def fold(part: slice, carry: Array | None) -> Any:
            index = (*[slice(None)] * axis, part)
            arrays = [leaf[index] for leaf in leaves], None if resets is None else resets[index]
            return scanner.run_chunk(*arrays, carry, is_scan=False, is_guess=True)

        if self.setting or (length := leaves[0].shape[axis]) < _TAIL_SHARE:
            return self.summary_of(fold(slice(None), None), chunk)._replace(restarts=restarts)

        # A trial cut shows which guess to make: whether the function merges, or forgets its start.
        cut = length // _TAIL_SHARE if scanner.reverse else -(length // _TAIL_SHARE)
        early, late = (slice(cut), slice(cut, None))[:: -1 if scanner.reverse else 1]
        head, tail = fold(early, None), fold(late, None)
        if not (head and tail and (whole := fold(late, head[1]))):
            return Guess(None, False)
        merges = np.all(scanner.merge(head[1], tail[1]) == whole[1], -1)
        forgets = ~merges & np.all(tail[1] == whole[1], -1) | is_cut(resets, scanner.axes)
        return Guess(whole[1] if np.all(merges | forgets) else None, False, np.asarray(forgets))

    def run(self, carry: Array | None, chunk: Chunk, **how: bool) -> Any:
        leaves, resets = _leaves_and_resets(chunk)
        return self.runner.run_chunk(leaves, resets, carry, **how)

    def holds_nan(self, state: Array) -> bool:
        return self.runner.holds_nan(state)


class UsersGraph(Graph):
    def __init__(self, label: str, stages: UsersStages, inputs: Sequence[Any], grid: Grid) -> None:
        # A fresh name each time: a hash of the code would cost more than it could save.
        super().__init__(label, uuid.uuid4().hex, inputs, grid, stages.runner.axes)
        self.stages = stages

    def attempts(self, chain: list[Any], run: Callable[..., Any], first: Any = None) -> list[Any]:
        """For each block, the task of `run(guess, chunk)`. `first` makes the first guess."""
        guesses, keys = self._carries(self.stages, chain[:-1], first), []
        for (block, start), guess in zip(chain, guesses, strict=True):
            call = functools.partial(on_chunk, run, start, 1)
            keys.append(self._add("attempt", block, call, guess, *self._reads(block)))
        return keys

    def verified_scan(self, reverse: bool, dtypes: Sequence[DType]) -> list[Any]:
        results, run = {}, functools.partial(self.stages.attempt, True)
        for lane in self._block_numbers(self.kept):
            chain, truth = self._chain(lane, reverse), None
            splits = self.stages.setting is not False and len(chain) > 1
            attempts = self.attempts(chain, run) if splits else [None] * len(chain)
            for (block, start), attempt in zip(chain, attempts, strict=True):
                call = functools.partial(on_chunk, self.stages.settle, start, 2)
                results[block] = self._add(
                    "settle", block, call, truth, attempt, *self._reads(block)
                )
                truth = self._add("truth", block, operator.itemgetter(-1), results[block])
        return self._scanned(results, dtypes)


def _stop_after_ctrl_c(graph: Any, state: Any, has_failed: bool) -> None:
    """Dask's pool of threads would go on with the tasks that it had begun, perhaps for ever."""
    if has_failed and isinstance(sys.exception(), KeyboardInterrupt):
        ChunkStop.stop_all()


Callback(finish=_stop_after_ctrl_c).register()


def _leaves_and_resets(chunk: Chunk) -> tuple[list[Array], Array | None]:
    *leaves, resets = chunk.arrays
    return leaves, resets if resets is not None and resets.any() else None


def _has_nan(array: Array) -> bool:
    return _dtypes.kind(array.dtype) in "fc" and bool(np.isnan(array).any())
