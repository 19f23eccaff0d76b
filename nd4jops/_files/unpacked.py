"""The binary formats whose elements lie as they are, whether in a file or in an entry of a zip."""

from typing import IO

from nd4jops._files import npy, raw
from nd4jops._files.contents import Contents
from nd4jops._files.nd4j import binary, datasets, normalizers
from nd4jops._files.nd4j.record import Record


def head_of(stream: IO[bytes]) -> bytes:
    """Enough bytes to tell the format. The stream is left at its start."""
    stream.seek(0)
    head = stream.read(512)
    stream.seek(0)
    return head


def read(stream: IO[bytes], size: int, mapped: bool, label: str) -> Contents | None:
    """What a stream of `size` bytes holds, or None if it is in none of these formats."""
    head = head_of(stream)
    is_npy = bool(head) and npy.MAGIC.startswith(head[: len(npy.MAGIC)])
    if is_npy or binary.recognises(head):
        layout = npy.read_layout(stream) if is_npy else binary.read_layout(stream, size, label)
        return Contents(layout.format, {"": raw.read(stream, size, layout, mapped, label)})
    record = Record(stream, size, mapped, label)
    if normalizers.recognises(record, head):
        return normalizers.read(record, head)
    if datasets.recognises(head):
        return datasets.read(record, head)
    return None
