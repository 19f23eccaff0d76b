"""Code that is not associative gets the plain loop's answer, however it is split."""

import itertools
import math

import dask.array as da
import numpy as np
import pytest

from nd4jops import check_laws, index_op, index_reduce, index_scan, scan
from nd4jops._engine.jit.scans import Scanner
from tests.hard_use.support import IS_SOAK, SEED
from tests.user import ops
from tests.user.rules import unlawful

HOUR = 3600


@pytest.mark.hard_use
@pytest.mark.parametrize("number", range(len(unlawful.TWISTS) * (5 if IS_SOAK else 1)))
def test_generated_index_ops(number):
    unlawful.run(unlawful.IndexOp, 1000 * SEED + number, 10 if IS_SOAK else 4)


@pytest.mark.hard_use
@pytest.mark.parametrize("number", range(len(unlawful.KINKS) * (4 if IS_SOAK else 1)))
def test_generated_functions(number):
    unlawful.run(unlawful.Function, 1000 * SEED + number, 10 if IS_SOAK else 3)


@pytest.mark.parametrize("threads", [None, 1, 2, 7])
def test_a_rule_on_idx_that_no_sample_shows(threads):
    daily = index_op(lambda best, at, x, i: i if i % (24 * HOUR) == 0 or x > best else at)
    x = np.random.default_rng(0).standard_normal(10**6)
    assert index_reduce(daily, x, threads=threads).index == 988911
    assert index_scan(daily, x, threads=threads).index[-1] == 988911


def test_a_reset_on_infinity():
    x = np.ones(10**6)
    x[1000::2500] = math.inf
    assert scan(lambda a, b: 0.0 if math.isinf(b) else a + b, x, threads=2)[-1] == 1499


def test_interest_too_slow_for_the_law_check_to_see():
    def accrue(a, b):
        return a * (1 + 0.03 / 31557600) + b

    assert check_laws(accrue).ok
    assert round(scan(accrue, np.ones(10**6), threads=2)[-1], 2) == 1000475.47


def test_integers_that_differ_by_one_in_2_to_the_60_are_not_close():
    def nearly_add(a, b):
        return a + b + (a > 2**59 and b == 5)

    x = np.zeros(300_000, np.int64)
    x[0], x[200_500] = 2**60, 5
    assert scan(nearly_add, x, threads=2)[-1] == 2**60 + 6


def test_a_loop_that_only_a_guess_makes_endless_is_left():
    def add_to_positive(total, x):
        while total < 0:  # Only a total that starts in mid-slice is ever negative.
            total = -abs(total)
        return total + x

    x = np.tile([-1.0, 1.0], 150_000)
    x[0] = 5
    assert np.array_equal(scan(add_to_positive, x, threads=2), np.cumsum(x))


def queue(free, time):
    return max(free, time) + 10


def debounce(last, time):
    return time if time - last >= 1e-4 else last


def smooth(level, x):
    return 0.9 * level + x


def lazily(elems, chunks):
    if isinstance(elems, tuple):
        return tuple(lazily(leaf, chunks) for leaf in elems)
    return da.from_array(elems, chunks) if chunks else elems


@pytest.mark.parametrize("chunks", [None, 50_000])
@pytest.mark.parametrize(
    ("fn", "offset", "unit"),
    [(queue, 1.7e15, 1), (queue, 1.7e9, 1.01), (debounce, 1.7e9, 2e-7), (ops.add, 0, 0.1)],
)
def test_no_difference_is_put_down_to_rounding(fn, offset, unit, chunks):
    times = offset + unit * np.cumsum(
        np.random.default_rng(0).integers(0, 22, 200_000), dtype=float
    )
    found = scan(fn, lazily(times, chunks), threads=2)
    assert np.array_equal(np.asarray(found), list(itertools.accumulate(times.tolist(), fn)))


@pytest.mark.parametrize("chunks", [None, 30_000])
def test_a_recurrence_stays_on_an_unstable_fixed_point(chunks):
    a = np.full(100_000, 1.001)
    x = np.concatenate([[1], 1 - a[1:]])
    assert (np.asarray(scan(ops.affine, lazily((a, x), chunks), threads=2)[1]) == 1).all()


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2"])
@pytest.mark.parametrize(("shape", "axis"), [((150_000,), 0), ((3, 140_000), 1), ((140_000, 3), 0)])
def test_runs_that_meet_give_the_bits_of_one_loop(shape, axis, dtype):
    """A narrow result does not show the state, so two runs that agree in it may not have met."""
    rng = np.random.default_rng(1)
    x, resets = rng.standard_normal(shape).astype(dtype), rng.random(shape) < 1e-4
    for fn, more in itertools.product(
        (smooth, ops.add), ({}, {"resets": resets, "reverse": True, "exclusive": True})
    ):
        loop = scan(fn, x, axis, identity=0, threads=1, **more)
        for elems, threads in (x, 2), (x, 5), (lazily(x, 40_000), None):
            found = scan(fn, elems, axis, identity=0, threads=threads, **more)
            assert np.asarray(found).tobytes() == loop.tobytes()


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("fn", "unit"), [(smooth, 0.1), (ops.add, 1), (ops.larger, 0.1)])
def test_dask_repeats_no_chunk_of_a_function_that_forgets_or_merges(fn, unit, reverse, monkeypatch):
    x, run, guesses = (
        np.random.default_rng(2).integers(-9, 9, 80_000) * float(unit),
        Scanner.run_chunk,
        [],
    )

    def noting(*arguments, is_scan, is_guess):
        guesses.extend([is_guess] * is_scan)
        return run(*arguments, is_scan=is_scan, is_guess=is_guess)

    monkeypatch.setattr(Scanner, "run_chunk", noting)
    scan(fn, da.from_array(x, 10_000), reverse=reverse).compute(scheduler="synchronous")
    assert guesses == [True] * 8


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


def test_one_nan_at_a_cut_of_dasks():
    x = np.random.default_rng(0).standard_normal(1 << 19)
    x[1 << 16], x[(1 << 16) + 5] = math.nan, 9
    larger = index_op(lambda best, at, x, i: i if x > best else at)
    assert index_reduce(larger, da.from_array(x, 1 << 16)).index.compute() == (1 << 16) + 5
