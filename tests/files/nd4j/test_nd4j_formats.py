import json

import numpy as np
import pytest

import nd4jops
from nd4jops._errors import FileFormatError
from tests.files.samples import (
    FOLDER,
    SAMPLES,
    assert_identical,
    buffer,
    legacy_file,
    oldest_file,
    sample_array,
    write_zip,
)
from tests.recordings import FAULTS, fault_array


def samples(*formats):
    chosen = [sample for sample in SAMPLES if sample["format"] in formats]
    return pytest.mark.parametrize("sample", chosen, ids=[sample["file"] for sample in chosen])


@samples("bin", "npy")
@pytest.mark.parametrize("mmap", [False, True])
def test_binary_samples(sample, mmap):
    # Where ND4J scrambled a .npy, the file holds what NumPy read from it.
    held = sample["read_back"] if isinstance(sample["read_back"], dict) else sample
    if sample["file"].endswith("offset.npy"):
        with pytest.raises(FileFormatError, match="scrambles a view"):
            nd4jops.load(FOLDER / sample["file"], mmap=mmap)
        return
    x = nd4jops.load(FOLDER / sample["file"], mmap=mmap)
    assert_identical(x, sample_array(held))
    if x.size:
        assert x.flags.writeable != mmap
        assert x.dtype.isnative != (mmap and sample["format"] == "bin" and x.itemsize > 1)


@samples("txt")
def test_text_samples(sample):
    expected = sample_array(sample)
    if sample["dtype"] == "BOOL":
        pass
    elif expected.dtype.kind in "iu":
        expected = expected.astype(np.int64)  # ND4J wrote large UINT64 as negative.
    elif sample["version"] == "1.0.0-M2.1":
        expected = expected.astype(float) + 0.0  # It wrote -0.0 as 0.
    else:
        expected = np.vectorize(lambda value: float(f"{value:.2f}"))(expected.astype(float))
    assert_identical(nd4jops.load(FOLDER / sample["file"]), expected)


@samples("bin")
def test_saving_gives_the_bytes_that_nd4j_wrote(sample, tmp_path):
    x = sample_array(sample)
    nd4jops.save(tmp_path / "x.bin", x, nd4j_version=sample["version"])
    if sample["view"] == "c" and 1 not in x.shape:
        assert (tmp_path / "x.bin").read_bytes() == (FOLDER / sample["file"]).read_bytes()
    assert_identical(nd4jops.load(tmp_path / "x.bin"), x)


@pytest.mark.parametrize("name", ["0.7.2_float_matrix_c", "1.0.0-M2.1_double_rank3_f"])
@pytest.mark.parametrize("suffix", [".bin", ".txt"])
def test_a_file_cut_anywhere_is_refused(name, suffix, load_bytes):
    whole = (FOLDER / (name + suffix)).read_bytes().removesuffix(b"\n")
    for end in range(len(whole)):
        with pytest.raises(FileFormatError):
            load_bytes(whole[:end])


def test_f05_old_stream(load_bytes):
    case = FAULTS["F05"]
    assert load_bytes(bytes.fromhex(case["input"]["x"]["hex"])).tolist() == case["expected"]


@pytest.mark.parametrize("version", [None, "0.7.2", "0.9.1", "1.0.0-M2.1"])
def test_f06_column_as_text(version, tmp_path):
    case = FAULTS["F06"]
    nd4jops.save(tmp_path / "x.txt", fault_array(case["input"]["x"]), nd4j_version=version)
    assert nd4jops.load(tmp_path / "x.txt").tolist() == case["expected"]


def test_f07_spare_delimiter(load_bytes):
    assert load_bytes(FAULTS["F07"]["input"]["x"]["text"]).tolist() == FAULTS["F07"]["expected"]


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize(("name", "dtype"), [("FLOAT", "f4"), ("DOUBLE", "f8"), ("INT", "f4")])
def test_layout_of_0_4(name, dtype, mmap, load_bytes):
    x = load_bytes(oldest_file((2, 3), (1, 2), range(6), name), mmap=mmap)
    assert_identical(x, np.array([[0, 2, 4], [1, 3, 5]], dtype))


@pytest.mark.parametrize("mode", ["HEAP", "DIRECT", "JAVACPP"])
def test_a_legacy_offset_counts(mode, load_bytes):
    assert load_bytes(legacy_file((1, 2), (99, 2), range(6), 3, mode)).tolist() == [[3, 5]]


def test_layout_of_the_betas(load_bytes):
    shape = buffer("LONG_SHAPE", "LONG", [1, 2, 1, 0, 1, 99], ">i8")
    assert load_bytes(shape + buffer("LONG_SHAPE", "FLOAT", [4, 5], ">f4")).tolist() == [4, 5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (legacy_file((1, 2**30), (1, 1), [1], count=2**30), "promises 4,294,967,296 bytes"),
        (legacy_file((2**20, 2**20), (0, 0), [1]), "does not fit"),
        (legacy_file((2, 2), (1, 1), range(4)), "does not fit"),
        (legacy_file((2, 2), (-2, 1), range(4), 2), "does not fit"),
        (legacy_file((2, 2), (2, 1), range(4), 1), "does not fit"),
        (legacy_file((-1, 2), (2, 1), range(4)), "impossible shape"),
        (legacy_file((1,) * 33, (1,) * 33, [1]), "limit of 32"),
        (legacy_file((1, 1), (1, 1), [1], count=-1), "counts -1"),
        (legacy_file((1, 1), (1, 1), [1], type_name="COMPRESSED"), "decompress"),
        (legacy_file((1, 1), (1, 1), [1], type_name="UTF8"), "'UTF8'"),
        (oldest_file((1, 2), (1, 1), range(6)), "where a view begins"),
        (oldest_file((1, 1), (1, 1), [1], field="complex"), "'complex'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("mmap", [False, True])
def test_a_bad_header_is_refused(content, cause, mmap, load_bytes):
    with pytest.raises(FileFormatError, match=cause):
        load_bytes(content, mmap=mmap)


@pytest.mark.parametrize("folder", ["", "model/"])
@pytest.mark.parametrize("build", [legacy_file, oldest_file])
def test_weights_of_a_model_zip(build, folder, tmp_path):
    members = {
        folder + "configuration.json": "{}",
        folder + "updaterState.bin": build((1, 2), (1, 1), [8, 9]),
        folder + "coefficients.bin": build((1, 3), (1, 1), [1, -7, 2]),
    }
    assert nd4jops.load(write_zip(tmp_path / "model", members)).tolist() == [[1, -7, 2]]


def legacy_text(shape, data):
    return f'{{\n"filefrom:" "dl4j",\n"ordering:" "c",\n"shape":\t{shape},\n"data":\n{data}\n}}\n'


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("[1,234,567.50 ,  -1.00]", [1234567.5, -1]),
        ("[1,234.50  ;  -1.00]", [1234.5, -1]),
        ("[1.234,50 ,  -1,00]", [1234.5, -1]),
        ("[1\xa0234,50 ,  -1,00]", [1234.5, -1]),
        ("[\ufffd ,  -∞]", [np.nan, -np.inf]),
    ],
)
def test_legacy_text_from_other_machines(data, expected, load_bytes):
    np.testing.assert_array_equal(load_bytes(legacy_text([1, 2], data)), [expected])


@pytest.mark.parametrize(
    ("shape", "data", "cause"),
    [
        ([1, 2], "[1.00 ,  -?]", 'line 6: Java wrote "\\?"'),
        ([2, 2], "[[1.00 ,  2.00],\n[3.00 ,  x]]", "line 7: 'x' is not a number"),
        ([2, 2], "[[1.00],\n[2.00 ,  3.00 ,  4.00]]", "line 6: the row has a width of 1"),
        ([10**6, 10**6], "[1.00]", "line 4: the shape .* but the file has 1"),
        ([1, 2], "[0.5 ,  9007199254740993]", "9007199254740993"),
        ([1, -2], "[1.00]", "line 4: the shape is not"),
    ],
)
def test_damaged_text_names_the_line(shape, data, cause, load_bytes):
    with pytest.raises(FileFormatError, match=cause):
        load_bytes(legacy_text(shape, data))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("style", [{"separators": ",:"}, {"indent": 2, "sort_keys": True}])
def test_text_rewritten_by_a_json_tool(style, encoding, load_bytes):
    path = FOLDER / "1.0.0-M2.1_int_matrix_c.txt"
    rewritten = json.dumps(json.loads(path.read_text()), **style).replace("\n", "\r\n")
    assert_identical(load_bytes(rewritten.encode(encoding)), nd4jops.load(path))
