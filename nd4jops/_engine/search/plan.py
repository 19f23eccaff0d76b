"""From built-in index ops and an array's layout to a job for the driver, cut into tasks."""

import functools
import math

from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.plan import (
    SHORT_RUN,
    Layout,
    Loop,
    Plan,
    by_step,
    ceil_div,
    even_size,
    make_plan,
)
from nd4jops._engine.runtime.records import Words, whole_lines
from nd4jops._engine.runtime.work import Work
from nd4jops._engine.search.job import (
    GROUP_MARKS,
    HIT_GROUP,
    LINE_BYTES,
    MOST_KEY_BYTES,
    MOST_LANES,
    Search,
    Selection,
    Strips,
)
from nd4jops._engine.search.ranking import Ranking
from nd4jops._engine.vectors.element import Element
from nd4jops._slices import kept_shape, slice_length

_TASK_BYTES = 1 << 20
# A search that ends at a match still waits for the other threads' tasks.
_MATCH_TASK_BYTES = 1 << 18
# Going across, a piece is long enough that merging its results costs little time; and, where
# there are groups enough to share, that their keys take little memory.
_MIN_PIECE, _MIN_PIECE_OF_MANY = 128, 1024
# The least work for a thread that is awake, and for one that must be woken.
_SHARE_BYTES, _LASTING_BYTES = 1 << 16, 1 << 20
# One contiguous slice is read so fast that a second thread pays only from here.
_PARALLEL_STREAM_BYTES = 1 << 19
# Lanes that share cache lines take turns on this much memory, which fits the first-level cache.
_INTERLEAVED_BYTES = 1 << 15
# The most lanes in a group: where they lie far apart, and where slices are short.
_DISTANT_LANES, _SHORT_LANES = 256, 1 << 12
# Strips make up this many vectors, and are joined after at least this many positions.
_STRIP_VECTORS, _MIN_STRIP = 8, 8
_LAST_INDEX = 2**63 - 1
_SETTINGS_BYTES = 24
#: A selection's scratch is at most this, and a 22nd of the input.
SCRATCH_BYTES = 7 << 20
_DIGIT_BITS = 17
# Each share of a slice's results reads the whole slice.
_MOST_SHARES = 4


def is_small(layout: Layout, ranking: Ranking) -> bool:
    """Whether a second thread would not pay."""
    (shape, (strides, *_), axes), element = layout, Element.parse(ranking.element)
    size = math.prod(shape) * element.size
    if size < 2 * _SHARE_BYTES or size >= _PARALLEL_STREAM_BYTES:
        return size < _PARALLEL_STREAM_BYTES
    span = sum(abs(by) * (n - 1) for n, by in zip(shape, strides, strict=True)) + element.size
    return span == size and slice_length(shape, axes) * element.size == size and element.kind != "c"


@functools.lru_cache(maxsize=512)
def plan_search(
    rankings: tuple[Ranking, ...],
    is_backwards: bool,
    layout: Layout,
    chunk_size: int | None,
    keeps: int,
    threads: int,
) -> Work:
    """Several rankings must all be of extrema, and the call's params then hold their settings.

    The layout's second operand, if it has one, is a mask. What that leaves out has the lowest key.
    If it `keeps` any, it is a selection of so many along one axis, in each piece of `chunk_size`.
    """
    is_masked = len(layout.strides) > 1
    element, size = Element.parse(rankings[0].element), math.prod(layout.shape)
    loops, (offset, result_offset, _, mask_offset) = _with_results(layout)
    plan = make_plan(loops, math.inf if keeps else element.lanes, any_order=True)
    length, weights = plan.length, [loop.strides[2] for loop in plan.positions]
    plan, strips, (shift, mask_shift) = (
        _without_strips(plan) if keeps else _with_strips(plan, element, is_masked)
    )
    is_short = plan.across and len(plan.positions) == strips.number == 1
    is_short &= length <= min(SHORT_RUN, chunk_size or length)
    run = plan.positions[-1]
    step = strips.lane_stride if plan.across else run.step if run.extent > 1 else element.size
    if not chunk_size:
        threads = min(threads, max(size * element.size // _SHARE_BYTES, 1))

    may_wait = rankings[0].name.startswith("match") and threads > 1
    task_size = (_MATCH_TASK_BYTES if may_wait else _TASK_BYTES) // len(rankings) // element.size
    task_size = ceil_div(min(task_size, ceil_div(size, threads)), strips.number)
    most = _group_lanes(plan, strips, element, task_size, is_short)
    if keeps:
        in_line = LINE_BYTES // element.size * plan.lanes_interleave
        most = min(most, max(ceil_div(task_size, chunk_size or length), in_line))
    cuts = ceil_div(plan.lane.extent, most)
    lanes, groups = ceil_div(plan.lane.extent, cuts), plan.outer_count * cuts
    least = _MIN_PIECE_OF_MANY if groups >= 8 * threads else _MIN_PIECE
    piece = length if keeps else even_size(plan.length, max(ceil_div(task_size, lanes), least))
    piece = min(ceil_div(chunk_size, strips.number), plan.length) if chunk_size else piece
    task_groups = even_size(groups, ceil_div(task_size, lanes * piece))
    block = _LAST_INDEX
    if not plan.across and (plan.lanes_interleave or strips.number > 1):
        block = max(_INTERLEAVED_BYTES // (run.step or 1), 256)
    pieces = ceil_div(plan.length, piece)
    key_bytes = 8 * math.prod(kept_shape(layout.shape, layout.axes)) * (pieces > 1 and not keeps)

    factory = f"search.kernels.{'short' if is_short else 'across' if plan.across else 'along'}"
    mask_step = run.strides[3] if run.strides[0] > 0 else -run.strides[3]
    mask_step = strips.mask_lane_stride if plan.across else mask_step
    is_strided = step != element.size or (is_masked and mask_step != 1)
    variant = int(is_strided), int(is_masked)
    table, job = Words(plan.encode(cuts)), [len(rankings)]
    tasks, scratch_bytes = ceil_div(groups, task_groups) * pieces, key_bytes * len(rankings)
    selection = None
    if keeps:
        selected = functools.partial(_selection, rankings[0], keeps, plan, is_masked, size, piece)
        best = selected(min(threads, tasks))
        if best.deal and pieces == 1 and (shares := min(threads // tasks, _MOST_SHARES)) > 1:
            piece, tasks = ceil_div(length, shares), tasks * shares
            best = selected(tasks)._replace(piece=piece, shares=shares)
        selection, scratch_bytes = Words(best), min(threads, tasks) * best.scratch_bytes
    for k, ranking in enumerate(rankings):
        recipe = ("search.selection.select",) if keeps else (factory, *ranking[:2], *variant)
        job += Search(
            plan=table.address,
            kernel=kernel(*recipe).address,
            is_short=is_short,
            settings=k * _SETTINGS_BYTES,
            top=ranking.top,
            no_index=-1 if ranking.bottom_is_none or is_masked else _LAST_INDEX,
            is_backwards=is_backwards,
            in_order=weights == sorted(weights, reverse=True),
            offset=offset + shift,
            result_offset=result_offset,
            mask_offset=mask_offset + mask_shift,
            groups=groups,
            task_groups=task_groups,
            length=plan.length,
            piece=piece,
            block=block,
            key_bytes=key_bytes,
            selection=selection.address if selection else 0,
        )
        job += strips
    words = Words(job)
    return Work(
        task=kernel("search.driver.task").address,
        job=words.address,
        tasks=tasks,
        threads=min(threads, tasks),
        lasting_threads=threads if chunk_size else size * element.size // _LASTING_BYTES,
        mark_words=GROUP_MARKS * groups * len(rankings) * (key_bytes > 0),
        scratch_bytes=scratch_bytes,
        held=(table, words, selection),
    )


def _selection(
    ranking: Ranking, k: int, plan: Plan, is_masked: bool, size: int, piece: int, threads: int
) -> Selection:
    element, (stride, _, _, mask_stride) = Element.parse(ranking.element), plan.positions[0].strides
    budget = (size * element.size // 22 + SCRATCH_BYTES) // threads
    # An odd count of lines keeps one list from sharing its sets of the cache with the next.
    tile_pitch = whole_lines(ceil_div(piece * element.size, 8)) | LINE_BYTES
    tile_bytes = tile_pitch * (LINE_BYTES // element.size)
    if not (plan.lanes_interleave and abs(stride) > LINE_BYTES and 2 * tile_bytes <= budget):
        tile_pitch = tile_bytes = 0
    is_strided = (stride != element.size and not tile_pitch) or (is_masked and mask_stride != 1)
    variant = *ranking[:2], int(is_strided), int(is_masked)
    # An entry takes five words: a key and a position, before and after a sort, and a count.
    allowed = max((budget - tile_bytes) // 40, 16)
    room, most, bits = min(3 * k + math.isqrt(k * piece) // 4 + HIT_GROUP, piece), k, 0
    if room > allowed:
        room, most = allowed, allowed // 3
        bits = min(allowed.bit_length() - 1, _DIGIT_BITS) * (min(k, piece) > most)
    pitch = whole_lines(room + HIT_GROUP) | LINE_BYTES
    return Selection(
        k, piece, ceil_div(plan.length, piece), 1,
        kernel("search.ordering.order").address,
        kernel("search.selection.write").address,
        kernel("search.selection.take_best").address,
        kernel("search.selection.deal").address if bits else 0,
        kernel("search.candidates.peaks", *variant).address,
        kernel("search.candidates.collect", *variant).address,
        kernel("search.candidates.collect", *ranking[:2], 0, 0).address if bits else 0,
        element.size, element.lanes, ~ranking.top + ranking.bottom_is_none, ranking.top,
        stride, mask_stride, plan.lane.strides[0], plan.lane.strides[3],
        4 * pitch + whole_lines(1 + (1 << bits)) + tile_bytes, pitch, room, most, bits,
        tile_pitch,
    )  # fmt: skip


def _group_lanes(plan: Plan, strips: Strips, element: Element, size: int, is_short: bool) -> int:
    """The most slices to search together, in a task of `size` elements."""
    if is_short:
        return max(min(_SHORT_LANES, size // plan.length), 2 * element.lanes)
    if strips.number > 1:
        return _most_lanes(element) // strips.number if plan.across else 1
    if plan.lanes_interleave:
        return _most_lanes(element)
    return _DISTANT_LANES if plan.across else min(max(size // plan.length, 1), _DISTANT_LANES)


def _most_lanes(element: Element) -> int:
    return min(MOST_LANES, MOST_KEY_BYTES // element.key_size)


def _with_strips(
    plan: Plan, element: Element, is_masked: bool
) -> tuple[Plan, Strips, tuple[int, int]]:
    """The plan less any loop that becomes strips, and how far that moves the array and the mask."""
    *outer, lane = by_step([*plan.outer, plan.lane])
    *positions, run = plan.positions
    stride, _, weight, mask_stride = run.strides
    enough, count = _STRIP_VECTORS * element.lanes, run.extent
    if is_masked and lane.strides[3] * stride != lane.strides[0] * mask_stride:
        lane_stride = 0  # Rows that lie end to end in the array do not in the mask.
    elif lane.step * lane.extent == run.step and 1 < lane.extent < enough // 2:
        # Few lanes, whose rows lie end to end: several rows at once are one wide row.
        if not positions or count * lane.extent > _most_lanes(element):
            count = min(enough // lane.extent, run.extent // _MIN_STRIP)
        pitches, lane_stride = (lane.extent, 1), lane.step
    elif lane.step == run.step * run.extent and lane.extent > 1 and run.extent < enough:
        # Short runs, which lie end to end with those of the next slices.
        pitches, lane_stride = (1, count), run.step
    else:
        lane_stride = 0

    is_across = lane_stride > 0 and count * lane.extent >= element.lanes
    if is_across and count > 1 and plan.length >= _MIN_STRIP * count:
        rows, rest = divmod(run.extent, count)
        if rows > 1:
            positions.append(Loop(rows, tuple(count * by for by in run.strides)))
        last = count - 1 if stride < 0 else 0  # Vectors load upwards.
        numbering = (last * weight, -weight if last else weight)
        lane_strides = lane_stride, lane_stride * mask_stride // stride
        overhangs = rest * stride, rest * weight, rest * mask_stride
        strips = Strips(count, *numbering, *pitches, *lane_strides, *overhangs)
        plan = Plan(tuple(outer), lane, tuple(positions), across=True)
        return plan, strips, (last * stride, last * mask_stride)
    if not plan.across and run.extent < SHORT_RUN and plan.length > SHORT_RUN * run.extent:
        strips = Strips(run.extent, 0, weight, lane_stride=stride, mask_lane_stride=mask_stride)
        return Plan(plan.outer, plan.lane, tuple(positions), across=False), strips, (0, 0)
    return _without_strips(plan)


def _without_strips(plan: Plan) -> tuple[Plan, Strips, tuple[int, int]]:
    lane_stride, _, _, mask_lane_stride = plan.lane.strides
    return plan, Strips(lane_stride=lane_stride, mask_lane_stride=mask_lane_stride), (0, 0)


def _with_results(layout: Layout) -> tuple[Layout, list[int]]:
    """The layout with the plan's four operands, and where each of them starts."""
    shape, (strides, *masks), axes = layout
    columns, offsets = [], [0] * 4
    weight, result_stride = 1, 8
    for axis in reversed(range(len(shape))):
        extent, stride, mask_stride = shape[axis], strides[axis], masks[0][axis] if masks else 0
        if axis in axes:
            columns.append((stride, 0, weight, mask_stride))
            weight *= extent
            continue
        column = stride, result_stride, 0, mask_stride
        if stride < 0:  # Slices may come in any order, and vectors load upwards.
            offsets = [at + (extent - 1) * by for at, by in zip(offsets, column, strict=True)]
            column = -stride, -result_stride, 0, -mask_stride
        columns.append(column)
        result_stride *= extent
    operands = tuple(zip(*columns[::-1], strict=True)) if columns else ((),) * 4
    return Layout(shape, operands, axes), offsets
