"""Users' ops: their own arrays, splits, exceptions, crashes, and use in a user's test suite."""

import enum
import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

import nd4jops
from nd4jops import BaseIndexAccumulation, crosscheck, legacy
from nd4jops._backends import jvm
from nd4jops._check.builtins.builtin_inputs import DTYPES
from nd4jops._check.drawing.inputs import hard_values
from nd4jops._check.trial.cases import LAYOUTS, Case, literal
from nd4jops.testing import assert_matches_jvm
from tests.check.helpers import QUIETEST, java, planted, run_pasted
from tests.port.helpers import EXAMPLES, LARGEST, java_op, ported
from tests.strategies import assert_same


class WronglySplittable(BaseIndexAccumulation):
    splittable = True

    def update(self, accum, accumIdx, x, idx):
        return idx if accumIdx < 0 or x > accum + 1.5 else accumIdx


class AlwaysRaises(BaseIndexAccumulation):
    def update(self, accum, accumIdx, x, idx):
        return self.misspelt


@pytest.fixture
def load(tmp_path):
    def load(*arguments):
        (tmp_path / "MyOp.java").write_text(java_op(*arguments))
        return jvm.load_op(tmp_path / "MyOp.java")

    return load


def test_shrinks_the_callers_array_and_leaves_it_alone():
    x = np.asfortranarray(np.random.default_rng(0).normal(size=(30, 40, 5)))
    x[17, [3, 31], 2] = 99.0
    before = x.copy()
    faulty = planted("LastMax", "x >= accum", "x > accum")
    (mismatch,) = crosscheck(faulty, x, axis=1, against=java("LastMax")).mismatches
    assert (mismatch.x.tolist(), mismatch.axis) == ([0.0, 0.0], None)
    assert_same(x, before)


def test_a_kernel_that_splits_an_unlawful_op_is_caught():
    (mismatch,) = crosscheck(WronglySplittable(), against="reference").mismatches
    assert mismatch.side == "native" and mismatch.x.size <= 4
    with pytest.raises(AssertionError):
        run_pasted(mismatch)


def test_a_java_op_alone_is_checked_against_its_split_run():
    assert crosscheck(java("LargestGap")).ok
    (mismatch,) = crosscheck(java("RecordByMargin")).mismatches
    assert (mismatch.side, mismatch.x.size) == ("Java split", 3)


def test_a_faithful_port_of_such_an_op_passes_with_a_note():
    report = crosscheck(planted("RecordByMargin"), [0, 1, 2], against=java("RecordByMargin"))
    assert report.ok and "depends on the split" in str(report)


def test_says_what_production_computes_where_that_is_not_update():
    report = crosscheck(planted("LastMax"), [[1.0, 2], [7, 7]], axis=1, against=java("LastMax"))
    assert report.ok
    assert "on x = [7.0, 7.0], update gives index 1, but production gives 0" in str(report)


def test_an_op_that_only_overrides_opnum_is_held_to_the_executioner(tmp_path):
    (tmp_path / "Quietest.java").write_text(QUIETEST)
    quietest, x = jvm.load_op(tmp_path / "Quietest.java"), [3, 9, 1]
    assert "executioner  1 agree" in str(crosscheck(quietest, x))
    assert crosscheck(nd4jops.IMin(), x, against=quietest).ok
    for op, against in itertools.permutations([nd4jops.IMax(), quietest]):
        (mismatch,) = crosscheck(op, x, against=against).mismatches
        assert "IMax differs from Quietest on ND4J 0.7.2's executioner" in str(mismatch)
        assert mismatch.answers[mismatch.side] == mismatch.x.argmin() != mismatch.x.argmax()


def test_against_python_ops_and_back_ends_at_once():
    report = crosscheck(nd4jops.IMax(), [-3.0, -1.0], against=["jvm", legacy.IMax()])
    (mismatch,) = report.mismatches
    assert mismatch.x.tolist() == [0.0]
    assert "ND4J 1.0.0-M2.1" in str(report)


def test_an_exception_on_one_side_is_a_mismatch(load):
    throwing = load(f"if (x == 41.5) throw new IllegalStateException(); {LARGEST}")
    mismatch = crosscheck(ported().load()(), against=throwing).mismatches[0]
    assert mismatch.x.tolist() == [41.5]
    assert "IllegalStateException" in str(mismatch.answers["Java"])


def test_an_exception_on_both_sides_hides_nothing(load):
    divides = "int unused = 1 / (int) x; return accumIdx < 0 || x {} accum ? xIdx : accumIdx;"
    op, x = ported(divides.format(">=")).load()(), [[0.0, 0.0], [2.0, 2.0]]
    (mismatch,) = crosscheck(op, x, axis=1, against=load(divides.format(">"))).mismatches
    assert mismatch.x.tolist() == [1.0, 1.0]


def test_a_jvm_crash_is_a_finding(load):
    crashing = load(f"if (x == 41.5) Runtime.getRuntime().halt(3); {LARGEST}")
    (mismatch,) = crosscheck(ported().load()(), [1.0, 41.5], against=crashing).mismatches
    assert mismatch.side == "Java" and "crashed" in str(mismatch)
    assert nd4jops.index_reduce(crashing, [1.0, 2.0]).index == 1


def test_last_bits_of_the_maths_library_are_no_mismatch(load):
    body = "return accumIdx < 0 || op(x) > accum ? xIdx : accumIdx;"
    members = "public double op(double x) { return FastMath.tanh(x * 0.7); }"
    report = crosscheck(ported(body, members).load()(), against=load(body, members))
    assert report.ok, str(report)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: crosscheck(WronglySplittable()), ValueError, "cannot run a Python op"),
        (lambda: crosscheck(WronglySplittable, against="reference"), TypeError, "an instance"),
        (lambda: crosscheck(AlwaysRaises(), against=legacy.IMax), TypeError, "an instance"),
        (lambda: crosscheck(AlwaysRaises(), [1], against=AlwaysRaises()), ValueError, "misspelt"),
        (lambda: crosscheck(planted("LargestGap"), [1], against="native"), TypeError, "no y"),
        (lambda: crosscheck(planted("ClosestTo"), against=java("FirstEqual")), TypeError, "form"),
        (lambda: crosscheck(java("LastMax"), [1j]), ValueError, "complex"),
    ],
)
def test_what_cannot_be_compared_does_not_pass(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_assert_matches_jvm():
    assert_matches_jvm(nd4jops.argamin, like=[-3.0, 1.0])  # a known fault, on generated inputs
    with pytest.raises(AssertionError, match=r"(?s)MISMATCH.*Known fault argamin-sign"):
        assert_matches_jvm("argamin", [-3.0, 7, 1])
    faulty = planted("LastMax", "x >= accum", "x > accum")
    with pytest.raises(AssertionError, match="They part at element 1"):
        assert_matches_jvm(faulty, [2.0, 2.0], against=java("LastMax"))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_reports_source_rebuilds_its_input(dtype, layout):
    values = np.array(hard_values(dtype), dtype)
    mostly_alike = np.concatenate([values, np.zeros(60 - len(values), dtype)])
    for x in (np.resize(values, (2, 3, 4)), mostly_alike.reshape(6, 10)):
        case, names = Case((x,), layout=layout), {"np": np}
        exec("\n".join(case.source()), names)
        assert_same(names["x"], x)
        assert names["x"].strides == case.x.strides


@pytest.mark.parametrize(
    ("value", "source"),
    [
        ((0.5,), "(0.5,)"),
        (enum.IntEnum("Mode", "LOW HIGH").HIGH, "2"),
        ("Ann's ops/MyOp.java", '"Ann\'s ops/MyOp.java"'),
        ("skip", '"skip"'),
    ],
)
def test_a_reports_source_rebuilds_an_ops_arguments(value, source):
    assert literal(value) == source


USERS_SUITE = """
import sys
sys.modules["hypothesis"] = None  # Only the tests need it.
import nd4jops
print(nd4jops.crosscheck(nd4jops.IMax(), against=nd4jops.legacy.IMax(), seed=5))
"""


def test_a_seed_gives_the_same_report_in_another_process(tmp_path):
    command = [sys.executable, "-B", "-c", USERS_SUITE]
    environment = os.environ | {"PYTHONPATH": str(EXAMPLES.parents[1])}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout == f"{crosscheck(nd4jops.IMax(), against=legacy.IMax(), seed=5)}\n", done
    assert not os.listdir(tmp_path)
