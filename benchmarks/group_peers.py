"""What users write today for a search or a sum by group."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

import nd4jops


@nd4jops.index_op(op=lambda x: abs(x - 0.5))
def closest_to_half(best: float, best_idx: int, x: float, idx: int) -> int:
    return idx if abs(x - 0.5) < best else best_idx


@numba.njit
def _argmax(x: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray:
    best, index = np.full(count, -np.inf, x.dtype), np.full(count, -1)
    for i in range(len(x)):
        if x[i] > best[codes[i]]:
            best[codes[i]], index[codes[i]] = x[i], i
    return index


@numba.njit
def _closest(x: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray:
    best, index = np.full(count, np.inf), np.full(count, -1)
    for i in range(len(x)):
        distance = abs(x[i] - 0.5)
        if distance < best[codes[i]]:
            best[codes[i]], index[codes[i]] = distance, i
    return index


@numba.njit
def _cumsum(x: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray:
    totals, sums = np.zeros(count), np.empty_like(x)
    for i in range(len(x)):
        totals[codes[i]] += x[i]
        sums[i] = totals[codes[i]]
    return sums


@numba.njit
def argmax_of_rows(x: np.ndarray, codes: np.ndarray, count: int) -> np.ndarray:
    best, index = np.empty(count, x.dtype), np.full((len(x), count), -1)
    for r in range(len(x)):
        best[:] = -np.inf
        for i in range(len(codes)):
            if x[r, i] > best[codes[i]]:
                best[codes[i]], index[r, codes[i]] = x[r, i], i
    return index


#: Each is told the count of groups, which we have to find.
LOOPS = {"argmax": _argmax, "a user's op": _closest, "cumsum": _cumsum}


def libraries(
    op: str, x: np.ndarray, codes: np.ndarray, count: int
) -> dict[str, Callable[[], Any]]:
    """On categories, which are made beforehand."""
    import pandas as pd
    import polars as pl

    names, value = np.arange(count).astype(str), pl.col("x")
    frame = pl.DataFrame({"x": x, "g": pl.Series(names, dtype=pl.Enum(names)).gather(codes)})
    series, categories = pd.Series(x), pd.Categorical.from_codes(codes, range(count))
    if op == "cumsum":
        return {
            "pandas": lambda: series.groupby(categories, observed=False).cumsum(),
            "Polars": lambda: frame.select(value.cum_sum().over("g"))["x"],
        }

    def in_pandas() -> Any:
        keys = series if op == "argmax" else -(series.astype(float) - 0.5).abs()
        return keys.groupby(categories, observed=True).idxmax()

    def in_polars() -> Any:
        key = value if op == "argmax" else -(value.cast(float) - 0.5).abs()
        return numbered.group_by("g").agg(pl.col("index").get(key.arg_max())).sort("g")["index"]

    numbered = frame.with_row_index()
    return {"pandas": in_pandas, "Polars": in_polars}
