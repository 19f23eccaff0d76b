"""Prefix products of small square matrices.

An element is one matrix, whose cells are adjacent and in C order. It is held in one vector, or in
two if complex, and the state is the latest product.

A product of real 2 x 2 matrices is so short that the loop only waits for each in turn. So a block
of those runs as eight strips, by the method of `strips.py`, with a vector for each cell.
"""

from collections.abc import Callable
from typing import Any

from nd4jops._engine.scan.contract import ADVANCE, MATRIX_BLOCK, SCAN, SUMMARISE
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import doubles, inline, prefetch, routine, stack, words
from nd4jops._engine.vectors.movers import reader, writer
from nd4jops._engine.vectors.simd import (
    F64,
    WIDTH,
    absolute,
    form,
    larger,
    load,
    load_all,
    select,
    shuffler,
    smaller,
    splat,
    store,
    store_all,
)
from nd4jops._engine.vectors.transpose import strip_reader, strip_writer

_CELLS, _VECTOR_BYTES, _STRIP = (F64,) * 4, 8 * WIDTH, MATRIX_BLOCK // WIDTH
# A summary is each strip's product, and the least and most magnitudes on the way to it.
_SUMMARY_BYTES, _CARRIES_BYTES = 6 * _VECTOR_BYTES, 4 * _VECTOR_BYTES
# No product of two cells above the first bound underflows.
_LEAST_CELL, _MOST_CELL, _MOST_CANCELLED = 2.0**-500, 2.0**1000, 64


def _multiplier(size: int, terms: int) -> Callable[[Any, Any], Any]:
    """The sum of the first few terms of a product. Term k is column k times row k."""
    k, cells = terms - 1, range(size * size)
    column = shuffler(cell - cell % size + k for cell in cells)
    row = shuffler(k * size + cell % size for cell in cells)
    if terms == 1:
        return inline(lambda left, right: column(left, left) * row(right, right))
    earlier = _multiplier(size, k)
    return inline(lambda left, right: earlier(left, right) + column(left, left) * row(right, right))


def products(size: int, kind: str, parts: int, source: str, result: str) -> Callable[..., int]:
    """`parts` is 2 if complex. The element types are those of one part of one cell."""
    cells, real_product = size * size, _multiplier(size, size)
    read, write = reader(source, kind, parts * cells), writer(result, parts * cells)
    matrix = form(f"{kind}8", parts * cells)
    real, imag = (shuffler(range(first, 2 * cells, 2)) for first in (0, 1))
    weave = shuffler(i // 2 + cells * (i % 2) for i in range(2 * cells))

    @inline
    def complex_product(left: Any, right: Any) -> Any:
        a, b, c, d = real(left, left), imag(left, left), real(right, right), imag(right, right)
        real_part = real_product(a, c) - real_product(b, d)
        return weave(real_part, real_product(a, d) + real_product(b, c))

    multiply = complex_product if parts == 2 else real_product

    def kernel(address: int) -> int:
        run = run_at(address)
        x, out, by = words(run.operands)[0], words(run.operands)[1], words(run.strides)
        stride, out_stride, product, first = by[0], by[1], load(matrix, run.state), 0
        if run.position == 0:  # The identity times an infinity would have NaN in it.
            product, first = read(x, 0, 0), 1
            write(out, 0, 0, product)
        for j in range(first, run.count):
            product = multiply(product, read(x + j * stride, 0, 0))
            if run.mode == SCAN:
                write(out + j * out_stride, 0, 0, product)
        store(run.state, product)
        return 0

    return kernel


@inline
def _times(left: Any, right: Any) -> Any:
    (a, b, c, d), (e, f, g, h) = left, right
    return a * e + b * g, a * f + b * h, c * e + d * g, c * f + d * h


@inline
def _least(cells: Any, least: Any) -> Any:
    """Among the magnitudes that are not 0."""
    for cell in cells:
        least = select(cell != 0, smaller(absolute(cell), least), least)
    return least


@routine
def _chain(state: int, summary: int, carries: int) -> int:
    """Move the state past a block's strips, noting each one's carry.

    It returns 0 instead if that could overflow, underflow or cancel where the loop would not.
    """
    held, notes, noted = doubles(state), doubles(summary), doubles(carries)
    carry = held[0], held[1], held[2], held[3]
    for j in range(WIDTH):
        noted[j], noted[WIDTH + j], noted[2 * WIDTH + j], noted[3 * WIDTH + j] = carry
        total = notes[j], notes[WIDTH + j], notes[2 * WIDTH + j], notes[3 * WIDTH + j]
        after, least, most = _times(carry, total), notes[4 * WIDTH + j], notes[5 * WIDTH + j]
        for k in (0, 2):
            old, new = abs(carry[k]) + abs(carry[k + 1]), abs(after[k]) + abs(after[k + 1])
            is_safe = least > _LEAST_CELL and most * old <= _MOST_CANCELLED * new < _MOST_CELL
            if not (is_safe or old != old):  # A row with NaN in it stays NaN.
                return 0
        carry = after
    held[0], held[1], held[2], held[3] = carry
    return 1


def in_strips(size: int, kind: str, parts: int, source: str, result: str) -> Callable[..., int]:
    """`products` for adjacent 2 x 2 matrices of floats. It regroups only whole blocks."""
    loop, element = routine(products(size, kind, parts, source, result)), Element.parse(source)
    read, write, by = strip_reader(element), strip_writer(element), 4 * element.size
    pitch, block_bytes, is_wide = _STRIP * by, MATRIX_BLOCK * by, element.size == 8

    @inline
    def fetch_next_block(at: int, j: int) -> None:
        for line in range(0, WIDTH * by, 64):
            prefetch(at + block_bytes + j * WIDTH * by + line)

    @inline
    def summarise(x: int, summary: int) -> None:
        one, zero = splat(F64, 1), splat(F64, 0)
        total, least, most = (one, zero, zero, one), one, zero
        for j in range(_STRIP):
            fetch_next_block(x, j)
            cells = read(x + j * by, pitch)
            total = _times(total, cells)
            least = _least(total, _least(cells, least) if is_wide else least)
            for cell in total:
                most = larger(absolute(cell), most)
        store_all(summary, _VECTOR_BYTES, (*total, least, most))

    def kernel(address: int) -> int:
        run, carries, own = run_at(address), stack(_CARRIES_BYTES), stack(_SUMMARY_BYTES)
        x, out, summary = words(run.operands)[0], words(run.operands)[1], run.summary or own
        may_regroup = run.count == MATRIX_BLOCK and run.position > 0
        if may_regroup and (run.mode == SUMMARISE or not run.summary):
            summarise(x, summary)
        if run.mode == SUMMARISE:
            return 0
        if not (may_regroup and _chain(run.state, summary, carries)):
            return 0 if run.mode == ADVANCE else loop(address)
        product = load_all(_CELLS, carries, _VECTOR_BYTES)
        for j in range(_STRIP if run.mode == SCAN else 0):
            fetch_next_block(out, j)
            product = _times(product, read(x + j * by, pitch))
            write(out + j * by, pitch, *product)
        return run.mode == ADVANCE

    return kernel
