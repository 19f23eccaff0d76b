"""pandas, which exports Arrow data only by importing PyArrow, and by copying its masks.

Every public way to a nullable column's values copies them, and the public ways to a frame's columns
take ten times as long as a search of a small one. So this reads a few of pandas' private names.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas

from nd4jops._errors import InvalidTypeError
from nd4jops._inputs import advice, plain, tables
from nd4jops._inputs.adopted import Input, Labels
from nd4jops._inputs.tables import Column

_NULLABLE = pandas.arrays.IntegerArray, pandas.arrays.FloatingArray, pandas.arrays.BooleanArray


class _Indexes(Labels):
    def axis_names(self) -> tuple[Hashable, ...]:
        return tuple(index.name for index in self.source.axes)

    def along(self, axis: int) -> Any:
        return self.source.axes[axis] if axis < self.source.ndim else None


def adopt(data: Any, name: str) -> Input:
    if isinstance(data, pandas.Series):
        array, labels = data._values, _Indexes(data)
    elif isinstance(data, pandas.DataFrame):
        return _of_frame(data, name)
    elif isinstance(data, pandas.Index | pandas.api.extensions.ExtensionArray):
        array, labels = getattr(data, "_values", data), None
    else:
        return plain.adopt(data, name)
    if not (column := _column(None, array)).is_usable:
        if isinstance(array.dtype, pandas.ArrowDtype) and column.type_name == "list":
            from nd4jops._inputs import arrow

            return replace(arrow.adopt(array.__arrow_array__(), name), labels=labels)
        raise InvalidTypeError(advice.for_pandas_column(data, name))
    return tables.of_column(column, labels or tables.NO_LABELS)


def categorical(data: Any) -> tuple[Input, int] | None:
    array, found = getattr(data, "_values", data), None
    if isinstance(array, pandas.Categorical):
        found = Input(array.codes), len(array.categories)
    elif isinstance(getattr(array, "dtype", None), pandas.ArrowDtype):
        from nd4jops._inputs import arrow

        found = arrow.categorical(array.__arrow_array__())
    if found and isinstance(data, pandas.Series):
        found[0].labels = _Indexes(data)
    return found


def _of_frame(frame: Any, name: str) -> Input:
    blocks = frame._mgr.blocks
    if len(blocks) <= 1 and all(_is_numpys(block.dtype) for block in blocks):
        return Input(frame.to_numpy(), None, _Indexes(frame))
    columns = list(map(_column, frame.columns.tolist(), frame._iter_column_arrays()))
    return tables.of_frame(columns, name, _without, _Indexes(frame))


def _is_numpys(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind != "O"


def _without(kept: list[Any], odd: list[Column]) -> str:
    return f"drop(columns={[column.label for column in odd]})"


def _column(label: Any, array: Any) -> Column:
    if type(array) is np.ndarray:
        return Column(label, [(array, None)])
    if isinstance(array, _NULLABLE):
        mask = array._mask
        return Column(label, [(array._data, ~mask if len(mask) and mask[mask.argmax()] else None)])
    dtype = array.dtype
    if isinstance(dtype, pandas.ArrowDtype):
        from nd4jops._inputs import arrow

        return arrow.column(label, array.__arrow_array__())
    if isinstance(dtype, pandas.CategoricalDtype) and len(dtype.categories):
        codes = [(array.codes, array.codes >= 0 if array.codes.min(initial=0) < 0 else None)]
        return tables.categorical(label, codes, np.asarray(dtype.categories), bool(dtype.ordered))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return Column(label, [(np.asarray(array, dtype.base), None)], True)
    values = np.asarray(array)
    return Column(
        label, [(values, None)], type_name=None if _is_numpys(values.dtype) else str(dtype)
    )
