"""No op by name ends Python, or answers with memory from outside its arrays."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nd4jops import Nd4jOpsError
from nd4jops._jvm.by_name import op_checks, op_hazards

TABLE = np.arange(12.0).reshape(3, 4)
VERSION = op_hazards.SURVEYED_VERSION


@pytest.fixture
def all_unsafe(monkeypatch):
    """Treats this version as one that was not surveyed."""
    monkeypatch.setattr(op_hazards, "SURVEYED_VERSION", "another")


def test_the_table_has_each_op_once_with_all_its_names(in_process):
    descriptors = in_process.Nd4j.getExecutioner().getCustomOperations()
    ops = {}
    for name in in_process.ops():
        ops.setdefault(descriptors.get(name).getHash(), []).append(name)
    assert {op.names for op in op_hazards._table().values()} == set(map(tuple, ops.values()))
    assert op_checks._CHECKS.keys() <= set(in_process.ops())


@pytest.mark.parametrize("name", ["divide", "Div", "RealDiv", "RDiv"])
def test_a_check_holds_under_every_name_of_its_op(nd4j, name):
    with pytest.raises(ValueError, match="division by zero"):
        nd4j.exec_op(name, [4, 0], [0, 2])


@pytest.mark.parametrize(
    ("name", "inputs", "words"),
    [
        ("gather_nd", [TABLE, [[5, 0]]], "axis 0 run from 5 to 5.* from 0 to 2"),
        ("gather_nd", [TABLE, [[0, -1]]], "axis 1 run from -1 to -1.* from 0 to 3"),
        ("ScatterAdd", [TABLE, [3], TABLE[:1]], "from 0 to 2"),
        ("scatter_nd", [[[3]], TABLE[:1], [3, 4]], "from 0 to 2"),
        ("scatter_nd_add", [TABLE, [[0, 4]], [1.0]], "from 0 to 3"),
    ],
)
def test_an_index_outside_the_array_is_refused(nd4j, name, inputs, words):
    with pytest.raises(ValueError, match=words):
        nd4j.exec_op(name, *inputs)


@pytest.mark.parametrize(
    ("name", "inputs", "iargs", "words"),
    [
        ("reduce_sum", [TABLE], [1, 0, 1], "repeat"),
        ("transpose", [TABLE], [0, 0], "repeat"),
        ("argmax", [TABLE, [1]], [0], "Pass them once"),
        ("Pack", [TABLE, TABLE], [-7], "axis -7"),
        ("expand_dims", [TABLE], [7], "axis 7"),
        ("gather", [TABLE[0]], [0, 2, 1], "second input"),
        ("embedding_lookup", [TABLE, [-1]], [0], "from 0 to 2"),
        ("scatter_add", [TABLE, [2, 0], TABLE[:1]], [], "8 elements, but there are 4"),
        ("bitwise_and", [[1, 2, 3], [1, 2]], [], "do not broadcast"),
        ("bincount", [[1, -1]], [], "holds -1"),
    ],
)
def test_arguments_that_crashed_in_the_survey_are_refused(nd4j, name, inputs, iargs, words):
    with pytest.raises(ValueError, match=words):
        nd4j.exec_op(name, *inputs, iargs=iargs)


@pytest.mark.parametrize(
    ("name", "inputs", "words"),
    [
        ("While", [TABLE], "crashed on"),
        ("TensorArrayCreateV3", [TABLE], "crashed on"),
        ("split_v", [TABLE, np.int32([1, 3])], "crashed or read outside an array on"),
    ],
)
def test_a_crash_is_an_error_and_this_jvm_lives(in_process, name, inputs, words):
    held = in_process.to_java(TABLE)
    with pytest.raises(RuntimeError, match=f"{name} {words}.*nothing else is lost"):
        in_process.exec_op(name, *inputs, iargs=[0])
    assert_array_equal(in_process.to_numpy(held), TABLE)


def test_an_input_that_would_be_read_as_another_type_is_refused(nd4j):
    with pytest.raises(TypeError, match=r"inputs\[0\] is float64 and inputs\[1\] is float32"):
        nd4j.exec_op("bias_add", TABLE, np.ones(4, "float32"))


def test_an_op_that_is_safe_on_these_inputs_needs_no_second_jvm():
    add = op_hazards.of("add", VERSION)
    assert not add.is_unsafe([TABLE, TABLE])
    assert add.is_unsafe([TABLE[:0], TABLE])


def test_another_version_keeps_the_guards_and_trusts_no_op():
    assert op_hazards.of("add", "1.0.0-beta7").is_unsafe([TABLE, TABLE])
    assert op_hazards.of("new_op", "1.0.0-beta7").is_unsafe([TABLE])
    assert op_checks.check_of(op_hazards.of("Div", "1.0.0-beta7"))


def test_an_op_that_runs_apart_takes_and_gives_java_arrays(in_process, all_unsafe):
    (total,) = in_process.exec_op("add", in_process.to_java(TABLE.T), TABLE.T, as_java=True)
    assert_array_equal(in_process.to_numpy(total), 2 * TABLE.T)


def test_an_op_that_runs_apart_fails_with_what_nd4j_printed(in_process, all_unsafe):
    with pytest.raises(Nd4jOpsError, match=r"(?s)matmul failed on inputs.*inconsistent"):
        in_process.exec_op("matmul", TABLE, TABLE)


def test_text_reaches_an_op_that_runs_apart(nd4j):
    session = nd4j._link.session()
    text = session.bridge.take(session.call("makeText", ["a b", "cd"], [2]))
    space = session.bridge.take(session.call("makeText", [" "], []))
    _, words = nd4j.exec_op("compat_string_split", text, space, as_java=True)
    assert [str(words.getString(i)) for i in range(3)] == ["a", "b", "cd"]


def test_random_ops_draw_the_same_wherever_they_run(in_process, request):
    def draw(state):
        in_process.Nd4j.getRandom().setStates(state, 8)
        return in_process.exec_op("random_shuffle", np.arange(20.0))[0]

    here = [draw(1), draw(2)]
    assert not np.array_equal(*here)
    request.getfixturevalue("all_unsafe")
    assert_array_equal([draw(1), draw(2)], here)
