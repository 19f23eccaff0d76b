import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import nd4jops
from nd4jops._cli.arrays import to_json
from nd4jops._ops.builtins import BUILTINS
from tests.files.samples import assert_identical

JAVA_EXAMPLES = Path(__file__).parents[2] / "java" / "examples"

PRINTED = {
    "argmax m.npy": "2",
    "argmax m.npy --ties last --threads 1": "3",
    "argmax v.csv": "1",
    "argmax v.csv --nan skip": "2",
    "argmin m.npy --axis 1 --where resets.csv": "2 2",
    "argmin m.npy --axis 0": "0 0 1",
    "argmin m.npy --axis 0 --keepdims": "0,0,1",
    "argamax m.npy --axis -1": "1 0",
    "argamin m.npy --axis 1 --axis 0": "0",
    "IAMax m.npy": "1",
    "IAMax m.npy --running --axis 1": "# value 1.0,9.0,9.0 4.0,4.0,4.0 # index 0,1,1 0,0,0",
    "argminmax m.npy --axis 1": "argmin,argmax 1,2 1,0",
    "top_k v.csv --k 2 --nan skip": "value,index 3.0,2 2.0,3",
    "top_k m.npy --k 2 --smallest": "# value -9.0,1.0 2.0,3.0 # index 1,0 1,2",
    "first_index m.npy --condition '>= 4'": "2",
    "first_index m.npy --condition '< -1e3'": "-1",
    "first_index v.csv --condition isNan --running": "value,index nan,-1 nan,1 nan,1 nan,1",
    "last_index m.npy --condition 'absGreaterThan(3) & ~(equals(4) | isNan())'": "1",
    "cumsum m.npy --axis 1": "1.0,-8.0,-4.0 4.0,6.0,9.0",
    "cumsum v.csv --nan skip --exclusive --reverse": "5.0 5.0 2.0 0.0",
    "cumsum m.npy --axis 1 --resets resets.csv": "1.0,-8.0,4.0 4.0,6.0,3.0",
    "cumprod m.npy --axis 0 --include-initial": "1.0,1.0,1.0 1.0,-9.0,4.0 4.0,-18.0,12.0",
    "logcumsumexp resets.csv --dtype float16": "0.0 0.6934 1.552",
    "cummin v.csv --nan skip --window 2": "value,index 1.0,0 1.0,0 3.0,2 2.0,3",
    "cummax v.csv --nan skip": "value,index 1.0,0 1.0,0 3.0,2 3.0,2",
    "cummin resets.csv --resets resets.csv": "value,index 0,0 0,0 1,2",
    "cummin resets.csv --ties last": "value,index 0,0 0,1 0,1",
    "linear_recurrence resets.csv --a 0.5 --initial 8": "4.0 2.0 2.0",
    "linear_recurrence resets.csv --a 1j --initial 2": "2j (-2+0j) (1-2j)",
    "linear_recurrence m.npy --a resets.csv --axis 1": "1.0,-9.0,-5.0 4.0,2.0,5.0",
}


@pytest.mark.parametrize(("line", "expected"), PRINTED.items(), ids=PRINTED)
def test_built_ins_with_their_options(shell, line, expected):
    Path("resets.csv").write_text("0\n0\n1\n")
    assert " ".join(shell(f"run {line} --backend reference").splitlines()) == expected


def test_a_condition_may_hold_a_complex_number(shell):
    np.save("c.npy", [5, 5 + 1j, 1j])
    for test in ("'equals(5+1j)'", "'== 5+1j'"):
        assert shell(f"run first_index c.npy --condition {test} --backend reference") == "1\n"


def test_every_built_in_is_tested_and_in_the_help(shell):
    assert set(BUILTINS) <= {line.split()[0] for line in PRINTED}
    assert set(BUILTINS) <= set(shell("run --help").replace(",", " ").split())


def test_higher_ranks_print_matrix_by_matrix(shell):
    nd4jops.save("x.npy", np.ones((2, 1, 2), int))
    assert shell("run cumsum x.npy --axis 0 --backend reference") == "1,1\n\n2,2\n"


def test_json_is_strict(shell):
    nd4jops.save("z.npy", [1j, complex(-np.inf, 0)])
    answers = [
        json.loads(shell(f"run {line} --json --backend reference"))
        for line in ("argmax m.npy", "cummax v.csv", "cumsum z.npy")
    ]
    assert answers == [
        {"shape": [], "index": 2},
        {"shape": [4], "value": [1, "NaN", "NaN", "NaN"], "index": [0, 1, 1, 1]},
        {"shape": [2], "value": [[0, 1], ["-Infinity", 1]]},
    ]


@pytest.mark.parametrize("name", ["out.npy", "out.bin", "x.bin"])
@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        (
            "--axis -1 --include-initial --reverse",
            {"axis": -1, "include_initial": True, "reverse": True},
        ),
        ("--axis 0 --axis 1 --dtype float64", {"axis": (0, 1), "dtype": float}),
    ],
)
def test_a_scan_goes_straight_to_disk(shell, flags, options, name):
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    nd4jops.save("x.bin", x)
    assert shell(f"run cumsum x.bin {flags} -o {name}") == ""
    assert_identical(nd4jops.load(name), nd4jops.cumsum(x, backend="reference", **options))


@pytest.mark.parametrize(
    ("line", "types"),
    [
        ("cummax x.bin", "f4 i8"),
        ("cummin x.bin --axis 1 --reverse --resets flags.csv", "f4 i8"),
        ("IAMax integers.npy --running --where flags.csv", "u1 i8"),
        ("last_index x.bin --running --condition '> 0' --axis 0 --axis 1", "f4 i8"),
        ("ops.py:gap integers.npy x.bin --running", "f8 i8"),
        ("linear_recurrence x.bin --a 0.5 --resets flags.csv --axis 1", "f4"),
        ("linear_recurrence integers.npy --a -1", "i8"),
        ("linear_recurrence x.bin --a flags.csv --initial 1j", "c16"),
        ("linear_recurrence integers.npy --a 2 --initial x0.npy", "f4"),
    ],
)
def test_every_scan_saves_what_it_would_print(shell, line, types):
    x = np.float32([[1, -9, 4], [4, 2, -3]])
    for name, array in {"x.bin": x, "x0.npy": x[0], "integers.npy": x.astype(np.int8)}.items():
        nd4jops.save(name, array)
    Path("flags.csv").write_text("0\n1\n1\n")
    Path("ops.py").write_text(OPS)
    printed = json.loads(shell(f"run {line} --backend reference --json"))
    shell(f"run {line} --backend reference -o out.npz")
    with np.load("out.npz") as saved:
        assert [to_json(array) for array in saved.values()] == list(printed.values())[1:]
        assert [array.dtype for array in saved.values()] == types.split()


def test_saved_results(shell):
    nd4jops.save("empty.npy", np.zeros((0, 2)))
    shell("run argmax m.npy --axis 1 -o index.csv")
    shell("run cummin m.npy -o both.npz --backend reference")
    shell("run cumsum empty.npy --axis 0 -o none.npy")
    assert Path("index.csv").read_text() == "2\n0\n"
    assert nd4jops.load("both.npz")["index"].tolist() == [0, 1, 1, 1, 1, 1]
    assert nd4jops.load("none.npy").shape == (0, 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("argmaks m.npy", "Did you mean argmax?"),
        ("argmax absent.npy", "absent.npy: No such file"),
        ("argmax .", "Is a directory"),
        ("argmax m.npy --axis 2", "axis 2"),
        ("argmax m.npy --backend gpu", "'gpu' is unknown"),
        ("argmax m.npy --reverse", "argmax takes no --reverse"),
        ("argmax m.npy m.npy", "takes no second file"),
        ("argmax m.npy --arg 1", "--arg is for your own ops"),
        ("argmax m.npy --json -o out.npy", "Pass one of them"),
        ("argmax m.npy -o out.what", "does not tell the format"),
        ("argmax m.npy -o absent/out.npy", "absent: No such folder"),
        ("first_index m.npy", "needs --condition"),
        ("first_index m.npy --running", "needs --condition"),
        ("first_index m.npy --condition 'print(1)'", "is not a condition"),
        ("first_index m.npy --condition 'equals()'", "is not a condition"),
        ("first_index m.npy --condition '> x'", "is not a condition"),
        ("cummax m.npy -o out.npy", "cannot hold several arrays"),
        ("cumsum m.npy --running", "takes no --running"),
        ("cumsum m.npy --dtype real -o out.npy", "dtype is 'real'"),
        ("cumsum m.npy --axis 5 -o out.npy", "axis 5"),
        ("cumsum m.npy --resets m.npy", "other than 0 and 1"),
        ("argmax m.npy --where m.npy", "Put 1 where an element counts"),
        ("cummax m.npy --axis 5 -o out.npz", "axis 5"),
        ("linear_recurrence m.npy --a v.csv -o out.npy", "a has shape (4,)"),
        ("linear_recurrence m.npy", "needs --a"),
        ("absent.py:Op m.npy", "absent.py: No such file"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_no_file(shell, line, cause):
    message = shell(f"run {line}", status=2)
    assert message.startswith("error: ") and message.count("\n") == 1
    assert cause in message
    assert sorted(path.name for path in Path().iterdir()) == ["m.npy", "v.csv"]


OPS = """
from nd4jops import BaseIndexAccumulation, index_op

class Closest(BaseIndexAccumulation):
    def __init__(self, x=None, y=None, *, target):
        super().__init__(x, y)
        self.target = float(target)

    def op(self, x):
        return abs(x - self.target)

    def update(self, accum, accumIdx, x, idx):
        return idx if accumIdx < 0 or self.op(x) < accum else accumIdx

@index_op(op=lambda x, y: x - y)
def gap(best, best_idx, x, y, idx):
    return idx if x - y > best else best_idx
"""


def test_a_python_op(shell):
    Path("ops.py").write_text(OPS)
    nd4jops.save("y.npy", np.eye(2, 3) * -5)
    assert shell("run ops.py:Closest m.npy --arg 2.25") == "4\n"
    assert shell("run ops.py:gap m.npy y.npy --axis 1 --backend reference") == "0\n1\n"
    answer = shell("run ops.py:Closest m.npy --arg -8 --json --backend reference")
    assert json.loads(answer) == {"shape": [], "value": 1, "index": 1}
    shell("run ops.py:Closest m.npy --arg 3 --running --backend reference -o out.npz")
    assert nd4jops.load("out.npz")["index"].tolist() == [[0, 0, 0], [1, 1, 1]]


@pytest.mark.parametrize(
    ("source", "line", "cause"),
    [
        (OPS, "ops.py m.npy", "Pass ops.py:Closest or ops.py:gap"),
        (OPS, "ops.py:Nearest m.npy", "has no 'Nearest'"),
        (OPS, "ops.py:Closest m.npy", "Closest needs target"),
        (OPS, "ops.py:Closest m.npy --arg 1 --arg 2", "takes only target"),
        (OPS, "ops.py:Closest m.npy --arg one", "ops.py, line 7: ValueError"),
        (OPS, "ops.py:gap m.npy", " y"),
        (OPS, "ops.py:gap m.npy m.npy --nan skip", "takes no --nan"),
        ("\nclass (", "ops.py m.npy", "ops.py, line 2: invalid syntax"),
        ("import absent", "ops.py m.npy", "ops.py, line 1: ModuleNotFoundError"),
        ("x = 1", "ops.py m.npy", "defines no op"),
        ("x = 1", "ops.py:x m.npy", "op"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_in_a_python_op(shell, source, line, cause):
    Path("ops.py").write_text(source)
    assert cause in shell(f"run {line}", status=2)


def test_a_java_op_and_the_jvm_back_end(shell):
    shutil.copy(JAVA_EXAMPLES / "ClosestTo.java", ".")
    assert shell("run ClosestTo.java m.npy --arg 2.25 --axis 1") == "0\n1\n"
    assert "ClosestTo" in shell("run ClosestTo.java m.npy", status=2)
    assert "native" in shell("run ClosestTo.java m.npy --arg 2 --backend native", status=2)
    shell("convert m.npy m.bin")
    assert shell("run argamax m.bin --backend jvm") == "1\n"
    shell("run cumsum m.bin --axis 0 --backend jvm -o out.npy")
    assert nd4jops.load("out.npy").tolist() == [[1, -9, 4], [5, -7, 7]]


def test_a_java_op_whose_parent_is_on_the_sourcepath(shell):
    Path("lib/acme").mkdir(parents=True)
    parent = (JAVA_EXAMPLES / "ClosestTo.java").read_text()
    Path("lib/acme/ClosestTo.java").write_text("package acme;\n" + parent)
    Path("Near.java").write_text(
        "public class Near extends acme.ClosestTo {"
        " public Near(org.nd4j.linalg.api.ndarray.INDArray x) { super(x, 2.25); } }"
    )
    assert shell("run Near.java m.npy --sourcepath lib") == "4\n"
    assert "for a Java op" in shell("run argmax m.npy --sourcepath lib", status=2)
