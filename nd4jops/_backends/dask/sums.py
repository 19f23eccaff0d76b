"""The arithmetic scans as stages of a graph. `carry.py` in the engine does the arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nd4jops._backends.dask.chunks import Chunk
from nd4jops._backends.dask.graphs import Stages
from nd4jops._dtypes import Array
from nd4jops._engine.scan.carry import Cumulating, Recurring


class CumulationStages(Stages):
    """The arrays of a chunk are x and the resets."""

    def __init__(self, scan: Cumulating) -> None:
        self.scan, self.rereads = scan, scan.may_refuse

    def summarise(self, chunk: Chunk) -> Any:
        return self.scan.summarise(*chunk.arrays)

    def advance(self, carry: Any, summary: Any, chunk: Any) -> Array:
        advanced = self.scan.advance(carry, summary)
        return self.scan.fold(carry, *chunk.arrays) if advanced is None else advanced

    def finish(self, carry: Any, chunk: Chunk) -> Sequence[Array]:
        return [self.scan.scan(carry, *chunk.arrays)]


@dataclass(frozen=True)
class RecurrenceStages(Stages):
    """The arrays of a chunk are x, a, and h's start, repeated along the slice."""

    scan: Recurring

    def summarise(self, chunk: Chunk) -> Any:
        x, a, _ = chunk.arrays
        return self.scan.summarise(a, x) if chunk.start else None

    def advance(self, carry: Any, summary: Any, chunk: Chunk) -> Array:
        h, a, x = self._operands(carry, chunk)
        advanced = self.scan.advance(h, summary)
        return self.scan.fold(h, a, x) if advanced is None else advanced

    def finish(self, carry: Any, chunk: Chunk) -> Sequence[Array]:
        return [self.scan.scan(*self._operands(carry, chunk))]

    def _operands(self, carry: Any, chunk: Chunk) -> tuple[Array, Array, Array]:
        x, a, initial = chunk.arrays
        first = tuple(0 if axis in self.scan.axes else slice(None) for axis in range(x.ndim))
        return np.asarray(initial[first] if carry is None else carry), a, x
