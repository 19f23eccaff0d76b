"""ND4J's own index accumulations."""

from typing import Any

import numpy as np

from nd4jops._classes.accumulation import BaseIndexAccumulation
from nd4jops._classes.op import FLAGS, axis_of
from nd4jops._errors import InvalidTypeError
from nd4jops._functions.arguments import flag
from nd4jops._ops.builtins import ARGAMAX, ARGAMIN, ARGMAX, ARGMIN
from nd4jops._ops.conditions import Condition, require_condition
from nd4jops._user.builtin_rules import ExtremumRule, MagnitudeRule, MatchRule, MinimumRule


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


class _WithDimensions(BaseIndexAccumulation):
    """Today's ND4J takes the dimensions in the constructor: `(x, [keepDims,] dimensions...)`."""

    _is_shipped = True

    def __init__(self, x: Any = None, *dimensions: Any, keepDims: bool = False) -> None:
        super().__init__(x)
        if dimensions and isinstance(dimensions[0], FLAGS):
            keepDims, dimensions = bool(dimensions[0]), dimensions[1:]
        self.__dict__["_bound_axis"] = axis_of(dimensions)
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


class _Search(BaseIndexAccumulation, MatchRule):
    _is_shipped = True

    def __init__(
        self, x: Any = None, condition: Condition | None = None, eps: float | None = None
    ) -> None:
        if condition is None and isinstance(x, Condition):
            x, condition = None, x
        # In today's ND4J, an integer there is a dimension.
        if eps is not None and isinstance(eps, int | np.integer):
            raise InvalidTypeError(
                f"{type(self).__name__} was given {eps} after its condition. For a tolerance, "
                f"write {float(eps)}; for a dimension, call exec(op, {int(eps)})."
            )
        super().__init__(x)
        if condition is not None:
            condition = require_condition(condition)
            self.__dict__["_condition"] = condition if eps is None else condition._with_eps(eps)

    def _default_extra_args(self) -> list[Any]:
        test = self._condition
        return [] if test is None else [test.getValue(), test.epsThreshold(), test.condtionNum()]


class FirstIndex(_Search):
    """The index of the first element that meets a condition, or -1.

    `eps` replaces the tolerance of `epsEquals` and `epsNotEquals`.

    >>> from nd4jops import Conditions, Nd4j
    >>> Nd4j.getExecutioner().exec(FirstIndex([[0, 5], [0, 0]], Conditions.greaterThan(4)), 1)
    array([ 1, -1])
    """

    _is_shipped = True
    _is_last, _op_number, _op_name = False, 4, "first_index"


class LastIndex(_Search):
    """The index of the last element that meets a condition, or -1. See `FirstIndex`."""

    _is_shipped = True
    _is_last, _op_number, _op_name = True, 5, "last_index"
