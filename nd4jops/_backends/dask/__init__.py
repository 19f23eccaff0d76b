"""Lazy results on Dask arrays. Workers run the native kernels; sub-results and carries travel."""

import functools
import math
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np

from nd4jops import _dtypes
from nd4jops._backends import library_of
from nd4jops._backends.base import (
    Backend,
    BatchScan,
    Cumulation,
    Extrema,
    IndexScan,
    Recurrence,
    Reduction,
    Top,
    UserScan,
    to_numpy,
)
from nd4jops._backends.dask.arrays import in_ranges, is_array, reshape
from nd4jops._backends.dask.batches import scan_batches
from nd4jops._backends.dask.chunks import Broadcast, Chunk, Input, shared_grid
from nd4jops._backends.dask.graphs import Graph, Stages
from nd4jops._backends.dask.groups import GroupGraph
from nd4jops._backends.dask.indices import RunningSearch, Search
from nd4jops._backends.dask.sums import CumulationStages, RecurrenceStages
from nd4jops._backends.dask.top import best_of_chunks
from nd4jops._backends.dask.windows import WindowGraph
from nd4jops._backends.grouping import shape_of
from nd4jops._backends.native import NATIVE
from nd4jops._dtypes import INT64, Array, DType
from nd4jops._engine.scan.carry import Cumulating, Recurring
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._ops.groups import Groups
from nd4jops._ops.records import Extremum, HostedOp, Match, Monoid
from nd4jops._ops.winners import value_type
from nd4jops._slices import Split, slice_length

_ARRAYS = "x", "y", "a", "initial", "where", "resets"
_NAMESPACE = types.SimpleNamespace(
    broadcast_to=Broadcast,
    concat=da.concatenate,
    full=da.full,
    reshape=reshape,
    permute_dims=lambda array, order: array.transpose(order),
)


class Dask(Backend):
    name = "dask"
    on_host = False

    def adopt(self, data: Any, name: str, takes_times: bool = False) -> Any:
        if library_of(data.__class__) != "dask":
            # name=False: hashing the data would cost more than most calls.
            return da.from_array(to_numpy(data, name, takes_times), chunks="auto", name=False)
        if not is_array(data):
            raise InvalidTypeError(
                f"{name} is a Dask {type(data).__name__}. Pass a Dask array, as from "
                f"{name}.to_dask_array(lengths=True) or dask.array.from_delayed."
            )
        if any(map(math.isnan, data.shape)):
            raise InvalidValueError(
                f"{name} has chunks of unknown size, as after a boolean mask, so positions in it "
                f"are unknown too. Call {name}.compute_chunk_sizes() first."
            )
        if not (takes_times and _dtypes.is_time(data.dtype)):
            _dtypes.require_numeric(data.dtype, name)
        return data

    def namespace(self, array: Any) -> Any:
        return _NAMESPACE

    def reduce(self, request: Reduction) -> tuple[Any, Any]:
        op, x, y = request.op, request.x, request.y
        if x.size == 0:
            value, index = NATIVE.answer(replace(request, x=_empty(x), y=_empty(y), where=None))
            return None if value is None else _lazy(value), _lazy(index)
        if isinstance(op, Extremum | Match):
            value, index = _search((op,), request, request.with_value)
            return value if request.with_value else None, index
        from nd4jops._backends.dask.folds import Folds

        inputs = [x, y, request.where, None]
        grid = in_ranges(shared_grid(inputs, x.ndim), request.axes)
        value, index = Folds(self._user_stages(request, False), inputs, grid).reduce()
        return value, index

    def reduce_together(self, request: Extrema) -> list[Any]:
        if request.x.size == 0:
            return super().reduce_together(request)
        return _search(request.ops, request, False)[1::2]

    def top(self, request: Top) -> tuple[Any, Any]:
        if request.x.size and request.k:
            value, index = best_of_chunks(replace(request, split=_per_task(request.split)))
        else:
            blank = np.broadcast_to(np.zeros((), request.x.dtype), request.x.shape)
            value, index = map(_lazy, NATIVE.answer(replace(request, x=blank, where=None)))
        return value, index

    def index_scan(self, request: IndexScan) -> tuple[Any, Any]:
        op, x, axes, reverse = request.op, request.x, request.axes, request.reverse
        if x.size == 0:
            empty = replace(request, x=_empty(x), y=_empty(request.y), where=None, resets=None)
            value, index = NATIVE.answer(empty)
            return _lazy(value), _lazy(index)
        inputs = [x, request.y, request.where, request.resets]
        grid = in_ranges(shared_grid(inputs, x.ndim), axes)
        if isinstance(op, Extremum | Match):
            length, dtype = slice_length(x.shape, axes), value_type(op, x.dtype)
            if request.window and request.window < length:
                split, arrays = _per_task(request.split), [x, request.where, request.resets]
                options = replace(request, x=None, where=None, resets=None, split=split)
                label = f"window-{op.name}"
                windows = WindowGraph(label, repr(options), arrays, grid, axes)
                value, index = windows.windows(options, dtype)
                return value, index
            stages = RunningSearch(op, length, axes, reverse, _per_task(request.split))
            graph = Graph(f"running-{op.name}", repr((op, reverse)), inputs, grid, axes)
            value, index = graph.scan(stages, reverse, [dtype, INT64])
            return value, index
        from nd4jops._backends.dask.users import UsersGraph

        users = self._user_stages(request, reverse)
        verified = UsersGraph("index_op", users, inputs, grid)
        value, index = verified.verified_scan(reverse, [users.runner.rule.value_dtype, INT64])
        return value, index

    def cumulate(self, request: Cumulation) -> Any:
        x, dtype = request.x, request.dtype
        if x.size == 0:
            return _lazy(np.empty(x.shape, dtype))
        options = replace(request, x=None, where=None, resets=None, split=_per_task(request.split))
        flags = request.exclusive, request.reverse, request.skip_nan, request.where is not None
        stages: Stages = CumulationStages(
            Cumulating(request.op, x.dtype, dtype, request.axes, *flags, options.split)
        )
        if _dtypes.is_extended(dtype) or _dtypes.is_extended(x.dtype):
            stages = _WholeSlices(functools.partial(_cumulate, options))
        inputs = [x, request.where, request.resets]
        graph = _arithmetic(request.op.name, repr(options), inputs, request.axes, dtype)
        return graph.scan(stages, request.reverse, [dtype])[0]

    def recur(self, request: Recurrence) -> Any:
        x, axes, dtype = request.x, request.axes, request.dtype
        if x.size == 0:
            return _lazy(np.empty(x.shape, dtype))
        scan = Recurring(axes, dtype, request.reverse, _per_task(request.split))
        may_round = _dtypes.kind(dtype) in "fc"
        stages = RecurrenceStages(scan, may_round and _varies_along(request.a, axes))
        initial = _along_slices(request.initial, x.shape, axes)
        inputs = [x, request.a, initial, request.where, request.resets]
        graph = _arithmetic("linear_recurrence", repr(stages), inputs, axes, dtype)
        return graph.scan(stages, request.reverse, [dtype])[0]

    def scan(self, request: UserScan) -> tuple[Any, ...]:
        from nd4jops._backends.dask.users import FunctionStages, UsersGraph
        from nd4jops._engine.jit.scans import Scanner

        rule, leaves = request.rule, request.leaves
        if leaves[0].size == 0:
            return tuple(_lazy(_empty(leaf)) for leaf in leaves)
        options = request.axes, request.exclusive, request.reverse, _per_task(request.split)
        ndim = leaves[0].ndim - len(rule.core_shapes[0])
        inputs = [*leaves, request.resets]
        stages = FunctionStages(Scanner(rule.frozen(), *options))
        grid = in_ranges(shared_grid(inputs, ndim), request.axes)
        graph = UsersGraph("scan", stages, inputs, grid)
        return tuple(graph.verified_scan(request.reverse, rule.dtypes))

    def scan_batches(self, request: BatchScan) -> list[Any]:
        if isinstance(request.known, Monoid):
            return super().scan_batches(request)
        from nd4jops._backends.batched.operation import Operation
        from nd4jops._backends.dask.capture import captured
        from nd4jops._backends.dask.watch import Watch

        operation = request.operation
        assert isinstance(operation, Operation)
        fn, copies = captured(operation.fn)
        watch = Watch(fn, operation.rebuild(iter(request.leaves)), copies)
        combine = replace(operation, fn=fn, backend=NATIVE)
        request = replace(request, operation=combine, split=_per_task(request.split))
        options = request.axes, request.reverse, 3 if request.validate else 1
        scan = functools.partial(watch.before, request.scanner(NATIVE))
        return scan_batches(combine, scan, request.leaves, *options)

    def by_group(self, request: Any, groups: Groups) -> Any:
        shape, axes = shape_of(request), request.axes
        names = [name for name in _ARRAYS if getattr(request, name, None) is not None]
        arrays, request = (
            {name: getattr(request, name) for name in names},
            replace(request, split=_per_task(request.split)),
        )
        if 0 in shape:
            empty = {
                name: np.zeros(one.shape, getattr(one, "source", one).dtype)
                for name, one in arrays.items()
            }
            if isinstance(request, UserScan):
                request.leaves = tuple(map(_empty, request.leaves))
            found = NATIVE.by_group(
                replace(request, **empty), replace(groups, codes=to_numpy(groups.codes, "groups"))
            )
            results = [
                part if part is None else _lazy(part)
                for part in (found if isinstance(found, tuple) else [found])
            ]
        else:
            if "initial" in arrays:
                arrays["initial"] = _along_slices(request.initial, shape, axes)
            spaced = tuple(extent if axis in axes else 1 for axis, extent in enumerate(shape))
            codes = Broadcast(reshape(self.adopt(groups.codes, "groups"), spaced), shape)
            results = GroupGraph(request, groups, arrays, codes).answer()
        return results[0] if isinstance(request, Cumulation | Recurrence) else tuple(results)

    def _user_stages(self, request: Reduction | IndexScan, reverse: bool) -> Any:
        from nd4jops._backends.dask.users import IndexStages
        from nd4jops._engine.jit.index_ops import Folder

        rule, x, axes = request.op, request.x, request.axes
        if isinstance(rule, HostedOp):
            self.refuse_hosted(rule)
        assert not isinstance(rule, Extremum | Match)
        length, split = slice_length(x.shape, axes), _per_task(request.split)
        return IndexStages(Folder(rule.frozen(), axes, split, reverse), length)


@dataclass(frozen=True)
class _WholeSlices(Stages):
    """For long doubles, whose carry no kernel can hold. Each slice lies within one chunk."""

    scan: Callable[..., Array]

    def finish(self, carry: None, chunk: Chunk) -> Sequence[Array]:
        return [self.scan(*chunk.arrays)]


def _cumulate(options: Cumulation, x: Array, where: Array | None, resets: Array | None) -> Any:
    return NATIVE.answer(replace(options, x=x, where=where, resets=resets))


def _search(
    ops: tuple[Extremum | Match, ...], request: Reduction | Extrema, with_value: bool
) -> list[Any]:
    x, axes = request.x, request.axes
    grid = shared_grid([x, request.where], x.ndim)
    # Indices alone are int64 for chunks of every type.
    inputs = [Input(x, grid, None if with_value else np.dtype(np.clongdouble)), request.where]
    needs_values = with_value or any(len(grid[axis]) > 1 for axis in axes)
    search = Search(ops, x.shape, axes, needs_values, _per_task(request.split))
    graph = Graph("-".join(op.name for op in ops), repr((search, with_value)), inputs, grid, axes)
    dtypes = [dtype for op in ops for dtype in (value_type(op, x.dtype), INT64)]
    return graph.tree(search.fold, search.merge, dtypes)


def _arithmetic(
    label: str, identity: str, inputs: list[Any], axes: tuple[int, ...], dtype: DType
) -> Graph:
    """The graph of a built-in scan with results of this type. The first input is x."""
    grid = shared_grid(inputs, inputs[0].ndim)
    if _dtypes.is_extended(dtype) or _dtypes.is_extended(inputs[0].dtype):
        grid = tuple((sum(n),) if axis in axes else n for axis, n in enumerate(grid))
    grid, holder = in_ranges(grid, axes), _dtypes.accumulator(dtype)
    chunks = [None if array is None else Input(array, grid, holder) for array in inputs]
    return Graph(label, identity, chunks, grid, axes)


def _along_slices(initial: Any, shape: tuple[int, ...], axes: tuple[int, ...]) -> Broadcast:
    """One number for each slice, repeated along it so that it is cut into chunks like the rest."""
    source = initial.source if isinstance(initial, Broadcast) else initial
    extents = iter((1,) * (len(shape) - len(axes) - source.ndim) + source.shape)
    spaced = tuple(1 if axis in axes else next(extents) for axis in range(len(shape)))
    return Broadcast(reshape(source, spaced), shape)


def _varies_along(array: Any, axes: tuple[int, ...]) -> bool:
    source = array.source if isinstance(array, Broadcast) else array
    extents = (1,) * (len(array.shape) - source.ndim) + source.shape
    return any(extents[axis] > 1 for axis in axes)


def _per_task(split: Split) -> Split:
    """Dask already runs a task on each core."""
    return Split(threads=split.threads or 1)


def _empty(array: Any) -> Any:
    return None if array is None else np.empty(array.shape, _dtypes.native(array.dtype))


def _lazy(array: Any) -> Any:
    return da.from_array(np.asarray(array), chunks=-1)


def backend(library: str) -> Backend:
    return Dask()
