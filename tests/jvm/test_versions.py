"""What docs/nd4j-versions.md says of each version. `.ci/installs versions` tries them all."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from py4j.java_gateway import GatewayParameters, JavaGateway, launch_gateway

import nd4jops
from nd4jops import Nd4jOpsError, jvm
from nd4jops._java import runtime
from nd4jops._jvm import jars
from nd4jops._nd4j.versions import LEGACY, VERSIONS, release

BETA7 = "1.0.0-beta7"
TRIED = VERSIONS if os.environ.get("EVERY_ND4J") else (BETA7, "1.0.0-M1.1")
X = np.array([[3.0, -9, 4], [8, 1, -5]])
W = np.arange(6.0).reshape(3, 2)

pytestmark = pytest.mark.filterwarnings("ignore::nd4jops.Nd4jOpsWarning")


@pytest.fixture(scope="module", params=TRIED)
def other(request):
    with jvm.connect(request.param, "py4j") as connection:
        yield connection


def test_the_version_asked_for_is_the_one_that_runs(other):
    jar = other.Nd4j.eye(1).getClass().getProtectionDomain().getCodeSource().getLocation()
    assert str(jar.getPath()).endswith(f"-{other.version}.jar")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_the_back_end(other, dtype, axis):
    for op in (nd4jops.argmax, nd4jops.argmin, nd4jops.argamax, nd4jops.cumsum):
        x = X.astype(dtype)
        assert_array_equal(op(x, axis, backend=other), op(x, axis, backend="reference"))


def test_a_fault_is_named_only_on_the_version_that_has_it(other):
    if other.version == "0.7.2":
        pytest.skip("it has no conditions")
    op = nd4jops.FirstIndex(None, nd4jops.Conditions.epsEquals(1))
    report = nd4jops.crosscheck(op, [1.000001], against=other)
    names = [fault.name for fault in report.known_faults]
    assert not report.unexplained and names == ["exact-eps-equals"] * (other.version == "0.8.0")


def test_arrays_and_classes(other):
    transforms = other.java_class("org.nd4j.linalg.ops.transforms.Transforms")
    assert_array_equal(other.to_numpy(transforms.abs(other.to_java(X))), abs(X))
    assert_array_equal(other.to_numpy(other.to_java(X).mmul(other.to_java(W))), X @ W)


def test_it_reads_what_is_saved_for_it(other, tmp_path):
    nd4jops.save(tmp_path / "x.bin", X, nd4j_version=other.version)
    array = other.Nd4j.readBinary(other.java_class("java.io.File")(str(tmp_path / "x.bin")))
    assert_array_equal(other.to_numpy(array), X)
    other.Nd4j.saveBinary(array, other.java_class("java.io.File")(str(tmp_path / "y.bin")))
    assert_array_equal(nd4jops.load(tmp_path / "y.bin"), X)


def test_ops_by_name(other):
    if other.version in LEGACY:
        with pytest.raises(Nd4jOpsError, match="has no ops by name"):
            other.ops()
        return
    assert [part.tolist() for part in other.exec_op("top_k", X, iargs=[1])] == [
        [[4], [8]],
        [[2], [0]],
    ]
    (product,) = other.exec_op("matmul", X, W, as_java=True)
    assert_array_equal(other.exec_op("add", product, product)[0], 2 * X @ W)


def test_a_samediff_graph(other, tmp_path):
    path = tmp_path / "graph.fb"
    if not release(other.version).has_models:
        with pytest.raises(Nd4jOpsError, match=f"Connect to {BETA7} or later"):
            other.load_model(path)
        return
    graph = other.java_class("org.nd4j.autodiff.samediff.SameDiff").create()
    double = other.java_class("org.nd4j.linalg.api.buffer.DataType").DOUBLE
    graph.placeHolder("x", double, -1, 3).mmul("y", graph.var("w", other.to_java(W)))
    graph.save(other.java_class("java.io.File")(str(path)), False)
    assert_array_equal(other.load_model(path).run({"x": X})["y"], X @ W)


def save_network(nd4j, path):
    """Returns the network, which is saved with a normalizer."""
    conf = "org.deeplearning4j.nn.conf."
    layer = nd4j.java_class(conf + "layers.OutputLayer.Builder")().nIn(3).nOut(2).build()
    settings = nd4j.java_class(conf + "NeuralNetConfiguration.Builder")().list().layer(0, layer)
    network = nd4j.java_class("org.deeplearning4j.nn.multilayer.MultiLayerNetwork")(
        settings.build()
    )
    network.init()
    scaler = nd4j.java_class("org.nd4j.linalg.dataset.api.preprocessor.ImagePreProcessingScaler")()
    serializer = nd4j.java_class("org.deeplearning4j.util.ModelSerializer")
    file = nd4j.java_class("java.io.File")(str(path))
    serializer.writeModel(network, file, False, scaler)
    assert serializer.restoreNormalizerFromFile(file).equals(scaler)
    return network


def test_its_own_dl4j(other, tmp_path):
    if jars.dl4j_bundle(other.version) is None:
        pytest.skip("no DL4J is pinned for this version")
    network = save_network(other, tmp_path / "net.zip")
    jar = network.getClass().getProtectionDomain().getCodeSource().getLocation()
    assert str(jar.getPath()).endswith(f"deeplearning4j-nn-{other.version}.jar")
    if release(other.version).has_models:
        x = X.astype(np.float32)
        found = other.load_model(tmp_path / "net.zip", normalizer=False).run({"input": x})["output"]
        assert_allclose(found, other.to_numpy(network.output(other.to_java(x))), rtol=1e-6)


def test_the_default_version_saves_a_network_with_its_normalizer(tmp_path):
    with jvm.connect() as nd4j:
        assert save_network(nd4j, tmp_path / "net.zip").numParams() == 8


def test_it_runs_in_this_process_too(other):
    script = (
        f"import numpy as np, nd4jops; nd4j = nd4jops.jvm.connect({other.version!r}, 'jpype')\n"
        "x = np.arange(6.0).reshape(2, 3); nd4j.to_java(x[:, 1:]).muli(-1.0)\n"
        "print(nd4jops.argmin(x, 1, backend=nd4j), nd4jops.cumsum(x, backend=nd4j)[-1])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "[2 2] -9.0\n"), done.stderr


def test_a_gateways_own_nd4j_is_told_from_its_neighbours():
    files = jars.fetch(BETA7, jars.require_native_bundle(BETA7))
    port, process = launch_gateway(
        classpath=os.pathsep.join(map(str, files)),
        java_path=runtime.find_java().executable,
        die_on_exit=True,
        return_proc=True,
    )
    gateway = JavaGateway(gateway_parameters=GatewayParameters(port=port))
    try:
        with pytest.raises(RuntimeError, match=f"has ND4J {BETA7}, and one JVM cannot hold two"):
            jvm.connect("1.0.0-beta6", gateway=gateway)
        with jvm.connect(BETA7, gateway=gateway) as nd4j:
            assert nd4jops.argamin([-3.0, 7, 1], backend=nd4j) == 2
    finally:
        gateway.shutdown()
        process.kill()
        process.wait()


def test_the_docs_and_the_pinned_jars_have_every_version():
    page = (Path(__file__).parents[2] / "docs" / "nd4j-versions.md").read_text()
    for version in VERSIONS:
        assert f"\n| {version} |" in page
        assert f"nd4j-api-{version}.jar" in [jar.name for jar in jars.bundles()[version]]


def test_a_file_of_beta2_with_a_long_count_after_an_old_mode(tmp_path):
    """As beta2 wrote it, having read the array from a file of 0.9.1's kind."""
    shape = np.array([2, 2, 3, 3, 1, 0, 1, 99], ">i8").tobytes()
    head = b"\0\x0aLONG_SHAPE" + (8).to_bytes(8) + b"\0\x04LONG" + shape
    data = b"\0\x07JAVACPP" + (6).to_bytes(8) + b"\0\x06DOUBLE" + X.astype(">f8").tobytes()
    (tmp_path / "x.bin").write_bytes(head + data)
    assert_array_equal(nd4jops.load(tmp_path / "x.bin"), X)
