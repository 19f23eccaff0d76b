"""Run numbered chunks on several threads.

The calling thread works too, and returns to Python after each chunk. So a call never waits for a
busy pool, and Ctrl-C is seen within one chunk.
"""

import contextlib
import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from nd4jops._errors import InvalidValueError

_MOST_THREADS = 256


def thread_count(requested: int | None) -> int:
    """The caller's choice, or else the CPUs that we may use, up to NUMBA_NUM_THREADS."""
    if requested is not None:
        return min(requested, _MOST_THREADS)
    available = min(len(_affinity()), _MOST_THREADS)
    limit = os.environ.get("NUMBA_NUM_THREADS", "").strip()
    if limit and not (limit.isdecimal() and int(limit) > 0):
        raise InvalidValueError(
            f"NUMBA_NUM_THREADS is {limit!r}. Set it to 1 or more, or unset it."
        )
    return min(available, int(limit)) if limit else available


def _affinity() -> frozenset[int]:
    if hasattr(os, "sched_getaffinity"):
        return frozenset(os.sched_getaffinity(0))
    return frozenset(range(os.cpu_count() or 1))


@functools.lru_cache(maxsize=8)
def _pool(workers: int, affinity: frozenset[int]) -> ThreadPoolExecutor:
    # Threads inherit the affinity of their maker, so a changed affinity needs new ones.
    return ThreadPoolExecutor(workers, thread_name_prefix="nd4jops")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


class _Stopped(Exception):
    """Another thread failed or was interrupted."""


class Team:
    """One parallel run."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._stopped = False

    def stop_if_asked(self) -> None:
        """Called by a long task between its steps."""
        if self._stopped:
            raise _Stopped

    def run(self, task: Callable[[int], None], count: int) -> None:
        """Call `task` on each number below `count`, starting them in order."""
        if self._threads == 1 or count <= 1:
            for number in range(count):
                task(number)
            return
        tickets = itertools.count()

        def work() -> None:
            try:
                while not self._stopped and (number := next(tickets)) < count:
                    task(number)
            except _Stopped:
                pass
            except BaseException:
                self._stopped = True
                raise

        def assist(helper: Future[None]) -> None:
            if helper.set_running_or_notify_cancel():
                try:
                    work()
                except BaseException as error:
                    helper.set_exception(error)
                else:
                    helper.set_result(None)

        # Our own futures, since a `submit` that fails may have queued its work all the same.
        helpers: list[Future[None]] = [Future() for _ in range(min(self._threads, count) - 1)]
        try:
            pool = _pool(self._threads - 1, _affinity())
            with contextlib.suppress(RuntimeError):  # Python is exiting, or out of threads.
                for helper in helpers:
                    pool.submit(assist, helper)
            work()
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
        except BaseException:
            self._stopped = True
            # No helper may still be writing to the caller's `out` once the error is seen.
            for helper in helpers:
                if not helper.cancel():
                    helper.exception()
            raise


class Relay(Team):
    """A run in which each task has a part that must follow the previous task's."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self._turn = 0
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def turn(self, number: int) -> Iterator[None]:
        with self._changed:
            while self._turn != number:
                self.stop_if_asked()
                self._changed.wait(0.05)  # Wakes by itself, since an interrupt notifies nobody.
        yield
        with self._changed:
            self._turn += 1
            self._changed.notify_all()
