"""`nd4jops check`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import nd4jops
from nd4jops._cli import app
from tests.check.helpers import source_with
from tests.port.helpers import EXAMPLES, java_op


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("ClosestTo", "FirstAbove", "LargestGap"):
        shutil.copy(EXAMPLES / f"{name}.java", tmp_path)
    nd4jops.save("x.bin", np.array([[-3.0, 1.0], [2.0, np.nan]]))
    Path("faulty.py").write_text(source_with("FirstAbove", "x > self", "x >= self"))
    return tmp_path


def check(arguments):
    return CliRunner().invoke(app, ["check", *arguments.split()])


def test_a_table_of_agreement_and_times(folder):
    before = set(folder.iterdir())
    result = check("argamin --data x.bin --nd4j 0.9.1")
    assert result.exit_code == 0, result.output
    agreement, times = (
        line.split() for line in result.stdout.splitlines() if line.startswith("  argamin ")
    )
    assert agreement == ["argamin", "3", "agree", "3", "known"]
    assert len(times) == 3 and float(times[2]) > 0
    assert "Known fault iamin-runs-imin" in result.stdout and "Way round:" in result.stdout
    assert "M2.1" not in result.stdout
    assert set(folder.iterdir()) == before


def test_every_builtin_on_the_users_data():
    result = check("--data x.bin --json")
    assert result.exit_code == 0, result.output
    # Strict JSON, though the data has NaN.
    printed = json.loads(result.stdout, parse_constant=pytest.fail)
    assert printed["ok"] and len(printed["checks"]) == 13


def test_a_faulty_port_with_drawn_arguments():
    result = check("FirstAbove.java --port faulty.py --seed 3")
    assert result.exit_code == 1, result.output
    threshold = result.stdout.split("FirstAbove(threshold=")[1].split(")")[0]
    assert f"x = [{threshold}]" in result.stdout
    assert "from faulty import FirstAbove" in result.stdout
    assert check("FirstAbove.java --port faulty.py --seed 3").stdout == result.stdout


def test_a_mismatch_as_json():
    result = check("FirstAbove.java --port faulty.py --arg 2.5 --json")
    printed = json.loads(result.stdout)
    assert (result.exit_code, printed["ok"]) == (1, False)
    mismatch = printed["checks"][0]["mismatches"][0]
    assert (mismatch["x"], mismatch["answers"]["Java"]["index"]) == ([2.5], -1)


def test_a_wrong_default_is_caught():
    Path("closest.py").write_text(source_with("ClosestTo", "1e-9", "1e-8"))
    assert check("ClosestTo.java --port closest.py").exit_code == 1


def test_a_generated_port_on_two_arrays():
    result = check("LargestGap.java --data x.bin --data x.bin")
    assert result.exit_code == 0, result.output
    assert "plain loop against Java    3 agree" in result.stdout


def test_a_python_op_needs_no_java():
    result = check("faulty.py --arg 1 --data x.bin")
    assert result.exit_code == 0, result.output
    assert "native against plain loop" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("argmx", "Did you mean argmax?"),
        ("--nd4j 2.0", "'2.0' is unknown"),
        ("argmax --arg 1", "a built-in has none"),
        ("argmax --port faulty.py", "--port goes with a Java op"),
        ("argmax --data missing.npy", "No such file"),
        ("argmax --data x.bin --data x.bin", "too many of --data"),
        ("Missing.java", "No such file"),
        ("FirstAbove.java --port argmax", "Pass a Python file"),
        ("FirstAbove.java --nd4j 1.0.0-M2.1", "no update method"),
        ("FirstAbove.java --arg 1 --arg 2", "threshold"),
        ("LargestGap.java --data x.bin", "pairwise"),
        ("LargestGap.java --port faulty.py", "no constructor of LargestGap"),
        ("faulty.py --nd4j 0.9.1", "cannot run a Python op"),
        ("MyOp.java --port faulty.py", "Pass --arg"),
    ],
)
def test_bad_usage(arguments, message):
    Path("MyOp.java").write_text(java_op(members="public MyOp(String threshold) {}"))
    result = check(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
