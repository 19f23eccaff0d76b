"""A copy of adjacent elements, with one value in place of those that a mask leaves out."""

from collections.abc import Callable

from nd4jops._engine.runtime.records import CONTEXT_BYTES
from nd4jops._engine.runtime.signals import context_at
from nd4jops._engine.vectors.memory import inline, word_tuple
from nd4jops._engine.vectors.simd import WIDTH, form, load, select, splat, store

_three, _four = word_tuple(3), word_tuple(4)


def task(size: int) -> Callable[..., int]:
    """The operands are the source, the mask and the target. Each task takes `share` elements.

    The params are the length, the share, the bits of the filling and the mask's stride: 1 or 0.
    """

    def mover(lanes: int) -> Callable[..., None]:
        bits, flags = form(f"i{size}", lanes), form("u1", lanes)

        def move(source: int, mask: int, target: int, filling: int) -> None:
            vector = load(bits, source)
            store(target, select(load(flags, mask) != 0, vector, splat(vector, filling)))

        return inline(move)

    move_vector, move_one = mover(WIDTH), mover(1)

    def fill(address: int, number: int, thread: int) -> int:
        source, mask, target = _three(address + CONTEXT_BYTES)
        length, share, filling, step = _four(context_at(address).params)
        start = min(number * share, length)
        stop = min(start + share, length)
        rest = stop - (stop - start) % WIDTH
        for i in range(start, rest, WIDTH):
            move_vector(source + i * size, mask + i * step, target + i * size, filling)
        for i in range(rest, stop):
            move_one(source + i * size, mask + i * step, target + i * size, filling)
        return 0

    return fill
