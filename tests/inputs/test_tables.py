"""Columns and frames of pandas, Polars and Arrow: nulls, types and names."""

import gc
import itertools
import re
import subprocess
import sys
from datetime import date
from decimal import Decimal
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import scipy.sparse
import xarray as xr
from hypothesis import given, settings, strategies as st

import nd4jops
from nd4jops import Conditions
from nd4jops._functions import pieces
from tests import strategies as draws
from tests.memory import peak_memory
from tests.strategies import assert_same

BIG = 2**53


def in_chunks(array):
    """Cut, and at an offset that is no whole byte of its bitmap."""
    shifted = pa.concat_arrays([pa.nulls(3, array.type), array])[3:]
    return pa.chunked_array([shifted[:5], shifted[:0], shifted[5:]])


def in_runs(array):
    """A slice, so that it may begin inside a run."""
    lead = array[:1]
    return pc.run_end_encode(pa.concat_arrays([lead, array]))[len(lead) :]


COLUMNS = {
    "pandas": lambda array: array.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas, nullable": lambda array: pd.Series(
        array.to_pylist(), dtype=pd.array(np.empty(0, array.type.to_pandas_dtype())).dtype
    ),
    "Polars": pl.from_arrow,
    "Arrow": lambda array: array,
    "Arrow, in chunks": in_chunks,
    "Arrow, with a dictionary": lambda array: array.dictionary_encode(),
    "Arrow, in runs": in_runs,
}
every_library = pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
NANS = st.sampled_from(["propagate", "skip"])


@nd4jops.index_op
def last_nan_or_largest(best, best_index, x, index):
    return index if x != x or x > best else best_index


@st.composite
def calls(draw, shape):
    size = int(np.prod(shape))
    flags = st.lists(st.booleans(), min_size=size, max_size=size)
    flags = st.none() | flags.map(lambda drawn: np.reshape(drawn, shape))
    where, rules = {"where": draw(flags)}, {"nan": draw(NANS)}
    ties = {"ties": draw(st.sampled_from(["first", "last"]))}
    scan = where | {"resets": draw(flags), "reverse": draw(st.booleans())}
    condition = draw(st.sampled_from([Conditions.isNan(), Conditions.notEquals(1)]))
    condition = draw(st.sampled_from([condition, Conditions.greaterThan(0)]))
    choices = [
        *((name, (), where | rules | ties) for name in ("argmax", "argamin", "argminmax")),
        *((name, (condition,), where) for name in ("first_index", "last_index")),
        *((name, (), scan | rules | ties) for name in ("cummax", "cummin")),
        ("cumsum", (), scan | rules | {"exclusive": draw(st.booleans())}),
        *((name, (), scan | rules) for name in ("cumprod", "logcumsumexp")),
        ("index_reduce", nd4jops.IMin(), where),
        ("index_scan", nd4jops.FirstIndex(None, condition), scan),
        ("index_scan", last_nan_or_largest, scan),
        ("linear_recurrence", -1, scan),
    ]
    name, given, options = draw(st.sampled_from(choices))
    function = getattr(nd4jops, name)
    if isinstance(given, tuple):
        return lambda x, **more: function(x, *given, **options, **more)
    return lambda x, **more: function(given, x, **options, **more)


@every_library
@settings(max_examples=settings.default.max_examples * 2)
@given(st.data(), st.sampled_from(["int64", "int8", "float32", "bool"]))
def test_a_null_is_a_nan(column, data, dtype):
    palette = {"bool": [True, False], "float32": [0.0, 1.0, -2.0, np.nan]}.get(dtype, [0, 1, -2])
    values = data.draw(st.lists(st.sampled_from([None, *palette]), min_size=1, max_size=20))
    call, floats = data.draw(calls(len(values))), np.array(values, float)
    actual, expected = call(column(pa.array(values, dtype))), call(floats, backend="reference")
    if isinstance(expected, nd4jops.IndexResult) and None not in values and dtype != "float32":
        expected = np.where(expected.index < 0, actual.value, expected.value), expected.index
    np.testing.assert_allclose(np.array(actual, float), np.array(expected, float), 1e-6, 1e-6)


@settings(max_examples=settings.default.max_examples * 3)
@given(st.data(), st.sampled_from([*(f"{k}{n}" for k in "iu" for n in (1, 2, 4, 8)), "f4", "f8"]))
def test_nulls_in_a_frame_of_any_type_along_any_axis(data, dtype):
    shape = data.draw(st.tuples(st.integers(1, 9), st.integers(1, 3)))
    values = data.draw(draws.arrays(np.dtype(dtype), shape, [0, 1, 2]))
    nulls = data.draw(draws.arrays(np.dtype(bool), shape))
    nulls = nulls | (
        np.arange(nulls.size).reshape(shape) == data.draw(st.integers(0, nulls.size - 1))
    )
    column = data.draw(st.sampled_from(list(COLUMNS.values())))
    columns = {
        str(k): column(pa.array(values[:, k].tolist(), dtype, mask=nulls[:, k].copy()))
        for k in range(shape[1])
    }
    frames = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}
    frame = frames[type(columns["0"]).__module__.partition(".")[0]](columns)
    call, axis = data.draw(calls(shape[1])), data.draw(st.sampled_from([0, 1, None]))
    # The kernels meet masks of every type and layout in tests/functions/builtins.
    actual, expected = (
        np.array(call(x, axis=axis, backend="reference"), float)
        for x in (frame, np.where(nulls, np.nan, values))
    )
    np.testing.assert_allclose(actual, expected, 1e-6, 1e-6)


@every_library
def test_integers_beside_a_null_stay_exact(column):
    x = column(pa.array([BIG, None, BIG + 1]))
    assert (nd4jops.argmax(x, nan="skip"), nd4jops.argmax(x)) == (2, 1)
    assert nd4jops.first_index(x, Conditions.greaterThan(BIG)) == 2
    assert nd4jops.Nd4j.exec(nd4jops.FirstIndex(x, Conditions.greaterThan(BIG))) == 2
    assert_same(nd4jops.cummax(x, nan="skip").value, [BIG, BIG, BIG + 1])
    assert_same(nd4jops.cumsum(column(pa.array([BIG + 1, None, 2])), nan="skip")[-1], BIG + 3)
    assert nd4jops.argmin(column(pa.array([None, True, False])), nan="skip") == 2


@pytest.mark.parametrize(
    "scan",
    [nd4jops.cumsum, lambda x: nd4jops.cummax(x).value, lambda x: nd4jops.linear_recurrence(1, x)],
)
def test_a_scan_that_shows_a_null_is_float64_unless_that_rounds(scan):
    assert_same(scan(pl.Series([3, None, 2])), [3, np.nan, np.nan])
    assert_same(scan(pl.Series([2**60, None])), [2.0**60, np.nan])
    with pytest.raises(ValueError, match="would round integers beyond"):
        scan(pl.Series([BIG + 1, None]))


@pytest.mark.parametrize("scan", [nd4jops.cumsum, lambda x: nd4jops.linear_recurrence(1, x)])
def test_a_sum_beside_a_null_is_never_rounded(scan):
    with pytest.raises(ValueError, match="would round integers beyond"):
        scan(pd.array([BIG, 1, None]))


@pytest.mark.parametrize(
    "x", [[BIG, BIG + 1, np.nan], [[2**63 + 1], [-1]], [np.array([BIG + 1]), [0.5]]]
)
def test_a_list_whose_integers_numpy_would_round_is_refused(x):
    with pytest.raises(ValueError, match="has the integer"):
        nd4jops.argmax(x, nan="skip")
    assert nd4jops.argmax([0.5, 2**60, 1e300, np.nan], nan="skip") == 2


def test_results_agree_with_each_librarys_own():
    values = [None, 4, -1, None, 9, 9, -5, None]
    present = [value is not None for value in values]
    for x in pd.Series(values, dtype="Int64"), pl.Series(values):
        is_pandas = isinstance(x, pd.Series)
        theirs = (x.argmin(), x.argmax()) if is_pandas else (x.arg_min(), x.arg_max())
        assert nd4jops.argminmax(x, nan="skip") == theirs
        for name, ours in (("sum", nd4jops.cumsum), ("prod", nd4jops.cumprod)):
            own = getattr(x, f"cum{'' if is_pandas else '_'}{name}")()
            kept = own.dropna() if is_pandas else own.drop_nulls()
            assert ours(x, nan="skip")[present].tolist() == kept.to_list()


FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])


@FRAMES
def test_frames(frame):
    x = frame({"a": [1, None, 7], "b": [True, False, None], "c": [0.5, 2.5, None]})
    x = x.convert_dtypes() if frame is pd.DataFrame else x
    assert nd4jops.argmax(x, 1, nan="skip").tolist() == [0, 2, 0]
    assert_same(nd4jops.cumsum(x, 0)[:, 2], [0.5, 3, np.nan])


@FRAMES
def test_each_column_keeps_its_type_along_the_rows(frame):
    x = frame({"t": [BIG, BIG + 1], "v": [0.5, 0.7]})
    assert nd4jops.argmax(x, 0).tolist() == nd4jops.Nd4j.argMax(x, 0).tolist() == [1, 1]
    assert nd4jops.first_index(x, Conditions.greaterThan(BIG)) == 2
    for function, axis in (nd4jops.argmax, 1), (nd4jops.cummax, 0), (nd4jops.cumsum, 0):
        with pytest.raises(ValueError, match="the column 't' of x has integers that would be"):
            function(x, axis)
    assert nd4jops.cumsum(x, 0, dtype=float)[1, 1] == 1.2
    with pytest.raises(ValueError, match="the column 'n' of x"):
        nd4jops.cumsum(frame({"n": [BIG, 1], "v": [0.5, 0.7]}), 0)
    days = np.array(["2021", "2020"], "M8[ms]")
    assert nd4jops.argmin(frame({"day": days, "v": [0.5, 0.7]}), 0).tolist() == [1, 0]


@settings(max_examples=settings.default.max_examples * 6)
@given(st.data())
def test_columns_and_chunks_read_where_they_lie_give_the_answer_of_one_array(data):
    length, width = data.draw(st.integers(1, 8)), data.draw(st.integers(1, 3))
    elements = st.sampled_from([0, 1, -2, *[None] * data.draw(st.booleans())])
    columns = {}
    for label in map(str, range(width)):
        kind = data.draw(st.sampled_from(["int64", "float64"]))
        choices = elements | st.just(np.nan) if kind == "float64" else elements
        array = pa.array(data.draw(st.lists(choices, min_size=length, max_size=length)), kind)
        cuts = [0, *sorted(data.draw(st.lists(st.integers(0, length), max_size=3))), length]
        columns[label] = pa.chunked_array([array[a:b] for a, b in itertools.pairwise(cuts)])
    floats = np.array([column.to_pylist() for column in columns.values()], float).T
    x, axis = pa.table(columns), data.draw(st.sampled_from([0, None]))
    if width == 1 and data.draw(st.booleans()):
        x, floats = x["0"], floats[:, 0]
    call = data.draw(calls(floats.shape))
    with mock.patch.multiple(pieces, LEAST_SEARCHED=1, _LEAST_SCANNED=1):
        actual = call(x, axis=axis)
    expected = call(floats, axis=axis, backend="reference")
    if isinstance(expected, nd4jops.IndexResult) and actual.value.dtype.kind == "i":
        expected = np.where(expected.index < 0, 0, expected.value), expected.index
    np.testing.assert_allclose(np.array(actual, float), np.array(expected, float), 1e-6, 1e-6)


@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_carries_on_from_one_long_chunk_to_the_next(reverse):
    rng, cuts = np.random.default_rng(0), [0, 70_001, 800_003, 900_000]
    values, nulls = rng.random(cuts[-1]) ** 40, rng.random(cuts[-1]) < 0.1
    nulls[: cuts[1]] = False
    x = pa.chunked_array(
        pa.array(values[a:b], mask=nulls[a:b]) for a, b in itertools.pairwise(cuts)
    )
    floats, options = np.where(nulls, np.nan, values), {"reverse": reverse, "nan": "skip"}
    sums = nd4jops.cumsum(x, **options)
    np.testing.assert_allclose(sums, nd4jops.cumsum(floats, **options), 1e-12)
    assert (np.diff(sums[::-1] if reverse else sums) >= 0).all()
    assert_same(nd4jops.cumsum(x, threads=1, **options), sums)
    for ours, right in zip(*(nd4jops.cummax(one, **options) for one in (x, floats)), strict=True):
        assert_same(ours, right)
    assert_same(nd4jops.scan_associative(np.add, x), nd4jops.cumsum(floats))


def test_threads_that_take_whole_columns_give_the_same_bits_and_errors():
    values = np.random.default_rng(0).random((2**19, 4))
    x = pl.DataFrame(dict(zip("abcd", values.T, strict=True)))
    assert_same(nd4jops.cumsum(x, 0, threads=2), nd4jops.cumsum(x, 0, threads=1))
    assert_same(nd4jops.cummax(x, 0, threads=2).index, nd4jops.cummax(values, 0).index)
    found = (nd4jops.index_reduce(last_nan_or_largest, one, axis=0) for one in (x, values))
    for ours, right in zip(*found, strict=True):
        assert_same(ours, right)
    with pytest.raises(ValueError, match=r"^cumsum: the column 'c' of x"):
        nd4jops.cumsum(x.with_columns(c=BIG + 1), 0, threads=2)


def test_a_sliced_frame_and_a_stream_of_batches():
    table = pa.table({"a": [9, 1, None, 3], "b": [9, 5, 2, None]})
    reader = pa.RecordBatchReader.from_batches(table.schema, table[1:].to_batches(2))
    for x in table[1:], table.to_struct_array()[1:], reader, pl.from_arrow(table)[1:]:
        assert nd4jops.argmax(x, 0, nan="skip").tolist() == [2, 0]


def test_a_row_that_is_null_has_nulls_in_every_column():
    x = pa.array([{"a": 7}, {"a": -1}, None, {"a": -3}])
    assert nd4jops.argmax(x[1:], 0, nan="skip").tolist() == [0]


def test_lists_of_one_length_are_rows():
    rows = [[0, 0, 0], [BIG, None, BIG + 1], None, [5, 7, 1]]
    x = pa.array(rows, pa.list_(pa.int64(), 3))
    for column in x[1:], pa.chunked_array([x[1:3], x[:0], x[3:]]), pl.from_arrow(x)[1:]:
        assert nd4jops.argmax(column, 1, nan="skip").tolist() == [2, -1, 1]


@pytest.mark.parametrize("other", [list, np.array, pd.Series])
@pytest.mark.parametrize("column", [pl.Series, pa.array, pd.array, lambda x: pd.Index(pd.array(x))])
def test_a_list_of_columns_keeps_their_nulls(column, other):
    x = [other([1, 2, 0]), column([BIG, None, BIG + 1])]
    assert nd4jops.argmax(x, 1, nan="skip").tolist() == [1, 2]
    assert nd4jops.argmax(x[::-1], 1, nan="skip").tolist() == [2, 1]


@pytest.mark.parametrize("other", [5, np.array(5), [1], [1, [2]], np.ones((2, 2))])
def test_a_ragged_list_with_a_column_is_refused(other):
    with pytest.raises(ValueError, match="not a rectangular array"):
        nd4jops.argmax([pl.Series([1, None]), other])


def test_a_wrapped_frames_index_is_no_column():
    class Wrapper:
        """As Narwhals wraps a pandas frame."""

        shape = 2, 2

        def __arrow_c_stream__(self, requested_schema=None):
            return pd.DataFrame([[1, 4], [2, 3], [0, 0]], [70, 5, 9])[:2].__arrow_c_stream__()

    assert nd4jops.argmax(Wrapper(), 1).tolist() == [1, 1]


def test_arrows_extension_types_mean_what_arrow_says():
    flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([1, 0, 2, -1], "int8"))
    assert nd4jops.cumsum(flags).tolist() == [1, 1, 2, 3]
    assert nd4jops.cumsum(pa.table({"ok": flags}), 0)[:, 0].tolist() == [1, 1, 2, 3]
    values = np.arange(48).reshape(2, 2, 3, 4)
    for whole in values, values.transpose(0, 3, 2, 1):
        tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(whole)
        assert_same(nd4jops.cumsum(tensors[1:], 2), tensors.to_numpy_ndarray()[1:].cumsum(2))
    periods = pa.table(pd.DataFrame({"month": pd.period_range("2020", periods=2, freq="M")}))
    for x in periods, periods["month"]:
        with pytest.raises(TypeError, match=r"pandas\.period"):
            nd4jops.argmax(x)


@pytest.mark.parametrize("make", [pd.Series, pd.DataFrame, pa.array, xr.DataArray])
def test_ordered_categories_rank_in_their_declared_order(make):
    x = make(pd.Series(pd.Categorical([3, 1, None, 2], [3, 2, 1], ordered=True)))
    assert nd4jops.argminmax(x, nan="skip") == (0, 1)
    assert nd4jops.index_reduce(nd4jops.IMin(), x, where=np.True_).index == 2
    assert np.ravel(nd4jops.cummax(x, 0, nan="skip").value).tolist() == [3, 1, 1, 1]
    assert_same(np.ravel(nd4jops.cummin(x, 0).value), [3, 3, np.nan, np.nan])
    assert nd4jops.first_index(x, Conditions.equals(2)) == 3
    with pytest.raises(TypeError, match="declared order"):
        nd4jops.first_index(x, Conditions.greaterThan(2))


def test_what_would_lose_an_order_or_a_zone_is_refused():
    ranks = pd.Series(pd.Categorical([3, 1, 2], [3, 2, 1], ordered=True))
    for x in ranks, pd.Series(DAYS.tz_localize("UTC")):
        with pytest.raises(TypeError, match="Cut it first"):
            nd4jops.Nd4j.exec(nd4jops.IMax(x, n=2))
    assert nd4jops.Nd4j.exec(nd4jops.IMax(pl.Series([1, 5, 9]), n=2), backend="reference") == 1
    with pytest.raises(TypeError, match="a list would lose"):
        nd4jops.argmax([ranks, ranks], 1)


def test_ordered_categories_of_text_have_indices_alone():
    sizes = pl.Series(["large", "small", "medium"], dtype=pl.Enum(["small", "medium", "large"]))
    frame = pl.DataFrame({"size": sizes, "n": [1, 2, 3]})
    assert nd4jops.argminmax(sizes) == nd4jops.argminmax(sizes.to_pandas()) == (1, 0)
    assert nd4jops.argmax(frame, 0).tolist() == [0, 2]
    with pytest.raises(TypeError, match="which the column 'n' lacks"):
        nd4jops.argmax(frame, 1)
    with pytest.raises(TypeError, match="can only be ranked"):
        nd4jops.cumsum(sizes)


def test_a_sum_into_integers_names_the_nulls():
    with pytest.raises(TypeError, match=r'x has nulls.*nan="skip"'):
        nd4jops.cumsum(pl.Series([1, None]), dtype="int64")


def test_a_stream_that_fails_gives_its_cause():
    def batches():
        yield pa.record_batch({"a": [1]})
        raise OSError("the disk went away")

    with pytest.raises(ValueError, match="the disk went away"):
        nd4jops.argmax(pa.RecordBatchReader.from_batches(pa.schema({"a": "int64"}), batches()))


def test_categories_and_columns_with_nothing_in_them():
    assert nd4jops.argmax(pd.Categorical([BIG, None, BIG + 1]), nan="skip") == 2
    assert nd4jops.argmax(pl.Series([None, None]), nan="skip") == -1
    assert_same(nd4jops.cumsum(pa.chunked_array([], "int64")), np.empty(0, int))


DAYS = pd.date_range("2020", periods=3)
DECIMALS = [Decimal("1.5"), Decimal("2.5"), Decimal("5")]
TEXT = {"a": [1, 5], "name": ["p", "q"], "day": [date(2020, 1, 1)] * 2, "b": [2.0, 0.0]}


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: scipy.sparse.csr_matrix([[1, 2], [5, 0]]), "a sparse csr_matrix"),
        (lambda: (n for n in (1, 2, 5)), "a generator"),
        (lambda: {"p": [1, 2, 5]}, "a dict"),
        (lambda: xr.Dataset({"p": ("t", [1, 2, 5])}), "a Dataset"),
        (lambda: pl.LazyFrame({"a": [1, 2, 5]}), "a LazyFrame"),
        (lambda: pd.DataFrame(TEXT), "the column 'name'"),
        (lambda: pl.DataFrame(TEXT), "the column 'name' of x has type text"),
        (lambda: pa.table(TEXT), "the column 'name' of x has type text"),
        (lambda: pd.Series(["1", "2", "5"]), "a column of type"),
        (lambda: pd.Series([1, 2, 5], dtype=object), "a column of type object"),
        (lambda: pd.Series([BIG, None, BIG + 1], dtype=object), "a column of type object"),
        (lambda: pd.Series([False, True, True]).shift(), "a column of type object"),
        (lambda: pd.Series(DAYS).dt.date, "a column of type object"),
        (lambda: pd.Series(DAYS).dt.to_period(), "a column of type period"),
        (lambda: pd.Series(DAYS.tz_localize("UTC"), dtype="category"), "type category"),
        (lambda: pd.Series([np.array([1, 2]), np.array([5, 0])]), "holds arrays"),
        (lambda: pd.DataFrame([[1, 2], [5, 0]], dtype=object), "the column 0"),
        (lambda: pl.Series([1, 2, 5], dtype=pl.Int128), "128-bit"),
        (lambda: pl.Series(DECIMALS), "decimal"),
        (lambda: pa.array(DECIMALS), "decimal"),
        (lambda: pd.Series(DECIMALS, dtype=pd.ArrowDtype(pa.decimal128(3, 1))), "decimal"),
        (lambda: pl.DataFrame({"a": DECIMALS}), "the column 'a' of x has type decimal"),
        (lambda: pl.DataFrame({"a": DECIMALS[1:], "b": [0.5, 1]}), "the column 'a'"),
        (lambda: [BIG, pd.NA, BIG + 1], "missing values"),
        (lambda: list(DAYS.date), "objects of type date"),
        (lambda: list(DAYS - DAYS[0]), "objects of type Timedelta"),
        (lambda: pl.col("a"), "an Expr"),
        (lambda: pl.Series(["1", "2", "5"]), "elements of type"),
        (lambda: ["1", "2", "5"], "type <U1"),
        (lambda: np.array([(1, 0), (2, 0), (5, 0)], "i4,i4"), "one field"),
        (lambda: [np.ma.masked_less([1, 2], 2), np.ma.array([5, 0])], "masked elements"),
    ],
)
def test_an_input_that_cannot_be_taken_is_named_and_the_advice_works(make, words):
    with pytest.raises(TypeError, match=words) as caught:
        nd4jops.argmax(make())
    advice = re.search(r".*(?:as in|Pass) (.*[)\]])", str(caught.value))[1]
    names = {"x": make(), "np": np, "pandas": pd, "frame": pl.DataFrame({"a": [1, 2, 5]})}
    assert nd4jops.argmax(eval(advice, names), nan="skip") == 2


@pytest.mark.parametrize("name", ["pandas", "pandas, nullable", "Polars", "Arrow"])
def test_a_column_with_nulls_is_read_in_place(name):
    values = np.arange(2**17)
    x = COLUMNS[name](pa.array(values, mask=values % 3 == 0))
    assert (nd4jops.argmax(x, nan="skip"), nd4jops.argmax(x)) == (2**17 - 1, 0)
    peak = peak_memory(lambda: (nd4jops.argmax(x, nan="skip"), nd4jops.argmax(x)))
    assert peak < values.nbytes / 2


@pytest.mark.parametrize("make", [pa.array, lambda values: pa.chunked_array([values])])
def test_arrows_memory_lives_as_long_as_its_view_and_no_longer(make):
    from nd4jops._inputs import to_numpy

    gc.collect()
    before = pa.total_allocated_bytes()
    view = to_numpy(make(list(range(1000))))
    assert pa.total_allocated_bytes() >= before + view.nbytes
    assert view.sum() == 499_500
    del view
    assert pa.total_allocated_bytes() == before


def test_no_other_library_is_imported():
    script = """
import sys, nd4jops, polars
assert nd4jops.argmax(polars.DataFrame({"a": [1, None]}), nan="skip") == 0
assert not {"pandas", "pyarrow", "xarray", "dask", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_condition_reads_each_column_in_its_own_type_along_any_axis():
    x = pl.DataFrame({"p": np.float32([1, 0.1, 0.1]), "q": [0.1, 0.1, None], "r": [0, 0, 1]})
    tenth, above = nd4jops.Conditions.equals(0.1), nd4jops.Conditions.greaterThan(0.1)
    assert nd4jops.first_index(x, tenth, axis=0).tolist() == [1, 0, -1]
    assert nd4jops.first_index(x, tenth, axis=1).tolist() == [1, 0, 0]
    assert nd4jops.last_index(x, above, axis=1, where=[True, True, False]).tolist() == [0, -1, -1]
    assert nd4jops.first_index(x, nd4jops.Conditions.isNan(), axis=1).tolist() == [-1, -1, 1]
    found = nd4jops.index_scan(nd4jops.LastIndex(None, tenth), x, axis=1)
    assert found.index.tolist() == [[-1, 1, 1], [0, 1, 1], [0, 0, 0]]
    with pytest.raises(nd4jops.Nd4jOpsError):
        nd4jops.first_index(x, nd4jops.Conditions.lessThan(date(2020, 1, 1)), axis=1)
