"""A benchmark can fail. Nothing here is timed."""

import subprocess
import sys

import pytest

from benchmarks import timing
from benchmarks.__main__ import names, run_each
from tests.hard_use.support import ROOT

BENCHMARK = """
from benchmarks import timing
def main():
    print(timing.{row})
    print("the last row")
timing.run(main)
"""


@pytest.mark.parametrize(
    ("row", "cell", "status"),
    [
        ("at_least('a row', 2.0, 2)", "2x, at least 2", 0),
        ("at_least('a row', 1.9, 2)", "1.9x, at least 2 **missed**", 1),
        ("at_least('a row', float('nan'), 2)", "nanx, at least 2 **missed**", 1),
        ("at_most('a row', 300, 300, ' MB')", "300 MB, at most 300", 0),
        ("at_most('a row', 1.3, 1.2, is_brief=True)", "**1.3**", 1),
    ],
)
def test_a_miss_is_marked_and_fails_the_run_at_its_end(row, cell, status):
    command = [sys.executable, "-c", BENCHMARK.format(row=row)]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, f"{cell}\nthe last row\n")
    assert ("a row" in done.stderr) == bool(status)


def test_a_run_that_measures_nothing_fails():
    with pytest.raises(SystemExit, match="No row"):
        timing.run(lambda: None)


def test_one_command_runs_them_all_and_each_has_a_floor():
    sources = {path.stem: path.read_text("utf-8") for path in ROOT.glob("benchmarks/[a-z]*.py")}
    assert {name for name, text in sources.items() if "__main__" in text} == {*names(), "chart"}
    assert all("at_least(" in sources[name] or "at_most(" in sources[name] for name in names())


def test_that_command_fails_if_one_does_and_still_runs_the_rest(tmp_path, monkeypatch, capfd):
    (tmp_path / "benchmarks").mkdir()
    for name, text in {"__init__": "", "slow": "raise SystemExit(1)", "quick": ""}.items():
        (tmp_path / "benchmarks" / f"{name}.py").write_text(text)
    monkeypatch.chdir(tmp_path)
    assert not run_each(["slow", "quick"])
    assert capfd.readouterr().out.endswith("| yes |\n")
    assert run_each(["quick"])
