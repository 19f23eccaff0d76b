"""It prints a line of JSON for each seed. A JVM holds one DL4J, so each gets a process."""

import functools
import json
import re
import sys
from pathlib import Path

import jpype
import numpy as np
import onnx

import nd4jops
from nd4jops._java.fetching.pinned import Jar
from nd4jops._java.repository import obtain
from nd4jops._models import network as networks
from tests.models.onnx.random_networks.drawing import Drawing

OLD_DL4J = Jar(
    "org.deeplearning4j:deeplearning4j-nn:0.9.1",
    "efbcc1d86323898657a4e8a4797e9a516382ca104038c78f2e1e59425b48a320",
)


class Declined(Exception):
    """DL4J cannot build or run what was drawn."""


def save(nd4j, drawing, generator, path):
    network = drawing.network()
    network.init()
    for name, array in network.paramTable().items():
        shape = tuple(array.shape())
        values = generator.normal(0, 1.2 / max(shape) ** 0.5, shape)
        array.assign(to_java(nd4j, abs(values) + 0.2 if str(name).endswith("var") else values))
    serializer = nd4j.java_class("org.deeplearning4j.util.ModelSerializer")
    serializer.writeModel(network, str(path), False)
    return network


def to_java(nd4j, x):
    if nd4j.version != "0.9.1":
        return nd4j.to_java(x.copy())
    # The connection keeps to one float type, and these networks have either.
    y = nd4j.java_class("org.nd4j.linalg.factory.Nd4j").create(jpype.JInt[:](x.shape), "c")
    y.data().setData(jpype.JDouble[:](x.ravel()))
    return y


def from_old_dl4j(y):
    dtype = {"FLOAT": "f4", "DOUBLE": "f8"}[str(y.data().dataType())]
    return np.array(y.dup("c").data().asDouble(), dtype).reshape(tuple(y.shape()))


def add_normalizer(nd4j, drawing, generator, path):
    """Fitted on other inputs, and perhaps on labels as wide as the outputs."""
    inputs, _ = drawing.arrays(generator)
    inputs = {name: np.concatenate([x + 1, 3 * x - 1]) for name, x in inputs.items()}
    labels = nd4jops.load_model(path, saved_by=nd4j.version).run(inputs).values()
    features = [to_java(nd4j, x) for x in inputs.values()]
    labels = [to_java(nd4j, generator.normal(2, 3, y.shape).astype(y.dtype)) for y in labels]

    def new(name, *arguments):
        return nd4j.java_class(f"org.nd4j.linalg.dataset.{name}")(*arguments)

    kind = drawing.pick("NormalizerStandardize", "NormalizerMinMaxScaler", "other")
    bounds = [-1.0, 2.0] * ("MinMax" in kind)
    if len(features) + len(labels) == 2 and kind == "other":
        normalizer = new("api.preprocessor.ImagePreProcessingScaler", -1.0, 3.0, 2)
    elif len(features) + len(labels) == 2:
        normalizer = new(f"api.preprocessor.{kind}", *bounds)
        normalizer.fitLabel(drawing.chance(0.5))
        normalizer.fit(new("DataSet", *features, *labels))
    else:
        arrays = jpype.JArray(nd4j.java_class("org.nd4j.linalg.api.ndarray.INDArray"))
        if kind == "other":
            normalizer = new("api.preprocessor.MultiNormalizerHybrid")
            normalizer.minMaxScaleInput(0, -1.0, 2.0).standardizeOutput(len(labels) - 1)
        else:
            normalizer = new(f"api.preprocessor.Multi{kind}", *bounds)
            normalizer.fitLabel(drawing.chance(0.5))
        normalizer.fit(new("MultiDataSet", arrays(features), arrays(labels)))
    serializer = nd4j.java_class("org.deeplearning4j.util.ModelSerializer")
    serializer.addNormalizerToModel(nd4j.java_class("java.io.File")(str(path)), normalizer)
    return str(normalizer.getClass().getSimpleName())


def by_old_dl4j(nd4j, network, path, inputs, masks):
    """`load_model` needs a later one."""
    arrays = jpype.JArray(nd4j.java_class("org.nd4j.linalg.api.ndarray.INDArray"))
    xs = [to_java(nd4j, x) for x in inputs.values()]
    given = [to_java(nd4j, masks[name]) if name in masks else None for name in inputs]
    if "input" in inputs:
        network.setInput(xs[0])
        network.setLayerMaskArrays(given[0], None)
        return {
            f"layer{i}": from_old_dl4j(network.feedForwardToLayer(i, xs[0].dup(), False)[i + 1])
            for i in range(network.getnLayers())
        }
    if masks:
        network.setLayerMaskArrays(arrays(given), None)
    network.setInputs(*xs)
    found = network.feedForward(False, False, True)
    # An ActivationLayer overwrites its input, which may be the array of the layer before.
    spoiled = set(inputs)
    for vertex in reversed(networks.read(path).vertices):
        if vertex.layer.type == "activation" or (
            vertex.layer.type in ("dropout", "SubsetVertex") and vertex.name in spoiled
        ):
            spoiled.update(vertex.sources)
    return {str(name): from_old_dl4j(y) for name, y in found.items() if name not in spoiled}


def _require_close(found, expected, what, is_double):
    assert found.shape == expected.shape, f"{what} has shape {found.shape}, not {expected.shape}"
    # ND4J keeps some of its constants in float32.
    allowed = (1e-7 if is_double else 1e-4) * max(abs(expected).max(), 1)
    assert (error := abs(found - expected).max()) <= allowed, f"{what} differs by {error:.2g}"


def compare(nd4j, seed, path):
    """The names of all that the network holds."""
    drawing, generator, names = Drawing(nd4j, seed), np.random.default_rng(seed), []
    try:
        network = save(nd4j, drawing, generator, path)
        inputs, masks = drawing.arrays(generator)
        if drawing.is_old:
            expected = by_old_dl4j(nd4j, network, path, inputs, masks)
        else:
            theirs = nd4j.load_model(path, saved_by=nd4j.version)
            theirs.run(inputs, mask=masks)
            can_scale = not any(is_ids for _, is_ids in drawing.inputs.values())
            can_scale &= all(x.ndim < 5 for x in inputs.values()) and not drawing.was_last
            if can_scale and drawing.chance(0.35):
                names.append(add_normalizer(nd4j, drawing, generator, path))
                theirs = nd4j.load_model(path, saved_by=nd4j.version)
            expected = theirs.run(inputs, theirs.layers + theirs.outputs, mask=masks)
    except jpype.JException as error:
        raise Declined(error.stacktrace()) from None
    except nd4jops.Nd4jOpsError as error:
        # Our own refusal of an input is a failure, and Java's is not.
        if not re.search(r"\wException\b", str(error)):
            raise
        raise Declined(error) from None
    if not all(abs(y).max() < 1e4 for y in expected.values()):
        raise Declined("the values grow too large to compare")

    # With a mask, DL4J's LastTimeStep rounds to float32.
    is_double = all(y.dtype == np.float64 for y in expected.values())
    require_close = functools.partial(_require_close, is_double=is_double)
    # Files of the other two show their age.
    ours = nd4jops.load_model(
        path, saved_by=nd4j.version if "beta" in nd4j.version or not network.numParams() else None
    )
    read = networks.read(path)
    types = {vertex.name: vertex.layer.type for vertex in read.vertices}
    found = ours.run(inputs, [name for name in (*types, "output") if name in expected], mask=masks)
    for name, y in found.items():
        assert y.dtype == {"FLOAT": "f4", "DOUBLE": "f8"}[drawing.type]
        require_close(y, expected[name], f"{name} ({types.get(name)}, with {len(masks)} masks)")
    if not drawing.is_old:
        for layer, blocks in theirs.weights.items():
            assert set(ours.weights[layer]) == set(blocks), (types[layer], list(blocks))
            for name, values in blocks.items():
                assert np.array_equal(ours.weights[layer][name].squeeze(), values.squeeze()), name
                if nd4j.version == "1.0.0-M2.1":
                    assert ours.weights[layer][name].shape == values.shape, (types[layer], name)

    # Asked for fewer tensors, ONNX Runtime fuses more nodes.
    whole = ours.run(inputs, mask=masks)
    for name, y in whole.items():
        require_close(y, expected.get(name, found[ours.layers[-1]]), f"{name}, alone,")
    ours.to_onnx(path.with_suffix(".onnx"), like=inputs, masks=list(masks))
    onnx.checker.check_model(path.with_suffix(".onnx"), full_check=True)
    axes = {one.time_axis for one in read.inputs.values()}
    if not read.stream_obstacle() and len(axes) == 1 and None not in axes and not masks:
        stream, (axis,) = ours.stream(), axes
        parts = [{k: np.split(x, [2], axis)[i] for k, x in inputs.items()} for i in (0, 1)]
        results = [stream(part) for part in parts]
        for name, y in whole.items():
            pieces = [one[name] if isinstance(one, dict) else one for one in results]
            require_close(
                np.concatenate(pieces, 1 if pieces[0].shape[1] != pieces[1].shape[1] else 2),
                y,
                "the stream",
            )
        names.append("stream")
    for step in (step for vertex in read.vertices for step in vertex.steps):
        names += re.findall(r"\w+", f"{step.type} {(step.activation_name or '').split('(')[0]}")
    return [*names, drawing.type, *["mask"] * bool(masks), *["last"] * drawing.was_last]


def main(version, first, count, folder):
    jars = obtain([OLD_DL4J]) if version == "0.9.1" else []
    nd4j = nd4jops.jvm.connect(version, "jpype", classpath=jars)
    for seed in range(int(first), int(first) + int(count)):
        try:
            outcome = {"agreed": compare(nd4j, seed, Path(folder, f"{version}-{seed}.zip"))}
        except Declined as error:
            outcome = {"declined": str(error)[:400]}
        except (AssertionError, nd4jops.Nd4jOpsError) as error:
            outcome = {"failed": str(error)}
        print(json.dumps({"seed": seed} | outcome), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
