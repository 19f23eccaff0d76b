"""Run a user's index op.

Between chunks of a larger array, each slice's state travels as a row of int64 words.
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
from nd4jops._engine.jit.settings import Settings
from nd4jops._engine.runtime.operands import (
    Operand,
    Result,
    flags,
    parts,
    result,
    scan_result,
    state_words,
    whole,
)
from nd4jops._engine.runtime.records import LONGEST_ROW
from nd4jops._engine.runtime.work import Runner
from nd4jops._engine.scan.contract import ADVANCE, SCAN
from nd4jops._engine.scan.plan import prepare_scan
from nd4jops._slices import Axes, Shape, Split, kept_shape, slice_length
from nd4jops._user.linking.values import as_seen
from nd4jops._user.plain.exactness import beyond_compiled, require_exact
from nd4jops._user.rules.splitting import setting_of
from nd4jops._user.rules.user_rule import UserRule


class _Form(NamedTuple):
    #: How many words a value has, and an element.
    value: int
    element: int
    #: The stub that has the op's way of merging.
    merger: str

    @property
    def state_size(self) -> int:
        return self.value + 1 + self.element


def _element_words(rule: UserRule) -> int:
    return (1 + rule.pairwise) * (1 + rule.is_complex)


def _form_of(rule: UserRule) -> _Form:
    merger = "main" if rule.linked.combine is None else "merge"
    return _Form(rule.value_dtype.itemsize // 8, _element_words(rule), merger)


@dataclass(unsafe_hash=True)
class _IndexKernels(UsersKernels):
    form: _Form = field(kw_only=True)
    #: Whether a mask is one more input. Only the kernel that goes along reads one.
    is_masked: bool = False

    cuts_anywhere = True

    def __post_init__(self) -> None:
        self.inputs = "f" * self.form.element + "i" * self.is_masked
        self.outputs = "f" * self.form.value + "i"
        self.goes_along |= self.is_masked
        self.state_size = self.form.state_size
        self.summary_size = 0 if self.setting is False else 2 * self.state_size + 1

    def reads_in_place(self, operands: Sequence[Operand], across: bool) -> bool:
        inputs, outputs = operands[: self.form.element], operands[len(self.inputs) :]
        if self.is_masked and operands[len(inputs)].strides[0] != 1:
            return False
        is_fold = not any(any(operand.strides) for operand in outputs)
        is_one_type = {operand.element for operand in inputs} in ({"f4"}, {"f8"})
        if across:
            return is_one_type and is_fold
        return is_one_type and self.are_adjacent(inputs if is_fold else [*inputs, *outputs])

    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        value, inputs, merger = self.form
        if mode == ADVANCE:
            return self.link("index_kernels.advance", value, inputs, stub=merger)
        if across:
            return self.link("index_kernels.across", value, *elements[:inputs])
        mask = elements[inputs] if self.is_masked else ""
        return self.link("index_kernels.along", mode == SCAN, mask, value, *elements[:inputs])

    def by_group(self, mode: int, inputs: Sequence[str], outputs: Sequence[str]) -> int:
        return self.link("index_kernels.by_group", mode == SCAN, self.form.value, *inputs)


@dataclass(unsafe_hash=True)
class _MergeKernels(_IndexKernels):
    def __post_init__(self) -> None:
        self.state_size = self.form.state_size
        self.inputs, self.outputs = "i" * self.state_size, "i"

    def reads_in_place(self, operands: Sequence[Operand], across: bool) -> bool:
        return True

    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        value, inputs, merger = self.form
        return self.link("index_kernels.merge_states", value, inputs, stub=merger)


def _rest_of_params(rule: UserRule, settings: Settings) -> bytes:
    """What lies between the initial value and index, and the fields."""
    return bytes(8 * _element_words(rule)) + settings.packed()


class Inputs(NamedTuple):
    x: Array
    y: Array | None = None
    where: Array | None = None
    resets: Array | None = None

    def as_seen(self) -> "Inputs":
        return self._replace(x=as_seen(self.x), y=as_seen(self.y))


# After the inputs, a runner takes these arrays.
_SEEDS, _VALUES, _INDICES, _FINALS = range(len(Inputs._fields), len(Inputs._fields) + 4)


class Folder(NamedTuple):
    """An op along some axes. With `reverse`, it counts positions in the order of scanning."""

    rule: UserRule
    axes: Axes
    split: Split
    reverse: bool = False

    def prepare_reduction(self, inputs: Inputs) -> Call:
        """`call(rule, x, y, where)` gives the values and the indices."""
        shape = kept_shape(inputs.x.shape, self.axes)
        values, indices = result(shape, self.rule.value_dtype), result(shape, INT64)
        return self._prepare(inputs, shape, values, indices, finals=_outputs(values, indices))

    def prepare_scan(self, inputs: Inputs, out: tuple[Array, Array] | None) -> Call:
        """`call(rule, *inputs, values, indices)` gives the running values, and positions in x.

        They go to the last two arrays, unless those are None.
        """
        results, axes = self._scan_results(inputs.x), self.axes
        call = self._prepare(inputs, None, *results, outputs=_outputs(*(out or results)))

        def backwards(rule: UserRule, x: Array, *others: Array | None) -> tuple[Array, Array]:
            value, index = call(rule, x, *others)
            flip_indices(index, slice_length(x.shape, axes))
            return value, index

        return backwards if self.reverse else call

    def run_chunk(
        self, inputs: Inputs, start: int, state: Array | None, *, is_scan: bool, is_guess: bool
    ) -> tuple[list[Array], Array] | None:
        """The running results, if it scans, and the state after a chunk that begins at `start`.

        If the op fails, this raises its error; or gives None if the state was only a guess.
        """
        rule, form, stop = self.rule, _form_of(self.rule), ChunkStop.of_this_task()
        require_exact(rule.name, inputs.x, inputs.y, inputs.where)
        inputs, shape = inputs.as_seen(), inputs.x.shape
        after = np.empty((*kept_shape(shape, self.axes), form.state_size), INT64)
        options = {"finals": state_words(_FINALS, after), "seeds": _seeds(state)}
        results: list[Any] = [None, None]
        if is_scan:
            kinds = self._scan_results(inputs.x)
            results, options["outputs"] = [k.make(shape, k.dtype) for k in kinds], _outputs(*kinds)
        setting = False if self.split.threads == 1 else setting_of(rule)
        run = self._planner(inputs, **options)(code_of(rule), setting, is_guess=is_guess)
        params = self.params(Settings(stop.address, start=start, keeps_winners=True))
        if run(params, *inputs, state, *results, after) >= 0:
            return results if is_scan else [], after
        stop.raise_if_set()
        return None if is_guess else self._explain(inputs, start, state)

    def merge(self, left: Array | None, right: Array) -> Array | None:
        """A guess of the states over two adjacent ranges together. None if the op fails."""
        if left is None:
            return right
        form, merged = _form_of(self.rule), np.empty_like(left, order="C")
        kernels = _MergeKernels(code_of(self.rule), False, True, goes_along=True, form=form)
        states: dict[str, Any] = {"seeds": state_words(1, left), "finals": state_words(2, merged)}
        run = prepare_scan(kernels, left.shape[:-1], (), Split(1), state_words(0, right), **states)
        return merged if run(self.params(Settings()), right, left, merged) >= 0 else None

    def result_of(self, state: Array) -> tuple[Array, Array]:
        """The value and index in each state."""
        words = self.rule.value_dtype.itemsize // 8
        values = np.array(state[..., :words], order="C").view(self.rule.value_dtype)
        return values[..., 0], state[..., words].copy()

    def params(self, settings: Settings) -> bytes:
        return self.rule.packed(_rest_of_params(self.rule, settings))

    def plain_kernels(self) -> _IndexKernels:
        return _IndexKernels(code_of(self.rule), False, form=_form_of(self.rule))

    def _scan_results(self, x: Array) -> tuple[Result, Result]:
        is_one_slice = len(self.axes) == x.ndim
        values = scan_result(x, self.rule.value_dtype, is_one_slice)
        return values, scan_result(x, INT64, is_one_slice)

    def _planner(self, inputs: Inputs, **options: Any) -> Callable[..., Runner]:
        """It takes the fields of `UsersKernels`, and keeps no array."""
        x, y, where, resets = inputs
        given, form = enumerate([x] if y is None else [x, y]), _form_of(self.rule)
        elements = [part for k, array in given for part in parts(k, array, self.rule.is_complex)]
        options |= {"where": flags(2, where), "resets": flags(3, resets), "reverse": self.reverse}
        place, is_masked = (x.shape, self.axes, self.split), where is not None

        def plan(code: UserCode, setting: bool | None, **more: Any) -> Runner:
            kernels = _IndexKernels(code, setting, **more, form=form, is_masked=is_masked)
            return prepare_scan(kernels, *place, elements, **options)

        return plan

    def _explain(self, inputs: Inputs, start: int, state: Array | None) -> NoReturn:
        """Raise the first failure. Threads may fail in any order, so one more run finds it."""
        rule, form, shape = self.rule, _form_of(self.rule), inputs.x.shape
        call = np.zeros(form.state_size + 1, INT64)
        # A fold would pass over what a reset cuts off.
        kinds = () if inputs.resets is None else (rule.value_dtype, INT64)
        results = [np.empty(shape, kind) for kind in kinds]
        outputs = _outputs(*results) if results else []
        plan = self._replace(split=Split(1))._planner(inputs, seeds=_seeds(state), outputs=outputs)
        run = plan(code_of(rule), False, goes_along=True)
        settings = Settings(failure=call.ctypes.data, start=start)
        run(self.params(settings), *inputs, state, *results or (None, None))
        self.raise_failure(call)

    def raise_failure(self, call: Array) -> NoReturn:
        """The kernels say only where. Python, on the same arguments, says what went wrong."""
        rule, form = self.rule, _form_of(self.rule)
        call = call[: form.state_size + 1]
        value, index = (part.item() for part in self.result_of(call))
        element = tuple(call[form.value + 1 : -1].view("c16" if rule.is_complex else "f8").tolist())
        position = int(call[-1])
        calls = [(rule.linked.update, (rule.source, value, index, *element, position))]
        with np.errstate(all="ignore"):
            if rule.takes(value, index, element, position):
                rule.value_of(element)
                calls.append((rule.linked.op, (rule.source, *element)))
        raise beyond_compiled(rule.name, rule.program, calls, element)

    def _prepare(
        self, inputs: Inputs, shape: Shape | None, values: Result, indices: Result, **options: Any
    ) -> Call:
        """`shape` is that of the results, unless they have the shape of x."""
        _, axes, split, reverse = self
        code = code_of(self.rule)
        setting_of(self.rule)  # A bad `splittable` is an error even where it has no effect.
        dtypes = [array.dtype for array in inputs[:2] if array is not None]
        may_round = any(one.kind in "iu" and one.itemsize == 8 for one in dtypes)
        is_extended = any(map(_dtypes.is_extended, dtypes))
        runner_for = functools.lru_cache(maxsize=4)(self._planner(inputs.as_seen(), **options))
        may_split = slice_length(inputs.x.shape, axes) > LONGEST_ROW or bool(split.chunk_size)
        middle = _rest_of_params(self.rule, Settings())
        dtype, make_value, make_index = values.dtype, values.make, indices.make
        fixed = None if may_split or code.is_pinned else runner_for(code, False)

        def call(
            rule: UserRule, x: Array, y: Array | None, where: Array | None,
            resets: Array | None = None, value: Any = None, index: Any = None,
        ) -> tuple[Array, Array]:  # fmt: skip
            if may_round:
                require_exact(rule.name, x, y, where)
            if is_extended:
                x, y = as_seen(x), as_seen(y)
            run = fixed or runner_for(code_of(rule) if code.is_pinned else code, setting_of(rule))
            if value is None:
                size = x.shape if shape is None else shape
                value, index = make_value(size, dtype), make_index(size, INT64)
            if run(rule.packed(middle), x, y, where, resets, None, value, index) < 0:
                masks = (a if a is None else np.broadcast_to(a, x.shape) for a in (where, resets))
                Folder(rule, axes, split, reverse)._explain(Inputs(x, y, *masks), 0, None)
            return value, index

        return call


def _outputs(values: Array | Result, indices: Array | Result) -> list[Operand]:
    return [*parts(_VALUES, values), whole(_INDICES, indices)]


def _seeds(state: Array | None) -> list[Operand]:
    return [] if state is None else state_words(_SEEDS, state)


def flip_indices(index: Array, length: int) -> None:
    """Count indices from the other end, in place, leaving -1 as it is."""
    in_parts: Any = ["external_loop", "buffered", "zerosize_ok"]  # To keep the mask small.
    parts: Any = np.nditer(index, in_parts, ["readwrite"], buffersize=1 << 16)
    with parts:
        for part in parts:
            np.subtract(length - 1, part, out=part)
            part[part == length] = -1
