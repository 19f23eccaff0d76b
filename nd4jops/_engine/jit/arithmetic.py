"""What compiled users' code calls where Numba's own version is missing, or differs from Python's.

Each agrees with its counterpart in `_user/plain/ieee.py`. `adapt` picks among them.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import overload
from numba.np.numpy_support import as_dtype

from nd4jops._engine.jit import either, integers
from nd4jops._engine.vectors.memory import intrinsic, operation

OPTIONS = {"error_model": "numpy", "boundscheck": True}


def by_types(choose: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """A function for compiled code: `choose` gets the arguments' types and returns its body."""

    def stub(*arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError("only compiled code can call this")

    stub.__name__ = stub.__qualname__ = choose.__name__.strip("_<>")
    stub.__module__ = choose.__module__
    overload(stub, strict=False, jit_options={**OPTIONS, "forceinline": True, **options})(choose)
    return stub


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


def _round_whole(value: int, digits: int) -> Any:
    if digits >= 0:
        return value
    unit = _power(10, -digits)
    count = _floor_divide(value, unit)
    twice = integers.settle(_multiply(_remainder(value, unit), 2))
    whole = integers.settle(unit)
    goes_up = twice > whole or (twice == whole and integers.settle(count) % 2 == 1)
    return integers.settle(_multiply(_add(count, goes_up), unit))


def _rounding(ufunc: Any) -> Callable[..., Any]:
    @by_types
    def rounded(value: Any, digits: Any = None) -> Any:
        if digits is not None and value == types.float64:
            return _round_to_digits
        if digits is not None:
            return _round_whole
        if isinstance(value, types.Float):
            return lambda value: ufunc(value) + 0.0  # Python's integer has no -0
        return lambda value: int(value)

    return rounded


@by_types
def _divide_complex(a: Any, b: Any) -> Any:
    """Numba's own raises on zero."""
    return lambda a, b: a / b if b != 0 else complex(a.real / 0.0, a.imag / 0.0)


_add, _multiply, _floor_divide, _remainder = map(
    integers.operation, (operator.add, operator.mul, operator.floordiv, operator.mod)
)


@by_types
def _power(a: Any, b: Any) -> Any:
    if isinstance(a, types.Float):
        # Numba would multiply an integer power out, and round at each step.
        return lambda a, b: a * a if b == 2 else math.pow(a, b)
    own = integers.numpy_type([a, b])
    start = integers.cast(int if own is None else own)
    one = np.uint64(1) if integers.settled(a) == types.uint64 else 1

    def power(a: Any, b: Any) -> Any:
        integers.forbid(integers.settle(b) < 0)
        square, rest = start(a), np.uint64(integers.settle(b))
        product = start(one)
        while rest:
            if rest & np.uint64(1):
                product = _multiply(product, square)
            square, rest = _multiply(square, square), rest >> np.uint64(1)
        return product

    return power


@by_types
def _divmod(a: Any, b: Any) -> Any:
    return lambda a, b: (_floor_divide(a, b), _remainder(a, b))


@by_types
def _sum(numbers: Any, first: Any = 0) -> Any:
    """An adapted call drops its keywords, so `start=` must find no parameter, and be refused."""

    def total(numbers: Any, first: Any = 0) -> Any:
        so_far = _add(first, 0)
        for number in numbers:
            so_far = _add(so_far, number)
        return so_far

    return total


@by_types
def _median(numbers: Any) -> Any:
    return lambda numbers: np.nan if np.isnan(numbers).any() else np.median(numbers)


@by_types
def _sign(x: Any) -> Any:
    return lambda x: np.sign(x) + 0.0  # NumPy's has no -0


@by_types
def _float(flag: Any) -> Any:
    return lambda flag: 1.0 * flag


# Numba's own ufuncs make 0.5 // 0.1 come to 5, and give a remainder of 0 the wrong sign.
_FOR_FLOATS = {
    operator.floordiv: numba.vectorize(lambda a, b: a // b),
    operator.mod: numba.vectorize(lambda a, b: a % b),
    np.sign: _sign,
}


_c_cbrt = types.ExternalFunction("cbrt", types.float64(types.float64))


@by_types
def _cbrt(x: Any) -> Any:
    """Numba's own is a power on some versions of LLVM, which puts the root of 64 below 4."""
    result = np.promote_types(as_dtype(x), np.float32).type
    return lambda x: result(_c_cbrt(np.float64(x)))


_cbrt_of_each = numba.vectorize(lambda x: _cbrt(x))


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


#: By the id of the function that each replaces. Numba knows few of them in all their forms.
FUNCTIONS: dict[int, Callable[..., Any]] = {
    id(original): replacement
    for original, replacement in (
        (round, _rounding(np.rint)),
        (pow, operator.pow),
        (np.matmul, _matmul),
        (np.dot, _matmul),
        (math.floor, _rounding(np.floor)),
        (math.ceil, _rounding(np.ceil)),
        (math.trunc, _rounding(np.trunc)),
        (math.log, _log),
        (math.isclose, _isclose),
        (math.fmod, by_types(lambda x, y: lambda x, y: np.fmod(float(x), float(y)))),
        (math.cbrt, by_types(lambda x: lambda x: _cbrt(float(x)))),
    )
}

_BINARY = "add sub mul truediv floordiv mod pow lshift rshift and or xor matmul"
_IN_PLACE = {
    getattr(operator, f"i{name}"): getattr(operator, f"__{name}__") for name in _BINARY.split()
}
OPERATORS = {*_IN_PLACE, *_IN_PLACE.values(), *integers.OPERATORS, *integers.RELATIONS, divmod}
_LOGICAL = operator.and_, operator.or_, operator.xor, operator.invert
LIKE_OPERATORS: dict[Any, Any] = {np.floor_divide: operator.floordiv, np.remainder: operator.mod}
LIKE_OPERATORS |= {np.power: operator.pow, np.divmod: divmod}
_REAL = types.Integer, types.Boolean, types.Float
_ROUNDINGS = [FUNCTIONS[id(one)] for one in (round, math.floor, math.ceil, math.trunc)]
#: By the number of arguments, the functions that give an integer for integers.
_KEEP_WHOLE = {
    1: {*integers.OPERATORS, *_ROUNDINGS},
    2: {*integers.OPERATORS, operator.pow, divmod, min, max},
}


@functools.cache
def _on_either(function: Any, limit: float) -> Callable[..., Any]:
    """`function` of floats that may be integers in Python. It fails if one of those reaches
    `limit`.
    """
    if function is divmod:
        quotient, rest = (_on_either(part, limit) for part in (operator.floordiv, operator.mod))
        return by_types(lambda a, b: lambda a, b: (quotient(a, b), rest(a, b)))
    on_floats, picks = _power if function is operator.pow else function, function in (min, max)

    def unary(a: Any) -> Any:
        x, is_whole = either.split(a)
        result = on_floats(x)
        return either.join(result + 0.0 if is_whole else result, is_whole)  # An integer has no -0.

    def binary(a: Any, b: Any) -> Any:
        (x, is_x_whole), (y, is_y_whole) = either.split(a), either.split(b)
        result, is_whole = on_floats(x, y), is_x_whole & is_y_whole
        is_large = (is_x_whole & (abs(x) >= limit)) | (is_y_whole & (abs(y) >= limit))
        is_beyond = not abs(result) < limit
        integers.forbid(is_large & is_beyond if picks else is_whole & (is_large | is_beyond))
        return either.join(result + 0.0 if is_whole else result, is_whole)

    @by_types
    def on_either(a: Any, b: Any = None) -> Any:
        return unary if b is None else binary

    return on_either


@by_types
def _round_either(value: Any, digits: Any) -> Any:
    to_digits = FUNCTIONS[id(round)]

    def rounded(value: Any, digits: Any) -> Any:
        x, is_whole = either.split(value)
        integers.forbid(is_whole & (abs(x) >= 2.0**53))
        result = to_digits(x, digits)
        return either.join(result + 0.0 if is_whole else result, is_whole)

    return rounded


class Adapted(NamedTuple):
    """How to make a call, so that it gives what Python would."""

    #: What to call instead, if anything.
    function: Any
    #: The types to convert the arguments to, and whether that must leave their values as they are.
    kinds: Sequence[Any]
    is_lossless: bool = False


def widened(kind: Any) -> Any:
    """The type of the Python number that has the same value."""

    def widen(one: Any) -> Any:
        wide = {types.Integer: types.int64, types.Float: types.float64}
        return wide.get(type(one), types.complex128) if integers.is_narrow(one) else one

    return integers.map_types(widen, integers.settled(kind))


def adapt(function: Any, given: Sequence[Any]) -> Adapted:
    """For a call of any function that is not the user's own. `given` has the arguments' types."""
    kinds = [integers.settled(kind) for kind in given]
    is_scalar = all(isinstance(kind, (*_REAL, types.Complex)) for kind in kinds)
    plain = _IN_PLACE.get(function, function)
    if plain is operator.matmul:
        return Adapted(_matmul, kinds)
    own = LIKE_OPERATORS.get(plain, plain)
    may_be_whole = either.EITHER in given and all(map(either.may_be_whole, given))
    if may_be_whole and own in _KEEP_WHOLE.get(len(given), ()):
        limit = 2.0**53 if integers.numpy_type(given) is None else 0.0  # NumPy's would wrap.
        return Adapted(_on_either(own, limit), given)
    if may_be_whole and function is FUNCTIONS[id(round)]:
        return Adapted(_round_either, [given[0], *kinds[1:]])
    if is_scalar and function in OPERATORS:
        return _adapt_operator(plain, given)
    if is_scalar and function in LIKE_OPERATORS:
        return _adapt_operator(LIKE_OPERATORS[function], given)
    # A tuple that holds a constant has no one type of item until that counts as any integer.
    general = [integers.map_types(types.unliteral, kind) for kind in kinds]
    items = [getattr(kind, "dtype", getattr(kind, "yield_type", kind)) for kind in general]
    if types.float64 in items and (own := _FOR_FLOATS.get(LIKE_OPERATORS.get(function, function))):
        return Adapted(own, kinds)
    if function is np.cbrt:
        return Adapted(_cbrt_of_each, general)
    if function is float and len(kinds) == 1 and isinstance(kinds[0], types.Boolean):
        return Adapted(_float, kinds)
    is_cast = function is int or isinstance(function, types.Integer)
    if is_cast and len(kinds) == 1 and isinstance(kinds[0], _REAL):
        return Adapted(integers.cast(function), given)
    if function is sum and items and all(isinstance(item, integers.WHOLE) for item in items):
        return Adapted(_sum, general)
    if function is np.median and isinstance(kinds[0], types.Array):
        return Adapted(_median, kinds)
    if function in (min, max, operator.contains) or function in integers.RELATIONS:
        return Adapted(None, _comparable(function, kinds), is_lossless=True)
    is_pythons = getattr(function, "__module__", "") in ("builtins", "math", "cmath", __name__)
    return Adapted(None, list(map(widened, kinds)) if is_pythons and is_scalar else kinds)


def _adapt_operator(function: Any, given: Sequence[Any]) -> Adapted:
    kinds = [types.unliteral(integers.settled(kind)) for kind in given]
    if any(isinstance(kind, types.Complex) for kind in kinds):
        return Adapted(_divide_complex if function is operator.truediv else None, kinds)
    if types.float32 in kinds:  # As in NumPy, Python's numbers take its type.
        kinds = [types.float32] * len(kinds)
    elif function in integers.RELATIONS:
        kinds = list(map(widened, kinds))
        is_mixed = len(set(kinds) - {types.boolean}) > 1
        return Adapted(integers.comparison(function) if is_mixed else None, kinds)
    elif types.float64 in kinds or function is operator.truediv:
        kinds = [types.float64] * len(kinds)
    elif function in _LOGICAL and set(kinds) == {types.boolean}:
        return Adapted(None, kinds)
    else:
        own = {operator.pow: _power, divmod: _divmod}.get(function)
        return Adapted(own or integers.operation(function), given)
    return Adapted(_power if function is operator.pow else function, kinds)


def _comparable(function: Any, kinds: Sequence[Any]) -> Sequence[Any]:
    """One type for all the numbers that will be compared, in tuples or not."""
    if function in integers.RELATIONS or (function in (min, max) and len(kinds) > 1):
        if all(isinstance(kind, types.BaseTuple) and len(kind) == len(kinds[0]) for kind in kinds):
            columns = [_comparable(function, column) for column in zip(*kinds, strict=True)]
            return [types.Tuple(row) for row in zip(*columns, strict=True)] or kinds
        if not all(isinstance(kind, _REAL) for kind in kinds):
            return kinds
    inner = [one for kind in kinds for one in integers.types_in(kind)]
    found = {types.unliteral(getattr(one, "dtype", one)) for one in inner}
    if len(found) < 2 or not found <= {types.boolean, types.int64, types.uint64, types.float64}:
        return kinds
    common = types.float64 if types.float64 in found else types.int64
    return [integers.map_types(lambda k: common if isinstance(k, _REAL) else k, k) for k in kinds]
