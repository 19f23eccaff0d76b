"""The templates of a user's index op.

A state is `(value, index, winner)`. The winner is the raw `(x,)` or `(x, y)`, which a merge needs.
A block's summary is the guessed state before it, the state after, and whether to trust a merge.
Each factory takes the number of words in a value, and the element type of each input.
"""

from collections.abc import Callable
from typing import Any

from numba import types

from nd4jops._engine.jit.watching import is_quick, is_trusted, may_call, settings_at
from nd4jops._engine.jit.words import (
    choose,
    from_stub,
    has_nan,
    operands,
    reader,
    word_tuple_type,
    write,
)
from nd4jops._engine.scan.contract import IS_STATE, SUMMARISE
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import (
    copy_words,
    inline,
    prefetch,
    same_words,
    stack,
    word_tuple,
    words,
)
from nd4jops._engine.vectors.movers import PREFETCH_DISTANCE

# Elements that are tested together. A winner among them costs a plain loop over all of them.
_STRIDE = 128

_update, _merge = from_stub("update", types.int64), from_stub("merge", types.int64)
_challenge = from_stub("challenge", types.UniTuple(types.boolean, 2))


def _parts(value_words: int, inputs: int) -> tuple[Any, Any, int]:
    """A reader of states, the stub's `op`, and the words in a state."""
    value, winner = word_tuple_type("f" * value_words), word_tuple_type("f" * inputs)
    read_state = reader(types.Tuple((value, types.int64, winner)))
    return (
        read_state,
        from_stub("op", types.Tuple((types.boolean, value))),
        value_words + 1 + inputs,
    )


def _steppers(op: Any) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Each gives the next value and index, and 1 if the op failed; with no branch, if it is quick.

    The second is faster, but needs a winner that lies before the element.
    """

    @inline
    def follow(takes: bool, keeps: bool, value: Any, index: int, element: Any, here: int) -> Any:
        is_valued, kept = op(element) if is_quick(()) or takes else (True, value)
        fails = not is_valued if takes else not keeps
        return choose(takes, kept, value), choose(takes, here, index), int(fails)

    def step(value: Any, index: int, element: Any, here: int, watch: int) -> Any:
        chosen = _update((value, index, element, here)) if may_call(watch, False) else -2
        return follow(chosen == here, chosen == index, value, index, element, here)

    def step_on(value: Any, index: int, element: Any, here: int) -> Any:
        takes, keeps = _challenge((value, index, element, here))
        return follow(takes, keeps, value, index, element, here)

    return inline(step), inline(step_on)


def along(is_scan: bool, value_words: int, *elements: str) -> Callable[..., int]:
    inputs, (read, _) = len(elements), operands(*elements)
    read_state, op, size = _parts(value_words, inputs)
    _, emit = operands(*["f8"] * value_words, "i8")
    input_row, output_row = word_tuple(inputs), word_tuple(value_words + 1)
    width, (_, step_on) = Element.parse(elements[0]).size, _steppers(op)

    @inline
    def is_quiet(at: Any, start: int, count: int, value: Any, index: int, position: int) -> bool:
        """Whether none of these elements would change a state.

        Few elements beat the winner so far. Testing each against the same state leaves no
        dependence between them, so the loop vectorises, and it is exact for any op.
        """
        changes = False
        for j in range(start, start + count):
            changes |= _update((value, index, read(at, j), position + j)) != index
        return not changes

    @inline
    def holds_nan(at: Any, count: int, watch: int) -> bool:
        nans = 0
        for j in range(count):
            nans += has_nan((read(at, j), op(read(at, j))[1])) if may_call(watch, True) else 1
        return nans > 0

    def kernel(address: int) -> int:
        run = run_at(address)
        state, summary, count, watch = run.state, run.summary, run.count, run.watch
        if not is_scan and summary:
            if run.mode == SUMMARISE:
                copy_words(summary, state, size)
            elif same_words(state, summary, size):  # The two runs are one from here on.
                copy_words(state, summary + 8 * size, size)
                return IS_STATE
        at, results = input_row(run.operands), output_row(run.operands + 8 * inputs)
        settings = settings_at(run.params)
        position, (value, index, winner) = run.position + settings.start, read_state(state, 8, 0)
        for start in range(0, count, _STRIDE):
            stop = min(start + _STRIDE, count)
            for line in range(0, _STRIDE * width, 64):
                for source in at:
                    prefetch(source + (start + PREFETCH_DISTANCE) * width + line)
            is_under_way = is_quick(()) and 0 <= index < position + start
            # After a recent winner, as in sorted data, the test would most likely be wasted.
            may_be_quiet = is_quick(()) and (index < 0 or index < position + start - _STRIDE)
            if may_be_quiet and is_quiet(at, start, stop - start, value, index, position):
                for j in range(start, stop if is_scan else start):
                    emit(results, j, (value, index))
                continue
            if is_under_way:
                new_value, new_index, failures = value, index, 0
                for j in range(start, stop):
                    new_value, new_index, fails = step_on(
                        new_value, new_index, read(at, j), position + j
                    )
                    failures |= fails
                    if is_scan:
                        emit(results, j, (new_value, new_index))
                if not failures:
                    value, index = new_value, new_index
                    continue
            for j in range(start, stop):
                element, here = read(at, j), position + j
                chosen = _update((value, index, element, here)) if may_call(watch, False) else -2
                is_ok, kept = op(element) if chosen == here else (chosen == index, value)
                if not is_ok:
                    if settings.failure:
                        write(settings.failure, 8, 0, (value, index, element, here))
                    return -1
                value, index = kept, chosen
                if is_scan:
                    emit(results, j, (value, index))
        if position <= index < position + count:
            winner = read(at, index - position)
        write(state, 8, 0, (value, index, winner))
        if not is_scan and run.mode == SUMMARISE:
            copy_words(summary + 8 * size, state, size)
            words(summary)[2 * size] = is_trusted(()) and not holds_nan(at, count, watch)
        return 0

    return kernel


def across(value_words: int, *elements: str) -> Callable[..., int]:
    """It only folds. Either the lanes are adjacent, or each lane's positions are."""
    inputs, (read, _) = len(elements), operands(*elements)
    (read_state, op, _), row_of = _parts(value_words, inputs), word_tuple(inputs)
    row_bytes, width, (step, step_on) = 8 * inputs, Element.parse(elements[0]).size, _steppers(op)

    @inline
    def place(run: Any, position: int, lane: int) -> Any:
        found, strides, lane_strides = stack(row_bytes), words(run.strides), words(run.lane_strides)
        for k in range(inputs):
            words(found)[k] = (
                words(run.operands)[k] + position * strides[k] + lane * lane_strides[k]
            )
        return row_of(found)

    @inline
    def take_rows(run: Any, rows: Any, start: int) -> int:
        """It vectorises. Several positions share the reading and writing of each state."""
        states, pitch, watch, failures = run.state, run.pitch, run.watch, 0
        for i in range(run.lanes):
            (value, index, _), here = read_state(states, pitch, i), start
            for at in rows:
                value, index, fails = step(value, index, read(at, i), here, watch)
                failures, here = failures | fails, here + 1
            write(states, pitch, i, (value, index))
            if not is_quick(()) and failures:
                break
        return failures

    @inline
    def take_lanes(run: Any, start: int) -> int:
        """For short rows, where gathering a vector of lanes would cost more than it saved."""
        states, pitch, watch, count, failures = run.state, run.pitch, run.watch, run.count, 0
        for i in range(run.lanes):
            (value, index, _), at = read_state(states, pitch, i), place(run, 0, i)
            for source in at:
                prefetch(source + PREFETCH_DISTANCE * width)
            done = 0
            while done < count and not (is_quick(()) and 0 <= index < start + done):
                value, index, fails = step(value, index, read(at, done), start + done, watch)
                if fails:
                    return 1
                done += 1
            for j in range(done, count * is_quick(())):
                value, index, fails = step_on(value, index, read(at, j), start + j)
                failures |= fails
            write(states, pitch, i, (value, index))
        return failures

    def kernel(address: int) -> int:
        run = run_at(address)
        states, pitch, lanes = run.state, run.pitch, run.lanes
        first, count, adjacent = run.position + settings_at(run.params).start, run.count, 0
        for k in range(inputs):
            adjacent += words(run.lane_strides)[k] == width
        if adjacent < inputs:
            if take_lanes(run, first):
                return -1
            count = 0
        fours = (count & -4) * is_quick(())
        for r in range(0, fours, 4):
            rows = (
                place(run, r, 0),
                place(run, r + 1, 0),
                place(run, r + 2, 0),
                place(run, r + 3, 0),
            )
            if take_rows(run, rows, first + r):
                return -1
        for r in range(fours, count):
            if take_rows(run, (place(run, r, 0),), first + r):
                return -1
        for i in range(lanes * settings_at(run.params).keeps_winners):
            value, index, _ = read_state(states, pitch, i)
            if first <= index < first + run.count:
                write(states, pitch, i, (value, index, read(place(run, index - first, i), 0)))
        return 0

    return kernel


def _merger(value_words: int, inputs: int) -> Callable[..., bool]:
    read_state, _, size = _parts(value_words, inputs)

    def merge(left_at: int, right_at: int, watch: int) -> bool:
        """Leave the winner on the left. False if the op failed."""
        left, right = read_state(left_at, 8, 0), read_state(right_at, 8, 0)
        chosen = right[1]
        if left[1] >= 0 and may_call(watch, True):
            chosen = _merge((left[0], left[1], right))
        if chosen == right[1]:
            copy_words(left_at, right_at, size)
        return chosen == right[1] or chosen == left[1]

    return inline(merge)


def advance(value_words: int, inputs: int) -> Callable[..., int]:
    merge, (read_state, _, size) = _merger(value_words, inputs), _parts(value_words, inputs)

    def kernel(address: int) -> int:
        run = run_at(address)
        state, before, after = run.state, run.summary, run.summary + 8 * size
        if same_words(state, before, size):
            copy_words(state, after, size)
            return IS_STATE
        is_sound = words(before)[2 * size] != 0 and not has_nan(read_state(state, 8, 0))
        if words(after)[value_words] != words(before)[value_words]:
            is_sound &= merge(state, after, run.watch)
        return IS_STATE if is_sound else 1

    return kernel


def merge_states(value_words: int, inputs: int) -> Callable[..., int]:
    """A fold along, whose inputs are the words of a later chunk's state. It has one position."""
    merge, size = _merger(value_words, inputs), value_words + 1 + inputs
    state_bytes = 8 * size

    def kernel(address: int) -> int:
        run, right = run_at(address), stack(state_bytes)
        for w in range(size):
            words(right)[w] = words(words(run.operands)[w])[0]
        return 0 if words(right)[value_words] < 0 or merge(run.state, right, run.watch) else -1

    return kernel
