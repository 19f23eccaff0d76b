"""Polars. Its own way to a simple column takes a quarter of the time of one through Arrow."""

from typing import Any

import numpy as np
import polars

from nd4jops._inputs import arrow, plain, tables
from nd4jops._inputs.adopted import Input, Labels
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
        return arrow.adopt(data, name, "float")
    if not isinstance(data, polars.DataFrame) or not data.width:
        return plain.adopt(data, name)
    if data.width * data.height <= _MOST_COPIED:
        kinds = {type(dtype).__name__ for dtype in data.dtypes}
        if len(kinds) == 1 and kinds <= _FLOATS:
            return Input(data.to_numpy(), None, _ColumnNames(data))
    return tables.of_frame(list(map(_column, data.get_columns())), name, _mend)


def categorical(data: Any) -> tuple[Input, int] | None:
    """Other columns share a Categorical's own codes, so its values count in sorted order."""
    if not isinstance(getattr(data, "dtype", None), polars.Enum | polars.Categorical):
        return None
    own = data.to_physical()
    if isinstance(data.dtype, polars.Enum):
        codes = own.cast(polars.Int32).fill_null(-1) if own.null_count() else own
        return Input(codes.to_numpy()), len(data.dtype.categories)
    known = data.unique().drop_nulls().sort().to_physical().to_numpy()
    places = np.full(int(known.max(initial=0)) + 2, -1, np.int32)
    places[known] = np.arange(len(known))
    return Input(places[own.cast(polars.UInt32).fill_null(len(places) - 1).to_numpy()]), len(known)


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
