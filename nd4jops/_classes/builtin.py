"""ND4J's own index accumulations."""

from typing import Any

import numpy as np

from nd4jops._classes.accumulation import BaseIndexAccumulation
from nd4jops._classes.op import FLAGS, CustomOp, axis_of
from nd4jops._functions.arguments import flag
from nd4jops._ops.builtins import ARGAMAX, ARGAMIN, ARGMAX, ARGMIN
from nd4jops._ops.conditions import Condition, require_condition
from nd4jops._user.rules.builtin_rules import ExtremumRule, MagnitudeRule, MatchRule, MinimumRule


class IMax(BaseIndexAccumulation, ExtremumRule):
    """The index of the largest element.

    >>> from nd4jops import Nd4j
    >>> Nd4j.getExecutioner().execAndReturn(IMax([-8, 3, 1])).getFinalResult()
    1
    """

    _is_shipped = True
    _extremum, _op_number, _op_name = ARGMAX, 0, "imax"


class IMin(BaseIndexAccumulation, MinimumRule):
    """The index of the smallest element."""

    _is_shipped = True
    _extremum, _op_number, _op_name = ARGMIN, 1, "imin"


class IAMax(BaseIndexAccumulation, MagnitudeRule):
    """The index of the largest magnitude."""

    _is_shipped = True
    _extremum, _op_number, _op_name = ARGAMAX, 2, "iamax"


class IAMin(BaseIndexAccumulation, MagnitudeRule):
    """The index of the smallest magnitude."""

    _is_shipped = True
    _extremum, _op_number, _op_name = ARGAMIN, 3, "iamin"


class _WithDimensions(BaseIndexAccumulation, CustomOp):
    """Today's ND4J takes the dimensions in the constructor: `(x, [keepDims,] dimensions...)`."""

    _is_shipped = True

    def __init__(self, x: Any = None, *dimensions: Any, keepDims: bool = False) -> None:
        if dimensions and type(dimensions[0]) is not int and isinstance(dimensions[0], FLAGS):
            keepDims, dimensions = bool(dimensions[0]), dimensions[1:]
        self._bind_input(x, axis_of(dimensions))
        if keepDims is not False:
            self._set(_keeps_dims=flag(keepDims, "keepDims"))


class ArgMax(_WithDimensions, IMax):
    """`IMax` under today's name, with dimensions in the constructor: `ArgMax(x, 0, 2)`."""

    _is_shipped = True
    _op_name = "argmax"


class ArgMin(_WithDimensions, IMin):
    """`IMin` under today's name, with dimensions in the constructor."""

    _is_shipped = True
    _op_name = "argmin"


class ArgAmax(_WithDimensions, IAMax):
    """`IAMax` under today's name, with dimensions in the constructor."""

    _is_shipped = True
    _op_name = "argamax"


class ArgAmin(_WithDimensions, IAMin):
    """`IAMin` under today's name, with dimensions in the constructor."""

    _is_shipped = True
    _op_name = "argamin"


def _is_tolerance(value: Any) -> bool:
    """As in Java, an integer after a condition is a dimension."""
    return np.ndim(value) == 0 and not isinstance(value, int | np.integer)


class _Search(BaseIndexAccumulation, MatchRule):
    _is_shipped = True

    def __init__(
        self, x: Any = None, condition: Any = None, *arguments: Any, eps: float | None = None
    ) -> None:
        if condition is None and isinstance(x, Condition):
            x, condition = None, x
        if arguments:
            if isinstance(condition, FLAGS):  # Java has keepDims on either side of it.
                condition, arguments = arguments[0], (condition, *arguments[1:])
            if isinstance(arguments[0], FLAGS):
                self._set(_keeps_dims=bool(arguments[0]))
                arguments = arguments[1:]
            elif eps is None and _is_tolerance(arguments[0]):
                eps, arguments = arguments[0], arguments[1:]
        self._bind_input(x, axis_of(arguments) if arguments else None)
        if condition is not None:
            condition = require_condition(condition)
            self.__dict__["_condition"] = condition if eps is None else condition.with_eps(eps)

    def _default_extra_args(self) -> list[Any]:
        test = self._condition
        return [] if test is None else [test.getValue(), test.epsThreshold(), test.condtionNum()]


class FirstIndex(_Search):
    """The index of the first element that meets a condition, or -1.

    Its arguments are `(x, condition, [eps or keepDims,] dimensions...)`. A float `eps` replaces
    the tolerance of `epsEquals` and `epsNotEquals`.

    >>> from nd4jops import Conditions, Nd4j
    >>> Nd4j.exec(FirstIndex([[0, 5], [0, 0]], Conditions.greaterThan(4), 1))
    array([ 1, -1])
    """

    _is_shipped = True
    _is_last, _op_number, _op_name = False, 4, "first_index"


class LastIndex(_Search):
    """The index of the last element that meets a condition, or -1. See `FirstIndex`."""

    _is_shipped = True
    _is_last, _op_number, _op_name = True, 5, "last_index"
