"""The errors for integers that users' code would otherwise round or cut short."""

import contextlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidValueError
from nd4jops._user.linking.program import Program
from nd4jops._user.plain import ieee
from nd4jops._user.plain.interpret import interpret

_BLOCK = 1 << 15


def require_exact(op_name: str, x: Array, y: Array | None, where: Array | None) -> None:
    """Refuse integers that float64, in which an op sees its elements, would change."""
    for array in x, y:
        if array is not None and (number := _first_rounded(array, where)) is not None:
            raise InvalidValueError(
                f"{op_name} sees its elements as float64, which would round {number} to "
                f"{int(float(number))}. Subtract an offset, or use a built-in, which is exact. "
                "To accept the rounding, pass astype(float)."
            )


def _first_rounded(array: Array, where: Array | None) -> int | None:
    if array.dtype.kind not in "iu" or array.dtype.itemsize < 8:
        return None
    in_blocks: Any = ["external_loop", "buffered", "zerosize_ok"]
    blocks: Any = np.nditer([array, True if where is None else where], in_blocks, buffersize=_BLOCK)
    for block, is_present in blocks:
        if block.min() < -(2**53) or block.max() > 2**53:
            # The largest round up out of their type. Half of any rounded one does not.
            halves = (block.astype(float) / 2).astype(block.dtype)
            rounded = block[((halves * 2 != block) & (abs(halves) >= 2**52)) & (is_present != 0)]
            if rounded.size:
                return int(rounded[0])
    return None


def beyond_compiled(
    name: str, program: Program, calls: Sequence[tuple[int, Sequence[Any]]], operands: Any
) -> InvalidValueError:
    """For calls of units that fail when compiled, and not in Python. Python finds the line."""
    own = {unit.function.__code__.co_filename for unit in program.units if not unit.is_ours}
    causes: dict[str, dict[str, None]] = {cause: {} for cause in _CAUSES}

    def watched(function: Callable[..., Any]) -> Callable[..., Any]:
        def apply(*given: Any) -> Any:
            result, frame = function(*given), sys._getframe(1)
            while frame.f_back is not None and frame.f_code.co_filename not in own:
                frame = frame.f_back
            for cause, test in _CAUSES.items():
                if test(function, given, result):
                    causes[cause][program.place(frame.f_code.co_filename, frame.f_lineno)] = None
            return result

        return apply

    functions = interpret(program, operators={k: watched(f) for k, f in ieee.OPERATORS.items()})
    for unit, arguments in calls:
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            functions[unit](*arguments)
    cause, places = next(
        ((cause, list(places)) for cause, places in causes.items() if places),
        (_UNKNOWN, [program.home(calls[0][0])]),
    )
    return InvalidValueError(
        f"{name} fails on {operands} when compiled, at {' or '.join(places[:3])}: {cause}. Or pass "
        'backend="reference", whose integers are Python\'s.'
    )


def _overflows(function: Any, given: Sequence[Any], result: Any) -> bool:
    is_first = not any(type(n) is int and not -(2**63) <= n < 2**64 for n in given)
    return is_first and type(result) is int and not -(2**63) <= result < 2**63


def _is_negative_power(function: Any, given: Sequence[Any], result: Any) -> bool:
    is_power = function in (ieee.OPERATORS["POWER"], ieee.OPERATORS["INPLACE_POWER"])
    return is_power and all(isinstance(n, int | np.integer) for n in given) and given[1] < 0


_CAUSES = {
    "an integer has a negative power. Use floats there": _is_negative_power,
    "an integer needs more than 64 bits. Use floats there, or a mask if it should wrap": _overflows,
}
_UNKNOWN = (
    "an integer leaves the range of its 64 bits, or beyond 2**53 shares a variable with a float. "
    "Convert it with float(...) or int(...)"
)
