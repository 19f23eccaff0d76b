"""Run an op's `Steps` over arrays of any type and layout, split across threads."""

import functools
from collections.abc import Sequence

import numpy as np

from nd4jops._backends.base import Split
from nd4jops._dtypes import Array
from nd4jops._engine.runtime.work import thread_count
from nd4jops._engine.scan.contract import Steps
from nd4jops._engine.scan.plan import SHARE_ELEMENTS, Roles, plan_walk

PARALLEL_ELEMENTS = 2 * SHARE_ELEMENTS

_remembered_plan = functools.lru_cache(maxsize=256)(plan_walk)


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
    is_small = arrays[0].size * roles.inputs < PARALLEL_ELEMENTS and not split.chunk_size
    threads = 1 if is_small else thread_count(split.threads)
    layouts = tuple([(array.dtype, array.strides) for array in arrays])
    # Remembering a plan would keep its steps' owner alive, and with it a caller's arrays.
    plan = _remembered_plan if steps.owner is None else plan_walk
    plan(steps, arrays[0].shape, layouts, roles, axes, threads, split.chunk_size).run(*arrays)
