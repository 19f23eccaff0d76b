"""Run a kernel's numbered tasks on several threads.

The calling thread works too, so a call never waits for a busy pool. It returns to Python between
rounds of tasks, where it sees Ctrl-C and no helper is left using the caller's arrays.
"""

import contextlib
import ctypes
import functools
import math
import os
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._engine.runtime.kernels import Kernel, kernel
from nd4jops._engine.runtime.records import (
    ARRAY_SHIFT,
    MOST_LAUNCH_WORDS,
    Board,
    Launch,
    Words,
    address_of,
)
from nd4jops._engine.scan.contract import KernelFailure
from nd4jops._errors import InvalidValueError

_MOST_THREADS = 256
# Tasks for each thread in a round. Rounds grow while they are quick, since each ends with a wait.
_FIRST_ROUND, _LONGEST_ROUND, _QUICK_ROUND_SECONDS = 8, 256, 0.02
# Calls this close together are taken for a loop, in which waking every helper pays.
_LOOP_SECONDS = 1e-3
# A pool that cannot start a thread keeps the request all the same, so it is not asked again soon.
_RETRY_SECONDS = 10

if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield
#: The address of a C function that lets another thread run, for kernels that wait.
PAUSE = ctypes.cast(_yield, ctypes.c_void_p).value or 0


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


def _affinity() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


class Work(NamedTuple):
    """A run of a kernel's tasks, as `_kernels.crew` describes, that lacks only its arrays."""

    task: Kernel
    tasks: int
    #: The size of the crew, and how many of its threads can be of use.
    threads: int
    seats: int
    #: How many threads it would keep busy for longer than it takes to wake one.
    lasting_seats: int
    scratch_bytes: int
    #: The tasks' context, given the address of the scratch memory and then those of the arrays.
    context: Callable[..., Sequence[int]]
    #: What the kernels know by address.
    held: object

    def run(self, *arrays: Array) -> None:
        scratch = np.empty(self.scratch_bytes, np.uint8)
        context = Words(self.context(address_of(scratch), *map(address_of, arrays)))
        if self.seats > 1:
            status = _crew(self.threads).run(self, context)
        else:
            statuses = (self.task.call(context.address, number, 0) for number in range(self.tasks))
            status = next(filter(None, statuses), 0)
        if status < 0:
            raise KernelFailure(status)


class Repeat:
    """Work as a `Launch`, whose arrays are the scratch memory and then the work's own."""

    def __init__(self, work: Work, arrays: int) -> None:
        self.work, self._crew = work, _crew(work.threads) if work.seats > 1 else None
        context = work.context(*(k << ARRAY_SHIFT for k in range(1, arrays + 2)))
        places = self._crew.places if self._crew else ()
        launch = Launch(work.task.address, work.tasks, work.seats, len(context), *places)
        self._words = Words((*launch, *context))
        is_short = work.tasks <= _FIRST_ROUND * work.seats and len(context) <= MOST_LAUNCH_WORDS
        #: 0 if the work is too long for one call.
        self.address = self._words.address if is_short else 0

    def suits(self, threads: int) -> bool:
        """A crew is replaced after a fork, or when many others have been used since."""
        return threads == self.work.threads and (not self._crew or self._crew is _crew(threads))


class _Crew:
    def __init__(self, threads: int) -> None:
        self._lead, self._assist = kernel("runtime.board.lead"), kernel("runtime.board.assist")
        self._board, self._is_awake = Words(Board(PAUSE)), Words([0] * (threads - 1))
        self._pool = ThreadPoolExecutor(threads - 1, thread_name_prefix="nd4jops")
        self._last_run = self._last_refusal = -math.inf
        self.places = self._lead.address, self._board.address, self._is_awake.address
        _crews.add(self)

    def run(self, work: Work, context: Words) -> int:
        first, size, seats, now = 0, _FIRST_ROUND, work.seats, time.perf_counter()
        while first < work.tasks:
            is_in_loop = now - self._last_run < _LOOP_SECONDS
            self._wake((seats if is_in_loop else min(seats, work.lasting_seats)) - 1)
            stop = min(first + size * seats, work.tasks)
            tasks = (work.task.address, context.address, first, stop, seats)
            status = self._lead.call(self._board.address, *tasks)
            self._last_run = time.perf_counter()
            if status:
                return status
            if self._last_run - now < _QUICK_ROUND_SECONDS:
                size = min(2 * size, _LONGEST_ROUND)
            first, now = stop, self._last_run
        return 0

    def disband(self) -> None:
        """After a fork: the helpers are gone, and launches must not count on them."""
        for helper in range(len(self._is_awake.values)):
            self._is_awake.values[helper] = 0

    def _wake(self, helpers: int) -> None:
        is_awake = self._is_awake.values
        for helper in range(helpers):
            if not is_awake[helper] and time.perf_counter() > self._last_refusal + _RETRY_SECONDS:
                is_awake[helper] = 1
                try:
                    self._pool.submit(self._help, helper, _affinity())
                except BaseException as error:
                    is_awake[helper] = 0
                    if not isinstance(error, RuntimeError):  # Python is exiting, or out of threads.
                        raise
                    self._last_refusal = time.perf_counter()

    def _help(self, helper: int, cpus: set[int]) -> None:
        with contextlib.suppress(AttributeError, OSError):
            os.sched_setaffinity(0, cpus)  # The caller's may have changed since this thread began.
        self._assist.call(self._board.address, self._is_awake.address + 8 * helper)


_crews: weakref.WeakSet[_Crew] = weakref.WeakSet()
_crew = functools.lru_cache(maxsize=8)(_Crew)


def _forget_crews() -> None:
    _crew.cache_clear()
    for crew in _crews:
        crew.disband()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_crews)
