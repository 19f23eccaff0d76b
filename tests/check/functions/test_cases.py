"""Checks on the caller's own calls, whatever their arguments are."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nd4jops import Nd4jOpsError, crosscheck
from tests.check.helpers import run_pasted


def words(path, separator=" "):
    return len(path.read_text().split(separator))


def spaces(path, separator=" "):
    return 1 + path.read_text().strip().count(separator)


def test_the_cases_that_differ_are_counted_and_the_first_are_shown(tmp_path):
    paths = [tmp_path / f"{n}.txt" for n in range(30)]
    for n, path in enumerate(paths):
        path.write_text("a b" + " " * (n % 2))
    report = crosscheck(spaces, cases=iter(paths), against=words)
    assert [one.x for one in report.mismatches] == paths[1:6:2]
    assert "15 agree, 15 UNEXPLAINED" in str(report)
    assert f"in case 2: spaces differs from words\n  x = {paths[1]}\n" in str(report)
    assert "Cases that differ: 15 of 30 (2, 4, 6, 8," in str(report)
    with pytest.raises(AssertionError, match="1 of 1"):
        run_pasted(report.mismatches[0])


def first(*arguments):
    return len(arguments)


def second(*arguments):
    return len(repr(arguments))


@pytest.mark.parametrize("case", ["a", (), ((1, 2),), (Path("a"), Path("b'"), [1.5]), np.ones(2)])
def test_the_pasted_test_makes_the_same_call(case):
    (mismatch,) = crosscheck(first, cases=[case], against=second).mismatches
    with pytest.raises(AssertionError) as again:
        run_pasted(mismatch)
    assert str(mismatch) in str(again.value)


def test_each_side_gets_its_own_copy_as_it_was_given():
    def rows():
        frame = pd.DataFrame({"city": ["Bern"], "n": [0]})
        for n in range(3):
            frame["n"] = n
            yield frame, [n]

    def spoil(frame, numbers):
        seen.append((frame.pop("city")[0], frame["n"][0], numbers.pop()))
        return 0

    seen = []
    assert crosscheck(spoil, cases=rows(), against=spoil)
    assert seen == [("Bern", n, n) for n in (0, 0, 1, 1, 2, 2)]


def test_an_exception_is_an_answer():
    report = crosscheck(float, cases=["1", "1.5", "x"], against=int)
    assert [(one.x, one.side) for one in report.mismatches] == [("1.5", "int")]
    assert "both raised on 1 " in str(crosscheck(float, cases=["1", "x"], against=int))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cases": []}, "cases is empty"),
        ({"cases": Path().glob("*.nothing")}, "cases is empty"),
        ({"cases": ["x", "y"]}, "neither side gave an answer"),
        ({"cases": "12"}, "cases is one str"),
        ({"cases": Path("a")}, "cases is one .*Path"),
        ({"cases": pd.DataFrame({1: [2]})}, "cases is one DataFrame"),
        ({"cases": ["1"], "like": [1.0]}, "Pass one"),
        ({"x": "1"}, "pass a list of calls as cases="),
        ({"cases": [[1.0]], "op": "argmax", "against": "reference"}, "are for functions"),
    ],
)
def test_what_compares_nothing_does_not_pass(options, message):
    with pytest.raises(Nd4jOpsError, match=message):
        crosscheck(**{"op": float, "against": int} | options)
