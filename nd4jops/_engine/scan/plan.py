"""From an op's kernels and its operands' layouts to a job for the driver, cut into tasks."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.operands import STATE_WORD, Operand, zeros
from nd4jops._engine.runtime.plan import Layout, Plan, as_row, ceil_div, even_size, make_plan
from nd4jops._engine.runtime.records import LONGEST_ROW, Words, whole_lines
from nd4jops._engine.runtime.work import Runner, Work, runner
from nd4jops._engine.scan.contract import (
    ADVANCE,
    CHAIN_BYTES,
    FOLD,
    HUGE_PAGE,
    SCAN,
    SLACK,
    SUMMARISE,
    Kernels,
    Scan,
    Staging,
)
from nd4jops._engine.vectors.element import Element
from nd4jops._slices import Axes, Shape, Split, slice_length

# The least work for a thread that is awake, and for one that must be woken.
_SHARE_ELEMENTS, _LASTING_ELEMENTS = 1 << 14, 1 << 17
# A task's float32 results fill a huge page, so that threads seldom fault in the same one.
_TASK_ELEMENTS = 1 << 19
# Going across, the planes of a group fit the second-level cache, and when lanes lie far apart
# the cache lines that they touch fit the first.
_ACROSS_WORDS, _DISTANT_LANES = 1 << 14, 256
# With fewer lanes each, threads would spend their time taking cache lines from one another.
_THREAD_LANES = 32
# Staging across pays for several calls at each position, which fewer lanes would not repay.
_STAGED_LANES = 32
# Going along, this many lanes share the cost of finding a group, or share cache lines.
_ALONG_LANES = 32
# A piece that is read twice fits the second-level cache.
_SUMMARISED_BYTES = 1 << 18
_NO_BLOCKS = 1 << 62


class _Options(NamedTuple):
    mode: int
    seeds: int
    has_mask: bool
    restarts: int
    has_resets: bool
    reverse: bool
    exclusive: bool
    has_offsets: bool


def prepare_scan(
    kernels: Kernels,
    shape: Shape,
    axes: Axes,
    split: Split,
    inputs: Sequence[Operand],
    outputs: Sequence[Operand] = (),
    *,
    resets: Operand | None = None,
    restarts: Sequence[Operand] = (),
    where: Operand | None = None,
    seeds: Sequence[Operand] = (),
    finals: Sequence[Operand] = (),
    reverse: bool = False,
    exclusive: bool = False,
    has_offsets: bool = False,
) -> Runner:
    """Its params are the initial state, and then the op's settings. With no outputs, it folds.

    Seeds, finals and restarts have one element for each slice, as `contract` says. The other
    operands have `shape`.
    """
    if not math.prod([n for axis, n in enumerate(shape) if not (finals and axis in axes)]):
        return lambda *arguments: 0
    mode = SCAN if outputs else FOLD
    outputs = outputs or [zeros(f"{kind}8", len(shape)) for kind in kernels.outputs]
    if where and not kernels.neutral:
        inputs, where = [*inputs, where], None
    restarts = [operand.repeated(axes) for operand in restarts if resets]
    operands = [*inputs, *outputs, *filter(None, [resets, *restarts, where])]
    if reverse:
        operands = [operand.flipped(shape, axes) for operand in operands]
    operands += [operand.repeated(axes) for operand in (*seeds, *finals)]
    _, _, elements, strides, _ = zip(*operands, strict=True)

    layout, threads = Layout(shape, strides, axes), split.threads
    if math.prod(shape) * len(inputs) < 2 * _SHARE_ELEMENTS and not split.chunk_size:
        threads = 1
    row = as_row(layout, split.chunk_size)
    extras = where is not None, len(restarts), resets is not None
    options = _Options(mode, len(seeds), *extras, reverse, exclusive, has_offsets)
    plan = functools.partial(plan_scan, kernels, options, elements, row or layout, split.chunk_size)
    return runner(plan, operands, slice_length(shape, axes), threads, row is not None)


@functools.lru_cache(maxsize=512)
def plan_scan(
    kernels: Kernels,
    options: _Options,
    elements: tuple[str, ...],
    layout: Layout,
    chunk_size: int | None,
    threads: int,
) -> Work:
    inputs, kinds = len(kernels.inputs), kernels.inputs + kernels.outputs
    extras = "i" * options.has_resets + kernels.outputs[: options.restarts] + "i" * options.has_mask
    size, moving = math.prod(layout.shape), len(kinds + extras)
    cuts_anywhere = kernels.is_exact or kernels.cuts_anywhere
    if not chunk_size:
        threads = min(threads, max(size * inputs // _SHARE_ELEMENTS, 1))
    # Going along or across can change how floats round, so there only the operands may decide:
    # not the threads, nor the options in which Dask's two passes over a chunk differ.
    min_lanes = max(kernels.min_lanes, _STAGED_LANES if extras else 0)
    plan = make_plan(layout, math.inf if chunk_size and cuts_anywhere else min_lanes)
    length, across, run = plan.length, plan.across, plan.positions[-1]
    cuts = _cuts(kernels, plan, threads)
    lanes, groups = ceil_div(plan.lane.extent, cuts), plan.outer_count * cuts

    # The pieces of one slice run side by side only where whole groups would not share out evenly.
    may_summarise = bool(kernels.summary_size) and not across and not options.has_offsets
    if not chunk_size:
        may_summarise &= groups < 2 * threads and groups % threads > 0
        may_summarise &= kernels.is_exact or run.extent >= kernels.min_summarised
    # The first piece is scanned while the next are summarised, so one more fits in.
    task_size = ceil_div(size, threads + may_summarise)
    task_size = min(task_size, max(_TASK_ELEMENTS // ceil_div(inputs, 2), LONGEST_ROW))
    if may_summarise and (options.mode == SCAN or kernels.verifies):
        read = sum(
            Element.parse(e).size
            for e, by in zip(elements[:inputs], run.strides, strict=False)
            if by
        )
        task_size = min(task_size, _SUMMARISED_BYTES // max(read, 1))
    if chunk_size:
        multiple = 1 if cuts_anywhere or across else kernels.block
        piece = ceil_div(min(chunk_size, length or 1), multiple) * multiple
    else:
        piece = even_size(length, ceil_div(task_size, lanes), 1 if across else kernels.block)
    pieces = ceil_div(length, piece) or 1
    summary_size = kernels.summary_size if may_summarise and pieces > 1 else 0
    task_groups = 1 if pieces > 1 else even_size(groups, ceil_div(task_size, lanes * length or 1))
    # With spare carries, a thread that is ahead need not wait for the one behind.
    carries = min(groups, 2 * threads) if pieces > 1 else 0
    tasks = (
        ceil_div(groups, carries) * carries * pieces if carries else ceil_div(groups, task_groups)
    )
    is_in_turn = pieces > 1 and kernels.state_size > 0 and not summary_size
    threads = min(threads, carries if is_in_turn else tasks)
    tasks += -tasks % threads if pieces == 1 else 0

    steps = zip(run.strides, plan.lane.strides, strict=True)
    along_run = [Operand(0, 0, name, by) for name, by in zip(elements, steps, strict=True)]
    is_staged = bool(extras) or options.exclusive or options.has_offsets
    is_staged = is_staged or not kernels.reads_in_place(along_run[: len(kinds)], across)
    modes = {FOLD if is_staged and across else options.mode}
    modes |= {FOLD, SUMMARISE, ADVANCE} if summary_size else set()
    seen = [f"{kind}8" for kind in kinds] if is_staged else elements[: len(kinds)]
    addresses = [kernels.address(m, across, seen) if m in modes else 0 for m in range(4)]
    state_size = kernels.state_size + len(kernels.outputs) * options.has_offsets
    held: list[Words] = []

    def keep(words: Sequence[int]) -> int:
        held.append(Words(words))
        return held[-1].address

    staging = 0
    if is_staged:
        movers = keep(_movers(kinds + extras, range(inputs, len(kinds)), options, elements))
        counts = inputs, len(kernels.outputs), state_size, keep(kernels.neutral)
        staging = keep(Staging(keep(addresses), movers, keep([8] * moving), *counts, *options[2:]))
        addresses = [kernel(f"scan.staging.{'across' if across else 'along'}").address] * 4
    seeds = [
        ("i8", "i") if element == STATE_WORD else (element, kernels.outputs[0])
        for element in elements[moving : moving + options.seeds]
    ]

    # Whole cache lines, with a spare one so that planes do not alias in the cache.
    pitch = whole_lines((lanes if across else min(kernels.block, length)) + SLACK + 8)
    state_bytes = state_size * pitch if across else whole_lines(state_size * lanes)
    states_offset = whole_lines(2 * len(elements))
    verifies = kernels.verifies and summary_size > 0
    carry_bytes = state_bytes * (2 if verifies else 1)
    staging_offset = states_offset + state_bytes * (3 if verifies else 1)
    summaries_offset = staging_offset + (whole_lines(len(kinds)) + moving * pitch) * is_staged
    # A piece's blocks end at each multiple of their size, at each run's end, and at its own.
    blocks = ceil_div(piece, kernels.block) + ceil_div(piece, run.extent or 1) + 1
    blocks = 1 if kernels.is_exact else blocks
    summary_bytes = whole_lines((summary_size + 1) * lanes * blocks) if summary_size else 0
    job = Scan(
        plan=keep(plan.encode(cuts)),
        kernels=keep(addresses),
        loaders=keep([kernel("vectors.movers.loader", *seed).address for seed in seeds]),
        staging=staging,
        mode=options.mode,
        across=across,
        moving=moving,
        first_output=inputs,
        outputs=len(kernels.outputs),
        lead=threads * HUGE_PAGE,
        seeds=options.seeds,
        finals=len(elements) - moving - options.seeds,
        state_size=state_size,
        summary_size=summary_size,
        is_exact=kernels.is_exact,
        turn=kernel("runtime.signals.turn").address if kernels.verifies else 0,
        is_guess=kernels.is_guess,
        verifies=verifies,
        meets=kernels.meets and options.mode == SCAN,
        peeks=not chunk_size and groups == carries,
        block=_NO_BLOCKS if across else kernels.block,
        pitch=pitch,
        groups=groups,
        task_groups=task_groups,
        piece=piece,
        pieces=pieces,
        threads=threads,
        thread_tasks=tasks // threads,
        carries=carries,
        carry_bytes=carry_bytes,
        state_bytes=state_bytes,
        thread_bytes=summaries_offset + summary_bytes,
        states_offset=states_offset,
        staging_offset=staging_offset,
        summaries_offset=summaries_offset,
    )
    return Work(
        task=kernel("scan.driver.task").address,
        job=keep(job),
        tasks=tasks,
        threads=threads,
        lasting_threads=threads if chunk_size else size * inputs // _LASTING_ELEMENTS,
        mark_words=carries * CHAIN_BYTES // 8,
        scratch_bytes=carries * carry_bytes + threads * job.thread_bytes,
        held=(kernels, held),
    )


def _cuts(kernels: Kernels, plan: Plan, threads: int) -> int:
    """Into how many groups to cut the lanes."""
    extent = plan.lane.extent
    if not plan.across:
        is_short = plan.length <= kernels.block and extent >= 4 * threads * _ALONG_LANES
        return ceil_div(extent, _ALONG_LANES if plan.lanes_interleave or is_short else 1)
    most = max(_ACROSS_WORDS // (len(kernels.inputs) + kernels.state_size), int(kernels.min_lanes))
    cuts = ceil_div(extent, most if plan.lanes_interleave else _DISTANT_LANES)
    if plan.outer_count * cuts < 4 * threads:  # The same share for each thread.
        return max(cuts, min(ceil_div(cuts, threads) * threads, extent // _THREAD_LANES))
    return cuts


def _movers(kinds: str, outputs: range, options: _Options, elements: Sequence[str]) -> list[int]:
    """A storer for each output that is kept, and a loader for each other operand."""
    addresses = []
    for k, (element, kind) in enumerate(zip(elements, kinds, strict=False)):
        if k not in outputs:
            addresses.append(kernel("vectors.movers.loader", element, kind).address)
        elif options.mode == SCAN:
            addresses.append(kernel("vectors.movers.storer", element, kind).address)
        else:
            addresses.append(0)
    return addresses
