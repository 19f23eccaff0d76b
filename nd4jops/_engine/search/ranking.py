"""The settings with which `keys.py` turns elements into an op's keys."""

import functools
import struct
from typing import NamedTuple

from nd4jops import _dtypes
from nd4jops._dtypes import DType
from nd4jops._engine.runtime.records import pack
from nd4jops._engine.vectors.element import Element, element_name
from nd4jops._ops.ranges import matching_ranges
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
    def top(self) -> int:
        """The key that nothing beats."""
        return (1 << (8 * Element.parse(self.element).key_size - 1)) - 1


def has_ranking(op: Extremum | Match, dtype: DType) -> bool:
    if isinstance(op, Match) and dtype.kind == "c" and not op.condition._sees_only_moduli():
        return False
    return not _dtypes.is_extended(dtype)


def rank(op: Extremum | Match, dtype: DType) -> tuple[Ranking, bytes]:
    """The ranking and its settings."""
    if not isinstance(op, Match):
        return _of_extremum(op, dtype)
    # Kept on the condition: hashing one for a cache would cost half as much as working it out.
    known = vars(op.condition).get("_ranked")
    if known is None or known[0] is not dtype:
        known = vars(op.condition)["_ranked"] = dtype, _of_match(op, dtype)
    ranked: tuple[Ranking, bytes] = known[1]
    return ranked


@functools.cache
def _of_extremum(op: Extremum, dtype: DType) -> tuple[Ranking, bytes]:
    name = element_name(dtype)
    element = Element.parse(name)
    sign = 1 << (8 * element.key_size - 1)
    if element.is_float or element.kind == "c":
        flip, keep = 0 if op.largest else sign, 0 if op.magnitude else sign
        nan_key = sign if op.skip_nan else sign - 1
        return Ranking(name, "value", op.skip_nan), pack(flip, keep, nan_key)
    is_magnitude = op.magnitude and element.kind == "i"
    flip = (sign if is_magnitude or element.kind == "u" else 0) ^ (0 if op.largest else -1)
    return Ranking(name, "magnitude" if is_magnitude else "value", False), pack(flip, 0, 0)


def _of_match(op: Match, dtype: DType) -> tuple[Ranking, bytes]:
    condition, tested = op.condition, dtype
    if dtype.kind == "c":
        condition, tested = condition._for_moduli(dtype), _dtypes.FLOAT64
    ranges, sign = matching_ranges(condition, tested), 1 << (8 * tested.itemsize - 1)
    if ranges == [(0, 2 * sign)]:  # Its size would not fit a key.
        ranges = [(0, sign), (sign, 2 * sign)]
    # Flipping the sign bits makes an unsigned range test out of a signed comparison.
    settings = b"".join([_PAIR.pack(start ^ sign, (stop - start) ^ sign) for start, stop in ranges])
    ranking, padding = _for_ranges(dtype, len(ranges))
    return ranking, settings + padding


@functools.cache
def _for_ranges(dtype: DType, count: int) -> tuple[Ranking, bytes]:
    """Empty ranges pad the count to a power of two, so that few kernels are needed."""
    element = Element.parse(name := element_name(dtype))
    if element.kind != "c":  # Only the bits matter, so types of one size share kernels.
        name = f"i{name[1:]}"
    padded, sign = 1 << max(count - 1, 0).bit_length(), 1 << (8 * element.key_size - 1)
    return Ranking(name, f"match{padded}", True), _PAIR.pack(0, sign) * (padded - count)
