"""Inputs that real ND4Js were recorded on, and inputs that other libraries got wrong."""

import numpy as np
import pytest

import nd4jops
from nd4jops import Conditions
from tests.recordings import (
    FAULTS,
    RECORDED,
    fault_array,
    numbers,
    recorded_array,
    recorded_condition,
)
from tests.strategies import assert_same

EXTREMA = {"IMax": "argmax", "IMin": "argmin", "IAMax": "argamax", "IAMin": "argamin"}


def recorded_axis(run):
    dimensions = run["dimensions"]
    return None if dimensions in (None, [], [2**31 - 1]) else tuple({*dimensions})


def has_a_reading(run):
    return run["agrees"] is not None


@pytest.mark.parametrize("op", [*EXTREMA, "FirstIndex", "LastIndex"])
def test_recorded_searches(op):
    runs = [run for run in RECORDED if run["op"] == op and has_a_reading(run)]
    assert len(runs) > 50
    for run in runs:
        x, axis = recorded_array(run), recorded_axis(run)
        if op in EXTREMA:
            index = getattr(nd4jops, EXTREMA[op])(x, axis)
        else:
            find = nd4jops.first_index if op == "FirstIndex" else nd4jops.last_index
            index = find(x, recorded_condition(run["args"]), axis)
        expected = run["result"] if run["agrees"] else run["numpy"]
        expected = expected["values"] if isinstance(expected, dict) else expected
        assert np.ravel(index).tolist() == np.ravel(expected).tolist(), run


@pytest.mark.parametrize("op", ["CumSum", "CumProd"])
def test_recorded_scans(op):
    """The recording's own reading sums in the input type, so the truth is worked out here."""
    runs = [run for run in RECORDED if run["op"] == op and has_a_reading(run)]
    assert len(runs) > 10
    for run in runs:
        x, args = recorded_array(run), run.get("args", {})
        axes = recorded_axis(run)
        axes = tuple(range(x.ndim)) if axes is None else tuple(sorted(a % x.ndim for a in axes))
        options = {name: args.get(name, False) for name in ("exclusive", "reverse")}
        actual = getattr(nd4jops, op.lower())(x, axes, dtype=x.dtype, **options)

        last = range(x.ndim - len(axes), x.ndim)
        moved = np.moveaxis(x if x.dtype.kind in "iub" else x.astype(float), axes, last)
        rows = moved.reshape((*moved.shape[: last.start], -1))
        order = slice(None, None, -1 if options["reverse"] else 1)
        scan = np.cumulative_sum if op == "CumSum" else np.cumulative_prod
        with np.errstate(all="ignore"):
            totals = scan(rows[..., order], axis=-1, include_initial=True)
            totals = (totals[..., :-1] if options["exclusive"] else totals[..., 1:])[..., order]
            assert_same(
                actual, np.moveaxis(totals.reshape(moved.shape), last, axes).astype(x.dtype)
            )


def first_and_last(x, axis, backend):
    nonzero = Conditions.notEquals(0)
    return {
        "first": nd4jops.first_index(x, nonzero, axis, backend=backend),
        "last": nd4jops.last_index(x, nonzero, axis, backend=backend),
    }


def flat_and_coords(x, axis, backend):
    result = nd4jops.index_reduce(nd4jops.IMax(), x, axis=axis, backend=backend)
    return {"flat": result.index, "coords": result.coords}


def steps_down_and_after_zeros(x, backend):
    steps = np.diff(nd4jops.cumsum(x, backend=backend))
    return {"decreases": (steps < 0).sum(), "changes_after_2499": (steps[2499:] != 0).sum()}


def last_with_each_thread_count(x, threads, backend):
    first, *others = (nd4jops.cumsum(x, threads=count, backend=backend) for count in threads)
    assert all(other.tobytes() == first.tobytes() for other in others)
    return first[-1]


def running_maxima(x, backend):
    first, last = (nd4jops.cummax(x, ties=ties, backend=backend) for ties in ("first", "last"))
    return {"values": first.value, "first": first.index, "last": last.index}


CALLS = {
    **dict.fromkeys(["N01", "N04", "N05", "N08", "A01"], nd4jops.argmax),
    **dict.fromkeys(["C04", "C07", "C11"], nd4jops.cumsum),
    **dict.fromkeys(["C01", "C02"], lambda **given: nd4jops.cumsum(**given)[-1]),
    **dict.fromkeys(["L01", "L03"], nd4jops.logcumsumexp),
    "N02": lambda **given: {op: getattr(nd4jops, name)(**given) for op, name in EXTREMA.items()},
    "N09": lambda **given: {f"axis{axis}": nd4jops.cumsum(axis=axis, **given) for axis in (0, 1)},
    "N10": first_and_last,
    "C09": steps_down_and_after_zeros,
    "C12": last_with_each_thread_count,
    "A02": lambda **given: {"argmax": nd4jops.argmax(**given), "argmin": nd4jops.argmin(**given)},
    "A05": flat_and_coords,
    "A06": lambda **given: nd4jops.argmax(**given)[:3],
    "A08": lambda x, backend: {
        f"gt{n}": nd4jops.first_index(x, Conditions.greaterThan(n), backend=backend) for n in (4, 9)
    },
    "A11": running_maxima,
    "R04": lambda gamma, **given: nd4jops.linear_recurrence(gamma, **given),
}


@pytest.mark.parametrize("backend", [None, "reference"])
@pytest.mark.parametrize("name", CALLS)
def test_faults_of_other_libraries(name, backend):
    case = FAULTS[name]
    actual = CALLS[name](**case["input"] | {"x": fault_array(case["input"]["x"])}, backend=backend)
    expected = case["expected"]
    if not isinstance(expected, dict):
        actual, expected = {"": actual}, {"": expected}
    assert actual.keys() == expected.keys()
    for key, value in expected.items():
        found = np.asarray(actual[key]).astype(float)
        np.testing.assert_allclose(
            found, np.array(numbers(value), float), case["rtol"], strict=True
        )


def test_argmax_of_nothing():
    with pytest.raises(ValueError, match=r"argmax: .* empty"):
        nd4jops.argmax(fault_array(FAULTS["A04"]["input"]["x"]))
