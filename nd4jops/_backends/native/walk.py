"""Run an op's `Steps` over arrays of any type and layout, split across threads."""

from collections.abc import Sequence

import numpy as np

from nd4jops._backends.base import Split
from nd4jops._backends.native.executor import Relay, Team, thread_count
from nd4jops._backends.native.walk_schedule import Job, Roles, make_job
from nd4jops._dtypes import Array
from nd4jops._kernels.cache import kernel
from nd4jops._kernels.jobs import Words, address_of
from nd4jops._kernels.steps import KernelFailure, Steps

_PARALLEL_ELEMENTS = 1 << 17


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
    roles = Roles(
        len(inputs), len(outputs), resets is not None, len(seeds), reverse, exclusive, False
    )
    _walk(steps, [*arrays, *seeds], roles, axes, split)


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
        roles = Roles(len(inputs), len(outputs), False, len(seeds), False, False, True)
        _walk(steps, [*inputs, *outputs, *seeds], roles, axes, split)


def _walk(
    steps: Steps, arrays: list[Array], roles: Roles, axes: tuple[int, ...], split: Split
) -> None:
    is_small = arrays[0].size * roles.inputs < _PARALLEL_ELEMENTS and not split.chunk_size
    threads = 1 if is_small else thread_count(split.threads)
    layouts = tuple([(array.dtype, array.strides) for array in arrays])
    # Remembering a job would keep its steps' owner alive, and with it a caller's arrays.
    make = make_job if steps.owner is None else Job
    job = make(steps, arrays[0].shape, layouts, roles, axes, threads, split.chunk_size)
    run = _Run(job, arrays)
    if job.schedule.is_relay:
        run.relay()
    else:
        run.team.run(run.whole_slices, len(job.schedule.groups))


class _Run:
    """One call. Its tasks keep the arrays alive, even if the caller is interrupted twice."""

    def __init__(self, job: Job, arrays: list[Array]) -> None:
        self.job, self.arrays, self.team = job, arrays, Team(job.threads)
        self.origins = Words(map(address_of, arrays))

    def _workspace(self) -> tuple[Array, tuple[int, ...]]:
        """Scratch memory, and the first four arguments of a walker kernel."""
        memory = np.empty(
            self.job.planes_offset + self.job.states_offset + 8 * self.job.state_words, np.uint8
        )
        scratch = address_of(memory)
        return memory, (
            self.job.address,
            self.origins.address,
            scratch,
            (scratch + self.job.planes_offset) & -64,
        )

    def whole_slices(self, batch: int) -> None:
        job, (_memory, common) = self.job, self._workspace()
        states, groups = common[-1] + job.states_offset, job.schedule.groups[batch]
        for piece in range(len(job.schedule.positions)):
            self.team.stop_if_asked()
            _check(job.walk(*common, states, 0, *groups, *job.schedule.positions[piece]))

    def relay(self) -> None:
        """Each piece is summarised, takes the carry from its left, and passes the next one on.

        Only then is it scanned, while it is still in the cache, so memory is read once.
        """
        job, positions = self.job, self.job.schedule.positions
        relay, team = kernel("walker.relay").call, Relay(job.threads)
        carry = np.empty(job.state_words, np.int64)

        def run_piece(number: int) -> None:
            group, piece = divmod(number, len(positions))
            (start, stop), (_memory, common) = positions[piece], self._workspace()
            summaries, is_last = np.empty(job.summary_words, np.int64), stop == positions.total
            work = (address_of(summaries), group, start, stop)

            def walk(states: Array, known: int, start: int) -> None:
                _check(job.walk(*common, address_of(states), known, group, group + 1, start, stop))

            # A reduction's first piece needs no summary, and a scan's last passes nothing on. A
            # summary starts from a state that the plain loop never has, so its failure proves
            # nothing: the piece is then run from its carry.
            wants_summary = not is_last
            if job.final:
                wants_summary = piece > 0 and not (is_last and job.is_ragged)
            has_summary = wants_summary and relay(*common, 0, *work) >= 0
            runs_later = not job.final and (has_summary or is_last)
            with team.turn(number):
                states = carry.copy()
                if has_summary:
                    _check(relay(*common, address_of(carry), *work))
                    if job.final and is_last:
                        walk(carry, 0, stop)  # It only stores the result.
                elif not runs_later:
                    walk(carry, 0, start)
            if runs_later:
                walk(states, address_of(summaries) if has_summary else 0, start)

        team.run(run_piece, len(job.schedule.groups) * len(positions))


def _check(status: int) -> None:
    if status < 0:
        raise KernelFailure(status)
