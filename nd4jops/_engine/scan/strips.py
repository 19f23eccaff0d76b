"""Recurrences and segmented sums along a block, as eight strips that run side by side.

A first pass summarises each strip, one strip in each vector lane. The carry then jumps from strip
to strip, and a second pass scans them. For ops of two inputs that takes a third of the operations
of scanning within vectors, as `prefix` does, but needs adjacent elements.

A sum is `carry + local prefix`, and each carry is exactly the previous output, so on non-negative
input it never decreases and is flat over zeros. A block that regrouping could spoil goes through
the plain loop instead.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from nd4jops._engine.scan.contract import BLOCK
from nd4jops._engine.scan.prefix import LARGEST_TERM, is_safe_sum
from nd4jops._engine.scan.serial import plain_loop
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.halves import F64, WIDTH
from nd4jops._engine.vectors.memory import doubles, inline, prefetch, routine, stack, words
from nd4jops._engine.vectors.simd import absolute, larger, load, select, splat, store
from nd4jops._engine.vectors.transpose import tile_reader, tile_writer

_LARGEST_FACTOR = 1 + 2.0**-5  # A strip of these grows h 51 times. Faster growth could cancel.
_VANISHED, _NEGLIGIBLE = 2.0**-900, 2.0**-800

_TILE = 4 * WIDTH
_ROW = 8 * WIDTH
_SUMMARY_BYTES = 3 * _ROW
_PREFETCH_BYTES = 8192

_inline = functools.cache(inline)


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
    return is_safe_sum(carry, 0.0, peak), carry + total if is_open else total


def _finish_segment(carry: Any, summary: Any, x: Any, reset: Any) -> Any:
    carry = select(reset != 0, -0.0, carry)
    return carry, carry + summary[0]


def _take_recurrence(summary: Any, x: Any, a: Any, is_wide: bool) -> Any:
    """The words are the offset, the factor, and a bound on a that a huge x also breaks."""
    size = larger(absolute(x) * (1 / LARGEST_TERM), absolute(a)) if is_wide else absolute(a)
    return a * summary[0] + x, a * summary[1], larger(size, summary[2])


def _jump_recurrence(h: float, offset: float, factor: float, peak: float) -> Any:
    is_safe = peak <= _LARGEST_FACTOR and abs(offset) < math.inf and not abs(h) > LARGEST_TERM
    # A factor that underflowed may stand only if what it would have carried makes no difference.
    is_lost = abs(factor) < _VANISHED and abs(h) * _NEGLIGIBLE > abs(offset)
    return is_safe and not is_lost, factor * h + offset


def _finish_recurrence(h: Any, summary: Any, x: Any, a: Any) -> Any:
    h = a * h + x
    return h, h


_ARITHMETICS = {
    "segmented_sum": _Arithmetic(_take_segment, _jump_segment, _finish_segment),
    "recurrence": _Arithmetic(_take_recurrence, _jump_recurrence, _finish_recurrence),
}


@functools.cache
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


@functools.cache
def _pass(name: str, types: tuple[str, ...], emits: bool) -> Callable[..., None]:
    """`sweep(places, start, count, strips)`, over whole tiles.

    The first pass fills `strips` with the summary. The second finds the carries there.
    """
    take, finish = _inline(_ARITHMETICS[name].take), _inline(_ARITHMETICS[name].finish)
    elements = [Element.parse(element) for element in types]
    read, read_other = tile_reader(elements[0]), tile_reader(elements[1])
    write, (size, other_size, out_size) = tile_writer(elements[2]), (e.size for e in elements)
    is_wide, lines = size == 8, _TILE * size // 64

    def sweep(places: Any, start: int, count: int, strips: int) -> None:
        source, others = places[0] + start * size, places[2] + start * other_size
        results, length, carry = places[4] + start * out_size, count // WIDTH, load(F64, strips)
        summary = splat(F64, -0.0), splat(F64, 1), splat(F64, 0)
        for i in range(0, length, 4):
            # Eight short streams defeat the hardware prefetcher, so fetch a later block in order.
            for line in range(lines):
                ahead = i * WIDTH + (64 * line + _PREFETCH_BYTES) // size
                prefetch(source + ahead * size)
                prefetch(others + ahead * other_size)
                if emits:
                    prefetch(results + ahead * out_size)
            x = read(source + i * size, length * size)
            y = read_other(others + i * other_size, length * other_size)
            one = take(summary, x[0], y[0], is_wide)
            two = take(one, x[1], y[1], is_wide)
            three = take(two, x[2], y[2], is_wide)
            summary = take(three, x[3], y[3], is_wide)
            if emits:
                carry, a = finish(carry, one, x[0], y[0])
                carry, b = finish(carry, two, x[1], y[1])
                carry, c = finish(carry, three, x[2], y[2])
                carry, d = finish(carry, summary, x[3], y[3])
                write(results + i * out_size, length * out_size, a, b, c, d)
        if not emits:
            store(strips, summary[0])
            store(strips + _ROW, summary[1])
            store(strips + 2 * _ROW, summary[2])

    return routine(sweep)


@functools.cache
def _blocks(name: str, types: tuple[str, ...], emits: bool) -> Callable[..., int]:
    """Scan a run; or else summarise it, or move a `state` past it. Returns the next summary."""
    summarise, scan = _pass(name, types, False), _pass(name, types, emits)
    chain, redo = _chain(name), plain_loop(name, types, emits)

    def take(state: int, places: Any, count: int, summary: int) -> int:
        carries, own = stack(_ROW), stack(_SUMMARY_BYTES)
        for start in range(0, count, BLOCK):
            stop = min(start + BLOCK, count)
            whole, notes = (stop - start) & -_TILE, summary or own
            if whole and not (state and summary):
                summarise(places, start, whole, notes)
            if state:
                if not (whole and chain(state, notes, carries)):
                    whole = 0
                elif emits:
                    scan(places, start, whole, carries)
                doubles(state)[0] = redo(places, start + whole, stop, doubles(state)[0])
            summary = summary and summary + _SUMMARY_BYTES
        return summary

    return inline(take)


def direct(name: str, role: str, *types: str) -> Callable[..., int]:
    """`along` or `summarise` of `Direct`, on adjacent elements."""
    take = _blocks(name, types, role == "along")

    def run(
        state: int, operands: int, strides: int, count: int, position: int, _: int, summary: int
    ) -> int:
        at, by = words(operands), words(strides)
        return take(state, (at[0], by[0], at[1], by[1], at[2], by[2]), count, summary)

    return run


def staged(name: str, role: str) -> Callable[..., int]:
    """The kernels of `Steps`. Only whole blocks are ever summarised."""
    emits, chain = role == "along", _chain(name)
    take = _blocks(name, ("f8",) * 3, emits)

    def run(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        places = planes, 8, planes + pitch, 8, planes + 2 * pitch, 8
        take(state if emits else 0, places, count, 0 if emits else state)
        return 0

    def advance(state: int, summary: int, params: int) -> int:
        return chain(state, summary, stack(_ROW))

    return advance if role == "advance" else run
