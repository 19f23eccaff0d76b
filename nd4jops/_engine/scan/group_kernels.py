"""The loop that every op shares to go by group, on the tables of `tables.py`."""

from collections.abc import Callable
from typing import Any

from nd4jops._engine.scan.contract import SLACK
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.scan.tables import (
    ABSENT,
    EXCLUSIVE,
    GROUP_BLOCK,
    HEADER,
    INITIAL,
    OUTGROWN,
    RESETS,
    Table,
)
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import (
    call,
    copy_words,
    inline,
    prefetch,
    record,
    stack,
    word_tuple,
    words,
)
from nd4jops._engine.vectors.movers import PREFETCH_DISTANCE, reader
from nd4jops._engine.vectors.simd import (
    I64,
    WIDTH,
    form,
    larger,
    largest,
    load,
    select,
    splat,
    store,
)
from nd4jops._engine.vectors.strided import gather

PLANE_BYTES = 8 * (GROUP_BLOCK + SLACK)
#: How many elements ahead a row is asked for. It is at most `SLACK`.
ROWS_AHEAD = 32
_table_at, _three, _FLAGS = record(Table._fields), word_tuple(3), form("u1", WIDTH)


@inline
def _row(table: Any, row: int) -> int:
    return table.first + ((table.number * (table.groups + HEADER) + row) << table.shift)


def rows(name: str) -> Callable[..., int]:
    """A kernel that fills a plane with the address of each element's row, and its flags."""
    read, size = reader(name, "i"), Element.parse(name).size

    @inline
    def put(target: int, codes: Any, first: int, shift: int, flags: int) -> Any:
        places = (codes << shift) + (first + flags)
        store(target, select(codes < 0, first - (1 << shift) + ABSENT, places))
        return codes

    def kernel(address: int, plane: int) -> int:
        run = run_at(address)
        table, count = _table_at(run.state), run.count
        at, by = _three(run.operands + 8 * table.place), _three(run.strides + 8 * table.place)
        first, shift, flags = _row(table, HEADER), table.shift, EXCLUSIVE * table.exclusive
        top, whole = splat(I64, -1), count & -WIDTH if by[0] == size else 0
        for i in range(0, whole, WIDTH):
            prefetch(at[0] + (i + PREFETCH_DISTANCE) * size)
            codes = read(at[0] + i * size, size, WIDTH)
            top = larger(top, put(plane + 8 * i, codes, first, shift, flags))
        for i in range(whole, count, WIDTH):
            codes = read(at[0] + i * by[0], by[0], count - i)
            top = larger(top, put(plane + 8 * i, codes, first, shift, flags))
        for i in range(0, count * table.has_flags, WIDTH):
            places = load(I64, plane + 8 * i)
            is_absent = gather(_FLAGS, at[1] + i * by[1], by[1], count - i) == 0
            resets = gather(_FLAGS, at[2] + i * by[2], by[2], count - i) != 0
            places = select(is_absent, places | ABSENT, places)
            store(plane + 8 * i, select(resets, places | RESETS, places))
        for i in range(0, ROWS_AHEAD, WIDTH):  # A wild address is slow to ask for.
            store(plane + 8 * (count + i), splat(I64, first))
        for i in range(ROWS_AHEAD):
            prefetch(words(plane)[i])
        known = words(_row(table, 0))
        if largest(top) > known[0]:
            known[0] = largest(top)
        return OUTGROWN if known[0] >= table.groups else 0

    return kernel


@inline
def find_rows(address: int, plane: int) -> int:
    run = run_at(address)
    table = _table_at(run.state)
    return call(table.find_in_plane if run.staging else table.find, (address, plane))


def table_kernel(
    size: int, begin: Any, take: Any, emit: Any, is_scan: bool = True
) -> Callable[..., int]:
    """A kernel for states of `size` words, from three functions.

    `begin(run)` gives what the others need, as `it`. `take(it, j, row)` takes element j into the
    state at an address, and gives whether it could. `emit(it, j, row)` writes the outputs.
    """
    row_bytes, (begin, take, emit) = 8 * size, map(inline, (begin, take, emit))

    def kernel(address: int) -> int:
        run, plane, before = run_at(address), stack(PLANE_BYTES), stack(row_bytes)
        if find_rows(address, plane):
            return OUTGROWN
        table, it, entries = _table_at(run.state), begin(run), words(plane)
        initial, lags = _row(table, INITIAL), table.reset_lag
        for j in range(run.count):
            prefetch(entries[j + ROWS_AHEAD])
            entry = entries[j]
            if not entry & 7:
                if not take(it, j, entry):
                    return -1
                if is_scan:
                    emit(it, j, entry)
                continue
            row = entry & -8
            if entry & RESETS and not lags:
                copy_words(row, initial, size)
            copy_words(before, row, size)  # An output may lie where its input does.
            if not entry & ABSENT and not take(it, j, row):
                return -1
            if is_scan:
                emit(it, j, before if entry & EXCLUSIVE else row)
            if entry & RESETS and lags:
                copy_words(row, initial, size)
        return 0

    return kernel
