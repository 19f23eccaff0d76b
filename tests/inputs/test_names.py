"""xarray's named dimensions."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from xarray.testing import assert_identical

import nd4jops

X = xr.DataArray(
    [[3.0, np.nan, 4.0], [8.0, -1.0, 2.0]],
    {"city": ["p", "q"], "time": [10, 20, 30], "weekend": ("time", [False, True, True]), "k": 1},
    ("city", "time"),
    "rain",
)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("dim", X.dims)
def test_results_agree_with_xarrays_own(dim, lazy):
    x = X.chunk(1) if lazy else X
    pairs = [
        (nd4jops.argmax(x, dim, nan="skip"), X.argmax(dim)),
        (nd4jops.argminmax(x, dim)[0], X.argmin(dim, skipna=False)),
        (nd4jops.index_reduce(nd4jops.IMax(), x, axis=dim).value, X.max(dim, skipna=False)),
        (nd4jops.cumsum(x, dim, nan="skip"), X.cumsum(dim)),
        (nd4jops.scan(lambda a, b: a * b, x, dim), X.cumprod(dim, skipna=False)),
        (nd4jops.scan_associative(np.add, x, axis=dim), X.cumsum(dim, skipna=False)),
    ]
    for ours, theirs in pairs:
        assert isinstance(ours.data, da.Array) == lazy
        assert_identical(ours.compute(), theirs)


def test_a_data_array_gives_one_whatever_the_axis():
    assert_identical(nd4jops.argmax(X, 1), nd4jops.argmax(X, "time"))
    assert_identical(nd4jops.cumsum(X, -2), nd4jops.cumsum(X, "city"))
    assert_identical(nd4jops.argmax(X, nan="skip"), xr.DataArray(3, {"k": 1}, name="rain"))
    assert_identical(nd4jops.Nd4j.exec(nd4jops.IMax(X, 0)), nd4jops.argmax(X, "city"))
    flat = nd4jops.cumsum(X.chunk(1), nan="skip")
    assert (flat.dims, flat[-1], type(flat.data)) == (("city_time",), 16, da.Array)


def test_each_leaf_keeps_its_own_dimensions():
    steps, sums = xr.DataArray([1.0, 2.0], {"city": X.city.data}), X.fillna(0)
    scanned = nd4jops.scan_associative(lambda a, b: (a[0] * b[0], a[1] + b[1]), (steps, sums))
    assert_identical(scanned[0], steps.cumprod("city"))
    assert_identical(scanned[1], sums.cumsum("city"))
    with pytest.raises(ValueError, match="those that they share first"):
        nd4jops.scan_associative(lambda a, b: a, (steps, sums.T))


def test_several_names_count_in_the_arrays_own_order():
    result = nd4jops.index_reduce(nd4jops.IMax(), X.fillna(0), axis=("time", "city"))
    assert (result.index.dims, int(result.index)) == ((), 3)
    assert X.isel(dict(zip(X.dims, result.coords, strict=True))) == 8


def test_a_dimension_whose_length_changes_loses_its_coordinates():
    kept = nd4jops.argmax(X, "time", keepdims=True)
    grown = nd4jops.cumsum(X, "time", include_initial=True)
    assert (kept.shape, grown.shape) == ((2, 1), (2, 4))
    assert set(kept.coords) == set(grown.coords) == {"city", "k"}


def test_other_operands_are_lined_up_by_name():
    assert nd4jops.argmax(X, "time", where=X.weekend, nan="skip").data.tolist() == [2, 2]
    assert nd4jops.argmax(X, "city", where=X.city == "p").data.tolist() == [0, 0, 0]
    assert nd4jops.argmax(X, "time", where=(X < 4).T).data.tolist() == [0, 2]
    rate, start = (xr.DataArray(values, {"city": X.city.data}) for values in ([0, 1], [5, 7]))
    last = nd4jops.linear_recurrence(rate, X.fillna(0), "time", initial=start).sel(time=30)
    assert last.data.tolist() == [4, 16]


@pytest.mark.parametrize("lazy", [False, True])
def test_where_is_lined_up_by_name_whatever_the_axis(lazy):
    x = xr.DataArray([[1.0, 9.0], [5.0, 2.0]], {"city": ["p", "q"], "time": [1, 2]})
    where = (x.city == "q").chunk() if lazy else x.city == "q"
    assert nd4jops.argmax(x, where=where) == 2
    assert nd4jops.index_reduce(nd4jops.IMax(), x, where=where).index == 2
    assert nd4jops.index_scan(nd4jops.IMax(), x, where=where).index.values.tolist() == [
        [-1, -1],
        [1, 1],
    ]
    assert nd4jops.cummax(x, 0, where=where).index.values.tolist() == [[-1, -1], [1, 1]]
    assert nd4jops.cumsum(x, 0, where=where).values.tolist() == [[0, 0], [5, 2]]
    assert nd4jops.linear_recurrence(1, x, where=where).values.tolist() == [[0, 0], [5, 2]]


def test_a_nullable_column_inside_keeps_its_type():
    x = pd.DataFrame({"id": [2**53, None, 2**53 + 1]}, dtype="Int64").to_xarray().id
    assert nd4jops.argmax(x, nan="skip") == nd4jops.argmax(x, "index", nan="skip") == 2


def test_a_conditions_value_may_be_a_reduction():
    assert nd4jops.first_index(X, nd4jops.Conditions.greaterThan(X.mean())) == 2


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"axis": "day"}, np.exceptions.AxisError, r"no dimension 'day'.*\('city', 'time'\)"),
        ({"axis": ("time", 1)}, ValueError, "repeated"),
        ({"axis": "time", "where": X.weekend[1:]}, ValueError, "other coordinates"),
        ({"axis": "time", "where": xr.DataArray([True], dims="z")}, ValueError, "dimension 'z'"),
    ],
)
def test_mistakes(options, error, words):
    with pytest.raises(error, match=f"^argmax: .*{words}"):
        nd4jops.argmax(X, **options)
