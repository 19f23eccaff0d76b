"""Users' index ops and scan functions on chunks.

Chunks are folded side by side. A NaN, or a law that fails on the data, means folding that chunk
again from its carry, so a scan takes the sub-results in order, each beside its chunk.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Split, UserScan
from nd4jops._backends.dask.chunks import Chunk
from nd4jops._backends.dask.graphs import Stages
from nd4jops._dtypes import Array
from nd4jops._engine.jit import index_ops as user_index, scans as user_scan
from nd4jops._engine.search.run import flip_indices
from nd4jops._user.splitting import may_split
from nd4jops._user.user_rule import UserRule


@dataclass(frozen=True)
class IndexStages(Stages):
    """The arrays of a chunk are x and y."""

    rule: UserRule
    length: int
    axes: tuple[int, ...]
    reverse: bool
    #: The verdict of the law check without any data.
    is_lawful: bool
    split: Split

    def summarise(self, chunk: Chunk) -> Array | None:
        given = [array for array in chunk.arrays if array is not None]
        return self.fold(None, chunk) if self.is_lawful and may_split(self.rule, *given) else None

    def advance(self, carry: Any, summary: Any, chunk: Chunk) -> Array:
        if summary is not None and carry is None:
            return np.asarray(summary)
        merged = self.merge(carry, summary)
        return self.fold(carry, chunk) if merged is None else merged

    def can_merge(self, state: Array | None) -> bool:
        return state is not None and not user_index.needs_serial(self.rule, state).any()

    def merge(self, left: Any, right: Any) -> Array | None:
        """The state over two adjacent ranges, or None if the right one must be folded again."""
        if not (self.can_merge(left) and self.can_merge(right)):
            return None
        merged = user_index.merge_states(self.rule, left, right)
        return merged if self.can_merge(merged) else None

    def conclude(self, carry: Array) -> Sequence[Array]:
        return user_index.result_of(self.rule, carry)

    def finish(self, carry: Any, chunk: Chunk) -> Sequence[Array]:
        x, y = self._oriented(chunk.arrays)
        value, index = user_index.index_scan_chunk(
            self.rule, x, y, self.axes, self.split, start=chunk.start, state=carry
        )
        if self.reverse:
            flip_indices(index.ravel("K"), self.length)
        return self._oriented([value, index])

    def fold(self, carry: Any, chunk: Chunk) -> Array:
        x, y = self._oriented(chunk.arrays)
        return user_index.fold_chunk(
            self.rule, x, y, self.axes, self.split, start=chunk.start, state=carry
        )

    def _oriented(self, arrays: Sequence[Any]) -> list[Any]:
        flips = self.reverse and self.axes
        return [np.flip(a, self.axes) if flips and a is not None else a for a in arrays]


@dataclass(frozen=True)
class FunctionStages(Stages):
    """The arrays of a chunk are the leaves, and then the resets."""

    #: The options, with no arrays.
    request: UserScan
    is_lawful: bool

    def summarise(self, chunk: Chunk) -> Array | None:
        request = self._over(chunk)
        if not self.is_lawful or request.resets is not None or any(map(_has_nan, request.leaves)):
            return None
        if not may_split(request.rule, *request.leaves):
            return None
        try:
            return user_scan.total_of(request)
        except Exception:  # The loop may never meet these operands. If it does, `advance` raises.
            return None

    def advance(self, carry: Any, summary: Any, chunk: Chunk) -> Array:
        rule, states = self.request.rule, [summary] if carry is None else [carry, summary]
        if summary is None or any(user_scan.holds_nan(rule, state) for state in states):
            return user_scan.carry_after(self._over(chunk), carry)
        return user_scan.merge_carries(rule, carry, summary)

    def finish(self, carry: Any, chunk: Chunk) -> Sequence[Array]:
        return user_scan.scan_chunk(self._over(chunk), carry)

    def _over(self, chunk: Chunk) -> UserScan:
        *leaves, resets = chunk.arrays
        has_resets = resets is not None and resets.any()
        return replace(self.request, leaves=tuple(leaves), resets=resets if has_resets else None)


def _has_nan(array: Array) -> bool:
    return _dtypes.kind(array.dtype) in "fc" and bool(np.isnan(array).any())
