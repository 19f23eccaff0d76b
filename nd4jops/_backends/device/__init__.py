"""PyTorch, JAX and CuPy arrays that are being traced or differentiated, or lie on a device.

A request becomes a job. In CPU memory that runs on the native kernels, as an operation that the
library knows how to transform. Anywhere else, and under `backend="device"`, it runs in the
library's own operations, and reads no value back.
"""

import functools
import importlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops._backends import sorted_groups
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
from nd4jops._backends.device import jobs
from nd4jops._backends.device.libraries import Library, load
from nd4jops._backends.device.rows import to_rows
from nd4jops._dtypes import BOOL, INT64, Array, DType
from nd4jops._inputs import adopt
from nd4jops._ops.builtins import LOG_SUM_EXP, PRODUCT, SUM
from nd4jops._ops.groups import Groups
from nd4jops._ops.records import Extremum, HostedOp, Match, Monoid
from nd4jops._slices import Shape, slice_length


class Device(Backend):
    on_host = False

    def __init__(self, library: Library, uses_kernels: bool) -> None:
        self.library, self.name = library, library.name
        self._uses_kernels = uses_kernels and library.has_kernels

    def adopt(self, data: Any, name: str, takes_times: bool = False) -> Any:
        if not self.library.owns(data):
            array = to_numpy(data, name)
            is_factor = name == "a" and array.ndim == 0 and array.dtype.kind in "fc"
            if is_factor and self.name == "jax":  # `recur` keeps the digits that JAX would drop.
                return array
            return self.library.from_numpy(array, name)
        self.library.check(data, name)
        return data

    def dtype_of(self, array: Any) -> DType:
        return self.library.dtype_of(array)

    def namespace(self, array: Any) -> Any:
        return self.library.namespace(array)

    def broadcast(self, array: Any, shape: Shape) -> Any:
        """Only to as many axes, which is all that a job needs."""
        return array[(None,) * (len(shape) - array.ndim)]

    def placement(self, array: Any) -> dict[str, Any]:
        return self.library.placement(array)

    def protected(self, array: Any) -> Any:
        return self.library.protected(array)

    def borrow(self, arrays: list[Any]) -> tuple[list[Array], Callable[[Array], Any]] | None:
        if not self._uses_kernels:
            return None
        inputs = [adopt(array, "x") for array in arrays]
        lenders = [one.lender for one in inputs if one.lender and not one.lender.keeps_values]
        is_lent = len(lenders) == len(inputs)
        return ([one.values for one in inputs], lenders[0].wrap) if is_lent else None

    def read(self, array: Any) -> Array | None:
        return self.library.read(array)

    def reduce(self, request: Reduction) -> tuple[Any, Any]:
        op, with_value = self._kept(request.op), request.with_value
        job = jobs.Search(op=op, with_value=with_value, axes=request.axes, split=request.split)
        results = self._run(job, request.x, request.y, *self._flags(request.where))
        return results[0] if with_value else None, results[-1]

    def reduce_together(self, request: Extrema) -> list[Any]:
        job = jobs.Searches(ops=request.ops, axes=request.axes, split=request.split)
        return list(self._run(job, request.x, *self._flags(request.where)))

    def top(self, request: Top) -> tuple[Any, Any]:
        x, (where,), axes = request.x, self._flags(request.where), request.axes
        if axes != (x.ndim - 1,):
            where = where if where is None else self.namespace(x).broadcast_to(where, x.shape)
            x, where = (a if a is None else to_rows(self.library, a, axes) for a in (x, where))
        job = jobs.Best(op=request.op, k=request.k, axes=(x.ndim - 1,), split=request.split)
        value, index = self._run(job, x, None, where)
        return value, index

    def index_scan(self, request: IndexScan) -> tuple[Any, Any]:
        op = self._kept(request.op)
        index_type = self.library.nearest(INT64) if isinstance(op, Extremum | Match) else INT64
        job = jobs.Winners(op=op, index_type=index_type, window=request.window, **_course(request))
        flags = self._flags(request.where, request.resets)
        value, index = self._run(job, request.x, request.y, *flags)
        return value, index

    def cumulate(self, request: Cumulation) -> Any:
        job = jobs.Totals(
            op=request.op,
            dtype=self.library.nearest(request.dtype),
            exclusive=request.exclusive,
            skip_nan=request.skip_nan,
            **_course(request),
        )
        return self._run(job, request.x, *self._flags(request.where, request.resets))[0]

    def recur(self, request: Recurrence) -> Any:
        job = jobs.States(dtype=self.library.nearest(request.dtype), **_course(request))
        spaced = tuple(None if a in request.axes else slice(None) for a in range(request.x.ndim))
        x, a, flags = request.x, request.a, self._flags(request.where, request.resets)
        if not self.library.owns(a):
            number, a = a.item(), self.library.from_numpy(a, "a")
            if a.dtype != request.a.dtype and self._uses_kernels and self._kernels.takes(job, [x]):
                job = replace(job, number=number)
        return self._run(job, x, a, request.initial[spaced], *flags)[0]

    def scan(self, request: UserScan) -> tuple[Any, ...]:
        rule = self._kept(request.rule)
        job = jobs.FunctionScan(rule=rule, exclusive=request.exclusive, **_course(request))
        return tuple(self._run(job, *request.leaves, *self._flags(request.resets)))

    def scan_batches(self, request: BatchScan) -> list[Any]:
        if self._uses_kernels and request.known in (SUM, PRODUCT, LOG_SUM_EXP):
            return [self.cumulate(request.as_cumulation(self))]
        return self.library.scan_leaves(request.scanner(self), request.leaves, request.axes)

    def by_group(self, request: Any, groups: Groups) -> Any:
        op, count = request.inputs[0], groups.count
        if not isinstance(op, Extremum | Match | Monoid | None):
            self.refuse(
                f"your {op.name} with groups=",
                "That runs only on arrays in CPU memory that are not traced and need no gradient, "
                "with backend=None.",
            )
        if isinstance(request, Reduction) and count is None:
            codes = groups.codes if type(groups.codes) is np.ndarray else self.read(groups.codes)
            if codes is None:
                self.refuse(
                    "a reduction by codes that are being traced, since its shape depends on them",
                    "Pass them as a NumPy array.",
                )
            count = groups.counted(codes)
        given = {name: getattr(request, name, None) for name in sorted_groups.ALONG_X}
        names = [name for name, one in given.items() if self.library.owns(one)]
        codes = self.library.cast(self.adopt(groups.codes, "groups"), INT64)
        codes, *arrays = self.library.together([codes, *map(given.get, names)])
        request = replace(request, **dict(zip(names, arrays, strict=True)))
        return sorted_groups.answer(self, request, codes, count)

    def _run(self, job: jobs.Job, *given: Any) -> Sequence[Any]:
        arrays = self.library.together(list(given))
        self._require_room_for_indices(job, arrays[0].shape)
        is_empty = 0 in arrays[0].shape and not job.users_code  # The derivatives need an element.
        if self._uses_kernels and not is_empty and self._kernels.takes(job, arrays):
            results: Sequence[Any] = self._kernels.run(job, arrays)
            return results
        if job.users_code:
            self.refuse(
                job.users_code,
                "That runs only on arrays that lie whole in CPU memory, with backend=None, and "
                "cannot be exported. Built-ins and scan_associative run anywhere.",
            )
        return self.library.run(job, arrays)

    def _require_room_for_indices(self, job: jobs.Job, shape: Shape) -> None:
        has_indices = isinstance(job, jobs.IndexJob | jobs.Searches)
        if has_indices and self.library.nearest(INT64) != INT64:
            length = slice_length(shape, job.axes)
            if isinstance(length, int) and length > 2**31:
                self.refuse(f"a search of {length} elements", "Turn on JAX's 64-bit types.")

    @functools.cached_property
    def _kernels(self) -> Any:
        return importlib.import_module(f"{__name__}.{self.name}_kernels")

    def _flags(self, *flags: Any) -> list[Any]:
        """Empty ones may have any type."""
        return [one if one is None else self.library.cast(one, BOOL) for one in flags]

    def _kept(self, op: Any) -> Any:
        """A traced program runs later, with the code and the numbers of the moment of the call."""
        if isinstance(op, HostedOp):
            self.refuse_hosted(op)
        return op if isinstance(op, Extremum | Match) else op.frozen()


def _course(request: Any) -> dict[str, Any]:
    return {"axes": request.axes, "reverse": request.reverse, "split": request.split}


def backend(detail: tuple[str, bool]) -> Backend:
    name, uses_kernels = detail
    return Device(load(name), uses_kernels)
