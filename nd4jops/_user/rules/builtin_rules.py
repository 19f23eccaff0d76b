"""The built-in index ops as methods, for direct calls and for subclasses to build on."""

import math
import sys
from typing import Any, ClassVar

import numpy as np

from nd4jops._dtypes import MODULUS_HUGE, MODULUS_SCALE, MODULUS_TINY
from nd4jops._errors import InvalidValueError
from nd4jops._ops.conditions import Predicate
from nd4jops._ops.records import Extremum, Match
from nd4jops._user.rules.index_rule import IndexRule


def _modulus(z: Any) -> float:
    """`_dtypes.modulus` of one number, in code that compiles."""
    real, imag = abs(float(z.real)), abs(float(z.imag))
    scale = 1.0
    if max(real, imag) > MODULUS_HUGE:
        scale = 1 / MODULUS_SCALE
    elif max(real, imag) < MODULUS_TINY:
        scale = MODULUS_SCALE
    real, imag = real * scale, imag * scale
    return math.sqrt(real * real + imag * imag) / scale


def _rank(value: Any, magnitude: bool) -> Any:
    if np.iscomplexobj(value):
        return _modulus(value)
    return abs(value.real) if magnitude else value.real


class _BuiltinRule(IndexRule):
    _is_shipped = True

    def updatePairwise(self, accum: Any, accumIdx: int, x: Any, y: Any, idx: int) -> Any:
        """As in Java, the pairwise form ignores y."""
        return self.update(accum, accumIdx, x, idx)

    def combineSubResults(self, first: Any, idxFirst: int, second: Any, idxSecond: int) -> Any:
        """The winning index of two adjacent sub-results. Index -1 loses."""
        if idxFirst < 0 or idxSecond < 0:
            return max(idxFirst, idxSecond)
        return self.update(first, idxFirst, second, idxSecond)

    def zeroComplex(self) -> complex:
        return complex(-sys.float_info.max)


class ExtremumRule(_BuiltinRule):
    _is_shipped = True
    _extremum: ClassVar[Extremum]

    def update(self, accum: Any, accumIdx: int, x: Any, idx: int) -> int:
        """The first of equals wins, and so does the first NaN. Complex numbers rank by modulus."""
        best, new = _rank(accum, self._extremum.magnitude), _rank(x, self._extremum.magnitude)
        holds = best >= new if self._extremum.largest else best <= new
        return accumIdx if accumIdx >= 0 and (holds or best != best) else idx

    def _builtin(self) -> Extremum:
        return self._extremum


class MinimumRule(ExtremumRule):
    _is_shipped = True

    def zeroDouble(self) -> float:
        return sys.float_info.max

    def zeroFloat(self) -> float:
        return float(np.finfo(np.float32).max)

    def zeroHalf(self) -> float:
        return 65503.0  # ND4J's value, one short of the largest float16

    def zeroComplex(self) -> complex:
        return complex(sys.float_info.max)


class MagnitudeRule(ExtremumRule):
    _is_shipped = True

    def op(self, x: Any) -> Any:
        """The magnitude of x."""
        return _rank(x, True)

    def opPairwise(self, x: Any, y: Any) -> Any:
        """The magnitude of x."""
        return _rank(x, True)

    def zeroComplex(self) -> complex:
        return 0j


class MatchRule(_BuiltinRule):
    _is_shipped = True
    _is_last: ClassVar[bool]
    _condition: Predicate | None = None

    def update(self, accum: Any, accumIdx: int, x: Any, idx: int) -> int:
        """The first element that meets the condition wins, or the last."""
        if accumIdx >= 0 and not self._is_last:
            return accumIdx
        return idx if self._test.apply(x) else accumIdx

    @property
    def _test(self) -> Predicate:
        if self._condition is None:
            name = type(self).__name__
            raise InvalidValueError(
                f"this {name} has no condition. Pass one, as in "
                f"{name}(x, Conditions.greaterThan(0))."
            )
        return self._condition

    def _builtin(self) -> Match:
        condition = self._condition  # Every run asks, and a property takes as long as a call.
        return Match(self._test if condition is None else condition, self._is_last)
