"""Dates and durations, with NaT as NaN."""

import datetime
import operator
import re

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st

import nd4jops
from nd4jops import Conditions
from tests.strategies import assert_same

DAYS = np.array(["2020-01-05", "NaT", "1960-03-01", "2020-01-05"], "M8[D]")
MOMENTS = [datetime.datetime(2020, 1, day) if day else None for day in (5, 0, 2, 9)]
RELATIONS = {
    "equals": operator.eq,
    "notEquals": operator.ne,
    "lessThan": operator.lt,
    "greaterThanOrEqual": operator.ge,
}


def test_nat_is_nan():
    assert nd4jops.argmin(DAYS[:2], nan="skip") == 0
    assert nd4jops.argminmax(DAYS) == (DAYS.argmin(), DAYS.argmax()) == (1, 1)
    assert nd4jops.argminmax(DAYS, nan="skip", ties="last") == (2, 3)
    assert_same(nd4jops.cummin(DAYS).value, np.minimum.accumulate(DAYS))
    assert_same(nd4jops.cummax(DAYS[1:], nan="skip").value, np.fmax.accumulate(DAYS[1:]))
    assert_same(nd4jops.index_reduce(nd4jops.IMax(), DAYS, where=False).value, DAYS[1])


def test_durations_sum():
    x = np.array([3, "NaT", -1], "m8[h]")
    assert_same(nd4jops.cumsum(x), np.cumsum(x))
    skipped = nd4jops.cumsum(x, nan="skip", include_initial=True, out=np.empty(4, x.dtype))
    assert_same(skipped, np.array([0, 3, 3, 2], x.dtype))
    assert_same(nd4jops.cumsum(pa.array(x.astype("m8[s]"))), np.cumsum(x.astype("m8[s]")))


@pytest.mark.parametrize("place", [0, 4095, 70_001, 2**19 - 1])
def test_one_nat_in_a_long_sum_of_durations(place):
    x = np.arange(-9, 2**19 - 9).astype("m8[ms]")
    x[place] = "NaT"
    assert_same(nd4jops.cumsum(x), np.cumsum(x))
    assert_same(nd4jops.cumsum(x, reverse=True), np.cumsum(x[::-1])[::-1])
    assert_same(nd4jops.cumsum(x, nan="skip"), np.cumsum(np.where(np.isnat(x), 0, x)))


@pytest.mark.parametrize(
    "x",
    [
        pd.Series(MOMENTS),
        pd.DataFrame({"when": MOMENTS}),
        pl.Series(MOMENTS),
        pl.Series(MOMENTS).dt.date(),
        pa.array(MOMENTS, pa.date64()),
    ],
)
def test_columns_of_dates(x):
    assert nd4jops.argminmax(x, nan="skip") == (2, 3)
    assert nd4jops.first_index(x, Conditions.isNan()) == nd4jops.argmax(x) == 1
    assert nd4jops.last_index(x, Conditions.lessThan(datetime.date(2020, 1, 7))) == 2
    assert np.isnat(nd4jops.cummax(x).value).tolist() == [False, True, True, True]


@given(
    st.sampled_from(["M8[Y]", "M8[D]", "M8[s]", ">M8[s]"]),
    st.sampled_from(["2020-01-05", "2020", "1960-03-01T00:00:00.5", "1960-03-01T00", "NaT"]),
    st.sampled_from(list(RELATIONS)),
)
def test_conditions_compare_as_numpy_does(dtype, value, test):
    x, value = DAYS.astype(dtype), np.datetime64(value)
    found = nd4jops.first_index(x[:, None], getattr(Conditions, test)(value), axis=1)
    assert (found == 0).tolist() == RELATIONS[test](x, value).tolist()


def test_a_conditions_value_may_be_any_kind_of_time():
    x = np.array(["2020-01-01T02", "2020-01-01T04"], "M8[ns]")
    for value in datetime.datetime(2020, 1, 1, 3), pd.Timestamp("2020-01-01T03"):
        assert nd4jops.first_index(x, Conditions.greaterThan(value)) == 1
    assert nd4jops.last_index(x, Conditions.lessThan(np.datetime64("3000"))) == 1
    gaps = x - np.datetime64("2020-01-01T03")
    assert nd4jops.first_index(gaps, Conditions.greaterThan(0)) == 1
    assert nd4jops.last_index(gaps, Conditions.absEquals(datetime.timedelta(hours=1))) == 1


def test_times_too_far_off_for_a_unit_never_wrap_round():
    assert nd4jops.first_index(DAYS - DAYS[0], Conditions.lessThan(datetime.timedelta.max)) == 0
    near, far = np.array(["2020", "NaT"], "M8[ns]"), np.array(["9999-12-31", "NaT"], "M8[s]")
    with pytest.raises(ValueError, match="the column 'end' of x has times beyond"):
        nd4jops.argmax(pd.DataFrame({"start": near, "end": far}), 1)
    frame = pd.DataFrame({"start": near, "end": DAYS[:2].astype("M8[s]")})
    assert nd4jops.argmax(frame, 1, nan="skip").tolist() == [1, -1]


@pytest.mark.parametrize("x", [DAYS, DAYS - DAYS[0], pd.Series(DAYS).dt.tz_localize("Asia/Tokyo")])
def test_the_advice_for_ops_on_numbers_keeps_nat_apart(x):
    with pytest.raises(TypeError, match=r"type (datetime|timedelta)64\[") as caught:
        nd4jops.linear_recurrence(0, x)
    numbers = eval(re.search(r"as in (.*)\.$", str(caught.value))[1], {"x": x, "np": np})
    assert nd4jops.argminmax(numbers, nan="skip") == (2, 0)
    assert np.isnan(numbers[1])


NEW_YORK = pd.Series(pd.date_range("2020-01-01", periods=9, freq="h", tz="America/New_York"))


@pytest.mark.parametrize("make", [pd.Series, pd.DatetimeIndex, pd.DataFrame, pl.Series, pa.array])
def test_times_with_a_zone_meet_only_times_with_one(make):
    naive = datetime.datetime(2020, 1, 1, 6)
    zoned = naive.replace(tzinfo=datetime.UTC)
    for value in zoned, pd.Timestamp(zoned).tz_convert("Asia/Tokyo"):
        assert nd4jops.first_index(make(NEW_YORK), Conditions.greaterThan(value)) == 2
    for value in naive, naive.date(), np.datetime64(naive):
        with pytest.raises(TypeError, match="x has times with a zone"):
            nd4jops.first_index(make(NEW_YORK), Conditions.isNan() | Conditions.lessThan(value))
    with pytest.raises(TypeError, match="x has times with no zone"):
        nd4jops.first_index(make(NEW_YORK.dt.tz_localize(None)), Conditions.lessThan(zoned))


def test_columns_with_and_without_a_zone_are_not_compared():
    frame = pd.DataFrame({"there": NEW_YORK, "local": NEW_YORK.dt.tz_localize(None)[::-1].values})
    assert nd4jops.argmax(frame, 0).tolist() == [8, 0]
    for axis in 1, None:
        with pytest.raises(TypeError, match="the column 'local' of x has times with no zone"):
            nd4jops.argmax(frame, axis)


@pytest.mark.parametrize("make", [np.array, pl.Series, lambda x: da.from_array(x, 3)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_sum_of_durations_that_overflows_is_refused(make, sign):
    x = np.full(8, sign * 40 * 365, "m8[D]").astype("m8[ns]")
    with pytest.raises(ValueError, match=r"beyond the range of timedelta64\[ns\]"):
        np.asarray(nd4jops.cumsum(make(x), reverse=True))
    for options in {"resets": np.arange(8) == 4}, {"where": np.arange(8) < 7}:
        expected = nd4jops.cumsum(x.view(int), **options).view(x.dtype)
        assert_same(np.asarray(nd4jops.cumsum(make(x), **options)), expected)


def test_a_list_of_times_in_several_units_wraps_none():
    far, near = np.datetime64("3000-01-01"), np.datetime64("2020-01-01", "ns")
    for x in [far, near], [[far], [near]], [np.array([far]), np.array([near])]:
        with pytest.raises(ValueError, match=r"beyond the range of datetime64\[ns\]"):
            nd4jops.argmax(x)
    assert nd4jops.argmax([near, DAYS[0], np.datetime64("NaT", "s")], nan="skip") == 1
    assert nd4jops.argmax([np.timedelta64(1, "ns"), np.timedelta64(1, "D"), 0]) == 1
