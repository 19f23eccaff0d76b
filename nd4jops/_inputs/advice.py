"""For an input that is no array of numbers: what it is, and a call that makes one of it."""

import datetime
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from nd4jops._dtypes import Array

_TO_NUMERIC = 'pandas.to_numeric({}, dtype_backend="numpy_nullable")'
# By what `infer_dtype` finds in a column. Plain `to_numeric` would round integers beside a gap.
_FOR_PANDAS = {
    "boolean": '{}.astype("boolean")',
    "decimal": "{}.astype(float)",
    "date": "pandas.to_datetime({})",
    "datetime": "pandas.to_datetime({}, utc=True)",
    "timedelta": "pandas.to_timedelta({})",
    "period": "pandas.PeriodIndex({}).to_timestamp()",
}


def for_thing(data: Any, name: str) -> str | None:
    """For what NumPy takes as a single object."""
    if " " in name:  # It describes a function's result, and so has no place in a call.
        return None
    kind = type(data).__name__
    if isinstance(data, str | os.PathLike):
        what = "text" if isinstance(data, str) else "a path"
        return f"{name} is {what}. Pass numbers; nd4jops.load({name}) reads those in a file."
    if getattr(data, "is_sparse", False) is True or hasattr(data, "todense"):
        method = next(one for one in ("toarray", "todense", "to_dense") if hasattr(data, one))
        return f"{name} is a sparse {kind}. Pass {name}.{method}(), which holds its zeros too."
    if hasattr(type(data), "collect"):
        return f"{name} is a {kind}, which has no values yet. Pass {name}.collect()."
    if kind == "Expr":
        return f"{name} is an Expr, which has no values yet. Pass frame.select({name})[:, 0]."
    if hasattr(type(data), "agg") and not hasattr(type(data), "shape"):
        return f"{name} is a {kind}, which has no values yet. Call the function on each part."
    if isinstance(data, Mapping) and data:
        return f"{name} is a {kind}. Pass one of its values, as in {name}[{next(iter(data))!r}]."
    if isinstance(data, Iterable) and not hasattr(data, "shape"):
        return f"{name} is a {kind}, whose elements have no positions. Pass list({name})."
    return None


def for_objects(array: Array, name: str) -> str | None:
    """For an array of Python objects that `astype(float)` would fail on."""
    if (pandas := sys.modules.get("pandas")) and any(
        item is pandas.NA or item is pandas.NaT for item in array.flat
    ):
        return f"{name} holds pandas' missing values. Convert it first, as in pandas.array({name})."
    first = next((item for item in array.flat if item is not None), None)
    if isinstance(first, np.ndarray | list):
        return f"{name} holds arrays. Join them first, as in np.stack(np.asarray({name}))."
    if isinstance(first, datetime.date | datetime.timedelta):
        code = "M8[us]" if isinstance(first, datetime.date) else "m8[us]"
        return (
            f"{name} holds objects of type {type(first).__name__}. Convert it first, as in "
            f'np.asarray({name}).astype("{code}").'
        )
    return None


def for_pandas_column(column: Any, name: str) -> str:
    what, objects = f"{name} is a column of type {column.dtype}", np.asarray(column)
    found = sys.modules["pandas"].api.types.infer_dtype(objects)
    if found in _FOR_PANDAS:
        return f"{what}. Convert it first, as in {_FOR_PANDAS[found].format(name)}."
    if found == "mixed" and (words := for_objects(objects[:1], name)):
        return words
    dates = f"Text that spells dates needs pandas.to_datetime({name}). " * (found == "string")
    return (
        f"{what}. {dates}If it holds numbers, convert it first, as in {_TO_NUMERIC.format(name)}."
    )
