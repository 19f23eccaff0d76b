"""Compiled kernels, split across cores."""

from typing import Any

from nd4jops import _dtypes
from nd4jops._backends.base import (
    Backend,
    Cumulation,
    IndexScan,
    Recurrence,
    Reduction,
    UserScan,
    winning_values,
)
from nd4jops._engine import in_numpy as tiled
from nd4jops._engine.scan import builtins as scans
from nd4jops._engine.search import run as search
from nd4jops._ops.records import Extremum, HostedOp, Match


class Native(Backend):
    name = "native"

    def reduce(self, request: Reduction) -> tuple[Any, Any]:
        op, x, axes = request.op, request.x, request.axes
        if isinstance(op, Extremum | Match):
            if search.can_search(op, x.dtype):
                (index,) = search.search((op,), x, axes, request.split)
            else:
                index = tiled.reduce(op, x, axes)
            return winning_values(op, x, axes, index) if request.with_value else None, index
        if isinstance(op, HostedOp):
            self.refuse_hosted(op)
        from nd4jops._backends.native import user

        return user.reduce(request)

    def reduce_together(self, requests: list[Reduction]) -> list[Any]:
        first = requests[0]
        ops = tuple(request.op for request in requests if isinstance(request.op, Extremum))
        if len(ops) < len(requests) or not search.can_search(ops[0], first.x.dtype):
            return super().reduce_together(requests)
        return search.search(ops, first.x, first.axes, first.split)

    def index_scan(self, request: IndexScan) -> tuple[Any, Any]:
        op = request.op
        if isinstance(op, Extremum | Match):
            dtype = request.x.dtype
            is_tiled = _dtypes.is_extended(dtype) or (dtype.kind == "c" and isinstance(op, Match))
            return (tiled.index_scan if is_tiled else scans.index_scan)(op, request)
        if isinstance(op, HostedOp):
            self.refuse_hosted(op)
        from nd4jops._backends.native import user

        return user.index_scan(request)

    def cumulate(self, request: Cumulation) -> Any:
        is_extended = _dtypes.is_extended(request.dtype) or _dtypes.is_extended(request.x.dtype)
        return (tiled if is_extended else scans).cumulate(request)

    def recur(self, request: Recurrence) -> Any:
        return (tiled if _dtypes.is_extended(request.dtype) else scans).recur(request)

    def scan(self, request: UserScan) -> tuple[Any, ...]:
        from nd4jops._backends.native import user

        return user.scan(request)


def backend(detail: None) -> Backend:
    return Native()
