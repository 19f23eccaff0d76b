"""An array as a table with no header."""

from typing import IO

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidValueError
from nd4jops._files import numerals, raw


def write(stream: IO[bytes], x: Array, separator: str, progress: raw.Progress) -> None:
    if x.ndim > 2 or not x.size:
        raise InvalidValueError(
            f"a table cannot hold an array of shape {x.shape}. Save it as .npy, .bin or .txt."
        )
    width = x.shape[1] if x.ndim == 2 else 1
    for count, cell in enumerate(numerals.spell(x, progress), 1):
        end = separator if count % width else "\n"
        # Java's Double.parseDouble knows no other spellings, and the rest know these too.
        stream.write(f"{numerals.JAVA_WORDS.get(cell, cell)}{end}".encode())
