"""Run an op by group. A slice's state for the driver is only the place of its table.

A table has a row of words for each group, which is that group's state. Two rows come first. One
holds the largest code so far. The other keeps the initial state, which a reset copies, and which is
shown for an element of no group.
"""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nd4jops._dtypes import INT64, Array
from nd4jops._engine.runtime import reuse
from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.operands import Operand, everywhere, flags, state_words, whole, zeros
from nd4jops._engine.runtime.records import pack
from nd4jops._engine.scan.contract import Kernels
from nd4jops._engine.scan.plan import prepare_scan
from nd4jops._ops.groups import Groups
from nd4jops._slices import Axes, Shape, Split, kept_shape
from nd4jops._user.recent import Recent

#: The rows before the first group's.
HEADER = 2
#: A kernel's result for a code beyond its table.
OUTGROWN = -2

_SAMPLES, _FEWEST_SAMPLED = 1024, 1 << 16
_PLANS: Recent[tuple[Any, ...]] = Recent(256)
_PLACE = struct.Struct("3q")
_new_large = reuse.reusing(np.empty)


class Table(NamedTuple):
    #: The slice's number, which is a seed.
    number: int
    #: The address of the first slice's table, and the groups in each.
    first: int
    groups: int
    #: The address of the codes' loader, and 1 if they are int64s as they lie.
    loader: int
    has_words: int
    #: Which operand has the codes. The mask and the resets follow it, and then the outputs.
    place: int
    #: 1 if there is no mask, there are no resets, and it is not exclusive.
    is_plain: int
    #: 1 if a reset comes after its element, as it does in a reversed scan.
    reset_lag: int
    exclusive: int
    #: How many of the first groups are known to be ready for the op's shortcut.
    ready: int


@dataclass(unsafe_hash=True)
class _GroupKernels(Kernels):
    own: Kernels

    state_size, min_lanes = len(Table._fields), math.inf

    def __post_init__(self) -> None:
        self.inputs, self.outputs = self.own.inputs + "iii", self.own.outputs
        self.verifies = self.own.verifies

    def reads_in_place(self, operands: Sequence[Operand], across: bool) -> bool:
        own = [*operands[: len(self.own.inputs)], *operands[len(self.inputs) :]]
        return not self.verifies or self.own.reads_in_place(own, False)

    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        return self.own.by_group(
            mode, elements[: len(self.own.inputs)], elements[len(self.inputs) :]
        )


class GroupScan(NamedTuple):
    """A scan by group, or a fold if it has no outputs."""

    groups: Groups
    shape: Shape
    axes: Axes
    split: Split
    where: Array | None = None
    resets: Array | None = None
    reverse: bool = False
    exclusive: bool = False

    def run(
        self, kernels: Kernels, params: bytes, arrays: Sequence[Array],
        operands: Callable[[], tuple[list[Operand], list[Operand]]],
        width: int | None = None, seeds: Array | None = None, may_repeat: bool = True,
    ) -> Array | None:  # fmt: skip
        """Gives each slice's states, with a row for each group; or None if the op failed.

        The params are those of the kernels' plain scan. `operands()` gives the inputs and outputs
        among the arrays. A row keeps `width` words of a state, or else all. Any `seeds` have the
        first words of each slice's initial state.
        """
        groups, size = self.groups, kernels.state_size
        if (codes := groups.codes).shape != self.shape:
            codes = np.broadcast_to(groups.spaced(len(self.shape), self.axes), self.shape)
        given = *arrays, codes, self.where, self.resets
        layouts = [one if one is None else (one.dtype, one.strides) for one in given]
        key = kernels, self[1:4], self[-2:], *layouts
        kept = kept_shape(self.shape, self.axes)
        numbers = np.arange(math.prod(kept), dtype=INT64).reshape(*kept, 1)
        run, rest = _PLANS.get(key, lambda: self._plan(kernels, given, numbers, operands))
        width = row_words(width or size)
        initial = np.frombuffer(params[: 8 * size].ljust(8 * width, b"\0"), INT64, width)
        if seeds is not None:
            initial = np.tile(initial, numbers.shape)
            initial[..., : seeds.shape[-1]] = seeds
        guess = _guess(groups) if may_repeat else None
        while True:
            count = groups.counted(groups.codes) if guess is None else guess
            table = _new_table(kept, count, initial, groups.table)
            state = _PLACE.pack(0, table.ctypes.data, table.shape[-2] - HEADER) + rest
            status = run(state + params[8 * size :], *given, numbers)
            if status != OUTGROWN or guess is None:
                break
            guess = None
        if status == OUTGROWN:
            raise RuntimeError("groups was changed during the call.")
        if status < 0:
            return None
        if groups.length is not None:
            groups.table = table
        if (guess is not None or groups.length is not None) and table.size:
            count = max(int(table[..., 0, 0].max()) + 1, groups.count or 0)
        return table[..., HEADER : HEADER + count, :]

    def _plan(self, kernels: Kernels, given: Any, numbers: Array, operands: Any) -> Any:
        (inputs, outputs), k, ndim = operands(), len(given) - 3, len(self.shape)
        codes, place = whole(k, given[k]), len(inputs)
        mask, cuts = flags(k + 1, self.where), flags(k + 2, self.resets)
        inputs = [*inputs, codes, mask or everywhere(ndim), cuts or zeros("b1", ndim)]
        run = prepare_scan(
            _GroupKernels(kernels), self.shape, self.axes, self.split, inputs, outputs,
            seeds=state_words(k + 3, numbers), reverse=self.reverse,
        )  # fmt: skip
        loader = kernel("vectors.movers.loader", codes.element, "i").address
        is_plain = not (mask or cuts or self.exclusive)
        return run, pack(loader, codes.element == "i8", place, is_plain, *self[-2:], 0)


def row_words(size: int) -> int:
    """A power of two, so that no small row straddles two cache lines."""
    return 1 << (size - 1).bit_length()


def _guess(groups: Groups) -> int | None:
    """Room for the groups that a sample suggests. Reading every code would add half to a search."""
    codes = groups.codes
    if groups.count is not None:
        return groups.count
    if codes.size < _FEWEST_SAMPLED or codes.dtype.str[1:] == "u8":  # Kernels read those as signed.
        return None
    top = int(codes.flat[:: -(codes.size // _SAMPLES)].max())
    return min(max(top, 0) * 33 // 32 + 64, groups.most)


def _new_table(kept: Shape, count: int, initial: Array, earlier: Array | None) -> Array:
    known = 0 if earlier is None else earlier.shape[-2]
    shape = (*kept, max(HEADER + count, known), initial.shape[-1])
    is_large = 8 * math.prod(shape) >= reuse.LEAST_BYTES
    table: Array = (_new_large if is_large else np.empty)(shape, INT64)
    row = f"V{8 * shape[-1]}"  # NumPy copies whole rows several times as fast as their words.
    table.view(row)[..., 0] = initial.view(row)
    table[..., 0, 0] = -1
    if earlier is not None:
        table[..., :known, :] = earlier
    return table
