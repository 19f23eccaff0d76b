"""Long sources port with work in proportion, and the forms that this takes answer as Java does."""

import cProfile
import pstats
import random
import re

import numpy as np
import pytest

import nd4jops
from nd4jops._backends import jvm
from nd4jops._port import translate
from tests.port.helpers import IMPORTS, assert_same_calls, java_op
from tests.port.long_sources import CONSTRUCTS, repeated

JUMPS = [name for name in CONSTRUCTS if re.search("case|break|continue", name)]
# Longer than any chain that is written with elif.
LONG = 45


@pytest.mark.parametrize("name", CONSTRUCTS)
def test_work_and_output_grow_in_proportion(name, translation_alone):
    def cost(n):
        with cProfile.Profile() as profile:
            port = translate(CONSTRUCTS[name](n))
        return np.array([pstats.Stats(profile).total_calls, len(port.source)])

    assert (cost(3 * LONG) < 3.5 * cost(LONG)).all()


def test_300_cases_that_fall_through(monkeypatch):
    monkeypatch.setattr("nd4jops._port.hazards._MOST_TURNS", 200_000)
    op = translate(CONSTRUCTS["falling_cases"](300)).load()()
    assert [op.score(k) for k in range(-1, 301)] == [0, *(sum(range(k, 300)) for k in range(301))]


def test_a_check_against_another_op_does_not_compile_a_long_one(translation_alone):
    op = translate(CONSTRUCTS["falling_cases"](160)).load()
    report = nd4jops.crosscheck(op(), [3.0, 1.0], against=op())
    assert report.ok and "slow to compile" in str(report) and "native" not in str(report)


def test_strings_that_double_are_refused():
    members = 'static final String S0 = "ab";' + repeated(
        "static final String S# = S@ + S@;", 60, 1
    )
    with pytest.raises(nd4jops.Nd4jOpsError, match="string is too long"):
        nd4jops.port(java_op("return S59.equals(S0) ? xIdx : accumIdx;", members))


def control_flow(draw, depth, jumps):
    """Statements that change s. Every jump is under a condition, so none is unreachable."""

    def jump():
        return f"if ((s + k) % {draw.randint(2, 4)} == 0) {{ s += 7; {draw.choice(jumps)} }}"

    def inner(*more):
        return control_flow(draw, depth - 1, [*jumps, *more])

    def switch():
        labels = [f"case {n}:" for n in draw.sample(range(6), draw.randint(1, 5))]
        labels += ["default:"] * draw.randint(0, 1)
        draw.shuffle(labels)
        ends = ["", "", "break;", "break;", "k++; break;"]
        cases = (
            f"{each} {inner('break;') * draw.randint(0, 1)} {draw.choice(ends)}" for each in labels
        )
        return f"switch (k) {{ {' '.join(cases)} }}"

    def block():
        return f"b{depth}: {{ {inner(f'break b{depth};')} }}"

    def loop():
        head = f"l{depth}: for (int i{depth} = 0; i{depth} < 3; i{depth}++, s ^= 5)"
        return f"{head} {{ {inner('continue;', 'break;', f'continue l{depth};')} }}"

    def change():
        return f"s = s * 3 + {draw.randint(1, 9)};"

    def branch():
        return f"if (s % 2 == 0) {{ {inner()} }} else {{ {inner()} }}"

    kinds = [change, jump, *[switch, switch, block, loop, branch] * (depth > 0)]
    return " ".join(draw.choice(kinds)() for _ in range(draw.randint(1, 3)))


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    """The sources of some ops by name, and a file that has them all."""
    draw = random.Random(0)
    bodies = (control_flow(draw, 3, ["return s;"]) for _ in range(25))
    methods = (f"public int f{n}(int k, int s) {{ {b} return s; }}" for n, b in enumerate(bodies))
    sources = {name: CONSTRUCTS[name](LONG) for name in JUMPS}
    sources["drawn"] = java_op(members="\n".join(methods))
    path = tmp_path_factory.mktemp("long") / "Long.java"
    classes = (
        s.removeprefix(IMPORTS).replace("public class MyOp", f"class {n}")
        for n, s in sources.items()
    )
    path.write_text(IMPORTS + "".join(classes))
    return sources, path


@pytest.mark.parametrize("name", JUMPS)
def test_long_forms_answer_as_java_does(java, name, translation_alone):
    sources, path = java
    op, k = translate(sources[name]).load()(), np.arange(-2, LONG + 2)
    assert_same_calls(jvm.load_op(path, class_name=name), op, "score", "int", k)


def test_a_long_switch_that_always_returns_compiles(java, translation_alone):
    op = translate(java[0]["returning_cases"]).load()()
    assert nd4jops.index_reduce(op, [2.0, 99.0, 44.0, 7.0]).value == 132


@pytest.mark.parametrize("is_flagged", [False, True])
def test_drawn_control_flow(java, is_flagged, monkeypatch):
    if is_flagged:
        monkeypatch.setattr("nd4jops._port.blocks._MOST_COPIED", 0)
        monkeypatch.setattr("nd4jops._port.blocks.LONGEST_CHAIN", 0)
    sources, path = java
    op, theirs = translate(sources["drawn"]).load()(), jvm.load_op(path, class_name="drawn")
    k, s = np.mgrid[-1:7, 0:6].reshape(2, -1)
    for number in range(25):
        assert_same_calls(theirs, op, f"f{number}", "int,int", k, s)
