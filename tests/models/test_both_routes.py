"""What a `Model` promises, whether DL4J or ONNX Runtime computes it."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import nd4jops
from nd4jops import Nd4jOpsError
from tests.models.conftest import ZOO
from tests.models.test_pipelines import IMAGES, MASK, SERIES, TABLE, assert_close

WORDS = np.array([[1, 8, 3, 0, 5, 2], [4, 4, 7, 6, 1, 0]])
TIME_FIRST = SERIES.swapaxes(1, 2)


def test_every_layer_of_a_residual_graph(load, saved):
    path, expected = saved("residual", TABLE)
    model = load(path)
    w = model.weights
    a = np.tanh(TABLE @ w["a"]["W"] + w["a"]["b"])
    b = np.tanh(a @ w["b"]["W"] + w["b"]["b"])
    layers = {"a": a, "b": b, "relu": b.clip(0), "sum": b + b.clip(0), "out": expected}
    for names in (["a"], ["b"], ["sum", "b"], list(layers)):
        for name, result in model.run({"x": TABLE}, names).items():
            assert_close(result, layers[name])
    assert_close(model(TABLE), expected)


@pytest.mark.parametrize(
    ("kind", "x", "time"),
    [
        ("time first", TIME_FIRST, 1),
        ("simple, time first", TIME_FIRST, 1),
        ("frozen twice", SERIES, 2),
        ("words", WORDS, 1),
        ("six words", WORDS, 1),
    ],
)
def test_a_stream_gives_what_the_whole_sequence_gives(load, saved, kind, x, time):
    path, expected = saved("beginningWith", np.float32(x), kind)
    step, along = load(path).stream(), 1 if "time first" in kind else 2
    pieces = [step(piece) for piece in np.split(x, [1, 5], time)]
    assert_close(np.concatenate(pieces, along), expected)
    with pytest.raises(ValueError, match=f"pass the {len(x)} that it began with"):
        step(x[:1])


@pytest.mark.parametrize("kind", ["both ways", "causal", "attention", "masked zeros"])
def test_a_stream_that_could_not_is_refused_when_it_is_made(load, saved, kind):
    path, expected = saved("beginningWith", SERIES, kind)
    model = load(path)
    assert_close(model(SERIES), expected)
    with pytest.raises(Nd4jOpsError, match=r"^stream: .*whole sequence"):
        model.stream()
    with pytest.raises(Nd4jOpsError, match="whole sequence"):
        load(saved("recurrent", SERIES, MASK.astype("f4"))[0]).stream()


@pytest.mark.parametrize("steps", [4, 6])
def test_a_normalizer_never_scales_along_time_by_mistake(load, saved, in_process, tmp_path, steps):
    path, _ = saved("beginningWith", TIME_FIRST, "time first")
    in_process.function(ZOO, "saveNormalizer")(tmp_path / "own", TABLE, TABLE[:, :2])
    model = load(path, normalizer=tmp_path / "own")
    for call in (lambda: model(TIME_FIRST[:, :steps]), lambda: model.to_onnx(tmp_path / "m.onnx")):
        with pytest.raises(ValueError, match=r"time first \(NWC\)"):
            call()


@pytest.mark.parametrize("bad", [9, -1, 2**32 + 1, 0.5, np.nan])
def test_an_id_outside_the_embedding_is_an_error(load, saved, bad):
    model = load(saved("frozenEmbedding", np.float32([[8]]))[0])
    with pytest.raises(ValueError, match="whole numbers from 0 to 8"):
        model([[1], [bad]])


def test_empty_inputs(load, saved):
    model = load(saved("recurrent", SERIES, MASK.astype("f4"))[0])
    assert_close(model(SERIES[:0], mask=MASK[:0]), np.empty((0, 2), "f4"))
    with pytest.raises(ValueError, match="Only the batch may be empty"):
        model(SERIES[:, :, :0])


@pytest.mark.parametrize(("kind", "side"), [("pooling", 1), ("deconvolution", 2)])
def test_an_image_of_which_a_layer_leaves_nothing(load, saved, kind, side):
    model = load(saved("shrinking", kind)[0])
    with pytest.raises(ValueError, match=r"leaves nothing|cannot take"):
        model(IMAGES[:, :, :side, :side])
    assert model(IMAGES).size


def test_a_failed_call_spoils_no_later_one(load, saved):
    path, expected = saved("beginningWith", SERIES, "convolution")
    model = load(path)
    with pytest.raises(Nd4jOpsError):
        model(SERIES[:, :, :1])
    assert_close(model(SERIES), expected)


def test_damage_never_hides_the_normalizer(load, saved):
    path, _ = saved("dense", TABLE, "standardize", False)
    content = path.read_bytes()
    for spoilt in (b"normalizer.bim", b"normalizer.bi\xee"):
        path.write_bytes(spoilt.join(content.rsplit(b"normalizer.bin", 1)))
        with pytest.raises(Nd4jOpsError, match="damaged zip"):
            load(path)


def test_a_keras_model_that_beta7_imported(load):
    model = load(Path(__file__).with_name("keras-by-beta7.zip"))
    assert_close(model([[1, 5, 2]]), np.float32([[1.54]]))


def test_a_convolution_is_read_as_the_version_that_saved_it_meant(load, on_beta7, tmp_path):
    path = tmp_path / "model.zip"
    expected = on_beta7.function(ZOO, "beginningWith")(path, SERIES, "convolution")
    with pytest.raises(Nd4jOpsError, match="saved_by"):
        load(path)
    model = load(path, saved_by="1.0.0-beta7")
    assert_close(model(SERIES), expected)
    as_saved = on_beta7.load_model(path, saved_by="1.0.0-beta7").weights
    assert_close(model.weights["layer0"]["W"], as_saved["layer0"]["W"])
    getattr(model, "java", None)  # From here on, DL4J's exports what Java holds.
    model.to_onnx(tmp_path / "m.onnx")
    assert_close(run_file(tmp_path / "m.onnx", SERIES), expected)


def test_a_constant_is_standardized_as_by_the_version_that_saved_it(load, saved, on_beta7):
    path, expected = saved("constant", TABLE)
    assert_close(load(path)(TABLE), expected)
    load(path).to_onnx(path.with_suffix(".onnx"))
    assert_close(run_file(path.with_suffix(".onnx"), TABLE), expected)

    expected = on_beta7.function(ZOO, "constant")(path, TABLE)
    with pytest.raises(Nd4jOpsError, match=r"never varied.*saved_by"):
        load(path)
    assert_close(load(path, saved_by="1.0.0-beta7")(TABLE), expected)


def run_file(path, *inputs):
    session = onnxruntime.InferenceSession(path)
    names = [each.name for each in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))[0]


def test_to_onnx_writes_the_network_as_it_now_stands(in_process, saved, tmp_path):
    path, before = saved("dense", TABLE, "standardize", True)
    model = in_process.load_model(path)
    assert not hasattr(nd4jops.load_model(path), "java")
    path.unlink()
    model.to_onnx(tmp_path / "m.onnx")
    assert_close(run_file(tmp_path / "m.onnx", TABLE), before)
    model.java.params().muli(0.5)
    model.to_onnx(tmp_path / "m.onnx")
    assert_close(run_file(tmp_path / "m.onnx", TABLE), model(TABLE))
    assert not np.allclose(model(TABLE), before, rtol=1e-3)
