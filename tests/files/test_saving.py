import contextlib
import errno
import os
import signal
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra import numpy as hnp

import nd4jops
from nd4jops._files import writing
from tests.files.samples import assert_identical
from tests.recordings import FAULTS, ND4J_DTYPES, fault_array

SUFFIXES = [".npy", ".npz", ".bin", ".txt", ".csv", ".tsv"]


@st.composite
def any_arrays(draw, dtypes, shapes):
    """Arbitrary bits, in any order of axes and of bytes."""
    dtype, shape = np.dtype(draw(st.sampled_from(dtypes))), draw(shapes)
    size = int(np.prod(shape)) * dtype.itemsize
    bits = np.frombuffer(draw(st.binary(min_size=size, max_size=size)), np.uint8)
    x = (bits % 2 if dtype.kind == "b" else bits).view(dtype).reshape(shape)
    if draw(st.booleans()):
        x = x.byteswap().view(dtype.newbyteorder())
    return x.transpose(draw(st.permutations(range(x.ndim))))


REAL = list(ND4J_DTYPES.values())
ANY_SHAPE = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("saved")


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".bin"])
@given(data=st.data())
def test_binary_formats_keep_every_bit(suffix, folder, data):
    dtypes = REAL if suffix == ".bin" else [*REAL, np.complex64, np.complex128]
    x = data.draw(any_arrays(dtypes, ANY_SHAPE))
    nd4jops.save(folder / f"x{suffix}", x)
    assert_identical(nd4jops.load(folder / f"x{suffix}"), x)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("suffix", [".txt", ".csv", ".tsv"])
@given(data=st.data())
def test_text_formats_keep_every_value(suffix, folder, data):
    shapes = ANY_SHAPE if suffix == ".txt" else hnp.array_shapes(max_dims=2, max_side=3)
    x = data.draw(any_arrays(REAL, shapes))
    nd4jops.save(folder / f"x{suffix}", x)
    loaded = nd4jops.load(folder / f"x{suffix}")
    if suffix != ".txt" and x.shape[1:] == (1,):
        x = x[:, 0]
    assert loaded.shape == x.shape
    assert repr(loaded.tolist()) == repr(x.tolist())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_array_of_several_blocks(suffix, tmp_path):
    x = np.arange(2**18 + 2**10, dtype=">i4").reshape(2**10, -1).T[::-1]
    nd4jops.save(tmp_path / f"x{suffix}", x)
    np.testing.assert_array_equal(nd4jops.load(tmp_path / f"x{suffix}"), x)


@pytest.mark.parametrize("case", ["F01", "F02", "F03", "F04"])
def test_numpy_reads_what_is_saved(case, tmp_path):
    x = fault_array(FAULTS[case]["input"]["x"])
    nd4jops.save(tmp_path / "x.npy", x)
    writing.save_named(tmp_path / "x.npz", {"a/b": x, "file": x})
    assert (tmp_path / "x.npy").read_bytes()[:6].hex() == FAULTS["F04"]["expected"]["magic_hex"]
    assert_identical(np.load(tmp_path / "x.npy"), x)
    with np.load(tmp_path / "x.npz") as named:
        assert list(named) == ["a/b", "file"]
        assert_identical(named["a/b"], x)


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (np.float32(2), np.float32([[2]])),
        (np.float16([1, 2]), np.float32([[1, 2]])),
        ([[2**53], [-1]], [[2.0**53], [-1]]),
        ([True], [[1.0]]),
    ],
)
def test_the_old_versions_get_floats_and_two_axes(x, expected, tmp_path):
    nd4jops.save(tmp_path / "weights.dat", x, nd4j_version="0.7.2")
    assert_identical(nd4jops.load(tmp_path / "weights.dat"), expected)


@pytest.mark.parametrize(
    ("name", "x", "version", "cause"),
    [
        ("x.dat", [1], None, "does not tell the format"),
        ("x.zip", [1], "0.9.1", "does not tell the format"),
        ("x.bin", [1], "0.8", "0.9.1"),
        ("x.npy", [1], "0.9.1", "not a format for ND4J 0.9.1"),
        ("x.npy", [1j], "1.0.0-M2.1", "cannot read complex128"),
        ("x.npy", ["a"], None, "elements of type"),
        ("x.npy", np.ma.array([1], mask=True), None, "masked"),
        ("x.npy", np.zeros((1,) * 33), None, "the limit is 32"),
        ("x.bin", [1j], None, "no type for complex128"),
        ("x.bin", [], "0.9.1", "no empty arrays"),
        ("x.bin", [2**53 + 1], "0.9.1", "as 9007199254740992, in float32"),
        ("x.bin", np.int32([3, -(2**24) - 1]), "0.7.2", "as -16777216, in float32"),
        ("x.txt", [16777217, 3], "1.0.0-M2.1", "16777217 .* as 16777216.* Use .bin"),
        ("x.bin", np.broadcast_to(0.0, 2**31), "0.9.1", "32 bits"),
        ("x.txt", [1, np.nan], "1.0.0-M2.1", "cannot read nan"),
        ("x.txt", [], "1.0.0-M2.1", "cannot read an empty"),
        ("x.csv", [1j], None, "cannot hold complex128"),
        ("x.csv", np.zeros((1, 1, 1)), None, "cannot hold an array of shape"),
    ],
)
def test_what_would_not_load_back_is_refused(name, x, version, cause, tmp_path):
    (tmp_path / name).write_text("old")
    with pytest.raises(nd4jops.Nd4jOpsError, match=f"^save: .*{cause}"):
        nd4jops.save(tmp_path / name, x, nd4j_version=version)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_only_ordinary_files_are_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe.npy")
    with pytest.raises(ValueError, match="ordinary file"):
        nd4jops.save(tmp_path / "pipe.npy", [1])
    with pytest.raises(FileNotFoundError, match="No such folder"):
        nd4jops.save(tmp_path / "absent" / "x.npy", [1])


def test_a_private_file_stays_private_while_it_is_replaced(tmp_path):
    path = tmp_path / "x.npy"
    path.touch(0o400)
    with writing.mapped_output(path, (2,), np.dtype(float)) as out:
        assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o400] * 2
        out[...] = 1, 2
    assert (path.stat().st_mode & 0o777, nd4jops.load(path).tolist()) == (0o400, [1, 2])


@contextlib.contextmanager
def acting_as(user, groups):
    before = os.getgroups()
    try:
        os.setgroups(groups), os.setegid(user), os.seteuid(user)
        yield
    finally:
        os.seteuid(0), os.setegid(0), os.setgroups(before)


def access(path):
    status = path.stat()
    return status.st_uid, status.st_gid, status.st_mode & 0o7777


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can act as other users.")
@pytest.mark.parametrize(
    ("user", "groups", "mode", "expected"),
    [
        (0, [], 0o640, (1001, 2001, 0o640)),
        (1001, [2001], 0o640, (1001, 2001, 0o640)),
        (1001, [], 0o640, (1001, 1001, 0o600)),
        (1001, [], 0o664, (1001, 1001, 0o644)),
        (1002, [2001], 0o660, (1002, 2001, 0o660)),
        (1002, [2001], 0o640, None),
    ],
)
def test_owner_group_and_mode_are_kept_and_nobody_gains_access(user, groups, mode, expected):
    with tempfile.TemporaryDirectory() as folder:  # Others cannot reach pytest's folders.
        os.chmod(folder, 0o777)
        nd4jops.save(path := Path(folder, "x.npy"), [1])
        os.chown(path, 1001, 2001)
        path.chmod(mode)
        refusal = contextlib.nullcontext() if expected else pytest.raises(PermissionError)
        with acting_as(user, groups), refusal:
            nd4jops.save(path, [2])
        assert access(path) == (expected or (1001, 2001, mode))
        assert (nd4jops.load(path), os.listdir(folder)) == (2 if expected else 1, ["x.npy"])


@pytest.mark.skipif(sys.platform != "linux", reason="These are Linux's ACLs.")
def test_an_acl_is_kept_and_none_is_gained(tmp_path):
    # The owner, user 1001, the group, the mask and the others.
    entries = (1, 6, -1), (2, 4, 1001), (4, 0, -1), (16, 4, -1), (32, 0, -1)
    acl = b"\2\0\0\0" + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    listed, plain, name = tmp_path / "listed.npy", tmp_path / "plain.npy", "system.posix_acl_access"
    listed.touch(), plain.touch(0o640)
    os.setxattr(listed, name, acl)
    os.setxattr(tmp_path, "system.posix_acl_default", acl)
    nd4jops.save(listed, [1]), nd4jops.save(plain, [1])
    assert os.getxattr(listed, name) == acl and name not in os.listxattr(plain)


def test_saving_over_the_file_that_is_mapped(tmp_path):
    nd4jops.save(tmp_path / "x.bin", np.arange(5000))
    nd4jops.save(tmp_path / "x.bin", nd4jops.load(tmp_path / "x.bin", mmap=True)[::-1])
    assert_identical(nd4jops.load(tmp_path / "x.bin"), np.arange(5000)[::-1])


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("is_mapped", [False, True])
@pytest.mark.hard_use
def test_running_out_of_room_keeps_the_old_file(suffix, is_mapped, tmp_path, monkeypatch):
    # A limit on file size fails a write midway as a full disk does, and needs no privileges.
    import resource

    path = tmp_path / f"x{suffix}"
    path.write_text("old")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # An import would leave half a .pyc.
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
    try:
        with pytest.raises(OSError) as caught:
            if is_mapped:
                with writing.mapped_output(path, (50_000,), np.dtype(float)):
                    pass
            else:
                nd4jops.save(path, np.arange(50_000.0))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(path))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


STALLING_SAVE = """
import sys, time
import numpy as np
from nd4jops._files import writing

def stall(count):
    print("writing", flush=True)
    while True:
        time.sleep(0.05)

writing.write(sys.argv[1], np.arange(10**6), progress=stall)
"""


@pytest.mark.parametrize("name", ["x.npz", "x.bin"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.hard_use
def test_an_interrupted_save_keeps_the_old_file(ending, name, tmp_path):
    nd4jops.save(tmp_path / name, [1, 2])
    command = [sys.executable, "-c", STALLING_SAVE, tmp_path / name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout.readline() == b"writing\n"
        child.send_signal(ending)
    assert child.returncode == -ending
    assert nd4jops.load(tmp_path / name).tolist() == [1, 2]
    assert len(list(tmp_path.glob(".*.partial"))) == (ending == signal.SIGKILL)
