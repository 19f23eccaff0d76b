"""`nd4jops port model.zip`, and `pipeline` with no JVM."""

import contextlib
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from typer.testing import CliRunner

from nd4jops import jvm
from nd4jops._cli import app
from nd4jops._models.onnx import OnnxRunner
from tests.jvm.helpers import run
from tests.models.test_both_routes import WORDS, run_file
from tests.models.test_pipelines import IMAGES, MASK, SERIES, TABLE, assert_close


@pytest.fixture
def port(in_process, monkeypatch, tmp_path):
    """It borrows the JVM that is running, since a new one takes seconds."""
    monkeypatch.setattr(jvm, "connect", lambda **options: contextlib.nullcontext(in_process))
    monkeypatch.chdir(tmp_path)

    def invoke(*options, status=0):
        result = CliRunner().invoke(app, ["port", "model.zip", "-o", "m.onnx", *options])
        assert result.exit_code == status, result.output
        assert Path("m.onnx").exists() == (status == 0)
        return " ".join(result.stderr.split())

    return invoke


@pytest.mark.parametrize(
    ("method", "x", "more", "flags"),
    [
        ("dense", TABLE, ["minmax", True], []),
        ("convolutional", np.float32(IMAGES), [], []),
        ("beginningWith", SERIES, ["convolution"], []),
        ("beginningWith", np.float32(WORDS), ["words"], []),
        ("recurrent", SERIES, [np.float32(MASK)], ["--mask"]),
    ],
)
def test_the_file_gives_dl4js_answer(saved, port, method, x, more, flags):
    _, expected = saved(method, x, *more)
    assert "Every layer agrees with DL4J" in port(*flags)
    inputs = [WORDS] if "words" in map(str, more) else [x, *more] if flags else [x]
    assert_close(run_file("m.onnx", *inputs), expected)


def test_it_asks_for_a_sample_where_the_network_fixes_no_shape(saved, port):
    _, expected = saved("anySize", np.float32(IMAGES))
    assert "--like FILE" in port(status=2)
    np.save("wrong.npy", TABLE)
    assert "has shape (7, 4)" in port("--like", "wrong.npy", status=2)
    np.save("x.npy", IMAGES[0])
    port("--like", "x.npy")
    assert_close(run_file("m.onnx", np.float32(IMAGES)), expected)


def reverse_gates(graph):
    (lstm,) = (node for node in graph.node if node.op_type == "LSTM")
    change(graph, lambda name, w: w[:, ::-1] if name == lstm.input[2] else w)


def forget_the_recurrence(graph):
    (lstm,) = (node for node in graph.node if node.op_type == "LSTM")
    change(graph, lambda name, w: 0 * w if name == lstm.input[2] else w)


def nudge_the_last_layer(graph):
    change(graph, lambda name, w: w * np.float32(1.005) if sorted(w.shape) == [2, 5] else w)


def nudge_the_normalizer(graph):
    change(graph, lambda name, w: w * np.float32(1.01) if w.size == 4 and w.dtype == "f4" else w)


def change(graph, changed):
    for tensor in graph.initializer:
        values = changed(tensor.name, numpy_helper.to_array(tensor))
        tensor.CopyFrom(numpy_helper.from_array(np.asarray(values), tensor.name))


@pytest.mark.parametrize(
    ("mistake", "layer"),
    [
        (reverse_gates, "layer0"),
        (forget_the_recurrence, "layer0"),
        (nudge_the_last_layer, "layer1"),
        (nudge_the_normalizer, "input"),
    ],
)
def test_a_planted_mistake_is_found_at_its_layer(saved, port, monkeypatch, mistake, layer):
    def spoiled(runner, export=OnnxRunner.export, **options):
        model = onnx.load_from_string(export(runner, **options))
        mistake(model.graph)
        return model.SerializeToString()

    saved("recurrent", SERIES, None)
    monkeypatch.setattr(OnnxRunner, "export", spoiled)
    words = port(status=1).partition(" <- the first that differs")[0].split()
    assert words[-2] == layer
    assert "not checked" in port("--no-check")


def test_no_java_is_needed_without_the_check(saved, tmp_path):
    path, expected = saved("dense", TABLE, "standardize", True)
    np.save(tmp_path / "x.npy", TABLE)
    script = f"""
    import os, sys
    from typer.testing import CliRunner
    from nd4jops._cli import app
    os.chdir({str(path.parent)!r})
    for line in ("port model.zip -o m.onnx --no-check", "pipeline model.zip x.npy --backend onnx"):
        print(CliRunner().invoke(app, line.split()).stdout, end="")
    assert not {{"jpype", "py4j", "numba"}} & set(sys.modules)
    """
    printed = run(script, PATH="", JAVA_HOME=None).splitlines()
    assert_close(np.loadtxt(printed, "f4", delimiter=","), expected)
    assert_close(run_file(tmp_path / "m.onnx", TABLE), expected)
