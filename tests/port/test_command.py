"""`nd4jops port`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from nd4jops._cli import app
from nd4jops._port import translate
from tests.port.helpers import EXAMPLES, LARGEST, java_op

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
        ("ClosestTo.java -o ClosestTo.java --force", "the Java source itself"),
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
