"""`scan_associative` on chunks: its function joins the chunks' totals as well as their elements."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.batched.pairs import Combine, take
from nd4jops._backends.dask.arrays import moveaxis
from nd4jops._backends.dask.chunks import Chunk, shared_grid
from nd4jops._backends.dask.graphs import Graph, Stages
from nd4jops._dtypes import Array


def scan_batches(
    combine: Combine,
    scan: Callable[[list[Array]], list[Array]],
    leaves: list[Any],
    axes: list[int],
    reverse: bool,
    least: int,
) -> list[Any]:
    """Every other axis is made whole, since only the function knows which of them it mixes.

    Some chunk gets `least` elements, if there are as many: a test of `combine` needs three.
    """
    dtypes = [_dtypes.native(leaf.dtype) for leaf in leaves]
    if leaves[0].shape[axes[0]] == 0:
        return [leaf.astype(dtype) for leaf, dtype in zip(leaves, dtypes, strict=True)]
    moved = [moveaxis(leaf, axis, 0) for leaf, axis in zip(leaves, axes, strict=True)]
    grid = shared_grid(moved, 1)
    if max(grid[0]) < least:
        grid = da.core.normalize_chunks(least, moved[0].shape[:1])
    graph = Graph("scan_associative", uuid.uuid4().hex, moved, grid, (0,))
    results = graph.scan(_Batches(combine, scan, axes, reverse), reverse, dtypes)
    return [moveaxis(result, 0, axis) for result, axis in zip(results, axes, strict=True)]


@dataclass(frozen=True)
class _Batches(Stages):
    """Chunks have the scanned axis first; batches and carries have it where the caller did."""

    combine: Combine
    scan: Callable[[list[Array]], list[Array]]
    axes: list[int]
    reverse: bool
    rereads = False

    def summarise(self, chunk: Chunk) -> list[Array]:
        end = (0, 1) if self.reverse else (-1, None)
        return [last.copy() for last in take(self._scanned(chunk), self.axes, *end)]

    def advance(self, carry: Any, summary: Any, chunk: None) -> Any:
        return summary if carry is None else self.combine(carry, summary)

    def finish(self, carry: Any, chunk: Chunk) -> Sequence[Array]:
        results = self._scanned(chunk)
        if carry is not None:
            spread = [np.broadcast_to(c, r.shape) for c, r in zip(carry, results, strict=True)]
            results = self.combine(spread, results)
        return [np.moveaxis(leaf, axis, 0) for leaf, axis in zip(results, self.axes, strict=True)]

    def _scanned(self, chunk: Chunk) -> list[Array]:
        pairs = zip(chunk.arrays, self.axes, strict=True)
        return self.scan([np.moveaxis(leaf, 0, axis) for leaf, axis in pairs])
