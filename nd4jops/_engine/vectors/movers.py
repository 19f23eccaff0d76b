"""Elements of any type and stride as vectors of float64 or int64, and as planes of those."""

import functools
from collections.abc import Callable
from typing import Any

from nd4jops._engine.vectors import simd
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.halves import half_conversions, round_to_odd
from nd4jops._engine.vectors.memory import inline, prefetch
from nd4jops._engine.vectors.simd import F64, WIDTH, convert, form, load, reinterpret, store
from nd4jops._engine.vectors.strided import gather, scatter

#: How many elements ahead a kernel that goes along asks for memory.
PREFETCH_DISTANCE = 1024


def _forms(element: Element, lanes: int) -> tuple[Any, Any]:
    """A vector of the bits, and a vector of the numbers if Numba has them."""
    bits = f"u{element.size}"
    is_plain = element.kind in "iu" or element.size > 2
    numbers = form(f"{element.kind}{element.size}" if is_plain else bits, lanes)
    return form(bits, lanes) if element.swapped else numbers, numbers


@functools.cache
def reader(name: str, kind: str, adjacent: int = 0) -> Callable[[int, int, int], Any]:
    """`read(address, stride, count)`, as `strided.gather` but widened to 8 bytes of this kind.

    Given `adjacent`, it reads that many adjacent elements instead, whatever the stride and count.
    """
    element, is_strided = Element.parse(name), not adjacent
    (raw, numbers), wide = _forms(element, adjacent or WIDTH), form(f"{kind}8", 1)
    is_half, is_bool = element.is_float and element.size == 2, element.kind == "b"
    widen, swapped = half_conversions(element)[0], element.swapped

    def read(address: int, stride: int, count: int) -> Any:
        bits = gather(raw, address, stride, count) if is_strided else load(raw, address)
        values = reinterpret(numbers, simd.swap_bytes(bits)) if swapped else bits
        if is_half:
            return convert(wide, widen(values))
        if is_bool:
            return convert(wide, simd.smaller(values, 1))
        return convert(wide, values)

    return inline(read)


@functools.cache
def writer(name: str, adjacent: int = 0) -> Callable[[int, int, int, Any], None]:
    """`write(address, stride, count, values)`, the inverse. Floats round once; integers wrap."""
    element, is_strided = Element.parse(name), not adjacent
    (raw, numbers), swapped = _forms(element, 1), element.swapped
    is_half, is_bool = element.is_float and element.size == 2, element.kind == "b"
    narrow = half_conversions(element)[1]

    def write(address: int, stride: int, count: int, values: Any) -> None:
        if is_half:
            results = narrow(round_to_odd(convert(F64, values)))
        elif is_bool:
            results = convert(numbers, values != 0)
        else:
            results = convert(numbers, values)
        bits = simd.swap_bytes(reinterpret(raw, results)) if swapped else results
        if is_strided:
            scatter(address, stride, count, bits)
        else:
            store(address, bits)

    return inline(write)


def loader(name: str, kind: str) -> Callable[..., int]:
    """A kernel that fills a plane, and may write up to a vector past `count`."""
    read, size = reader(name, kind), Element.parse(name).size

    def move(address: int, stride: int, plane: int, count: int) -> int:
        if stride == 0:
            repeated = read(address, 0, WIDTH)
            for i in range(0, count, WIDTH):
                store(plane + 8 * i, repeated)
            return 0
        whole = count & -WIDTH if stride == size else 0
        for i in range(0, whole, WIDTH):  # With constants, LLVM drops every branch.
            prefetch(address + (i + PREFETCH_DISTANCE) * size)
            store(plane + 8 * i, read(address + i * size, size, WIDTH))
        for i in range(whole, count, WIDTH):
            prefetch(address + (i + PREFETCH_DISTANCE) * stride)
            store(plane + 8 * i, read(address + i * stride, stride, count - i))
        return 0

    return move


def storer(name: str, kind: str) -> Callable[..., int]:
    """An integer element needs an integer plane."""
    write, wide, size = writer(name), form(f"{kind}8", WIDTH), Element.parse(name).size

    def move(address: int, stride: int, plane: int, count: int) -> int:
        whole = count & -WIDTH if stride == size else 0
        for i in range(0, whole, WIDTH):
            prefetch(address + (i + PREFETCH_DISTANCE) * size)
            write(address + i * size, size, WIDTH, load(wide, plane + 8 * i))
        for i in range(whole, count, WIDTH):
            write(address + i * stride, stride, count - i, load(wide, plane + 8 * i))
        return 0

    return move
