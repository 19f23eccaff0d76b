"""The built-ins by group. A reduction's indices have the groups along their last axis."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from nd4jops import _dtypes
from nd4jops._dtypes import INT64, Array, DType
from nd4jops._engine.calls import winners_params
from nd4jops._engine.runtime.operands import parts, scan_result, whole
from nd4jops._engine.runtime.records import pack
from nd4jops._engine.runtime.threads import thread_count
from nd4jops._engine.scan.families import BestKernels, WinnerKernels, step_kernels
from nd4jops._engine.scan.tables import GroupScan
from nd4jops._engine.search.ranking import ranker
from nd4jops._ops.builtins import RECURRENCE
from nd4jops._ops.records import Extremum, Match, Monoid, step_for
from nd4jops._ops.winners import value_type

# A part of a row must repay waking a thread, and merging one more table.
_LEAST_PART, _LEAST_FOR_A_GROUP = 1 << 16, 4


def has_kernels(op: Any, *dtypes: DType) -> bool:
    is_complex_test = isinstance(op, Match) and dtypes[0].kind == "c"
    return not (is_complex_test or any(map(_dtypes.is_extended, dtypes)))


def search(scan: GroupScan, op: Extremum | Match, x: Array) -> Array:
    ranking, settings = ranker(x.dtype)(op)
    step = len(x) // count if (count := _parts_of_row(scan)) > 1 else 0
    params = pack(ranking.lowest, -1, op.last, step) + settings
    if step:  # The parts overlap a little so as to be equally long, which changes no winner.
        shape = count, len(x) - (count - 1) * step

        def cut(row: Any) -> Any:
            return (
                row
                if row is None
                else as_strided(row, shape, (step * row.strides[0], *row.strides))
            )

        x, groups = cut(x), replace(scan.groups, codes=cut(scan.groups.codes))
        scan = GroupScan(groups, shape, (1,), scan.split, cut(scan.where))
    tables: Any = scan.run(BestKernels(ranking), params, [x], lambda: ([whole(0, x)], []))
    if not step:
        return np.array(tables[..., 1])
    keys, index = tables[0].T
    for left, (own_keys, own) in zip(range(count - 2, -1, -1), tables[1:].mT, strict=True):
        wins = (own_keys >= keys) & (own >= 0) if op.last else (own_keys > keys) | (index < 0)
        keys, index = np.maximum(keys, own_keys) if left else keys, np.where(wins, own, index)
    return np.asarray(index)


def _parts_of_row(scan: GroupScan) -> int:
    """Threads share one long row as if it were several, each with a table of its own."""
    if len(scan.shape) != 1 or not scan.axes or scan.shape[0] < 2 * _LEAST_PART:
        return 1
    length, groups = scan.shape[0], scan.groups
    count = groups.count or int(groups.codes[:: length // 64].max()) + 1
    most = length // max(_LEAST_PART, _LEAST_FOR_A_GROUP * count)
    return max(min(thread_count(scan.split.threads), most), 1)


def running(scan: GroupScan, op: Extremum | Match, x: Array, out: Any) -> tuple[Array, Array]:
    value, index = out or [new_result(scan, x, kind) for kind in (value_type(op, x.dtype), INT64)]
    ranking, settings = ranker(x.dtype)(op)
    is_magnitude = isinstance(op, Extremum) and op.magnitude and x.dtype.kind in "icm"
    start, length = scan.groups.start, scan.groups.length
    if scan.reverse and length is not None:
        start = length - start - int(np.prod([x.shape[axis] for axis in scan.axes]))
    params = winners_params(ranking, value.dtype, scan.reverse, op.last) + pack(start) + settings
    scan.run(
        WinnerKernels(ranking, is_magnitude, False), params, [x, value, index],
        lambda: ([whole(0, x)], [whole(1, value), whole(2, index)]),
    )  # fmt: skip
    return value, index


def cumulate(scan: GroupScan, op: Monoid, x: Array, dtype: DType, skip_nan: bool, out: Any) -> Any:
    kernels = _step_kernels(op.steps, dtype, skip_nan)
    target = new_result(scan, x, dtype) if out is None else out
    scan.run(
        kernels, kernels.params(skip_nan, True), [x, target],
        lambda: (parts(0, x, dtype.kind == "c"), parts(1, target)), may_repeat=out is None,
    )  # fmt: skip
    return target


def recur(scan: GroupScan, a: Array, x: Array, initial: Array, dtype: DType, out: Any) -> Any:
    kernels, is_complex = _step_kernels(RECURRENCE, dtype, False), dtype.kind == "c"
    target = new_result(scan, x, dtype) if out is None else out
    scan.run(
        kernels, kernels.params(), [x, a, target],
        lambda: (parts(0, x, is_complex) + parts(1, a, is_complex), parts(2, target)),
        seeds=initial[..., None].astype(_dtypes.accumulator(dtype), "C").view(INT64),
    )  # fmt: skip
    return target


@functools.cache
def _step_kernels(steps: Any, dtype: DType, skip_nan: bool) -> Any:
    return step_kernels(step_for(steps, dtype), False, skip_nan)


def new_result(scan: GroupScan, x: Array, dtype: DType) -> Array:
    return scan_result(x, dtype, len(scan.axes) == len(scan.shape)).make(x.shape, dtype)
