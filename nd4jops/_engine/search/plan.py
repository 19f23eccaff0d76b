"""From built-in index ops and an array's layout to jobs for the searcher, cut into tasks."""

import functools
import math
from typing import NamedTuple

from nd4jops._backends.base import kept_shape
from nd4jops._dtypes import DType
from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.plan import SHORT_RUN, Loop, Plan, by_step, ceil_div, cut, make_plan
from nd4jops._engine.runtime.records import (
    GROUP_MARKS,
    MOST_SEARCH_LANES,
    SEARCH_TILE_BYTES,
    Search,
    SearchContext,
    SearchOp,
    Words,
)
from nd4jops._engine.runtime.work import PAUSE, Work
from nd4jops._engine.search.ranking import ranking_for
from nd4jops._engine.vectors.element import Element, element_name
from nd4jops._ops.records import Extremum, Match

_CHUNK_BYTES = 1 << 20
# A search that ends at a match still waits for the other threads' chunks.
_MATCH_CHUNK_BYTES = 1 << 18
# Going across, a piece is long enough that merging its sub-results costs little time; and, where
# there are groups enough to share, that their keys take little memory.
_MIN_PIECE, _MIN_PIECE_OF_MANY = 128, 1024
#: One contiguous slice is read so fast that a second thread pays only from here.
PARALLEL_STREAM_BYTES = 1 << 19
#: The least work for a thread that is awake, and for one that must be woken.
SHARE_BYTES, _LASTING_BYTES = 1 << 16, 1 << 20
_INTERLEAVED_BYTES = 1 << 15
_DISTANT_LANES = 256
_SHORT_LANES = 1 << 12
# Strands make up this many vectors, and are joined after at least this many positions.
_STRAND_VECTORS, _MIN_STRAND = 8, 8
_LAST_INDEX = 2**63 - 1


class Strands(NamedTuple):
    """Where lanes are too few or runs too short for a vector, each slice is several lanes.

    Those *strands* are the steps of a loop over positions, and are joined at the end.
    """

    number: int = 1
    #: The index of the first strand's first element, and how much more each next strand's is.
    first_weight: int = 0
    weight: int = 0
    #: Among a tile's lanes, how far apart a slice's strands are, and how far apart the slices.
    strand_pitch: int = 1
    lane_pitch: int = 1
    #: Bytes between a tile's lanes.
    tile_stride: int = 0
    #: A run that is no multiple of the strands ends in one more position, which overlaps the last.
    #: It lies this many bytes further, and its index is this much more.
    overhang: int = 0
    overhang_weight: int = 0


class Schedule(NamedTuple):
    #: Its arrays are x and each op's results.
    work: Work
    #: The address of each op's job.
    jobs: tuple[int, ...]


@functools.lru_cache(maxsize=512)
def plan_search(
    ops: tuple[Extremum | Match, ...],
    dtype: DType,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    axes: tuple[int, ...],
    threads: int,
    chunk_size: int | None,
) -> Schedule:
    element = Element.parse(element_name(dtype))
    loops, offset, result_offset = _loops(shape, strides, axes, ops[0].last)
    plan = make_plan(loops, axes, element.lanes, any_order=True)
    length, weights = plan.length, [loop.strides[2] for loop in plan.walk]
    plan, strands, shift = _with_strands(plan, element)
    is_short = plan.across and len(plan.walk) == strands.number == 1
    is_short &= length <= min(SHORT_RUN, chunk_size or length)
    inner, size = plan.walk[-1], math.prod(shape)
    step = strands.tile_stride if plan.across else inner.step if inner.extent > 1 else element.size
    is_stream = step == element.size and inner.extent == size and element.kind != "c"
    is_cheap = is_stream and size * step < PARALLEL_STREAM_BYTES
    most_shares = 1 if is_cheap else max(size * element.size // SHARE_BYTES, 1)
    shares = threads if chunk_size else min(threads, most_shares)

    may_wait = isinstance(ops[0], Match) and shares > 1
    chunk = (_MATCH_CHUNK_BYTES if may_wait else _CHUNK_BYTES) // len(ops) // element.size
    chunk = ceil_div(min(chunk, ceil_div(size, shares)), strands.number)
    tiles = ceil_div(plan.lane.extent, _group_lanes(plan, strands, element, chunk, is_short))
    lanes = ceil_div(plan.lane.extent, tiles)
    least = _MIN_PIECE_OF_MANY if plan.outer_count * tiles >= 8 * shares else _MIN_PIECE
    piece = cut(plan.length, max(ceil_div(chunk, lanes), least)).size
    piece = min(ceil_div(chunk_size, strands.number), plan.length) if chunk_size else piece
    groups = cut(plan.outer_count * tiles, ceil_div(chunk, lanes * piece))
    most_positions = _LAST_INDEX
    if not plan.across and (plan.lanes_interleave or strands.number > 1):
        most_positions = max(_INTERLEAVED_BYTES // (inner.step or 1), 256)

    factory = (
        "search.kernels.short"
        if is_short
        else "search.kernels.across"
        if plan.across
        else "search.kernels.along"
    )
    held, jobs = [Words(plan.encode(tiles))], []
    for op in ops:
        ranking = ranking_for(op, dtype)
        tile = kernel(factory, element_name(dtype), ranking.name, int(step != element.size))
        params = Words(ranking.params)
        job = Search(
            held[0].address,
            tile.address,
            params.address,
            ranking.top,
            -1 if ranking.bottom_is_none else _LAST_INDEX,
            is_short,
            offset + shift,
            result_offset,
            groups.total,
            groups.size,
            plan.length,
            piece,
            most_positions,
            weights == sorted(weights, reverse=True),
            *strands,
        )
        held += [params, Words(job)]
        jobs.append(held[-1].address)
    pieces = ceil_div(plan.length, piece)
    key_bytes = 8 * math.prod(kept_shape(shape, axes)) * (pieces > 1)
    work = Work(
        task=kernel("search.driver.task"),
        tasks=len(groups) * pieces,
        threads=threads,
        seats=min(shares, len(groups) * pieces),
        lasting_seats=threads if chunk_size else size * element.size // _LASTING_BYTES,
        scratch_bytes=key_bytes * len(ops),
        context=functools.partial(_context, jobs, groups.total, key_bytes),
        held=held,
    )
    return Schedule(work, tuple(jobs))


def _context(
    jobs: list[int], groups: int, key_bytes: int, scratch: int, x: int, *results: int
) -> list[int]:
    """`key_bytes` is 0 if slices are whole."""
    context = list(SearchContext(PAUSE, x, len(jobs), groups * len(jobs)))
    marks, first_mark = GROUP_MARKS * groups * bool(key_bytes), len(context)
    first_mark += len(jobs) * len(SearchOp._fields)
    for k, (job, result) in enumerate(zip(jobs, results, strict=True)):
        marks_offset = marks and 8 * (first_mark + k * marks)
        context += SearchOp(job, result, scratch + k * key_bytes, marks_offset)
    return context + [0] * (marks * len(jobs))


def _group_lanes(plan: Plan, strands: Strands, element: Element, chunk: int, is_short: bool) -> int:
    """The most slices to search together."""
    if is_short:
        return max(min(_SHORT_LANES, chunk // plan.length), 2 * element.lanes)
    if strands.number > 1:
        return _most_lanes(element) // strands.number if plan.across else 1
    if plan.lanes_interleave:
        return _most_lanes(element)
    return _DISTANT_LANES if plan.across else min(max(chunk // plan.length, 1), _DISTANT_LANES)


def _most_lanes(element: Element) -> int:
    return min(MOST_SEARCH_LANES, SEARCH_TILE_BYTES // element.key_size)


def _with_strands(plan: Plan, element: Element) -> tuple[Plan, Strands, int]:
    """The plan less any loop that becomes strands, and how far that moves its first element."""
    *outer, lane = by_step([*plan.outer, plan.lane])
    *walk, run = plan.walk
    stride, _, weight = run.strides
    enough, count = _STRAND_VECTORS * element.lanes, run.extent
    if lane.step * lane.extent == run.step and 1 < lane.extent < enough // 2:
        # Few lanes, whose rows lie end to end: several rows at once are one wide row.
        if not walk or count * lane.extent > _most_lanes(element):
            count = min(enough // lane.extent, run.extent // _MIN_STRAND)
        pitches, tile_stride = (lane.extent, 1), lane.step
    elif lane.step == run.step * run.extent and lane.extent > 1 and run.extent < enough:
        # Short runs, which lie end to end with those of the next slices.
        pitches, tile_stride = (1, count), run.step
    else:
        tile_stride = 0

    is_across = tile_stride > 0 and count * lane.extent >= element.lanes
    if is_across and count > 1 and plan.length >= _MIN_STRAND * count:
        rows, rest = divmod(run.extent, count)
        if rows > 1:
            walk.append(Loop(rows, (count * stride, 0, count * weight)))
        last = count - 1 if stride < 0 else 0  # Vectors load upwards.
        numbering = (last * weight, -weight if last else weight)
        strands = Strands(count, *numbering, *pitches, tile_stride, rest * stride, rest * weight)
        return Plan(tuple(outer), lane, tuple(walk), across=True), strands, last * stride
    if not plan.across and run.extent < SHORT_RUN and plan.length > SHORT_RUN * run.extent:
        strands = Strands(run.extent, 0, weight, tile_stride=stride)
        return Plan(plan.outer, plan.lane, tuple(walk), across=False), strands, 0
    return plan, Strands(tile_stride=plan.lane.strides[0]), 0


def _loops(
    shape: tuple[int, ...], strides: tuple[int, ...], axes: tuple[int, ...], backwards: bool
) -> tuple[list[Loop], int, int]:
    """A loop for each axis over (array, results, index), and where the first two start."""
    loops, offset, result_offset = [], 0, 0
    weight, result_stride = 1, 8
    for axis in reversed(range(len(shape))):
        extent, stride = shape[axis], strides[axis]
        if axis in axes:
            if backwards:
                offset, stride = offset + (extent - 1) * stride, -stride
            loops.append(Loop(extent, (stride, 0, weight)))
            weight *= extent
            continue
        if stride < 0:  # Slices may come in any order, and vectors load upwards.
            offset += (extent - 1) * stride
            result_offset += (extent - 1) * result_stride
        loops.append(
            Loop(extent, (abs(stride), -result_stride if stride < 0 else result_stride, 0))
        )
        result_stride *= extent
    return loops[::-1] or [Loop(1, (0, 0, 0))], offset, result_offset
