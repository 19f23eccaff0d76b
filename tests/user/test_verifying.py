"""Code that is not associative gets the plain loop's answer, however it is split."""

import math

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
