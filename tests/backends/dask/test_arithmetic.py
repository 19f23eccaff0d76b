"""Sums, products and recurrences keep their accuracy across the edges of chunks."""

import math

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, strategies as st

import nd4jops
from tests import strategies
from tests.backends.dask.chunking import (
    DTYPES,
    assert_lazy_and_same,
    chunked,
    draw_case,
    draw_flags,
    draw_scan_options,
)
from tests.functions.builtins.properties import MONOIDS
from tests.recordings import FAULTS, fault_array

pytestmark = pytest.mark.usefixtures("small_graphs")

# Several blocks each, with ragged ends.
LONG_CHUNKS = (2**15 + 1, 40_003, 7, 2**15 + 1029)
LONG = sum(LONG_CHUNKS)


@given(st.data(), DTYPES | st.just(strategies.DURATIONS), st.booleans())
def test_exact_sums_and_products(data, dtype, skips):
    op = data.draw(st.sampled_from([op for op in MONOIDS if op.has_step_for(dtype)]))
    function, values = getattr(nd4jops, op.name), [0, 1, 2]
    if dtype.kind in "fc":
        values += [-1, 0.5, math.nan, 1j if dtype.kind == "c" else math.inf]
    x, lazy, axis = draw_case(data, dtype, values + ["NaT"] * (dtype.kind == "m"))
    options = draw_scan_options(data, x.shape) | {"nan": "skip" if skips else "propagate"}
    expected = function(x, axis, backend="reference", **options)
    assert_lazy_and_same(function(lazy, axis, **options), expected)


@given(st.data())
def test_logcumsumexp(data):
    x, lazy, axis = draw_case(
        data, np.dtype("f8"), [0, 1, -800, 900, -math.inf, math.inf, math.nan]
    )
    options = draw_scan_options(data, x.shape)
    expected = nd4jops.logcumsumexp(x, axis, backend="reference", **options)
    actual = nd4jops.logcumsumexp(lazy, axis, **options).compute()
    np.testing.assert_allclose(actual, expected, rtol=1e-13, atol=1e-300)


@given(st.data(), st.sampled_from(["f8", "i8", "c16", "g"]), st.booleans())
def test_linear_recurrence(data, dtype, reverse):
    dtype = np.dtype(dtype)
    x, lazy, axis = draw_case(data, dtype, [0, 1, -2, *([math.nan] * (dtype.kind == "f"))])
    factors = [0, 1, -1, *([1j] * (dtype.kind == "c")), *([3] * (dtype.kind == "i"))]
    a = data.draw(strategies.arrays(dtype, x.shape[data.draw(st.integers(0, 3)) :], factors))
    kept = np.sum(x, axis).shape
    initial = data.draw(strategies.arrays(dtype, kept[data.draw(st.integers(0, 2)) :], [0, 1, 5]))
    options = {"initial": initial, "reverse": reverse} | draw_flags(
        data, x.shape, "where", "resets"
    )
    expected = nd4jops.linear_recurrence(a, x, axis, backend="reference", **options)
    actual = nd4jops.linear_recurrence(data.draw(chunked(a)), lazy, axis, **options)
    assert_lazy_and_same(actual, expected)


@given(
    st.data(),
    st.sampled_from([(5000,), (150_000,), (700, 13), (40, 3, 20)]),
    st.booleans(),
    st.booleans(),
)
def test_a_sum_never_decreases_and_is_flat_over_zeros(data, shape, reverse, in_f_order):
    rng = np.random.default_rng(data.draw(st.integers(0, 999)))
    x = rng.random(shape) ** 20 * (rng.random(shape) < 0.6)
    lazy = data.draw(chunked(np.asfortranarray(x) if in_f_order else x))
    sums = nd4jops.cumsum(lazy, 0, reverse=reverse).compute()
    x, sums = (x[::-1], sums[::-1]) if reverse else (x, sums)
    steps = np.diff(sums, axis=0)
    assert (steps >= 0).all()
    assert (steps[x[1:] == 0] == 0).all()
    np.testing.assert_allclose(sums, np.cumsum(x, 0), rtol=1e-12)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_chunks_of_many_blocks(dtype):
    x = np.random.default_rng(0).uniform(0.999, 1.001, 120_001).astype(dtype)
    for call in (nd4jops.cumsum, nd4jops.cumprod, lambda x: nd4jops.linear_recurrence(x / 2, x)):
        actual = call(da.from_array(x, 40_001)).compute()
        np.testing.assert_allclose(actual, call(x), rtol=2e-7 if dtype == "f4" else 1e-12)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("step", [1, -1])
def test_sums_over_long_chunks_never_decrease(dtype, step):
    rng = np.random.default_rng(1)
    x = (rng.random(LONG) ** 20 * (rng.random(LONG) < 0.6)).astype(dtype)
    x[LONG_CHUNKS[0] - 9 : LONG_CHUNKS[0] + 9] = 0
    sums = nd4jops.cumsum(da.from_array(x, (LONG_CHUNKS,)), reverse=step < 0).compute()[::step]
    x, rises = x[::step], np.diff(sums)
    assert (rises >= 0).all()
    assert (rises[x[1:] == 0] == 0).all()
    np.testing.assert_allclose(sums, np.cumsum(x, dtype="f8"), 1e-7 if dtype == "f4" else 1e-12)


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("is_masked", [False, True])
def test_sums_down_a_narrow_table_are_flat_over_the_edges_of_chunks(is_masked, exclusive):
    """A chunk's two passes must round alike, although their options differ."""
    rng = np.random.default_rng(3)
    x = rng.random((3000, 13)) * (np.arange(3000) % 500 > 1)[:, None]
    where = rng.random(x.shape) < 0.9 if is_masked else None
    lazy = da.from_array(x, (500, 13))
    sums = nd4jops.cumsum(lazy, 0, where=where, exclusive=exclusive).compute()[exclusive:]
    assert (sums[500::500] == sums[499:-1:500]).all()


@pytest.mark.parametrize("step", [1, -1])
def test_complex_products_over_long_chunks(step):
    x = np.random.default_rng(2).choice([1, 1j, -1, -1j], LONG)
    x[::5000] = 1 + 1j
    actual = nd4jops.cumprod(da.from_array(x, (LONG_CHUNKS,)), reverse=step < 0).compute()
    np.testing.assert_array_equal(actual[::step], np.cumprod(x[::step]))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
@pytest.mark.parametrize("step", [1, -1])
def test_recurrences_over_long_chunks(dtype, step):
    rng = np.random.default_rng(3)
    # Factors of size 1 forget nothing, so a wrong carry shows in every later element.
    a = rng.choice([1, -1, 1j] if dtype == "c16" else [1, -1], LONG).astype(dtype)
    x = rng.integers(-3, 4, LONG).astype(dtype)
    h, expected = 5, []
    for factor, term in zip(a[::step].tolist(), x[::step].tolist(), strict=True):
        expected.append(h := factor * h + term)
    lazy = da.from_array(x, (LONG_CHUNKS,))
    actual = nd4jops.linear_recurrence(a, lazy, initial=5, reverse=step < 0).compute()
    np.testing.assert_array_equal(actual[::step], expected)


def test_an_output_is_the_carry_plus_the_chunks_own_scan_rounded_once():
    x = np.random.default_rng(0).standard_normal(9000)
    for dtype in ("f8", "f4", "f2"):
        carry, expected = 0.0, []
        for chunk in np.split(x.astype(dtype), 3):
            expected.append(carry + nd4jops.cumsum(chunk, dtype="f8"))
            carry = expected[-1][-1]
        actual = nd4jops.cumsum(da.from_array(x.astype(dtype), 3000))
        assert_lazy_and_same(actual, np.concatenate(expected).astype(dtype))


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("cumsum", [0, 1e308, 1e308, -1e308, 1, 1, 1]),
        ("cumsum", [0, -1e308, 1e308, 1e308, 1, 1, 1]),
        ("cumsum", [1, math.inf, -1e308, -1e308, 1, 1, 1]),
        ("cumprod", [0, 1, 1e200, 1e200, 2, 2, 2]),
        ("cumprod", [1, 1e300, 1e100, 1e-100, 2, 2, 2]),
        ("cumprod", [1, 2.0**900, 2.0**-600, 2.0**-600, 2, 2, 2]),
        ("cumprod", [1, 1e-300, 1e-100, 1e100, 2, 2, 2]),
    ],
)
def test_overflow_and_underflow_happen_where_the_loop_has_them(name, values, size):
    function, x = getattr(nd4jops, name), np.array(values)
    wide = np.repeat(x[:, None], 16, axis=1)
    for array in (x, wide):
        expected = function(array, 0, backend="reference")
        assert_lazy_and_same(function(da.from_array(array, (size, 16)[: array.ndim]), 0), expected)


@pytest.mark.parametrize(
    ("a", "x", "initial"),
    [
        ([2.0] * 300, [-1.0] * 300, 1.0),
        ([2.0**-15] * 300, [0.0] * 300, 2.0**1000),
        ([1.0] * 100 + [2.0**-12] * 100 + [1.0] * 100, [0.0] * 300, 2.0**900),
        (1.01, [1 - 1.01] * 3000, 1),
        (1.01, [2 - 1.01, 4 - 2.02, 1 - 4.04] * 1000, 1),
    ],
)
def test_a_recurrence_is_not_regrouped_where_that_would_lose_it(a, x, initial):
    expected = nd4jops.linear_recurrence(a, x, initial=initial, backend="reference")
    lazy = da.from_array(np.array(x), 100)
    assert_lazy_and_same(nd4jops.linear_recurrence(a, lazy, initial=initial), expected)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("lanes", [(), (3,)])
@pytest.mark.parametrize("is_lazy", [False, True])
def test_growth_finds_no_stray_rounding_from_earlier_chunks(is_lazy, lanes, reverse):
    """Every step of the loop gives exactly 1."""
    a = np.random.default_rng(0).uniform(0.9999, 1, (30_000, *lanes))
    a[-100:] = 2
    a = a[::-1] if reverse else a
    x, factors = da.from_array(1 - a, 7000), da.from_array(a, 7000) if is_lazy else a
    h = nd4jops.linear_recurrence(factors, x, initial=1.0, reverse=reverse).compute()
    np.testing.assert_allclose(h, 1, rtol=1e-13)


@pytest.mark.parametrize("reverse", [False, True])
def test_include_initial(reverse):
    x = np.arange(12.0).reshape(4, 3)
    for axis in (None, 0):
        options = {"include_initial": True, "reverse": reverse}
        expected = nd4jops.cumsum(x, axis, **options)
        assert_lazy_and_same(nd4jops.cumsum(da.from_array(x, 2), axis, **options), expected)


@pytest.mark.parametrize("case", ["C01", "C02", "C12"])
def test_long_sums_round_once_across_chunks(case):
    x = fault_array(FAULTS[case]["input"]["x"])
    assert nd4jops.cumsum(da.from_array(x, x.size // 7)).compute()[-1] == FAULTS[case]["expected"]


def test_a_ragged_chunk_summed_by_several_threads_passes_on_the_right_carry():
    x = np.ones(2 * 300_007, np.float32)
    result = nd4jops.cumsum(da.from_array(x, chunks=300_007), threads=2).compute()
    assert np.array_equal(result, np.arange(1, len(x) + 1))
