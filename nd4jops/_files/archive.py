"""Zip files: NumPy's .npz, and the models that DL4J saves."""

import contextlib
import posixpath
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import IO

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError, Nd4jOpsError
from nd4jops._files import binary, npy, raw

MAGICS = (b"PK\3\4", b"PK\5\6")
#: A zip may inflate to the larger of this size and this multiple of its own.
FREE_BYTES, MAX_RATIO = 1 << 30, 100
_DEFLATE_BEST_RATIO = 1032
_WEIGHTS = "coefficients.bin"
_DL4J_ARRAYS = (_WEIGHTS, "updaterState.bin")


def read(
    stream: IO[bytes], size: int, member: str | None, label: str
) -> tuple[str, dict[str, Array]]:
    """The kind of zip and its arrays: the one named, or else a model's weights or every .npy."""
    with _damage_reported(), zipfile.ZipFile(stream) as archive:
        title, entries = _catalogue(archive)
        if member is None and _WEIGHTS in entries:
            member = _WEIGHTS
        if member is not None:
            if member not in entries:
                raise FileFormatError(f"it has no array {member!r}, only {', '.join(entries)}.")
            entries = {member: entries[member]}
        _require_bounded(list(entries.values()), size)
        return title, {name: _read_entry(archive, entry, label) for name, entry in entries.items()}


@contextlib.contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except Nd4jOpsError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        struct.error,
        EOFError,
        NotImplementedError,
        OverflowError,
        ValueError,
    ) as error:
        raise FileFormatError(
            f"the zip is cut off or damaged ({error or 'it ends early'}). Copy it again."
        ) from error


def _catalogue(archive: zipfile.ZipFile) -> tuple[str, dict[str, zipfile.ZipInfo]]:
    # A model that was unpacked and zipped again sits in a folder, on a Mac beside shadow files.
    entries = [entry for entry in archive.infolist() if not entry.filename.startswith("__MACOSX/")]
    named = [(posixpath.basename(entry.filename), entry) for entry in entries]
    if any(name == _WEIGHTS for name, _ in named):
        title, named = "DL4J model zip", [pair for pair in named if pair[0] in _DL4J_ARRAYS]
    else:
        title = "NumPy .npz"
        named = [(e.filename[:-4], e) for e in entries if e.filename.endswith(".npy")]
    if not named:
        is_workbook = any(e.filename in ("xl/workbook.xml", "content.xml") for e in entries)
        way_out = "Save the sheet as CSV." if is_workbook else "Unzip the file that has the array."
        raise FileFormatError(f"the zip holds no .npy file and no {_WEIGHTS}. {way_out}")
    if len(dict(named)) < len(named):
        raise FileFormatError("the zip holds two arrays of one name. Unzip the one that you want.")
    return title, dict(named)


def _require_bounded(entries: list[zipfile.ZipInfo], size: int) -> None:
    for entry in entries:
        is_stored = entry.compress_type == zipfile.ZIP_STORED
        if entry.flag_bits & 1 or not (is_stored or entry.compress_type == zipfile.ZIP_DEFLATED):
            raise FileFormatError(
                f"{entry.filename} is encrypted, or packed by a method other than deflate. "
                "Unzip it first."
            )
        most = entry.compress_size * (1 if is_stored else _DEFLATE_BEST_RATIO)
        if entry.file_size > most or not 0 <= entry.header_offset <= size - entry.compress_size:
            raise FileFormatError(
                f"{entry.filename} claims {entry.file_size:,} bytes, more than the zip can hold, "
                "so the zip is cut off or damaged. Copy it again."
            )
    total = sum(entry.file_size for entry in entries)
    if total > max(FREE_BYTES, MAX_RATIO * size):
        raise FileFormatError(
            f"the zip would inflate from {size:,} to {total:,} bytes, and the limit is 1 GiB or "
            f"{MAX_RATIO} times its size. If you trust it, unzip it and load the files inside."
        )


def _read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, label: str) -> Array:
    label = f"{label}:{entry.filename}"
    with archive.open(entry) as stream:
        try:
            head = stream.read(512)
            stream.seek(0)
            if head.startswith(npy.MAGIC):
                layout = npy.read_layout(stream)
            elif binary.recognises(head):
                layout = binary.read_layout(stream, entry.file_size, label)
            else:
                raise FileFormatError("this is neither a .npy file nor an ND4J array.")
            array = raw.read(stream, entry.file_size, layout, False, label)
        except FileFormatError as error:
            raise FileFormatError(f"in {entry.filename}, {error}") from error
        # zipfile verifies the checksum only on reaching the end.
        while stream.read(1 << 20):
            pass
    return array


def write(stream: IO[bytes], arrays: Mapping[str, Array], progress: raw.Progress) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            is_large = array.nbytes > zipfile.ZIP64_LIMIT - npy.MAX_HEADER_BYTES
            with archive.open(f"{name}.npy", "w", force_zip64=is_large) as entry:
                npy.write(entry, array, progress)
