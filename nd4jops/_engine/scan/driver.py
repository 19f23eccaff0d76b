"""A walk as tasks for `crew`: each is one piece of the positions, for one batch of the groups.

Where slices are in several pieces, a few batches are under way at once, each in a *slot* that holds
its carry, and the pieces of a slot take turns. In a *relay* a piece is first summarised, so that
its turn only passes the carry on. It is scanned afterwards, while it is still in the cache.
"""

from collections.abc import Callable

from nd4jops._engine.runtime.records import Tasks, WalkContext
from nd4jops._engine.vectors import atomics
from nd4jops._engine.vectors.memory import call, copy_words, record, stay_small

_tasks_at, _context_at = record(Tasks._fields), record(WalkContext._fields)
_CONTEXT_BYTES = 8 * len(WalkContext._fields)


def task() -> Callable[..., int]:
    def run(context_address: int, number: int, seat: int) -> int:
        stay_small()
        context = _context_at(context_address)
        tasks = _tasks_at(context.tasks)
        slots, pieces, size = tasks.slots, tasks.pieces, tasks.state_bytes
        slot, turn = number % slots, number // slots
        first = (turn // pieces * slots + slot) * tasks.batch
        if first >= tasks.groups:
            return 0
        start = turn % pieces * tasks.piece
        stop = min(start + tasks.piece, tasks.length)
        work = (first, min(first + tasks.batch, tasks.groups), start, stop)

        memory, turns = (context.memory + 63) & -64, context_address + _CONTEXT_BYTES
        carry, scratch = memory + slot * size, memory + slots * size + seat * tasks.seat_bytes
        common = (tasks.job, turns + 8 * slots, scratch, scratch + tasks.planes_offset)
        states = scratch + tasks.states_offset
        if pieces == 1:
            return call(tasks.walk, (*common, states, 0, *work, 0))

        # The first piece has its carry already, and a scan's last passes nothing on. A summary
        # starts from a state that the plain loop never has, so its failure proves nothing: the
        # piece is then run from its carry.
        summaries, is_last = states + size, stop == tasks.length
        is_wanted = start > 0 and not (is_last and (tasks.is_ragged or not tasks.final))
        has_summary = False
        if tasks.relay and is_wanted:
            has_summary = call(tasks.relay, (*common, 0, summaries, *work, 1)) >= 0
        runs_later = tasks.relay and not tasks.final and (has_summary or is_last)

        atomics.wait_until(turns + 8 * slot, turn, context.pause)
        status = context.failure
        if runs_later:
            copy_words(states, carry, size // 8)
        if status == 0 and has_summary:
            status = call(tasks.relay, (*common, carry, summaries, *work, 1))
            if status == 0 and tasks.final and is_last:  # This only stores the result.
                status = call(tasks.walk, (*common, carry, 0, work[0], work[1], stop, stop, 0))
        elif status == 0 and not runs_later:
            status = call(tasks.walk, (*common, carry, 0, *work, 0))
        if status < 0:
            context.failure = status
        atomics.add(turns + 8 * slot, 1)
        if status == 0 and runs_later:
            return call(tasks.walk, (*common, states, summaries * has_summary, *work, 0))
        return status

    return run
