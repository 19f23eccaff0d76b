"""IMax, IMin, IAMax and IAMin exactly as the Java methods of ND4J 0.7.2 answer, faults included.

Ports of their subclasses derive from these. For new code, use the classes in `nd4jops`.
Here the zero value competes like data, and a NaN on either side yields the new index:

>>> import nd4jops
>>> int(nd4jops.index_reduce(nd4jops.legacy.IMax(), [-3.0, -1.0]).index)
-1
"""

import sys as _sys

import numpy as _np

from nd4jops._classes import BaseIndexAccumulation as _Base
from nd4jops.javamath import modulus as _modulus

__all__ = ["IAMax", "IAMin", "IMax", "IMin"]


def _size(x: complex) -> float:
    """What a complex accumulator is compared with. A real number keeps its sign."""
    return _modulus(x) if isinstance(x, complex) else x


class _Extremum(_Base):
    """The overloads of a rule that is one comparison. Those that take a y ignore it."""

    def _keeps(self, accum: float, x: float) -> bool:
        raise NotImplementedError

    def update(self, accum: float, accumIdx: int, x: float, xIdx: int) -> int:
        return accumIdx if self._keeps(accum, x) else xIdx

    def updatePairwise(self, accum: float, accumIdx: int, x: float, y: float, idx: int) -> int:
        return accumIdx if self._keeps(accum, x) else idx

    def updateComplex(self, accum: complex, accumIdx: int, x: complex, xIdx: int) -> int:
        return accumIdx if self._keeps(_modulus(accum), _size(x)) else xIdx

    def updateComplexPairwise(
        self, accum: complex, accumIdx: int, x: complex, y: complex, idx: int
    ) -> int:
        return accumIdx if self._keeps(_modulus(accum), _size(x)) else idx

    # All four, so that a subclass's `op` for real numbers does not stand in for the others.
    def op(self, x: float) -> float:
        return x

    def opPairwise(self, x: float, y: float) -> float:
        return x

    def opComplex(self, x: complex) -> complex:
        return x

    def opComplexPairwise(self, x: complex, y: complex) -> complex:
        return x

    def zeroHalf(self) -> float:
        return self.zeroFloat()


class _OfMagnitudes(_Extremum):
    def op(self, x: float) -> float:
        """Only Java's overload for `float` takes the magnitude."""
        return abs(x) if isinstance(x, _np.float32) else x

    def opPairwise(self, x: float, y: float) -> float:
        return abs(x)

    def opComplex(self, x: complex) -> complex:
        return complex(_modulus(x))

    def opComplexPairwise(self, x: complex, y: complex) -> complex:
        return complex(_modulus(x))


class IMax(_Extremum):
    """The largest element. It starts from 0, so it finds nothing unless one is positive."""

    _op_number, _op_name = 0, "imax"

    def _keeps(self, accum: float, x: float) -> bool:
        return accum >= x

    def zeroComplex(self) -> complex:
        return complex(-_sys.float_info.max)


class IMin(_Extremum):
    """The smallest element. It starts from the largest double, so it never finds infinity."""

    _op_number, _op_name = 1, "imin"

    def _keeps(self, accum: float, x: float) -> bool:
        return accum <= x

    def zeroDouble(self) -> float:
        return _sys.float_info.max

    def zeroFloat(self) -> float:
        return float(_np.finfo(_np.float32).max)

    def zeroHalf(self) -> float:
        return 65503.0

    def zeroComplex(self) -> complex:
        return complex(_sys.float_info.max)


class IAMax(_OfMagnitudes):
    """The element of largest magnitude. It starts from 0, so it finds nothing among zeros."""

    _op_number, _op_name = 2, "iamax"

    def _keeps(self, accum: float, x: float) -> bool:
        return abs(accum) >= abs(x)


class IAMin(_OfMagnitudes):
    """The element of smallest magnitude. It starts from 0, which only NaN beats."""

    _op_number, _op_name = 3, "iamin"

    def _keeps(self, accum: float, x: float) -> bool:
        return abs(accum) <= abs(x)
