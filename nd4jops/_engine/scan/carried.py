"""Wrappers round a float scan's kernels, for a chunk that is only part of its slices.

The state is the output (`parts` words, 2 if complex), two words of the wrapper's own, and then the
wrapped state. `params[0]` is the wrapped op's, and `params[1]` and `params[2]` are the addresses of
its `along` and `across`.
"""

from collections.abc import Callable

import numpy as np

from nd4jops._engine.vectors import simd
from nd4jops._engine.vectors.memory import call, doubles, words
from nd4jops._engine.vectors.simd import absolute, form, larger, load, smaller, splat, store

_F64X4 = form(np.float64, 4)


def offset(role: str, parts: int) -> Callable[..., int]:
    """Add a carry, held in the wrapper's words, to each output of a sum that starts from zero."""
    inner = parts + 2

    def along(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        call(words(params)[1], (state + 8 * inner, planes, pitch, count, position, params))
        value = doubles(state)
        for part in range(parts):
            results, carry = doubles(planes + (parts + part) * pitch), value[parts + part]
            for i in range(count):
                results[i] += carry
            value[part] = carry + value[inner + part]
        return 0

    def across(states: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        call(words(params)[2], (states + inner * pitch, planes, pitch, count, position, params))
        for part in range(parts):
            for at in range(states + part * pitch, states + part * pitch + 8 * count, 32):
                store(at, load(_F64X4, at + parts * pitch) + load(_F64X4, at + inner * pitch))
        return 0

    return along if role == "along" else across


def bounds(role: str, parts: int) -> Callable[..., int]:
    """Keep the least and the most magnitude of any output, taking a complex one's larger part."""
    inner = parts + 2

    def along(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        call(words(params)[1], (state + 8 * inner, planes, pitch, count, position, params))
        value, real, imag = doubles(state), planes + parts * pitch, planes + (2 * parts - 1) * pitch
        for part in range(parts):
            value[part] = value[inner + part]
            for i in range(count, count + 3):  # Fill the last vector.
                doubles(real + part * pitch)[i] = value[part]
        least, most = splat(_F64X4, value[parts]), splat(_F64X4, value[parts + 1])
        for i in range(0, 8 * count, 32):
            size = larger(absolute(load(_F64X4, real + i)), absolute(load(_F64X4, imag + i)))
            least, most = smaller(size, least), larger(size, most)
        value[parts], value[parts + 1] = -simd.largest(0 - least), simd.largest(most)
        return 0

    def across(states: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        call(words(params)[2], (states + inner * pitch, planes, pitch, count, position, params))
        for at in range(states, states + 8 * count, 32):
            real = load(_F64X4, at + inner * pitch)
            imag = load(_F64X4, at + (inner + parts - 1) * pitch)
            size, least = larger(absolute(real), absolute(imag)), at + parts * pitch
            store(at, real)
            store(at + (parts - 1) * pitch, imag)
            store(least, smaller(size, load(_F64X4, least)))
            store(least + pitch, larger(size, load(_F64X4, least + pitch)))
        return 0

    return along if role == "along" else across
