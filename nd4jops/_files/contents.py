"""What reading a file gives."""

from typing import NamedTuple

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError

#: The type of the words of word vectors. With a fixed width, one long word would pad them all.
TEXT = np.dtypes.StringDType()


class Entry(NamedTuple):
    """A file in a zip."""

    name: str
    bytes: int
    #: What it holds, in words.
    holds: str


class Labels(NamedTuple):
    """A table's column that was not read as values, and may name its rows."""

    name: str
    are_numbers: bool
    cells: list[str]


class Contents(NamedTuple):
    format: str
    #: By name. The array of a format that holds only one has the name "".
    arrays: dict[str, Array]
    #: Whether the format fixes the names, so that `load` keeps them even for one array.
    is_record: bool = False
    #: What else the file holds, in words.
    unread: tuple[str, ...] = ()
    #: Of a model zip that was read whole.
    entries: tuple[Entry, ...] = ()
    configuration: str | None = None
    #: Of a table: each column's name, or "".
    columns: tuple[str, ...] = ()
    labels: tuple[Labels, ...] = ()
    #: The cells of the column that was asked for as groups.
    groups: list[str] | None = None

    def only(self, name: str) -> "Contents":
        """The one array of this name."""
        if "" in self.arrays:
            raise FileFormatError(f"it is not a zip, so it has no array named {name!r}.")
        if name not in self.arrays:
            raise FileFormatError(f"it has no array {name!r}, only {', '.join(self.arrays)}.")
        return Contents(self.format, {name: self.arrays[name]})


def is_text(array: object) -> bool:
    return isinstance(array, np.ndarray) and array.dtype == TEXT
