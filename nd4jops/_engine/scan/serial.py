"""The kernels that any step has: along one element at a time, and across on vectors.

Their first setting says whether to skip NaN. Each factory takes the step's name, the kind and size
of its state, its count of inputs, and the element type of each operand.
"""

import functools
from collections.abc import Callable
from typing import Any

from nd4jops._dtypes import NOT_A_TIME
from nd4jops._engine.scan import steps
from nd4jops._engine.scan.contract import ADVANCE, SCAN
from nd4jops._engine.scan.group_kernels import ask_ahead, table_kernel
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import inline, prefetch, routine, word_tuple, words
from nd4jops._engine.vectors.movers import PREFETCH_DISTANCE, reader, writer
from nd4jops._engine.vectors.simd import (
    I64,
    WIDTH,
    form,
    load_all,
    mask_bits,
    opaque_lane,
    select,
    smaller,
    splat,
    store_all,
)

# Rows taken at once when going across. Each is two or three streams for the hardware to follow.
# Narrow rows make one stream together, so more are taken, up to this many bytes.
_DEPTH, _TURN_BYTES = 4, 2048


@functools.cache
def _reader(elements: tuple[str, ...], kind: str, adjacent: int) -> Callable[..., Any]:
    """`read(at, by, j, apart, i, n)`: a vector for each input, at position j of n lanes from i.

    `at`, `by` and `apart` are tuples of the operands' addresses, strides and lane strides.
    """
    k, read = len(elements) - 1, reader(elements[-1], kind, adjacent)
    is_first = k == 0
    read_earlier: Any = None if is_first else _reader(elements[:-1], kind, adjacent)

    def read_all(at: Any, by: Any, j: int, apart: Any, i: int, n: int) -> Any:
        vector = read(at[k] + j * by[k] + i * apart[k], apart[k], n)
        if is_first:
            return (vector,)
        return (*read_earlier(at, by, j, apart, i, n), vector)

    return inline(read_all)


@functools.cache
def _writer(elements: tuple[str, ...], inputs: int, adjacent: int) -> Callable[..., None]:
    """The inverse, for the one output or the two parts of a complex one."""
    write, is_complex = writer(elements[-1], adjacent), len(elements) - inputs == 2

    def write_all(at: Any, by: Any, j: int, apart: Any, i: int, n: int, state: Any) -> None:
        offset = j * by[inputs] + i * apart[inputs]
        write(at[inputs] + offset, apart[inputs], n, state[0])
        if is_complex:
            write(at[-1] + offset, apart[inputs], n, state[1])

    return inline(write_all)


@functools.cache
def _skipping(name: str, parts: int) -> Callable[..., Any]:
    step, last = steps.named(name, parts), parts - 1

    def take(state: Any, values: Any, skips_nan: bool) -> Any:
        after = step(state, values)
        if skips_nan:
            return select((values[0] != values[0]) | (values[last] != values[last]), state, after)
        return after

    return inline(take)


@functools.cache
def plain_loop(name: str, kind: str, size: int, inputs: int, *elements: str) -> Callable[..., None]:
    """`loop(address, start, stop)` takes part of a run. Other kernels fall back on it."""
    read, write = _reader(elements[:inputs], kind, 1), _writer(elements, inputs, 1)
    take, row = _skipping(name, len(elements) - inputs), word_tuple(len(elements))
    forms = (form(f"{kind}8", 1),) * size

    def loop(address: int, start: int, stop: int) -> None:
        run = run_at(address)
        at, by, state = row(run.operands), row(run.strides), load_all(forms, run.state, 8)
        emits, skips_nan = run.mode == SCAN, words(run.params)[0] != 0
        for j in range(start, stop):
            state = take(state, read(at, by, j, by, 0, 1), skips_nan)
            if emits:
                write(at, by, j, by, 0, 1, state)
        store_all(run.state, 8, state)

    return routine(loop)


def along(name: str, kind: str, size: int, inputs: int, *elements: str) -> Callable[..., int]:
    loop = plain_loop(name, kind, size, inputs, *elements)

    def kernel(address: int) -> int:
        loop(address, 0, run_at(address).count)
        return 0

    return kernel


def by_group(name: str, kind: str, size: int, inputs: int, *elements: str) -> Callable[..., int]:
    moving = (*elements[:inputs], "i8", "b1", "b1", *elements[inputs:])
    read, write = _reader(elements[:inputs], kind, 1), _writer(moving, inputs + 3, 1)
    step, operands = _skipping(name, len(elements) - inputs), word_tuple(len(moving))
    forms = (form(f"{kind}8", 1),) * size

    def begin(run: Any, memory: int) -> Any:
        return operands(run.operands), operands(run.strides), words(run.params)[0] != 0

    def ahead(it: Any, start: int, stop: int) -> None:
        ask_ahead(it[0][0], it[1][0], start)
        ask_ahead(it[0][-1], it[1][-1], start)

    def take(it: Any, j: int, row: int) -> bool:
        at, by, skips_nan = it
        store_all(row, 8, step(load_all(forms, row, 8), read(at, by, j, by, 0, 1), skips_nan))
        return True

    def emit(it: Any, j: int, row: int) -> None:
        write(it[0], it[1], j, it[1], 0, 1, load_all(forms, row, 8))

    return table_kernel(size, begin, ahead, take, emit)


def exact(name: str, kind: str, size: int, inputs: int, *elements: str) -> Callable[..., int]:
    """`along` for an exact step. Its summary is a state, which is taken like one more element."""
    read, write = _reader(elements[:inputs], kind, 1), _writer(elements, inputs, 1)
    step, row = steps.named(name, 1), word_tuple(len(elements))
    forms = (form(f"{kind}8", 1),) * size

    @inline
    def take(run: Any, state: Any, emits: bool) -> Any:
        at, by, count = row(run.operands), row(run.strides), run.count
        for start in range(0, count & -4, 4):
            for k in range(inputs + emits):
                prefetch(at[k] + (start + PREFETCH_DISTANCE) * by[k])
            for j in (start, start + 2):  # In pairs, so that the state waits for half the steps.
                first = read(at, by, j, by, 0, 1)
                pair = opaque_lane(step(first, read(at, by, j + 1, by, 0, 1)))
                before, state = state, step(state, pair)
                if emits:
                    write(at, by, j, by, 0, 1, step(before, first))
                    write(at, by, j + 1, by, 0, 1, state)
        for j in range(count & -4, count):
            state = step(state, read(at, by, j, by, 0, 1))
            if emits:
                write(at, by, j, by, 0, 1, state)
        return state

    def kernel(address: int) -> int:
        run = run_at(address)
        state = load_all(forms, run.state, 8)
        if run.mode == ADVANCE:
            store_all(run.state, 8, step(state, load_all(forms, run.summary, 8)))
        elif run.mode == SCAN:
            # Only a summary needs the state's other words, so LLVM drops the work on them.
            store_all(run.state, 8, take(run, state, True)[:1])
        else:
            store_all(run.state, 8, take(run, state, False))
        return run.mode == ADVANCE

    return kernel


def durations(name: str, *signature: Any) -> Callable[..., int]:
    """`exact` for a sum of durations. A block with no NaT is added as integers, which is faster."""
    careful, quick = (routine(exact(step, *signature)) for step in (name, "add"))
    read = reader(signature[3], "i", 0)

    def kernel(address: int) -> int:
        run = run_at(address)
        if run.mode == ADVANCE:
            return careful(address)
        at, by, count = words(run.operands)[0], words(run.strides)[0], run.count
        lowest = splat(I64, words(run.state)[0])
        for j in range(0, count, WIDTH):
            prefetch(at + (j + PREFETCH_DISTANCE) * by)
            lowest = smaller(lowest, read(at + j * by, by, count - j))
        return careful(address) if mask_bits(lowest == NOT_A_TIME) else quick(address)

    return kernel


@inline
def row_depth(lane_stride: int, stride: int, count: int) -> int:
    """How many positions a vector of lanes takes before the next vector has its turn."""
    if count <= 2 * _DEPTH or abs(lane_stride) > abs(stride):
        return count
    return max(_DEPTH, _TURN_BYTES // max(abs(stride), 1))


def across(name: str, kind: str, size: int, inputs: int, *elements: str) -> Callable[..., int]:
    read, write = _reader(elements[:inputs], kind, 0), _writer(elements, inputs, 0)
    take, row = _skipping(name, len(elements) - inputs), word_tuple(len(elements))
    forms, sizes = (form(f"{kind}8", WIDTH),) * size, tuple(Element.parse(e).size for e in elements)

    @inline
    def take_rows(call: Any, apart: Any, i: int, n: int, slot: int, start: int, stop: int) -> None:
        """Of the `n` lanes from i, or a vector of them, whose states begin at lane `slot`."""
        at, by, states, pitch, emits, skips_nan, depth = call
        state = load_all(forms, states + 8 * slot, pitch)
        for j in range(start, stop):
            for k in range(inputs):  # The hardware cannot guess where the next rows are.
                prefetch(at[k] + (j + depth) * by[k] + i * apart[k])
            state = take(state, read(at, by, j, apart, i, n), skips_nan)
            if emits:
                prefetch(at[-1] + (j + depth) * by[-1] + i * apart[-1])
                write(at, by, j, apart, i, n, state)
        store_all(states + 8 * slot, pitch, state)

    def kernel(address: int) -> int:
        run = run_at(address)
        by, apart, lanes, count = row(run.strides), row(run.lane_strides), run.lanes, run.count
        at, states, pitch, emits = row(run.operands), run.state, run.pitch, run.mode == SCAN
        depth = row_depth(apart[0], by[0], count)
        call = at, by, states, pitch, emits, words(run.params)[0] != 0, depth
        is_adjacent = apart[:inputs] == sizes[:inputs] and (apart[-1] == sizes[-1] or not emits)
        whole, last = lanes & -WIDTH if is_adjacent else 0, lanes - WIDTH
        # Odd lanes are slow to move one by one, so the last vector overlaps its neighbour, with its
        # own copy of their states. That reads some inputs twice, which a scan in place cannot do.
        overlaps = 0 < whole < lanes and count > 1 and at[0] != at[inputs]
        covered = lanes if overlaps else whole
        if overlaps:
            store_all(states + 8 * whole, pitch, load_all(forms, states + 8 * last, pitch))
        for start in range(0, count, depth):
            stop = min(start + depth, count)
            for i in range(0, covered, WIDTH):  # Constant strides make this twice as fast.
                take_rows(call, sizes, min(i, last), WIDTH, i, start, stop)
            for i in range(covered, lanes, WIDTH):
                take_rows(call, apart, i, lanes - i, i, start, stop)
        if overlaps:
            store_all(states + 8 * last, pitch, load_all(forms, states + 8 * whole, pitch))
        return 0

    return kernel
