"""Zip files: NumPy's .npz, and the models and word vectors that DL4J saves."""

import contextlib
import posixpath
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import IO

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError, Nd4jOpsError
from nd4jops._files import npy, raw, unpacked
from nd4jops._files.contents import TEXT, Contents, is_text
from nd4jops._files.nd4j.record import JAVA_OBJECT_MAGIC

MAGICS = (b"PK\3\4", b"PK\5\6")
#: A zip may inflate to the larger of this size and this multiple of its own.
FREE_BYTES, MAX_RATIO = 1 << 30, 100
_DEFLATE_BEST_RATIO, _END_RECORD_BYTES = 1032, 22
WEIGHTS, UPDATER_STATE, NORMALIZER = "coefficients.bin", "updaterState.bin", "normalizer.bin"
NO_WEIGHTS = "noParams.marker"
VECTORS_AS_TEXT, VECTORS_AS_ARRAY, VOCABULARY = "syn0.txt", "syn0.bin", "vocabulary.json"
#: The one array of an .npz that may be text, so that word vectors can be kept in one.
WORDS = "words"
_MODEL_TITLE, _VECTORS_TITLE = "DL4J model zip", "DL4J word vectors zip"


class Archive:
    """An open zip that holds arrays."""

    def __init__(self, zipped: zipfile.ZipFile, size: int) -> None:
        self._zipped, self._size = zipped, size
        self.entries = zipped.infolist()
        #: `members` are the entries that hold arrays, by the names that pick them.
        self.title, self.members = _catalogue(self.entries)
        self.is_model = self.title == _MODEL_TITLE
        self.has_word_vectors = self.title == _VECTORS_TITLE
        if self.is_model and (normalizer := self.beside_weights(NORMALIZER)):
            self.members[NORMALIZER] = normalizer

    def beside_weights(self, name: str) -> zipfile.ZipInfo | None:
        """The model's entry of this name. Of two, DL4J reads the last."""
        path = self.members[WEIGHTS].filename.removesuffix(WEIGHTS) + name
        return next((entry for entry in reversed(self.entries) if entry.filename == path), None)

    def read(self, member: str | None) -> Contents:
        """The member that is named, or else a model's weights or every .npy."""
        if member is None and WEIGHTS not in self.members:
            _require_bounded(list(self.members.values()), self._size)
            arrays: dict[str, Array] = {}
            for name, entry in self.members.items():
                arrays |= qualified(name, self.read_entry(entry))
            return Contents(self.title, arrays)
        member = WEIGHTS if member is None else member
        name, _, part = (member, "", "") if member in self.members else member.partition(":")
        if name not in self.members:
            raise FileFormatError(f"it has no array {member!r}, only {', '.join(self.members)}.")
        contents = self.read_entry(self.members[name])
        if part and not contents.is_record:
            raise FileFormatError(f"it has no array {member!r}, since {name} is a single array.")
        if part:
            return contents.only(part)
        return contents if contents.is_record else Contents(self.title, qualified(name, contents))

    def read_entry(self, entry: zipfile.ZipInfo) -> Contents:
        with self.open(entry) as stream:
            try:
                if entry.filename == f"{WORDS}.npy":
                    return _read_words(stream, entry.file_size)
                contents = unpacked.read(stream, entry.file_size, False)
                if contents is None:
                    raise FileFormatError(self._why_unreadable(unpacked.head_of(stream)))
                if "arr_1" in contents.arrays:
                    raise FileFormatError(
                        f"there are {len(contents.arrays):,} arrays, not one. Unzip it first."
                    )
                return contents
            except FileFormatError as error:
                raise FileFormatError(f"in {entry.filename}, {error}") from error

    def _why_unreadable(self, head: bytes) -> str:
        if head.startswith(JAVA_OBJECT_MAGIC):
            return "there is a serialised Java object, which only Java can read."
        if self.is_model and self.beside_weights(NO_WEIGHTS) and not head:
            return "there is no array, since the network has no weights."
        return "this is neither a .npy file nor an ND4J array."

    @contextlib.contextmanager
    def open(self, entry: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
        _require_bounded([entry], self._size)
        with _damage_reported(), self._zipped.open(entry) as stream:
            yield stream
            # zipfile verifies the checksum only on reaching the end.
            while stream.read(1 << 20):
                pass


@contextlib.contextmanager
def opened(stream: IO[bytes], size: int) -> Iterator[Archive]:
    with _damage_reported(), zipfile.ZipFile(stream) as zipped:
        held = Archive(zipped, size)
        # zipfile passes over whatever lies before or after the last zip, which may be an array.
        stream.seek(max(size - _END_RECORD_BYTES - len(zipped.comment), 0))
        is_alone = stream.read(4) == MAGICS[1] and any(not e.header_offset for e in held.entries)
        if not (is_alone or held.is_model):
            raise FileFormatError("it holds other data beside the zip. Save each in its own file.")
        yield held


def _read_words(stream: IO[bytes], size: int) -> Contents:
    source, placement = raw.Source(stream, size, False), npy.read_placement(stream, is_text=True)
    words = source.read(placement)
    if source.left:
        raise FileFormatError(f"{source.left:,} bytes follow the array, so it is damaged.")
    return Contents(
        placement.format, {"": words.astype(TEXT) if words.dtype.kind == "U" else words}
    )


def qualified(member: str, contents: Contents) -> dict[str, Array]:
    """A member's arrays, by the names that pick them from the zip."""
    return {f"{member}:{name}" if name else member: x for name, x in contents.arrays.items()}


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


def _catalogue(entries: list[zipfile.ZipInfo]) -> tuple[str, dict[str, zipfile.ZipInfo]]:
    # A model that was unpacked and zipped again sits in a folder, on a Mac beside shadow files.
    entries = [entry for entry in entries if not entry.filename.startswith("__MACOSX/")]
    named = [(posixpath.basename(entry.filename), entry) for entry in entries]
    if any(name == WEIGHTS for name, _ in named):
        title, named = _MODEL_TITLE, [pair for pair in named if pair[0] in (WEIGHTS, UPDATER_STATE)]
    elif vectors := [pair for pair in named if pair[0] in (VECTORS_AS_TEXT, VECTORS_AS_ARRAY)]:
        title, named = _VECTORS_TITLE, vectors + [pair for pair in named if pair[0] == VOCABULARY]
    else:
        title = "NumPy .npz"
        named = [(e.filename[:-4], e) for e in entries if e.filename.endswith(".npy")]
    if not named:
        is_workbook = any(e.filename in ("xl/workbook.xml", "content.xml") for e in entries)
        way_out = "Save the sheet as CSV." if is_workbook else "Unzip the file that has the array."
        raise FileFormatError(f"the zip holds no .npy file and no {WEIGHTS}. {way_out}")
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


def write(stream: IO[bytes], arrays: Mapping[str, Array], progress: raw.Progress) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        for name, array in arrays.items():
            if is_text(array):  # NumPy would pickle it.
                array = array.astype(f"U{np.strings.str_len(array).max(initial=1)}")
            is_large = array.nbytes > zipfile.ZIP64_LIMIT - npy.MAX_HEADER_BYTES
            with archive.open(f"{name}.npy", "w", force_zip64=is_large) as entry:
                npy.write(entry, array, progress)
