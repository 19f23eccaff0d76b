"""A table's rows, checked and joined into one array."""

import bisect
import re
from collections import deque
from collections.abc import Iterator
from typing import IO

import numpy as np

from nd4jops import _dtypes, _text
from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError
from nd4jops._files import numerals
from nd4jops._files.contents import Contents, Labels
from nd4jops._files.tables import bulk, sample
from nd4jops._files.tables.anatomy import STAND_IN, Anatomy
from nd4jops._files.tables.grid import Grid, split
from nd4jops._files.tables.options import Options

_TOTAL = re.compile(
    r"(?i)\W*((grand |sub)?tota+l[est]?|sum|all|overall|(gesamt)?summe|(ins)?gesamt|su?o?mm?[ae]"
    r"|mean|average|razem|итого|всего|合計|合计|总计)\W*|(grand )?total\W.*"
)


def read(stream: IO[bytes], wanted: Options) -> Contents:
    skipped = _lines_to_skip(stream, wanted)
    separator, rows = sample.take(_blocks(stream, skipped), wanted.decimal)
    anatomy = Anatomy(rows, separator, wanted)

    def attempt(notation: numerals.Notation) -> _Table:
        table = _Table(anatomy, wanted, notation)
        for grid in split(_blocks(stream, skipped), separator):
            table.add(grid)
        return table

    if anatomy.labels and wanted.columns is None and anatomy.numbers:
        advice = f"Pick the columns of numbers with {wanted.spelled('columns')}."
    else:
        advice = f"Correct it, or leave the line out with {wanted.spelled('skip_lines')}."
        if not anatomy.names:
            advice += f" If the first row is a header, pass {wanted.spelled('header', True)}."
    mark, doubted = sample.decimal_mark(anatomy.body, anatomy.numbers, separator)
    marks = wanted.decimal or mark + ".,".replace(mark, "")
    way_out = " or ".join(wanted.spelled("decimal", each) for each in ".,")
    table = numerals.in_one_notation(attempt, marks, doubted, advice, f"Pass {way_out}.")
    columns = table.chosen()
    if wanted.columns and columns != table.columns:
        # Positions from the end, where the last column looked like a trailing separator.
        return read(stream, wanted._replace(columns=tuple(columns)))
    values = table.joined(columns)
    if wanted.skip_lines is None and table.ends_in_total(values, set(columns)):
        return read(stream, wanted._replace(skip_lines=(table.last_line,)))
    table.require_whole(values)
    names = tuple(map(table.name, columns))
    title = f"separated by {sample.SEPARATORS[separator]}" if len(names) > 1 else "one column"
    arrays = {"": values if len(names) > 1 else values[:, 0]}
    labels, groups = tuple(table.labels.values()), table.groups
    return Contents(f"text, {title}", arrays, columns=names, labels=labels, groups=groups)


def _lines_to_skip(stream: IO[bytes], wanted: Options) -> list[int]:
    """Negative numbers count from the last line that is not empty."""
    total = last = 0
    for block in _blocks(stream, []) if wanted.skip_lines else ():
        if filled := block.rstrip(sample.FILLER):
            last = total + filled.count("\n") + 1
        total += block.count("\n")
    for line in wanted.skip_lines or ():
        if not line or not -last <= line <= total:
            raise FileFormatError(f"it has no line {line} to skip. Its lines are 1 to {total}.")
    return sorted(line if line > 0 else last + 1 + line for line in wanted.skip_lines or ())


def _blocks(stream: IO[bytes], skipped: list[int]) -> Iterator[str]:
    """Whole lines. One to be skipped becomes a comment, so that the others keep their numbers."""
    above = 0
    for block in _text.blocks(stream):
        block = "#" + block[5:] if re.match(r"sep=.\n", block) else block  # A hint for Excel.
        block = block if block.endswith("\n") else block + "\n"
        if skipped and above < skipped[-1]:
            end = above + block.count("\n")
            if some := skipped[bisect.bisect(skipped, above) : bisect.bisect(skipped, end)]:
                lines = block.split("\n")
                for line in some:
                    lines[line - above - 1] = "#"
                block = "\n".join(lines)
            above = end
        yield block


def _word_for_total(cells: list[str], columns: set[int]) -> str | None:
    unread = (cell for column, cell in enumerate(cells) if column not in columns)
    return next(filter(_TOTAL.fullmatch, unread), None)


def _texts(grid: Grid, rows: Array, column: int) -> Iterator[str]:
    bounds = np.hstack(grid.bounds(rows, np.array([column]))).tolist()
    return (grid.data[start:end].decode() for start, end in bounds)


class _Table:
    """The rows so far. Whatever depends on rows that are yet to come is decided at the end."""

    def __init__(self, anatomy: Anatomy, wanted: Options, notation: numerals.Notation) -> None:
        self._anatomy, self._wanted, self._notation = anatomy, wanted, notation
        by = wanted._replace(columns=None if wanted.groups is None else (wanted.groups,))
        self._grouped = by.positions(anatomy.names, anatomy.count)
        self.columns = wanted.positions(anatomy.names, anatomy.count) or [
            n for n in range(anatomy.count) if n != anatomy.counter and n not in self._grouped
        ]
        if not self.columns:
            raise FileFormatError("it has no column of values beside that of the groups.")
        if wanted.is_all_groups:
            if len(self.columns) > 1:
                raise FileFormatError("it has several columns. Pick the groups', as in FILE:NAME.")
            self._grouped = self.columns
        self.groups: list[str] | None = [] if self._grouped else None
        self._read = np.array(sorted(set(self.columns)))
        #: By column: the cells that name the rows.
        self.labels = {
            column: Labels(self.name(column), column not in anatomy.labels, [])
            for column in sorted({anatomy.first, *anatomy.labels} - {*self.columns})
            if wanted.keeps_labels
        }
        #: The values. It grows in place, where a list of blocks would need twice the memory.
        self._buffer = bytearray()
        #: For each block, which cells are filled, and their least value, which shows their type.
        self._parts: list[tuple[Array, Array]] = []
        #: The fewest cells that a row has, and the most that one uses, each with its line.
        self._narrowest, self._widest = (anatomy.count, 0), (0, 0)
        self._rows = self._counted = self.last_line = self._last_row = 0
        #: The last few rows that are not empty, among which may be a total.
        self._tail: deque[tuple[Grid, int]] = deque(maxlen=10)
        #: The first line that is empty, and the first whose row number is wrong.
        self._empty_line = self._miscounted_line = 0

    def name(self, column: int) -> str:
        return self._anatomy.names[column] if column < len(self._anatomy.names) else ""

    def add(self, grid: Grid) -> None:
        is_row = grid.lines[:-1] > self._anatomy.heading_end
        is_row[[row for row in grid.comments if not self._fits(grid, row)]] = False
        if self._anatomy.count > 1:
            is_row &= (grid.counts > 1) | (grid.used > 0)
        (filled,) = (is_row & (grid.used > 0)).nonzero()
        rows = is_row.nonzero()[0] if self._wanted.keep_empty_rows else filled
        if self._wanted.keep_empty_rows is None and not self._empty_line:
            self._empty_line = next(iter(grid.lines[:-1][is_row & (grid.used == 0)]), 0)
        if len(filled):
            self._require_even(grid, filled)
            self._check_counter(grid, filled)
            self.last_line = int(grid.lines[filled[-1]])
            self._tail.extend((grid, row) for row in filled[-10:])
            self._last_row = self._rows + int(np.searchsorted(rows, filled[-1]))
        if not len(rows):
            return
        for column, labels in self.labels.items():
            labels.cells.extend(_texts(grid, rows, column))
        if self.groups is not None:
            self.groups += (cell.replace('""', '"') for cell in _texts(grid, rows, *self._grouped))
        starts, ends = grid.bounds(rows, self._read)
        is_filled = ends > (ends if self._wanted.is_all_groups else starts)

        def place(index: int) -> str:
            row, at = divmod(int(np.flatnonzero(is_filled)[index]), len(self._read))
            name = self.name(column := self._read[at])[:40]
            return f"line {grid.lines[rows[row]]}, column {column + 1}" + f" ({name})" * bool(name)

        which = slice(None) if is_filled.all() else is_filled.ravel()
        starts, ends = starts.ravel()[which], ends.ravel()[which]
        values = bulk.read(grid.data, starts, ends, self._notation, place)
        self._buffer += values.data
        self._parts.append((is_filled, values.min(keepdims=True) if len(values) else values))
        self._rows += len(rows)

    def _fits(self, grid: Grid, row: int) -> bool:
        """Whether a line that starts with # is a row, with a label such as "# of pears"."""
        if (
            0 in self._anatomy.numbers
            or not self._read[0]
            or grid.counts[row] != self._anatomy.count
        ):
            return False
        cells = np.take(grid.cells(row), self._read).tolist()
        return any(numerals.is_number(cell) or STAND_IN.fullmatch(cell) for cell in cells)

    def _require_even(self, grid: Grid, rows: Array) -> None:
        narrow, wide = rows[grid.counts.take(rows).argmin()], rows[grid.used.take(rows).argmax()]
        if grid.counts[narrow] <= self._narrowest[0] - bool(self._narrowest[1]):
            self._narrowest = int(grid.counts[narrow]), int(grid.lines[narrow])
        if grid.used[wide] > self._widest[0]:
            self._widest = int(grid.used[wide]), int(grid.lines[wide])
        if self._narrowest[0] < self._widest[0]:
            above, below = sorted([self._narrowest, self._widest], key=lambda pair: pair[1])
            raise FileFormatError(
                f"line {below[1]} has a width of {below[0]}, but line {above[1]} of {above[0]}. "
                "Give every row as many values, with NaN for what is missing and no comma inside "
                f"a number, or leave a line out with {self._wanted.spelled('skip_lines')}."
                + f" If commas are decimal marks, pass {self._wanted.spelled('decimal', ',')}."
                * (self._widest[0] == 2)
            )

    def _check_counter(self, grid: Grid, rows: Array) -> None:
        if (column := self._anatomy.counter) is None:
            return
        if not self._miscounted_line:
            starts, ends = (each[:, 0] for each in grid.bounds(rows, np.array([column])))
            first = self._counted + (self._anatomy.body[0].at(column) != "0")
            expected = np.arange(first, first + len(rows))
            is_wrong = bulk.natural_numbers(grid.data, starts, ends) != expected
            self._miscounted_line = next(iter(grid.lines[rows[is_wrong]]), 0)
            self._counted += len(rows)
        if 0 < self._miscounted_line < grid.lines[rows[-1]]:  # The last row may be a total.
            raise self._unnamed(column)

    def _unnamed(self, column: int) -> FileFormatError:
        return FileFormatError(
            f"line {self._anatomy.body[0].line}, column {column + 1} has no name in the header and "
            "does not count the rows, so it may hold labels or data. Name the column, or pick the "
            f"columns with {self._wanted.spelled('columns')}."
        )

    def chosen(self) -> list[int]:
        """The columns to return. An empty margin and a trailing separator make none."""
        if not self._rows:
            raise FileFormatError(
                f"line {self._anatomy.heading_end} is a header, and no numbers follow it."
            )
        width = max(self._widest[0], min(len(self._anatomy.names), self._narrowest[0]), 1)
        if self._wanted.columns:
            return self._wanted.positions(self._anatomy.names, width)
        columns = [column for column in self.columns if column < width]
        for at, column in enumerate(columns):
            if self.name(column) or any(is_filled[:, at].any() for is_filled, _ in self._parts):
                return columns[at:]
        return self.columns[-1:]

    def joined(self, columns: list[int]) -> Array:
        """The values move to their places in the same buffer, the last block first."""
        order = np.searchsorted(self._read, columns)
        count = sum(int(np.count_nonzero(is_filled)) for is_filled, _ in self._parts)
        has_gaps = count < self._rows * len(set(columns))
        dtype = _dtypes.FLOAT64 if has_gaps else numerals.common_type([p[1] for p in self._parts])
        row, end = self._rows, len(self._buffer)
        self._buffer += bytes(row * len(columns) * dtype.itemsize - end)
        result = np.frombuffer(self._buffer, dtype).reshape(row, -1)
        is_in_order = np.array_equal(order, np.arange(len(self._read)))
        for is_filled, least in reversed(self._parts):
            row, count = row - len(is_filled), int(np.count_nonzero(is_filled))
            end -= count * least.itemsize
            block = np.full(is_filled.shape, np.nan if has_gaps else 0, dtype)
            block[is_filled] = np.frombuffer(self._buffer, least.dtype, count, end)
            result[row : row + len(block)] = block if is_in_order else block[:, order]
        return result

    def ends_in_total(self, values: Array, columns: set[int]) -> bool:
        if not self._last_row:
            return False
        anatomy, (grid, row) = self._anatomy, self._tail[-1]
        cells = grid.cells(row)
        if not (word := _word_for_total(cells, columns)):
            self._require_no_total_above_notes(columns)
        label = cells[anatomy.first] if anatomy.first < len(cells) else ""
        is_labelled = anatomy.first not in columns and all(
            row.at(anatomy.first) for row in anatomy.body if row.line < self.last_line
        )
        if not (word or (is_labelled and not label.isdigit())):
            return False
        above, last = values[: self._last_row], values[self._last_row].astype(float)
        with np.errstate(all="ignore"):
            blocks = np.array_split(above, 1 + above.size // 50_000)  # They stay in the cache.
            sums = sum(np.ones(len(each)) @ np.where(each == each, each, 0.0) for each in blocks)
            misses = (np.abs(sums - last) / np.maximum(np.abs(sums), 1e-300))[~np.isnan(last)]
        miss = misses.max(initial=0)
        is_sum = miss < 1e-12
        # An unlabelled total may have been rounded for display.
        if not (word or is_sum or (not label and miss < 1e-3)):
            return False
        terms = np.count_nonzero(np.nan_to_num(above[:, ~np.isnan(last)]).any(axis=1))
        if is_sum and (word or (not label and terms > 1)):
            return True
        if not word and terms < (3 if label else 1):
            return False
        cause = f"is labelled {word[:40]!r}, but is not" if word else "is"
        skip, keep = (self._wanted.spelled("skip_lines", lines) for lines in ([-1], []))
        raise FileFormatError(
            f"line {self.last_line} {cause} the sum of the rows above, so it may be a total or "
            f"data. Pass {skip} to leave it out, or {keep} to read it."
        )

    def _require_no_total_above_notes(self, columns: set[int]) -> None:
        """A note, such as "Source: a survey", looks like a row whose values are missing."""
        lines: list[int] = []
        for grid, row in reversed(self._tail):
            cells, lines = grid.cells(row), [int(grid.lines[row]), *lines]
            if word := _word_for_total(cells, columns):
                skip, keep = (self._wanted.spelled("skip_lines", each) for each in (lines, []))
                raise FileFormatError(
                    f"line {lines[0]} is labelled {word[:40]!r} and no value follows, so it may be "
                    f"a total above notes. Pass {skip} to leave them out, or {keep} to read them."
                )
            if any(cell for column, cell in enumerate(cells) if column in columns):
                return

    def require_whole(self, values: Array) -> None:
        if self._miscounted_line and self._anatomy.counter is not None:
            raise self._unnamed(self._anatomy.counter)
        if 0 < self._empty_line < self.last_line:
            keep, skip = (self._wanted.spelled("keep_empty_rows", value) for value in (True, False))
            raise FileFormatError(
                f"line {self._empty_line} has no value, so it may be a row of missing values or "
                f"only a gap. Pass {keep} to read such rows as NaN, or {skip} to leave them out."
            )
        self._notation.require_exact(values)
