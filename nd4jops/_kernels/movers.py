"""Kernels that move elements of any type and stride to a plane of 8-byte words, and back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._kernels import simd
from nd4jops._kernels.element import Element
from nd4jops._kernels.halves import F64, I64, WIDTH, half_conversions, round_to_odd
from nd4jops._kernels.memory import prefetch, stack
from nd4jops._kernels.simd import convert, form, load, reinterpret, store

# Elements that are not adjacent pass through a buffer, so that each conversion is written once.
_BUFFERED = 256
_BUFFER_BYTES = 8 * _BUFFERED
_PREFETCH_BYTES = 4096


def _forms(element: Element) -> tuple[Any, Any, Any]:
    """A vector of the bits, one element's bits, and a vector of the numbers if Numba has them."""
    bits = np.dtype(f"u{element.size}")
    is_plain = element.kind in "iu" or element.size > 2
    numbers = f"{element.kind}{element.size}" if is_plain else bits
    return form(bits, WIDTH), form(bits, 1), form(numbers, WIDTH)


def loader(name: str, plane_kind: str) -> Callable[..., int]:
    element = Element.parse(name)
    size, swapped = element.size, element.swapped
    raw, single, numbers = _forms(element)
    wide = F64 if plane_kind == "f" else I64
    is_half, is_bool = element.is_float and size == 2, element.kind == "b"
    widen = half_conversions(element)[0]

    def move(address: int, stride: int, plane: int, count: int) -> int:
        buffer, done, last = stack(_BUFFER_BYTES), 0, count
        while done < count:
            at, source, n = address + done * stride, buffer, min(count - done, _BUFFERED)
            if stride == size and n >= WIDTH:
                source, n, last = at, count, count - WIDTH
            elif stride == -size and n >= WIDTH:
                n &= -WIDTH
                for j in range(0, n, WIDTH):
                    prefetch(at - j * size - _PREFETCH_BYTES)
                    store(buffer + j * size, simd.flip(load(raw, at - (j + WIDTH - 1) * size)))
            else:
                for j in range(0, n - WIDTH + 1, WIDTH):
                    store(buffer + j * size, simd.gather(raw, at + j * stride, stride))
                for j in range(n & -WIDTH, n):
                    store(buffer + j * size, load(single, at + j * stride))
            for start in range(0, n, WIDTH):
                j = min(start, last)  # In the array itself, a ragged end overlaps its neighbour.
                prefetch(source + j * size + _PREFETCH_BYTES)
                bits = load(raw, source + j * size)
                if swapped:
                    bits = simd.swap_bytes(bits)
                if is_half:
                    values = convert(wide, widen(bits))
                elif is_bool:
                    values = convert(wide, simd.smaller(bits, 1))
                else:
                    values = convert(wide, reinterpret(numbers, bits))
                store(plane + 8 * (done + j), values)
            done += n
        return 0

    return move


def storer(name: str, plane_kind: str) -> Callable[..., int]:
    """Floats round once and integers wrap. An integer element needs an integer plane."""
    element = Element.parse(name)
    size, swapped = element.size, element.swapped
    raw, single, numbers = _forms(element)
    wide = F64 if plane_kind == "f" else I64
    is_half, is_bool = element.is_float and size == 2, element.kind == "b"
    narrow = half_conversions(element)[1]

    def move(address: int, stride: int, plane: int, count: int) -> int:
        buffer, done, last = stack(_BUFFER_BYTES), 0, count
        while done < count:
            at, destination, n = address + done * stride, buffer, min(count - done, _BUFFERED)
            if stride == size and n >= WIDTH:
                destination, n, last = at, count, count - WIDTH
            for start in range(0, n, WIDTH):
                j = min(start, last)
                values = load(wide, plane + 8 * (done + j))
                if is_half:
                    bits = narrow(round_to_odd(convert(F64, values)))
                elif is_bool:
                    bits = convert(raw, values != 0)
                else:
                    bits = reinterpret(raw, convert(numbers, values))
                if swapped:
                    bits = simd.swap_bytes(bits)
                store(destination + j * size, bits)
            if destination == buffer:
                flipped = n & -WIDTH if stride == -size else 0
                for j in range(0, flipped, WIDTH):
                    store(at - (j + WIDTH - 1) * size, simd.flip(load(raw, buffer + j * size)))
                for j in range(flipped, n):
                    store(at + j * stride, load(single, buffer + j * size))
            done += n
        return 0

    return move
