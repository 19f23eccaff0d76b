"""Run a scan with a user's function.

Between chunks of a larger array, each slice's carry travels as a row of int64 words.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import INT64, Array
from nd4jops._engine.calls import Call
from nd4jops._engine.jit.code import unexplained
from nd4jops._engine.jit.scan_kernels import ScanCode
from nd4jops._engine.runtime.notice import compiling
from nd4jops._engine.runtime.operands import Operand, Result, parts, scan_result, state_words, whole
from nd4jops._engine.runtime.records import LONGEST_ROW, pack
from nd4jops._engine.runtime.work import Runner
from nd4jops._engine.scan.contract import ADVANCE, SUMMARISE, Kernels
from nd4jops._engine.scan.plan import prepare_scan
from nd4jops._errors import UnsupportedError
from nd4jops._slices import Axes, Shape, Split, kept_shape, slice_length
from nd4jops._user.recent import Recent
from nd4jops._user.scan_rule import ScanRule, as_part
from nd4jops._user.splitting import may_split
from nd4jops._user.values import as_seen, seen_as

# A slice of fewer numbers runs in the plain loop, which is done before the law check would be.
_FEWEST_REGROUPED = 1 << 17
# Every number of an element is a plane and a variable, so compilation grows with their count.
_MOST_REGROUPED_WORDS, _MOST_WORDS = 64, 256

_CODE: Recent[ScanCode] = Recent(256)


@dataclass(unsafe_hash=True)
class _ScanKernels(Kernels):
    code: ScanCode
    regroups: bool

    def __post_init__(self) -> None:
        self.inputs = self.outputs = self.code.kinds
        self.state_size, self.block = self.code.size + 1, self.code.block
        self.summary_size = self.code.summary_size * self.regroups

    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        along = "regrouped" if self.regroups else "serial"
        name = "across" if across else {SUMMARISE: "summarise", ADVANCE: "advance"}.get(mode, along)
        with compiling():
            return int(getattr(self.code, name).address)


def _code_of(rule: ScanRule) -> ScanCode:
    if (size := sum(leaf.words for leaf in rule.leaves)) > _MOST_WORDS:
        raise UnsupportedError(
            f"an element has {size} numbers, but a compiled scan takes at most {_MOST_WORDS}. "
            "Lower core_dims if they are independent, or use scan_associative."
        )
    with compiling():
        return _CODE.get(rule.code_key, lambda: ScanCode(rule))


class Scanner(NamedTuple):
    """A function along some axes. Its runners take the resets, the carry, leaves and results."""

    rule: ScanRule
    axes: Axes
    exclusive: bool
    reverse: bool
    split: Split

    def prepare(self, leaves: Sequence[Array], resets: Array | None) -> Call:
        """`call(rule, *leaves, resets)` gives the results."""
        size, length = _code_of(self.rule).size, slice_length(leaves[0].shape, self.axes)
        # Rounded as for a row, so that the bits do not depend on which length prepared the call.
        length = 1 << (length - 1).bit_length() if 1 < length <= LONGEST_ROW else length
        is_needed = size * length >= _FEWEST_REGROUPED and size <= _MOST_REGROUPED_WORDS
        is_extended = any(_dtypes.is_extended(leaf.dtype) for leaf in leaves)
        leaves = list(map(as_seen, leaves))
        results, params, options = self._results(leaves), self._params(), self[1:]
        runner_for = functools.cache(self._planner(leaves, resets, None, results))

        def call(rule: ScanRule, *arrays: Any) -> tuple[Array, ...]:
            *leaves, resets = arrays
            if is_extended:
                leaves = list(map(as_seen, leaves))
            regroups = False
            if is_needed or not rule.guards.has_checked(params):
                regroups = may_split(rule, *leaves, is_needed=is_needed)
            outputs = _made(results, leaves)
            if runner_for(regroups)(params, resets, None, *leaves, *outputs) < 0:
                shape = leaves[0].shape[: leaves[0].ndim - len(rule.core_shapes[0])]
                resets = None if resets is None else np.broadcast_to(resets, shape)
                Scanner(rule, *options)._explain(leaves, resets, None, regroups)
            return _in_own_types(rule, outputs) if is_extended else tuple(outputs)

        return call

    def scan(self, leaves: Sequence[Array], resets: Any, carry: Any = None) -> tuple[Array, ...]:
        """The results in a chunk that follows `carry`, by the plain loop."""
        leaves = list(map(as_seen, leaves))
        results = self._results(leaves)
        outputs, run = (
            _made(results, leaves),
            self._planner(leaves, resets, carry, results),
        )
        if run(False)(self._params(), resets, carry, *leaves, *outputs) < 0:
            self._explain(leaves, resets, carry, False)
        return _in_own_types(self.rule, outputs)

    def fold(self, leaves: Sequence[Array], resets: Any, carry: Any = None) -> Array:
        """The carry out of such a chunk."""
        leaves, size = list(map(as_seen, leaves)), _code_of(self.rule).size + 1
        state = np.empty((*kept_shape(self._shape(leaves), self.axes), size), INT64)
        run = self._planner(leaves, resets, carry, finals=state_words(2 + len(leaves), state))
        if run(False)(self._params(), resets, carry, *leaves, state) < 0:
            self._explain(leaves, resets, carry, False)
        return state

    def total_of(self, leaves: Sequence[Array]) -> Array:
        """A chunk's own total, without the identity, for `merge`."""
        return self._replace(rule=ScanRule(self.rule.fn, self.rule.form)).fold(leaves, None)

    def merge(self, left: Array | None, right: Array) -> Array:
        """The carry after `right`, a total, given the carry before it; None at a slice's start."""
        is_filled = right[..., -1] != 0
        if is_filled.all():
            return self._replace(axes=()).fold(self._leaves_in(right), None, left)
        initial = np.frombuffer(self._params(), INT64, right.shape[-1])
        before = np.array(np.broadcast_to(initial if left is None else left, right.shape))
        if is_filled.any():
            before[is_filled] = self.merge(before[is_filled], right[is_filled])
        return before

    def holds_nan(self, state: Array) -> bool:
        """Whether any carry or total has a NaN, on which a function need not be associative."""
        return any(np.isnan(array).any() for array in self._leaves_in(state))

    def _leaves_in(self, state: Array) -> list[Array]:
        """The carry in a state, as one 64-bit array for each leaf."""
        arrays, start = [], 0
        for leaf in self.rule.leaves:
            words = np.array(state[..., start : start + leaf.words], order="C")
            numbers = words != 0 if leaf.kind == "b" else words.view(seen_as(leaf.dtype))
            arrays.append(numbers.reshape((*state.shape[:-1], *leaf.shape)))
            start += leaf.words
        return arrays

    def _shape(self, leaves: Sequence[Array]) -> Shape:
        return tuple(leaves[0].shape[: leaves[0].ndim - len(self.rule.core_shapes[0])])

    def _results(self, leaves: Sequence[Array]) -> list[Result]:
        is_one_slice = len(self.axes) == len(self._shape(leaves))
        return [scan_result(leaf, _dtypes.native(leaf.dtype), is_one_slice) for leaf in leaves]

    def _params(self, failure_address: int = 0) -> bytes:
        identity = [np.array(part, ndmin=1) for part in self.rule.identity or ()]
        words = b"".join((p.astype(INT64) if p.dtype == bool else p).tobytes() for p in identity)
        initial = words or bytes(8 * _code_of(self.rule).size)
        return initial + pack(0, bool(identity), failure_address)

    def _operands(self, first: int, arrays: Sequence[Array | Result]) -> list[Operand]:
        """One for each number of an element."""
        operands = []
        for source, (leaf, array) in enumerate(zip(self.rule.leaves, arrays, strict=True), first):
            rank = len(array.strides) - len(leaf.shape)
            strides, core = array.strides[:rank], array.strides[rank:]
            for place in np.ndindex(leaf.shape) if leaf.shape else [()]:
                offset = sum(i * by for i, by in zip(place, core, strict=True))
                for _, part, element, *_ in parts(source, array):
                    operands.append(Operand(source, offset + part, element, strides))
        return operands

    def _planner(
        self, leaves: Sequence[Array], resets: Array | None, carry: Array | None,
        results: Sequence[Result] = (), **options: Any,
    ) -> Callable[[bool], Runner]:  # fmt: skip
        """It gives a runner that regroups, or one that does not, and keeps no array."""
        code, place = _code_of(self.rule), (self._shape(leaves), self.axes, self.split)
        inputs = self._operands(2, leaves)
        options["outputs"] = self._operands(2 + len(leaves), results) if results else ()
        options["resets"] = None if resets is None else whole(0, resets)
        options["seeds"] = () if carry is None else state_words(1, carry)
        options |= {"reverse": self.reverse, "exclusive": self.exclusive}
        return lambda regroups: prepare_scan(
            _ScanKernels(code, regroups), *place, inputs, **options
        )

    def _explain(self, leaves: Sequence[Array], resets: Any, carry: Any, regroups: bool) -> None:
        """Raise the first failure. Threads that fail together would mix up their operands."""
        rule, results = self.rule, self._results(leaves)
        operands = np.zeros((2, _code_of(rule).size), INT64)
        run = self._replace(split=Split(1))._planner(leaves, resets, carry, results)(regroups)
        outputs = _made(results, leaves)
        run(self._params(operands.ctypes.data), resets, carry, *leaves, *outputs)
        both = list(zip(self._leaves_in(operands), rule.leaves, strict=True))
        left, right = ([as_part(array[side], leaf) for array, leaf in both] for side in (0, 1))
        with np.errstate(all="ignore"):
            rule.combine(left, right)
        elements = rule.element(left), rule.element(right)
        raise unexplained(rule.name, rule.program.home(rule.program.units[0]), elements)


def _in_own_types(rule: ScanRule, results: list[Array]) -> tuple[Array, ...]:
    return tuple(a.astype(dtype, copy=False) for a, dtype in zip(results, rule.dtypes, strict=True))


def _made(results: Sequence[Result], leaves: Sequence[Array]) -> list[Array]:
    return [one.make(leaves[k].shape, one.dtype) for k, one in enumerate(results)]
