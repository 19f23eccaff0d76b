"""From an op's `Steps` and its operands' layouts to a job for the walker, cut into chunks."""

import functools
import math
from typing import NamedTuple

from nd4jops._dtypes import DType
from nd4jops._kernels.cache import kernel
from nd4jops._kernels.element import element_name
from nd4jops._kernels.jobs import Walk, Words
from nd4jops._kernels.steps import SLACK, Address, Steps
from nd4jops._plan import Loop, Pieces, ceil_div, cut, make_plan

# A chunk of float32 results fills a huge page, so that threads seldom fault in the same one.
_CHUNK_ELEMENTS = 1 << 19
# A direct kernel gives the same bits as staging, and is compiled only where it saves time.
_DIRECT_ELEMENTS = 1 << 15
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
    #: Each operand's stride between lanes, or else along a slice if that is even throughout.
    inner_strides: tuple[int, ...]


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

    length, extent = plan.length, plan.lane.extent
    chunk = max(_CHUNK_ELEMENTS // ceil_div(inputs, 2), 1)
    if threads > 1:
        chunk = min(chunk, ceil_div(math.prod(shape), 2 * threads) or 1)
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

    multiple = 1 if op.any_range or plan.across else op.block
    if chunk_size:
        positions = Pieces(length, ceil_div(chunk_size, multiple) * multiple)
    else:
        positions = cut(length, chunk // lanes, 1 if plan.across else op.block)
    is_relay = (
        bool(op.summarise or op.direct_summarise)
        and not plan.across
        and len(positions) > 1
        and bool(chunk_size or (threads > 1 and groups < 2 * threads and groups % threads))
    )
    group_batches = cut(groups, 1 if len(positions) > 1 else chunk // (lanes * length or 1))
    even = plan.lane.strides if plan.across else plan.walk[0].strides * (len(plan.walk) == 1)
    table = Words(plan.encode(tiles))
    return _Schedule(table, plan.across, lanes, group_batches, positions, is_relay, even)


class Job:
    """All of a call but the operands' addresses. It keeps alive what kernels know by address."""

    def __init__(
        self,
        steps: Steps,
        shape: tuple[int, ...],
        layouts: tuple[tuple[DType, tuple[int, ...]], ...],
        roles: Roles,
        axes: tuple[int, ...],
        threads: int,
        chunk_size: int | None,
    ) -> None:
        dtypes, strides = zip(*layouts, strict=True)
        schedule = _schedule(shape, strides, axes, roles.inputs, steps, threads, chunk_size)
        if math.prod(shape) >= _DIRECT_ELEMENTS:
            steps = _direct_steps(steps, dtypes, roles, schedule) or steps
        size, summary_size = len(steps.initial), max(len(steps.initial), steps.summary_size)
        span = schedule.positions.size if steps.any_range else steps.block
        # Whole cache lines, with a spare one so that planes do not alias in the cache.
        words = ((schedule.lanes if schedule.across else steps.block) + SLACK + 15) & -8

        self.schedule, self.threads, self.final = schedule, threads, roles.final
        #: Whether the last piece ends in a short block, which the op cannot summarise.
        self.is_ragged = not steps.any_range and schedule.positions.total % steps.block != 0
        self.state_words = size * (words if schedule.across else schedule.lanes)
        spans = ceil_div(schedule.positions.size, span)
        self.summary_words = (summary_size + 1) * schedule.lanes * spans
        #: Byte offsets: of the planes in scratch memory, and of the states after the planes.
        self.planes_offset = 16 * len(layouts) + 128
        self.states_offset = 8 * words * max(len(layouts), len(steps.planes))
        self.walk = kernel("walker.across" if schedule.across else "walker.along").call

        movers, constants = (
            _movers(dtypes, steps.planes, roles),
            Words(steps.initial + steps.params),
        )
        fields = Words(
            Walk(
                schedule.plan.address,
                movers.address,
                *roles,
                length=schedule.positions.total,
                pitch=8 * words,
                span=span,
                block=steps.block,
                state_size=size,
                summary_size=summary_size,
                initial=constants.address,
                params=constants.address + 8 * size,
                along=_needed(steps.along, not schedule.across),
                across=_needed(steps.across, schedule.across),
                summarise=_needed(steps.summarise, schedule.is_relay),
                advance=_needed(steps.advance, schedule.is_relay),
                direct_along=_needed(steps.direct_along, not schedule.across),
                direct_across=_needed(steps.direct_across, schedule.across),
                direct_summarise=_needed(steps.direct_summarise, schedule.is_relay),
            )
        )
        self.address, self._held = fields.address, (steps, movers, constants, fields)


make_job = functools.lru_cache(maxsize=256)(Job)


def _movers(dtypes: tuple[DType, ...], planes: str, roles: Roles) -> Words:
    results = range(roles.inputs, roles.inputs + roles.outputs)
    kinds = planes[: results.stop] + "i" * roles.has_resets + planes[results.start :][: roles.seeds]
    return Words(
        kernel("movers.storer" if k in results else "movers.loader", element_name(dtype), kind)[0]
        for k, (dtype, kind) in enumerate(zip(dtypes, kinds, strict=True))
    )


def _direct_steps(
    steps: Steps, dtypes: tuple[DType, ...], roles: Roles, schedule: _Schedule
) -> Steps | None:
    is_plain_scan = not (roles.final or roles.has_resets or roles.exclusive)
    if steps.direct is None or not is_plain_scan:
        return None
    dtypes = dtypes[: roles.inputs + roles.outputs]
    is_contiguous = schedule.inner_strides[: len(dtypes)] == tuple(d.itemsize for d in dtypes)
    return steps.direct(steps, tuple(map(element_name, dtypes)), is_contiguous)


def _needed(address: Address, is_needed: bool) -> int:
    return 0 if not is_needed else address if isinstance(address, int) else address()
