"""Words that threads share. Every operation is sequentially consistent."""

from collections.abc import Callable
from typing import Any

from numba import types

from nd4jops._engine.vectors.memory import WORD, intrinsic, on_word, operation

_ORDER = "seq_cst"


def _pointer(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, WORD.as_pointer())


def _update(change: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, address: Any, value: Any) -> Any:
        return change(builder, _pointer(builder, address), value)

    return intrinsic(lambda typing, at, value: operation(types.int64, (types.int64,) * 2, emit))


read = on_word(types.int64, lambda b, address: b.load_atomic(_pointer(b, address), _ORDER, 8))
#: Each takes an address and a value, and returns what the word held. `claim` writes only over 0.
add = _update(lambda b, at, value: b.atomic_rmw("add", at, value, _ORDER))
swap = _update(lambda b, at, value: b.atomic_rmw("xchg", at, value, _ORDER))
claim = _update(lambda b, at, value: b.extract_value(b.cmpxchg(at, WORD(0), value, _ORDER), 0))
