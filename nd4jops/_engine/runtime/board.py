"""Threads that take numbered tasks from a board, with no Python between one task and the next.

A task is a kernel `task(context, number, seat)`. Tasks start in the order of their numbers, and no
two that run at once have the same seat. Any result but 0 stops new tasks: it is negative for a
failure, and 1 if the work is finished early.
"""

from collections.abc import Callable

from nd4jops._engine.runtime.records import (
    ARRAY_DATA_OFFSET,
    ARRAY_SHIFT,
    MOST_LAUNCH_WORDS,
    Board,
    Launch,
)
from nd4jops._engine.vectors import atomics
from nd4jops._engine.vectors.memory import call, record, routine, stack, stay_small, words

_board_at, _launch_at = record(Board._fields), record(Launch._fields)
_STATE, _INSIDE, _SEATED, _NEXT = (
    8 * Board._fields.index(name) for name in ("state", "inside", "seated", "next")
)
_BOARD_BYTES, _LAUNCH_BYTES = 8 * len(Board._fields), 8 * len(Launch._fields)
_CONTEXT_BYTES = 8 * MOST_LAUNCH_WORDS
_FREE, _HELD, _OPEN = range(3)

# How often a helper looks for more work before it sleeps: on an idle core, for under half
# a millisecond. Waking it takes longer than a whole call on 100,000 elements.
_PATIENCE = 300
# Python waits for helpers as it exits, so a daemon thread's calls must not keep them for ever.
_MOST_RUNS = 2000


@routine
def _take_tasks(at: int, seat: int) -> None:
    board = _board_at(at)
    while seat < board.seats and not board.status:
        number = atomics.add(at + _NEXT, 1)
        if number >= board.stop:
            break
        status = call(board.task, (board.context, number, seat))
        if status:
            board.status = status


def lead() -> Callable[..., int]:
    """Run tasks `first` to `stop`, with any helpers at the board.

    It returns the result that stopped them, or 0. By then no helper still runs one of its tasks.
    """

    def run(at: int, task: int, context: int, first: int, stop: int, seats: int) -> int:
        if atomics.claim(at + _STATE, _HELD) != _FREE:  # Another caller has the helpers.
            at = stack(_BOARD_BYTES)
            _board_at(at).inside = 0
        board = _board_at(at)
        board.task, board.context, board.next, board.stop = task, context, first, stop
        board.seats, board.seated, board.status = seats, 1, 0
        atomics.swap(at + _STATE, _OPEN)
        _take_tasks(at, 0)
        atomics.swap(at + _STATE, _HELD)
        atomics.wait_until(at + _INSIDE, 0, board.pause)
        status = board.status
        atomics.swap(at + _STATE, _FREE)
        return status

    return run


def assist() -> Callable[..., int]:
    """Help each run at the board until none has come for a while. Then clear `is_awake`."""

    def run(at: int, is_awake: int) -> int:
        board, idle, runs = _board_at(at), 0, 0
        while idle < _PATIENCE and runs < _MOST_RUNS:
            if atomics.read(at + _STATE) == _OPEN and board.seated < board.seats:
                atomics.add(at + _INSIDE, 1)
                if atomics.read(at + _STATE) == _OPEN:  # The leader waits only for those inside.
                    _take_tasks(at, atomics.add(at + _SEATED, 1))
                atomics.add(at + _INSIDE, -1)
                idle, runs = 0, runs + 1
            call(board.pause, ())
            idle += 1
        words(is_awake)[0] = 0
        return 0

    return run


def launch() -> Callable[..., int]:
    """Do a `Launch` on NumPy objects, and return 1; or 0, having done nothing, if a helper sleeps.

    Its tasks must never fail.
    """

    def run(at: int, first: int, second: int, third: int, fourth: int) -> int:
        stay_small()
        plan, context, arrays = (
            _launch_at(at),
            stack(_CONTEXT_BYTES),
            (first, second, third, fourth),
        )
        for helper in range(plan.seats - 1):
            if not words(plan.helpers)[helper]:
                return 0
        for w in range(plan.context_words):
            word = words(at + _LAUNCH_BYTES)[w]
            k = word >> ARRAY_SHIFT
            if k:
                word += words(arrays[k - 1] + ARRAY_DATA_OFFSET)[0] - (k << ARRAY_SHIFT)
            words(context)[w] = word
        if plan.seats > 1:
            call(plan.lead, (plan.board, plan.task, context, 0, plan.tasks, plan.seats))
        else:
            for number in range(plan.tasks):
                if call(plan.task, (context, number, 0)):
                    break
        return 1

    return run
