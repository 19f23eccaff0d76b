"""What cumsum, cumprod and logcumsumexp share: result types, `out` and `include_initial`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops import _backends, _dtypes
from nd4jops._backends.base import Backend, Call, Cumulation
from nd4jops._backends.grouping import Grouping
from nd4jops._dtypes import KIND_RANKS, Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._functions import exactness, gaps, outputs, pieces
from nd4jops._functions.arguments import Axis, checked_flags, flag, normalise_axes, skips_nan
from nd4jops._functions.entry import Invocation, run
from nd4jops._functions.prepared import Form, Prepared
from nd4jops._inputs.adopted import Input, rounded_beside_nulls, type_with_gaps
from nd4jops._inputs.tables import Column, Table, changed_by_sharing
from nd4jops._ops.builtins import SUM
from nd4jops._ops.records import Monoid
from nd4jops._slices import AUTOMATIC, Split


class InputType:
    """As a `dtype`, the class asks for results in the input's own type, so that integers wrap."""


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
    options = include_initial, axis, exclusive, reverse, nan, dtype, split
    return run(_FORM, op, backend, (x, where, resets, out), options)


def _among_nulls(call: Invocation, x: Input) -> Any:
    op, where, dtype, out, given = (
        call.op,
        call["where"],
        call["dtype"],
        call["out"],
        x.values.dtype,
    )
    present = call.replacing(x=x.values, where=gaps.among(where, x.present))
    if skips_nan(call["nan"]) or not (nulls := gaps.among(where, ~x.present)).any():
        return present.run()

    is_asked = dtype not in (None, InputType) or out is not None
    if is_asked and (asked := _result_type(op, given, dtype, out)).kind in "biu":
        raise InvalidTypeError(
            f'x has nulls, which a result of type {asked} cannot show. Pass nan="skip", or ask '
            "for floats."
        )
    # A sum into booleans says which results have taken in a null. It must come before `out`.
    is_unknown = replace(call, op=SUM).replacing(x=nulls, where=None, dtype=bool, out=None).run()
    dtype = _result_type(op, type_with_gaps(given), dtype, out)
    result = present.replacing(dtype=dtype).run()
    np.copyto(result, _dtypes.gap(dtype), where=is_unknown)
    is_made_float = not is_asked and given.kind in "biu" and op.has_step_for(given)
    if is_made_float and not exactness.is_kept(result, present.replacing(dtype=None).run):
        raise rounded_beside_nulls("x", 'pass nan="skip"')
    return result


def _in_pieces(call: Invocation, table: Table) -> Any:
    op, asked, shape = call.op, call["dtype"], table.shape
    if call["out"] is not None or normalise_axes(call["axis"], len(shape)) != (0,):
        return None
    if not (table.is_frame or _kernels_for(call, table.columns[0])):
        return None
    shared = table.shared_type("x")
    if not table.is_uniform and _dtypes.is_time(shared):
        return None
    if not table.is_uniform and asked is not InputType:
        shared = np.result_type(*{op.result_type(one.dtype) for one in table.columns}, shared)
    if shared.kind in "biu" and table.has_nulls and not skips_nan(call["nan"]):
        return None
    dtype = _result_type(op, shared, asked, None)

    def scan(column: Column, part: Invocation, out: Array) -> None:
        if kernels := _kernels_for(call, column):
            flags = {name: flag(call[name], name) for name in ("exclusive", "reverse")}
            flags["skip_nan"] = skips_nan(call["nan"])
            kernels.cumulate(op, column.chunks, part["where"], out, part["split"], **flags)
        else:
            pieces.run_column(part.replacing(dtype=None, out=out), column)
        is_made_float = column.dtype.kind in "biu" and dtype.kind in "fc"
        if is_made_float and asked in (None, InputType) and op.has_step_for(column.dtype):
            own = part.replacing(dtype=None, nan="skip")
            if not exactness.is_kept(out, lambda: pieces.run_column(own, column)):
                raise changed_by_sharing(column, dtype, "x")

    length = shape[0] + flag(call["include_initial"], "include_initial")
    result = pieces.new_columns(call, table, (length, *shape[1:]), dtype)
    pieces.scan_columns(call, table, scan, result)
    return result


def _kernels_for(call: Invocation, column: Column) -> Any:
    """Those that carry a state from chunk to chunk, if nothing else is asked of the scan."""
    kind, dtype = column.dtype.kind, call["dtype"]
    if call["resets"] is not None or call["include_initial"] is not False or kind in "mM":
        return None
    if dtype not in (None, InputType) or (
        kind in "biu" and column.has_nulls and not skips_nan(call["nan"])
    ):
        return None
    return pieces.kernels_for(call, column)


def _request(
    backend: Backend, op: Monoid, x: Any, where: Any, resets: Any, out: Array | None,
    axis: Axis, exclusive: bool, reverse: bool, nan: str, dtype: Any, split: Split,
) -> Cumulation:  # fmt: skip
    return Cumulation(
        op=op,
        x=x,
        axes=normalise_axes(axis, x.ndim),
        dtype=_result_type(op, backend.dtype_of(x), dtype, out),
        exclusive=flag(exclusive, "exclusive"),
        reverse=flag(reverse, "reverse"),
        where=checked_flags(backend, where, tuple(x.shape), "where"),
        resets=checked_flags(backend, resets, tuple(x.shape), "resets"),
        skip_nan=skips_nan(nan),
        out=out,
        split=split,
    )


def _prepare(
    backend: Backend, op: Monoid, x: Any, where: Any, resets: Any, out: Any,
    include_initial: Any, *options: Any,
) -> Prepared:  # fmt: skip
    if out is None and include_initial is False:
        return _prepare_plain(backend, op, x, where, resets, None, *options)
    return _prepare_into(backend, op, x, where, resets, out, include_initial, *options)


def _prepare_plain(
    backend: Backend, op: Monoid, x: Any, where: Any, resets: Any, out: Any, *options: Any
) -> Prepared:
    """An `out` must be as `Cumulation` wants it."""
    request = _request(backend, op, x, where, resets, out, *options)
    call = _prepared(backend, request)
    if options[0] is not None or x.ndim == 1 or out is not None:
        return call, request
    flat = backend.reshaper(x, (math.prod(x.shape),))
    return lambda *inputs: flat(call(*inputs)), request


def _prepare_into(
    backend: Backend, op: Monoid, x: Any, where: Any, resets: Any, out: Any,
    include_initial: Any, *options: Any,
) -> Prepared:  # fmt: skip
    """A scan into a part of a larger result, or into the caller's array."""
    request, is_flat = _request(backend, op, x, where, resets, out, *options), options[0] is None
    shape = (math.prod(x.shape),) if is_flat else tuple(x.shape)
    grown_axis = None
    if flag(include_initial, "include_initial"):
        if request.exclusive or resets is not None or not (is_flat or len(request.axes) == 1):
            raise InvalidValueError(
                "include_initial goes with neither exclusive, resets nor several axes. Drop it, "
                "or use exclusive=True alone, which also starts with the identity."
            )
        if isinstance(backend, Grouping):
            raise InvalidValueError(
                "include_initial does not go with groups. Pass exclusive=True, which starts each "
                "group with the identity."
            )
        grown_axis = 0 if is_flat else request.axes[0]
    if not backend.on_host:
        result = backend.reshaper(x, shape)(_prepared(backend, request)(*request.inputs))
        return lambda *_: _with_identity(backend, request, result, grown_axis), request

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
        run(_PLAIN, op, backend, (x, where, resets, body), options, True)
        if grown_axis is not None:
            whole[first] = op.identity
        return whole

    return into, request


def _prepared(backend: Backend, request: Cumulation) -> Call:
    call = backend.prepare(request)
    if not _dtypes.is_time(request.dtype):
        return call
    return exactness.refusing_overflow(call, backend, request)


_OPTIONS = "axis", "exclusive", "reverse", "nan", "dtype", "split"
_INPUTS = "x", "where", "resets", "out"
_FORM = Form(
    _INPUTS,
    ("include_initial", *_OPTIONS),
    _prepare,
    outputs=1,
    among_nulls=_among_nulls,
    in_pieces=_in_pieces,
)
_PLAIN = Form(_INPUTS, _OPTIONS, _prepare_plain, outputs=1)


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


def _with_identity(backend: Backend, request: Cumulation, result: Any, axis: int | None) -> Any:
    if axis is None:
        return result
    xp = backend.namespace(result)
    shape = tuple(1 if a == axis else extent for a, extent in enumerate(result.shape))
    identity = xp.full(shape, request.op.identity, dtype=result.dtype, **backend.placement(result))
    return xp.concat([result, identity] if request.reverse else [identity, result], axis=axis)
