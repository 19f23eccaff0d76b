"""The prepared call of a built-in index op over a window."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import INT64, Array
from nd4jops._engine.calls import Call, no_value_bits
from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.operands import Operand, everywhere, flags, scan_result, whole, zeros
from nd4jops._engine.runtime.plan import Layout, make_plan
from nd4jops._engine.runtime.records import pack
from nd4jops._engine.runtime.work import Runner
from nd4jops._engine.scan.contract import BLOCK, Kernels
from nd4jops._engine.scan.families import WinnerKernels
from nd4jops._engine.scan.plan import prepare_scan
from nd4jops._engine.search.ranking import Ranking, ranker
from nd4jops._ops.conditions import Conditions
from nd4jops._ops.records import Extremum, Match
from nd4jops._ops.winners import no_value, value_type
from nd4jops._slices import Axes, Split, slice_length

_PAIR = struct.Struct("<qq")


@dataclass(frozen=True)
class WindowKernels(Kernels):
    """The first three are those of `WinnerKernels`."""

    ranking: Ranking
    is_magnitude: bool
    has_flags: bool
    block: int
    min_lanes: float
    state_size: int = 0

    inputs, outputs = "iii", "ii"

    @property
    def cuts_anywhere(self) -> bool:  # type: ignore[override]
        """The plan then never goes across."""
        return not self.state_size

    def reads_in_place(self, operands: Sequence[Operand], across: bool) -> bool:
        return True

    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        variant = self.is_magnitude, self.has_flags, elements[-1] == "i4"
        return kernel(
            f"scan.windows.{'across' if across else 'along'}", *self.ranking[:2], *map(int, variant)
        ).address


def winners(
    op: Extremum | Match, x: Array, where: Array | None, resets: Array | None,
    out: tuple[Array, Array] | None, axes: Axes, reverse: bool, split: Split, window: int,
) -> Call:  # fmt: skip
    """It is called as that of `calls.running` is. A row may be a part, with an `origin`."""
    shape, dtype, is_match = x.shape, x.dtype, isinstance(op, Match)
    values, indices = (
        scan_result(x, kind, len(axes) == x.ndim) for kind in (value_type(op, dtype), INT64)
    )
    cuts = flags(2, resets) or zeros("b1", x.ndim)
    inputs = [whole(0, x), flags(1, where) or everywhere(x.ndim), cuts]
    outputs = [whole(3, out[0] if out else values), whole(4, out[1] if out else indices)]
    layout = Layout(shape, tuple([one.strides for one in inputs + outputs]), axes)
    has_kernel = not (_dtypes.is_extended(dtype) or (is_match and dtype.kind == "c"))
    loops = make_plan(layout, Kernels.min_lanes if resets is None else math.inf)
    is_direct = has_kernel and len(loops.positions) == 1
    way = (Kernels.min_lanes, WinnerKernels.state_size) if loops.across else (math.inf, 0)
    rank: Any = ranker(dtype) if has_kernel else None
    fixed = rank(op) if has_kernel and not is_match else None
    runners: dict[Ranking, tuple[Runner, bytes]] = {}

    def plan(ranking: Ranking) -> tuple[Runner, bytes]:
        # Each block reads a window's worth again, so it is several long if threads can spare that.
        block = max(min(8 * window, slice_length(shape, axes) // 2), BLOCK)
        is_magnitude = isinstance(op, Extremum) and op.magnitude and dtype.kind in "icm"
        has_flags = where is not None or resets is not None
        kernels = WindowKernels(
            ranking, is_magnitude, has_flags, 1 << (block - 1).bit_length(), *way
        )
        lowest = ~ranking.top + ranking.bottom_is_none
        params = bytes(8 * kernels.state_size) + pack(
            -1 if reverse else 1, op.last, lowest, no_value_bits(values.dtype)
        )
        return prepare_scan(kernels, shape, axes, split, inputs, outputs, reverse=reverse), params

    def call(
        op: Extremum | Match, x: Array, y: None, where: Any, resets: Any, value: Any, index: Any,
        origin: int = 0,
    ) -> tuple[Array, Array]:  # fmt: skip
        if value is None:
            value, index = values.make(x.shape, values.dtype), indices.make(x.shape, INT64)
        if is_direct:
            ranking, settings = fixed or rank(op)
            run, params = runners.get(ranking) or runners.setdefault(ranking, plan(ranking))
            run(params + _PAIR.pack(origin, window) + settings, x, where, resets, value, index)
        elif x.size:
            _on_copies(op, (x, where, resets), (value, index), axes, reverse, split, window)
        return value, index

    return call


def _on_copies(
    op: Extremum | Match, inputs: tuple[Any, ...], outs: tuple[Array, Array], axes: Axes,
    *options: Any,
) -> None:  # fmt: skip
    """For slices that are not one run, and types with no kernel, whose ranks stand in for them."""
    shape, ends = outs[0].shape, range(-len(axes), 0)

    def as_rows(array: Array | None) -> Any:
        if array is None:
            return None
        moved = np.moveaxis(np.broadcast_to(array, shape), axes, ends)
        return moved.reshape(-1, slice_length(shape, axes))

    x, where, resets = map(as_rows, inputs)
    keys, by = x, op
    if isinstance(op, Match) and (x.dtype.kind == "c" or _dtypes.is_extended(x.dtype)):
        keys, by = op.condition.mask(x), Match(Conditions.notEquals(0), op.last)
    elif isinstance(op, Extremum) and _dtypes.is_extended(x.dtype):
        sizes = _dtypes.magnitude(x) if op.magnitude or x.dtype.kind == "c" else x
        ranks = np.unique(sizes, return_inverse=True)[1].reshape(x.shape)
        keys, by = np.where(np.isnan(sizes), np.nan, ranks), replace(op, magnitude=False)
    call = winners(by, keys, where, resets, None, (1,), *options)
    value, index = call(by, keys, None, where, resets, None, None)
    if keys is not x:
        value = np.take_along_axis(x, index, 1)
        value = _dtypes.magnitude(value) if isinstance(op, Extremum) and op.magnitude else value
        value[index < 0] = no_value(value.dtype)
    for out, rows in zip(outs, (value, index), strict=True):
        moved = np.moveaxis(out, axes, ends)
        moved[...] = rows.reshape(moved.shape)
