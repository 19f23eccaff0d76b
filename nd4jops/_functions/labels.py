"""Labelled inputs. A call that names xarray's dimensions runs on the bare data, and is labelled."""

import functools
import sys
from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from nd4jops._backends import library_of
from nd4jops._errors import InvalidAxisError, InvalidValueError, names_errors
from nd4jops._functions.arguments import normalise_axes
from nd4jops._functions.gaps import as_flags
from nd4jops._functions.result import IndexResult

_P = ParamSpec("_P")
_R = TypeVar("_R")

_LIKE_X = "y", "a", "where", "resets"


def reduction(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """`names_errors`, for a reduction of x whose `axis` may be names."""
    return names_errors(function, functools.partial(_call, function, False))


def scan(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """The same for a scan, of x or of elems."""
    return names_errors(function, functools.partial(_call, function, True))


def lined_up(where: Any, x: Any) -> Any:
    """A labelled mask for a labelled x, such that it broadcasts as their library means it to."""
    if where is None or type(where) is np.ndarray or type(x) is np.ndarray or library_of(type(x)):
        return where
    xarray, pandas = sys.modules.get("xarray"), sys.modules.get("pandas")
    if xarray and isinstance(x, xarray.DataArray) and isinstance(where, xarray.DataArray):
        return _variable(where, "where", x, x.dims)
    is_by_row = _is_table(x, 2) and _is_table(where, 1)
    if pandas and all(isinstance(one, pandas.Series | pandas.DataFrame) for one in (x, where)):
        if is_by_row and not where.index.equals(x.index) and where.index.equals(x.columns):
            return where
        if not all(own.equals(other) for own, other in zip(where.axes, x.axes, strict=False)):
            call = "reindex(x.index)" if where.ndim == 1 else "reindex_like(x)"
            raise InvalidValueError(
                "where has other labels than x, or has them in another order. Line them up first, "
                f"as in where.{call}. To go by position, pass where.to_numpy()."
            )
    if is_by_row and (where := as_flags(where, "where")).ndim == 1:
        return where[:, None]
    return where


def _is_table(data: Any, ndim: int) -> bool:
    """Whether it is a frame, for 2, or a column, for 1."""
    from nd4jops._inputs import arrow

    is_frame = hasattr(type(data), "columns") or hasattr(type(data), "num_columns")
    return arrow.is_exported_by(data) and ndim == 1 + is_frame


def _call(function: Callable[..., Any], is_scan: bool, /, **arguments: Any) -> Any:
    xarray, axis, name = sys.modules.get("xarray"), arguments["axis"], "x"
    names = axis if isinstance(axis, tuple | list) else [axis]
    if xarray is None or not any(isinstance(one, str) for one in names):
        return function(**arguments)
    given = arguments[name := "elems" if "elems" in arguments else "x"]
    is_many = name == "elems" and type(given) is tuple and bool(given)
    if not isinstance(x := given[0] if is_many else given, xarray.DataArray):
        return function(**arguments)

    numbers = [_number(x, one, name) if isinstance(one, str) else one for one in names]
    along = [x.dims[number] for number in normalise_axes(numbers, x.ndim)]
    kept = [dim for dim in x.dims if dim not in along]
    arguments["axis"] = numbers[0] if len(numbers) == 1 else tuple(numbers)
    arguments[name] = tuple(_bare(one, name, x, x.dims) for one in given) if is_many else x.data
    for other in (*_LIKE_X, "initial"):
        if other in arguments:
            dims = kept if other == "initial" else x.dims
            arguments[other] = _bare(arguments[other], other, x, dims)

    dims = x.dims if is_scan or arguments["keepdims"] else kept
    # A coordinate goes with its dimension, unless that has kept its length.
    lost = set(along) if not is_scan or arguments.get("include_initial") else set()
    coords = x.drop_vars([key for key, coord in x.coords.items() if lost & set(coord.dims)]).coords

    def labelled(result: Any) -> Any:
        return xarray.DataArray(result, coords, dims, x.name)

    if isinstance(result := function(**arguments), IndexResult):
        return result._holding(*map(labelled, result))
    return tuple(map(labelled, result)) if isinstance(result, tuple) else labelled(result)


def _number(x: Any, dim: str, name: str) -> int:
    if dim not in x.dims:
        raise InvalidAxisError(f"{name} has no dimension {dim!r}. Pass one of {x.dims}.")
    return int(x.dims.index(dim))


def _bare(other: Any, name: str, x: Any, dims: list[Hashable] | tuple[Hashable, ...]) -> Any:
    """An operand's data. If it has dimensions of its own, they are lined up with these by name."""
    if not isinstance(other, sys.modules["xarray"].DataArray):
        return other
    return _variable(other, name, x, dims).data


def _variable(other: Any, name: str, x: Any, dims: list[Hashable] | tuple[Hashable, ...]) -> Any:
    if extra := [dim for dim in other.dims if dim not in dims]:
        raise InvalidValueError(
            f"{name} has the dimension {extra[0]!r}, but may have only {tuple(dims)}. Select from "
            f"it first, as in {name}.isel({{{extra[0]!r}: 0}})."
        )
    try:
        sys.modules["xarray"].align(x, other, join="exact", copy=False)
    except ValueError as error:
        raise InvalidValueError(
            f"{name} has other coordinates or lengths than x. Line them up first, as in "
            f"{name}.reindex_like(x)."
        ) from error
    is_whole = name in ("y", "elems")  # The rest are broadcast later, with no copy on Dask either.
    return other.variable.set_dims({dim: x.sizes[dim] for dim in dims} if is_whole else dims)
