"""What a function of whole batches does to each element, written down as it runs on symbols.

Only operations that IEEE 754 or two's complement define exactly are taken, in the types that NumPy
would use. So code that follows the tape gives NumPy's own bits.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from nd4jops._dtypes import DType

_TYPES = frozenset(map(np.dtype, "?fdbhilqBHILQ"))
#: The ufuncs, with the kinds of operand for which each is taken.
_KINDS: dict[Any, str] = {
    **dict.fromkeys([np.add, np.subtract, np.multiply, np.negative, np.absolute], "fiu"),
    **dict.fromkeys([np.divide, np.sqrt, np.isnan], "f"),
    **dict.fromkeys([np.maximum, np.minimum, np.equal, np.not_equal], "bfiu"),
    **dict.fromkeys([np.less, np.less_equal, np.greater, np.greater_equal], "bfiu"),
    **dict.fromkeys([np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert], "biu"),
    **dict.fromkeys([np.logical_and, np.logical_or, np.logical_xor, np.logical_not], "b"),
}
# Each step is compiled some thirty times over.
_MOST_STEPS = 128
_BOOL = np.dtype(bool)


class Step(NamedTuple):
    #: A ufunc's name; or "where", "cast", "input" or "constant".
    name: str
    dtype: DType
    #: The numbers of earlier steps. For an input or a constant, its own number among those.
    operands: tuple[int, ...]


class Tape(NamedTuple):
    """The inputs are the left element's leaves, and then the right's."""

    steps: tuple[Step, ...]
    #: The step that gives each leaf of the result.
    results: tuple[int, ...]


class _Recorder:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.constants: list[bytes] = []

    def add(self, name: str, dtype: DType, *operands: int) -> "_Symbol":
        if dtype not in _TYPES or len(self.steps) >= _MOST_STEPS:
            raise TypeError
        self.steps.append(Step(name, dtype, operands))
        return _Symbol(self, len(self.steps) - 1)

    def number_of(self, operand: Any, dtype: DType) -> int:
        """The step that gives an operand in this type."""
        if not isinstance(operand, _Symbol):
            self.constants.append(np.array(operand, dtype).tobytes().ljust(8, b"\0"))
            return self.add("constant", dtype, len(self.constants) - 1).number
        if operand.recorder is not self or not np.can_cast(operand.dtype, dtype):
            raise TypeError
        if operand.dtype != dtype:
            return self.add("cast", dtype, operand.number).number
        return operand.number


def _type_of(operand: Any) -> Any:
    """Python's own numbers have no width, and take that of the other operand."""
    if type(operand) in (int, float):
        return type(operand)
    if type(operand) is bool:
        return _BOOL
    if isinstance(operand, _Symbol | np.generic):
        return operand.dtype
    raise TypeError


class _Symbol(NDArrayOperatorsMixin):
    ndim = 1

    def __init__(self, recorder: _Recorder, number: int) -> None:
        self.recorder, self.number, self.dtype = recorder, number, recorder.steps[number].dtype

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError

    __bool__ = __array__ = _refuse

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **keywords: Any) -> Any:
        if method != "__call__" or keywords or ufunc not in _KINDS:
            raise TypeError
        *given, dtype = ufunc.resolve_dtypes((*map(_type_of, operands), None))
        if len(set(given)) > 1 or given[0].kind not in _KINDS[ufunc]:
            raise TypeError
        numbers = map(self.recorder.number_of, operands, given)
        return self.recorder.add(ufunc.__name__, dtype, *numbers)

    def __array_function__(self, function: Any, types: Any, operands: Any, keywords: Any) -> Any:
        if function is not np.where:
            raise TypeError
        _, yes, no = map(_type_of, operands)
        dtype = np.result_type(*(kind() if isinstance(kind, type) else kind for kind in (yes, no)))
        numbers = map(self.recorder.number_of, operands, (_BOOL, dtype, dtype))
        return self.recorder.add("where", dtype, *numbers)


def record(
    combine: Callable[[list[Any], list[Any]], list[Any]], dtypes: Sequence[DType]
) -> tuple[Tape, bytes] | None:
    """The tape, and a word for each of its constants. None if the function does anything else."""
    recorder, count = _Recorder(), len(dtypes)
    try:
        inputs = [recorder.add("input", dtype, k) for k, dtype in enumerate([*dtypes, *dtypes])]
        results = combine(inputs[:count], inputs[count:])
        if not all(isinstance(result, _Symbol) for result in results):
            return None
        numbers = tuple(map(recorder.number_of, results, dtypes))
    except Exception:  # If the fault is the function's own, it will show on real arrays too.
        return None
    return Tape(tuple(recorder.steps), numbers), b"".join(recorder.constants)
