"""How many threads a call may use, and the helper threads themselves."""

import contextlib
import ctypes
import functools
import math
import os
import time
import weakref
from pathlib import Path

from nd4jops._engine.runtime import float_mode
from nd4jops._engine.runtime.bridge import INTERPRETER
from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.records import Board, Words
from nd4jops._errors import InvalidValueError

_MOST_THREADS = 256
# Calls this close together are taken for a loop, in which waking every helper pays.
_LOOP_SECONDS = 1e-3
# A pool that cannot start a thread keeps the request all the same, so it is not asked again soon.
_RETRY_SECONDS = 10
_TWO_WORDS = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


def thread_count(requested: int | None) -> int:
    """The caller's choice, or else the CPUs that we may use, up to the environment's limit."""
    if requested is not None:
        return min(requested, _MOST_THREADS)
    available = min(len(_affinity()), cpu_quota(), _MOST_THREADS)
    if limit := os.environ.get("NUMBA_NUM_THREADS", "").strip():
        if not (limit.isdecimal() and int(limit) > 0):
            raise InvalidValueError(
                f"NUMBA_NUM_THREADS is {limit!r}. Set it to 1 or more, or unset it."
            )
        return min(available, int(limit))
    # joblib and Dask set this in their workers. It may list a count for each level of nesting.
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(available, int(limit) or available) if limit.isdecimal() else available


def _affinity() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


@functools.cache
def cpu_quota(root: str = "/") -> int:
    """The whole CPUs that Linux's control groups allow this process, as in a container."""
    try:
        lines = Path(root, "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return _MOST_THREADS
    quotas = [_MOST_THREADS]
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 1 names its controllers. A group is bound by its ancestors' quotas too, and in
        # a container only the topmost folder may be there.
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        for ancestor in (own := Path(group.lstrip("/")), *own.parents):
            folder = Path(root, "sys/fs/cgroup", controllers, ancestor)
            with contextlib.suppress(OSError, ValueError):  # No quota reads "max", or -1.
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                quotas += [max(quota // period, 1)] * (quota > 0)
    return min(quotas)


class Helpers:
    """Threads that take tasks from a board beside the caller, and sleep when there are none."""

    def __init__(self, threads: int) -> None:
        from concurrent.futures import ThreadPoolExecutor

        self.lead, self.board = kernel("runtime.board.lead"), Words(Board(INTERPRETER.pause))
        self._assist = _TWO_WORDS(kernel("runtime.board.assist").address)
        self._is_awake = Words([0] * (threads - 1))
        self._pool = ThreadPoolExecutor(max(threads - 1, 1), thread_name_prefix="nd4jops")
        #: When work was last done.
        self.last_run = self._last_refusal = -math.inf
        _all_helpers.add(self)

    def are_awake(self, threads: int) -> bool:
        """Whether there are helpers, and enough of them are looking for work."""
        return threads > 1 and all(self._is_awake.values[: threads - 1])

    def wake(self, threads: int, lasting_threads: int) -> None:
        """For a lone call, wake only those who would work for longer than waking takes."""
        now, is_awake = time.perf_counter(), self._is_awake.values
        if now - self.last_run >= _LOOP_SECONDS:
            threads = min(threads, lasting_threads)
        for helper in range(threads - 1):
            if not is_awake[helper] and now > self._last_refusal + _RETRY_SECONDS:
                is_awake[helper] = 1
                try:
                    self._pool.submit(self._help, helper, _affinity(), float_mode.current())
                except BaseException as error:
                    is_awake[helper] = 0
                    if not isinstance(error, RuntimeError):  # Python is exiting, or out of threads.
                        raise
                    self._last_refusal = now

    def disband(self) -> None:
        """After a fork: the helpers are gone, and prepared calls must not count on them."""
        for helper in range(len(self._is_awake.values)):
            self._is_awake.values[helper] = 0

    def _help(self, helper: int, cpus: set[int], mode: object) -> None:
        """Work as the caller would: its CPUs and mode may have changed since this thread began."""
        float_mode.adopt(mode)
        with contextlib.suppress(AttributeError, OSError):
            os.sched_setaffinity(0, cpus)
        self._assist(self.board.address, self._is_awake.address + 8 * helper)


_all_helpers: weakref.WeakSet[Helpers] = weakref.WeakSet()
helpers_for = functools.lru_cache(maxsize=8)(Helpers)


def _forget_helpers() -> None:
    helpers_for.cache_clear()
    for helpers in _all_helpers:
        helpers.disband()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_helpers)
