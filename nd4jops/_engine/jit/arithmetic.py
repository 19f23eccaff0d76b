"""What compiled users' code calls where Numba's own version is missing, or differs from Python's.

Each agrees with its counterpart in `_user/ieee.py`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from bytecode import BinaryOp
from llvmlite import ir
from numba import types
from numba.extending import overload
from numba.np.numpy_support import as_dtype

from nd4jops._engine.vectors.memory import WORD, call_llvm, intrinsic, operation

OPTIONS = {"error_model": "numpy", "boundscheck": True}


def by_types(choose: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """A function for compiled code: `choose` gets the arguments' types and returns its body."""

    def stub(*arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError("only compiled code can call this")

    stub.__name__ = stub.__qualname__ = choose.__name__.strip("_")
    overload(stub, strict=False, jit_options={**OPTIONS, "forceinline": True, **options})(choose)
    return stub


@intrinsic
def _saturate(typing: Any, value: Any) -> Any:
    name = "fptosi.sat.i64.f64"
    return operation(types.int64, (types.float64,), lambda b, x: call_llvm(b, name, WORD, x))


@by_types
def _int(value: Any) -> Any:
    if isinstance(value, types.Float):
        return lambda value: _saturate(value)
    return lambda value: np.int64(value)


@intrinsic
def _fma(typing: Any, a: Any, b: Any, c: Any) -> Any:
    return operation(types.float64, (types.float64,) * 3, ir.IRBuilder.fma)


_POWERS_OF_TEN = np.array([float(10**n) for n in range(23)])  # all that float64 holds exactly


def _round_to_digits(value: float, digits: int) -> float:
    """Python rounds the exact value, so 0.15 goes down although 0.15 * 10 is 1.5."""
    if abs(digits) >= len(_POWERS_OF_TEN):
        return round(value, digits)
    scale = _POWERS_OF_TEN[abs(digits)]
    scaled = value * scale if digits >= 0 else value / scale
    if not abs(scaled) < 2.0**53:
        return value
    error = _fma(value, scale, -scaled) if digits >= 0 else _fma(-scaled, scale, value)
    whole = np.rint(scaled)
    if abs(scaled - whole) == 0.5 and error != 0:
        whole = scaled + math.copysign(0.5, error)
    return math.copysign(whole / scale if digits >= 0 else whole * scale, value)


def _rounding(ufunc: Any) -> Callable[..., Any]:
    @by_types
    def rounded(value: Any, digits: Any = None) -> Any:
        if digits is not None and value == types.float64:
            return _round_to_digits
        if digits is not None:
            return lambda value, digits: round(value, digits)
        if isinstance(value, types.Float):
            return lambda value: ufunc(value) + 0.0  # Python's integer has no -0
        return lambda value: int(value)

    return rounded


@by_types
def _divide(a: Any, b: Any) -> Any:
    is_complex = isinstance(a, types.Complex) or isinstance(b, types.Complex)
    if is_complex and isinstance(a, types.Number) and isinstance(b, types.Number):
        return lambda a, b: a / b if b != 0 else complex(a.real / 0.0, a.imag / 0.0)
    return lambda a, b: a / b


def _unsigned(divide: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """Numba reads a uint64 as signed beside a signed integer, even a plain 2."""

    @by_types
    def division(a: Any, b: Any) -> Any:
        if a == types.uint64 and isinstance(b, types.Integer) and b.signed:
            return lambda a, b: np.int64(divide(a, np.uint64(b))) if b > 0 else divide(a, b)
        return lambda a, b: divide(a, b)

    return division


floor_divide, remainder = _unsigned(operator.floordiv), _unsigned(operator.mod)


def _integer_power(a: int, b: int) -> int:
    if b < 0:
        raise ValueError
    return a**b


@by_types
def _power(a: Any, b: Any) -> Any:
    if isinstance(a, types.Integer) and isinstance(b, types.Integer):
        return _integer_power
    if isinstance(a, types.Float) and isinstance(b, types.Float | types.Integer):
        # Numba would multiply an integer power out, and round at each step.
        return lambda a, b: a * a if b == 2 else math.pow(a, float(b))
    return lambda a, b: a**b


@by_types
def _log(x: Any, base: Any = None) -> Any:
    if base is None:
        return lambda x: math.log(x)
    return lambda x, base: math.log(x) / math.log(base)


@by_types
def _isclose(a: Any, b: Any, rel_tol: Any = None, abs_tol: Any = None) -> Any:
    def isclose(a: float, b: float, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
        gap = abs(a - b)
        return a == b or (gap < math.inf and gap <= max(rel_tol * max(abs(a), abs(b)), abs_tol))

    return isclose


@by_types
def _matmul(a: Any, b: Any) -> Any:
    """Numba's own needs SciPy's BLAS, which is slow on small matrices and takes no integers."""
    if not (isinstance(a, types.Array) and isinstance(b, types.Array)):
        return lambda a, b: a * b
    dtype = np.result_type(as_dtype(a.dtype), as_dtype(b.dtype)).type

    def matrices(a: Any, b: Any) -> Any:
        if a.shape[1] != b.shape[0]:
            raise ValueError
        product = np.zeros((a.shape[0], b.shape[1]), dtype)
        for i in range(a.shape[0]):
            for k in range(a.shape[1]):
                for j in range(b.shape[1]):
                    product[i, j] += a[i, k] * b[k, j]
        return product

    return {
        (2, 2): matrices,
        (2, 1): lambda a, b: _matmul(a, b[:, None])[:, 0].copy(),
        (1, 2): lambda a, b: _matmul(a[None, :], b)[0],
        (1, 1): lambda a, b: _matmul(a[None, :], b[:, None])[0, 0],
    }.get((a.ndim, b.ndim))


OPERATORS: dict[BinaryOp, Callable[..., Any]] = {
    BinaryOp.POWER: _power,
    BinaryOp.INPLACE_POWER: _power,
    BinaryOp.MATRIX_MULTIPLY: _matmul,
    BinaryOp.INPLACE_MATRIX_MULTIPLY: _matmul,
}
#: Numba's complex division raises on zero. Only programs on complex data pay to compile this.
COMPLEX_OPERATORS = {BinaryOp.TRUE_DIVIDE: _divide}
#: Likewise for uint64.
UNSIGNED_OPERATORS = {
    BinaryOp.FLOOR_DIVIDE: floor_divide,
    BinaryOp.INPLACE_FLOOR_DIVIDE: floor_divide,
    BinaryOp.REMAINDER: remainder,
    BinaryOp.INPLACE_REMAINDER: remainder,
}

#: By the id of the function that each replaces.
FUNCTIONS: dict[int, Callable[..., Any]] = {
    id(original): replacement
    for original, replacement in (
        (int, _int),
        (round, _rounding(np.rint)),
        (pow, _power),
        (operator.pow, _power),
        (operator.matmul, _matmul),
        (np.matmul, _matmul),
        (np.dot, _matmul),
        (math.floor, _rounding(np.floor)),
        (math.ceil, _rounding(np.ceil)),
        (math.trunc, _rounding(np.trunc)),
        (math.log, _log),
        (math.isclose, _isclose),
        (math.fmod, np.fmod),
        (math.cbrt, np.cbrt),
    )
}
