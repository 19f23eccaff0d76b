"""What cummax, cummin and index_scan share."""

import functools
import math
from typing import Any

import numpy as np

from nd4jops import _backends, _dtypes
from nd4jops._backends.base import Backend, IndexOp, IndexScan
from nd4jops._dtypes import INT64, Array
from nd4jops._errors import InvalidTypeError, InvalidValueError, UnsupportedError
from nd4jops._functions import gaps, outputs, pieces
from nd4jops._functions.arguments import (
    Axis,
    bind_op,
    checked_flags,
    flag,
    integer,
    normalise_axes,
    require_fit_for,
    require_same_shape,
)
from nd4jops._functions.entry import Invocation, run
from nd4jops._functions.prepared import Form, Prepared
from nd4jops._functions.result import IndexResult, result_maker
from nd4jops._inputs import Input
from nd4jops._inputs.tables import Column, Table, changed_by_sharing
from nd4jops._ops.records import Extremum, HostedOp, Match
from nd4jops._ops.winners import value_type
from nd4jops._slices import Split

_NO_OUT = None, None
_LONGEST_WINDOW = 1 << 60
# A prepared call is found by the identity of its options.
_interned = functools.lru_cache(maxsize=256)(int)


def scan_op(
    op: Any, x: Any, y: Any, axis: Axis, reverse: bool, backend: Any, split: Split,
    where: Any = None, resets: Any = None, out: Any = None, window: Any = None,
) -> IndexResult:  # fmt: skip
    """`index_scan` with any split."""
    backend, op, x, y = bind_op(op, x, y, backend)
    return run_index_scan(op, x, y, axis, reverse, backend, split, where, resets, out, window)


def run_index_scan(
    op: IndexOp, x: Any, y: Any, axis: Axis, reverse: bool, backend: Any, split: Split,
    where: Any, resets: Any, out: Any, window: Any = None,
) -> IndexResult:  # fmt: skip
    if out is not None and not (
        isinstance(out, tuple | list) and len(out) == 2 and all(one is not None for one in out)
    ):
        raise InvalidTypeError(
            f"out is a {type(out).__name__}. Pass a pair of arrays, for the values and the indices."
        )
    inputs = x, y, where, resets, *(out or _NO_OUT)
    options = axis, reverse, split, None if window is None else _checked_window(op, window)
    result: IndexResult = run(_FORM, op, backend, inputs, options)
    return result


def _checked_window(op: IndexOp, window: Any) -> int:
    if not isinstance(op, Extremum | Match):
        raise UnsupportedError(
            f"window= takes only built-in ops, and {op.name} is not one. Run index_reduce on "
            "np.lib.stride_tricks.sliding_window_view(x, window), or pass resets=."
        )
    if (count := integer(window, "window")) < 1:
        raise InvalidValueError(
            f"window is {count}. Pass a count of positions, 1 or more, or None for no limit."
        )
    return _interned(min(count, _LONGEST_WINDOW))


def _among_nulls(call: Invocation, x: Input) -> IndexResult:
    def search(op: IndexOp, x: Any, where: Any) -> Any:
        inputs = x, None, where, call["resets"], *_NO_OUT
        return run(_FORM, op, call.backend, inputs, call.options, True)

    result = gaps.winners_among_nulls(call.op, x, call["where"], search, bool(call["reverse"]))
    return outputs.written(result, call.inputs[-2:])


def _in_pieces(call: Invocation, table: Table) -> IndexResult | None:
    if normalise_axes(call["axis"], len(table.shape)) != (0,):
        return None
    shared, outs = table.shared_type("x"), call.inputs[-2:]
    dtype = value_type(call.op, shared)
    if dtype.kind in "biu" and table.has_nulls:  # The values' type depends on what wins.
        return None
    if table.is_uniform and outs[0] is not None:
        return None
    if not table.is_uniform and _dtypes.is_time(dtype):
        return None
    if not (table.is_frame or _kernels_for(call, table.columns[0])):
        return None

    def scan(column: Column, part: Invocation, value: Array, index: Array) -> None:
        if column.dtype != shared:
            part.inputs = (*part.inputs[:-2], *_NO_OUT)
            value[...], index[...] = own = pieces.run_column(part, column)
            if not _dtypes.can_hold(dtype, own.value):
                raise changed_by_sharing(column, dtype, "x")
            if dtype.kind in "fc":
                np.copyto(value, np.nan, where=index < 0)
        elif kernels := _kernels_for(call, column):
            op, outs = gaps.in_zone(call.op, column.is_zoned), [value, index]
            require_fit_for(op, _backends.choose(None), column.chunks[0][0])
            rest = (
                column.chunks,
                part["where"],
                outs,
                flag(call["reverse"], "reverse"),
                part["split"],
            )
            if call["window"]:
                kernels.run_windows(op, *rest, call["window"])
            else:
                kernels.run_winners(op, *rest)
        else:
            part.inputs = (*part.inputs[:-2], value, index)
            pieces.run_column(part, column)

    results = [pieces.new_columns(call, table, table.shape, kind) for kind in (dtype, INT64)]
    pieces.scan_columns(call, table, scan, *results)
    return outputs.written(IndexResult(*results), outs)


def _kernels_for(call: Invocation, column: Column) -> Any:
    """A reset lies between two elements, and so may lie between two chunks."""
    is_simple = call["resets"] is None and column.dtype.kind != "c"
    return is_simple and pieces.kernels_for(call, column)


def _prepare(
    backend: Backend, op: IndexOp, x: Any, y: Any, where: Any, resets: Any, values: Any,
    indices: Any, axis: Axis, reverse: bool, split: Split, window: int | None,
) -> Prepared:  # fmt: skip
    require_fit_for(op, backend, x)
    require_same_shape(x, y)
    shape, is_flattened = tuple(x.shape), axis is None and x.ndim != 1
    request = IndexScan(
        op=op,
        x=x,
        y=y,
        where=checked_flags(backend, where, shape, "where"),
        resets=checked_flags(backend, resets, shape, "resets"),
        axes=normalise_axes(axis, x.ndim),
        reverse=flag(reverse, "reverse"),
        window=window,
        split=split,
    )
    paired = result_maker(shape, request.axes)
    if values is None or isinstance(op, HostedOp):
        call = backend.prepare(request)
        if not is_flattened:
            return lambda *inputs: paired(call(*inputs)), request
        flat = backend.reshaper(x, (-1,))
        return lambda *inputs: paired(map(flat, call(*inputs))), request

    def again(op: IndexOp, arrays: tuple[Any, ...]) -> Any:
        return run(_FORM, op, backend, arrays, (axis, reverse, split, window), True)

    kind = value_type(op, x.dtype) if isinstance(op, Extremum | Match) else op.value_dtype
    for out, name, dtype in zip((values, indices), outputs.PAIR, (kind, INT64), strict=True):
        outputs.require_fit(out, name, (math.prod(shape),) if is_flattened else shape, dtype)
    if not (values.dtype.isnative and indices.dtype.isnative):  # The kernels cannot write those.
        return lambda op, *arrays: outputs.written(
            again(op, (*arrays[:-2], *_NO_OUT)), arrays[-2:]
        ), request
    request.out = values.reshape(shape, copy=False), indices.reshape(shape, copy=False)
    write = outputs.writing(backend.prepare(request), 2, shape, again)
    return lambda *inputs: paired(write(*inputs)), request


_FORM = Form(
    ("x", "y", "where", "resets", *outputs.PAIR),
    ("axis", "reverse", "split", "window"),
    _prepare,
    is_running=True,
    outputs=2,
    among_nulls=_among_nulls,
    in_pieces=_in_pieces,
)
