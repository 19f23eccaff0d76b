"""The built-in index ops give the single-machine answer for any chunking."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, strategies as st

import nd4jops
from nd4jops import Conditions
from nd4jops._backends.native import NATIVE
from tests.backends.dask.chunking import DTYPES, assert_lazy_and_same, draw_case, draw_flags
from tests.recordings import FAULTS, fault_array, numbers
from tests.strategies import DURATIONS, arrays

pytestmark = pytest.mark.usefixtures("small_graphs")

DTYPES |= st.just(DURATIONS)
RULES = st.fixed_dictionaries(
    {"nan": st.sampled_from(["propagate", "skip"]), "ties": st.sampled_from(["first", "last"])}
)


@given(st.data(), DTYPES, st.sampled_from(["argmax", "argamin", "argminmax"]), RULES, st.booleans())
def test_extremes(data, dtype, name, rules, keepdims):
    x, lazy, axis = draw_case(data, dtype)
    function, options = getattr(nd4jops, name), {"keepdims": keepdims, **rules}
    options |= draw_flags(data, x.shape, "where")
    expected = function(x, axis, backend="reference", **options)
    assert_lazy_and_same(function(lazy, axis, **options), expected)


@given(st.data(), DTYPES, st.sampled_from([nd4jops.cummax, nd4jops.cummin]), RULES, st.booleans())
def test_running_extremes(data, dtype, function, rules, reverse):
    x, lazy, axis = draw_case(data, dtype)
    rules = rules | draw_flags(data, x.shape, "where", "resets")
    expected = function(x, axis, reverse=reverse, backend="reference", **rules)
    assert_lazy_and_same(function(lazy, axis, reverse=reverse, **rules), expected)


@given(st.data(), st.sampled_from(["f8", "i8"]), RULES, st.booleans())
def test_windows(data, dtype, rules, reverse):
    x, lazy, axis = draw_case(data, np.dtype(dtype))
    rules = rules | draw_flags(data, x.shape, "where", "resets")
    rules |= {"reverse": reverse, "window": data.draw(st.integers(1, max(x.size, 1)))}
    expected = nd4jops.cummax(x, axis, backend="reference", **rules)
    assert_lazy_and_same(nd4jops.cummax(lazy, axis, **rules), expected)


@given(st.data(), RULES, st.booleans(), st.integers(1, 4), st.integers(1, 40))
def test_windows_that_span_many_chunks(data, rules, reverse, chunk, window):
    x = data.draw(arrays(np.dtype("f8"), (2, 40)))
    rules = rules | draw_flags(data, x.shape, "where") | {"reverse": reverse, "window": window}
    lazy = nd4jops.cummin(da.from_array(x, (2, chunk)), 1, **rules)
    assert_lazy_and_same(lazy, nd4jops.cummin(x, 1, backend="reference", **rules))


def test_a_long_window_brings_a_task_at_most_three_chunks(monkeypatch):
    lengths, answer = [], NATIVE.answer
    monkeypatch.setattr(NATIVE, "answer", lambda it: (lengths.append(it.x.size), answer(it))[1])
    found = nd4jops.cummax(-da.arange(20_000.0, chunks=1000), window=15_500).index
    assert found.compute(scheduler="sync")[-1] == 4500
    assert 1000 < max(lengths) <= 3020


@given(st.data(), st.sampled_from(["f8", "i8"]), st.booleans())
def test_builtin_classes_with_values(data, dtype, reverse):
    x, lazy, axis = draw_case(data, np.dtype(dtype))
    condition = Conditions.greaterThan(1)
    matches = [nd4jops.FirstIndex(condition=condition), nd4jops.LastIndex(condition=condition)]
    op = data.draw(st.sampled_from([nd4jops.IAMax(), *matches]))
    where = draw_flags(data, x.shape, "where")
    running = where | {"reverse": reverse} | draw_flags(data, x.shape, "resets")
    for function, extra in ((nd4jops.index_reduce, where), (nd4jops.index_scan, running)):
        expected = function(op, x, axis=axis, backend="reference", **extra)
        actual = function(op, lazy, axis=axis, **extra)
        assert_lazy_and_same(
            (*actual, *actual.coords), (*expected, *map(np.asarray, expected.coords))
        )


def test_the_first_of_equal_values_wins_across_chunks():
    x = fault_array(FAULTS["N04"]["input"]["x"])
    assert nd4jops.argmax(da.from_array(x, 9999)).compute() == numbers(FAULTS["N04"]["expected"])
