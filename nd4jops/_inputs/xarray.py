"""xarray's arrays: whatever they hold, with its names and coordinates."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import xarray

from nd4jops import _inputs
from nd4jops._inputs import plain
from nd4jops._inputs.adopted import Input, Labels
from nd4jops._slices import Axes


class _Coordinates(Labels):
    __slots__ = ()

    @property
    def dims(self) -> tuple[Hashable, ...]:
        return tuple(self.source.dims)

    def along(self, axis: int) -> Any:
        return self.source.indexes.get(self.dims[axis])

    def attach(self, result: Any, reduced: Axes | None) -> Any:
        x, dims = self.source, self.dims
        if reduced is None and tuple(result.shape) == x.shape:
            labelled = x.copy(deep=False, data=result)
            labelled.attrs, labelled.encoding = {}, {}
            return labelled
        # A coordinate goes with its dimension, unless that has kept its length.
        if reduced is not None:
            lost = {dims[axis] for axis in reduced}
            kept = dims if result.ndim == x.ndim else tuple(dim for dim in dims if dim not in lost)
        elif result.ndim == x.ndim:
            lost, kept = (
                {dim for dim, n in zip(dims, result.shape, strict=True) if n != x.sizes[dim]},
                dims,
            )
        else:  # The scan has flattened all but any core axes.
            merged = x.ndim - result.ndim + 1
            lost, kept = set(dims[:merged]), ("_".join(map(str, dims[:merged])), *dims[merged:])
        gone = [key for key, coord in x.coords.variables.items() if lost.intersection(coord.dims)]
        coords = x.drop_vars(gone).coords if len(gone) < len(x.coords) else None
        return xarray.DataArray(result, coords, kept, x.name)


def adopt(data: Any, name: str) -> Input:
    if isinstance(data, xarray.DataArray):
        return replace(_inputs.adopt(data.data, name), labels=_Coordinates(data))
    if isinstance(data, xarray.Variable):
        return _inputs.adopt(data.data, name)
    return plain.adopt(data, name)
