"""Which of a table's columns and rows the caller wants."""

import csv
import operator
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from nd4jops._errors import InvalidTypeError, InvalidValueError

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

    def positions(self, names: list[str]) -> list[int] | None:
        """Where the columns are among these, or None if one is not there."""
        found = [self.position(column, names) for column in self.columns or ()]
        return None if None in found else [each for each in found if each is not None]

    def position(self, column: str | int, names: list[str]) -> int | None:
        if isinstance(column, str):
            if column.strip() and column.strip() in names:
                return names.index(column.strip())
            if not (self.is_from_shell and _POSITION.fullmatch(column)):
                return None
        return int(column) % len(names) if -len(names) <= int(column) < len(names) else None


EVERYTHING = Selection()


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
