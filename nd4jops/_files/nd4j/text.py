"""The format of `Nd4j.writeTxt`: nearly JSON, with a shape and the values in C order."""

import itertools
import math
import re
from typing import IO

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError, InvalidValueError
from nd4jops._files import numerals, raw

_SHAPE = re.compile(r'"shape"\s*:\s*\[([^\[\]]*)\]')
_DATA = re.compile(r'"data"\s*:([^"}]*)')
_LEGACY_KEY = re.compile(r'"(filefrom|ordering):"')
_VALUE = re.compile(r"[^\s\[\],;|]+")
# The old versions put spaces around a separator, so a comma between digits is part of a number.
_LEGACY_VALUE = re.compile(r"[^\s\[\],;|]+(?:[,\xa0\u202f]\d[^\s\[\],;|]*)*")
_ROW = re.compile(r"\[([^\[\]]*)\]")
# Java 8 writes NaN as this character.
_JAVA_8_NAN = "\N{REPLACEMENT CHARACTER}"


def recognises(text: str) -> bool:
    return re.match(r"\s*\{", text) is not None


def read(text: str) -> tuple[str, Array]:
    def line(position: int) -> str:
        return "line " + str(text.count("\n", 0, position) + 1)

    if not text.rstrip().endswith("}"):
        raise FileFormatError(f"{line(len(text))}: the closing brace is missing. Is it cut off?")
    shapes, bodies = list(_SHAPE.finditer(text)), list(_DATA.finditer(text))
    if len(shapes) != 1 or len(bodies) != 1:
        raise FileFormatError(
            'it starts with "{", but has not one "shape" and one "data" as ND4J\'s text files do.'
        )
    extents = shapes[0][1].replace(",", " ").split()
    if not all(re.fullmatch(r"[0-9]{1,18}", extent) for extent in extents):
        raise FileFormatError(f"{line(shapes[0].start())}: the shape is not a list of lengths.")
    shape = tuple(map(int, extents))
    raw.require_shape(shape)

    is_legacy = _LEGACY_KEY.search(text) is not None
    value = _LEGACY_VALUE if is_legacy else _VALUE
    start, body = bodies[0].start(1), bodies[0][1].replace(_JAVA_8_NAN, "NaN")
    text = text[:start] + body

    def place(index: int) -> str:
        return line(next(itertools.islice(value.finditer(text, start), index, None)).start())

    cells = value.findall(body)
    if lost := [cells.index(mark) for mark in ("?", "-?") if mark in cells]:
        raise FileFormatError(
            f'{place(min(lost))}: Java wrote "?" for NaN or infinity, as its character set lacked '
            'the symbol. Replace it with "NaN" or "Infinity".'
        )
    if not shape and not cells and "[" in body:
        shape = (0,)  # Nd4j.empty()
    # A vector is written flat, whatever its shape. Otherwise each innermost list is one row.
    for row in _ROW.finditer(text, start) if shape and body.count("[") > 1 else ():
        if (found := len(value.findall(row[1]))) != shape[-1]:
            raise FileFormatError(
                f"{line(row.start())}: the row has a width of {found}, but the shape {list(shape)} "
                f"calls for {shape[-1]}."
            )
    if len(cells) != math.prod(shape):
        raise FileFormatError(
            f"{line(shapes[0].start())}: the shape {list(shape)} calls for {math.prod(shape):,} "
            f"values, but the file has {len(cells):,}."
        )
    title = "ND4J text (0.4.0 to 0.9)" if is_legacy else "ND4J text (1.0)"
    values = numerals.parse(cells, place)
    return title, values.reshape(shape)


def write(stream: IO[bytes], x: Array, version: str | None, progress: raw.Progress) -> None:
    """Write what every version's `readTxt` expects: five lines of header, then a row a line.

    With a version, refuse what its reader would misread.
    """
    if version is not None and x.dtype.kind == "b":
        x = x.view(np.uint8)  # ND4J reads "true" as 0.
    if version is not None and not x.size:
        raise InvalidValueError(f"ND4J {version} cannot read an empty array as text. Use .bin.")
    header = f'{{\n"filefrom": "dl4j",\n"ordering": "c",\n"shape":\t{list(x.shape)},\n"data":\n'
    stream.write(header.encode())
    if not x.size:
        stream.write(b"[]")
    # The list at each depth closes after a multiple of this many elements.
    periods = [math.prod(x.shape[axis:]) for axis in range(x.ndim)]
    gap = "[" * x.ndim
    for count, cell in enumerate(numerals.spell(x, progress), 1):
        if cell in numerals.JAVA_WORDS and version is not None:
            raise InvalidValueError(f"ND4J {version} cannot read {cell} from text. Use .bin.")
        if x.dtype.kind != "b":
            # Java's DecimalFormat stops reading at "e" and at "+".
            cell = numerals.JAVA_WORDS.get(cell) or cell.replace("e+", "e").upper()
        closed = 0 if periods and count % periods[-1] else sum(count % p == 0 for p in periods)
        stream.write(f"{gap}{cell}{']' * closed}".encode())
        gap = f",\n{' ' * (x.ndim - closed)}{'[' * closed}" if closed else ", "
    stream.write(b"\n}\n")
