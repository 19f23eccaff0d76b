"""`top_k` on chunks. A sub-result is the values and slice-wide indices of at most k winners."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Top
from nd4jops._backends.dask.arrays import in_ranges
from nd4jops._backends.dask.chunks import shared_grid
from nd4jops._backends.dask.graphs import FAN_IN, Graph
from nd4jops._backends.native import NATIVE
from nd4jops._dtypes import INT64, Array
from nd4jops._engine.top import merged
from nd4jops._slices import Shape, slice_length


def best_of_chunks(request: Top) -> list[Any]:
    x, k, axes, options = request.x, request.k, request.axes, replace(request, x=None, where=None)
    grid = in_ranges(shared_grid([x, request.where], x.ndim), axes)
    graph = Graph("top_k", repr(options), [x, request.where], grid, axes)
    # A merge holds no more than a chunk, unless two sub-results are already more.
    fan_in = min(max(slice_length(tuple(map(max, grid)), axes) // k, 2), FAN_IN)
    fold = functools.partial(_fold, options, x.shape)
    merge = functools.partial(merged, request.op, k, threads=request.split.threads)
    return graph.tree(fold, merge, [_dtypes.native(x.dtype), INT64], (k,), fan_in)


def _fold(options: Top, shape: Shape, corner: Shape, x: Array, where: Array | None) -> list[Array]:
    k, axes = options.k, options.axes
    start = corner[axes[0]] * slice_length(shape, axes[1:]) if axes else 0
    if start or k <= slice_length(shape, axes):  # Otherwise the first chunk brings the padding.
        k = min(k, slice_length(x.shape, axes))
    values, indices = NATIVE.answer(replace(options, k=k, x=x, where=where))
    return [values, np.add(indices, start, out=indices, where=indices >= 0)]
