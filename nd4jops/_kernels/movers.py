"""Kernels that move elements of any type and stride to a plane of 8-byte words, and back."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding as llvm

from nd4jops._dtypes import STICKY_BITS
from nd4jops._kernels import simd
from nd4jops._kernels.cache import target
from nd4jops._kernels.element import Element
from nd4jops._kernels.memory import inline, prefetch, stack
from nd4jops._kernels.simd import convert, form, load, reinterpret, select, splat, store

_WIDTH = 8
# Elements that are not adjacent pass through a buffer, so that each conversion is written once.
_BUFFERED = 256
_BUFFER_BYTES = 8 * _BUFFERED
_PREFETCH_BYTES = 4096

F64, F32, I64, I32, U32, U16 = (
    form(dtype, _WIDTH) for dtype in ("f8", "f4", "i8", "i4", "u4", "u2")
)


def _has_half_instructions() -> bool:
    return "+f16c" in target()[1] or llvm.get_process_triple().startswith(("aarch64", "arm64"))


@inline
def _widen_half(bits: Any) -> Any:
    size = convert(I32, bits & 0x7FFF)
    rebiased = (size << 13) + select(size >= 0x7C00, 224 << 23, splat(I32, 112 << 23))
    subnormal = convert(F32, size) * 2.0**-24
    value = select(size < 0x400, reinterpret(I32, subnormal), rebiased)
    return reinterpret(F32, value | (convert(I32, bits & 0x8000) << 16))


@inline
def _narrow_to_half(value: Any) -> Any:
    bits = reinterpret(I32, value)
    size = bits & 0x7FFFFFFF
    normal = (size - (112 << 23) + 0xFFF + ((size >> 13) & 1)) >> 13
    # Adding 0.5 leaves a float32 with float16's subnormal spacing.
    subnormal = reinterpret(I32, reinterpret(F32, size) + 0.5) - (126 << 23)
    half = select(size < (113 << 23), subnormal, simd.smaller(normal, 0x7C00))
    return convert(U16, select(size > (255 << 23), 0x7E00, half) | ((bits >> 16) & 0x8000))


@inline
def _widen_bfloat(bits: Any) -> Any:
    return reinterpret(F32, convert(U32, bits) << 16)


@inline
def _narrow_to_bfloat(value: Any) -> Any:
    bits = reinterpret(U32, value)
    rounded = select(value != value, bits, bits + 0x7FFF + ((bits >> 16) & 1))
    return convert(U16, rounded >> 16)


def _half_conversions(element: Element) -> tuple[Any, Any]:
    if element.kind == "g":
        return _widen_bfloat, _narrow_to_bfloat
    if _has_half_instructions():
        return simd.widen_half, simd.narrow_to_half
    return _widen_half, _narrow_to_half


def _forms(element: Element) -> tuple[Any, Any, Any]:
    """A vector of the bits, one element's bits, and a vector of the numbers if Numba has them."""
    bits = np.dtype(f"u{element.size}")
    is_plain = element.kind in "iu" or element.size > 2
    numbers = f"{element.kind}{element.size}" if is_plain else bits
    return form(bits, _WIDTH), form(bits, 1), form(numbers, _WIDTH)


def loader(name: str, plane_kind: str) -> Callable[..., int]:
    element = Element.parse(name)
    size, swapped = element.size, element.swapped
    raw, single, numbers = _forms(element)
    wide = F64 if plane_kind == "f" else I64
    is_half, is_bool = element.is_float and size == 2, element.kind == "b"
    widen = _half_conversions(element)[0]

    def move(address: int, stride: int, plane: int, count: int) -> int:
        buffer, done = stack(_BUFFER_BYTES), 0
        while done < count:
            at, source, n = address + done * stride, buffer, min(count - done, _BUFFERED)
            if stride == size and n >= _WIDTH:
                source, n = at, (count - done) & -_WIDTH
            elif stride == -size and n >= _WIDTH:
                n &= -_WIDTH
                for j in range(0, n, _WIDTH):
                    prefetch(at - j * size - _PREFETCH_BYTES)
                    store(buffer + j * size, simd.flip(load(raw, at - (j + _WIDTH - 1) * size)))
            else:
                for j in range(0, n - _WIDTH + 1, _WIDTH):
                    store(buffer + j * size, simd.gather(raw, at + j * stride, stride))
                for j in range(n & -_WIDTH, n):
                    store(buffer + j * size, load(single, at + j * stride))
            for j in range(0, n, _WIDTH):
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
    narrow = _half_conversions(element)[1]

    def move(address: int, stride: int, plane: int, count: int) -> int:
        buffer, done = stack(_BUFFER_BYTES), 0
        while done < count:
            at, destination, n = address + done * stride, buffer, min(count - done, _BUFFERED)
            if stride == size and n >= _WIDTH:
                destination, n = at, (count - done) & -_WIDTH
            for j in range(0, n, _WIDTH):
                values = load(wide, plane + 8 * (done + j))
                if is_half:  # As in `_dtypes.round_once`.
                    exact = reinterpret(I64, convert(F64, values))
                    odd = (exact | ((exact & STICKY_BITS) + STICKY_BITS)) & ~STICKY_BITS
                    bits = narrow(convert(F32, reinterpret(F64, odd)))
                elif is_bool:
                    bits = convert(raw, values != 0)
                else:
                    bits = reinterpret(raw, convert(numbers, values))
                if swapped:
                    bits = simd.swap_bytes(bits)
                store(destination + j * size, bits)
            if destination == buffer:
                flipped = n & -_WIDTH if stride == -size else 0
                for j in range(0, flipped, _WIDTH):
                    store(at - (j + _WIDTH - 1) * size, simd.flip(load(raw, buffer + j * size)))
                for j in range(flipped, n):
                    store(at + j * stride, load(single, buffer + j * size))
            done += n
        return 0

    return move
