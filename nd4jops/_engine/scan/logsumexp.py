"""logcumsumexp along a block, on planes.

The state is the result, the largest element so far, and the sum of exp(other - largest), so the
result is `largest + log1p(rest)`. A block with no new largest element, which is nearly every block
of most data, is a plain prefix sum between a vector exp and a vector log.
"""

import math
from collections.abc import Callable
from typing import Any

from nd4jops._engine.scan.contract import ADVANCE, BLOCK, SLACK, SUMMARISE
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.vectors import simd
from nd4jops._engine.vectors.exponential import exp, log1p
from nd4jops._engine.vectors.memory import doubles, inline, routine, stack, words
from nd4jops._engine.vectors.simd import F64, WIDTH, form, load, select, splat, store
from nd4jops._engine.vectors.sklansky import LANE_NUMBERS, lane_scan

_PLANE_BYTES = 8 * (BLOCK + SLACK)
_STEP = 8 * WIDTH
# exp and log are long chains of operations, and the CPU overlaps only those that come together.
_MANY, _MANY_STEP = form("f8", 2 * WIDTH), 2 * _STEP
_running_sums = lane_scan(inline(lambda left, right, _: left + right))


@routine
def _peak(plane: int, count: int, skips_nan: int) -> float:
    peak = splat(F64, -math.inf)
    for i in range(0, count, WIDTH):
        x = load(F64, plane + 8 * i)
        # NaN becomes -inf. This may run past `count`, where NaN needs replacing too.
        if skips_nan:
            store(plane + 8 * i, simd.larger(x, -math.inf))
        if count - i < WIDTH:
            x = select(LANE_NUMBERS() < count - i, x, -math.inf)
        peak = simd.larger(x, peak)
    return simd.largest(peak)


@routine
def _sum_exponentials(source: int, results: int, count: int, reference: float) -> float:
    """The running sums of exp(x - reference), and their total."""
    for i in range(0, 8 * count, _MANY_STEP):
        store(results + i, exp(load(_MANY, source + i) - reference))
    total = 0.0
    for i in range(0, 8 * count, _STEP):
        terms = _running_sums(load(F64, results + i), 0)
        store(results + i, total + terms)
        total += simd.lane(terms, WIDTH - 1)
    return doubles(results)[count - 1]


@inline
def _is_under(block_peak: float, peak: float) -> bool:
    return -math.inf < block_peak <= peak < math.inf


@inline
def _scale(block_peak: float, peak: float) -> Any:
    return simd.lane(exp(splat(F64, block_peak - peak)), 0)


@inline
def _may_leap(block_peak: float, total: float, peak: float) -> bool:
    """Whether a block with a new largest element can be passed by its summary, as on sorted input.

    That takes the largest element's own 1 from the total, which must leave enough digits.
    """
    return -math.inf < peak < block_peak < math.inf and total > 1.0625


@inline
def _leap(state: int, peak: float, rest: float, block_peak: float, total: float) -> None:
    doubles(state)[1] = block_peak
    doubles(state)[2] = (rest + 1) * _scale(peak, block_peak) + (total - 1)


@routine
def _result(state: int) -> Any:
    return doubles(state)[1] + simd.lane(log1p(splat(F64, doubles(state)[2])), 0)


@routine
def _climb(state: int, source: int, rests: int, peaks: int, count: int) -> None:
    """Each element's `peak` and `rest` in any block, as in `steps.py`, with the exp on vectors."""
    peak, rest = doubles(state)[1], doubles(state)[2]
    x, before = doubles(source), doubles(peaks - 8)
    before[0] = peak
    for i in range(count):
        peak = x[i] if x[i] > peak else peak
        before[i + 1] = peak
    for i in range(0, 8 * count, _MANY_STEP):
        new, old = load(_MANY, source + i), load(_MANY, peaks - 8 + i)
        store(rests + i, exp(select(new == old, 0, 0 - simd.absolute(new - old))))
    for i in range(count):
        ratio = doubles(rests)[i]
        rest = (rest + 1) * ratio if x[i] > before[i] else rest + ratio
        doubles(rests)[i] = rest
    doubles(state)[1], doubles(state)[2] = peak, rest


@routine
def _advance(state: int, summary: int) -> int:
    value, block_peak, total = doubles(state), doubles(summary)[1], doubles(summary)[2]
    if _is_under(block_peak, value[1]):
        value[2] += _scale(block_peak, value[1]) * total
    elif _may_leap(block_peak, total, value[1]):
        _leap(state, value[1], value[2], block_peak, total)
    else:
        return 0
    value[0] = _result(state)
    return 1


def along(*recipe: str | int) -> Callable[..., int]:
    """A summary is the block's largest element and its sum of exp(x - largest), after one word."""

    def kernel(address: int) -> int:
        run, peaks = run_at(address), stack(_PLANE_BYTES) + 32
        state, value, count = run.state, doubles(run.state), run.count
        if run.mode == ADVANCE:
            return _advance(state, run.summary)
        source, results = words(run.operands)[0], words(run.operands)[1]
        block_peak, total = _peak(source, count, words(run.params)[0]), 0.0
        peak, rest = value[1], value[2]
        if run.mode == SUMMARISE or peak > -math.inf:
            total = _sum_exponentials(source, results, count, block_peak)
        if run.mode == SUMMARISE:
            value[1], value[2] = block_peak, total
            return 0

        is_under, scale = _is_under(block_peak, peak), 1.0
        if is_under:
            scale = _scale(block_peak, peak)
            value[2] += scale * total
        else:
            _climb(state, source, results, peaks, count)
            if _may_leap(block_peak, total, peak):  # The state must be the one that a leap gives.
                _leap(state, peak, rest, block_peak, total)
            rest = 0.0
        for i in range(0, 8 * count, _MANY_STEP):
            base = splat(_MANY, peak) if is_under else load(_MANY, peaks + i)
            store(results + i, base + log1p(rest + scale * load(_MANY, results + i)))
        value[0] = doubles(results)[count - 1] = _result(state)
        return 0

    return kernel
