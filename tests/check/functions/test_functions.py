"""One Python function against another: inputs, tolerances, findings and mistakes of use."""

import functools
import itertools

import numpy as np
import pandas as pd
import pytest

import nd4jops
from nd4jops import crosscheck
from nd4jops.testing import assert_matches_jvm
from tests.check.helpers import run_pasted
from tests.optional import device_library

X = np.random.default_rng(0).normal(size=(30, 3))
LIMIT = 0.4321


def total(x):
    return x.sum(axis=1)


def total_of_two(x):
    return x[:, :2].sum(axis=1)


def seen(sample, **options):
    """The arguments of each call."""
    calls = []
    assert crosscheck(lambda *x: calls.append(x) or 0, like=sample, against=lambda *x: 0, **options)
    return calls


def test_two_functions_give_a_report():
    assert crosscheck(total, X, against=lambda x: x @ np.ones(3)).ok
    (mismatch,) = crosscheck(total_of_two, X, against=total).mismatches
    assert mismatch.x.tolist() == [[0, 0, 1]]
    assert {side: one.tolist() for side, one in mismatch.answers.items()} == {
        "total": [1],
        "total_of_two": [0],
    }
    assert (mismatch.side, mismatch.output) == ("total_of_two", None)
    assert "most at [0]: 0.0 against 1.0.\n  That is 1 apart" in str(mismatch)
    with pytest.raises(AssertionError, match="total_of_two differs from total"):
        run_pasted(mismatch)


@pytest.mark.parametrize("dtype", ["f8", ">f4", "f2", "bfloat16", "i1", "u8", "?", "c8"])
@pytest.mark.parametrize("shape", [(9,), (9, 2), (1, 5), (6, 2, 3)])
def test_inputs_keep_the_samples_type_shape_and_ranges(dtype, shape):
    sample = (np.random.default_rng(1).uniform(0, 9, shape) - 3 * (dtype != "u8")).astype(dtype)
    axis = 0 if len(sample) > 1 else None
    inputs = [x for (x,) in seen(sample)]
    assert {(x.dtype, x.shape[1:]) for x in inputs} == {(sample.dtype, shape[1:])}
    assert {1, 2, 32} <= set(map(len, inputs))
    assert all(((sample.min(axis) <= x) & (x <= sample.max(axis))).all() for x in inputs)
    (mismatch,) = crosscheck(np.ones_like, like=sample, against=np.zeros_like).mismatches
    assert (mismatch.x.shape, mismatch.x.dtype) == ((1, *shape[1:]), sample.dtype)


def test_inputs_have_ties_zeros_constant_columns_and_only_the_samples_gaps():
    table = pd.DataFrame({"a": X[:, 0], "count": np.arange(30) * 3, "b": X[:, 2] + 100})
    table.loc[4, "b"] = np.nan
    inputs = [x for (x,) in seen(table) if len(x) > 3]
    assert any(np.ptp(x[:, 0]) == 0 and np.ptp(x[:, 1]) for x in inputs)
    assert any(1 < len(set(x[:, 0])) < len(x) for x in inputs)
    a, count, b = np.concatenate(inputs).T
    assert 0 in a and np.isfinite(a).all() and not set(a) <= set(X[:, 0])
    assert (count % 1 == 0).all() and (count % 3).any()
    assert np.isnan(b).any() and not np.isinf(b).any() and 0 not in b


def test_probabilities_and_one_hot_rows_still_sum_to_one():
    shares = np.exp(X) / np.exp(X).sum(axis=1, keepdims=True)
    for sample in (shares, np.eye(3)[X.argmax(axis=1)]):
        assert crosscheck(total_of_two, like=sample, against=lambda p: 1 - p[:, 2])
    (mismatch,) = crosscheck(lambda p: p >= 0.3, like=shares, against=lambda p: p > 0.3).mismatches
    assert 0.3 in mismatch.x and total(mismatch.x) == pytest.approx([1])


def test_a_seed_repeats_the_inputs():
    first, again, other = (repr(seen(X, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_arrays_of_rows_vary_together_and_other_arguments_stay():
    mask, weights = np.tri(30, 3), np.arange(3.0)
    others = [weights, 0.5, "mean", None, ["a"], (0, 1), [X[:3], X[0]], [{"W": X[0]}]]
    calls = seen((X, mask, *others))
    assert len({len(x) for x, *_ in calls}) > 5
    for x, drawn, *rest in calls:
        assert len(x) == len(drawn) and set(map(tuple, drawn)) <= set(map(tuple, mask))
        assert repr(rest) == repr(others)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("rows", [3, 30])
def test_weights_are_not_taken_for_rows(order, rows):
    def weighted(power, *arguments):
        x, weights = arguments[::order]
        return x**power @ weights

    ours, theirs = (functools.partial(weighted, power) for power in (1, 2))
    (mismatch,) = crosscheck(ours, like=(X[:rows], X[0])[::order], against=theirs).mismatches
    assert [one.shape for one in mismatch.x[::order]] == [(1, 3), (3,)]


def test_a_threshold_is_found_wherever_the_function_keeps_it():
    class Rule:
        def __init__(self):
            self.limit = 0.4321

        def __call__(self, x):
            return x >= self.limit

    limit = 0.4321
    config = Rule()
    for op in (
        Rule(),
        lambda x: x >= limit,
        lambda x: x >= config.limit,
        lambda x: [one >= LIMIT for one in x],
        functools.partial(np.less_equal, limit),
    ):
        (mismatch,) = crosscheck(op, like=X[:, 0], against=np.float64(limit).__lt__).mismatches
        assert mismatch.x.tolist() == [limit] and "look at > and >=" in str(mismatch)
    assert not crosscheck(np.greater_equal, like=(X, limit), against=np.greater)


@pytest.mark.parametrize("hidden", [0.431, 0.433])
def test_a_threshold_that_the_other_side_has_elsewhere_is_found(hidden):
    assert not crosscheck(lambda x: x > LIMIT, like=X[:, 0], against=np.float64(hidden).__lt__)


def unchanged(x, *_):
    return x


def shifted(x, weights=None, by=1):
    return x + by * (1 if weights is None else weights["b"].astype(by.dtype))


def decorated(function):
    return functools.wraps(np.positive)(lambda x: function(x))


class Rules:
    @staticmethod
    def double(x):
        return 2 * x


# The name that a report's test gives to the other side.
op = decorated(shifted)
twice = functools.partial(shifted, by=2)


@pytest.mark.parametrize(
    ("ours", "theirs", "x"),
    [
        (op, np.positive, X),
        (np.positive, op, X),
        (Rules.double, twice, X),
        (functools.partial(shifted, weights={"b": X[0]}, by=np.float32(9)), np.positive, X),
        (shifted, unchanged, (X, {"b": np.float32(X[0])}, np.array(0.5))),
    ],
)
def test_the_pasted_test_finds_its_functions_and_arguments(ours, theirs, x):
    (mismatch,) = crosscheck(ours, x, against=theirs).mismatches
    with pytest.raises(AssertionError, match="differs from"):
        run_pasted(mismatch)


def test_each_side_gets_its_own_copy():
    x, buffer = X.copy(), np.empty_like(X)
    assert crosscheck(lambda x: np.add(x, 1, out=x), x, against=lambda x: np.add(x, 1, out=x))
    assert np.array_equal(x, X)
    up, down = (functools.partial(one, out=buffer) for one in (np.ceil, np.floor))
    assert not crosscheck(up, x, against=down)


@pytest.mark.parametrize(
    ("x", "ours", "theirs", "options", "agree"),
    [
        (X, lambda x: x * (1 + 1e-6), np.positive, {}, False),
        (X, lambda x: x * (1 + 1e-6), np.float32, {}, True),
        (np.float32(X), lambda x: np.float64(x) * (1 + 1e-6), np.float64, {}, True),
        (np.float32(X), lambda x: x * 1.001, np.positive, {}, False),
        (X, np.positive, lambda x: np.float64(np.float32(x)), {}, True),
        (X * 1e-20, lambda x: x * 1.001, np.positive, {}, False),
        (X * [1e9, 1e-3, 1], lambda x: np.float32(x * [1, 1.01, 1]), np.positive, {}, False),
        (X, lambda x: x * 1.001, np.positive, {"rtol": 0.01}, True),
        (X, lambda x: x + 0.001, np.positive, {"atol": 0.01}, True),
        (X, lambda x: x * (1 + 1e-15), np.positive, {"rtol": 0}, False),
        ([2**60], lambda x: x + 1, np.positive, {}, False),
        ([2**60], lambda x: x + 1, np.positive, {"atol": 1}, True),
        ([10**6], lambda x: x + 1, np.float32, {}, False),
        ([10**8 + 1], np.positive, np.float32, {}, True),
        ([3], np.positive, lambda x: np.float32(x - 1e-6), {}, True),
        (X, lambda x: x[:0], lambda x: [], {}, True),
        (X, lambda x: np.array([], str), lambda x: [], {}, True),
        (X, lambda x: x[:0], lambda x: x[:0, :2], {}, False),
        (X, lambda x: np.ma.masked_less(x, 0), np.positive, {}, False),
        (X, lambda x: np.array([x[0], x[:2, 0]], object), lambda x: [x[0], x[:2, 0]], {}, True),
        ([1, 2], np.int8, np.float64, {}, True),
        ([np.nan, np.inf], np.positive, np.float32, {}, True),
        ([np.inf], np.positive, np.negative, {"atol": 1e300}, False),
        (X, lambda x: (x[0], x[1]), lambda x: [x[0].tolist(), x[1].tolist()], {}, True),
        (X, lambda x: ["low"] * len(x), lambda x: np.where(x[:, 0] < 9, "low", "high"), {}, True),
        (X, lambda x: "low", lambda x: "high", {}, False),
        (X, pd.DataFrame, np.positive, {}, True),
        (np.zeros((0, 3)), total, total_of_two, {}, True),
        # A mistake at a jump, or on one code, is not excused because the answer is unsteady there.
        ([3.0], lambda x: np.floor(x) * 1.1, np.floor, {}, False),
        ([3.0], lambda x: (x == 3) * 0.8, lambda x: (x == 3) * 0.9, {}, False),
        ([0.7, 0.7], lambda x: np.float64(x.argmax()), lambda x: 1.0 - x[::-1].argmax(), {}, False),
    ],
)
def test_what_counts_as_agreement(x, ours, theirs, options, agree):
    report = crosscheck(ours, x, against=theirs, **options)
    assert report.ok == agree, str(report)


def test_a_round_first_answer_does_not_loosen_the_tolerance():
    assert not crosscheck(lambda x: 1 / x, like=[1.0, 4.0], against=lambda x: 1 / (x + 1e-8))


def test_rounding_is_excused_with_a_note_unless_a_tolerance_is_given():
    def centred(x):
        return x - x.sum(axis=0) / len(x)

    x = np.float32(X + 1e4)
    report = crosscheck(centred, x, against=lambda x: centred(np.float64(x)))
    assert report.ok and "rounding alone" in str(report)
    assert not crosscheck(centred, x, against=lambda x: centred(np.float64(x)), rtol=1e-5)


def picky(x):
    if (x > 2).any():
        raise SystemExit("too large")
    return total(x)


@pytest.mark.parametrize(
    ("op", "text"),
    [
        (picky, "raised: SystemExit: too large (test_functions.py, line"),
        (lambda x: total(x)[:, None], "op gives shape (1, 1), and total gives shape (1,)"),
        (lambda x: total(x).squeeze(), "op gives shape (), and total gives shape (1,)"),
        (lambda x: None, "op gives None"),
        (lambda x: {"sum": total(x)}, "op gives a dict of 'sum'"),
        (lambda x: total(x) + np.random.default_rng().normal(), "another answer each time"),
    ],
)
def test_a_failure_or_another_shape_is_a_finding(op, text):
    (mismatch,) = crosscheck(op, like=X * 2, against=total).mismatches
    assert text in str(mismatch) and len(mismatch.x) == 1
    assert not crosscheck(total, like=X * 2, against=op)


def test_either_side_may_be_the_one_that_raises():
    (mismatch,) = crosscheck(total, like=X * 2, against=picky).mismatches
    assert mismatch.side == "picky" and "too large" in mismatch.answers["picky"].message
    report = crosscheck(picky, like=X * 2, against=picky)
    assert report.ok and "both raised on" in str(report) and "100 agree" not in str(report)


def test_a_difference_that_does_not_repeat_is_still_reported():
    calls = itertools.count()
    report = crosscheck(lambda x: np.int64(next(calls) == 0), X, against=lambda x: 0)
    assert not report.ok and "On a second run they did not differ" in str(report)


def test_names_the_first_of_several_results():
    def both(x):
        return x.max(), {"low": x.min(), "sum": total(x)}

    def other(x):
        return x.max(), {"sum": total_of_two(x), "low": x.min()}

    (mismatch,) = crosscheck(other, X, against=[other, both]).mismatches
    assert mismatch.output == (1, "sum") and "first at [1].sum" in str(mismatch)


def test_a_torch_module_is_given_tensors():
    torch = device_library("torch")
    torch.manual_seed(0)
    layer = torch.nn.Linear(3, 2)
    weight, bias = (one.detach().numpy() for one in layer.parameters())
    assert_matches_jvm(layer, like=np.float32(X), against=lambda x: x @ weight.T + bias)
    assert_matches_jvm(layer, like=X, against=lambda x: x @ weight.T + bias, rtol=1e-4)
    with pytest.raises(AssertionError, match="Linear differs"):
        assert_matches_jvm(layer, torch.tensor(X), against=lambda x: x @ weight.T, atol=1e-9)


def test_an_op_takes_a_sample_too():
    ours, theirs = nd4jops.IMax(), nd4jops.legacy.IMax()
    assert not crosscheck(ours, like=[-3.0, -1.0], against=theirs)
    assert "100 agree" in str(crosscheck("argmax", like=X, axis=1, against="reference"))


@pytest.mark.parametrize(
    ("op", "options", "error", "message"),
    [
        (total, {"x": None}, ValueError, "needs an input"),
        (total, {"like": X}, ValueError, "Pass one"),
        (total, {"x": None, "like": X[:0]}, ValueError, "no rows"),
        (total, {"x": (1.0, 2.0)}, TypeError, "no array among"),
        (total, {"x": [[1.0], [1.0, 2.0]]}, ValueError, "rectangular"),
        (total, {"against": ...}, TypeError, "Fill it in"),
        (total, {"axis": 0}, ValueError, "axis is for ops"),
        (total, {"rtol": -1}, ValueError, "rtol is -1"),
        (total, {"atol": "0.1"}, ValueError, "atol is '0.1'"),
        (total, {"against": "jvm"}, TypeError, "pass as against= a Java method"),
        (total, {"against": [total, "jvm"]}, TypeError, "'jvm' is no function"),
        (total, {"x": X[0]}, ValueError, "neither side gave an answer(.|\n)*AxisError"),
        (print, {"against": print}, ValueError, "nothing to compare"),
        (iter, {}, TypeError, "iter returned a"),
        (nd4jops.IMax(), {}, TypeError, "no function of arrays"),
        ("argmax", {"against": "reference", "rtol": 0.1}, ValueError, "are for functions"),
    ],
)
def test_what_cannot_be_compared_does_not_pass(op, options, error, message):
    with pytest.raises(error, match=f"^crosscheck: .*{message}") as raised:
        crosscheck(op, **{"x": X, "against": total} | options)
    assert isinstance(raised.value, nd4jops.Nd4jOpsError)
