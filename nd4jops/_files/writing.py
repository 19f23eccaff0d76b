"""Choosing a format from a file's name, and writing it whole or not at all."""

import contextlib
import errno
import math
import mmap
import os
import tempfile
import traceback
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import to_numpy
from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError, names_errors
from nd4jops._files import npy, raw, tables
from nd4jops._files.contents import is_text
from nd4jops._files.nd4j import binary, text
from nd4jops._files.reading import PathLike, require_path
from nd4jops._files.zips import archive
from nd4jops._storage import atomic_write

_SUFFIXES = (".npy", ".npz", ".bin", ".txt", ".csv", ".tsv")


@names_errors
def save(path: PathLike, x: Any, *, nd4j_version: str | None = None) -> None:
    """Write an array. Until it is complete, an existing file stays as it was.

    >>> save("totals.npy", [1, 3, 6])

    Args:
        path: The suffix sets the format: .npy, .npz, .bin (ND4J binary), .txt (ND4J text), .csv
            or .tsv. With `nd4j_version`, another suffix means ND4J binary.
        nd4j_version: The ND4J that must read the file: "1.0.0-M2.1", "0.9.1" or "0.7.2". The old
            two have only floats and at least two axes, so a vector is saved as one row.
    """
    write(path, x, nd4j_version)


def _unwatched(count: int) -> None:
    """Progress that nobody follows."""


def choose_format(path: PathLike, version: str | None = None) -> str:
    """The suffix of the format to write. It fails early where the file cannot be written."""
    name = require_path(path)
    suffix = os.path.splitext(name)[1].lower()
    readable = (".bin", ".txt") if _is_legacy(version) else (".bin", ".txt", ".npy")
    if suffix not in _SUFFIXES:
        if version is None or suffix in (".zip", ".gz"):
            raise InvalidValueError(
                f"the name {name!r} does not tell the format. End it in .npy, .npz, .bin (ND4J "
                "binary), .txt (ND4J text), .csv or .tsv."
            )
        suffix = ".bin"
    if version is not None and suffix not in readable:
        raise InvalidValueError(f"{suffix} is not a format for ND4J {version}. Use .bin.")
    if os.path.exists(name) and not os.path.isfile(name):
        raise InvalidValueError(f"{name} is a folder, a pipe or a device. Name an ordinary file.")
    if not os.path.isdir(os.path.dirname(os.path.realpath(name))):
        raise FileNotFoundError(errno.ENOENT, "No such folder", os.path.dirname(name))
    return suffix


def _is_legacy(version: str | None) -> bool:
    """Whether this is one of the two old versions. An unknown one is an error."""
    if version is None:
        return False
    from nd4jops._nd4j.versions import LEGACY, require_version

    return require_version(version) in LEGACY


def write(
    path: PathLike, x: Any, version: str | None = None, progress: raw.Progress = _unwatched
) -> None:
    suffix = choose_format(path, version)
    x = _storable(x, "x")
    is_legacy = _is_legacy(version)
    if is_legacy:
        if not x.size:
            raise InvalidValueError(f"ND4J {version} has no empty arrays. Save it for 1.0.0-M2.1.")
        x = np.atleast_2d(x)
        if suffix == ".txt" and x.ndim > 2 and 1 in x.shape:
            raise InvalidValueError(
                f"ND4J {version} can misread text that has three or more axes and one of length "
                f"1, as shape {x.shape} does. Use .bin."
            )
    is_exotic = x.dtype.kind not in "biuf" or _dtypes.is_extended(x.dtype)
    if version is not None and suffix == ".npy" and is_exotic:
        raise InvalidTypeError(f"ND4J {version} cannot read {x.dtype} from a .npy file.")
    if version is not None and (is_legacy or suffix == ".txt"):
        _require_exact_in_float32(x, version)
    with _replacing(path) as stream:
        match suffix:
            case ".npy":
                npy.write(stream, x, progress)
            case ".npz":
                archive.write(stream, {"arr_0": x}, progress)
            case ".bin":
                binary.write(stream, x, is_legacy, progress)
            case ".txt":
                text.write(stream, x, version, progress)
            case _:
                tables.write(stream, x, "," if suffix == ".csv" else "\t", progress)


def _require_exact_in_float32(x: Array, version: str) -> None:
    """ND4J reads such a file in its process's float type, which is float32 unless it was set."""
    if x.dtype.kind not in "iu" or x.itemsize < 4:
        return
    for block in raw.blocks(x, _dtypes.native(x.dtype)):
        magnitude = np.abs(block).astype(np.uint64)
        # All the bits from the lowest that is set must fit float32's 24.
        lowest_bit = magnitude & -magnitude
        for value in block[(magnitude >> 24 >= lowest_bit) & (magnitude > 0)][:1].tolist():
            way_out = (
                "Save it as .bin for 1.0.0-M2.1, or as floats if your ND4J has -Ddtype=double."
                if _is_legacy(version)
                else "Use .bin."
            )
            raise InvalidValueError(
                f"ND4J {version} would read the integer {value} from this file as "
                f"{int(np.float32(value))}, in float32. {way_out}"
            )


def save_named(
    path: PathLike, arrays: Mapping[str, Any], progress: raw.Progress = _unwatched
) -> None:
    """Write several arrays to one .npz."""
    require_npz(path, list(arrays))
    stored = {name: x if is_text(x) else _storable(x, name) for name, x in arrays.items()}
    with _replacing(path) as stream:
        archive.write(stream, stored, progress)


def require_npz(path: PathLike, names: list[str]) -> None:
    if choose_format(path) != ".npz":
        raise InvalidValueError(
            f"{os.fspath(path)} cannot hold several arrays ({', '.join(names)}). Use .npz."
        )


def _storable(data: Any, name: str) -> Array:
    array = to_numpy(data, name)
    if array.ndim > raw.MAX_RANK:
        raise InvalidValueError(f"{name} has rank {array.ndim}, and the limit is {raw.MAX_RANK}.")
    return array


@contextlib.contextmanager
def _replacing(path: PathLike) -> Iterator[IO[bytes]]:
    with _naming(path), atomic_write(require_path(path)) as stream:
        yield stream


@contextlib.contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    """Have an OS error name the caller's file, not a temporary one or none."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


@contextlib.contextmanager
def mapped_output(path: PathLike, shape: tuple[int, ...], dtype: DType) -> Iterator[Array]:
    """Yield an array on disk to fill, which becomes the file at `path` if the block completes.

    Windows renames no file that is mapped, so let go of the array before the block ends.
    """
    if choose_format(path) == ".npy":
        with _replacing(path) as stream:
            npy.write_header(stream, shape, dtype)
            stream.flush()
            try:
                yield _reserve(stream, stream.tell(), shape, dtype)
            except BaseException as error:
                # The calls that failed still hold the array, and with it the map.
                traceback.clear_frames(error.__traceback__)
                raise
        return
    with _scratch(path, shape, dtype) as array:
        yield array
        write(path, array)


@contextlib.contextmanager
def mapped_outputs(
    path: PathLike, shape: tuple[int, ...], dtypes: Mapping[str, DType]
) -> Iterator[tuple[Array, ...]]:
    """The same for several arrays, which become the members of an .npz."""
    require_npz(path, list(dtypes))
    with contextlib.ExitStack() as stack:
        arrays = [stack.enter_context(_scratch(path, shape, dtype)) for dtype in dtypes.values()]
        yield tuple(arrays)
        save_named(path, dict(zip(dtypes, arrays, strict=True)))


@contextlib.contextmanager
def _scratch(path: PathLike, shape: tuple[int, ...], dtype: DType) -> Iterator[Array]:
    """An array in a nameless file beside `path`, since the temporary folder may be in memory."""
    folder = os.path.dirname(os.path.realpath(path))
    with _naming(path), tempfile.TemporaryFile(dir=folder) as scratch:
        yield _reserve(scratch, 0, shape, dtype)


def _reserve(stream: IO[bytes], start: int, shape: tuple[int, ...], dtype: DType) -> Array:
    """Claim the space first: a write through a map onto a full disk kills the process."""
    count = math.prod(shape)
    size = count * dtype.itemsize
    if not size:
        return np.empty(shape, dtype)
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(stream.fileno(), start, size)
    else:
        stream.seek(start)
        raw.write(stream, np.broadcast_to(np.uint8(0), size), np.dtype(np.uint8), _unwatched)
        stream.flush()
    whole = mmap.mmap(stream.fileno(), 0)
    return np.frombuffer(whole, dtype, count, start).reshape(shape)
