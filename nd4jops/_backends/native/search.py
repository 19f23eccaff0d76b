"""Built-in index reductions: the first largest key of each slice, split across threads."""

import functools
import math
from typing import NamedTuple

import numpy as np

from nd4jops._backends.base import Split, kept_shape
from nd4jops._backends.native.executor import Team, thread_count
from nd4jops._backends.native.ranking import ranking_for
from nd4jops._dtypes import INT64, Array, DType, is_extended
from nd4jops._kernels.cache import kernel
from nd4jops._kernels.element import Element, element_name
from nd4jops._kernels.jobs import MOST_SEARCH_LANES, SEARCH_TILE_BYTES, Search, Words, address_of
from nd4jops._plan import SHORT_RUN, Loop, Pieces, Plan, ceil_div, cut, make_plan
from nd4jops._rules.ops import Extremum, Match

#: Below this, waking a thread costs more than it saves.
PARALLEL_BYTES = 1 << 21

_CHUNK_BYTES = 1 << 22
# A piece of a slice is long enough for its 16-byte sub-result to be under 2% of it.
_MIN_PIECE_BYTES = 2048
_INTERLEAVED_BYTES = 1 << 15
_DISTANT_LANES = 256
_LAST_INDEX = 2**63 - 1


class Job:
    """A search of one layout, for one op."""

    def __init__(self, op: Extremum | Match, dtype: DType, plan: Plan, tiles: int) -> None:
        ranking = ranking_for(op, dtype)
        inner = plan.lane if plan.across else plan.walk[-1]
        tile = kernel(
            "search.across" if plan.across else "search.along",
            element_name(dtype),
            ranking.name,
            int(inner.step != dtype.itemsize and inner.extent > 1),
        )
        piece = _LAST_INDEX
        if plan.lanes_interleave and not plan.across:
            piece = max(_INTERLEAVED_BYTES // plan.walk[-1].step, 256)
        self._plan, self._params = Words(plan.encode(tiles)), Words(ranking.params)
        no_index = -1 if ranking.bottom_is_none else _LAST_INDEX
        self._words = Words(
            Search(
                self._plan.address, tile.address, self._params.address, ranking.top, no_index, piece
            )
        )
        self.address = self._words.address


class Schedule(NamedTuple):
    jobs: tuple[Job, ...]
    shape: tuple[int, ...]
    length: int
    #: Where the plan's first element lies in the array, and its first result among the results.
    offset: int
    result_offset: int
    groups: Pieces
    positions: Pieces
    #: Whether later positions have higher indices, so that a top key ends the search.
    in_order: bool
    #: The index of each interleaved strand of a slice, where those are searched as lanes.
    strands: Array | None


def can_search(op: Extremum | Match, dtype: DType) -> bool:
    if isinstance(op, Match) and dtype.kind == "c" and not op.condition._sees_only_moduli():
        return False
    return not is_extended(dtype)


def search(
    ops: tuple[Extremum | Match, ...], x: Array, axes: tuple[int, ...], split: Split
) -> list[Array]:
    """The indices for each op. The ops agree on `last`, and take turns on each cached chunk."""
    if x.size == 0:
        return [np.full(kept_shape(x.shape, axes), -1, INT64) for _ in ops]
    is_small = x.nbytes < PARALLEL_BYTES and not split.chunk_size
    threads = 1 if is_small else thread_count(split.threads)
    schedule = plan_search(ops, x.dtype, x.shape, x.strides, axes, threads, split.chunk_size)
    if len(schedule.positions) > 1 or schedule.strands is not None:
        results = _search_in_pieces(schedule, x, threads, isinstance(ops[0], Match))
    else:
        results = _search_whole_slices(schedule, x, threads)
    if ops[0].last:  # The plan ran backwards.
        for index in results:
            flip_indices(index, schedule.length)
    return results


def flip_indices(index: Array, length: int) -> None:
    """Count contiguous indices from the other end, in place, leaving -1 as it is."""
    flat = index.reshape(-1)
    for start in range(0, flat.size, 1 << 16):  # In parts, to keep the mask small.
        part = flat[start : start + (1 << 16)]
        np.subtract(length - 1, part, out=part)
        part[part == length] = -1


def _search_whole_slices(schedule: Schedule, x: Array, threads: int) -> list[Array]:
    run = kernel("searcher.groups").call
    results = [np.empty(schedule.shape, INT64) for _ in schedule.jobs]

    def search_groups(batch: int) -> None:
        for job, result in zip(schedule.jobs, results, strict=True):
            places = address_of(x) + schedule.offset, address_of(result) + schedule.result_offset
            run(job.address, *places, 0, *schedule.groups[batch], 0, schedule.positions.total)

    Team(threads).run(search_groups, len(schedule.groups))
    return results


def _search_in_pieces(
    schedule: Schedule, x: Array, threads: int, may_end_early: bool
) -> list[Array]:
    run = kernel("searcher.groups").call
    groups, positions, strands = schedule.groups, schedule.positions, schedule.strands
    slices, width = math.prod(schedule.shape), 1 if strands is None else len(strands)
    # Sub-results, by op, key or index, piece and slice. A skipped piece keeps the lowest key.
    parts = np.full(
        (len(schedule.jobs), 2, len(positions), width * slices), -_LAST_INDEX - 1, INT64
    )
    job_stride, index_offset, piece_stride, _ = parts.strides
    # For each op and batch of groups, the first piece known to settle all its slices.
    settled_at = [[len(positions)] * len(groups) for _ in schedule.jobs]

    def search_piece(number: int) -> None:
        piece, batch = divmod(number, len(groups))
        keys = address_of(parts) + piece * piece_stride + schedule.result_offset
        for job, settled in zip(schedule.jobs, settled_at, strict=True):
            if piece < settled[batch]:
                places = address_of(x) + schedule.offset, keys + index_offset, keys
                if (
                    run(job.address, *places, *groups[batch], *positions[piece])
                    and schedule.in_order
                ):
                    settled[batch] = min(piece, settled[batch])
            keys += job_stride

    done, count = 0, len(groups) * len(positions)
    if may_end_early and len(groups) == 1:  # An early match is found before a thread could wake.
        search_piece(0)
        if settled_at[0][0] == 0 and strands is None:
            return [parts[0, 1, 0].reshape(schedule.shape).copy()]
        done = 1
    Team(threads).run(lambda number: search_piece(done + number), count - done)

    results = []
    for keys, indices in parts.reshape(len(parts), 2, len(positions), width, slices):
        if strands is not None:
            indices += strands * (indices >= 0)
        indices[keys != keys.max(axis=(0, 1))] = _LAST_INDEX
        results.append(indices.min(axis=(0, 1)).reshape(schedule.shape))
    return results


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
    length, result_shape, strands = plan.length, kept_shape(shape, axes), None
    inner = plan.walk[-1]
    if not plan.across and inner.extent < SHORT_RUN and length > SHORT_RUN * inner.extent:
        # The innermost run is too short for a vector, so each of its elements heads a lane.
        stride, _, weight = inner.strides
        strands = weight * np.arange(inner.extent)[:, None]
        lane = Loop(inner.extent, (stride, 8 * math.prod(result_shape), 0))
        plan = Plan((*plan.outer, plan.lane), lane, plan.walk[:-1], across=False)

    chunk = _CHUNK_BYTES // len(ops) ** 2 // dtype.itemsize
    if threads > 1:
        chunk = min(chunk, ceil_div(math.prod(shape), 2 * threads))
    if plan.lanes_interleave:
        lanes = min(MOST_SEARCH_LANES, SEARCH_TILE_BYTES // element.key_size)
    else:
        lanes = _DISTANT_LANES if plan.across else min(max(chunk // plan.length, 1), _DISTANT_LANES)
    tiles = ceil_div(plan.lane.extent, lanes)
    lanes = ceil_div(plan.lane.extent, tiles)
    if chunk_size:
        positions = Pieces(plan.length, chunk_size)
    else:
        positions = cut(plan.length, max(chunk // lanes, _MIN_PIECE_BYTES // dtype.itemsize))
    groups = cut(plan.outer_count * tiles, chunk // (lanes * min(positions.size, plan.length)))
    weights = [loop.strides[2] for loop in plan.walk]
    return Schedule(
        jobs=tuple(Job(op, dtype, plan, tiles) for op in ops),
        shape=result_shape,
        length=length,
        offset=offset,
        result_offset=result_offset,
        groups=groups,
        positions=positions,
        in_order=weights == sorted(weights, reverse=True),
        strands=strands,
    )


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
