"""Integer sums and products along a slice, as `Direct` kernels.

They wrap the same in any grouping, so a summary is just one more element. Scalars are as fast here
as vectors, which on most CPUs cannot multiply 64-bit integers.
"""

from collections.abc import Callable
from typing import Any

from nd4jops._engine.scan.contract import STRIP_SUMMARY_WORDS
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import inline, opaque, prefetch, words
from nd4jops._engine.vectors.movers import PREFETCH_DISTANCE
from nd4jops._engine.vectors.simd import convert, form, lane, load, smaller, splat, store

_WORD = form("i8", 1)


def direct(name: str, role: str, source: str, result: str) -> Callable[..., int]:
    """The types are native, and the result is not bool."""
    is_bool, is_sum, emits = Element.parse(source).kind == "b", name == "sum", role == "along"
    given, wanted = form("u1" if is_bool else source, 1), form(result, 1)

    @inline
    def combine(left: int, right: int) -> Any:
        """As vectors, which wrap. Numba tells LLVM that signed scalars never overflow."""
        return lane(splat(_WORD, left) + right if is_sum else splat(_WORD, left) * right, 0)

    @inline
    def read(at: int) -> Any:
        return lane(convert(_WORD, smaller(load(given, at), 1) if is_bool else load(given, at)), 0)

    @inline
    def write(at: int, value: int) -> None:
        if emits:
            store(at, convert(wanted, splat(_WORD, value)))

    def run(
        state: int,
        operands: int,
        strides: int,
        count: int,
        position: int,
        params: int,
        summary: int,
    ) -> int:
        if state and not emits:
            words(state)[0] = combine(words(state)[0], words(summary)[0])
            return summary + 8 * STRIP_SUMMARY_WORDS
        x, out = words(operands)[0], words(operands)[1]
        x_stride, out_stride = words(strides)[0], words(strides)[1]
        total = words(state)[0] if state else 0 if is_sum else 1
        for _ in range(count >> 2):
            prefetch(x + PREFETCH_DISTANCE * x_stride)
            if emits:
                prefetch(out + PREFETCH_DISTANCE * out_stride)
            for _ in range(2):  # In pairs, so that the total waits for half as many operations.
                first = read(x)
                pair = opaque(combine(first, read(x + x_stride)))
                write(out, combine(total, first))
                total = combine(total, pair)
                write(out + out_stride, total)
                x, out = x + 2 * x_stride, out + 2 * out_stride
        for i in range(count & 3):
            total = combine(total, read(x + i * x_stride))
            write(out + i * out_stride, total)
        words(state or summary)[0] = total
        return 0 if emits else summary + 8 * STRIP_SUMMARY_WORDS

    return run
