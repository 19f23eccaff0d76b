"""Word vectors as text: a word and its numbers on each line, with spaces between them.

word2vec, fastText and DL4J from 0.8 put a line of sizes above. GloVe and DL4J 0.7 do not.
"""

import base64
import itertools
import json
import re
import statistics
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError
from nd4jops._files.contents import TEXT, Contents
from nd4jops._files.tables import bulk

#: The number of words, the length of a vector, and for DL4J the number of documents.
_SIZES = re.compile(r"([1-9]\d{0,11}) ([1-9]\d{0,5})( \d+)? *\n", re.ASCII)
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.I | re.ASCII)
_WORD_AND_FRACTIONS = re.compile(r"\S+( [^ \n]+){0,4}?( -?\d+\.\d+([eE][-+]?\d+)?){2}")
_STRAY_NUMBER = re.compile(r" -?\d\.\d{3,}([eE][-+]?\d+)?$")
_FULL_MODEL = re.compile(r'\{[^\n]*"layersSize":')
# Not a date, a number, or a mark of a missing value.
_WORD = re.compile(r"(?i)(?!(nan?|n/a|null|none|inf(inity)?|true|false)$)[^\W\d]\S*")
_ENCODED, _SPACE = "B64:", "_Az92_"
_SAMPLE_LINES = 50
#: GloVe's shortest vectors.
_FEWEST_UNMARKED = 25


class _Sample(NamedTuple):
    """The first lines."""

    #: As the line of sizes has it, if there is one.
    promised: int | None
    width: int
    rows: list[list[str]]


def _sample(start: str) -> _Sample:
    sizes = _SIZES.match(start)
    lines = start.split("\n", _SAMPLE_LINES)[bool(sizes) : _SAMPLE_LINES]
    rows = [line.rstrip().split(" ") for line in lines if line.strip()]
    if sizes:
        return _Sample(int(sizes[1]), int(sizes[2]), rows)
    # A word may have spaces, and may end in a number.
    widths = [len([*itertools.takewhile(_NUMBER.fullmatch, row[:0:-1])]) for row in rows[:5]]
    return _Sample(None, statistics.median_low(widths or [0]), rows)


def may_be(start: str) -> bool:
    """Whether the text begins as word vectors with no line of sizes do, and as some tables do."""
    return _WORD_AND_FRACTIONS.match(start) is not None


def recognises(start: str) -> bool:
    """Whether something sets the text apart from a table that has labels."""
    if _FULL_MODEL.match(start):
        return True
    sizes = _SIZES.match(start)
    if not (sizes or may_be(start) or start.startswith(_ENCODED)):
        return False
    count, width, rows = _sample(start)
    rows = [row for row in rows if len(row) == width + 1]
    if not (rows and width and all(map(_NUMBER.fullmatch, rows[0][1:]))):
        return False
    words = [row[0] for row in rows]
    if words[0].startswith(_ENCODED):
        return True
    real = [*filter(_WORD.fullmatch, words)]
    if sizes and count:
        could_head_a_table = len(sizes[0].split()) in (width, width + 1)
        lines = start.strip().count("\n")
        return not could_head_a_table or bool(real and (count == lines or count > lines > 1000))
    values = np.array(rows[0][1:], float)
    with np.errstate(over="ignore"):
        # DL4J prints each float32 with the digits of a float64.
        is_dl4js = (values.astype(np.float32) == values).all() and max(map(len, rows[0][1:])) > 15
    is_centred = width >= _FEWEST_UNMARKED and values.min() < 0 < values.max()
    # Labels such as sample1 and sample2 are a table's.
    has_word = any(not re.search(r"\d", word) for word in real)
    return has_word and len(set(words)) == len(words) and bool(is_dl4js or is_centred)


def read(blocks: Iterator[str]) -> Contents:
    """`blocks` are whole lines."""
    start = next(blocks, "")
    if _FULL_MODEL.match(start):
        return _read_full_model(itertools.chain([start], blocks))
    count, width, _ = _sample(start)
    if not width:
        raise FileFormatError("line 1 is not a word and its numbers.")
    first_line = 1 if count is None else 2
    words: list[str] = []
    # It grows in place, so the vectors are never in memory twice.
    values = bytearray()
    for block in itertools.chain([start.split("\n", first_line - 1)[-1]], blocks):
        lines = block.removesuffix("\n").split("\n")
        rows = {}
        for number, line in enumerate(map(str.rstrip, lines), first_line):
            if line:
                word, rows[number] = _split(line, width, number)
                words.append(word)
        if rows:
            values += _parse(rows, width).data
        first_line += len(lines)
    if count not in (None, len(words)):
        raise FileFormatError(
            f"line 1 promises {count:,} word vectors, but there are {len(words):,}. If the file is "
            "cut off, copy it again. If that is meant, correct the number."
        )
    return contents("word vectors as text", words, np.frombuffer(values).reshape(-1, width))


def _read_full_model(blocks: Iterable[str]) -> Contents:
    """What `writeFullModel` writes: settings, two lines that serve training, and then the words."""
    lines = (line for block in blocks for line in block.removesuffix("\n").split("\n"))
    words, vectors, number = [], [], 1
    try:
        settings = json.loads(next(lines))
        for number, line in enumerate(lines, 2):
            if number > 3 and line.strip():
                entry = json.loads(line)
                words.append(str(entry["word"]))
                vectors.append(np.array(entry["syn0"], float).reshape(settings["layersSize"]))
        table = np.stack(vectors)
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError):
        raise FileFormatError(
            f"line {number} is not as writeFullModel writes it. Is the file cut off?"
        ) from None
    return contents("DL4J full model as text", words, table)


def contents(title: str, words: Iterable[str], vectors: Array) -> Contents:
    return Contents(title, {"words": np.array(words, TEXT), "vectors": vectors}, is_record=True)


def _split(line: str, width: int, number: int) -> tuple[str, str]:
    """The word, and the text of its numbers."""
    spaces = line.count(" ")
    *pieces, numbers = line.split(" ", spaces - width + 1)
    word = " ".join(pieces)
    is_encoded = word.startswith(_ENCODED)
    if spaces < width or (spaces > width and (is_encoded or _STRAY_NUMBER.search(word))):
        raise FileFormatError(
            f"line {number}: the word has {spaces} numbers, and the vectors have {width}. Correct "
            "or remove the line."
        )
    if not is_encoded:
        return word.replace(_SPACE, " "), numbers
    try:
        return base64.b64decode(word.removeprefix(_ENCODED), validate=True).decode(), numbers
    except ValueError:
        raise FileFormatError(
            f"line {number}: {word[:40]!r} is not a word in Base64. Correct or remove the line."
        ) from None


def _parse(rows: dict[int, str], width: int) -> Array:
    """The numbers of some lines, each of which has `width` cells."""
    data = " ".join([*rows.values(), ""]).encode()
    (ends,) = (np.frombuffer(data, np.uint8) == ord(" ")).nonzero()
    starts = np.concatenate([[0], ends[:-1] + 1])
    values, is_read = bulk.cast(data, starts, ends, "float64")
    for index in (~is_read).nonzero()[0][:1].tolist():
        cell = data[starts[index] : ends[index]].decode()
        raise FileFormatError(
            f"line {[*rows][index // width]}: {cell[:40]!r} is not a number. Correct it."
        )
    return values
