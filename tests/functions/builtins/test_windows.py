import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given, strategies as st

import nd4jops
from nd4jops import Conditions
from nd4jops._functions.running import scan_op
from nd4jops._ops.records import Extremum, Match
from nd4jops._slices import Split
from tests import strategies as draws
from tests.hard_use.support import soak_except
from tests.memory import peak_memory
from tests.strategies import DURATIONS, assert_same

NAN = np.nan
WINDOWS = st.integers(1, 20) | st.integers(120, 400) | st.sampled_from(draws.EDGES)
# Each type and ranking has a kernel to compile. The soak tries them all.
PLAIN = st.builds(Extremum, st.booleans(), st.just(False), st.booleans(), st.booleans())
ANY = st.builds(Extremum, st.booleans(), st.booleans(), st.booleans(), st.booleans())
MATCH = st.builds(Match, st.just(Conditions.greaterThan(1)), st.booleans())
OPS = {"f4": ANY | MATCH, "i8": PLAIN, DURATIONS: PLAIN, "c8": PLAIN, "G": ANY}


@pytest.mark.parametrize("dtype", soak_except(["f4", "i8", DURATIONS, "G"], list(OPS)), ids=str)
@given(st.data())
def test_against_the_plain_loop(dtype, data):
    x = data.draw(draws.arrays(np.dtype(dtype), data.draw(draws.shapes(1500, least_extent=0))))
    call = data.draw(OPS[dtype]), x, None, data.draw(draws.axes(x.ndim)), data.draw(st.booleans())
    flags, window = (data.draw(draws.flags(x)), data.draw(draws.flags(x))), data.draw(WINDOWS)
    expected = scan_op(*call, "reference", Split(), *flags, None, window)
    out = data.draw(st.none() | st.tuples(*map(draws.outs, expected)))
    actual = scan_op(*call, *data.draw(draws.routes(x.size)), *flags, out, window)
    assert_same(actual.index, expected.index)
    assert_same(actual.value, expected.value)


@pytest.mark.parametrize("window", [1, 7, 128, 129, 500, 2999])
@pytest.mark.parametrize("ties", ["first", "last"])
def test_rising_and_falling_data_against_every_window_searched(window, ties):
    steps = np.random.default_rng(window).integers(-1, 2, 6000) + np.repeat([0, 2, -2, -1], 1500)
    x = steps.cumsum().astype("f4")
    windows = np.lib.stride_tricks.sliding_window_view(np.r_[[-np.inf] * (window - 1), x], window)
    expected = nd4jops.argmax(windows, 1, ties=ties) + np.arange(len(x)) - (window - 1)
    op = Extremum(True, last=ties == "last")
    for backend, split in ("reference", Split()), (None, Split()), (None, Split(3, 700)):
        for where in None, True:
            found = scan_op(op, x, None, 0, False, backend, split, where, window=window)
            assert_same(found.index, expected)
            assert_same(found.value, x[expected])


def test_the_other_options():
    x = [9.0, 1, 5, NAN, 2, 2]

    def indices(**options):
        return nd4jops.cummax(x, window=2, **options).index.tolist()

    assert indices() == [0, 0, 2, 3, 3, 4]
    assert indices(nan="skip", ties="last") == [0, 0, 2, 2, 4, 5]
    assert indices(reverse=True) == [0, 2, 3, 3, 5, 5]
    assert indices(resets=np.arange(6) % 3 == 1) == [0, 1, 2, 3, 4, 4]
    assert indices(where=np.arange(6) % 5 == 0) == [0, 0, -1, -1, -1, 5]
    assert nd4jops.cummin(x, window=10**30).index.tolist() == [0, 1, 1, 3, 3, 3]
    assert nd4jops.index_scan(nd4jops.IMin(), x, window=np.int8(1)).index.tolist() == [*range(6)]


@pytest.mark.parametrize("nan", ["propagate", "skip"])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("kind", ["f8", "i8"])
def test_chunks_and_nulls(nan, reverse, kind):
    rng = np.random.default_rng(0)
    values, is_null = rng.integers(0, 999, 1_200_000).astype(kind), rng.random(1_200_000) < 0.001
    whole, filled = pa.array(values, mask=is_null), np.where(is_null, NAN, values)
    column = pa.chunked_array([whole[:70_000], whole[70_000:200_001], whole[200_001:]])
    options = {"window": 300, "nan": nan, "reverse": reverse, "where": values != 5}
    expected = nd4jops.cummax(filled, **options)
    for x in (
        column,
        pl.from_arrow(column, rechunk=False),
        pd.Series(pd.arrays.ArrowExtensionArray(column)),
    ):
        np.testing.assert_array_equal(nd4jops.cummax(x, **options), expected)
    options["where"] = options["where"][:, None]
    found = nd4jops.cummax(pa.table({"a": column, "b": values * 1.0}), 0, **options)
    np.testing.assert_array_equal([part[:, 0] for part in found], expected)


def test_chunks_are_not_joined():
    column = pa.chunked_array([np.zeros(1 << 20)] * 4)
    assert peak_memory(lambda: nd4jops.cummax(column, window=1000)) < 2 * column.nbytes + 8e6


def test_masks_and_names():
    found = nd4jops.cummax(np.ma.array([3.0, 9, 1, 2], mask=[0, 1, 0, 0]), window=2)
    assert found.index.tolist() == [0, None, 2, 3]
    found = nd4jops.cummin(xr.DataArray([[1.0, 2, 3]], dims=("site", "day")), "day", window=2)
    assert (found.value.dims, found.value.values.tolist()) == (("site", "day"), [[1, 1, 2]])


@pytest.mark.parametrize(
    ("window", "error", "words"),
    [
        (0, ValueError, "window is 0. Pass a count of positions"),
        (-3, ValueError, "window is -3"),
        (2.0, TypeError, "window is 2.0. Pass an integer"),
        (True, TypeError, "window is True"),
        ("3D", TypeError, "window is '3D'"),
    ],
)
def test_a_bad_window(window, error, words):
    with pytest.raises(error, match=f"cummax.*{words}"):
        nd4jops.cummax([1.0, 2.0], window=window)


def test_a_users_op_is_refused():
    op = nd4jops.index_op(lambda best, best_index, x, index: index)
    with pytest.raises(ValueError, match="window= takes only built-in ops"):
        nd4jops.index_scan(op, [1.0], window=2)
