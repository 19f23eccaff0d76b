"""Run a scan with a user's function.

Between chunks of a larger array, each slice's carry travels as a row of int64 words.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Split, UserScan, kept_shape, slice_length
from nd4jops._dtypes import Array
from nd4jops._engine.jit.operands import (
    address,
    empty_result,
    planes_of,
    state_planes,
    unexplained,
)
from nd4jops._engine.jit.scan_kernels import QUARTERS, ScanKernels
from nd4jops._engine.runtime.records import address_of
from nd4jops._engine.scan.contract import KernelFailure, Steps
from nd4jops._engine.scan.run import reduce_slices, scan_slices
from nd4jops._errors import UnsupportedError
from nd4jops._user.recent import Recent
from nd4jops._user.scan_rule import ScanRule, as_part
from nd4jops._user.splitting import may_split
from nd4jops._user.values import seen_as

# A slice of fewer numbers runs in the plain loop, which is done before the law check would be.
_FEWEST_REGROUPED = 1 << 17
# Every number of an element is a plane and a variable, so compilation grows with their count.
_MOST_REGROUPED_WORDS, _MOST_WORDS = 64, 256

_KERNELS: Recent[ScanKernels] = Recent(256)


def scan(request: UserScan) -> tuple[Array, ...]:
    run = _Run(request)
    size, length = run.kernels.size, slice_length(run.shape, request.axes)
    is_needed = size * length >= _FEWEST_REGROUPED and size <= _MOST_REGROUPED_WORDS
    run.regroups = may_split(request.rule, *request.leaves, is_needed=is_needed)
    return run.scan()


def scan_chunk(request: UserScan, carry: Array | None = None) -> tuple[Array, ...]:
    """The results in a chunk that follows `carry`. It is the plain loop, right for any function."""
    return _Run(request, carry).scan()


def carry_after(request: UserScan, carry: Array | None = None) -> Array:
    """The carry out of such a chunk."""
    if request.resets is None:
        return _Run(request, carry).final_state()
    # The walker takes resets only in a scan. The last result of one in 64 bits is the carry.
    run = _Run(dataclasses.replace(request, exclusive=False), carry)
    state, end = run.starting_state(), 0 if request.reverse else -1
    if slice_length(run.shape, request.axes):
        last = (
            *(end if axis in request.axes else slice(None) for axis in range(len(run.shape))),
            ...,
        )
        results = [np.empty(run.shape, plane.dtype) for plane in run.words(state)[:-1]]
        run.fill(results)
        for plane, result in zip(run.words(state), results, strict=False):
            plane[...] = result[last]
        state[..., -1] = 1
        if request.reverse:  # There a reset takes effect after its element.
            state[request.resets[last]] = run.initial
    return state


def total_of(request: UserScan) -> Array:
    """A chunk's own total, without the identity, for `merge_carries`."""
    rule = ScanRule(request.rule.fn, request.rule.form)
    return carry_after(dataclasses.replace(request, rule=rule))


def merge_carries(rule: ScanRule, left: Array | None, right: Array) -> Array:
    """The carry after `right`, a total, given the carry before it; None at a slice's start."""
    leaves = tuple(_leaves_in(rule, right))
    run = _Run(UserScan(rule=rule, leaves=leaves, axes=()), left)
    is_filled = right[..., -1] != 0
    before = run.starting_state()
    if is_filled.all():
        return run.final_state()
    if is_filled.any():
        before[is_filled] = merge_carries(rule, before[is_filled], right[is_filled])
    return before


def holds_nan(rule: ScanRule, state: Array) -> bool:
    """Whether any slice's carry or total has a NaN, on which a function need not be associative."""
    return any(np.isnan(array).any() for array in _leaves_in(rule, state))


def _leaves_in(rule: ScanRule, state: Array) -> list[Array]:
    """The carry in a state, as one 64-bit array for each leaf."""
    arrays, start = [], 0
    for leaf in rule.leaves:
        words = np.array(state[..., start : start + leaf.words], order="C")
        numbers = words != 0 if leaf.kind == "b" else words.view(seen_as(leaf.dtype))
        arrays.append(numbers.reshape((*state.shape[:-1], *leaf.shape)))
        start += leaf.words
    return arrays


def _planes(rule: ScanRule, arrays: Sequence[Array]) -> list[Array]:
    return [
        plane
        for leaf, array in zip(rule.leaves, arrays, strict=True)
        for place in (np.ndindex(leaf.shape) if leaf.shape else [()])
        for plane in planes_of(array[(..., *place)])
    ]


def _kernels(rule: ScanRule) -> ScanKernels:
    if (size := sum(leaf.words for leaf in rule.leaves)) > _MOST_WORDS:
        raise UnsupportedError(
            f"an element has {size} numbers, but a compiled scan takes at most {_MOST_WORDS}. "
            "Lower core_dims if they are independent, or use scan_associative."
        )
    return _KERNELS.get(rule.key, lambda: ScanKernels(rule))


class _Run:
    def __init__(self, request: UserScan, carry: Array | None = None) -> None:
        self.request, self.rule, self.carry = request, request.rule, carry
        self.kernels, self.regroups = _kernels(request.rule), False
        rule, size = request.rule, self.kernels.size
        self.inputs = _planes(rule, request.leaves)
        self.shape = self.inputs[0].shape
        self.letters = "".join("if"[leaf.kind in "fc"] * leaf.words for leaf in rule.leaves)
        self.seeds = () if carry is None else self.words(carry)
        self.operands = np.zeros((2, size), np.int64)
        identity = [word for part in rule.identity or () for word in _bits(part)]
        self.initial = (*(identity or [0] * size), 0)

    def scan(self) -> tuple[Array, ...]:
        dtypes = [seen_as(d) if _dtypes.is_extended(d) else d for d in self.rule.dtypes]
        leaves, is_one_slice = self.request.leaves, len(self.request.axes) == len(self.shape)
        results = [empty_result(a, d, is_one_slice) for a, d in zip(leaves, dtypes, strict=True)]
        self.fill(_planes(self.rule, results))
        return tuple(
            a.astype(d, copy=False) for a, d in zip(results, self.rule.dtypes, strict=True)
        )

    def fill(self, outputs: Sequence[Array]) -> None:
        request = self.request
        options = {"reverse": request.reverse, "exclusive": request.exclusive}
        self._walk(scan_slices, self.inputs, outputs, resets=request.resets, **options)

    def starting_state(self) -> Array:
        shape = (*kept_shape(self.shape, self.request.axes), len(self.initial))
        given = self.initial if self.carry is None else self.carry
        return np.array(np.broadcast_to(given, shape), np.int64, order="C")

    def final_state(self) -> Array:
        state, inputs = self.starting_state(), self.inputs
        if self.request.reverse:
            inputs = [np.flip(plane, self.request.axes) for plane in inputs]
        self._walk(reduce_slices, inputs, self.words(state))
        return state

    def words(self, state: Array) -> list[Array]:
        return state_planes(state, self.letters + "i")

    def _walk(self, walk: Callable[..., None], *arrays: Sequence[Array], **options: Any) -> None:
        # Threads that fail together would mix their operands, so one thread finds the first.
        for split in (self.request.split, Split(threads=1)):
            try:
                walk(self._steps(), *arrays, self.request.axes, split, seeds=self.seeds, **options)
                return
            except KernelFailure:
                continue
        rule, both = self.rule, _leaves_in(self.rule, self.operands)
        left, right = (
            [as_part(array[side], leaf) for array, leaf in zip(both, rule.leaves, strict=True)]
            for side in (0, 1)
        )
        with np.errstate(all="ignore"):
            rule.combine(left, right)
        operands = rule.element(left), rule.element(right)
        raise unexplained(rule.name, rule.program.home(rule.program.units[0]), operands)

    def _steps(self) -> Steps:
        kernels, regroups = self.kernels, self.regroups
        return Steps(
            planes=self.letters * 2 + "i",
            initial=self.initial + (0,) * ((QUARTERS - 1) * kernels.size * regroups),
            along=address(kernels, "regrouped" if regroups else "serial"),
            across=address(kernels, "across"),
            summarise=address(kernels, "summarise") if regroups else 0,
            advance=address(kernels, "advance") if regroups else 0,
            params=(self.rule.identity is not None, address_of(self.operands)),
            block=kernels.block,
            owner=self,
        )


def _bits(part: Any) -> list[int]:
    array = np.array(part, ndmin=1)
    wide = array.astype(np.int64) if array.dtype.kind == "b" else array
    return list(wide.reshape(-1).view(np.int64).tolist())
