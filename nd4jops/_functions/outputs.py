"""The arrays that a caller passes as `out`."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Call, to_numpy
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._functions.result import IndexResult, along_same_axes
from nd4jops._inputs import is_masked_array
from nd4jops._slices import Shape

PAIR = "out[0]", "out[1]"
_NOT_WRITABLE = (
    "{} is read-only, or its elements may share memory. Pass an ordinary writable array."
)


def target(out: Any, name: str, takes_mask: bool) -> Array:
    """The plain array to write to. `takes_mask` says that a masked one will get a new mask."""
    if not isinstance(out, np.ndarray):
        raise InvalidTypeError(f"{name} is a {type(out).__name__}. Pass a NumPy array.")
    return to_numpy(np.asarray(out) if takes_mask and is_masked_array(out) else out, name, True)


def require_fit(out: Array, name: str, shape: Shape, dtype: DType | None = None) -> None:
    """All that depends only on its layout."""
    if _may_overlap_itself(out):
        raise InvalidValueError(_NOT_WRITABLE.format(name))
    if out.shape != shape:
        raise InvalidValueError(
            f"{name} has shape {out.shape}, but the result has shape {shape}. Pass an out of that "
            "shape; axis=None flattens, and a tuple of all the axes does not."
        )
    if dtype is not None and _dtypes.native(out.dtype) != dtype:
        raise InvalidTypeError(f"{name} is {out.dtype}, but the result is {dtype}. Pass that type.")


def require_writable(out: Array, name: str) -> None:
    if not out.flags.writeable:
        raise InvalidValueError(_NOT_WRITABLE.format(name))


def writing(
    call: Call, count: int, shape: Shape, again: Callable[[Any, tuple[Any, ...]], Any]
) -> Call:
    """A prepared call whose last arrays are the caller's, with the checks that no layout settles.

    It writes them in `shape`. `again(op, arrays)` runs it afresh, on copies of inputs in their way.
    """
    names = PAIR if count == 2 else ("out",)

    def write(op: Any, *arrays: Any) -> Any:
        inputs, outs = arrays[:-count], arrays[-count:]
        _require_usable(outs, names)
        copies = [apart(array, *outs) for array in inputs]
        if any(map(operator.is_not, copies, inputs)):
            return again(op, (*copies, *outs))
        is_flat = outs[0].ndim != len(shape)
        call(op, *inputs, *[out.reshape(shape, copy=False) if is_flat else out for out in outs])
        return outs if count == 2 else outs[0]

    return write


def written(result: IndexResult, outs: tuple[Any, ...]) -> IndexResult:
    """A result that had to be computed in memory, copied to the caller's pair if there is one."""
    if not outs or outs[0] is None:
        return result
    _require_usable(outs, PAIR)
    for out, name, part in zip(outs, PAIR, result, strict=True):
        require_fit(out, name, part.shape, part.dtype)
    outs[0][...], outs[1][...] = result
    return along_same_axes(result, *outs)


def _require_usable(outs: tuple[Any, ...], names: tuple[str, ...]) -> None:
    for out, name in zip(outs, names, strict=True):
        require_writable(out, name)
    # Two fields of one record array lie in the same range of memory, and yet are apart.
    if len(outs) == 2 and np.shares_memory(outs[0], outs[1]):
        raise InvalidValueError("the two arrays in out share memory. Pass separate ones.")


def apart(array: Any, *outs: Array) -> Any:
    """An input, or a copy of it if writing the results might change it."""
    for out in outs:
        if array is not None and np.may_share_memory(array, out):
            return array.copy()
    return array


def is_same(first: Array, second: Array) -> bool:
    """Whether two arrays of one shape are the same elements."""
    strides = zip(first.shape, first.strides, second.strides, strict=True)
    return (
        first.dtype == second.dtype
        and first.ctypes.data == second.ctypes.data
        and all(extent == 1 or one == other for extent, one, other in strides)
    )


def _may_overlap_itself(array: Array) -> bool:
    span = array.itemsize
    for step, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and step < span and array.size:
            return True
        span += step * (extent - 1)
    return False
