"""What a new user does, on an install with the `onnx` extra and pytest. It is for other systems.

python tests/installed.py [STEP ...]    each in a process and a folder of its own
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import nd4jops
from nd4jops._jvm import jars
from nd4jops._nd4j.versions import MODERN

ROOT = Path(__file__).absolute().parents[1]
FLOWERS = "examples/team/flowers"
HAS_OLD_VERSIONS = jars.native_bundle("0.9.1") is not None


def readme():
    sys.path.append(str(ROOT))  # Last, so that the install is what runs.
    from tests.test_manual import examples_in, run_examples

    run_examples(examples_in(ROOT / "README.md"), "README.md")


def files():
    x = np.arange(6.0).reshape(2, 3) / 4
    for suffix in ".npy", ".npz", ".bin", ".txt", ".csv", ".tsv":
        for value in -x, x:
            nd4jops.save(path := f"größe 日本{suffix}", value)
        loaded = nd4jops.load(path)
        assert np.array_equal(loaded["arr_0"] if isinstance(loaded, dict) else loaded, x), suffix
    Path("t.csv").write_bytes("\ufeffdüne;b\r\n1,5;2\r\n3,5;4\r\n".encode())
    assert nd4jops.load("t.csv", columns=["düne", "b"]).tolist() == [[1.5, 2], [3.5, 4]]

    nd4jops.save("x.npy", x)
    mapped = nd4jops.load("x.npy", mmap=True)
    if os.name == "nt":
        with pytest.raises(PermissionError, match="open, mapped"):
            nd4jops.save("x.npy", -x)
    assert np.array_equal(mapped, x)
    del mapped
    shell("convert", "x.npy", "x.npy")
    shell("run", "cumsum", "x.npy", "--axis", "1", "-o", "sums.npy")
    assert np.array_equal(nd4jops.load("sums.npy"), x.cumsum(1))
    assert not [*Path().glob(".*.partial")]


def large_results():
    x = np.arange(1 << 20)
    for step in range(5):  # Each takes the memory of one before it.
        assert np.array_equal(nd4jops.cumsum(x + step), np.cumsum(x + step))


def network_with_no_jvm():
    sizes = nd4jops.load(f"{FLOWERS}.csv")
    labels = nd4jops.argmax(nd4jops.load_model(f"{FLOWERS}.zip")(np.log1p(sizes)), axis=1)
    assert np.mean(labels == np.arange(len(sizes)) % 3) > 0.9
    assert not {"jpype", "py4j"} & set(sys.modules)


def on_the_jvm(transport, version):
    nd4j = nd4jops.jvm.connect(version, transport=transport)
    x = np.random.default_rng(0).random((300, 700))
    assert np.array_equal(nd4jops.argmax(x, 1, backend=nd4j), x.argmax(1))
    # Loading an old version's DLL must leave denormals alone, in Java and in NumPy.
    assert nd4j.java_class("java.lang.Math").sqrt(5e-324) > 0
    assert keeps_denormals()


def keeps_denormals():
    return (np.ones(1, np.int64).view(np.float64) * 2).view(np.int64)[0] == 2


def jpype():
    on_the_jvm("jpype", "0.9.1" if HAS_OLD_VERSIONS else None)


def a_users_jpype():
    import jpype

    jpype.startJVM("-Xss8m")
    on_the_jvm("jpype", "0.9.1" if HAS_OLD_VERSIONS else None)


def a_users_nd4j():
    import jpype

    version = "0.9.1" if HAS_OLD_VERSIONS else MODERN
    files = jars.fetch(version, jars.require_native_bundle(version))
    jpype.startJVM("-Xss8m", "-Ddtype=double", classpath=[*map(str, files)])
    jpype.JClass("org.nd4j.linalg.factory.Nd4j").getExecutioner()
    assert keeps_denormals() == (os.name != "nt")
    on_the_jvm("jpype", version)


def py4j():
    for version in [None, *["0.7.2"] * HAS_OLD_VERSIONS]:
        on_the_jvm("py4j", version)


def maven_project():
    sources = Path("R&D", "src", "main", "java")
    sources.mkdir(parents=True)
    shutil.copy("examples/team/Features.java", sources)
    Path("R&D", "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>y</artifactId>"
        "<version>1</version><dependencies><dependency><groupId>org.nd4j</groupId>"
        "<artifactId>nd4j-api</artifactId><version>1.0.0-M2.1</version></dependency>"
        "</dependencies></project>"
    )
    prepare = nd4jops.jvm.connect(project="R&D", transport="py4j").function("Features", "prepare")
    assert np.allclose(prepare(np.arange(4.0)), np.log1p(np.arange(4.0)))


def shell(*arguments):
    subprocess.run([sys.executable, "-m", "nd4jops", *arguments], check=True)


STEPS = [readme, files, large_results, network_with_no_jvm]
STEPS += [jpype, a_users_jpype, a_users_nd4j, py4j, maven_project]


def main(names):
    failed = []
    for name in names or [step.__name__ for step in STEPS]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for needed in "java/examples", "examples":
                shutil.copytree(ROOT / needed, Path(folder, needed))
            code = f"import runpy; runpy.run_path({os.path.abspath(__file__)!r})[{name!r}]()"
            status = subprocess.run([sys.executable, "-c", code], cwd=folder).returncode
        print(f"{name}: {'FAILED' if status else 'ok'}", flush=True)
        failed += [name] * bool(status)
    sys.exit(f"These failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
