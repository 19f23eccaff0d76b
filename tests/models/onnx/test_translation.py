"""Reading and translating networks that are written here, with no JVM."""

import copy
import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, strategies as st

import nd4jops
from nd4jops import Nd4jOpsError
from nd4jops._engine.runtime.threads import thread_count
from nd4jops._models import network as networks
from nd4jops._models.network import configuration
from nd4jops._models.onnx import OnnxRunner
from tests.files.samples import row, write_zip


def layer(kind, activation="Identity", **fields):
    named = {"@class": f"org.nd4j.linalg.activations.impl.Activation{activation}"}
    return {"@class": f"org.deeplearning4j.nn.conf.layers.{kind}", "activationFn": named, **fields}


def stack(*layers, before=None, **around):
    return {"confs": [{"layer": one, **around} for one in layers], "inputPreProcessors": before}


DENSE = layer("DenseLayer", nin=2, nout=1)
LSTM = layer("LSTM", "TanH", nin=1, nout=1, layerName="memory")
LSTM_WEIGHTS = np.linspace(-1, 1, 12)
POOLING = {"kernelSize": [1, 3], "convolutionMode": "Same"}


@pytest.fixture
def zipped(tmp_path):
    def write(whole, weights=(1, 2, 3)):
        text = whole if isinstance(whole, str) else json.dumps(whole)
        members = {"configuration.json": text, "coefficients.bin": row(*weights)}
        if not len(weights):
            members |= {"coefficients.bin": "", "noParams.marker": ""}
        return write_zip(tmp_path / "model.zip", members)

    return write


@pytest.mark.parametrize(
    "written",
    [
        {"dense": {"activationFunction": "leakyrelu", "nIn": 2, "nOut": 1, "dropOut": 0.5}},
        {"dense": {"activationFn": {"LReLU": {"alpha": 0.01}}, "nin": 2, "nout": 1}},
        layer("DenseLayer", "LReLU", nin=2, nout=1, hasBias=True, idropout=None),
    ],
    ids=["0.4", "0.9", "1.0"],
)
def test_each_dialect(zipped, written):
    model = nd4jops.load_model(zipped(stack(written)))
    assert model([[1, 1], [-3, -50]]).tolist() == [[6], [-1]]
    assert model.weights["layer0"]["W"].tolist() == [[1], [2]]


@pytest.mark.parametrize(
    ("whole", "words"),
    [
        (stack({"@class": "com.acme.DenseLayer", "layerName": "x"}), r"'x' \(com.acme.DenseLayer"),
        (stack(layer("objdetect.Yolo2OutputLayer")), "Yolo2OutputLayer"),
        (stack(DENSE | {"sparkle": 1}), "the option 'sparkle'"),
        (stack(DENSE, sparkle=1), "its configuration, the option 'sparkle'"),
        (stack(DENSE) | {"sparkle": 1}, "its configuration, the option 'sparkle'"),
        (
            stack(DENSE | {"activationFn": {"@class": "com.acme.Wave"}}),
            "activation 'com.acme.Wave'",
        ),
        (stack(DENSE | {"activationFn": {"ReLU": {"knee": 2}}}), "the option 'knee'"),
        (stack(DENSE, before={"0": {"unitVariance": {}}}), r"preprocessor .*\(unitVariance"),
        (stack(layer("misc.FrozenLayer", layer={"RBM": {}})), r"FrozenLayer\(RBM"),
        (stack(layer("SubsamplingLayer", poolingType="SUM", **POOLING)), "poolingType 'SUM'"),
        (stack(layer("LSTM", nin=1, nout=1, rnnDataFormat="TNC")), "rnnDataFormat 'TNC'"),
    ],
    ids=range(11),
)
def test_what_is_not_known_is_refused_by_name(zipped, whole, words):
    with pytest.raises(Nd4jOpsError, match=f"cannot run without DL4J: .*{words}"):
        nd4jops.load_model(zipped(whole))


def graph(sources, vertices, outputs):
    names = {"networkInputs": ["x"], "networkOutputs": outputs}
    return {**names, "vertexInputs": sources, "vertices": vertices}


MERGE = {"MergeVertex": {}}
WIDE = layer("LocalResponseNormalization", n=1023)


@pytest.mark.parametrize(
    ("whole", "words"),
    [
        (stack(DENSE, DENSE), "has 3 weights, but its layers take 6"),
        (stack(DENSE | {"nin": 2**31 - 1, "nout": 2**31 - 1}), "but its layers take 4,611,"),
        (stack(DENSE | {"nin": -2}), "nIn is -2, where DL4J writes a whole number"),
        (stack(DENSE | {"activationFn": None}), "activationFn is missing"),
        (stack(layer("ZeroPaddingLayer", padding=[10**9] * 4)), "padding is .* 0 to 65,536"),
        (stack(DENSE, before={"7": {}}), "a preprocessor for a layer 7"),
        (stack(*[DENSE] * 10_001), "10,001 layers"),
        (
            stack(
                DENSE,
                *[WIDE] * 200,
                before={
                    "1": {
                        "feedForwardToCnn": dict.fromkeys(
                            ["inputHeight", "inputWidth", "numChannels"], 1
                        )
                    }
                },
            ),
            "grows past",
        ),
        (graph({"a": ["b"], "b": ["a", "x"]}, {"a": MERGE, "b": MERGE}, ["b"]), "form a loop"),
        (graph({"a": ["y"]}, {"a": MERGE}, ["a"]), "uses a vertex 'y'"),
        ('{"confs": [', "damaged at line 1"),
        ("[" * 100_000, "describes no"),
        ("[" + "{}," * 300_000, "more than 200,000 objects"),
    ],
    ids=range(13),
)
def test_a_damaged_or_huge_configuration_is_refused(zipped, whole, words):
    with pytest.raises(Nd4jOpsError, match=words):
        nd4jops.load_model(zipped(whole))


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


SOUND = graph(
    {"image": ["x"], "pool": ["image"], "norm": ["pool"], "steps": ["norm"], "cut": ["steps"]},
    {
        name: {"LayerVertex": {"layerConf": {"layer": one, "variables": ["var"]}, **more}}
        for name, one, more in [
            ("image", layer("ConvolutionLayer", nin=1, nout=1, stride=[1, 2], **POOLING), {}),
            ("pool", layer("SubsamplingLayer", poolingType="AVG", padding=[0, 0], **POOLING), {}),
            ("norm", layer("BatchNormalization", nout=1, eps=0.1), {}),
            (
                "steps",
                {"Bidirectional": {"fwd": LSTM, "mode": "ADD"}},
                {
                    "preProcessor": {
                        "cnnToRnn": {"inputHeight": 1, "inputWidth": 1, "numChannels": 1}
                    }
                },
            ),
        ]
    }
    | {"cut": {"SubsetVertex": {"from": 0, "to": 0}}},
    ["cut"],
)
ODD = [None, True, -1, 0, 2, 10**30, 0.5, "NaN", "", "x", "\ud800", [], [[]], [0, 0], {}, {"a": {}}]


@given(changes=st.lists(st.tuples(st.integers(0, 999), st.sampled_from(ODD)), max_size=2))
def test_any_damage_gives_an_answer_or_one_of_our_errors(changes):
    whole = copy.deepcopy(SOUND)
    for number, value in changes:
        found = list(places(whole))
        owner, key = found[number % len(found)]
        owner[key] = copy.deepcopy(value)
    try:
        parsed = configuration.parse(json.dumps(whole))
        parsed.summary()
        network = networks.Network("it", parsed, np.ones((1, 32), "f4"))
        feeds = dict.fromkeys(network.inputs, np.ones((2, 1, 1, 2), "f4"))
        (y,) = OnnxRunner(network, {}, None).run(feeds, {}, network.outputs)
    except Nd4jOpsError:
        assert changes
    else:
        assert changes or y.shape == (2, 1, 1)


def test_an_old_graph_has_its_weights_in_the_order_of_a_java_hash_set(zipped):
    chain = {f"v{i}": [f"v{i - 1}" if i > 1 else "x"] for i in range(1, 15)}
    sources = chain | {"fifteenth": ["v14"], "sixteenth": ["v14"]}
    vertices = dict.fromkeys(sources, MERGE)
    read = networks.read(zipped(graph(sources, vertices, ["fifteenth", "sixteenth"]), []))
    assert [vertex.name for vertex in read.vertices[-2:]] == ["sixteenth", "fifteenth"]


def test_saved_by_is_needed_only_where_the_file_leaves_the_meaning_open(zipped):
    x = [[[1, 10], [100, 1000]]]
    convolution = layer("Convolution1DLayer", nin=2, nout=1, kernelSize=[2, 1], hasBias=False)
    later = convolution | {"rnnDataFormat": "NCW"}

    def answer(one, saved_by=None):
        return nd4jops.load_model(zipped(stack(one), [1, 2, 3, 4]), saved_by=saved_by)(x).item()

    assert answer(convolution) == answer(later, "1.0.0-beta7") == 4321
    assert answer(later | {"kernelSize": [2, 2]}) == answer(later, "1.0.0-M1.1") == 4231
    with pytest.raises(ValueError, match=r"order of its weights.*saved_by"):
        answer(later)
    with pytest.raises(ValueError, match=r"not saved by 0\.9\.1"):
        answer(later | {"kernelSize": [2, 2]}, "0.9.1")
    with pytest.raises(ValueError, match=r"'2\.0', which is no DL4J release"):
        answer(later, "2.0")


def test_beta7_left_the_padding_out_of_a_mean(zipped):
    mean = layer("SubsamplingLayer", poolingType="AVG", avgPoolIncludePadInDivisor=True, **POOLING)
    path, x = zipped(stack(mean), []), np.full((1, 1, 1, 2), 3)
    assert nd4jops.load_model(path, saved_by="1.0.0-beta7")(x).max() == 3
    assert nd4jops.load_model(path, saved_by="1.0.0-M1")(x).max() == 2
    with pytest.raises(ValueError, match="whether its padding counts"):
        nd4jops.load_model(path)


def test_dilated_pooling_of_a_late_beta_is_refused(zipped):
    path = zipped(stack(layer("SubsamplingLayer", dilation=2, **POOLING), dataType="FLOAT"), [])
    assert nd4jops.load_model(path, saved_by="1.0.0-M1")([[[[1, 9, 2]]]]).tolist() == [
        [[[2, 9, 2]]]
    ]
    with pytest.raises(ValueError, match="garbles a dilated pooling"):
        nd4jops.load_model(path, saved_by="1.0.0-beta7")


@pytest.mark.parametrize(
    ("kind", "fields", "version"),
    [
        ("DepthwiseConvolution2D", {}, "beta3"),
        ("Deconvolution2D", {"stride": [2, 2]}, "beta6"),
        ("ConvolutionLayer", {"dilation": [2, 2]}, "beta6"),
    ],
)
def test_an_old_fault_is_not_replaced_by_a_later_answer(zipped, kind, fields, version):
    one = layer(kind, nin=1, nout=1, hasBias=False, **POOLING, **fields)
    path = zipped(stack(one, dataType="FLOAT") if version == "beta6" else stack(one))
    for saved_by in (None, "1.0.0-beta2"):
        with pytest.raises(Nd4jOpsError, match=f"{version} changed .* may be older"):
            nd4jops.load_model(path, saved_by=saved_by)
    assert nd4jops.load_model(path, saved_by=f"1.0.0-{version}")(np.ones((1, 1, 5, 5))).any()


def test_an_old_softmax_in_a_loss_layer_is_refused(zipped):
    with pytest.raises(Nd4jOpsError, match="beta3 changed its softmax"):
        nd4jops.load_model(zipped(stack(layer("RnnLossLayer", "Softmax")), ()))


def test_an_old_simple_rnn_takes_only_the_masks_that_mean_the_same_today(zipped, tmp_path):
    path, x = zipped(stack(layer("recurrent.SimpleRnn", nin=1, nout=1))), [[[1, 1, 1]]]
    model = nd4jops.load_model(path)
    assert model(x, mask=[[1, 1, 0]]).tolist() == [[[4, 12, 0]]]
    with pytest.raises(Nd4jOpsError, match="beta7 changed"):
        model(x, mask=[[1, 0, 1]])
    with pytest.raises(Nd4jOpsError, match="beta7 changed"):
        model.to_onnx(tmp_path / "m.onnx", masks=["input"])
    later = nd4jops.load_model(path, saved_by="1.0.0-beta7")
    assert later(x, mask=[[1, 0, 1]]).tolist() == [[[4, 0, 4]]]


def test_an_old_maximum_counts_the_padding_as_zeros(zipped):
    largest, x = {"subsampling": POOLING}, -np.ones((1, 1, 1, 3))
    path = zipped(stack(largest, useDropConnect=False), [])
    assert nd4jops.load_model(path)(x).ravel().tolist() == [0, -1, 0]
    assert nd4jops.load_model(path, saved_by="1.0.0-M2.1")(x).ravel().tolist() == [-1, -1, -1]
    with pytest.raises(Nd4jOpsError, match=r"1\.0\.0-alpha changed whether its padding"):
        networks.read(path).flat_for("1.0.0-M2.1", None)
    rectified = zipped(stack(layer("ActivationLayer", "ReLU"), largest, useDropConnect=False), [])
    assert networks.read(rectified).flat_for("1.0.0-M2.1", None) is None


def test_an_old_variance_includes_eps(zipped):
    norm = {"batchNormalization": {"nin": 1, "nout": 1, "eps": 3}}
    path = zipped(stack(norm, variables=["var"], l1ByParam={}), [1, 0, 0, 4])
    assert nd4jops.load_model(path)([[6]]).item() == 3
    assert networks.read(path).flat_for("1.0.0-M2.1", None).tolist() == [1, 0, 0, 1]


def test_keras_preprocessors(zipped):
    def through(name, x, **fields):
        preprocessor = {"@class": f"org.deeplearning4j.nn.modelimport.keras.preprocessors.{name}"}
        whole = stack(layer("ActivationLayer"), before={"0": preprocessor | fields})
        return nd4jops.load_model(zipped(whole, []))(x).tolist()

    x = np.arange(24).reshape(1, 2, 3, 4)
    image = {"numChannels": 2, "inputHeight": 3, "inputWidth": 4}
    last = x.transpose(0, 2, 3, 1)
    assert through("PermutePreprocessor", x, permutationIndices=[2, 3, 1]) == last.tolist()
    assert through("TensorFlowCnnToFeedForwardPreProcessor", x, **image) == [list(last.flat)]
    shapes = {"inputShape": [2, 3, 4], "targetShape": [6, 4]}
    assert through("ReshapePreprocessor", x, **shapes) == x.reshape(1, 6, 4).tolist()


def test_an_image_on_its_side_is_refused(zipped):
    flatten = {"cnnToFeedForward": {"inputHeight": 1, "inputWidth": 2, "numChannels": 1}}
    path = zipped(stack(layer("ZeroPaddingLayer", padding=0), DENSE, before={"1": flatten}))
    assert networks.read(path).inputs["input"].example == (1, 1, 1, 2)
    model = nd4jops.load_model(path)
    assert model(np.ones((1, 1, 1, 2))).item() == 6
    with pytest.raises(
        ValueError, match=r"cannot take 'input' of shape \(1, 1, 2, 1\) \(at layer1"
    ):
        model(np.ones((1, 1, 2, 1)))


def test_an_lstm_makes_no_number_of_a_nan(zipped):
    model = nd4jops.load_model(zipped(stack(LSTM), LSTM_WEIGHTS))
    x = np.array([[[1, np.nan, 1]], [[1, 2, 3]]])
    assert np.isnan(model(x)).tolist() == [[[False, True, True]], [[False] * 3]]
    step = model.stream()
    assert np.isnan([step(x[..., i]) for i in range(3)])[..., 0].sum(0).tolist() == [2, 0]


def test_the_exported_file(zipped, tmp_path):
    output = layer("RnnOutputLayer", nin=1, nout=2)
    model = nd4jops.load_model(zipped(stack(LSTM, output), [*LSTM_WEIGHTS, 1, 2, 3, 4]))
    model.to_onnx(path := tmp_path / "model.onnx", stream=True)
    onnx.checker.check_model(path, full_check=True)
    assert {"memory", "layer1"} <= {node.output[0] for node in onnx.load(path).graph.node}
    session = onnxruntime.InferenceSession(path)
    assert {one.name: one.shape for one in session.get_inputs() + session.get_outputs()} == {
        "input": ["batch", 1, "time"],
        "output": ["batch", 2, "time"],
        **{f"memory/{name}": ["batch", 1] for name in ("h", "c", "h_next", "c_next")},
    }
    x, pieces = np.float32(np.arange(15).reshape(3, 1, 5) / 9), []
    h = c = np.zeros((3, 1), "f4")
    for piece in np.split(x, [2], 2):
        y, h, c = session.run(None, {"input": piece, "memory/h": h, "memory/c": c})
        pieces.append(y)
    assert np.allclose(np.concatenate(pieces, 2), model(x))


def test_results_are_the_callers_own(zipped):
    model, x = nd4jops.load_model(zipped(stack(layer("DropoutLayer")), [])), np.ones((1, 2), "f4")
    results = model.run({"input": x}, ["input", "layer0", "output"]).values()
    for i, y in enumerate(results):
        y += i + 1
    assert [y[0, 0] for y in (x, *results)] == [1, 2, 3, 4]


def test_a_model_serves_threads_and_other_processes(zipped):
    model = nd4jops.load_model(zipped(stack(DENSE)))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: model([n, 0]).item(), range(50))) == list(range(3, 53))
    assert pickle.loads(pickle.dumps(model))([1, 1]).item() == 6


CHILD = """
import os, signal, sys, numpy as np, nd4jops
def threads(): return len(os.listdir("/proc/self/task"))
model, x, before = nd4jops.load_model(sys.argv[1]), np.ones((9999, 2)), threads()
model(x)
print(threads() - before, "onnx" in sys.modules, "jpype" in sys.modules, flush=True)
if os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
signal.alarm(300)
print(model(x).max())
del model
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It counts threads in /proc.")
@pytest.mark.parametrize("limit", ["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "NO_LIMIT"])
def test_threads_obey_our_limits_and_a_fork_survives(zipped, limit, tmp_path):
    command = [sys.executable, "-W", "ignore", "-c", CHILD, zipped(stack(DENSE))]
    environment = os.environ | {limit: "1", "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    del environment["ORT_DISABLE_TELEMETRY"]
    printed = subprocess.check_output(command, env=environment, text=True)
    assert printed.split() == [
        str(thread_count(None) - 1 if limit == "NO_LIMIT" else 0),
        "False",
        "False",
        "6.0",
    ]
    assert not (tmp_path / "Microsoft").exists(), "its telemetry has made an id for this machine"
