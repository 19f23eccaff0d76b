"""Whether a difference beyond the tolerance is only rounding, found by nudging the input.

No fixed tolerance suits every input. To standardize a column of nearly equal numbers is to divide
one rounding error by another, and two right programs then differ in the first digit.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nd4jops._check.drawing.inputs import Dice
from nd4jops._check.functions.answers import Part, default_rtol, gaps
from nd4jops._dtypes import Array

#: From an array to the relative change of each element.
Nudge = Callable[[Array], Array]

_SENSITIVITY_TRIES, _SENSITIVITY_MARGIN = 4, 16
_DIRECTIONS, _STEPS, _NOISE_MARGIN = 12, 3, 8


@dataclass
class Doubt:
    """A part that is further apart than `allowed`."""

    part: Part
    allowed: Array
    #: The narrowest float's `finfo`.
    precision: Any
    rows: int
    #: The same part on the nudged input; None if a side gave none like it.
    rerun: Callable[[Nudge], Part | None]

    def __post_init__(self) -> None:
        self._dice = Dice("nudges")
        self._is_within = self.part.gaps <= self.allowed

    def is_rounding(self) -> bool:
        return self._are_both_sensitive() and self._is_noisy() and self.is_repeatable()

    def is_repeatable(self) -> bool:
        again = self.rerun(lambda x: np.zeros(x.shape))
        return again is not None and bool((_moves(self.part, again) <= self.allowed).all())

    def is_on_an_edge(self) -> bool:
        """Whether the two agree just beside this input, either way."""
        size = default_rtol(self.precision)
        beside = (self.rerun(_keeping_ties(1, way * size)) for way in (1, -1))
        return all(one is not None and (one.gaps <= self.allowed).all() for one in beside)

    def _are_both_sensitive(self) -> bool:
        """If only one is, its method is unstable, and that is a finding."""
        # An answer that moves by its whole size is as sensitive as can be, whatever the gap.
        needed = np.minimum.reduce([self.part.gaps, *self.part.sizes])
        size, moved = default_rtol(self.precision), np.zeros(1)
        for _ in range(_SENSITIVITY_TRIES):
            nudged = self.rerun(lambda x: self._dice.arrays.uniform(-size, size, x.shape))
            if nudged is not None:
                moved = np.maximum(moved, _moves(self.part, nudged))
                if (self._is_within | (_SENSITIVITY_MARGIN * moved.min(axis=0) > needed)).all():
                    return True
        return False

    def _is_noisy(self) -> bool:
        """Whether an answer moves by about the gap between inputs a few roundings apart.

        Ties stay ties, and the inputs that are compared lie in one direction from the real one. So
        the jump at a threshold, where `>` and `>=` part, is not taken for noise.
        """
        roundings = max(16, 2 * math.sqrt(self.rows))  # The errors of a sum grow so.
        size = min(roundings * float(self.precision.eps), default_rtol(self.precision))
        moved, have_met = np.zeros(()), np.isfinite(self.part.gaps)
        for _ in range(_DIRECTIONS):
            direction = self._dice.getrandbits(64)
            start = self.rerun(_keeping_ties(direction, size))
            for _ in range(_STEPS if start is not None else 0):
                further = self.rerun(_keeping_ties(direction, size * self._dice.uniform(1.3, 2)))
                if start is None or further is None:
                    continue
                moved = np.maximum(moved, _moves(start, further).max(axis=0))
                # A NaN that rounding brings on comes and goes, and a missing guard's does not.
                have_met = have_met | (further.gaps <= self.allowed)
                if (self._is_within | (have_met & (_NOISE_MARGIN * moved >= self.part.gaps))).all():
                    return True
        return False


def _moves(before: Part, after: Part) -> Array:
    return np.stack([gaps(before.ours, after.ours), gaps(before.theirs, after.theirs)])


def _keeping_ties(direction: int, size: float) -> Nudge:
    """From half of `size` to all of it, up or down, by a hash of the element's magnitude."""

    def nudge(x: Array) -> Array:
        bits = np.abs(x).astype(np.float64).view(np.uint64) ^ np.uint64(direction)
        for _ in range(2):
            bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        share = bits / 2.0**64
        return np.asarray(size * np.where(share < 0.5, share - 1, share))

    return nudge
