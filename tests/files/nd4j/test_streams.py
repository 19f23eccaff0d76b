"""Several arrays in a stream, BinarySerde's files, and what `load` takes in place of a path."""

import gzip
import io
import os

import numpy as np
import pytest

import nd4jops
from nd4jops._errors import FileFormatError
from tests.files.samples import FOLDER, assert_identical, row, write_zip
from tests.recordings import DATA

#: Real ND4Js wrote its transpose with BinarySerde, and it and twice its transpose with Nd4j.write.
X = np.float32([[1.5, -2, 3], [4, 5, 0.25]])
STREAMS = DATA / "streams"
VERSIONS = ["0.9.1", "1.0.0-beta3", "1.0.0-M2.1"]
WHOLE = [
    FOLDER / "1.0.0-M2.1_int_matrix_c.npy",
    FOLDER / "1.0.0-M2.1_int_matrix_c.bin",
    FOLDER / "0.7.2_float_matrix_c.bin",
    *(STREAMS / f"{version}_transposed.serde" for version in VERSIONS),
]


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("mmap", [False, True])
def test_what_nd4j_wrote(version, mmap):
    assert_identical(nd4jops.load(STREAMS / f"{version}_transposed.serde", mmap=mmap), X.T)
    both = nd4jops.load(STREAMS / f"{version}_two.bin", mmap=mmap)
    assert list(both) == ["arr_0", "arr_1"]
    assert_identical(both["arr_0"], X)
    assert_identical(both["arr_1"], 2 * X.T)


@pytest.mark.parametrize("path", WHOLE, ids=lambda path: path.name)
def test_only_whole_arrays_may_follow_an_array(path):
    one = path.read_bytes()
    assert_identical(nd4jops.load(3 * one)["arr_2"], nd4jops.load(path))
    for more in (b"\n", bytes(200), *(one[:end] for end in range(1, len(one)))):
        with pytest.raises(FileFormatError, match=f"the {len(more)} bytes after array 1 are not"):
            nd4jops.load(one + more)


def test_nothing_may_follow_an_npz():
    np.savez(stream := io.BytesIO(), X)
    for more in (stream.getvalue(), row(1)):
        with pytest.raises(FileFormatError, match="other data beside the zip"):
            nd4jops.load(stream.getvalue() + more)


def test_an_entry_of_a_zip_is_one_array(tmp_path):
    with pytest.raises(FileFormatError, match=r"in coefficients\.bin, there are 2 arrays"):
        nd4jops.load(write_zip(tmp_path / "x", {"coefficients.bin": 2 * row(1)}))


def test_mapped_arrays_share_one_descriptor(load_bytes):
    before = len(os.listdir("/dev/fd"))
    arrays = load_bytes(b"".join(map(row, range(500))), mmap=True)
    assert [array.item() for array in arrays.values()] == [*range(500)]
    assert len(os.listdir("/dev/fd")) <= before + 1


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".bin", ".txt", ".csv"])
def test_bytes_and_file_objects(suffix, tmp_path):
    nd4jops.save(path := tmp_path / f"x{suffix}", X)
    content = path.read_bytes()
    (tmp_path / "later").write_bytes(b"skip" + content)
    (tmp_path / "packed").write_bytes(gzip.compress(content))
    reader, writer = os.pipe()
    os.write(writer, content), os.close(writer)
    with (
        open(path, "rb") as whole,
        open(tmp_path / "later", "rb") as later,
        open(reader, "rb") as pipe,
        gzip.open(tmp_path / "packed") as packed,
    ):
        later.read(4)
        streams = [whole, later, pipe, packed, io.BytesIO(content)]
        for source in (content, bytearray(content), np.frombuffer(content, np.int8), *streams):
            loaded = nd4jops.load(source)
            assert loaded.tolist() == X.tolist() and loaded.flags.writeable
        assert [stream.read() for stream in streams] == [b""] * len(streams)


def test_only_a_file_on_disk_is_mapped(tmp_path):
    nd4jops.save(path := tmp_path / "x.npy", X)
    (tmp_path / "packed").write_bytes(gzip.compress(path.read_bytes()))
    with open(path, "rb") as stream:
        mapped = nd4jops.load(stream, mmap=True)
    assert mapped.tolist() == X.tolist() and not mapped.flags.writeable
    with gzip.open(tmp_path / "packed") as packed:
        for source in (packed, path.read_bytes()):
            with pytest.raises(ValueError, match="cannot be mapped"):
                nd4jops.load(source, mmap=True)


@pytest.mark.parametrize("source", [io.StringIO("1,2"), X, None])
def test_other_sources_are_refused(source):
    with pytest.raises(TypeError, match='opened with "rb"'):
        nd4jops.load(source)
