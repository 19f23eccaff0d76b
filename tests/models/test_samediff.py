"""Saved SameDiff graphs and DL4J networks."""

import contextlib
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from typer.testing import CliRunner

from nd4jops import Nd4jOpsError, jvm
from nd4jops._cli import app
from nd4jops._errors import FileFormatError, JvmCrashError
from nd4jops._jvm.bridge import pool
from nd4jops._models.samediff_graph import Graph

RNG = np.random.default_rng(0)
W, X = RNG.normal(size=(4, 3)), RNG.normal(size=(5, 4))


def save_graph(nd4j, path, build):
    graph = nd4j.java_class("org.nd4j.autodiff.samediff.SameDiff").create()
    build(graph, nd4j.java_class("org.nd4j.linalg.api.buffer.DataType"))
    graph.save(nd4j.java_class("java.io.File")(str(path)), False)
    return path


@pytest.fixture(scope="module")
def trained(nd4j, tmp_path_factory):
    """As training leaves it: with a label and a loss, and no declared outputs."""

    def build(graph, types):
        x = graph.placeHolder("input", types.DOUBLE, -1, 4)
        truth = graph.placeHolder("truth", types.DOUBLE, -1, 3)
        logits = x.mmul("logits", graph.var("w", nd4j.to_java(W)))
        graph.nn().softmax("softmax", logits, 1)
        graph.loss().softmaxCrossEntropy("loss", truth, logits, None)

    return save_graph(nd4j, tmp_path_factory.mktemp("models") / "trained.fb", build)


@pytest.fixture(scope="module")
def model(nd4j, trained):
    return nd4j.load_model(trained)


def test_outputs_and_inputs_are_worked_out(model):
    assert (model.inputs, model.outputs) == (["input"], ["softmax"])
    assert "input   input: float64, (any, 4)\n" in str(model)
    assert "truth: float64, (any, 3), not needed" in str(model)


@pytest.mark.parametrize("x", [X, np.asfortranarray(X), X[::-2], X.astype(np.float32), X.tolist()])
def test_it_matches_numpy(model, x):
    assert_allclose(model.run({"input": x})["softmax"], softmax(np.float64(x) @ W, axis=1))


def test_java_arrays_are_checked_and_cast_too(nd4j, model):
    for x in (X, X.astype(np.float32)):
        assert_allclose(model.run({"input": nd4j.to_java(x)}, "logits")["logits"], x @ W)
    with pytest.raises(ValueError, match="has shape"):
        model.run({"input": nd4j.to_java(X.T)})


def test_any_variable_can_be_asked_for_again_and_again(model):
    feeds = {"input": X, "truth": np.eye(3)[[0, 1, 2, 0, 1]]}
    loss = -np.log(softmax(X @ W, axis=1))[feeds["truth"] == 1].mean()
    first = model.run(feeds, ["w", "input", "loss", "logits"])
    first["w"][...] = 0
    model.run({"input": -X})
    assert_array_equal(first["input"], X)
    assert_allclose(first["logits"], X @ W)
    del first
    assert_allclose(model.run(feeds, ["loss"])["loss"], loss)
    assert_array_equal(model.run({}, ["w"])["w"], W)


@pytest.mark.parametrize(
    ("inputs", "outputs", "words"),
    [
        ({"inptu": X}, None, "no input 'inptu'. Did you mean 'input'"),
        ({"input": X}, ["softmx"], "no output 'softmx'. Did you mean 'softmax'"),
        ({}, None, "needs the input 'input'"),
        ({"input": X}, ["loss"], "needs the input 'truth'"),
        ({"input": X.T}, None, r"shape \(4, 5\), but the model takes \(any, 4\)"),
        ({"input": X[0]}, None, r"shape \(4,\)"),
        ({"input": X.astype(int)}, None, "is int64, but the model takes float64"),
        ({"input": X}, 0, "outputs is 0. Pass names"),
        ({"input": X}, [["softmax"]], "Pass names"),
        (X, None, "must map names to arrays"),
    ],
)
def test_bad_feeds_are_refused_first(model, inputs, outputs, words):
    with pytest.raises(Nd4jOpsError, match=r"^run: .*" + words):
        model.run(inputs, outputs)


def test_a_graph_never_writes_to_the_inputs_of_earlier_runs(nd4j, tmp_path):
    def build(graph, types):
        x = graph.placeHolder("x", types.DOUBLE, -1, 4)
        graph.reshape(graph.identity("same", x), [-1, 2]).neg().mul(2.0).add("out", 1.0)

    model = nd4j.load_model(save_graph(nd4j, tmp_path / "m.fb", build))
    feeds = [X + run for run in range(5)]
    results = [model.run({"x": x}, ["out", "same"][: 1 + run % 2]) for run, x in enumerate(feeds)]
    for run, (x, result) in enumerate(zip(feeds, results, strict=True)):
        assert_array_equal(x, X + run)
        assert_array_equal(result["out"], 1 - 2 * x.reshape(-1, 2))


def test_integers_are_narrowed_only_if_they_fit(nd4j, tmp_path):
    def build(graph, types):
        x = graph.placeHolder("n", types.INT32, -1)
        x.add("twice", x)

    model = nd4j.load_model(save_graph(nd4j, tmp_path / "m.fb", build))
    assert model.outputs == ["twice"]
    assert_array_equal(model.run({"n": [1, 2]})["twice"], np.int32([2, 4]), strict=True)
    with pytest.raises(ValueError, match="holds 4294967296"):
        model.run({"n": [2**32]})


@pytest.mark.parametrize("nd4j", ["in_child"], indirect=True)
def test_a_model_is_loaded_again_after_a_crash(nd4j, model):
    process = nd4j._link.session().child.process
    process.kill()
    process.wait()
    assert_allclose(model.run({"input": X})["softmax"], softmax(X @ W, axis=1))


def test_several_inputs_go_by_name(nd4j, tmp_path):
    def build(graph, types):
        total, count = (graph.placeHolder(name, types.DOUBLE, -1) for name in ("total", "count"))
        total.div("mean", count)

    model = nd4j.load_model(save_graph(nd4j, tmp_path / "m.fb", build))
    with pytest.raises(TypeError, match="by name"):
        model([6.0], [3.0])
    assert model({"total": [6.0], "count": [3]}).tolist() == [2]


def test_an_empty_batch_gives_an_empty_result(model):
    assert_array_equal(model(X[:0]), np.empty((0, 3)), strict=True)


def test_values_that_would_crash_or_stray_are_errors(nd4j, tmp_path):
    def build(graph, types):
        n = graph.placeHolder("n", types.INT32, -1)
        less = n.sub(1.0)
        n.div("ratio", less)
        less.rdiv("inverse", 6.0)
        graph.gather("rows", graph.var("table", nd4j.to_java(W[:3])), less, 0)

    model = nd4j.load_model(save_graph(nd4j, tmp_path / "m.fb", build))
    for _ in range(2):
        results = model.run({"n": [2, 3]}, ["ratio", "inverse", "rows"])
        assert (results["ratio"].tolist(), results["inverse"].tolist()) == ([2, 1], [6, 3])
        assert_array_equal(results["rows"], W[1:3])
        for name in ("ratio", "inverse"):
            with pytest.raises(ValueError, match=f"computes '{name}': integer division by zero"):
                model.run({"n": [2, 1]}, name)
        with pytest.raises(ValueError, match=r"gather, which computes 'rows'.*from 0 to 2"):
            model.run({"n": [2, 4]}, "rows")


def test_a_graph_that_may_crash_runs_in_another_jvm_as_it_now_stands(in_process, tmp_path):
    def build(graph, types):
        x = graph.placeHolder("x", types.DOUBLE, -1, -1)
        graph.nn().softmax(x, 1).sum().add("total", graph.var("w", in_process.to_java([1.0])))

    model = in_process.load_model(save_graph(in_process, tmp_path / "m.fb", build))
    model.java.getVariable("w").getArr().assign(7.0)
    # An empty softmax writes outside its array, which only sometimes ends its JVM.
    with contextlib.suppress(JvmCrashError):
        assert model(X[:0]).tolist() == [7]
    assert not pool.SHARED._sessions["spare", in_process.version].is_alive
    assert_allclose(model(X), len(X) + 7)


def test_dropout_is_refused(nd4j, tmp_path):
    def build(graph, types):
        twice = graph.placeHolder("x", types.DOUBLE, -1, 4).mul("twice", 2.0)
        graph.nn().dropout("thinned", twice, 0.5).neg("y")

    model = nd4j.load_model(save_graph(nd4j, tmp_path / "m.fb", build))
    with pytest.raises(Nd4jOpsError, match=r"'thinned' is a dropout.*ask for 'twice'"):
        model(X)
    assert_array_equal(model.run({"x": X}, "twice")["twice"], 2 * X)


def graph_of(placeholders, ops, losses=()):
    """Each op is "OUTPUT INPUT..."; w is a weight."""
    return Graph(
        {
            "placeholders": dict.fromkeys(placeholders.split(), ("DOUBLE", None)),
            "ops": [("Op", op.split()[1:], op.split()[:1]) for op in ops],
            "weights": ["w"],
            "constants": [],
            "texts": [],
            "outputs": [],
            "losses": list(losses),
        }
    )


@pytest.mark.parametrize(
    ("graph", "inputs", "outputs"),
    [
        (graph_of("x y", ["p x w", "d p y", "m d"], ["m"]), ["x"], ["p"]),
        (graph_of("x label", ["p x w", "d p label", "m d"]), ["x"], ["p"]),
        (graph_of("x y", ["p x w", "d p y"]), ["x", "y"], ["d"]),
        (graph_of("x target", ["p x w", "q target w", "d p q"]), ["x", "target"], ["d"]),
        (graph_of("x y", ["p x w", "s p", "l p", "d l y", "r w", "t d r"], ["t"]), ["x"], ["s"]),
        (graph_of("x", ["p x w", "d p x"], ["d"]), ["x"], ["p"]),
        (graph_of("x y", ["d x y"], ["d"]), ["x", "y"], ["d"]),
    ],
)
def test_labels_are_told_from_inputs(graph, inputs, outputs):
    assert (graph.inputs, graph.outputs) == (inputs, outputs)


def test_bad_files_are_refused(nd4j, trained, tmp_path):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("a.txt", "")
    contents = {
        "empty.fb": b"",
        "zeros.fb": bytes(100),
        "text.fb": b"not a model" * 9,
        "cut.fb": trained.read_bytes()[:-200],
        "cut.zip": (tmp_path / "other.zip").read_bytes()[:40],
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    for name in [*contents, "other.zip"]:
        with pytest.raises(FileFormatError, match=name):
            nd4j.load_model(tmp_path / name)
    with pytest.raises(ValueError, match="No such file"):
        nd4j.load_model(tmp_path / "missing.fb")


def dl4j(nd4j, name):
    return nd4j.java_class("org.deeplearning4j." + name)


def dense(nd4j, width, height):
    identity = nd4j.java_class("org.nd4j.linalg.activations.Activation").IDENTITY
    layer = dl4j(nd4j, "nn.conf.layers.DenseLayer.Builder")().nIn(width).nOut(height)
    return layer.hasBias(False).activation(identity).build()


def saved_network(nd4j, kind, configuration, weights, path):
    network = dl4j(nd4j, kind)(configuration.build())
    network.init()
    flat = np.concatenate([each.ravel("F") for each in weights])
    network.setParams(nd4j.to_java(np.float32([flat])))
    dl4j(nd4j, "util.ModelSerializer").writeModel(network, str(path), False)
    return nd4j.load_model(path)


def test_a_multi_layer_network(nd4j, tmp_path):
    layers = dl4j(nd4j, "nn.conf.NeuralNetConfiguration.Builder")().list().layer(dense(nd4j, 4, 3))
    model = saved_network(nd4j, "nn.multilayer.MultiLayerNetwork", layers, [W], tmp_path / "n.zip")
    assert (model.inputs, model.outputs) == (["input"], ["output"])
    for x in (X, X[::2], X):
        assert_allclose(model.run({"input": x})["output"], x @ W, atol=1e-5)
    with pytest.raises(ValueError, match=r"takes \(any, 4\)"):
        model.run({"input": X.T})


def test_a_computation_graph(nd4j, tmp_path):
    graph = dl4j(nd4j, "nn.conf.NeuralNetConfiguration.Builder")().graphBuilder()
    graph.addInputs("b", "a").setOutputs("p", "q")
    graph.addLayer("p", dense(nd4j, 4, 3), "b").addLayer("q", dense(nd4j, 3, 4), "a")
    model = saved_network(nd4j, "nn.graph.ComputationGraph", graph, [W, W.T], tmp_path / "g.zip")
    assert (model.inputs, model.outputs) == (["b", "a"], ["p", "q"])
    results = model.run({"a": X[:, :3], "b": X}, ["q", "p"])
    assert_allclose(results["p"], X @ W, atol=1e-5)
    assert_allclose(results["q"], X[:, :3] @ W.T, atol=1e-5)


@pytest.mark.parametrize("nd4j", ["in_child"], indirect=True)
def test_the_pipeline_command(nd4j, trained, tmp_path, monkeypatch):
    # A new JVM takes seconds to load SameDiff, so the commands borrow the shared one.
    monkeypatch.setattr(jvm, "connect", lambda **options: contextlib.nullcontext(nd4j))

    def pipeline(*arguments, stdin=None):
        return CliRunner().invoke(app, ["pipeline", str(trained), *arguments], stdin)

    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    assert "output  softmax" in pipeline().stdout
    assert pipeline("input=x.npy", "-o", "out.npz").exit_code == 0
    assert_allclose(np.load("out.npz")["softmax"], softmax(X @ W, axis=1))
    printed = pipeline("x.npy", "--select", "logits").stdout.splitlines()
    assert_allclose(np.loadtxt(printed, delimiter=","), X @ W)
    table = "id,a,b,c,d\n,,,,\nx,{},{},{},{}\n".format(*X[0])
    options = "--columns", "a,b,c,d", "--keep-empty-rows", "--select", "logits", "-o", "out.npy"
    assert pipeline("-", *options, stdin=table).exit_code == 0
    assert_allclose(np.load("out.npy"), [[np.nan] * 3, X[0] @ W])
    failed = pipeline("truth=x.npy", "-o", "no.npz")
    assert (failed.exit_code, "needs the input 'input'" in failed.stderr) == (2, True)
    assert not (tmp_path / "no.npz").exists()
