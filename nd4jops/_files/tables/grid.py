"""Delimited text as rows of cells. A cell is two offsets, so that none needs a Python object."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError

# The space tells a comment from a spreadsheet's "#N/A" or "#DIV/0!".
COMMENT = re.compile(r"\s*#+(\s|$)")
_BREAK, _QUOTE, _SPACE, _TAB, _HASH = b'\n" \t#'
_MOST_BLOCKS_IN_A_CELL = 8


class Grid:
    """The whole rows of a block of lines. A row whose quote is still open is left in `rest`."""

    def __init__(self, text: str, separator: str, first_line: int) -> None:
        self.data = data = (text.replace("\t", " ") if separator == " " else text).encode()
        codes = np.frombuffer(data, np.uint8)
        ends = _ends_of_cells(data, separator.encode())
        (last,) = (codes[ends] == _BREAK).nonzero()
        ends = ends[: last[-1] + 1 if len(last) else 0]
        starts = np.concatenate([[0], ends + 1])
        starts, length = starts[:-1], starts[-1]
        self.rest = data[length:].decode()
        lines = np.arange(len(last) + 1)
        if b'"' in data and data.count(b"\n", 0, length) > len(last):
            lines[1:] = np.searchsorted((codes == _BREAK).nonzero()[0], ends[last]) + 1
        #: Where each row starts, and then the next line.
        self.lines = lines + first_line
        if separator == " ":
            starts, ends, last = _without_runs(starts, ends, last)
        elif b" " in data or (separator != "\t" and b"\t" in data):
            _strip(starts, ends, (codes == _SPACE) | ((codes == _TAB) & (separator != "\t")))
        #: For each row, how many cells it has, and which is its first.
        self.counts = np.diff(last, prepend=-1)
        self.firsts = last + 1 - self.counts
        #: The rows that are written as comments.
        self.comments: list[int] = []
        for row in (codes[starts[self.firsts]] == _HASH).nonzero()[0] if b"#" in data else ():
            if COMMENT.match(data[starts[self.firsts[row]] : ends[last[row]]].decode()):
                self.comments.append(row)
        if b'"' in data:
            is_quoted = (
                (codes[starts] == _QUOTE) & (codes[ends - 1] == _QUOTE) & (ends > starts + 1)
            )
            starts, ends = starts + is_quoted, ends - is_quoted
        self.starts, self.ends = starts, ends
        #: Each row's length without the empty cells at its end.
        self.used = self.counts
        if not (is_filled := ends > starts)[last].all():
            reach = np.maximum.accumulate(np.arange(1, len(ends) + 1) * is_filled)
            self.used = np.maximum(reach[last] - self.firsts, 0)
            if b'"' in data:  # pandas writes a lone NaN as a pair of quotes.
                self.used[(self.counts == 1) & is_quoted[last]] = 1

    def cells(self, row: int) -> list[str]:
        span = slice(self.firsts[row], self.firsts[row] + self.counts[row])
        bounds = zip(self.starts[span].tolist(), self.ends[span].tolist(), strict=True)
        data = self.data
        cells = (
            data[a:b].replace(b'""', b'"') if data[a - 1] == _QUOTE else data[a:b]
            for a, b in bounds
        )
        return [cell.decode().strip() for cell in cells]

    def is_quoted(self, row: int, column: int) -> bool:
        return self.data[int(self.starts[self.firsts[row] + column]) - 1] == _QUOTE

    def bounds(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """The offsets of these cells, as two matrices. Beyond a row's end, cells are empty."""
        firsts, counts = self.firsts[rows, None], self.counts[rows, None]
        if (counts > columns[-1]).all():
            if len(rows) * len(columns) == len(self.starts):
                return self.starts.reshape(len(rows), -1), self.ends.reshape(len(rows), -1)
            cells = firsts + columns
            return self.starts[cells], self.ends[cells]
        cells = firsts + np.minimum(columns, counts - 1)
        return np.where(columns < counts, self.starts[cells], self.ends[cells]), self.ends[cells]


def split(blocks: Iterable[str], separator: str) -> Iterator[Grid]:
    rest, line, waited = "", 1, 0
    for text in blocks:
        grid = Grid(rest + text, separator, line)
        rest, line = grid.rest, grid.lines[-1]
        waited = 0 if len(grid.counts) else waited + 1
        if waited > _MOST_BLOCKS_IN_A_CELL:
            break
        yield grid
    if rest:
        raise FileFormatError(f"line {line} has a quote that never closes. Is it cut off?")


def _ends_of_cells(data: bytes, separator: bytes) -> Array:
    """The separators and line breaks that lie outside quotes."""
    codes = np.frombuffer(data, np.uint8)
    is_end = (codes == _BREAK) | (codes == ord(separator))
    if b'"' not in data:
        return np.flatnonzero(is_end)
    is_quote = codes == _QUOTE
    before = is_quote.nonzero()[0][::2] - 1
    if not (is_end[before] | is_quote[before]).all() or (b"#" in data and b"# " in data):
        is_quote = np.frombuffer(_without_strays(data, separator), np.uint8) == _QUOTE
    (marks,) = (is_end | is_quote).nonzero()
    toggles = is_quote[marks]
    return np.compress(~(np.logical_xor.accumulate(toggles) | toggles), marks)


def _without_strays(data: bytes, separator: bytes) -> bytes:
    """Hide the quotes that enclose no cell, as in 5" pipe, or that a comment leaves open."""
    padding = b"" if separator == b" " else b" *+"
    cell = rb'(?<![^%b\n])%b"(?:[^"]++|"")*+"?' % (re.escape(separator), padding)

    def hidden(found: re.Match[bytes]) -> bytes:
        return found[0] if found[1] or found[0].count(b'"') % 2 == 0 else b"_" * len(found[0])

    return re.sub(rb'(?m)(%b)|^#++ .*|"' % cell, hidden, data)


def _without_runs(starts: Array, ends: Array, last: Array) -> tuple[Array, Array, Array]:
    """A run of spaces is one separator. A blank line keeps its one empty cell."""
    is_kept = ends > starts
    counts = np.diff(np.cumsum(is_kept)[last], prepend=0)
    is_kept[last[counts == 0]] = True
    return starts[is_kept], ends[is_kept], np.cumsum(np.maximum(counts, 1)) - 1


def _strip(starts: Array, ends: Array, is_padding: Array) -> None:
    left, right = is_padding[starts], is_padding[ends - 1]
    if left.any() or right.any():
        (edges,) = np.diff(is_padding, prepend=False).nonzero()
        starts[left] = edges[np.searchsorted(edges, starts[left], "right")]
        right &= ends > starts
        ends[right] = edges[np.searchsorted(edges, ends[right]) - 1]
