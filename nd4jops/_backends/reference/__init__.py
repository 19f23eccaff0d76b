"""Plain Python loops that define the right answer. They share no loop with the kernels."""

import math
from typing import Any

import numpy as np

from nd4jops._backends.base import (
    Backend,
    BatchScan,
    Cumulation,
    IndexScan,
    Recurrence,
    Reduction,
    Top,
    UserScan,
)
from nd4jops._backends.reference import builtin
from nd4jops._backends.reference.slices import Codes, to_rows
from nd4jops._dtypes import Array
from nd4jops._ops.groups import Groups
from nd4jops._ops.records import Extremum, HostedOp, Match
from nd4jops._ops.winners import no_value
from nd4jops._slices import kept_shape


class Reference(Backend):
    name = "reference"

    def reduce(self, request: Reduction) -> tuple[Any, Any]:
        if isinstance(request.op, Extremum | Match):
            return builtin.reduce(request.op, request)
        if isinstance(request.op, HostedOp):
            self.refuse_hosted(request.op)
        from nd4jops._backends.reference import user

        return user.reduce(request)

    def top(self, request: Top) -> tuple[Any, Any]:
        return builtin.top(request)

    def index_scan(self, request: IndexScan, codes: Codes = None) -> tuple[Any, Any]:
        if isinstance(request.op, Extremum | Match):
            results = builtin.index_scan(request.op, request, codes)
        elif isinstance(request.op, HostedOp):
            self.refuse_hosted(request.op)
        else:
            from nd4jops._backends.reference import user

            results = user.index_scan(request, codes)
        value, index = map(_into, request.out or (None, None), results)
        return value, index

    def cumulate(self, request: Cumulation, codes: Codes = None) -> Any:
        return _into(request.out, builtin.cumulate(request, codes))

    def recur(self, request: Recurrence, codes: Codes = None) -> Any:
        return _into(request.out, builtin.recur(request, codes))

    def scan(self, request: UserScan, codes: Codes = None) -> tuple[Any, ...]:
        from nd4jops._backends.reference import user

        return user.scan(request, codes)

    def scan_batches(self, request: BatchScan) -> list[Any]:
        return list(request.scanner(self, in_order=True)(request.leaves))

    def by_group(self, request: Any, groups: Groups) -> Any:
        count, codes = groups.counted(groups.codes), groups.codes.reshape(-1).tolist()
        if not isinstance(request, Reduction):
            return getattr(self, request.method)(request, codes)
        op, x, axes = request.op, request.x, request.axes
        scan = IndexScan(op=op, x=x, y=request.y, where=request.where, axes=axes)
        last, results = {code: i for i, code in enumerate(codes) if code >= 0}, []
        kept = kept_shape(x.shape, axes)
        for k, running in enumerate(self.index_scan(scan, codes)):
            empty = getattr(op, "start", (no_value(running.dtype), -1))[k]
            found = np.full((math.prod(kept), count), empty, running.dtype)
            found[:, list(last)] = to_rows(running, axes)[:, list(last.values())]
            results.append(np.moveaxis(found.reshape(*kept, count), -1, min(axes, default=0)))
        return tuple(results)


def _into(out: Array | None, result: Array) -> Array:
    if out is None:
        return result
    out[...] = result
    return out


def backend(detail: None) -> Backend:
    return Reference()
