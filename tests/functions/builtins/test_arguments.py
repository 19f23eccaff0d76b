"""Kinds of input, options, and the error for each kind of mistake."""

import itertools
import operator
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import nd4jops
from nd4jops import Conditions
from tests import strategies as draws
from tests.strategies import BFLOAT16, assert_same

X = np.array([[3.0, -9.0, 4.0], [8.0, 1.0, 8.0]])
POSITIVE = Conditions.greaterThan(0)


@given(st.data(), st.sampled_from(["f4", "i1", "?"]))
def test_defaults_are_numpys(data, dtype):
    """These calls take the short paths for small arrays, which the options would bypass."""
    x = data.draw(draws.arrays(np.dtype(dtype)))
    axis = data.draw(st.sampled_from([None, *range(-x.ndim, x.ndim)]))
    for ours, numpys in ((nd4jops.argmax, np.argmax), (nd4jops.argmin, np.argmin)):
        assert type(ours(x, axis)) is type(numpys(x, axis))
        assert_same(ours(x, axis), numpys(x, axis))
        assert_same(ours(x, axis, keepdims=True), numpys(x, axis, keepdims=True))
    assert_same(nd4jops.argminmax(x, axis), (np.argmin(x, axis), np.argmax(x, axis)))


@pytest.mark.parametrize(
    "shape", [(3_000_000,), (1500, 2100), (800_000, 4), (3, 1_000_000), (40, 30, 2600)]
)
@pytest.mark.parametrize("order", ["C", "F"])
def test_arrays_large_enough_to_split_by_themselves(shape, order):
    x = np.random.default_rng(0).integers(-40_000, 40_000, shape).astype("f4", order)
    rare = Conditions.greaterThan(39_990)
    for axis in (None, 0, -1):
        assert_same(nd4jops.argminmax(x, axis, threads=2), (np.argmin(x, axis), np.argmax(x, axis)))
        first = np.where((x > 39_990).any(axis), (x > 39_990).argmax(axis), -1)
        assert_same(nd4jops.first_index(x, rare, axis, threads=2), first)
        assert_same(nd4jops.cumsum(x, axis, threads=2), np.cumsum(x, axis, float).astype("f4"))
    assert_same(nd4jops.cummax(x, 0, threads=2).value, np.maximum.accumulate(x))


@pytest.mark.parametrize(
    "x",
    [
        X.tolist(),
        pd.DataFrame(X),
        pd.DataFrame(X).convert_dtypes(),
        np.ma.masked_array(X),
        memoryview(X),
    ],
    ids=lambda x: type(x).__name__,
)
def test_array_likes(x):
    assert nd4jops.argamax(x, axis=1).tolist() == [1, 0]
    assert nd4jops.cumsum(x, axis=0).tolist() == [[3, -9, 4], [11, -8, 12]]


def test_a_series_counts_positions_and_its_missing_values_are_nan():
    series = pd.Series([1, None, 5], index=[7, 8, 9], dtype="Int64")
    assert (nd4jops.argmax(series), nd4jops.argmax(series, nan="skip")) == (1, 2)


def test_integers_compare_exactly():
    assert nd4jops.argmax(np.array([2**53, 2**53 + 1])) == 1
    assert nd4jops.argamax(np.array([127, -128], "i1")) == 1
    assert nd4jops.first_index(np.array([2**53, 2**53 + 1]), Conditions.greaterThan(2.0**53)) == 1
    assert nd4jops.first_index(np.array([3, 2]), Conditions.lessThan(2.5)) == 1


def test_a_conditions_value_is_rounded_to_a_float_type():
    x = np.array([0, 0.1, 1], "f4")
    assert nd4jops.first_index(x, Conditions.equals(0.1)) == 1
    assert nd4jops.first_index(x, Conditions.greaterThan(0.1)) == 2


def test_conditions_on_complex_numbers_order_by_modulus_and_test_equality_exactly():
    x = np.array([1j, 5, 3 + 4j, -6])
    assert nd4jops.first_index(x, Conditions.equals(3 + 4j)) == 2
    assert nd4jops.first_index(x, Conditions.greaterThan(3 + 4j)) == 3
    assert nd4jops.last_index(x, Conditions.absEquals(5)) == 2


def test_empty_arrays():
    assert nd4jops.first_index(np.empty((2, 0)), POSITIVE, 1).tolist() == [-1, -1]
    assert nd4jops.argmax(np.empty((0, 3)), 1).shape == (0,)
    assert nd4jops.cumsum([], include_initial=True).tolist() == [0]
    assert nd4jops.cummax(np.empty((0, 3)), 0).index.shape == (0, 3)


def test_a_result_unpacks_pickles_and_has_coordinates():
    result = nd4jops.cummax([[np.nan, 1], [0, 5]], (0, 1), nan="skip")
    _, index = result
    assert index.tolist() == [[-1, 1], [1, 3]]
    rows, columns = pickle.loads(pickle.dumps(result)).coords
    assert (rows.tolist(), columns.tolist()) == ([[-1, 0], [0, 1]], [[-1, 1], [1, 1]])


@pytest.mark.parametrize(
    ("a", "x", "expected"),
    [
        (0.5, "f4", "f4"),
        (0.5, BFLOAT16, BFLOAT16),
        (0.5, "i1", "f8"),
        (2, "i1", "i8"),
        (1j, "f4", "c8"),
    ],
)
def test_a_python_factor_sets_the_kind_of_a_recurrence_but_not_its_width(a, x, expected):
    assert_same(nd4jops.linear_recurrence(a, np.ones(2, x)), np.array([1, 1 + a], expected))


def test_a_negative_factor_makes_an_unsigned_recurrence_signed():
    assert_same(nd4jops.linear_recurrence(-1, np.array([3, 1], "u1")), np.array([3, -2]))


def test_a_tuple_of_axes_is_one_scan_and_resets_hold_in_both_directions():
    assert nd4jops.cumsum([[1, 2], [3, 4]], (1, 0)).tolist() == [[1, 3], [6, 10]]
    resets = [False, False, True, False]
    assert nd4jops.cumsum([1, 2, 3, 4], resets=resets).tolist() == [1, 3, 3, 7]
    assert nd4jops.cumsum([1, 2, 3, 4], resets=resets, reverse=True).tolist() == [3, 2, 7, 4]


def test_include_initial_goes_where_the_scan_starts():
    assert nd4jops.cumprod([[2, 3]], 1, include_initial=True).tolist() == [[1, 2, 6]]
    assert nd4jops.cumsum([[2, 3]], include_initial=True, reverse=True).tolist() == [5, 3, 0]


@pytest.mark.parametrize("options", [{}, {"exclusive": True}, {"reverse": True}], ids=str)
@pytest.mark.parametrize(
    "target",
    [lambda m: m[:-1], lambda m: m[1:], lambda m: m[:0:-1], lambda m: np.empty(len(m) - 1, ">f8")],
    ids=["itself", "shifted", "flipped", "swapped"],
)
def test_out_may_overlap_the_input(target, options):
    memory = np.arange(600_001.0) % 7
    x, out = memory[:-1], target(memory)
    expected = nd4jops.cumsum(x, **options)
    assert nd4jops.cumsum(x, out=out, threads=2, **options) is out
    assert np.array_equal(out, expected)


@given(st.data())
def test_out_may_have_any_layout(data):
    x = data.draw(draws.arrays(np.dtype("i2")))
    axis = data.draw(draws.axes(x.ndim))
    expected = nd4jops.cumsum(x, axis, dtype="f4", backend="reference")
    out = data.draw(draws.laid_out(np.zeros_like(expected)))
    out.flags.writeable = True
    assert_same(nd4jops.cumsum(x, axis, out=out), expected)


MASKED = np.ma.masked_array([1, 9], [False, True])
SIX = np.empty(6)
WINDOWS = np.lib.stride_tricks.sliding_window_view(np.zeros(4), 3, writeable=True)
AxisError = np.exceptions.AxisError


@pytest.mark.parametrize(
    ("name", "args", "options", "error", "words"),
    [
        ("argmax", (X, 2), {}, AxisError, "axis 2 is out of bounds .* from -2 to 1"),
        ("cumsum", (X, (0, -3)), {}, AxisError, "axis -3"),
        ("argmin", (X, (1, -1)), {}, ValueError, "axis 1 is repeated"),
        ("argmax", (X, 1.0), {}, TypeError, "Pass an integer"),
        ("argmax", (X, True), {}, TypeError, "Pass an integer"),
        ("argamax", (np.empty((0, 3)), 0), {}, ValueError, "empty"),
        ("argmax", (np.array(["a"]),), {}, TypeError, "type <U1"),
        ("argmax", (np.array([["a"]]), 0), {}, TypeError, "type <U1"),
        ("cumsum", ([None, 1],), {}, TypeError, "type object"),
        ("cumsum", (np.zeros(2, "M8[s]"),), {}, TypeError, "datetime64"),
        ("argmax", ([[1], [2, 3]],), {}, ValueError, "not a rectangular array"),
        ("argmax", (X,), {"where": [0, 1, 0]}, TypeError, "where has type int64"),
        ("argmax", (MASKED,), {"where": [0, 1]}, TypeError, "where has type int64"),
        ("cummax", (X,), {"where": [True, False]}, ValueError, "does not broadcast"),
        ("cumsum", (MASKED,), {"where": [True] * 3}, ValueError, "does not broadcast"),
        ("cummax", (X,), {"out": np.empty(6)}, TypeError, "a pair of arrays"),
        ("cummax", (X,), {"out": (np.empty(6), np.empty(6))}, TypeError, r"out\[1\] is float64"),
        ("cummax", (X, 0), {"out": (np.empty(6), np.empty(6, int))}, ValueError, "has shape"),
        ("cummax", (X,), {"out": (SIX, SIX.view(int))}, ValueError, "share memory"),
        ("linear_recurrence", (0.5, X), {"out": X.astype(int)}, TypeError, "cannot hold"),
        ("argamax", (np.zeros(2, "M8[s]"),), {}, TypeError, "no magnitude"),
        ("cumprod", (np.zeros(2, "m8[s]"),), {}, TypeError, "timedelta64"),
        ("cumsum", (np.zeros(2, "m8[s]"),), {"dtype": float}, TypeError, "has that type too"),
        ("first_index", (np.zeros(2, "M8[s]"), POSITIVE), {}, TypeError, "cannot test"),
        ("first_index", (X, Conditions.equals(np.datetime64(0, "D"))), {}, TypeError, "a time"),
        ("cumsum", ([MASKED, MASKED],), {}, TypeError, "masked elements"),
        ("argmax", (X,), {"nan": "omit"}, ValueError, '"propagate" or "skip"'),
        ("cummin", (X,), {"ties": 1}, ValueError, '"first" or "last"'),
        ("argmax", (X,), {"threads": 0}, ValueError, "1 or more"),
        ("argmax", (X,), {"backend": "cuda"}, ValueError, "is unknown"),
        ("first_index", (X, X > 0), {}, TypeError, "not a condition"),
        ("last_index", (X, Conditions.equals(1j)), {}, TypeError, "complex value"),
        (
            "index_reduce",
            (nd4jops.index_op(lambda b, i, x, y, k: k), X, X[0]),
            {},
            ValueError,
            "equal shapes",
        ),
        ("cumsum", (X,), {"reverse": "no"}, TypeError, "True or False"),
        ("cumsum", (X,), {"dtype": int}, TypeError, "cannot hold"),
        ("cumsum", (X,), {"dtype": "wide"}, TypeError, "NumPy type"),
        ("cumsum", (X,), {"dtype": "f8,,"}, TypeError, "NumPy type"),
        ("cumsum", (X, 0), {"out": WINDOWS}, ValueError, "share memory"),
        ("logcumsumexp", ([1j],), {}, TypeError, "only real"),
        ("cumsum", (X,), {"resets": [0, 1, 0]}, TypeError, "booleans"),
        ("cumsum", (X,), {"resets": [True, False]}, ValueError, "does not broadcast"),
        ("cumsum", (X,), {"include_initial": True, "exclusive": True}, ValueError, "neither"),
        ("cumsum", (X, (0, 1)), {"include_initial": True}, ValueError, "neither"),
        ("cumsum", (X,), {"out": np.empty((2, 3))}, ValueError, r"shape \(6,\)"),
        ("cumsum", (X,), {"out": np.broadcast_to(0.0, 6)}, ValueError, "read-only"),
        ("cumsum", (X,), {"out": np.empty(6), "dtype": "f4"}, TypeError, "only one"),
        ("cumsum", (X,), {"out": [0] * 6}, TypeError, "NumPy array"),
        ("linear_recurrence", ([1, 2], X), {}, ValueError, "a has shape"),
        ("linear_recurrence", (1, X), {"initial": [1, 2]}, ValueError, "initial has shape"),
    ],
)
def test_a_mistake_gets_one_error_that_names_the_call(name, args, options, error, words):
    before = X.copy()
    with pytest.raises(error, match=f"^{name}: .*{words}") as caught:
        getattr(nd4jops, name)(*args, **options)
    assert isinstance(caught.value, nd4jops.Nd4jOpsError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert_same(X, before)


def test_mistakes_in_conditions():
    with pytest.raises(TypeError, match="single number"):
        Conditions.lessThan("3")
    with pytest.raises(ValueError, match="0 or more"):
        Conditions.epsEquals(1, -1)
    with pytest.raises(TypeError, match=r"&, \| and ~"):
        _ = POSITIVE and POSITIVE


@pytest.mark.parametrize("backend", ["native", "reference"])
@pytest.mark.parametrize(
    ("dtype", "value"), [("f2", 1e5), ("f2", 1e-10), ("f4", 1e300), ("f4", 1e-60), ("f8", 10**400)]
)
def test_a_value_beyond_a_floats_range_is_compared_exactly(dtype, value, backend):
    limits = np.finfo(dtype)
    x = np.array([0, limits.smallest_subnormal, 1, limits.max, np.inf], dtype)
    x = np.concatenate([x, -x])
    tests = {
        Conditions.equals: operator.eq,
        Conditions.notEquals: operator.ne,
        Conditions.lessThan: operator.lt,
        Conditions.lessThanOrEqual: operator.le,
        Conditions.greaterThan: operator.gt,
        Conditions.greaterThanOrEqual: operator.ge,
        Conditions.absGreaterThan: lambda element, bound: abs(element) > bound,
    }
    if dtype != "f8":
        tests[Conditions.epsEquals] = lambda element, bound: abs(element - bound) <= 1e-5
    for bound, (test, relation) in itertools.product((value, -value), tests.items()):
        found = nd4jops.first_index(x[:, None], test(bound), axis=1, backend=backend) == 0
        assert found.tolist() == [relation(element, bound) for element in x.tolist()], test(bound)


@pytest.mark.parametrize("op", [nd4jops.CumSum, nd4jops.IMax])
def test_a_chunk_size_beyond_any_array_is_one_chunk(op):
    x = np.arange(5000.0)
    whole = nd4jops.ParallelExecutor(chunk_size=2**70).exec(op(x.copy()), 0)
    assert np.array_equal(whole, [x.cumsum()] if op is nd4jops.CumSum else 4999)
