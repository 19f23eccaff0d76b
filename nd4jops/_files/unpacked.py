"""The binary formats whose elements lie as they are, whether in a file or in an entry of a zip."""

from collections.abc import Callable
from typing import IO

from nd4jops._errors import FileFormatError
from nd4jops._files import npy, raw
from nd4jops._files.contents import Contents
from nd4jops._files.nd4j import binary, datasets, normalizers, serde
from nd4jops._files.nd4j.record import Record

_DAMAGED = "The file is cut off or damaged, or holds other data too."
_SCRAMBLED = (
    "Nd4j.writeAsNumpy leaves such bytes when it scrambles a view: write view.dup('c') instead. "
    "Otherwise the file is cut off or damaged."
)


def head_of(stream: IO[bytes]) -> bytes:
    """Enough bytes to tell the format. The stream is left at its start."""
    stream.seek(0)
    head = stream.read(512)
    stream.seek(0)
    return head


def read(stream: IO[bytes], size: int, mapped: bool) -> Contents | None:
    """What a stream of `size` bytes holds, or None if it is in none of these formats."""
    head, record = head_of(stream), Record(stream, size, mapped)
    if head and npy.MAGIC.startswith(head[: len(npy.MAGIC)]):
        return _read_arrays(record, npy.read_placement, _SCRAMBLED)
    if binary.recognises(head):
        return _read_arrays(record, binary.read_placement)
    if normalizers.recognises(record, head):
        return normalizers.read(record, head)
    if datasets.recognises(head):
        return datasets.read(record, head)
    if serde.recognises(head):
        return _read_arrays(record, serde.read_placement)
    return None


def _read_arrays(
    source: raw.Source, read_placement: Callable[[IO[bytes]], raw.Placement], advice: str = _DAMAGED
) -> Contents:
    """One array, or several that were written one after another."""
    first = read_placement(source.stream)
    arrays = [source.read(first)]
    while left := source.left:
        try:
            arrays.append(source.read(read_placement(source.stream)))
        except FileFormatError as error:
            raise FileFormatError(
                f"the {left:,} bytes after array {len(arrays)} are not another array. {advice}"
            ) from error
    names = [f"arr_{index}" for index in range(len(arrays))] if arrays[1:] else [""]
    return Contents(first.format, dict(zip(names, arrays, strict=True)), is_record=len(names) > 1)
