"""A real ND4J as a back end.

It gives ND4J's own answer in NumPy's shape. What ND4J lacks, or would crash on, is refused first.
"""

import functools
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Backend, Cumulation, Reduction, Top
from nd4jops._backends.jvm.java_ops import JavaOp, load_op
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError
from nd4jops._jvm.bridge import pool, wire
from nd4jops._jvm.bridge.link import Link
from nd4jops._jvm.by_name import custom_ops
from nd4jops._jvm.java_ops.classes import OpClass
from nd4jops._nd4j import faults
from nd4jops._nd4j.calls import Nd4jCall
from nd4jops._nd4j.versions import MODERN
from nd4jops._ops.conditions import Comparison, as_double
from nd4jops._ops.records import Extremum, HostedOp, Match
from nd4jops._ops.winners import winning_values
from nd4jops._slices import Split, kept_shape, slice_length

__all__ = ["JavaOp", "Linked", "OpClass", "backend", "isolated", "load_op"]


class Linked:
    """What a connection is to this layer."""

    def __init__(self, link: Link) -> None:
        self._link = link


def backend(detail: Any) -> "JvmBackend":
    """The back end for None, a version, or a connection."""
    if detail is None or isinstance(detail, str):
        return _shared(MODERN if detail is None else detail, None)
    if not isinstance(detail, Linked):
        raise InvalidTypeError(f"{detail!r} is not a connection from nd4jops.jvm.connect().")
    return JvmBackend(detail._link)


def isolated(version: str) -> "JvmBackend":
    """The back end in a child JVM, whose crash is only an exception."""
    return _shared(version, "py4j" if version == MODERN else None)


@functools.cache
def _shared(version: str, transport: str | None) -> "JvmBackend":
    return JvmBackend(Link(version, transport, pool=pool.SHARED))


class JvmBackend(Backend):
    reads_masks = False

    def __init__(self, link: Link) -> None:
        self.version = link.version
        self.name = f"jvm:{link.version}"
        self._link = link

    def reduce(self, request: Reduction) -> tuple[Any, Any]:
        op, x, axes = request.op, request.x, request.axes
        self._require_no_gaps(request)
        if isinstance(op, HostedOp):
            hosted: tuple[Any, Any] = op.backend.reduce(request)
            return hosted
        if not isinstance(op, Extremum | Match):
            self.refuse("a Python op", 'Pass backend="native", or load a Java op with load_op.')
        arguments = self._arguments(op)
        self._require_plain(x, request.split)
        shape, length = kept_shape(x.shape, axes), slice_length(x.shape, axes)
        if x.dtype == bool and isinstance(op, Extremum):
            self.refuse(f"{op.name} on booleans", 'Pass x.astype(float), or backend="native".')
        if length == 0:
            self.refuse(f"{op.name} on an empty slice")
        if length == 1 and isinstance(op, Match) and self._link.is_legacy and not x.flags.forc:
            self.refuse(f"{op.name} on slices of one element of a view, where it reads the gaps")
        if x.size == 0:
            index = np.empty(shape, np.int64)
        else:
            drops_units = self._link.is_legacy and x.ndim > 2 and length > 1
            operand = _without_unit_axes(x, axes) if drops_units else (x, axes)
            found = self._run(op.name, *operand, request.split, *arguments)
            condition, threads = getattr(op, "condition", None), request.split.threads
            faults.warn_of(Nd4jCall(self.version, op.name, x, length, found, condition, threads))
            index = found.astype(np.int64, copy=False).reshape(shape)
        if not request.with_value:
            return None, index
        # An old version's rounded index can lie past the end.
        return winning_values(op, x, axes, np.minimum(index, length - 1)), index

    def top(self, request: Top) -> tuple[Any, Any]:
        op, k, x, axes = request.op, request.k, request.x, request.axes
        if self._link.is_legacy:
            self.refuse("top_k, which that version lacks", 'Pass backend="jvm".')
        self._require_no_gaps(request)
        self._require_plain(x, request.split)
        self._arguments(op)
        shape, length = (*kept_shape(x.shape, axes), k), slice_length(x.shape, axes)
        if not op.largest or x.dtype == bool:
            self.refuse("top_k on booleans" if op.largest else "top_k with largest=False")
        if not 0 < k <= length or x.size == 0:
            self.refuse(f"top_k with k={k} on an array of shape {x.shape}")
        if np.any(x != x):
            self.refuse("top_k on NaN, which leaves its results in no order")
        rows = np.moveaxis(x, axes, range(len(shape) - 1, x.ndim)).reshape(-1, length)
        session, rows = self._link.admit(rows)
        value, index = custom_ops.execute(session, "top_k", [rows], [k], [], [True], False)
        faults.warn_of(Nd4jCall(self.version, "top_k", rows, length, value))
        return value.reshape(shape), index.astype(np.int64, copy=False).reshape(shape)

    def _arguments(self, op: Extremum | Match) -> tuple[Any, ...]:
        if isinstance(op, Extremum):
            if op.skip_nan or op.last:
                self.refuse('nan="skip"' if op.skip_nan else 'ties="last"')
            return ()
        if self.version == "0.7.2":
            self.refuse(f"{op.name}, which that version lacks", 'Pass backend="jvm:0.9.1".')
        condition = op.condition
        if not isinstance(condition, Comparison):
            self.refuse("conditions joined by and, or or not")
        if isinstance(condition.value, complex):
            self.refuse("a condition with a complex value")
        return condition.test, as_double(condition), condition.eps

    def _require_no_gaps(self, request: Reduction | Cumulation | Top) -> None:
        if request.where is not None:
            self.refuse("a call with where= or masked elements, since ND4J's ops read them all")
        if _dtypes.is_time(request.x.dtype):
            self.refuse(f"an op on {request.x.dtype}, which ND4J lacks")

    def _require_plain(self, x: Array, split: Split) -> None:
        if x.dtype.kind == "c":
            self.refuse("complex input")
        if split.chunk_size is not None:
            self.refuse("with a chunk_size, since ND4J splits its own work", "Leave it out.")

    def cumulate(self, request: Cumulation) -> Any:
        name, x = request.op.name, request.x
        self._require_no_gaps(request)
        self._require_plain(x, request.split)
        if name != "cumsum" and (name != "cumprod" or self._link.is_legacy):
            self.refuse(f"{name}, which that version lacks")
        if request.resets is not None or request.skip_nan:
            self.refuse('nan="skip"' if request.skip_nan else "resets")
        if request.dtype.kind in "bc":
            self.refuse(f"a {name} of type {request.dtype}")
        # ND4J scans in the array's own type. A narrower float result is rounded afterwards.
        are_floats = _dtypes.kind(request.dtype) == "f" and _dtypes.kind(x.dtype) == "f"
        if not (are_floats and request.dtype.itemsize <= x.itemsize):
            x = x.astype(_dtypes.native(request.dtype), copy=False)
        if x.size == 0:
            result = np.empty(x.shape, request.dtype)
        elif self._link.is_legacy or (name == "cumsum" and _dtypes.kind(x.dtype) != "f"):
            result = self._cumsum_method(x, request)
        else:
            options = request.exclusive, request.reverse
            result = self._run(name, x, request.axes, request.split, *options)
        if x.size:
            faults.warn_of(
                Nd4jCall(self.version, name, x, slice_length(x.shape, request.axes), result)
            )
        result = result.reshape(x.shape)
        if result.dtype != request.dtype:
            result = _dtypes.round_once(result, request.dtype)
        if request.out is None:
            return result
        request.out[...] = result
        return request.out

    def _cumsum_method(self, x: Array, request: Cumulation) -> Array:
        """INDArray.cumsum: all that the old versions have, and the new one's only integer sum."""
        what = "a cumsum" if self._link.is_legacy else "an integer cumsum"
        axes = request.axes
        if request.exclusive or request.reverse:
            self.refuse(f"{what} that is exclusive or reversed")
        if 1 < len(axes) < x.ndim:
            self.refuse(f"{what} over several axes")
        length = slice_length(x.shape, axes)
        if length == 1 < x.size and not (x.ndim == 2 and axes):
            self.refuse(f"{what} along an axis of length 1, where ND4J overflows its stack")
        if x.ndim > 2 or x.size == 1:
            x, axes = _without_unit_axes(x, axes)
        return self._run("cumsumMethod", x, axes, request.split)

    def _run(self, name: str, x: Array, axes: tuple[int, ...], split: Split, *more: Any) -> Array:
        if not axes and x.ndim:
            x, axes = x[..., np.newaxis], (x.ndim,)
        dimensions = () if len(axes) == x.ndim else axes
        session, x = self._link.admit(x)
        threads = wire.thread_limit(split.threads)
        result: Array = session.compute(name, x, dimensions, threads, *more, may_write=False)[0]
        return result


def _without_unit_axes(x: Array, axes: tuple[int, ...]) -> tuple[Array, tuple[int, ...]]:
    """From rank 3 up, axes of length 1 make ND4J's older code read outside the array."""
    long_axes = [axis for axis, extent in enumerate(x.shape) if extent > 1]
    return x.squeeze(), tuple(long_axes.index(axis) for axis in axes if axis in long_axes)
