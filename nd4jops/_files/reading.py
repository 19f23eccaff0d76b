"""Telling a file's format from its content, and reading it."""

import codecs
import io
import os
from typing import IO, Literal, NamedTuple, TypeAlias

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError, InvalidTypeError, InvalidValueError, names_errors
from nd4jops._files import archive, binary, npy, raw, table, text
from nd4jops._functions.arguments import flag

PathLike: TypeAlias = str | os.PathLike[str]
Mapped: TypeAlias = Literal["never", "always", "if possible"]

_OTHER_FORMATS = {
    (b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "is compressed. Unpack it first.",
    (b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5"): (
        "is a Python pickle, and unpickling can run any code. Save the array as .npy."
    ),
    (b"\xac\xed\0\5",): "is a serialised Java object. In Java, save it with Nd4j.saveBinary.",
    (b"\xd0\xcf\x11\xe0",): "is an Excel workbook or the like. Save the sheet as CSV.",
}


class Contents(NamedTuple):
    format: str
    #: By name. The one array of a file that is not a zip has the name "".
    arrays: dict[str, Array]


@names_errors
def load(path: PathLike, *, mmap: bool = False) -> Array | dict[str, Array]:
    """Read an array, telling the format from the content. No JVM is needed.

    The formats are ND4J's binary and text formats of any version, a DL4J model zip (its
    weights), .npy, .npz and delimited text. An .npz of several arrays gives a dict by name.

    >>> import nd4jops
    >>> nd4jops.save("weights.bin", [[1.5, -2.0, 0.25]], nd4j_version="0.9.1")
    >>> load("weights.bin")
    array([[ 1.5 , -2.  ,  0.25]])

    Args:
        mmap: Map a .npy or ND4J binary file instead of reading it. The array is read-only, and
            has the file's byte order.
    """
    arrays = read(path, "always" if flag(mmap, "mmap") else "never").arrays
    return arrays.popitem()[1] if len(arrays) == 1 else arrays


def require_path(path: PathLike) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise InvalidTypeError(f"path has type {type(path).__name__}. Pass a string or a Path.")
    return os.fsdecode(path)


def read(path: PathLike, mapped: Mapped, member: str | None = None) -> Contents:
    """What a file holds. `member` picks one array of a zip."""
    name = require_path(path)
    with open(name, "rb") as stream:
        try:
            return read_stream(stream, name, mapped, member)
        except FileFormatError as error:
            joint = ", " if str(error).startswith("line ") else ": "
            raise FileFormatError(f"{name}{joint}{error}") from error.__cause__


def read_stream(
    stream: IO[bytes], label: str, mapped: Mapped = "never", member: str | None = None
) -> Contents:
    is_pipe = not stream.seekable()
    if is_pipe:
        stream = io.BytesIO(stream.read())
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    head = stream.read(512)
    stream.seek(0)
    is_npy = bool(head) and npy.MAGIC.startswith(head[: len(npy.MAGIC)])
    is_raw = is_npy or binary.recognises(head)
    if mapped == "always" and size and (is_pipe or not is_raw):
        raise InvalidValueError(
            f"{label} cannot be mapped: only .npy and ND4J binary files on disk can. Leave "
            "mmap=False, or convert it to .npy."
        )
    if head.startswith(archive.MAGICS):
        return Contents(*archive.read(stream, size, member, label))
    if member is not None:
        raise FileFormatError(f"it is not a zip, so it has no array named {member!r}.")
    if is_raw:
        layout = npy.read_layout(stream) if is_npy else binary.read_layout(stream, size, label)
        array = raw.read(stream, size, layout, mapped != "never" and not is_pipe, label)
        return Contents(layout.format, {"": array})
    content = _decode(stream, head)
    read_text = text.read if text.recognises(content) else table.read
    title, array = read_text(content, label)
    return Contents(title, {"": array})


def _decode(stream: IO[bytes], head: bytes) -> str:
    for magics, cause in _OTHER_FORMATS.items():
        if head.startswith(magics):
            raise FileFormatError(f"the file {cause}")
    is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if b"\0" in head and not is_wide:
        raise FileFormatError(
            "the file is damaged, or of an unknown kind. The known kinds are ND4J's binary and "
            "text files, DL4J model zips, .npy, .npz, and delimited text in UTF-8."
        )
    # Any other encoding spells digits as UTF-8 does, and only titles have other characters.
    encoding = "utf-16" if is_wide else "utf-8-sig"
    with io.TextIOWrapper(stream, encoding, errors="backslashreplace") as decoded:
        return decoded.read().removesuffix("\x1a")
