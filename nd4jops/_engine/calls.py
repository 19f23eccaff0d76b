"""Prepared calls of the built-ins.

Each function here looks only at its arrays' types, shapes and strides. It returns a `Call`, which
takes the op and any arrays that are laid out the same, with all the planning already done.
A call for one short row takes rows of other lengths too, as `plan.as_row` says. If an array was
broadcast for the planning, the call also takes it in its original shape.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import INT64, Array, DType
from nd4jops._engine import in_numpy
from nd4jops._engine.runtime.operands import (
    Operand,
    everywhere,
    flags,
    parts,
    result,
    scan_result,
    state_words,
    whole,
    zeros,
)
from nd4jops._engine.runtime.plan import Layout, as_row
from nd4jops._engine.runtime.records import pack
from nd4jops._engine.runtime.work import Runner, runner
from nd4jops._engine.scan.families import WinnerKernels, matrix_kernels, step_kernels
from nd4jops._engine.scan.plan import prepare_scan
from nd4jops._engine.search.plan import is_small, plan_search
from nd4jops._engine.search.ranking import Ranking, has_ranking, ranker
from nd4jops._ops.builtins import RECURRENCE
from nd4jops._ops.conditions import Conditions
from nd4jops._ops.records import Extremum, Match, Monoid, step_for
from nd4jops._ops.winners import no_value, value_type, winning_values
from nd4jops._slices import Axes, Shape, Split, kept_shape, slice_length

Call: TypeAlias = Callable[..., Any]

#: Beyond this size BLAS wins, even doing twice the products.
LARGEST_MATRIX = 8
_ZERO = pack(0)


def reduction(
    op: Extremum | Match, x: Array, where: Array | None, axes: Axes, split: Split, with_value: bool
) -> Call:
    """`call(op, x, None, where)` gives the values, or else None, and the indices."""
    shape, dtype, is_match = kept_shape(x.shape, axes), x.dtype, isinstance(op, Match)
    may_lack_kernel = x.size == 0 or _dtypes.is_extended(dtype) or (is_match and dtype.kind == "c")
    # A condition is read at each call, and may need another kernel than the last one did.
    runners: dict[Ranking, Runner] = {}
    plan = functools.partial(
        search_runner, op.last, x.shape, whole(0, x), flags(1, where), axes, split
    )
    rank: Any = None if _dtypes.is_extended(dtype) else ranker(dtype, where is not None)
    fixed = None if is_match or may_lack_kernel else rank(op)

    def call(op: Extremum | Match, x: Array, y: None, where: Any) -> tuple[Array | None, Array]:
        if may_lack_kernel and not (x.size and has_ranking(op, dtype)):
            index = in_numpy.reduce(op, x, where, axes)
        else:
            ranking, settings = fixed or rank(op)
            run = runners.get(ranking) or runners.setdefault(ranking, plan(ranking))
            index = np.empty(shape, INT64)
            run(settings, x, where, index)
        return winning_values(op, x, axes, index) if with_value else None, index

    return call


def extrema(
    ops: tuple[Extremum, ...], x: Array, where: Array | None, axes: Axes, split: Split
) -> Call:
    """`call(ops, x, where)` gives each op's indices, from one pass. They must agree on `last`."""
    if x.size == 0 or _dtypes.is_extended(x.dtype):
        return lambda _, x, where: [in_numpy.reduce(op, x, where, axes) for op in ops]
    rankings, settings = zip(*map(ranker(x.dtype), ops), strict=True)
    run = search_runner(ops[0].last, x.shape, whole(0, x), flags(1, where), axes, split, *rankings)
    shape, params = kept_shape(x.shape, axes), b"".join(settings)

    def call(_: object, x: Array, where: Array | None) -> list[Array]:
        indices = [np.empty(shape, INT64) for _ in ops]
        run(params, x, where, *indices)
        return indices

    return call


def search_runner(
    last: bool, shape: Shape, x: Operand, where: Operand | None, axes: Axes, split: Split,
    *rankings: Ranking, keeps: int = 0,
) -> Runner:  # fmt: skip
    """Its arrays are x, the mask and each ranking's indices; and the values, if it `keeps` any."""
    inputs = [x, where] if where else [x]
    if last:  # The last of equals is the first from the end.
        inputs = [operand.flipped(shape, axes) for operand in inputs]
    layout, threads = Layout(shape, tuple([one.strides for one in inputs]), axes), split.threads
    if not split.chunk_size and is_small(layout, rankings[0]):
        threads = 1
    row = as_row(layout, split.chunk_size)
    results = [Operand(2 + k, 0, "i8", ()) for k in range(len(rankings) + bool(keeps))]
    plan = functools.partial(plan_search, rankings, last, row or layout, split.chunk_size, keeps)
    operands = [inputs[0], inputs[-1], *results]
    run = runner(plan, operands, slice_length(shape, axes), threads, row is not None)
    if keeps or not where or not rankings[0].bottom_may_win:
        return run
    ranking, is_true = ranker(_dtypes.BOOL)(Match(Conditions.notEquals(0)))
    find_present = functools.cache(
        lambda: search_runner(last, shape, where, None, axes, split, ranking)
    )

    def run_among_lowest(params: bytes, x: Array, mask: Array, *indices: Array) -> int:
        """The lowest integer has the same key as an element that the mask leaves out.

        So where the search finds no winner, any elements that the mask keeps are all that integer.
        They tie, and a search of the mask itself finds the one that wins.
        """
        run(params, x, mask, *indices)
        for index in indices:
            if (index.min() if index.ndim else index.item()) < 0:
                # A row's length is read from the array that is searched.
                mask = mask if mask.shape == x.shape else np.broadcast_to(mask, x.shape)
                find_present()(is_true, None, mask, present := np.empty_like(index))
                np.copyto(index, present, where=index < 0)
        return 0

    return run_among_lowest


class Carry:
    """What passes from one chunk of a row to the next. The calls that take it are `is_carried`."""

    #: The index of the chunk's first element.
    origin = 0
    _state: Array | None = None

    def state(self, params: bytes, size: int) -> Array:
        """A scan starts from it and leaves its last state there. Params begin with the first."""
        if self._state is None:
            self._state = np.frombuffer(params, INT64, size).copy()
        return self._state


def _carried(source: int, size: int) -> dict[str, Any]:
    words = state_words(source, np.empty(size, INT64))
    return {"seeds": words, "finals": words}


def running(
    op: Extremum | Match, x: Array, where: Array | None, resets: Array | None,
    out: tuple[Array, Array] | None, axes: Axes, reverse: bool, split: Split,
    is_carried: bool = False,
) -> Call:  # fmt: skip
    """`call(op, x, None, where, resets, values, indices)` gives the running values and indices.

    They go to the last two arrays, unless those are None.
    """
    shape, dtype, is_match = x.shape, x.dtype, isinstance(op, Match)
    values, indices = (
        scan_result(x, kind, len(axes) == x.ndim) for kind in (value_type(op, dtype), INT64)
    )
    has_kernel = not (_dtypes.is_extended(dtype) or (is_match and dtype.kind == "c"))
    inputs, has_flags = [whole(0, x)], where is not None or resets is not None
    if has_flags:
        inputs += [flags(1, where) or everywhere(x.ndim), flags(2, resets) or zeros("b1", x.ndim)]
    outputs = [whole(3, out[0] if out else values), whole(4, out[1] if out else indices)]
    is_magnitude = isinstance(op, Extremum) and op.magnitude and dtype.kind in "icm"
    runners: dict[Ranking, tuple[Runner, bytes]] = {}
    rank: Any = ranker(dtype) if has_kernel else None
    fixed, later_wins = rank(op) if has_kernel and not is_match else None, op.last

    def plan(ranking: Ranking) -> tuple[Runner, bytes]:
        kernels = WinnerKernels(ranking, is_magnitude, has_flags)
        params = winners_params(ranking, values.dtype, reverse, later_wins)
        options = {"reverse": reverse, **(_carried(5, kernels.state_size) if is_carried else {})}
        return prepare_scan(kernels, shape, axes, split, inputs, outputs, **options), params

    def call(
        op: Extremum | Match, x: Array, y: None, where: Any, resets: Any, value: Any, index: Any,
        carry: Carry | None = None,
    ) -> tuple[Array, Array]:  # fmt: skip
        if value is None:
            value, index = values.make(shape := x.shape, values.dtype), indices.make(shape, INT64)
        if has_kernel:
            ranking, settings = fixed or rank(op)
            run, params = runners.get(ranking) or runners.setdefault(ranking, plan(ranking))
            origin = pack(carry.origin) if carry else _ZERO
            state = carry and carry.state(params, WinnerKernels.state_size)
            run(params + origin + settings, x, where, resets, value, index, state)
        else:
            in_numpy.index_scan(op, x, where, resets, (value, index), axes, reverse)
        return value, index

    return call


@functools.cache
def no_value_bits(dtype: DType) -> int:
    return int.from_bytes(np.array(no_value(dtype), dtype).real.tobytes(), "little")


@functools.cache
def winners_params(ranking: Ranking, dtype: DType, reverse: bool, later_wins: bool) -> bytes:
    """The state with no winner, and the settings of `scan/winners.py` up to the origin."""
    none = no_value_bits(dtype)
    return pack(0, -1, none, 0, -1 if reverse else 1, later_wins, ranking.lowest, none)


def cumulation(
    op: Monoid, x: Array, where: Array | None, resets: Array | None, out: Array | None,
    axes: Axes, dtype: DType, split: Split, *, exclusive: bool, reverse: bool, skip_nan: bool,
    is_carried: bool = False,
) -> Call:  # fmt: skip
    """`call(op, x, where, resets, out)` gives the results: in `out`, if there is one."""
    shape, results = x.shape, scan_result(x, dtype, len(axes) == x.ndim)
    make, target = results.make, results if out is None else out
    if _dtypes.is_extended(dtype) or _dtypes.is_extended(x.dtype):
        options = axes, exclusive, reverse, skip_nan
        return lambda _, x, where, resets, out: in_numpy.cumulate(
            op, x, where, resets, make(x.shape, dtype) if out is None else out, *options
        )
    step, mask, cuts = step_for(op.steps, dtype), flags(1, where), flags(2, resets)
    inputs, outputs = parts(0, x, step.kind == "c"), parts(3, target)
    is_plain = step.kind == "f" and not (reverse or exclusive or skip_nan or mask)
    if cuts and op.with_resets and is_plain:
        step, inputs, cuts = op.with_resets, [*inputs, cuts], None
    kernels = step_kernels(step, bool(mask), skip_nan)
    params = kernels.params(skip_nan, exclusive or bool(mask))
    run = prepare_scan(
        kernels, shape, axes, split, inputs, outputs,
        where=mask, resets=cuts, reverse=reverse, exclusive=exclusive,
        **(_carried(4, kernels.state_size) if is_carried else {}),
    )  # fmt: skip

    def call(
        _: Monoid, x: Array, where: Any, resets: Any, out: Array | None, carry: Carry | None = None
    ) -> Array:
        out = make(x.shape, dtype) if out is None else out
        run(params, x, where, resets, out, carry and carry.state(params, kernels.state_size))
        return out

    return call


def recurrence_runner(
    dtype: DType, is_masked: bool, *plan: Any, may_regroup: bool = True, **options: Any
) -> Runner:
    """It takes the arrays alone. The other arguments are those of `prepare_scan`.

    A factor beyond 1 magnifies any rounding that regrouping has left before it, without bound. So
    the kernels that regroup stop at one, and the whole call is then made in the plain loop's order.
    """
    step = step_for(RECURRENCE, dtype)
    kernels, serial = (
        step_kernels(one, is_masked, False) for one in (step, step._replace(family="serial"))
    )
    params = kernels.params()
    in_order = functools.cache(lambda: prepare_scan(serial, *plan, **options))
    run = prepare_scan(kernels, *plan, **options) if may_regroup else in_order()
    return lambda *arrays: run(params, *arrays) and in_order()(params, *arrays)


def recurrence(
    x: Array, a: Array, initial: Array, where: Array | None, resets: Array | None,
    out: Array | None, axes: Axes, dtype: DType, reverse: bool, split: Split,
    carry: Array | None = None,
) -> Call:  # fmt: skip
    """`call(None, x, a, initial, where, resets, out)` gives every h: in `out`, if there is one.

    With a `carry`, which the call then takes too, `initial` serves only after a reset.
    """
    results, is_complex = scan_result(x, dtype, len(axes) == x.ndim), dtype.kind == "c"
    run = None
    if not any(_dtypes.is_extended(one) for one in (dtype, x.dtype, a.dtype, initial.dtype)):
        inputs = parts(0, x, is_complex) + parts(1, a, is_complex)
        restarts = parts(2, initial, is_complex)
        outputs = parts(5, results if out is None else out)
        run = recurrence_runner(
            dtype, where is not None, x.shape, axes, split, inputs, outputs,
            where=flags(3, where), resets=flags(4, resets), restarts=restarts, reverse=reverse,
            seeds=restarts if carry is None else parts(6, carry, is_complex),
        )  # fmt: skip

    def call(
        _: object, x: Array, a: Array, initial: Array, where: Any, resets: Any, out: Any,
        carry: Array | None = None,
    ) -> Any:  # fmt: skip
        out = results.make(x.shape, results.dtype) if out is None else out
        if run:
            run(x, a, initial, where, resets, out, carry)
        else:
            in_numpy.recur(a, x, initial, where, resets, out, axes, reverse)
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
