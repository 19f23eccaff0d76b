"""The board, from which threads take numbered tasks with no Python between one and the next.

A task is a kernel `task(context, number, thread)`. Tasks start in the order of their numbers, and
no two that run at once have the same `thread`. Any result but 0 stops new tasks: it is negative
for a failure, and 1 if the work is finished early.
"""

from collections.abc import Callable

from nd4jops._engine.runtime.records import Board
from nd4jops._engine.runtime.signals import is_interrupted, pause
from nd4jops._engine.vectors import atomics
from nd4jops._engine.vectors.memory import call, record, routine, stack, words

_board_at = record(Board._fields)
_STATE, _INSIDE, _JOINED, _NEXT = (
    8 * Board._fields.index(name) for name in ("state", "inside", "joined", "next")
)
_BOARD_BYTES = 8 * len(Board._fields)
# The board has no owner; or a caller is writing it or waiting for helpers; or helpers may join.
_FREE, _HELD, _OPEN = range(3)

# How often a helper looks for more work before it sleeps: on an idle core, for under half
# a millisecond. Waking it takes longer than a whole call on 100,000 elements.
_PATIENCE, _GRACE = 400, 100
# Python waits for helpers as it exits, so a daemon thread's calls must not keep them for ever.
_MOST_RUNS = 2000


@routine
def _take_tasks(at: int, thread: int) -> None:
    board = _board_at(at)
    while thread < board.threads and not board.status:
        number = atomics.add(at + _NEXT, 1)
        if number >= board.stop:
            break
        status = call(board.task, (board.context, number, thread)) or is_interrupted(board.context)
        if status:
            board.status = status


def lead() -> Callable[..., int]:
    """Run the tasks below `stop`, with any helpers at the board.

    It returns the result that stopped them, or 0. By then no helper still runs one of its tasks.
    """

    def run(at: int, task: int, context: int, stop: int, threads: int) -> int:
        if atomics.claim(at + _STATE, _HELD) != _FREE:  # Another caller has the helpers.
            at = stack(_BOARD_BYTES)
            _board_at(at).inside = 0
        board = _board_at(at)
        board.task, board.context, board.next, board.stop = task, context, 0, stop
        board.threads, board.joined, board.status = threads, 1, 0
        atomics.swap(at + _STATE, _OPEN)
        _take_tasks(at, 0)
        atomics.swap(at + _STATE, _HELD)
        while atomics.read(at + _INSIDE):
            pause(context)
        status = board.status
        atomics.swap(at + _STATE, _FREE)
        return status

    return run


def assist() -> Callable[..., int]:
    """Help each run at the board until none has come for a while."""

    def run(at: int, is_awake: int) -> int:
        board, idle, runs = _board_at(at), 0, 0
        while idle < _PATIENCE and runs < _MOST_RUNS:
            if atomics.read(at + _STATE) == _OPEN and board.joined < board.threads:
                atomics.add(at + _INSIDE, 1)
                if atomics.read(at + _STATE) == _OPEN:  # The leader waits only for those inside.
                    _take_tasks(at, atomics.add(at + _JOINED, 1))
                atomics.add(at + _INSIDE, -1)
                idle, runs = 0, runs + 1
            call(board.pause, ())
            idle += 1
            # Report being asleep a little early, to serve a caller that has just seen us awake.
            if idle == _PATIENCE - _GRACE:
                words(is_awake)[0] = 0
        words(is_awake)[0] = 0
        return 0

    return run
