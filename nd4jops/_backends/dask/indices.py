"""The built-in index ops on chunks. A sub-result is (value, slice-wide index) for each op."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Cumulation, Extrema, IndexScan, Reduction
from nd4jops._backends.dask.chunks import Chunk
from nd4jops._backends.dask.graphs import Stages
from nd4jops._backends.native import NATIVE
from nd4jops._dtypes import Array
from nd4jops._engine.scan.carry import is_cut
from nd4jops._ops.builtins import SUM
from nd4jops._ops.records import Extremum, Match
from nd4jops._ops.winners import winning_values
from nd4jops._slices import Split, slice_length


@dataclass(frozen=True)
class Search:
    """Merges compare indices as well as values, so chunks may interleave and come in any order."""

    ops: tuple[Extremum | Match, ...]
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    #: If false, nothing reads the values, which are then None.
    with_value: bool
    split: Split

    def fold(self, corner: tuple[int, ...], x: Array, where: Array | None) -> list[Any]:
        parts: list[Any] = []
        for op, found in zip(self.ops, self._indices(x, where), strict=True):
            index = np.asarray(found)
            parts.append(winning_values(op, x, self.axes, index) if self.with_value else None)
            parts.append(self._slice_wide(index, corner, x.shape))
        return parts

    def _indices(self, x: Array, where: Array | None) -> list[Any]:
        same: dict[str, Any] = {"x": x, "where": where, "axes": self.axes, "split": self.split}
        if isinstance(op := self.ops[0], Match):
            return [NATIVE.answer(Reduction(op=op, **same))[1]]
        ops = tuple(op for op in self.ops if isinstance(op, Extremum))
        return list(NATIVE.answer(Extrema(ops=ops, **same)))

    def merge(self, results: list[Any]) -> list[Array]:
        parts: list[Array] = []
        for k, op in enumerate(self.ops):
            pairs = [result[2 * k : 2 * k + 2] for result in results]
            parts += functools.reduce(functools.partial(better, op), pairs)
        return parts

    def _slice_wide(self, index: Array, corner: tuple[int, ...], shape: tuple[int, ...]) -> Array:
        if not self.axes or shape == self.shape:
            return index
        wide, rest, weight = 0, index, 1
        for axis in self.axes[:0:-1]:
            rest, coordinate = np.divmod(rest, shape[axis])
            wide, weight = wide + (coordinate + corner[axis]) * weight, weight * self.shape[axis]
        return np.where(index < 0, -1, wide + (rest + corner[self.axes[0]]) * weight)


@dataclass(frozen=True)
class RunningSearch(Stages):
    """The arrays of a chunk are x, None, the mask and the resets."""

    op: Extremum | Match
    length: int
    axes: tuple[int, ...]
    reverse: bool
    split: Split
    rereads = False

    def summarise(self, chunk: Chunk) -> Any:
        x, _, where, resets = chunk.arrays
        if resets is not None:
            is_last = self._reaches_edge(resets, is_left=self.reverse)
            where = is_last if where is None else where & is_last
        request = Reduction(
            op=self._by_index, x=x, where=where, axes=self.axes, with_value=True, split=self.split
        )
        value, index = NATIVE.answer(request)
        return (value, self._slice_wide(np.array(index), chunk)), is_cut(resets, self.axes)

    def advance(self, carry: Any, summary: Any, chunk: None) -> Any:
        winner, has_reset = summary
        if carry is None:
            return winner
        pairs = zip(winner, better(self._by_index, carry, winner), strict=True)
        return [np.where(has_reset, own, merged) for own, merged in pairs]

    def finish(self, carry: Any, chunk: Chunk) -> Sequence[Array]:
        x, _, where, resets = chunk.arrays
        options: dict[str, Any] = {"axes": self.axes, "reverse": self.reverse, "split": self.split}
        request = IndexScan(op=self.op, x=x, where=where, resets=resets, **options)
        value, index = NATIVE.answer(request)
        self._slice_wide(index, chunk)
        if carry is not None:
            carry = [np.expand_dims(part, self.axes) for part in carry]
            # The carry comes earlier in the scan than anything here.
            stays = _beats(self.op, carry, (value, index), not self.op.last)
            if resets is not None:
                stays &= self._reaches_edge(resets, is_left=not self.reverse)
            np.copyto(value, carry[0], where=stays)
            np.copyto(index, carry[1], where=stays)
        return value, index

    def _reaches_edge(self, resets: Array, is_left: bool) -> Array:
        """The positions with no reset between them and the chunk beyond that edge."""
        way = {"reverse": not is_left, "exclusive": not is_left}
        place: dict[str, Any] = {"axes": self.axes, "split": self.split, **way}
        return np.asarray(~NATIVE.answer(Cumulation(op=SUM, x=resets, dtype=_dtypes.BOOL, **place)))

    @property
    def _by_index(self) -> Extremum | Match:
        """The op with its tie rule stated for positions in the array, not in the scan."""
        return replace(self.op, last=self.op.last != self.reverse)

    def _slice_wide(self, index: Array, chunk: Chunk) -> Array:
        stop = chunk.start + slice_length(chunk.arrays[0].shape, self.axes)
        if offset := self.length - stop if self.reverse else chunk.start:
            np.add(index, offset, out=index, where=index >= 0)
        return index


def better(op: Extremum | Match, one: Sequence[Array], other: Sequence[Array]) -> list[Array]:
    wins = _beats(op, one, other, one[1] > other[1] if op.last else one[1] < other[1])
    return [np.where(wins, mine, theirs) for mine, theirs in zip(one, other, strict=True)]


def _beats(
    op: Extremum | Match, one: Sequence[Array], other: Sequence[Array], wins_ties: Any
) -> Array:
    wins = wins_ties
    if isinstance(op, Extremum):
        a, b = (_dtypes.modulus(v) if v.dtype.kind == "c" else v for v in (one[0], other[0]))
        with np.errstate(invalid="ignore"):
            is_ahead, is_behind = (a > b, a < b) if op.largest else (a < b, a > b)
            if _dtypes.kind(a.dtype) in "fMm":
                is_ahead, is_behind = (
                    is_ahead | ((a != a) & (b == b)),
                    is_behind | ((b != b) & (a == a)),
                )
        wins = is_ahead | (wins_ties & ~is_behind)
    return np.asarray((one[1] >= 0) & (wins | (other[1] < 0)))
