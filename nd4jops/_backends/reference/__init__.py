"""Plain Python loops that define the right answer. They share no loop with the kernels."""

from typing import Any

from nd4jops._backends.base import (
    Backend,
    BatchScan,
    Cumulation,
    IndexScan,
    Recurrence,
    Reduction,
    UserScan,
)
from nd4jops._backends.reference import builtin
from nd4jops._ops.records import Extremum, HostedOp, Match


class Reference(Backend):
    name = "reference"

    def reduce(self, request: Reduction) -> tuple[Any, Any]:
        if isinstance(request.op, Extremum | Match):
            return builtin.reduce(request.op, request.x, request.axes)
        if isinstance(request.op, HostedOp):
            self.refuse_hosted(request.op)
        from nd4jops._backends.reference import user

        return user.reduce(request)

    def index_scan(self, request: IndexScan) -> tuple[Any, Any]:
        if isinstance(request.op, Extremum | Match):
            return builtin.index_scan(request.op, request.x, request.axes, request.reverse)
        if isinstance(request.op, HostedOp):
            self.refuse_hosted(request.op)
        from nd4jops._backends.reference import user

        return user.index_scan(request)

    def cumulate(self, request: Cumulation) -> Any:
        return builtin.cumulate(request)

    def recur(self, request: Recurrence) -> Any:
        return builtin.recur(request)

    def scan(self, request: UserScan) -> tuple[Any, ...]:
        from nd4jops._backends.reference import user

        return user.scan(request)

    def scan_batches(self, request: BatchScan) -> list[Any]:
        return list(request.scanner(self, in_order=True)(request.leaves))


def backend(detail: None) -> Backend:
    return Reference()
