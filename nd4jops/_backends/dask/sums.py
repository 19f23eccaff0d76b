"""The arithmetic scans as stages of a graph. `carry.py` in the engine does the arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nd4jops._backends.dask.chunks import Chunk
from nd4jops._backends.dask.graphs import Stages
from nd4jops._dtypes import Array
from nd4jops._engine.scan.carry import Cumulating, Recurring, Terms


class CumulationStages(Stages):
    """The arrays of a chunk are x, the mask and the resets."""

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
    """The arrays of a chunk are its `Terms`, with `initial` repeated along the slice."""

    scan: Recurring
    #: Whether a later chunk may magnify rounding that this one cannot foresee. The carry must then
    #: be the plain loop's, so each chunk is folded from it.
    may_grow_later: bool

    def summarise(self, chunk: Chunk) -> Any:
        if self.may_grow_later or not chunk.start:
            return None
        return self.scan.summarise(self._operands(None, chunk)[1])

    def advance(self, carry: Any, summary: Any, chunk: Chunk) -> Array:
        h, terms = self._operands(carry, chunk)
        advanced = self.scan.advance(h, summary)
        return self.scan.fold(h, terms) if advanced is None else advanced

    def finish(self, carry: Any, chunk: Chunk) -> Sequence[Array]:
        return [self.scan.scan(*self._operands(carry, chunk))]

    def _operands(self, carry: Any, chunk: Chunk) -> tuple[Array, Terms]:
        x, a, repeated, where, resets = chunk.arrays
        first = [0 if axis in self.scan.axes else slice(None) for axis in range(x.ndim)]
        initial = repeated[(*first, ...)]
        return initial if carry is None else carry, Terms(x, a, initial, where, resets)
