"""Run a driver's numbered tasks, on one thread or several.

The calling thread works too, so a call never waits for a busy pool.
"""

import functools
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from nd4jops._engine.runtime.bridge import builtin
from nd4jops._engine.runtime.operands import Operand
from nd4jops._engine.runtime.records import CONTEXT_BYTES, STACK_BYTES, Launch
from nd4jops._engine.runtime.threads import helpers_for, thread_count

#: `run(params, *arrays)` does the work, and gives a negative number if a kernel failed.
Runner: TypeAlias = Callable[..., int]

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
        self.helpers = helpers = helpers_for(self._count) if work.threads > 1 else None
        places = (helpers.lead.address, helpers.board.address) if helpers else (0, 0)
        size = CONTEXT_BYTES + 8 * (len(operands) + work.mark_words) + 64 + work.scratch_bytes
        self.memory_bytes = 0 if size <= STACK_BYTES else size
        record = Launch(
            work.task, work.tasks, work.threads, *places, work.job, length, is_row,
            len(operands), work.mark_words, is_on_stack=not self.memory_bytes,
        )  # fmt: skip
        origins = [word for one in operands for word in (one.source, one.offset, one.growth)]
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
        return status
