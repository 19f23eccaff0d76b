"""The shortest ways from an array to a built-in's kernels, where overhead is much of the cost."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import kept_shape, value_type
from nd4jops._dtypes import INT64, Array, DType
from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.work import Repeat, Work, thread_count
from nd4jops._engine.scan.builtins import ARITHMETIC, empty_result, plain_steps, running_steps
from nd4jops._engine.scan.plan import Roles, plan_walk
from nd4jops._engine.scan.run import PARALLEL_ELEMENTS
from nd4jops._engine.search.plan import PARALLEL_STREAM_BYTES, plan_search
from nd4jops._engine.search.run import PARALLEL_BYTES, can_search
from nd4jops._ops.records import Extremum, Match, Monoid

Shortcut: TypeAlias = Callable[[Array], Any]

_BYTE = np.dtype(np.uint8)
# By the op's identity, since hashing it would take a third of the call. Each entry holds the op.
_entries: dict[tuple[int, DType], tuple[Callable[..., int], int, int, Any]] = {}
_ZERO = 0  # Small integers are shared, so identity tells this from False and 0.0.
# Making a NumPy integer takes a fifth of the call.
_SMALL_INDICES = tuple(np.arange(1024))


def whole_extremum(op: Extremum, x: Any, axis: Any) -> np.int64 | None:
    """The whole-array index for one of the built-in constants, or None if `x` needs a plan."""
    if type(x) is not np.ndarray or not (axis is None or (axis is _ZERO and x.ndim == 1)):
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
    if _dtypes.is_extended(dtype) or x.nbytes >= PARALLEL_STREAM_BYTES or not x.flags.c_contiguous:
        return int, 0, 0, None  # Compile nothing that this call will not use.
    schedule = plan_search((op,), dtype, (2,), (size,), (0,), 1, None)
    entry = (
        kernel("search.driver.whole").call,
        schedule.jobs[0],
        PARALLEL_STREAM_BYTES // size,
        (op, schedule),
    )
    return _entries.setdefault((id(op), dtype), entry)


def prepare_search(
    op: Extremum | Match,
    dtype: DType,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    axes: tuple[int, ...],
) -> Shortcut | None:
    """A function that gives the indices for arrays of this layout."""
    if op.last or not can_search(op, dtype):
        return None

    def plan(threads: int, x: Array, results: list[Array]) -> Work:
        return plan_search((op,), dtype, shape, strides, axes, threads, None).work

    launcher = _Launcher(plan, math.prod(shape) * dtype.itemsize < PARALLEL_BYTES)
    result_shape = kept_shape(shape, axes)

    def search(x: Array) -> Any:
        result = np.empty(result_shape, INT64)
        launcher.fill(x, [result])
        return result if result_shape else result[()]

    return search


def prepare_scan(
    op: Extremum | Monoid,
    dtype: DType,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    axes: tuple[int, ...],
) -> Shortcut | None:
    """A function that gives the results of a plain scan for real arrays of this layout."""
    if dtype.kind == "c" or _dtypes.is_extended(dtype):
        return None
    if isinstance(op, Extremum):
        steps, types = running_steps(op, dtype, (0, 1)), [value_type(op, dtype), INT64]
    else:
        types = [op.result_type(dtype)]
        steps = plain_steps(ARITHMETIC[op.name], _dtypes.kind(types[0]), dtype, *types)
    roles = Roles(1, len(types), False, 0, False, False, False)

    def plan(threads: int, x: Array, results: list[Array]) -> Work:
        layouts = tuple((array.dtype, array.strides) for array in (x, *results))
        return plan_walk(steps, shape, layouts, roles, axes, threads, None)

    launcher = _Launcher(plan, math.prod(shape) < PARALLEL_ELEMENTS)

    def scan(x: Array) -> list[Array]:
        results = [empty_result(x, result_type, axes) for result_type in types]
        launcher.fill(x, results)
        return results

    return scan


@functools.cache
def _launch_kernel() -> Callable[..., int]:
    return kernel("runtime.board.launch").call


class _Launcher:
    """Repeats one call with the least Python, which is slow once a kernel has filled the caches.

    The count of threads is looked up afresh whenever a helper has gone to sleep.
    """

    def __init__(self, plan: Callable[[int, Array, list[Array]], Work], is_small: bool) -> None:
        self._plan, self._is_small = plan, is_small
        self._repeat: Repeat | None = None

    def fill(self, x: Array, results: list[Array]) -> None:
        repeat = self._repeat
        if repeat and repeat.address and (self._is_small or repeat.work.threads > 1):
            size = repeat.work.scratch_bytes
            scratch = np.empty(size, _BYTE) if size else x
            if _launch_kernel()(
                repeat.address, id(scratch), id(x), id(results[0]), id(results[-1])
            ):
                return
        threads = 1 if self._is_small else thread_count(None)
        if not (repeat and repeat.suits(threads)):
            repeat = self._repeat = Repeat(self._plan(threads, x, results), 1 + len(results))
        repeat.work.run(x, *results)
