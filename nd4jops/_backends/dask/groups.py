"""Calls by group. A built-in search merges its chunks' winners in a tree.

For any other call a table of states passes from chunk to chunk, so the answer is the plain loop's.
"""

import functools
import importlib
import math
import operator
import uuid
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nd4jops._backends import native_groups
from nd4jops._backends.base import IndexScan, Reduction, UserScan
from nd4jops._backends.dask.arrays import IS_PLANNING, in_ranges
from nd4jops._backends.dask.chunks import Chunk, shared_grid
from nd4jops._backends.dask.graphs import Graph, on_chunk
from nd4jops._backends.dask.indices import better
from nd4jops._backends.grouping import shape_of
from nd4jops._backends.native import NATIVE
from nd4jops._dtypes import INT64, Array
from nd4jops._ops.groups import Groups
from nd4jops._ops.records import Extremum, Match, Monoid
from nd4jops._ops.winners import no_value, value_type
from nd4jops._slices import slice_length


@dataclass(frozen=True)
class _Step:
    """The arrays of a chunk are the named ones or the leaves, the resets, and the codes."""

    #: With no arrays, and no codes.
    request: Any
    groups: Groups
    names: tuple[str, ...]

    def take(self, table: Array | None, chunk: Chunk) -> list[Any]:
        """The chunk's results, and then the table after it."""
        (*arrays, codes), axes = chunk.arrays, self.request.axes
        named = dict(zip(self.names, arrays[len(arrays) - len(self.names) :], strict=True))
        if isinstance(self.request, UserScan):
            named["leaves"] = tuple(arrays[: len(arrays) - len(self.names)])
        along = [axis in axes for axis in range(codes.ndim)]
        if "initial" in named:
            named["initial"] = named["initial"][*[0 if a else slice(None) for a in along], ...]
        codes = codes[*[slice(None) if a else 0 for a in along], ...]
        groups = replace(self.groups, codes=codes, table=table, start=chunk.start)
        found = NATIVE.by_group(replace(self.request, **named), groups)
        return [*(found if isinstance(found, tuple) else [found]), groups.table]

    def search(self, chunk: Chunk) -> list[Array]:
        value, index, _ = replace(self, groups=replace(self.groups, length=None)).take(None, chunk)
        return [value, np.where(index < 0, -1, index + chunk.start)]

    def merge(self, pairs: list[list[Array]]) -> list[Array]:
        """Each has only the groups up to its own largest code."""
        axis = min(self.request.axes, default=0)
        shape = max(index.shape for _, index in pairs)

        def padded(part: Array, none: Any) -> Array:
            whole = np.full(shape, none, part.dtype)
            whole[*[slice(None)] * axis, : part.shape[axis]] = part
            return whole

        full = ([padded(value, no_value(value.dtype)), padded(index, -1)] for value, index in pairs)
        return functools.reduce(functools.partial(better, self.request.op), full)


class GroupGraph(Graph):
    def __init__(self, request: Any, groups: Groups, arrays: dict[str, Any], codes: Any) -> None:
        """The arrays are those of the request, by name. They and the codes have the shape of x."""
        shape, axes, op = shape_of(request), request.axes, request.inputs[0]
        inputs, bare = (
            [*getattr(request, "leaves", ()), *arrays.values(), codes],
            dict.fromkeys(arrays),
        )
        grid = in_ranges(shared_grid(inputs, len(shape)), axes)
        self.is_search = isinstance(request, Reduction) and isinstance(op, Extremum | Match)
        if not (self.is_search or native_groups.has_kernels(request)):  # No table holds its states.
            grid = tuple((sum(n),) if axis in axes else n for axis, n in enumerate(grid))
        self.dtypes = _result_types(request)
        if isinstance(request, Reduction):
            bare["with_value"] = True
            # Under query planning, an array cannot be made with a length that is unknown.
            if groups.count is None and (IS_PLANNING or type(groups.codes) is np.ndarray):
                groups = replace(
                    groups, count=groups.counted(NATIVE.adopt(groups.codes.max(), "groups"))
                )
        if is_users := not isinstance(op, Extremum | Match | Monoid | None):
            importlib.import_module("nd4jops._backends.dask.users")  # It lets Ctrl-C stop them.
            bare |= (
                {"rule": op.frozen(), "leaves": ()}
                if isinstance(request, UserScan)
                else {"op": op.frozen()}
            )
        groups = replace(groups, codes=None, length=slice_length(shape, axes))
        self.step = _Step(replace(request, **bare), groups, tuple(arrays))
        super().__init__(
            "by-group", uuid.uuid4().hex if is_users else repr(self.step), inputs, grid, axes
        )

    def answer(self) -> list[Any]:
        step, request = self.step, self.step.request
        results: dict[tuple[int, ...], Any] = {}
        place = min(self.axes, default=0)
        for lane in self._block_numbers(self.kept):
            keys, table = {}, None
            for block, start in self._chain(lane, getattr(request, "reverse", False)):
                if self.is_search:
                    call = functools.partial(on_chunk, step.search, start, 0)
                    keys[block] = self._add("fold", block, call, *self._reads(block))
                else:
                    call = functools.partial(on_chunk, step.take, start, 1)
                    keys[block] = self._add("take", block, call, table, *self._reads(block))
                    table = self._add("table", block, operator.itemgetter(-1), keys[block])
            if isinstance(request, Reduction):
                level = list(keys.values())[0 if self.is_search else -1 :]
                keys = {(*lane[:place], 0, *lane[place:]): self._merged(lane, level, step.merge)}
            results |= keys
        if not isinstance(request, Reduction):
            return self._scanned(results, self.dtypes)
        grid: list[Any] = [self.grid[axis] for axis in self.kept]
        grid.insert(place, (math.nan if step.groups.count is None else step.groups.count,))
        return self._arrays(results, [(tuple(grid), dtype) for dtype in self.dtypes])


def _result_types(request: Any) -> list[Any]:
    if isinstance(request, UserScan):
        return list(request.rule.dtypes)
    if not isinstance(request, Reduction | IndexScan):
        return [request.dtype]
    op: Any = request.op
    is_builtin = isinstance(op, Extremum | Match)
    return [value_type(op, request.x.dtype) if is_builtin else op.value_dtype, INT64]
