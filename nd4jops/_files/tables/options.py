"""What the caller says about a table. None stands for "tell from the file, or raise"."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from nd4jops._errors import FileFormatError, InvalidTypeError, InvalidValueError
from nd4jops._functions.arguments import flag

_POSITION = re.compile(r"-?[0-9]{1,9}")


class Options(NamedTuple):
    columns: tuple[str | int, ...] | None = None
    header: bool | None = None
    decimal: str | None = None
    keep_empty_rows: bool | None = None
    skip_lines: tuple[int, ...] | None = None
    #: At a shell all words are strings, so "2" is a position unless a column has that name.
    is_from_shell: bool = False
    #: Whether the rows' labels are needed, to line up two tables.
    keeps_labels: bool = False
    #: A column to read as text, which names each row's group; or whether the one picked is that.
    groups: str | None = None
    is_all_groups: bool = False

    @property
    def is_given(self) -> bool:
        return self._replace(is_from_shell=False, keeps_labels=False) != AS_FOUND

    def spelled(self, option: str, value: Any = "[...]") -> str:
        """An option as this caller writes it, for advice."""
        if not self.is_from_shell:
            return f"{option}={value!r}" if value in (".", ",") else f"{option}={value}"
        name = "--" + "no-" * (value is False) + option.replace("_", "-")
        if isinstance(value, list):
            return f"{name} {','.join(map(str, value)) or 'none'}"
        return f"{name} {value!r}" if value in (".", ",") else name

    def picking(self, words: list[str] | None) -> "Options":
        """Each word lists columns as a line of CSV does, so that quotes can protect a comma."""
        try:
            lists = [next(csv.reader([word], skipinitialspace=True)) for word in words or ()]
        except csv.Error:
            raise InvalidValueError("a column's name has a line break. Put it in quotes.") from None
        columns = tuple(name for names in lists for name in names or [""])
        return self._replace(columns=columns or None, is_from_shell=True)

    def names(self, width: int) -> set[str]:
        """The columns that can only be names in a table this wide, folded."""
        asked = [*(self.columns or ()), *filter(None, [self.groups])]
        unplaced = (each for each in asked if self._as_position(each, width) is None)
        return {folded(each) for each in unplaced if isinstance(each, str)}

    def positions(self, header: list[str], width: int) -> list[int]:
        places: dict[str, list[int]] = {}
        for position, name in enumerate(header[:width]):
            places.setdefault(folded(name), []).append(position)

        def find(column: str | int) -> int:
            found = places.get(folded(column), []) if column and isinstance(column, str) else []
            found = [n for n in found if header[n] == column] or found
            if len(found) > 1:
                raise FileFormatError(
                    f"the columns at {found[0]} and {found[1]} are both named {column!r}. Pick one "
                    "by its position."
                )
            if (position := found[0] if found else self._as_position(column, width)) is not None:
                return position
            names = ", ".join(repr(name[:40]) for name in header[:20] if name)
            names += ", ..." * (len(header) > 20)
            raise FileFormatError(
                f"it has no column {column!r}. Its positions are 0 to {width - 1}, and "
                + (f"its names are {names}." if any(header) else "it has no header.")
            )

        return list(map(find, self.columns or ()))

    def _as_position(self, column: str | int, width: int) -> int | None:
        if isinstance(column, str) and not (self.is_from_shell and _POSITION.fullmatch(column)):
            return None
        return int(column) % width if -width <= int(column) < width else None


AS_FOUND = Options()


def folded(name: str) -> str:
    """A name without what differs between exports: padding, case and the form of accents."""
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def checked(columns: Any, header: Any, decimal: Any, keep: Any, skip_lines: Any) -> Options:
    """From the arguments of `load`."""
    if columns is not None:
        is_one = isinstance(columns, str | int | np.integer) or getattr(columns, "ndim", 1) == 0
        advice = "a list of names, or of positions from 0"
        columns = _listed([columns] if is_one else columns, "columns", str | int, advice)
        if not columns:
            raise InvalidValueError("columns is empty. Name a column, or leave it out to read all.")
    if not (decimal is None or (isinstance(decimal, str) and decimal in (".", ","))):
        raise InvalidValueError(f"decimal is {decimal!r:.40}. Pass '.' or ','.")
    if skip_lines is not None:
        lines = list(skip_lines) if isinstance(skip_lines, set | frozenset) else skip_lines
        skip_lines = _listed(lines, "skip_lines", int, "a list of line numbers, such as [1, -1]")
    # Not `flag`, which would take pandas' header=0 for False.
    if not (header is None or isinstance(header, bool | np.bool_)):
        raise InvalidTypeError(f"header is {header!r:.40}. Pass True or False.")
    header = None if header is None else bool(header)
    keep = None if keep is None else flag(keep, "keep_empty_rows")
    return Options(columns, header, decimal, keep, skip_lines)


def _listed(given: Any, name: str, kinds: Any, advice: str) -> tuple[Any, ...]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes | set | frozenset)
    items = list(given) if is_list else [given]
    items = [each.item() if isinstance(each, np.generic) else each for each in items]
    for each in items:
        if not is_list or isinstance(each, bool) or not isinstance(each, kinds):
            raise InvalidTypeError(
                f"{name} has {each!r:.40}, of type {type(each).__name__}. Pass {advice}."
            )
    return tuple(items)
