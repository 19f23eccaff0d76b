"""Run a user's index op.

Between chunks of a larger array, each slice's state travels as a row of int64 words.
"""

from collections.abc import Sequence

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import IndexScan, Reduction, Split, kept_shape, slice_length
from nd4jops._dtypes import Array
from nd4jops._engine.jit.index_kernels import FAILED, IndexKernels, merge_all
from nd4jops._engine.jit.operands import (
    address,
    empty_result,
    planes_of,
    state_planes,
    unexplained,
)
from nd4jops._engine.runtime.records import address_of
from nd4jops._engine.runtime.work import thread_count
from nd4jops._engine.scan.contract import Steps
from nd4jops._engine.scan.run import reduce_slices, scan_slices
from nd4jops._engine.search.run import flip_indices
from nd4jops._user.recent import Recent
from nd4jops._user.splitting import may_split
from nd4jops._user.user_rule import UserRule, warn_if_inexact
from nd4jops._user.values import to_words

# A shorter slice is done before the law check on its data would be.
_SHORTEST_SPLIT = 1 << 19

_KERNELS: Recent[IndexKernels] = Recent(256)


def reduce(request: Reduction) -> tuple[Array, Array]:
    run = _checked_run(request, False)
    shape = kept_shape(request.x.shape, request.axes)
    value, index = np.empty(shape, run.rule.value_dtype), np.empty(shape, np.int64)
    run.fold([*planes_of(value), index])
    run.raise_any_failure()
    return value, index


def index_scan(request: IndexScan) -> tuple[Array, Array]:
    value, index = _checked_run(request, request.reverse).scan()
    if request.reverse:
        flip_indices(index.ravel("K"), slice_length(index.shape, request.axes))
    return value, index


def _checked_run(request: Reduction | IndexScan, reverse: bool) -> "_Run":
    rule, x, split = request.op, request.x, request.split
    assert isinstance(rule, UserRule)
    run = _Run(rule, x, request.y, request.axes, split, reverse=reverse)
    is_long = slice_length(x.shape, request.axes) >= _SHORTEST_SPLIT
    is_needed = bool(split.chunk_size) or (is_long and thread_count(split.threads) > 1)
    run.splits = may_split(rule, *[x, request.y][: 1 + rule.pairwise], is_needed=is_needed)
    return run


def fold_chunk(
    rule: UserRule,
    x: Array,
    y: Array | None,
    axes: tuple[int, ...],
    split: Split,
    *,
    start: int = 0,
    state: Array | None = None,
) -> Array:
    """The state after a chunk whose first position is `start`. It is exact for any op."""
    return _Run(rule, x, y, axes, split, start=start, state=state).final_state()


def index_scan_chunk(
    rule: UserRule,
    x: Array,
    y: Array | None,
    axes: tuple[int, ...],
    split: Split,
    *,
    start: int = 0,
    state: Array | None = None,
) -> tuple[Array, Array]:
    """The running value and index in such a chunk."""
    return _Run(rule, x, y, axes, split, start=start, state=state).scan()


def merge_states(rule: UserRule, left: Array, right: Array) -> Array:
    """The states over two adjacent ranges together, for an op that may be split."""
    merged, right = np.array(left, order="C"), np.ascontiguousarray(right)
    params, size = np.array(_params(rule, 0, 0), np.int64), merged.shape[-1]
    merge_all().ctypes(
        _kernels(rule).advance.address,
        *(merged.ctypes.data, right.ctypes.data, merged.size // size, size),
        *(_status_word(rule), params.ctypes.data),
    )
    return merged


def needs_serial(rule: UserRule, state: Array) -> Array:
    """The slices that met a NaN or a failure, and so have to be folded in order instead."""
    return np.asarray(state[..., _status_word(rule)] != 0)


def result_of(rule: UserRule, state: Array) -> tuple[Array, Array]:
    """The value and index in each state. If the op failed, this raises its error."""
    status = _status_word(rule)
    for words in state[state[..., status] >= FAILED][:1]:
        # The kernels say only where. Python, on the same arguments, says what went wrong.
        value = words[: status - 1].view(rule.value_dtype).item()
        element = tuple(words[status + 1 :].view(complex if rule.is_complex else float).tolist())
        with np.errstate(all="ignore"):
            if rule.takes(value, int(words[status - 1]), element, int(words[status]) - FAILED):
                rule.value_of(element)
        raise unexplained(rule.name, rule.program.home(rule.linked.update), element)
    values = np.array(state[..., : status - 1], order="C").view(rule.value_dtype)
    return values[..., 0], state[..., status - 1].copy()


def _kernels(rule: UserRule) -> IndexKernels:
    return _KERNELS.get(rule.key, lambda: IndexKernels(rule))


def _status_word(rule: UserRule) -> int:
    return rule.value_dtype.itemsize // 8 + 1


def _params(rule: UserRule, alarm: int, start: int) -> tuple[int, ...]:
    return alarm, start, *to_words(tuple(rule.program.fields))


class _Run:
    def __init__(
        self,
        rule: UserRule,
        x: Array,
        y: Array | None,
        axes: tuple[int, ...],
        split: Split,
        *,
        reverse: bool = False,
        start: int = 0,
        state: Array | None = None,
    ) -> None:
        self.rule, self.kernels, self.x = rule, _kernels(rule), x
        self.axes, self.split, self.reverse, self.splits = axes, split, reverse, False
        warn_if_inexact(rule.name, x, y)
        given = [x] if y is None else [x, y]
        self.inputs = [plane for array in given for plane in planes_of(array, rule.is_complex)]
        self.letters = "f" * (_status_word(rule) - 1) + "ii" + "f" * len(self.inputs)
        self.seeds = () if state is None else state_planes(state, self.letters)
        self.alarm = np.zeros(1, np.int64)
        self.params = _params(rule, address_of(self.alarm), start)

    def fold(self, outputs: Sequence[Array]) -> None:
        inputs = (
            [np.flip(plane, self.axes) for plane in self.inputs] if self.reverse else self.inputs
        )
        steps = self._steps("fold")
        reduce_slices(steps, inputs, outputs, self.axes, self.split, seeds=self.seeds)

    def scan(self) -> tuple[Array, Array]:
        value, index = (
            empty_result(self.x, kind, len(self.axes) == self.x.ndim)
            for kind in (self.rule.value_dtype, _dtypes.INT64)
        )
        scan_slices(
            self._steps("scan"),
            self.inputs,
            [*planes_of(value), index],
            self.axes,
            self.split,
            reverse=self.reverse,
            seeds=self.seeds,
        )
        self.raise_any_failure()
        return value, index

    def final_state(self) -> Array:
        state = np.empty((*kept_shape(self.x.shape, self.axes), len(self.letters)), np.int64)
        self.fold(state_planes(state, self.letters))
        return state

    def raise_any_failure(self) -> None:
        # A chunk may fail where the loop never would, so only an unsplit run can confirm it.
        if self.alarm[0]:
            self.splits = False
            result_of(self.rule, self.final_state())

    def _steps(self, along: str) -> Steps:
        kernels, value_and_index = self.kernels, tuple(to_words(self.rule.start))
        return Steps(
            planes="f" * len(self.inputs) + self.letters,
            initial=value_and_index + (0,) * (1 + len(self.inputs)),
            along=address(kernels, along),
            across=address(kernels, "across"),
            summarise=address(kernels, "fold") if self.splits else 0,
            advance=address(kernels, "advance") if self.splits else 0,
            any_range=True,
            params=self.params,
            owner=self,
        )
