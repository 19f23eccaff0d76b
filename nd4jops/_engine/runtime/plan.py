"""Plans: from a shape, strides and axes to loops and ordered chunks. Nothing here touches data.

A *slice* is the run of elements that gives one reduction or one scan, and a *position* counts
along it. Neighbouring slices, the *lanes*, are worked on together as a *group*. A kernel goes
either *along* each lane in turn, or *across* all the lanes at each position, whichever reads
memory in order.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

#: Slices whose innermost run is shorter than this are too short for vectors to go along.
SHORT_RUN = 32


class Loop(NamedTuple):
    extent: int
    #: One for each operand. The first operand is the one whose memory order is followed.
    strides: tuple[int, ...]

    @property
    def step(self) -> int:
        return abs(self.strides[0])


@dataclass(frozen=True)
class Plan:
    #: The loops over slices other than `lane`, and those over positions, outermost first.
    outer: tuple[Loop, ...]
    lane: Loop
    walk: tuple[Loop, ...]
    across: bool

    @property
    def length(self) -> int:
        return math.prod(loop.extent for loop in self.walk)

    @property
    def outer_count(self) -> int:
        return math.prod(loop.extent for loop in self.outer)

    @property
    def lanes_interleave(self) -> bool:
        """Whether neighbouring lanes share cache lines, and so must advance together."""
        return self.lane.extent > 1 and self.lane.step < self.walk[-1].step

    def encode(self, tiles: int) -> list[int]:
        """The table that `_kernels.loops` reads, with the lanes cut into `tiles` even parts."""
        tile_step = self.lane.step * (self.lane.extent // tiles)
        tile_row = sum(loop.step > tile_step for loop in self.outer)
        loops = [*self.outer, *self.walk]
        loops.insert(tile_row, Loop(tiles, self.lane.strides))
        header = [len(self.lane.strides), len(self.outer) + 1, len(self.walk), tile_row]
        rows = [number for loop in loops for number in (loop.extent, *loop.strides)]
        return [*header, self.lane.extent, *rows]


def make_plan(
    loops: list[Loop], axes: tuple[int, ...], min_lanes: float, *, any_order: bool = False
) -> Plan:
    """Plan the walk over an array with one loop for each of its axes.

    It goes across only with at least `min_lanes` lanes. With `any_order`, positions are visited
    in memory order rather than in C order.
    """
    unit = Loop(1, (0,) * len(loops[0].strides))
    kept = _fuse(by_step([loop for axis, loop in enumerate(loops) if axis not in axes])) or [unit]
    walk = [loops[axis] for axis in axes]
    walk = _fuse(by_step(walk) if any_order else walk) or [unit]
    lane = len(kept) - 1
    if walk[-1].extent < SHORT_RUN:
        wide = [i for i, loop in enumerate(kept) if loop.extent >= min_lanes]
        across, lane = bool(wide), wide[-1] if wide else lane
    else:
        across = kept[lane].extent >= min_lanes and kept[lane].step < walk[-1].step
    chosen = kept.pop(lane)
    return Plan(tuple(kept), chosen, tuple(walk), across)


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


class Pieces:
    """Consecutive `(start, stop)` ranges of `size` that cover `range(total)`."""

    def __init__(self, total: int, size: int) -> None:
        self.total, self.size = total, size
        self._starts = range(0, total or 1, size)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: int) -> tuple[int, int]:
        start = self._starts[index]
        return start, min(start + self.size, self.total)


def cut(total: int, largest: int, multiple: int = 1) -> Pieces:
    """Nearly equal pieces of up to about `largest`, all but the last a multiple of `multiple`."""
    size = ceil_div(total, ceil_div(total, max(largest, 1)) or 1) or 1
    return Pieces(total, ceil_div(size, multiple) * multiple)
