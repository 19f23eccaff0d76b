"""Blocks of plain rows, read by Apache Arrow's CSV parser.

NumPy's reader takes four times as long as pandas on decimals. arro3 is Arrow's parser in a sixth
of PyArrow's size. Whatever it declines is read cell by cell, which also words the errors.
"""

import functools
import io
import re

import numpy as np
from arro3.core import DataType, Field, Schema
from arro3.io import read_csv

from nd4jops._dtypes import Array, DType
from nd4jops._files import numerals, rows
from nd4jops._files.gathering import Block
from nd4jops._files.layout import Layout

_TYPES = {
    "b": DataType.bool(),
    "i": DataType.int64(),
    "u": DataType.uint64(),
    "f": DataType.float64(),
}
_MISSING = (b"#N/A", b"N/A", b"<NA>", b"NA", b"null", b"NULL", b"None")
# arro3 cannot hand nulls to NumPy, so empty cells get a NaN, in a spelling that no program uses.
_FILLER = b"nAn"
# With a mark that is not known yet, no number may have one.
_MARKS = {",": bytes.maketrans(b",.", b".,"), None: bytes.maketrans(b",.", b"??")}
_DIGITS = bytes(48 if chr(n) in "0123456789" else n if chr(n) == "." else 32 for n in range(256))


def read(
    text: str,
    first_line: int,
    rows_above: int,
    layout: Layout,
    notation: numerals.Notation,
    dtype: DType,
) -> Block | None:
    """The block in the type of the rows above it, or None if it needs a closer look."""
    separator, cells = layout.separator.encode(), len(layout.body[0].cells)
    # A NUL in a cell that arro3 refuses would abort the process.
    if "\0" in text or ('"' in text and text.count('"') % 2) or rows.has_comment(text):
        return None
    if separator == b"," and notation.mark == ",":
        return None
    content = _respelled(text, separator, cells)
    mark = notation.mark or ("." if notation.presumes_point else None)
    if mark != ".":
        content = content.translate(_MARKS[mark])
    content, lengths = _filled(content, separator)
    (filled,) = lengths.nonzero()
    if not 0 < len(filled) * cells <= len(content):
        return None
    values = _parse(content, len(filled), rows_above, layout, dtype)
    if values is None or (notation.long_integer is None and _has_long_integer(content, values)):
        return None
    if dtype.kind == "f":
        notation.mark = mark
    is_hollow = lengths[filled] < cells
    lines, blank = first_line + filled, first_line + np.flatnonzero(lengths == 0)
    if is_hollow.any():
        return Block(values[~is_hollow], lines[~is_hollow], lines[is_hollow], blank)
    return Block(values, lines, lines[:0], blank)


def _respelled(text: str, separator: bytes, cells: int) -> bytes:
    """Without padding, with NaN as Arrow spells it, and with a line break at each end."""
    content = b"\n" + text.removesuffix("\n").encode() + b"\n"
    if separator == b" ":
        content = content.replace(b"\t", b" ")
    for end in (separator, b"\n") if _is_padded(content, separator) else ():
        for padded in (end + b" ", b" " + end):
            while padded in content:
                content = content.replace(padded, end)
    for word in _MISSING:
        # A single byte is found far sooner than a word.
        if all(letter in content for letter in word):
            content = content.replace(word, b"NaN")
    if b'"' in content:
        ends = re.escape(separator) + b"\n"
        quotes = b'""(?<=[%b]"")(?=[%b])' % (ends, ends)
        content = re.sub(quotes, b"NaN" if cells == 1 else b"", content)
    return content


def _is_padded(content: bytes, separator: bytes) -> bool:
    if b" " not in content:
        return False
    codes = np.frombuffer(content, np.uint8)
    is_space, is_end = codes == ord(" "), (codes == ord("\n")) | (codes == ord(separator))
    return bool((is_space[1:] & is_end[:-1]).any() or (is_space[:-1] & is_end[1:]).any())


def _filled(content: bytes, separator: bytes) -> tuple[bytes, Array]:
    """The content with a filler in each empty cell, and the lengths that its lines had."""
    codes = np.frombuffer(content, np.uint8)
    is_break = codes == ord("\n")
    is_end = is_break | (codes == ord(separator))
    gaps = np.flatnonzero(is_end[:-1] & is_end[1:] & ~(is_break[:-1] & is_break[1:])) + 1
    if gaps.size:
        fillers = np.frombuffer(_FILLER * gaps.size, np.uint8)
        content = np.insert(codes, gaps.repeat(len(_FILLER)), fillers).tobytes()
    return content, np.diff(np.flatnonzero(is_break)) - 1


@functools.lru_cache(maxsize=1)
def _schema(
    first_row: tuple[str, ...], columns: tuple[int, ...], counter: int | None, kind: str
) -> Schema:
    types = [DataType.string()] * len(first_row)
    for column in columns:
        types[column] = _TYPES["b" if numerals.is_boolean(first_row[column]) else kind]
    if counter is not None:
        types[counter] = DataType.int64()
    return Schema([Field("", each) for each in types])


def _parse(
    content: bytes, count: int, rows_above: int, layout: Layout, dtype: DType
) -> Array | None:
    first = layout.body[0].cells
    schema = _schema(tuple(first), tuple(layout.columns), layout.counter, dtype.kind)
    try:
        batch = read_csv(
            io.BytesIO(content), schema, batch_size=count, delimiter=layout.separator
        ).read_next_batch()
    except Exception:  # arro3 raises no narrower class.
        return None
    # With line breaks inside quotes, rows and lines would not match.
    if batch.num_rows != count:
        return None
    columns = batch.columns
    for column in (*layout.margin, *range(layout.width, len(first))):
        if set(columns[column].to_pylist()) != {_FILLER.decode()}:
            return None
    if any(columns[column].null_count for column in layout.columns):
        return None
    if layout.counter is not None and not np.array_equal(
        columns[layout.counter].to_numpy(), layout.row_numbers(rows_above, count)
    ):
        return None
    return np.array([columns[column].to_numpy() for column in layout.columns], dtype).T


def _has_long_integer(content: bytes, values: Array) -> bool:
    return bool(numerals.is_long(values).any()) and b" " + b"0" * 16 in content.translate(_DIGITS)
