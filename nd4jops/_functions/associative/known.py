"""The functions that `scan_associative` knows by sight, and the kernels that stand in for them."""

import operator
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Backend, Cumulation, Split
from nd4jops._functions.cumulation import KIND_RANKS
from nd4jops._ops.builtins import LOG_SUM_EXP, PRODUCT, SUM

# What each function does to booleans, integers, floats and complex numbers. None leaves that kind
# to the general path, which also gives NumPy's error where the function refuses it.
_MEANINGS: tuple[tuple[tuple[Any, ...], tuple[Any, ...]], ...] = (
    ((operator.add, np.add), ("or", SUM, SUM, SUM)),
    ((operator.mul, np.multiply), ("and", PRODUCT, PRODUCT, PRODUCT)),
    ((np.logaddexp,), (None, None, LOG_SUM_EXP, None)),
    ((np.maximum,), ("or", "maximum", "maximum", None)),
    ((np.minimum,), ("and", "minimum", "minimum", None)),
    ((np.fmax,), ("or", "maximum", "fmax", None)),
    ((np.fmin,), ("and", "minimum", "fmin", None)),
    ((operator.and_, np.bitwise_and), ("and", "and", None, None)),
    ((operator.or_, np.bitwise_or), ("or", "or", None, None)),
    ((operator.xor, np.bitwise_xor), ("xor", "xor", None, None)),
    ((np.logical_and,), ("and", None, None, None)),
    ((np.logical_or,), ("or", None, None, None)),
    ((np.logical_xor,), ("xor", None, None, None)),
    ((operator.matmul, np.matmul), (None, "matmul", "matmul", "matmul")),
)
_BY_FUNCTION = {id(fn): meanings for functions, meanings in _MEANINGS for fn in functions}

# Beyond this size BLAS wins, even doing twice the products.
_LARGEST_MATRIX = 8


def scan_known(
    engine: Backend, fn: Any, x: Any, axis: int, reverse: bool, split: Split
) -> Any | None:
    """The scan of `x` by a built-in kernel, or None if the back end has none for this call."""
    dtype = _dtypes.native(engine.dtype_of(x))
    if id(fn) not in _BY_FUNCTION or dtype.kind == "O" or _dtypes.is_extended(dtype):
        return None
    meaning = _BY_FUNCTION[id(fn)][KIND_RANKS[_dtypes.kind(dtype)]]
    if meaning in (SUM, PRODUCT, LOG_SUM_EXP):
        return engine.cumulate(
            Cumulation(op=meaning, x=x, axes=(axis,), dtype=dtype, reverse=reverse, split=split)
        )
    if meaning is None or engine.name != "native":
        return None
    from nd4jops._engine.scan import operators

    if meaning != "matmul":
        return operators.scan_exactly(meaning, x, axis, reverse, split)
    if axis < x.ndim - 2 and 0 < x.shape[-1] == x.shape[-2] <= _LARGEST_MATRIX:
        return operators.multiply_matrices(x, axis, reverse, split)
    return None
