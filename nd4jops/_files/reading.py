"""Telling a file's format from its content, and reading it."""

import contextlib
import io
import os
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any, Literal, TypeAlias

from nd4jops import _text
from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError, InvalidTypeError, InvalidValueError, names_errors
from nd4jops._files import model_zip, tables, unpacked
from nd4jops._files.contents import Contents
from nd4jops._files.nd4j import text, word_vectors
from nd4jops._files.nd4j.record import JAVA_OBJECT_MAGIC
from nd4jops._files.tables.options import AS_FOUND, Options, checked
from nd4jops._files.zips import archive, word_vectors as zipped_vectors
from nd4jops._functions.arguments import flag

PathLike: TypeAlias = str | os.PathLike[str]
Mapped: TypeAlias = Literal["never", "always", "if possible"]

_OTHER_FORMATS = {
    (b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "is compressed. Unpack it first.",
    (b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5"): (
        "is a Python pickle, and unpickling can run any code. Save the array as .npy."
    ),
    (JAVA_OBJECT_MAGIC,): "is a serialised Java object. In Java, save it with Nd4j.saveBinary.",
    (b"\xd0\xcf\x11\xe0",): "is an Excel workbook or the like. Save the sheet as CSV.",
}
# Neither has a magic number. Each pattern needs a control byte, so that no table matches.
_OTHER_BINARIES = {
    # The offset of the root table, then the sizes of its index and of the table itself.
    re.compile(rb"(?s)[\x0c-\x40]\0\0\0(\0\0){0,3}[\x06-\x3c]\0.\0"): (
        "looks like a SameDiff graph (.fb), which only ND4J can read. Open it with `nd4jops "
        "pipeline` or load_model."
    ),
    re.compile(rb"(?s)\d+ \d+\r?\n\S+ .*[\0-\x08]"): (
        "looks like word vectors in word2vec's binary format. In Java, read them with "
        "WordVectorSerializer, and save them with its writeWord2VecModel."
    ),
}


@names_errors
def load(
    path: PathLike | bytes | bytearray | memoryview | IO[bytes],
    *,
    mmap: bool = False,
    columns: str | int | Iterable[str | int] | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    keep_empty_rows: bool | None = None,
    skip_lines: Iterable[int] | None = None,
) -> Array | dict[str, Array]:
    """Read an array, telling the format from the content. No JVM is needed.

    The formats are ND4J's binary and text formats of any version, BinarySerde's, a DL4J model zip
    (its weights), .npy, .npz and delimited text. Several arrays in an .npz or in one stream give a
    dict by name. So do a saved normalizer (`mean` and `std`, or `min` and `max`, and `label_mean`
    and so on), a saved DataSet (`features`, `labels`, `features_mask` and `labels_mask`), and word
    vectors (`words` and `vectors`).

    >>> import nd4jops
    >>> nd4jops.save("weights.bin", [[1.5, -2.0, 0.25]], nd4j_version="0.9.1")
    >>> load("weights.bin")
    array([[ 1.5 , -2.  ,  0.25]])

    Args:
        path: A path, a file's bytes, or a binary file object, which is read from where it stands.
        mmap: Map a .npy, an ND4J binary file or a DataSet instead of reading it. The arrays are
            read-only, and have the file's byte order.
        columns: The columns of a table to read, by name or by position in the file from 0. The
            others may hold anything, such as dates or labels. One column gives a vector.
        header: Whether a table's first row is a header. For this and the arguments below, None
            means to tell from the file, or raise.
        decimal: A table's decimal mark.
        keep_empty_rows: Whether a table's empty rows are read as NaN, or left out.
        skip_lines: Lines of a table to leave out, counted from 1, or from -1 at the end. With a
            list, even an empty one, the last row is never taken for a total.
    """
    wanted = checked(columns, header, decimal, keep_empty_rows, skip_lines)
    mapped: Mapped = "always" if flag(mmap, "mmap") else "never"
    with _opened(path) as (stream, label):
        contents = read_stream(stream, label, mapped, wanted=wanted)
    arrays = contents.arrays
    return arrays if contents.is_record or len(arrays) > 1 else arrays.popitem()[1]


@contextlib.contextmanager
def _opened(source: Any) -> Iterator[tuple[IO[bytes], str]]:
    """A stream that begins at 0, and its name for messages."""
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            yield file, os.fsdecode(source)
    elif hasattr(source, "read") and not isinstance(source, io.TextIOBase):
        name = getattr(source, "name", None)
        is_whole = _is_on_disk(source) and source.tell() == 0
        stream = source if is_whole else _in_memory(source.read())
        yield stream, name if isinstance(name, str) and name else "the stream"
        if is_whole:
            source.seek(0, os.SEEK_END)
    else:
        yield _in_memory(source), "the bytes"


def _in_memory(content: Any) -> IO[bytes]:
    with contextlib.suppress(TypeError, ValueError):
        if (view := memoryview(content)).itemsize == view.ndim == 1:
            return io.BytesIO(content if isinstance(content, bytes) else view.tobytes())
    raise InvalidTypeError(
        f"cannot read from {type(content).__name__}. Pass a string or a Path, bytes, or a file "
        'opened with "rb".'
    )


def _is_on_disk(stream: Any) -> bool:
    """Not just any stream with a descriptor: that of gzip.open leads to the packed bytes."""
    return isinstance(getattr(stream, "raw", None), io.FileIO) and stream.seekable()


def require_path(path: PathLike) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise InvalidTypeError(f"path has type {type(path).__name__}. Pass a string or a Path.")
    return os.fsdecode(path)


def read(
    path: PathLike,
    mapped: Mapped,
    member: str | None = None,
    whole: bool = False,
    wanted: Options = AS_FOUND,
) -> Contents:
    """What a file holds. `member` picks a part by name. `whole` asks for all of a model zip."""
    name = require_path(path)
    with open(name, "rb") as stream:
        return read_stream(stream, name, mapped, member, whole, wanted)


def read_stream(
    stream: IO[bytes],
    label: str,
    mapped: Mapped = "never",
    member: str | None = None,
    whole: bool = False,
    wanted: Options = AS_FOUND,
) -> Contents:
    try:
        return _read(stream, label, mapped, member, whole, wanted)
    except FileFormatError as error:
        joint = ", " if str(error).startswith("line ") else ": "
        raise FileFormatError(f"{label}{joint}{error}") from error.__cause__


def _read(
    stream: IO[bytes],
    label: str,
    mapped: Mapped,
    member: str | None,
    whole: bool,
    wanted: Options,
) -> Contents:
    if not stream.seekable():
        stream = io.BytesIO(stream.read())
    size = stream.seek(0, os.SEEK_END)
    head = unpacked.head_of(stream)
    can_map = _is_on_disk(stream)
    contents = unpacked.read(stream, size, mapped != "never" and can_map)
    if mapped == "always" and size and (contents is None or not can_map):
        raise _cannot_map(label)
    if contents is None and head.startswith(archive.MAGICS):
        with archive.opened(stream, size) as zipped:
            if zipped.has_word_vectors:
                contents = zipped_vectors.read(zipped)
            elif whole and member is None and zipped.is_model:
                contents = model_zip.read(zipped)
            else:
                contents, member = zipped.read(member), None
    if contents is None:
        start = _start_of_text(stream, head)
        asks_for_table = wanted.is_given or member not in (None, "words", "vectors")
        if not asks_for_table and word_vectors.recognises(start):
            contents = word_vectors.read(_text.blocks(stream))
        elif text.recognises(start):
            title, array = text.read("".join(_text.blocks(stream)))
            contents = Contents(title, {"": array})
        else:
            return _read_table(stream, start, member, wanted)
    if wanted.columns is not None:
        raise InvalidValueError(
            f"{label} is not a table but {contents.format}, so it has no columns to pick. Leave "
            f"out {wanted.spelled('columns')}"
            + (", and pick a table's as FILE:A,B." if wanted.is_from_shell else ", and index it.")
        )
    # At a shell, one flag serves all of a command's tables.
    if not wanted.is_from_shell and wanted._replace(keep_empty_rows=None) != AS_FOUND:
        raise InvalidValueError(
            f"{label} is not a table but {contents.format}. Leave out header, decimal and "
            "skip_lines."
        )
    return contents if member is None else contents.only(member)


def _read_table(stream: IO[bytes], start: str, member: str | None, wanted: Options) -> Contents:
    if member is not None:
        wanted = wanted.picking([member])
    try:
        return tables.read(stream, wanted)
    except FileFormatError as error:
        if wanted.columns is None and word_vectors.may_be(start):
            raise FileFormatError(
                f"{error} If these are word vectors, put a line above them with their number and "
                "their length, as in `5000 100`."
            ) from None
        raise


def _cannot_map(label: str) -> InvalidValueError:
    return InvalidValueError(
        f"{label} cannot be mapped: only .npy and ND4J binary files on disk can. Leave "
        "mmap=False, or convert it to .npy."
    )


def _start_of_text(stream: IO[bytes], head: bytes) -> str:
    """The first lines of a file that is in none of our binary formats, nor in another."""
    for magics, cause in _OTHER_FORMATS.items():
        if head.startswith(magics):
            raise FileFormatError(f"the file {cause}")
    for pattern, cause in _OTHER_BINARIES.items():
        if pattern.match(head):
            raise FileFormatError(f"the file {cause}")
    start = next(_text.blocks(stream), "")
    if "\0" in start[:512]:
        raise FileFormatError(
            "the file is damaged, or of an unknown kind. The known kinds are ND4J's binary and "
            "text files, normalizers and DataSets, DL4J model zips and word vectors, .npy, .npz, "
            "and delimited text in UTF-8."
        )
    return start
