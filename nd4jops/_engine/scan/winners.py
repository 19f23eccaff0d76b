"""cummax and cummin as `Direct` kernels, on real elements in their own type.

An *item* is a winner's key, bits and index, and a state or a summary is those three words. `params`
are as in `running`.
"""

import functools
from collections.abc import Callable
from typing import Any

from nd4jops._engine.scan.contract import STRIP_SUMMARY_WORDS
from nd4jops._engine.scan.running import DIRECTION, LOWEST, ORIGIN, RANKING
from nd4jops._engine.scan.serial import row_depth
from nd4jops._engine.search.keys import key_form, key_function
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.halves import I64, WIDTH
from nd4jops._engine.vectors.memory import inline, prefetch, words
from nd4jops._engine.vectors.movers import PREFETCH_DISTANCE
from nd4jops._engine.vectors.simd import lane, load, mask_bits, select, splat, store
from nd4jops._engine.vectors.sklansky import LANE_NUMBERS, lane_scan, last
from nd4jops._engine.vectors.strided import gather, scatter


@functools.cache
def _comparisons(later_wins: bool) -> tuple[Callable[..., Any], Callable[..., Any]]:
    @inline
    def beats(key: Any, best: Any) -> Any:
        return key >= best if later_wins else key > best

    @inline
    def combine(left: Any, right: Any) -> Any:
        wins = beats(right[0], left[0])
        return (
            select(wins, right[0], left[0]),
            select(wins, right[1], left[1]),
            select(wins, right[2], left[2]),
        )

    return beats, combine


@inline
def _shown(item: Any, lowest: int) -> Any:
    """The index, or -1 while there has been nothing but skipped NaN."""
    return select(item[0] < lowest, -1, item[2])


def direct(type_name: str, later_wins: int, role: str) -> Callable[..., int]:
    element, emits = Element.parse(type_name), role == "along"
    vector, key = key_form(element, WIDTH), key_function(element, "value", WIDTH)
    beats, combine = _comparisons(bool(later_wins))
    scan, may_skip = lane_scan(combine), element.is_float

    def along(
        state: int, operands: int, strides: int, count: int, position: int, params: int,
        summary: int,
    ) -> int:  # fmt: skip
        if state and not emits:  # Move the state past a summary.
            held, other = words(state), words(summary)
            if position == 0 or beats(other[0], held[0]):
                held[0], held[1], held[2] = other[0], other[1], other[2]
            return summary + 8 * STRIP_SUMMARY_WORDS
        held, at, by = words(state or summary), words(operands), words(strides)
        x, values, indices = at[0], at[1], at[2]
        stride, value_stride, index_stride = by[0], by[1], by[2]
        direction, lowest = words(params)[DIRECTION], words(params)[LOWEST]
        origin = words(params)[ORIGIN] + position * direction
        steps = LANE_NUMBERS() * direction
        best = splat(vector, held[0]), splat(vector, held[1]), splat(I64, held[2])
        if not emits or position == 0:
            bits = gather(vector, x, 0, 1)
            best = key(bits, params + RANKING), bits, splat(I64, origin)
        settled = _shown(best, lowest)
        for i in range(0, count, WIDTH):
            prefetch(x + (i + PREFETCH_DISTANCE) * stride)
            bits = gather(vector, x + i * stride, stride, count - i)
            keys, value, index = key(bits, params + RANKING), best[1], settled
            if mask_bits(beats(keys, best[0])):
                numbers = steps + (origin + i * direction)
                if count - i < WIDTH:  # The lanes past the end repeat the last element.
                    numbers = select(
                        LANE_NUMBERS() < count - i, numbers, lane(numbers, count - i - 1)
                    )
                items = scan((keys, bits, numbers))
                winners, best = combine(best, items), combine(best, last(items, items))
                value, index, settled = winners[1], winners[2], best[2]
                if may_skip:
                    index, settled = _shown(winners, lowest), _shown(best, lowest)
            if emits:
                prefetch(indices + (i + PREFETCH_DISTANCE) * index_stride)
                scatter(values + i * value_stride, value_stride, count - i, value)
                scatter(indices + i * index_stride, index_stride, count - i, index)
        held[0], held[1], held[2] = lane(best[0], 0), lane(best[1], 0), lane(best[2], 0)
        return 0 if emits else summary + 8 * STRIP_SUMMARY_WORDS

    def across(
        states: int, pitch: int, operands: int, lane_strides: int, strides: int,
        lanes: int, count: int, position: int, params: int,
    ) -> int:  # fmt: skip
        at, apart, by = words(operands), words(lane_strides), words(strides)
        x_apart, value_apart, index_apart = apart[0], apart[1], apart[2]
        stride, value_stride, index_stride = by[0], by[1], by[2]
        direction, lowest = words(params)[DIRECTION], words(params)[LOWEST]
        origin = words(params)[ORIGIN] + position * direction
        depth = row_depth(x_apart, stride, count)
        for start in range(0, count, depth):
            for i in range(0, lanes, WIDTH):
                state, n = states + 8 * i, lanes - i
                best = (
                    load(vector, state),
                    load(vector, state + pitch),
                    load(I64, state + 2 * pitch),
                )
                x = at[0] + i * x_apart + start * stride
                values = at[1] + i * value_apart + start * value_stride
                indices = at[2] + i * index_apart + start * index_stride
                for j in range(start, min(start + depth, count)):
                    prefetch(x + depth * stride)
                    bits = gather(vector, x, x_apart, n)
                    item = key(bits, params + RANKING), bits, splat(I64, origin + j * direction)
                    best = combine(best, item) if position + j else item
                    scatter(values, value_apart, n, best[1])
                    scatter(indices, index_apart, n, _shown(best, lowest) if may_skip else best[2])
                    x, values, indices = x + stride, values + value_stride, indices + index_stride
                store(state, best[0])
                store(state + pitch, best[1])
                store(state + 2 * pitch, best[2])
        return 0

    return across if role == "across" else along
