"""A column of lists gives what each list gives by itself."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st

import nd4jops
from nd4jops import Conditions
from tests.user.ops import LargestGap

NAN = np.nan
PALETTES = {
    pa.float32(): [0.0, -0.0, 1.0, 2.0, -np.inf, NAN],
    pa.int64(): [-(2**63), 2**63 - 1, 2**53, 2**53 + 1, 0],
}
ROWS = [[1.0, 5.0, 5.0], [], None, [NAN, 2.0], [3.0, None]]


@nd4jops.index_op
def largest_at_an_odd_place(best, best_index, x, index):
    return index if index % 2 == 1 and (best_index % 2 == 0 or x > best) else best_index


def draw_column(data, rows, kind):
    """Sliced, in chunks, and with elements hidden under its null lists."""
    make = data.draw(st.sampled_from([pa.list_, pa.large_list]))
    full = pa.array([[None], *[[None] if row is None else row for row in rows], [None]], make(kind))
    is_null = pa.array([False, *[row is None for row in rows], False])
    whole = type(full).from_arrays(full.offsets, full.values, mask=is_null)[1:-1]
    cut = data.draw(st.integers(0, len(rows)))
    column, view = pa.chunked_array([whole[:cut], whole[cut:]]), pa.array(rows, pa.list_view(kind))
    wrap = [lambda: whole, lambda: column, lambda: pl.from_arrow(column, rechunk=False)]
    wrap += [lambda: pd.Series(pd.arrays.ArrowExtensionArray(column))]
    wrap += [
        lambda: view,
        lambda: pd.Series(pd.arrays.ArrowExtensionArray(view)),
        lambda: pa.array(rows, make(kind)),
    ]
    return data.draw(st.sampled_from(wrap))()


@given(st.data(), st.sampled_from(list(PALETTES)), st.booleans())
def test_against_each_list_by_itself(data, kind, has_nulls):
    elements = st.sampled_from(PALETTES[kind] + [None] * has_nulls)
    rows = data.draw(st.lists(st.none() | st.lists(elements, max_size=20), max_size=6))
    x, flags = draw_column(data, rows, kind), [row and [True] * len(row) for row in rows]
    options = {
        "nan": data.draw(st.sampled_from(["propagate", "skip"])),
        "ties": data.draw(st.sampled_from(["first", "last"])),
    }
    where = None
    if data.draw(st.integers(0, 3)) == 0:
        flags = [
            row and [data.draw(st.sampled_from([True, False, None])) for _ in row] for row in rows
        ]
        where = draw_column(data, flags, pa.bool_())
    expected = [
        nd4jops.argminmax(
            pa.array(row, kind), where=pa.array(kept, pa.bool_()), backend="reference", **options
        )
        if row
        else (-1, -1)
        for row, kept in zip(rows, flags, strict=True)
    ]
    backend = data.draw(st.sampled_from([None, None, "reference"]))
    found = nd4jops.argminmax(x, 1, where=where, backend=backend, **options)
    assert list(zip(*found, strict=True)) == expected


def test_values_conditions_and_keepdims():
    x = pa.array(ROWS, pa.list_(pa.float32()))
    found = nd4jops.index_reduce(nd4jops.IAMax(), x, axis=-1)
    np.testing.assert_array_equal(found, [[5, NAN, NAN, NAN, NAN], [1, -1, -1, 0, 1]])
    found = nd4jops.last_index(x, Conditions.greaterThan(1), 1, keepdims=True)
    assert found.tolist() == [[2], [-1], [-1], [1], [0]]
    x = pl.Series([[2**53, 2**53 + 1], [7]])
    assert nd4jops.index_reduce(nd4jops.IMax(), x, axis=1).value.tolist() == [2**53 + 1, 7]
    days = pl.Series([[datetime.date(2020, 1, day) for day in (2, 9, 1)], [None]])
    assert nd4jops.argmax(days, 1, nan="skip").tolist() == [1, -1]


def test_lists_of_no_type():
    for x in pl.Series([[], [None], None]), pa.array([[], [None], None]):
        assert nd4jops.argmax(x, 1, backend="reference").tolist() == [-1, 0, -1]


def test_many_lists_and_a_long_one():
    rng = np.random.default_rng(0)
    offsets = np.r_[0, rng.integers(1, 70, 9000), 150_000].cumsum()
    values = rng.integers(0, 50, offsets[-1]).astype("f4")
    x, rows = pa.LargeListArray.from_arrays(offsets, values), np.split(values, offsets[1:-1])
    assert nd4jops.argmax(x, 1).tolist() == [row.argmax() for row in rows]
    gappy = pa.LargeListArray.from_arrays(offsets, pa.array(values, mask=values == 49))
    found = nd4jops.argmax(gappy, 1, nan="skip", ties="last")
    assert found[-1] == np.flatnonzero(rows[-1] == 48)[-1]
    expected = [2 * row[1::2].argmax() + 1 if len(row) > 1 else 0 for row in rows]
    assert nd4jops.index_reduce(largest_at_an_odd_place, x, axis=1).index.tolist() == expected


def test_a_pairwise_op():
    x, y = (
        pl.Series([[1.0, 5.0], [], [2.0, 2.0, 2.0]]),
        pl.Series([[9.0, 5.0], [], [2.0, 1.0, 7.0]]),
    )
    assert nd4jops.index_reduce(LargestGap(), x, y, axis=1).index.tolist() == [0, -1, 2]


X = pa.array(ROWS)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: nd4jops.argmax(X), "x is a column of lists, which only an index reduction"),
        (lambda: nd4jops.argmax(X, 0), "with axis=1"),
        (lambda: nd4jops.cumsum(X, 1), "x is a column of lists"),
        (lambda: nd4jops.cummax(X, 1, window=2), "x is a column of lists"),
        (lambda: nd4jops.scan(max, X, 1), "is a column of lists"),
        (lambda: nd4jops.scan_associative(np.add, X), "is a column of lists"),
        (lambda: nd4jops.linear_recurrence(0.5, X), "x is a column of lists"),
        (lambda: nd4jops.argmax([X, X], 1), "is a column of lists"),
        (lambda: nd4jops.argmax(X, 1, groups=[0, 1]), "a column of lists.*by group"),
        (lambda: nd4jops.argmax([1], groups=X), "groups has type"),
        (lambda: nd4jops.argmax(np.ones((5, 2)), 1, where=X), "where is a column of lists"),
        (lambda: nd4jops.argmax(X, 1, where=[True] * 5), "and where is not"),
        (lambda: nd4jops.argmax(X, 1, where=pa.array([[True]] * 5)), "lists of other lengths"),
        (lambda: nd4jops.argmax(X, 1, where=X), "where has type float64"),
        (lambda: nd4jops.argmax(X, 1, backend="jvm"), "the back end jvm"),
        (lambda: nd4jops.argmax(pa.array([["a"]]), 1), "lists of the type text"),
        (lambda: nd4jops.argmax(pl.Series([[[]]]), 1), "lists of the type list"),
        (lambda: nd4jops.argmax(pa.array([[[1]]]), 1), "lists of the type list"),
        (lambda: nd4jops.argmax(pa.table({"a": X}), 1), "the column 'a' of x has type list"),
    ],
)
def test_all_else_is_refused_by_name(call, words):
    with pytest.raises(nd4jops.Nd4jOpsError, match=words):
        call()


def test_labels_in_another_order_are_refused():
    x = pd.Series([[1.0], [2.0]], dtype=pd.ArrowDtype(pa.list_(pa.float64())))
    where = pd.Series([[True], [False]], [1, 0], pd.ArrowDtype(pa.list_(pa.bool_())))
    with pytest.raises(ValueError, match="in another order"):
        nd4jops.argmax(x, 1, where=where)
