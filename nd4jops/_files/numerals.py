"""Numbers as programs, spreadsheets and people spell them."""

import contextlib
import re
from collections.abc import Callable, Iterator
from decimal import Decimal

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


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_TO_PYTHON = {
    ".": str.maketrans("d", "e", "," + _GROUPERS),
    ",": str.maketrans("d,", "e.", "." + _GROUPERS),
}


def _tidy(cell: str) -> str:
    return cell.strip().lower().replace("\N{MINUS SIGN}", "-")


def is_number(cell: str) -> bool:
    """Whether some notation reads this as a value. An empty cell is NaN."""
    cell = _tidy(cell)
    return cell in _WORDS or any(grammar.fullmatch(cell) for grammar in _GRAMMARS.values())


def parse(cells: list[str], label: str, place: Callable[[int], str], presumed: str | None) -> Array:
    """The cells as a flat array of bool, int64, uint64 or float64, whichever first holds them.

    One decimal mark holds for all the cells. Where they fit either, a point is taken for one if
    it is `presumed`. For messages, `label` names the file and `place` says where a cell is.
    """
    values, plain = _read(cells, place, presumed)
    if (index := _first_rounded_integer(plain, values)) is not None:
        warn(
            f"{label}, {place(index)}: the integer {cells[index].strip()[:40]} is rounded to "
            f"{values[index]:.17g}, as the file's values need float64. To keep every digit, put "
            "integers of up to 64 bits in a file of their own, with none missing."
        )
    return values


def _read(
    cells: list[str], place: Callable[[int], str], presumed: str | None
) -> tuple[Array, list[str]]:
    """The values, and the cells as Python spells them."""
    joined = "".join(cells)
    # Python's own notation is the usual one, and far quicker to read.
    if joined.isascii() and "_" not in joined and (presumed == "." or "." not in joined):
        with contextlib.suppress(ValueError):
            return _convert(cells), cells
    tidy = [_tidy(cell) for cell in cells]
    if tidy and all(cell in _BOOLEANS for cell in tidy):
        return np.array([cell == "true" for cell in tidy]), tidy
    table = _TO_PYTHON[_decimal_mark(cells, tidy, place, presumed)]
    plain = [_WORDS.get(cell) or cell.translate(table) for cell in tidy]
    return _convert(plain), plain


def _convert(cells: list[str]) -> Array:
    for dtype in (np.int64, np.uint64) if cells else ():
        with contextlib.suppress(ValueError, OverflowError):
            return np.fromiter(map(int, cells), dtype, len(cells))
    return np.fromiter(map(float, cells), np.float64, len(cells))


def _first_rounded_integer(plain: list[str], values: Array) -> int | None:
    if values.dtype.kind == "f":
        for index in np.flatnonzero(np.abs(values) >= 2.0**53).tolist():
            cell = plain[index].strip()
            # Not int(), which has a limit on digits.
            if cell.lstrip("+-").isdigit() and Decimal(cell) != float(values[index]):
                return int(index)
    return None


def _decimal_mark(
    cells: list[str], tidy: list[str], place: Callable[[int], str], presumed: str | None
) -> str:
    def quote(index: int) -> str:
        return f"{place(index)}: {cells[index].strip()[:40]!r}"

    proofs: dict[str, int] = {}
    doubts: dict[str, int] = {}
    for index, cell in enumerate(tidy):
        if cell in _WORDS:
            continue
        marks = [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(cell)]
        if not marks:
            raise FileFormatError(f"{quote(index)} is not a number. Correct or remove it.")
        if len(marks) == 1:
            proofs.setdefault(marks[0], index)
        elif "," in cell or "." in cell:
            doubts.setdefault("," if "," in cell else ".", index)
    if len(proofs) == 2:
        raise FileFormatError(
            f"{quote(proofs[','])} has a decimal comma, but {quote(proofs['.'])} has a decimal "
            "point. Use one of them throughout."
        )
    if proofs:
        return next(iter(proofs))
    doubts.pop(presumed or "", None)
    if doubts:
        raise FileFormatError(
            f"{quote(min(doubts.values()))} may have a decimal mark or a thousands separator, and "
            "no other number settles which. Save the file with commas between columns, decimal "
            "points and no thousands separators."
        )
    return "."


def spell(x: Array, progress: raw.Progress) -> Iterator[str]:
    """Each element in C order, in the fewest digits that read back as the same float64."""
    if x.dtype.kind == "c" or _dtypes.is_extended(x.dtype):
        raise InvalidTypeError(f"a text file cannot hold {x.dtype}. Save it as .npy.")
    is_float = _dtypes.kind(x.dtype) == "f"
    for block in raw.blocks(x, _dtypes.FLOAT64 if is_float else _dtypes.native(x.dtype)):
        spelled = map(repr, block.tolist())
        yield from map(str.lower, spelled) if x.dtype.kind == "b" else spelled
        progress(block.size)
