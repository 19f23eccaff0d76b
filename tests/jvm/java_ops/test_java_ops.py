"""Index ops written in Java."""

import functools
import math
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal

from nd4jops import Conditions, Nd4jOpsError, index_reduce
from nd4jops._backends.base import Reduction
from nd4jops._backends.jvm import load_op
from nd4jops._errors import CompileError, FileFormatError, JvmCrashError, JvmError
from nd4jops._jvm.java_ops import op_sources
from nd4jops._jvm.users_jars import UsersJars
from nd4jops._slices import Split
from tests.recordings import UPDATE_CALLS, numbers

OPS = Path(__file__).parents[1] / "Ops.java"
IMAX = "import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;\n"
RULES = {
    "LastMax": lambda best, x: x >= best,
    "ByMargin": lambda best, x: x > best + 0.125,
    "WrongMerge": lambda best, x: x >= best,
    "Gap": lambda best, gap: gap > best,
}


@functools.cache
def op(name, *arguments):
    return load_op(OPS, *arguments, class_name=name)


def loop(beats, values):
    best, index = 0.0, -1
    for i, value in enumerate(values):
        if index < 0 or beats(best, value):
            best, index = value, i
    return best, index


@given(st.data(), st.sampled_from(sorted(RULES)), st.integers(1, 4), st.integers(1, 9))
def test_any_split_gives_the_loops_answer(data, name, threads, chunk_size):
    shape = data.draw(array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=6))
    elements = st.sampled_from([-math.inf, -1, 0, 0.1, 0.2, 0.3, 1, math.inf, math.nan])
    x, y = (data.draw(arrays(float, shape[::-1], elements=elements)).T for _ in range(2))
    axes = tuple(axis for axis in range(x.ndim) if data.draw(st.booleans()))
    request = Reduction(
        op=op(name),
        x=x,
        y=y if name == "Gap" else None,
        axes=axes,
        split=Split(threads, chunk_size),
    )
    value, index = op(name).backend.reduce(request)
    with np.errstate(invalid="ignore"):
        seen = np.moveaxis(abs(x - y) if name == "Gap" else x, axes, range(-len(axes), 0))
    assert index.shape == seen.shape[: x.ndim - len(axes)]
    for kept in np.ndindex(index.shape):
        assert_array_equal((value[kept], index[kept]), loop(RULES[name], np.ravel(seen[kept])))


def test_a_long_slice_on_several_threads(in_process):
    last_max = in_process.load_op(OPS, class_name="Ops.LastMax")
    x = np.random.default_rng(0).integers(0, 10**5, 10**6)
    result = index_reduce(last_max, x, threads=3)
    assert (result.value, result.index) == (x.max(), np.flatnonzero(x == x.max())[-1])
    assert index_reduce(last_max, np.arange(3e5), backend="jvm").index == 3e5 - 1


def merged(name, x, y=None, *, chunk_size):
    return op(name).instance.reduce(np.asarray(x), y, 1, chunk_size=chunk_size, merges=True)


def test_the_forced_split_shows_what_depends_on_it():
    x = [0, 0.1, 0.1, 0.2]
    assert index_reduce(op("ByMargin"), x).index == 3
    assert merged("ByMargin", x, chunk_size=2)[1] == 0
    assert (
        merged("LastMax", x, chunk_size=1)[1],
        merged("WrongMerge", x, chunk_size=1)[1],
    ) == (3, 0)
    assert merged("Gap", [1, 5, 2, 0], np.array([1, 1, 6, 1]), chunk_size=1) == (4, 1)
    assert merged("LastMax", [1, 0, np.nan, 5], chunk_size=2) == (5, 3)


def test_the_constructor_gets_each_slice():
    x = np.array([[0.0, 4, 11], [10, 0, 19], [7, 7, 7]])
    assert index_reduce(op("NearestTheMean"), x, axis=1).index.tolist() == [1, 0, 0]


@pytest.mark.parametrize("mark", [2.0, 42.0], ids=["seen at once", "seen only on the data"])
def test_an_op_that_changes_its_fields_gets_a_plain_loop_for_each_slice(mark):
    x = np.zeros((3, 200_000))
    x[:, [5, 70_000, 150_000]] = mark
    assert index_reduce(op("SecondOf", mark), x, axis=1, threads=2).index.tolist() == [70_000] * 3
    rows = [[mark, 0, mark], [mark, mark, 0], [0, 0, mark]]
    assert index_reduce(op("SecondOf", mark), rows, axis=1).index.tolist() == [2, 1, -1]


@pytest.mark.parametrize("rows", [1, 16])
def test_threads_do_not_share_an_op_with_static_state(rows):
    x = np.zeros((rows, 200_000))
    x[:, [0, -1]], x[:, [5, 70_000, 150_000]] = 9, 1
    assert index_reduce(op("SecondOne"), x, axis=1, threads=2).index.tolist() == [70_000] * rows


def test_constructor_arguments():
    assert op("ByMargin").instance.fields == {"SCALE": 1, "margin": 0.125}
    assert op("ByMargin", 2).instance.fields["margin"] == 2
    assert op("ByMargin").op_class.constructors == ((("margin", "double"),), ())
    assert 0.125 in op("ByMargin").op_class.constants
    arguments = 1, 0.5, True, "RIGHT", (0, 0.25), Conditions.greaterThan(4)
    assert op("Configured", *arguments).instance.fields == {"total": 1111.75}
    for wrong in [("a",), (1, 2), (1j,)]:
        with pytest.raises(TypeError, match=r"\(double margin\)|cannot pass"):
            op("ByMargin", *wrong)
    with pytest.raises(ValueError, match="without its eps"):
        op("Configured", *arguments[:-1], Conditions.epsEquals(4, 0.5))
    with pytest.raises(TypeError, match="no constructor"):
        op("Configured", 2**40, *arguments[1:])


def test_forms():
    assert (op("Gap").instance.is_pairwise, op("Gap").instance.forms) == (True, {"pairwise"})
    assert (op("LastMax").instance.is_pairwise, op("LastMax").instance.forms) == (
        False,
        {"single", "pairwise"},
    )
    with pytest.raises(TypeError, match="pass y too"):
        index_reduce(op("Gap"), [1.0])


@pytest.mark.parametrize("version", ["0.7.2", "0.9.1"])
def test_calls_match_the_recordings(version):
    groups = {}
    for call in UPDATE_CALLS:
        is_method = call["method"] in ("update", "op", "combineSubResults", "zeroPair", "opNum")
        if call["version"] == version and call["op"].startswith("I") and is_method:
            groups.setdefault((call["op"], call["method"], call["signature"]), []).append(call)
    assert len(groups) > 10
    for (name, method, signature), calls in groups.items():
        columns = [
            np.array(c) for c in zip(*(numbers(call["args"]) for call in calls), strict=True)
        ]
        for position, kind in enumerate(signature.split(",")):
            if kind == "complex":
                columns[position] = columns[position].astype(float).view(complex)[:, 0]
        results, errors = load_op(None, class_name=name, version=version).instance.call(
            method, signature, columns
        )
        if results.dtype == complex:
            results = np.stack([results.real, results.imag], 1)
        assert errors == {}
        expected = np.array([numbers(call["result"]) for call in calls], float)
        if "float" in signature and method == "op":
            expected = expected.astype(np.float32)
        assert_array_equal(results, expected, f"{name}.{method}")


def test_a_failed_call_is_reported_by_row():
    results, errors = op("Faulty").instance.call(
        "update", "double,int,double,int", [0, 0, [0, 2, 1], 7]
    )
    assert results.tolist() == [7, 0, 99]
    assert list(errors) == [1]


def test_a_faulty_op_is_one_error_and_the_next_call_works():
    line = (
        OPS.read_text()
        .splitlines()
        .index('                throw new IllegalStateException("two");')
    )
    with pytest.raises(ValueError, match="index_reduce: update returned 99, which is neither"):
        index_reduce(op("Faulty"), [0.0, 1])
    with pytest.raises(JvmError, match=rf"IllegalStateException: two \(Ops.java:{line + 1}\)"):
        index_reduce(op("Faulty"), np.append(np.zeros(2**18), 2), threads=2)
    with pytest.raises(JvmCrashError, match="exit status 3"):
        index_reduce(op("Faulty"), [3.0])
    assert index_reduce(op("Faulty"), [0.0, 0]).index == 1


def test_integers_that_a_double_cannot_hold_are_refused():
    with pytest.raises(ValueError, match="would round"):
        index_reduce(op("LastMax"), [2**53 + 1, 2**53])


def test_only_the_jvm_runs_it():
    with pytest.raises(Nd4jOpsError, match="cannot run"):
        index_reduce(op("LastMax"), [1.0], backend="native")
    with pytest.raises(Nd4jOpsError, match="complex"):
        index_reduce(op("LastMax"), [1j])


def test_the_version_is_told_from_the_imports_in_source_and_jar(tmp_path):
    for pair, version in [
        ("org.nd4j.linalg.primitives", "0.9.1"),
        ("org.apache.commons.math3.util", "0.7.2"),
    ]:
        source = tmp_path / "Seeded.java"
        source.write_text(
            f"package mine;\n{IMAX}import {pair}.Pair;\npublic class Seeded extends IMax {{"
            "public Pair<Double, Integer> zeroPair() { return new Pair<>(5.0, -1); } }"
        )
        (jar,) = op_sources.find_classes(source, None, None, UsersJars()).jars
        for loaded in (load_op(source), load_op(jar, class_name="mine.Seeded"), load_op(jar)):
            assert loaded.op_class.version == version
            assert index_reduce(loaded, [[1, 4], [9, 6]], axis=1).index.tolist() == [-1, 0]


def test_lombok_neighbours_and_old_encodings(tmp_path):
    (tmp_path / "Parent.java").write_bytes(
        b"\xef\xbb\xbf" + IMAX.encode() + b"public class Parent extends IMax { int k = 4; }\r\n"
    )
    (tmp_path / "Unrelated.java").write_text("this does not compile")
    (tmp_path / "Child.java").write_bytes(
        b"// caf\xe9, Unrelated\r\n@lombok.AllArgsConstructor\r\n"
        b"public class Child extends Parent { double limit; }"
    )
    assert load_op(tmp_path / "Child.java", 2.5).instance.fields == {"limit": 2.5, "k": 4}


def test_a_compile_error_shows_the_file_and_line(tmp_path, in_process):
    source = tmp_path / "Broken.java"
    source.write_text(IMAX + "public class Broken extends IMax {\n int n = ;\n}")
    with pytest.raises(CompileError, match=f"(?s)^load_op: .*{source}:3"):
        in_process.load_op(source)


def test_bad_files_are_refused(tmp_path):
    (tmp_path / "cut.jar").write_bytes(b"PK\x03\x04")
    with zipfile.ZipFile(tmp_path / "empty.jar", "w") as archive:
        archive.writestr("A.class", "junk")
    for path, name, error, words in [
        (tmp_path / "Missing.java", None, ValueError, "No such file"),
        (tmp_path / "op.py", None, ValueError, "neither"),
        (tmp_path / "cut.jar", None, FileFormatError, "not a sound jar"),
        (tmp_path / "empty.jar", None, ValueError, "no concrete class"),
        (OPS, None, ValueError, "several ops.*class_name"),
        (OPS, "Nope", ValueError, "has no class Nope"),
        (OPS, 3, TypeError, "class_name is 3"),
        (3, None, TypeError, "Pass the path"),
    ]:
        with pytest.raises(error, match=words):
            load_op(path, class_name=name)
