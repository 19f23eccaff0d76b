"""An index op as ND4J has it: a rule, its arrays and a slot for the result."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from nd4jops._backends.base import to_numpy
from nd4jops._classes.op import EVERY_DIMENSION, FLAGS, Op, axis_of, shape_of
from nd4jops._classes.readers import Integer
from nd4jops._classes.results import Index, readable
from nd4jops._errors import InvalidValueError, names_errors
from nd4jops._functions.arguments import integer
from nd4jops._functions.reductions import indices_of
from nd4jops._slices import Split
from nd4jops._user.rules.index_rule import IndexRule
from nd4jops._user.rules.resolve import builtin_of

_INTEGERS = int, np.integer


class IndexAccumulation(Op, IndexRule):
    """An op that answers with an index. Derive your own from `BaseIndexAccumulation`."""

    _is_shipped = True
    _bindings = ("_bound_x", "_bound_y", "_bound_z", "_last_z", "_last_index")
    _last_index: Any = 0
    _keeps_dims = False

    def __init__(
        self, x: Any = None, y: Any = None, z: Any = None, n: Any = None, *dimensions: Any
    ) -> None:
        """Java's old `(x, y, [z,] n)`, or the betas' `(x, [keepDims or z,] dimensions...)`."""
        if y is z is n is None and not dimensions:
            self._bind_input(x, None)
        elif type(y) is int and z is n is None and not dimensions and getattr(x, "ndim", None):
            self._bind_input(x, axis_of((y,)))
        else:
            self._bind_overloaded(x, y, z, n, dimensions)

    def _bind_overloaded(self, x: Any, y: Any, z: Any, n: Any, dimensions: Sequence[Any]) -> None:
        """Java tells the forms apart by type, and here shapes must do that."""
        rest = [z, n, *dimensions]
        while rest and rest[-1] is None:
            rest.pop()
        if isinstance(y, FLAGS) and shape_of(x):
            self._bind_input(x, axis_of(rest))
            self._set(_keeps_dims=bool(y))
        elif _are_dimensions(y) and shape_of(y) != shape_of(x):
            self._bind_input(x, axis_of([y, *rest]))
        elif dimensions or _starts_with_z(x, y, rest):
            self._bind_input(x, axis_of(rest))
            self._set(_bound_z=y)
        elif y is n is None and isinstance(z, _INTEGERS) and z < len(shape_of(x)):
            name = type(self).__name__
            raise InvalidValueError(
                f"in {name}(x, None, {z}), {z} is n to an old ND4J, but a dimension to ND4J 1.0. "
                f"Write {name}(x, {z}) for the dimension, or {name}(x, n={z}) for n."
            )
        else:
            Op.__init__(self, x, y, z, n)

    def getFinalResult(self) -> Integer:
        """The index from the last run that gave a single one; 0 before any, as in Java."""
        index = self._last_index
        return Integer(index if type(index) is Index else np.asarray(index).item())

    @names_errors
    def setFinalResult(self, idx: int) -> None:
        self._set(_last_index=integer(idx, "idx"))

    def _default_extra_args(self) -> list[Any]:
        return [self.zeroDouble()]

    def _execute(self, dimensions: Sequence[Any], backend: Any, split: Split) -> Any:
        axis = axis_of(dimensions) if dimensions else self._bound_axis
        x, y = self._bound_x, self._bound_y
        if type(x) is ndarray and y is self._bound_n is None:
            count = x.size
        else:
            x, y = self._bound_operands(axis)
            count = math.prod(x.shape)
        index = readable(indices_of(self, x, y, axis, self._keeps_dims, backend, split))
        if self._bound_z is not None:
            self._write_z(index)
        state = self.__dict__
        state["_last_z"], state["_last_count"] = index, count
        if type(index) is Index or math.prod(index.shape) == 1:
            # Kept as it is, so that a lazy result stays lazy until it is asked for.
            state["_last_index"] = index
        return index

    def _bound_operands(self, axis: tuple[int, ...] | None) -> tuple[Any, Any]:
        """What a run takes of x and y."""
        x = self._operand()
        y = self._second_input(x)
        if y is not None and builtin_of(self):  # ND4J's built-ins take a y and ignore it.
            y = None
        if self._bound_n is not None and (axis is None or len(axis) == x.ndim):
            whole = x.shape
            x, y = self._limited(x), None if y is None else self._limited(y)
            if x.shape != whole:
                x, y = (_as_rank(part, len(whole)) for part in (x, y))
        return x, y

    def _write_z(self, index: Any) -> None:
        z = self._bound_z
        if z is self._bound_x:  # Java's way to say that there is none
            self._set(_bound_z=None)
            return
        index = to_numpy(index)
        fits = isinstance(z, ndarray) and z.flags.writeable and z.size == index.size
        with np.errstate(all="ignore"):
            if not fits or not np.array_equal(index.astype(z.dtype), index):
                raise InvalidValueError(
                    f"z cannot hold the {index.size} indices exactly. Pass a writable int64 array "
                    f"of shape {index.shape}, or no z."
                )
        z[...] = index.reshape(z.shape)


def _are_dimensions(value: Any) -> bool:
    """Whether it is an int, or stands for an int[]. An array in that place is a y or a z."""
    values = value if isinstance(value, list | tuple | range) else [value]
    return all(isinstance(one, _INTEGERS) and type(one) is not bool for one in values)


def _starts_with_z(x: Any, second: Any, rest: list[Any]) -> bool:
    """Whether the arguments after x are `z, dimensions...`, and cannot be `y, [z,] n`."""
    if x is None or not all(map(_are_dimensions, rest)):
        return False
    could_be_n = (
        len(rest) == 1 and isinstance(rest[0], _INTEGERS) and 0 <= rest[0] < EVERY_DIMENSION
    )
    if second is None:
        return not could_be_n
    if not isinstance(second, ndarray) or second.shape == shape_of(x):
        return False
    if not rest:  # The result is one index. A vector is likelier to be meant as dimensions.
        return second.shape in ((), (1, 1))
    return not could_be_n or bool(rest[0] < len(shape_of(x)))


def _as_rank(flat: Any, rank: int) -> Any:
    return None if flat is None else flat.reshape((1,) * (rank - 1) + tuple(flat.shape))


class BaseIndexAccumulation(IndexAccumulation):
    """The base for your own index ops. Define `update`, and `op` if the value kept is not x.

    >>> import nd4jops
    >>> class LargestGap(BaseIndexAccumulation):
    ...     def op(self, x, y):
    ...         return abs(x - y)
    ...
    ...     def update(self, accum, accumIdx, x, y, idx):
    ...         return idx if accumIdx < 0 or self.op(x, y) > accum else accumIdx
    >>> int(nd4jops.index_reduce(LargestGap(), [1, 5, 2], [1, 1, 6]).index)
    1
    """

    _is_shipped = True
