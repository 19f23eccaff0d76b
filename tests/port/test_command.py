"""`nd4jops port`."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from nd4jops import index_reduce
from nd4jops._cli import app
from nd4jops._jvm import compiler, jars
from nd4jops._port import translate
from tests.port.helpers import EXAMPLES, IMPORTS, KERNELS, LARGEST, java_op

CLOSEST = EXAMPLES / "ClosestTo.java"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, short_crosschecks):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def port(*arguments):
    return CliRunner().invoke(app, ["port", *map(str, arguments)])


def test_checks_and_writes():
    result = port(CLOSEST, "-o", "closest.py", "--arg", "2.5")
    assert result.exit_code == 0, result.output
    assert "Wrote ClosestTo to closest.py (agrees with the Java)" in result.stderr
    assert Path("closest.py").read_text() == translate(CLOSEST).source


def test_stdout_holds_only_the_port():
    result = port(EXAMPLES / "FirstAbove.java")
    assert result.exit_code == 0, result.output
    assert result.stdout == translate(EXAMPLES / "FirstAbove.java").source
    assert "threshold" in result.stderr  # the values that were drawn


def test_an_op_that_only_overrides_opnum_with_its_parent_under_another_root():
    Path("common/acme").mkdir(parents=True)
    quietest = "public class Quietest extends IMax { public int opNum() { return 1; } }"
    Path("common/acme/Quietest.java").write_text(f"package acme; {IMPORTS}{quietest}")
    Path("MyOp.java").write_text("public class MyOp extends acme.Quietest {}")
    result = port("MyOp.java", "-o", "my_op.py", "--sourcepath", "common")
    assert result.exit_code == 0, result.output
    assert "update gives index 1, but production gives 0" in result.stderr
    assert "ND4J 0.7.2's executioner" in result.stderr
    assert index_reduce(runpy.run_path("my_op.py")["MyOp"](), [3, 9, 1]).index == 2
    np.save("x.npy", [3.0, 9, 1])
    result = CliRunner().invoke(app, ["run", "MyOp.java", "x.npy", "--sourcepath", "common"])
    assert result.stdout.strip() == "2", result.output


def test_an_op_for_a_beta_is_checked_on_it():
    result = port(KERNELS / "FirstLoud.java", "--arg", "2")
    assert result.exit_code == 0, result.output
    assert "ND4J 1.0.0-beta7's executioner" in result.stderr


def test_an_op_with_a_condition_is_checked_with_drawn_ones():
    result = port(EXAMPLES / "LastMatch.java")
    assert result.exit_code == 0, result.output
    assert "condition=Conditions." in result.stderr


def test_the_class_path_serves_the_check():
    names = (
        "package acme; public class Names { public static String of(Object o) { return null; } }"
    )
    shutil.copy(compiler.compile_jar({Path("Names.java"): names}, []), "names.jar")
    members = "public int opNum() { return 2; } public String toString() { return Names.of(this); }"
    Path("MyOp.java").write_text(
        f"import acme.Names; {IMPORTS}public class MyOp extends IMax {{ {members} }}"
    )
    result = port("MyOp.java")
    assert result.exit_code == 2 and "its jar as classpath" in result.stderr
    result = port("MyOp.java", "--classpath", "names.jar")
    assert result.exit_code == 0, result.output


def test_the_class_path_tells_the_version():
    (api,) = (path for path in jars.fetch("0.9.1") if path.name.startswith("nd4j-api"))
    result = port(EXAMPLES / "LastMatch.java", "--classpath", api, "--no-check")
    assert 'as_in_java(condition, "0.9.1")' in result.stdout


def test_a_port_that_disagrees_is_not_written(folder):
    # An anonymous class changes a table that the porter takes for a constant.
    members = """static final double[] SHIFT = {0};
        public double op(double x) { return x + SHIFT[0]; }
        static final Object STARTED = new Object() {{ SHIFT[0] = 1; }};"""
    Path("MyOp.java").write_text(java_op(members=members))
    Path("my_op.py").write_text("mine")
    result = port("MyOp.java", "-o", "my_op.py", "--force")
    assert result.exit_code == 1, result.output
    assert "--no-check" in result.stderr
    assert Path("my_op.py").read_text() == "mine"


def test_java_that_does_not_compile_fails_only_the_check():
    Path("MyOp.java").write_text(java_op(f"int unset; xIdx += unset; {LARGEST}"))
    result = port("MyOp.java", "-o", "my_op.py")
    assert (result.exit_code, Path("my_op.py").exists()) == (2, False)
    assert "unset" in result.stderr
    assert port("MyOp.java", "-o", "my_op.py", "--no-check").exit_code == 0


def test_overwrites_only_with_force():
    Path("closest.py").write_text("mine")
    result = port(CLOSEST, "-o", "closest.py", "--no-check")
    assert (result.exit_code, Path("closest.py").read_text()) == (2, "mine")
    assert "--force" in result.stderr
    assert port(CLOSEST, "-o", "closest.py", "--no-check", "--force").exit_code == 0
    assert "class ClosestTo" in Path("closest.py").read_text()


def test_warnings_do_not_fail_it():
    result = port(EXAMPLES / "MinValueMax.java", "--no-check")
    assert result.exit_code == 0
    assert "warning: " in result.stderr and "MinValueMax.java, line 10" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("Missing.java -o out.py", "Missing.java: No such file"),
        ("Stateful.java -o out.py", "Stateful.java, line 3: update changes the field count"),
        ("ClosestTo.java -o .", "is a folder"),
        ("ClosestTo.java -o missing/out.py", "no folder missing"),
        ("ClosestTo.java -o ClosestTo.java --force", "the source itself"),
        ("ClosestTo.java -o out.py --arg 1 --arg 2 --arg 3", "no constructor of ClosestTo"),
    ],
)
def test_bad_input_writes_nothing(folder, arguments, message):
    shutil.copy(CLOSEST, folder)
    Path("Stateful.java").write_text(java_op(f"count++; {LARGEST}", "int count;"))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = port(*arguments.split())
    assert result.exit_code == 2, result.output
    assert message in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_output_is_utf_8_in_any_locale():
    Path("MyOp.java").write_bytes(java_op(f"// Größe\n{LARGEST}").encode("latin-1"))
    done = subprocess.run(
        [sys.executable, "-m", "nd4jops", "port", "MyOp.java", "--no-check"],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert "# Größe" in done.stdout.decode()
