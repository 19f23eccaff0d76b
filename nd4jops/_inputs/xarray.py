"""xarray's arrays: whatever they hold, with its names and coordinates."""

from typing import Any

import xarray

from nd4jops import _inputs
from nd4jops._errors import InvalidValueError
from nd4jops._inputs import plain
from nd4jops._inputs.adopted import Input, Labels
from nd4jops._slices import Axes


class _Dimensions(Labels):
    def __init__(self, source: Any) -> None:
        self.source, self.dims = source, source.dims


class _Coordinates(_Dimensions):
    def along(self, axis: int) -> Any:
        return self.source.indexes.get(self.source.dims[axis])

    def attach(self, result: Any, reduced: Axes | None) -> Any:
        """A coordinate goes with its dimension, unless that has kept its length."""
        x, dims = self.source, self.source.dims
        if reduced is not None:
            if any(extent != extent for extent in result.shape):
                raise InvalidValueError(
                    "groups is lazy, so the count of groups is unknown, and xarray has to know "
                    "each dimension's length. Pass groups.compute()."
                )
            lost = {dims[axis] for axis in reduced}
            kept = dims if result.ndim == len(dims) else [dim for dim in dims if dim not in lost]
            if result.ndim > len(kept):  # The k best, or the groups, of several axes lie along one.
                flat = "_".join(str(dims[axis]) for axis in reduced) or "dim_0"
                kept.insert(reduced[0] if reduced else len(dims), flat)
        elif result.ndim == len(dims):
            sizes = zip(dims, x.shape, result.shape, strict=True)
            lost, kept = {dim for dim, before, after in sizes if before != after}, dims
        else:  # The scan has flattened all but any core axes.
            merged = len(dims) - result.ndim + 1
            flat = "_".join(map(str, dims[:merged])) or "dim_0"
            lost, kept = set(dims[:merged]), (flat, *dims[merged:])
        coords = {
            key: coord.copy(deep=False)
            for key, coord in x.coords.variables.items()
            if lost.isdisjoint(coord.dims)
        }
        indexes = (
            {key: index for key, index in x.xindexes.items() if key in coords} if coords else {}
        )
        # They are known to fit. Checking them again would take ten times as long as a short scan.
        variable = xarray.Variable(kept, result)
        return xarray.DataArray(variable, coords, name=x.name, indexes=indexes, fastpath=True)


def categorical(data: Any) -> tuple[Input, int] | None:
    if str(getattr(data, "dtype", None)) != "category":
        return None
    codes = data.data.codes
    return adopt(data.copy(data=codes), "groups"), len(data.dtype.categories)


def adopt(data: Any, name: str) -> Input:
    if not isinstance(data, xarray.DataArray | xarray.Variable):
        return plain.adopt(data, name)
    found = _inputs.adopt(data.data, name)
    found.labels = (_Coordinates if isinstance(data, xarray.DataArray) else _Dimensions)(data)
    return found
