"""Run a scan with a user's function.

Between chunks of a larger array, each slice's carry travels as a row of int64 words.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import INT64, Array
from nd4jops._engine.calls import Call
from nd4jops._engine.jit.families import ChunkStop, UsersKernels
from nd4jops._engine.jit.loading import UserCode, code_of
from nd4jops._engine.jit.settings import STRIPS, Settings
from nd4jops._engine.runtime.operands import Operand, Result, parts, scan_result, state_words, whole
from nd4jops._engine.runtime.records import LONGEST_ROW
from nd4jops._engine.runtime.work import Runner
from nd4jops._engine.scan.contract import BLOCK
from nd4jops._engine.scan.plan import prepare_scan
from nd4jops._errors import UnsupportedError
from nd4jops._slices import Axes, Shape, Split, kept_shape, slice_length
from nd4jops._user.linking.values import as_seen, seen_as, to_bytes
from nd4jops._user.plain.exactness import beyond_compiled
from nd4jops._user.rules.scan_rule import ScanRule, as_part
from nd4jops._user.rules.splitting import setting_of

# A slice of fewer numbers runs in the plain loop, and spares the compiling of the rest.
_FEWEST_REGROUPED = 1 << 17
# Every number of an element is a plane and a variable, so compilation grows with their count.
_MOST_REGROUPED_WORDS, _MOST_WORDS = 64, 256


@dataclass(unsafe_hash=True)
class _ScanKernels(UsersKernels):
    #: For each leaf: the kind of its planes, and how many there are.
    leaves: tuple[tuple[str, int], ...] = field(kw_only=True)

    def __post_init__(self) -> None:
        self.inputs = self.outputs = "".join(kind * count for kind, count in self.leaves)
        size = len(self.inputs)
        self.state_size = size + 1  # After the carry comes the word `is_filled`.
        self.summary_size = 0 if self.setting is False else STRIPS * size + 1
        # Trusted blocks are always regrouped, so that the bits do not depend on the split.
        self.meets = self.setting is None
        # The planes of a block should fit the first-level cache. Only whole blocks have summaries.
        self.block = BLOCK // min(1 << (size - 1).bit_length(), 4)
        self.min_summarised = 8 * self.block

    def reads_in_place(self, operands: Sequence[Operand], across: bool) -> bool:
        size = len(self.inputs)
        written = [operand for operand in operands[size:] if any(operand.strides)]
        is_alike = all(a.element == b.element for a, b in zip(operands, written, strict=False))
        is_plain = not across and size == len(self.leaves) and is_alike
        return is_plain and self.are_adjacent([*operands[:size], *written])

    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        leaves = self._described(elements)
        if across or self.setting is False:
            return self.link(f"scan_kernels.{'across' if across else 'serial'}", *leaves)
        return self.link("scan_kernels.regrouped", self.block, *leaves)

    def by_group(self, mode: int, inputs: Sequence[str], outputs: Sequence[str]) -> int:
        return self.link("scan_kernels.by_group", *self._described(inputs))

    def _described(self, elements: Sequence[str]) -> list[object]:
        leaves: list[object] = []
        for _, count in self.leaves:
            leaves, elements = [*leaves, elements[0], count], elements[count:]
        return leaves


def _planes_of(rule: ScanRule) -> tuple[tuple[str, int], ...]:
    if (size := _size_of(rule)) > _MOST_WORDS:
        raise UnsupportedError(
            f"an element has {size} numbers, but a compiled scan takes at most {_MOST_WORDS}. "
            "Lower core_dims if they are independent, or use scan_associative."
        )
    return tuple(("if"[leaf.kind in "fc"], leaf.words) for leaf in rule.leaves)


def _size_of(rule: ScanRule) -> int:
    return sum(leaf.words for leaf in rule.leaves)


class Scanner(NamedTuple):
    """A function along some axes. Its runners take the resets, the carry, leaves and results."""

    rule: ScanRule
    axes: Axes
    exclusive: bool
    reverse: bool
    split: Split

    def prepare(self, leaves: Sequence[Array], resets: Array | None) -> Call:
        """`call(rule, *leaves, resets)` gives the results."""
        planes, size = _planes_of(self.rule), _size_of(self.rule)
        code, length = code_of(self.rule), slice_length(leaves[0].shape, self.axes)
        setting_of(self.rule)  # A bad `splittable` is an error even where it has no effect.
        # Rounded as for a row, so that the bits do not depend on which length prepared the call.
        length = 1 << (length - 1).bit_length() if 1 < length <= LONGEST_ROW else length
        may_split = size * length >= _FEWEST_REGROUPED and size <= _MOST_REGROUPED_WORDS
        is_extended = any(_dtypes.is_extended(leaf.dtype) for leaf in leaves)
        leaves = list(map(as_seen, leaves))
        results, head, options = self._results(leaves), self._head(Settings()), self[1:]
        plan = self._planner(leaves, resets, None, results)

        @functools.lru_cache(maxsize=4)
        def runner_for(code: UserCode, setting: bool | None) -> Runner:
            return plan(_ScanKernels(code, setting if may_split else False, leaves=planes))

        fixed = None if may_split or code.is_pinned else runner_for(code, False)

        def call(rule: ScanRule, *arrays: Any) -> tuple[Array, ...]:
            *leaves, resets = arrays
            if is_extended:
                leaves = list(map(as_seen, leaves))
            run = fixed or runner_for(code_of(rule) if code.is_pinned else code, setting_of(rule))
            outputs, params = _made(results, leaves), head
            for value in rule.fields:
                params += to_bytes(value)
            if run(params, resets, None, *leaves, *outputs) < 0:
                setting = setting_of(rule) if may_split else False
                Scanner(rule, *options)._explain(leaves, resets, None, setting)
            return _in_own_types(rule, outputs) if is_extended else tuple(outputs)

        return call

    def run_chunk(
        self, leaves: Sequence[Array], resets: Any, carry: Any, *, is_scan: bool, is_guess: bool
    ) -> tuple[Sequence[Array], Array] | None:
        """By the plain loop: the results, if it scans, and the carry out of a chunk.

        If the function fails, this raises its error; or gives None if the carry was only a guess.
        """
        rule, planes, leaves = self.rule, _planes_of(self.rule), list(map(as_seen, leaves))
        stop, results = ChunkStop.of_this_task(), self._results(leaves) if is_scan else []
        after = np.empty((*kept_shape(self._shape(leaves), self.axes), _size_of(rule) + 1), INT64)
        finals, outputs = state_words(2 + len(leaves) + len(results), after), _made(results, leaves)
        plan = self._planner(leaves, resets, carry, results, finals=finals)
        run = plan(_ScanKernels(code_of(rule), False, is_guess, leaves=planes))
        params = self.params(Settings(stop.address))
        if run(params, resets, carry, *leaves, *outputs, after) >= 0:
            return _in_own_types(rule, outputs) if is_scan else (), after
        stop.raise_if_set()
        return None if is_guess else self._explain(leaves, resets, carry, False)

    def merge(self, left: Array | None, total: Array) -> Array | None:
        """A guess of the carry after a chunk's total. `left` is None at a slice's start."""
        leaves = self._leaves_in(total)
        merged = self._replace(axes=()).run_chunk(leaves, None, left, is_scan=False, is_guess=True)
        return None if merged is None else merged[1]

    def holds_nan(self, state: Array) -> bool:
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

    def params(self, settings: Settings) -> bytes:
        return self._head(settings) + to_bytes(tuple(self.rule.fields))

    def plain_kernels(self) -> _ScanKernels:
        return _ScanKernels(code_of(self.rule), False, leaves=_planes_of(self.rule))

    def _head(self, settings: Settings) -> bytes:
        """The params but for the fields."""
        identity = [np.array(part, ndmin=1) for part in self.rule.identity or ()]
        words = b"".join((p.astype(INT64) if p.dtype == bool else p).tobytes() for p in identity)
        initial = (words or bytes(8 * _size_of(self.rule))) + bytes(8)
        return initial + settings._replace(is_seeded=bool(identity)).packed()

    def operands(self, first: int, arrays: Sequence[Array | Result]) -> list[Operand]:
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
    ) -> Callable[..., Runner]:  # fmt: skip
        """It takes the kernels, and keeps no array."""
        place, inputs = (self._shape(leaves), self.axes, self.split), self.operands(2, leaves)
        options["outputs"] = self.operands(2 + len(leaves), results) if results else ()
        options["resets"] = None if resets is None else whole(0, resets)
        options["seeds"] = () if carry is None else state_words(1, carry)
        options |= {"reverse": self.reverse, "exclusive": self.exclusive}
        return lambda kernels: prepare_scan(kernels, *place, inputs, **options)

    def _explain(
        self, leaves: Sequence[Array], resets: Any, carry: Any, setting: bool | None
    ) -> NoReturn:
        """Raise the first failure. Threads that fail together would mix up their operands."""
        rule, results = self.rule, self._results(leaves)
        resets = None if resets is None else np.broadcast_to(resets, self._shape(leaves))
        operands = np.zeros((2, _size_of(rule)), INT64)
        plan = self._replace(split=Split(1))._planner(leaves, resets, carry, results)
        params = self.params(Settings(failure=operands.ctypes.data))
        # A slice that went across was in the plain loop, and may round otherwise if regrouped.
        for how in setting, False:
            run = plan(_ScanKernels(code_of(rule), how, goes_along=True, leaves=_planes_of(rule)))
            if run(params, resets, carry, *leaves, *_made(results, leaves)) < 0:
                break
        self.raise_failure(operands)

    def raise_failure(self, words: Array) -> NoReturn:
        """Python, on the two operands that the kernels have left, says what went wrong."""
        rule, size = self.rule, _size_of(self.rule)
        operands = words.reshape(-1)[: 2 * size].reshape(2, size)
        both = list(zip(self._leaves_in(operands), rule.leaves, strict=True))
        left, right = ([as_part(array[side], leaf) for array, leaf in both] for side in (0, 1))
        with np.errstate(all="ignore"):
            rule.combine(left, right)
        given = rule.element(left), rule.element(right)
        raise beyond_compiled(rule.name, rule.program, [(0, given)], given)


def _in_own_types(rule: ScanRule, results: list[Array]) -> tuple[Array, ...]:
    return tuple(a.astype(dtype, copy=False) for a, dtype in zip(results, rule.dtypes, strict=True))


def _made(results: Sequence[Result], leaves: Sequence[Array]) -> list[Array]:
    return [one.make(leaves[k].shape, one.dtype) for k, one in enumerate(results)]
