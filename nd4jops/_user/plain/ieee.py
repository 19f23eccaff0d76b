"""The arithmetic of users' code, in plain Python. Compiled code gives the same answer, or fails.

It is Python's own, but for the few cases that `docs/writing-an-op.md` lists. Most are those in
which Python raises and IEEE 754 has an answer.
"""

import cmath
import math
import operator
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from nd4jops import javamath
from nd4jops._user.linking.values import wrap

_Function = Callable[..., Any]

# Compiled code cannot tell these from Python's own numbers, so they must behave alike.
_LIKE_PYTHONS = frozenset([np.bool_, np.int64, np.longlong, np.float64, np.complex128])
_INTEGERS = frozenset(np.dtype(code).type for code in np.typecodes["AllInteger"])
_REALS = frozenset([bool, int, float])
_MOST_BITS = 1 << 16


def _operator(function: _Function, converted: Collection[type] = _LIKE_PYTHONS) -> _Function:
    def apply(a: Any, b: Any) -> Any:
        return function(
            a.item() if type(a) in converted else a, b.item() if type(b) in converted else b
        )

    return apply


def _unary(function: _Function) -> _Function:
    return lambda a: function(a.item() if type(a) in _LIKE_PYTHONS else a)


def _total(function: _Function, fallback: _Function) -> _Function:
    def total(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except (ArithmeticError, ValueError):
            if not all(
                isinstance(argument, int | float | complex | np.number) for argument in arguments
            ):
                raise
            with np.errstate(all="ignore"):
                return np.asarray(fallback(*arguments)).item()

    return total


def _real_power(base: Any, exponent: Any) -> Any:
    if isinstance(base, float) and isinstance(exponent, int | float) and exponent == 2:
        return base * base
    if type(base) is type(exponent) is int and (abs(base).bit_length() - 1) * exponent > _MOST_BITS:
        # Python could take hours over it.
        raise MemoryError(f"{base} ** {exponent} is too large. Use pow(a, b, modulus), or floats")
    power = base**exponent
    if isinstance(power, complex) and not (np.iscomplexobj(base) or np.iscomplexobj(exponent)):
        return math.nan
    return power


def _dividing(divide: _Function) -> _Function:
    def quotient(a: Any, b: Any) -> Any:
        is_of_words = type(a) is type(b) is int and max(abs(a), abs(b)) < 2**64
        return divide(float(a) if is_of_words else a, b)

    return _total(quotient, lambda a, b: np.divide(a * 1.0, b))


def _floored(divide: _Function, ufunc: _Function) -> _Function:
    return _total(divide, lambda a, b: 0 if isinstance(a + b, int) else ufunc(a * 1.0, b))


def _invert(a: Any) -> Any:
    return not a if type(a) is bool else ~a


def _extreme(pick: _Function) -> _Function:
    def extreme(*arguments: Any, **keywords: Any) -> Any:
        """Of integers and floats, it is a float."""
        if len(arguments) == 1 and type(arguments[0]) not in (tuple, list):
            return pick(*arguments, **keywords)
        given = arguments[0] if len(arguments) == 1 else arguments
        given = [one.item() if type(one) in _LIKE_PYTHONS else one for one in given]
        chosen, kinds = pick(given, **keywords), set(map(type, given))
        if len(kinds) == 1 or not kinds <= _REALS:
            return chosen
        is_float = float in kinds and (type(chosen) is float or abs(chosen) <= 2**53)
        return float(chosen) if is_float else int(chosen)

    return extreme


def _rounding(function: _Function) -> _Function:
    def rounded(x: Any, *digits: Any, **keywords: Any) -> Any:
        """Of a float, it is a float, so that NaN and infinities can pass."""
        x = x.item() if isinstance(x, np.generic) else x
        whole = function(x, *digits, **keywords)
        return float(whole) if type(x) is float else whole

    return _total(rounded, lambda x, *digits: x)


def _cast(kind: Any) -> _Function:
    """`np.uint8` and its kin keep the low bits of any number's `int`."""
    dtype = np.dtype(kind)
    most = 2**64 - 1 if kind is np.uint64 else 2**63 - 1

    def cast(value: Any = 0) -> Any:
        if not isinstance(value, int | float | np.integer | np.floating):
            return kind(value)
        return kind(wrap(_saturated(value, most), dtype))

    return cast


def _pow(base: Any, exponent: Any, *modulus: Any) -> Any:
    return pow(base, exponent, *modulus) if modulus else OPERATORS["POWER"](base, exponent)


def _divmod(a: Any, b: Any) -> tuple[Any, Any]:
    return OPERATORS["FLOOR_DIVIDE"](a, b), OPERATORS["REMAINDER"](a, b)


def _log(x: Any, base: Any = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _gamma(x: float) -> float:
    return math.copysign(math.inf, x) if x > -1 else math.nan


def _saturated(value: Any, most: int) -> int:
    if not isinstance(value, float | np.floating):
        return int(value)
    return 0 if value != value else min(int(min(max(float(value), -(2.0**63)), 2.0**64)), most)


def saturating_int(value: Any = 0, *base: Any) -> int:
    """`int`, with floats held to 64 bits and NaN as 0."""
    return int(value, *base) if base else _saturated(value, 2**63 - 1)


def quick_wrap(n: int, bits: int = 32) -> int:
    """`javamath.wrap` with a short cut, which it lacks so that kernels have no branch."""
    if type(n) is int and bits == 32 and -(2**31) <= n < 2**31:
        return n
    return javamath.wrap(saturating_int(n), bits)


_power = _total(_real_power, lambda base, exponent: np.power(base * 1.0, exponent))

# By the names that bytecode has for them.
_BINARY = {
    "ADD": "add",
    "SUBTRACT": "sub",
    "MULTIPLY": "mul",
    "POWER": "pow",
    "TRUE_DIVIDE": "truediv",
    "FLOOR_DIVIDE": "floordiv",
    "REMAINDER": "mod",
    "AND": "and",
    "OR": "or",
    "XOR": "xor",
    "LSHIFT": "lshift",
    "RSHIFT": "rshift",
}
_ORIGINALS: dict[str, _Function] = {
    **{key: getattr(operator, f"__{name}__") for key, name in _BINARY.items()},
    **{f"INPLACE_{key}": getattr(operator, f"i{name}") for key, name in _BINARY.items()},
    **{key: getattr(operator, key.lower()) for key in ("LT", "LE", "EQ", "NE", "GT", "GE")},
    "UNARY_NEGATIVE": operator.neg,
    "UNARY_INVERT": operator.invert,
}


def _stand_in(key: str, original: _Function) -> _Function:
    match key.removeprefix("INPLACE_"):
        case "UNARY_NEGATIVE":
            return _unary(original)
        case "UNARY_INVERT":
            return _unary(_invert)
        case "POWER":
            return _operator(_power)
        case "TRUE_DIVIDE":
            return _operator(_dividing(original))
        case "FLOOR_DIVIDE":
            return _operator(_floored(original, np.floor_divide))
        case "REMAINDER":
            return _operator(_floored(original, np.remainder))
        case name if name in _BINARY:
            return _operator(original)
    return _operator(original, _LIKE_PYTHONS | _INTEGERS)  # NumPy would compare them as floats.


OPERATORS = {key: _stand_in(key, original) for key, original in _ORIGINALS.items()}


def _from_numpy(names: str) -> dict[str, _Function]:
    return {name: getattr(np, name) for name in names.split()}


_SHARED = _from_numpy("sqrt exp log10 sin cos tan sinh cosh acos asin acosh atanh")
_REAL = _from_numpy("exp2 expm1 log1p log2 fmod ldexp hypot")
_REAL |= {"pow": np.float_power, "gamma": _gamma, "lgamma": lambda x: math.inf}
_REAL |= {"remainder": lambda x, y: math.nan}

#: By the id of the function that each replaces.
FUNCTIONS: dict[int, _Function] = {
    id(getattr(module, name)): _total(getattr(module, name), fallback)
    for module, fallbacks in ((math, _SHARED | _REAL), (cmath, _SHARED))
    for name, fallback in (fallbacks | {"log": _log}).items()
}
FUNCTIONS |= {id(original): OPERATORS[key] for key, original in _ORIGINALS.items()}
FUNCTIONS |= {id(one): _rounding(one) for one in (round, math.floor, math.ceil, math.trunc)}
FUNCTIONS |= {id(divmod): _divmod, id(pow): _pow, id(abs): _unary(abs)}
FUNCTIONS |= {id(min): _extreme(min), id(max): _extreme(max)}
#: Likewise for types, which are replaced only where they are called.
CASTS = {id(int): saturating_int} | {id(kind): _cast(kind) for kind in _INTEGERS}
