"""The files that real ND4Js wrote, and builders for the kinds that they did not."""

import json
import struct
import zipfile

import numpy as np

from tests.recordings import DATA, ND4J_DTYPES, numbers

CURRENT = "1.0.0-M2.1"
FOLDER = DATA / "files"
SAMPLES = json.loads((FOLDER / "index.json").read_text())


def sample_array(spec):
    return np.array(numbers(spec["values"]), ND4J_DTYPES[spec["dtype"]]).reshape(spec["shape"])


def assert_identical(actual, expected):
    """The same type, shape and bits, whatever the byte order."""
    expected = np.asarray(expected)
    assert (actual.dtype.type, actual.shape) == (expected.dtype.type, expected.shape)
    assert (
        actual.astype(actual.dtype.type).tobytes() == expected.astype(expected.dtype.type).tobytes()
    )


def java_file(nd4j, path):
    return nd4j.java_class("java.io.File")(str(path))


def java_string(text):
    return struct.pack(">H", len(text)) + text.encode()


def buffer(mode, type_name, values, dtype, count=None):
    count = struct.pack(">q" if "_" in mode else ">i", len(values) if count is None else count)
    return java_string(mode) + count + java_string(type_name) + np.array(values, dtype).tobytes()


def legacy_file(shape, strides, values, offset=0, mode="JAVACPP", type_name="FLOAT", count=None):
    words = [len(shape), *shape, *strides, offset, 1, ord("c")]
    return buffer(mode, "INT", words, ">i4") + buffer(mode, type_name, values, ">f4", count)


def oldest_file(shape, strides, values, type_name="FLOAT", field="real"):
    """The layout of ND4J 0.4."""
    word, dtype = ("double", ">f8") if type_name == "DOUBLE" else ("float", ">f4")
    header = np.array([len(shape), *shape, *strides], ">i4").tobytes()
    return (
        header + java_string(word) + java_string(field) + buffer("HEAP", type_name, values, dtype)
    )


def row(*values):
    return legacy_file((1, len(values)), (1, 1), values)


def ints(*values):
    return struct.pack(f">{len(values)}i", *values)


def normalizer_file(kind, *fields, version=1):
    return b"".join([java_string("NORMALIZER"), ints(version), java_string(kind), *fields])


STANDARDIZER = normalizer_file("STANDARDIZE", b"\0", row(1, 2), row(3, 4))
DATASET = b"\3" + row(1, -7, 2) + row(0, 1)

OLD_DENSE = {"dense": {"activationFn": {"TanH": {}}, "nin": 4, "nout": 3}}
#: As DL4J wrote it before 1.0.
OLD_GRAPH = {
    "networkInputs": ["in"],
    "networkOutputs": ["both"],
    "vertexInputs": {"hidden": ["in"], "both": ["in", "hidden"]},
    "vertices": {
        "hidden": {"LayerVertex": {"layerConf": {"layer": OLD_DENSE}}},
        "both": {"MergeVertex": {}},
    },
}


def write_zip(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return path
