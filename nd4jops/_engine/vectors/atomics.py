"""Words that threads share. Every operation is sequentially consistent."""

from collections.abc import Callable
from typing import Any

from numba import types

from nd4jops._engine.vectors.memory import WORD, intrinsic

_ORDER = "seq_cst"


def _on_word(emit: Callable[..., Any]) -> Callable[..., Any]:
    def define(typing: Any, address: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, builder.inttoptr(args[0], WORD.as_pointer()), args[1])

        return types.int64(types.int64, types.int64), generate

    return intrinsic(define)


#: Each takes an address and a value, and returns what the word held. `claim` writes only over 0.
add = _on_word(lambda builder, at, value: builder.atomic_rmw("add", at, value, _ORDER))
swap = _on_word(lambda builder, at, value: builder.atomic_rmw("xchg", at, value, _ORDER))
claim = _on_word(
    lambda builder, at, value: builder.extract_value(builder.cmpxchg(at, WORD(0), value, _ORDER), 0)
)


@intrinsic
def read(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(builder.inttoptr(args[0], WORD.as_pointer()), _ORDER, 8)

    return types.int64(types.int64), generate
