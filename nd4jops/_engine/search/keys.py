"""Keys: signed integers, as wide as the element, whose order is the order that an op asks for.

Every built-in index op is then "the first largest key". Settings turn a maximum into a minimum,
drop signs and place NaN, so that one kernel serves all the ops on a type. `ranking.py` fills them
in, one word each.
"""

import functools
from collections.abc import Callable
from typing import Any

from nd4jops._dtypes import MODULUS_HUGE, MODULUS_SCALE, MODULUS_TINY
from nd4jops._engine.vectors import simd
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import inline
from nd4jops._engine.vectors.simd import (
    F64,
    form,
    larger,
    load,
    load_all,
    reinterpret,
    select,
    splat,
)
from nd4jops._engine.vectors.strided import gather

#: The settings of an extremum: bits to flip, a mask that keeps or drops the sign, and NaN's key.
#: Integers have a number to subtract first, which moves NaT from one end of the keys to the other.
#: The settings of a match are the start and the size of each range.
FLIP, KEEP, NAN_KEY = range(3)
_SHIFT = NAN_KEY

_INFINITY_BITS = {"f2": 0x7C00, "g2": 0x7F80, "f4": 0xFF << 23, "f8": 0x7FF << 52}


def key_form(element: Element, lanes: int = 0) -> Any:
    return form(f"i{element.key_size}", lanes or element.lanes)


def _range_count(ranking: str) -> int:
    return int(ranking.removeprefix("match")) if ranking.startswith("match") else 0


@inline
def modulus(real: Any, imag: Any) -> Any:
    """`_dtypes.modulus`, bit for bit."""
    size, one = larger(simd.absolute(real), simd.absolute(imag)), splat(real, 1.0)
    huge, tiny = size > MODULUS_HUGE, size < MODULUS_TINY
    scale = select(huge, 1 / MODULUS_SCALE, select(tiny, MODULUS_SCALE, one))
    unscale = select(huge, MODULUS_SCALE, select(tiny, 1 / MODULUS_SCALE, one))
    real, imag = real * scale, imag * scale
    return simd.square_root(real * real + imag * imag) * unscale


@functools.cache
def settings_reader(element: Element, ranking: str, lanes: int = 0) -> Callable[[int], Any]:
    """`read(params)`: a tuple of vectors, with one setting in every lane of each."""
    singles = (key_form(element, 1),) * (2 * _range_count(ranking) or 3)
    spread = simd.shuffler([0] * (lanes or element.lanes))

    def read(params: int) -> Any:
        settings = load_all(singles, params, 8)
        return spread(settings, settings)

    return inline(read)


@functools.cache
def key_function(element: Element, ranking: str) -> Callable[[Any, Any], Any]:
    """`key(bits, settings)`. The bits of a complex number are those of its modulus."""
    top = (1 << (8 * element.key_size - 1)) - 1
    bottom, ranges = -top - 1, _range_count(ranking)
    infinity = _INFINITY_BITS.get(f"{element.kind}{element.size}", _INFINITY_BITS["f8"])

    def match_key(bits: Any, settings: Any) -> Any:
        is_hit = bits - settings[0] < settings[1]
        for i in range(1, ranges):
            is_hit = is_hit | (bits - settings[2 * i] < settings[2 * i + 1])
        return select(is_hit, top, splat(bits, bottom))

    def float_key(bits: Any, settings: Any) -> Any:
        size = bits & top
        is_negative = ((bits & settings[KEEP]) ^ settings[FLIP]) < 0
        key = select(is_negative, 0 - size, size)  # Negating the size makes -0.0 equal 0.0.
        return select(size > infinity, settings[NAN_KEY], key)

    def bool_key(bits: Any, settings: Any) -> Any:
        return select(bits == 0, bottom, splat(bits, top)) ^ settings[FLIP]

    def magnitude_key(bits: Any, settings: Any) -> Any:
        return (select(bits < 0, 0 - bits, bits) - settings[_SHIFT]) ^ settings[FLIP]

    def integer_key(bits: Any, settings: Any) -> Any:
        return (bits - settings[_SHIFT]) ^ settings[FLIP]

    if ranges:
        return inline(match_key)
    if element.is_float or element.kind == "c":
        return inline(float_key)
    if element.kind == "b":
        return inline(bool_key)
    return inline(magnitude_key if ranking == "magnitude" else integer_key)


@functools.cache
def masker(element: Element, strided: bool, is_masked: bool) -> Callable[..., Any]:
    """`keep(vector, other, address, stride)` puts `other` in the lanes that a mask leaves out.

    Unless `strided`, the mask's bytes are adjacent. A kernel with no mask has no code for it.
    """
    flags, lanes = form("u1", element.lanes), element.lanes

    def keep(vector: Any, other: Any, address: int, stride: int) -> Any:
        if is_masked:
            present = gather(flags, address, stride, lanes) if strided else load(flags, address)
            return select(present != 0, vector, other)
        return vector

    return inline(keep)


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
    raw, parts, needs_scaling = form(f"i{half}", lanes), form(f"f{half}", lanes), half == 8
    evens, odds = (simd.shuffler(range(first, 2 * lanes, 2)) for first in (0, 1))

    def read_complex(address: int, stride: int) -> Any:
        if strided and needs_scaling:
            first = gather(raw, address, stride, lanes)
            second = gather(raw, address + half, stride, lanes)
        elif strided:
            pairs = reinterpret(raw, gather(keys, address, stride, lanes))
            first, second = evens(pairs, pairs), odds(pairs, pairs)
        else:
            low, high = load(raw, address), load(raw, address + lanes * half)
            first, second = evens(low, high), odds(low, high)
        if swapped:
            first, second = simd.swap_bytes(first), simd.swap_bytes(second)
        real = simd.convert(F64, reinterpret(parts, first))
        imag = simd.convert(F64, reinterpret(parts, second))
        if needs_scaling:
            return reinterpret(keys, modulus(real, imag))
        square = real * real + imag * imag
        return reinterpret(keys, square if squared else simd.square_root(square))

    return inline(read_complex)
