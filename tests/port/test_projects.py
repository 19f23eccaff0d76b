"""Ops as teams keep them: with parents, helpers and constants in other files and packages."""

import numpy as np
import pytest

import nd4jops
from nd4jops import Conditions, Nd4jOpsError
from nd4jops._backends import jvm
from nd4jops._port import translate
from tests.port.helpers import TEAM, assert_same_calls, faults, java_op

PEAK = TEAM / "app" / "com" / "acme" / "ops" / "Peak.java"
COMMON = [TEAM / "common"]


def test_the_port_agrees_with_the_java(short_crosschecks):
    op = translate(PEAK, COMMON).load()(gate=Conditions.lessThanOrEqual(9.1))
    java = jvm.load_op(PEAK, Conditions.lessThanOrEqual(9.1), sourcepath=COMMON)
    report = nd4jops.crosscheck(op, against=java)
    assert report.ok, str(report)


def test_the_default_condition(translation_alone):
    op, java = translate(PEAK, COMMON).load()(), jvm.load_op(PEAK, sourcepath=COMMON)
    x = np.array([0.1, 0.099999999, 0.09, 1e300, 5])
    columns = np.zeros(5), np.full(5, -1), x, np.full(5, 7)
    assert_same_calls(java, op, "update", "double,int,double,int", *columns)


def test_only_what_the_op_uses_is_ported(translation_alone):
    source = translate(PEAK, COMMON).source
    assert "def bent(" in source and "UNUSED" not in source


def test_the_root_is_found_from_any_working_folder(monkeypatch, translation_alone):
    expected = translate(PEAK, COMMON).source
    monkeypatch.chdir(PEAK.parent)
    assert translate("Peak.java", str(COMMON[0])).source == expected
    assert translate(PEAK.read_text(), [TEAM / "app", *COMMON]).source == expected


def test_files_that_were_copied_into_one_folder(tmp_path, translation_alone):
    for path in TEAM.rglob("*.java"):
        (tmp_path / path.name).write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-16"))
    assert translate(tmp_path / "Peak.java").source == translate(PEAK, COMMON).source


def test_a_missing_root_is_named_as_the_way_out():
    with pytest.raises(Nd4jOpsError, match=r"Numbers.java, line 7: `SCALE` .* as sourcepath"):
        translate(PEAK)
    with pytest.raises(Nd4jOpsError, match=r"(?s)com.acme.units.*as sourcepath"):
        jvm.load_op(PEAK)
    with pytest.raises(ValueError, match="nowhere, on the source path, is not a folder"):
        nd4jops.port(PEAK, sourcepath=["nowhere"])
    with pytest.raises(TypeError, match="Pass a list of folders"):
        nd4jops.port(PEAK, sourcepath=3)


def test_a_class_of_the_users_hides_the_librarys(tmp_path):
    (tmp_path / "Math.java").write_text("class Math { static double abs(double x) { return 7; } }")
    (tmp_path / "MyOp.java").write_text(java_op(members="double f() { return Math.abs(-1.0); }"))
    assert translate(tmp_path / "MyOp.java").load()().f() == 7


def test_the_classes_that_an_op_is_nested_in():
    port = translate("""
        interface Sizes { int BIG = 5; }
        public class Ops {
            private static final int STEP = 2;
            private static int twice(int k) { return STEP * k; }
            public static class Inner extends IMax implements Sizes {
                int f() { return twice(BIG) + Ops.STEP; }
            }
        }""")
    assert port.load()().f() == 12


def test_a_warning_names_the_file_that_it_is_about(tmp_path):
    (tmp_path / "Parent.java").write_text(
        java_op("return x > accum ? xIdx : accumIdx;", name="Parent")
    )
    (tmp_path / "Child.java").write_text("public class Child extends Parent {}")
    (warning,) = faults(translate(tmp_path / "Child.java"))
    assert "Parent.java, line 2: the zero value" in warning


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ("public static double TOP = 1;", "TOP can change while the program runs"),
        (
            "private static double T = 1; static void set() { T = 2; } "
            "static final double TOP = T;",
            "T can change",
        ),
        (
            "static final double[] T = {1}; static { fill(T); } static final double TOP = T[0];",
            "T can change",
        ),
        ("static final double TOP = Other.TOP;", "TOP is defined by itself"),
        ("static final double TOP = f(); static double f() { return f(); }", "f calls itself"),
        ("static final double TOP = System.nanoTime();", "calls `System.nanoTime`"),
        ("static final double TOP = 1", "not valid Java"),
    ],
)
def test_a_refusal_names_the_file_that_it_is_about(tmp_path, members, reason):
    (tmp_path / "Other.java").write_text(f"class Other {{\n{members}\n}}")
    (tmp_path / "MyOp.java").write_text(java_op("return x > Other.TOP ? xIdx : accumIdx;"))
    with pytest.raises(Nd4jOpsError, match=f"Other.java, line 2: .*{reason}"):
        translate(tmp_path / "MyOp.java")
