"""Float sums and products along a slice, scanned within vectors.

A *strip* ends at each multiple of `STRIP` positions, and at the end of a run. An output is the
strip's carry combined with the prefix within the strip, and the next carry is the last output. So a
strip can be summarised before its carry is known, and the bits never depend on the split. A strip
that regrouping could spoil is redone by the plain loop, and so must not overwrite its input.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

from nd4jops._engine.scan.contract import BLOCK, STRIP, STRIP_SUMMARY_WORDS
from nd4jops._engine.scan.serial import plain_loop
from nd4jops._engine.vectors import simd
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.halves import F64, WIDTH
from nd4jops._engine.vectors.memory import doubles, inline, prefetch, stack, words
from nd4jops._engine.vectors.movers import PREFETCH_DISTANCE, reader, writer
from nd4jops._engine.vectors.simd import absolute, lane, larger, load, select, smaller, splat, store
from nd4jops._engine.vectors.sklansky import LANE_NUMBERS, lane_scan, last

LARGEST_TERM, _LARGEST_CARRY = 2.0**1000, 2.0**1022
_PRODUCT_RANGE, _CARRIED_RANGE = 2.0**500, 2.0**1020
_SUMMARY_BYTES = 8 * STRIP_SUMMARY_WORDS


@inline
def is_safe_sum(carry: float, least: float, most: float) -> bool:
    """`most` bounds the terms. With no overflow, infinities and NaN regroup freely."""
    return not (most > LARGEST_TERM or _LARGEST_CARRY < abs(carry) < math.inf)


@inline
def _is_safe_product(carry: float, least: float, most: float) -> bool:
    """`least` and `most` bound the prefixes' magnitudes, and so every product between two."""
    size = abs(carry)
    is_safe = least > 1 / _PRODUCT_RANGE and most < _PRODUCT_RANGE
    if 0 < size < math.inf:
        return is_safe and size * least > 1 / _CARRIED_RANGE and size * most < _CARRIED_RANGE
    return is_safe


_IDENTITIES = {"sum": -0.0, "product": 1.0}
_COMBINERS: dict[str, Callable[[Any, Any], Any]] = {
    "sum": inline(lambda a, b: a + b),
    "product": inline(lambda a, b: a * b),
}
_SAFETY_CHECKS = {"sum": is_safe_sum, "product": _is_safe_product}


@functools.cache
def _sweep(name: str, source: str, result: str, emits: bool) -> Callable[..., None]:
    """`sweep(places, start, stop, carry, summary)` regroups a strip, and fills in its summary.

    That is its total, and the `least` and `most` of the safety check.
    """
    identity, combine = _IDENTITIES[name], _COMBINERS[name]
    scan = lane_scan(inline(lambda a, b: (combine(a[0], b[0]), combine(a[1], b[1]))))
    read, write = reader(source, "f"), writer(result)
    x_size, out_size = Element.parse(source).size, Element.parse(result).size
    is_product, may_overflow = name == "product", source.startswith("f8")

    @inline
    def take(held: Any, x: Any, items: Any) -> Any:
        total, least, most = held
        prefix = combine(total, items)
        if is_product:
            least, most = smaller(absolute(prefix), least), larger(absolute(prefix), most)
        elif may_overflow:
            most = larger(absolute(x), most)
        return (combine(total, last(items, items)), least, most), prefix

    def sweep(places: Any, start: int, stop: int, carry: float, summary: int) -> None:
        x_at, x_stride, _, _, out_at, out_stride = places
        held, i = (splat(F64, identity), splat(F64, 1), splat(F64, 0)), start
        # With constant strides and no ragged end, LLVM drops every branch. Two vectors at once
        # give the CPU something to do while each waits for its long chain of operations.
        while x_stride == x_size and out_stride == out_size and i + 2 * WIDTH <= stop:
            at, out = x_at + i * x_size, out_at + i * out_size
            prefetch(at + PREFETCH_DISTANCE * x_size)
            one, two = read(at, x_size, WIDTH), read(at + WIDTH * x_size, x_size, WIDTH)
            scanned = scan((one, two))
            held, first = take(held, one, scanned[0])
            held, second = take(held, two, scanned[1])
            if emits:
                prefetch(out + PREFETCH_DISTANCE * out_size)
                write(out, out_size, WIDTH, combine(carry, first))
                write(out + WIDTH * out_size, out_size, WIDTH, combine(carry, second))
            i += 2 * WIDTH
        while i < stop:
            prefetch(x_at + (i + PREFETCH_DISTANCE) * x_stride)
            x = read(x_at + i * x_stride, x_stride, stop - i)
            if stop - i < WIDTH:
                x = select(LANE_NUMBERS() < stop - i, x, identity)
            held, prefix = take(held, x, scan((x, x))[0])
            if emits:
                prefetch(out_at + (i + PREFETCH_DISTANCE) * out_stride)
                write(out_at + i * out_stride, out_stride, stop - i, combine(carry, prefix))
            i += WIDTH
        notes = doubles(summary)
        notes[0], notes[1] = lane(held[0], 0), -simd.largest(0 - held[1])
        notes[2] = simd.largest(held[2])

    return inline(sweep)


@functools.cache
def _jump(name: str) -> Callable[..., Any]:
    combine, is_safe = _COMBINERS[name], _SAFETY_CHECKS[name]

    def jump(carry: float, summary: int) -> Any:
        """Whether a strip may be regrouped, and the carry after it if so."""
        notes = doubles(summary)
        return is_safe(carry, notes[1], notes[2]), combine(carry, notes[0])

    return inline(jump)


@functools.cache
def _strips(name: str, source: str, result: str, emits: bool) -> Callable[..., int]:
    """Scan a run; or else summarise it, or move a `state` past it. Returns the next summary."""
    sweep, jump = _sweep(name, source, result, emits), _jump(name)
    redo = plain_loop(name, (source, result), emits)

    def take(state: int, places: Any, count: int, position: int, summary: int) -> int:
        start, carry, notes = 0, doubles(state or summary)[0], stack(_SUMMARY_BYTES)
        while start < count:
            stop = min(((position + start) | (STRIP - 1)) + 1 - position, count)
            if not emits:
                notes, summary = summary, summary + _SUMMARY_BYTES
            if emits or not state:
                sweep(places, start, stop, carry, notes)
            if state:
                is_safe, after = jump(carry, notes)
                doubles(state)[0] = carry = after if is_safe else redo(places, start, stop, carry)
            start = stop
        return summary

    return inline(take)


def direct(name: str, role: str, source: str, result: str) -> Callable[..., int]:
    """`along` or `summarise` of `Direct`."""
    take = _strips(name, source, result, role == "along")

    def run(
        state: int, operands: int, strides: int, count: int, position: int, _: int, summary: int
    ) -> int:
        at, by = words(operands), words(strides)
        return take(state, (at[0], by[0], at[0], by[0], at[1], by[1]), count, position, summary)

    return run


def staged(name: str, role: str) -> Callable[..., int]:
    """The kernels of `Steps`. Only whole blocks are ever summarised."""
    emits, identity, jump = role == "along", _IDENTITIES[name] + 0.0, _jump(name)
    take = _strips(name, "f8", "f8", emits)

    def run(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        if words(params)[0]:
            # Skip NaN. This may run past `count`, over elements that are due the same.
            for at in range(planes, planes + 8 * count, 8 * WIDTH):
                store(at, select(load(F64, at) == load(F64, at), load(F64, at), identity))
        take(
            state if emits else 0, (planes, 8, planes, 8, planes + pitch, 8), count, position, state
        )
        return 0

    def advance(state: int, summary: int, params: int) -> int:
        carry = doubles(state)[0]
        for strip in range(BLOCK // STRIP):
            is_safe, carry = jump(carry, summary + strip * _SUMMARY_BYTES)
            if not is_safe:
                return 0
        doubles(state)[0] = carry
        return 1

    return advance if role == "advance" else run
