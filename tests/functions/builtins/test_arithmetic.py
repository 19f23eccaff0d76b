"""What the scans promise about rounding, monotony and the edges of the float range."""

import math

import numpy as np
import pytest
from hypothesis import given, strategies as st

import nd4jops
from nd4jops import _dtypes
from nd4jops._functions.cumulation import cumulate
from nd4jops._functions.recurrence import recur
from nd4jops._ops.builtins import LOG_SUM_EXP, PRODUCT, SUM
from nd4jops._slices import Split
from tests.strategies import BFLOAT16, FLOATS, assert_same

SPLITS = [Split(2), Split(3, 1024), Split(7, 5000)]
EPS = np.finfo(float).eps
# Long enough for the kernels that read an array where it lies, with a ragged end.
LONG = 40_011


def noise(length=LONG, seed=0):
    return np.random.default_rng(seed).standard_normal(length)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("density", [None, 0.001, 0.4])
def test_sums_round_once_from_float64(dtype, density):
    x = (noise() * 8).round().astype(dtype) / dtype.type(8)  # Exact in float64.
    resets = None if density is None else np.random.default_rng(1).random(LONG) < density
    expected = nd4jops.cumsum(x, resets=resets, backend="reference")
    for split in [Split(1), *SPLITS]:
        assert_same(cumulate(SUM, x, resets=resets, split=split), expected)


@pytest.mark.parametrize("dtype", [np.dtype("f2"), BFLOAT16], ids=str)
def test_every_half_widens_and_every_near_tie_rounds_the_right_way(dtype):
    halves = np.arange(2**16, dtype="u2").view(dtype)
    with np.errstate(invalid="ignore"):
        exact = halves.astype(float)
    assert_same(nd4jops.cumsum(halves, (), dtype=float), exact)
    ladder = exact[: np.argmax(np.isinf(exact)) + 1].copy()
    ladder[-1] = 2 * ladder[-2] - ladder[-3]  # Where infinity would lie.
    below, above, tie = (
        halves[: len(ladder) - 1],
        halves[1 : len(ladder)],
        (ladder[1:] + ladder[:-1]) / 2,
    )
    even = np.where(np.arange(len(tie)) % 2, above, below)
    cases = [(tie, even), (np.nextafter(tie, 0), below), (np.nextafter(tie, np.inf), above)]
    for values, expected in [*cases, (exact, halves), (np.array([1e300]), above[-1:])]:
        for sign in (np.positive, np.negative):
            assert_same(nd4jops.cumsum(sign(values), (), dtype=dtype), sign(expected))
            assert_same(_dtypes.round_once(sign(values), dtype), sign(expected))


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("op", [SUM, PRODUCT, LOG_SUM_EXP, "recurrence"], ids=str)
def test_bits_depend_on_neither_threads_nor_chunks(op, dtype):
    x, a = noise().astype(dtype), np.random.default_rng(1).random(LONG).astype(dtype) ** 0.01

    def run(x, split, backend=None):
        if op == "recurrence":
            return recur(a[: len(x)], x, 0, 1.5, False, backend, split)
        return cumulate(op, 1 + x / 100 if op is PRODUCT else x, split=split, backend=backend)

    for view in (x, x[::-2]):
        alone = run(view, Split(1))
        assert all(run(view, split).tobytes() == alone.tobytes() for split in SPLITS)
        bound = 1e-10 + np.finfo(dtype).eps
        np.testing.assert_allclose(alone, run(view, Split(), "reference"), bound, 1e-10)


@given(st.integers(0, 2**16), st.integers(1, LONG), st.sampled_from(SPLITS), st.booleans())
def test_sums_of_non_negative_numbers_never_fall_and_are_flat_over_zeros(seed, n, split, reverse):
    rng = np.random.default_rng(seed)
    x = np.exp(rng.normal(0, 12, n)) * (rng.random(n) < rng.random())
    order = slice(None, None, -1 if reverse else 1)
    steps = np.diff(cumulate(SUM, x, reverse=reverse, split=split)[order])
    assert (steps >= 0).all()
    assert not steps[x[order][1:] == 0].any()


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize("columns", [8, 9, 15, 20, 71])
def test_a_table_with_odd_columns_is_summed_in_the_loops_order(dtype, columns):
    x = (99 * noise(700 * columns)).astype(dtype).reshape(-1, columns)
    expected = np.cumsum(x, 0, dtype[0] + "8").astype(dtype)
    for split in [Split(1), Split(2), Split(3, 100)]:
        assert_same(cumulate(SUM, x, 0, split=split), expected)
    assert_same(nd4jops.cumsum(x, 0, out=x), expected)


def test_sums_are_within_the_bound_of_a_plain_loop():
    x = noise() * np.exp(5 * noise(seed=1))
    errors = np.abs(nd4jops.cumsum(x) - np.cumsum(x.astype(np.longdouble)))
    assert (errors <= np.arange(1, LONG + 1) * EPS * np.cumsum(np.abs(x))).all()


def placed(values, filler, at):
    x = np.full(LONG, float(filler))
    x[at : at + len(values)] = values
    return x


# Across the edges of a strip, a block and a chunk.
at_edges = pytest.mark.parametrize("at", [0, 126, 127, 1022, 1023, 5118, LONG - 5])


@at_edges
@pytest.mark.parametrize(
    ("op", "values"),
    [
        (SUM, [1e308, 1e308, -1e308, -1e308]),
        (SUM, [-1e308, 1e308, 1e308, -1e308]),
        (SUM, [1, math.inf, 1, -math.inf]),
        (PRODUCT, [0, 1, 1e200, 1e200]),
        (PRODUCT, [2.0**-600, 2.0**-600, 2.0**600, 2.0**600]),
        (PRODUCT, [2.0**600, 2.0**-600, 2.0**-600, 2.0**600]),
        (PRODUCT, [2.0**600, 2.0**600, 2.0**-600, 0]),
    ],
)
def test_overflow_and_underflow_are_those_of_the_plain_loop(op, values, at):
    x = placed(values, op.identity, at)
    with np.errstate(all="ignore"):
        expected = (np.cumsum if op is SUM else np.cumprod)(x)
    for split in [Split(1), *SPLITS]:
        assert_same(cumulate(op, x, split=split), expected)


@at_edges
@pytest.mark.parametrize(
    ("factors", "inputs", "initial"),
    [
        ([2.0**-600, 2.0**-600], [0, 0], 2.0**900),
        ([2.0**600, 2.0**600], [0, 0], 0),
        ([2.0] * 4, [-1.0] * 4, 1),
        ([1, 0, 1], [math.inf, 1, 1], 1),
        ([1, 1, 1], [1e308, 1e308, -1e308], 0),
    ],
)
def test_a_recurrence_at_the_edges_is_the_plain_loop(factors, inputs, initial, at):
    a, x = placed(factors, 1, at), placed(inputs, 0, at)
    expected = nd4jops.linear_recurrence(a, x, initial=initial, backend="reference")
    for split in [Split(1), *SPLITS]:
        assert_same(recur(a, x, 0, initial, False, None, split), expected)


@pytest.mark.parametrize("a", [2.0, 1.01, 1 + 2**-5, 1.0001, 1 + noise() / 1000])
@pytest.mark.parametrize("cycle", [[1.0], [1.0, 2.0, 4.0]])
def test_a_growing_recurrence_holds_its_fixed_point_or_cycle(a, cycle):
    """As a loan does whose interest is paid. Each step of the loop is exact."""
    h = np.resize(cycle, LONG + 1)
    for split in [Split(1), *SPLITS]:
        assert_same(recur(a, h[1:] - a * h[:-1], 0, h[0], False, None, split), h[1:])


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize(("factor", "count"), [(1.01, 9000), (1e9, 3)])
def test_growth_finds_no_stray_rounding_from_a_stretch_before_it(factor, count, step):
    a = np.random.default_rng(0).uniform(0.9, 1, LONG)
    a[-count:] = factor
    a = np.repeat(a, step)[::step]
    for split in [Split(1), *SPLITS]:
        assert_same(recur(a, 1 - a, 0, 1.0, False, None, split), np.ones(LONG))


@pytest.mark.parametrize("x", [noise(), 300 * noise(), np.arange(LONG) / 7, -np.arange(LONG) / 7])
def test_logcumsumexp_is_accurate_on_any_trend(x):
    expected = np.logaddexp.accumulate(x.astype(np.longdouble))
    np.testing.assert_allclose(nd4jops.logcumsumexp(x), expected, 64 * EPS, 4 * EPS)
    assert nd4jops.logcumsumexp(x)[0] == x[0]


def test_logcumsumexp_keeps_tiny_terms():
    gaps = -np.linspace(0, 700, 2000)
    pairs = np.stack([np.zeros_like(gaps), gaps], axis=1)
    np.testing.assert_allclose(
        nd4jops.logcumsumexp(pairs, 1)[:, 1], np.log1p(np.exp(gaps)), 4 * EPS
    )


def test_signs_of_zero_are_numpys():
    assert np.signbit(nd4jops.cumsum(np.full(LONG, -0.0))).all()
    assert not np.signbit(nd4jops.cumsum([1.0, 2.0], exclusive=True)[0])
