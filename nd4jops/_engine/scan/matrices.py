"""Prefix products of small square matrices.

An element is one matrix, whose cells are adjacent and in C order. It is held in one vector, or in
two if complex, and the state is the latest product.
"""

from collections.abc import Callable
from typing import Any

from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.vectors.memory import inline, words
from nd4jops._engine.vectors.movers import reader, writer
from nd4jops._engine.vectors.simd import form, load, shuffler, store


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
            write(out + j * out_stride, 0, 0, product)
        store(run.state, product)
        return 0

    return kernel
