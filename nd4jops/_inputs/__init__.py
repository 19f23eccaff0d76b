"""Users' data, adopted: its buffers in their own types, what is present, and its labels.

Each kind of array has an adapter, which is a module with `adopt(data, name) -> Input`. One
that has categorical columns also has `categorical(data)`: their codes and count, or None.
"""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError
from nd4jops._inputs import advice
from nd4jops._inputs.adopted import Input

__all__ = ["Input", "adopt", "is_column_or_frame", "is_masked_array", "needs_gradient", "to_numpy"]

# By the package that a type, or one of its bases, comes from. None is imported until it is met.
_ADAPTERS = {
    "numpy.ma": "masked",
    "pandas": "pandas",
    "polars": "polars",
    "xarray": "xarray",
    "dask": "dask",
    "torch": "torch",
    "jax": "jax",
    "jaxlib": "jax",
    "cupy": "kept",
}


def adopt(data: Any, name: str) -> Input:
    """`name` is the argument's, for errors."""
    kind: type = type(data)
    if kind is np.ndarray:
        return Input(data)
    return data if kind is Input else _adapter(kind)(data, name)


@functools.lru_cache(maxsize=256)
def _adapter(kind: type) -> Callable[[Any, str], Input]:
    if issubclass(kind, Input):
        return lambda data, _: data
    adapter: Callable[[Any, str], Input] = adapter_of(kind).adopt
    return adapter


def adapter_of(kind: type) -> Any:
    known = (
        adapter
        for base in kind.__mro__
        for package, adapter in _ADAPTERS.items()
        if f"{base.__module__}.".startswith(f"{package}.")
    )
    return importlib.import_module(
        f"{__name__}.{next(known, 'arrow' if is_column_or_frame(kind) else 'plain')}"
    )


def is_column_or_frame(kind: type) -> bool:
    return hasattr(kind, "__arrow_c_array__") or hasattr(kind, "__arrow_c_stream__")


def to_numpy(data: Any, name: str = "x", takes_times: bool = False) -> Array:
    """A numeric array, with no copy where `data` is one in CPU memory. Nulls become NaN."""
    if type(data) is not np.ndarray:
        data = adopt(data, name).filled(name)
    if type(data) is not np.ndarray:  # It is lazy, or on a device.
        from nd4jops._inputs import plain

        is_lazy = hasattr(type(data), "__dask_graph__") and hasattr(type(data), "shape")
        data = adopt(data.compute(), name).filled(name) if is_lazy else plain.convert(data, name)
    if not (takes_times and _dtypes.is_time(data.dtype)):
        try:
            _dtypes.require_numeric(data.dtype, name)
        except InvalidTypeError:
            if data.dtype.kind == "O" and (words := advice.for_objects(data, name)):
                raise InvalidTypeError(words) from None
            raise
    array: Array = data
    return array


def needs_gradient(data: Any) -> bool:
    """Whether it is a tensor whose gradient would be lost if its values were merely read."""
    torch = sys.modules.get("torch")
    is_tensor = torch is not None and isinstance(data, torch.Tensor)
    return bool(torch and is_tensor and data.requires_grad and torch.is_grad_enabled())


def is_masked_array(data: Any) -> bool:
    return (masked := sys.modules.get("numpy.ma")) is not None and isinstance(
        data, masked.MaskedArray
    )
