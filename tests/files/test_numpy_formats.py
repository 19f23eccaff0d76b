import gzip
import io
import os
import pickle
import tracemalloc
import zipfile

import numpy as np
import pytest

import nd4jops
from nd4jops._errors import FileFormatError
from nd4jops._files.zips import archive
from tests.files.samples import assert_identical, write_zip

MATRIX = np.arange(6.0).reshape(2, 3)


def npy(x, **options):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, x, **options)
    return stream.getvalue()


def npy_header(shape):
    stream = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("x", [MATRIX.T, MATRIX.astype(">c8"), np.array(7), np.empty((0, 2))])
def test_what_numpy_writes(x, mmap, version, load_bytes):
    assert_identical(load_bytes(npy(x, version=version), mmap=mmap), x)


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_npz_gives_its_one_array_or_a_dict(write, tmp_path):
    write(tmp_path / "one.npz", weights=MATRIX)
    write(tmp_path / "two.npz", b=MATRIX.T, a=np.array(True))
    assert_identical(nd4jops.load(tmp_path / "one.npz"), MATRIX)
    both = nd4jops.load(tmp_path / "two.npz")
    assert list(both) == ["b", "a"]
    assert_identical(both["b"], MATRIX.T)


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_nothing_is_unpickled(tmp_path, load_bytes):
    objects = np.array([MakesFolder(tmp_path / "ran")])
    zipped = write_zip(tmp_path / "x.npz", {"x.npy": npy(objects)}).read_bytes()
    for content in (npy(objects), zipped, pickle.dumps(objects)):
        with pytest.raises(FileFormatError, match="unpickling"):
            load_bytes(content)
    assert not (tmp_path / "ran").exists()


def test_a_false_claim_is_refused_before_any_allocation(tmp_path, load_bytes):
    lying = npy_header((10**8,)) + bytes(8)
    zipped = write_zip(tmp_path / "x.npz", {"x.npy": lying}).read_bytes()
    size_field = zipped.index(b"PK\1\2") + 24
    lying_zip = zipped[:size_field] + (10**9).to_bytes(4, "little") + zipped[size_field + 4 :]
    tracemalloc.start()
    try:
        for content in (lying, zipped, lying_zip):
            with pytest.raises(FileFormatError, match=r"promises|claims"):
                load_bytes(content)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_a_file_cut_anywhere_is_refused(tmp_path, load_bytes):
    for whole in (npy(MATRIX), write_zip(tmp_path / "x", {"x.npy": npy(MATRIX)}).read_bytes()):
        for end in range(len(whole)):
            with pytest.raises(FileFormatError):
                load_bytes(whole[:end])


def test_a_changed_byte_in_a_zip_is_noticed(tmp_path, load_bytes):
    x = np.arange(10_000.0)
    whole = write_zip(tmp_path / "x", {"x.npy": npy(x)}, zipfile.ZIP_STORED).read_bytes()
    with pytest.raises(FileFormatError, match="CRC"):
        load_bytes(whole.replace(x[5:6].tobytes(), x[6:7].tobytes(), 1))


def test_a_zip_may_inflate_only_so_far(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "x.npz", np.zeros(10**6))
    assert nd4jops.load(tmp_path / "x.npz").size == 10**6
    monkeypatch.setattr(archive, "FREE_BYTES", 10**6)
    with pytest.raises(FileFormatError, match="would inflate"):
        nd4jops.load(tmp_path / "x.npz")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npy(np.array(["a"])), "not a numeric type"),
        (npy(np.zeros(2, "V2")), "not a numeric type"),
        (npy_header((1,) * 33), "the limit is 32"),
        (npy_header((1,) * 4000), "the limit is 10,000"),
        (npy(MATRIX).replace(b"shape", b"shope"), "header is damaged"),
        (gzip.compress(b"1,2"), "Unpack it"),
        (bytes(range(256)), "unknown kind"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused_by_name(content, cause, load_bytes):
    with pytest.raises(FileFormatError, match=f"^load: .*data: .*{cause}"):
        load_bytes(content)


def test_a_workbook_is_told_to_become_csv(tmp_path):
    with pytest.raises(FileFormatError, match="Save the sheet as CSV"):
        nd4jops.load(write_zip(tmp_path / "x.xlsx", {"xl/workbook.xml": ""}))


@pytest.mark.parametrize("name", ["x.npy", "x.bin"])
def test_a_map_shows_the_file_itself(name, tmp_path):
    nd4jops.save(tmp_path / name, np.zeros(4, np.uint8))
    x = nd4jops.load(tmp_path / name, mmap=True)
    with open(tmp_path / name, "r+b") as stream:
        stream.seek(-1, os.SEEK_END)
        stream.write(b"\7")
    assert x.tolist() == [0, 0, 0, 7]


@pytest.mark.parametrize("name", ["x.npz", "x.txt", "x.csv"])
def test_other_formats_do_not_pretend_to_map(name, tmp_path):
    nd4jops.save(tmp_path / name, MATRIX)
    with pytest.raises(ValueError, match="cannot be mapped"):
        nd4jops.load(tmp_path / name, mmap=True)


def test_bad_arguments(tmp_path):
    with pytest.raises(FileNotFoundError):
        nd4jops.load(tmp_path / "absent.npy")
    with pytest.raises(TypeError, match="string or a Path"):
        nd4jops.load(0)
    with pytest.raises(TypeError, match="True or False"):
        nd4jops.load(tmp_path / "x.npy", mmap="r+")
