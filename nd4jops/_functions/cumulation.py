"""What cumsum, cumprod and logcumsumexp share: result types, `out` and `include_initial`."""

import functools
import math
from typing import Any

import numpy as np

from nd4jops import _backends, _dtypes
from nd4jops._backends.base import Backend, Cumulation
from nd4jops._dtypes import KIND_RANKS, Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._functions import gaps, labels, outputs
from nd4jops._functions.arguments import Axis, checked_flags, flag, normalise_axes, skips_nan
from nd4jops._functions.prepared import Prepared, run
from nd4jops._inputs.gapped import Gapped, warn_of_rounding
from nd4jops._ops.builtins import SUM
from nd4jops._ops.records import Monoid
from nd4jops._ops.winners import no_value
from nd4jops._slices import AUTOMATIC, Split


class InputType:
    """As a `dtype`, the class asks for results in the input's own type, so that integers wrap."""


_NAMES = "x", "where", "resets", "out"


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
    where: Any = None,
) -> Any:
    """Run a built-in scan with `cumsum`'s arguments and any split."""
    if type(x) is not np.ndarray:
        where = labels.lined_up(where, x)
        if isinstance(x := gaps.unwrap(x, "x"), Gapped):
            arguments = axis, exclusive, reverse, include_initial, resets, nan, dtype, out, backend
            return _over_gaps(op, x, where, split, *arguments)
    options = axis, exclusive, reverse, nan, dtype, split
    if out is None and include_initial is False:
        return run(_prepare, op, backend, _NAMES, (x, where, resets, None), options)
    target = out
    if out is not None and not (type(out) is type(x) is np.ndarray and where is resets is None):
        x, where, resets = outputs.on_host(backend, {"x": x, "where": where, "resets": resets})
        target = outputs.target(out, "out", False)
    inputs = x, where, resets, target
    result = run(_prepare_into, op, backend, _NAMES, inputs, (include_initial, *options))
    return result if out is None else out


def _over_gaps(
    op: Monoid, x: Gapped, where: Any, split: Split, axis: Axis, exclusive: bool, reverse: bool,
    include_initial: bool, resets: Any, nan: str, dtype: Any, out: Any, backend: Any,
) -> Any:  # fmt: skip
    def scan(op: Monoid, x: Any, where: Any, nan: str, dtype: Any, out: Any) -> Any:
        options = axis, exclusive, reverse, include_initial, resets, nan, dtype
        return cumulate(op, x, *options, out, backend, split, where)

    where, values = gaps.leave_out(backend, where, {"x": x}, keeps_nulls=True)
    if not isinstance(values, Gapped):
        result = scan(op, values, where, nan, dtype, None if out is None else _target(out))
        return gaps.masked_like(result, x, out=out, first_at_end=reverse)
    present, nulls = gaps.among(where, x.present), gaps.among(where, ~x.present)
    if skips_nan(nan) or not nulls.any():
        return scan(op, x.values, present, nan, dtype, out)

    # A sum into booleans says which results have taken in a null. It must come before `out`.
    is_unknown = scan(SUM, nulls, None, nan, bool, None)
    given = x.dtype if x.dtype.kind in "fcmM" else _dtypes.FLOAT64
    target = None if out is None else _target(out)
    if dtype is not None or out is not None:
        asked = _result_type(op, x.dtype, dtype, target)
        if dtype is not InputType and asked.kind in "biu":
            raise InvalidTypeError(
                f'x has nulls, which a result of type {asked} cannot show. Pass nan="skip", or ask '
                "for floats."
            )
    dtype = _result_type(op, given, dtype, target)
    may_round = _dtypes.may_round_in_float64(x.values, present)
    result = scan(op, x.values, present, nan, dtype, out)
    np.copyto(result, no_value(dtype), where=is_unknown)
    if x.dtype.kind in "iu" and dtype.kind == "f" and op.has_step_for(x.dtype):
        extremes = (f.reduce(result, None, initial=0) for f in (np.fmin, np.fmax))
        if may_round or max(map(abs, extremes)) >= 2**53:
            warn_of_rounding("x")
    return result


_target = functools.partial(outputs.target, name="out", takes_mask=True)


def _request(
    engine: Backend, op: Monoid, x: Any, where: Any, resets: Any, out: Array | None,
    axis: Axis, exclusive: bool, reverse: bool, nan: str, dtype: Any, split: Split,
) -> Cumulation:  # fmt: skip
    return Cumulation(
        op=op,
        x=x,
        axes=normalise_axes(axis, x.ndim),
        dtype=_result_type(op, engine.dtype_of(x), dtype, out),
        exclusive=flag(exclusive, "exclusive"),
        reverse=flag(reverse, "reverse"),
        where=checked_flags(engine, where, tuple(x.shape), "where"),
        resets=checked_flags(engine, resets, tuple(x.shape), "resets"),
        skip_nan=skips_nan(nan),
        out=out,
        split=split,
    )


def _prepare(
    engine: Backend, op: Monoid, x: Any, where: Any, resets: Any, out: Any, *options: Any
) -> Prepared:
    """An `out` must be as `Cumulation` wants it."""
    request = _request(engine, op, x, where, resets, out, *options)
    call = engine.prepare(request)
    if options[0] is not None or x.ndim == 1 or out is not None:
        return call, request
    flat = engine.reshaper(x, (math.prod(x.shape),))
    return lambda *inputs: flat(call(*inputs)), request


def _prepare_into(
    engine: Backend, op: Monoid, x: Any, where: Any, resets: Any, out: Any,
    include_initial: Any, *options: Any,
) -> Prepared:  # fmt: skip
    """A scan into a part of a larger result, or into the caller's array."""
    request, is_flat = _request(engine, op, x, where, resets, out, *options), options[0] is None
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
        outputs.require_fit(out, "out", shape)
    lead, dtype = (slice(None),) * (grown_axis or 0), request.dtype
    rest = (*lead, slice(None, -1) if request.reverse else slice(1, None))
    first = (*lead, -1 if request.reverse else 0)
    is_row = x.ndim == 1

    def into(op: Monoid, x: Array, where: Any, resets: Any, out: Array | None) -> Array:
        whole = np.empty(len(x) + 1 if is_row else shape, dtype) if out is None else out
        body = whole if grown_axis is None else whole[rest]
        if body.ndim != x.ndim:
            body = body.reshape(x.shape, copy=False)
        if out is not None:  # What follows depends on more than the layouts.
            outputs.require_writable(out, "out")
            if body is not x and np.may_share_memory(body, x) and not outputs.is_same(body, x):
                x = x.copy()
            if where is not None or resets is not None:
                where, resets = outputs.apart(where, body), outputs.apart(resets, body)
        run(_prepare, op, engine, _NAMES, (x, where, resets, body), options)
        if grown_axis is not None:
            whole[first] = op.identity
        return whole

    return into, request


def _result_type(op: Monoid, given: DType, dtype: Any, out: Array | None) -> DType:
    if _dtypes.is_time(given):
        return _duration_type(op, given, dtype, out)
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


def _duration_type(op: Monoid, given: DType, dtype: Any, out: Array | None) -> DType:
    if not op.has_step_for(given):
        _dtypes.require_numeric(given)
    result = _dtypes.native(given)
    wanted = [] if out is None else [_dtypes.native(out.dtype)]
    if any(one != result for one in wanted + [dtype] * (dtype not in (None, InputType))):
        raise InvalidTypeError(
            f"a sum of {result} has that type too. Pass neither a dtype nor an out of another, and "
            "convert the result afterwards."
        )
    return result


def _with_identity(engine: Backend, request: Cumulation, result: Any, axis: int | None) -> Any:
    if axis is None:
        return result
    xp = engine.namespace(result)
    shape = tuple(1 if a == axis else extent for a, extent in enumerate(result.shape))
    identity = xp.full(shape, request.op.identity, dtype=result.dtype, **engine.placement(result))
    return xp.concat([result, identity] if request.reverse else [identity, result], axis=axis)
