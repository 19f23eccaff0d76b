"""Polars. Its own view of a simple column takes a quarter of the time of one through Arrow."""

from typing import Any

import polars

from nd4jops._inputs import arrow, plain, tables
from nd4jops._inputs.adopted import Input
from nd4jops._inputs.tables import Column

_VIEWABLE = {
    "Float32",
    "Float64",
    *(f"{u}Int{bits}" for u in ("", "U") for bits in (8, 16, 32, 64)),
}


def adopt(data: Any, name: str) -> Input:
    if isinstance(data, polars.Series):
        if _is_simple(data):
            return Input(data.to_numpy(), None, tables.NO_LABELS)
        return arrow.adopt(data, name, "float")
    if not isinstance(data, polars.DataFrame) or not data.width:
        return plain.adopt(data, name)
    columns = [
        Column(one.name, [(one.to_numpy(), None)])
        if _is_simple(one)
        else arrow.column(one.name, one)
        for one in data.get_columns()
    ]
    return tables.of_frame(columns, name, _mend)


def _is_simple(series: Any) -> bool:
    kind = type(series.dtype).__name__
    return kind in _VIEWABLE and not series.null_count() and series.n_chunks() == 1


def _mend(kept: list[Any], odd: list[Column]) -> str:
    if all(column.type_name in arrow.WIDE_NUMBERS for column in odd):
        return f"cast({{{', '.join(f'{column.label!r}: float' for column in odd)}}})"
    return f"select({kept})"
