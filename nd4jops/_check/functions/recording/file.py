"""A recording's .npz: its version, an index in JSON, and the bytes of the arrays that it names."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError, InvalidValueError
from nd4jops._files.zips import archive
from nd4jops._storage import atomic_write

VERSION = 1
#: The array that holds the version, in every version.
_MARK = "nd4jops_recording"
#: All of a recording is held in memory, where JSON takes many times its size.
_MOST_BYTES, _MOST_INDEX_BYTES = 1000 << 20, 64 << 20


def read(path: Path) -> tuple[Any, Array]:
    """The index and the data."""
    try:
        with path.open("rb") as stream:
            if stream.read(4) not in archive.MAGICS:
                raise FileFormatError(
                    "it is no .npz, and so no recording. If Git LFS keeps it, fetch it."
                )
            with archive.opened(stream, os.fstat(stream.fileno()).st_size) as opened:
                index, data = _read_members(opened)
    except OSError as error:
        raise InvalidValueError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    except FileFormatError as error:
        raise FileFormatError(f"cannot read the recording {path}: {error}") from error
    try:
        return json.loads(index.tobytes()), data
    except (ValueError, RecursionError) as error:
        raise damaged(path, "its index is not JSON") from error


def _read_members(opened: archive.Archive) -> tuple[Array, Array]:
    def member(name: str, most_bytes: int) -> Array:
        if (entry := opened.members.get(name)) is None:
            raise FileFormatError(f"it has no array {name!r}, so record= did not write it.")
        if entry.file_size > most_bytes + 1024:  # and a header
            raise FileFormatError(
                f"its {name} has {entry.file_size:,} bytes, and the limit is {most_bytes:,}."
            )
        return next(iter(opened.read_entry(entry).arrays.values())).reshape(-1)

    if (version := member(_MARK, 8).tolist()) != [VERSION]:
        raise FileFormatError(
            f"it is of format {' '.join(map(str, version))}, and this nd4jops reads format "
            f"{VERSION}. Upgrade nd4jops."
        )
    return member("index", _MOST_INDEX_BYTES), member("data", _MOST_BYTES)


def damaged(path: Path, cause: str) -> FileFormatError:
    return FileFormatError(f"the recording {path} is damaged ({cause[:200]}). Copy it again.")


def require_room(path: Path, data_bytes: int, index_bytes: int = 0) -> None:
    if data_bytes > _MOST_BYTES or index_bytes > _MOST_INDEX_BYTES:
        raise InvalidValueError(
            f"{path} would hold over {_MOST_BYTES >> 20} MiB of arrays, or over "
            f"{_MOST_INDEX_BYTES >> 20} MiB of other values. Record fewer or smaller inputs, as "
            "cases=. To leave out a network's layers, check against lambda x: model(x)."
        )


def stamp(path: Path) -> tuple[int, ...] | None:
    """It changes when the file is written."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def write(path: Path, index: Any, data: bytearray, before: tuple[int, ...] | None) -> None:
    """`before` is the stamp that the file had when it was read."""
    text = json.dumps(index, separators=(",", ":"), allow_nan=False).encode()
    require_room(path, len(data), len(text))
    arrays: dict[str, Any] = {
        _MARK: np.array(VERSION, "<i8"),
        "index": np.frombuffer(text, np.uint8),
        "data": np.frombuffer(data, np.uint8),
    }
    try:
        with atomic_write(path) as stream:
            np.savez_compressed(stream, **arrays)
            if stamp(path) != before:
                raise InvalidValueError(
                    f"something else wrote {path} during this check, and it was left as it is. "
                    "Run the check again, or give each check its own file."
                )
    except OSError as error:
        raise InvalidValueError(
            f"cannot write {path}: {error.strerror}. Check the path."
        ) from error
