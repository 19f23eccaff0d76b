"""Vectors from and to memory at any stride.

The stride is a run-time value, so that one kernel serves every layout. The branches on it always go
the same way, and cost far less than moving each element by itself.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nd4jops._engine.vectors.memory import WORD, hide, intrinsic, operation
from nd4jops._engine.vectors.simd import INDEX, Vector, shuffle


def _lane_pointers(builder: Any, vector: Vector, at: Any, stride: Any, count: Any = None) -> Any:
    """Lane i is at `at + i * stride`. Given a count, the lanes past it repeat the last."""
    # Or LLVM would work out every address ahead of the branch, on every path.
    at, stride = hide(builder, at), hide(builder, stride)
    count = count and hide(builder, count)
    for i in range(vector.lanes):
        yield i, builder.inttoptr(at, vector.llvm.element.as_pointer())
        has_next = builder.icmp_signed(">", count, WORD(i + 1)) if count else cgutils.true_bit
        at = builder.add(at, builder.select(has_next, stride, WORD(0)))


def _gather(builder: Any, vector: Vector, *place: Any) -> Any:
    """Scalar loads beat most CPUs' gathers."""
    value = vector.llvm(None)
    for i, pointer in _lane_pointers(builder, vector, *place):
        value = builder.insert_element(value, builder.load(pointer, align=1), INDEX(i))
    return value


def _load_every(builder: Any, vector: Vector, at: Any, step: int) -> Any:
    """Every `step`th element, picked from two loads that end at the first and last of them."""
    span, size = (vector.lanes - 1) * abs(step) + 1, vector.bits // 8
    width = 1 << (span - 1).bit_length() - (abs(step) > 1)
    kind = ir.VectorType(vector.llvm.element, width).as_pointer()
    lowest = 0 if step > 0 else 1 - span
    low, high = (
        builder.load(builder.inttoptr(builder.add(at, WORD(start * size)), kind), align=1)
        for start in (lowest, lowest + span - width)
    )
    places = [i * step - lowest for i in range(vector.lanes)]
    return shuffle(builder, low, high, [p if p < width else p + 2 * width - span for p in places])


def _by_stride(builder: Any, vector: Vector, stride: Any, count: Any, ways: dict[Any, Any]) -> None:
    """Branch to `ways[step in elements]`, else to `ways["any"]`; or to `ways["few"]`."""
    blocks = {key: builder.append_basic_block() for key in (*ways, "whole", "other", "end")}
    size = vector.bits // 8
    few = builder.icmp_signed("<", count, WORD(vector.lanes))
    builder.cbranch(few, blocks["few"], blocks["whole"]).set_weights([1, 99])
    builder.position_at_end(blocks["whole"])
    is_adjacent = builder.icmp_signed("==", stride, WORD(size))
    builder.cbranch(is_adjacent, blocks[1], blocks["other"]).set_weights([9, 1])
    builder.position_at_end(blocks["other"])
    switch = builder.switch(stride, blocks["any"])
    for key, emit in ways.items():
        if key not in (1, "any", "few"):
            switch.add_case(WORD(key * size), blocks[key])
        builder.position_at_end(blocks[key])
        emit()
        builder.branch(blocks["end"])
    builder.position_at_end(blocks["end"])


@intrinsic
def gather(typing: Any, form: Any, address: Any, stride: Any, count: Any) -> Any:
    """Lane i from `address + i * stride`. If `count` is short, its last lane fills the rest."""

    def emit(builder: Any, _: Any, at: Any, by: Any, n: Any) -> Any:
        slot = cgutils.alloca_once(builder, form.llvm)

        def way(make: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
            return lambda: builder.store(make(builder, form, at, *arguments), slot)

        # Picking from whole loads pays where it skips few bytes.
        steps = [step for step in (1, -1, 2, -2, 3, 4) if abs(step) * form.bits <= 128]
        ways = {step: way(_load_every, step) for step in steps}
        _by_stride(
            builder, form, by, n, ways | {"any": way(_gather, by), "few": way(_gather, by, n)}
        )
        return builder.load(slot)

    return operation(form, (form, *[types.int64] * 3), emit)


@intrinsic
def scatter(typing: Any, address: Any, stride: Any, count: Any, vector: Any) -> Any:
    """The inverse of `gather`."""

    def emit(builder: Any, at: Any, by: Any, n: Any, value: Any) -> None:
        def whole(first: int, lanes: Any) -> None:
            start = builder.add(at, WORD(first * vector.bits // 8))
            builder.store(lanes, builder.inttoptr(start, vector.llvm.as_pointer()), align=1)

        def singly(*count: Any) -> None:
            pointers = list(_lane_pointers(builder, vector, at, by, *count))
            for i, pointer in pointers[:: -1 if count else 1]:  # The true last lane lands last.
                builder.store(builder.extract_element(value, INDEX(i)), pointer, align=1)

        backwards = range(vector.lanes)[::-1]
        ways = {
            1: lambda: whole(0, value),
            -1: lambda: whole(1 - vector.lanes, shuffle(builder, value, value, backwards)),
            "any": singly,
            "few": lambda: singly(n),
        }
        _by_stride(builder, vector, by, n, ways)

    return operation(types.none, (*[types.int64] * 3, vector), emit)
