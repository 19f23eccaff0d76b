"""What every ND4J op has: its arrays, and a few facts about itself."""

import copy
import enum
import math
import numbers
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from nd4jops._backends import library_of
from nd4jops._classes.results import readable
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError, names_errors
from nd4jops._functions.arguments import integer, normalise_axes
from nd4jops._inputs import Input, adopt, is_masked_array, to_numpy
from nd4jops._inputs.labels import lined_up
from nd4jops._slices import AUTOMATIC, Split, kept_shape

#: Java's Integer.MAX_VALUE, which as a dimension stands for all of them.
EVERY_DIMENSION = 2**31 - 1
#: The types by which a constructor tells a flag from a dimension.
FLAGS = bool, np.bool_


def axis_of(dimensions: Sequence[Any]) -> tuple[int, ...] | None:
    """Java's `int... dimension`, spread or as one array, as an axis argument."""
    if not dimensions:
        return None
    if len(dimensions) == 1 and type(first := dimensions[0]) is int and first != EVERY_DIMENSION:
        return (first,)
    if len(dimensions) == 1 and np.ndim(dimensions[0]) == 1:
        dimensions = dimensions[0]
    axes = tuple([integer(dimension, "a dimension") for dimension in dimensions])
    return None if axes in ((), (EVERY_DIMENSION,)) else axes


def sliceable(data: Any, name: str) -> Any:
    """`data` as an array that indexes by position. A Dask, device or masked one stays as it is."""
    if library_of(type(data)) or is_masked_array(data):
        return data
    given = adopt(data, name)
    if name == "x" and (given.has_declared_order or (given := given.joined(name)).is_zoned):
        raise InvalidTypeError(
            "x has ordered categories or a time zone, which cutting it here would lose. Cut it "
            "first, as in x[:n], and pass that."
        )
    return to_numpy(given, name, takes_times=True)


def shape_of(data: Any) -> tuple[int, ...]:
    """It reads no element of an array, wherever that lives."""
    if data is None:
        return ()
    shape = data.shape if hasattr(data, "shape") else adopt(data, "x").shape
    return tuple(shape() if callable(shape) else shape)  # An INDArray's is a method.


class Op:
    """An operation with its arrays: the input x, a second input y, and the result z.

    `n` is how many elements a whole-array run takes, in C order; by default all of them.
    """

    class Type(enum.Enum):
        """ND4J's kinds of op, numbered by their Java ordinals."""

        SCALAR = 0
        TRANSFORM = 1
        PAIRWISE = 2
        SPECIAL = 3
        BROADCAST = 4
        REDUCE = 5
        INDEXREDUCE = 6
        VARIANCE = 7
        REDUCE3 = 8
        GRID = 9
        META = 10
        AGGREGATION = 11

    _is_shipped = True

    # Class-level defaults, so that a subclass's constructor need not call this one. The names are
    # long so that no field of a user's op meets them.
    _bound_x: Any = None
    _bound_y: Any = None
    _bound_z: Any = None
    _bound_n: int | None = None
    _bound_axis: tuple[int, ...] | None = None
    _bound_extra_args: list[Any] | None = None
    _last_z: Any = None
    _last_count = 0
    _op_number: ClassVar[int] = -1
    _op_name: ClassVar[str | None] = None

    def __init__(self, x: Any = None, y: Any = None, z: Any = None, n: int | None = None) -> None:
        if n is None and isinstance(z, numbers.Integral):  # Java's (x, y, n)
            Op.init(self, x, y, None, int(z))
        else:
            Op.init(self, x, y, z, n)

    def init(self, x: Any, y: Any = None, z: Any = None, n: int | None = None) -> None:
        """Bind all the arrays afresh."""
        state = self.__dict__
        state["_bound_n"] = None if n is None else _length(n)
        state["_bound_x"], state["_bound_y"], state["_bound_z"] = x, y, z
        state["_last_z"], state["_last_count"] = None, 0

    def x(self) -> Any:
        return self._bound_x

    def y(self) -> Any:
        return self._bound_y

    def z(self) -> Any:
        """The array given as z; failing that the last run's result, and before any run x."""
        if self._bound_z is not None:
            return self._bound_z
        return self._bound_x if self._last_z is None else readable(self._last_z)

    def n(self) -> int:
        if self._bound_n is not None:
            return self._bound_n
        return 0 if self._bound_x is None else math.prod(shape_of(self._bound_x))

    @names_errors
    def setX(self, x: Any) -> None:
        self._set(_bound_x=_present(x, "x"), _last_z=None, _last_count=0)

    @names_errors
    def setY(self, y: Any) -> None:
        self._set(_bound_y=_present(y, "y"), _last_z=None, _last_count=0)

    @names_errors
    def setZ(self, z: Any) -> None:
        """Have runs write their result into z."""
        self._set(_bound_z=_present(z, "z"), _last_z=None, _last_count=0)

    @names_errors
    def setN(self, n: int) -> None:
        """Limit a whole-array run to the first n elements."""
        self._set(_bound_n=_length(n))

    def opNum(self) -> int:
        """ND4J's number for a built-in; otherwise -1. It never chooses what runs."""
        return self._op_number

    def name(self) -> str:
        """ND4J's name for a built-in; otherwise the name of the class."""
        return self._op_name or type(self).__name__

    def extraArgs(self) -> list[Any]:
        """The constants that ND4J would hand to its kernel."""
        given = self._bound_extra_args
        return self._default_extra_args() if given is None else list(given)

    def setExtraArgs(self, extraArgs: Sequence[Any]) -> None:
        """Change what `extraArgs` reports. Runs do not read it."""
        self._set(_bound_extra_args=list(extraArgs))

    def extraArgsDataBuff(self) -> Array:
        """`extraArgs` as a float64 array."""
        return np.array(self.extraArgs(), np.float64)

    def extraArgsBuff(self) -> memoryview:
        """`extraArgs` as a buffer of doubles."""
        return self.extraArgsDataBuff().data

    def numProcessed(self) -> int:
        """How many elements the last run covered."""
        return self._last_count

    def isPassThrough(self) -> bool:
        """Whether the executioner leaves the work to the op's own `exec`."""
        return False

    def isExecSpecial(self) -> bool:
        """Always false: no op needs a path of its own through the executioner."""
        return False

    @names_errors
    def exec(self, *dimension: Any) -> None:
        """Run on the default executioner, and leave the result in `z()`."""
        self._execute(dimension, None, AUTOMATIC)

    @names_errors
    def opForDimension(self, index: int, *dimension: Any) -> Self:
        """A copy of this op over one sub-array of x, and of y.

        The sub-arrays span the given dimensions, and `index` counts them in C order.
        """
        x = sliceable(self._input(), "x")
        axes = normalise_axes(axis_of(dimension), x.ndim)
        kept = kept_shape(tuple(x.shape), axes)
        if not 0 <= integer(index, "index") < math.prod(kept):
            raise InvalidValueError(
                f"index is {index}, but x has {math.prod(kept)} sub-arrays along dimensions "
                f"{axes}. Count them from 0."
            )
        place = map(int, np.unravel_index(index, kept))
        where = tuple(slice(None) if axis in axes else next(place) for axis in range(x.ndim))
        y = self._second_input(x)
        part = copy.copy(self)
        Op.init(part, x[where], None if y is None else y[where])
        part._set(_bound_axis=None)
        return part

    def _execute(self, dimensions: Sequence[Any], backend: Any, split: Split) -> Any:
        """Run, keep the result and return it. The constructor's dimensions are the default."""
        raise InvalidTypeError(
            f"{type(self).__name__} is neither an index accumulation nor a scan. Derive it from "
            "BaseIndexAccumulation, and define update."
        )

    def _bind_input(self, x: Any, axis: tuple[int, ...] | None) -> None:
        """A constructor's work. An op is often made for each row, so the defaults are left."""
        state = self.__dict__
        if "_bound_x" in state:
            Op.init(self, x)
        state["_bound_x"], state["_bound_axis"] = x, axis

    def _default_extra_args(self) -> list[Any]:
        return []

    def _set(self, **attributes: Any) -> None:
        self.__dict__.update(attributes)  # also where a subclass is a frozen dataclass

    def _input(self) -> Any:
        if self._bound_x is None:
            raise InvalidValueError(
                f"this {type(self).__name__} has no input. Pass x to its constructor, or call setX."
            )
        return self._bound_x

    def _operand(self) -> Any:
        """x as a run takes it. Nulls are made NaN only where `setN` may need to cut it."""
        return (adopt if self._bound_n is None else sliceable)(self._input(), "x")

    def _second_input(self, x: Any) -> Any:
        if self._bound_y is None:
            return None
        y = self._bound_y
        if not library_of(type(y)) and not is_masked_array(y):
            whole = adopt(x if isinstance(x, Input) else self._input(), "x")
            y = lined_up(adopt(y, "y"), "y", whole, range(whole.ndim), is_whole=True)
        y = sliceable(y, "y")
        if tuple(y.shape) != tuple(x.shape):
            raise InvalidValueError(
                f"x has shape {tuple(x.shape)} and y has shape {tuple(y.shape)}. Make them equal. "
                "If y was meant as dimensions, pass those to exec, as in exec(op, 1)."
            )
        return y

    def _limited(self, array: Any) -> Any:
        """What a whole-array run takes of an array, given `setN`."""
        n, size = self._bound_n, math.prod(array.shape)
        if n is None or n == size:
            return array
        if n > size:
            raise InvalidValueError(
                f"n is {n}, but x has only {size} elements. Lower it with setN."
            )
        if array.ndim > 1:  # flattening may copy, so drop the rows that are not needed first
            array = array[: -(-n // math.prod(array.shape[1:]))]
        return array.reshape(-1)[:n]


class CustomOp(Op):
    """An op for which Java gives a list of results."""

    @names_errors
    def getOutputArgument(self, index: int) -> Any:
        """The result of the last run, which is output 0."""
        if integer(index, "index") != 0:
            raise InvalidValueError(f"index is {index}, but the op has one output. Pass 0.")
        if self._last_z is None:
            raise InvalidValueError("the op has not run. Pass it to Nd4j.exec first.")
        return readable(self._last_z)


def _present(array: Any, name: str) -> Any:
    if array is None:
        raise InvalidValueError(f"{name} is None. Pass an array, or unbind it with init.")
    return array


def _length(n: Any) -> int:
    if (length := integer(n, "n")) < 0:
        raise InvalidValueError(f"n is {length}. Pass 0 or more.")
    return length


def execute(op: Op, dimensions: Sequence[Any], backend: Any, split: Split) -> Any:
    return op._execute(dimensions, backend, split)
