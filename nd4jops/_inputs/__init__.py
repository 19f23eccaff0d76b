"""Users' data in CPU memory, as NumPy arrays."""

import sys
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._inputs import advice
from nd4jops._inputs.gapped import Gapped

__all__ = ["Gapped", "is_masked_array", "read", "to_numpy"]

_PLAIN = float, int, list, tuple, np.ndarray, np.generic


def to_numpy(data: Any, name: str = "x", takes_times: bool = False) -> Array:
    """A numeric array, with no copy where `data` is one in CPU memory. Nulls become NaN."""
    if type(data) is not np.ndarray and isinstance(data := read(data, name), Gapped):
        data = data.filled(name)
    if not (takes_times and _dtypes.is_time(data.dtype)):
        try:
            _dtypes.require_numeric(data.dtype, name)
        except InvalidTypeError:
            if data.dtype.kind == "O" and (words := advice.for_objects(data, name)):
                raise InvalidTypeError(words) from None
            raise
    array: Array = data
    return array


def read(data: Any, name: str) -> Array | Gapped:
    """The values in their own type, and which of them are present if the data can say."""
    if isinstance(data, Gapped):
        return data
    if is_masked_array(data):
        present = ~data.mask if data.dtype.names is None and data.mask.any() else None
        return Gapped(np.asarray(data), present, is_null=False)
    # Any row of a list may be a column with nulls.
    has_rows = isinstance(data, list | tuple) and data and not np.isscalar(data[0])
    kinds = set(map(type, data)) if has_rows else {type(data)}
    if all(issubclass(kind, _PLAIN) for kind in kinds):
        return _convert(data, name)
    # NumPy would convert what these hold, and so lose its nulls or its mask.
    if (xarray := sys.modules.get("xarray")) and isinstance(
        data, xarray.DataArray | xarray.Variable
    ):
        return read(data.data, name)
    if hasattr(type(data), "__dask_graph__") and hasattr(type(data), "shape"):
        return read(data.compute(), name)
    from nd4jops._inputs import tables

    return _convert(data, name) if (table := tables.read(data, name)) is None else table


def is_masked_array(data: Any) -> bool:
    return (masked := sys.modules.get("numpy.ma")) is not None and isinstance(
        data, masked.MaskedArray
    )


def _convert(data: Any, name: str) -> Array:
    if isinstance(data, list | tuple) and "numpy.ma" in sys.modules and _nests_masks(data):
        raise InvalidTypeError(
            f"{name} holds arrays with masked elements, which would be read as data. Join them "
            f"first, as in np.ma.stack({name})."
        )
    torch = sys.modules.get("torch")
    try:
        if torch is not None and isinstance(data, torch.Tensor):
            tensor = data.detach().resolve_conj().resolve_neg()
            if tensor.dtype == torch.bfloat16:
                return np.asarray(tensor.view(torch.int16)).view(_dtypes.bfloat16())
            return np.asarray(tensor)
        array = np.asarray(data)
    except ValueError as error:
        if hasattr(type(data), "agg") and (words := advice.for_thing(data, name)):
            raise InvalidTypeError(words) from error
        raise InvalidValueError(f"{name} is not a rectangular array: {error}") from error
    except (TypeError, RuntimeError) as error:
        raise InvalidTypeError(
            advice.for_thing(data, name)
            or f"{name} cannot be read from CPU memory ({error}). "
            "Move it there, or leave backend=None."
        ) from error
    if array.dtype.kind in "OU" and array.ndim == 0 and (words := advice.for_thing(data, name)):
        raise InvalidTypeError(words)
    return array


def _nests_masks(data: Any) -> bool:
    """`np.asarray` would drop them."""
    if not isinstance(data, list | tuple):
        return is_masked_array(data) and bool(np.ma.is_masked(data))
    nested = list, tuple, np.ma.MaskedArray
    return any(issubclass(kind, nested) for kind in set(map(type, data))) and any(
        map(_nests_masks, data)
    )
