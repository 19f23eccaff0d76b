"""Many cells at once. Arrow's cast reads the plain numbers, and `numerals` whatever it declines.

All of a block's cells are one array, so a wide table costs no more than a narrow one. nanoarrow
wraps the text without a copy, and arro3 has Arrow's kernel in a sixteenth of PyArrow's size.
"""

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._files import numerals

# A small file is read sooner than the libraries are imported.
_FEWEST_FOR_ARROW = 1000
_TO_POINT = {",": bytes.maketrans(b",.", b".?"), "": bytes.maketrans(b",.", b"??")}


def read(
    data: bytes, starts: Array, ends: Array, notation: numerals.Notation, place: numerals.Place
) -> Array:
    """What `notation.parse` gives for these cells, which are in order and not empty."""

    def parse(at: Array) -> Array:
        bounds = zip(starts[at].tolist(), ends[at].tolist(), strict=True)
        return notation.parse([data[a:b].decode() for a, b in bounds], lambda n: place(at[n]))

    if len(starts) < _FEWEST_FOR_ARROW:
        return parse(np.arange(len(starts)))
    plain = data if notation.plain_mark == "." else data.translate(_TO_POINT[notation.plain_mark])
    codes = np.frombuffer(plain, np.uint8)
    has_point = any(b"." in plain[a:b] for a, b in zip(starts[:20], ends[:20], strict=True))
    values, is_read = cast(plain, starts, ends, "float64" if has_point else "int64")
    # A word such as NA needs no second cast.
    if not has_point and (codes[ends[~is_read] - 1] <= ord("9")).any():
        floats, is_float = cast(plain, starts, ends, "float64")
        if (is_float & ~is_read & ~numerals.is_long(floats)).any():
            values, is_read = floats, is_float
    # `notation` must see the first integer that float64 would change.
    (large,) = numerals.is_long(values).nonzero()
    if values.dtype.kind == "f":
        large = large[ends[large] > starts[large] + 15]
        is_read[large] &= (codes[starts[large, None] + [1, 2]] == ord(".")).any(axis=1)
    elif not notation.long_integer:
        sizes = np.abs(values[large]).astype(np.uint64)
        is_read[large[sizes.astype(float).astype(np.uint64) != sizes][:1]] = False
    (odd,) = (~is_read).nonzero()
    if not len(odd):
        return values
    twins = _first_twins(data, starts[odd], ends[odd])
    is_first = twins == np.arange(len(odd))
    others = parse(odd[is_first])
    values = values.astype(numerals.common_type([values[is_read], others]))
    values[odd] = others[(np.cumsum(is_first) - 1)[twins]]
    return values


def natural_numbers(data: bytes, starts: Array, ends: Array) -> Array:
    """The cells as integers, with -1 for any other."""
    if len(starts) < _FEWEST_FOR_ARROW:
        cells = (data[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True))
        return np.array([int(cell) if cell.isdigit() and len(cell) < 19 else -1 for cell in cells])
    values, is_read = cast(data, starts, ends, "int64")
    return np.where(is_read, values, -1)


def cast(data: bytes, starts: Array, ends: Array, dtype: str) -> tuple[Array, Array]:
    """The values, and which cells have one."""
    import nanoarrow
    from arro3 import core

    # Arrow's strings are adjacent, so the text between two cells is passed as a null.
    offsets = np.stack([starts, ends], axis=1).ravel()
    length = len(offsets) - 1
    buffers = [b"\x55" * (length // 8 + 1), offsets, data]
    text = nanoarrow.c_array_from_buffers(nanoarrow.large_string(), length, buffers)
    converted = core.Array.from_arrow(text).cast(getattr(core.DataType, dtype)())
    bits, values = nanoarrow.c_array(converted).view().buffers
    is_read = np.unpackbits(np.frombuffer(bits, np.uint8), count=length, bitorder="little")[::2]
    is_read = is_read.astype(bool) if converted.null_count else np.ones(len(starts), bool)
    return np.frombuffer(values, dtype, length)[::2].copy(), is_read


def _first_twins(data: bytes, starts: Array, ends: Array) -> Array:
    """For each short cell, the first with the same text, so that a million NAs are read once."""
    lengths, indices = (ends - starts).astype(np.uint64), np.arange(len(starts))
    words = np.ndarray(len(data), "<u8", data + bytes(8), strides=(1,))[starts]
    keys = np.where(lengths < 8, words << (64 - 8 * lengths) | lengths, indices.view("u8") << 8)
    ordered = np.sort(keys)
    kinds = np.searchsorted(ordered[np.diff(ordered, prepend=~ordered[:1]) != 0], keys)
    firsts = np.full(len(keys), len(keys))
    np.minimum.at(firsts, kinds, indices)
    return np.take(firsts, kinds)
