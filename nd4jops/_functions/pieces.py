"""Frames and chunks, read where they lie: each column in its own type, and each chunk by itself."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from nd4jops import _backends
from nd4jops._dtypes import INT64, Array
from nd4jops._errors import InvalidTypeError
from nd4jops._functions import gaps, outputs
from nd4jops._functions.arguments import checked_flags, normalise_axes
from nd4jops._functions.result import IndexResult
from nd4jops._inputs import Input
from nd4jops._inputs.tables import Chunk, Column, Table, of_column
from nd4jops._ops.records import Extremum, Match

if TYPE_CHECKING:
    from nd4jops._functions.entry import Invocation

#: `search(ops, x, where)` gives the index of each op's winner in one array.
Search: TypeAlias = Callable[[Sequence[Any], Input, Array | None], Sequence[Any]]

# Copying fewer elements than this takes less time than one more call.
_LEAST_PIECE = 1 << 13


def run(call: "Invocation", table: Table) -> Any:
    """Run a call whose other inputs are bare arrays."""
    name = call.form.inputs[0]
    if not (is_uniform := table.is_uniform) and any(
        c.categories is not None for c in table.columns
    ):
        if isinstance(call.op, Extremum) and not call.op.magnitude:
            return _by_declared_order(call, table)
        if isinstance(call.op, Match) and call.op.condition._asks_about_order():
            raise InvalidTypeError(
                f"{name} has categories whose declared order is not that of their values, so "
                f"{call.op.condition!r} could mean either. Pass their codes, or their values."
            )
        table = replace(table, columns=[column.decoded(name) for column in table.columns])
    is_worth_it = not is_uniform or _has_large_chunks(table.columns)
    may_stay = is_worth_it and table.is_flat and gaps.reads_gaps(call)
    result = call.form.in_pieces(call, table) if may_stay and call.form.in_pieces else None
    return gaps.run(call, table.joined(name)) if result is None else result


def _has_large_chunks(columns: list[Column]) -> bool:
    lengths = [len(values) for values, _ in columns[0].chunks]
    return sum(lengths) >= _LEAST_PIECE * len(lengths)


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
    result = run(call, replace(table, columns=[replace(one, categories=None) for one in columns]))
    if not isinstance(result, IndexResult):
        return result
    if refusal:
        raise refusal
    codes = np.asarray(result.value)
    is_known = np.asarray((result.index >= 0) & (codes == codes))
    winners = [(np.where(is_known, codes, 0).astype(INT64), None if is_known.all() else is_known)]
    value = of_column(replace(ordered, chunks=winners).decoded("x")).filled("x")
    return outputs.written(result._holding(value[()], result.index), outs)


def flags(call: "Invocation", name: str, table: Table) -> Array | None:
    """`where` or `resets`, in the table's shape."""
    if (given := call[name]) is None:
        return None
    host = _backends.choose(None)
    checked: Array = checked_flags(host, host.adopt(given, name), table.shape, name)
    return checked


def columns_of(call: "Invocation", table: Table) -> Iterator[tuple[Column, "Invocation"]]:
    """Each column of a frame, with the scan along its rows as a call on that column."""
    where, resets = flags(call, "where", table), flags(call, "resets", table)
    for k, column in enumerate(table.columns):
        yield column, call.replacing(where=_of_column(where, k), resets=_of_column(resets, k))


def run_column(call: "Invocation", column: Column) -> Any:
    x = of_column(column)
    return gaps.run(call, x) if x.table is None else run(call, x.table)


def _of_column(flags: Array | None, k: int) -> Array | None:
    return flags if flags is None or flags.ndim == 1 else flags[:, k]


class Winner(NamedTuple):
    #: -1 if there is none.
    index: int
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
    dtype, has_nulls = table.shared_type("x"), any(one.has_nulls for one in table.columns)
    # It stands for a missing winner, whose value is NaN wherever there may be nulls.
    blank = np.zeros(1, dtype), np.zeros(1, bool) if has_nulls else None
    columns = [
        replace(one.column, chunks=[one.element if one.index >= 0 else blank]) for one in found
    ]
    row = Table([*columns, replace(columns[0], chunks=[(blank[0], None)])], True).joined("x")
    present = None if row.present is None else row.present[:, :-1]
    row = replace(row, values=row.values[:, :-1], present=present)
    return row, np.array([[one.index >= 0 for one in found]])


def _of_chunks(
    column: Column, where: Array | None, ops: Sequence[Any], search: Search
) -> list[Winner]:
    chunks = column.chunks if _has_large_chunks([column]) else [column.whole()]
    starts = np.cumsum([0, *(len(values) for values, _ in chunks)]).tolist() if chunks[1:] else [0]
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
    columns = [Column(one.label, [element], one.is_zoned) for _, one, element in rivals]
    return rivals[int(search([op], Table(columns, True).joined("x"), None)[0])]
