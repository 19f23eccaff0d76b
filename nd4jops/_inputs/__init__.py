"""Users' data in CPU memory, as NumPy arrays."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._inputs.gapped import Gapped

__all__ = ["Gapped", "is_masked_array", "read", "to_numpy"]


def to_numpy(data: Any, name: str = "x", takes_times: bool = False) -> Array:
    """A numeric array, with no copy where `data` is one in CPU memory. Nulls become NaN."""
    if type(data) is not np.ndarray and isinstance(data := read(data, name), Gapped):
        data = data.filled(name)
    if not (takes_times and _dtypes.is_time(data.dtype)):
        _dtypes.require_numeric(data.dtype, name)
    array: Array = data
    return array


def read(data: Any, name: str) -> Array | Gapped:
    """The values in their own type, and which of them are present if the data can say."""
    if isinstance(data, Gapped):
        return data
    if is_masked_array(data):
        present = ~data.mask if data.dtype.names is None and data.mask.any() else None
        return Gapped(np.asarray(data), present, is_null=False)
    if isinstance(data, list | tuple | np.ndarray | np.generic | int | float):
        return _convert(data, name)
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
        raise InvalidValueError(f"{name} is not a rectangular array: {error}") from error
    except (TypeError, RuntimeError) as error:
        raise InvalidTypeError(
            _what_it_is(data, name)
            or f"{name} cannot be read from CPU memory ({error}). "
            "Move it there, or leave backend=None."
        ) from error
    if array.dtype.kind in "OU" and array.ndim == 0 and (words := _what_it_is(data, name)):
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


def _what_it_is(data: Any, name: str) -> str | None:
    """For things that hold numbers but are no array: their kind, and how to get an array."""
    kind = type(data).__name__
    if isinstance(data, str):
        return f"{name} is text. Pass numbers; nd4jops.load({name}) reads those in a file."
    if getattr(data, "is_sparse", False) is True or hasattr(data, "todense"):
        method = next(one for one in ("toarray", "todense", "to_dense") if hasattr(data, one))
        return f"{name} is a sparse {kind}. Pass {name}.{method}(), which holds its zeros too."
    if hasattr(type(data), "collect"):
        return f"{name} is a {kind}, which has no values yet. Pass {name}.collect()."
    if isinstance(data, Mapping) and data:
        return f"{name} is a {kind}. Pass one of its values, as in {name}[{next(iter(data))!r}]."
    if isinstance(data, Iterable) and not hasattr(data, "shape"):
        return f"{name} is a {kind}, whose elements have no positions. Pass list({name})."
    return None
