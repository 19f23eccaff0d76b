"""From an op's `Steps` and its operands' layouts to a job for the walker, cut into chunks."""

import math
from dataclasses import replace
from typing import NamedTuple

from nd4jops._backends.native.executor import PAUSE, Work
from nd4jops._dtypes import DType
from nd4jops._kernels.cache import kernel
from nd4jops._kernels.element import element_name
from nd4jops._kernels.jobs import Tasks, Walk, Words
from nd4jops._kernels.steps import SLACK, STRIP, STRIP_SUMMARY_WORDS, Address, Steps
from nd4jops._plan import SHORT_RUN, Loop, Pieces, ceil_div, cut, make_plan

# A chunk of float32 results fills a huge page, so that threads seldom fault in the same one.
_CHUNK_ELEMENTS = 1 << 19
_BRIEF_ELEMENTS = 1 << 18
_MIN_LANES = 12
# Going across, the planes of a group fit the second-level cache, and when lanes lie far apart
# the cache lines that they touch fit the first.
_ACROSS_WORDS = 1 << 14
_DISTANT_LANES = 256
_INTERLEAVED_LANES = 32


class Roles(NamedTuple):
    """Fields of a `Walk`."""

    inputs: int
    outputs: int
    has_resets: bool
    seeds: int
    reset_lag: bool
    exclusive: bool
    final: bool


class _Schedule(NamedTuple):
    plan: Words
    across: bool
    lanes: int
    groups: Pieces
    positions: Pieces
    #: Whether the pieces of a slice run side by side, rather than one after another.
    is_relay: bool
    #: The length of a slice's innermost run.
    run: int


def _schedule(
    shape: tuple[int, ...],
    strides: tuple[tuple[int, ...], ...],
    axes: tuple[int, ...],
    inputs: int,
    op: Steps,
    threads: int,
    chunk_size: int | None,
) -> _Schedule:
    columns = []
    for given in strides:
        if len(given) < len(shape):  # One element for each slice.
            kept = iter(given)
            given = tuple(0 if axis in axes else next(kept) for axis in range(len(shape)))
        columns.append(given)
    loops = [Loop(n, steps) for n, steps in zip(shape, zip(*columns, strict=True), strict=True)]
    # Going along or across can change how floats round, so there only the layout may decide.
    may_go_across = bool(op.across) and not (chunk_size and op.any_range)
    plan = make_plan(
        loops or [Loop(1, (0,) * len(strides))], axes, _MIN_LANES if may_go_across else math.inf
    )

    length, extent, run = plan.length, plan.lane.extent, plan.walk[-1].extent
    if not plan.across:
        lanes = _INTERLEAVED_LANES if plan.lanes_interleave else 1
    elif plan.lanes_interleave:
        lanes = max(_ACROSS_WORDS // (inputs + len(op.initial)), _MIN_LANES)
    else:
        lanes = _DISTANT_LANES
    tiles = ceil_div(extent, lanes)
    if plan.across and plan.outer_count * tiles < 4 * threads:  # The same share for each thread.
        tiles = max(tiles, min(ceil_div(tiles, threads) * threads, extent // _MIN_LANES))
    lanes, groups = ceil_div(extent, tiles), plan.outer_count * tiles

    may_relay = (
        bool(op.summarise)
        and not plan.across
        and not (op.direct and op.direct.along and run < min(length, SHORT_RUN))  # Runs are strips.
        and bool(chunk_size or (threads > 1 and groups < 2 * threads and groups % threads))
    )
    # A relay's first piece is scanned while the next are summarised, so one more fits in.
    shares = threads + may_relay
    chunk = min(max(_CHUNK_ELEMENTS // ceil_div(inputs, 2), 1), ceil_div(math.prod(shape), shares))
    multiple = 1 if op.any_range or plan.across else op.block
    if chunk_size:
        positions = Pieces(length, ceil_div(chunk_size, multiple) * multiple)
    else:
        positions = cut(length, ceil_div(chunk, lanes), 1 if plan.across else op.block)
    is_relay = may_relay and len(positions) > 1
    group_batches = cut(groups, 1 if len(positions) > 1 else ceil_div(chunk, lanes * length or 1))
    table = Words(plan.encode(tiles))
    return _Schedule(table, plan.across, lanes, group_batches, positions, is_relay, run)


def plan_walk(
    steps: Steps,
    shape: tuple[int, ...],
    layouts: tuple[tuple[DType, tuple[int, ...]], ...],
    roles: Roles,
    axes: tuple[int, ...],
    threads: int,
    chunk_size: int | None,
) -> Work:
    """The work's arrays are the operands, whose types and strides are the `layouts`."""
    dtypes, strides = zip(*layouts, strict=True)
    schedule = _schedule(shape, strides, axes, roles.inputs, steps, threads, chunk_size)
    groups, positions, across = schedule.groups, schedule.positions, schedule.across
    is_direct = bool(steps.direct and (across or steps.direct.along))
    if steps.direct and is_direct:
        steps = replace(steps, advance=0, **steps.direct._asdict())
    size, summary_size = len(steps.initial), max(len(steps.initial), steps.summary_size)
    span = positions.size if steps.any_range else steps.block
    # Whole cache lines, with a spare one so that planes do not alias in the cache.
    words = ((schedule.lanes if across else steps.block) + SLACK + 15) & -8

    movers, constants = (
        _movers(dtypes, steps.planes, roles, is_direct),
        Words(steps.initial + steps.params),
    )
    walk = Words(
        Walk(
            schedule.plan.address,
            movers.address,
            *roles,
            length=positions.total,
            pitch=8 * words,
            span=span,
            block=steps.block,
            state_size=size,
            summary_size=summary_size,
            initial=constants.address,
            params=constants.address + 8 * size,
            along=_needed(steps.along, not across),
            across=_needed(steps.across, across),
            summarise=_needed(steps.summarise, schedule.is_relay),
            advance=_needed(steps.advance, schedule.is_relay),
        )
    )

    summary_words = (summary_size + 1) * ceil_div(positions.size, span)
    walker, relay, planes = "walker", "walker.relay", max(len(layouts), len(steps.planes))
    if is_direct:
        strips = positions.size // STRIP + positions.size // schedule.run + 3
        summary_words = STRIP_SUMMARY_WORDS * strips
        walker, relay, planes = "direct_walker", "direct_walker.along", roles.seeds
    state_bytes = _whole_lines(size * (words if across else schedule.lanes))
    planes_offset = _whole_lines(2 * len(layouts) + 8)
    states_offset = planes_offset + 8 * words * planes
    summary_bytes = _whole_lines(summary_words * schedule.lanes * schedule.is_relay)
    takes_turns = len(positions) > 1 and not schedule.is_relay
    # With spare slots, a thread that is ahead need not wait for the one behind.
    slots = min(len(groups), 2 * threads) if takes_turns else 1
    tasks = Tasks(
        job=walk.address,
        walk=kernel(f"{walker}.{'across' if across else 'along'}").address,
        relay=kernel(relay).address if schedule.is_relay else 0,
        final=roles.final,
        is_ragged=not steps.any_range and positions.total % steps.block != 0,
        groups=groups.total,
        batch=groups.size,
        length=positions.total,
        piece=positions.size,
        pieces=len(positions),
        slots=slots,
        state_bytes=state_bytes,
        seat_bytes=states_offset + state_bytes + summary_bytes,
        planes_offset=planes_offset,
        states_offset=states_offset,
    )
    fields, count = Words(tasks), ceil_div(len(groups), slots) * slots * len(positions)
    seats = min(threads, slots if takes_turns else count)
    return Work(
        task=kernel("pieces.task"),
        tasks=count,
        threads=threads,
        seats=seats,
        is_brief=math.prod(shape) < _BRIEF_ELEMENTS and not chunk_size,
        scratch_bytes=64 + slots * state_bytes + seats * tasks.seat_bytes,
        context=lambda scratch, *operands: (
            fields.address,
            scratch,
            PAUSE,
            0,
            *[0] * slots,
            *operands,
        ),
        held=(steps, schedule.plan, movers, constants, walk),
    )


def _whole_lines(words: int) -> int:
    return (8 * words + 63) & -64


def _movers(dtypes: tuple[DType, ...], planes: str, roles: Roles, is_direct: bool) -> Words:
    results = range(roles.inputs, roles.inputs + roles.outputs)
    kinds = planes[: results.stop] + "i" * roles.has_resets + planes[results.start :][: roles.seeds]
    return Words(
        0
        if is_direct and k < results.stop
        else kernel(f"movers.{'storer' if k in results else 'loader'}", element_name(dtype), kind)[
            0
        ]
        for k, (dtype, kind) in enumerate(zip(dtypes, kinds, strict=True))
    )


def _needed(address: Address, is_needed: bool) -> int:
    return 0 if not is_needed else address if isinstance(address, int) else address()
