"""Delimited text as rows of cells. A cell is two offsets, so that none needs a Python object."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError

# The space tells a comment from a spreadsheet's "#N/A" or "#DIV/0!".
COMMENT = re.compile(r"\s*#+(\s|$)")
_BREAK, _QUOTE, _SPACE, _HASH = b'\n" #'
_MOST_BLOCKS_IN_A_CELL = 8


class Grid:
    """The whole rows of a block of lines. A row whose quote is still open is left in `rest`."""

    def __init__(self, text: str, separator: str, first_line: int) -> None:
        self.data = data = (text if separator == "\t" else text.replace("\t", " ")).encode()
        codes = np.frombuffer(data, np.uint8)
        is_break = codes == _BREAK
        is_end = is_break | (codes == ord(separator))
        if has_quotes := b'"' in data:
            _unmark_quoted(is_end, data, separator.encode())
        (ends,) = is_end.nonzero()
        (last,) = is_break.take(ends).nonzero()
        ends = ends[: last[-1] + 1 if len(last) else 0]
        starts = np.zeros(len(ends) + 1, ends.dtype)
        np.add(ends, 1, out=starts[1:])
        starts, self.rest = starts[:-1], data[starts[-1] :].decode()
        #: Where each row starts, and then the next line.
        self.lines = np.arange(first_line, first_line + len(last) + 1)
        if has_quotes and np.count_nonzero(is_break) > len(last):
            self.lines[1:] = np.searchsorted(is_break.nonzero()[0], ends[last]) + first_line + 1
        if separator == " ":
            starts, ends, last = _without_runs(starts, ends, last)
        elif b" " in data:
            _strip(starts, ends, codes == _SPACE, is_end)
        #: For each row, which is its first cell, and how many it has.
        self.firsts = np.concatenate([[0], last + 1])[:-1]
        self.counts = last + 1 - self.firsts
        hashes = (codes[starts[self.firsts]] == _HASH).nonzero()[0] if b"#" in data else ()
        lines = ((n, data[starts[self.firsts[n]] : ends[last[n]]]) for n in hashes)
        self.comments = [n for n, line in lines if COMMENT.match(line.decode())]
        is_short = (ends == starts).take(last)
        if has_quotes:
            is_quoted = (codes.take(starts) == _QUOTE) & (codes.take(ends - 1) == _QUOTE)
            starts += is_quoted
            ends -= is_quoted & (ends > starts)
            # pandas writes a lone NaN as a pair of quotes, so that row is not empty.
            is_short |= (ends == starts).take(last) & (self.counts > 1)
        self.starts, self.ends = starts, ends
        #: Each row's length without the empty cells at its end.
        self.used = self.counts.copy()
        if len(short := is_short.nonzero()[0]):
            filled = np.concatenate([[-1], (ends > starts).nonzero()[0]])
            reach = filled[np.searchsorted(filled, last[short]) - 1] + 1
            self.used[short] = np.maximum(reach - self.firsts[short], 0)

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
        if len(rows) == len(self.counts) and columns[-1] < self.counts.min() == self.counts.max():
            starts, ends = self.starts.reshape(len(rows), -1), self.ends.reshape(len(rows), -1)
            is_span = columns[-1] - columns[0] < len(columns)
            chosen = slice(columns[0], columns[-1] + 1) if is_span else columns
            return starts[:, chosen], ends[:, chosen]
        firsts, counts = self.firsts[rows, None], self.counts[rows, None]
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


def _unmark_quoted(is_end: Array, data: bytes, separator: bytes) -> None:
    """Separators and line breaks inside quotes end no cell."""
    is_quote = np.frombuffer(data, np.uint8) == _QUOTE
    is_inside = _running_parity(is_quote)
    is_stray = (is_quote & is_inside)[1:] & ~(is_end | is_quote)[:-1]
    if is_stray.any() or (b"#" in data and b"# " in data):
        is_inside = _running_parity(np.frombuffer(_without_strays(data, separator), "u1") == _QUOTE)
    is_end &= ~is_inside


def _running_parity(flags: Array) -> Array:
    """`logical_xor.accumulate`, 64 flags at a time."""
    packed = np.packbits(flags, bitorder="little")
    words = np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")
    for shift in (1, 2, 4, 8, 16, 32):
        words ^= words << shift
    words[1:] ^= -np.bitwise_xor.accumulate(words[:-1] >> 63)
    return np.unpackbits(words.view(np.uint8), count=len(flags), bitorder="little").view(bool)


def _without_strays(data: bytes, separator: bytes) -> bytes:
    """Hide the quotes that enclose no cell, as in 5" pipe, or that a comment leaves open."""
    padding = b"" if separator == b" " else b" *+"
    cell = rb'(?<![^%b\n])%b"(?:[^"]++|"")*+"?' % (re.escape(separator), padding)

    def hidden(found: re.Match[bytes]) -> bytes:
        return found[0] if found[1] or found[0].count(b'"') % 2 == 0 else b"_" * len(found[0])

    return re.sub(rb'(?m)(%b)|^#++ .*|"' % cell, hidden, data)


def _without_runs(starts: Array, ends: Array, last: Array) -> tuple[Array, Array, Array]:
    """A run of spaces is one separator. A blank line keeps its one empty cell."""
    if (is_kept := ends > starts).all():
        return starts, ends, last
    counts = np.diff(np.cumsum(is_kept)[last], prepend=0)
    is_kept[last[counts == 0]] = True
    (kept,) = is_kept.nonzero()
    return starts.take(kept), ends.take(kept), np.cumsum(np.maximum(counts, 1)) - 1


def _strip(starts: Array, ends: Array, is_padding: Array, is_end: Array) -> None:
    if (
        is_padding[0]
        or (is_padding[1:] & is_end[:-1]).any()
        or (is_padding[:-1] & is_end[1:]).any()
    ):
        (edges,) = np.diff(is_padding, prepend=False).nonzero()
        left = is_padding.take(starts)
        starts[left] = edges[np.searchsorted(edges, starts[left], "right")]
        right = is_padding.take(ends - 1) & (ends > starts)
        ends[right] = edges[np.searchsorted(edges, ends[right]) - 1]
