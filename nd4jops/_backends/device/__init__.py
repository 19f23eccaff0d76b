"""The built-ins on PyTorch, JAX and CuPy arrays, in that library's own operations.

Nothing here reads a value back from the device, so calls can be traced and differentiated.
"""

from typing import Any

from nd4jops._backends.base import (
    Backend,
    BatchScan,
    Cumulation,
    IndexOp,
    IndexScan,
    Recurrence,
    Reduction,
    UserScan,
    to_numpy,
)
from nd4jops._backends.device import indices, sums
from nd4jops._backends.device.libraries import LIBRARIES, Library
from nd4jops._dtypes import Array, DType
from nd4jops._ops.records import Extremum, HostedOp, Match

_ON_THE_CPU = 'Pass backend="native", which reads arrays in CPU memory and returns NumPy arrays.'


class Device(Backend):
    on_host = False

    def __init__(self, library: Library) -> None:
        self.library, self.name = library, library.name

    def adopt(self, data: Any, name: str, takes_times: bool = False) -> Any:
        if not self.library.owns(data):
            return self.library.from_numpy(to_numpy(data, name), name)
        self.library.check(data, name)
        return data

    def dtype_of(self, array: Any) -> DType:
        return self.library.dtype_of(array)

    def namespace(self, array: Any) -> Any:
        return self.library.namespace(array)

    def placement(self, array: Any) -> dict[str, Any]:
        device = self.library.device_of(array)
        return {} if device is None else {"device": device}

    def protected(self, array: Any) -> Any:
        return self.library.protected(array)

    def read(self, array: Any) -> Array | None:
        return self.library.read(array)

    def reduce(self, request: Reduction) -> tuple[Any, Any]:
        options = (self._builtin(request.op), request.axes, request.with_value)
        arrays = self.library.together([request.x, request.where])
        value, index = self.library.run(indices.reduce, options, *arrays)
        return value, index

    def index_scan(self, request: IndexScan) -> tuple[Any, Any]:
        options = (self._builtin(request.op), request.axes, request.reverse)
        arrays = self.library.together([request.x, request.where, request.resets])
        value, index = self.library.run(indices.scan, options, *arrays)
        return value, index

    def cumulate(self, request: Cumulation) -> Any:
        if not hasattr(self.library.xp, request.op.function):
            self.refuse(f"{request.op.name}, since it has no {request.op.function}", _ON_THE_CPU)
        flags = (request.exclusive, request.reverse, request.skip_nan)
        arrays = self.library.together([request.x, request.where, request.resets])
        options = (request.op, request.axes, request.dtype, *flags)
        return self.library.run(sums.cumulate, options, *arrays)

    def recur(self, request: Recurrence) -> Any:
        arrays = self.library.together(
            [request.a, request.x, request.initial, request.where, request.resets]
        )
        return self.library.run(sums.recur, (request.axes, request.dtype, request.reverse), *arrays)

    def scan(self, request: UserScan) -> tuple[Any, ...]:
        self.refuse(
            "a function of single elements",
            f"Use scan_associative, which keeps arrays on their device. Or: {_ON_THE_CPU}",
        )

    def scan_batches(self, request: BatchScan) -> list[Any]:
        with self.library.working_on(request.leaves[0]):
            return list(request.scanner(self)(request.leaves))

    def _builtin(self, op: IndexOp) -> Extremum | Match:
        if isinstance(op, HostedOp):
            self.refuse_hosted(op)
        if not isinstance(op, Extremum | Match):
            self.refuse(f"the Python op {op.name}", _ON_THE_CPU)
        return op


def backend(library: str) -> Backend:
    return Device(LIBRARIES[library]())
