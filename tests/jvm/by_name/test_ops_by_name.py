"""exec_op, and reaching Java's classes."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nd4jops import Nd4jOpsError, jvm
from nd4jops._jvm.by_name import op_checks

X = np.array([[3.0, 9, 4], [8, 1, 5]])


def test_all_ops_are_listed(nd4j):
    names = nd4j.ops()
    assert len(names) == 652
    assert names == sorted(names)


def test_an_op_with_several_outputs(nd4j):
    values, indices = nd4j.exec_op("top_k", X, iargs=[2], bargs=[True])
    assert (values.tolist(), indices.tolist()) == ([[9, 4], [8, 5]], [[1, 2], [0, 2]])


@pytest.mark.parametrize("name", ["scatter_update", "scatterupdate"])
@pytest.mark.parametrize("in_java", [False, True])
def test_an_op_that_updates_its_input_returns_the_updated_copy(nd4j, name, in_java):
    table = nd4j.to_java(X.copy()) if in_java else X.copy()
    # Add, along one dimension, which is 1, to one row, which is 1.
    (updated,) = nd4j.exec_op(name, table, np.ones((1, 3)), iargs=[0, 1, 1, 1, 1], as_java=in_java)
    assert_array_equal(np.asarray(updated), X + np.array([[0], [1]]))
    assert_array_equal(np.asarray(table), X)


@pytest.mark.parametrize("kind", ["threshold", "bitmap"])
def test_an_encoded_update_and_its_residual_add_up(nd4j, kind):
    x = np.float32([1, 0.25, -2, 0] * 4)
    residual, encoded, *_ = nd4j.exec_op(f"encode_{kind}", x, iargs=[16], targs=[1])
    assert residual.tolist() == [0, 0.25, -1, 0] * 4
    assert_array_equal(nd4j.exec_op(f"decode_{kind}", residual, encoded)[0], x)
    assert (x[0], residual[0]) == (1, 0)


@pytest.mark.parametrize("name", ["skipgram", "cbow"])
def test_an_op_that_could_have_no_effect_is_refused(in_process, name):
    with pytest.raises(Nd4jOpsError, match="only updates several of its inputs") as caught:
        in_process.exec_op(name, X)
    suggested = re.search(r"ND4J's (\w+)", str(caught.value))[1]
    assert in_process.java_class(f"org.nd4j.linalg.api.ops.impl.nlp.{suggested}")().opName() == name


@pytest.mark.parametrize("size", [1, 128, 129])
def test_a_result_is_the_callers_own_at_any_size(nd4j, size):
    x = np.arange(size) / 3
    results = [nd4j.exec_op("identity", x)[0] for _ in range(2)]
    results[0] += 1
    assert_array_equal(results, [x + 1, x], strict=True)
    assert results[0].flags.aligned


def test_each_kind_of_argument(nd4j):
    assert_array_equal(nd4j.exec_op("clipbyvalue", X, targs=[4, np.inf])[0], X.clip(4))
    (sums,) = nd4j.exec_op("reduce_sum", X, iargs=np.array([1]), bargs=[True])
    assert sums.tolist() == [[16], [14]]
    assert nd4j.exec_op("range", iargs=[-1, 5, 2])[0].tolist() == [-1, 1, 3]


def test_a_result_far_larger_than_its_input(nd4j):
    assert_array_equal(nd4j.exec_op("tile", X, iargs=[3000, 400])[0], np.tile(X, (3000, 400)))


def test_a_chain_stays_in_java(nd4j):
    (product,) = nd4j.exec_op("matmul", X, X.T, as_java=True)
    (total,) = nd4j.exec_op("add", product, np.ones(2), as_java=True)
    assert total.rank() == 2
    assert_array_equal(nd4j.exec_op("transpose", total)[0], (X @ X.T + 1).T)
    assert_array_equal(nd4j.to_numpy(product), X @ X.T)


@pytest.mark.parametrize("as_java", [False, True])
@pytest.mark.parametrize(("name", "iargs"), [("identity", []), ("reshape", [-99, 6])])
def test_a_result_does_not_depend_on_its_input_living(nd4j, name, iargs, as_java):
    x = X.copy()
    (result,) = nd4j.exec_op(name, x, iargs=iargs, as_java=as_java)
    x[...] = 0
    nd4j.exec_op("identity", x)
    assert_array_equal(np.ravel(nd4j.to_numpy(result) if as_java else result), X.ravel())


def test_a_near_name_is_suggested(nd4j):
    with pytest.raises(ValueError, match=r"exec_op: .*Did you mean 'top_k'"):
        nd4j.exec_op("topk", X)


@pytest.mark.parametrize(
    ("name", "inputs", "options", "words"),
    [
        ("gather", [X, [10**9]], {}, "indices from 0 to 1"),
        ("gather", [X], {"iargs": [1, -1]}, "indices from 0 to 2"),
        ("floordiv", [[1], [0]], {}, "division by zero"),
        ("mod", [[-(2**63)], [-1]], {}, "division by zero"),
        ("argmax", [X[:0]], {}, "empty slice"),
        ("argmax", [X], {"iargs": [1, -1]}, "repeat"),
        ("cumsum", [X], {"iargs": [0, 0, 2]}, "axis 2 is out of bounds"),
        ("permute", [X], {"iargs": [0, 7]}, "axis 7 is out of bounds"),
        ("top_k", [X], {"iargs": [1.5]}, "list of integers"),
        ("top_k", [X], {"iargs": [[1], 2]}, "list of integers"),
        ("top_k", [X], {"iargs": 2}, "list of integers"),
        ("top_k", [X], {"iargs": [2**70]}, "64 bits"),
        ("add", [X, ["a"]], {}, r"inputs\[1\]"),
        ("add", [X], {}, "add failed on inputs"),
        ("add", [], {}, "add failed on inputs"),
        ("matmul", [X, X], {}, r"matmul failed on inputs \(float64\[2, 3\], float64\[2, 3\]\)"),
    ],
)
def test_bad_input_is_one_error_and_the_jvm_lives(nd4j, name, inputs, options, words):
    held = nd4j.to_java(X)
    with pytest.raises(Nd4jOpsError, match=words):
        nd4j.exec_op(name, *inputs, **options)
    assert_array_equal(nd4j.to_numpy(held), X)


@pytest.mark.parametrize("in_java", [{0}, {1}, {0, 1}], ids=str)
@pytest.mark.parametrize(
    ("name", "inputs", "words"),
    [
        ("gather", [np.ones((2, 50)), [10**9]], "indices from 0 to 1"),
        ("floordiv", [np.arange(50), np.arange(50)], "division by zero"),
        ("argmax", [X, [2]], "axis 2 is out of bounds"),
    ],
)
def test_java_arrays_are_checked_too(nd4j, name, inputs, words, in_java):
    inputs = [nd4j.to_java(x) if i in in_java else x for i, x in enumerate(inputs)]
    with pytest.raises(Nd4jOpsError, match=words):
        nd4j.exec_op(name, *inputs)


def test_checked_java_arrays_still_run(nd4j):
    table = np.arange(100.0).reshape(2, 50)
    (rows,) = nd4j.exec_op("gather", nd4j.to_java(table), nd4j.to_java([1, 0]))
    assert_array_equal(rows, table[::-1])
    (quotient,) = nd4j.exec_op("divide", nd4j.to_java(table + 1), nd4j.to_java(0 * table))
    assert np.isinf(quotient).all()


def test_a_native_crash_is_an_exception_and_the_next_call_gets_a_new_jvm(monkeypatch):
    monkeypatch.delitem(op_checks._CHECKS, "gather")
    with jvm.connect(transport="py4j") as nd4j:
        stale, index = nd4j.to_java(X), nd4j.to_java([10**9])
        with pytest.raises(RuntimeError, match=r"exec_op: the child JVM died \(SIGSEGV\)"):
            nd4j.exec_op("gather", stale, index)
        assert_array_equal(nd4j.exec_op("add", X, X)[0], 2 * X)
        with pytest.raises(ValueError, match="has died"):
            nd4j.to_numpy(stale)
        with pytest.raises(RuntimeError, match="JVM has ended"):
            stale.rank()
    with pytest.raises(RuntimeError, match="closed"):
        nd4j.ops()


def test_old_versions_say_what_they_lack(legacy):
    for call in (legacy.ops, lambda: legacy.exec_op("add", X, X), lambda: legacy.load_model("m")):
        with pytest.raises(ValueError, match=f"ND4J {legacy.version} has no"):
            call()


def test_any_class_is_reachable(any_nd4j):
    transforms = any_nd4j.java_class("org.nd4j.linalg.ops.transforms.Transforms")
    assert_array_equal(any_nd4j.to_numpy(transforms.abs(any_nd4j.to_java(-X))), X)
    assert any_nd4j.java_class("org.nd4j.linalg.api.ops.Op.Type").SCALAR.name() == "SCALAR"
    with pytest.raises(ValueError, match=r"has no class 'org.nd4j.Nope'"):
        any_nd4j.java_class("org.nd4j.Nope")


def test_varargs_and_lists_work_on_both_transports(nd4j):
    array = nd4j.to_java(X)
    assert_array_equal(nd4j.to_numpy(array.permute(1, 0)), X.T)
    assert_array_equal(nd4j.to_numpy(array.sum([1])), X.sum(1))
    assert_array_equal(nd4j.to_numpy(nd4j.Nd4j.hstack(array, array)), np.hstack([X, X]))


@pytest.mark.parametrize(
    "options",
    [{"version": "2"}, {"transport": "grpc"}, {"gateway": 1}, {"gateway": 1, "transport": "jpype"}],
    ids=str,
)
def test_connect_refuses_bad_arguments(options):
    with pytest.raises(Nd4jOpsError, match=r"^connect: "):
        jvm.connect(**options)


def test_a_second_version_in_this_process_is_refused(in_process):
    with pytest.raises(RuntimeError, match=r"already holds ND4J 1.0.0-M2.1"):
        jvm.connect("0.9.1", "jpype")
