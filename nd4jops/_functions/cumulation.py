"""What cumsum, cumprod and logcumsumexp share: result types, `out` and `include_initial`."""

import math
from typing import Any

import numpy as np

from nd4jops import _backends, _dtypes
from nd4jops._backends.base import AUTOMATIC, Backend, Cumulation, Split, to_numpy
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._functions import shortcuts
from nd4jops._functions.arguments import Axis, broadcast, flag, normalise_axes, skips_nan
from nd4jops._ops.records import Monoid

KIND_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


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
    if (
        exclusive is reverse is include_initial is False
        and resets is dtype is out is backend is None
        and nan is shortcuts.PROPAGATE
        and split is AUTOMATIC
        and (results := shortcuts.scan(op, x, axis))
    ):
        return results[0]
    engine = _backends.choose(backend, x, resets)
    x = engine.adopt(x, "x")
    shape = tuple(x.shape)
    if out is not None:
        _check_out(engine, out)
    request = Cumulation(
        op=op,
        x=x,
        axes=normalise_axes(axis, len(shape)),
        dtype=_result_type(op, engine.dtype_of(x), dtype, out),
        exclusive=flag(exclusive, "exclusive"),
        reverse=flag(reverse, "reverse"),
        resets=None if resets is None else adopt_resets(engine, resets, shape),
        skip_nan=skips_nan(nan),
        split=split,
    )
    result_shape = (math.prod(shape),) if axis is None else shape
    grown_axis = None
    if flag(include_initial, "include_initial"):
        if request.exclusive or resets is not None or (axis is not None and len(request.axes) != 1):
            raise InvalidValueError(
                "include_initial goes with neither exclusive, resets nor several axes. Drop it, "
                "or use exclusive=True alone, which also starts with the identity."
            )
        grown_axis = 0 if axis is None else request.axes[0]
    if engine.on_host and (out is not None or grown_axis is not None):
        return _into(out, engine, request, result_shape, grown_axis)
    result = engine.cumulate(request)
    if result_shape != shape:
        result = engine.namespace(result).reshape(result, result_shape)
    return result if grown_axis is None else _join_identity(engine, request, result, grown_axis)


def adopt_resets(engine: Backend, resets: Any, shape: tuple[int, ...]) -> Any:
    resets = engine.adopt(resets, "resets")
    if engine.dtype_of(resets).kind != "b" and 0 not in resets.shape:
        raise InvalidTypeError(
            f"resets has type {engine.dtype_of(resets)}. Pass booleans, True where a segment "
            "starts, as in resets != 0."
        )
    return broadcast(engine, resets, shape, "resets")


def _result_type(op: Monoid, given: DType, dtype: Any, out: Array | None) -> DType:
    needs_real_floats = op.needs_real_floats
    if _backends.library_of(type(dtype)) == "torch":
        dtype = str(dtype).removeprefix("torch.")
    if needs_real_floats and given.kind == "c":
        raise InvalidTypeError(f"x is {given}, but only real input works. Pass x.real.")
    if dtype is None and out is None:
        return op.result_type(given)
    if isinstance(dtype, str) and dtype == "bfloat16":  # NumPy may not know the name yet.
        dtype = _dtypes.bfloat16()
    try:
        result = np.dtype(out.dtype if dtype is None and out is not None else dtype)
    except (TypeError, ValueError, SyntaxError) as error:
        raise InvalidTypeError(f"dtype is {dtype!r}. Pass a NumPy type.") from error
    _dtypes.require_numeric(result, "the result")
    if out is not None and _dtypes.native(out.dtype) != _dtypes.native(result):
        raise InvalidTypeError(f"dtype is {result}, but out is {out.dtype}. Pass only one of them.")
    kind = _dtypes.kind(result)
    if KIND_RANKS[kind] < KIND_RANKS[_dtypes.kind(given)] or (needs_real_floats and kind != "f"):
        raise InvalidTypeError(
            f"a result of type {result} cannot hold the {op.name} of {given} elements. "
            "Ask for a type of the right kind, and convert the result afterwards."
        )
    return _dtypes.native(result)


def _check_out(engine: Backend, out: Any) -> None:
    if not engine.on_host:
        engine.refuse("a scan with out=", "Use the array that it returns.")
    if not isinstance(out, np.ndarray):
        raise InvalidTypeError(f"out is a {type(out).__name__}. Pass a NumPy array.")
    if not out.flags.writeable or _may_overlap_itself(out):
        raise InvalidValueError(
            "out is read-only, or its elements may share memory. Pass an ordinary writable array."
        )


def _may_overlap_itself(array: Array) -> bool:
    span = array.itemsize
    for step, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and step < span and array.size:
            return True
        span += step * (extent - 1)
    return False


def _into(
    out: Array | None,
    engine: Backend,
    request: Cumulation,
    shape: tuple[int, ...],
    grown_axis: int | None,
) -> Array:
    shape = tuple(extent + (axis == grown_axis) for axis, extent in enumerate(shape))
    if out is None:
        out = np.empty(shape, request.dtype)
    elif out.shape != shape:
        raise InvalidValueError(
            f"out has shape {out.shape}, but the result has shape {shape}. Pass an out of that "
            "shape; axis=None flattens, and a tuple of all the axes does not."
        )
    whole = body = to_numpy(out, "out")
    if grown_axis is not None:
        lead = (slice(None),) * grown_axis
        body = whole[(*lead, slice(None, -1) if request.reverse else slice(1, None))]
    request.out = body = body.reshape(request.x.shape, copy=False)
    if np.may_share_memory(body, request.x) and not _same_elements(body, request.x):
        request.x = request.x.copy()
    if request.resets is not None and np.may_share_memory(body, request.resets):
        request.resets = request.resets.copy()
    engine.cumulate(request)
    if grown_axis is not None:
        whole[(*lead, -1 if request.reverse else 0)] = request.op.identity
    return out


def _same_elements(first: Array, second: Array) -> bool:
    strides = zip(first.shape, first.strides, second.strides, strict=True)
    return (
        first.dtype == second.dtype
        and first.ctypes.data == second.ctypes.data
        and all(extent == 1 or one == other for extent, one, other in strides)
    )


def _join_identity(engine: Backend, request: Cumulation, result: Any, axis: int) -> Any:
    xp = engine.namespace(result)
    shape = tuple(1 if a == axis else extent for a, extent in enumerate(result.shape))
    # Only PyTorch needs telling where: the others place a new array beside those that it meets.
    place = {"device": result.device} if engine.name == "torch" else {}
    identity = xp.full(shape, request.op.identity, dtype=result.dtype, **place)
    return xp.concat([result, identity] if request.reverse else [identity, result], axis=axis)
