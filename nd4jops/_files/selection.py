"""Which of a table's columns and rows the caller wants."""

import csv
import operator
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from nd4jops._errors import FileFormatError, InvalidTypeError, InvalidValueError

_POSITION = re.compile(r"-?[0-9]{1,9}")


class Selection(NamedTuple):
    #: Names and positions, in the order wanted. None stands for all the columns of data.
    columns: tuple[str | int, ...] | None = None
    keep_empty_rows: bool = False
    #: At a shell all words are strings, so "2" is a position unless a column has that name.
    is_from_shell: bool = False

    def spelled(self, option: str) -> str:
        """An option as this caller writes it, for advice."""
        if self.is_from_shell:
            return "--" + option.replace("_", "-")
        return f"{option}=[...]" if option == "columns" else f"{option}=True"

    def names(self, width: int) -> set[str]:
        """The columns that can only be names in a table this wide, folded."""
        unplaced = (each for each in self.columns or () if self._as_position(each, width) is None)
        return {folded(each) for each in unplaced if isinstance(each, str)}

    def positions(self, header: list[str]) -> list[int]:
        """Where the columns are. `header` has a name for each of the table's, or else ""."""
        return [self._find(column, header) for column in self.columns or ()]

    def _find(self, column: str | int, header: list[str]) -> int:
        found = [n for n, name in enumerate(header) if name and folded(name) == folded(str(column))]
        found = [n for n in found if header[n] == column] or found
        if isinstance(column, str) and len(found) > 1:
            raise FileFormatError(
                f"the columns at {found[0]} and {found[1]} are both named {column!r}. Pick one by "
                "its position."
            )
        if isinstance(column, str) and found:
            return found[0]
        if (position := self._as_position(column, len(header))) is not None:
            return position
        names = ", ".join(repr(name[:40]) for name in header[:20] if name)
        names += ", ..." if len(header) > 20 else ""
        raise FileFormatError(
            f"it has no column {column!r}. Its positions are 0 to {len(header) - 1}, and "
            + (f"its names are {names}." if any(header) else "it has no header.")
        )

    def _as_position(self, column: str | int, width: int) -> int | None:
        if isinstance(column, str) and not (self.is_from_shell and _POSITION.fullmatch(column)):
            return None
        return int(column) % width if -width <= int(column) < width else None


EVERYTHING = Selection()


def folded(name: str) -> str:
    """A name without what differs between exports: padding, case and the form of accents."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def from_shell(words: list[str] | None, keep_empty_rows: bool) -> Selection:
    """Each word lists columns as a line of CSV does, so that quotes can protect a comma."""
    try:
        lists = [next(csv.reader([word], skipinitialspace=True)) or [""] for word in words or ()]
    except csv.Error as error:
        raise InvalidValueError("a column's name has a line break. Put it in quotes.") from error
    return Selection(
        tuple(name for names in lists for name in names) or None, keep_empty_rows, True
    )


def require_columns(columns: Any) -> tuple[str | int, ...] | None:
    """The argument of `load`: one name or position, or several."""
    if columns is None:
        return None
    is_one = isinstance(columns, str | bytes | set | frozenset) or not isinstance(columns, Iterable)
    listed = [columns] if is_one or getattr(columns, "ndim", 1) == 0 else list(columns)
    if not listed:
        raise InvalidValueError("columns is empty. Name a column, or leave it out to read all.")
    for column in listed:
        if isinstance(column, bool) or not isinstance(column, str | int | np.integer):
            raise InvalidTypeError(
                f"columns has {column!r:.40}, of type {type(column).__name__}. Pass a list of "
                "names, or of positions from 0."
            )
    return tuple(str(each) if isinstance(each, str) else operator.index(each) for each in listed)
