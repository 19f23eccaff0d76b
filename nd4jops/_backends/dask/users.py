"""Users' index ops and scan functions on chunks.

Chunks are folded side by side. A NaN, or a law that fails on the data, means folding that chunk
again from its carry, so a scan takes the sub-results in order, each beside its chunk.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.dask.chunks import Chunk
from nd4jops._backends.dask.graphs import Stages
from nd4jops._dtypes import Array
from nd4jops._engine.jit.index_ops import Folder, flip_indices
from nd4jops._engine.jit.scans import Scanner
from nd4jops._user.splitting import may_split


@dataclass(frozen=True)
class IndexStages(Stages):
    """The arrays of a chunk are x and y."""

    folder: Folder
    length: int
    reverse: bool
    #: The verdict of the law check without any data.
    is_lawful: bool

    def summarise(self, chunk: Chunk) -> Array | None:
        may_merge = self.is_lawful and may_split(self.folder.rule, *chunk.arrays)
        return self.fold(None, chunk) if may_merge else None

    def advance(self, carry: Any, summary: Any, chunk: Chunk) -> Array:
        if summary is not None and carry is None:
            return np.asarray(summary)
        merged = self.merge(carry, summary)
        return self.fold(carry, chunk) if merged is None else merged

    def can_merge(self, state: Array | None) -> bool:
        return state is not None and not self.folder.needs_serial(state).any()

    def merge(self, left: Any, right: Any) -> Array | None:
        """The state over two adjacent ranges, or None if the right one must be folded again."""
        if not (self.can_merge(left) and self.can_merge(right)):
            return None
        merged = self.folder.merge(left, right)
        return merged if self.can_merge(merged) else None

    def conclude(self, carry: Array) -> Sequence[Array]:
        return self.folder.result_of(carry)

    def finish(self, carry: Any, chunk: Chunk) -> Sequence[Array]:
        x, y = self._oriented(chunk.arrays)
        value, index = self.folder.scan(x, y, chunk.start, carry)
        if self.reverse:
            flip_indices(index, self.length)
        return self._oriented([value, index])

    def fold(self, carry: Any, chunk: Chunk) -> Array:
        x, y = self._oriented(chunk.arrays)
        return self.folder.fold(x, y, chunk.start, carry)

    def _oriented(self, arrays: Sequence[Any]) -> list[Any]:
        axes = self.folder.axes if self.reverse else ()
        return [np.flip(a, axes) if axes and a is not None else a for a in arrays]


@dataclass(frozen=True)
class FunctionStages(Stages):
    """The arrays of a chunk are the leaves, and then the resets."""

    scanner: Scanner
    is_lawful: bool

    def summarise(self, chunk: Chunk) -> Array | None:
        leaves, resets = _leaves_and_resets(chunk)
        if not self.is_lawful or resets is not None or any(map(_has_nan, leaves)):
            return None
        if not may_split(self.scanner.rule, *leaves):
            return None
        try:
            return self.scanner.total_of(leaves)
        except Exception:  # The loop may never meet these operands. If it does, `advance` raises.
            return None

    def advance(self, carry: Any, summary: Any, chunk: Chunk) -> Array:
        states = [summary] if carry is None else [carry, summary]
        if summary is None or any(map(self.scanner.holds_nan, states)):
            return self.scanner.fold(*_leaves_and_resets(chunk), carry)
        return self.scanner.merge(carry, summary)

    def finish(self, carry: Any, chunk: Chunk) -> Sequence[Array]:
        return self.scanner.scan(*_leaves_and_resets(chunk), carry)


def _leaves_and_resets(chunk: Chunk) -> tuple[list[Array], Array | None]:
    *leaves, resets = chunk.arrays
    return leaves, resets if resets is not None and resets.any() else None


def _has_nan(array: Array) -> bool:
    return _dtypes.kind(array.dtype) in "fc" and bool(np.isnan(array).any())
