"""Scans that never round: running extremes without indices, and bitwise operations.

The state is one word. On integers, `params[0]` is xor-ed in before a comparison, which lets the
signed comparison order uint64 too.
"""

from collections.abc import Callable
from typing import Any

from nd4jops._engine.vectors.memory import doubles, inline, words

_ON_FLOATS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "maximum": lambda a, b, _: b if (b > a) | (b != b) else a,
    "minimum": lambda a, b, _: b if (b < a) | (b != b) else a,
    "fmax": lambda a, b, _: b if (b > a) | (a != a) else a,
    "fmin": lambda a, b, _: b if (b < a) | (a != a) else a,
}
_ON_INTEGERS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "maximum": lambda a, b, flip: b if b ^ flip > a ^ flip else a,
    "minimum": lambda a, b, flip: b if b ^ flip < a ^ flip else a,
    "and": lambda a, b, _: a & b,
    "or": lambda a, b, _: a | b,
    "xor": lambda a, b, _: a ^ b,
}


def exact(role: str, name: str, plane_kind: str) -> Callable[..., int]:
    view, table = (doubles, _ON_FLOATS) if plane_kind == "f" else (words, _ON_INTEGERS)
    combine = inline(table[name])

    def along(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        value, flip = view(state)[0], words(params)[0]
        for i in range(count):
            value = combine(value, view(planes)[i], flip)
            view(planes + pitch)[i] = value
        view(state)[0] = value
        return 0

    def across(states: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        flip = words(params)[0]
        for i in range(count):
            view(states)[i] = combine(view(states)[i], view(planes)[i], flip)
        return 0

    def advance(state: int, summary: int, params: int) -> int:
        view(state)[0] = combine(view(state)[0], view(summary)[0], words(params)[0])
        return 1

    roles: dict[str, Callable[..., int]] = {"along": along, "across": across, "advance": advance}
    return roles[role]
