"""A team's own classes: the class path, `function`, and INDArrays in Python."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from typer.testing import CliRunner

import nd4jops
from nd4jops import Nd4jOpsError, jvm
from nd4jops._cli import app
from nd4jops._jvm import compiler, jars, users_jars
from nd4jops._nd4j.versions import LEGACY, MODERN
from tests.jvm.helpers import COPIED_LAYOUTS, LAYOUTS, collect, distinct, run

TEAM = Path(__file__).with_name("team")
SCORING = TEAM / "Scoring.java"


def built(folder, sources, *class_path):
    """A jar of these classes, each given by its name and text."""
    texts = {Path(f"{name}.java"): text for name, text in sources.items()}
    libraries = [*class_path, *jars.fetch(MODERN)]
    return Path(shutil.copy(compiler.compile_jar(texts, libraries), folder / f"{min(sources)}.jar"))


@pytest.mark.parametrize("layout", [*LAYOUTS.values(), *COPIED_LAYOUTS.values()])
def test_a_method_gets_a_copy_of_any_layout(nd4j, layout):
    x = layout(distinct())
    assert_array_equal(nd4j.function(SCORING, "score")(x, 0.5), layout(distinct()) * 0.5)
    assert_array_equal(x, layout(distinct()))


@pytest.mark.parametrize("size", [5, 1 << 20])
def test_java_may_keep_its_copy(nd4j, size):
    x, kept = np.ones(size), nd4j.function(SCORING, "kept")
    nd4j.function(SCORING, "keep")(x)
    x[:] = kept()[:] = 9
    del x
    collect(nd4j)
    assert_array_equal(kept(), np.ones(size))


def test_every_version_runs_methods(any_nd4j):
    for x in (np.float32([[1, 2], [3, 4]]), np.float64([[1, 2], [3, 4]]).T):
        wanted = 2 * x.astype("f4" if any_nd4j.version in LEGACY else x.dtype)
        assert_array_equal(any_nd4j.function(SCORING, "score")(x, 2), wanted, strict=True)


def test_old_versions_compute_as_under_plain_java(legacy):
    assert legacy.function(SCORING, "roundsUp")() is True
    assert legacy.function(SCORING, "same")({"k": [np.arange(2)]})["k"][0].tolist() == [[0, 1]]
    assert legacy.function(SCORING, "kind")(np.empty(0, "i8")) == "long[]"
    with pytest.raises(Nd4jOpsError, match="0 elements"):
        legacy.function(SCORING, "score")(np.empty(0), 2)


@pytest.mark.parametrize(("option", "dtype"), [("", "float32"), ("-Ddtype=double", "float64")])
def test_the_users_classes_get_the_float_type_of_their_options(
    option, dtype, tmp_path, monkeypatch
):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", option)
    jar = compiler.compile_jar({SCORING: SCORING.read_text()}, jars.fetch("0.7.2"))
    with jvm.connect("0.7.2", classpath=[jar]) as nd4j:
        assert nd4j.java_class("com.acme.Scoring").roundsUp() is (dtype == "float32")
        assert nd4j.function("com.acme.Scoring", "score")(np.ones(2, "f4"), 2).dtype == dtype
        # Their code may change it.
        types = nd4j.java_class("org.nd4j.linalg.api.buffer.util.DataTypeUtil")
        types.setDTypeForContext(types.getDtypeFromContext("double"))
        assert nd4j.function("com.acme.Scoring", "same")(np.array([0.1])).tolist() == [[0.1]]


@pytest.mark.parametrize(
    ("method", "x"),
    [
        ("grid", np.int32([[2**24 + 1, -2], [3, 4]]).T),
        ("grid", np.empty((2, 0), "i4")),
        ("wide", np.int64([2**62 + 1, -1])),
        ("table", np.float64([[0.1, np.nan, 1e300]])),
        ("flags", np.array([True, False])),
    ],
)
def test_javas_own_arrays_lose_nothing_on_any_version(any_nd4j, method, x):
    assert_array_equal(any_nd4j.function(SCORING, method)(x), x, strict=True)


def test_a_path_fills_a_file_wherever_python_has_moved(nd4j, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scan.png").write_bytes(b"abc")
    assert nd4j.function(SCORING, "size")(Path("scan.png")) == 3
    assert nd4j.function(SCORING, "size")("scan.png") == -1
    assert nd4j.function(SCORING, "exists")([Path("scan.png"), str(tmp_path)])
    assert nd4j.function(SCORING, "same")([Path("scan.png")]) == [str(tmp_path / "scan.png")]


def test_methods_that_are_not_public(nd4j):
    assert nd4j.function(SCORING, "secret")(2) == 6
    assert nd4j.function(SCORING, "unlisted")() == 1
    assert nd4j.function(SCORING, "width")(np.ones(1, "i2")) == "long"


def test_a_source_finds_the_other_packages_of_its_root(in_process, tmp_path):
    sources = {
        "a/b/Front": "package a.b; import a.c.Back; class Front { int f() { return Back.N; } }",
        "a/c/Back": "package a.c; public class Back { public static int N = 7; }",
    }
    for name, text in sources.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / f"{name}.java").write_text(text)
    assert in_process.function(tmp_path / "a/b/Front.java", "f")() == 7


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        ([1], "long"),
        ([np.int8(1)], "long"),
        ([1.0], "double"),
        ([True], "boolean"),
        (["a"], "String"),
        ([np.ones(2)], "INDArray"),
        ([pd.DataFrame({"a": [1.0], "b": [2]})], "INDArray"),
        ([pd.Series(["a", "b"])], "List"),
        ([[1, 2]], "List"),
        (["a", 1, 2], "varargs"),
        (["LOW"], "String"),
        ([Path("a")], "String"),
    ],
)
def test_the_overload_follows_from_the_arguments(nd4j, arguments, kind):
    assert nd4j.function(SCORING, "kind")(*arguments) == kind


def test_values_go_in_and_come_out(nd4j):
    def call(name, *arguments):
        return nd4j.function(SCORING, name)(*arguments)

    for value in (None, True, 2**62, -0.1, np.inf, "né\U0001f600", [1, ["a"]], {"k": [2.5]}):
        assert call("same", value) == value
    assert_array_equal(call("table", np.eye(2, 3, dtype="f4")), np.eye(2, 3), strict=True)
    assert_array_equal(call("counts", [3, -1]), np.int32([3, -1]), strict=True)
    assert_array_equal(call("score", [[1.0, 2.0]], 3), [[3, 6]])
    assert call("same", np.empty((0, 3))).shape == (0, 3)
    assert call("other", "LOW") == "HIGH"
    report = call("report", np.arange(3))
    assert (report["x"].tolist(), report["more"]) == ([0, 1, 2], [1, "a"])
    assert call("shift", np.zeros(2)).tolist() == [1, 1]


def test_elements_take_the_types_that_java_declares(nd4j):
    def call(name, *arguments):
        return nd4j.function(SCORING, name)(*arguments)

    assert call("hasThree", [1, 3], {3}, {3: 1}) == [True, True, 1.0]
    assert [call("width", np.ones(1, t)) for t in ("i4", "u8", "f2")] == ["long", "long", "double"]
    assert call("table", np.uint64([[2**63 + 2048]])).tolist() == [[2.0**63 + 2048]]
    assert call("counts", b"\x01\xff").tolist() == [1, -1]
    for huge in (1e300, np.array([1e300])):
        with pytest.raises(TypeError, match="cannot take"):
            call("narrow", huge)


def test_the_functions_of_a_source_share_its_classes(nd4j):
    nd4j.function(SCORING, "keep")(np.arange(3))
    assert nd4j.function(SCORING, "kept")().tolist() == [0, 1, 2]
    hidden = nd4j.java_class("java.util.Collections").nCopies(4, "a")
    assert nd4j.function(hidden, "size")() == 4


def test_java_objects_pass_through(nd4j):
    array = nd4j.to_java(np.ones(3))
    nd4j.function(SCORING, "score")(array, 4)
    assert nd4j.to_numpy(array).tolist() == [4, 4, 4]
    builder = nd4j.function("java.lang.StringBuilder", "append")("ab")
    assert nd4j.function(builder, "length")() == 2


@pytest.mark.parametrize(
    ("owner", "method", "arguments", "words"),
    [
        (SCORING, "divide", (1, 0), r"Scoring.divide threw at Scoring.java:\d+: Arithm.*by zero$"),
        (SCORING, "divide", (1.5, 2), r"cannot take \(Double, Long\). Pass \(int, int\)"),
        (SCORING, "divide", (2**40, 2), "cannot take"),
        (SCORING, "counts", (np.array([2**40]),), "cannot take"),
        (SCORING, "same", (2**64,), "does not fit a Java long"),
        (SCORING, "same", ("\udc80",), "not valid Unicode"),
        (SCORING, "same", (object(),), "object"),
        (SCORING, "scroe", (), "no method scroe. It has counts, "),
        ("com.acme.Absent", "f", (), "no class 'com.acme.Absent'.*classpath="),
        (TEAM / "Absent.java", "f", (), "cannot read .*Absent.java"),
        (Path("app.jar"), "f", (), "A jar goes in connect"),
    ],
)
def test_errors_name_their_cause(nd4j, owner, method, arguments, words):
    with pytest.raises(Nd4jOpsError, match=words):
        nd4j.function(owner, method)(*arguments)


def test_an_edited_source_is_compiled_again(nd4j, tmp_path):
    for number in (1, 2):
        source = f"public class Edited {{ public static int f() {{ return {number}; }} }}"
        (tmp_path / "Edited.java").write_text(source)
        assert nd4j.function(tmp_path / "Edited.java", "f")() == number


@pytest.fixture(scope="module")
def team_folder(tmp_path_factory):
    """lib/ has two jars, of which Front needs the other. classes/ has a custom layer."""
    folder = tmp_path_factory.mktemp("team")
    (lib := folder / "lib").mkdir()
    back = built(lib, {"Back": "public class Back { public static int f() { return 7; } }"})
    front = "public class Front { public static int f() { return Back.f(); } }"
    built(lib, {"Front": front, "Scoring": SCORING.read_text()}, back)
    layer = {"Doubling": (TEAM / "Doubling.java").read_text()}
    with zipfile.ZipFile(built(folder, layer, *compiler.dl4j_jars(MODERN))) as jar:
        jar.extractall(folder / "classes")
    return folder


@pytest.mark.parametrize("how", ["'py4j'", "'jpype'", "jvm.connect().transport"])
def test_jars_and_folders_on_the_class_path(team_folder, tmp_path, how):
    script = f"""
    import os, numpy as np
    from nd4jops import jvm
    os.chdir({str(team_folder)!r})
    path = {str(tmp_path / "model.zip")!r}
    nd4j = jvm.connect(transport={how}, classpath=["lib/*", "classes"])
    print(nd4j.function("Front", "f")())
    print(nd4j.function(nd4j.java_class("com.acme.Scoring")(5.0), "shift")(np.zeros(1)))
    nd4j.function("com.acme.Doubling", "save")(path)
    results = nd4j.load_model(path).run({{"input": np.ones((1, 4))}}, ["layer0", "output"])
    print(np.array_equal(2 * results["layer0"], results["output"]))
    """
    assert run(script).split("\n") == ["7", "[5.]", "True", ""]


def test_a_class_that_is_missing_or_cannot_be_replaced(team_folder, tmp_path):
    nd4j = jvm.connect(classpath=team_folder / "lib" / "Front.jar")
    with pytest.raises(Nd4jOpsError, match=r"Front\.f needs the class Back\. Add its jar"):
        nd4j.function("Front", "f")()
    newer = built(tmp_path, {"Front": "public class Front {}"})
    with pytest.raises(Nd4jOpsError, match=r'another build of Front\.class.*transport="py4j"'):
        jvm.connect(classpath=[newer])


def test_a_resource_is_not_hidden_by_that_of_an_earlier_connection(tmp_path):
    for name, text in {"first": "1", "alike": "1", "other": "2"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "threshold.txt").write_text(text)
    jvm.connect(classpath=tmp_path / "first")
    jvm.connect(classpath=tmp_path / "alike")
    with pytest.raises(Nd4jOpsError, match=r'another build of threshold\.txt.*transport="py4j"'):
        jvm.connect(classpath=tmp_path / "other")


def api_jar(version):
    return next(path for path in jars.fetch(version) if path.name.startswith("nd4j-api"))


def test_the_version_is_that_of_the_users_jars():
    with jvm.connect(classpath=jars.fetch("0.9.1")) as nd4j:
        assert nd4j.version == "0.9.1"
    with pytest.raises(Nd4jOpsError, match=r"is for ND4J 0\.9\.1, but 0\.7\.2 was asked for"):
        jvm.connect("0.7.2", classpath=[api_jar("0.9.1")])
    with pytest.raises(Nd4jOpsError, match=r"has ND4J 0\.9\.1 .* and 0\.7\.2"):
        jvm.connect(classpath=[api_jar("0.9.1"), api_jar("0.7.2")])


def test_a_manifest_may_name_its_own_folder_and_what_is_no_jar(tmp_path):
    (tmp_path / "notes.txt").write_text("no jar")
    (tmp_path / "more").mkdir()
    shutil.copy(api_jar("0.9.1"), tmp_path / "more")
    with zipfile.ZipFile(tmp_path / "app.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Class-Path: . ./ .. notes.txt more/\r\n")
    found = users_jars.gather([tmp_path, tmp_path / "*"], ())
    assert found.paths == [tmp_path, tmp_path / "app.jar", tmp_path / "more"]


def test_what_a_jar_hides(tmp_path):
    def version_of(entry, content=""):
        with zipfile.ZipFile(tmp_path / "app.jar", "w") as jar:
            jar.writestr(entry, content)
        return users_jars.gather(tmp_path / "app.jar", ()).choose_version(None)

    shutil.copy(api_jar("0.9.1"), tmp_path / "our api.jar")
    assert (
        version_of("META-INF/MANIFEST.MF", "Class-Path: gone.jar our%20\r\n api.jar\r\n") == "0.9.1"
    )
    with pytest.raises(Nd4jOpsError, match="no stated version"):
        version_of("org/nd4j/linalg/factory/Nd4j.class")
    with pytest.raises(Nd4jOpsError, match="Spring Boot"):
        version_of("BOOT-INF/classes/App.class")


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("absent.jar", "cannot read .*absent.jar"),
        ("lib", r'holds jars.*lib/\*"'),
        ("classes/*", "matches no jar"),
        ("classes/com/acme/Doubling.class", "not a sound jar"),
    ],
)
def test_a_bad_class_path(team_folder, entry, words):
    with pytest.raises(Nd4jOpsError, match=words):
        users_jars.gather([team_folder / entry], ())


def test_numpy_and_our_functions_read_an_indarray(nd4j):
    array = nd4j.to_java(np.float32([[1, 9, 3], [8, 0, 2]])).add(1.0).transpose()
    x = np.float32([[2, 9], [10, 1], [4, 3]])
    assert_array_equal(np.asarray(array), x, strict=True)
    assert repr(array.getRow(1)) == "<INDArray float32 (2,) [10.,  1.]>"
    assert nd4jops.argmax(array) == nd4jops.argmax(array, backend=nd4j) == 2
    assert_array_equal(nd4jops.cumsum(array, 0), x.cumsum(0))
    assert_allclose(nd4jops.scan(lambda a, b: a + b, array), x.cumsum(0))
    assert nd4jops.index_reduce(nd4jops.IMin(), array).index == 3
    assert nd4jops.Nd4j.getExecutioner().exec(nd4jops.IMax(array), 0).tolist() == [1, 0]
    assert np.std(array) == x.std()
    assert_array_equal(np.sum(array, axis=0), x.sum(0))
    assert np.vstack([array, x]).shape == (6, 2)
    np.array(array)[...] = 0
    assert array.getDouble(0, 0) == 2


def test_a_python_int_chooses_an_overload(nd4j):
    array = nd4j.Nd4j.zeros(6).addi(2.0)
    assert array.getDouble(0) == 2
    assert np.shape(np.asarray(array.reshape(3, 2))) == (3, 2)
    assert np.asarray(nd4j.Nd4j.ones([2, 1])).tolist() == [[1], [1]]


def test_a_java_op_sees_the_class_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = (Path(__file__).parents[2] / "java" / "examples" / "LastMax.java").read_text()
    assert "x >= accum" in source
    Path("LastMax.java").write_text(source.replace("x >= accum", "x >= accum && x < Cap.MOST"))
    np.save("x.npy", [1.0, 7, 3, 9])
    for most, index in ((8, "1"), (5, "2")):  # Java copies the constant into the op.
        text = f"public class Cap {{ public static final int MOST = {most}; }}"
        shutil.copy(compiler.compile_jar({Path("Cap.java"): text}, []), "cap.jar")
        arguments = ["run", "LastMax.java", "x.npy", "--classpath", "cap.jar"]
        assert CliRunner().invoke(app, arguments).stdout.strip() == index
    refused = CliRunner().invoke(app, ["run", "argmax", "x.npy", "--classpath", "cap.jar"])
    assert "are for a Java op" in refused.stderr
