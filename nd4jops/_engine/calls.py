"""Prepared calls of the built-ins.

Each function here looks only at its arrays' types, shapes and strides. It returns a `Call`, which
takes the op and any arrays that are laid out the same, and does nothing that could be done before.
A call for one short row takes rows of other lengths too, as `plan.as_row` says. An array that was
broadcast may be given to the call as it was before that.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import INT64, Array, DType
from nd4jops._engine import in_numpy
from nd4jops._engine.runtime.operands import Operand, parts, result, scan_result, whole
from nd4jops._engine.runtime.plan import Layout, as_row
from nd4jops._engine.runtime.records import pack
from nd4jops._engine.runtime.work import Runner, runner
from nd4jops._engine.scan.families import WinnerKernels, matrix_kernels, step_kernels
from nd4jops._engine.scan.plan import prepare_scan
from nd4jops._engine.search.plan import is_small, plan_search
from nd4jops._engine.search.ranking import Ranking, has_ranking, ranker
from nd4jops._ops.builtins import RECURRENCE
from nd4jops._ops.records import Extremum, Match, Monoid, step_for
from nd4jops._ops.winners import no_value, value_type, winning_values
from nd4jops._slices import Axes, Split, kept_shape, slice_length

Call: TypeAlias = Callable[..., Any]

#: Beyond this size BLAS wins, even doing twice the products.
LARGEST_MATRIX = 8


def reduction(op: Extremum | Match, x: Array, axes: Axes, split: Split, with_value: bool) -> Call:
    """`call(op, x, None)` gives the values, or else None, and the indices."""
    shape, dtype, is_match = kept_shape(x.shape, axes), x.dtype, isinstance(op, Match)
    may_lack_kernel = x.size == 0 or _dtypes.is_extended(dtype) or (is_match and dtype.kind == "c")
    # A condition is read at each call, and may need another kernel than the last one did.
    runners: dict[Ranking, Runner] = {}
    plan = functools.partial(_search, op.last, x.shape, whole(0, x), axes, split)
    rank: Any = None if _dtypes.is_extended(dtype) else ranker(dtype)
    fixed = None if is_match or may_lack_kernel else rank(op)

    def call(op: Extremum | Match, x: Array, y: None) -> tuple[Array | None, Array]:
        if may_lack_kernel and not (x.size and has_ranking(op, dtype)):
            index = in_numpy.reduce(op, x, axes)
        else:
            ranking, settings = fixed or rank(op)
            run = runners.get(ranking) or runners.setdefault(ranking, plan(ranking))
            index = np.empty(shape, INT64)
            run(settings, x, index)
        return winning_values(op, x, axes, index) if with_value else None, index

    return call


def extrema(ops: tuple[Extremum, ...], x: Array, axes: Axes, split: Split) -> Call:
    """`call(ops, x)` gives each op's indices, from one pass. The ops must agree on `last`."""
    if x.size == 0 or _dtypes.is_extended(x.dtype):
        return lambda _, x: [in_numpy.reduce(op, x, axes) for op in ops]
    rankings, settings = zip(*map(ranker(x.dtype), ops), strict=True)
    run = _search(ops[0].last, x.shape, whole(0, x), axes, split, *rankings)
    shape, params = kept_shape(x.shape, axes), b"".join(settings)

    def call(_: object, x: Array) -> list[Array]:
        indices = [np.empty(shape, INT64) for _ in ops]
        run(params, x, *indices)
        return indices

    return call


def _search(
    last: bool, shape: tuple[int, ...], x: Operand, axes: Axes, split: Split, *rankings: Ranking
) -> Runner:
    x = x.flipped(shape, axes) if last else x  # The last of equals is the first from the end.
    layout, threads = Layout(shape, (x.strides,), axes), split.threads
    if not split.chunk_size and is_small(layout, rankings[0]):
        threads = 1
    row = as_row(layout, split.chunk_size)
    results = [Operand(1 + k, 0, "i8", ()) for k in range(len(rankings))]
    plan = functools.partial(plan_search, rankings, last, row or layout, split.chunk_size)
    return runner(plan, [x, *results], slice_length(shape, axes), threads, row is not None)


def running(op: Extremum | Match, x: Array, axes: Axes, reverse: bool, split: Split) -> Call:
    """`call(op, x, None)` gives the running values and indices."""
    shape, dtype, is_match = x.shape, x.dtype, isinstance(op, Match)
    if _dtypes.is_extended(dtype) or (is_match and dtype.kind == "c"):
        return lambda op, x, y: in_numpy.index_scan(op, x, axes, reverse)
    is_one_slice = len(axes) == x.ndim
    values, indices = (
        scan_result(x, kind, is_one_slice) for kind in (value_type(op, dtype), INT64)
    )
    operands = [whole(0, x)], [whole(1, values), whole(2, indices)]
    is_magnitude = isinstance(op, Extremum) and op.magnitude and dtype.kind in "ic"
    runners: dict[Ranking, tuple[Runner, bytes]] = {}
    rank = ranker(dtype)
    fixed, later_wins = None if is_match else rank(op), op.last

    def plan(ranking: Ranking) -> tuple[Runner, bytes]:
        kernels, lowest = (
            WinnerKernels(ranking, is_magnitude),
            ~ranking.top + ranking.bottom_is_none,
        )
        empty_state = 0, -1, 0, 0
        params = pack(
            *empty_state, -1 if reverse else 1, later_wins, lowest, _no_value_bits(values.dtype)
        )
        return prepare_scan(kernels, shape, axes, split, *operands, reverse=reverse), params

    def call(op: Extremum | Match, x: Array, y: None) -> tuple[Array, Array]:
        ranking, settings = fixed or rank(op)
        run, params = runners.get(ranking) or runners.setdefault(ranking, plan(ranking))
        value, index = values.make(shape := x.shape, values.dtype), indices.make(shape, INT64)
        run(params + settings, x, value, index)
        return value, index

    return call


@functools.cache
def _no_value_bits(dtype: DType) -> int:
    return int.from_bytes(np.array(no_value(dtype), dtype).real.tobytes(), "little")


def cumulation(
    op: Monoid,
    x: Array,
    resets: Array | None,
    out: Array | None,
    axes: Axes,
    dtype: DType,
    split: Split,
    *,
    exclusive: bool = False,
    reverse: bool = False,
    skip_nan: bool = False,
) -> Call:
    """`call(op, x, resets, out)` gives the results: in `out`, if there is one."""
    shape, results = x.shape, scan_result(x, dtype, len(axes) == x.ndim)
    make, target = results.make, results if out is None else out
    if _dtypes.is_extended(dtype) or _dtypes.is_extended(x.dtype):
        options = axes, exclusive, reverse, skip_nan
        return lambda _, x, resets, out: in_numpy.cumulate(
            op, x, resets, make(x.shape, dtype) if out is None else out, *options
        )
    step, flags = step_for(op.steps, dtype), None if resets is None else whole(1, resets)
    inputs, outputs = parts(0, x, step.kind == "c"), parts(2, target)
    if flags and op.with_resets and step.kind == "f" and not (reverse or exclusive or skip_nan):
        step, inputs, flags = op.with_resets, [*inputs, flags], None
    kernels = step_kernels(step)
    params = kernels.params(skip_nan, exclusive)
    run = prepare_scan(
        kernels, shape, axes, split, inputs, outputs,
        resets=flags, reverse=reverse, exclusive=exclusive,
    )  # fmt: skip

    def call(_: Monoid, x: Array, resets: Array | None, out: Array | None) -> Array:
        out = make(x.shape, dtype) if out is None else out
        run(params, x, resets, out)
        return out

    return call


def recurrence(
    x: Array, a: Array, initial: Array, axes: Axes, dtype: DType, reverse: bool, split: Split
) -> Call:
    """`call(None, x, a, initial)` gives every h."""
    if _dtypes.is_extended(dtype):
        return lambda _, x, a, initial: in_numpy.recur(a, x, initial, axes, dtype, reverse)
    kernels, is_complex = step_kernels(step_for(RECURRENCE, dtype)), dtype.kind == "c"
    results, params = scan_result(x, dtype, len(axes) == x.ndim), kernels.params()
    inputs, seeds = parts(0, x, is_complex) + parts(1, a, is_complex), parts(2, initial, is_complex)
    outputs = parts(3, results)
    run = prepare_scan(kernels, x.shape, axes, split, inputs, outputs, seeds=seeds, reverse=reverse)

    def call(_: object, x: Array, a: Array, initial: Array) -> Array:
        out = results.make(x.shape, results.dtype)
        run(params, x, a, initial, out)
        return out

    return call


def matrix_products(x: Array, axis: int, reverse: bool, split: Split) -> Call:
    """`call(None, x)` gives the prefix products of the square matrices in the last two axes."""
    size, results = x.shape[-1], result(x.shape, _dtypes.native(x.dtype))
    if x.size and size > 1 and x.strides[-2:] != results.strides[-2:]:

        def on_copy(_: None, x: Array) -> Any:
            return matrix_products(x := x.copy(), axis, reverse, split)(None, x)

        return on_copy
    kernels = matrix_kernels(size, _dtypes.kind(x.dtype))
    source = parts(0, x)[0]._replace(strides=x.strides[:-2])
    target = parts(1, results)[0]._replace(strides=results.strides[:-2])
    run = prepare_scan(kernels, x.shape[:-2], (axis,), split, [source], [target], reverse=reverse)
    params = bytes(8 * kernels.state_size)

    def call(_: None, x: Array) -> Array:
        out = results.make(x.shape, results.dtype)
        run(params, x, out)
        return out

    return call
