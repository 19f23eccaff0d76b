"""Float sums and products along a slice, scanned within vectors.

An output is a strip's carry combined with the prefix within the strip, and the next carry is the
last output. So a strip can be summarised before its carry is known, and the bits never depend on
the split. A strip that regrouping could spoil is redone by the plain loop. For sums a strip is the
whole block, and for products, which leave their bounds far sooner, an eighth of it.
"""

import math
from collections.abc import Callable
from typing import Any

from nd4jops._engine.scan import steps
from nd4jops._engine.scan.contract import ADVANCE, BLOCK, SCAN, SUMMARISE
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.scan.serial import plain_loop
from nd4jops._engine.vectors import simd
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import doubles, inline, prefetch, routine, stack, words
from nd4jops._engine.vectors.movers import PREFETCH_DISTANCE, reader, writer
from nd4jops._engine.vectors.simd import F64, WIDTH, absolute, lane, larger, select, smaller, splat
from nd4jops._engine.vectors.sklansky import LANE_NUMBERS, lane_scan, last
from nd4jops._ops.builtins import PRODUCT_BOUNDS, SUM_BOUNDS

# A strip's summary is its total, and the least and most magnitudes that its `Bounds` limit.
_SUMMARY_BYTES = 24
_LARGEST_TERM, (_LEAST_PRODUCT, _MOST_PRODUCT) = SUM_BOUNDS.most, PRODUCT_BOUNDS


@inline
def _is_safe_sum(carry: float, least: float, most: float) -> bool:
    """With no overflow, even NaN regroups freely."""
    return most <= _LARGEST_TERM


@inline
def _is_safe_product(carry: float, least: float, most: float) -> bool:
    size, is_safe = abs(carry), least > _LEAST_PRODUCT and most < _MOST_PRODUCT
    if 0 < size < math.inf:  # The outputs themselves must stay normal numbers too.
        return is_safe and size * least > _LEAST_PRODUCT**2 and size * most < _MOST_PRODUCT**2
    return is_safe


def _strip_scanner(name: str, source: str, result: str) -> Callable[..., None]:
    """`scan_strip(address, start, stop, emits, summary)` regroups, and fills in the summary."""
    is_product, step = name == "multiply", steps.named(name, 1)
    identity, may_overflow = 1.0 if is_product else -0.0, source.startswith("f8")
    scan = lane_scan(inline(lambda a, b, _: (step(a[:1], b[:1])[0], step(a[1:], b[1:])[0])))
    read, write = reader(source, "f"), writer(result)
    x_size, out_size = Element.parse(source).size, Element.parse(result).size

    @inline
    def take(held: Any, x: Any, prefixes: Any, carry: Any) -> Any:
        """The strip's summary after one more vector, and that vector's outputs."""
        total, least, most = held
        (prefix,) = step((total,), (prefixes,))
        if is_product:
            least, most = smaller(absolute(prefix), least), larger(absolute(prefix), most)
        elif may_overflow:
            most = larger(absolute(x), most)
        (total,) = step((total,), (last(prefixes, prefixes),))
        return (total, least, most), step((carry,), (prefix,))[0]

    @inline
    def take_pairs(places: Any, start: int, stop: int, held: Any, carry: Any, emits: bool) -> Any:
        """Two vectors at once give the CPU work while each waits for its chain of operations."""
        for i in range(start, stop, 2 * WIDTH):
            at, out = places[0] + i * x_size, places[1] + i * out_size
            for line in range(0, 2 * WIDTH * x_size, 64):
                prefetch(at + PREFETCH_DISTANCE * x_size + line)
            one, two = read(at, x_size, WIDTH), read(at + WIDTH * x_size, x_size, WIDTH)
            scanned = scan((one, two), 0)
            held, first = take(held, one, scanned[0], carry)
            held, second = take(held, two, scanned[1], carry)
            if emits:
                for line in range(0, 2 * WIDTH * out_size, 64):
                    prefetch(out + PREFETCH_DISTANCE * out_size + line)
                write(out, out_size, WIDTH, first)
                write(out + WIDTH * out_size, out_size, WIDTH, second)
        return held

    def scan_strip(address: int, start: int, stop: int, emits: bool, summary: int) -> None:
        run = run_at(address)
        x_at, out_at = places = words(run.operands)[0], words(run.operands)[1]
        x_stride, out_stride = words(run.strides)[0], words(run.strides)[1]
        held = splat(F64, identity), splat(F64, 1), splat(F64, 0)
        carry, skips_nan = splat(F64, doubles(run.state)[0]), words(run.params)[0] != 0
        if x_stride == x_size and (out_stride == out_size or not emits) and not skips_nan:
            # With constant strides and no ragged end, LLVM drops every branch.
            ragged = stop - ((stop - start) & (2 * WIDTH - 1))
            if emits:
                held = take_pairs(places, start, ragged, held, carry, True)
            else:
                held = take_pairs(places, start, ragged, held, carry, False)
            start = ragged
        for i in range(start, stop, WIDTH):
            prefetch(x_at + (i + PREFETCH_DISTANCE) * x_stride)
            x = read(x_at + i * x_stride, x_stride, stop - i)
            if skips_nan:
                x = select(x == x, x, identity)
            if stop - i < WIDTH:
                x = select(LANE_NUMBERS() < stop - i, x, identity)
            held, outputs = take(held, x, scan((x, x), 0)[0], carry)
            if emits:
                prefetch(out_at + (i + PREFETCH_DISTANCE) * out_stride)
                write(out_at + i * out_stride, out_stride, stop - i, outputs)
        notes = doubles(summary)
        notes[0], notes[1] = lane(held[0], 0), -simd.largest(0 - held[1])
        notes[2] = simd.largest(held[2])

    return routine(scan_strip)


def along(name: str, kind: str, size: int, inputs: int, *elements: str) -> Callable[..., int]:
    scan_strip, redo = _strip_scanner(name, *elements), plain_loop(name, kind, 1, 1, *elements)
    is_product = name == "multiply"
    is_safe, may_redo = _is_safe_product if is_product else _is_safe_sum, elements[0][:2] == "f8"
    may_redo, strip = may_redo or is_product, BLOCK // 8 if is_product else BLOCK

    def kernel(address: int) -> int:
        run, own = run_at(address), stack(_SUMMARY_BYTES)
        mode, state, start = run.mode, doubles(run.state), 0
        summary, carry = run.summary if mode >= SUMMARISE else own, state[0]
        # Outputs that overwrite their inputs must wait until the strip is known to be safe.
        waits = may_redo and words(run.operands)[0] == words(run.operands)[1]
        while start < run.count:
            stop = min(((run.position + start) | (strip - 1)) + 1 - run.position, run.count)
            notes = doubles(summary)
            if mode != ADVANCE:
                scan_strip(address, start, stop, mode == SCAN and not waits, summary)
            if mode == SUMMARISE:
                pass
            elif is_safe(carry, notes[1], notes[2]):
                if mode == SCAN and waits:
                    scan_strip(address, start, stop, True, summary)
                carry = carry * notes[0] if is_product else carry + notes[0]
            elif mode == ADVANCE:
                return 0
            else:
                redo(address, start, stop)
                carry = state[0]
            if mode >= SUMMARISE:
                summary += _SUMMARY_BYTES
            else:
                state[0] = carry
            start = stop
        if mode == ADVANCE:
            state[0] = carry
        return mode == ADVANCE

    return kernel
