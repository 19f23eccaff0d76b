"""Delimited text. A sample shows how it is laid out, and the rest is read a block at a time."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import IO

import numpy as np

from nd4jops import _text
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidValueError, warn
from nd4jops._files import numerals, raw, rows
from nd4jops._files.gathering import Block, Gathered
from nd4jops._files.layout import Layout, infer
from nd4jops._files.selection import Selection

_SAMPLE_LENGTH = 1 << 14
_FEWEST_ROWS = 3
_TOTAL = re.compile(r'(?i)[\s,;|"]*((?:grand )?totals?|sum):?[\s,;|"]')


def read(stream: IO[bytes], label: str, wanted: Selection) -> tuple[str, Array]:
    """The format and the values. While there is doubt, it starts again with a longer sample."""
    length = _SAMPLE_LENGTH
    while True:
        sample, rest = _sample(_text.blocks(stream), length)
        try:
            return _read(sample, rest, label, wanted)
        except numerals.Doubt:
            if rest is None:
                raise
        length = 3 * len(sample)


def _sample(blocks: Iterator[str], length: int) -> tuple[str, Iterator[str] | None]:
    """Whole lines from the start, and the blocks that follow them if there are any."""
    text = ""
    for block in blocks:
        text += block
        if 0 < (end := text.find("\n", length) + 1) < len(text):
            return text[:end], itertools.chain([text[end:]], blocks)
    return text, None


def _read(
    sample: str, blocks: Iterator[str] | None, label: str, wanted: Selection
) -> tuple[str, Array]:
    rest = blocks or iter(())
    separator = rows.choose_separator(sample)
    first_rows, line = rows.split(sample, 1, separator, rest)
    layout = infer([row for row in first_rows if not row.is_empty], separator, wanted)
    if blocks and len(layout.body) < _FEWEST_ROWS:
        raise numerals.Doubt("the sample has too few rows to judge by.")
    notation = numerals.Notation(layout.presumes_point)
    # The chosen columns come first, so that only doubt in them leaves the mark to the others.
    for columns in (layout.columns, layout.witnesses):
        notation.prove(*_cells(layout.body, columns))
    below = [row for row in first_rows if row.line > layout.heading_end]
    table = Gathered(_by_cell(below, layout, notation), layout, wanted)
    last_row, hidden = _last_row(sample, separator), _rows_as_comments(sample, layout)
    for text in _joined(rest, layout.width):
        from nd4jops._files import arrow_csv  # A small file never needs it.

        if block := arrow_csv.read(text, line, table.count, layout, notation, table.dtype):
            line += len(block.lines) + len(block.hollow) + len(block.blank)
        else:
            more, line = rows.split(text, line, separator, rest)
            layout.require_fit([row for row in more if not row.is_empty], table.count)
            block = _by_cell(more, layout, notation)
            hidden = hidden or _rows_as_comments(text, layout)
        table.add(block)
        last_row = _last_row(text, separator) if len(block.lines) else last_row
        del block, text  # Before the next ones are made.
    values = table.finish(label)
    notation.warn_of_rounding(values, label)
    if layout.caveat:
        warn(f"{label}, {layout.caveat}")
    if hidden:
        warn(
            f"{label}: {hidden[0]!r} and any lines like it are skipped as comments, which shifts "
            "the rows below. If such a line is a row, put its label in quotes."
        )
    if total := _TOTAL.match(last_row):
        warn(
            f"{label}, line {table.last_line} is labelled {total[1]!r}, but it is read as data. If "
            "it sums up the other rows, remove it."
        )
    if len(layout.columns) == 1:
        return "text, one column", values
    title = f"text, separated by {rows.SEPARATORS[separator]}"
    return title, values.reshape(-1, len(layout.columns))


def _joined(blocks: Iterator[str], width: int) -> Iterator[str]:
    """Arrow spends some microseconds on each column of a block, so a wide table gets longer ones.

    They take more memory, so they grow only as the file proves to be long.
    """
    for turn in itertools.count():
        count = min(1 + width // 64, max(4, turn // 6))
        if not (taken := list(itertools.islice(blocks, count))):
            return
        taken[:] = ["".join(taken)]
        yield taken.pop()  # This frame then holds none of the text.


def _rows_as_comments(text: str, layout: Layout) -> list[str]:
    """The comments that could as well be rows, with a label such as "# of items"."""
    if 0 in layout.columns or 0 in layout.margin or layout.counter == 0:
        return []

    def fits(cells: list[str]) -> bool:
        return len(cells) == len(layout.body[0].cells) and all(
            numerals.is_number(cells[column]) for column in layout.columns
        )

    return [line for line in rows.comments(text) if fits(line.split(layout.separator))]


def _last_row(text: str, separator: str) -> str:
    text = text.rstrip(f" \n{separator}")
    return text[text.rfind("\n") + 1 :]


def _by_cell(some: list[rows.Row], layout: Layout, notation: numerals.Notation) -> Block:
    """Rows in any notation, or the error that names the cell."""
    filled = [row for row in some if not row.is_empty]
    values = notation.parse(*_cells(filled, layout.columns))
    return Block(
        values.reshape(-1, len(layout.columns)),
        np.array([row.line for row in filled], int),
        np.array([row.line for row in some if len(row.cells) > 1 and row.is_empty], int),
        np.array([row.line for row in some if len(row.cells) < 2 and row.is_empty], int),
    )


def _cells(some: list[rows.Row], columns: Sequence[int]) -> tuple[list[str], Callable[[int], str]]:
    """The cells of these columns, row by row, and a function that says where one is."""

    def place(index: int) -> str:
        row, column = divmod(index, len(columns))
        return f"line {some[row].line}, column {columns[column] + 1}"

    return [row.cells[column] for row in some for column in columns], place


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
