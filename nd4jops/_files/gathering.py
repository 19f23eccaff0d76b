"""A table's blocks joined into one array, and what becomes of its empty rows."""

from typing import NamedTuple

import numpy as np

from nd4jops._dtypes import Array, DType
from nd4jops._errors import warn
from nd4jops._files.layout import Layout
from nd4jops._files.selection import Selection

_LINES_NAMED = 5
_STEP = 1 << 16


class Block(NamedTuple):
    #: A row for each line that is not empty.
    values: Array
    lines: Array
    #: The lines that have only separators, and those that have nothing.
    hollow: Array
    blank: Array


class Gathered:
    """The rows so far, in the first of bool, int64, uint64 and float64 that holds them all."""

    def __init__(self, first: Block, layout: Layout, wanted: Selection) -> None:
        self.dtype: DType = first.values.dtype
        #: The number of rows that are not empty.
        self.count = 0
        self._wanted, self._width = wanted, len(layout.columns)
        self._has_one_column = len(layout.body[0].cells) == 1
        # It grows in place, where a list of blocks would need twice the memory to be joined.
        self._buffer = bytearray()
        self.last_line = 0
        # Empty lines below the last row so far.
        self._hollow = self._blank = first.lines[:0]
        self._skipped: list[int] = []
        self._skipped_count = 0
        self.add(first)

    def add(self, block: Block) -> None:
        self._hollow = np.concatenate([self._hollow, block.hollow])
        self._blank = np.concatenate([self._blank, block.blank])
        if not len(block.lines):
            return
        self.count += len(block.lines)
        self.last_line = last = block.lines[-1]
        empty, blank = self._hollow[self._hollow < last], self._blank[self._blank < last]
        self._hollow, self._blank = self._hollow[len(empty) :], self._blank[len(blank) :]
        # No program writes a row of several cells as a blank line, so skipping one needs no word.
        if self._has_one_column or self._wanted.keep_empty_rows:
            empty = np.sort(np.concatenate([empty, blank]))
        self._append(block.values, block.lines, empty)

    def finish(self, label: str) -> Array:
        """All the values, flat."""
        no_values, no_lines = np.empty((0, self._width), self.dtype), self._hollow[:0]
        if self._wanted.keep_empty_rows and self._has_one_column:
            self._append(no_values, no_lines, self._blank)
        if self._wanted.keep_empty_rows or self.last_line + 1 in self._hollow:
            self._append(no_values, no_lines, self._hollow)
        if self._skipped:
            warn(f"{label}, {self._what_was_skipped()}")
        return np.frombuffer(self._buffer, self.dtype)

    def _append(self, values: Array, lines: Array, empty: Array) -> None:
        if not self._wanted.keep_empty_rows:
            self._skipped += empty[: _LINES_NAMED - len(self._skipped)].tolist()
            self._skipped_count += len(empty)
        elif len(empty):
            values = np.insert(values.astype(float), np.searchsorted(lines, empty), np.nan, axis=0)
        if values.dtype != self.dtype:
            self._widen(values)
        self._buffer += np.ascontiguousarray(values, self.dtype).data

    def _widen(self, new: Array) -> None:
        old = np.frombuffer(self._buffer, self.dtype)
        wide = np.result_type(old, new)
        if {old.dtype.kind, new.dtype.kind} == {"i", "u"} and min(old.min(), new.min()) >= 0:
            wide = np.dtype(np.uint64)
        if wide.itemsize != old.itemsize:
            self._buffer = bytearray(old.astype(wide).data)
        elif wide != old.dtype:
            for start in range(0, len(old), _STEP):
                old.view(wide)[start : start + _STEP] = old[start : start + _STEP].astype(wide)
        self.dtype = wide

    def _what_was_skipped(self) -> str:
        names = list(map(str, self._skipped))
        if more := self._skipped_count - len(names):
            names.append(f"{more:,} more")
        if len(names) == 1:
            lines = f"line {names[0]} has"
        else:
            lines = f"lines {', '.join(names[:-1])} and {names[-1]} have"
        return (
            f"{lines} {'no value' if self._has_one_column else 'only separators'}. Such rows are "
            "skipped, which shifts the indices of any below them. To read them as NaN, pass "
            f"{self._wanted.spelled('keep_empty_rows')}."
        )
