"""Checks of the arguments that the functions share."""

import functools
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Backend, IndexOp
from nd4jops._errors import InvalidTypeError, InvalidValueError, axis_out_of_bounds
from nd4jops._inputs import adopt
from nd4jops._inputs.labels import numbered
from nd4jops._ops.records import Extremum, HostedOp, Match
from nd4jops._slices import AUTOMATIC, Split, require_broadcast
from nd4jops._user.rules.index_rule import dimensions_of
from nd4jops._user.rules.resolve import resolve

Axis: TypeAlias = SupportsIndex | str | Sequence[SupportsIndex | str] | None
NanRule: TypeAlias = Literal["propagate", "skip"]
TieRule: TypeAlias = Literal["first", "last"]

_PROPAGATE, _FIRST = "propagate", "first"
_WITH_RULES: dict[tuple[Any, ...], Extremum] = {}
_split = functools.lru_cache(maxsize=256)(Split)


def integer(value: Any, name: str) -> int:
    if type(value) is int:
        return value
    # A bool here is nearly always a flag passed in the wrong place.
    if not isinstance(value, bool | np.bool_):
        try:
            return operator.index(value)
        except TypeError:
            pass
    raise InvalidTypeError(f"{name} is {value!r}. Pass an integer.")


def flag(value: Any, name: str) -> bool:
    if value is False or value is True:
        return bool(value)
    if isinstance(value, np.bool_ | int | np.integer) and value in (0, 1):
        return bool(value)
    raise InvalidTypeError(f"{name} is {value!r}. Pass True or False.")


def normalise_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    """Non-negative, ascending axes. None stands for all."""
    if axis is None:
        return tuple(range(ndim))
    if type(axis) is int and -ndim <= axis < ndim:
        return (axis % ndim,)
    is_many = isinstance(axis, tuple | list | range) or getattr(axis, "ndim", 0) == 1
    axes = []
    for given in axis if is_many else (axis,):
        number = integer(given, "an axis")
        if not -ndim <= number < ndim:
            raise axis_out_of_bounds(number, ndim)
        if number % ndim in axes:
            raise InvalidValueError(f"axis {number % ndim} is repeated in {axis}. Name it once.")
        axes.append(number % ndim)
    return tuple(sorted(axes))


def make_split(threads: Any, chunk_size: Any = None) -> Split:
    """Equal counts give the same object, by which a prepared call is found."""
    if threads is None and chunk_size is None:
        return AUTOMATIC
    return _split(_count(threads, "threads"), _count(chunk_size, "chunk_size"))


def _count(value: Any, name: str) -> int | None:
    if value is None or (type(value) is int and value > 0):
        return value
    if (count := integer(value, name)) < 1:
        raise InvalidValueError(f"{name} is {count}. Pass 1 or more, or None for the default.")
    return count


def skips_nan(nan: Any) -> bool:
    return _is_second(nan, "nan", "propagate", "skip")


def with_rules(op: Extremum, nan: Any, ties: Any) -> Extremum:
    if nan is _PROPAGATE and ties is _FIRST:  # Literals are interned.
        return op
    if type(nan) is type(ties) is str and (known := _WITH_RULES.get((op.key, nan, ties))):
        return known
    skip_nan, last = skips_nan(nan), _is_second(ties, "ties", "first", "last")
    ruled = replace(op, skip_nan=skip_nan, last=last) if skip_nan or last else op
    return _WITH_RULES.setdefault((op.key, nan, ties), ruled)


def _is_second(value: Any, name: str, first: str, second: str) -> bool:
    if not isinstance(value, str) or value not in (first, second):
        raise InvalidValueError(f'{name} is {value!r}. Pass "{first}" or "{second}".')
    return value == second


def broadcast(backend: Backend, array: Any, shape: tuple[int, ...], name: str) -> Any:
    if (given := tuple(array.shape)) == shape:
        return array
    require_broadcast(given, shape, name)
    return backend.broadcast(array, shape)


def require_flags(backend: Backend, flags: Any, name: str) -> None:
    if backend.dtype_of(flags).kind != "b" and 0 not in flags.shape:
        meaning = "a segment starts" if name == "resets" else "an element counts"
        raise InvalidTypeError(
            f"{name} has type {backend.dtype_of(flags)}. Pass booleans, True where {meaning}, as "
            f"in {name} != 0."
        )


def checked_flags(backend: Backend, flags: Any, shape: tuple[int, ...], name: str) -> Any:
    """`where` or `resets`, which may be None, in the shape of x."""
    if flags is None:
        return None
    require_flags(backend, flags, name)
    return broadcast(backend, flags, shape, name)


def require_fit_for(op: IndexOp, backend: Backend, x: Any) -> None:
    """Of the ops, only some built-ins take dates and durations."""
    dtype = backend.dtype_of(x)
    if not isinstance(op, Extremum | Match):
        _dtypes.require_numeric(dtype)
    elif dtype.kind == "M" and isinstance(op, Extremum) and op.magnitude:
        raise InvalidTypeError(
            f"x is {dtype}, and a date has no magnitude. Pass its distance from another, as in "
            "x - x[0]."
        )


def require_own_dimensions(op: Any, x: Any, axis: Any) -> None:
    """Refuse an op that was made with dimensions, unless `axis` says the same."""
    if (own := dimensions_of(op)) is None:
        return
    x = adopt(x, "x")
    rank, axis = x.ndim, numbered(axis, x, "x")
    # Java has resolved a negative dimension against a sample, so any axis may be the one it meant.
    if isinstance(op, HostedOp) and axis is not None:
        return
    if normalise_axes(own, rank) != normalise_axes(axis, rank):
        wanted = own[0] if len(own) == 1 else own
        raise InvalidValueError(
            f"the op was made with the dimensions {list(own)}, but axis is {axis}. "
            f"Pass axis={wanted}, or an op with no dimensions."
        )


def bind_op(op: Any, x: Any, y: Any, backend: Any) -> tuple[Any, IndexOp, Any, Any]:
    """The back end for an index op, the op as a value that suits the inputs, and those inputs.

    They are adopted unless they are NumPy's, since a stream can be read only once.
    """
    if backend is None and isinstance(op, HostedOp):
        backend = op.backend
    if type(x) is np.ndarray and (y is None or type(y) is np.ndarray):
        is_complex = x.dtype.kind == "c" or (y is not None and y.dtype.kind == "c")
    else:
        x, y = adopt(x, "x"), None if y is None else adopt(y, "y")
        is_complex = x.is_complex or (y is not None and y.is_complex)
    return backend, resolve(op, y is not None, is_complex), x, y


def require_same_shape(x: Any, y: Any) -> None:
    if y is not None and tuple(x.shape) != tuple(y.shape):
        raise InvalidValueError(
            f"x has shape {tuple(x.shape)} and y has shape {tuple(y.shape)}. A pairwise op "
            "needs equal shapes; np.broadcast_to(y, x.shape) makes one with no copy."
        )
