"""A back end that goes by group.

A function with `groups` wraps its back end in one. So every request that the function makes,
however it deals with nulls, frames and `out`, reaches `Backend.by_group` with the codes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nd4jops._backends.base import Backend, Call, Extrema, Reduction, UserScan
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidValueError, UnsupportedError
from nd4jops._inputs import Input
from nd4jops._ops.groups import Groups, most_groups
from nd4jops._ops.records import HostedOp
from nd4jops._slices import Shape


@dataclass(slots=True)
class Grouping:
    #: As the caller named it, until `choose` has put a `Backend` in its place.
    backend: Any
    codes: Input
    count: int | None
    #: If a reduction is not to list every code in turn: a function that gives those to list.
    order: Callable[[], Array] | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.backend, name)

    @property
    def name(self) -> str:
        return f"{self.backend.name} by group"

    def describer(self) -> None:
        """No call is remembered, since it holds the codes."""

    def prepare(self, request: Any) -> Call:
        if isinstance(request, Extrema):
            same = {name: getattr(request, name) for name in ("x", "where", "axes", "split")}
            calls = [self.prepare(Reduction(op=op, **same)) for op in request.ops]
            return lambda *inputs: [call()[1] for call in calls]
        if isinstance(op := request.inputs[0], HostedOp):
            self.backend.refuse(f"the Java op {op.name} with groups=", "Port it to Python.")
        if getattr(request, "window", None) is not None:
            raise UnsupportedError(
                "window= does not go with groups=. Run it on each group's elements, as in "
                "x[groups == 0]; or if each group's lie together, pass resets= where one starts."
            )
        groups = self._fitted(shape_of(request), request.axes)
        if self.order is None or not isinstance(request, Reduction):
            return lambda *inputs: self.backend.by_group(request, groups)
        listed = *[slice(None)] * min(request.axes, default=0), self.order()
        return lambda *inputs: [
            part if part is None else part[listed]
            for part in self.backend.by_group(request, groups)
        ]

    answer = Backend.answer

    def _fitted(self, shape: Shape, axes: Shape) -> Groups:
        codes, extents = self.codes.values, tuple([shape[axis] for axis in axes])
        if type(codes) is not np.ndarray:
            codes = self.backend.adopt(codes, "groups")
        length = math.prod(extents)
        if (given := tuple(codes.shape)) != extents:
            if given != (length,):
                raise InvalidValueError(
                    f"groups has shape {given}, but x has {length} positions along the axes "
                    f"{axes} of its shape {shape}. Pass one code for each, or another axis."
                )
            codes = codes.reshape(extents)
        return Groups(codes, self.count, most_groups(math.prod(shape) // max(length, 1), length))


def shape_of(request: Any) -> Shape:
    """Of x, or of the leaves less their core axes."""
    if not isinstance(request, UserScan):
        return tuple(request.x.shape)
    first = request.leaves[0]
    return tuple(first.shape[: first.ndim - len(request.rule.core_shapes[0])])
