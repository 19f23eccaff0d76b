"""Frames and chunks, read where they lie: each column in its own type, and each chunk by itself."""

import itertools
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from nd4jops import _backends, _dtypes
from nd4jops._dtypes import INT64, Array, DType
from nd4jops._errors import InvalidTypeError
from nd4jops._functions import gaps, outputs
from nd4jops._functions.arguments import checked_flags, make_split, normalise_axes
from nd4jops._functions.result import IndexResult, along_same_axes
from nd4jops._inputs import Input
from nd4jops._inputs.tables import Chunk, Column, Table, of_column
from nd4jops._ops.conditions import Conditions
from nd4jops._ops.records import Extremum, Match
from nd4jops._slices import Shape

if TYPE_CHECKING:
    from nd4jops._functions.entry import Invocation

#: `search(ops, x, where)` gives the index of each op's winner in one array.
Search: TypeAlias = Callable[[Sequence[Any], Input, Array | None], Sequence[Any]]

# Copying fewer elements than these takes less time than one more search, or than planning a scan.
LEAST_SEARCHED, _LEAST_SCANNED = 1 << 14, 1 << 16
# Fewer do not repay starting threads.
_LEAST_SHARED = 1 << 21
_ANYTHING = Conditions.notEquals(np.nan)


def run(call: "Invocation", x: Input) -> Any:
    """Run a call whose other inputs are bare arrays, on an x that has nulls, a zone or pieces."""
    name, least = call.form.inputs[0], _LEAST_SCANNED if call.form.is_scan else LEAST_SEARCHED
    if (table := x.table) is None:
        if x.present is None or x.present.ndim != 1 or len(x.present) < _LEAST_SCANNED:
            return gaps.run(call, x)
        table = Table([Column(None, [(x.values, x.present)], x.is_zoned)], False)
    if table.is_uniform:
        if not _has_large_chunks(table.columns[0], least):
            return gaps.run(call, table.joined(name))
    elif any(column.categories is not None for column in table.columns):
        if isinstance(call.op, Extremum) and not call.op.magnitude:
            return _by_declared_order(call, table)
        if isinstance(call.op, Match) and call.op.condition.asks_about_order():
            raise InvalidTypeError(
                f"{name} has categories whose declared order is not that of their values, so "
                f"{call.op.condition!r} could mean either. Pass their codes, or their values."
            )
        table = Table(
            [column.decoded(name) for column in table.columns], table.is_frame, table.mend
        )
    may_stay = table.is_flat and gaps.reads_gaps(call)
    if not may_stay and _is_down_each_column(call, table):
        return _reduce_columns(call, table)
    result = call.form.in_pieces(call, table) if may_stay and call.form.in_pieces else None
    if result is not None:
        return result
    x = _joined(call, table)
    if may_stay and not table.is_uniform and isinstance(call.op, Match):
        call = _tested_by_column(call, table, x.values)
    return gaps.run(call, x)


def _tested_by_column(call: "Invocation", table: Table, joined: Array) -> "Invocation":
    """A condition's value is rounded to each column's type, so 0.1 is found in one of float32."""
    types = [one.dtype if one.dtype.kind == "f" else joined.dtype for one in table.columns]
    if joined.dtype.kind != "f" or set(types) == {joined.dtype}:
        return call
    condition, matches = call.op.condition, np.empty(joined.shape, bool, "F")
    for k, dtype in enumerate(types):
        matches[:, k] = condition.mask(joined[:, k].astype(dtype, copy=False))
    where = gaps.among(flags(call, "where", table), matches)
    return replace(call, op=Match(_ANYTHING, call.op.last)).replacing(where=where)


def _is_down_each_column(call: "Invocation", table: Table) -> bool:
    if "keepdims" not in call.form.places or call["y"] is not None or call["keepdims"] is not False:
        return False
    is_large = table.is_frame and table.is_uniform and kernels_for(call, table.columns[0])
    return bool(is_large) and normalise_axes(call["axis"], 2) == (0,)


def _has_large_chunks(column: Column, least: int) -> bool:
    return (
        len(column.chunks[0][0]) >= least
        if len(column.chunks) == 1
        else column.length >= least * len(column.chunks)
    )


def kernels_for(call: "Invocation", column: Column) -> Any:
    """The engine's `chunks` module, if the call is native and the column is worth its while."""
    if not _has_large_chunks(column, _LEAST_SCANNED) or _dtypes.is_extended(column.dtype):
        return None
    if _backends.choose(call.backend, *call.inputs[1:]).name != "native":
        return None
    from nd4jops._engine import chunks

    return chunks


def new_columns(call: "Invocation", table: Table, shape: Shape, dtype: DType) -> Array:
    kernels = kernels_for(call, table.columns[0])
    made: Array = kernels.new_columns(shape, dtype) if kernels else np.empty(shape, dtype, "F")
    return made


def _joined(call: "Invocation", table: Table) -> Input:
    """`table.joined`, on all cores if no value needs converting."""
    first = table.columns[0]
    dtype = first.dtype
    is_plain = table.is_uniform and table.is_flat and not (table.has_nulls and dtype.kind in "biu")
    if not (is_plain and (kernels := kernels_for(call, first))):
        return table.joined(call.form.inputs[0])
    whole, start = kernels.new_columns(table.shape, dtype), 0
    flat, gap = whole.reshape(-1, order="F"), _dtypes.gap(dtype) if table.has_nulls else 0
    for column in table.columns:
        for values, present in column.chunks:
            kernels.fill(values, present, gap, flat[start : start + len(values)], call["split"])
            start += len(values)
    return Input(whole, is_zoned=first.is_zoned)


def _by_declared_order(call: "Invocation", table: Table) -> Any:
    """Ordered categories rank by their codes."""
    columns, outs = table.columns, call.inputs[len(call.inputs) - call.form.outputs :]
    ordered = next(column for column in columns if column.categories is not None)
    unlike = [one for one in columns if not np.array_equal(one.categories, ordered.categories)]  # type: ignore[arg-type]
    refusal = unlike and InvalidTypeError(
        f"the column {ordered.label!r} of x has ordered categories, which the column "
        f"{unlike[0].label!r} lacks. Pass it by itself, or ask only for indices along axis 0."
    )
    if refusal and (call.form.is_scan or normalise_axes(call["axis"], 2) != (0,)):
        raise refusal
    call.inputs = (*call.inputs[: len(call.inputs) - len(outs)], *[None] * len(outs))
    codes = [replace(column, categories=None) for column in columns]
    result = run(call, Input(None, table=Table(codes, table.is_frame, table.mend)))
    if not isinstance(result, IndexResult):
        return result
    if refusal:
        raise refusal
    code = np.asarray(result.value)
    is_known = np.asarray((result.index >= 0) & (code == code))
    winners = [(np.where(is_known, code, 0).astype(INT64), None if is_known.all() else is_known)]
    value = of_column(replace(ordered, chunks=winners).decoded("x")).filled("x")
    return outputs.written(along_same_axes(result, value[()], result.index), outs)


def flags(call: "Invocation", name: str, table: Table) -> Array | None:
    """`where` or `resets`, in the table's shape."""
    if (given := call[name]) is None:
        return None
    host = _backends.choose(None)
    checked: Array = checked_flags(host, host.adopt(given, name), table.shape, name)
    return checked


def scan_columns(
    call: "Invocation", table: Table, scan: Callable[..., None], *results: Array
) -> None:
    """`scan(column, call, *outs)` gets the call on that column, and its part of each result."""
    where, resets = flags(call, "where", table), flags(call, "resets", table)
    split, width, threads = call["split"], len(table.columns), 1
    # Threads that share a column read it twice, so each takes whole ones if those share out evenly.
    if width * table.columns[0].length >= _LEAST_SHARED and kernels_for(call, table.columns[0]):
        from nd4jops._engine.runtime.threads import thread_count

        count = thread_count(split.threads)
        is_even = width % count == 0 or width >= 2 * count
        if is_even and threading.main_thread().is_alive():  # No thread starts while Python exits.
            threads, split = count, make_split(1, split.chunk_size)

    waiting = list(range(width))[::-1]

    def work() -> None:
        try:
            while (k := _next_of(waiting)) is not None:
                masks = {"where": _of_column(where, k), "resets": _of_column(resets, k)}
                outs = [_of_column(result, k) for result in results]
                scan(table.columns[k], call.replacing(**masks, split=split), *outs)
        finally:  # After an error, or Ctrl-C, the others stop too.
            waiting.clear()

    if threads == 1:
        return work()
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads - 1) as pool:
        helpers = [pool.submit(work) for _ in range(threads - 1)]
        work()
    for helper in helpers:
        helper.result()


def _next_of(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None


def _reduce_columns(call: "Invocation", table: Table) -> Any:
    """A user's op along the rows of a frame."""
    where = flags(call, "where", table)
    found = [
        run_column(call.replacing(where=_of_column(where, k), axis=0), column)
        for k, column in enumerate(table.columns)
    ]
    if isinstance(found[0], IndexResult):
        return IndexResult(*map(np.array, zip(*found, strict=True)))
    return np.array(found)


def run_column(call: "Invocation", column: Column) -> Any:
    return run(call, of_column(column))


def _of_column(array: Array | None, k: int) -> Array | None:
    return array if array is None or array.ndim == 1 else array[:, k]


class Winner(NamedTuple):
    #: -1 if there is none.
    position: int
    column: Column
    #: The element, alone in a chunk.
    element: Chunk


def winners(
    table: Table, where: Array | None, ops: Sequence[Any], search: Search, is_whole: bool
) -> list[list[Winner]]:
    """For each op, the winner of each column; or if it `is_whole`, the one of the frame."""
    by_column = [
        _of_chunks(column, _of_column(where, k), ops, search)
        for k, column in enumerate(table.columns)
    ]
    by_op = [list(found) for found in zip(*by_column, strict=True)]
    if not is_whole:
        return by_op
    width = len(table.columns)
    for op, found in zip(ops, by_op, strict=True):
        rivals = [
            Winner(row * width + k, column, element)
            for k, (row, column, element) in enumerate(found)
            if row >= 0
        ]
        found[:] = [_best(op, sorted(rivals), search) if rivals else found[0]]
    return by_op


def elements(found: list[Winner], table: Table) -> tuple[Input, Array]:
    """The winners as one row in the frame's type, and which of them there are."""
    dtype, has_nulls = table.shared_type("x"), table.has_nulls
    # It stands for a missing winner, whose value is NaN wherever there may be nulls.
    blank = np.zeros(1, dtype), np.zeros(1, bool) if has_nulls else None
    columns = [
        replace(one.column, chunks=[one.element if one.position >= 0 else blank]) for one in found
    ]
    row = Table([*columns, replace(columns[0], chunks=[(blank[0], None)])], True).joined("x")
    present = None if row.present is None else row.present[:, :-1]
    row = replace(row, values=row.values[:, :-1], present=present)
    return row, np.array([[one.position >= 0 for one in found]])


def _of_chunks(
    column: Column, where: Array | None, ops: Sequence[Any], search: Search
) -> list[Winner]:
    chunks = column.chunks if _has_large_chunks(column, LEAST_SEARCHED) else [column.whole()]
    starts = list(itertools.accumulate([len(values) for values, _ in chunks], initial=0))
    order, is_match = range(len(chunks)), isinstance(ops[0], Match)
    rivals: list[list[Winner]] = [[] for _ in ops]
    for k in reversed(order) if is_match and ops[0].last else order:
        (values, present), start = chunks[k], starts[k]
        part = None if where is None else where[start : start + len(values)]
        x = Input(values, present, None, False, column.is_zoned)
        for found, index in zip(rivals, map(int, search(ops, x, part)), strict=True):
            if index >= 0:
                at = slice(index, index + 1)
                is_null = present is not None and not present[index]
                element = values[at], np.zeros(1, bool) if is_null else None
                found.append(Winner(start + index, column, element))
        if is_match and rivals[0]:
            break
    return [
        _best(op, found, search) if found else Winner(-1, column, chunks[0])
        for op, found in zip(ops, rivals, strict=True)
    ]


def _best(op: Extremum | Match, rivals: list[Winner], search: Search) -> Winner:
    """The winner among the winners of some parts, which are in the order of their indices."""
    if isinstance(op, Match) or len(rivals) == 1:
        return rivals[-1 if op.last else 0]
    if all(one.column is rivals[0].column for one in rivals):
        table = Table([Column(None, [one.element for one in rivals])], False)
    else:
        table = Table([Column(one.label, [item], one.is_zoned) for _, one, item in rivals], True)
    return rivals[int(search([op], table.joined("x"), None)[0])]
