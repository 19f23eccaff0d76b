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

    inputs, outputs, state_size, cuts_anywhere, min_lanes = "iii", "i", 0, True, math.inf

    def reads_in_place(self, operands: Sequence[Operand], across: bool) -> bool:
        return True

    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        return kernel("scan.lists.along", *self.ranking[:2], elements[0]).address


def search(op: Extremum | Match, chunks: Sequence[tuple[Any, ...]], split: Split) -> Array:
    """A chunk is adjacent elements, and each list's start and end among them."""
    ranking, settings = ranker(chunks[0][0].dtype)(op)
    index, done = np.empty(sum([len(starts) for _, starts, _ in chunks]), INT64), 0
    for values, starts, ends in chunks:
        count = len(starts)
        cut = (
            split._replace(chunk_size=count // _PIECES or 1)
            if len(values) > _LEAST_SHARED
            else split
        )
        params = pack(len(values), op.last, ~ranking.top + ranking.bottom_is_none) + settings
        run = _runner(ranking, starts.itemsize, count, cut)
        run(params, starts, ends, values, index[done : (done := done + count)])
    return index


@functools.lru_cache(maxsize=64)
def _runner(ranking: Ranking, size: int, count: int, split: Split) -> Runner:
    places = [Operand(source, 0, f"i{size}", (size,)) for source in (0, 1)]
    inputs, outputs = [*places, Operand(2, 0, ranking.element, (0,))], [Operand(3, 0, "i8", (8,))]
    return prepare_scan(ListKernels(ranking), (count,), (0,), split, inputs, outputs)
