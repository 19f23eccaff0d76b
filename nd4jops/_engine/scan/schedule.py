"""How a walk is cut up: along or across, into which groups and pieces, and with which kernels."""

import math
from typing import NamedTuple, TypeAlias

from nd4jops._dtypes import DType
from nd4jops._engine.runtime.plan import SHORT_RUN, Loop, Pieces, Plan, ceil_div, cut, make_plan
from nd4jops._engine.scan.contract import Steps

#: Each operand's type and strides.
Layouts: TypeAlias = tuple[tuple[DType, tuple[int, ...]], ...]

# A chunk of float32 results fills a huge page, so that threads seldom fault in the same one.
_CHUNK_ELEMENTS = 1 << 19
# Going across, the planes of a group fit the second-level cache, and when lanes lie far apart
# the cache lines that they touch fit the first.
_ACROSS_WORDS = 1 << 14
_DISTANT_LANES = 256
# With fewer each, threads would spend their time taking cache lines from one another.
_THREAD_LANES = 32
_INTERLEAVED_LANES = 32


class Schedule(NamedTuple):
    plan: Plan
    #: The lanes are cut into `tiles` parts of at most `lanes`.
    tiles: int
    lanes: int
    groups: Pieces
    positions: Pieces
    #: Whether the pieces of a slice run side by side, rather than one after another.
    is_relay: bool
    is_direct: bool


def schedule_walk(
    op: Steps,
    shape: tuple[int, ...],
    layouts: Layouts,
    inputs: int,
    axes: tuple[int, ...],
    threads: int,
    chunk_size: int | None,
) -> Schedule:
    # Going along or across can change how floats round, so there only the layout may decide.
    may_go_across = bool(op.across) and not (chunk_size and op.any_range)
    plan = make_plan(
        _loops(shape, layouts, axes), axes, op.min_lanes if may_go_across else math.inf
    )
    length, is_direct = plan.length, _is_direct(op, plan, layouts)
    tiles = _tiles(op, plan, inputs, threads)
    lanes, groups = ceil_div(plan.lane.extent, tiles), plan.outer_count * tiles

    may_relay = (
        bool(op.summarise)
        and not plan.across
        # A direct kernel summarises each run, and short ones would take as long to pass as to scan.
        and not (is_direct and plan.walk[-1].extent < min(length, SHORT_RUN))
        and bool(chunk_size or (threads > 1 and groups < 2 * threads and groups % threads))
    )
    # A relay's first piece is scanned while the next are summarised, so one more fits in.
    share = ceil_div(math.prod(shape), threads + may_relay)
    chunk = min(ceil_div(_CHUNK_ELEMENTS, ceil_div(inputs, 2)), share)
    multiple = 1 if op.any_range or plan.across else op.block
    if chunk_size:
        positions = Pieces(length, ceil_div(min(chunk_size, length or 1), multiple) * multiple)
    else:
        positions = cut(length, ceil_div(chunk, lanes), 1 if plan.across else op.block)
    is_cut = len(positions) > 1
    batches = cut(groups, 1 if is_cut else ceil_div(chunk, lanes * length or 1))
    return Schedule(plan, tiles, lanes, batches, positions, may_relay and is_cut, is_direct)


def _loops(shape: tuple[int, ...], layouts: Layouts, axes: tuple[int, ...]) -> list[Loop]:
    columns = []
    for _, given in layouts:
        if len(given) < len(shape):  # One element for each slice.
            kept = iter(given)
            given = tuple(0 if axis in axes else next(kept) for axis in range(len(shape)))
        columns.append(given)
    loops = [Loop(n, steps) for n, steps in zip(shape, zip(*columns, strict=True), strict=True)]
    return loops or [Loop(1, (0,) * len(layouts))]


def _is_direct(op: Steps, plan: Plan, layouts: Layouts) -> bool:
    if op.direct is None or not (plan.across or op.direct.along):
        return False
    # Seeds do not move along a slice.
    steps = list(zip(plan.walk[0].strides, layouts, strict=True))[: len(op.planes)]
    is_adjacent = len(plan.walk) == 1 and all(by == dtype.itemsize for by, (dtype, _) in steps)
    return plan.across or is_adjacent or not op.direct.needs_adjacent


def _tiles(op: Steps, plan: Plan, inputs: int, threads: int) -> int:
    extent, planes = plan.lane.extent, inputs + len(op.initial)
    if not plan.across:
        return ceil_div(extent, _INTERLEAVED_LANES if plan.lanes_interleave else 1)
    lanes = max(_ACROSS_WORDS // planes, op.min_lanes) if plan.lanes_interleave else _DISTANT_LANES
    tiles = ceil_div(extent, lanes)
    if plan.outer_count * tiles < 4 * threads:  # The same share for each thread.
        return max(tiles, min(ceil_div(tiles, threads) * threads, extent // _THREAD_LANES))
    return tiles
