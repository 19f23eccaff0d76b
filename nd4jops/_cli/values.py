"""Numbers and other plain values, as they are typed at a shell."""

import contextlib
import re
from typing import Any

_WORDS = {"true": True, "false": False, "null": None, "none": None}


def parse_value(text: str) -> Any:
    """A number, true, false or null; anything else, or anything in quotes, is a string."""
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    if re.search(r"[\d.]j$", text):  # Python would read the word "j" as a number too.
        with contextlib.suppress(ValueError):
            return complex(text.replace(" ", ""))
    return _WORDS.get(text.lower(), text)
