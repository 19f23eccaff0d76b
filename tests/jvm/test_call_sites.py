"""The lines of Java in docs/nd4j-classes.md, run on a real ND4J and as Python."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nd4jops
from nd4jops import jvm

PAGE = (Path(__file__).parents[2] / "docs" / "nd4j-classes.md").read_text()
PAGE += Path(__file__).with_name("call_sites.md").read_text()
TABLE = re.findall(r"^\| (\S+) \| `((?:Nd4j|BooleanIndexing)\..+)` \| `(.+)` \|$", PAGE, re.M)
#: The rows that each version runs.
ROWS_FOR = {
    "0.9.1": {"all", "0.9.1"},
    "1.0.0-beta7": {"all", "1.0", "beta7"},
    "1.0.0-M1.1": {"all", "1.0", "M1.1"},
    "1.0.0-M2.1": {"all", "1.0", "M2.1"},
}
#: The casts, on numbers that do not fit, and the readers that the page's table leaves out.
CORNERS = [
    *(
        f"Nd4j.cumsum({name}, 0).{reader}"
        for name in ("floats", "longs")
        for reader in (
            *(f"to{kind}Vector()" for kind in ("Int", "Long", "Double", "Float")),
            *(f"get{kind}({i})" for kind in ("Int", "Long", "Double", "Float") for i in range(5)),
            *(f"getNumber(1).{kind}Value()" for kind in ("int", "long", "double", "float")),
        )
    ),
    *(f"Nd4j.cumsum(x, 1).to{kind}Matrix()" for kind in ("Int", "Long", "Double", "Float")),
    *(f"Nd4j.cumsum(x, 1).{reader}()" for reader in ("minNumber", "sumNumber", "rank")),
    *(f"Nd4j.cumsum(x, 1).get{part}(1, true)" for part in ("Row", "Column")),
    "Nd4j.cumsum(x, 1).getScalar(4)",
    "Nd4j.argMax(x).getInt(0, 0)",
    "Nd4j.argMax(x).toIntVector()",
    "Nd4j.exec(new FirstIndex(x, true, Conditions.greaterThan(5), 1))",
]
SOURCE = """
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.*;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.BooleanIndexing;
import org.nd4j.linalg.indexing.conditions.Conditions;
%s
public class Sites {
    public static Object run(INDArray x, int[] dims, INDArray z, INDArray floats, INDArray longs) {
        return new Object[] {%s};
    }
}
"""


def inputs():
    return {
        "x": np.array([[4.0, -9, 6], [2, 7, 3]]),
        "dims": [1],
        "z": np.zeros(2, np.int64),
        "floats": np.array([-2.7, 3e9, -1e19, 1e300, np.nan]),
        "longs": np.array([-3, 3 * 10**9, -(2**40), 2**50, 1]),
    }


def in_python(line):
    """The rule that the page states, and nothing else."""
    words = {"new ": "", "null": "None", "true": "True", "false": "False"}
    text = re.sub(r"\b(new |null\b|true\b|false\b)", lambda word: words[word[0]], line)
    return eval(text, {name: getattr(nd4jops, name) for name in nd4jops.__all__} | inputs())


def in_java(nd4j, lines, folder):
    packages = ["transforms"] * (nd4j.version != "0.9.1") + ["indexaccum"] * ("M" in nd4j.version)
    imports = "".join(f"import org.nd4j.linalg.api.ops.impl.{name}.custom.*;" for name in packages)
    (folder / "Sites.java").write_text(SOURCE % (imports, ",\n".join(lines)))
    return nd4j.function(folder / "Sites.java", "run")(*inputs().values())


@pytest.fixture(params=ROWS_FOR)
def real(request):
    if request.param == "1.0.0-M2.1":
        yield request.getfixturevalue("in_process")
    elif request.param == "1.0.0-beta7":
        yield request.getfixturevalue("on_beta7")
    elif request.param == "0.9.1":
        yield request.getfixturevalue("old_versions")["0.9.1"]
    else:
        with jvm.connect(request.param) as connection:
            yield connection


def test_every_row_is_run_and_shows_its_result():
    tables = [rest.partition("\n\n")[0].strip() for rest in PAGE.split("| Result |\n")[1:]]
    assert len(TABLE) == sum(table.count("\n") for table in tables) >= 30
    for generation, line, shown in TABLE:
        assert any(generation in names for names in ROWS_FOR.values())
        assert_array_equal(in_python(line), ast.literal_eval(shown), line)


def test_java_and_python_agree(real, tmp_path):
    lines = [line for generation, line, _ in TABLE if generation in ROWS_FOR[real.version]]
    lines += CORNERS * (real.version == "1.0.0-M2.1")
    for line, theirs in zip(lines, in_java(real, lines, tmp_path), strict=True):
        ours = in_python(line)
        if real.version == "0.9.1" and isinstance(theirs, np.ndarray):  # A matrix of floats.
            ours, theirs = ours.astype(np.float32), theirs.squeeze()
        assert_array_equal(ours, theirs, line, strict=True)
