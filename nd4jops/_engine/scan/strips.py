"""Recurrences and segmented sums along a block, as eight strips that run side by side.

A first pass summarises each strip, one strip in each vector lane. The carry then jumps from strip
to strip, and a second pass scans them. For ops of two inputs that takes a third of the operations
of scanning within vectors, as `prefix` does, but needs adjacent elements. The second input may
also be one number for the whole slice.

A sum is `carry + local prefix`, and each carry is exactly the previous output, so on non-negative
input it never decreases and is flat over zeros. A block that regrouping could spoil goes through
the plain loop instead. A recurrence that grows stops the call: see `calls.recurrence_runner`.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from nd4jops._engine.scan.contract import ADVANCE, SCAN, SUMMARISE
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.scan.serial import plain_loop
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import (
    doubles,
    inline,
    prefetch,
    routine,
    stack,
    word_tuple,
    words,
)
from nd4jops._engine.vectors.movers import reader
from nd4jops._engine.vectors.simd import (
    F64,
    WIDTH,
    absolute,
    form,
    larger,
    load,
    mask_bits,
    select,
    splat,
    store,
    store_all,
)
from nd4jops._engine.vectors.transpose import strip_reader, strip_writer
from nd4jops._ops.builtins import LARGEST_FACTOR, SUM_BOUNDS

_LARGEST_TERM = SUM_BOUNDS.most
_VANISHED, _NEGLIGIBLE = 2.0**-900, 2.0**-800

# Each turn of a pass takes four elements of every strip. A summary is three vectors.
_TURN, _VECTOR_BYTES = 4 * WIDTH, 8 * WIDTH
_SUMMARY_BYTES = 3 * _VECTOR_BYTES
_PREFETCH_BYTES = 8192

_three = word_tuple(3)


class _Arithmetic(NamedTuple):
    #: take(summary, x, other, is_wide) -> summary, which starts as (-0.0, 1, 0).
    #: Inputs that are not wide (float64) cannot overflow, and need no bound.
    take: Callable[..., Any]
    #: jump(carry, *summary) -> (whether that is safe, the carry after the strip)
    jump: Callable[..., Any]
    #: finish(carry, summary so far, x, other) -> (carry, output)
    finish: Callable[..., Any]


def _take_segment(summary: Any, x: Any, reset: Any, is_wide: bool) -> Any:
    """The second word is 1 until the strip's first reset."""
    total, is_open = select(reset != 0, -0.0, summary[0]) + x, select(reset != 0, 0, summary[1])
    return total, is_open, larger(absolute(x), summary[2]) if is_wide else summary[2]


def _jump_segment(carry: float, total: float, is_open: float, peak: float) -> Any:
    return peak <= _LARGEST_TERM, carry + total if is_open else total


def _finish_segment(carry: Any, summary: Any, x: Any, reset: Any) -> Any:
    carry = select(reset != 0, -0.0, carry)
    return carry, carry + summary[0]


def _take_recurrence(summary: Any, x: Any, a: Any, is_wide: bool) -> Any:
    """The summary is the offset, the factor, and the largest magnitude of `a` so far.

    A huge x is scaled into that magnitude too, so that one comparison finds either hazard.
    """
    size = larger(absolute(x) * (1 / _LARGEST_TERM), absolute(a)) if is_wide else absolute(a)
    return a * summary[0] + x, a * summary[1], larger(size, summary[2])


def _jump_recurrence(h: float, offset: float, factor: float, peak: float) -> Any:
    is_safe = peak <= LARGEST_FACTOR and abs(offset) < math.inf and not abs(h) > _LARGEST_TERM
    # A factor that underflowed may stand only if what it would have carried makes no difference.
    is_lost = abs(factor) < _VANISHED and abs(h) * _NEGLIGIBLE > abs(offset)
    return is_safe and not is_lost, factor * h + offset


def _finish_recurrence(h: Any, summary: Any, x: Any, a: Any) -> Any:
    h = a * h + x
    return h, h


_ARITHMETICS = {
    "add_in_segments": _Arithmetic(_take_segment, _jump_segment, _finish_segment),
    "recur": _Arithmetic(_take_recurrence, _jump_recurrence, _finish_recurrence),
}


def _chain(name: str) -> Callable[..., int]:
    jump = inline(_ARITHMETICS[name].jump)

    def chain(state: int, summary: int, carries: int) -> int:
        """Move the state past a block's strips, noting each one's carry; or return 0."""
        carry, strips = doubles(state)[0], doubles(summary)
        for j in range(WIDTH):
            doubles(carries)[j] = carry
            is_safe, carry = jump(carry, strips[j], strips[WIDTH + j], strips[2 * WIDTH + j])
            if not is_safe:
                return 0
        doubles(state)[0] = carry
        return 1

    return routine(chain)


def _passes(name: str, names: tuple[str, ...]) -> list[Callable[..., None]]:
    """The two passes, each `(address, count, strips)`, over whole turns.

    The first fills `strips` with the summary. The second finds the carries there.
    """
    take, finish = inline(_ARITHMETICS[name].take), inline(_ARITHMETICS[name].finish)
    elements = [Element.parse(element) for element in names]
    read, read_other = strip_reader(elements[0]), strip_reader(elements[1])
    write, (size, other_size, out_size) = strip_writer(elements[2]), (e.size for e in elements)
    repeated, is_wide = form(f"u{other_size}", 1), size == 8

    def make(emits: bool) -> Callable[..., None]:
        def run_pass(address: int, count: int, strips: int) -> None:
            run = run_at(address)
            (source, others, results), length = _three(run.operands), count // WIDTH
            carry, summary = load(F64, strips), (splat(F64, -0.0), splat(F64, 1), splat(F64, 0))
            is_constant, four = words(run.strides)[1] == 0, stack(32)
            for k in range(4):
                store(four + k * other_size, load(repeated, others))
            y = read_other(four, 0)
            for i in range(0, length, 4):
                # Eight short streams defeat the hardware prefetcher, so fetch ahead in order.
                for line in range(_PREFETCH_BYTES, _PREFETCH_BYTES + _TURN * size, 64):
                    prefetch(source + i * WIDTH * size + line)
                x = read(source + i * size, length * size)
                if not is_constant:
                    for line in range(_PREFETCH_BYTES, _PREFETCH_BYTES + _TURN * other_size, 64):
                        prefetch(others + i * WIDTH * other_size + line)
                    y = read_other(others + i * other_size, length * other_size)
                one = take(summary, x[0], y[0], is_wide)
                two = take(one, x[1], y[1], is_wide)
                three = take(two, x[2], y[2], is_wide)
                summary = take(three, x[3], y[3], is_wide)
                if emits:
                    for line in range(_PREFETCH_BYTES, _PREFETCH_BYTES + _TURN * out_size, 64):
                        prefetch(results + i * WIDTH * out_size + line)
                    carry, a = finish(carry, one, x[0], y[0])
                    carry, b = finish(carry, two, x[1], y[1])
                    carry, c = finish(carry, three, x[2], y[2])
                    carry, d = finish(carry, summary, x[3], y[3])
                    write(results + i * out_size, length * out_size, a, b, c, d)
            if not emits:
                store_all(strips, _VECTOR_BYTES, summary)

        return routine(run_pass)

    return [make(False), make(True)]


def along(name: str, kind: str, size: int, inputs: int, *elements: str) -> Callable[..., int]:
    (summarise, scan), chain = _passes(name, elements), _chain(name)
    loop, may_grow = plain_loop(name, kind, size, inputs, *elements), name == "recur"
    read_factor = reader(elements[1], "f", 1)

    @routine
    def grows(run: Any, start: int) -> bool:
        at, by = words(run.operands)[1], words(run.strides)[1]
        for j in range(start, run.count):
            if mask_bits(absolute(read_factor(at + j * by, by, 1)) > LARGEST_FACTOR):
                return True
        return False

    def kernel(address: int) -> int:
        run, carries, own = run_at(address), stack(_VECTOR_BYTES), stack(_SUMMARY_BYTES)
        whole, summary = run.count & -_TURN, run.summary or own
        if run.mode == ADVANCE:
            return whole == run.count and chain(run.state, summary, carries)
        if whole and (run.mode == SUMMARISE or not run.summary):
            summarise(address, whole, summary)
        if run.mode == SUMMARISE:
            return 0
        if not (whole and chain(run.state, summary, carries)):
            whole = 0
        elif run.mode == SCAN:
            scan(address, whole, carries)
        if may_grow and run.length >= _TURN and grows(run, whole):
            return -1
        loop(address, whole, run.count)
        return 0

    return kernel
