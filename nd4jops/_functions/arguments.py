"""Checks of the arguments that the functions share."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np

from nd4jops import _backends
from nd4jops._backends.base import AUTOMATIC, Backend, IndexOp, Split
from nd4jops._errors import InvalidTypeError, InvalidValueError, axis_out_of_bounds
from nd4jops._ops.records import Extremum, HostedOp, Match

Axis: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
NanRule: TypeAlias = Literal["propagate", "skip"]
TieRule: TypeAlias = Literal["first", "last"]


def integer(value: Any, name: str) -> int:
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
    if threads is None and chunk_size is None:
        return AUTOMATIC
    return Split(_count(threads, "threads"), _count(chunk_size, "chunk_size"))


def _count(value: Any, name: str) -> int | None:
    if value is None:
        return None
    if (count := integer(value, name)) < 1:
        raise InvalidValueError(f"{name} is {count}. Pass 1 or more, or None for the default.")
    return count


def skips_nan(nan: Any) -> bool:
    return _is_second(nan, "nan", "propagate", "skip")


def with_rules(op: Extremum, nan: Any, ties: Any) -> Extremum:
    skip_nan, last = skips_nan(nan), _is_second(ties, "ties", "first", "last")
    return replace(op, skip_nan=skip_nan, last=last) if skip_nan or last else op


def _is_second(value: Any, name: str, first: str, second: str) -> bool:
    if not isinstance(value, str) or value not in (first, second):
        raise InvalidValueError(f'{name} is {value!r}. Pass "{first}" or "{second}".')
    return value == second


def broadcast(engine: Backend, array: Any, shape: tuple[int, ...], name: str) -> Any:
    given = tuple(array.shape)
    if given == shape:
        return array
    aligned = zip(reversed(given), reversed(shape), strict=False)
    if len(given) > len(shape) or any(have not in (1, want) for have, want in aligned):
        raise InvalidValueError(
            f"{name} has shape {given}, which does not broadcast to {shape}. Shapes line up "
            f"from the last axis, so add axes of length 1 where needed, as in {name}[:, None]."
        )
    return engine.namespace(array).broadcast_to(array, shape)


def bind_op(op: Any, x: Any, y: Any, backend: Any) -> tuple[Backend, IndexOp, Any, Any]:
    """The back end for an index op, the op as a plain value, and the adopted inputs."""
    if isinstance(op, HostedOp) and backend is None:
        backend = op._backend
    engine = _backends.choose(backend, x, y)
    x = engine.adopt(x, "x")
    is_complex = engine.dtype_of(x).kind == "c"
    if y is not None:
        y = engine.adopt(y, "y")
        is_complex |= engine.dtype_of(y).kind == "c"
        if tuple(x.shape) != tuple(y.shape):
            raise InvalidValueError(
                f"x has shape {tuple(x.shape)} and y has shape {tuple(y.shape)}. A pairwise op "
                "needs equal shapes; np.broadcast_to(y, x.shape) makes one with no copy."
            )
    if y is not None or not isinstance(op, Extremum | Match):
        from nd4jops._user.resolve import resolve

        op = resolve(op, pairwise=y is not None, is_complex=is_complex)
    return engine, op, x, y
