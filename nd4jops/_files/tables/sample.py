"""A table's first lines, and what they show of its separator and its decimal mark."""

import functools
import itertools
import re
from collections.abc import Iterable
from typing import TypeVar

from nd4jops._errors import FileFormatError
from nd4jops._files import numerals
from nd4jops._files.tables.grid import COMMENT, Grid

SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "bars", ",": "commas", " ": "spaces"}
#: All that a line with no value can hold.
FILLER = ' \t,;|"\n'
INTEGER = re.compile(r"[-+]?[0-9]{1,18}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}\.\d\d0")
_QUOTED = re.compile(r'"(?<![^\s,;|]")[^"]*+(?:""[^"]*+)*+"')
_T = TypeVar("_T")
_MOST_LINES, _MOST_TEXT = 500, 1 << 16


class Row:
    def __init__(self, grid: Grid, index: int, line: int, follows_blank: bool) -> None:
        self._grid, self._index, self.line, self.follows_blank = grid, index, line, follows_blank

    @functools.cached_property
    def cells(self) -> list[str]:
        return self._grid.cells(self._index)

    @property
    def used(self) -> int:
        return int(self._grid.used[self._index])

    def is_quoted(self, column: int) -> bool:
        return column < len(self.cells) and self._grid.is_quoted(self._index, column)

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def filled(self, columns: Iterable[int]) -> list[str]:
        cells = self.cells
        return [cells[column] for column in columns if column < len(cells) and cells[column]]


def take(blocks: Iterable[str], decimal: str | None) -> tuple[str, list[Row]]:
    """The separator, and the first rows that are neither empty nor comments."""
    texts, places = _first_lines(blocks)
    if not texts:
        raise FileFormatError("the file is empty.")
    # Notes below a short table say nothing of its layout.
    while len(texts) > 1 and not (
        re.search(r"[\d,;|\t]", texts[-1]) or numerals.is_word(texts[-1].split()[-1])
    ):
        texts.pop()
    text = "\n".join(texts)
    separator = _separator(text, decimal)
    grid = Grid(text + "\n", separator, 0)
    if not len(grid.counts):
        raise FileFormatError(f"line {places[0][0]} has a quote that never closes. Is it cut off?")
    return separator, [Row(grid, n, *places[at]) for n, at in enumerate(grid.lines[:-1].tolist())]


def some(rows: list[_T], width: int) -> list[_T]:
    """A few of the last rows, which lie below any titles."""
    return rows[len(rows) // 2 :][-min(max(3, 400 // (width + 1)), 20) :]


def _first_lines(blocks: Iterable[str]) -> tuple[list[str], list[tuple[int, bool]]]:
    """The lines, and for each its number and whether it follows an empty one."""
    texts, places, above, last, length = [], [], 0, 0, 0
    for block in blocks:
        for number, line in enumerate(block.split("\n") if block.strip(FILLER) else (), above + 1):
            if line and line.strip().strip(FILLER):
                if "#" not in line or not COMMENT.match(line):
                    texts.append(line)
                    places.append((number, number > last + 1))
                    length += len(line)
                    if len(texts) == _MOST_LINES or (length > _MOST_TEXT and len(texts) > 7):
                        return texts, places
                last = number
        above += block.count("\n")
    return texts, places


def _separator(text: str, decimal: str | None) -> str:
    """Of the signs that most lines have, the first that leaves only numbers, or else some."""
    bare = [line[:1000].strip(" ") for line in some(_QUOTED.sub("0", text).split("\n"), 0)]
    signs = [sign for sign in SEPARATORS if 2 * sum(sign in line for line in bare) > len(bare)]
    if decimal == "," and not re.search(r"\D,|,\D", text.partition("\n")[2]):
        signs = [sign for sign in signs if sign != ","] or [";"]

    def merit(sign: str) -> tuple[bool, bool]:
        cells = [cell for line in bare for cell in line.split(None if sign == " " else sign)[:9]]
        votes = [numerals.is_number(cell) and not cell.endswith(",") for cell in cells if cell]
        return all(votes), any(votes)

    return max(signs, key=merit) if len(signs) > 1 else [*signs, ","][0]


def decimal_mark(rows: list[Row], columns: list[int], separator: str) -> tuple[str, str]:
    """The likelier mark, and the marks that would leave a number such as 1.234 in doubt."""
    cells = (cell for row in rows for cell in row.filled(columns) if not cell.isdigit())
    shown = set(map(numerals.marks_of, itertools.islice(cells, 60))) & {".", ","}
    if len(shown) == 1:
        return shown.pop(), ""
    # No way of writing decimals gives 4 beside 2.000. Semicolons come from where that is 2000.
    is_grouped = any(
        any(_GROUPED.fullmatch(row.at(column)) for row in rows)
        and any(INTEGER.fullmatch(row.at(column)) for row in rows)
        for column in columns[:100]
    )
    return "," if separator == ";" else ".", ".," if separator == ";" or is_grouped else ","
