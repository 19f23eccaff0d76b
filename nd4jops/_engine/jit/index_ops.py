"""Run a user's index op.

Between chunks of a larger array, each slice's state travels as a row of int64 words.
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
from nd4jops._engine.jit.index_kernels import FAILED, IndexCode, merge_all
from nd4jops._engine.runtime.notice import compiling
from nd4jops._engine.runtime.operands import Result, parts, result, scan_result, state_words, whole
from nd4jops._engine.runtime.records import pack
from nd4jops._engine.runtime.threads import thread_count
from nd4jops._engine.runtime.work import Runner
from nd4jops._engine.scan.contract import ADVANCE, SCAN, Kernels
from nd4jops._engine.scan.plan import prepare_scan
from nd4jops._slices import Axes, Shape, Split, kept_shape, slice_length
from nd4jops._user.recent import Recent
from nd4jops._user.splitting import may_split
from nd4jops._user.user_rule import UserRule, warn_if_inexact
from nd4jops._user.values import as_seen

# A shorter slice is done before the law check on its data would be.
_SHORTEST_SPLIT = 1 << 19

_CODE: Recent[IndexCode] = Recent(256)


@dataclass(unsafe_hash=True)
class _IndexKernels(Kernels):
    code: IndexCode
    splits: bool

    is_exact = True

    def __post_init__(self) -> None:
        self.inputs, self.outputs = "f" * self.code.inputs, "f" * self.code.value_words + "i"
        self.state_size = len(self.inputs + self.outputs) + 1
        self.summary_size = self.state_size * self.splits

    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        name = "across" if across else {SCAN: "scan", ADVANCE: "advance"}.get(mode, "fold")
        with compiling():
            return int(getattr(self.code, name).address)


def _code_of(rule: UserRule) -> IndexCode:
    with compiling():
        return _CODE.get(rule.code_key, lambda: IndexCode(rule))


def _params(rule: UserRule, code: IndexCode, stops: bool = True, start: int = 0) -> bytes:
    return rule.packed(code.rest_of_state + pack(stops, start))


class Folder(NamedTuple):
    """An op along some axes. The arrays of its runners are x, y, the seeds and the results."""

    rule: UserRule
    axes: Axes
    split: Split

    def prepare_reduction(self, x: Array, y: Array | None) -> Call:
        """`call(rule, x, y)` gives the values and the indices."""
        shape = kept_shape(x.shape, self.axes)
        values, indices = result(shape, self.rule.value_dtype), result(shape, INT64)
        finals = [*parts(3, values), whole(4, indices)]
        return self._prepare(x, y, shape, values, indices, finals=finals)

    def prepare_scan(self, x: Array, y: Array | None, reverse: bool) -> Call:
        """`call(rule, x, y)` gives the running values and indices."""
        values, indices, outputs = self._scan_results(x)
        call = self._prepare(x, y, None, values, indices, outputs=outputs, reverse=reverse)
        axes = self.axes

        def backwards(rule: UserRule, x: Array, y: Array | None) -> tuple[Array, Array]:
            value, index = call(rule, x, y)
            flip_indices(index, slice_length(x.shape, axes))
            return value, index

        return backwards if reverse else call

    def fold(
        self, x: Array, y: Array | None, start: int = 0, state: Array | None = None, **options: Any
    ) -> Array:
        """The state after a chunk whose first position is `start`. It is exact for any op."""
        size = _IndexKernels(_code_of(self.rule), False).state_size
        after = np.empty((*kept_shape(x.shape, self.axes), size), INT64)
        self._run_once(x, y, start, state, [after], finals=state_words(3, after), **options)
        return after

    def scan(
        self, x: Array, y: Array | None, start: int = 0, state: Array | None = None
    ) -> tuple[Array, Array]:
        """The running value and index in such a chunk."""
        values, indices, outputs = self._scan_results(x)
        value, index = values.make(x.shape, values.dtype), indices.make(x.shape, INT64)
        if self._run_once(x, y, start, state, [value, index], outputs=outputs) < 0:
            self.result_of(self.fold(x, y, start, state))
        return value, index

    def merge(self, left: Array, right: Array) -> Array:
        """The states over two adjacent ranges together, for an op that may be split."""
        merged, right = np.array(left, order="C"), np.ascontiguousarray(right)
        code, size = _code_of(self.rule), merged.shape[-1]
        params = np.frombuffer(_params(self.rule, code), INT64)
        merge_all().ctypes(
            code.advance.address,
            *(merged.ctypes.data, right.ctypes.data, merged.size // size, size),
            *(self._status_word, params[size:].ctypes.data),
        )
        return merged

    def needs_serial(self, state: Array) -> Array:
        """The slices that met a NaN or a failure, and so have to be folded in order instead."""
        return np.asarray(state[..., self._status_word] != 0)

    def result_of(self, state: Array) -> tuple[Array, Array]:
        """The value and index in each state. If the op failed, this raises its error."""
        rule, status = self.rule, self._status_word
        for words in state[state[..., status] >= FAILED][:1]:
            # The kernels say only where. Python, on the same arguments, says what went wrong.
            value = words[: status - 1].view(rule.value_dtype).item()
            element = tuple(
                words[status + 1 :].view(complex if rule.is_complex else float).tolist()
            )
            with np.errstate(all="ignore"):
                if rule.takes(value, int(words[status - 1]), element, int(words[status]) - FAILED):
                    rule.value_of(element)
            raise unexplained(rule.name, rule.program.home(rule.linked.update), element)
        values = np.array(state[..., : status - 1], order="C").view(rule.value_dtype)
        return values[..., 0], state[..., status - 1].copy()

    @property
    def _status_word(self) -> int:
        return self.rule.value_dtype.itemsize // 8 + 1

    def _scan_results(self, x: Array) -> tuple[Any, ...]:
        kinds = self.rule.value_dtype, INT64
        values, indices = (scan_result(x, kind, len(self.axes) == x.ndim) for kind in kinds)
        return values, indices, [*parts(3, values), whole(4, indices)]

    def _planner(self, x: Array, y: Array | None, **options: Any) -> Callable[[bool], Runner]:
        """It gives a runner that may split slices, or one that will not, and keeps no array."""
        given = enumerate([x] if y is None else [x, y])
        inputs = [part for k, array in given for part in parts(k, array, self.rule.is_complex)]
        code, place = _code_of(self.rule), (x.shape, self.axes, self.split)
        return lambda splits: prepare_scan(_IndexKernels(code, splits), *place, inputs, **options)

    def _run_once(
        self, x: Array, y: Array | None, start: int, state: Array | None, results: list[Array],
        **options: Any,
    ) -> int:  # fmt: skip
        warn_if_inexact(self.rule.name, x, y)
        x, y, seeds = as_seen(x), as_seen(y), () if state is None else state_words(2, state)
        params = _params(self.rule, _code_of(self.rule), "outputs" in options, start)
        return self._planner(x, y, seeds=seeds, **options)(False)(params, x, y, state, *results)

    def _prepare(
        self, x: Array, y: Array | None, shape: Shape | None, values: Result, indices: Result,
        **options: Any,
    ) -> Call:  # fmt: skip
        """`shape` is that of the results, unless they have the shape of x."""
        (_, axes, split), code = self, _code_of(self.rule)
        dtypes = [array.dtype for array in (x, y) if array is not None]
        may_round = any(one.kind in "iu" and one.itemsize == 8 for one in dtypes)
        is_extended = any(map(_dtypes.is_extended, dtypes))
        runner_for = functools.cache(self._planner(as_seen(x), as_seen(y), **options))
        is_long = slice_length(x.shape, axes) >= _SHORTEST_SPLIT
        may_need_splits = is_long or bool(split.chunk_size)
        middle = code.rest_of_state + pack(True, 0)
        dtype, make_value, make_index = values.dtype, values.make, indices.make

        def call(rule: UserRule, x: Array, y: Array | None) -> tuple[Array, Array]:
            if may_round:
                warn_if_inexact(rule.name, x, y)
            if is_extended:
                x, y = as_seen(x), as_seen(y)
            params, splits = rule.packed(middle), False
            if may_need_splits or not rule.guards.has_checked(params):
                is_needed = bool(split.chunk_size) or (is_long and thread_count(split.threads) > 1)
                splits = may_split(rule, x, y, is_needed=is_needed)
            run, size = runner_for(splits), x.shape if shape is None else shape
            value, index = make_value(size, dtype), make_index(size, INT64)
            if run(params, x, y, None, value, index) < 0:
                # Threads may fail in any order, so one more run finds the first failure.
                folder = Folder(rule, axes, split)
                folder.result_of(folder.fold(x, y, reverse=options.get("reverse", False)))
            return value, index

        return call


def flip_indices(index: Array, length: int) -> None:
    """Count the indices in a new array from the other end, in place, leaving -1 as it is."""
    flat = index.ravel("K")
    for start in range(0, flat.size, 1 << 16):  # In parts, to keep the mask small.
        part = flat[start : start + (1 << 16)]
        np.subtract(length - 1, part, out=part)
        part[part == length] = -1
