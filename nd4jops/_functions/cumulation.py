"""What cumsum, cumprod and logcumsumexp share: result types, `out` and `include_initial`."""

import math
from typing import Any

import numpy as np

from nd4jops import _backends, _dtypes
from nd4jops._backends.base import Backend, Cumulation, to_numpy
from nd4jops._dtypes import KIND_RANKS, Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._functions.arguments import Axis, broadcast, flag, normalise_axes, skips_nan
from nd4jops._functions.prepared import Prepared, run
from nd4jops._ops.records import Monoid
from nd4jops._slices import AUTOMATIC, Shape, Split


class InputType:
    """As a `dtype`, the class asks for results in the input's own type, so that integers wrap."""


_NAMES = "x", "resets", "out"
_NOT_WRITABLE = (
    "out is read-only, or its elements may share memory. Pass an ordinary writable array."
)


def cumulate(
    op: Monoid,
    x: Any,
    axis: Axis = None,
    exclusive: bool = False,
    reverse: bool = False,
    include_initial: bool = False,
    resets: Any = None,
    nan: str = "propagate",
    dtype: Any = None,
    out: Array | None = None,
    backend: Any = None,
    split: Split = AUTOMATIC,
) -> Any:
    """Run a built-in scan with `cumsum`'s arguments and any split."""
    options = axis, exclusive, reverse, nan, dtype, split
    if out is None and include_initial is False:
        return run(_prepare, op, backend, _NAMES, (x, resets, None), options)
    target = out
    if out is not None and not (
        type(out) is type(x) is np.ndarray and (resets is None or type(resets) is np.ndarray)
    ):
        _require_out(_backends.choose(backend, x, resets), out)
        target = to_numpy(out, "out")
    result = run(
        _prepare_into, op, backend, _NAMES, (x, resets, target), (include_initial, *options)
    )
    return result if out is None else out


def _request(
    engine: Backend, op: Monoid, x: Any, resets: Any, out: Array | None,
    axis: Axis, exclusive: bool, reverse: bool, nan: str, dtype: Any, split: Split,
) -> Cumulation:  # fmt: skip
    return Cumulation(
        op=op,
        x=x,
        axes=normalise_axes(axis, x.ndim),
        dtype=_result_type(op, engine.dtype_of(x), dtype, out),
        exclusive=flag(exclusive, "exclusive"),
        reverse=flag(reverse, "reverse"),
        resets=None if resets is None else checked_resets(engine, resets, tuple(x.shape)),
        skip_nan=skips_nan(nan),
        out=out,
        split=split,
    )


def _prepare(engine: Backend, op: Monoid, x: Any, resets: Any, out: Any, *options: Any) -> Prepared:
    """An `out` must be as `Cumulation` wants it."""
    request = _request(engine, op, x, resets, out, *options)
    call = engine.prepare(request)
    if options[0] is not None or x.ndim == 1 or out is not None:
        return call, request
    flat = engine.reshaper(x, (math.prod(x.shape),))
    return lambda *inputs: flat(call(*inputs)), request


def _prepare_into(
    engine: Backend, op: Monoid, x: Any, resets: Any, out: Any, include_initial: Any, *options: Any
) -> Prepared:
    """A scan into a part of a larger result, or into the caller's array."""
    request, is_flat = _request(engine, op, x, resets, out, *options), options[0] is None
    shape = (math.prod(x.shape),) if is_flat else tuple(x.shape)
    grown_axis = None
    if flag(include_initial, "include_initial"):
        if request.exclusive or resets is not None or not (is_flat or len(request.axes) == 1):
            raise InvalidValueError(
                "include_initial goes with neither exclusive, resets nor several axes. Drop it, "
                "or use exclusive=True alone, which also starts with the identity."
            )
        grown_axis = 0 if is_flat else request.axes[0]
    if not engine.on_host:
        result = engine.reshaper(x, shape)(engine.answer(request))
        return lambda *_: _with_identity(engine, request, result, grown_axis), request

    shape = tuple([extent + (axis == grown_axis) for axis, extent in enumerate(shape)])
    if out is not None:
        _check_out(out, shape)
    lead, dtype = (slice(None),) * (grown_axis or 0), request.dtype
    rest = (*lead, slice(None, -1) if request.reverse else slice(1, None))
    first = (*lead, -1 if request.reverse else 0)
    is_row = x.ndim == 1

    def into(op: Monoid, x: Array, resets: Array | None, out: Array | None) -> Array:
        whole = np.empty(len(x) + 1 if is_row else shape, dtype) if out is None else out
        body = whole if grown_axis is None else whole[rest]
        if body.ndim != x.ndim:
            body = body.reshape(x.shape, copy=False)
        if out is not None:  # What follows depends on more than the layouts.
            if not out.flags.writeable:
                raise InvalidValueError(_NOT_WRITABLE)
            if body is not x and np.may_share_memory(body, x) and not _same_elements(body, x):
                x = x.copy()
            if resets is not None and np.may_share_memory(body, resets):
                resets = resets.copy()
        run(_prepare, op, engine, _NAMES, (x, resets, body), options)
        if grown_axis is not None:
            whole[first] = op.identity
        return whole

    return into, request


def checked_resets(engine: Backend, resets: Any, shape: Shape) -> Any:
    if engine.dtype_of(resets).kind != "b" and 0 not in resets.shape:
        raise InvalidTypeError(
            f"resets has type {engine.dtype_of(resets)}. Pass booleans, True where a segment "
            "starts, as in resets != 0."
        )
    return broadcast(engine, resets, shape, "resets")


def _result_type(op: Monoid, given: DType, dtype: Any, out: Array | None) -> DType:
    if given.kind == "c" and not op.has_step_for(given):
        raise InvalidTypeError(f"x is {given}, but only real input works. Pass x.real.")
    if _dtypes.kind(given) == "f" and not op.has_step_for(given):
        raise InvalidTypeError(f"x is {given}, but only integers work. Pass x.astype(int).")
    if dtype is None and out is None:
        return op.result_type(given)
    if dtype is InputType:
        dtype = given if out is None else None
    if _backends.library_of(type(dtype)) == "torch":
        dtype = str(dtype).removeprefix("torch.")
    if isinstance(dtype, str) and dtype == "bfloat16":  # NumPy may not know the name yet.
        dtype = _dtypes.bfloat16()
    try:
        result = np.dtype(out.dtype if dtype is None and out is not None else dtype)
    except (TypeError, ValueError, SyntaxError) as error:
        raise InvalidTypeError(f"dtype is {dtype!r}. Pass a NumPy type.") from error
    _dtypes.require_numeric(result, "the result")
    if out is not None and _dtypes.native(out.dtype) != _dtypes.native(result):
        raise InvalidTypeError(f"dtype is {result}, but out is {out.dtype}. Pass only one of them.")
    is_lower = KIND_RANKS[_dtypes.kind(result)] < KIND_RANKS[_dtypes.kind(given)]
    if is_lower or not op.has_step_for(result):
        raise InvalidTypeError(
            f"a result of type {result} cannot hold the {op.name} of {given} elements. "
            "Ask for a type of the right kind, and convert the result afterwards."
        )
    return _dtypes.native(result)


def _require_out(engine: Backend, out: Any) -> None:
    if not engine.on_host:
        engine.refuse("a scan with out=", "Use the array that it returns.")
    if not isinstance(out, np.ndarray):
        raise InvalidTypeError(f"out is a {type(out).__name__}. Pass a NumPy array.")


def _check_out(out: Array, shape: Shape) -> None:
    if _may_overlap_itself(out):
        raise InvalidValueError(_NOT_WRITABLE)
    if out.shape != shape:
        raise InvalidValueError(
            f"out has shape {out.shape}, but the result has shape {shape}. Pass an out of that "
            "shape; axis=None flattens, and a tuple of all the axes does not."
        )


def _may_overlap_itself(array: Array) -> bool:
    span = array.itemsize
    for step, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and step < span and array.size:
            return True
        span += step * (extent - 1)
    return False


def _same_elements(first: Array, second: Array) -> bool:
    strides = zip(first.shape, first.strides, second.strides, strict=True)
    return (
        first.dtype == second.dtype
        and first.ctypes.data == second.ctypes.data
        and all(extent == 1 or one == other for extent, one, other in strides)
    )


def _with_identity(engine: Backend, request: Cumulation, result: Any, axis: int | None) -> Any:
    if axis is None:
        return result
    xp = engine.namespace(result)
    shape = tuple(1 if a == axis else extent for a, extent in enumerate(result.shape))
    identity = xp.full(shape, request.op.identity, dtype=result.dtype, **engine.placement(result))
    return xp.concat([result, identity] if request.reverse else [identity, result], axis=axis)
