"""The built-ins against real ND4Js, and what may and may not excuse a wrong answer."""

import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import nd4jops
from nd4jops import Conditions, crosscheck
from nd4jops._backends import jvm
from nd4jops._backends.base import Backend
from nd4jops._check.builtins import builtin_inputs, simulation
from nd4jops._check.builtins.accuracy import Standard
from nd4jops._check.builtins.judging import BuiltinTrial
from nd4jops._check.trial import loop
from nd4jops._check.trial.cases import Case
from nd4jops._check.trial.report import Report
from nd4jops._cli import app
from nd4jops._nd4j import faults
from nd4jops._nd4j.versions import MODERN, USUAL
from tests.check.helpers import run_pasted

BETA7 = "1.0.0-beta7"
INT8_MIN = np.array([1, -128], np.int8)
LONG_RUN = np.array([5.0] + [2.0] * 4095)
FORTRAN = np.asfortranarray([[3.0, 9, 4], [8, 1, 5]])

# An input that shows each fault, with the version, op and axis.
SIGHTINGS = {
    "argamin-sign": (MODERN, "argamin", [9.0, 9, -8, 1, 9, 9, 9, 9], None),
    "iamin-runs-imin": ("0.9.1", "argamin", [-3.0, 1], None),
    "nan-order": ("0.7.2", "argmax", [np.nan, 1, 3, 2], None),
    "start-value": ("0.9.1", "argmin", [3e37, 2e37], None),
    "memory-order": ("0.7.2", "argmax", FORTRAN, None),
    "integer-start": (BETA7, "argmax", np.uint8([0, 1]), None),
    "misread-condition": (BETA7, Conditions.greaterThan(3), np.int32([3]), None),
    "most-negative-integer": (MODERN, "argamax", INT8_MIN, None),
    "loose-equals": (MODERN, Conditions.equals(2), [2.000001], None),
    "abs-equals-sign": (MODERN, Conditions.absEquals(2), [-2.0], None),
    "truncated-condition": (MODERN, Conditions.lessThan(2.5), [2], None),
    "narrow-distance": ("0.9.1", Conditions.epsEquals(np.inf), [np.inf], None),
    "lost-first-match": (MODERN, Conditions.notEquals(2), LONG_RUN, None),
    "16-bit-patterns": (MODERN, Conditions.isNan(), np.array([np.nan], np.float16), None),
    "boolean-condition": (MODERN, Conditions.lessThan(0), [True], None),
    "top-k-ties": (MODERN, "top_k", [1.0, 3, 3, 2, 3], None),
    "stalled-float16-sum": (MODERN, "cumsum", np.ones(3000, np.float16), None),
    "narrow-total": (MODERN, "cumsum", np.array([3e38, 3e38, -3e38], np.float32), None),
    "integer-sum-in-float64": (MODERN, "cumsum", [2**53, 1], None),
    "ignored-axis": ("0.9.1", "cumsum", [[1.0, 2, 3]], 0),
}


def sight(name):
    version, op, x, axis = SIGHTINGS[name]
    op = op if isinstance(op, str) else nd4jops.FirstIndex(None, op)
    return crosscheck(op, x, axis=axis, against=f"jvm:{version}")


@pytest.fixture(scope="module")
def survey():
    result = CliRunner().invoke(app, ["check", "--json"])
    assert result.exit_code == 0, result.output
    return {check["op"]: check for check in json.loads(result.stdout)["checks"]}


@pytest.mark.slow
def test_leaves_nothing_unexplained_on_any_version(survey):
    assert not any(check["mismatches"] for check in survey.values())
    for op in ("argmax", "argmin", "argamax", "argamin", "cumsum"):
        for side in ("native", *(f"ND4J {version}" for version in USUAL)):
            assert survey[op]["sides"][side]["agreed"] > 20
            assert survey[op]["sides"][side]["seconds"] > 0
    assert survey["linear_recurrence"]["sides"]["native"]["agreed"] > 20


@pytest.mark.parametrize(
    ("op", "name", "version", "most"),
    [
        ("argamin", "argamin-sign", MODERN, 2),
        ("argamin", "iamin-runs-imin", "0.9.1", 2),
        ("cumsum", "stalled-float16-sum", MODERN, 16),
    ],
)
@pytest.mark.slow
def test_rediscovers_from_generated_input(survey, op, name, version, most):
    faults_seen = survey[op]["known_faults"]
    (found,) = (one for one in faults_seen if (one["name"], one["version"]) == (name, version))
    assert np.size(found["x"]) <= most


@pytest.mark.parametrize(
    ("op", "name"), [("argamin", "argamin-sign"), ("first_index", "misread-condition")]
)
def test_names_the_faults_of_a_version_that_is_asked_for(op, name):
    report = crosscheck(op, np.int16([-3, 2, 7, 1, 2]), against="jvm:1.0.0-M1.1")
    assert [fault.name for fault in report.mismatches] == [name], str(report)


@pytest.mark.parametrize("name", SIGHTINGS)
def test_each_fault_is_named(name):
    report = sight(name)
    assert not report.ok and not report.unexplained, str(report)
    assert [fault.name for fault in report.known_faults] == [name]
    assert report.known_faults[0].workaround in str(report)


@pytest.mark.filterwarnings("ignore::nd4jops.Nd4jOpsWarning")
@pytest.mark.parametrize(
    "name", ["memory-order", "narrow-distance", "stalled-float16-sum", "lost-first-match"]
)
def test_the_pasted_test_shows_the_fault(name):
    with faults.quiet(), pytest.raises(AssertionError):
        run_pasted(sight(name).known_faults[0])


@pytest.mark.parametrize(
    ("x", "name"), [(FORTRAN, "memory-order"), (np.float16([-np.inf, -65504]), "start-value")]
)
def test_beta7_keeps_some_of_the_old_faults(x, name):
    report = crosscheck("argmax", x, against=f"jvm:{BETA7}")
    assert [fault.name for fault in report.mismatches] == [name], str(report)


def test_a_rounded_index_is_named():
    # Straight to the model, since the plain loop would take half a minute.
    x = np.zeros(2**24 + 4, np.float32)
    x[2**24 + 1] = 1
    condition = Conditions.greaterThan(0)
    with faults.quiet():
        theirs = nd4jops.first_index(x, condition, backend="jvm:0.9.1").reshape(1)
    case = Case((x,), options={"condition": condition})
    causes = simulation.explain(
        "first_index", "0.9.1", case, theirs, lambda ours: ours == 2**24 + 1
    )
    assert causes == (faults.ROUNDED_INDEX,)


def test_the_sign_of_a_conditions_nan_is_lost_on_the_way_to_nd4j():
    op = nd4jops.FirstIndex(None, Conditions.notEquals(-np.nan))
    (fault,) = crosscheck(op, np.array([np.nan], "bfloat16")).known_faults
    assert fault.name == "16-bit-patterns"


def test_every_fault_is_tested_and_in_the_docs():
    page = (Path(__file__).parents[3] / "docs" / "cross-checking.md").read_text()
    assert {fault.name for fault in faults.FAULTS} == {
        *SIGHTINGS,
        "rounded-index",
        "exact-eps-equals",
        "random-ties",
        "index-in-a-share",
    }
    for fault in faults.FAULTS:
        assert f"| `{fault.name}` |" in page and fault.workaround in page


def judged(op, version, cases, **our_sides):
    """A report in which other back ends stand for our own."""
    report, trial_of_op = Report(op, 0), BuiltinTrial(op, [jvm.isolated(version)], **our_sides)
    with loop.quietly():
        loop.run(trial_of_op, cases, report, lambda *_: None)
    return report


@pytest.mark.parametrize("name", SIGHTINGS)
def test_no_fault_excuses_our_kernels(name):
    version, op, x, axis = SIGHTINGS[name]
    op, options = (op, {}) if isinstance(op, str) else ("first_index", {"condition": op})
    cases = builtin_inputs.given(op, options, np.asarray(x), axis)
    report = judged(op, version, cases, native=jvm.isolated(version))
    assert [mismatch.side for mismatch in report.mismatches] == ["native"]
    assert all(fault.side.startswith("ND4J") for fault in report.known_faults)


class AlwaysTwo(Backend):
    name = "always two"

    def reduce(self, request):
        return np.array(2.0), np.array(2)


@pytest.mark.parametrize("x", [[-3.0, 1.0, 2.0], [3.0, 1.0, 2.0]])
def test_no_fault_covers_for_both_of_our_sides_being_wrong(x):
    cases = builtin_inputs.given("argamin", {}, np.array(x), None)
    report = judged("argamin", MODERN, cases, loop=AlwaysTwo(), native=AlwaysTwo())
    assert not report.ok and not report.known_faults


@pytest.mark.parametrize(
    ("version", "x", "theirs", "expected"),
    [
        (MODERN, [-3.0, 1.0, 2.0], 0, (faults.ARGAMIN_SIGN,)),
        (MODERN, [-3.0, 1.0, 2.0], 2, ()),  # another answer
        (MODERN, [3.0, 1.0, 2.0], 0, ()),  # another input
        ("0.7.2", [-3.0, 1.0, 2.0], 0, ()),  # another version
    ],
)
def test_a_fault_needs_its_version_input_and_answer(version, x, theirs, expected):
    case = Case((np.array(x),))
    assert (
        simulation.explain("argamin", version, case, np.array([theirs]), lambda i: i == 1)
        == expected
    )


def test_says_which_sum_is_closer():
    (fault,) = sight("stalled-float16-sum").known_faults
    assert "Closest: native." in str(fault)


@pytest.mark.parametrize("op", ["cumsum", "cumprod", "logcumsumexp"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
def test_the_error_bound_is_tight(op, dtype):
    x = np.random.default_rng(0).uniform(0.9, 1.1, 50).astype(dtype)
    right = getattr(nd4jops, op)(x, backend="reference")
    standard = Standard(op, Case((x,)), x.dtype)
    assert standard.accepts(right)
    for wrong in (right[-1] * (1 + max(2 * np.finfo(dtype).eps, 1e-12)), np.nan, np.inf):
        assert not standard.accepts(np.append(right[:-1], dtype(wrong)))


@pytest.mark.parametrize(
    "condition",
    [Conditions.lessThan(-1), Conditions.equals(1000), Conditions.epsEquals(0.3, 1.5)],
    ids=repr,
)
def test_an_op_keeps_its_condition(condition):
    report = crosscheck(nd4jops.LastIndex(None, condition))
    assert report.ok, str(report)
    assert all(repr(condition) in str(fault) for fault in report.known_faults)


@pytest.mark.parametrize(
    "x",
    [
        np.float64(3),
        np.zeros((0, 3)),
        np.arange(6, dtype=">f4")[::-1],
        np.broadcast_to(np.float32(2), (3, 4)),
        FORTRAN[::-1],
        np.array([1j, np.inf, 2]),
        np.array([0.1, 0.2], np.longdouble),
    ],
    ids=["scalar", "empty", "swapped", "broadcast", "reversed", "complex", "extended"],
)
def test_takes_any_array(x):
    runs_on_nd4j = x.dtype.kind == "f" and x.itemsize <= 8
    against = [f"jvm:{version}" for version in USUAL] if runs_on_nd4j else "reference"
    for op in ("cumsum", "argmax")[: 1 + bool(x.size)]:
        report = crosscheck(op, x, against=against)
        assert not report.unexplained, str(report)


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        (["argmx"], {}, ValueError, "no built-in 'argmx'"),
        ([len], {}, TypeError, "not an index op"),
        (["argmax", [1.0], [1.0]], {}, TypeError, "Drop y"),
        (["argmax"], {"axis": 0}, ValueError, "Pass x"),
        (["argmax", [1.0]], {"axis": 1}, np.exceptions.AxisError, "out of bounds"),
        (["argmax", []], {}, ValueError, "empty"),
        (["argmax", ["a"]], {}, TypeError, "elements of type"),
        (["argmax", [1.0]], {"against": []}, ValueError, "against is empty"),
        (["argmax", [1.0]], {"against": "jvm:9"}, ValueError, "unknown"),
        (["argmax", [1.0]], {"seed": "a"}, TypeError, "seed"),
        (["cummax", [1.0]], {}, ValueError, "nothing to compare"),
        (["argmax", [1j]], {}, ValueError, "nothing to compare"),
    ],
)
def test_bad_input(arguments, keywords, error, message):
    with pytest.raises(error, match=f"^crosscheck: .*{message}") as raised:
        crosscheck(*arguments, **keywords)
    assert isinstance(raised.value, nd4jops.Nd4jOpsError)
