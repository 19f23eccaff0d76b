"""Stand-ins for Python arithmetic that raises where IEEE 754, and so a kernel, has an answer."""

import cmath
import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from bytecode import BinaryOp

from nd4jops import javamath
from nd4jops._dtypes import INT64
from nd4jops._user.values import wrap

_Function = Callable[..., Any]


def _total(function: _Function, fallback: _Function) -> _Function:
    @functools.wraps(function)
    def total(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except (ArithmeticError, ValueError):
            if not all(isinstance(argument, int | float | complex) for argument in arguments):
                raise
            with np.errstate(all="ignore"):
                return np.asarray(fallback(*arguments)).item()

    return total


def _real_power(base: Any, exponent: Any) -> Any:
    if isinstance(base, float) and isinstance(exponent, int | float) and exponent == 2:
        return base * base
    if type(base) is type(exponent) is int and exponent > 1024:
        # Python could take hours over the exact power, of which a kernel keeps 64 bits.
        return wrap(pow(base, exponent, 2**64), INT64)
    power = base**exponent
    if isinstance(power, complex) and not (np.iscomplexobj(base) or np.iscomplexobj(exponent)):
        return math.nan
    return power


def _pow(base: Any, exponent: Any, *modulus: Any) -> Any:
    return pow(base, exponent, *modulus) if modulus else _power(base, exponent)


def _divmod(a: Any, b: Any) -> tuple[Any, Any]:
    return OPERATORS[BinaryOp.FLOOR_DIVIDE](a, b), OPERATORS[BinaryOp.REMAINDER](a, b)


def _log(x: Any, base: Any = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _gamma(x: float) -> float:
    return math.copysign(math.inf, x) if x > -1 else math.nan


def saturating_int(value: Any = 0, *base: Any) -> int:
    """`int`, with floats held to 64 bits and NaN as 0."""
    if not isinstance(value, float | np.floating):
        return int(value, *base)
    if value != value:
        return 0
    return 2**63 - 1 if value >= 2.0**63 else int(max(value, -(2.0**63)))


def quick_wrap(n: int, bits: int = 32) -> int:
    """`javamath.wrap` with a short cut, which it lacks so that kernels have no branch."""
    if type(n) is int and bits == 32 and -(2**31) <= n < 2**31:
        return n
    return javamath.wrap(saturating_int(n), bits)


_power = _total(_real_power, lambda base, exponent: np.power(base * 1.0, exponent))

OPERATORS: dict[BinaryOp, _Function] = {
    BinaryOp.TRUE_DIVIDE: _total(operator.truediv, np.divide),
    BinaryOp.INPLACE_TRUE_DIVIDE: _total(operator.itruediv, np.divide),
    BinaryOp.FLOOR_DIVIDE: _total(operator.floordiv, np.floor_divide),
    BinaryOp.INPLACE_FLOOR_DIVIDE: _total(operator.ifloordiv, np.floor_divide),
    BinaryOp.REMAINDER: _total(operator.mod, np.remainder),
    BinaryOp.INPLACE_REMAINDER: _total(operator.imod, np.remainder),
    BinaryOp.POWER: _power,
    BinaryOp.INPLACE_POWER: _power,
}


def _from_numpy(names: str) -> dict[str, _Function]:
    return {name: getattr(np, name) for name in names.split()}


_SHARED = _from_numpy("sqrt exp log10 sin cos tan sinh cosh acos asin acosh atanh")
_REAL = _from_numpy("exp2 expm1 log1p log2 fmod ldexp hypot floor ceil trunc")
_REAL |= {"pow": np.float_power, "gamma": _gamma, "lgamma": lambda x: math.inf}
_REAL |= {"remainder": lambda x, y: math.nan}

#: By the id of the function that each replaces.
FUNCTIONS: dict[int, _Function] = {
    id(getattr(module, name)): _total(getattr(module, name), fallback)
    for module, fallbacks in ((math, _SHARED | _REAL), (cmath, _SHARED))
    for name, fallback in (fallbacks | {"log": _log}).items()
} | {
    id(round): _total(round, lambda x, *digits: x),
    id(divmod): _divmod,
    id(pow): _pow,
    id(operator.truediv): OPERATORS[BinaryOp.TRUE_DIVIDE],
    id(operator.floordiv): OPERATORS[BinaryOp.FLOOR_DIVIDE],
    id(operator.mod): OPERATORS[BinaryOp.REMAINDER],
    id(operator.pow): _power,
}
