"""Run a driver's numbered tasks, on one thread or several.

The calling thread works too, so a call never waits for a busy pool. It returns to Python between
rounds of tasks, where it sees Ctrl-C and no helper is left using the caller's arrays.
"""

import functools
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._engine.runtime.bridge import builtin
from nd4jops._engine.runtime.operands import Operand
from nd4jops._engine.runtime.records import CONTEXT_BYTES, STACK_BYTES, Launch
from nd4jops._engine.runtime.threads import PAUSE, Helpers, helpers_for, thread_count

#: `run(params, *arrays)` does the work, and returns a negative number if a kernel failed.
Runner: TypeAlias = Callable[..., int]

# Tasks for each thread in a round. Rounds grow while they are quick, since each ends with a wait.
_FIRST_ROUND, _LONGEST_ROUND, _QUICK_ROUND_SECONDS = 8, 256, 0.02
_BYTE = np.dtype(np.uint8)


class Work(NamedTuple):
    """A job, cut into tasks. `board.py` says what a task is."""

    #: The addresses of the driver's kernel and of its job.
    task: int
    job: int
    tasks: int
    #: How many threads can be of use, and how many would be busy for longer than waking one takes.
    threads: int
    lasting_threads: int
    mark_words: int
    scratch_bytes: int
    #: What the kernels know only by address, and so must be kept alive.
    held: object


def runner(
    plan: Callable[[int], Work],
    operands: Sequence[Operand],
    length: int,
    threads: int | None,
    is_row: bool = False,
) -> Runner:
    """`plan` gives the work for a count of threads. `length` is that of a slice."""
    prepare = functools.partial(_Launch, plan, operands, length, is_row)
    launch = prepare(1 if is_row else threads)
    if is_row or threads == 1:
        return launch.run if launch.memory_bytes else launch.enter

    def run(*arguments: object) -> int:
        nonlocal launch
        # Looking up the count of threads is slow, and so waits until a helper has gone to sleep.
        if not (launch.helpers and launch.helpers.are_awake(launch.work.threads)):
            if not launch.is_current(threads):
                launch = prepare(threads)
            launch.wake()
        return launch.run(*arguments)

    return run


class _Launch:
    def __init__(
        self, plan: Callable[[int], Work], operands: Sequence[Operand],
        length: int, is_row: bool, most: int | None,
    ) -> None:  # fmt: skip
        self._count = thread_count(most)
        self.work = work = plan(self._count)
        self._first_round = min(work.tasks, _FIRST_ROUND * work.threads)
        is_short = self._first_round == work.tasks
        self.helpers: Helpers | None = None
        places = 0, 0
        if work.threads > 1 or not is_short:
            self.helpers = helpers_for(self._count)
            places = self.helpers.lead.address, self.helpers.board.address
        size = CONTEXT_BYTES + 8 * (len(operands) + work.mark_words) + 64 + work.scratch_bytes
        self.memory_bytes = 0 if is_short and size <= STACK_BYTES else size
        record = Launch(
            PAUSE, work.task, self._first_round, work.threads, *places, work.job, length, is_row,
            len(operands), work.mark_words, is_on_stack=not self.memory_bytes,
        )  # fmt: skip
        origins = [word for one in operands for word in (one.source, one.offset, one.growth)]
        #: It runs the first round.
        self.enter: Runner = builtin("launch", [*record, *origins], held=work)

    def is_current(self, most: int | None) -> bool:
        """Helpers are replaced after a fork, or when many other counts have been used since."""
        count = thread_count(most)
        return count == self._count and (not self.helpers or self.helpers is helpers_for(count))

    def wake(self) -> None:
        if self.helpers:
            self.helpers.wake(self.work.threads, self.work.lasting_threads)

    def run(self, *arguments: object) -> int:
        context = np.empty(self.memory_bytes, _BYTE) if self.memory_bytes else None
        status = self.enter(*arguments, context)
        if self.helpers:
            self.helpers.last_run = time.perf_counter()
            if context is not None and not status and self._first_round < self.work.tasks:
                return self._later_rounds(self.helpers, context)
        return status

    def _later_rounds(self, helpers: Helpers, context: Array) -> int:
        work, first, size, status = self.work, self._first_round, 2 * _FIRST_ROUND, 0
        while first < work.tasks and not status:
            began, stop = time.perf_counter(), min(first + size * work.threads, work.tasks)
            helpers.wake(work.threads, work.threads)
            tasks = work.task, context.ctypes.data, first, stop, work.threads
            status = helpers.lead.call(helpers.board.address, *tasks)
            first, helpers.last_run = stop, time.perf_counter()
            if helpers.last_run - began < _QUICK_ROUND_SECONDS:
                size = min(2 * size, _LONGEST_ROUND)
        return status
