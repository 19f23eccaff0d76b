"""Each real ND4J reads what `save` writes for it, and `load` reads what it writes."""

import numpy as np
import pytest

import nd4jops
from tests.files.samples import CURRENT, assert_identical, java_file
from tests.recordings import FAULTS, ND4J_DTYPES, fault_array

SHAPES = [
    (),
    (3,),
    (1, 1),
    (1, 3),
    (3, 1),
    (2, 3),
    (2, 3, 4),
    (2, 1, 3, 2),
    (2, 3, 1),
    (2, 3, 2, 2),
]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize("suffix", [".bin", ".txt"])
def test_nd4j_reads_what_is_saved_for_it(nd4j, suffix, dtype, shape, tmp_path):
    values = [5000.125, -3, 2.0**-30, 0, 1e20] if dtype != "i8" else [5000, -3, 0]
    x = np.resize(np.array(values, dtype), shape[::-1]).T
    path = tmp_path / f"x{suffix}"
    if suffix == ".txt" and nd4j.version != CURRENT and len(shape) > 2 and 1 in shape:
        with pytest.raises(ValueError, match="can misread"):
            nd4jops.save(path, x, nd4j_version=nd4j.version)
        return
    nd4jops.save(path, x, nd4j_version=nd4j.version)
    if suffix == ".bin":
        array = nd4j.Nd4j.readBinary(java_file(nd4j, path))
    else:
        array = nd4j.Nd4j.readTxt(str(path))
    read = nd4j.to_numpy(array)
    expected = x if nd4j.version == CURRENT else np.atleast_2d(x)
    assert read.shape == expected.shape
    np.testing.assert_array_equal(read, expected.astype(read.dtype))


@pytest.mark.parametrize("dtype", ND4J_DTYPES.values())
@pytest.mark.parametrize("shape", [(2, 3), (), (0, 3), (0,)], ids=str)
def test_every_type_goes_there_and_back(current, dtype, shape, tmp_path):
    x = np.resize([1, 0, 100], shape).astype(dtype)
    nd4jops.save(tmp_path / "there.bin", x)
    array = current.Nd4j.readBinary(java_file(current, tmp_path / "there.bin"))
    assert_identical(current.to_numpy(array), x)
    current.Nd4j.saveBinary(array, java_file(current, tmp_path / "back.bin"))
    assert_identical(nd4jops.load(tmp_path / "back.bin"), x)


def test_the_empty_array_that_has_no_shape(current, tmp_path):
    array = current.Nd4j.empty(current.java_class("org.nd4j.linalg.api.buffer.DataType").UINT16)
    current.Nd4j.saveBinary(array, java_file(current, tmp_path / "x.bin"))
    assert_identical(nd4jops.load(tmp_path / "x.bin"), np.empty(0, np.uint16))


@pytest.mark.parametrize("case", ["F01", "F02", "F03", "F04"])
def test_npy_goes_there_and_back(current, case, tmp_path):
    x = fault_array(FAULTS[case]["input"]["x"])
    nd4jops.save(tmp_path / "there.npy", x, nd4j_version=CURRENT)
    array = current.Nd4j.createFromNpyFile(java_file(current, tmp_path / "there.npy"))
    assert_identical(current.to_numpy(array), x)
    (tmp_path / "back.npy").write_bytes(bytes(current.Nd4j.toNpyByteArray(array)))
    assert_identical(nd4jops.load(tmp_path / "back.npy"), x)


def extremes(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind not in "iu":
        return np.array([1, 0, 100]).astype(dtype)
    return np.array([np.iinfo(dtype).min, 1, np.iinfo(dtype).max], dtype)


@pytest.mark.parametrize("dtype", ND4J_DTYPES.values())
@pytest.mark.parametrize("shape", [(3, 2), (), (0, 3)], ids=str)
def test_binary_serde_of_every_type(current, dtype, shape, tmp_path):
    x = np.resize(extremes(dtype), shape)
    serde = current.java_class("org.nd4j.serde.binary.BinarySerde")
    if x.size:  # It throws on an empty array.
        serde.writeArrayToDisk(current.to_java(x), java_file(current, tmp_path / "x"))
        assert_identical(nd4jops.load(tmp_path / "x"), x)
    assert_identical(nd4jops.load(current.Nd4j.toByteArray(current.to_java(x))), x)


def test_empty_arrays_amid_a_stream(current, tmp_path):
    shapeless = current.Nd4j.empty(current.java_class("org.nd4j.linalg.api.buffer.DataType").LONG)
    content = b""
    for x in 2 * [shapeless, current.to_java(np.empty((0, 3))), current.Nd4j.eye(2)]:
        current.Nd4j.saveBinary(x, java_file(current, tmp_path / "x"))
        content += (tmp_path / "x").read_bytes()
    assert [x.shape for x in nd4jops.load(content).values()] == 2 * [(0,), (0, 3), (2, 2)]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize("suffix", [".bin", ".txt", ".npy"])
def test_nd4j_reads_the_integers_that_were_saved_or_they_are_refused(nd4j, suffix, dtype, tmp_path):
    path, saved = tmp_path / f"x{suffix}", 0
    read = {
        ".bin": lambda: nd4j.Nd4j.readBinary(java_file(nd4j, path)),
        ".txt": lambda: nd4j.Nd4j.readTxt(str(path)),
        ".npy": lambda: nd4j.Nd4j.createFromNpyFile(java_file(nd4j, path)),
    }[suffix]
    limits = np.iinfo(dtype)
    for value in (limits.min, limits.max, limits.max // 2 + 1, min(limits.max, 2**24 + 1), 100):
        try:
            nd4jops.save(path, np.array([[value, 3]], dtype), nd4j_version=nd4j.version)
        except ValueError:
            continue
        assert nd4j.to_numpy(read()).tolist() == [[value, 3]]
        saved += 1
    assert saved >= 2 or (suffix == ".npy" and nd4j.version != CURRENT)
