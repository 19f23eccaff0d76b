"""The functions that `scan_associative` knows by sight, and the ops that stand in for them."""

import math
import operator
from typing import Any, Final, Literal, TypeAlias

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import KIND_RANKS, DType
from nd4jops._ops.builtins import LOG_SUM_EXP, PRODUCT, SUM
from nd4jops._ops.records import Monoid, Step

MATRIX_PRODUCT: Final = "matmul"
Known: TypeAlias = Monoid | Literal["matmul"]


def _exact(function: str, **identities: float) -> Monoid:
    """A scan that never rounds, given its identity for each kind. Its step has the same name."""
    steps = [Step(kind, function, (first,), is_exact=True) for kind, first in identities.items()]
    return Monoid(f"np.{function}", steps[0].initial[0], function, tuple(steps), None)


_MAXIMUM = _exact("maximum", f=-math.inf, i=-(2**63), u=0)
_MINIMUM = _exact("minimum", f=math.inf, i=2**63 - 1, u=2**64 - 1)
_FMAX, _FMIN = _exact("fmax", f=math.nan), _exact("fmin", f=math.nan)
_AND, _OR, _XOR = _exact("bitwise_and", i=-1), _exact("bitwise_or", i=0), _exact("bitwise_xor", i=0)

# What each function does to booleans, integers, floats and complex numbers. None leaves that kind
# to the general path, which also gives NumPy's error where the function refuses it.
_MEANINGS: tuple[tuple[tuple[Any, ...], tuple[Known | None, ...]], ...] = (
    ((operator.add, np.add), (_OR, SUM, SUM, SUM)),
    ((operator.mul, np.multiply), (_AND, PRODUCT, PRODUCT, PRODUCT)),
    ((np.logaddexp,), (None, None, LOG_SUM_EXP, None)),
    ((np.maximum,), (_OR, _MAXIMUM, _MAXIMUM, None)),
    ((np.minimum,), (_AND, _MINIMUM, _MINIMUM, None)),
    ((np.fmax,), (_OR, _MAXIMUM, _FMAX, None)),
    ((np.fmin,), (_AND, _MINIMUM, _FMIN, None)),
    ((operator.and_, np.bitwise_and), (_AND, _AND, None, None)),
    ((operator.or_, np.bitwise_or), (_OR, _OR, None, None)),
    ((operator.xor, np.bitwise_xor), (_XOR, _XOR, None, None)),
    ((np.logical_and,), (_AND, None, None, None)),
    ((np.logical_or,), (_OR, None, None, None)),
    ((np.logical_xor,), (_XOR, None, None, None)),
    ((operator.matmul, np.matmul), (None, MATRIX_PRODUCT, MATRIX_PRODUCT, MATRIX_PRODUCT)),
)
KNOWN_FUNCTIONS = [fn for functions, _ in _MEANINGS for fn in functions]
_BY_FUNCTION = {id(fn): meanings for functions, meanings in _MEANINGS for fn in functions}


def known_op(fn: Any, dtype: DType) -> Known | None:
    """What `fn` does to one array of this type, if a kernel can do the same."""
    if id(fn) not in _BY_FUNCTION or dtype.kind == "O" or _dtypes.is_extended(dtype):
        return None
    return _BY_FUNCTION[id(fn)][KIND_RANKS[_dtypes.kind(dtype)]]
