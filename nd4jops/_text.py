"""Bytes as text, for tables and Java sources alike. charset-normalizer names the encoding."""

import io
import re
from collections.abc import Iterator
from typing import IO

import charset_normalizer

# Other code pages spell digits and Java's keywords as these do. Latin-1 fits any bytes.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
# A sample goes on to an ASCII character, so that it cuts none in two.
_SAMPLE_END = re.compile(rb"(?s)(?:..)*?[\0-\x7f]{2}|.*?[\0-\x7f]|.*")
_BLOCK_LENGTH = 1 << 18


def decode(content: bytes) -> str:
    """The text, with "\\n" for every line ending and no byte order mark. Binary data keeps NULs."""
    return "".join(blocks(io.BytesIO(content), len(content)))


def blocks(stream: IO[bytes], sample_size: int = 1 << 16) -> Iterator[str]:
    """The same from the start of a stream, some whole lines at a time. The stream stays open."""
    stream.seek(0)
    sample = stream.read(sample_size) + next(_SAMPLE_END.finditer(stream.read(1 << 12)))[0]
    # With no chunk to score, the first encoding that fits wins. The scores are made for prose,
    # and would take the UTF-8 of a lone "∞" for three Western letters.
    encoding = charset_normalizer.from_bytes(
        sample, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )[0].encoding
    stream.seek(0)
    text = io.TextIOWrapper(stream, encoding, errors="backslashreplace")
    try:
        while block := text.read(_BLOCK_LENGTH) + text.readline():
            # DOS's tools end a file with Ctrl-Z.
            yield block.removeprefix("\ufeff").removesuffix("\x1a")
    finally:
        if not stream.closed:
            text.detach()
