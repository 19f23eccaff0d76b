"""Split a slice for a user's code, which need not be associative, and still give the loop's answer.

The pieces run side by side, each from a *guess* of its carry. The *truth* follows from piece to
piece, and a run is kept only from the point where it has the truth's bits. What lies before that is
repeated from the truth. So no answer rests on a guess. There are two ways to guess:

- By *meeting*, a piece starts from the latest truth, however old. A run that forgets its start, as
  a fill or a decay does, soon meets the true one. This takes one pass, and only scans try it.
- By *merging*, a guess goes ahead of the truth, moved by each piece's summaries. That is right
  wherever regrouping is exact, as in a sum of integers.

When one way fails, the next pieces try the other. Where too many runs are repeated, one thread
takes all the rest of the slice.
"""

from typing import Any

from nd4jops._engine.runtime.signals import context_at, is_interrupted, wait_for_turn, watch_at
from nd4jops._engine.scan.contract import ADVANCE, SCAN, SUMMARISE, Chain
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
# Runs may meet only once a long product has died away, so one piece in this many may miss too.
_PIECES_PER_MISS = 64


@inline
def _guess(
    job: Any, request: int, group_at: int, piece: Any, mode: int, states: int, summaries: int
) -> int:
    """A failure here proves nothing, since the plain loop may never have these states."""
    watch = watch_at(run_at(request).watch)
    watch.is_guessing = 1
    worked = take_piece(job, request, group_at, piece, mode, states, summaries)
    watch.is_guessing, watch.patience = job.is_guess, 0
    return worked


@inline
def _settle(job: Any, address: int, places: Any, piece: Any, status: int) -> None:
    """Pass the truth on."""
    context, (group_at, truth, marks) = context_at(address), places
    if status < 0:
        context.status = status
    elif piece[2] == context.length:
        store_finals(job, group_at, truth, piece[0])
    atomics.add(marks + _SETTLED, 1)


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
def _meet(job: Any, address: int, request: int, places: Any, piece: Any, turn: int) -> int:
    """The guessed run notes its state before each block, in the place of the summaries."""
    stay_small()
    (group_at, truth, marks), (lanes, start, stop) = places, piece
    states, notes = group_at + job.states_offset, group_at + job.summaries_offset
    chain, size, block, guessed = _chain_at(marks), lanes * job.state_size, job.block, 0
    copy_words(states, truth, size)
    atomics.add(marks + _GUESSED, 1)
    for at in range(start, stop, block):
        copy_words(notes + (at - start) // block * 8 * size, states, size)
        guessed = _guess(
            job, request, group_at, (lanes, at, min(at + block, stop)), SCAN, states, 0
        )
        if guessed < 0:
            break

    wait_for_turn(marks + _SETTLED, turn, address)
    status, at = context_at(address).status, start
    while at < stop and status >= 0:
        if guessed >= 0 and same_words(notes + (at - start) // block * 8 * size, truth, size):
            copy_words(truth, states, size)
            break
        part, at = (lanes, at, min(at + block, stop)), at + block
        status = take_piece(job, request, group_at, part, SCAN, truth, 0)
    if 4 * (at - start) > 3 * (stop - start):
        chain.is_lost = chain.merges = 1
        chain.misses, chain.delays = chain.misses + 1, chain.delays + 1
    return status


@routine
def _merge(job: Any, address: int, request: int, places: Any, piece: Any, turn: int) -> int:
    stay_small()
    (group_at, truth, marks), (lanes, start, stop) = places, piece
    states, summaries = group_at + job.states_offset, group_at + job.summaries_offset
    chain, guess, size = _chain_at(marks), truth + job.state_bytes, lanes * job.state_size
    # The guesses at this piece's two cuts.
    left, right = states + job.state_bytes, states + 2 * job.state_bytes
    copy_words(left, guess, size)
    doubtful = _guess(job, request, group_at, piece, ADVANCE, guess, summaries)
    copy_words(right, guess, size)
    atomics.add(marks + _GUESSED, 1)

    status, is_run = 0, doubtful != 0 or job.mode == SCAN
    copy_words(states, left if is_run else right, size)
    if is_run:
        status = _guess(job, request, group_at, piece, job.mode, states, summaries)

    wait_for_turn(marks + _SETTLED, turn, address)
    if context_at(address).status:
        return context_at(address).status
    was_right = same_words(left, truth, size)
    if was_right and status >= 0:
        copy_words(truth, states, size)
    else:
        summaries = 0 if job.meets else summaries  # They would only slow such a scan down.
        status = take_piece(job, request, group_at, piece, job.mode, truth, summaries)
    if not same_words(right, truth, size):
        chain.is_lost = 1
        chain.delays += 2 * status * job.block > lanes * (stop - start)
        if was_right:  # Otherwise an earlier piece is to blame.
            chain.misses, chain.merges = chain.misses + 1, 0
    return status


@routine
def guess_and_verify(
    job: Any, request: int, places: Any, piece: Any, turn: int, thread: int
) -> int:
    stay_small()
    address, (group_at, truth, marks) = watch_at(run_at(request).watch).context, places
    context, chain, (lanes, start, stop) = context_at(address), _chain_at(marks), piece
    states, summaries = group_at + job.states_offset, group_at + job.summaries_offset
    guess, size = truth + job.state_bytes, lanes * job.state_size
    if atomics.read(marks + _GUESSED) > turn:
        return 0

    meets, can_guess = job.meets and not chain.merges, start > 0
    if can_guess and not meets:
        # An index op's winner seldom changes, so the latest truth is likely to be this piece's.
        if job.peeks and atomics.read(marks + _SETTLED) > 0:
            copy_words(states, truth, size)
        else:
            start_states(job, context.params, group_at, states, lanes)
        can_guess = _guess(job, request, group_at, piece, SUMMARISE, states, summaries) >= 0

    wait_for_turn(marks + _GUESSED, turn, address)
    if atomics.read(marks + _GUESSED) > turn:
        return 0
    if chain.is_lost or not can_guess:
        # No other piece is writing outputs after this wait, until this one passes the guess on.
        wait_for_turn(marks + _SETTLED, turn, address)
        done, status = turn % job.pieces, context.status
        if start == 0:
            start_states(job, context.params, group_at, truth, lanes)
            chain.misses = chain.delays = 0
        most = _MOST_MISSES + job.meets * job.pieces // _PIECES_PER_MISS
        chain.is_lost = chain.misses >= most and 3 * chain.delays >= done
        if chain.is_lost and thread == 0 and status == 0:  # A helper sleeps, but the caller spins.
            return _take_the_rest(job, address, request, places, piece, turn - done + job.pieces)
        if chain.is_lost or not can_guess:
            status = status or take_piece(job, request, group_at, piece, job.mode, truth, 0)
            copy_words(guess, truth, size)
            _settle(job, address, places, piece, status)
            atomics.add(marks + _GUESSED, 1)
            return status
        copy_words(guess, truth, size)

    if meets:
        status = _meet(job, address, request, places, piece, turn)
    else:
        status = _merge(job, address, request, places, piece, turn)
    _settle(job, address, places, piece, status)
    if job.mode == SCAN:
        claim_pages(job, request, group_at, start, stop)
    return status
