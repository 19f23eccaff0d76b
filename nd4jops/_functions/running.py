"""What cummax, cummin and index_scan share."""

import math
from typing import Any

import numpy as np

from nd4jops._backends.base import Backend, IndexOp, IndexScan
from nd4jops._dtypes import INT64
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._functions import gaps, labels, outputs
from nd4jops._functions.arguments import (
    Axis,
    bind_op,
    checked_flags,
    flag,
    normalise_axes,
    require_fit_for,
)
from nd4jops._functions.prepared import Prepared, run
from nd4jops._functions.result import IndexResult
from nd4jops._inputs import Gapped
from nd4jops._ops.records import Extremum, HostedOp, Match
from nd4jops._ops.winners import value_type
from nd4jops._slices import Split

_INPUTS, _OUTPUTS = ("x", "y", "where", "resets"), ("out[0]", "out[1]")
_NAMES = _INPUTS + _OUTPUTS


def scan_op(
    op: Any, x: Any, y: Any, axis: Axis, reverse: bool, backend: Any, split: Split,
    where: Any = None, resets: Any = None, out: Any = None,
) -> IndexResult:  # fmt: skip
    """`index_scan` with any split."""
    if where is not None:
        where = labels.lined_up(where, x)
    backend, op, x, y = bind_op(op, x, y, backend)
    return run_index_scan(op, x, y, axis, reverse, backend, split, where, resets, out)


def run_index_scan(
    op: IndexOp, x: Any, y: Any, axis: Axis, reverse: bool, backend: Any, split: Split,
    where: Any, resets: Any, out: Any,
) -> IndexResult:  # fmt: skip
    options, result = (axis, reverse, split), None
    if type(x) is np.ndarray and out is None and (y is None or type(y) is np.ndarray):
        result = run(_prepare, op, backend, _NAMES, (x, y, where, resets, None, None), options)
        return result  # type: ignore[no-any-return]

    def search(op: IndexOp, x: Any, where: Any, y: Any = None, targets: Any = (None, None)) -> Any:
        return run(_prepare, op, backend, _NAMES, (x, y, where, resets, *targets), options)

    where = labels.lined_up(where, x)
    given = {"x": gaps.unwrap(x, "x"), "y": gaps.unwrap(y, "y")}
    where, x, y = gaps.leave_out(backend, where, given, isinstance(op, Extremum | Match))
    is_masked = isinstance(given["x"], Gapped) and not given["x"].is_null
    targets = None if out is None else _targets(out, is_masked)
    if isinstance(x, Gapped):
        assert isinstance(op, Extremum | Match)
        result = gaps.winners_among_nulls(op, x, where, search, bool(reverse))
        for target, name, part in zip(targets or (), _OUTPUTS, result, strict=False):
            outputs.require_fit(target, name, part.shape, part.dtype)
        for target, part in zip(targets or (), result, strict=False):
            target[...] = part
    elif targets:
        inputs = outputs.on_host(backend, dict(zip(_INPUTS, (x, y, where, resets), strict=True)))
        x, y, where, resets = (outputs.apart(array, *targets) for array in inputs)
        result = search(op, x, where, y, targets)
    else:
        result = search(op, x, where, y)
    pairs = zip(result, out or (None, None), strict=True)
    parts = [gaps.masked_like(part, *given.values(), out=target) for part, target in pairs]
    return IndexResult._holding(result, *parts)


def _targets(out: Any, takes_mask: bool) -> list[Any]:
    if not isinstance(out, tuple | list) or len(out) != 2:
        raise InvalidTypeError(
            f"out is a {type(out).__name__}. Pass a pair of arrays, for the values and the indices."
        )
    targets = [outputs.target(*pair, takes_mask) for pair in zip(out, _OUTPUTS, strict=True)]
    for target, name in zip(targets, _OUTPUTS, strict=True):
        outputs.require_writable(target, name)
    # Two fields of one record array lie in the same range of memory, and yet are apart.
    if np.shares_memory(targets[0], targets[1]):
        raise InvalidValueError("the two arrays in out share memory. Pass separate ones.")
    return targets


def _prepare(
    engine: Backend, op: IndexOp, x: Any, y: Any, where: Any, resets: Any, values: Any,
    indices: Any, axis: Axis, reverse: bool, split: Split,
) -> Prepared:  # fmt: skip
    require_fit_for(op, engine, x)
    shape, is_flattened = tuple(x.shape), axis is None and x.ndim != 1
    request = IndexScan(
        op=op,
        x=x,
        y=y,
        where=checked_flags(engine, where, shape, "where"),
        resets=checked_flags(engine, resets, shape, "resets"),
        axes=normalise_axes(axis, x.ndim),
        reverse=flag(reverse, "reverse"),
        split=split,
    )
    if values is not None and not isinstance(op, HostedOp):
        kind = value_type(op, x.dtype) if isinstance(op, Extremum | Match) else op.value_dtype
        for out, name, dtype in zip((values, indices), _OUTPUTS, (kind, INT64), strict=True):
            outputs.require_fit(out, name, (math.prod(shape),) if is_flattened else shape, dtype)
        request.out = values.reshape(shape, copy=False), indices.reshape(shape, copy=False)
    call, paired = engine.prepare(request), IndexResult._maker(shape, request.axes)
    if not is_flattened:
        return lambda *inputs: paired(call(*inputs)), request
    flat = engine.reshaper(x, (-1,))

    def flattened(*inputs: Any) -> IndexResult:
        outs = [out if out is None else out.reshape(shape, copy=False) for out in inputs[-2:]]
        return paired(map(flat, call(*inputs[:-2], *outs)))

    return flattened, request
