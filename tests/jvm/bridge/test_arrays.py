"""Arrays on their way to Java and back."""

import gc
import io
import weakref

import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal

import nd4jops
from nd4jops import Nd4jOpsError
from nd4jops._jvm.bridge import segments
from tests.jvm.helpers import COPIED_LAYOUTS, LAYOUTS, collect, distinct, eventually
from tests.recordings import FAULTS, ND4J_DTYPES, fault_array


@pytest.mark.parametrize("name", ND4J_DTYPES)
def test_every_type_arrives_as_itself(nd4j, name):
    x = distinct(ND4J_DTYPES[name])[:, ::2]
    array = nd4j.to_java(x)
    assert str(array.dataType().toString()) == name
    assert float(array.castTo(nd4j.to_java(0.0).dataType()).sumNumber()) == x.astype(float).sum()
    assert_array_equal(nd4j.to_numpy(array.dup()), x, strict=True)


@pytest.mark.parametrize("layout", LAYOUTS | COPIED_LAYOUTS)
def test_every_layout_arrives_whole(any_nd4j, layout):
    x = (LAYOUTS | COPIED_LAYOUTS)[layout](distinct())
    array = any_nd4j.to_java(x)
    assert float(array.sumNumber()) == x.sum()
    for back in (any_nd4j.to_numpy(array), any_nd4j.to_numpy(array.dup())):
        assert_array_equal(back.reshape(x.shape), x)


@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (1,), (1, 1)])
def test_degenerate_shapes_survive(nd4j, shape):
    x = np.full(shape, 7.0)
    assert_array_equal(nd4j.to_numpy(nd4j.to_java(x)), x, strict=True)


def test_an_array_with_no_shape_is_empty(nd4j):
    assert nd4j.to_numpy(nd4j.Nd4j.empty()).shape == (0,)


def test_java_views_keep_their_offset(any_nd4j):
    x = distinct()[0]
    array = any_nd4j.to_java(x).dup()
    assert_array_equal(any_nd4j.to_numpy(array.getColumn(2)).ravel(), x[:, 2])
    assert_array_equal(any_nd4j.to_numpy(array.getRow(3)).ravel(), x[3])
    assert_array_equal(any_nd4j.to_numpy(array.transpose()), x.T)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_jpype_copies_in_neither_direction(in_process, layout):
    x = LAYOUTS[layout](distinct())
    expected = x + 1
    array = in_process.to_java(x)
    array.addi(1.0)
    assert_array_equal(x, expected)
    assert in_process.to_numpy(array).ctypes.data == x.ctypes.data


def test_a_read_only_array_is_never_written(any_nd4j):
    x = distinct()
    x.flags.writeable = False
    array = any_nd4j.to_java(x)
    array.addi(1.0)
    assert_array_equal(x, distinct())
    assert_array_equal(any_nd4j.to_numpy(array), x + 1)


def test_numpy_memory_lasts_as_long_as_any_java_view_and_no_longer(in_process):
    x = np.arange(1e6).reshape(1000, 1000).copy()
    alive = weakref.ref(x)
    row = in_process.to_java(x).getRow(7)
    del x
    collect(in_process)
    assert alive() is not None
    assert row.toDoubleVector()[3] == 7003
    del row
    assert eventually(lambda: collect(in_process) or alive() is None)


def test_java_memory_lasts_as_long_as_any_numpy_view(any_nd4j):
    view = any_nd4j.to_numpy(any_nd4j.to_java(np.ones((500, 500))).mul(3.0))[::2]
    collect(any_nd4j)
    for _ in range(4):
        any_nd4j.to_java(np.zeros((500, 500))).dup()
    assert (view == 3).all()


def test_java_cannot_close_what_numpy_looks_at(in_process):
    array = in_process.to_java(np.ones((500, 500))).dup()
    view = in_process.to_numpy(array.getRow(1))
    array.close()
    assert not array.wasClosed()
    del view
    array.close()
    with pytest.raises(ValueError, match="has been closed"):
        in_process.to_numpy(array)


def test_a_workspace_array_is_detached(in_process):
    with in_process.Nd4j.getWorkspaceManager().getAndActivateWorkspace("test"):
        pass
    views = []
    for value in (1.0, 2.0, 3.0):
        with in_process.Nd4j.getWorkspaceManager().getAndActivateWorkspace("test"):
            array = in_process.to_java(np.full(100, value)).dup()
            assert array.isAttached()
            views.append(in_process.to_numpy(array))
    assert [view[0] for view in views] == [1, 2, 3]


@pytest.mark.parametrize("as_java", [False, True])
def test_dropped_results_are_freed(nd4j, as_java):
    x = np.ones(2**21)
    child = getattr(nd4j._link.session(), "child", None)
    process = psutil.Process(child.process.pid if child else None)
    nd4j.exec_op("add", x, x)
    before = process.memory_info().rss
    for _ in range(40):
        nd4j.exec_op("add", x, x, as_java=as_java)
    gc.collect()
    assert eventually(lambda: process.memory_info().rss - before < 200e6)


def test_py4j_sends_no_elements_through_the_socket(in_child, monkeypatch):
    client, traffic = in_child._link.session()._client, []
    send = client.send_command

    def counting(command, *more, **options):
        traffic.append(len(command) + len(reply := send(command, *more, **options)))
        return reply

    monkeypatch.setattr(client, "send_command", counting)
    x = np.arange(1e5)
    gc.collect()
    assert_array_equal(in_child.to_numpy(in_child.to_java(x)), x)
    assert 0 < sum(traffic) < 20_000
    gc.collect()
    nd4jops.argmax(x, backend=in_child)
    traffic.clear()
    assert nd4jops.argmax(x[:9], backend=in_child) == 8
    assert len(traffic) == 1


def test_py4j_falls_back_on_temporary_files_and_leaves_none(in_child, monkeypatch, tmp_path):
    session = in_child._link.session()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.delattr("os.memfd_create", raising=False)
    monkeypatch.setattr(session, "segments", segments.Segments(session))
    array = in_child.to_java(distinct())
    assert_array_equal(in_child.to_numpy(array), distinct())
    assert list(tmp_path.iterdir()) == []


def test_a_sparse_view_crosses_without_its_gaps(in_child):
    x = np.zeros((3, 2**27), np.float64)[:, 5]
    x[1] = 1
    assert nd4jops.argmax(x, backend=in_child) == 1
    assert all(idle.size < 2**29 for idle in in_child._link.session().segments._idle)


def test_more_than_two_gibibytes(nd4j):
    x = np.zeros(2**28 + 10)
    x[-3] = 1
    assert nd4jops.argmax(x, backend=nd4j) == x.size - 3


def test_old_versions_keep_float32_in_a_jvm_of_its_own(legacy):
    single = legacy.to_java(np.float32([[1, 2]]))
    assert_array_equal(legacy.to_numpy(single.mul(2.0)), np.float32([[2, 4]]), strict=True)
    with pytest.raises(Exception, match="another JVM"):
        legacy.to_java([[1.0, 2.0]]).add(single)


@pytest.mark.parametrize("x", [np.arange(3), np.zeros(0), np.zeros(2, np.float16)], ids=repr)
def test_old_versions_refuse_what_they_cannot_hold(legacy, x):
    with pytest.raises(ValueError, match=f"ND4J {legacy.version} cannot hold"):
        legacy.to_java(x)


@pytest.mark.parametrize(
    "x", [[1j], ["a"], np.ma.masked_equal([1, 2], 1), np.zeros((1,) * 33)], ids=type
)
def test_bad_arrays_are_refused(nd4j, x):
    with pytest.raises(Nd4jOpsError, match=r"^to_java: "):
        nd4j.to_java(x)


def test_to_numpy_takes_only_its_own_numeric_arrays(nd4j, in_process, in_child):
    other = in_child if nd4j is in_process else in_process
    with pytest.raises(TypeError, match="Pass a Java INDArray"):
        nd4j.to_numpy(np.ones(2))
    with pytest.raises(TypeError, match=r"got a java.lang.Object"):
        nd4j.to_numpy(nd4j.java_class("java.lang.Object")())
    with pytest.raises(ValueError, match="another connection"):
        nd4j.to_numpy(other.to_java([1.0]))
    with pytest.raises(ValueError, match="UTF8"):
        nd4j.to_numpy(nd4j.Nd4j.scalar("text"))


def fault(case):
    return fault_array(FAULTS[case]["input"]["x"]), FAULTS[case]["expected"]


def test_b01_integers_are_read_in_the_right_byte_order(nd4j):
    x, expected = fault("B01")
    for each in (x, x.astype(">i4")):
        assert list(nd4j.to_java(each).toIntVector()) == expected


def test_b03_values_are_converted_rather_than_their_bits(nd4j):
    x, expected = fault("B03")
    target = nd4j.to_java(np.zeros(3, np.float32))
    target.assign(nd4j.to_java(x))
    assert_array_equal(nd4j.to_numpy(target), np.float32(expected), strict=True)


def test_b05_a_wrapped_array_can_be_tiled(any_nd4j):
    x, expected = fault("B05")
    assert any_nd4j.to_numpy(any_nd4j.Nd4j.tile(any_nd4j.to_java(x), 2, 2)).tolist() == expected


@pytest.mark.parametrize("case", ["F01", "F02", "F03", "F04"])
def test_npy_files_reach_nd4j_and_come_back(nd4j, case, tmp_path):
    x, _ = fault(case)
    np.save(tmp_path / "x.npy", x)
    array = nd4j.to_java(np.load(tmp_path / "x.npy"))
    if case == "F01":
        assert [list(row) for row in array.toDoubleMatrix()] == FAULTS[case]["expected"]
    stream = io.BytesIO()
    np.save(stream, nd4j.to_numpy(array.dup()))
    assert stream.getvalue().hex().startswith(FAULTS["F04"]["expected"]["magic_hex"])
    assert_array_equal(np.load(io.BytesIO(stream.getvalue())), x, strict=True)
