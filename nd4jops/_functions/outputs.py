"""The arrays that a caller passes as `out`."""

from typing import Any

import numpy as np

from nd4jops import _backends
from nd4jops._backends.base import to_numpy
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._functions.gaps import FLAGS, as_flags
from nd4jops._inputs import is_masked_array
from nd4jops._slices import Shape

_NOT_WRITABLE = (
    "{} is read-only, or its elements may share memory. Pass an ordinary writable array."
)


def on_host(backend: Any, inputs: dict[str, Any]) -> list[Any]:
    """The inputs of a scan with `out` as NumPy arrays, whose memory can be compared with it."""
    if not (engine := _backends.choose(backend, *inputs.values())).on_host:
        engine.refuse("a scan with out=", "Use the array that it returns.")
    return [
        None
        if data is None
        else to_numpy(as_flags(data, name) if name in FLAGS else data, name, True)
        for name, data in inputs.items()
    ]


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
    if dtype is not None and out.dtype != dtype:
        raise InvalidTypeError(f"{name} is {out.dtype}, but the result is {dtype}. Pass that type.")


def require_writable(out: Array, name: str) -> None:
    if not out.flags.writeable:
        raise InvalidValueError(_NOT_WRITABLE.format(name))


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
