"""Where a table's numbers lie among its titles, headers and labels, as a sample of rows shows."""

import re
from collections.abc import Sequence
from statistics import median_high
from typing import NamedTuple

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError
from nd4jops._files import numerals
from nd4jops._files.numerals import Doubt, is_number
from nd4jops._files.rows import SEPARATORS, Row
from nd4jops._files.selection import Selection, folded

_STARTS_LIKE_NUMBER = re.compile(r"\s*[-+]?[.,]?\d")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_INTEGER = re.compile(r"[-+]?\d+")
_YEARS = range(1800, 2200)
_LONGEST_HEADING = 10_000


class Layout(NamedTuple):
    separator: str
    #: The last line above the data.
    heading_end: int
    #: The sample's rows of data.
    body: list[Row]
    names: list[str]
    #: The number of columns, without those that a trailing separator makes.
    width: int
    #: Those to read.
    columns: Sequence[int]
    #: Those that are left out because they are empty.
    margin: Sequence[int] = ()
    #: The one that is left out because it counts the rows.
    counter: int | None = None
    #: What may have been misjudged, for a warning.
    caveat: str | None = None
    #: Columns of numbers, read or not, that can show what the decimal mark is.
    witnesses: Sequence[int] = ()

    @property
    def presumes_point(self) -> bool:
        """Whether 1.234 is a little over 1, unless another number shows otherwise."""
        columns = [[row.cells[column] for row in self.body] for column in self.columns]
        # Semicolons come from the countries where it is over a thousand.
        return self.separator != ";" and not _looks_grouped(columns)

    def row_numbers(self, rows_above: int, rows: int) -> Array:
        """What the counter must say in these rows."""
        first = int(self.body[0].cells[self.counter or 0]) + rows_above
        return np.arange(first, first + rows)

    def require_fit(self, rows: list[Row], rows_above: int) -> None:
        """Check rows from beyond the sample, so that nothing in them is dropped."""
        is_as_wide = _width([*self.body, *rows], self.names) == self.width
        if not is_as_wide or any(row.cells[n].strip() for n in self.margin for row in rows):
            raise Doubt(f"line {rows[0].line} is not laid out as the lines above it are.")
        if self.counter is not None:
            labels = [row.cells[self.counter].strip() for row in rows]
            if labels != list(map(str, self.row_numbers(rows_above, len(rows)))):
                # Without a counter below it, a header of numbers is data.
                kind = Doubt if all(map(is_number, self.names)) else FileFormatError
                raise kind(_unnamed(self.body[0], self.counter))


def infer(rows: list[Row], separator: str, wanted: Selection) -> Layout:
    """The layout of a table whose first rows that are not empty are these."""
    if not rows:
        raise Doubt("the file is empty.")
    if wanted.columns is not None:
        return _of_chosen_columns(rows, separator, wanted)
    start = _first_of_numbers(rows, wanted)
    heading, body = rows[:start], rows[start:]
    names = _names(heading, body)
    width = _width(body, names)
    _require_heading(heading, width)
    _require_unsplit(body, len(names) if heading else None, width, separator)
    first, counter = _first_column(body, names, width)
    margin = [column for column in range(first) if column != counter]
    columns = range(first, width)
    caveat = _caveat(heading, body, columns, wanted)
    end = heading[-1].line if heading else 0
    return Layout(separator, end, body, names, width, columns, margin, counter, caveat)


def _first_of_numbers(rows: list[Row], wanted: Selection) -> int:
    for start, row in enumerate(rows):
        below = rows[start + 1].cells if start + 1 < len(rows) else []
        is_gap = row.cells == [""] and not all(map(is_number, below))
        if all(map(is_number, row.cells)) and not (is_gap or _heads_counter(rows, start)):
            return start
    raise _no_numbers(rows, f"Pick the columns of numbers with {wanted.spelled('columns')}.")


def _no_numbers(rows: list[Row], advice: str) -> FileFormatError:
    kind = Doubt if len(rows) < _LONGEST_HEADING else FileFormatError
    # Titles are narrower than the table, and the first row that is as wide is its header.
    line, cells, _ = [row for row in rows if len(row.cells) == len(rows[-1].cells)][:2][-1]
    for column, cell in enumerate(cells, 1):
        if not is_number(cell) and (len(rows) > 1 or any(map(is_number, cells))):
            return kind(
                f"line {line}, column {column}: {cell.strip()[:40]!r} is not a number, and no line "
                f"holds only numbers. {advice}"
            )
    return kind(f"line {line} is a header, and no numbers follow it.")


def _heads_counter(rows: list[Row], at: int) -> bool:
    """Whether a row of numbers is a header, with an empty corner above pandas' or R's counter."""
    row, below = rows[at], rows[at + 1 :]
    corner, *names = row.cells
    if corner or not names or not all(map(_STARTS_LIKE_NUMBER.match, names)):
        return False
    # Below a header that names the first column, the corner is a gap, as `diff` and `shift` leave.
    above = rows[max(at - 2, 0) : at]  # The nearer may be a row of units.
    if any(each.cells[0].strip() and len(each.trimmed) == len(row.cells) for each in above):
        return False
    if names == list(map(str, range(len(names)))):
        return not below or any(each.cells[0] for each in below)
    is_over_counter = _counts(below, 0) and len(below[0].cells) == len(row.cells)
    return is_over_counter and (len(below) > 1 or below[0].cells[0] == "0" or _is_quoted(below[0]))


def _counts(rows: list[Row], column: int) -> bool:
    """Whether a column goes 0, 1, 2 or 1, 2, 3."""
    return bool(rows) and any(
        all(row.cells[column].strip() == str(number) for number, row in enumerate(rows, first))
        for first in (0, 1)
    )


def _is_quoted(row: Row) -> bool:
    return row.text.startswith('"')


def _names(heading: list[Row], body: list[Row]) -> list[str]:
    """The last header. A row of units has gaps, which the header just above it fills."""
    if not heading:
        return []
    names = heading[-1].trimmed
    if _lacks_corner(heading[-1], body) and _is_quoted(body[0]) and _counts(body, 0):
        return ["", *names]
    if len(heading) > 1:
        above = heading[-2].trimmed
        is_adjacent = heading[-2].line + "".join(above).count("\n") + 1 == heading[-1].line
        if is_adjacent and len(above) == len(names):
            return [name.strip() or upper for name, upper in zip(names, above, strict=True)]
    return names


def _lacks_corner(header: Row, body: list[Row]) -> bool:
    """Whether a header is one short, as when R's write.table leaves out the row names' cell."""
    is_full = len(header.trimmed) == len(header.cells)
    return is_full and len(header.cells) + 1 == max(len(row.trimmed) for row in body)


def _width(rows: list[Row], names: list[str]) -> int:
    shortest = min(rows, key=lambda row: len(row.cells))
    longest = max(rows, key=lambda row: len(row.trimmed))
    width = len(longest.trimmed)
    if len(shortest.cells) < width:
        lengths = {row.line: len(row.trimmed) for row in (shortest, longest)}
        (above, count_above), (below, count_below) = sorted(lengths.items())
        raise FileFormatError(
            f"line {below} has a width of {count_below}, but line {above} of {count_above}. Give "
            "every row as many values, with NaN for what is missing and no comma inside a number."
        )
    return max(width, min(len(names), len(shortest.cells)), 1)


def _require_heading(heading: list[Row], width: int) -> None:
    """Refuse to drop a line that may be a row of data with a slip in it."""
    for row in heading:
        words = [cell for cell in row.cells if not is_number(cell)]
        if not words:
            continue
        is_doubtful = _resembles_data(row, words, width)
        if width == 1 and row is heading[-1]:
            # A lone cell has no neighbours to tell by: "about 1.5", or "12 or so" under a header.
            follows_header = len(heading) > 1 and heading[-2].line == row.line - 1
            pattern = r"\b\d+\b" if follows_header else r"\b\d+[.,]\d+\b(?![.,])"
            is_doubtful |= re.search(pattern, words[0]) is not None
        if is_doubtful:
            raise _slip(row, row.cells.index(words[0]))


def _slip(row: Row, column: int) -> FileFormatError:
    return FileFormatError(
        f"line {row.line}, column {column + 1}: {row.cells[column].strip()[:40]!r} is not a "
        "number, yet the line looks like data. Correct it, or if it is a header, pick the columns "
        "by name."
    )


def _resembles_data(row: Row, words: list[str], width: int) -> bool:
    filled = [cell for cell in row.cells if cell.strip()]
    if _SPREADSHEET_ERROR.fullmatch(words[0]) or is_number(filled[0]):
        return True
    # A line such as "Exported,2024" above a wider table is a title.
    has_numbers = len(words) < len(filled) or all(map(_STARTS_LIKE_NUMBER.match, filled))
    return has_numbers and len(row.trimmed) == width


def _require_unsplit(rows: list[Row], named: int | None, width: int, separator: str) -> None:
    """Refuse a table whose columns may be pieces of numbers, as in 1,05 or 1 234."""
    if separator not in ", " or width == 1 or (named or 0) >= width:
        return
    suspect = None
    if named is not None and named > 1:
        if separator == "," and width <= 2 * named:
            is_whole = all(_INTEGER.fullmatch(cell) for row in rows for cell in row.cells[:width])
            suspect = rows[0] if is_whole else None
    elif all(numerals.is_number(separator.join(row.cells[:width])) for row in rows):
        padded = (row for row in rows if row.cells[0] == "-0" or re.match(r"0\d", row.cells[1]))
        suspect = rows[0] if named else next(padded, None)
    if suspect is not None:
        raise Doubt(
            f"line {suspect.line}: {separator.join(suspect.cells[:width])[:40]!r} may be {width} "
            f"columns, or fewer with {SEPARATORS[separator]} inside the numbers. Put a name for "
            "each column above it, or write the numbers with decimal points and no grouping."
        )


def _first_column(rows: list[Row], names: list[str], width: int) -> tuple[int, int | None]:
    """The first column of data after an empty margin or row numbers, and where those are."""
    is_header = len(names) == width
    for column in range(width - 1):
        if is_header and names[column].strip():
            return column, None
        if not any(row.cells[column].strip() for row in rows):
            continue
        if not is_header or not all(map(str.strip, names[column + 1 :])):
            return column, None
        if _counts(rows, column):
            return column + 1, column
        raise FileFormatError(_unnamed(rows[0], column))
    return width - 1, None


def _unnamed(row: Row, column: int) -> str:
    return (
        f"line {row.line}, column {column + 1} has no name in the header, so it may hold row "
        "labels or data. Name the column, or pick the columns to read."
    )


def _looks_grouped(columns: list[list[str]]) -> bool:
    """Whether a column has 4 beside 2.000: no way of writing decimals gives both."""
    if not all(_GROUPED.fullmatch(cell) for column in columns for cell in column if "." in cell):
        return False
    return any(
        any("." in cell and cell.endswith("0") for cell in column)
        and any(map(_INTEGER.fullmatch, column))
        for column in columns
    )


def _caveat(
    heading: list[Row], body: list[Row], columns: Sequence[int], wanted: Selection
) -> str | None:
    """What is read as data, though it may be a header or the rows' numbers."""
    option = wanted.spelled("columns")
    if wanted.columns is None and 0 in columns and len(columns) > 1 and _may_number(heading, body):
        return (
            f"line {body[0].line}, column 1 has no name, so it may number the rows, but it is read "
            f"as data. To choose, pick the columns with {option}."
        )
    if not (heading and len(heading[-1].cells) == len(body[0].cells)) and _may_head(body, columns):
        return (
            f"line {body[0].line} may be a header, but it is read as data. If it is one, name the "
            f"columns with {option}. If not, put a header above it."
        )
    return None


def _may_number(heading: list[Row], body: list[Row]) -> bool:
    """Whether the first column is as R's write.table writes the names of rows."""
    if not heading:
        return _counts(body, 0) and _is_quoted(body[0]) and body[0].text.count('"') == 2
    is_header = len(heading[-1].cells) > 1 or _is_quoted(heading[-1])
    is_unnamed = is_header and _lacks_corner(heading[-1], body)
    return is_unnamed and (_counts(body, 0) or _is_quoted(body[0]))


def _may_head(rows: list[Row], columns: Sequence[int]) -> bool:
    """Whether the first row is years, or pandas' 0, 1, 2, and the rest is of another kind."""
    top = [rows[0].cells[column].strip() for column in sorted(columns)]
    has_corner = len(top) > 2 and not top[0]
    top = top[has_corner:]
    if len(rows) < 2 or not top or not all(re.fullmatch("[0-9]{1,4}", cell) for cell in top):
        return False
    if top != list(map(str, range(len(top)))) and not all(int(cell) in _YEARS for cell in top):
        return False
    below = [[row.cells[column].strip() for row in rows[1:]] for column in columns]
    is_set_apart = has_corner or (_is_quoted(rows[0]) and not _is_quoted(rows[1]))
    return is_set_apart or not all(any(map(_INTEGER.fullmatch, cells)) for cells in below)


def _of_chosen_columns(rows: list[Row], separator: str, wanted: Selection) -> Layout:
    """The other columns may hold anything, so only columns of numbers tell a header from data."""
    usual = median_high(len(row.cells) for row in rows[len(rows) // 2 :])
    typical = [row for row in rows[1:] or rows if len(row.cells) == usual]
    numeric = [column for column in range(usual) if _holds_numbers(typical, column)]
    if not numeric:
        raise _no_numbers(rows, "No column holds mostly numbers either.")
    header, start = _header_and_start(rows, numeric, wanted.names(usual))
    heading, body = rows[:start], rows[start:]
    if not body:
        raise Doubt(f"line {rows[-1].line} is a header, and no numbers follow it.")
    names = header.trimmed if header else []
    if header and _lacks_corner(header, body) and (_is_quoted(body[0]) or _counts(body, 0)):
        names = ["", *names]
    width = _width(body, names)
    if header and wanted.names(usual) and len(header.cells) < width > len(names):
        raise FileFormatError(
            f"line {header.line} has {len(names)} names for {width} columns. Give each column a "
            "name, or pick them by position."
        )
    columns = wanted.positions([name.strip() for name in [*names, *[""] * width][:width]])
    numeric = [column for column in numeric if column < width]
    caveat = _caveat(heading, body, numeric, wanted)
    end = heading[-1].line if heading else 0
    return Layout(separator, end, body, names, width, columns, caveat=caveat, witnesses=numeric)


def _is_lone_word(row: Row) -> bool:
    return len(row.cells) == 1 and not is_number(row.cells[0])


def _holds_numbers(rows: list[Row], column: int) -> bool:
    votes = [is_number(row.cells[column]) for row in rows if row.cells[column].strip()]
    return 2 * sum(votes) >= len(votes) > 0


def _header_and_start(
    rows: list[Row], numeric: list[int], names: set[str]
) -> tuple[Row | None, int]:
    """The header, which has these names if any row has, and how many rows lie above the data."""

    def kinds(row: Row) -> list[bool]:
        """For each filled cell in the columns of numbers, whether it is one."""
        cells = [row.cells[column] for column in numeric if column < len(row.cells)]
        return [is_number(cell) for cell in cells if cell.strip()]

    def is_below_titles(row: Row) -> bool:
        return len(row.cells) > numeric[-1] and (any(kinds(row)) or len(kinds(row)) == len(numeric))

    full = next((n for n, row in enumerate(rows) if kinds(row) == [True] * len(numeric)), len(rows))
    named = [n for n, row in enumerate(rows[: full + 1]) if names <= set(map(folded, row.cells))]
    if names and named:
        top = named[0]
    else:
        top = next(n for n, row in enumerate(rows) if is_below_titles(row))
        row, below = rows[top], rows[top + 1 :]
        if any(kinds(row)) and not all(kinds(row)):
            raise _slip(row, next(n for n in numeric if not is_number(row.cells[n])))
        heads_labels = 0 not in numeric and below and all(each.cells[0] for each in below)
        if all(kinds(row)) and not (
            _heads_counter(rows, top) or (heads_labels and not row.cells[0])
        ):
            # Rows that have a label and no value, or are cut short, belong to the data.
            while top and not _is_lone_word(rows[top - 1]) and all(kinds(rows[top - 1])):
                top -= 1
            return (rows[top - 1] if top else None), top
    start = top + 1
    # A row of units has only words, and lacks a label.
    while start < len(rows) and set(kinds(rows[start])) == {False}:
        labels = [cell for n, cell in enumerate(rows[start].cells) if n not in numeric]
        if any(map(str.strip, labels)):
            break
        start += 1
    if start > top + 1:
        _require_heading(rows[top:start], numeric[-1] + 1)
    is_second_header = start < len(rows) and _heads_counter(rows, start)
    return rows[top], start + is_second_header
