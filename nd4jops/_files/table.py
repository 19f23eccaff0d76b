"""Delimited text. A sample shows how it is laid out, and the rest is read a block at a time."""

import itertools
from collections.abc import Iterator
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
    below = [row for row in first_rows if row.line > layout.heading_end]
    table = Gathered(_by_cell(below, layout, notation), layout, wanted)
    # Arrow spends some microseconds on each column of a block, so a wide table gets longer ones.
    joined = min(1 + layout.width // 64, 8)
    while text := "".join(itertools.islice(rest, joined)):
        from nd4jops._files import arrow_csv  # A small file never needs it.

        if block := arrow_csv.read(text, line, table.count, layout, notation, table.dtype):
            line += len(block.lines) + len(block.hollow) + len(block.blank)
        else:
            more, line = rows.split(text, line, separator, rest)
            layout.require_fit([row for row in more if not row.is_empty], table.count)
            block = _by_cell(more, layout, notation)
        table.add(block)
    values = table.finish(label)
    notation.warn_of_rounding(values, label)
    if layout.caveat:
        warn(f"{label}, {layout.caveat}")
    if len(layout.columns) == 1:
        return "text, one column", values
    title = f"text, separated by {rows.SEPARATORS[separator]}"
    return title, values.reshape(-1, len(layout.columns))


def _by_cell(some: list[rows.Row], layout: Layout, notation: numerals.Notation) -> Block:
    """Rows in any notation, or the error that names the cell."""
    filled, columns = [row for row in some if not row.is_empty], layout.columns

    def place(index: int) -> str:
        row, column = divmod(index, len(columns))
        return f"line {filled[row].line}, column {columns[column] + 1}"

    values = notation.parse([row.cells[column] for row in filled for column in columns], place)
    return Block(
        values.reshape(-1, len(columns)),
        np.array([row.line for row in filled], int),
        np.array([row.line for row in some if len(row.cells) > 1 and row.is_empty], int),
        np.array([row.line for row in some if len(row.cells) < 2 and row.is_empty], int),
    )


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
