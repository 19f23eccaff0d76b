"""Lines of delimited text as cells. The `csv` module splits them, once the separator is known."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from nd4jops._errors import FileFormatError
from nd4jops._files import numerals

SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "bars", ",": "commas", " ": "spaces"}
# The space tells a comment from a spreadsheet's "#N/A" or "#DIV/0!".
_COMMENT = re.compile(r"(?m)^[^\S\n]*#+(?:[^\S\n].*)?$")
_ANY_SEPARATOR = re.compile(r'[\s,;|"]+')
_QUOTED = re.compile(r'"[^"]*"')
_LINES_THAT_VOTE = 200


class Row(NamedTuple):
    line: int
    cells: list[str]
    #: Its first line, as it was written.
    text: str

    @property
    def is_empty(self) -> bool:
        # pandas writes a lone NaN as a pair of quotes.
        return not "".join(self.cells).strip() and self.text.strip(" ") != '""'

    @property
    def trimmed(self) -> list[str]:
        """The cells without the empty ones at the end."""
        end = len(self.cells)
        while end and not self.cells[end - 1].strip():
            end -= 1
        return self.cells[:end]


def has_comment(text: str) -> bool:
    return "#" in text and _COMMENT.search(text) is not None


def comments(text: str) -> list[str]:
    return _COMMENT.findall(text) if "#" in text else []


def choose_separator(sample: str) -> str:
    lines = [line for line in sample.split("\n") if line.strip() and not has_comment(line)]
    first = next((n for n, line in enumerate(lines) if _is_all_numbers(line)), len(lines))
    voters = lines[first : first + _LINES_THAT_VOTE]
    last = next((line for line in reversed(voters) if _ANY_SEPARATOR.sub("", line)), "")
    if not _is_all_numbers(last):
        # Beside labels or dates, it is the sign that most lines have equally often.
        bare = [_QUOTED.sub("0", line).strip(" ") for line in lines]
        return max(SEPARATORS, key=lambda sign: _agreement(bare, sign))
    # Among numbers alone, only a comma or a space can be part of a cell.
    bare_text = "\n".join(_QUOTED.sub("0", line).strip(" ") for line in voters)
    for separator in ";|":
        if separator in bare_text:
            return separator
    if "," in bare_text and not re.search(r"\d[ \t]+[-+\d]", bare_text):
        return ","
    if "\t" in bare_text and not re.search(r"\d (?!\d{3}\b) *[-+]?\d", bare_text):
        return "\t"
    return " " if " " in bare_text else ","


def _is_all_numbers(line: str) -> bool:
    words = [word for word in _ANY_SEPARATOR.split(line) if word]
    return bool(words) and all(map(numerals.is_number, words))


def _agreement(lines: list[str], sign: str) -> int:
    counts = Counter(len(line.split(None if sign == " " else sign)) for line in lines)
    return max((lines for cells, lines in counts.items() if cells > 1), default=0)


def split(
    block: str, first_line: int, separator: str, rest: Iterable[str]
) -> tuple[list[Row], int]:
    """A block's rows, empty ones included, and the number of the next line.

    If the block ends inside quotes, the next blocks are taken from `rest`.
    """
    lines: list[str] = []

    def feed() -> Iterator[str]:
        for text in itertools.chain([block], rest):
            new = text.removesuffix("\n").split("\n")
            lines.extend(new)
            for line in new:
                if separator == " ":
                    line = line.replace("\t", " ").strip()
                yield "\n" if has_comment(line) else line + "\n"
        raise FileFormatError(
            f"line {first_line + done} has a quote that never closes. Is it cut off?"
        )

    reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True)
    rows, done = [], 0
    try:
        while not lines or done < len(lines):
            cells = next(reader)
            if cells or not has_comment(lines[done]):
                rows.append(Row(first_line + done, cells, lines[done]))
            done = reader.line_num
    except csv.Error as error:
        raise FileFormatError(
            f"line {first_line + done} cannot be split ({error}). Is a quote open?"
        ) from error
    return rows, first_line + done
