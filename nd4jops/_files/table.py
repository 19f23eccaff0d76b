"""Delimited text. The `csv` module splits it; this finds the separator and the block of numbers."""

import csv
import itertools
import re
from typing import IO, NamedTuple

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError, InvalidValueError, warn
from nd4jops._files import numerals, raw

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_SAMPLE_LINES = 200
# The space tells a comment from a spreadsheet's "#N/A" or "#DIV/0!".
_COMMENT = re.compile(r"\s*#+(\s|$)")
_ANY_SEPARATOR = re.compile(r'[\s,;|"]+')
_STARTS_LIKE_NUMBER = re.compile(r"\s*[-+]?[.,]?\d")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_INTEGER = re.compile(r"[-+]?\d+")


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read(text: str, label: str) -> tuple[str, Array]:
    lines = text.split("\n")
    if "#" in text:
        lines = ["" if _COMMENT.match(line) else line for line in lines]
    first = next((n for n, line in enumerate(lines) if _is_all_numbers(line)), None)
    filled = (line for line in lines[first:] if line.strip())
    separator = _choose_separator(list(itertools.islice(filled, _SAMPLE_LINES)))
    rows, hollow_lines = _split(lines, separator)
    heading, rows = _heading_and_body(rows)
    names = _names(heading)
    width = _width(rows, names)
    _require_heading(heading, width)
    _require_unsplit(rows, heading, width, separator)
    columns = range(_first_column(rows, names, width), width)
    cells = [cell for row in rows for cell in row.cells[columns.start : width]]

    def place(index: int) -> str:
        row, column = divmod(index, len(columns))
        return f"line {rows[row].line}, column {columns[column] + 1}"

    # Semicolons come from the countries where 1.234 is over a thousand.
    is_doubtful = separator == ";" or _looks_grouped(cells, len(columns))
    values = numerals.parse(cells, label, place, presumed=None if is_doubtful else ".")
    if inside := [line for line in hollow_lines if rows[0].line < line < rows[-1].line]:
        warn(
            f"{label}, line {inside[0]} has only separators, and such rows are skipped. If they "
            "stand for missing values, write NaN in them."
        )
    if len(columns) == 1:
        return "text, one column", values
    return f"text, separated by {_SEPARATORS[separator]}", values.reshape(len(rows), -1)


def _looks_grouped(cells: list[str], width: int) -> bool:
    """Whether a column has 4 beside 2.000: no way of writing decimals gives both."""
    if not all(_GROUPED.fullmatch(cell) for cell in cells if "." in cell):
        return False
    return any(
        any("." in cell and cell.endswith("0") for cell in column)
        and any(map(_INTEGER.fullmatch, column))
        for column in (cells[start::width] for start in range(width))
    )


def _is_all_numbers(line: str) -> bool:
    words = [word for word in _ANY_SEPARATOR.split(line) if word]
    return bool(words) and all(map(numerals.is_number, words))


def _choose_separator(lines: list[str]) -> str:
    """The separator of lines of numbers, in which a comma or a space may be part of a number."""
    sample = "\n".join(re.sub(r'"[^"]*"', "0", line).strip(" ") for line in lines)
    for separator in ";|":
        if separator in sample:
            return separator
    if "," in sample and not re.search(r"\d[ \t]+[-+\d]", sample):
        return ","
    if "\t" in sample and not re.search(r"\d (?!\d{3}\b) *[-+]?\d", sample):
        return "\t"
    return " " if " " in sample else ","


def _split(lines: list[str], separator: str) -> tuple[list[_Row], list[int]]:
    """The rows that are not blank, and the lines that have only separators."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    # A row reaches the added line only if its quote is never closed.
    ended = (line + "\n" for line in itertools.chain(lines, [""]))
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    rows, hollow_lines, line = [], [], 1
    try:
        for cells in reader:
            if line > len(lines):
                break
            if reader.line_num > len(lines):
                raise FileFormatError(f"line {line} has a quote that never closes. Is it cut off?")
            # pandas writes a lone NaN as a pair of quotes.
            if "".join(cells).strip() or lines[line - 1] == '""':
                rows.append(_Row(line, cells))
            elif len(cells) > 1:
                hollow_lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise FileFormatError(f"line {line} cannot be split ({error}). Is a quote open?") from error
    return rows, hollow_lines


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _heading_and_body(rows: list[_Row]) -> tuple[list[_Row], list[_Row]]:
    """The titles and headers, and the rows of numbers below them."""
    if not rows:
        raise FileFormatError("the file is empty.")
    for start, row in enumerate(rows):
        below = rows[start + 1].cells if start + 1 < len(rows) else []
        is_gap = row.cells == [""] and not all(map(numerals.is_number, below))
        if not (_numbers_columns(row.cells) or is_gap) and all(map(numerals.is_number, row.cells)):
            return rows[:start], rows[start:]
    line, cells = rows[min(1, len(rows) - 1)]
    for column, cell in enumerate(cells, 1):
        if not numerals.is_number(cell):
            raise FileFormatError(
                f"line {line}, column {column}: {cell.strip()[:40]!r} is not a number, and no line "
                "holds only numbers. Remove any column of names or dates."
            )
    raise FileFormatError(f"line {line} is a header, and no numbers follow it.")


def _names(heading: list[_Row]) -> list[str]:
    """The last header. A row of units has gaps, which the header just above it fills."""
    if not heading:
        return []
    names = _trimmed(heading[-1].cells)
    if len(heading) > 1:
        line, above = heading[-2].line, _trimmed(heading[-2].cells)
        is_adjacent = line + "".join(above).count("\n") + 1 == heading[-1].line
        if is_adjacent and len(above) == len(names):
            return [name.strip() or upper for name, upper in zip(names, above, strict=True)]
    return names


def _numbers_columns(cells: list[str]) -> bool:
    """Whether this is the header that pandas gives to unnamed columns."""
    return len(cells) > 1 and cells == ["", *map(str, range(len(cells) - 1))]


def _width(rows: list[_Row], names: list[str]) -> int:
    """The number of columns, without those that a trailing separator makes."""
    shortest = min(rows, key=lambda row: len(row.cells))
    longest = max(rows, key=lambda row: len(_trimmed(row.cells)))
    width = len(_trimmed(longest.cells))
    if len(shortest.cells) < width:
        lengths = {row.line: len(_trimmed(row.cells)) for row in (shortest, longest)}
        (above, count_above), (below, count_below) = sorted(lengths.items())
        raise FileFormatError(
            f"line {below} has a width of {count_below}, but line {above} of {count_above}. Give "
            "every row as many values, with NaN for what is missing and no comma inside a number."
        )
    return max(width, min(len(names), len(shortest.cells)), 1)


def _require_heading(heading: list[_Row], width: int) -> None:
    """Refuse to drop a line that may be a row of data with a slip in it."""
    for row in heading:
        words = [cell for cell in row.cells if not numerals.is_number(cell)]
        if not words:
            continue
        is_doubtful = _resembles_data(row.cells, words, width)
        if width == 1 and row is heading[-1]:
            # A lone cell has no neighbours to tell by: "about 1.5", or "12 or so" under a header.
            follows_header = len(heading) > 1 and heading[-2].line == row.line - 1
            pattern = r"\b\d+\b" if follows_header else r"\b\d+[.,]\d+\b(?![.,])"
            is_doubtful |= re.search(pattern, words[0]) is not None
        if is_doubtful:
            raise FileFormatError(
                f"line {row.line}, column {row.cells.index(words[0]) + 1}: "
                f"{words[0].strip()[:40]!r} is not a number, yet the line looks like data. "
                "Correct it, or remove the line if it is a header."
            )


def _resembles_data(cells: list[str], words: list[str], width: int) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    if _SPREADSHEET_ERROR.fullmatch(words[0]) or numerals.is_number(filled[0]):
        return True
    # A line such as "Exported,2024" above a wider table is a title.
    has_numbers = len(words) < len(filled) or all(map(_STARTS_LIKE_NUMBER.match, filled))
    return has_numbers and len(_trimmed(cells)) == width


def _require_unsplit(rows: list[_Row], heading: list[_Row], width: int, separator: str) -> None:
    """Refuse a table whose columns may be pieces of numbers, as in 1,05 or 1 234."""
    named = len(_trimmed(heading[-1].cells)) if heading else None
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
        raise FileFormatError(
            f"line {suspect.line}: {separator.join(suspect.cells[:width])[:40]!r} may be {width} "
            f"columns, or fewer with {_SEPARATORS[separator]} inside the numbers. Put a name for "
            "each column above it, or write the numbers with decimal points and no grouping."
        )


def _first_column(rows: list[_Row], names: list[str], width: int) -> int:
    """The first column of data, after an empty margin or the row numbers of pandas or R."""
    is_header = len(names) == width
    for column in range(width - 1):
        if is_header and names[column].strip():
            break
        labels = [row.cells[column].strip() for row in rows]
        if not any(labels):
            continue
        if not is_header or not all(map(str.strip, names[column + 1 :])):
            break
        if labels[0] in ("0", "1") and labels == [
            str(int(labels[0]) + n) for n in range(len(rows))
        ]:
            return column + 1
        raise FileFormatError(
            f"line {rows[0].line}, column {column + 1} has no name in the header, so it may hold "
            "row labels or data. Name the column, or remove it."
        )
    else:
        return width - 1
    return column


def write(stream: IO[bytes], x: Array, separator: str, progress: raw.Progress) -> None:
    if x.ndim > 2 or not x.size:
        raise InvalidValueError(
            f"a table cannot hold an array of shape {x.shape}. Save it as .npy, .bin or .txt."
        )
    width = x.shape[1] if x.ndim == 2 else 1
    for count, cell in enumerate(numerals.spell(x, progress), 1):
        end = separator if count % width else "\n"
        # Java's Double.parseDouble knows no other spellings, and the rest know these too.
        stream.write(f"{numerals.JAVA_WORDS.get(cell, cell)}{end}".encode())
