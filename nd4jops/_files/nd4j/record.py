"""Records: numbers, strings and ND4J binary arrays, one after another in a Java stream."""

import struct
from typing import Any

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError
from nd4jops._files import raw
from nd4jops._files.contents import Contents
from nd4jops._files.nd4j import binary

JAVA_OBJECT_MAGIC = b"\xac\xed\0\5"


class Record(raw.Source):
    """Reads the fields in order. A record has no index and no checksum, so each is checked."""

    def number(self, code: str) -> Any:
        """The next number, of the type that `struct` knows by this code."""
        return struct.unpack(f">{code}", raw.take(self.stream, struct.calcsize(f">{code}")))[0]

    def integer(self, meaning: str, allowed: range = range(2**31), code: str = "i") -> int:
        value = int(self.number(code))
        if value not in allowed:
            raise damaged(f"{meaning} is {value}")
        return value

    def string(self) -> str:
        return raw.take(self.stream, self.number("H")).decode(errors="backslashreplace")

    def array(self, name: str) -> Array:
        try:
            return self.read(binary.read_placement(self.stream))
        except FileFormatError as error:
            raise FileFormatError(f"in {name}, {error}") from error

    def finish(
        self, title: str, arrays: dict[str, Array], java_objects: tuple[str, ...] = ()
    ) -> Contents:
        """Check that only `java_objects` are left. More means that a flag or a count is wrong."""
        left = self.left
        if java_objects and self.stream.read(4) != JAVA_OBJECT_MAGIC:
            raise FileFormatError(
                f"the arrays should be followed by {' and '.join(java_objects)}, so the file is "
                "cut off or damaged. Copy it again."
            )
        if left and not java_objects:
            raise damaged(f"{left:,} bytes follow the end of the {title}")
        if not arrays:
            raise FileFormatError(f"the {title} holds no arrays. Fit or fill it, then save it.")
        return Contents(title, arrays, is_record=True, unread=java_objects)


def damaged(evidence: str) -> FileFormatError:
    return FileFormatError(f"{evidence}, so the file is damaged. Copy it again.")
