"""Split a slice for a user's code, which need not be associative, and still give the loop's answer.

Two carries go from piece to piece. The *guess* goes ahead, moved by summaries alone, so that the
pieces can run side by side, each from its guess. The *truth* follows. A piece's run is kept only if
its guess has the bits of the truth, and is otherwise repeated from the truth. So no answer rests on
a summary. Where too many runs are repeated, one thread takes all the rest of the slice.
"""

from typing import Any

from nd4jops._engine.runtime.signals import context_at, is_interrupted, wait_for_turn, watch_at
from nd4jops._engine.scan.contract import ADVANCE, GAVE_UP, MISSED, SCAN, SUMMARISE, Chain
from nd4jops._engine.scan.pieces import claim_pages, start_states, store_finals, take_piece
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.vectors import atomics
from nd4jops._engine.vectors.memory import (
    copy_words,
    inline,
    record,
    routine,
    same_words,
    stay_small,
)

_chain_at = record(Chain._fields)
_GUESSED, _SETTLED = (8 * Chain._fields.index(name) for name in ("guessed", "settled"))
# Splitting is given up after this many misses, if they have delayed a third of the pieces.
_MOST_MISSES = 3


@inline
def _guess(job: Any, request: int, group_at: int, piece: Any, mode: int, states: int) -> int:
    """A failure here proves nothing, since the plain loop may never have these states."""
    watch, summaries = watch_at(run_at(request).watch), group_at + job.summaries_offset
    watch.is_guessing = 1
    worked = take_piece(job, request, group_at, piece, mode, states, summaries)
    watch.is_guessing, watch.patience = job.is_guess, 0
    return worked


@inline
def _settle(job: Any, address: int, places: Any, piece: Any, status: int) -> int:
    """Pass the truth on."""
    context, (group_at, truth, marks) = context_at(address), places
    if status < 0:
        context.status = status
    elif piece[2] == context.length:
        store_finals(job, group_at, truth, piece[0])
    atomics.add(marks + _SETTLED, 1)
    return status


@inline
def _take_the_rest(job: Any, address: int, request: int, places: Any, piece: Any, end: int) -> int:
    """`end` is the next slice's first turn. The other pieces see it, and leave."""
    context, (group_at, truth, marks), (lanes, first, _) = context_at(address), places, piece
    states = group_at + job.states_offset
    copy_words(states, truth, lanes * job.state_size)
    atomics.swap(marks + _GUESSED, end)
    atomics.swap(marks + _SETTLED, end)
    for start in range(first, context.length, job.piece):
        piece = lanes, start, min(start + job.piece, context.length)
        status = take_piece(job, request, group_at, piece, job.mode, states, 0)
        if status < 0 or is_interrupted(address):
            return -1
    store_finals(job, group_at, states, lanes)
    return 0


@routine
def guess_and_verify(
    job: Any, request: int, places: Any, piece: Any, turn: int, thread: int
) -> int:
    stay_small()
    address, (group_at, truth, marks) = watch_at(run_at(request).watch).context, places
    context, chain, (lanes, start, stop) = context_at(address), _chain_at(marks), piece
    guess, states, size = truth + job.state_bytes, group_at + job.states_offset, job.state_size
    # The guesses at this piece's two cuts.
    left, right, size = states + job.state_bytes, states + 2 * job.state_bytes, lanes * size
    if atomics.read(marks + _GUESSED) > turn:
        return 0

    is_summarised = False
    if start > 0:
        # An index op's winner seldom changes, so the latest truth is likely to be this piece's.
        if job.peeks and atomics.read(marks + _SETTLED) > 0:
            copy_words(states, truth, size)
        else:
            start_states(job, context.params, group_at, states, lanes)
        is_summarised = _guess(job, request, group_at, piece, SUMMARISE, states) >= 0

    wait_for_turn(marks + _GUESSED, turn, address)
    if atomics.read(marks + _GUESSED) > turn:
        return 0
    if chain.is_lost or not is_summarised:
        # No other piece is writing outputs after this wait, until this one passes the guess on.
        wait_for_turn(marks + _SETTLED, turn, address)
        done, status = turn % job.pieces, context.status
        if start == 0:
            start_states(job, context.params, group_at, truth, lanes)
            chain.misses = chain.delays = 0
        chain.is_lost = chain.misses >= _MOST_MISSES and 3 * chain.delays >= done
        if chain.is_lost:
            context.outcome = GAVE_UP
            if thread == 0 and status == 0:  # A helper would sleep, but the caller would spin.
                end = turn - done + job.pieces
                return _take_the_rest(job, address, request, places, piece, end)
        if chain.is_lost or not is_summarised:
            status = status or take_piece(job, request, group_at, piece, job.mode, truth, 0)
            copy_words(guess, truth, size)
            _settle(job, address, places, piece, status)
            atomics.add(marks + _GUESSED, 1)
            return status
        copy_words(guess, truth, size)

    copy_words(left, guess, size)
    doubtful = _guess(job, request, group_at, piece, ADVANCE, guess)
    copy_words(right, guess, size)
    atomics.add(marks + _GUESSED, 1)

    status, is_run = 0, doubtful != 0 or job.mode == SCAN
    copy_words(states, left if is_run else right, size)
    if is_run:
        status = _guess(job, request, group_at, piece, job.mode, states)
        if job.mode == SCAN:
            claim_pages(job, request, group_at, start, stop)

    wait_for_turn(marks + _SETTLED, turn, address)
    if context.status:
        return _settle(job, address, places, piece, context.status)
    was_right = same_words(left, truth, size)
    if was_right and status >= 0:
        copy_words(truth, states, size)
    else:
        summaries = group_at + job.summaries_offset
        status = take_piece(job, request, group_at, piece, job.mode, truth, summaries)
    if not same_words(right, truth, size):
        chain.is_lost = 1
        chain.delays += 2 * status * job.block > lanes * (stop - start)
        if was_right:  # Otherwise an earlier piece is to blame.
            chain.misses += 1
            context.outcome = max(context.outcome, MISSED)
    return _settle(job, address, places, piece, status)
