"""Plans: from a shape, strides and axes to loops. Nothing here touches data."""

import math
from typing import NamedTuple, TypeAlias

from nd4jops._engine.runtime.records import LONGEST_ROW
from nd4jops._slices import Axes, Shape

#: Slices whose runs are shorter than this are too short for vectors to go along.
SHORT_RUN = 32


class Layout(NamedTuple):
    shape: Shape
    #: Each operand's strides. The first operand is the one whose memory order is followed.
    strides: tuple[tuple[int, ...], ...]
    axes: Axes


def as_row(layout: Layout, chunk_size: int | None) -> Layout | None:
    """A short row, stretched to a power of two, so that rows of many lengths share one call.

    The drivers stop at the true length. Any other layout gives None.
    """
    shape, strides, axes = layout
    if len(shape) == len(axes) == 1 and 1 < shape[0] <= LONGEST_ROW and not chunk_size:
        return Layout((1 << (shape[0] - 1).bit_length(),), strides, axes)
    return None


class Loop(NamedTuple):
    extent: int
    #: One for each operand.
    strides: tuple[int, ...]

    @property
    def step(self) -> int:
        return abs(self.strides[0])


Loops: TypeAlias = tuple[Loop, ...]


class Plan(NamedTuple):
    #: The loops over slices: `lane` goes from each lane to the next, and `outer` does the rest.
    outer: Loops
    lane: Loop
    #: The loops over a slice's positions, outermost first. The last goes along a run.
    positions: Loops
    across: bool

    @property
    def length(self) -> int:
        return math.prod(loop.extent for loop in self.positions)

    @property
    def outer_count(self) -> int:
        return math.prod(loop.extent for loop in self.outer)

    @property
    def lanes_interleave(self) -> bool:
        """Whether neighbouring lanes share cache lines, and so must advance together."""
        return self.lane.extent > 1 and self.lane.step < self.positions[-1].step

    def encode(self, cuts: int) -> list[int]:
        """The table that `loops.py` reads, with the lanes cut into this many even groups."""
        group_step = self.lane.step * (self.lane.extent // cuts)
        lane_row = sum(loop.step > group_step for loop in self.outer)
        loops = [*self.outer, *self.positions]
        loops.insert(lane_row, Loop(cuts, self.lane.strides))
        header = [len(self.lane.strides), len(self.outer) + 1, len(self.positions), lane_row]
        rows = [number for loop in loops for number in (loop.extent, *loop.strides)]
        return [*header, *divmod(self.lane.extent, cuts), *rows]


def make_plan(layout: Layout, min_lanes: float, *, any_order: bool = False) -> Plan:
    """It goes across only with at least `min_lanes` lanes.

    With `any_order`, positions are visited in memory order rather than in C order.
    """
    shape, strides, axes = layout
    loops = list(map(Loop, shape, zip(*strides, strict=True)))
    unit = Loop(1, (0,) * len(strides))
    kept = _fuse(by_step([loop for axis, loop in enumerate(loops) if axis not in axes])) or [unit]
    positions = [loops[axis] for axis in axes]
    positions = _fuse(by_step(positions) if any_order else positions) or [unit]
    lane = len(kept) - 1
    if positions[-1].extent < SHORT_RUN:
        wide = [i for i, loop in enumerate(kept) if loop.extent >= min_lanes]
        across, lane = bool(wide), wide[-1] if wide else lane
    else:
        across = kept[lane].extent >= min_lanes and kept[lane].step < positions[-1].step
    chosen = kept.pop(lane)
    return Plan(tuple(kept), chosen, tuple(positions), across)


def by_step(loops: list[Loop]) -> list[Loop]:
    # A broadcast axis goes outermost, so that the inner loop moves through real memory.
    return sorted(loops, key=lambda loop: -(loop.step or math.inf))


def _fuse(loops: list[Loop]) -> list[Loop]:
    """Drop loops of one step, and join neighbours that every operand crosses evenly."""
    fused: list[Loop] = []
    for loop in loops:
        if loop.extent == 1:
            continue
        if fused and fused[-1].strides == tuple(s * loop.extent for s in loop.strides):
            loop = Loop(fused.pop().extent * loop.extent, loop.strides)
        fused.append(loop)
    return fused


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def even_size(total: int, largest: int, multiple: int = 1) -> int:
    """The size that cuts `total` into nearly equal parts of up to about `largest`."""
    size = ceil_div(total, ceil_div(total, max(largest, 1)) or 1) or 1
    return ceil_div(size, multiple) * multiple
