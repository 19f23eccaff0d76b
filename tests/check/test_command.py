"""`nd4jops check`."""

import contextlib
import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

import nd4jops
from nd4jops._cli import app, check_progress
from nd4jops._cli.check_progress import Step
from nd4jops._engine.runtime.kernels import compile_with
from nd4jops._jvm import compiler, jars
from nd4jops._nd4j.versions import MODERN
from tests.check.helpers import JAVA, QUIETEST, run_pasted, source_with
from tests.port.helpers import EXAMPLES, java_op

REWRITE = """
import numpy as np

def flag(x):
    print("a line for debugging")
    return (x >= 0.35).sum(axis=1)

def scaled(x, by=1):
    return x * by

def doubled(x, by):
    return x * 2

def filled(x):
    return np.nan_to_num(x)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("ClosestTo", "FirstAbove", "LargestGap"):
        shutil.copy(EXAMPLES / f"{name}.java", tmp_path)
    nd4jops.save("x.bin", np.array([[-3.0, 1.0], [2.0, np.nan]]))
    Path("faulty.py").write_text(source_with("FirstAbove", "x > self", "x >= self"))
    Path("rewrite.py").write_text(REWRITE)
    Path("sample.csv").write_text("name,a,b\nx,1,-2.5\ny,0,4\nz,-1,0.5\n")
    return tmp_path


def check(arguments, **options):
    return CliRunner().invoke(app, ["check", *arguments.split()], **options)


def jar_of(source, version):
    sources = {Path(source): Path(source).read_text()}
    shutil.copy(compiler.compile_jar(sources, jars.fetch(version)), "app.jar")


def test_a_table_of_agreement_and_times(folder):
    before = set(folder.iterdir())
    result = check("argamin --data x.bin --nd4j 0.9.1")
    assert result.exit_code == 1 and "changes ND4J's answer on your data" in result.stdout
    agreement, times = (
        line.split() for line in result.stdout.splitlines() if line.startswith("  argamin ")
    )
    assert agreement == ["argamin", "3", "agree", "3", "known"]
    assert len(times) == 3 and float(times[2]) > 0
    assert "Known fault iamin-runs-imin" in result.stdout and "Way round:" in result.stdout
    assert "M2.1" not in result.stdout
    assert set(folder.iterdir()) == before


def test_every_builtin_on_the_users_data():
    result = check("--data x.bin --nd4j 0.9.1 --json")
    assert result.exit_code == 1, result.output
    assert "Checking argmax (1 of 14)\n" in result.stderr
    # Strict JSON, though the data has NaN.
    printed = json.loads(result.stdout, parse_constant=pytest.fail)
    assert not printed["ok"] and len(printed["checks"]) == 14
    assert all(one["mismatches"] == one["known_faults"] for one in printed["checks"])


def test_the_progress_bar_says_when_a_kernel_is_being_compiled():
    step = Step("argmax")
    step.count_input()
    during = compile_with("runtime.notice", lambda _: str(step))
    assert during == "Checking argmax, input 1 (compiling a kernel)"


def test_the_progress_bar_counts_a_functions_inputs(monkeypatch):
    shown = {}
    bar = contextlib.nullcontext(shown.update)
    monkeypatch.setattr(check_progress, "progress", lambda *_: bar)
    result = check("rewrite.py:scaled --against rewrite.py:scaled --like x.bin")
    assert result.exit_code == 0, result.output
    label, _, count = str(shown["description"]).rpartition(" ")
    assert label == "Checking rewrite.py:scaled, input" and int(count) >= 50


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


def test_an_op_with_a_library_on_the_class_path():
    Path("Limits.java").write_text(
        "package acme; public class Limits { public static double top() { return 1.5; } }"
    )
    jar_of("Limits.java", "0.7.2")
    Path("Limits.java").unlink()
    body = "return accumIdx < 0 && x > acme.Limits.top() ? xIdx : accumIdx;"
    Path("MyOp.java").write_text(java_op(body))
    port = "import nd4jops\n@nd4jops.index_op(zero=0)\ndef first(best, at, x, i):\n"
    port += "    return i if at < 0 and x > {} else at"
    for limit, status in ((1.5, 0), (0.5, 1)):
        Path("port.py").write_text(port.format(limit))
        result = check("MyOp.java --port port.py --classpath app.jar --data x.bin")
        assert result.exit_code == status, result.output
    assert 'app.jar"]).load_op(' in result.stdout and "from port import first" in result.stdout
    assert check("MyOp.java --port port.py --data x.bin").exit_code == 2


def test_an_op_whose_parent_is_on_the_source_path():
    Path("src/acme").mkdir(parents=True)
    Path("src/acme/Quietest.java").write_text(f"package acme; {QUIETEST}")
    Path("MyOp.java").write_text("public class MyOp extends acme.Quietest {}")
    Path("port.py").write_text("import nd4jops\nop = nd4jops.IMax()")
    result = check("MyOp.java --port port.py --sourcepath src --data x.bin")
    assert result.exit_code == 1, result.output
    assert "'s executioner" in result.stdout and "sourcepath=[" in result.stdout


def test_a_function_against_a_java_method():
    jar_of(JAVA / "Production.java", MODERN)
    result = check(
        "rewrite.py:flag --against com.acme.Production.flag --classpath app.jar --like sample.csv "
        "--columns a,b --json"
    )
    printed = json.loads(result.stdout)
    assert (result.exit_code, printed["ok"]) == (1, False)
    (found,) = printed["checks"][0]["mismatches"]
    assert (found["x"], found["index"], found["error"]) == ([[0, 0.35]], [0], 1)
    assert found["answers"] == {"Production.flag": [0], "flag": [1]}
    assert "from rewrite import flag" in found["test"]
    assert 'app.jar"]).function("com.acme.Production", "flag")' in found["test"]


@pytest.mark.parametrize("name", ["pasted.py", "pasted-2.py"])
def test_the_pasted_test_finds_files_of_one_name_that_are_not_on_the_path(name, monkeypatch):
    for folder, source in ("new", "def same(x): return x"), ("old", "def more(x): return x + 1"):
        Path(folder).mkdir()
        Path(folder, name).write_text(source)
    monkeypatch.setattr("sys.path", path := [*sys.path])
    result = check(f"new/{name} --against old/{name} --data - --json", input="1,2\n")
    del path[-2:]  # which the command added
    (found,) = json.loads(result.stdout)["checks"][0]["mismatches"]
    with pytest.raises(AssertionError, match="same differs from more"):
        run_pasted(SimpleNamespace(**found))


def test_a_crash_of_java_is_a_finding():
    np.save("large.npy", [101.0])
    shutil.copy(JAVA / "Production.java", ".")
    result = check("rewrite.py:scaled --against Production.java:fragile --data large.npy --atol 0")
    assert result.exit_code == 1, result.output
    assert "Production.fragile crashed where scaled answers" in result.stdout
    assert '.function("Production.java", "fragile")' in result.stdout


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("--against rewrite.py:doubled --like - --arg 2", 0),
        ("--against rewrite.py:doubled --like - --arg 2.1", 1),
        ("--against rewrite.py:doubled --data - --arg 2.1 --rtol 0.1", 0),
        ("--against rewrite.py:filled --data sample.csv --columns a,b", 0),
    ],
)
def test_a_function_against_another(arguments, status):
    result = check(f"rewrite.py:scaled {arguments}", input="1,2\n3,4\n")
    assert result.exit_code == status, result.output


@pytest.mark.filterwarnings("default::nd4jops.Nd4jOpsWarning")
def test_an_empty_row_is_kept_or_else_refused():
    command, table = "rewrite.py:scaled --against rewrite.py:filled --data -", "a,b\n1,2\n,\n3,4\n"
    refused, kept = (check(command + flag, input=table) for flag in ("", " --keep-empty-rows"))
    assert refused.exit_code == 2 and "Pass --keep-empty-rows" in refused.stderr
    assert kept.exit_code == 1 and "nan against 0.0" in kept.stdout


def test_an_op_on_inputs_like_a_table():
    result = check("faulty.py --arg 1 --like sample.csv --columns b")
    assert result.exit_code == 0, result.output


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
        ("argmax --quick", "--quick checks the common built-ins"),
        ("--quick --nd4j 0.9.1 --nd4j 0.7.2", "on one ND4J"),
        ("argmax --rtol 0.1", "go with --against"),
        ("argmax --sourcepath .", "goes with a Java op"),
        ("argmax --columns a", "tables of --data"),
        ("argmax --data x.bin --like x.bin", "Pass one of them"),
        ("rewrite.py:flag --data x.bin", "pass --against"),
        ("rewrite.py:flag --against a.B.c", "--data, --like or --case"),
        ("rewrite.py --against a.B.c --data x.bin", "Pass rewrite.py:flag or"),
        ("rewrite.py:flog --against a.B.c --data x.bin", "has no function 'flog'"),
        ("argmax --against a.B.c --data x.bin", "checks a Python function"),
        ("rewrite.py:flag --against score --data x.bin", "names no method"),
        ("rewrite.py:flag --against MyOp.java --data x.bin", "names no method"),
        ("rewrite.py:flag --against missing.zip --data x.bin", "No such file"),
        ("rewrite.py:flag --against a.B.c --data x.bin --normalizer n", "goes with a model"),
        ("rewrite.py:doubled --against rewrite.py:doubled --data x.bin", "neither side"),
    ],
)
def test_bad_usage(arguments, message):
    Path("MyOp.java").write_text(java_op(members="public MyOp(String threshold) {}"))
    result = check(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
