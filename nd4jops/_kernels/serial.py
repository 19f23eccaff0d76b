"""Scans written as one step on vectors, and the kernels made from a step.

`step(state, values, params)` takes three vectors of state and four of input, of which an op may
use fewer. It runs on one lane going along, and on four going across. `params[0]` says whether to
skip NaN.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from nd4jops._kernels import simd
from nd4jops._kernels.exponential import exp, log1p
from nd4jops._kernels.memory import inline, prefetch, routine, words
from nd4jops._kernels.simd import convert, form, load, select, splat, store


@inline
def _is_skipped(real: Any, imag: Any, params: int) -> Any:
    return ((real != real) | (imag != imag)) & (words(params)[0] != 0)


def _add(state: Any, values: Any, params: int) -> Any:
    x = values[0]
    return state[0] + select(_is_skipped(x, x, params), 0, x), state[1], state[2]


def _add_in_segments(state: Any, values: Any, params: int) -> Any:
    """The inputs are x and the resets."""
    total = select(values[1] != 0, -0.0, state[0])
    return total + values[0], state[1], state[2]


def _multiply(state: Any, values: Any, params: int) -> Any:
    x = values[0]
    return state[0] * select(_is_skipped(x, x, params), 1, x), state[1], state[2]


def _add_complex(state: Any, values: Any, params: int) -> Any:
    real, imag = values[0], values[1]
    skipped = _is_skipped(real, imag, params)
    return state[0] + select(skipped, 0, real), state[1] + select(skipped, 0, imag), state[2]


def _multiply_complex(state: Any, values: Any, params: int) -> Any:
    """The first element is taken as it is, since (1 + 0j) * inf has a NaN in it."""
    old_real, old_imag, started = state
    real, imag = values[0], values[1]
    skipped = _is_skipped(real, imag, params)
    new_real = select(started != 0, old_real * real - old_imag * imag, real)
    new_imag = select(started != 0, old_real * imag + old_imag * real, imag)
    return (
        select(skipped, old_real, new_real),
        select(skipped, old_imag, new_imag),
        select(skipped, started, 1),
    )


def _recur(state: Any, values: Any, params: int) -> Any:
    """The inputs are x and a."""
    return values[1] * state[0] + values[0], state[1], state[2]


def _recur_complex(state: Any, values: Any, params: int) -> Any:
    real, imag, unused = state
    a_real, a_imag = values[2], values[3]
    return (
        a_real * real - a_imag * imag + values[0],
        a_real * imag + a_imag * real + values[1],
        unused,
    )


def _log_add_exp(state: Any, values: Any, params: int) -> Any:
    """The state is the result, the largest element, and the sum of exp(other - largest)."""
    _, peak, rest = state
    x = values[0]
    x = select(_is_skipped(x, x, params), -math.inf, x)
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
        current = read(one, state, 8)[:3]
        for at in range(planes, planes + 8 * count, 8):
            current = step(current, fetch(one, at, pitch), params)
            emit(at + inputs * pitch, pitch, current)
        write(state, 8, current)
        return 0

    return take


@functools.cache
def serial_loop(name: str) -> Callable[..., int]:
    """`along`, for a vector kernel to fall back on."""
    return routine(along(name, "f"))


def direct(name: str, source: str, result: str, role: str) -> Callable[..., int]:
    """`along` on arrays of any stride where they lie, for sums and products. Types are NumPy's."""
    step, _, parts, size = _OPS[name]
    step, (read, write), emits = inline(step), _tuple_movers(size), role == "along"
    is_bool, is_complex = source == "b1", parts == 2
    given, wanted = form("u1" if is_bool else source, 1), form(result, 1)
    one = form("f8" if is_complex else "i8", 1)

    def take(
        state: int, operands: int, strides: int, count: int, position: int, params: int
    ) -> int:
        current, at, by = read(one, state, 8)[:3], words(operands), words(strides)
        real, imag, out_real, out_imag = at[0], at[parts - 1], at[parts], at[2 * parts - 1]
        stride, out_stride = by[0], by[parts]
        for i in range(count):
            first = load(given, real + i * stride)
            first = simd.smaller(first, 1) if is_bool else first
            second = load(given, imag + i * stride) if is_complex else first
            current = step(current, (convert(one, first), convert(one, second)), params)
            if emits:
                store(out_real + i * out_stride, convert(wanted, current[0]))
                if is_complex:
                    store(out_imag + i * out_stride, convert(wanted, current[1]))
        write(state, 8, current)
        return count

    return take


def across(name: str, plane_kind: str) -> Callable[..., int]:
    step, four = inline(_OPS[name].step), form(f"{plane_kind}8", 4)
    read, write = _tuple_movers(_OPS[name].state_size)
    fetch, _ = _tuple_movers(_OPS[name].inputs)

    def take(states: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        for i in range(0, 8 * count, 32):
            state, values = read(four, states + i, pitch)[:3], fetch(four, planes + i, pitch)
            write(states + i, pitch, step(state, values, params))
        return 0

    return take


def direct_across(name: str, element: str) -> Callable[..., int]:
    """`across` on adjacent lanes of float32 or float64 where they lie. The state is one word."""
    step, inputs, size = inline(_OPS[name].step), _OPS[name].inputs, int(element[1:])

    def lanes_at_once(width: int) -> Callable[..., None]:
        wide, narrow = form("f8", width), form(element, width)

        def take(state: int, x: int, other: int, result: int, params: int) -> None:
            held = load(wide, state)
            values = convert(wide, load(narrow, x)), convert(wide, load(narrow, other))
            held = step((held, held, held), values, params)[0]
            store(state, held)
            store(result, convert(narrow, held))

        return inline(take)

    line = 64 // size
    take_line, take_one = lanes_at_once(line), lanes_at_once(1)

    def take_row(states: int, operands: int, strides: int, count: int, _: int, params: int) -> int:
        at, by, whole = words(operands), words(strides), count & -line
        x, other, result = at[0], at[inputs - 1], at[inputs]
        for i in range(0, whole, line):
            for k in range(inputs + 1):  # The hardware cannot guess where the next row starts.
                prefetch(at[k] + by[k] + i * size)
            take_line(states + 8 * i, x + i * size, other + i * size, result + i * size, params)
        for i in range(whole, count):
            take_one(states + 8 * i, x + i * size, other + i * size, result + i * size, params)
        return 0

    return take_row


def advance_integers(name: str) -> Callable[..., int]:
    """Integers wrap the same in any grouping, so a summary is just one more element."""
    step, one = inline(_OPS[name].step), form("i8", 1)

    def advance(state: int, summary: int, params: int) -> int:
        value = load(one, state)
        store(state, step((value, value, value), (load(one, summary),), params)[0])
        return 1

    return advance
