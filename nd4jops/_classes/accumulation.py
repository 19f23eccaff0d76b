"""An index op as ND4J has it: a rule, its arrays and a slot for the result."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from nd4jops._backends.base import to_numpy
from nd4jops._classes.op import Op, axis_of, sliceable
from nd4jops._errors import InvalidValueError, names_errors
from nd4jops._functions.arguments import integer
from nd4jops._functions.reductions import indices_of
from nd4jops._slices import Split
from nd4jops._user.index_rule import IndexRule
from nd4jops._user.resolve import builtin_of


class IndexAccumulation(Op, IndexRule):
    """An op that answers with an index. Derive your own from `BaseIndexAccumulation`."""

    _is_shipped = True
    _bindings = ("_bound_x", "_bound_y", "_bound_z", "_last_z", "_last_index")
    _last_index: Any = 0
    _keeps_dims = False

    def getFinalResult(self) -> int:
        """The index from the last run that gave a single one; 0 before any, as in Java."""
        index = self._last_index
        return int(index if type(index) is np.int64 else np.asarray(index).item())

    @names_errors
    def setFinalResult(self, idx: int) -> None:
        self._set(_last_index=integer(idx, "idx"))

    def _default_extra_args(self) -> list[Any]:
        return [self.zeroDouble()]

    def _execute(self, dimensions: Sequence[Any], backend: Any, split: Split) -> Any:
        axis, x = axis_of(dimensions) if dimensions else self._bound_axis, self._bound_x
        if type(x) is not np.ndarray:
            x = sliceable(self._input(), "x")
        y = None if self._bound_y is None else self._second_input(x)
        if y is not None and builtin_of(self):  # ND4J's built-ins take a y and ignore it.
            y = None
        if self._bound_n is not None and (axis is None or len(axis) == x.ndim):
            whole = x.shape
            x, y = self._limited(x), None if y is None else self._limited(y)
            if x.shape != whole:
                x, y = (_as_rank(part, len(whole)) for part in (x, y))
        index = indices_of(self, x, y, axis, self._keeps_dims, backend, split)
        if self._bound_z is not None:
            self._write_z(index)
        state = self.__dict__
        state["_last_z"], state["_last_count"] = index, math.prod(x.shape)
        if type(index) is np.int64 or math.prod(index.shape) == 1:
            # Kept as it is, so that a lazy result stays lazy until it is asked for.
            state["_last_index"] = index
        return index

    def _write_z(self, index: Any) -> None:
        z = self._bound_z
        if z is self._bound_x:  # Java's way to say that there is none
            self._set(_bound_z=None)
            return
        index = to_numpy(index)
        fits = isinstance(z, np.ndarray) and z.flags.writeable and z.size == index.size
        with np.errstate(all="ignore"):
            if not fits or not np.array_equal(index.astype(z.dtype), index):
                raise InvalidValueError(
                    f"z cannot hold the {index.size} indices exactly. Pass a writable int64 array "
                    f"of shape {index.shape}, or no z."
                )
        z[...] = index.reshape(z.shape)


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
