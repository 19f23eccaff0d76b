"""Compiled kernels, split across cores. This only passes each request on to the engine."""

import functools
from collections.abc import Callable
from typing import Any

from nd4jops._backends import native_groups, sorted_groups
from nd4jops._backends.base import (
    Backend,
    BatchScan,
    Call,
    Cumulation,
    Extrema,
    IndexScan,
    Recurrence,
    Reduction,
    Request,
    Top,
    UserScan,
)
from nd4jops._engine import calls, windowed
from nd4jops._engine.runtime.bridge import builtin
from nd4jops._engine.top import top
from nd4jops._ops.groups import Groups
from nd4jops._ops.records import Extremum, HostedOp, Match, Monoid


class Native(Backend):
    name = "native"

    def describer(self) -> Callable[..., bytes]:
        return _describer()

    def prepare(self, request: Request) -> Call:
        match request:
            case Reduction(op=HostedOp() as hosted) | IndexScan(op=HostedOp() as hosted):
                self.refuse_hosted(hosted)
            case Reduction(op=Extremum() | Match() as op, x=x, axes=axes, split=split):
                return calls.reduction(op, x, request.where, axes, split, request.with_value)
            case IndexScan(op=Extremum() | Match() as op, x=x, axes=axes, split=split):
                arrays = x, request.where, request.resets, request.out
                if request.window:
                    course = axes, request.reverse, split, request.window
                    return windowed.winners(op, *arrays, *course)
                return calls.running(op, *arrays, axes, request.reverse, split)
            case Extrema(x=x, axes=axes, split=split):
                return calls.extrema(request.ops, x, request.where, axes, split)
            case Top(x=x, axes=axes, split=split):
                return top(request.op, request.k, x, request.where, axes, split)
            case Cumulation(x=x, where=where, resets=resets, axes=axes, split=split):
                return calls.cumulation(
                    request.op, x, where, resets, request.out, axes, request.dtype, split,
                    exclusive=request.exclusive, reverse=request.reverse, skip_nan=request.skip_nan,
                )  # fmt: skip
            case Recurrence(x=x, where=where, resets=resets, axes=axes, split=split):
                terms = x, request.a, request.initial, where, resets
                options = axes, request.dtype, request.reverse, split
                return calls.recurrence(*terms, request.out, *options)
            case BatchScan():
                return self._prepare_batches(request)
        return _prepare_users_code(request)

    def by_group(self, request: Any, groups: Groups) -> Any:
        if native_groups.has_kernels(request):
            return native_groups.answer(request, groups)
        return sorted_groups.answer(self, request, groups.codes, groups.counted(groups.codes))

    def _prepare_batches(self, request: BatchScan) -> Call:
        x, axis = request.leaves[0], request.axes[0]
        if isinstance(op := request.known, Monoid):
            call = self.prepare(request.as_cumulation(self))
            return lambda _, x: [call(op, x, None, None, None)]
        if op and axis < x.ndim - 2 and 0 < x.shape[-1] == x.shape[-2] <= calls.LARGEST_MATRIX:
            call = calls.matrix_products(x, axis, request.reverse, request.split)
            return lambda _, x: [call(None, x)]
        scan = request.scanner(self)
        return lambda _, *leaves: scan(list(leaves))


def _prepare_users_code(request: Any) -> Call:
    """Only this loads Numba."""
    from nd4jops._engine.jit import index_ops, scans

    if isinstance(request, UserScan):
        options = request.axes, request.exclusive, request.reverse, request.split
        return scans.Scanner(request.rule, *options).prepare(request.leaves, request.resets)
    folder = index_ops.Folder(request.op, request.axes, request.split)
    inputs = index_ops.Inputs(request.x, request.y, request.where)
    if isinstance(request, Reduction):
        return folder.prepare_reduction(inputs)
    inputs = inputs._replace(resets=request.resets)
    return folder._replace(reverse=request.reverse).prepare_scan(inputs, request.out)


NATIVE = Native()
_describer = functools.cache(functools.partial(builtin, "describe"))


def backend(detail: None) -> Backend:
    return NATIVE
