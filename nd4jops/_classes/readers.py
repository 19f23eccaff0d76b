"""The methods with which Java reads an INDArray or a Number. None has a name that NumPy uses."""

import math
from typing import Any

import numpy as np

from nd4jops import _dtypes, javamath
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError, names_errors
from nd4jops._functions.arguments import flag, integer


class NumberReaders:
    """Java's casts: an integer wraps, and a float is cut towards zero and held in range."""

    __slots__ = ()

    def intValue(self: Any) -> int:
        return javamath.saturate(self) if isinstance(self, float) else javamath.wrap(self)

    def longValue(self: Any) -> int:
        return javamath.saturate(self, 64) if isinstance(self, float) else javamath.wrap(self, 64)

    def doubleValue(self: Any) -> float:
        return float(self)

    def floatValue(self: Any) -> float:
        return javamath.float32(float(self) if isinstance(self, float) else int(self))


class Integer(int, NumberReaders):
    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


class Real(float, NumberReaders):
    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return float, (float(self),)


class ArrayReaders:
    """One index counts in C order, whatever the rank.

    There is no `columns`, by which other libraries tell a data frame.
    """

    __slots__ = ()

    @names_errors
    def getInt(self, *index: Any) -> int:
        return javamath.saturate(_element(self, index))

    @names_errors
    def getLong(self, *index: Any) -> int:
        return _element(self, index).longValue()

    @names_errors
    def getDouble(self, *index: Any) -> float:
        return _element(self, index).doubleValue()

    @names_errors
    def getFloat(self, *index: Any) -> float:
        return _element(self, index).floatValue()

    @names_errors
    def getNumber(self, *index: Any) -> Integer | Real:
        return _element(self, index)

    @names_errors
    def getScalar(self, *index: Any) -> Any:
        x = np.asarray(self)
        return _part(self, x[(*_place(x.shape, index), ...)])

    @names_errors
    def getFinalResult(self: Any) -> Integer:
        """The one index. An old ND4J's `exec` of a whole array returns the op, which has this."""
        if self.size != 1 or self.dtype.kind != "i":
            raise InvalidValueError(
                f"the result is {self.dtype} of shape {self.shape}, and no single index. "
                "Read it with getInt or getDouble."
            )
        return Integer(self.item())

    @names_errors
    def getRow(self, index: int, keepDim: bool = False) -> Any:
        return _line(self, 0, index, keepDim)

    @names_errors
    def getColumn(self, index: int, keepDim: bool = False) -> Any:
        return _line(self, 1, index, keepDim)

    @names_errors
    def toIntVector(self) -> Array:
        return _cast(_vector(self), np.int32)

    @names_errors
    def toLongVector(self) -> Array:
        return _cast(_vector(self), np.int64)

    @names_errors
    def toDoubleVector(self) -> Array:
        return _cast(_vector(self), np.float64)

    @names_errors
    def toFloatVector(self) -> Array:
        return _cast(_vector(self), np.float32)

    @names_errors
    def toIntMatrix(self) -> Array:
        return _cast(_matrix(self), np.int32)

    @names_errors
    def toLongMatrix(self) -> Array:
        return _cast(_matrix(self), np.int64)

    @names_errors
    def toDoubleMatrix(self) -> Array:
        return _cast(_matrix(self), np.float64)

    @names_errors
    def toFloatMatrix(self) -> Array:
        return _cast(_matrix(self), np.float32)

    @names_errors
    def maxNumber(self) -> Real:
        return Real(_filled(self).max())

    @names_errors
    def minNumber(self) -> Real:
        return Real(_filled(self).min())

    @names_errors
    def sumNumber(self) -> Real:
        return Real(_real(self).sum(dtype=np.float64))

    def length(self: Any) -> int:
        return int(self.size)

    def rank(self: Any) -> int:
        return int(self.ndim)


def _require_real(result: Any) -> None:
    if result.dtype.kind == "c":
        raise InvalidTypeError(f"the result is {result.dtype}. Index it, or read its .real.")


def _real(result: Any) -> Array:
    _require_real(result)
    return np.asarray(result)


def _filled(result: Any) -> Array:
    if not result.size:
        raise InvalidValueError("the result is empty. Check its length() first.")
    return _real(result)


def _vector(result: Any) -> Array:
    if result.ndim > 1 and not (result.ndim == 2 and 1 in result.shape):
        raise InvalidValueError(
            f"the result has shape {result.shape}, and is no vector. Call ravel() first."
        )
    return np.asarray(result).reshape(-1)


def _matrix(result: Any) -> Array:
    if result.ndim != 2:
        raise InvalidValueError(
            f"the result has shape {result.shape}, and is no matrix. Reshape it first, or read one "
            "element with getInt or getDouble."
        )
    return np.asarray(result)


def _line(result: Any, axis: int, index: Any, keeps_axis: Any) -> Any:
    x = _matrix(result)
    at = _within(index, x.shape[axis])
    which = slice(at, at + 1) if flag(keeps_axis, "keepDim") else at
    return _part(result, x[:, which] if axis else x[which])


def _part(result: Any, part: Array) -> Any:
    """A view with the readers. Only a lone index has them and is no array."""
    return part.view(type(result)) if isinstance(result, np.ndarray) else result


def _element(result: Any, index: tuple[Any, ...]) -> Integer | Real:
    if len(index) == 1 and type(index[0]) is int and 0 <= index[0] < result.size:
        value = int(result) if isinstance(result, np.integer) else result.item(index[0])
    else:
        value = np.asarray(result).item(_place(result.shape, index))
    if isinstance(value, int):
        return Integer(value)
    _require_real(result)
    return Real(value)


def _place(shape: tuple[int, ...], index: tuple[Any, ...]) -> tuple[Any, ...]:
    if len(index) == 1 and type(index[0]) is not int and np.ndim(index[0]) == 1:  # Java's int[]
        index = tuple(index[0])
    # Before 1.0 every result was a matrix, so a vector is also read as a row or a column.
    if len(index) == 2 > len(shape) and 0 in index:
        index = (index[1] if index[0] == 0 else index[0],)
    if len(index) == len(shape):
        return tuple(map(_within, index, shape))
    if len(index) != 1:
        raise InvalidValueError(
            f"the index is {index}, but the result has shape {shape}. Pass one for each axis."
        )
    return np.unravel_index(_within(index[0], math.prod(shape)), shape or (1,))[: len(shape)]


def _within(index: Any, extent: int) -> int:
    if not 0 <= (at := integer(index, "the index")) < extent:
        raise InvalidValueError(
            f"the index is {at}. Pass one that is 0 or more, and below {extent}."
        )
    return at


def _cast(result: Array, dtype: type[np.number[Any]]) -> Array:
    """A copy, converted as Java converts each number."""
    x = _real(result)
    with np.errstate(over="ignore", invalid="ignore"):
        if _dtypes.kind(x.dtype) != "f" or not issubclass(dtype, np.integer):
            return x.astype(dtype)
        limits, wide = np.iinfo(dtype), np.nan_to_num(x.astype(np.float64))
        return np.where(wide >= limits.max, limits.max, wide.clip(min=limits.min).astype(dtype))
