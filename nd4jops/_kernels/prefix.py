"""The scans of `algebras` along a slice, in strips.

A strip ends at each multiple of `STRIP` positions, and at the end of a run. An output is the
strip's carry applied to the prefix within the strip, and the next carry is the last output. So a
strip can be summarised before its carry is known, and the bits never depend on the split. A strip
that regrouping could spoil is redone by the plain loop, and so must not overwrite its input.
"""

import functools
from collections.abc import Callable
from typing import Any

from nd4jops._kernels import simd
from nd4jops._kernels.algebras import ALGEBRAS
from nd4jops._kernels.element import Element
from nd4jops._kernels.halves import F64, WIDTH
from nd4jops._kernels.memory import doubles, inline, prefetch, routine, stack, words
from nd4jops._kernels.movers import PREFETCH_DISTANCE, reader, writer
from nd4jops._kernels.simd import form, lane, load, select, splat, store
from nd4jops._kernels.sklansky import LANE_NUMBERS, lane_scan, last
from nd4jops._kernels.steps import BLOCK, STRIP, STRIP_SUMMARY_WORDS

_ONE = form("f8", 1)
_SUMMARY_BYTES = 8 * STRIP_SUMMARY_WORDS

_inline = functools.cache(inline)
_lane_scan = functools.cache(lane_scan)


@functools.cache
def _element_reader(name: str, types: tuple[str, ...]) -> Callable[..., Any]:
    """`read(places, i, count)`: items from element i of a run, with the identity past its end."""
    algebra = ALGEBRAS[name]
    has_other, (no_x, no_other) = algebra.inputs == 2, algebra.identity
    read_x, read_other = reader(types[0], "f"), reader(types[algebra.inputs - 1], "f")

    def read(places: Any, i: int, count: int) -> Any:
        x_at, x_stride, other_at, other_stride = places[:4]
        prefetch(x_at + (i + PREFETCH_DISTANCE) * x_stride)
        x, other = read_x(x_at + i * x_stride, x_stride, count - i), splat(F64, 0)
        if has_other:
            prefetch(other_at + (i + PREFETCH_DISTANCE) * other_stride)
            other = read_other(other_at + i * other_stride, other_stride, count - i)
        if count - i < WIDTH:
            is_inside = LANE_NUMBERS() < count - i
            x, other = select(is_inside, x, no_x), select(is_inside, other, no_other)
        return x, other

    return inline(read)


@functools.cache
def _sweep(name: str, types: tuple[str, ...], emits: bool) -> Callable[..., None]:
    """`sweep(places, start, stop, carry, summary)` regroups a strip, and fills in its summary."""
    algebra, is_wide = ALGEBRAS[name], "f8" in types[0]
    combine, apply, watch = map(_inline, (algebra.combine, algebra.apply, algebra.watch))
    read, write, scan = _element_reader(name, types), writer(types[-1]), _lane_scan(combine)
    no_x, no_other = algebra.identity
    x_size, other_size, out_size = (Element.parse(types[k]).size for k in (0, -2, -1))

    @inline
    def take(places: Any, i: int, stop: int, carry: Any, held: Any) -> Any:
        (total, low, high), element = held, read(places, i, stop)
        items = scan(element)
        prefix = combine(total, items)
        low, high = watch(low, high, element, prefix, is_wide)
        if emits:
            at, stride = places[4] + i * places[5], places[5]
            prefetch(at + PREFETCH_DISTANCE * stride)
            write(at, stride, stop - i, apply(splat(F64, carry), prefix[0], prefix[1]))
        return combine(total, last(items, items)), low, high

    def sweep(places: Any, start: int, stop: int, carry: Any, summary: int) -> None:
        held = (splat(F64, no_x), splat(F64, no_other)), splat(F64, 1), splat(F64, 0)
        i = start
        if (places[1], places[3], places[5]) == (x_size, other_size, out_size):
            # With constant strides and no ragged end, LLVM drops every branch.
            adjacent = places[0], x_size, places[2], other_size, places[4], out_size
            while i + WIDTH <= stop:
                held = take(adjacent, i, i + WIDTH, carry, held)
                i += WIDTH
        while i < stop:
            held = take(places, i, stop, carry, held)
            i += WIDTH
        total, low, high = held
        notes = doubles(summary)
        notes[0], notes[1] = lane(total[0], WIDTH - 1), lane(total[1], WIDTH - 1)
        notes[2], notes[3] = -simd.largest(0 - low), simd.largest(high)

    return inline(sweep)


@functools.cache
def _plain_loop(name: str, types: tuple[str, ...], emits: bool) -> Callable[..., float]:
    """`loop(places, start, stop, carry)` gives the next carry."""
    read, write = _element_reader(name, types), writer(types[-1])
    apply = _inline(ALGEBRAS[name].apply)

    def loop(places: Any, start: int, stop: int, carry: float) -> float:
        value = splat(_ONE, carry)
        for i in range(start, stop, WIDTH):
            x, other = read(places, i, stop)
            outputs = x
            for k in range(WIDTH):
                value = apply(value, splat(_ONE, lane(x, k)), splat(_ONE, lane(other, k)))
                outputs = select(LANE_NUMBERS() == k, lane(value, 0), outputs)
            if emits:
                write(places[4] + i * places[5], places[5], stop - i, outputs)
        return float(lane(value, 0))

    return routine(loop)


@functools.cache
def _jump(name: str) -> Callable[..., Any]:
    """`jump(carry, summary)`: whether a strip may be regrouped, and the carry after it if so."""
    apply, is_safe = _inline(ALGEBRAS[name].apply), _inline(ALGEBRAS[name].is_safe)

    def jump(carry: Any, summary: int) -> Any:
        after = lane(apply(splat(_ONE, carry), load(_ONE, summary), load(_ONE, summary + 8)), 0)
        strip = doubles(summary)
        return is_safe(carry, strip[0], strip[2], strip[3]), after

    return inline(jump)


@functools.cache
def _strips(name: str, types: tuple[str, ...], emits: bool) -> Callable[..., int]:
    """Scan a run; or else summarise it, or move a `state` past it. Returns the next summary."""
    sweep, plain_loop, jump = (
        _sweep(name, types, emits),
        _plain_loop(name, types, emits),
        _jump(name),
    )

    def take(state: int, places: Any, count: int, position: int, summary: int) -> int:
        start, carry = 0, doubles(state or summary)[0]
        if emits:
            summary = stack(_SUMMARY_BYTES)
        while start < count:
            stop = min(((position + start) | (STRIP - 1)) + 1 - position, count)
            if emits or not state:
                sweep(places, start, stop, carry, summary)
            if state:
                is_safe, after = jump(carry, summary)
                if not is_safe:
                    after = plain_loop(places, start, stop, carry)
                doubles(state)[0] = carry = after
            if not emits:
                summary += _SUMMARY_BYTES
            start = stop
        return 0 if emits else summary

    return inline(take)


def direct(name: str, role: str, *types: str) -> Callable[..., int]:
    """`along` or `summarise` of direct steps, whose operands have these types."""
    take, inputs = _strips(name, types, role == "along"), ALGEBRAS[name].inputs

    def run(
        state: int, operands: int, strides: int, count: int, position: int, _: int, summary: int
    ) -> int:
        at, by = words(operands), words(strides)
        places = at[0], by[0], at[inputs - 1], by[inputs - 1], at[inputs], by[inputs]
        return take(state, places, count, position, summary)

    return run


def staged(name: str, role: str) -> Callable[..., int]:
    """The kernels of `Steps` on planes of floats. Only whole blocks are ever summarised."""
    algebra, emits = ALGEBRAS[name], role == "along"
    inputs, identity = algebra.inputs, algebra.identity[0] + 0.0
    take, jump = _strips(name, ("f8",) * (inputs + 1), emits), _jump(name)

    def run(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        if words(params)[0]:  # Skip NaN. This may run past `count`, over elements due the same.
            for at in range(planes, planes + 8 * count, 8 * WIDTH):
                store(at, select(load(F64, at) == load(F64, at), load(F64, at), identity))
        places = planes, 8, planes + pitch, 8, planes + inputs * pitch, 8
        take(state if emits else 0, places, count, position, state)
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
