"""Columns and frames: those of pandas, and those of any library that exports Arrow data."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError, warn
from nd4jops._inputs import advice, arrow
from nd4jops._inputs.arrow import Column
from nd4jops._inputs.gapped import Gapped


def read(data: Any, name: str) -> Array | Gapped | None:
    """None if it is no table, or if NumPy should convert it."""
    if isinstance(data, list | tuple):
        return _of_list(data, name)
    # pandas exports Arrow data only by importing PyArrow, and by copying its masks.
    if pandas := sys.modules.get("pandas"):
        if isinstance(data, pandas.DataFrame):
            return _of_pandas_frame(data, name)
        if isinstance(data, pandas.Series | pandas.Index | pandas.api.extensions.ExtensionArray):
            column = _of_pandas_column(data.name if hasattr(data, "name") else None, data)
            if not _is_usable(column):
                raise InvalidTypeError(advice.for_pandas_column(data, name))
            return _as_array(column.values, column.present)
    # An array of NumPy's types, such as xarray's, may export its coordinates beside its values.
    if not arrow.is_exported_by(data) or isinstance(getattr(data, "dtype", None), np.dtype):
        return None
    columns, is_frame = arrow.read(data, name)
    if not is_frame:
        if columns[0].type_name == "128-bit integer":
            raise InvalidTypeError(
                f"{name} has 128-bit integers, which NumPy lacks. Narrow them first, as in "
                f"{name}.cast(int)."
            )
        return _as_array(*columns[0][1:3]) if _is_usable(columns[0]) else None
    # A wrapper of a pandas frame exports its index too, after the columns.
    shape: Any = getattr(data, "shape", ())
    columns = columns[: shape[1]] if len(shape) == 2 else columns
    columns = _with_wide_numbers(columns, data)
    return _of_frame(columns, name, lambda kept, _: f"select({kept})") if columns else None


def _with_wide_numbers(columns: list[Column], frame: Any) -> list[Column]:
    """Beside a column of floats, Polars makes floats of decimals and 128-bit integers."""
    lacking = {column.type_name for column in columns if column.values is None}
    if not lacking or lacking - {"decimal", "128-bit integer"}:
        return columns
    has_floats = any(_is_usable(one) and one.values.dtype.kind == "f" for one in columns)
    if not has_floats or (whole := np.asarray(frame)).dtype.kind != "f":
        return columns
    return [
        column._replace(values=whole[:, k]) if column.values is None else column
        for k, column in enumerate(columns)
    ]


def _of_list(items: Any, name: str) -> Gapped | None:
    """Rows, if some are columns whose nulls NumPy would lose."""
    if not all(hasattr(item, "__len__") for item in items):
        return None
    rows = [
        None if isinstance(item, list | tuple) else read(item, f"{name}[{k}]")
        for k, item in enumerate(items)
    ]
    if not any(isinstance(row, Gapped) for row in rows):
        return None
    columns = []
    for k, row in enumerate(rows):
        if row is None:
            # Whatever is wrong with such a row is worded when NumPy converts the whole list.
            if not _is_flat(items[k]):
                return None
            row = np.asarray(items[k])
        if row.ndim != 1 or len(items[k]) != len(items[0]):
            return None
        values, present = (row.values, row.present) if isinstance(row, Gapped) else (row, None)
        columns.append(Column(k, values, present, str(row.dtype)))
    if len(set(map(_sort_of, columns))) > 1:
        return None
    frame: Any = _of_frame(columns, name, lambda *_: "")
    return Gapped(frame.values.T, frame.present.T, is_null=True)


def _is_flat(row: Any) -> bool:
    if isinstance(row, list | tuple):
        return all(map(np.isscalar, row))
    return type(row) is np.ndarray and row.ndim == 1


def _of_pandas_frame(frame: Any, name: str) -> Array | Gapped:
    kinds = set(frame.dtypes.tolist())
    if len(kinds) <= 1 and all(isinstance(one, np.dtype) and one.kind != "O" for one in kinds):
        return np.asarray(frame)
    columns = [_of_pandas_column(label, column) for label, column in frame.items()]
    return _of_frame(columns, name, lambda _, dropped: f"drop(columns={dropped})")


def _of_pandas_column(label: Any, column: Any) -> Column:
    pandas, dtype, present = sys.modules["pandas"], column.dtype, None
    if isinstance(dtype, np.dtype):
        return Column(label, np.asarray(column), None, str(dtype))
    array, arrays = getattr(column, "array", column), pandas.arrays
    if isinstance(array, arrays.IntegerArray | arrays.FloatingArray | arrays.BooleanArray):
        # Every public way to its values makes a copy.
        values, present = array._data, ~array._mask if array._mask.any() else None
    elif isinstance(dtype, pandas.ArrowDtype):
        columns, is_frame = arrow.read(array.__arrow_array__(), repr(label))
        values, present = (None, None) if is_frame else columns[0][1:3]
    elif isinstance(dtype, pandas.CategoricalDtype) and len(dtype.categories):
        values, present = np.asarray(dtype.categories)[array.codes], array.codes >= 0
    else:  # Times with a zone are kept in UTC.
        values = np.asarray(array, dtype.base if dtype.kind == "M" else None)
    return Column(label, values, present, str(dtype))


def _is_usable(column: Column) -> bool:
    return column.values is not None and _dtypes.kind(column.values.dtype) in "biufcMm"


def _as_array(values: Any, present: Array | None) -> Array | Gapped:
    return values if present is None or present.all() else Gapped(values, present, is_null=True)


def _of_frame(
    columns: list[Column], name: str, narrowing: Callable[[list[Any], list[Any]], str]
) -> Array | Gapped:
    """`narrowing(kept, dropped)` spells the frame's method for leaving out some columns."""
    sorts = [_sort_of(column) for column in columns]
    wanted = next((sort for sort in ("numbers", "M", "m") if sort in sorts), "numbers")
    if odd := [column for column, sort in zip(columns, sorts, strict=True) if sort != wanted]:
        dropped = [column.label for column in odd]
        kept = [column.label for column in columns if column.label not in dropped]
        way_out = f"Leave out the others, as in {name}.{narrowing(kept, dropped)}."
        if not kept:
            way_out = (
                "Pass a column by itself. Or if they all hold numbers, convert them first, as in "
                f"np.asarray({name}).astype(float)."
            )
        raise InvalidTypeError(
            f"the column {odd[0].label!r} of {name} has type {odd[0].type_name}, but the columns "
            f"must be all numbers, all dates or all durations. {way_out}"
        )
    values = _stacked([column.values for column in columns])
    if _dtypes.is_time(values.dtype):
        for column in columns:
            _require_in_range(column, values.dtype, name)
    if values.dtype.kind in "fc":
        for label, own, present, _ in columns:
            if _dtypes.may_round_in_float64(own, present):
                warn(
                    f"the column {label!r} of {name} has integers beyond 2**53, which are rounded "
                    f"to {values.dtype}, the type that its columns share. Pass it by itself."
                )
    if all(column.present is None for column in columns):
        return values
    masks = [True if column.present is None else column.present for column in columns]
    return _as_array(values, _stacked([np.broadcast_to(mask, len(values)) for mask in masks]))


def _require_in_range(column: Column, dtype: DType, name: str) -> None:
    """NumPy lets a time wrap round if it is too far off for a finer unit, as 9999-12-31 can be."""
    label, own, present, _ = column
    if own.dtype == dtype:
        return
    is_changed = (own.astype(dtype).astype(own.dtype) != own) & ~np.isnat(own)
    if is_changed.any(where=True if present is None else present):
        raise InvalidValueError(
            f"the column {label!r} of {name} has times beyond the range of {dtype}, the type that "
            "its columns share. Give them all a coarser unit, or pass it by itself."
        )


def _sort_of(column: Column) -> str | None:
    if not _is_usable(column) or column.values.ndim != 1:
        return None
    return str(column.values.dtype.kind) if _dtypes.is_time(column.values.dtype) else "numbers"


def _stacked(columns: list[Array]) -> Array:
    return columns[0][:, None] if len(columns) == 1 else np.stack(columns).T
