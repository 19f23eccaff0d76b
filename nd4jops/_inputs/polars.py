"""Polars. Its own way to a simple column takes a quarter of the time of one through Arrow."""

from typing import Any

import polars

from nd4jops._inputs import arrow, plain, tables
from nd4jops._inputs.adopted import Input, Labels
from nd4jops._inputs.codes import Codes
from nd4jops._inputs.tables import Column

_FLOATS = {"Float32", "Float64"}
_NUMBERS = _FLOATS | {f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)}
# Polars copies this many elements in less time than it takes to read their chunks and nulls.
_MOST_COPIED = 1 << 13


class _ColumnNames(Labels):
    def along(self, axis: int) -> Any:
        return self.source.columns if axis else None


def adopt(data: Any, name: str) -> Input:
    if isinstance(data, polars.Series):
        if _is_simple(data):
            return Input(data.to_numpy(), None, tables.NO_LABELS)
        if data.dtype == polars.List(polars.Null):  # Its export has a buffer that Arrow forbids.
            data = data.cast(polars.List(polars.Float64))
        return arrow.adopt(data, name, "float")
    if not isinstance(data, polars.DataFrame) or not data.width:
        return plain.adopt(data, name)
    if data.width * data.height <= _MOST_COPIED:
        kinds = {type(dtype).__name__ for dtype in data.dtypes}
        if len(kinds) == 1 and kinds <= _FLOATS:
            return Input(data.to_numpy(), None, _ColumnNames(data))
    return tables.of_frame(list(map(_column, data.get_columns())), name, _mend)


def categorical(data: Any) -> Codes | None:
    """Other columns share a Categorical's own codes, so its values count in sorted order."""
    if not isinstance(getattr(data, "dtype", None), polars.Enum | polars.Categorical):
        return None
    own, is_enum = data.to_physical(), isinstance(data.dtype, polars.Enum)
    if not is_enum and (own.max() or 0) > len(own) // 8:  # Most rows of a table would be unused.
        own = own.rank("dense") - 1
    codes = Input((own.cast(polars.Int32).fill_null(-1) if own.null_count() else own).to_numpy())
    if is_enum:
        return Codes(codes, len(data.dtype.categories))
    return Codes(codes, (own.max() or 0) + 1, lambda rows: data[rows].arg_sort().to_numpy())


def _column(series: Any) -> Column:
    if _is_simple(series):
        return Column(series.name, [(series.to_numpy(), None)])
    return arrow.column(series.name, series)


def _is_simple(series: Any) -> bool:
    """Whether `to_numpy` loses nothing, and is a view or else a small copy."""
    kind, has_nulls = type(series.dtype).__name__, series.null_count() > 0
    if kind not in (_FLOATS if has_nulls else _NUMBERS):
        return False
    return bool((not has_nulls and series.n_chunks() == 1) or series.len() <= _MOST_COPIED)


def _mend(kept: list[Any], odd: list[Column]) -> str:
    if all(column.type_name in arrow.WIDE_NUMBERS for column in odd):
        return f"cast({{{', '.join(f'{column.label!r}: float' for column in odd)}}})"
    return f"select({kept})"
