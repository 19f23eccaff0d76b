"""Numbers as programs, spreadsheets and people spell them."""

import contextlib
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import NoReturn

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError, InvalidTypeError, warn
from nd4jops._files import raw

JAVA_WORDS = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_BOOLEANS = {"true": "1", "false": "0"}
_NANS = ("nan", "na", "n/a", "#n/a", "<na>", "null", "none", ".nan", "nan(ind)", "1.#qnan")
_INFINITIES = ("inf", "infinity", "\N{INFINITY}", ".inf", "1.#inf")
_WORDS = {
    **_BOOLEANS,
    **{sign + word: "nan" for word in (*_NANS, "1.#ind") for sign in ("", "+", "-")},
    **{sign + word: sign + "inf" for word in _INFINITIES for sign in ("", "+", "-")},
    "": "nan",
}
# Besides the point or comma that is not the decimal mark, these can group thousands.
_GROUPERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"


def _grammar(decimal: str, grouper: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{grouper}{_GROUPERS}]\d{{3}})+|\d+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[ed][-+]?\d+)?", re.A)


_PLAIN = re.compile(r"-?[0-9]+[.,]?[0-9]*")
_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("d", "e", "," + _GROUPERS),
    ",": str.maketrans("d,", "e.", "." + _GROUPERS),
}


def _tidy(cell: str) -> str:
    return cell.strip().lower().replace("\N{MINUS SIGN}", "-")


def is_number(cell: str) -> bool:
    """Whether some notation reads this as a value. An empty cell is NaN."""
    if _PLAIN.fullmatch(cell):
        return True
    cell = _tidy(cell)
    return cell in _WORDS or any(grammar.fullmatch(cell) for grammar in _GRAMMARS.values())


def is_boolean(cell: str) -> bool:
    return _tidy(cell) in _BOOLEANS


class Doubt(FileFormatError):
    """A fault in a part of a file, which the rest of the file may clear up."""


class Notation:
    """How one file spells its numbers, as far as it has been read. It has one decimal mark."""

    def __init__(self, presumes_point: bool) -> None:
        #: Whether 1.234 has a decimal point, if no other number settles that.
        self.presumes_point = presumes_point
        #: The decimal mark, once a number has been read with one.
        self.mark: str | None = None
        self._proof: str | None = None
        #: The first integer that float64 would round, in words.
        self.long_integer: str | None = None

    def parse(self, cells: list[str], place: Callable[[int], str]) -> Array:
        """The cells as bool, int64, uint64 or float64, whichever first holds them all."""
        joined, values, plain = "".join(cells), None, cells
        if "." in joined or "," in joined:
            self.prove(cells, place)
            if self._proof is None:
                self._presume(cells, place)
        # Python's own notation is the usual one, and far quicker to read.
        if joined.isascii() and "_" not in joined and self.mark != ",":
            with contextlib.suppress(ValueError):
                values = _convert(cells)
        if values is None:
            if all(map(is_boolean, cells)):
                return np.array([_tidy(cell) == "true" for cell in cells])
            plain = [self._as_python(cell) or self._refuse(cells, cell, place) for cell in cells]
            values = _convert(plain)
        for index in () if self.long_integer else np.flatnonzero(is_long(values)).tolist():
            cell = plain[index].strip()
            # Not int(), which has a limit on digits.
            if cell.lstrip("+-").isdigit() and Decimal(cell) != float(cell):
                integer = f"the integer {cells[index].strip()[:40]}"
                self.long_integer = f"{place(index)}: {integer} is rounded to {float(cell):.17g}"
                break
        return values

    def warn_of_rounding(self, values: Array, label: str) -> None:
        if self.long_integer and values.dtype.kind == "f":
            warn(
                f"{label}, {self.long_integer}, as the file's values need float64. To keep every "
                "digit, read integers of up to 64 bits on their own, with none missing."
            )

    def prove(self, cells: list[str], place: Callable[[int], str]) -> None:
        """Take the decimal mark from the first cell that fits only one, unless it is certain."""
        for index, cell in enumerate(() if self._proof else cells):
            if len(marks := _marks(cell)) == 1:
                self._proof = _quoted(cells, index, place)
                if self.mark not in (None, marks[0]):
                    raise Doubt(f"{self._proof} has another decimal mark than the lines above.")
                self.mark = marks[0]
                return

    def _presume(self, cells: list[str], place: Callable[[int], str]) -> None:
        for index, cell in enumerate(cells):
            if ("," in cell or not self.presumes_point) and _marks(cell):
                raise Doubt(
                    f"{_quoted(cells, index, place)} may have a decimal mark or a thousands "
                    "separator, and no other number settles which. Save the file with commas "
                    "between columns, decimal points and no thousands separators."
                )
        self.mark = "." if self.presumes_point else None

    def _as_python(self, cell: str) -> str | None:
        mark = self.mark or "."
        if _PLAIN.fullmatch(cell) and (mark in cell or cell.isdigit()):
            return cell.replace(",", ".")
        cell = _tidy(cell)
        if _GRAMMARS[mark].fullmatch(cell):
            return cell.translate(_TO_PYTHON[mark])
        return _WORDS.get(cell)

    def _refuse(self, cells: list[str], cell: str, place: Callable[[int], str]) -> NoReturn:
        found = _quoted(cells, cells.index(cell), place)
        if not is_number(cell):
            raise FileFormatError(f"{found} is not a number. Correct or remove it.")
        comma, point = (self._proof, found) if self.mark == "," else (found, self._proof)
        raise FileFormatError(
            f"{comma} has a decimal comma, but {point} has a decimal point. Use one of them "
            "throughout."
        )


def _marks(cell: str) -> list[str]:
    """The decimal marks with which a cell that has a point or a comma is a number."""
    if "." not in cell and "," not in cell:
        return []
    return [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(_tidy(cell))]


def _quoted(cells: list[str], index: int, place: Callable[[int], str]) -> str:
    return f"{place(index)}: {cells[index].strip()[:40]!r}"


def is_long(values: Array) -> Array:
    """Where float64 has too few digits for some integers."""
    return np.asarray(np.abs(values, dtype=np.float64) >= 2.0**53)


def _convert(cells: list[str]) -> Array:
    for dtype in (np.int64, np.uint64) if cells else ():
        with contextlib.suppress(ValueError, OverflowError):
            return np.fromiter(map(int, cells), dtype, len(cells))
    return np.fromiter(map(float, cells), np.float64, len(cells))


def spell(x: Array, progress: raw.Progress) -> Iterator[str]:
    """Each element in C order, in the fewest digits that read back as the same float64."""
    if x.dtype.kind == "c" or _dtypes.is_extended(x.dtype):
        raise InvalidTypeError(f"a text file cannot hold {x.dtype}. Save it as .npy.")
    is_float = _dtypes.kind(x.dtype) == "f"
    for block in raw.blocks(x, _dtypes.FLOAT64 if is_float else _dtypes.native(x.dtype)):
        spelled = map(repr, block.tolist())
        yield from map(str.lower, spelled) if x.dtype.kind == "b" else spelled
        progress(block.size)
