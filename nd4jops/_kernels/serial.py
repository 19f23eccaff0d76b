"""Scans written as one step on vectors, and the two kernels made from a step.

`step(state, at, pitch, params)` takes three vectors of state, of which an op may use fewer, and
the address of the element in the first input plane. It runs on one lane going along, and on four
going across. `params[0]` says whether to skip NaN.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from nd4jops._kernels import simd
from nd4jops._kernels.exponential import exp, log1p
from nd4jops._kernels.memory import inline, routine, words
from nd4jops._kernels.simd import form, load, select, splat, store


@inline
def _is_skipped(real: Any, imag: Any, params: int) -> Any:
    return ((real != real) | (imag != imag)) & (words(params)[0] != 0)


def _add(state: Any, at: int, pitch: int, params: int) -> Any:
    x = load(state[0], at)
    return state[0] + select(_is_skipped(x, x, params), 0, x), state[1], state[2]


def _add_in_segments(state: Any, at: int, pitch: int, params: int) -> Any:
    """The planes are x and the resets."""
    total = select(load(state[0], at + pitch) != 0, -0.0, state[0])
    return total + load(state[0], at), state[1], state[2]


def _multiply(state: Any, at: int, pitch: int, params: int) -> Any:
    x = load(state[0], at)
    return state[0] * select(_is_skipped(x, x, params), 1, x), state[1], state[2]


def _add_complex(state: Any, at: int, pitch: int, params: int) -> Any:
    real, imag = load(state[0], at), load(state[0], at + pitch)
    skipped = _is_skipped(real, imag, params)
    return state[0] + select(skipped, 0, real), state[1] + select(skipped, 0, imag), state[2]


def _multiply_complex(state: Any, at: int, pitch: int, params: int) -> Any:
    """The first element is taken as it is, since (1 + 0j) * inf has a NaN in it."""
    old_real, old_imag, started = state
    real, imag = load(started, at), load(started, at + pitch)
    skipped = _is_skipped(real, imag, params)
    new_real = select(started != 0, old_real * real - old_imag * imag, real)
    new_imag = select(started != 0, old_real * imag + old_imag * real, imag)
    return (
        select(skipped, old_real, new_real),
        select(skipped, old_imag, new_imag),
        select(skipped, started, 1),
    )


def _recur(state: Any, at: int, pitch: int, params: int) -> Any:
    """The planes are x and a."""
    return load(state[0], at + pitch) * state[0] + load(state[0], at), state[1], state[2]


def _recur_complex(state: Any, at: int, pitch: int, params: int) -> Any:
    real, imag, unused = state
    a_real, a_imag = load(real, at + 2 * pitch), load(real, at + 3 * pitch)
    return (
        a_real * real - a_imag * imag + load(real, at),
        a_real * imag + a_imag * real + load(real, at + pitch),
        unused,
    )


def _log_add_exp(state: Any, at: int, pitch: int, params: int) -> Any:
    """The state is the result, the largest element, and the sum of exp(other - largest)."""
    _, peak, rest = state
    x = load(peak, at)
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
def _state_movers(size: int) -> tuple[Callable[..., Any], Callable[..., Any]]:
    has_second, has_third = size > 1, size > 2

    def read(vector: Any, at: int, pitch: int) -> Any:
        second = load(vector, at + pitch) if has_second else splat(vector, 0)
        return load(vector, at), second, load(vector, at + 2 * pitch) if has_third else second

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
    (read, write), (_, emit) = _state_movers(size), _state_movers(outputs)

    def take(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        current = read(one, state, 8)
        for at in range(planes, planes + 8 * count, 8):
            current = step(current, at, pitch, params)
            emit(at + inputs * pitch, pitch, current)
        write(state, 8, current)
        return 0

    return take


@functools.cache
def serial_loop(name: str) -> Callable[..., int]:
    """`along`, for a vector kernel to fall back on."""
    return routine(along(name, "f"))


def across(name: str, plane_kind: str) -> Callable[..., int]:
    step, four = inline(_OPS[name].step), form(f"{plane_kind}8", 4)
    read, write = _state_movers(_OPS[name].state_size)

    def take(states: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        for i in range(0, 8 * count, 32):
            write(states + i, pitch, step(read(four, states + i, pitch), planes + i, pitch, params))
        return 0

    return take


def advance_integers(name: str) -> Callable[..., int]:
    """Integers wrap the same in any grouping, so a summary is just one more element."""
    step, one = inline(_OPS[name].step), form("i8", 1)

    def advance(state: int, summary: int, params: int) -> int:
        value = load(one, state)
        store(state, step((value, value, value), summary, 0, params)[0])
        return 1

    return advance
