"""The kernels of a user's index op.

A state is `(value, index, status, winner)`, where the winner is the raw `(x,)` or `(x, y)`, which
a merge needs. The status is 0, `SAW_NAN`, or `FAILED` plus the position at which the op raised or
returned neither index; that element then takes the winner's place, and the state stays as it is.

The parameters are the address of a word to set on a failure, the slice-wide position of the
walker's position 0, and then the op's fields.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nd4jops._kernels.memory import I64, call, compile_kernel, intrinsic, words
from nd4jops._kernels.user_code import SCALARS, Code, Entry, jit
from nd4jops._kernels.user_words import has_nan, reader, write
from nd4jops._rules.recent import once
from nd4jops._rules.user_rule import UserRule

SAW_NAN, FAILED = 1, 2

_NEITHER = -2
# Elements that are tested together. A winner among them costs a plain loop over all of them.
_STRIDE = 128


class IndexKernels:
    """Each kernel is compiled when it is first asked for. See `steps.Steps` for their arguments."""

    def __init__(self, rule: UserRule) -> None:
        program, update, op, combine = rule.linked
        self._code = code = Code(rule.name, program, rule.is_complex)
        self._value = value = SCALARS[rule.value_dtype.kind]
        element = types.UniTuple(SCALARS["c" if rule.is_complex else "f"], 1 + rule.pairwise)
        self._combine, self._inputs = combine, (1 + rule.pairwise) * (1 + rule.is_complex)

        valued = code.compile(op, (code.self_type, *element))
        kinds = types.Number if value == types.complex128 else types.Float | types.Integer
        if not isinstance(valued.returns, kinds | types.Boolean):
            raise rule.wrong_value(str(valued.returns))
        self._keep = _keeper(valued, value)
        self._choose = _chooser(
            code.compile(update, (code.self_type, value, types.int64, *element, types.int64))
        )
        self._read_fields, self._read_element = reader(code.self_type), reader(element)
        self._read_state = reader(types.Tuple((value, types.int64, types.int64, element)))
        self._step = self._make_step()

    def _make_step(self) -> Any:
        choose, keep = self._choose, self._keep

        def step(fields: Any, state: Any, element: Any, position: int) -> Any:
            value, index, status, winner = state
            chosen = choose((fields, value, index, element, position))
            is_valued, kept = keep((fields, element))
            is_live = status < FAILED
            takes = is_live & (chosen == position) & is_valued
            fails = is_live & (not takes) & ((chosen != index) | (chosen == position))
            return (
                kept if takes else value,
                position if takes else index,
                FAILED + position if fails else max(status, has_nan((kept, element))),
                element if takes | fails else winner,
            )

        return jit(step)

    @once
    def fold(self) -> Any:
        """Both `along` of a reduction and `summarise`.

        Few elements beat the winner so far. So a stride is first tested against the unchanged
        state, which has no dependence between elements and vectorises. That is exact for any op.
        """
        read_fields, read_element, read_state = self._readers
        choose, keep, step = self._choose, self._keep, self._step

        def fold(at: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
            fields, state = read_fields(params + 16, 8, 0), read_state(at, 8, 0)
            position += words(params)[1]
            for start in range(0, count, _STRIDE):
                value, index, status, winner = state
                stop = min(start + _STRIDE, count)
                # Only a zeroPair of the user's can name an element that is yet to come.
                changes, nans = int(index >= position + start), 0
                for j in range(start, start if changes else stop):
                    element = read_element(planes, pitch, j)
                    _assume(position + j != index)
                    changes += choose((fields, value, index, element, position + j)) != index
                    nans += has_nan((keep((fields, element))[1], element))
                if changes:
                    for j in range(start, stop):
                        state = step(fields, state, read_element(planes, pitch, j), position + j)
                elif nans:
                    state = (value, index, max(status, SAW_NAN), winner)
            write(at, 8, 0, state)
            if state[2] >= FAILED:
                words(words(params)[0])[0] = 1
            return 0

        return compile_kernel(fold)

    @once
    def scan(self) -> Any:
        """`along` of a scan."""
        read_fields, read_element, read_state = self._readers
        step = self._step
        inputs = self._inputs

        def scan(at: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
            fields, state = read_fields(params + 16, 8, 0), read_state(at, 8, 0)
            position += words(params)[1]
            for j in range(count):
                state = step(fields, state, read_element(planes, pitch, j), position + j)
                write(planes + inputs * pitch, pitch, j, (state[0], state[1]))
            write(at, 8, 0, state)
            if state[2] >= FAILED:
                words(words(params)[0])[0] = 1
            return 0

        return compile_kernel(scan)

    @once
    def across(self) -> Any:
        read_fields, read_element, read_state = self._readers
        step = self._step

        def across(at: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
            fields, statuses = read_fields(params + 16, 8, 0), 0
            position += words(params)[1]
            for i in range(count):
                state = step(
                    fields, read_state(at, pitch, i), read_element(planes, pitch, i), position
                )
                write(at, pitch, i, state)
                statuses |= state[2]
            if statuses >= FAILED:
                words(words(params)[0])[0] = 1
            return 0

        return compile_kernel(across)

    @once
    def advance(self) -> Any:
        read_fields, _, read_state = self._readers
        choose = self._choose
        if self._combine is None:
            merge = jit(lambda fields, a, b: choose((fields, a[0], a[1], b[3], b[1])))
        else:
            pair = (self._value, types.int64)
            combine = _chooser(self._code.compile(self._combine, (self._code.self_type, *pair * 2)))
            merge = jit(lambda fields, a, b: combine((fields, a[0], a[1], b[0], b[1])))

        def advance(at: int, summary: int, params: int) -> int:
            left, right = read_state(at, 8, 0), read_state(summary, 8, 0)
            if left[2] or right[2]:
                return 0
            if right[1] < 0:
                return 1
            chosen = right[1] if left[1] < 0 else merge(read_fields(params + 16, 8, 0), left, right)
            if chosen == right[1]:
                write(at, 8, 0, right)
            return 1 if chosen == right[1] or chosen == left[1] else 0

        return compile_kernel(advance)

    @property
    def _readers(self) -> tuple[Callable[..., Any], ...]:
        return self._read_fields, self._read_element, self._read_state


@intrinsic
def _assume(typing: Any, fact: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.assume(args[0])
        return context.get_dummy_value()

    return types.none(types.boolean), generate


def _spread(builder: Any, kinds: Any, packed: Any) -> list[Any]:
    """A call's arguments, with the element, a tuple after `self`, spread into x and y."""
    first, *rest = cgutils.unpack_tuple(builder, packed)
    values = [first]
    for kind, value in zip(list(kinds)[1:], rest, strict=True):
        is_element = isinstance(kind, types.BaseTuple)
        values += cgutils.unpack_tuple(builder, value) if is_element else [value]
    return values


def _chooser(entry: Entry) -> Callable[..., Any]:
    """Calls `update` with a tuple of arguments; `_NEITHER` if it raises or returns no integer."""

    def choose(typing: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            is_ok, result = entry.call(context, builder, _spread(builder, arguments, args[0]))
            kind = entry.returns
            if not isinstance(kind, types.Integer | types.Float | types.Boolean):
                return I64(_NEITHER)
            index = context.cast(builder, result, kind, types.int64)
            if isinstance(kind, types.Float):
                size = context.cast(builder, result, kind, types.float64)
                for test, bound in ((">=", -1.0), ("<", 2.0**63)):
                    is_inside = builder.fcmp_ordered(test, size, ir.DoubleType()(bound))
                    is_ok = builder.select(is_ok, is_inside, is_ok)
                whole = context.cast(builder, index, types.int64, types.float64)
                is_ok = builder.select(is_ok, builder.fcmp_ordered("==", whole, size), is_ok)
            return builder.select(is_ok, index, I64(_NEITHER))

        return types.int64(arguments), generate

    return intrinsic(choose)


def _keeper(entry: Entry, value: Any) -> Callable[..., Any]:
    """Calls `op` with a tuple of arguments, for `(whether it returned, its value or else NaN)`."""
    returns = types.Tuple((types.boolean, value))

    def keep(typing: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            is_ok, result = entry.call(context, builder, _spread(builder, arguments, args[0]))
            nan = context.cast(builder, ir.DoubleType()(math.nan), types.float64, value)
            kept = builder.select(is_ok, context.cast(builder, result, entry.returns, value), nan)
            return context.make_tuple(builder, returns, [is_ok, kept])

        return returns(arguments), generate

    return intrinsic(keep)


@functools.cache
def merge_all() -> Any:
    """Runs an `advance` over rows of states. One that it declines is marked as `SAW_NAN`."""

    def merge(
        advance: int, left: int, right: int, count: int, size: int, status: int, params: int
    ) -> int:
        for at in range(0, 8 * size * count, 8 * size):
            if not call(advance, (left + at, right + at, params)):
                words(left + at)[status] = max(words(left + at)[status], SAW_NAN)
        return 0

    return compile_kernel(merge)
