import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np

import nd4jops
from tests.files.samples import (
    DATASET,
    FOLDER,
    OLD_GRAPH,
    STANDARDIZER,
    legacy_file,
    normalizer_file,
    row,
    write_zip,
)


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


def test_a_dataset_is_several_arrays(shell):
    Path("data.bin").write_bytes(DATASET)
    assert shell("info data.bin").startswith("format: ND4J DataSet\nfeatures:\n  dtype: float32\n")
    for line in ("run argamax data.bin", "convert data.bin out.npy"):
        assert "Pass data.bin:features or data.bin:labels." in shell(line, status=2)
    assert "no array 'mask', only features, labels" in shell("info data.bin:mask", status=2)
    assert shell("run argamax data.bin:features") == "1\n"
    shell("convert data.bin data.npz")
    assert nd4jops.load("data.npz")["labels"].tolist() == [[0, 1]]


def test_info_names_what_it_does_not_read(shell):
    Path("data.bin").write_bytes(b"\x41" + row(1) + b"\xac\xed\0\5")
    assert shell("info data.bin").endswith(
        "not read: the labels' names, which only Java can read\n"
    )
    assert json.loads(shell("info data.bin --json"))["unread"] == ["the labels' names"]


def test_info_shows_a_normalizers_settings(shell):
    Path("n.bin").write_bytes(normalizer_file("IMAGE_MIN_MAX", struct.pack(">3d", -1, 1, 255)))
    assert shell("info n.bin").endswith("  value: 255.0\n")
    described = json.loads(shell("info n.bin --json"))["arrays"]
    assert [each["value"] for each in described] == [-1, 1, 255]
    shell("convert n.bin n.npz")
    assert nd4jops.load("n.npz") == {"target_min": -1, "target_max": 1, "max_pixel": 255}
    assert "value" not in shell("info n.npz")
    write_zip(
        "model.zip", {"coefficients.bin": row(5), "normalizer.bin": Path("n.bin").read_bytes()}
    )
    assert shell("info model.zip").endswith("  value: 255.0\n")


def test_the_normalizer_inside_a_model_zip(shell):
    write_zip("model.zip", {"coefficients.bin": row(5), "normalizer.bin": STANDARDIZER})
    assert "Pass model.zip:normalizer.bin:mean or model.zip:normalizer.bin:std." in shell(
        "run argmax model.zip:normalizer.bin", status=2
    )
    assert shell("run cumsum model.zip:normalizer.bin:std --axis 1") == "3.0,7.0\n"
    assert "only mean, std" in shell("info model.zip:normalizer.bin:min", status=2)
    assert "no array 'coefficients.bin:W'" in shell("info model.zip:coefficients.bin:W", status=2)
    shell("convert model.zip:normalizer.bin normalizer.npz")
    assert list(nd4jops.load("normalizer.npz")) == ["mean", "std"]
    shell("convert model.zip weights.npz")
    assert nd4jops.load("weights.npz").tolist() == [[5]]


def test_info_lists_a_model_zip_with_names_as_plain_text(shell):
    configuration = json.dumps(OLD_GRAPH).ljust(1000)
    members = {"configuration.json": configuration, "coefficients.bin": row(5), "[b]\x1b[2J\n": "?"}
    write_zip("model.zip", members)
    assert shell("info model.zip").splitlines()[:12] == [
        "format: DL4J model zip",
        "entries:",
        "  configuration.json  1,000 bytes  the configuration of a ComputationGraph",
        "  coefficients.bin    74 bytes     the weights",
        "  [b]\\x1b[2J\\n        1 bytes      no part of the model",
        "network: ComputationGraph",
        "  inputs: in",
        "  outputs: both",
        "layers:",
        "  hidden  dense        4 in, 3 out, TanH, from in",
        "  both    MergeVertex  from in and hidden",
        "coefficients.bin:",
    ]
    facts = json.loads(shell("info model.zip --json"))
    assert [entry["name"] for entry in facts["entries"]] == list(members)
    assert facts["network"]["layers"][0]["n_out"] == 3


def test_info_escapes_a_name_that_its_output_cannot_encode(tmp_path):
    path = write_zip(tmp_path / "model.zip", {"coefficients.bin": row(5), "é\N{SNOWMAN}": ""})
    command = [sys.executable, "-m", "nd4jops", "info", path]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "é\\u2603" in output.decode("cp1252")


def test_info_as_json(shell):
    facts = {"dtype": "float32", "shape": [2, 3], "order": "F", "elements": 6, "bytes": 24}
    assert json.loads(shell(f"info '{FOLDER}/0.9.1_float_matrix_f.bin' --json")) == {
        "format": "ND4J binary (0.4.0 to 0.9)",
        "arrays": [{"name": None, **facts}],
    }


def test_a_bad_file_is_named_with_its_line(shell):
    Path("bad.csv").write_text("1,2\n3,x\n")
    assert shell("info bad.csv", status=2).startswith("error: bad.csv, line 2, column 2: 'x'")
