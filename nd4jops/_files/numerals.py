"""Numbers as programs, spreadsheets and people spell them."""

import contextlib
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import TypeAlias, TypeVar

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._errors import FileFormatError, InvalidTypeError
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
_MARK_NAMES = {".": "point", ",": "comma"}

#: From a cell's index to where it is, in words.
Place: TypeAlias = Callable[[int], str]
_T = TypeVar("_T")


def _tidy(cell: str) -> str:
    cell = cell.strip()
    # Sodium, not a missing value.
    return cell if cell == "Na" else cell.lower().replace("\N{MINUS SIGN}", "-")


def marks_of(cell: str) -> str:
    """The decimal marks with which a cell is a number in digits."""
    cell = _tidy(cell)
    return "".join([mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(cell)])


def is_word(cell: str) -> bool:
    return _tidy(cell) in _WORDS


def is_number(cell: str) -> bool:
    """Whether some notation reads this as a value. An empty cell is NaN."""
    return bool(_PLAIN.fullmatch(cell) or is_word(cell) or marks_of(cell))


class _OtherMark(FileFormatError):
    """A number that has the other decimal mark."""


class Notation:
    """One reading of a file's numbers, with one decimal mark.

    A number that has a sign of `doubted` and fits either mark, as 1.234 does, needs a proof.
    """

    def __init__(self, mark: str, doubted: str, advice: str) -> None:
        self._mark, self._doubted, self._advice = mark, doubted, advice
        #: The first number that needs a proof, and the first integer that float64 would change.
        self.doubt = self.long_integer = ""

    @property
    def plain_mark(self) -> str:
        """The mark that a number may have without a closer look, if any."""
        return self._mark if self.doubt or self._mark not in self._doubted else ""

    @property
    def is_settled(self) -> bool:
        """Whether thousands may be grouped without a closer look."""
        return bool(self.doubt) or not self._doubted

    def parse(self, cells: list[str], place: Place) -> Array:
        """The cells as bool, int64, uint64 or float64, whichever first holds them all."""
        joined, values = "".join(cells), None
        is_usual = not any(mark in joined for mark in ".," if mark != self.plain_mark)
        # Python's own notation is the usual one, and far quicker to read.
        if is_usual and joined.isascii() and "_" not in joined:
            plain = [cell.replace(",", ".") for cell in cells] if "," in joined else cells
            with contextlib.suppress(ValueError):
                values = _convert(plain)
        if values is None:
            if all(_tidy(cell) in _BOOLEANS for cell in cells):
                return np.array([_tidy(cell) == "true" for cell in cells])
            plain = [self._as_python(cell, index, place) for index, cell in enumerate(cells)]
            values = _convert(plain)
        for index in () if self.long_integer else np.flatnonzero(is_long(values)).tolist():
            cell = plain[index].strip()
            # Not int(), which has a limit on digits.
            if cell.lstrip("+-").isdigit() and Decimal(cell) != float(cell):
                self.long_integer = f"{place(index)}: the integer {cells[index].strip()[:40]}"
                break
        return values

    def _as_python(self, cell: str, index: int, place: Place) -> str:
        def quoted() -> str:
            return f"{place(index)}: {cell.strip()[:40]!r}"

        tidy = _tidy(cell)
        if not _GRAMMARS[self._mark].fullmatch(tidy):
            if tidy in _WORDS:
                return _WORDS[tidy]
            if other := marks_of(cell):
                raise _OtherMark(f"{quoted()} has a decimal {_MARK_NAMES[other]}")
            raise FileFormatError(f"{quoted()} is not a number. {self._advice}")
        if self._doubted and len(marks_of(cell)) == 1:
            self._doubted = self.doubt = ""
        elif not self.doubt and any(mark in cell for mark in self._doubted):
            self.doubt = quoted()
        return tidy.translate(_TO_PYTHON[self._mark])

    def require_exact(self, values: Array) -> None:
        if self.long_integer and values.dtype.kind == "f":
            raise FileFormatError(
                f"{self.long_integer} would change in float64, which the values need. Read "
                "integers of up to 64 bits on their own, with none missing, or write them with an "
                "exponent to have them rounded."
            )


def in_one_notation(
    read: Callable[[Notation], _T], marks: str, doubted: str, advice: str, way_out: str
) -> _T:
    """The one reading that succeeds, of those with these decimal marks."""
    faults: list[str] = []
    readings: list[_T] = []
    doubt = ""
    for mark in marks:
        notation = Notation(mark, "" if faults or readings or len(marks) == 1 else doubted, advice)
        try:
            readings.append(read(notation))
        except _OtherMark as fault:
            faults.append(str(fault))
            continue
        if not (doubt := doubt or notation.doubt):
            break
    if len(readings) > 1:
        raise FileFormatError(
            f"{doubt} may have a decimal mark or a thousands separator, and no other number "
            f"settles which. {way_out}"
        )
    if not readings:
        against = faults[1:] or [f"the decimal mark was given as {marks!r}"]
        raise FileFormatError(f"{faults[0]}, but {against[0]}. Use one mark throughout.")
    return readings[0]


def parse(cells: list[str], place: Place) -> Array:
    """All the values of a file that usually has decimal points."""

    def read(notation: Notation) -> Array:
        notation.require_exact(values := notation.parse(cells, place))
        return values

    way_out = "Save it with decimal points and no thousands separators."
    return in_one_notation(read, ".,", ",", "Correct or remove it.", way_out)


def common_type(parts: list[Array]) -> DType:
    """The first of bool, int64, uint64 and float64 that holds them all."""
    parts = [part for part in parts if len(part)]
    kinds = {part.dtype.kind for part in parts}
    if "u" in kinds and "f" not in kinds and all(part.min() >= 0 for part in parts):
        return np.dtype(np.uint64)
    return np.result_type(bool, *{part.dtype for part in parts})


def is_long(values: Array) -> Array:
    """Where float64 has too few digits for some integers."""
    return np.asarray((values >= 2**53) | (values <= -(2**53)))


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
