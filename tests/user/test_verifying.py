"""Code that is not associative gets the plain loop's answer, however it is split."""

import itertools
import math

import dask.array as da
import numpy as np
import pytest

from nd4jops import Nd4jOpsWarning, check_laws, index_op, index_reduce, index_scan, scan
from tests.hard_use.support import IS_SOAK, SEED
from tests.user import unlawful

HOUR = 3600


@pytest.mark.hard_use
@pytest.mark.parametrize("number", range(len(unlawful.TWISTS) * (5 if IS_SOAK else 1)))
def test_generated_index_ops(number):
    unlawful.run(unlawful.IndexOp, 1000 * SEED + number, 10 if IS_SOAK else 4)


@pytest.mark.hard_use
@pytest.mark.parametrize("number", range(len(unlawful.KINKS) * (6 if IS_SOAK else 2)))
def test_generated_functions(number):
    unlawful.run(unlawful.Function, 1000 * SEED + number, 10 if IS_SOAK else 3)


@pytest.mark.filterwarnings("ignore:.*one compiled loop")
@pytest.mark.parametrize("threads", [None, 1, 2, 7])
def test_a_rule_on_idx_that_no_sample_shows(threads):
    daily = index_op(lambda best, at, x, i: i if i % (24 * HOUR) == 0 or x > best else at)
    x = np.random.default_rng(0).standard_normal(10**6)
    assert index_reduce(daily, x, threads=threads).index == 988911
    assert index_scan(daily, x, threads=threads).index[-1] == 988911


def test_a_reset_on_infinity():
    x = np.ones(10**6)
    x[1000::2500] = math.inf
    with pytest.warns(Nd4jOpsWarning, match="one compiled loop"):
        assert scan(lambda a, b: 0.0 if math.isinf(b) else a + b, x, threads=2)[-1] == 1499


def test_interest_too_slow_for_the_law_check_to_see():
    def accrue(a, b):
        return a * (1 + 0.03 / 31557600) + b

    assert check_laws(accrue).ok
    with pytest.warns(Nd4jOpsWarning, match="accrue depends on the split for this data"):
        assert round(scan(accrue, np.ones(10**6), threads=2)[-1], 2) == 1000475.47


def test_integers_that_differ_by_one_in_2_to_the_60_are_not_close():
    def nearly_add(a, b):
        return a + b + (a > 2**59 and b == 5)

    x = np.zeros(300_000, np.int64)
    x[0], x[200_500] = 2**60, 5
    assert scan(nearly_add, x, threads=2)[-1] == 2**60 + 6


@pytest.mark.filterwarnings("ignore:.*one compiled loop")
def test_a_loop_that_only_a_guess_makes_endless_is_left():
    def add_to_positive(total, x):
        while total < 0:  # Only a total that starts in mid-slice is ever negative.
            total = -abs(total)
        return total + x

    x = np.tile([-1.0, 1.0], 150_000)
    x[0] = 5
    assert np.array_equal(scan(add_to_positive, x, threads=2), np.cumsum(x))


@pytest.mark.filterwarnings("ignore:.*one compiled loop")
@pytest.mark.parametrize("chunks", [None, 100_000])
def test_a_function_that_only_picks_has_no_rounding_to_excuse_it(chunks):
    def debounce(last, time):
        return time if time - last >= 1e-4 else last

    times = 1.7e9 + np.cumsum(np.random.default_rng(0).exponential(2e-6, 400_000))
    found = scan(debounce, da.from_array(times, chunks) if chunks else times)
    assert np.array_equal(np.asarray(found), list(itertools.accumulate(times.tolist(), debounce)))


@pytest.mark.parametrize("chunks", [None, 1 << 16])
@pytest.mark.parametrize("period", [64, 882])
def test_a_sum_that_cancels_at_the_cuts_is_split_with_no_warning(period, chunks):
    wave = np.sin(np.arange(1 << 19) * 2 * np.pi / period)
    found = scan(lambda a, b: a + b, da.from_array(wave, chunks) if chunks else wave, threads=2)
    np.testing.assert_allclose(np.asarray(found), np.cumsum(wave), atol=1e-9)


def test_a_handler_cannot_hide_that_a_guess_was_dropped():
    @index_op
    def slow(best, at, x, i):
        try:
            bonus = 0.0
            for _ in range(3_000_000 * (x == 7)):
                bonus += 1.0
            return i if x + bonus > best else at
        except Exception:
            return at

    x = np.zeros(10**6)
    x[750_000] = 7
    assert index_reduce(slow, x, threads=2).index == 750_000


def test_one_nan_at_a_cut_of_dasks_costs_no_warning():
    x = np.random.default_rng(0).standard_normal(1 << 19)
    x[1 << 16], x[(1 << 16) + 5] = math.nan, 9
    larger = index_op(lambda best, at, x, i: i if x > best else at)
    assert index_reduce(larger, da.from_array(x, 1 << 16)).index.compute() == (1 << 16) + 5
