"""How far apart two answers may be. That depends on the arguments and the `against` side alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._check.functions.answers import (
    Part,
    Path,
    fits_floats,
    gaps,
    is_text,
    magnitudes,
    wide,
)
from nd4jops._check.functions.spread import (
    Spread,
    constant_lines,
    default_rtol,
    narrowest,
    spread_at,
)
from nd4jops._dtypes import Array

_ROWS_FOR_SCALE = 256
#: Answers further apart than this share of their size have not been shown to be alike.
_TWO_DIGITS = 0.01


@dataclass(frozen=True)
class Doubt:
    """A part that is beyond the plain tolerance, and how far it may be apart after all."""

    part: Part
    allowed: Array
    #: The `finfo` that decided the tolerance. None if the `against` side gave no floats.
    precision: Any
    #: Whether rounding is all that some column holds, so that any answer would have passed.
    is_swamped: bool = False

    @property
    def is_excused(self) -> bool:
        return bool((self.part.gaps <= self.allowed).all())


class Tolerance:
    """`atol + rtol * |theirs|`. By default two thirds of the float's digits must agree."""

    def __init__(self, given: dict[str, float]) -> None:
        self.given = given
        #: The magnitudes of the first answer, which is the one to the caller's own input.
        self._first: dict[Path, Array] = {}
        self._has_doubles: set[Path] = set()
        self._has_long_floats: set[Path] = set()

    def doubt(
        self, part: Part, arguments: Sequence[Any], spreads: Callable[[], Any]
    ) -> Doubt | None:
        """None if the part is within the tolerance. `spreads` gives what `rounding.spread` does."""
        if not part.gaps.size:
            return None
        if is_text(part.theirs):
            return Doubt(part, np.zeros(part.gaps.shape), None) if part.gaps.any() else None
        self._learn(part)
        info, sizes = self._precision(part, arguments), magnitudes(part.theirs)
        rtol = self.given.get("rtol", 0 if info is None else default_rtol(info))
        allowed = np.asarray(self.given.get("atol", 0) + rtol * sizes)
        has_floor = info is not None and rtol and "atol" not in self.given
        if has_floor:
            allowed = allowed + self._floor(part.path, sizes, rtol, info)
        arrays = [x for x in arguments if isinstance(x, np.ndarray) and x.ndim and not is_text(x)]
        most = np.inf if info is None or self.given else self._ceiling(part, arrays, info)
        allowed = np.minimum(allowed, most)
        if (part.gaps <= allowed).all():
            return None
        if not has_floor:
            return Doubt(part, allowed, info)
        spread = spread_at(spreads(), part.path, sizes.shape)
        spread = spread or Spread(np.zeros(sizes.shape), np.zeros(sizes.shape))
        # What the input does not move may be left over from numbers like its neighbours.
        leftover = rtol * self._usual(part.path, sizes, 0.25)
        extra = np.where(spread.noise > 0, spread.noise, leftover)
        if self.given:
            return Doubt(part, allowed + np.minimum(extra, leftover), info)
        extra = np.maximum(extra, _of_zero(part, spread, info))
        for x in arrays:
            lost = _subtracted(x, part.theirs, self._largest(part.path, sizes))
            extra = np.maximum(extra, 2 * float(info.eps) * lost)
        scale = np.maximum(sizes, self._usual(part.path, sizes, 0.5, pooled=False))
        is_void = part.gaps > np.maximum(
            _TWO_DIGITS * np.maximum(scale, spread.cancelled), leftover
        )
        allowed = np.minimum(np.maximum(allowed, extra), most)
        return Doubt(part, allowed, info, _is_swamped(is_void, arrays))

    def _learn(self, part: Part) -> None:
        self._first.setdefault(part.path, magnitudes(part.theirs))
        if part.theirs.dtype == np.float64 and not fits_floats(part.theirs):
            self._has_doubles.add(part.path)
        elif part.theirs.dtype == np.float64:
            # Whole numbers and short fractions fit a float whatever they were computed in.
            fractions = part.theirs[np.isfinite(part.theirs) & (part.theirs % 1 != 0)]
            if (fractions.astype(np.float32).view(np.uint32) % 256).any():
                self._has_long_floats.add(part.path)

    def _precision(self, part: Part, arguments: Sequence[Any]) -> Any:
        if _dtypes.kind(part.theirs.dtype) not in "fc":
            return None
        types = [one.dtype for one in (part.theirs, *arguments) if isinstance(one, np.ndarray)]
        # Java often hands over as doubles what it worked out in floats.
        if part.path in self._has_long_floats - self._has_doubles:
            types.append(np.dtype(np.float32))
        return narrowest(types)

    def _floor(self, path: Path, sizes: Array, rtol: float, info: Any) -> Array:
        """A small element is often what is left of larger ones, but must keep half of its digits.

        Formulas such as 1 - p lose even those. Below the least normal number, ND4J may give 0.
        """
        left = np.minimum(rtol * self._usual(path, sizes, 0.5), np.sqrt(rtol) * sizes)
        one = min(self._largest(path, sizes), 1)
        return np.asarray(np.maximum(left, 4 * float(info.eps) * one) + float(info.smallest_normal))

    def _largest(self, path: Path, sizes: Array) -> float:
        return float(max(sizes.max(), self._first[path].max()))

    def _usual(self, path: Path, sizes: Array, share: float, pooled: bool = True) -> Array:
        """For each column a quantile of its sizes, here or in the first answer if that is larger.

        If `pooled`, it is at least that of all columns. With quantiles, neither an outlier nor a
        column of large numbers hides the errors of the rest.
        """
        usual = np.zeros(sizes.shape[1:])
        for one in (sizes, self._first[path]):
            columns = _quantile(np.atleast_1d(one)[:_ROWS_FOR_SCALE], share)
            is_alike = columns.shape == usual.shape
            if is_alike:
                usual = np.maximum(usual, columns)
            if pooled or not is_alike:
                usual = np.maximum(usual, _quantile(columns.reshape(-1), share))
        return usual

    def _ceiling(self, part: Part, arrays: Sequence[Array], info: Any) -> Array:
        """What nothing excuses, where the answer is of a kind that floats hold well."""
        sizes, eps = magnitudes(part.theirs), float(info.eps)
        most = np.full(sizes.shape, np.inf)
        if part.ours.dtype.kind in "biu":  # Java often hands over a count or an index as a float.
            most[_is_whole(part.theirs) & (sizes <= 1 / eps)] = 0
        for x in (one for one in arrays if one.shape == sizes.shape):
            # Times and positions that pass through lie far from 0, and their last digits matter.
            first, is_near = self._first[part.path], gaps(x, part.theirs) < _TWO_DIGITS * sizes
            is_alike = first.ndim and first.shape[1:] == x.shape[1:]
            span = np.ptp(np.concatenate([sizes, first]) if is_alike else sizes, axis=0)
            is_one_row = first.shape[:1] == (1,)
            is_offset = is_near.all() if is_one_row else is_near.all(axis=0) & (span > 0)
            is_offset = is_offset & (span < _TWO_DIGITS * sizes)
            most = np.minimum(most, np.where(is_offset, 8 * eps * sizes + span / 2000, np.inf))
        return most


def _subtracted(x: Array, theirs: Array, largest: float) -> Array:
    """The size, in the answer's units, of inputs that a rewrite may round and then subtract from.

    Nudges do not show that loss where the answer is flat: any two numbers standardize to -1 and 1.
    """
    sizes = magnitudes(x)
    if x.shape != theirs.shape:
        is_one_a_row = x.size and theirs.size == len(x)
        rows = sizes.reshape(*theirs.shape, -1).max(axis=-1) if is_one_a_row else np.zeros(())
        return np.asarray(np.minimum(rows, largest))
    found = np.minimum(sizes, largest)
    for axis in range(x.ndim):
        spans = [np.ptp(np.real(wide(one)), axis, keepdims=True) for one in (theirs, x)]
        roundings = np.clip(x.shape[axis] / 8, 1, 64)  # A mean of few distinct values drifts so.
        scaled = roundings * sizes * spans[0] / spans[1]
        found = np.maximum(found, np.where(np.isfinite(scaled), scaled, 0))
    return np.asarray(found)


def _of_zero(part: Part, spread: Spread, info: Any) -> Array:
    """What another order of summing may leave of numbers that cancel."""
    is_a_flag = (spread.noise == 0) & _is_whole(part.ours)
    return np.where(is_a_flag, 0, 4 * float(info.eps) * spread.cancelled)


def _is_whole(x: Array) -> Array:
    return np.asarray(wide(x) == np.round(wide(x)))


def _is_swamped(is_void: Array, arrays: Sequence[Array]) -> bool:
    """A constant column of the input is expected to give noise, so long as others were compared."""
    columns = np.atleast_1d(is_void).mean(axis=0) > 0.5
    has_constants = columns.any() and any(constant_lines(one).any() for one in arrays)
    return bool(columns.all() if has_constants else columns.any())


def _quantile(rows: Array, share: float) -> Array:
    """Of each column. Zeros do not count."""
    if not len(rows):
        return np.zeros(rows.shape[1:])
    count = np.count_nonzero(rows, axis=0)
    at = np.minimum(len(rows) - count + ((count - 1) * share).astype(int), len(rows) - 1)
    return np.asarray(np.take_along_axis(np.sort(rows, axis=0), np.asarray(at)[None], 0)[0])
