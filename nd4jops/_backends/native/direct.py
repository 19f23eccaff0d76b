"""The shortest way to the extremum of a small contiguous array, where overhead is all the cost."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.native.search import PARALLEL_BYTES, Job
from nd4jops._dtypes import DType
from nd4jops._kernels.cache import kernel
from nd4jops._plan import Loop, make_plan
from nd4jops._rules.ops import Extremum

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
    entry = (kernel("search.whole").call, job.address, PARALLEL_BYTES // size, (op, job))
    return _entries.setdefault((id(op), dtype), entry)
