"""logcumsumexp along a block.

The state is the result, the largest element so far, and the sum of exp(other - largest), so the
result is `largest + log1p(rest)`. A block with no new largest element, which is nearly every block
of most data, is a plain prefix sum between a vector exp and a vector log.
"""

import math
from collections.abc import Callable
from typing import Any

from nd4jops._kernels import simd
from nd4jops._kernels.exponential import exp, log1p
from nd4jops._kernels.memory import doubles, inline, routine, stack, words
from nd4jops._kernels.prefix import (
    F64X4,
    F64X16,
    WIDTH,
    fold_larger,
    load_padded,
    replace_nan,
    sklansky,
    spread_last,
)
from nd4jops._kernels.simd import load, select, splat, store
from nd4jops._kernels.steps import BLOCK, SLACK

_PLANE_BYTES = 8 * (BLOCK + SLACK)
_scan = sklansky("sum")


@routine
def _exponentiate(source: int, results: int, count: int, reference: float) -> None:
    for i in range(0, 8 * count, 32):
        store(results + i, exp(load(F64X4, source + i) - reference))


@routine
def _peak(plane: int, count: int) -> float:
    peak = splat(F64X4, -math.inf)
    for i in range(0, count, WIDTH):
        peak = fold_larger(load_padded(plane + 8 * i, count - i, -math.inf), peak)
    return simd.largest(peak)  # type: ignore[no-any-return]


@routine
def _prefix_sums(plane: int, count: int, scale: float, rest: float) -> float:
    """Replace terms by `rest + scale * prefix`, and return their total."""
    run = splat(F64X16, 0)
    for i in range(0, count, WIDTH):
        prefix = _scan(load_padded(plane + 8 * i, count - i, 0.0))
        store(plane + 8 * i, rest + scale * (run + prefix))
        run = run + spread_last(prefix)
    return simd.lane(run, 0)  # type: ignore[no-any-return]


@inline
def _is_under(block_peak: float, peak: float) -> bool:
    return -math.inf < block_peak <= peak < math.inf


@inline
def _scale(block_peak: float, peak: float) -> Any:
    return simd.lane(exp(splat(F64X4, block_peak - peak)), 0)


@routine
def _climb(state: int, source: int, rests: int, peaks: int, count: int) -> None:
    """Each element's `peak` and `rest` in any block, as in `serial`, with the exp on vectors."""
    peak, rest = doubles(state)[1], doubles(state)[2]
    x, before = doubles(source), doubles(peaks - 8)
    before[0] = peak
    for i in range(count):
        peak = x[i] if x[i] > peak else peak
        before[i + 1] = peak
    for i in range(0, 8 * count, 32):
        new, old = load(F64X4, source + i), load(F64X4, peaks - 8 + i)
        store(rests + i, exp(select(new == old, 0, 0 - simd.absolute(new - old))))
    for i in range(count):
        ratio = doubles(rests)[i]
        rest = (rest + 1) * ratio if x[i] > before[i] else rest + ratio
        doubles(rests)[i] = rest
    doubles(state)[1], doubles(state)[2] = peak, rest


def logsumexp(role: str) -> Callable[..., int]:
    """A summary is the block's largest element and its sum of exp(x - largest), after one word."""

    def along(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        value, results, peaks = doubles(state), planes + pitch, stack(_PLANE_BYTES) + 32
        if words(params)[0]:
            replace_nan(planes, pitch, 1, count, -math.inf)
        block_peak = _peak(planes, count)
        is_under = _is_under(block_peak, value[1])
        if is_under:
            _exponentiate(planes, results, count, block_peak)
            scale = _scale(block_peak, value[1])
            value[2] += scale * _prefix_sums(results, count, scale, value[2])
        else:
            _climb(state, planes, results, peaks, count)
        peak = splat(F64X4, value[1])
        for i in range(0, 8 * count, 32):
            base = peak if is_under else load(F64X4, peaks + i)
            store(results + i, base + log1p(load(F64X4, results + i)))
        value[0] = doubles(results)[count - 1]
        return 0

    def summarise(
        state: int, planes: int, pitch: int, count: int, position: int, params: int
    ) -> int:
        if words(params)[0]:
            replace_nan(planes, pitch, 1, count, -math.inf)
        doubles(state)[1] = block_peak = _peak(planes, count)
        _exponentiate(planes, planes + pitch, count, block_peak)
        doubles(state)[2] = _prefix_sums(planes + pitch, count, 1.0, 0.0)
        return 0

    def advance(state: int, summary: int, params: int) -> int:
        value, block_peak = doubles(state), doubles(summary)[1]
        if not _is_under(block_peak, value[1]):
            return 0
        value[2] += _scale(block_peak, value[1]) * doubles(summary)[2]
        value[0] = value[1] + simd.lane(log1p(splat(F64X4, value[2])), 0)
        return 1

    return {"along": along, "summarise": summarise, "advance": advance}[role]  # type: ignore[return-value]
