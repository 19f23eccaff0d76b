"""Index ops made from plain functions."""

import functools
import numbers
import sys
from collections.abc import Callable
from typing import Any, overload

from nd4jops._classes.accumulation import BaseIndexAccumulation
from nd4jops._errors import InvalidTypeError, names_errors
from nd4jops._user.linking.overloads import accepts

_Function = Callable[..., Any]


def _first(x: Any, y: Any = None) -> Any:
    return x


class _FunctionOp(BaseIndexAccumulation):
    __wrapped__: _Function

    def __init__(self, update: _Function, op: _Function, zero: Any) -> None:
        functools.update_wrapper(self, update, updated=())
        self._update, self._op = update, op
        self._zero: Any = 0.0 if zero is None else zero
        self._takes_first = zero is None

    def __call__(self, *arguments: Any) -> Any:
        return self.__wrapped__(*arguments)

    def __getstate__(self) -> dict[str, Any]:
        # Pickle finds a function by its name, which as a decorator we have taken for the op.
        function = self.__wrapped__
        module = sys.modules.get(getattr(function, "__module__", ""))
        holder = getattr(module, getattr(function, "__qualname__", ""), None)
        if getattr(holder, "__wrapped__", None) is function:
            function.__qualname__ += ".__wrapped__"
        return vars(self)

    def __repr__(self) -> str:
        return f"<index op {self.name()}>"

    def name(self) -> str:
        return getattr(self, "__name__", "index_op")

    def zeroDouble(self) -> float:
        return float(self._zero.real)

    def zeroPair(self) -> tuple[float, int]:
        return float(self._zero.real), -1  # Every run asks, so this spares a call.

    def zeroComplex(self) -> complex:
        return complex(self._zero)


class _OneInputOp(_FunctionOp):
    def op(self, x: Any) -> Any:
        return self._op(x)

    def update(self, accum: Any, accumIdx: int, x: Any, idx: int) -> Any:
        if accumIdx < 0 and self._takes_first:
            return idx
        return self._update(accum, accumIdx, x, idx)


class _PairwiseOp(_FunctionOp):
    def op(self, x: Any, y: Any) -> Any:
        return self._op(x, y)

    def update(self, accum: Any, accumIdx: int, x: Any, y: Any, idx: int) -> Any:
        if accumIdx < 0 and self._takes_first:
            return idx
        return self._update(accum, accumIdx, x, y, idx)


@overload
def index_op(
    update: _Function, /, *, op: _Function | None = None, zero: complex | None = None
) -> BaseIndexAccumulation: ...
@overload
def index_op(
    *, op: _Function | None = None, zero: complex | None = None
) -> Callable[[_Function], BaseIndexAccumulation]: ...
@names_errors
def index_op(
    update: _Function | None = None, /, *, op: _Function | None = None, zero: complex | None = None
) -> Any:
    """Make an index op of a function `(accum, accumIdx, x, [y,] idx)` that returns one index.

    >>> import nd4jops
    >>> @index_op
    ... def closest_to_one(best, best_idx, x, idx):
    ...     return best_idx if abs(best - 1) <= abs(x - 1) else idx
    >>> int(nd4jops.index_reduce(closest_to_one, [5.0, 0.9, 2.0]).index)
    1

    Args:
        op: Gives the value that is kept for a winner, from x or from x and y. By default it is x.
        zero: A starting value that elements have to beat. Without one, the first element is
            taken unconditionally.
    """
    if zero is not None and not isinstance(zero, numbers.Complex):
        raise InvalidTypeError(f"zero is {zero!r}. Pass a number.")
    if update is None:
        return functools.partial(index_op, op=op, zero=zero)
    forms = [inputs for inputs in (1, 2) if callable(update) and accepts(update, 3 + inputs)]
    if not forms:
        raise InvalidTypeError(
            f"{update!r} is not shaped like update. Pass a function of (accum, accumIdx, x, idx), "
            "or of (accum, accumIdx, x, y, idx)."
        )
    if op is not None and not (callable(op) and accepts(op, forms[0])):
        raise InvalidTypeError(
            f"op is {op!r}. Pass a function of {('x', 'x and y')[forms[0] - 1]}, to match update."
        )
    return (_OneInputOp, _PairwiseOp)[forms[0] - 1](update, op or _first, zero)
