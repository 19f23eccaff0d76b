"""Every kind of input and of codes, and what is refused."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import nd4jops
from nd4jops._backends.base import Backend
from nd4jops._errors import InvalidTypeError, InvalidValueError, Nd4jOpsError, UnsupportedError
from tests.strategies import assert_same
from tests.user import ops

X = np.array([3.0, 1.0, 4.0, 1.0, 5.0, 9.0])
CODES = np.array([1, 0, 1, -1, 2, 0])
NAMES = ["b", "a", "b", None, "c", "a"]
WITH_NULL = [1, 0, 1, None, 2, 0]
WINNERS, SUMS = [5, 2, 4], [3.0, 1.0, 7.0, 0.0, 5.0, 10.0]


def dictionary(codes, names):
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.uint8()), names)


def polars_beside_another_column():
    other = pl.Series(["z", "c", "y"], dtype=pl.Categorical)
    return pl.concat([other, pl.Series(NAMES, dtype=pl.Categorical)])[3:]


GROUPS = {
    "list": CODES.tolist,
    "masked": lambda: np.ma.masked_array(CODES.astype("u8"), CODES < 0),
    "pandas nullable": lambda: pd.Series(WITH_NULL, dtype="UInt8"),
    "pandas category": lambda: pd.Series(NAMES, dtype="category"),
    "pandas category of numbers": lambda: pd.Categorical([50, 7, 50, None, 900, 7]),
    "pandas index": lambda: pd.CategoricalIndex(NAMES),
    "pandas Arrow": lambda: pd.Series(
        pd.arrays.ArrowExtensionArray(dictionary(WITH_NULL, list("abc")))
    ),
    "polars integers": lambda: pl.Series(WITH_NULL),
    "polars Enum": lambda: pl.Series(NAMES, dtype=pl.Enum(list("abc"))),
    "polars Categorical": polars_beside_another_column,
    "arrow integers": lambda: pa.chunked_array([WITH_NULL[:2], WITH_NULL[2:]]),
    "arrow slice": lambda: dictionary([2, *WITH_NULL], list("abc"))[1:],
    "arrow dictionaries": lambda: pa.chunked_array(
        [dictionary([1, 0], list("ab")), dictionary([2, 1, 0, 3], ["c", None, "b", "a"])]
    ),
    "xarray": lambda: xr.DataArray(CODES),
    "dask": lambda: da.from_array(CODES, 4),
}


@pytest.mark.parametrize("kind", GROUPS)
def test_every_kind_of_codes(kind):
    assert np.asarray(nd4jops.argmax(X, groups=GROUPS[kind]())).tolist() == WINNERS
    assert np.asarray(nd4jops.cumsum(X, groups=GROUPS[kind]())).tolist() == SUMS


def test_unused_categories_are_empty_groups():
    for groups in (
        pd.Categorical(NAMES, list("cxaby")),
        pl.Series(NAMES, dtype=pl.Enum(list("cxaby"))),
    ):
        assert nd4jops.argmax(X, groups=groups).tolist() == [4, -1, 5, 2, -1]
    assert nd4jops.argmax([], groups=pd.Categorical([], ["a"])).tolist() == [-1]
    assert nd4jops.argmax([], groups=[]).tolist() == []


def test_codes_are_lined_up_by_labels():
    x, groups = pd.Series(X, list("uvwxyz")), pd.Series(NAMES, list("uvwxyz"), "category")[::-1]
    assert nd4jops.argmax(x, groups=groups).tolist() == WINNERS
    assert nd4jops.scan(ops.add, x, groups=groups, identity=0).tolist() == SUMS
    frame = pd.DataFrame({"p": x, "q": -x})
    assert nd4jops.argmax(frame, 0, groups=groups).T.tolist() == [WINNERS, [1, 0, 4]]
    assert nd4jops.argmax(frame, groups=groups).tolist() == [10, 4, 8]
    assert nd4jops.argmax(frame.T, 1, groups=groups).tolist() == [WINNERS, [1, 0, 4]]
    with pytest.raises(InvalidValueError, match="groups has other labels"):
        nd4jops.cumsum(x, groups=groups.reset_index(drop=True))


def test_a_data_array_loses_the_coordinates_of_its_grouped_dimension():
    x = xr.DataArray([X, -X], {"site": ["n", "s"], "t": range(6)})
    groups = xr.DataArray(CODES, {"t": range(6)})[::-1]
    found = nd4jops.argmax(x, "t", groups=groups)
    xr.testing.assert_equal(found, xr.DataArray([WINNERS, [1, 0, 4]], {"site": ["n", "s"]}, x.dims))
    assert nd4jops.cumsum(x, "t", groups=groups).sel(site="n", t=5) == 10
    assert nd4jops.argmax(x, groups=(x > 0).astype(int).T).values.tolist() == [7, 5]


def test_each_column_of_a_frame_keeps_its_type():
    frame = pl.DataFrame({"id": 2**60 + X.astype(int), "x": [3.0, None, 4.0, 1.0, 5.0, 9.0]})
    assert nd4jops.argmax(frame, 0, groups=CODES).T.tolist() == [WINNERS, [1, 2, 4]]
    least, most = nd4jops.argminmax(frame, 0, groups=CODES, nan="skip")
    assert (least.T.tolist(), most.T.tolist()) == ([[1, 0, 4], [5, 0, 4]], [WINNERS] * 2)
    small = frame.with_columns(id=X.astype(int))
    assert nd4jops.cumsum(small, 0, groups=CODES, nan="skip")[:, 0].tolist() == SUMS


def test_nulls_masks_and_dates():
    column = pa.chunked_array([[3, None], [4, 1, 5, 9]])
    assert nd4jops.argmax(column, groups=CODES).tolist() == [1, 2, 4]
    assert nd4jops.argmin(column, groups=CODES, nan="skip").tolist() == [5, 0, 4]
    assert_same(nd4jops.cumsum(column, groups=CODES), [3, np.nan, 7, 0, 5, np.nan])
    assert nd4jops.cummax(column, groups=CODES).index.tolist() == [0, 1, 2, -1, 4, 1]
    masked = np.ma.masked_equal(X, 4)
    assert nd4jops.argmax(masked, groups=CODES).tolist() == [5, 0, 4]
    assert nd4jops.cumsum(masked, groups=CODES).tolist() == [3, 1, None, 0, 5, 10]
    dates = X.astype(int).astype("M8[D]")
    assert_same(nd4jops.index_reduce(nd4jops.IMax(), dates, groups=CODES).value, dates[WINNERS])
    durations = np.array([2**62] * 3, "m8[ns]")
    assert_same(nd4jops.cumsum(durations, groups=[0, 1, 2]), durations)
    with pytest.raises(InvalidValueError, match="beyond the range"):
        nd4jops.cumsum(durations, groups=[0, 0, 0])


def test_a_result_may_overwrite_the_codes():
    x = np.array([CODES, CODES[::-1]])
    expected = nd4jops.cumsum(x, 1, groups=CODES, exclusive=True)
    assert_same(nd4jops.cumsum(x, 1, groups=x[0], exclusive=True, out=x), expected)


def test_dask_stays_lazy():
    def refuse(*arguments, **keywords):
        raise AssertionError("it was computed")

    x, codes = da.from_array(X, 2), da.from_array(CODES, 3)
    with dask.config.set(scheduler=refuse):
        found = nd4jops.argmax(x, groups=CODES), nd4jops.cumsum(x, groups=codes)
    assert [one.shape for one in found] == [(3,), (6,)]
    assert [one.tolist() for one in dask.compute(*found)] == [WINNERS, SUMS]


def test_a_users_failure_is_explained():
    stray = nd4jops.index_op(lambda best, best_idx, x, idx: 77 if x == 9 else idx)
    with pytest.raises(InvalidValueError, match=r"\(1.0, 1, 9.0, 5\).*returned 77"):
        nd4jops.index_reduce(stray, X, groups=CODES)

    def bounded_sum(total, x):
        if total + x >= 10:
            raise OverflowError
        return total + x

    with pytest.raises(Nd4jOpsError, match=r"\(1.0, 9.0\)"):
        nd4jops.scan(bounded_sum, X, groups=CODES)


@pytest.mark.parametrize(
    "groups", [X, X > 2, list("abcabc"), pd.Series(list("abcabc")), pl.Series(list("abcabc"))]
)
def test_codes_that_are_not_integers_are_refused_with_a_call_that_makes_them(groups):
    with pytest.raises(InvalidTypeError, match=r"np\.unique\(groups, return_inverse=True\)"):
        nd4jops.argmax(X, groups=groups)
    assert len(nd4jops.argmax(X, groups=np.unique(groups, return_inverse=True)[1])) > 1


@pytest.mark.parametrize("length", [3, 100_000])
@pytest.mark.parametrize("code", [np.int64(10**9), np.int64(2**63 - 1), np.uint64(2**64 - 1)])
def test_a_code_whose_table_would_dwarf_the_input_is_refused(length, code):
    codes = np.zeros(length, code.dtype)
    codes[1] = code
    for function in nd4jops.argmax, nd4jops.cumsum:
        with pytest.raises(InvalidValueError, match=f"the code {code}.*np.unique"):
            function(np.zeros(length), groups=codes)


def test_other_refusals():
    with pytest.raises(InvalidTypeError, match="groups is a Dask Series"):
        nd4jops.cumsum(X, groups=dd.from_pandas(pd.Series(CODES)))
    with pytest.raises(InvalidValueError, match=r"groups has shape \(5,\), but x has 6 positions"):
        nd4jops.cumsum(X, groups=CODES[1:])
    with pytest.raises(InvalidValueError, match="include_initial does not go with groups"):
        nd4jops.cumsum(X, groups=CODES, include_initial=True)
    with pytest.raises(UnsupportedError, match="window= does not go with groups="):
        nd4jops.cummax(X, groups=CODES, window=2)
    with pytest.raises(UnsupportedError, match="with groups="):
        nd4jops.argmax(X, groups=CODES, backend=type("Other", (Backend,), {"name": "other"})())


@pytest.mark.parametrize("length", [0, 40, 100_000])
def test_a_polars_categorical_lists_its_own_values_in_sorted_order(length):
    rng = np.random.default_rng(0)
    shared = pl.Series(["q", "unused", "c", None, "m", "a"], dtype=pl.Categorical)
    groups, x = shared.gather(rng.choice([0, 2, 3, 4, 5], length)), rng.random((2, length))
    names = groups.cast(str).fill_null("").to_numpy()
    expected = [np.where(names == name, x, -1).argmax(1) for name in "acmq" * bool(length)]
    assert nd4jops.argmax(x.T, 0, groups=groups).tolist() == np.array(expected).tolist()
    assert (
        nd4jops.argmax(da.from_array(x), 1, groups=groups).compute().T.tolist()
        == np.array(expected).tolist()
    )


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        ([([0, 1, 2, 0], ["a", None, "b"])], [0, -1, 2]),
        ([([0, 2], ["a", "a", "b"]), ([0, 1], ["c", "b"])], [0, -1, 3, 2]),
        ([([0, 1], [1.0, np.nan])] * 2, [2, 3]),
    ],
)
def test_an_item_of_a_dictionary_keeps_its_place(chunks, expected):
    groups = pa.chunked_array([dictionary(*chunk) for chunk in chunks])
    assert nd4jops.argmax([3.0, 1.0, 4.0, 2.0], groups=groups).tolist() == expected


def test_xarray_cannot_hold_an_unknown_count_of_groups():
    x, lazy = xr.DataArray(da.from_array(X, 3)), xr.DataArray(da.from_array(CODES, 4))
    with pytest.raises(ValueError, match=r"groups\.compute\(\)"):
        nd4jops.argmax(x, groups=lazy)
    assert nd4jops.argmax(x, groups=lazy.compute()).values.tolist() == WINNERS


@pytest.mark.parametrize(
    "scan",
    [
        lambda x, groups: nd4jops.cumsum(x, groups=groups, out=x),
        lambda x, groups: nd4jops.linear_recurrence(0.5, x, groups=groups, out=x),
        lambda x, groups: nd4jops.cummax(x, groups=groups, out=(x, np.empty(len(x), "i8"))),
    ],
)
def test_a_late_code_that_is_refused_leaves_out_as_it_was(scan):
    x, codes = np.arange(70_001.0) % 7, np.zeros(70_001, "i8")
    codes[-2] = 10**12
    with pytest.raises(ValueError, match="dwarf"):
        scan(x, codes)
    assert (x == np.arange(70_001) % 7).all()
