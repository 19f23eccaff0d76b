"""Keys: signed integers, as wide as the element, whose order is the order that an op asks for.

Every built-in index op is then "the first largest key". Run-time parameters, each a vector at
`params`, turn a maximum into a minimum, drop signs and place NaN, so that one kernel serves all the
ops on a type. `_backends.native.ranking` fills them in.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._dtypes import MODULUS_HUGE, MODULUS_SCALE, MODULUS_TINY
from nd4jops._engine.vectors import simd
from nd4jops._engine.vectors.element import PARAM_BYTES, Element
from nd4jops._engine.vectors.memory import inline
from nd4jops._engine.vectors.simd import form, larger, load, reinterpret, select, splat
from nd4jops._engine.vectors.strided import gather

F64X4 = form(np.float64, 4)

#: Byte offsets of the parameters of an extremum. Those of a match are its ranges, in pairs.
FLIP, KEEP, NAN_KEY = 0, PARAM_BYTES, 2 * PARAM_BYTES

_INFINITY_BITS = {"f2": 0x7C00, "g2": 0x7F80, "f4": 0xFF << 23, "f8": 0x7FF << 52}


def key_form(element: Element, lanes: int = 0) -> Any:
    return form(f"i{element.key_size}", lanes or element.lanes)


@inline
def modulus(real: Any, imag: Any) -> Any:
    """`_dtypes.modulus`, bit for bit."""
    size = larger(simd.absolute(real), simd.absolute(imag))
    huge, tiny, one = size > MODULUS_HUGE, size < MODULUS_TINY, splat(F64X4, 1.0)
    scale = select(huge, 1 / MODULUS_SCALE, select(tiny, MODULUS_SCALE, one))
    unscale = select(huge, MODULUS_SCALE, select(tiny, 1 / MODULUS_SCALE, one))
    real, imag = real * scale, imag * scale
    return simd.square_root(real * real + imag * imag) * unscale


@functools.cache
def key_function(element: Element, ranking: str, lanes: int = 0) -> Callable[[Any, int], Any]:
    """`key(bits, params)`. The ranking is "value", "magnitude", or "match" and a count of ranges.

    Only signed integers need "magnitude". The bits of a complex number are those of its modulus.
    """
    keys = key_form(element, lanes)
    top = (1 << (8 * element.key_size - 1)) - 1
    bottom = -top - 1
    infinity = _INFINITY_BITS.get(f"{element.kind}{element.size}", _INFINITY_BITS["f8"])
    ranges = int(ranking.removeprefix("match")) if ranking.startswith("match") else 0

    def match_key(bits: Any, params: int) -> Any:
        missed = splat(keys, 0) == 0
        for i in range(ranges):
            at = params + 2 * PARAM_BYTES * i
            missed = missed & (bits - load(keys, at) > load(keys, at + PARAM_BYTES))
        return select(missed, bottom, splat(keys, top))

    def float_key(bits: Any, params: int) -> Any:
        size = bits & top
        is_negative = ((bits & load(keys, params + KEEP)) ^ load(keys, params + FLIP)) < 0
        key = select(is_negative, 0 - size, size)  # Negating the size makes -0.0 equal 0.0.
        return select(size > infinity, load(keys, params + NAN_KEY), key)

    def bool_key(bits: Any, params: int) -> Any:
        return select(bits == 0, bottom, splat(keys, top)) ^ load(keys, params + FLIP)

    def magnitude_key(bits: Any, params: int) -> Any:
        return select(bits < 0, 0 - bits, bits) ^ load(keys, params + FLIP)

    def integer_key(bits: Any, params: int) -> Any:
        return bits ^ load(keys, params + FLIP)

    if ranking.startswith("match"):
        return inline(match_key)
    if element.is_float or element.kind == "c":
        return inline(float_key)
    if element.kind == "b":
        return inline(bool_key)
    return inline(magnitude_key if ranking == "magnitude" else integer_key)


@functools.cache
def bits_reader(
    element: Element, strided: bool, squared: bool = False
) -> Callable[[int, int], Any]:
    """`read(address, stride)`: a vector of elements' bits. Unless `strided`, they are adjacent.

    `squared` asks for the squares of complex64's moduli.
    """
    keys, swapped, lanes = key_form(element), element.swapped, element.lanes
    if element.kind != "c":

        def read(address: int, stride: int) -> Any:
            bits = gather(keys, address, stride, lanes) if strided else load(keys, address)
            if swapped:
                return simd.swap_bytes(bits)
            return bits

        return inline(read)

    half = element.size // 2
    raw, parts = form(f"i{half}", 4), form(f"f{half}", 4)
    evens, odds = simd.shuffler(range(0, 8, 2)), simd.shuffler(range(1, 8, 2))
    needs_scaling, eight = half == 8, form("i4", 8)

    def read_complex(address: int, stride: int) -> Any:
        if strided and needs_scaling:
            first, second = gather(raw, address, stride, 4), gather(raw, address + half, stride, 4)
        elif strided:
            pairs = reinterpret(eight, gather(keys, address, stride, 4))
            first, second = evens(pairs, pairs), odds(pairs, pairs)
        else:
            low, high = load(raw, address), load(raw, address + 4 * half)
            first, second = evens(low, high), odds(low, high)
        if swapped:
            first, second = simd.swap_bytes(first), simd.swap_bytes(second)
        real = simd.convert(F64X4, reinterpret(parts, first))
        imag = simd.convert(F64X4, reinterpret(parts, second))
        if needs_scaling:
            return reinterpret(keys, modulus(real, imag))
        square = real * real + imag * imag
        return reinterpret(keys, square if squared else simd.square_root(square))

    return inline(read_complex)
