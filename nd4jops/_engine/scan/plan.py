"""From an op's `Steps` and its operands' layouts to the records that the walker's kernels read."""

import math
from dataclasses import replace
from typing import NamedTuple

from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.plan import ceil_div
from nd4jops._engine.runtime.records import Tasks, Walk, WalkContext, Words
from nd4jops._engine.runtime.work import PAUSE, Work
from nd4jops._engine.scan.contract import SLACK, STRIP, STRIP_SUMMARY_WORDS, Address, Steps
from nd4jops._engine.scan.schedule import Layouts, Schedule, schedule_walk
from nd4jops._engine.vectors.element import element_name

#: The least work for a thread that is awake, and for one that must be woken.
SHARE_ELEMENTS, _LASTING_ELEMENTS = 1 << 14, 1 << 17


class Roles(NamedTuple):
    """Fields of a `Walk`."""

    inputs: int
    outputs: int
    has_resets: bool
    seeds: int
    reset_lag: bool
    exclusive: bool
    final: bool


def plan_walk(
    steps: Steps,
    shape: tuple[int, ...],
    layouts: Layouts,
    roles: Roles,
    axes: tuple[int, ...],
    threads: int,
    chunk_size: int | None,
) -> Work:
    """The work's arrays are the operands."""
    size = math.prod(shape) * roles.inputs
    shares = threads if chunk_size else min(threads, max(size // SHARE_ELEMENTS, 1))
    schedule = schedule_walk(steps, shape, layouts, roles.inputs, axes, shares, chunk_size)
    walk, held = _describe_walk(steps, layouts, roles, schedule)
    job = Words(walk)
    tasks = _describe_tasks(job.address, walk, steps, schedule, shares)
    record, slots = Words(tasks), tasks.slots
    count = ceil_div(len(schedule.groups), slots) * slots * tasks.pieces
    seats = min(shares, slots if tasks.pieces > 1 and not schedule.is_relay else count)

    def context(scratch: int, *operands: int) -> tuple[int, ...]:
        return *WalkContext(record.address, scratch, PAUSE, 0), *[0] * slots, *operands

    return Work(
        task=kernel("scan.driver.task"),
        tasks=count,
        threads=threads,
        seats=seats,
        lasting_seats=threads if chunk_size else size // _LASTING_ELEMENTS,
        scratch_bytes=64 + slots * tasks.state_bytes + seats * tasks.seat_bytes,
        context=context,
        held=(steps, job, held),
    )


def _describe_walk(
    steps: Steps, layouts: Layouts, roles: Roles, schedule: Schedule
) -> tuple[Walk, list[Words]]:
    """The record, and what it knows by address."""
    across, size = schedule.plan.across, len(steps.initial)
    if schedule.is_direct and (direct := steps.direct):
        steps = replace(
            steps, along=direct.along, across=direct.across, summarise=direct.summarise, advance=0
        )
    plan, constants = (
        Words(schedule.plan.encode(schedule.tiles)),
        Words(steps.initial + steps.params),
    )
    movers = _movers(layouts, steps.planes, roles, schedule.is_direct)
    walk = Walk(
        plan.address,
        movers.address,
        *roles,
        length=schedule.positions.total,
        # Whole cache lines, with a spare one so that planes do not alias in the cache.
        pitch=_whole_lines((schedule.lanes if across else steps.block) + SLACK + 8),
        span=schedule.positions.size if steps.any_range else steps.block,
        block=steps.block,
        state_size=size,
        summary_size=max(size, steps.summary_size),
        initial=constants.address,
        params=constants.address + 8 * size,
        along=_needed(steps.along, not across),
        across=_needed(steps.across, across),
        summarise=_needed(steps.summarise, schedule.is_relay),
        advance=_needed(steps.advance, schedule.is_relay),
    )
    return walk, [plan, movers, constants]


def _describe_tasks(job: int, walk: Walk, steps: Steps, schedule: Schedule, threads: int) -> Tasks:
    groups, positions, across = schedule.groups, schedule.positions, schedule.plan.across
    operands = walk.inputs + walk.outputs + walk.has_resets + walk.seeds
    if schedule.is_direct:
        walker, relay, planes = "scan.direct_walker", "scan.direct_walker.along", walk.seeds
        runs = positions.size // (schedule.plan.walk[-1].extent or 1) + 2
        summary_words = STRIP_SUMMARY_WORDS * (positions.size // STRIP + runs + walk.block // STRIP)
    else:
        walker, relay, planes = (
            "scan.staging",
            "scan.staging.relay",
            max(operands, len(steps.planes)),
        )
        summary_words = (walk.summary_size + 1) * ceil_div(positions.size, walk.span)
    state_bytes = _whole_lines(walk.state_size * (walk.pitch // 8 if across else schedule.lanes))
    planes_offset = _whole_lines(2 * operands + 8)
    states_offset = planes_offset + planes * walk.pitch
    summary_bytes = _whole_lines(summary_words * schedule.lanes * schedule.is_relay)
    takes_turns = len(positions) > 1 and not schedule.is_relay
    return Tasks(
        job=job,
        walk=kernel(f"{walker}.{'across' if across else 'along'}").address,
        relay=kernel(relay).address if schedule.is_relay else 0,
        final=walk.final,
        is_ragged=not steps.any_range and positions.total % steps.block != 0,
        groups=groups.total,
        batch=groups.size,
        length=positions.total,
        piece=positions.size,
        pieces=len(positions),
        # With spare slots, a thread that is ahead need not wait for the one behind.
        slots=min(len(groups), 2 * threads) if takes_turns else 1,
        state_bytes=state_bytes,
        seat_bytes=states_offset + state_bytes + summary_bytes,
        planes_offset=planes_offset,
        states_offset=states_offset,
    )


def _whole_lines(words: int) -> int:
    """Bytes."""
    return (8 * words + 63) & -64


def _movers(layouts: Layouts, planes: str, roles: Roles, is_direct: bool) -> Words:
    results = range(roles.inputs, roles.inputs + roles.outputs)
    kinds = planes[: results.stop] + "i" * roles.has_resets + planes[results.start :][: roles.seeds]
    movers = []
    for k, ((dtype, _), kind) in enumerate(zip(layouts, kinds, strict=True)):
        factory = "vectors.movers.storer" if k in results else "vectors.movers.loader"
        is_needed = k >= results.stop or not is_direct
        movers.append(kernel(factory, element_name(dtype), kind).address if is_needed else 0)
    return Words(movers)


def _needed(address: Address, is_needed: bool) -> int:
    return 0 if not is_needed else address if isinstance(address, int) else address()
