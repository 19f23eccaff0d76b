"""Where two inputs both have labels or column names, they are lined up by them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import nd4jops

X = pd.Series([1, 5, 9], list("abc"))
FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])


class LargestGap(nd4jops.BaseIndexAccumulation):
    def op(self, x, y):
        return abs(x - y)

    def update(self, accum, accumIdx, x, y, idx):
        return idx if accumIdx < 0 or self.op(x, y) > accum else accumIdx


def largest_gap(x, y):
    return nd4jops.index_reduce(LargestGap(), x, y, backend="reference").value


@pytest.mark.parametrize("make", [pd.Series, xr.DataArray])
def test_every_other_input_follows_its_labels(make):
    def backwards(*values):
        return make(pd.Series(values, list("cba")))

    def listed(result):
        return np.asarray(result).tolist()

    x = make(X)
    assert listed(nd4jops.cumsum(x, resets=backwards(True, False, False))) == [1, 6, 9]
    assert listed(nd4jops.cumsum(x, where=backwards(False, True, True))) == [1, 6, 6]
    assert listed(nd4jops.linear_recurrence(backwards(0, 1, 1), x)) == [1, 6, 9]
    assert largest_gap(x, backwards(9, 5, 1)) == 0
    pairs, add = (x, backwards(9, 5, 1)), lambda a, b: (a[0] + b[0], a[1] + b[1])
    assert listed(nd4jops.scan_associative(add, pairs)[1]) == [1, 6, 15]
    scanned = nd4jops.scan(add, pairs, resets=backwards(True, False, False), backend="reference")
    assert listed(scanned[1]) == [1, 6, 9]


@pytest.mark.parametrize("n", [None, 3])
def test_the_classes_follow_labels_too(n):
    op = LargestGap(X, pd.Series([9, 5, 3], list("cba")), n=n)
    assert nd4jops.Nd4j.exec(op, backend="reference") == 0


@FRAMES
@pytest.mark.parametrize("other", [pd.DataFrame, pl.DataFrame])
def test_columns_are_lined_up_by_name(frame, other):
    x = frame({"p": [1, 2], "q": [10, 20]})
    assert largest_gap(x, other({"q": [10, 20], "p": [1, 2]})) == 0
    start = pd.Series({"q": 100, "p": 0})
    assert nd4jops.linear_recurrence(1, x, initial=start).tolist() == [[1, 110], [3, 130]]
    with pytest.raises(ValueError, match=r"y has other column names than x: only one .* has 'q'"):
        largest_gap(x, other({"p": [1, 2], "r": [10, 20]}))


def test_dimensions_are_lined_up_by_name():
    x = xr.DataArray([[1, 2], [10, 20]], dims=("row", "column"))
    assert largest_gap(x, x.T) == 0
    with pytest.raises(ValueError, match="other lengths"):
        largest_gap(x, x[:1])


@FRAMES
def test_a_column_beside_a_frame_picks_rows(frame):
    x, column = frame({"p": [1, 2], "q": [10, 20]}), lambda *values: frame({"c": list(values)})["c"]
    assert nd4jops.cumsum(x, 0, resets=column(False, True)).tolist() == [[1, 10], [2, 20]]
    assert nd4jops.argmax(x, 0, where=column(True, False)).tolist() == [0, 0]
    assert nd4jops.linear_recurrence(column(0, 2), x).tolist() == [[1, 10], [4, 40]]
    assert largest_gap(x, column(10, 20)) == 18


def test_a_series_that_has_the_column_names_picks_columns():
    frame = pd.DataFrame({"a": [9, 1], "b": [0, 7]})
    assert nd4jops.argmax(frame, 1, where=(frame.sum() < 9)[::-1]).tolist() == [1, 1]


@pytest.mark.parametrize(("labels", "words"), [("abd", "has 'c'"), ("abcc", "repeated")])
def test_other_labels_are_an_error(labels, words):
    with pytest.raises(ValueError, match=f"where has other labels than x.*{words}"):
        nd4jops.argmax(X, where=pd.Series(True, list(labels)))


def test_repeated_labels_must_be_in_the_same_order():
    x = pd.Series([1, 5, 9], list("aab"))
    assert nd4jops.argmax(x, where=x < 9) == 1
    with pytest.raises(ValueError, match="repeated"):
        nd4jops.argmax(x, where=(x < 9)[::-1])


def test_the_levels_of_a_multiindex_go_by_their_names():
    trips = pd.Series([1, 5, 9, 2], pd.MultiIndex.from_product([[0, 1]] * 2, names=["from", "to"]))
    where = (trips == 9).swaplevel().sort_index()
    assert nd4jops.cumsum(trips, where=where).tolist() == [0, 0, 9, 9]


def test_the_names_of_pandas_axes_say_which_is_which():
    trips = xr.DataArray([[1, 2], [10, 20]], {"from": ["p", "q"], "to": ["p", "q"]})
    frame = trips.to_pandas()
    assert largest_gap(trips, frame.T) == largest_gap(frame, trips.T) == 0
    assert largest_gap(frame, frame.T) == 0
    for x in trips, frame:
        for name, sums in ("from", [[0, 0], [10, 20]]), ("to", [[0, 2], [0, 22]]):
            where = pd.Series([True, False], pd.Index(["q", "p"], name=name))
            assert np.asarray(nd4jops.cumsum(x, 0, where=where)).tolist() == sums


@pytest.mark.parametrize("make", [np.array, pl.Series])
def test_the_first_leaf_with_labels_leads(make):
    def add(a, b):
        return a[0] + b[0], a[1] + b[1], a[2] + b[2]

    resets = pd.Series([True, False, False], list("cba"))
    found = nd4jops.scan(add, (make([1, 1, 1]), X, X[::-1]), resets=resets, backend="reference")
    assert [one.tolist() for one in found] == [[1, 2, 1], [1, 6, 9], [1, 6, 9]]


def test_a_variable_is_lined_up_by_its_dimensions():
    x = xr.DataArray([[1, 2], [10, 20]], dims=("row", "column"))
    assert largest_gap(x, x.variable.T) == largest_gap(x.variable, x.T) == 0


def test_intervals_are_labels_like_any_other():
    x = pd.Series([1, 5], pd.IntervalIndex.from_tuples([(0, 2), (1, 3)]))
    assert largest_gap(x, x[::-1]) == 0
    with pytest.raises(ValueError, match="other labels"):
        largest_gap(pd.Series([1, 5], [0.5, 1.5]), pd.Series([1, 5], pd.interval_range(0, 2)))


@FRAMES
def test_a_frame_of_one_column_goes_with_the_rows(frame):
    x = frame({"p": [1, 2, 3], "q": [10, 20, 30]})
    found = nd4jops.linear_recurrence(frame({"decay": [1, 0, 1]}), x)
    assert found.tolist() == [[1, 10], [2, 20], [5, 50]]
    with pytest.raises(ValueError, match="other column names"):  # It might mean p alone.
        nd4jops.linear_recurrence(frame({"p": [1, 0, 1]}), x)
    with pytest.raises(ValueError, match=r"the 3 rows of x. .* np.asarray\(a\)"):
        nd4jops.linear_recurrence(pl.Series([1, 0]), x)
