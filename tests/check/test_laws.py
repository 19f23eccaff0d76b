"""The law checks: what they find and what they let pass. A split run is right either way."""

import math

import numpy as np
import pytest

import nd4jops
from nd4jops import (
    BaseIndexAccumulation,
    Conditions,
    ParallelExecutor,
    check_laws,
    index_op,
    index_reduce,
    scan,
)
from tests.user import ops


def mean_and_count(a, b):
    count = a[1] + b[1]
    return (a[0] * a[1] + b[0] * b[1]) / count, count


@pytest.mark.parametrize(
    "subject",
    [
        *(nd4jops.IMax(), nd4jops.IMin(), nd4jops.IAMax(), nd4jops.IAMin()),
        nd4jops.FirstIndex(Conditions.lessThan(2)),
        nd4jops.LastIndex(Conditions.lessThan(2)),
        *(ops.LargestGap(), ops.JavaMax(), ops.LastAbove(3.0), ops.EvenMax(), ops.largest_log),
        ops.ClearlyLarger(0.0),
        *(ops.add, ops.affine, ops.larger, ops.product, mean_and_count, np.logaddexp),
        lambda a, b: a & b,
        lambda a, b: math.sqrt(a * a + b * b),
    ],
)
def test_lawful_rules_pass(subject):
    report = check_laws(subject)
    assert report.ok, str(report)
    assert report.counterexample is None


class LastOfEquals(ops.LargestGap):
    def combineSubResults(self, first, idxFirst, second, idxSecond):
        return idxFirst if first > second else idxSecond  # loses the first of equals


@pytest.mark.parametrize(
    ("op", "length"),
    [
        *((ops.ClearlyLarger(margin), 3) for margin in (1.5, 1e-12, 12345.678)),
        (index_op(lambda a, i, x, j: j if x > a * 1.001 else i), 3),
        (index_op(lambda a, i, x, j: j if x != a else i), 3),
        (index_op(lambda a, i, x, j: j if j == 0 or x > a else i, zero=0.0), 2),
        (index_op(lambda a, i, x, j: j if (x < a if 41.5 < x < 41.7 else x > a) else i), 3),
        (index_op(lambda a, i, x, j: j if x > a else i, op=lambda x: -x), 3),
    ],
)
def test_the_counterexample_is_smallest_and_real(op, length):
    report = check_laws(op)
    example = report.counterexample
    assert not report.ok
    assert len(example.x) == length
    assert str(example.x) in str(report)
    assert index_reduce(op, example.x, backend="reference").index == example.serial
    left = index_reduce(op, example.x[: example.cut], backend="reference")
    value, right = op.zeroPair()
    for i, x in list(enumerate(example.x))[example.cut :]:
        if op.update(value, right, x, i) == i:
            value, right = op.op(x), i
    merged = op.update(*left, example.x[right], right) if right >= 0 else left.index
    assert example.split == merged != example.serial


def test_a_rule_that_changes_with_idx_is_probed_there():
    op = index_op(lambda a, i, x, j: j if (x > a if j < 5000 else x < a) else i)
    assert 4996 <= check_laws(op).counterexample.start < 5000


@pytest.mark.parametrize(
    "op",
    [
        ops.Expiring(),
        index_op(lambda a, i, x, j: j if x > a or i == 100_000.5 else i),
        index_op(lambda a, i, x, j: j if x > a or (x == a and j < i) else i),
        index_op(lambda a, i, x, j: j if x > a + 0.0 * i else i),
    ],
)
def test_other_uses_of_accumidx_are_reported(op):
    assert not check_laws(op).ok


def test_reading_a_nested_update_is_not_such_a_use():
    class Nested(nd4jops.IMax):
        def update(self, accum, accumIdx, x, idx):
            chosen = super().update(accum, accumIdx, x, idx)
            return idx if chosen == idx and chosen != accumIdx else accumIdx

    assert check_laws(Nested()).ok


@pytest.mark.parametrize(
    "fn",
    [
        ops.floored_sum,
        lambda a, b: a - b,
        lambda a, b: 0.999999 * a + b,
        lambda a, b: min(a + b, 1234.5),
        lambda a, b: (a[0] * b[0], a[1] * b[1] + b[0]),
        lambda a, b: a @ b.T,
        lambda a, b: min(a + b, math.exp(30)),
        lambda a, b: (min(a[0] + b[0], math.exp(30)), a[1] + b[1]),
    ],
)
def test_functions_that_are_not_associative(fn):
    example = check_laws(fn).counterexample
    a, b, c = example.x
    assert np.array_equal(fn(fn(a, b), c), example.serial)
    assert np.array_equal(fn(a, fn(b, c)), example.split)
    assert not np.array_equal(example.serial, example.split)


@pytest.mark.parametrize(
    ("subject", "error", "message"),
    [
        (ops.LargestGap, TypeError, r"Pass an instance: LargestGap\(\)"),
        (lambda a, i, x, j: j, TypeError, "@index_op"),
        (BaseIndexAccumulation(), TypeError, "has no update"),
        (index_op(lambda a, i, x, j: j + 1), ValueError, "neither index"),
        (lambda a, b: a["key"], TypeError, "nothing to try it on"),
    ],
)
def test_what_cannot_be_checked_is_an_error_and_not_a_pass(subject, error, message):
    with pytest.raises(error, match=f"check_laws: .*{message}"):
        check_laws(subject)


def split(op, *inputs):
    op.init(*inputs)
    return ParallelExecutor(chunk_size=2).exec(op)


def test_an_unlawful_op_gives_the_loops_answer():
    assert split(ops.ClearlyLarger(), [0.0, 9.0, 10.0, 11.0]) == 3


def test_splittable_false():
    class Serial(ops.ClearlyLarger):
        splittable = False

    assert split(Serial(), [0.0, 9.0, 10.0, 11.0]) == 3
    Serial.splittable = "no"
    with pytest.raises(TypeError, match="splittable is 'no'"):
        split(Serial(), [0.0])

    def difference(a, b):
        return a - b

    difference.splittable = False
    assert scan(difference, [5, 1, 1]).tolist() == [5, 4, 3]


def test_a_merge_that_disagrees_loses_to_the_loop():
    assert "combineSubResults that disagrees" in check_laws(LastOfEquals()).reason
    assert split(LastOfEquals(), [1.0] * 4, [0.0] * 4) == 0


def test_a_declared_merge_is_used_left_first():
    class Trusted(LastOfEquals):
        splittable = True

    assert split(Trusted(), [1.0] * 4, [0.0] * 4) == 2


def test_a_run_is_right_where_the_probes_miss():
    def is_odd_one(x):
        return x * x == 289

    op = index_op(lambda a, i, x, j: j if (x != a if is_odd_one(a) else x > a) else i)
    assert check_laws(op).ok
    assert split(op, [2.0, 1.0, 17.0, 0.0]) == 3


def test_inputs_on_which_a_loop_never_ends_are_dropped():
    def gcd(a, b):
        while b:  # for ever, once an infinity has made it NaN
            a, b = b, a % b
        return abs(a)

    def digits(x):
        count = 0
        while x >= 1:
            x, count = x / 10, count + 1
        return count

    assert "too long" not in str(check_laws(gcd))
    longest = index_op(lambda a, i, x, j: j if digits(x) > a else i, op=digits)
    assert check_laws(longest).ok


def test_an_op_that_loops_on_most_inputs_is_not_passed():
    def collatz(n):
        steps = 0
        while n != 1:
            n, steps = 3 * n + 1 if n % 2 else n / 2, steps + 1
        return steps

    slowest = index_op(lambda a, i, x, j: j if collatz(x) > a else i, op=collatz)
    assert "loops too long" in check_laws(slowest).reason
    # The limit binds only the check.
    assert index_reduce(slowest, [27.0] * 200 + [97.0], backend="reference") == (118, 200)


def test_a_huge_power_of_an_integer_does_not_stall_the_check():
    def level(x):
        return 3 ** int(abs(x)) % 7

    assert check_laws(index_op(lambda a, i, x, j: j if level(x) > a else i, op=level)).ok
