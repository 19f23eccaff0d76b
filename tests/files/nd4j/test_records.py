"""Normalizers and DataSets that are damaged or unusual, and files that only look like them."""

import struct

import numpy as np
import pytest

from nd4jops._errors import FileFormatError
from tests.files.samples import (
    DATASET,
    STANDARDIZER,
    ints,
    java_string,
    legacy_file,
    normalizer_file,
    oldest_file,
    row,
)

PAIR, TARGET = row(1, 2) + row(3, 4), struct.pack(">2d", -1, 1)
JAVA_OBJECT = b"\xac\xed\0\5"


def hybrid(*fields):
    return normalizer_file("MULTI_HYBRID", *fields)


SOUND = {
    "standardize": STANDARDIZER,
    "min-max": normalizer_file("MIN_MAX", b"\1", TARGET, PAIR, PAIR),
    "image": normalizer_file("IMAGE_MIN_MAX", TARGET, struct.pack(">d", 255)),
    "multi": normalizer_file("MULTI_MIN_MAX", b"\1", ints(2, 1), TARGET, PAIR * 3),
    "hybrid": hybrid(ints(1, 0, 2), PAIR, ints(0, 1, 0, 1, 0, 2), TARGET, ints(0)),
    "no header": b"\0" + ints(1, -1) + PAIR,
    "DataSet": DATASET,
    "DataSet with names": b"\x43" + PAIR + JAVA_OBJECT,
    "MultiDataSet": ints(2, 1, 2, 0) + PAIR + row(5) + row(-1) + row(1, 0),
}


@pytest.mark.parametrize("whole", SOUND.values(), ids=SOUND)
def test_a_file_cut_anywhere_is_refused(whole, load_bytes):
    assert len(load_bytes(whole)) > 1
    for end in range(len(whole)):
        with pytest.raises(FileFormatError):
            load_bytes(whole[:end])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (normalizer_file("CUSTOM", java_string("com.acme.Whitening")), "'com.acme.Whitening'"),
        (normalizer_file("IMAGE_VGG16"), "kind 'IMAGE_VGG16'"),
        (normalizer_file("STANDARDIZE", b"\0", PAIR, version=2), "version 2"),
        (normalizer_file("STANDARDIZE", b"\2", PAIR), "fitted labels is 2"),
        (normalizer_file("STANDARDIZE", b"\0", PAIR, PAIR), "156 bytes follow the end"),
        (normalizer_file("STANDARDIZE", b"\1", PAIR), "in label_mean, the file is cut off"),
        (normalizer_file("STANDARDIZE", b"\0", row(1), row(1, 2)), "mean and std have the shapes"),
        (normalizer_file("MULTI_STANDARDIZE", b"\0", ints(-1, -1)), "inputs is -1"),
        (normalizer_file("MULTI_STANDARDIZE", b"\0", ints(1, 1), PAIR * 2), "outputs is 1"),
        (normalizer_file("MULTI_STANDARDIZE", b"\1", ints(1, -1), PAIR), "outputs is -1"),
        (normalizer_file("MULTI_STANDARDIZE", b"\0", ints(2**31 - 1, -1), PAIR), "in mean_1"),
        (hybrid(ints(0, 0, 0, 0, 0, 0)), "holds no arrays"),
        (hybrid(ints(1, 0, 0), PAIR), "strategy is 0"),
        (hybrid(ints(0, 0, 3)), "strategy is 3"),
        (hybrid(ints(2, 0, 1), PAIR, ints(0, 1), PAIR), "stored twice"),
        (hybrid(ints(1, 0, 2), PAIR, ints(0, 1, 0, 0, 0)), "do not suit its strategy"),
        (b"\7" + PAIR, "contradict"),
        (b"\4" + row(1), "contradict"),
        (DATASET + row(1), "74 bytes follow the end of the ND4J DataSet"),
        (b"\x21" + PAIR, "followed by the examples' metadata"),
        (b"\3" + row(1) + legacy_file((1, 2**30), (1, 1), [1], count=2**30), "labels.* promises"),
        (b"\1" + legacy_file((1, 2**30), (1, 1), [1], count=2**30), "features.* promises"),
        (ints(1, 0, 0, 0) + PAIR, "is not its metadata"),
        (ints(65535, 0, 0, 0) + PAIR, "in features_2, the file is cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("mmap", [False, True])
def test_a_bad_file_is_refused(content, cause, mmap, load_bytes):
    with pytest.raises(FileFormatError, match=cause):
        load_bytes(content, mmap=mmap)


def test_unknown_flags_make_no_dataset(load_bytes):
    with pytest.raises(FileFormatError, match="damaged, or of an unknown kind"):
        load_bytes(b"\x83" + PAIR)


@pytest.mark.parametrize("vector", [[1, 0], [0.13, 0.127]], ids=["a zero byte", "no zero byte"])
def test_binary_word_vectors_are_named(vector, load_bytes):
    with pytest.raises(FileFormatError, match="word vectors"):
        load_bytes(b"1 2\nthe " + np.array(vector, "<f4").tobytes())


def test_a_dataset_is_mapped_on_request(load_bytes):
    arrays = load_bytes(DATASET, mmap=True)
    assert [array.tolist() for array in arrays.values()] == [[[1, -7, 2]], [[0, 1]]]
    assert not any(array.flags.writeable for array in arrays.values())


def test_an_array_of_0_4_is_no_multi_dataset(load_bytes):
    """Both begin with four small integers."""
    assert load_bytes(oldest_file((1, 2), (2, 1), [4, 5])).tolist() == [[4, 5]]
