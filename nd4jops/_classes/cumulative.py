"""Cumulative sums and products as objects: ND4J's ops, and ATB's operation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nd4jops._classes.op import FLAGS, CustomOp, axis_of
from nd4jops._classes.results import readable
from nd4jops._errors import InvalidTypeError, InvalidValueError, names_errors
from nd4jops._functions.arguments import flag, integer, make_split
from nd4jops._functions.cumulation import InputType, cumulate
from nd4jops._ops.builtins import PRODUCT, SUM
from nd4jops._ops.records import Monoid
from nd4jops._slices import Split


class _Cumulative(CustomOp):
    _monoid: ClassVar[Monoid]
    _is_exclusive = _is_reverse = False

    def __init__(
        self,
        x: Any = None,
        *arguments: Any,
        z: Any = None,
        exclusive: bool = False,
        reverse: bool = False,
        axis: Any = None,
    ) -> None:
        if len(arguments) > 1:
            if len(arguments) > 2 and _are_flags(arguments[1:3]) and not _are_flags(arguments[:1]):
                z, arguments = arguments[0], arguments[1:]
            if _are_flags(arguments[:2]):
                (exclusive, reverse), arguments = arguments[:2], arguments[2:]
        if arguments and axis is not None:
            raise InvalidTypeError("the axis is given twice. Pass it by position or by keyword.")
        self._bind_input(x, axis_of(arguments if axis is None else [axis]))
        if z is not None:
            self._set(_bound_z=z)
        if exclusive is not False or reverse is not False:
            self._set(
                _is_exclusive=flag(exclusive, "exclusive"), _is_reverse=flag(reverse, "reverse")
            )

    def _execute(self, dimensions: Sequence[Any], backend: Any, split: Split) -> Any:
        axis, x = axis_of(dimensions) if dimensions else self._bound_axis, self._bound_x
        if type(x) is not np.ndarray:
            x = self._operand()
        if axis is None or (self._bound_n is not None and len(axis) == x.ndim):
            limited = self._limited(x)
            axis = axis if axis and limited is x else tuple(range(limited.ndim))
            x = limited
        z, state = self._bound_z, self.__dict__
        result = cumulate(
            self._monoid, x, axis, self._is_exclusive, self._is_reverse,
            dtype=InputType, out=z, backend=backend, split=split,
        )  # fmt: skip
        state["_last_z"] = result = readable(result) if z is None else result
        state["_last_count"] = x.size if type(x) is np.ndarray else math.prod(x.shape)
        return result


def options_of(op: object) -> dict[str, bool]:
    """The keywords of `cumsum` that this op turns on, if it is a `CumSum` or a `CumProd`."""
    if not isinstance(op, _Cumulative):
        return {}
    flags = {"exclusive": op._is_exclusive, "reverse": op._is_reverse}
    return {name: True for name, is_on in flags.items() if is_on}


def _are_flags(values: Sequence[Any]) -> bool:
    return all(isinstance(value, FLAGS) for value in values)


class CumSum(_Cumulative):
    """Running sums in the input's shape and type: `CumSum(x, [[z,] exclusive, reverse,] axis...)`.

    With no axis, or several, it is one scan over them in C order.

    >>> from nd4jops import Nd4j
    >>> Nd4j.exec(CumSum([[1, 2], [3, 4]], True, False, 1))[0]
    array([[0, 1],
           [0, 3]])
    """

    _monoid, _op_name = SUM, "cumsum"


class CumProd(_Cumulative):
    """Running products in the input's shape and type. The arguments are those of `CumSum`."""

    _monoid, _op_name = PRODUCT, "cumprod"


@dataclass
class CumsumParam:
    """The settings of a `CumsumOperation`. `axes` holds exactly one axis."""

    axes: Sequence[int] = ()
    exclusive: bool = False
    reverse: bool = False


class CumsumOperation:
    """The cumulative sum of the Ascend Transformer Boost library. It keeps shape and type.

    >>> CumsumOperation(CumsumParam(axes=[1], reverse=True))([[1, 2, 3]])
    array([[6, 5, 3]])
    """

    def __init__(self, param: CumsumParam) -> None:
        if not isinstance(param, CumsumParam):
            raise InvalidTypeError(
                f"CumsumOperation needs a CumsumParam, not {param!r}. Pass CumsumParam(axes=[0])."
            )
        if np.ndim(param.axes) != 1 or len(param.axes) != 1:
            raise InvalidValueError(
                f"CumsumOperation needs a list of exactly one axis, but axes is {param.axes!r}. "
                "For several, call cumsum with a tuple of axes."
            )
        self._axis = integer(param.axes[0], "the axis")
        self._exclusive = flag(param.exclusive, "exclusive")
        self._reverse = flag(param.reverse, "reverse")

    @names_errors
    def __call__(self, x: Any, *, backend: Any = None, threads: int | None = None) -> Any:
        options = self._axis, self._exclusive, self._reverse
        return cumulate(
            SUM, x, *options, dtype=InputType, backend=backend, split=make_split(threads)
        )
