"""The kernels of a user's index op.

A state is `(value, index, status, winner)`, where the winner is the raw `(x,)` or `(x, y)`, which
a merge needs. The status is 0, `SAW_NAN`, or `FAILED` plus the position at which the op raised or
returned neither index; that element then takes the winner's place, and the state stays as it is.

The settings are whether a failure stops the call, the slice-wide position of the array's position
0, and then the op's fields.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nd4jops._engine.jit.code import SCALARS, Code, Entry, jit
from nd4jops._engine.jit.words import has_nan, reader, write
from nd4jops._engine.scan.runs import RUN_BYTES, on_planes, run_at
from nd4jops._engine.vectors.memory import WORD, call, compile_kernel, intrinsic, stack, words
from nd4jops._user.recent import once
from nd4jops._user.user_rule import UserRule

SAW_NAN, FAILED = 1, 2

_NEITHER = -2
# Elements that are tested together. A winner among them costs a plain loop over all of them.
_STRIDE = 128


class IndexCode:
    """Each kernel is compiled when it is first asked for. They all work on planes."""

    def __init__(self, rule: UserRule) -> None:
        program, update, op, combine = rule.linked
        self._code = code = Code(rule.name, program, "c" if rule.is_complex else "f")
        self._value = value = SCALARS[rule.value_dtype.kind]
        element = types.UniTuple(SCALARS["c" if rule.is_complex else "f"], 1 + rule.pairwise)
        self._combine, self.inputs = combine, (1 + rule.pairwise) * (1 + rule.is_complex)
        self.value_words = rule.value_dtype.itemsize // 8
        #: The initial state, after its value and index.
        self.rest_of_state = bytes(8 + 8 * self.inputs)

        valued = code.compile(op, (code.self_type, *element))
        kinds = types.Number if value == types.complex128 else types.Float | types.Integer
        if not isinstance(valued.returns, kinds | types.Boolean):
            raise rule.wrong_value(str(valued.returns))
        self._keep = _keeper(valued, value)
        self._choose = _chooser(
            code.compile(update, (code.self_type, value, types.int64, *element, types.int64))
        )
        rule.refuse_truth_values()
        self._read_fields, self._read_element = reader(code.self_type), reader(element)
        self._read_state = reader(types.Tuple((value, types.int64, types.int64, element)))

    @once
    def fold(self) -> Any:
        """It also summarises."""
        return self._along(is_scan=False)

    @once
    def scan(self) -> Any:
        return self._along(is_scan=True)

    def _scout(self, is_scan: bool) -> Any:
        """Counts the elements that would change a state, and the NaNs.

        Few elements beat the winner so far. Testing each against the same state leaves no
        dependence between them, so the loop vectorises, and it is exact for any op.
        """
        choose, keep, read, inputs = self._choose, self._keep, self._read_element, self.inputs

        def scout(
            fields: Any, value: Any, index: int, planes: int, pitch: int, count: int, position: int
        ) -> tuple[int, int]:
            changes = nans = 0
            for j in range(count):
                element = read(planes, pitch, j)
                nans += has_nan((keep((fields, element))[1], element))
                _assume(position + j != index)
                changes += choose((fields, value, index, element, position + j)) != index
                if is_scan:
                    write(planes + inputs * pitch, pitch, j, (value, index))
            return changes, nans

        return jit(scout)

    def _along(self, is_scan: bool) -> Any:
        read_fields, read_element, read_state = self._readers
        choose, keep, scout, inputs = self._choose, self._keep, self._scout(is_scan), self.inputs

        def along(address: int) -> int:
            at, planes, pitch, count, position, params = on_planes(address)
            fields, results = read_fields(params + 16, 8, 0), planes + inputs * pitch
            value, index, status, winner = read_state(at, 8, 0)
            if status >= FAILED:
                return 0
            position += words(params)[1]
            for start in range(0, count, _STRIDE):
                stop = min(start + _STRIDE, count)
                stride = (planes + 8 * start, pitch, stop - start, position + start)
                # In each copy of the scout, the op's own test of accumIdx folds away.
                if index < 0:
                    changes, nans = scout(fields, value, -1, *stride)
                elif index < position + start:
                    changes, nans = scout(fields, value, index, *stride)
                else:  # A zeroPair of the user's names an element that is yet to come.
                    changes, nans = 1, 0
                status |= SAW_NAN if nans else 0
                for j in range(start, stop if changes else start):
                    element = read_element(planes, pitch, j)
                    chosen = choose((fields, value, index, element, position + j))
                    if chosen != index or chosen == position + j:
                        is_valued, kept = keep((fields, element))
                        if chosen != position + j or not is_valued:
                            write(at, 8, 0, (value, index, FAILED + position + j, element))
                            return -words(params)[0]
                        value, index, winner = kept, position + j, element
                    if is_scan:
                        write(results, pitch, j, (value, index))
            write(at, 8, 0, (value, index, status, winner))
            return 0

        return compile_kernel(along)

    @once
    def across(self) -> Any:
        """It has no branches, so that it vectorises."""
        read_fields, read_element, read_state = self._readers
        choose, keep = self._choose, self._keep

        def across(address: int) -> int:
            at, planes, pitch, count, position, params = on_planes(address)
            fields, statuses = read_fields(params + 16, 8, 0), 0
            position += words(params)[1]
            for i in range(count):
                value, index, status, winner = read_state(at, pitch, i)
                element = read_element(planes, pitch, i)
                chosen = choose((fields, value, index, element, position))
                is_valued, kept = keep((fields, element))
                is_live = status < FAILED
                takes = is_live & (chosen == position) & is_valued
                fails = is_live & (not takes) & ((chosen != index) | (chosen == position))
                status = FAILED + position if fails else max(status, has_nan((kept, element)))
                value, index = kept if takes else value, position if takes else index
                write(at, pitch, i, (value, index, status, element if takes | fails else winner))
                statuses |= status
            return -words(params)[0] if statuses >= FAILED else 0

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

        def advance(address: int) -> int:
            run = run_at(address)
            at, summary, params = run.state, run.summary, run.params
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
                return WORD(_NEITHER)
            index = context.cast(builder, result, kind, types.int64)
            if isinstance(kind, types.Float):
                size = context.cast(builder, result, kind, types.float64)
                for test, bound in ((">=", -1.0), ("<", 2.0**63)):
                    is_inside = builder.fcmp_ordered(test, size, ir.DoubleType()(bound))
                    is_ok = builder.select(is_ok, is_inside, is_ok)
                whole = context.cast(builder, index, types.int64, types.float64)
                is_ok = builder.select(is_ok, builder.fcmp_ordered("==", whole, size), is_ok)
            return builder.select(is_ok, index, WORD(_NEITHER))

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
        address = stack(RUN_BYTES)
        run = run_at(address)
        for at in range(0, 8 * size * count, 8 * size):
            run.state, run.summary, run.params = left + at, right + at, params
            if not call(advance, (address,)):
                words(left + at)[status] = max(words(left + at)[status], SAW_NAN)
        return 0

    return compile_kernel(merge)
