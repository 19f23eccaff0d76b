"""The built-ins on a real ND4J."""

import contextlib
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nd4jops
from nd4jops import Conditions, Nd4jOpsWarning
from nd4jops._errors import UnsupportedError
from nd4jops._nd4j import faults
from tests.jvm.helpers import COPIED_LAYOUTS, LAYOUTS, distinct
from tests.recordings import RECORDED, numbers, recorded_array, recorded_condition

FUNCTIONS = {
    "IMax": nd4jops.argmax,
    "IMin": nd4jops.argmin,
    "IAMax": nd4jops.argamax,
    "IAMin": nd4jops.argamin,
    "FirstIndex": nd4jops.first_index,
    "LastIndex": nd4jops.last_index,
    "CumSum": nd4jops.cumsum,
    "CumProd": nd4jops.cumprod,
}


def axes_of(run):
    dimensions = run["dimensions"]
    return None if dimensions in (None, [], [2**31 - 1]) else tuple(dimensions)


def is_expressible(run):
    """Whether a call of ours makes the call that was recorded."""
    rank, axes, args = len(run["shape"]), axes_of(run) or (), run.get("args", {})
    is_modern = run["version"] == "1.0.0-M2.1"
    if run.get("unstable") or "error" in run or 0 in run["shape"]:
        return False
    if any(not -rank <= axis < rank for axis in axes) or len({a % rank for a in axes}) < len(axes):
        return False
    if run["api"].startswith("cumsum"):
        # NumPy cannot tell a transposed (3, 1, 1) from a plain one. New floats go to CumSum.
        is_float = run["dtype"] in ("DOUBLE", "FLOAT", "HALF", "BFLOAT16")
        return not (rank > 2 and 1 in run["shape"]) and not (is_modern and is_float)
    if not is_modern and run["api"] == "exec" and run["group"] == "above_2_24":
        return False  # We run a whole array through execAndReturn.
    if not is_modern and len(axes) > 1 and min(axes) < 0:
        return False  # ND4J gets our axes in order, and never a negative one.
    return "eps" not in args or args["condition"].startswith("eps")


def replay(run, backend):
    args, x = run.get("args", {}), recorded_array(run)
    options = {"axis": axes_of(run), "backend": backend, "threads": run.get("threads")}
    if run["op"].startswith("Cum"):
        options |= {name: args.get(name, False) for name in ("exclusive", "reverse")}
        options["dtype"] = x.dtype
    condition = [recorded_condition(args)] if "condition" in args else []
    return np.ravel(FUNCTIONS[run["op"]](x, *condition, **options))


def test_recorded_results_are_reproduced(any_nd4j, unwarned):
    runs = [run for run in RECORDED if run["version"] == any_nd4j.version]
    expressible = list(filter(is_expressible, runs))
    assert len(expressible) > 0.8 * len(runs)
    wrong = []
    for run in expressible:
        recorded, answer = run["result"], replay(run, any_nd4j)
        values = (
            recorded.get("values", recorded.get("tail")) if type(recorded) is dict else [recorded]
        )
        expected = np.array(numbers(values), answer.dtype).astype(float)
        if not np.array_equal(answer[-len(expected) :].astype(float), expected, equal_nan=True):
            wrong.append((run, answer))
    assert wrong == []


@pytest.mark.parametrize("layout", LAYOUTS | COPIED_LAYOUTS)
def test_every_layout_and_axis(any_nd4j, layout):
    x = (LAYOUTS | COPIED_LAYOUTS)[layout](distinct())
    for axis in [axis for axis in range(x.ndim) if x.shape[axis] > 1]:
        for name in ("argmax", "argmin", "cumsum"):
            answer = getattr(nd4jops, name)(x, axis, backend=any_nd4j)
            assert_array_equal(answer, getattr(np, name)(x, axis), strict=True)


def test_three_versions_run_at_once_by_name():
    versions = ["jvm", "jvm:0.9.1", "jvm:0.7.2"] * 4
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda name: nd4jops.argamax([2.0, -7, 5], backend=name), versions)
    assert list(answers) == [1] * 12


def test_threads_share_a_connection(any_nd4j):
    rows = np.random.default_rng(0).random((64, 5000))
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda row: nd4jops.argmax(row, backend=any_nd4j), rows))
    assert_array_equal(answers, rows.argmax(1))


def test_values_shapes_and_out(nd4j):
    x = distinct()
    result = nd4jops.index_reduce(nd4jops.IAMax(), -x, axis=(0, 2), keepdims=True, backend=nd4j)
    assert_array_equal(result.value, x.max((0, 2), keepdims=True))
    assert nd4jops.argminmax(x, backend=nd4j, threads=1) == (x.argmin(), x.argmax())
    assert nd4jops.argmax(np.ones((0, 3)), 1, backend=nd4j).shape == (0,)
    assert_array_equal(nd4jops.argmax(x, (), backend=nd4j), np.zeros(x.shape))
    out = np.empty(3, np.float32)
    assert nd4jops.cumsum([1.0, 2, 3], out=out, backend=nd4j) is out
    assert out.tolist() == [1, 3, 6]
    assert nd4jops.cumsum([1.0, 2], include_initial=True, backend=nd4j).tolist() == [0, 1, 3]


@pytest.mark.parametrize("x", [np.int8([100, 100, 100]), [True, True], [[5]], [[[1, 2], [3, 4]]]])
def test_integer_sums_widen_as_in_numpy(nd4j, x):
    assert_array_equal(nd4jops.cumsum(x, -1, backend=nd4j), np.cumsum(x, -1), strict=True)


def test_built_ins_read_a_read_only_view_in_place(in_process):
    x = np.broadcast_to(np.arange(2.0**16), (64, 2**16))[:, ::2]
    nd4jops.argmax(X, backend=in_process)
    tracemalloc.start()
    try:
        assert nd4jops.argmax(x, 1, backend=in_process).tolist() == [2**15 - 1] * 64
        assert tracemalloc.get_traced_memory()[1] < x.nbytes / 10
    finally:
        tracemalloc.stop()


X = np.array([[1.0, 2], [3, 4]])
POSITIVE = Conditions.greaterThan(0)


@pytest.mark.parametrize(
    ("version", "call", "reason"),
    [
        ("", lambda **k: nd4jops.argmax(X, nan="skip", **k), "skip"),
        ("", lambda **k: nd4jops.argmax(X, ties="last", **k), "last"),
        ("", lambda **k: nd4jops.argmax(X + 1j, **k), "complex"),
        ("", lambda **k: nd4jops.argmax(X > 1, **k), "booleans"),
        ("", lambda **k: nd4jops.argmax(X, where=X > 1, **k), "where= or masked"),
        ("", lambda **k: nd4jops.cumsum(np.ma.masked_greater(X, 1), **k), "where= or masked"),
        ("", lambda **k: nd4jops.argmax(X.astype("M8[D]"), **k), "datetime64"),
        ("", lambda **k: nd4jops.cumsum(X.astype("m8[s]"), **k), "timedelta64"),
        ("", lambda **k: nd4jops.argmax(X.astype(np.longdouble), **k), "cannot hold"),
        ("", lambda **k: nd4jops.first_index(X[:0], POSITIVE, **k), "empty slice"),
        ("", lambda **k: nd4jops.first_index(X, ~POSITIVE, **k), "and, or or not"),
        ("", lambda **k: nd4jops.cumsum(X, resets=X > 1, **k), "resets"),
        ("", lambda **k: nd4jops.cumsum([1, 2], reverse=True, **k), "integer cumsum"),
        ("", lambda **k: nd4jops.logcumsumexp(X, **k), "lacks"),
        ("", lambda **k: nd4jops.cummax(X, **k), "running argmax"),
        (":0.7.2", lambda **k: nd4jops.first_index(X, POSITIVE, **k), "lacks"),
        (":0.9.1", lambda **k: nd4jops.first_index(X, Conditions.isFinite(), **k), "isFinite"),
        (":0.9.1", lambda **k: nd4jops.first_index(X[:, :1], POSITIVE, 1, **k), "the gaps"),
        (":0.9.1", lambda **k: nd4jops.cumprod(X, **k), "lacks"),
        (":0.9.1", lambda **k: nd4jops.cumsum(X, exclusive=True, **k), "exclusive"),
        (":0.9.1", lambda **k: nd4jops.cumsum(X[None], 0, **k), "overflows its stack"),
        (":0.9.1", lambda **k: nd4jops.cumsum(distinct(), (0, 1), **k), "several axes"),
    ],
)
def test_what_nd4j_lacks_is_refused(version, call, reason):
    with pytest.raises(UnsupportedError, match=reason):
        call(backend="jvm" + version)


def test_a_python_op_is_refused():
    op = nd4jops.index_op(lambda best, at, x, i: i if x > best else at)
    with pytest.raises(UnsupportedError, match="a Python op"):
        nd4jops.index_reduce(op, X, backend="jvm")


def test_an_unknown_version_is_refused():
    with pytest.raises(ValueError, match=r"Choose from 1.0.0-M2.1, .*, 0.9.1, 0.8.0, 0.7.2"):
        nd4jops.argmax(X, backend="jvm:0.8")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: nd4jops.argamin([-3.0, 1], backend="jvm"), "argamin-sign"),
        (lambda: nd4jops.argamin([-3.0, 1], backend="jvm:0.9.1"), "iamin-runs-imin"),
        (lambda: nd4jops.argmax([1.0, np.nan, 3.0], backend="jvm"), "nan-order"),
        (lambda: nd4jops.first_index([5, 2, 1], Conditions.lessThan(2.5), backend="jvm"), "trunc"),
        (lambda: nd4jops.argmax(np.uint8([0, 1]), backend="jvm:1.0.0-beta7"), "integer-start"),
        (lambda: nd4jops.cumsum(np.ones(9, np.float16), backend="jvm"), "stalled"),
        (lambda: nd4jops.cumsum([2**53, 1], backend="jvm"), "in-float64"),
        (lambda: nd4jops.argmax(X.T, backend="jvm:0.7.2"), "memory-order"),
        (lambda: nd4jops.argmax(np.ones(2**15), backend="jvm:0.7.2", threads=2), "share"),
        (lambda: nd4jops.argmax(np.ones(99), backend="jvm:0.9.1", threads=2), "random-ties"),
        (lambda: nd4jops.cumsum(X[:1], 0, backend="jvm:0.7.2"), "ignored-axis"),
    ],
)
def test_a_known_fault_warns_once(call, words, monkeypatch):
    monkeypatch.setattr(faults, "_warned", set())
    for expectation in (
        faults.quiet(),
        pytest.warns(Nd4jOpsWarning, match=words),
        contextlib.nullcontext(),
    ):
        with expectation:
            call()


def test_a_call_that_no_fault_touches_gives_no_warning(monkeypatch):
    monkeypatch.setattr(faults, "_warned", set())
    assert nd4jops.argamin([3.0, 1], backend="jvm") == 1
    assert nd4jops.argmax([5.0, -np.inf], backend="jvm:0.9.1") == 0
    assert nd4jops.first_index([0, 1], Conditions.greaterThan(0.5), backend="jvm") == 1
    assert nd4jops.first_index([1.0, 2.0], Conditions.equals(2), backend="jvm") == 1
    assert nd4jops.cumsum(np.float32([1, np.nan]), backend="jvm")[0] == 1
    assert not faults._warned
