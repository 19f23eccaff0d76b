"""The run-time parameters with which `_kernels.ranking` turns elements into an op's keys."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._engine.vectors.element import PARAM_BYTES, Element, element_name
from nd4jops._ops.conditions import Comparison, Condition
from nd4jops._ops.records import Extremum, Match


class Ranking(NamedTuple):
    #: Names the key function.
    name: str
    params: tuple[int, ...]
    #: The key that nothing beats.
    top: int
    #: Whether the lowest key marks an element that cannot win.
    bottom_is_none: bool


@functools.lru_cache(maxsize=512)
def ranking_for(op: Extremum | Match, dtype: DType, key_size: int = 0) -> Ranking:
    """How `op` ranks a type. A match may ask for keys wider than the element's bits."""
    element = Element.parse(element_name(dtype))
    size = key_size or element.key_size
    sign = 1 << (8 * size - 1)
    if isinstance(op, Match):
        if dtype.kind == "c":
            ranges = matching_ranges(op.condition._for_moduli(dtype), _dtypes.FLOAT64)
        else:
            ranges = matching_ranges(op.condition, _dtypes.native(dtype))
        count = 1 << (len(ranges) - 1).bit_length() if ranges else 0
        # Shifting by the sign bit makes an unsigned range test out of a signed comparison.
        vectors = [number for low, high in ranges for number in (low + sign, high - low + sign)]
        vectors += vectors[:2] * (count - len(ranges))
        return Ranking(f"match{count}", _spread(vectors, size), sign - 1, True)
    if element.is_float or element.kind == "c":
        flip, keep = 0 if op.largest else sign, 0 if op.magnitude else sign
        params = _spread([flip, keep, sign if op.skip_nan else sign - 1], size)
        return Ranking("value", params, sign - 1, op.skip_nan)
    is_magnitude = op.magnitude and element.kind == "i"
    flip = (sign if is_magnitude or element.kind == "u" else 0) ^ (0 if op.largest else -1)
    return Ranking("magnitude" if is_magnitude else "value", _spread([flip], size), sign - 1, False)


def _spread(numbers: list[int], size: int) -> tuple[int, ...]:
    """Each number in every lane of a vector, as int64 words."""
    lanes = np.array([number % (1 << 8 * size) for number in numbers], f"u{size}")
    return tuple(np.repeat(lanes, PARAM_BYTES // size).view(np.int64).tolist())


def matching_ranges(condition: Condition, dtype: DType) -> list[tuple[int, int]]:
    """The inclusive ranges of bit patterns, read as unsigned, that meet a condition.

    Any condition is a few such ranges, so one kernel tests them all, exactly.
    """
    end = 1 << (8 * dtype.itemsize)
    starts = sorted(set().union(*(_change_points(test, dtype) for test in condition._tests())))
    matches = condition._mask(_from_bits(starts, dtype)).tolist()
    ranges: list[tuple[int, int]] = []
    for (low, stop), is_match in zip(itertools.pairwise([*starts, end]), matches, strict=True):
        if is_match:
            ranges.append(
                (ranges.pop()[0] if ranges and ranges[-1][1] == low - 1 else low, stop - 1)
            )
    return ranges


def _change_points(test: Comparison, dtype: DType) -> set[int]:
    """Bit patterns that cut all patterns into ranges on which the test's answer is constant."""
    end, value = 1 << (8 * dtype.itemsize), test._operand(dtype)
    if _dtypes.kind(dtype) == "f":
        sizes = np.array([0, abs(value), math.inf], dtype).view(f"u{dtype.itemsize}").tolist()
        marks = [size + sign for size in sizes for sign in (0, end // 2)]
    else:
        marks = [0, 1, end // 2]
        if abs(value) <= end:
            marks += [math.floor(value), math.floor(-value)]
    points = {(mark + step) % end for mark in marks for step in (0, 1)}
    if test.test.startswith("eps"):
        # Between those points it changes at most once, where the tolerance ends.
        for low, stop in itertools.pairwise([*sorted(points), end]):
            high = stop - 1
            while high > low:
                probes = sorted({low + (high - low) * i // 64 for i in range(65)})
                answers = test._mask(_from_bits(probes, dtype))
                if answers[0] == answers[-1]:
                    break
                first = int(np.argmax(answers != answers[0]))
                low, high = probes[first - 1], probes[first]
                if high == low + 1:
                    points.add(high)
                    break
    return points


def _from_bits(patterns: list[int], dtype: DType) -> Array:
    return np.array(patterns, f"u{dtype.itemsize}").view(dtype)
