"""Listing all that a DL4J model zip holds."""

import json
import zipfile

import numpy as np
import pytest

import nd4jops
from nd4jops._cli.info import with_network
from nd4jops._errors import FileFormatError
from nd4jops._files import model_zip, reading
from tests.files.samples import (
    OLD_DENSE,
    STANDARDIZER,
    assert_identical,
    java_file,
    java_string,
    normalizer_file,
    row,
    write_zip,
)


def listed(path):
    contents, network = with_network(reading.read(path, "never", whole=True))
    return contents, {entry.name: entry.holds for entry in contents.entries}, network


def layers_of(network, *keys):
    return [tuple(layer[key] for key in keys) for layer in network["layers"]]


@pytest.fixture
def dl4j(current):
    return lambda name: current.java_class(f"org.deeplearning4j.{name}")


def layer(dl4j, kind, n_in, n_out):
    return dl4j(f"nn.conf.layers.{kind}.Builder")().nIn(n_in).nOut(n_out)


def test_a_network_with_all_its_parts(current, dl4j, tmp_path):
    adam = current.java_class("org.nd4j.linalg.learning.config.Adam")()
    layers = dl4j("nn.conf.NeuralNetConfiguration.Builder")().updater(adam).list()
    layers.layer(layer(dl4j, "DenseLayer", 4, 3).name("hidden").build())
    layers.layer(layer(dl4j, "OutputLayer", 3, 2).build())
    network = dl4j("nn.multilayer.MultiLayerNetwork")(layers.build())
    network.init()
    x = current.to_java(np.float32([[1, 2, 3, 4], [3, 0, 5, 9]]))
    normalizer = current.java_class(
        "org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize"
    )()
    normalizer.fit(current.java_class("org.nd4j.linalg.dataset.DataSet")(x, x))
    path, serializer = tmp_path / "model.zip", dl4j("util.ModelSerializer")
    serializer.writeModel(network, str(path), True)
    serializer.addNormalizerToModel(java_file(current, path), normalizer)
    serializer.addObjectToFile(java_file(current, path), "labels", "cat, dog")

    contents, holds, described = listed(path)
    assert holds == {
        "configuration.json": "the configuration of a MultiLayerNetwork",
        "coefficients.bin": "the weights",
        "updaterState.bin": "the updater's state",
        "normalizer.bin": "ND4J normalizer (NormalizerStandardize)",
        "objects/labels": "a Java object, from addObjectToFile",
    }
    assert layers_of(described, "name", "type", "n_in", "n_out", "activation", "inputs") == [
        ("hidden", "DenseLayer", 4, 3, "Sigmoid", []),
        ("layer1", "OutputLayer", 3, 2, "Softmax", []),
    ]
    expected = {
        "coefficients.bin": network.params(),
        "updaterState.bin": network.getUpdater().getStateViewArray(),
        "normalizer.bin:mean": normalizer.getMean(),
        "normalizer.bin:std": normalizer.getStd(),
    }
    assert list(contents.arrays) == list(expected)
    for name, array in expected.items():
        assert_identical(contents.arrays[name], current.to_numpy(array))
    assert_identical(nd4jops.load(path), current.to_numpy(network.params()))


def test_a_graph_is_listed_in_the_order_of_computing(dl4j, tmp_path):
    both_ways = dl4j("nn.conf.layers.recurrent.Bidirectional")(layer(dl4j, "LSTM", 4, 3).build())
    graph = dl4j("nn.conf.NeuralNetConfiguration.Builder")().graphBuilder()
    graph.addInputs("b", "a").setOutputs("joined")
    graph.addVertex("joined", dl4j("nn.conf.graph.MergeVertex")(), "rnn", "a")
    graph.addLayer("rnn", both_ways, "b")
    network = dl4j("nn.graph.ComputationGraph")(graph.build())
    network.init()
    dl4j("util.ModelSerializer").writeModel(network, str(tmp_path / "model.zip"), False)
    described = listed(tmp_path / "model.zip")[2]
    assert (described["inputs"], described["outputs"]) == (["b", "a"], ["joined"])
    assert layers_of(described, "name", "type", "n_in", "details", "inputs") == [
        ("rnn", "Bidirectional(LSTM)", 4, ["Sigmoid gates", "directions joined by CONCAT"], ["b"]),
        ("joined", "MergeVertex", None, [], ["rnn", "a"]),
    ]


def test_a_layer_is_listed_by_what_it_computes(tmp_path):
    unused = {"activationFn": {"Sigmoid": {}}, "nin": 3, "nout": 3}
    window = {"kernelSize": [3, 2], "stride": [2, 1], "padding": [1, 0], "poolingType": "AVG"}
    layers = [{"subsampling": unused | window}, {"batchNormalization": unused}]
    configuration = json.dumps({"confs": [{"layer": layer} for layer in layers]})
    members = {"configuration.json": configuration, "coefficients.bin": row(5)}
    described = listed(write_zip(tmp_path / "model.zip", members))[2]
    assert layers_of(described, "activation", "details") == [
        (None, ["mean with the padding", "kernel 3x2", "stride 2x1", "padding 1x0"]),
        (None, ["eps 1e-05"]),
    ]


def test_a_network_with_no_weights(tmp_path):
    path = write_zip(tmp_path / "model.zip", {"coefficients.bin": "", "noParams.marker": ""})
    assert listed(path)[1]["noParams.marker"] == "a mark that the network has no weights"
    with pytest.raises(FileFormatError, match="the network has no weights"):
        nd4jops.load(path)


def test_a_zip_made_again_from_a_folder(tmp_path):
    confs = [{"layer": OLD_DENSE}, {"layer": {"@class": "com.acme.Gate", "layerName": "gate"}}]
    members = {
        "model/": "",
        "model/normalizer.bin": STANDARDIZER,
        "model/configuration.json": "\N{BYTE ORDER MARK}" + json.dumps({"confs": confs}),
        "model/coefficients.bin": row(5),
        "old/normalizer.bin": "",
    }
    contents, holds, described = listed(write_zip(tmp_path / "model.zip", members))
    assert list(holds) == list(members)[1:]
    assert list(contents.arrays)[1:] == ["normalizer.bin:mean", "normalizer.bin:std"]
    assert layers_of(described, "name", "type") == [
        ("layer0", "dense"),
        ("gate", "com.acme.Gate"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("normalizer.bin", normalizer_file("CUSTOM", java_string("a.B")), "Java class 'a.B'"),
        ("normalizer.bin", b"\xac\xed\0\5sr", "a serialised Java object"),
        ("normalizer.bin", STANDARDIZER[:-1], "cut off"),
        ("updaterState.bin", row(1)[:-1], "cut off"),
        ("configuration.json", '{\n"confs": [', "damaged at line 2"),
        ("configuration.json", '{"confs": [{"layer": 3}]}', "an object with no type"),
        ("configuration.json", "[" * 1_000_000, "describes no"),
        ("configuration.json", " " * (model_zip.MAX_CONFIGURATION_BYTES + 1), "over the limit"),
    ],
    ids=range(8),
)
def test_an_unreadable_entry_hides_nothing_else(name, content, cause, tmp_path):
    members = {"coefficients.bin": row(5), name: content}
    path = write_zip(tmp_path / "model.zip", members, zipfile.ZIP_STORED)
    contents, holds, _ = listed(path)
    assert holds[name].startswith("not read: ")
    assert cause in holds[name]
    assert list(contents.arrays) == ["coefficients.bin"]
    assert nd4jops.load(path).tolist() == [[5]]


def test_checksums_are_verified(tmp_path):
    values = [*range(5000), 0.125]
    normalizer = normalizer_file("STANDARDIZE", b"\0", row(*values), row(*range(5001)))
    members = {"coefficients.bin": row(0.375), "normalizer.bin": normalizer}
    path = write_zip(tmp_path / "model.zip", members, zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(row(0.125)[-4:], bytes(4), 1))
    assert "Bad CRC" in listed(path)[1]["normalizer.bin"]
    path.write_bytes(path.read_bytes().replace(row(0.375), row(1)))
    with pytest.raises(FileFormatError, match="Bad CRC"):
        listed(path)
