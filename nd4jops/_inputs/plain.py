"""Lists, and whatever else NumPy can convert."""

import sys
from typing import Any

import numpy as np

from nd4jops import _dtypes, _inputs
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._inputs import advice
from nd4jops._inputs.adopted import Input
from nd4jops._inputs.tables import Column, Table

_PLAIN = float, int, list, tuple, np.ndarray, np.generic


def adopt(data: Any, name: str) -> Input:
    has_rows = isinstance(data, list | tuple) and data and not np.isscalar(data[0])
    if has_rows and not all(issubclass(kind, _PLAIN) for kind in set(map(type, data))):
        return _of_columns(data, name) or Input(convert(data, name))
    return Input(convert(data, name))


def convert(data: Any, name: str) -> Array:
    is_list = isinstance(data, list | tuple)
    if is_list and "numpy.ma" in sys.modules and _nests_masks(data):
        raise InvalidTypeError(
            f"{name} holds arrays with masked elements, which would be read as data. Join them "
            f"first, as in np.ma.stack({name})."
        )
    torch = sys.modules.get("torch")
    try:
        if torch is not None and isinstance(data, torch.Tensor):
            from nd4jops._inputs.torch import memory_of

            return memory_of(data)
        array = np.asarray(data)
    except ValueError as error:
        if hasattr(type(data), "agg") and (words := advice.for_thing(data, name)):
            raise InvalidTypeError(words) from error
        raise InvalidValueError(f"{name} is not a rectangular array: {error}") from error
    except (TypeError, RuntimeError, BufferError) as error:
        if is_list:
            raise InvalidTypeError(
                f"{name} holds arrays that NumPy cannot read, such as those that need a gradient. "
                f"Join them in their own library, as in torch.stack({name}) or jnp.stack({name})."
            ) from error
        raise InvalidTypeError(
            advice.for_thing(data, name)
            or f"{name} cannot be read from CPU memory ({error}). "
            "Move it there, or leave backend=None."
        ) from error
    if array.dtype.kind in "OU" and array.ndim == 0 and (words := advice.for_thing(data, name)):
        raise InvalidTypeError(words)
    if is_list and array.dtype.kind in "fc":
        _require_integers_kept(data, array, name)
    if is_list and _dtypes.is_time(array.dtype):
        _require_times_kept(data, array.dtype, name)
    return array


def _require_integers_kept(data: Any, array: Array, name: str) -> None:
    """NumPy makes floats of the integers that stand beside a float."""
    if array.dtype.itemsize < 8 or not np.count_nonzero(is_large := np.abs(array.real) >= 2.0**53):
        return
    for given, kept in zip(np.array(data, object)[is_large], array.real[is_large], strict=True):
        if isinstance(given, int | np.integer) and int(given) != int(kept):
            raise InvalidValueError(
                f"{name} has the integer {given}, which would be rounded to {array.dtype}, the "
                "type that its elements share. Pass only integers, with gaps in a masked array "
                f"or a column. Or accept the rounding, as in np.array({name})."
            )


def _require_times_kept(data: Any, dtype: DType, name: str) -> None:
    """NumPy gives them all the finest unit, and wraps those that are beyond its range."""
    for item in data:
        if isinstance(item, list | tuple):
            _require_times_kept(item, dtype, name)
        elif getattr(item, "dtype", None) != dtype and not _dtypes.can_hold(
            dtype, np.asarray(item)
        ):
            raise InvalidValueError(
                f"{name} has times beyond the range of {dtype}, the type that its elements share. "
                "Give them all a coarser unit."
            )


def _nests_masks(data: Any) -> bool:
    """`np.asarray` would drop them."""
    if not isinstance(data, list | tuple):
        return _inputs.is_masked_array(data) and bool(np.ma.is_masked(data))
    nested = list, tuple, np.ma.MaskedArray
    return any(issubclass(kind, nested) for kind in set(map(type, data))) and any(
        map(_nests_masks, data)
    )


def _of_columns(items: Any, name: str) -> Input | None:
    """Rows, if some are columns whose nulls NumPy would lose.

    Whatever is wrong with a row is worded when NumPy converts the whole list.
    """
    if not all(hasattr(item, "__len__") and not _inputs.needs_gradient(item) for item in items):
        return None
    if any(isinstance(item, list | tuple) and not all(map(np.isscalar, item)) for item in items):
        return None
    rows = [_inputs.adopt(item, f"{name}[{k}]") for k, item in enumerate(items)]
    if any(row.has_declared_order for row in rows):
        raise InvalidTypeError(
            f"{name} holds ordered categories, whose order a list would lose. Pass them as a frame."
        )
    rows = [row.joined(name) for row in rows]
    if any(row.is_masked or type(row.values) is not np.ndarray for row in rows):
        return None
    columns = [Column(k, [(row.values, row.present)], row.is_zoned) for k, row in enumerate(rows)]
    if len({(row.shape, column.sort) for row, column in zip(rows, columns, strict=True)}) > 1:
        return None
    if columns[0].sort is None:
        return None
    frame = Table(columns, is_frame=True).joined(name)
    present = None if frame.present is None else frame.present.T
    return Input(frame.values.T, present, is_zoned=frame.is_zoned)
