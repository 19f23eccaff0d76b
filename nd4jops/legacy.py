"""ND4J's old classes exactly as their Java methods answer, faults included.

Ports are built on these. For new code, use the classes in `nd4jops`.
Here the zero value competes like data, and a NaN on either side yields the new index:

>>> import nd4jops
>>> int(nd4jops.index_reduce(nd4jops.legacy.IMax(), [-3.0, -1.0]).index)
-1
"""

import functools as _functools
import math as _math
import sys as _sys
from collections.abc import Callable as _Callable
from typing import Any as _Any

import numpy as _np

from nd4jops import _classes
from nd4jops._classes import BaseIndexAccumulation as _Base
from nd4jops._errors import InvalidValueError as _InvalidValueError
from nd4jops._ops import builtins as _builtins, conditions as _conditions
from nd4jops._ops.conditions import Condition
from nd4jops._ops.records import Extremum as _Kernel
from nd4jops._user.linking.predicates import predicate as _predicate
from nd4jops.javamath import float32 as _float32, modulus as _modulus

__all__ = ["ByOpNum", "Condition", "IAMax", "IAMin", "IMax", "IMin", "as_in_java", "or_fixed"]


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


class ByOpNum(_classes.IMax):
    """The built-in that `opNum()` names, from 0 to 3, as ND4J's executioner chooses it."""

    _is_shipped = True

    @property
    def _extremum(self) -> _Kernel:  # type: ignore[override]
        kernels = _builtins.ARGMAX, _builtins.ARGMIN, _builtins.ARGAMAX, _builtins.ARGAMIN
        if (number := self.opNum()) not in range(len(kernels)):
            raise _InvalidValueError(
                f"{type(self).__name__}.opNum() is {number!r}. Return 0 to 3, or for a search "
                "derive from FirstIndex or LastIndex."
            )
        return kernels[number]


def or_fixed(given: tuple[_Any, ...], *fixed: _Any) -> tuple[_Any, ...]:
    """The arguments after x, with what a Java constructor fixes wherever the caller gave nothing.

    Both are `[keepDims or z,] dimensions...`.

    >>> or_fixed((), True, 1), or_fixed((0,), True, 1), or_fixed((False,), True, 1)
    ((True, 1), (True, 0), (False, 1))
    """

    def split(arguments: tuple[_Any, ...]) -> tuple[tuple[_Any, ...], tuple[_Any, ...]]:
        leads = bool(arguments) and isinstance(arguments[0], bool | _np.bool_ | _np.ndarray)
        return arguments[:leads], arguments[leads:]

    (lead, dimensions), (fixed_lead, fixed_dimensions) = split(given), split(fixed)
    return *(lead or fixed_lead), *(dimensions or fixed_dimensions)


def as_in_java(condition: Condition, version: str = "0.9.1") -> Condition:
    """The same condition, with the `apply` that it has in ND4J 0.7.2 or 0.9.1.

    That inverts `notEquals` and `epsNotEquals`, and rounds to float32 for the tests with "eps", for
    `lessThanOrEqual`, `greaterThanOrEqual` and `isInfinite`. In 0.7.2 `epsEquals` is exact.

    >>> from nd4jops import Conditions
    >>> as_in_java(Conditions.notEquals(2)).apply(2)
    True
    """
    if version not in ("0.7.2", "0.9.1"):
        raise _InvalidValueError(f'version is {version!r}. Pass "0.7.2" or "0.9.1".')
    if isinstance(_conditions.require_condition(condition), _InJava):
        return condition
    if isinstance(condition, _conditions.Combination):
        parts = (as_in_java(part, version) for part in condition.parts)
        return _Combination(condition.logic, tuple(map(_conditions.require_condition, parts)))
    assert isinstance(condition, _conditions.Comparison)
    is_exact = (condition.test, version) == ("epsEquals", "0.7.2")
    return _Comparison("equals" if is_exact else condition.test, condition.value)


class _InJava:
    """Its `apply` is a plain function, which compiles into an op like any other."""

    def __getstate__(self) -> dict[str, _Any]:
        return {name: value for name, value in vars(self).items() if name != "apply"}


class _Comparison(_InJava, _conditions.Comparison):
    @_functools.cached_property
    def apply(self) -> _Callable[[float], bool]:
        value, eps = self.value, _conditions.DEFAULT_EPS
        if self.test.startswith("eps"):
            return lambda x: abs(_float32(_float32(x) - _float32(value))) < eps
        quirks: dict[str, _Callable[[float], bool]] = {
            "notEquals": lambda x: x == value,
            "lessThanOrEqual": lambda x: _float32(x) <= value,
            "greaterThanOrEqual": lambda x: _float32(x) >= _float32(value),
            "isInfinite": lambda x: _math.isinf(_float32(x)),
        }
        return quirks.get(self.test) or _predicate(self)


class _Combination(_InJava, _conditions.Combination):
    @_functools.cached_property
    def apply(self) -> _Callable[[float], bool]:
        first = self.parts[0].apply
        if len(self.parts) == 1:
            return (lambda x: not first(x)) if self.logic == "not" else first
        rest = _Combination(self.logic, self.parts[1:]).apply
        if self.logic == "and":
            return lambda x: first(x) and rest(x)
        return lambda x: first(x) or rest(x)
