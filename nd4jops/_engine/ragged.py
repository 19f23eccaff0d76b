"""A built-in search of each of many lists, as a scan with no state along their starts and ends."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nd4jops._dtypes import INT64, Array
from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.operands import Operand
from nd4jops._engine.runtime.records import pack
from nd4jops._engine.runtime.work import Runner
from nd4jops._engine.scan.contract import Kernels
from nd4jops._engine.scan.plan import prepare_scan
from nd4jops._engine.search.ranking import Ranking, ranker
from nd4jops._ops.records import Extremum, Match
from nd4jops._slices import Split

# The plan counts lists rather than their elements, so those that have many are cut up here.
_LEAST_SHARED, _PIECES = 1 << 18, 32


@dataclass(frozen=True)
class ListKernels(Kernels):
    ranking: Ranking
    has_nulls: bool

    inputs, outputs, state_size, cuts_anywhere, min_lanes = "iiii", "i", 0, True, math.inf

    def reads_in_place(self, operands: Sequence[Operand], across: bool) -> bool:
        return True

    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        return kernel(
            "scan.lists.along", *self.ranking[:2], elements[0], int(self.has_nulls)
        ).address


def search(
    op: Extremum | Match, chunks: Sequence[tuple[Any, ...]], null_wins: bool, split: Split
) -> Array:
    """A chunk has adjacent elements, those present or None, and each list's start and end."""
    ranking, settings = ranker(dtype := chunks[0][0].dtype)(op)
    index, done = np.empty(sum([len(chunk[2]) for chunk in chunks]), INT64), 0
    lowest = ~ranking.top + ranking.bottom_is_none
    null = (
        ranking.top if null_wins else ~ranking.top,
        isinstance(op, Extremum) and dtype.kind in "biu",
    )
    for values, present, starts, ends in chunks:
        count, is_large = len(starts), len(values) > _LEAST_SHARED
        cut = split._replace(chunk_size=count // _PIECES or 1) if is_large else split
        run = _runner(ListKernels(ranking, present is not None), starts.itemsize, count, cut)
        params = pack(len(values), op.last, lowest, *null) + settings
        mask = values if present is None else present
        run(params, starts, ends, values, mask, index[done : (done := done + count)])
    return index


@functools.lru_cache(maxsize=64)
def _runner(kernels: ListKernels, size: int, count: int, split: Split) -> Runner:
    inputs = [Operand(source, 0, f"i{size}", (size,)) for source in (0, 1)]
    inputs += [Operand(2, 0, kernels.ranking.element, (0,)), Operand(3, 0, "b1", (0,))]
    return prepare_scan(kernels, (count,), (0,), split, inputs, [Operand(4, 0, "i8", (8,))])
