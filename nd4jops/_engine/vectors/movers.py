"""Elements of any type and stride as vectors of float64 or int64, and as planes of those."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._engine.vectors import simd
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.halves import F64, I64, WIDTH, half_conversions, round_to_odd
from nd4jops._engine.vectors.memory import inline, prefetch
from nd4jops._engine.vectors.simd import convert, form, load, reinterpret, store
from nd4jops._engine.vectors.strided import gather, scatter

#: How many elements ahead a kernel that goes along asks for memory.
PREFETCH_DISTANCE = 1024


def plane_form(plane_kind: str) -> Any:
    return F64 if plane_kind == "f" else I64


def _forms(element: Element) -> tuple[Any, Any]:
    """A vector of the bits, and a vector of the numbers if Numba has them."""
    bits = np.dtype(f"u{element.size}")
    is_plain = element.kind in "iu" or element.size > 2
    numbers = form(f"{element.kind}{element.size}" if is_plain else bits, WIDTH)
    return form(bits, WIDTH) if element.swapped else numbers, numbers


@functools.cache
def reader(name: str, plane_kind: str) -> Callable[[int, int, int], Any]:
    """`read(address, stride, count)`, as `strided.gather` but converted."""
    element = Element.parse(name)
    (raw, numbers), wide, swapped = _forms(element), plane_form(plane_kind), element.swapped
    is_half, is_bool = element.is_float and element.size == 2, element.kind == "b"
    widen = half_conversions(element)[0]

    def read(address: int, stride: int, count: int) -> Any:
        bits = gather(raw, address, stride, count)
        values = reinterpret(numbers, simd.swap_bytes(bits)) if swapped else bits
        if is_half:
            return convert(wide, widen(values))
        if is_bool:
            return convert(wide, simd.smaller(values, 1))
        return convert(wide, values)

    return inline(read)


@functools.cache
def writer(name: str) -> Callable[[int, int, int, Any], None]:
    """`write(address, stride, count, values)`. Floats round once, and integers wrap."""
    element = Element.parse(name)
    (raw, numbers), swapped = _forms(element), element.swapped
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
        scatter(address, stride, count, bits)

    return inline(write)


def loader(name: str, plane_kind: str) -> Callable[..., int]:
    read, size = reader(name, plane_kind), Element.parse(name).size

    def move(address: int, stride: int, plane: int, count: int) -> int:
        whole = count & -WIDTH if stride == size else 0
        for i in range(0, whole, WIDTH):  # With constants, LLVM drops every branch.
            prefetch(address + (i + PREFETCH_DISTANCE) * size)
            store(plane + 8 * i, read(address + i * size, size, WIDTH))
        for i in range(whole, count, WIDTH):
            prefetch(address + (i + PREFETCH_DISTANCE) * stride)
            store(plane + 8 * i, read(address + i * stride, stride, count - i))
        return 0

    return move


def storer(name: str, plane_kind: str) -> Callable[..., int]:
    """An integer element needs an integer plane."""
    write, wide, size = writer(name), plane_form(plane_kind), Element.parse(name).size

    def move(address: int, stride: int, plane: int, count: int) -> int:
        whole = count & -WIDTH if stride == size else 0
        for i in range(0, whole, WIDTH):
            prefetch(address + (i + PREFETCH_DISTANCE) * size)
            write(address + i * size, size, WIDTH, load(wide, plane + 8 * i))
        for i in range(whole, count, WIDTH):
            write(address + i * stride, stride, count - i, load(wide, plane + 8 * i))
        return 0

    return move
