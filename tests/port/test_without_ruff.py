"""Ruff is optional: a port that is written without it is as right, and still readable."""

import os
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np

from nd4jops import index_reduce
from nd4jops._port import translate
from tests.port.helpers import EXAMPLES, FIXTURES, KERNELS, TEAM, ruff

CLOSEST = EXAMPLES / "ClosestTo.java"
PORT_AFTER_LOOKING = """
import importlib.util, runpy, shutil
assert importlib.util.find_spec("ruff") is None and shutil.which("ruff") is None
runpy.run_module("nd4jops", run_name="__main__")
"""


def test_the_command_where_ruff_is_not_installed(tmp_path):
    (packages := tmp_path / "packages").mkdir()
    for each in Path(sysconfig.get_path("purelib")).iterdir():
        if not each.name.startswith("ruff"):
            (packages / each.name).symlink_to(each)
    path = os.pathsep.join(map(str, [EXAMPLES.parents[1], packages]))
    subprocess.run(
        [sys.executable, "-S", "-c", PORT_AFTER_LOOKING, "port", CLOSEST, "--no-check", "-oop.py"],
        env=os.environ | {"PYTHONPATH": path, "PATH": str(tmp_path)},
        cwd=tmp_path,
        check=True,
    )
    plain, formatted = (tmp_path / "op.py").read_text(), translate(CLOSEST).source
    assert plain != formatted
    assert plain.replace("'", '"') == formatted.replace("TOLERANCE,\n", "TOLERANCE\n")
    op = runpy.run_path(tmp_path / "op.py")["ClosestTo"](target=2.5)
    assert index_reduce(op, np.array([9.0, 2.0, 4.0]), backend="reference").index == 1


def test_ports_have_no_dead_import_and_even_spacing(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ruff", None)
    monkeypatch.setattr("nd4jops._port.hazards.examine", lambda module: None)
    others = KERNELS / "FirstLoud.java", *TEAM.rglob("Peak.java")
    for java in (*EXAMPLES.glob("*.java"), *FIXTURES.glob("*.java"), *others):
        port = translate(java, [TEAM / "common"])
        assert port.load().__name__ == port.class_name
        (tmp_path / f"{java.stem}.py").write_text(port.source, "utf-8")
    rules = "--select=E1,E2,E3,E4,F401,F8,W", "--ignore=E226,F841"
    assert ruff("check", "--isolated", "--preview", *rules, tmp_path) == ""


def test_a_ruff_that_lacks_a_rule_counts_as_none(monkeypatch):
    monkeypatch.setattr("nd4jops._port.tidy._FIXES", "UNKNOWN1")
    source = translate(EXAMPLES / "LastMax.java").source
    monkeypatch.setitem(sys.modules, "ruff", None)
    assert source == translate(EXAMPLES / "LastMax.java").source
