import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given, strategies as st

from nd4jops import Nd4jOpsError, top_k
from tests.strategies import assert_same

NAN = np.nan
RULES = st.fixed_dictionaries(
    {
        "largest": st.booleans(),
        "nan": st.sampled_from(["propagate", "skip"]),
        "ties": st.sampled_from(["first", "last"]),
    }
)


@given(st.lists(st.sampled_from([None, 1, 2, 3, NAN]), min_size=1), st.integers(0, 6), RULES)
def test_a_null_counts_as_nan(items, k, rules):
    kind = pa.float64() if NAN in items else pa.int8()
    found = top_k(pa.array(items, kind), k, **rules)
    expected = top_k(np.array(items, float), k, backend="reference", **rules)
    assert_same(found.index, expected.index)
    assert_same(found.value[found.index >= 0].astype(float), expected.value[found.index >= 0])


@given(st.integers(0, 9), RULES)
def test_large_chunks_are_searched_where_they_lie(seed, rules):
    rng = np.random.default_rng(seed)
    x, is_null, where = (
        rng.integers(0, 9999, 60_000) / 1,
        *(rng.random((2, 60_000)) < [[5e-5], [0.9]]),
    )
    parts = zip(np.split(x, 3), np.split(is_null, 3), strict=True)
    column = pa.chunked_array([pa.array(part, mask=mask) for part, mask in parts])
    found = top_k(column, 12, where=where, **rules)
    expected = top_k(np.where(is_null, NAN, x), 12, where=where, **rules)
    assert_same(found.index, expected.index)
    assert_same(found.value, expected.value)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_each_column_of_a_frame_is_ranked_in_its_own_type(frame):
    x = frame({"n": [2**60, 3, 1], "v": [0.5, NAN, 0.25]})
    found = top_k(x, 4, axis=0, nan="skip")
    assert found.index.tolist() == [[0, 0], [1, 2], [2, -1], [-1, -1]]
    assert_same(found.value, [[2**60, 0.5], [3, 0.25], [1, NAN], [NAN, NAN]])
    assert top_k(x, 1).index.tolist() == [[0], [1], [0]]
    x = frame({"n": [2**60 + 1, 3, 1], "v": [0.5, 1.0, 0.25]})
    assert top_k(x, 2, axis=0, largest=False).index.tolist() == [[2, 2], [1, 0]]
    with pytest.raises(Nd4jOpsError, match=r"column 'n'.*rounded"):
        top_k(x, 2, axis=0)


def test_masks_labels_categories_and_zones():
    assert top_k(np.ma.array([1, 9, 5], mask=[0, 1, 0]), 3).index.tolist() == [2, 0, -1]
    x, where = pd.Series([1, 9, 5], list("abc")), pd.Series([True, True, False], list("cab"))
    assert top_k(x, 2, where=where).value.tolist() == [5, 1]
    grades = pd.Series(pd.Categorical([3, 1, 2], [3, 2, 1], ordered=True))
    assert top_k(grades, 2).value.tolist() == [1, 2]
    times = pd.Series(pd.to_datetime(["2020-01-02", None, "2020-01-03"], utc=True))
    assert top_k(times, 2, nan="skip").index.tolist() == [2, 0]


def test_a_data_array_keeps_its_other_coordinates():
    x = xr.DataArray([[1.0, 7, 3], [4, 5, 6]], {"site": ["a", "b"], "time": [10, 20, 30]})
    value, index = top_k(x, 2, "time")
    assert (value.dims, list(value.coords)) == (("site", "time"), ["site"])
    assert x.time[index].values.tolist() == [[20, 30], [30, 20]]
    assert top_k(x, 2, None).value.dims == ("site_time",)


def test_a_column_of_lists_is_ragged_rows():
    x = pl.Series([[1.0, 5.0], [], [2.0, None, 7.0, 4.0], None, [3.0]])
    found = top_k(x, 2, nan="skip")
    assert found.index.tolist() == [[1, 0], [-1, -1], [2, 3], [-1, -1], [0, -1]]
    assert_same(found.value, [[5, 1], [NAN, NAN], [7, 4], [NAN, NAN], [3, NAN]])
    where = pl.Series([[True, False], [], [True, True, False, True], None, [True]])
    assert top_k(x, 2, where=where).index[[0, 2]].tolist() == [[0, -1], [1, 3]]


@pytest.mark.parametrize(
    ("x", "k", "advice"),
    [
        (3.0, 1, r"Pass axis=None\."),
        (pa.array([2**60 + 1, None]), 2, r"drop the nulls first, or convert it to floats\."),
        (pa.array([[1.0], [2.0, 3.0]]), 10**30, r"1\.5 elements on average.*smaller k"),
    ],
)
def test_the_advice_is_one_that_helps(x, k, advice):
    with pytest.raises(Nd4jOpsError, match=advice):
        top_k(x, k, nan="skip")
