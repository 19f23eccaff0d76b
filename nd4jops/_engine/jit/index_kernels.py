"""The templates of a user's index op.

A state is `(value, index, winner)`. The winner is the raw `(x,)` or `(x, y)`, which a merge needs.
A block's summary is the guessed state before it, the state after, and whether to trust a merge.
Each factory takes the number of words in a value, and the element type of each input.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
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
from nd4jops._engine.scan.group_kernels import ask_ahead, table_kernel
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import (
    copy_words,
    inline,
    prefetch,
    rarely,
    same_words,
    stack,
    word_tuple,
    words,
)
from nd4jops._engine.vectors.simd import WIDTH, convert, form, store
from nd4jops._engine.vectors.transpose import strip_reader

# Elements that are tested together. A winner among them costs a plain loop over all of them.
_STRIDE = 128
_BYTES_AHEAD = 2048
# Lanes that are not adjacent in memory are copied side by side, this many at a time.
_GATHERED_LANES = 64

_update, _merge = from_stub("update", types.int64), from_stub("merge", types.int64)
_challenge = from_stub("challenge", types.UniTuple(types.boolean, 2))


def _parts(value_words: int, inputs: int) -> tuple[Any, Any, int]:
    """A reader of states, the stub's `op`, and the words in a state."""
    value, winner = word_tuple_type("f" * value_words), word_tuple_type("f" * inputs)
    read_state = reader(types.Tuple((value, types.int64, winner)))
    op = from_stub("op", types.Tuple((types.boolean, value)))
    return read_state, op, value_words + 1 + inputs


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


def along(is_scan: bool, mask: str, value_words: int, *elements: str) -> Callable[..., int]:
    """`mask` is the element type of a mask that comes after the inputs, or else empty."""
    inputs, (read, _) = len(elements), operands(*elements)
    is_masked, (read_flag, _) = bool(mask), operands(mask or "b1")
    read_state, op, size = _parts(value_words, inputs)
    _, emit = operands(*["f8"] * value_words, "i8")
    input_row, output_row = word_tuple(inputs), word_tuple(value_words + 1)
    width, (_, step_on) = Element.parse(elements[0]).size, _steppers(op)

    @inline
    def is_present(flags: int, j: int) -> bool:
        return read_flag((flags,), j)[0] != 0 if is_masked else True

    @inline
    def is_quiet(at: Any, flags: int, start: int, stop: int, state: Any, position: int) -> bool:
        """Whether none of these elements would change a state.

        Few elements beat the winner so far. Testing each against the same state leaves no
        dependence between them, so the loop vectorises, and it is exact for any op.
        """
        changes, (value, index) = False, state
        for j in range(start, stop):
            chosen = _update((value, index, read(at, j), position + j))
            changes |= (chosen != index) & is_present(flags, j)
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
            elif same_words(state, summary, size):
                # The summary was made from this very state, so it holds this run's result.
                copy_words(state, summary + 8 * size, size)
                return IS_STATE
        at, results = input_row(run.operands), output_row(run.operands + 8 * (inputs + is_masked))
        flags, settings = words(run.operands)[inputs], settings_at(run.params)
        position, (value, index, winner) = run.position + settings.start, read_state(state, 8, 0)
        for start in range(0, count, _STRIDE):
            stop = min(start + _STRIDE, count)
            for line in range(0, _STRIDE * width, 64):
                for source in at:
                    prefetch(source + start * width + _BYTES_AHEAD + line)
            is_under_way = is_quick(()) and 0 <= index < position + start
            # After a recent winner, as in sorted data, the test would most likely be wasted.
            may_be_quiet = is_quick(()) and (index < 0 or index < position + start - _STRIDE)
            if may_be_quiet and is_quiet(at, flags, start, stop, (value, index), position):
                for j in range(start, stop if is_scan else start):
                    emit(results, j, (value, index))
                continue
            if is_under_way:
                new_value, new_index, failures = value, index, 0
                for j in range(start, stop):
                    if is_present(flags, j):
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
                if is_present(flags, j):
                    element, here, chosen = read(at, j), position + j, -2
                    if may_call(watch, False):
                        chosen = _update((value, index, element, here))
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


def by_group(is_scan: bool, value_words: int, *elements: str) -> Callable[..., int]:
    """A state has no winner's elements, since no two are merged."""
    inputs, (read, _) = len(elements), operands(*elements)
    read_state = reader(types.Tuple((word_tuple_type("f" * value_words), types.int64)))
    _, op, _ = _parts(value_words, inputs)
    _, put = operands(*["f8"] * value_words, "i8")
    input_row, output_row = word_tuple(inputs), word_tuple(value_words + 1)
    width = Element.parse(elements[0]).size

    def begin(run: Any, memory: int) -> Any:
        at, settings = input_row(run.operands), settings_at(run.params)
        results = output_row(run.operands + 8 * (inputs + 3))
        return at, results, run.position + settings.start, run.watch, settings.failure

    def ahead(it: Any, start: int, stop: int) -> None:
        for source in it[0]:
            ask_ahead(source, width, start)

    @inline
    def step(it: Any, j: int, row: int, is_under_way: bool) -> bool:
        (at, _, position, watch, failure), (value, index) = it, read_state(row, 8, 0)
        element, here = read(at, j), position + j
        if is_under_way:
            takes, keeps = _challenge((value, index, element, here))
        else:
            chosen = _update((value, index, element, here)) if may_call(watch, False) else -2
            takes, keeps = chosen == here, chosen == index and chosen != here
        if not rarely(not keeps):
            return True
        is_ok, kept = op(element) if takes else (False, value)
        if is_ok:
            write(row, 8, 0, (kept, here))
        elif failure:
            write(failure, 8, 0, (value, index, element, here))
        return is_ok

    def has_winner(it: Any, row: int) -> bool:
        return is_quick(()) and 0 <= words(row)[value_words] < it[2]

    def take(it: Any, j: int, row: int) -> bool:
        is_first = rarely(np.uint64(words(row)[value_words]) >= np.uint64(it[2] + j))
        return step(it, j, row, False) if is_first or not is_quick(()) else step(it, j, row, True)

    def emit(it: Any, j: int, row: int) -> None:
        put(it[1], j, read_state(row, 8, 0))

    shortcut = has_winner, lambda it, j, row: step(it, j, row, True)
    return table_kernel(value_words + 1, begin, ahead, take, emit if is_scan else None, shortcut)


@inline
def _window(position: int, count: int) -> int:
    """The first of the four positions that are gathered with this one. The last four overlap."""
    return max(min(position & -4, count - 4), 0)


def across(value_words: int, *elements: str) -> Callable[..., int]:
    """It only folds. Up to four positions at a time share the reading and writing of a state."""
    inputs, (read, _) = len(elements), operands(*elements)
    read_one, write_one = operands(elements[0])
    (read_state, op, _), row_of = _parts(value_words, inputs), word_tuple(inputs)
    row_bytes, width, (step, step_on) = 8 * inputs, Element.parse(elements[0]).size, _steppers(op)
    read_columns, numbers = strip_reader(Element.parse(elements[0])), form(elements[0], WIDTH)
    line_bytes = _GATHERED_LANES * width
    gathered_bytes = 4 * inputs * line_bytes

    @inline
    def place(run: Any, position: int, lane: int) -> Any:
        found, strides, lane_strides = stack(row_bytes), words(run.strides), words(run.lane_strides)
        for k in range(inputs):
            words(found)[k] = (
                words(run.operands)[k] + position * strides[k] + lane * lane_strides[k]
            )
        return row_of(found)

    @inline
    def row_at(run: Any, position: int, gathered: int) -> Any:
        found, row = stack(row_bytes), position - _window(position, run.count)
        for k in range(inputs):
            words(found)[k] = gathered + (4 * k + row) * line_bytes
        return row_of(found) if gathered else place(run, position, 0)

    @inline
    def gather(run: Any, position: int, lane: int, lanes: int, gathered: int) -> None:
        """Make the lanes adjacent, at up to four positions."""
        sources, rows = place(run, _window(position, run.count), lane), min(run.count, 4)
        for k in range(inputs):
            by, lane_by = words(run.strides)[k], words(run.lane_strides)[k]
            source, target = sources[k], gathered + 4 * k * line_bytes
            turned = lanes & -WIDTH if by == width and rows == 4 else 0
            # Each window asks for as much of the next lanes' memory as it reads of these.
            ahead = source + _GATHERED_LANES * lane_by + position * line_bytes
            for i in range(0, turned, WIDTH):
                for line in range(0, 4 * WIDTH * width, 64):
                    prefetch(ahead + 4 * i * width + line)
                for row, column in enumerate(read_columns(source + i * lane_by, lane_by)):
                    store(target + row * line_bytes + i * width, convert(numbers, column))
            for row in range(rows):
                for i in range(turned, lanes):
                    element = read_one((source + row * by + i * lane_by,), 0)
                    write_one((target + row * line_bytes,), i, element)

    @inline
    def take_row(run: Any, states: int, lanes: int, at: Any, here: int) -> tuple[int, bool]:
        """Gives 1 if the op failed, and whether every lane may go on by `take_rows_on`."""
        pitch, watch, failures, strays = run.pitch, run.watch, 0, 0
        for i in range(lanes):
            value, index, _ = read_state(states, pitch, i)
            value, index, fails = step(value, index, read(at, i), here, watch)
            write(states, pitch, i, (value, index))
            failures, strays = failures | fails, strays | index | (here - index)
            if not is_quick(()) and failures:
                break
        return failures, is_quick(()) and strays >= 0

    @inline
    def take_rows_on(run: Any, states: int, lanes: int, rows: Any, start: int) -> int:
        pitch, failures = run.pitch, 0
        for i in range(lanes):
            (value, index, _), here = read_state(states, pitch, i), start
            for at in rows:
                value, index, fails = step_on(value, index, read(at, i), here)
                failures, here = failures | fails, here + 1
            write(states, pitch, i, (value, index))
        return failures

    def kernel(address: int) -> int:
        run, gathered, memory = run_at(address), 0, stack(gathered_bytes)
        first, count, most = run.position + settings_at(run.params).start, run.count, run.lanes
        for k in range(inputs):
            if words(run.lane_strides)[k] != width:
                gathered, most = memory, _GATHERED_LANES
        for lane in range(0, run.lanes, most):
            states, lanes, r = run.state + 8 * lane, min(most, run.lanes - lane), 0
            is_under_way = False
            while r < count:
                if gathered and r % 4 == 0:
                    gather(run, r, lane, lanes, gathered)
                a, here, left = row_at(run, r, gathered), first + r, min(count - r, 4 - r % 4)
                if not is_under_way:
                    (fails, is_under_way), r = take_row(run, states, lanes, a, here), r + 1
                elif left == 4:
                    b, c = row_at(run, r + 1, gathered), row_at(run, r + 2, gathered)
                    rows = a, b, c, row_at(run, r + 3, gathered)
                    fails, r = take_rows_on(run, states, lanes, rows, here), r + 4
                elif left >= 2:  # A lone row ends in a masked store, which is slow on AMD.
                    pair = a, row_at(run, r + 1, gathered)
                    fails, r = take_rows_on(run, states, lanes, pair, here), r + 2
                else:
                    fails, r = take_rows_on(run, states, lanes, (a,), here), r + 1
                if fails:
                    return -1
        for i in range(run.lanes * settings_at(run.params).keeps_winners):
            value, index, _ = read_state(run.state, run.pitch, i)
            if first <= index < first + count:
                write(
                    run.state, run.pitch, i, (value, index, read(place(run, index - first, i), 0))
                )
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
