"""Users' index ops and scan functions on chunks: a guess that a second pass verifies.

Chunks are summarised side by side, and merging the summaries guesses each chunk's carry. The chunks
are then run from their guesses, again side by side. A run counts only if the chunk before it really
ended on that guess. Otherwise it is repeated from the true carry.
"""

import copy
import functools
import operator
import sys
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
from nd4jops._errors import Nd4jOpsWarning, warn
from nd4jops._slices import slice_length
from nd4jops._user.recent import once
from nd4jops._user.splitting import SHORTEST_COSTLY, setting_of, warn_of_misses

#: A chunk's results, if it was scanned, and the state after it.
Run: TypeAlias = tuple[Sequence[Array], Array]


class Guess(NamedTuple):
    """A carry, or a chunk's summary. The state is None at a slice's start, or after a failure."""

    state: Array | None
    #: Whether it needs no verifying: the code is declared splittable, and has met no NaN.
    is_sure: bool
    #: For a summary: the slices that a reset has cut off from any carry.
    restarts: Array | None = None
    #: For a carry: the words that the merge took from one side as they were, with no rounding.
    is_picked: Array | None = None


class _Truth(NamedTuple):
    """The true carry at a cut, and how the run came to it."""

    state: Array | None = None
    peaks: Array | None = None
    length: int = 0
    chunks: int = 0
    misses: int = 0


@dataclass(frozen=True)
class UsersStages(Stages):
    #: A `Folder` or a `Scanner`, whose rule is frozen.
    engine: Any
    length: int

    rereads = False

    def __reduce__(self) -> tuple[Any, ...]:
        """A scheduler pickles each task afresh, and code takes far longer to pickle than bytes."""
        return _unpickle, (self.pickled,)

    @once
    def pickled(self) -> bytes:
        return bytes(cloudpickle.dumps((type(self), self.engine, self.length)))

    @property
    def setting(self) -> bool | None:
        return setting_of(self.engine.rule)

    def run(self, carry: Array | None, chunk: Chunk, **how: bool) -> Any:
        """A `Run`. It takes the keywords of the engine's `run_chunk`."""
        raise NotImplementedError

    def holds_nan(self, state: Array) -> bool:
        raise NotImplementedError

    def peaks_of(self, results: Sequence[Array]) -> Array | None:
        """What `agrees` must know of a chunk's results."""
        return None

    def agrees(self, truth: _Truth, guess: Guess) -> Array:
        """The slices in which a guess may stand for the truth."""
        return np.asarray(np.all(truth.state == guess.state, axis=-1))

    def summary_of(self, run: Run | None, chunk: Chunk) -> Guess:
        if run is None or not self.setting:
            return Guess(run and run[1], False)
        arrays = [array for array in chunk.arrays if array is not None]
        return Guess(run[1], not (any(map(_has_nan, arrays)) or self.holds_nan(run[1])))

    def advance(self, carry: Guess | None, summary: Guess, chunk: None) -> Guess:
        before, is_sure, *_ = carry or Guess(None, True)
        merged = None if summary.state is None else self.engine.merge(before, summary.state)
        is_sure = is_sure and summary.is_sure and merged is not None and not self.holds_nan(merged)
        if summary.restarts is not None and summary.state is not None:
            others = summary.state if merged is None else merged
            merged, is_sure = np.where(summary.restarts[..., None], summary.state, others), False
        merged = before if merged is None else merged
        is_picked = np.asarray((merged == before) | (merged == summary.state))
        return Guess(merged, is_sure, None, is_picked)

    def attempt(self, is_scan: bool, guess: Guess | None, chunk: Chunk) -> tuple[Guess, Run | None]:
        guess = guess or Guess(None, True)
        if guess.state is None and not guess.is_sure:
            return guess, None
        return guess, self.run(guess.state, chunk, is_scan=is_scan, is_guess=True)

    def settle(self, truth: _Truth | None, attempt: Any, chunk: Chunk) -> list[Any]:
        """A scanned chunk's results, and then the truth after it."""
        truth, (guess, run) = truth or _Truth(), attempt or (Guess(None, False), None)
        is_right = np.True_ if run is None or guess.is_sure else self.agrees(truth, guess)
        if run is None or not is_right.all():
            run = self.run(truth.state, chunk, is_scan=True, is_guess=False)
        # Among many slices, rounding alone will put a few beyond the bound.
        misses = truth.misses + bool(is_right.mean() <= 0.5)
        if misses > truth.misses and misses in (1, 3):
            self.report(misses == 3 and truth.chunks <= 3 * misses)
        length = slice_length(chunk.arrays[0].shape, self.engine.axes)
        return [*run[0], _Truth(run[1], self.peaks_of(run[0]), length, truth.chunks + 1, misses)]

    def report(self, were_many: bool) -> None:
        """Warn of wrong guesses. On a cluster, the client hears of it."""
        say = _warn_the_client if is_on_a_cluster() else warn
        warn_of_misses(self.engine.rule, were_many and self.length >= SHORTEST_COSTLY, say)


def _unpickle(pickled: bytes) -> Any:
    kind, *fields = cloudpickle.loads(pickled)
    stages = kind(*fields)
    vars(stages)["pickled"] = pickled
    return stages


@dataclass(frozen=True)
class IndexStages(UsersStages):
    """The arrays of a chunk are its `Inputs`."""

    engine: Folder

    def summarise(self, chunk: Chunk) -> Guess:
        summary = self.summary_of(self.run(None, chunk, is_scan=False, is_guess=True), chunk)
        resets = Inputs(*chunk.arrays).resets
        return summary._replace(
            restarts=None if resets is None else is_cut(resets, self.engine.axes)
        )

    def run(self, carry: Array | None, chunk: Chunk, **how: bool) -> Any:
        run = self.engine.run_chunk(Inputs(*chunk.arrays), chunk.start, carry, **how)
        if run and run[0] and self.engine.reverse:
            flip_indices(run[0][1], self.length)
        return run

    def holds_nan(self, state: Array) -> bool:
        return _has_nan(self.engine.result_of(state)[0])


@dataclass(frozen=True)
class FunctionStages(UsersStages):
    """The arrays of a chunk are the leaves, and then the resets."""

    engine: Scanner

    def summarise(self, chunk: Chunk) -> Guess:
        leaves, resets = _leaves_and_resets(chunk)
        rule = copy.copy(self.engine.rule)
        if resets is None:  # The identity comes in once, by way of the first merge.
            rule.identity = None
        scanner = self.engine._replace(rule=rule)
        run = scanner.run_chunk(leaves, resets, None, is_scan=False, is_guess=True)
        restarts = None if resets is None else is_cut(resets, scanner.axes)
        return self.summary_of(run, chunk)._replace(restarts=restarts)

    def run(self, carry: Array | None, chunk: Chunk, **how: bool) -> Any:
        leaves, resets = _leaves_and_resets(chunk)
        return self.engine.run_chunk(leaves, resets, carry, **how)

    def holds_nan(self, state: Array) -> bool:
        return self.engine.holds_nan(state)

    def peaks_of(self, results: Sequence[Array]) -> Array:
        return self.engine.peaks_of(results)

    def agrees(self, truth: _Truth, guess: Guess) -> Array:
        assert truth.state is not None and truth.peaks is not None and guess.state is not None
        close = self.engine.is_close
        return close(truth.state, guess.state, guess.is_picked, truth.peaks, truth.length)


class UsersGraph(Graph):
    def __init__(self, label: str, stages: UsersStages, inputs: Sequence[Any], grid: Grid) -> None:
        # A fresh name each time: a hash of the code would cost more than it could save.
        super().__init__(label, uuid.uuid4().hex, inputs, grid, stages.engine.axes)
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


def is_on_a_cluster() -> bool:
    if (distributed := sys.modules.get("distributed")) is None:
        return False
    try:
        distributed.get_worker()
    except ValueError:
        return False
    return True


def _warn_the_client(message: str) -> None:
    sys.modules["distributed"].warn(message, Nd4jOpsWarning)


def _leaves_and_resets(chunk: Chunk) -> tuple[list[Array], Array | None]:
    *leaves, resets = chunk.arrays
    return leaves, resets if resets is not None and resets.any() else None


def _has_nan(array: Array) -> bool:
    return _dtypes.kind(array.dtype) in "fc" and bool(np.isnan(array).any())
