"""A few adjacent elements of each of several rows, as vectors with a lane for each row."""

import functools
from collections.abc import Callable
from typing import Any

from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.halves import half_conversions, round_to_odd
from nd4jops._engine.vectors.memory import inline
from nd4jops._engine.vectors.simd import F32, F64, I32, convert, form, load, shuffler, store

_join, _low, _high = shuffler(range(8)), shuffler(range(4)), shuffler(range(4, 8))
_zip_low, _zip_high = shuffler([0, 8, 1, 9, 4, 12, 5, 13]), shuffler([2, 10, 3, 11, 6, 14, 7, 15])
_pairs_low, _pairs_high = (
    shuffler([0, 1, 8, 9, 4, 5, 12, 13]),
    shuffler([2, 3, 10, 11, 6, 7, 14, 15]),
)


@inline
def _transpose(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Two 4 x 4 transposes, one in each half of the vectors."""
    p, q, r, s = _zip_low(a, b), _zip_low(c, d), _zip_high(a, b), _zip_high(c, d)
    return _pairs_low(p, q), _pairs_high(p, q), _pairs_low(r, s), _pairs_high(r, s)


@functools.cache
def column_reader(size: int, lanes: int) -> Callable[[int, int], Any]:
    """`read(address, pitch)`: the bits of 16 bytes of each row, where 32 bytes make a vector."""
    piece, join = form(f"i{size}", lanes // 2), shuffler(range(lanes))
    evens, odds = shuffler([0, 4, 2, 6]), shuffler([1, 5, 3, 7])

    @inline
    def two_rows(at: int, pitch: int) -> Any:
        return join(load(piece, at), load(piece, at + lanes // 2 * pitch))

    def read_wide(at: int, pitch: int) -> Any:
        a, b = two_rows(at, pitch), two_rows(at + pitch, pitch)
        return evens(a, b), odds(a, b)

    def read_narrow(at: int, pitch: int) -> Any:
        a, b = two_rows(at, pitch), two_rows(at + pitch, pitch)
        return _transpose(a, b, two_rows(at + 2 * pitch, pitch), two_rows(at + 3 * pitch, pitch))

    return inline(read_wide if size == 8 else read_narrow)


def _four(element: Element) -> Any:
    return form(f"{'f' if element.size > 2 else 'u'}{element.size}", 4)


@functools.cache
def strip_reader(element: Element) -> Callable[[int, int], Any]:
    """`read(address, pitch)`, with strips `pitch` bytes apart. Floats come as float64."""
    four, widen = _four(element), half_conversions(element)[0]
    is_half, is_bool = element.size == 2, element.kind == "b"
    wide = I32 if is_bool else F64

    @inline
    def read_row(at: int, pitch: int) -> Any:
        row = _join(load(four, at), load(four, at + 4 * pitch))
        if is_half:
            return widen(row)
        if is_bool:
            return convert(I32, row)
        return row

    def read(at: int, pitch: int) -> Any:
        a, b = read_row(at, pitch), read_row(at + pitch, pitch)
        a, b, c, d = _transpose(
            a, b, read_row(at + 2 * pitch, pitch), read_row(at + 3 * pitch, pitch)
        )
        return convert(wide, a), convert(wide, b), convert(wide, c), convert(wide, d)

    return inline(read)


@functools.cache
def strip_writer(element: Element) -> Callable[..., None]:
    """`write(address, pitch, a, b, c, d)`, rounding once from float64."""
    is_half, narrow = element.size == 2, half_conversions(element)[1]
    numbers = F64 if element.size == 8 else F32
    shrink = round_to_odd if is_half else inline(lambda values: convert(numbers, values))

    @inline
    def write_row(at: int, pitch: int, row: Any) -> None:
        bits = narrow(row) if is_half else row
        store(at, _low(bits, bits))
        store(at + 4 * pitch, _high(bits, bits))

    def write(at: int, pitch: int, a: Any, b: Any, c: Any, d: Any) -> None:
        rows = _transpose(shrink(a), shrink(b), shrink(c), shrink(d))
        write_row(at, pitch, rows[0])
        write_row(at + pitch, pitch, rows[1])
        write_row(at + 2 * pitch, pitch, rows[2])
        write_row(at + 3 * pitch, pitch, rows[3])

    return inline(write)
