"""The shortest way to an index in a small array, where overhead is all the cost."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.native.search import PARALLEL_BYTES, Job, can_search, plan_search
from nd4jops._dtypes import INT64, DType
from nd4jops._kernels.cache import kernel
from nd4jops._kernels.jobs import SmallSearch, Words
from nd4jops._plan import Loop, make_plan
from nd4jops._rules.ops import Extremum, Match

# By the op's identity, since hashing it would take a third of the call. Each entry holds the op.
_entries: dict[tuple[int, DType], tuple[Callable[..., int], int, int, Any]] = {}
# Making a NumPy integer takes a fifth of the call.
_SMALL_INDICES = tuple(np.arange(1024))


def direct_extremum(op: Extremum, x: Any) -> np.int64 | None:
    """The whole-array index for one of the built-in constants, or None if `x` needs a plan."""
    if type(x) is not np.ndarray:
        return None
    run, job, most, _ = _entries.get((id(op), x.dtype)) or _prepare(op, x)
    count = x.size
    if not (0 < count < most and x.flags.c_contiguous):
        return None
    index = run(job, id(x), count)
    return _SMALL_INDICES[index] if index < 1024 else np.int64(index)


def _prepare(op: Extremum, x: Any) -> tuple[Callable[..., int], int, int, Any]:
    dtype, size = x.dtype, x.itemsize
    _dtypes.require_numeric(dtype)
    if _dtypes.is_extended(dtype) or x.nbytes >= PARALLEL_BYTES or not x.flags.c_contiguous:
        return int, 0, 0, None  # Compile nothing that this call will not use.
    job = Job(op, dtype, make_plan([Loop(2, (size, 0, 1))], (0,), 2), tiles=1)
    entry = (kernel("searcher.whole").call, job.address, PARALLEL_BYTES // size, (op, job))
    return _entries.setdefault((id(op), dtype), entry)


def prepare_search(
    op: Extremum | Match,
    dtype: DType,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    axes: tuple[int, ...],
) -> Callable[[Any], Any] | None:
    """A function that gives the indices for small arrays of this layout, if one call can."""
    if op.last or 0 in shape or not can_search(op, dtype):
        return None
    schedule = plan_search((op,), dtype, shape, strides, axes, 1, None)
    if schedule.strands is not None:
        return None
    words = Words(
        SmallSearch(
            kernel("searcher.groups").address,
            schedule.jobs[0].address,
            schedule.offset,
            schedule.result_offset,
            schedule.groups.total,
            schedule.length,
        )
    )
    run = kernel("searcher.small").call

    def search(x: Any) -> Any:
        result = np.empty(schedule.shape, INT64)
        run(words.address, id(x), id(result))
        return result if schedule.shape else result[()]

    return search
