"""Many cells at once. Arrow's cast reads the plain numbers, and `numerals` whatever it declines.

All of a block's cells are one array, so a wide table costs no more than a narrow one. nanoarrow
wraps the text without a copy, and arro3 has Arrow's kernel in a sixteenth of PyArrow's size.
"""

from collections.abc import Iterator

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._files import numerals

# Below this, Python reads the cells sooner than Arrow is handed them.
_SHORTEST_FOR_ARROW = 1 << 12
_MOST_WORDS = _MOST_GROUPS = 8
_TO_POINT = {",": bytes.maketrans(b",.", b".,"), "": bytes.maketrans(b",.", b"??")}


def read(
    data: bytes, starts: Array, ends: Array, notation: numerals.Notation, place: numerals.Place
) -> Array:
    """What `notation.parse` gives for these cells, which are in order and not empty."""

    def parse(at: Array) -> Array:
        bounds = zip(starts[at].tolist(), ends[at].tolist(), strict=True)
        return notation.parse([data[a:b].decode() for a, b in bounds], lambda n: place(at[n]))

    if len(data) < _SHORTEST_FOR_ARROW or not len(starts):
        return parse(np.arange(len(starts)))
    pieces, is_open = [], np.ones(len(starts), bool)
    for cells in _repeated_words(data, starts, ends):
        pieces.append((cells, parse(cells[:1])))
        is_open[cells] = False
    plain = data if notation.plain_mark == "." else data.translate(_TO_POINT[notation.plain_mark])
    text = plain, starts, ends
    step = len(starts) // 32 + 1
    some = b"".join(
        plain[a:b] for a, b in zip(starts[::step].tolist(), ends[::step].tolist(), strict=True)
    )
    if notation.is_settled and (signs := [sign for sign in b", '" if sign in some]):
        text = _ungrouped(*text, signs[0])
    values, is_read = _plain_numbers(*text, is_open)
    if not notation.long_integer:
        is_read[_may_be_rounded(*text, values)] = False
    if len(odd := np.flatnonzero(is_open & ~is_read)):
        pieces.append((odd, parse(odd)))
    if pieces:
        values[odd] = 0
        parts = [piece for _, piece in pieces] + [values] * bool(is_read.any())
        values = values.astype(numerals.common_type(parts), copy=False)
    for cells, piece in pieces:
        values[cells] = piece
    return values


def natural_numbers(data: bytes, starts: Array, ends: Array) -> Array:
    """The cells as integers, with -1 for any other."""
    if len(data) < _SHORTEST_FOR_ARROW:
        cells = (data[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True))
        return np.array([int(cell) if cell.isdigit() and len(cell) < 19 else -1 for cell in cells])
    values, is_read = cast(data, starts, ends, "int64")
    return np.where(is_read, values, -1)


def _repeated_words(data: bytes, starts: Array, ends: Array) -> Iterator[Array]:
    """The cells that have the same short word, so that a million NAs are read once."""
    codes = np.frombuffer(data, np.uint8)
    (cells,) = (codes.take(ends - 1) > ord("9")).nonzero()
    for _ in range(_MOST_WORDS):
        word = data[starts[cells[0]] : ends[cells[0]]] if len(cells) else b""
        if not (0 < len(word) < 10 and numerals.is_word(word.decode())):
            return
        where = starts.take(cells)
        is_same = ends.take(cells) - where == len(word)
        for offset, code in enumerate(word):
            is_same &= codes[offset:].take(where, mode="clip") == code
        yield cells[is_same]
        cells = cells[~is_same]


def _ungrouped(data: bytes, starts: Array, ends: Array, sign: int) -> tuple[bytes, Array, Array]:
    """Without this sign, where it stands between thousands."""
    codes = np.frombuffer(marked := bytearray(data + bytes(4)), np.uint8)
    is_digit = codes - ord("0") < 10
    is_sign = codes == sign
    is_sign[:-4] &= is_digit[1:-3] & is_digit[2:-2] & is_digit[3:-1] & ~is_digit[4:]
    at = starts + (codes.take(starts) == ord("-"))
    is_live = codes.take(at) - ord("1") < 9
    at += 1 + (is_digit[1:-1].view("u1") + (is_digit[1:-1] & is_digit[2:])).take(at)
    counts = np.zeros(len(starts), np.int64)
    for _ in range(_MOST_GROUPS):
        is_live &= is_sign.take(at, mode="clip") & (at < ends)
        if not is_live.any():
            break
        codes[np.compress(is_live, at)] = 0xFF  # Which UTF-8 never has.
        counts += is_live
        at += 4 * is_live
    removed = np.cumsum(counts)
    return bytes(marked).replace(b"\xff", b""), starts - removed + counts, ends - removed


def _plain_numbers(data: bytes, starts: Array, ends: Array, is_open: Array) -> tuple[Array, Array]:
    """As integers, unless one of them is written as a float."""
    first = is_open.argmax()
    if b"." in data[starts[first] : ends[first]]:
        return cast(data, starts, ends, "float64", is_open)
    values, is_read = cast(data, starts, ends, "int64", is_open)
    if (is_left := is_open & ~is_read).any():
        floats, is_float = cast(data, starts, ends, "float64", is_open)
        if (is_float & is_left & ~numerals.is_long(floats)).any():
            return floats, is_float
    return values, is_read


def _may_be_rounded(data: bytes, starts: Array, ends: Array, values: Array) -> Array:
    """Cells among which is the first integer that float64 would change."""
    long = np.flatnonzero(numerals.is_long(values))
    if values.dtype.kind == "i":
        sizes = np.abs(values[long]).astype(np.uint64)
        return np.compress(sizes.astype(float).astype(np.uint64) != sizes, long)[:1]
    # Not those that are short, or start as 1.5e20 does.
    long = long[ends[long] > starts[long] + 15]
    is_point = np.frombuffer(data, np.uint8)[starts[long, None] + [1, 2]] == ord(".")
    return np.compress(~is_point.any(axis=1), long)


def cast(
    data: bytes, starts: Array, ends: Array, dtype: str, is_open: Array | None = None
) -> tuple[Array, Array]:
    """The values of the open cells, and which have one. The others are 0."""
    import nanoarrow
    from arro3 import core

    is_open = ends > starts if is_open is None else is_open
    # Arrow's strings are adjacent, so the text between two cells is passed as a null.
    offsets = np.empty(2 * len(starts), np.int64)
    offsets[::2], offsets[1::2], length = starts, ends, len(offsets) - 1
    buffers = [np.packbits(is_open.astype("<u2").view(np.uint8), bitorder="little"), offsets, data]
    text = nanoarrow.c_array_from_buffers(nanoarrow.large_string(), length, buffers)
    converted = core.Array.from_arrow(text).cast(getattr(core.DataType, dtype)())
    bits, values = nanoarrow.c_array(converted).view().buffers
    flags = np.unpackbits(np.frombuffer(bits, np.uint8), bitorder="little").view("<u2")
    is_read = flags[: len(starts)] & 1 > 0 if converted.null_count else is_open.copy()
    return np.frombuffer(values, dtype, length)[::2].copy(), is_read
