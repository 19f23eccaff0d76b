"""The calls that users' code may make: those known to give, compiled, what they give in Python.

`tests/user/expressions.py` draws its functions from these lists.
"""

import builtins
import cmath
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.np.numpy_support import as_dtype

from nd4jops._engine.jit import arithmetic, either, integers

NAMES = {
    builtins: """
        abs bool chr complex dict divmod enumerate filter float getattr hasattr int
        isinstance iter len list map max min next ord print range set slice sorted str sum tuple
        type zip""",
    math: """
        acos acosh asin asinh atan atan2 atanh copysign cos cosh degrees erf erfc exp exp2 expm1
        fabs frexp gamma gcd hypot isfinite isinf isnan ldexp lgamma log10 log1p log2 nextafter pow
        radians sin sinh sqrt tan tanh""",
    cmath: """
        acos acosh asin asinh atan atanh cos cosh exp isfinite isinf isnan log log10 phase polar
        rect sin sinh sqrt tan tanh""",
    np: """
        absolute add arccos arccosh arcsin arcsinh arctan arctan2 arctanh bitwise_and bitwise_or
        bitwise_xor cbrt ceil conjugate copysign cos cosh deg2rad degrees divide divmod equal exp
        exp2 expm1 fabs float_power floor floor_divide fmax fmin fmod gcd greater greater_equal
        hypot invert isfinite isinf isnan lcm ldexp left_shift less less_equal log log10 log1p log2
        logaddexp logaddexp2 logical_and logical_not logical_or logical_xor maximum minimum multiply
        negative nextafter not_equal positive power rad2deg radians reciprocal remainder right_shift
        rint sign signbit sin sinh sqrt square subtract tan tanh trunc

        angle around clip imag isclose iscomplex iscomplexobj isneginf isposinf isreal isrealobj
        isscalar nan_to_num real round sinc where

        all allclose amax amin any argmax argmin array_equal average count_nonzero cumprod cumsum
        diff digitize interp max mean median min nanmax nanmean nanmedian nanmin nanprod nanstd
        nansum nanvar percentile prod ptp quantile searchsorted sort std sum trace var

        append arange array asarray ascontiguousarray atleast_1d atleast_2d column_stack concatenate
        convolve copy cross diag empty empty_like expand_dims eye finfo flatnonzero flip full
        full_like hstack identity iinfo kron linspace ndenumerate ndindex nonzero ones
        ones_like outer ravel repeat reshape roll shape size stack take transpose tril triu vstack
        zeros zeros_like""",
    np.linalg: "det inv matrix_power norm solve",
}
_FUNCTIONS = {getattr(module, name) for module, names in NAMES.items() for name in names.split()}
_LIBRARIES = "builtins", "math", "cmath", "numpy", "random", "_random", "heapq", "_heapq"
# Beside these, an array has the methods that NumPy's allowed functions are named after.
_METHODS = {"astype", "conj", "dot", "fill", "flatten", "item", "view", *NAMES[np].split()}
# These only move numbers about, so the type of an array makes no difference.
_MOVES = {len, operator.getitem, operator.is_, operator.is_not, "getiter", "astype", "view", "copy"}
_WALKS = {"getiter", enumerate, filter, iter, list, map, sorted, sum, zip, np.ndenumerate}


def refusal(function: Any, given: Sequence[Any], result: Any) -> str | None:
    """Why a call may not be compiled. A method of an array is its name, with the array first."""
    kinds = [types.unliteral(integers.settled(kind)) for kind in given]
    name = getattr(function, "__name__", function)
    package = str(getattr(function, "__module__", "numpy")).partition(".")[0]
    is_operator, is_ufunc = function in arithmetic.OPERATORS, isinstance(function, np.ufunc)
    is_walk = function in _WALKS and any(type(k) is types.Array for k in kinds)
    if is_walk and any(getattr(kind, "dtype", None) == types.uint64 for kind in kinds):
        return "the items of an array of uint64 would not wrap as NumPy's do. Take them by index"
    items = [one for kind in given for one in integers.types_in(kind)]
    is_of_many = function in (sum, sorted, list) or (function in (min, max) and len(given) != 2)
    if is_of_many and either.EITHER in items and all(map(either.may_be_whole, items)):
        return f"{name} would make a float of what may be an integer. Convert it, with float(...)"
    if function in _MOVES or isinstance(function, types.Type | type(None)):
        return None
    if isinstance(function, str):
        is_known = function in _METHODS
    else:
        is_known = function in _FUNCTIONS or package not in _LIBRARIES
    if not is_known:
        return f"{name} is not known to give the same answer when compiled"

    numbers = [
        getattr(kind, "dtype", kind) for kind in kinds if not isinstance(kind, types.DTypeSpec)
    ]
    narrow = {kind for kind in numbers if integers.is_narrow(kind)}
    has_arrays = any(isinstance(kind, types.Array) for kind in kinds)
    if (is_operator or function in arithmetic.LIKE_OPERATORS) and not has_arrays:
        own = [kind for kind in given if kind in narrow or kind == integers.NUMPY_UINT64]
        is_complex = any(isinstance(kind, types.Complex) for kind in kinds)
        is_mixed = len(set(own)) > 1 and not isinstance(integers.numpy_type(own), types.Integer)
        is_alike = not (is_mixed and function not in integers.RELATIONS)
        is_alike &= not (is_complex and narrow)
    elif is_operator or is_ufunc:
        is_alike = _has_numpys_type(function, kinds, result)
        # A comparison has no type to tell that it was made in another.
        is_alike &= not (narrow - set(types.integer_domain) and len(set(numbers)) > 1)
        is_alike &= not (function in (operator.ifloordiv, np.divmod) and types.float64 in numbers)
    elif function in (min, max, sum, sorted):
        is_alike = not narrow or (len(set(numbers)) == 1 and function is not sum)
    else:
        is_alike = not narrow or not (isinstance(function, str) or package == "numpy" or has_arrays)
    if is_alike:
        return None
    return (
        f"{name} of {' and '.join(map(str, numbers))} would not be computed as NumPy does it. "
        "Convert first, with float(...), int(...) or astype"
    )


def _has_numpys_type(function: Any, kinds: Sequence[Any], result: Any) -> bool:
    """Numba's rules of promotion are not NumPy's, so NumPy is asked."""
    samples = []
    for kind in kinds:
        if isinstance(kind, types.Array):
            samples.append(np.ones((1,) * kind.ndim, as_dtype(kind.dtype)))
        elif isinstance(kind, types.Number | types.Boolean):
            one = as_dtype(kind).type(1)
            samples.append(one if integers.is_narrow(kind) or kind == types.uint64 else one.item())
        else:
            return True
    result = integers.settled(result[0] if isinstance(result, types.BaseTuple) else result)
    try:
        with np.errstate(all="ignore"):
            expected = np.asarray(function(*samples)).dtype
    except TypeError:
        return False
    return bool(expected == as_dtype(getattr(result, "dtype", result)))
