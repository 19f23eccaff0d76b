"""Run an op's `Steps` over arrays of any type and layout, split across threads."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nd4jops._backends.base import Split
from nd4jops._backends.native.executor import Relay, Team, thread_count
from nd4jops._dtypes import Array, DType
from nd4jops._kernels.cache import kernel
from nd4jops._kernels.element import element_name
from nd4jops._kernels.jobs import Walk, Words, address_of
from nd4jops._kernels.steps import SLACK, Address, KernelFailure, Steps
from nd4jops._plan import Loop, Pieces, ceil_div, cut, make_plan

# A chunk of float32 results fills a huge page, so that threads seldom fault in the same one.
_CHUNK_ELEMENTS = 1 << 19
_PARALLEL_ELEMENTS = 1 << 17
# A direct kernel gives the same bits as staging, and is compiled only where it saves time.
_DIRECT_ELEMENTS = 1 << 15
_MIN_LANES = 12
# Going across, the planes of a group fit the second-level cache, and when lanes lie far apart
# the cache lines that they touch fit the first.
_ACROSS_WORDS = 1 << 14
_DISTANT_LANES = 256
_INTERLEAVED_LANES = 32


def scan_slices(
    steps: Steps,
    inputs: Sequence[Array],
    outputs: Sequence[Array],
    axes: tuple[int, ...],
    split: Split,
    *,
    reverse: bool = False,
    exclusive: bool = False,
    resets: Array | None = None,
    seeds: Sequence[Array] = (),
) -> None:
    """Fill `outputs`, which have the inputs' shape, with the op's running outputs.

    `seeds`, in the shape of the kept axes, replace the first words of each slice's initial state.
    """
    if inputs[0].size == 0:
        return
    arrays = [*inputs, *outputs] if resets is None else [*inputs, *outputs, resets]
    if reverse and axes:
        arrays = [np.flip(array, axes) for array in arrays]
    roles = _Roles(
        len(inputs), len(outputs), resets is not None, len(seeds), reverse, exclusive, False
    )
    _Run(steps, [*arrays, *seeds], roles, axes, split).finish()


def reduce_slices(
    steps: Steps,
    inputs: Sequence[Array],
    outputs: Sequence[Array],
    axes: tuple[int, ...],
    split: Split,
    *,
    seeds: Sequence[Array] = (),
) -> None:
    """Fill `outputs`, in the shape of the kept axes, with the first words of each last state."""
    if outputs[0].size:
        roles = _Roles(len(inputs), len(outputs), False, len(seeds), False, False, True)
        _Run(steps, [*inputs, *outputs, *seeds], roles, axes, split).finish()


class _Roles(NamedTuple):
    """Fields of a `Walk`."""

    inputs: int
    outputs: int
    has_resets: bool
    seeds: int
    reset_lag: bool
    exclusive: bool
    final: bool


class _Traits(NamedTuple):
    """What a schedule needs to know of an op."""

    state_size: int
    block: int
    goes_across: bool
    splits: bool
    any_range: bool


class _Schedule(NamedTuple):
    plan: Words
    across: bool
    lanes: int
    groups: Pieces
    positions: Pieces
    #: Whether the pieces of a slice run side by side, rather than one after another.
    is_relay: bool
    #: Each operand's stride along a slice, if that is the same throughout.
    slice_strides: tuple[int, ...]


@functools.lru_cache(maxsize=512)
def _schedule(
    shape: tuple[int, ...],
    strides: tuple[tuple[int, ...], ...],
    axes: tuple[int, ...],
    inputs: int,
    op: _Traits,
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
    may_go_across = op.goes_across and not (chunk_size and op.any_range)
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
        lanes = max(_ACROSS_WORDS // (inputs + op.state_size), _MIN_LANES)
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
        op.splits
        and not plan.across
        and len(positions) > 1
        and bool(chunk_size or (threads > 1 and groups < 2 * threads and groups % threads))
    )
    group_batches = cut(groups, 1 if len(positions) > 1 else chunk // (lanes * length or 1))
    even = plan.walk[0].strides if len(plan.walk) == 1 and not plan.across else ()
    table = Words(plan.encode(tiles))
    return _Schedule(table, plan.across, lanes, group_batches, positions, is_relay, even)


@functools.lru_cache(maxsize=512)
def _movers(dtypes: tuple[DType, ...], planes: str, roles: _Roles) -> Words:
    results = range(roles.inputs, roles.inputs + roles.outputs)
    kinds = planes[: results.stop] + "i" * roles.has_resets + planes[results.start :][: roles.seeds]
    return Words(
        kernel("movers.storer" if k in results else "movers.loader", element_name(dtype), kind)[0]
        for k, (dtype, kind) in enumerate(zip(dtypes, kinds, strict=True))
    )


class _Run:
    """One call. It keeps alive all that the kernels know only by address."""

    def __init__(
        self, steps: Steps, arrays: list[Array], roles: _Roles, axes: tuple[int, ...], split: Split
    ) -> None:
        self.steps, self.arrays, self.final = steps, arrays, roles.final
        is_small = arrays[0].size * roles.inputs < _PARALLEL_ELEMENTS and not split.chunk_size
        self.threads = 1 if is_small else thread_count(split.threads)
        self.team, size = Team(self.threads), len(steps.initial)
        self.schedule = schedule = _schedule(
            arrays[0].shape,
            tuple([array.strides for array in arrays]),
            axes,
            roles.inputs,
            _Traits(size, steps.block, bool(steps.across), bool(steps.summarise), steps.any_range),
            self.threads,
            split.chunk_size,
        )
        if steps.direct and arrays[0].size >= _DIRECT_ELEMENTS:
            steps = _direct_steps(steps, arrays, roles, schedule) or steps
        self.movers = _movers(tuple([array.dtype for array in arrays]), steps.planes, roles)
        self.constants = Words([*steps.initial, *steps.params, *map(address_of, arrays)])
        self.span = schedule.positions.size if steps.any_range else steps.block

        # Whole cache lines, with a spare one so that planes do not alias in the cache.
        words = ((schedule.lanes if schedule.across else steps.block) + SLACK + 15) & -8
        self.state_words = size * (words if schedule.across else schedule.lanes)
        self.planes_offset = 16 * len(arrays) + 128
        self.states_offset = 8 * words * max(len(arrays), len(steps.planes))
        self.job = Words(
            Walk(
                schedule.plan.address,
                self.constants.address + 8 * (size + len(steps.params)),
                self.movers.address,
                *roles,
                length=schedule.positions.total,
                pitch=8 * words,
                span=self.span,
                block=steps.block,
                state_size=size,
                summary_size=max(size, steps.summary_size),
                initial=self.constants.address,
                params=self.constants.address + 8 * size,
                along=_needed(steps.along, not schedule.across),
                across=_needed(steps.across, schedule.across),
                summarise=_needed(steps.summarise, schedule.is_relay),
                advance=_needed(steps.advance, schedule.is_relay),
                direct_along=_needed(steps.direct_along, True),
                direct_summarise=_needed(steps.direct_summarise, schedule.is_relay),
            )
        )
        self.walk = kernel("walker.across" if schedule.across else "walker.along").call

    def finish(self) -> None:
        if self.schedule.is_relay:
            self._relay()
        else:
            self.team.run(self._whole_slices, len(self.schedule.groups))

    def _workspace(self) -> tuple[Array, tuple[int, int, int]]:
        """Scratch memory, and the first three arguments of a walker kernel."""
        memory = np.empty(self.planes_offset + self.states_offset + 8 * self.state_words, np.uint8)
        scratch = address_of(memory)
        return memory, (self.job.address, scratch, (scratch + self.planes_offset) & -64)

    def _whole_slices(self, batch: int) -> None:
        _memory, common = self._workspace()
        states, positions = common[2] + self.states_offset, self.schedule.positions
        for piece in range(len(positions)):
            self.team.stop_if_asked()
            _check(self.walk(*common, states, *self.schedule.groups[batch], *positions[piece]))

    def _relay(self) -> None:
        """Each piece is summarised, takes the carry from its left, and passes the next one on.

        Only then is it scanned, while it is still in the cache, so memory is read once.
        """
        positions, lanes = self.schedule.positions, self.schedule.lanes
        summary_size = max(len(self.steps.initial), self.steps.summary_size)
        summary_words = (summary_size + 1) * lanes * ceil_div(positions.size, self.span)
        relay, team = kernel("walker.relay").call, Relay(self.threads)
        carry = np.empty(self.state_words, np.int64)

        def run_piece(number: int) -> None:
            group, piece = divmod(number, len(positions))
            start, stop = positions[piece]
            _memory, common = self._workspace()
            summaries = np.empty(summary_words, np.int64)
            work = (address_of(summaries), group, start, stop)
            # A reduction's first piece needs no summary, and a scan's last passes nothing on.
            ends_scan = stop == positions.total and not self.final
            is_summarised = piece > 0 if self.final else not ends_scan
            # A summary starts from a state that the serial loop never has, so its failure proves
            # nothing: the piece is then run from its carry.
            is_summarised = is_summarised and relay(*common, 0, *work) >= 0
            with team.turn(number):
                states = carry.copy()
                if is_summarised:
                    _check(relay(*common, address_of(carry), *work))
                elif not ends_scan:
                    _check(self.walk(*common, address_of(carry), group, group + 1, start, stop))
                if self.final and is_summarised and stop == positions.total:
                    self.walk(*common, address_of(carry), group, group + 1, stop, stop)
            if ends_scan or (is_summarised and not self.final):
                _check(self.walk(*common, address_of(states), group, group + 1, start, stop))

        team.run(run_piece, len(self.schedule.groups) * len(positions))


def _direct_steps(
    steps: Steps, arrays: list[Array], roles: _Roles, schedule: _Schedule
) -> Steps | None:
    operands = arrays[: roles.inputs + roles.outputs]
    sizes = tuple([array.itemsize for array in operands])
    if roles.has_resets or roles.exclusive or schedule.slice_strides[: len(sizes)] != sizes:
        return None
    assert steps.direct
    return steps.direct(tuple([element_name(array.dtype) for array in operands]))


def _needed(address: Address, is_needed: bool) -> int:
    return 0 if not is_needed else address if isinstance(address, int) else address()


def _check(status: int) -> None:
    if status < 0:
        raise KernelFailure(status)
