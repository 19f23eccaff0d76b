"""The loop that every op shares to go by group, on the tables of `tables.py`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._engine.scan.contract import BLOCK, SLACK
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.scan.tables import HEADER, OUTGROWN, Table, row_words
from nd4jops._engine.vectors.memory import (
    call,
    copy_words,
    inline,
    prefetch,
    prefetch_once,
    rarely,
    record,
    stack,
    word_tuple,
    words,
)
from nd4jops._engine.vectors.movers import PREFETCH_DISTANCE
from nd4jops._engine.vectors.simd import form, lane, load

#: Elements between two requests for memory. Longer bursts would stall the work between them.
STRETCH = 64
_PLANE_BYTES = 8 * (BLOCK + SLACK)
# Beyond this, a table misses the second-level cache, and rows are asked for ahead.
_CACHED_BYTES, _ROWS_AHEAD = 1 << 18, 32
_table_at, _three, _FLAG = record(Table._fields), word_tuple(3), form("u1", 1)


@inline
def ask_ahead(address: int, stride: int, start: int) -> None:
    """Ask for a later stretch of elements of up to 8 bytes."""
    for j in range(0, STRETCH, 8):
        prefetch_once(address + (start + j + PREFETCH_DISTANCE // 2) * stride)


def _plain_loop(take: Any, emit: Any, is_scan: bool, row_bytes: int) -> Callable[..., int]:
    def loop(it: Any, codes: Any, first: int, limit: int, start: int, count: int, lead: int) -> int:
        """The count is a multiple of 4. Gives the first element left, or -1 for a failure."""
        for i in range(0, count, 4):
            for k in range(4):  # LLVM unrolls this.
                j = start + i + k
                code = codes[j]
                if lead:
                    prefetch(first + codes[j + lead] * row_bytes)
                if rarely(np.uint64(code) >= np.uint64(limit)):  # It is negative, or a new top.
                    if code >= 0:
                        return j
                    code = -1
                elif rarely(not take(it, j, first + code * row_bytes)):
                    return -1
                if is_scan:
                    emit(it, j, first + code * row_bytes)
        return start + count

    return inline(loop)


def table_kernel(
    size: int, begin: Any, ahead: Any, take: Any, emit: Any = None, shortcut: Any = None
) -> Callable[..., int]:
    """A kernel for states of `size` words.

    `begin(run, memory)` gives what the other functions need, as `it`, and may keep a word for each
    element of a stretch in that memory. `ahead(it, start, stop)` comes before each stretch.
    `take(it, j, row)` takes element j into the state at an address, and gives whether it could.
    `emit(it, j, row)` writes the outputs of a scan.

    A `shortcut` is `is_ready(it, row)`, which stays true once it is, and a faster `take` for when
    it holds for every group so far.
    """
    row_bytes, is_scan = 8 * row_words(size), emit is not None
    begin, ahead, take, emit = map(inline, (begin, ahead, take, emit or take))
    stretch_bytes, header_bytes = 8 * STRETCH, HEADER * row_bytes

    take_plain = _plain_loop(take, emit, is_scan, row_bytes)
    has_shortcut = shortcut is not None
    is_ready, take_ready = map(inline, shortcut) if shortcut else (take, take)
    take_all = _plain_loop(take_ready, emit, is_scan, row_bytes)

    @inline
    def take_any(run: Any, it: Any, codes: Any, first: int, start: int, stop: int) -> int:
        """With every option, and for any code."""
        table, top, before = _table_at(run.state), words(first - header_bytes), stack(row_bytes)
        at, by = _three(run.operands + 8 * table.place), _three(run.strides + 8 * table.place)
        lags, exclusive, known = table.reset_lag, table.exclusive, top[0]
        for j in range(start, stop):
            code = max(codes[j], -1)
            if rarely(code > known):
                if code >= table.groups:
                    return OUTGROWN
                top[0] = known = code
            row, resets = first + code * row_bytes, lane(load(_FLAG, at[2] + j * by[2]), 0) != 0
            if rarely(resets and not lags):
                copy_words(row, first - row_bytes, size)
            if is_scan and exclusive:  # It is written last, as an output may lie on its input.
                copy_words(before, row, size)
            if code >= 0 and lane(load(_FLAG, at[1] + j * by[1]), 0) and not take(it, j, row):
                return -1
            if is_scan:
                emit(it, j, before if exclusive else row)
            if rarely(resets and lags != 0):
                copy_words(row, first - row_bytes, size)
        return 0

    def kernel(address: int) -> int:
        run = run_at(address)
        table, count, it = _table_at(run.state), run.count, begin(run, stack(stretch_bytes))
        source, by = words(run.operands)[table.place], words(run.strides)[table.place]
        if not (run.staging or (table.has_words and by == 8)):
            plane = stack(_PLANE_BYTES)
            call(table.loader, (source, by, plane, count))
            source = plane
        first = table.first + table.number * (table.groups + HEADER) * row_bytes + header_bytes
        codes, top = words(source), words(first - header_bytes)
        is_large = table.groups * row_bytes > _CACHED_BYTES
        done = 0
        if has_shortcut and table.is_plain and not is_large:
            while table.ready <= top[0] and is_ready(it, first + table.ready * row_bytes):
                table.ready += 1
            if table.ready > top[0]:
                done = take_all(it, codes, first, table.ready, 0, count & -4, 0)
            if done < 0:
                return -1
        for start in range(done, count, STRETCH):
            stop, rest = min(start + STRETCH, count), start
            ask_ahead(source, 8, start)
            ahead(it, start, stop)
            if table.is_plain and is_large and stop + _ROWS_AHEAD <= count:
                rest = take_plain(it, codes, first, top[0] + 1, start, STRETCH, _ROWS_AHEAD)
            elif table.is_plain and stop - start == STRETCH:
                rest = take_plain(it, codes, first, top[0] + 1, start, STRETCH, 0)
            if rest < stop:
                status = take_any(run, it, codes, first, rest, stop) if rest >= 0 else -1
                if status:
                    return status
        return 0

    return kernel
