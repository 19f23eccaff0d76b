"""Where a prepared call's arrays lie, told without the arrays themselves."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from nd4jops._dtypes import Array, DType
from nd4jops._engine.runtime import reuse
from nd4jops._engine.runtime.records import Words
from nd4jops._engine.vectors.element import element_name
from nd4jops._slices import Axes, Shape

#: In place of an element type: eight bytes that are copied as they are.
STATE_WORD = "word"

_ZERO, _TRUE = Words([0]), Words([1])


class Operand(NamedTuple):
    """Elements of one type that a kernel reads or writes: an array, or a part of one."""

    #: Which of the call's arrays holds it, and how many bytes after that array's first element it
    #: starts. If the source is -1, the offset is an address.
    source: int
    offset: int
    element: str
    strides: tuple[int, ...]
    #: How much the offset grows with each element of a row, where that is read backwards.
    growth: int = 0

    def flipped(self, shape: Shape, axes: Axes) -> Self:
        """As `np.flip`."""
        offset, steps = self.offset, list(self.strides)
        for axis in axes:
            offset, steps[axis] = offset + (shape[axis] - 1) * steps[axis], -steps[axis]
        return type(self)(self.source, offset, self.element, tuple(steps), sum(self.strides))

    def repeated(self, axes: Axes) -> Self:
        """An operand with one element for each slice, as if that were repeated along the slice."""
        steps = list(self.strides)
        for axis in axes:
            steps.insert(axis, 0)
        return type(self)(self.source, self.offset, self.element, tuple(steps))


class Result(NamedTuple):
    """An array that a call makes afresh each time."""

    dtype: DType
    strides: tuple[int, ...]
    #: It takes the shape, which for a row varies from call to call, and the type.
    make: Callable[[Shape, DType], Array]


def whole(source: int, array: Array | Result) -> Operand:
    return Operand(source, 0, element_name(array.dtype), array.strides)


def flags(source: int, array: Array | None) -> Operand | None:
    """Of a mask or of resets, if there are any."""
    return None if array is None else Operand(source, 0, "b1", array.strides)


def everywhere(ndim: int) -> Operand:
    return Operand(-1, _TRUE.address, "b1", (0,) * ndim)


def zeros(element: str, ndim: int) -> Operand:
    return Operand(-1, _ZERO.address, element, (0,) * ndim)


def parts(source: int, array: Array | Result, is_complex: bool = False) -> list[Operand]:
    """The real operands that hold an array. `is_complex` gives a real one an imaginary part."""
    dtype, strides = array.dtype, array.strides
    if dtype.kind != "c":
        return [whole(source, array), *[zeros("b1", len(strides))] * is_complex]
    half = dtype.itemsize // 2
    element = f"f{half}{'' if dtype.isnative else 's'}"
    return [Operand(source, 0, element, strides), Operand(source, half, element, strides)]


def state_words(source: int, states: Array) -> list[Operand]:
    """An operand for each word of the states, which lie along the array's last axis."""
    *strides, step = states.strides
    return [Operand(source, w * step, STATE_WORD, tuple(strides)) for w in range(states.shape[-1])]


def result(shape: Shape, dtype: DType, order: tuple[int, ...] | None = None) -> Result:
    """In C order, or else in the memory order of an array with the strides `order`."""
    axes = list(range(len(shape)))
    ranked = sorted(axes, key=lambda axis: -abs(order[axis])) if order else axes
    strides, step = [0] * len(shape), dtype.itemsize
    for axis in reversed(ranked):
        strides[axis], step = step, step * shape[axis]
    make: Any = np.empty
    if ranked != axes and step:
        make = functools.partial(np.ndarray, strides=strides)
    return Result(dtype, tuple(strides), reuse.reusing(make) if step >= reuse.LEAST_BYTES else make)


def scan_result(x: Array, dtype: DType, is_one_slice: bool) -> Result:
    """In the memory order of x, so that both stream; in C order if it may then be flattened."""
    return result(x.shape, dtype, None if is_one_slice or 0 in x.strides else x.strides)
