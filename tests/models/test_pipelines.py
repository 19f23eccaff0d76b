"""Whole models, against what Java itself computes with them."""

import contextlib
import functools
import shutil
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

from nd4jops import Nd4jOpsError, jvm
from nd4jops._cli import app
from tests.jvm.helpers import COPIED_LAYOUTS, run
from tests.models.conftest import ZOO
from tests.models.test_samediff import save_graph

RNG = np.random.default_rng(0)
TABLE = (RNG.normal(size=(7, 4)) * [1, 10, 100, 0.1] + 5).astype("f4")
SERIES = RNG.normal(3, 2, (7, 4, 6)).astype("f4")
MASK = np.arange(6) < RNG.integers(1, 7, (7, 1))
IMAGES = RNG.integers(0, 256, (2, 3, 6, 6), np.uint8)

assert_close = functools.partial(assert_allclose, rtol=2e-5, atol=2e-5, strict=True)


@pytest.fixture
def zoo(with_models, tmp_path):
    """`zoo(method, *arguments)` gives the saved model, and Java's answer."""

    def make(method, *arguments):
        expected = with_models.function(ZOO, method)(str(tmp_path / "model.zip"), *arguments)
        return with_models.load_model(
            tmp_path / "model.zip", saved_by=with_models.version
        ), expected

    return make


def layouts_of(x):
    wide = np.repeat(x, 2, -1)
    yield from (np.asfortranarray(x), wide[..., ::2], np.repeat(x, 2, 0)[1::2])
    yield np.concatenate([x, x], -1)[..., : x.shape[-1]]
    yield from (np.flip(np.flip(x).copy()), COPIED_LAYOUTS["swapped"](x))


@pytest.mark.parametrize("kind", ["standardize", "minmax"])
@pytest.mark.parametrize("fits_labels", [False, True])
def test_a_dense_network_with_its_normalizer(zoo, kind, fits_labels):
    model, expected = zoo("dense", TABLE, kind, fits_labels)
    assert (expected.mean() > 50) == fits_labels
    assert_close(model(TABLE), expected)
    assert_close(model(TABLE[2]), expected[2])
    assert_close(model(TABLE.astype(int)), model(TABLE.astype(int).astype(float)))


def test_a_normalizer_in_a_file_of_its_own(with_models, zoo, tmp_path):
    _, expected = zoo("dense", TABLE, "minmax", True)
    own = (tmp_path / "model.zip.normalizer").rename(tmp_path / "scaler.bin")
    zoo("dense", TABLE, "standardize", False)
    assert_close(with_models.load_model(tmp_path / "model.zip", normalizer=own)(TABLE), expected)
    own.write_bytes(own.read_bytes()[:30])
    with pytest.raises(Nd4jOpsError, match=r"cannot read a normalizer from .*scaler\.bin"):
        with_models.load_model(tmp_path / "model.zip", normalizer=own)


def test_a_convolutional_network_on_bytes(zoo):
    model, expected = zoo("convolutional", IMAGES.astype("f4"))
    assert_close(model(IMAGES), expected)
    assert_close(model(IMAGES[1]), expected[1])


def test_a_recurrent_network_with_a_mask(zoo):
    model, expected = zoo("recurrent", SERIES, MASK.astype("f4"))
    assert_close(model(SERIES, mask=MASK), expected)
    assert_close(model(SERIES[3], mask=MASK[3]), expected[3])
    assert not np.allclose(model(SERIES), expected, atol=1e-3)
    with pytest.raises(ValueError, match=r"mask of 'input' has shape \(7, 5\)"):
        model(SERIES, mask=MASK[:, :5])


@pytest.mark.parametrize("kind", ["standardize", "minmax", "hybrid"])
def test_a_graph_with_two_inputs(zoo, kind):
    model, expected = zoo("graph", TABLE, SERIES, MASK.astype("f4"), kind)
    results = model(TABLE, SERIES, mask={"series": MASK})
    assert list(results) == ["price", "demand"]
    for name, result in results.items():
        assert_close(result, expected[name])
    feeds = {"table": TABLE, "series": SERIES}
    inner = model.run(feeds, model.layers, mask={"series": MASK})
    assert_array_equal(inner["both"], np.hstack([inner["left"], inner["right"]]))
    assert_close(inner["right"], np.mean(inner["memory"], -1, where=MASK[:, None]))
    with pytest.raises(ValueError, match="whose mask"):
        model(TABLE, SERIES, mask=MASK)
    with pytest.raises(TypeError, match="one for each of 'table', 'series'"):
        model(TABLE)


@pytest.mark.parametrize("kind", ["time first", "both ways", "convolution", "words"])
def test_one_sequence_with_no_batch_axis(zoo, kind):
    x = {"time first": SERIES.swapaxes(1, 2), "words": np.float32([[1, 8, 3]])}.get(kind, SERIES)
    model, expected = zoo("beginningWith", x, kind)
    assert_close(model(x[0]), expected[0])
    if kind == "time first":
        step = model.stream()
        assert_close(np.stack([step(x[:, t]) for t in range(6)], 1), expected)
    if kind == "words":
        with pytest.raises(ValueError, match="holds nan"):
            model([1, np.nan])


def test_a_normalizer_of_another_precision_or_width(with_models, zoo, tmp_path):
    def normalized_by(x, y):
        with_models.function(ZOO, "saveNormalizer")(tmp_path / "own", x, y)
        return with_models.load_model(tmp_path / "model.zip", normalizer=tmp_path / "own")(TABLE)

    zoo("dense", TABLE, "standardize", False)
    model = with_models.load_model(tmp_path / "model.zip", normalizer=False)
    x, y = np.float64(TABLE), np.float64(TABLE[:, :2])
    bare = model.run({"input": (x - x.mean(0)) / x.std(0, ddof=1)})["output"]
    assert_close(normalized_by(x, y), np.float32(bare * y.std(0, ddof=1) + y.mean(0)))
    with pytest.raises(ValueError, match="fitted on 1 features, but the input has 4"):
        normalized_by(x[:, :1], y)


def test_each_stream_has_its_own_state(zoo):
    model, expected = zoo("recurrent", SERIES, None)
    by_steps, by_halves, alone = model.stream(), model.stream(), model.stream()
    for t in range(6):
        assert_close(by_steps(SERIES[:, :, t]), expected[:, :, t])
        assert_close(alone(SERIES[4, :, t]), expected[4, :, t])
        if t % 3 == 0:
            assert_close(by_halves(SERIES[:, :, t : t + 3]), expected[:, :, t : t + 3])
        assert_close(model(SERIES), expected)


def test_no_layout_is_misread_and_no_input_changes(with_models, zoo):
    model, expected = zoo("dense", TABLE, "standardize", False)
    for x in [TABLE.copy(), *layouts_of(TABLE)]:
        for given in (x, with_models.to_java(x)):
            assert_close(model(given), expected)
            assert_array_equal(given, TABLE)
    model, expected = zoo("recurrent", SERIES, MASK.astype("f4"))
    for x, mask in zip(layouts_of(SERIES), layouts_of(MASK.astype("f4")), strict=True):
        assert_close(model(x, mask=mask), expected)
        assert_array_equal(x, SERIES)


def test_a_graph_that_splits_a_view(nd4j, tmp_path):
    def build(graph, types):
        left, right = graph.split(graph.placeHolder("x", types.DOUBLE, -1, 4), 2, 1)
        left.add("sum", right)

    model = nd4j.load_model(save_graph(nd4j, tmp_path / "m.fb", build))
    x = np.c_[np.arange(1.0, 13).reshape(3, 4), [99] * 3][:, :4]
    for given in (x, nd4j.to_java(x), *layouts_of(x)):
        assert model.run({"x": given})["sum"].tolist() == [[4, 6], [12, 14], [20, 22]]


def test_layers_that_work_in_place_spoil_nothing(zoo):
    model, _ = zoo("inPlace")
    x = np.float32([[-1, 2, -3]])
    results, weights = model.run({"input": x}, ["output", *model.layers]), model.weights
    assert x.tolist() == [[-1, 2, -3]]
    assert (model.layers, list(weights)) == ([f"layer{k}" for k in range(4)], ["layer1", "layer3"])
    linear = x.clip(0) @ weights["layer1"]["W"] + weights["layer1"]["b"]
    assert linear.min() < 0
    assert_close(results["layer1"], linear)
    assert_close(results["output"], linear.clip(0) @ weights["layer3"]["W"])
    weights["layer3"]["W"][...] = 0
    assert_close(model(x), results["layer3"])


def test_indices_for_a_frozen_embedding(zoo):
    model, expected = zoo("frozenEmbedding", np.float32([[8], [0], [3]]))
    assert_close(model.run({"input": [[8], [0], [3]]})["output"], expected)
    assert_close(model(np.uint8([[8], [0], [3]])), expected)


def test_fine_tuning_and_saving(with_models, zoo, tmp_path):
    model, before = zoo("dense", TABLE, "standardize", False)
    java, network = with_models.java_class, model.java
    serializer, file = java("org.deeplearning4j.util.ModelSerializer"), java("java.io.File")
    normalizer = serializer.restoreNormalizerFromFile(file(str(tmp_path / "model.zip")))
    features = with_models.to_java(TABLE.copy())
    normalizer.transform(features)
    for _ in range(30):
        network.fit(features, with_models.to_java(np.ones((7, 2), "f4")))
    assert abs(model(TABLE) - 1).mean() < abs(before - 1).mean() / 3
    serializer.writeModel(network, file(str(tmp_path / "tuned.zip")), True, normalizer)
    assert_close(with_models.load_model(tmp_path / "tuned.zip")(TABLE), model(TABLE))


def test_every_entry_is_the_whole_pipeline(with_models, zoo, tmp_path):
    model, expected = zoo("dense", TABLE, "standardize", True)
    results = model.run({"input": TABLE}, ["layer1", "output", "input"])
    assert_close(results["output"], expected)
    assert_allclose(results["input"], (TABLE - TABLE.mean(0)) / TABLE.std(0), atol=1e-3)
    bare = with_models.load_model(tmp_path / "model.zip", normalizer=False)
    assert_close(bare(results["input"]), results["layer1"])
    assert expected.mean() > 50 > results["layer1"].mean()


def test_a_crash_never_turns_a_model_into_another(tmp_path):
    with jvm.connect(transport="py4j") as nd4j:
        expected = nd4j.function(ZOO, "recurrent")(str(tmp_path / "m.zip"), SERIES, None)
        other = shutil.copy(tmp_path / "m.zip", tmp_path / "other.zip")
        kept, tuned, replaced = map(nd4j.load_model, [tmp_path / "m.zip"] * 2 + [other])
        step, _ = kept.stream(), tuned.java
        nd4j.function(ZOO, "inPlace")(other)
        process = nd4j._link.session().child.process
        process.kill()
        process.wait()
        for lost in (tuned, tuned, replaced):
            with pytest.raises(Nd4jOpsError, match="Load the model again"):
                lost(SERIES)
        with pytest.raises(Nd4jOpsError, match="Start a new stream"):
            step(SERIES)
        assert_close(kept(SERIES), expected)


@pytest.mark.parametrize("with_models", ["in_child"], indirect=True)
def test_dl4j_finds_its_classes_before_any_load_model(zoo, tmp_path):
    zoo("convolutional", IMAGES.astype("f4"))
    script = f"""
    from nd4jops import jvm
    serializer = jvm.connect().java_class("org.deeplearning4j.util.ModelSerializer")
    print(serializer.restoreMultiLayerNetwork({str(tmp_path / "model.zip")!r}).getnLayers())
    """
    assert run(script) == "4\n"


def test_a_placeholder_with_no_shape_and_a_string_output(nd4j, tmp_path):
    def build(graph, types):
        graph.placeHolder("x", types.DOUBLE).mul("twice", 2.0)
        words = nd4j.Nd4j.create("cat", "a dog")
        graph.identity("names", graph.constant("words", words))

    model = nd4j.load_model(save_graph(nd4j, tmp_path / "m.fb", build))
    results = model.run({"x": np.ones((2, 3))}, ["twice", "words"])
    assert results["twice"].tolist() == [[2] * 3] * 2
    assert results["words"].tolist() == ["cat", "a dog"]


def test_a_graph_on_which_nd4j_throws_gives_the_cause(with_models, tmp_path):
    def build(graph, types):
        graph.placeHolder("x", types.DOUBLE, -1, -1).mmul("y", graph.var("w", weights))

    weights = with_models.to_java(np.ones((4, 2)))
    path = save_graph(with_models, tmp_path / "m.fb", build)
    model = with_models.load_model(path)
    with pytest.raises(Nd4jOpsError, match=r"matmul failed|xDim 3 != yDim 4"):
        model(np.ones((2, 3)))
    assert model(np.ones((1, 4))).tolist() == [[4, 4]]

    # As if a later version had saved it, with an op that this one lacks.
    matmul = with_models.Nd4j.getExecutioner().getCustomOperations().get("matmul")
    number = np.int64(matmul.getHash()).tobytes()
    content = path.read_bytes().replace(number, np.int64(12345).tobytes())
    path.write_bytes(content := content.replace(b"matmul", b"future"))
    with pytest.raises(Nd4jOpsError, match=r"whole SameDiff.*No op known.*Save it again") as caught:
        with_models.load_model(path)
    assert "damaged" not in str(caught.value)
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(Nd4jOpsError, match="is damaged"):
        with_models.load_model(path)


@pytest.mark.parametrize("with_models", ["in_child"], indirect=True)
def test_a_sound_file_is_never_called_damaged(with_models, zoo, tmp_path):
    def edited(old, new):
        with zipfile.ZipFile(tmp_path / "model.zip") as source:
            parts = {name: source.read(name) for name in source.namelist()}
        assert old in parts["configuration.json"]
        parts["configuration.json"] = parts["configuration.json"].replace(old, new)
        with zipfile.ZipFile(tmp_path / "edited.zip", "w") as copy:
            for name, content in parts.items():
                copy.writestr(name, content)
        return with_models.load_model(tmp_path / "edited.zip")

    model, _ = zoo("graph", TABLE, SERIES, MASK.astype("f4"), "hybrid")
    old = edited(b'"nin" :', b'"dropOut" : 0.0, "nin" :')  # As before 1.0.
    assert_close(old(TABLE, SERIES)["price"], model(TABLE, SERIES)["price"])
    with pytest.raises(Nd4jOpsError, match=r"needs the Java class com\.acme\.Mine.*classpath"):
        edited(b"org.deeplearning4j.nn.conf.layers.LSTM", b"com.acme.Mine")
    with pytest.raises(Nd4jOpsError, match=r"whole zip.*version that saved it"):
        edited(b'"nin" : 4', b'"nin" : "four"')
    _, expected = zoo("gravesBothWays", SERIES)
    old = edited(b'"cacheMode" : "NONE",', b"")  # As through 0.8.0.
    for x, y in ((SERIES, expected), (SERIES[2:], expected[2:])):
        assert_close(old(x), y)
    (tmp_path / "m.onnx").write_bytes(b"\x08\x07\x12\x07pytorch" + bytes(99))
    with pytest.raises(Nd4jOpsError, match=r"is an ONNX model.*ONNX Runtime"):
        with_models.load_model(tmp_path / "m.onnx")


@pytest.mark.parametrize("with_models", ["in_child"], indirect=True)
def test_the_pipeline_command(with_models, zoo, tmp_path, monkeypatch):
    def pipeline(*arguments):
        return CliRunner().invoke(app, ["pipeline", "model.zip", *arguments])

    monkeypatch.setattr(jvm, "connect", lambda **options: contextlib.nullcontext(with_models))
    monkeypatch.chdir(tmp_path)
    for name, array in {"x": TABLE, "series": SERIES, "mask": MASK}.items():
        np.save(name, array)
    model, expected = zoo("dense", TABLE, "minmax", True)
    for how in ([], ["--normalizer", "model.zip.normalizer"]):
        assert pipeline("x.npy", *how, "-o", "y.npy").exit_code == 0
        assert_close(np.load("y.npy"), expected)
    assert pipeline("x.npy", "--no-normalizer", "-o", "y.npy", "--weights", "w.npz").exit_code == 0
    assert_close(np.load("y.npy"), with_models.load_model("model.zip", normalizer=False)(TABLE))
    np.save("long.npy", np.tile(TABLE, (70, 1)))
    printed = np.loadtxt(pipeline("long.npy").stdout.splitlines(), "f4", delimiter=",")
    assert_close(printed, np.tile(expected, (70, 1)))
    assert_array_equal(np.load("w.npz")["hidden/W"], model.weights["hidden"]["W"])
    _, expected = zoo("recurrent", SERIES, MASK.astype("f4"))
    assert pipeline("series.npy", "--mask", "mask.npy", "-o", "y.npy").exit_code == 0
    assert_close(np.load("y.npy"), expected)
