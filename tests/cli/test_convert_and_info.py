import json
from pathlib import Path

import numpy as np

import nd4jops
from tests.files.samples import FOLDER, legacy_file, write_zip


def test_through_every_format(shell):
    names = ["m.npy", "a.bin", "b.txt", "c.csv", "d.tsv", "e.npz", "f.npy"]
    for index, target in enumerate(names[1:]):
        assert shell(f"convert {names[index]} {target}") == ""
    assert Path("f.npy").read_bytes() == Path("m.npy").read_bytes()


def test_for_an_old_version(shell):
    shell("convert v.csv v.bin --nd4j 0.9.1")
    assert shell("info v.bin").splitlines()[:3] == [
        "format: ND4J binary (0.4.0 to 0.9)",
        "dtype: float64",
        "shape: (1, 4)",
    ]


def test_arrays_inside_a_zip(shell):
    np.savez("two.npz", a=[1], b=[2, 3])
    assert "Pass two.npz:a or two.npz:b" in shell("convert two.npz out.npy", status=2)
    assert "no array 'c', only a, b" in shell("convert two.npz:c out.npy", status=2)
    assert "not a zip" in shell("info m.npy:a", status=2)
    shell("convert two.npz:b out.npy")
    shell("convert two.npz copy.npz")
    assert nd4jops.load("out.npy").tolist() == [2, 3]
    assert list(nd4jops.load("copy.npz")) == ["a", "b"]
    assert "b:\n  dtype: int64\n  shape: (2,)\n" in shell("info two.npz")
    weights, state = (legacy_file((1, n), (1, 1), range(n)) for n in (2, 4))
    write_zip("model.zip", {"coefficients.bin": weights, "updaterState.bin": state})
    assert "(1, 2)" in shell("info model.zip")
    assert "(1, 4)" in shell("info model.zip:updaterState.bin")


def test_info_as_json(shell):
    facts = {"dtype": "float32", "shape": [2, 3], "order": "F", "elements": 6, "bytes": 24}
    assert json.loads(shell(f"info '{FOLDER}/0.9.1_float_matrix_f.bin' --json")) == {
        "format": "ND4J binary (0.4.0 to 0.9)",
        "arrays": [{"name": None, **facts}],
    }


def test_a_bad_file_is_named_with_its_line(shell):
    Path("bad.csv").write_text("1,2\n3,x\n")
    assert shell("info bad.csv", status=2).startswith("error: bad.csv, line 2, column 2: 'x'")
