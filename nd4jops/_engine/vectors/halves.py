"""Conversions of float16 and bfloat16, which Numba lacks, on vectors."""

from typing import Any

from llvmlite import binding as llvm

from nd4jops._dtypes import STICKY_BITS
from nd4jops._engine.runtime.target import target
from nd4jops._engine.vectors import simd
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import inline
from nd4jops._engine.vectors.simd import F32, F64, I32, I64, U16, U32, convert, reinterpret, select


def _has_half_instructions() -> bool:
    return "+f16c" in target()[1] or llvm.get_process_triple().startswith(("aarch64", "arm64"))


@inline
def _widen_half(bits: Any) -> Any:
    size = convert(I32, bits & 0x7FFF)
    rebiased = (select(size >= 0x7C00, size + (112 << 10), size) << 13) + (112 << 23)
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


def half_conversions(element: Element) -> tuple[Any, Any]:
    """From the bits to float32, and back."""
    if element.kind == "g":
        return _widen_bfloat, _narrow_to_bfloat
    if _has_half_instructions():
        return simd.widen_half, simd.narrow_to_half
    return _widen_half, _narrow_to_half


@inline
def round_to_odd(values: Any) -> Any:
    """float64 as a float32 that rounds to 16 bits as the original would (`_dtypes.round_once`)."""
    exact = reinterpret(I64, values)
    odd = (exact | ((exact & STICKY_BITS) + STICKY_BITS)) & ~STICKY_BITS
    return convert(F32, reinterpret(F64, odd))
