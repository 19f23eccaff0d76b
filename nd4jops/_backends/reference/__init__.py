"""Plain Python loops that define the right answer. They share no loop with the kernels."""

from typing import Any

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
from nd4jops._dtypes import Array
from nd4jops._ops.records import Extremum, HostedOp, Match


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

    def index_scan(self, request: IndexScan) -> tuple[Any, Any]:
        if isinstance(request.op, Extremum | Match):
            results = builtin.index_scan(request.op, request)
        elif isinstance(request.op, HostedOp):
            self.refuse_hosted(request.op)
        else:
            from nd4jops._backends.reference import user

            results = user.index_scan(request)
        value, index = map(_into, request.out or (None, None), results)
        return value, index

    def cumulate(self, request: Cumulation) -> Any:
        return _into(request.out, builtin.cumulate(request))

    def recur(self, request: Recurrence) -> Any:
        return _into(request.out, builtin.recur(request))

    def scan(self, request: UserScan) -> tuple[Any, ...]:
        from nd4jops._backends.reference import user

        return user.scan(request)

    def scan_batches(self, request: BatchScan) -> list[Any]:
        return list(request.scanner(self, in_order=True)(request.leaves))


def _into(out: Array | None, result: Array) -> Array:
    if out is None:
        return result
    out[...] = result
    return out


def backend(detail: None) -> Backend:
    return Reference()
