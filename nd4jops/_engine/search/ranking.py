"""The settings with which `keys.py` turns elements into an op's keys."""

import functools
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from nd4jops import _dtypes
from nd4jops._dtypes import DType
from nd4jops._engine.runtime.records import pack
from nd4jops._engine.vectors.element import Element, element_name
from nd4jops._ops.ranges import range_finder
from nd4jops._ops.records import Extremum, Match

_PAIR = struct.Struct("<QQ")


class Ranking(NamedTuple):
    """How an op ranks one type, apart from its settings. This much is compiled in."""

    element: str
    #: "value", "magnitude" (only for signed integers), or "match" and a count of ranges.
    name: str
    #: Whether the lowest key marks an element that cannot win.
    bottom_is_none: bool

    @property
    def bottom_may_win(self) -> bool:
        """Whether an element with the lowest key can be the answer. No float has that key."""
        return not self.bottom_is_none and self.element[0] in "biu"

    @property
    def top(self) -> int:
        """The key that nothing beats."""
        return (1 << (8 * Element.parse(self.element).key_size - 1)) - 1

    @property
    def lowest(self) -> int:
        """The lowest key that can win."""
        return ~self.top + self.bottom_is_none


def has_ranking(op: Extremum | Match, dtype: DType) -> bool:
    if isinstance(op, Match) and dtype.kind == "c" and not op.condition.sees_only_moduli():
        return False
    return not _dtypes.is_extended(dtype)


@functools.cache
def ranker(dtype: DType, is_masked: bool = False) -> Callable[..., tuple[Ranking, bytes]]:
    """A function that gives an op's ranking of this type, and its settings."""
    element = Element.parse(name := element_name(dtype))
    is_complex, sign = element.kind == "c", 1 << (8 * element.key_size - 1)
    is_time = _dtypes.is_time(dtype)
    ranges_of = range_finder(_dtypes.FLOAT64 if is_complex else _dtypes.INT64 if is_time else dtype)
    # Only the bits matter to a condition, so real types of one size share its kernels.
    bits, no_range = name if is_complex else f"i{name[1:]}", _PAIR.pack(0, sign)
    everything = [(0, 2 * sign)]

    @functools.cache
    def padded(count: int) -> tuple[Ranking, bytes]:
        """Empty ranges bring the count to a power of two, so that few kernels are needed.

        With a mask it is at least two, so that a wheel needs only one set of masked kernels.
        """
        total = 1 << max(count - 1, is_masked).bit_length()
        return Ranking(bits, f"match{total}", True), no_range * (total - count)

    @functools.cache
    def of_extremum(op: Extremum) -> tuple[Ranking, bytes]:
        if element.is_float or is_complex:
            flip, keep = 0 if op.largest else sign, 0 if op.magnitude else sign
            nan_key = sign if op.skip_nan else sign - 1
            return Ranking(name, "value", op.skip_nan), pack(flip, keep, nan_key)
        is_magnitude = op.magnitude and element.kind == "i"
        ranking, flip = "magnitude" if is_magnitude else "value", 0 if op.largest else -1
        if is_time:
            # NaT is the lowest int64, and so is its magnitude. Less 1, it wraps to the highest.
            return Ranking(name, ranking, op.skip_nan), pack(flip, 0, op.largest != op.skip_nan)
        flip ^= sign if is_magnitude or element.kind == "u" else 0
        return Ranking(name, ranking, False), pack(flip, 0, 0)

    # The latest condition, which a loop over rows mostly brings again.
    latest: tuple[Any, Any] = None, None

    def rank(op: Extremum | Match) -> tuple[Ranking, bytes]:
        nonlocal latest
        if not isinstance(op, Match):
            return of_extremum(op)
        condition, (known, ranked) = op.condition, latest
        if condition is not known:
            seen = condition.for_ticks(dtype) if is_time else condition
            ranges = ranges_of(seen.for_moduli(dtype) if is_complex else seen)
            if ranges == everything:  # Halve it, since its size would not fit a key.
                ranges = [(0, sign), (sign, 2 * sign)]
            ranking, settings = padded(len(ranges))
            # Flipping the sign bits makes an unsigned range test out of a signed comparison.
            for start, stop in ranges:
                settings += _PAIR.pack(start ^ sign, (stop - start) ^ sign)
            ranked = ranking, settings
            latest = condition, ranked
        return ranked

    return rank
