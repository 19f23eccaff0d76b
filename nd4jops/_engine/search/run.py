"""Built-in index reductions: the first largest key of each slice, split across threads."""

import numpy as np

from nd4jops._backends.base import Split, kept_shape, slice_length
from nd4jops._dtypes import INT64, Array, DType, is_extended
from nd4jops._engine.runtime.work import thread_count
from nd4jops._engine.search.plan import SHARE_BYTES, plan_search
from nd4jops._ops.records import Extremum, Match

PARALLEL_BYTES = 2 * SHARE_BYTES


def can_search(op: Extremum | Match, dtype: DType) -> bool:
    if isinstance(op, Match) and dtype.kind == "c" and not op.condition._sees_only_moduli():
        return False
    return not is_extended(dtype)


def search(
    ops: tuple[Extremum | Match, ...], x: Array, axes: tuple[int, ...], split: Split
) -> list[Array]:
    """The indices for each op. The ops agree on `last`, and take turns on each cached chunk."""
    if x.size == 0:
        return [np.full(kept_shape(x.shape, axes), -1, INT64) for _ in ops]
    is_small = x.nbytes < PARALLEL_BYTES and not split.chunk_size
    threads = 1 if is_small else thread_count(split.threads)
    work = plan_search(ops, x.dtype, x.shape, x.strides, axes, threads, split.chunk_size).work
    results = [np.empty(kept_shape(x.shape, axes), INT64) for _ in ops]
    work.run(x, *results)
    if ops[0].last:  # The plan ran backwards.
        for index in results:
            flip_indices(index, slice_length(x.shape, axes))
    return results


def flip_indices(index: Array, length: int) -> None:
    """Count contiguous indices from the other end, in place, leaving -1 as it is."""
    flat = index.reshape(-1)
    for start in range(0, flat.size, 1 << 16):  # In parts, to keep the mask small.
        part = flat[start : start + (1 << 16)]
        np.subtract(length - 1, part, out=part)
        part[part == length] = -1
