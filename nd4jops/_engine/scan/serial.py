"""Scans written as one step on vectors, and the kernels made from a step.

`step(state, values, skips_nan)` takes three vectors of state and four of input, of which an op may
use fewer. It runs on one lane going along, and on several going across. A kernel's `params[0]` says
whether to skip NaN.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from nd4jops._engine.vectors import simd
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.exponential import exp, log1p
from nd4jops._engine.vectors.halves import WIDTH
from nd4jops._engine.vectors.memory import inline, prefetch, routine, words
from nd4jops._engine.vectors.movers import plane_form, reader, writer
from nd4jops._engine.vectors.simd import convert, form, lane, load, select, splat, store
from nd4jops._engine.vectors.sklansky import LANE_NUMBERS

# Rows taken at once when going across. Each is two or three streams for the hardware to follow.
_DEPTH = 4


@inline
def _is_skipped(real: Any, imag: Any, skips_nan: bool) -> Any:
    return ((real != real) | (imag != imag)) & skips_nan


def _add(state: Any, values: Any, skips_nan: bool) -> Any:
    x = values[0]
    return state[0] + select(_is_skipped(x, x, skips_nan), 0, x), state[1], state[2]


def _add_in_segments(state: Any, values: Any, skips_nan: bool) -> Any:
    """The inputs are x and the resets."""
    total = select(values[1] != 0, -0.0, state[0])
    return total + values[0], state[1], state[2]


def _multiply(state: Any, values: Any, skips_nan: bool) -> Any:
    x = values[0]
    return state[0] * select(_is_skipped(x, x, skips_nan), 1, x), state[1], state[2]


def _add_complex(state: Any, values: Any, skips_nan: bool) -> Any:
    real, imag = values[0], values[1]
    skipped = _is_skipped(real, imag, skips_nan)
    return state[0] + select(skipped, 0, real), state[1] + select(skipped, 0, imag), state[2]


def _multiply_complex(state: Any, values: Any, skips_nan: bool) -> Any:
    """The first element is taken as it is, since (1 + 0j) * inf has a NaN in it."""
    old_real, old_imag, started = state
    real, imag = values[0], values[1]
    skipped = _is_skipped(real, imag, skips_nan)
    new_real = select(started != 0, old_real * real - old_imag * imag, real)
    new_imag = select(started != 0, old_real * imag + old_imag * real, imag)
    return (
        select(skipped, old_real, new_real),
        select(skipped, old_imag, new_imag),
        select(skipped, started, 1),
    )


def _recur(state: Any, values: Any, skips_nan: bool) -> Any:
    """The inputs are x and a."""
    return values[1] * state[0] + values[0], state[1], state[2]


def _recur_complex(state: Any, values: Any, skips_nan: bool) -> Any:
    real, imag, unused = state
    a_real, a_imag = values[2], values[3]
    return (
        a_real * real - a_imag * imag + values[0],
        a_real * imag + a_imag * real + values[1],
        unused,
    )


def _log_add_exp(state: Any, values: Any, skips_nan: bool) -> Any:
    """The state is the result, the largest element, and the sum of exp(other - largest)."""
    _, peak, rest = state
    x = values[0]
    x = select(_is_skipped(x, x, skips_nan), -math.inf, x)
    ratio = exp(select(x == peak, 0, 0 - simd.absolute(x - peak)))  # Equal infinities differ by 0.
    rest = select(x > peak, (rest + 1) * ratio, rest + ratio)
    peak = simd.larger(x, peak)
    return peak + log1p(rest), peak, rest


class _Op(NamedTuple):
    step: Callable[..., Any]
    inputs: int
    outputs: int
    state_size: int


_OPS = {
    "sum": _Op(_add, 1, 1, 1),
    "segmented_sum": _Op(_add_in_segments, 2, 1, 1),
    "product": _Op(_multiply, 1, 1, 1),
    "recurrence": _Op(_recur, 2, 1, 1),
    "logsumexp": _Op(_log_add_exp, 1, 1, 3),
    "complex_sum": _Op(_add_complex, 2, 2, 2),
    "complex_product": _Op(_multiply_complex, 2, 2, 3),
    "complex_recurrence": _Op(_recur_complex, 4, 2, 2),
}


@functools.cache
def _tuple_movers(size: int) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Read `size` vectors `pitch` bytes apart as a tuple of four, and write as many."""
    has_second, has_third, has_fourth = size > 1, size > 2, size > 3

    def read(vector: Any, at: int, pitch: int) -> Any:
        second = load(vector, at + pitch) if has_second else splat(vector, 0)
        third = load(vector, at + 2 * pitch) if has_third else second
        return (
            load(vector, at),
            second,
            third,
            load(vector, at + 3 * pitch) if has_fourth else third,
        )

    def write(at: int, pitch: int, state: Any) -> None:
        store(at, state[0])
        if has_second:
            store(at + pitch, state[1])
        if has_third:
            store(at + 2 * pitch, state[2])

    return inline(read), inline(write)


def along(name: str, plane_kind: str) -> Callable[..., int]:
    step, inputs, outputs, size = _OPS[name]
    step, one = inline(step), form(f"{plane_kind}8", 1)
    fetch, _ = _tuple_movers(inputs)
    (read, write), (_, emit) = _tuple_movers(size), _tuple_movers(outputs)

    def take(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        current, skips_nan = read(one, state, 8)[:3], words(params)[0] != 0
        for at in range(planes, planes + 8 * count, 8):
            current = step(current, fetch(one, at, pitch), skips_nan)
            emit(at + inputs * pitch, pitch, current)
        write(state, 8, current)
        return 0

    return take


@functools.cache
def plain_loop(name: str, types: tuple[str, ...], emits: bool) -> Callable[..., float]:
    """What a vector kernel falls back on: `loop(places, start, stop, carry)` gives the next carry.

    `places` holds the address and stride of x, of any other input, and of the output.
    """
    step, one, has_other = inline(_OPS[name].step), form("f8", 1), _OPS[name].inputs == 2
    read, read_other, write = reader(types[0], "f"), reader(types[-2], "f"), writer(types[-1])

    def loop(places: Any, start: int, stop: int, carry: float) -> float:
        value = splat(one, carry)
        for i in range(start, stop, WIDTH):
            outputs = x = read(places[0] + i * places[1], places[1], stop - i)
            other = read_other(places[2] + i * places[3], places[3], stop - i) if has_other else x
            for k in range(WIDTH):
                inputs = splat(one, lane(x, k)), splat(one, lane(other, k))
                if i + k < stop:
                    value = step((value, value, value), inputs, False)[0]
                outputs = select(LANE_NUMBERS() == k, lane(value, 0), outputs)
            if emits:
                write(places[4] + i * places[5], places[5], stop - i, outputs)
        return float(lane(value, 0))

    return routine(loop)


def direct_complex(name: str, source: str, result: str) -> Callable[..., int]:
    """`along` of `Direct` for a complex sum or product, whose parts have these native types."""
    step, (recall, keep) = inline(_OPS[name].step), _tuple_movers(_OPS[name].state_size)
    given, wanted, pair, one = form(source, 2), form(result, 2), form("f8", 2), form("f8", 1)
    real, imag, join = simd.shuffler([0]), simd.shuffler([1]), simd.shuffler([0, 1])

    def take(
        state: int, operands: int, strides: int, count: int, position: int, _: int, summary: int
    ) -> int:
        held, x, out = recall(one, state, 8)[:3], words(operands)[0], words(operands)[2]
        x_stride, out_stride = words(strides)[0], words(strides)[2]
        for i in range(count):
            parts = convert(pair, load(given, x + i * x_stride))
            held = step(held, (real(parts, parts), imag(parts, parts)), False)
            store(out + i * out_stride, convert(wanted, join(held[0], held[1])))
        keep(state, 8, held)
        return 0

    return take


def across(name: str, plane_kind: str) -> Callable[..., int]:
    step, four = inline(_OPS[name].step), form(f"{plane_kind}8", 4)
    read, write = _tuple_movers(_OPS[name].state_size)
    fetch, _ = _tuple_movers(_OPS[name].inputs)

    def take(states: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        for i in range(0, 8 * count, 32):
            state, values = read(four, states + i, pitch)[:3], fetch(four, planes + i, pitch)
            write(states + i, pitch, step(state, values, words(params)[0] != 0))
        return 0

    return take


@inline
def row_depth(lane_stride: int, stride: int, count: int) -> int:
    """How many positions a vector of lanes takes before the next vector has its turn."""
    return count if count <= 2 * _DEPTH or abs(lane_stride) > abs(stride) else _DEPTH


def direct_across(name: str, plane_kind: str, *types: str) -> Callable[..., int]:
    """`across` of `Direct`, whose operands have these types: one or two each way."""
    step, inputs, outputs, size = _OPS[name]
    step, wide, (recall, keep) = inline(step), plane_form(plane_kind), _tuple_movers(size)
    read, read_other = reader(types[0], plane_kind), reader(types[inputs - 1], plane_kind)
    write, has_other, has_second = writer(types[-1]), inputs == 2, outputs == 2

    sizes = tuple(Element.parse(types[k]).size for k in (0, inputs - 1, inputs))

    @inline
    def three(row: int) -> Any:
        return words(row)[0], words(row)[inputs - 1], words(row)[inputs]

    @inline
    def take_rows(state: int, pitch: int, at: Any, apart: Any, by: Any, n: int, rows: int) -> None:
        """`n` lanes, or a vector of them."""
        held, (x, other, out, second) = recall(wide, state, pitch)[:3], at
        for _ in range(rows):
            prefetch(x + _DEPTH * by[0])  # The hardware cannot guess where the next rows are.
            prefetch(out + _DEPTH * by[2])
            first = read(x, apart[0], n)
            held = step(
                held, (first, read_other(other, apart[1], n) if has_other else first), False
            )
            write(out, apart[2], n, held[0])
            if has_second:
                write(out + second, apart[2], n, held[1])
            x, other, out = x + by[0], other + by[1], out + by[2]
        keep(state, pitch, held)

    def take(
        states: int, pitch: int, operands: int, lane_strides: int, strides: int,
        lanes: int, count: int, position: int, params: int,
    ) -> int:  # fmt: skip
        at, apart, by = three(operands), three(lane_strides), three(strides)
        # An imaginary part lies beside its real one.
        second = words(operands)[inputs + outputs - 1] - at[2]
        depth = row_depth(apart[0], by[0], count)
        for j in range(0, count, depth):
            x, other, out = at[0] + j * by[0], at[1] + j * by[1], at[2] + j * by[2]
            rows, i = min(depth, count - j), 0
            while apart == sizes and i + WIDTH <= lanes:  # Constants make this twice as fast.
                places = x + i * sizes[0], other + i * sizes[1], out + i * sizes[2], second
                take_rows(states + 8 * i, pitch, places, sizes, by, WIDTH, rows)
                i += WIDTH
            while i < lanes:
                places = x + i * apart[0], other + i * apart[1], out + i * apart[2], second
                take_rows(states + 8 * i, pitch, places, apart, by, lanes - i, rows)
                i += WIDTH
        return 0

    return take


def advance_integers(name: str) -> Callable[..., int]:
    """Integers wrap the same in any grouping, so a summary is just one more element."""
    step, one = inline(_OPS[name].step), form("i8", 1)

    def advance(state: int, summary: int, params: int) -> int:
        value = load(one, state)
        store(state, step((value, value, value), (load(one, summary),), False)[0])
        return 1

    return advance
