"""ND4J's executioner runs the kernel that `opNum` names, whatever an op's `update` says."""

import functools

import numpy as np
import pytest

import nd4jops
from nd4jops import Conditions, FirstIndex, IMin, LastIndex, index_reduce, legacy
from nd4jops._backends.jvm import load_op
from nd4jops._check.ops import executioner
from nd4jops._check.ops.entrants import enter
from nd4jops._check.trial import loop
from nd4jops._check.trial.cases import Case
from nd4jops._check.trial.report import Report
from nd4jops._port import translate
from tests.port.helpers import EXAMPLES, KERNELS


@functools.cache
def old(name):
    return load_op(KERNELS / "Old.java", class_name=name)


def notes(java, *given):
    report = Report(java.name, 0)
    executioner.note_two_meanings(java, given, report)
    return report.notes


def compared(java, other, *given):
    report = Report(java.name, 0)
    with loop.quietly():
        executioner.compare_with_kernel(*enter([other, java])[::-1], given, report, lambda: None)
    return report


def test_an_op_that_only_overrides_opnum_runs_as_in_production():
    result = index_reduce(old("Quietest"), [[3, 9, 1], [-1, 0, -1]], axis=1)
    assert (result.index.tolist(), result.value.tolist()) == ([2, 0], [1, -1])
    with pytest.raises(TypeError, match="takes no y"):
        index_reduce(old("Quietest"), [1.0], [1.0])


def test_it_is_held_to_the_kernel_apart_from_known_faults():
    report = compared(old("Quietest"), IMin())
    assert report.ok, str(report)
    assert {fault.name for fault in report.known_faults} == {"nan-order", "start-value"}


def test_its_inherited_update_is_a_mismatch():
    report = compared(old("Quietest"), legacy.IMax(), Case((np.array([3.0, 9, 1]),)))
    (mismatch,) = report.mismatches
    assert mismatch.answers["ND4J 0.7.2's executioner"] == mismatch.x.argmin()
    namespace = {}
    exec(mismatch.test, namespace)
    with pytest.raises(AssertionError):
        next(test for name, test in namespace.items() if name.startswith("test_"))()


def test_two_meanings_are_shown_with_an_input():
    last_max = load_op(EXAMPLES / "LastMax.java")
    (note,) = notes(last_max)
    assert "IMax: on x = [3.0, 3.0], update gives index 1, but production gives 0" in note
    (note,) = notes(last_max, Case((np.array([[1.0, 2, 0], [7, 5, 7]]),), axis=1))
    assert "x = [7.0, 5.0, 7.0], update gives index 2, but production gives 0" in note
    assert "1 of the 2 slices of your data" in note


def test_an_opnum_that_names_no_kernel():
    (note,) = notes(load_op(EXAMPLES / "LargestGap.java"))
    assert "names none: on x = " in note and " and y = " in note and "production gives 0" in note


def test_one_meaning_needs_no_note():
    assert notes(old("Honest")) == []


def test_an_op_for_a_beta():
    java = load_op(KERNELS / "FirstLoud.java", 2.0)
    assert java.op_class.version == "1.0.0-beta7"
    assert index_reduce(java, [[2.5, -3, 4], [0, 1, 2]], axis=1).index.tolist() == [1, -1]
    loud = Conditions.absGreaterThan(2.5)
    report = compared(java, translate(KERNELS / "FirstLoud.java").load()(level=2.0))
    assert report.ok, str(report)
    assert not compared(java, LastIndex(loud), Case((np.array([3.0, 3]),))).ok
    assert not compared(java, FirstIndex(Conditions.absGreaterThanOrEqual(2.5))).ok


def test_an_op_whose_constructor_fixes_the_dimensions():
    x, java = [[4.0, -9, 6], [2, 7, 3]], load_op(KERNELS / "DownColumns.java")
    port = translate(KERNELS / "DownColumns.java").load()
    assert nd4jops.Nd4j.exec(port(x)).tolist() == [0, 1, 0]
    for op in (java, port()):
        assert index_reduce(op, x, axis=0).index.tolist() == [0, 1, 0]
        with pytest.raises(ValueError, match="Pass axis=0"):
            index_reduce(op, x)
    report = compared(java, port())
    assert report.ok, str(report)


def test_an_update_cannot_run_on_a_beta():
    with pytest.raises(nd4jops.Nd4jOpsError, match="beta7 has no update method"):
        load_op(EXAMPLES / "LastMax.java", version="1.0.0-beta7")
