"""Sums, products and recurrences along a block, as eight strips that run side by side.

A first pass summarises each strip, one strip in each vector lane. The carry then jumps from strip
to strip, and a second pass scans them. That takes about half the additions of a Sklansky scan, and
where a slice is split among threads the first pass is needed anyway.

A sum is `carry + local prefix`, and each carry is exactly the previous output, so on non-negative
input it never decreases and is flat over zeros. A block that regrouping could spoil goes through
the plain loop instead.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from nd4jops._kernels.element import Element
from nd4jops._kernels.halves import F64
from nd4jops._kernels.jobs import STRIP_SUMMARY_WORDS, STRIPS
from nd4jops._kernels.memory import doubles, inline, prefetch, routine, stack, words
from nd4jops._kernels.serial import serial_loop
from nd4jops._kernels.simd import absolute, larger, load, select, smaller, splat, store
from nd4jops._kernels.transpose import tile_reader, tile_writer

_LARGEST_TERM, _LARGEST_CARRY = 2.0**1000, 2.0**1022
_PRODUCT_RANGE, _CARRIED_RANGE = 2.0**500, 2.0**1020
_LARGEST_FACTOR = 1 + 2.0**-5  # A strip of these grows h 51 times. Faster growth could cancel.
_VANISHED, _NEGLIGIBLE = 2.0**-900, 2.0**-800

_TILE = 4 * STRIPS
_ROW = 8 * STRIPS
_SUMMARY_BYTES = 8 * STRIP_SUMMARY_WORDS
_PREFETCH_BYTES = 8192


_inline = functools.cache(inline)


class _Arithmetic(NamedTuple):
    #: A strip's summary before its first element.
    start: tuple[float, float, float]
    #: take(summary, x, other, is_wide) -> summary.
    #: Inputs that are not wide (float64) cannot overflow, and need no bound.
    take: Callable[..., Any]
    #: jump(carry, *summary) -> (whether that is safe, the carry after the strip)
    jump: Callable[..., Any]
    #: finish(carry, summary so far, x, other) -> (carry, output)
    finish: Callable[..., Any]
    has_other: bool = False


@inline
def _bound(x: Any, peak: Any) -> Any:
    """The largest finite magnitude. Adding x - x turns an infinity to NaN, which is passed over."""
    return larger(absolute(x) + (x - x), peak)


def _take_sum(summary: Any, x: Any, other: Any, is_wide: bool) -> Any:
    total = summary[0] + x
    return total, summary[1], _bound(x, summary[2]) if is_wide else summary[2]


def _take_segment(summary: Any, x: Any, reset: Any, is_wide: bool) -> Any:
    """The second word is 1 until the strip's first reset."""
    total, is_open = select(reset != 0, -0.0, summary[0]) + x, select(reset != 0, 0, summary[1])
    return total, is_open, _bound(x, summary[2]) if is_wide else summary[2]


def _jump_sum(carry: float, total: float, is_open: float, peak: float) -> Any:
    """With no overflow, infinities and NaN give the same in any grouping."""
    is_safe = not (peak > _LARGEST_TERM or _LARGEST_CARRY < abs(carry) < math.inf)
    return is_safe, carry + total if is_open else total


def _finish_sum(carry: Any, summary: Any, x: Any, other: Any) -> Any:
    return carry, carry + summary[0]


def _finish_segment(carry: Any, summary: Any, x: Any, reset: Any) -> Any:
    carry = select(reset != 0, -0.0, carry)
    return carry, carry + summary[0]


def _take_product(summary: Any, x: Any, other: Any, is_wide: bool) -> Any:
    """The other two words are the least and the most magnitude of any prefix."""
    total = summary[0] * x
    size = absolute(total)
    return total, smaller(size, summary[1]), larger(size, summary[2])


def _jump_product(carry: float, total: float, least: float, most: float) -> Any:
    size = abs(carry)
    is_safe = least > 1 / _PRODUCT_RANGE and most < _PRODUCT_RANGE
    if 0 < size < math.inf:
        is_safe = is_safe and size * least > 1 / _CARRIED_RANGE and size * most < _CARRIED_RANGE
    return is_safe, carry * total


def _finish_product(carry: Any, summary: Any, x: Any, other: Any) -> Any:
    return carry, carry * summary[0]


def _take_recurrence(summary: Any, x: Any, a: Any, is_wide: bool) -> Any:
    """The words are the offset, the factor, and a bound on a that a huge x also breaks."""
    size = larger(absolute(x) * (1 / _LARGEST_TERM), absolute(a)) if is_wide else absolute(a)
    return a * summary[0] + x, a * summary[1], larger(size, summary[2])


def _jump_recurrence(h: float, offset: float, factor: float, peak: float) -> Any:
    is_safe = peak <= _LARGEST_FACTOR and abs(offset) < math.inf and not abs(h) > _LARGEST_TERM
    # A factor that underflowed may stand only if what it would have carried makes no difference.
    is_lost = abs(factor) < _VANISHED and abs(h) * _NEGLIGIBLE > abs(offset)
    return is_safe and not is_lost, factor * h + offset


def _finish_recurrence(h: Any, summary: Any, x: Any, a: Any) -> Any:
    h = a * h + x
    return h, h


_ARITHMETICS = {
    "sum": _Arithmetic((-0.0, 1.0, 0.0), _take_sum, _jump_sum, _finish_sum),
    "segmented_sum": _Arithmetic((-0.0, 1.0, 0.0), _take_segment, _jump_sum, _finish_segment, True),
    "product": _Arithmetic((1.0, 1.0, 1.0), _take_product, _jump_product, _finish_product),
    "recurrence": _Arithmetic(
        (-0.0, 1.0, 0.0), _take_recurrence, _jump_recurrence, _finish_recurrence, True
    ),
}


@functools.cache
def _chain(name: str) -> Callable[..., int]:
    jump = inline(_ARITHMETICS[name].jump)

    def chain(state: int, summary: int, carries: int) -> int:
        """Move the state past a block's strips, noting each one's carry; or return 0."""
        carry, strips = doubles(state)[0], doubles(summary)
        for j in range(STRIPS):
            doubles(carries)[j] = carry
            is_safe, carry = jump(carry, strips[j], strips[STRIPS + j], strips[2 * STRIPS + j])
            if not is_safe:
                return 0
        doubles(state)[0] = carry
        return 1

    return routine(chain)


@functools.cache
def _pass(name: str, element: Element, is_staged: bool, emits: bool) -> Callable[..., None]:
    """`sweep(x, other, results, count, strips)`, over whole tiles.

    The first pass fills `strips` with the summary. The second finds the carries there.
    """
    arithmetic = _ARITHMETICS[name]
    take, finish, has_other = (
        _inline(arithmetic.take),
        _inline(arithmetic.finish),
        arithmetic.has_other,
    )
    other = Element("b", 1) if name == "segmented_sum" and not is_staged else element
    read, read_other, write = tile_reader(element), tile_reader(other), tile_writer(element)
    size, other_size, is_wide = element.size, other.size, element.size == 8
    first, second, third = arithmetic.start
    lines = 0 if is_staged else _TILE * size // 64

    def sweep(source: int, others: int, results: int, count: int, strips: int) -> None:
        length, carry = count // STRIPS, load(F64, strips)
        summary = splat(F64, first), splat(F64, second), splat(F64, third)
        for i in range(0, length, 4):
            # Eight short streams defeat the hardware prefetcher, so fetch a later block in order.
            for line in range(lines):
                ahead = i * STRIPS * size + 64 * line + _PREFETCH_BYTES
                prefetch(source + ahead)
                if has_other:
                    prefetch(others + ahead // (size // other_size))
                if emits:
                    prefetch(results + ahead)
            x = read(source + i * size, length * size)
            y = read_other(others + i * other_size, length * other_size) if has_other else x
            one = take(summary, x[0], y[0], is_wide)
            two = take(one, x[1], y[1], is_wide)
            three = take(two, x[2], y[2], is_wide)
            summary = take(three, x[3], y[3], is_wide)
            if emits:
                carry, a = finish(carry, one, x[0], y[0])
                carry, b = finish(carry, two, x[1], y[1])
                carry, c = finish(carry, three, x[2], y[2])
                carry, d = finish(carry, summary, x[3], y[3])
                write(results + i * size, length * size, a, b, c, d)
        if not emits:
            store(strips, summary[0])
            store(strips + _ROW, summary[1])
            store(strips + 2 * _ROW, summary[2])

    return routine(sweep)


def _scanner(name: str, element: Element, is_staged: bool) -> Callable[..., int]:
    summarise, scan = (_pass(name, element, is_staged, emits) for emits in (False, True))
    chain = _chain(name)

    def block(state: int, source: int, others: int, results: int, count: int, summary: int) -> int:
        """Scan a block's whole tiles and return their elements' count; or, if it is unsafe, 0."""
        whole, carries = count & -_TILE, stack(_ROW)
        if whole and not summary:
            summary = stack(_SUMMARY_BYTES)
            summarise(source, others, 0, whole, summary)
        if not (whole and chain(state, summary, carries)):
            return 0
        scan(source, others, results, whole, carries)
        return whole

    return inline(block)


def staged(name: str, role: str) -> Callable[..., int]:
    """The kernels of `Steps`. Only whole blocks are ever summarised."""
    word, chain, plain_loop = Element("f", 8), _chain(name), serial_loop(name)
    scan, summarise, emits = (
        _scanner(name, word, True),
        _pass(name, word, True, False),
        role == "along",
    )
    inputs, identity = 1 + _ARITHMETICS[name].has_other, _ARITHMETICS[name].start[0] + 0.0

    def take(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        if words(params)[0]:  # Skip NaN. This may run past `count`, over elements due the same.
            for at in range(planes, planes + 8 * count, _ROW):
                store(at, select(load(F64, at) == load(F64, at), load(F64, at), identity))
        if emits:
            done = scan(state, planes, planes + pitch, planes + inputs * pitch, count, 0)
            return plain_loop(state, planes + 8 * done, pitch, count - done, position, params)
        summarise(planes, planes + pitch, 0, count, state)
        return 0

    def advance(state: int, summary: int, params: int) -> int:
        return chain(state, summary, stack(_ROW))

    return advance if role == "advance" else take


def direct(name: str, element_name: str, role: str) -> Callable[..., int]:
    element, emits = Element.parse(element_name), role == "along"
    scan, summarise = _scanner(name, element, False), _pass(name, element, False, False)
    inputs = 1 + _ARITHMETICS[name].has_other

    def take(state: int, operands: int, strides: int, count: int, summary: int, params: int) -> int:
        at = words(operands)
        if emits:
            return scan(state, at[0], at[1], at[inputs], count, summary)
        summarise(at[0], at[1], 0, count, state)
        return count

    return take
