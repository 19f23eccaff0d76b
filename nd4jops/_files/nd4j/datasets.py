"""What `DataSet.save` and `MultiDataSet.save` write: which arrays there are, then the arrays."""

import enum
import re

from nd4jops._dtypes import Array
from nd4jops._files.contents import Contents
from nd4jops._files.nd4j import binary
from nd4jops._files.nd4j.record import Record, damaged

_PARTS = ("features", "labels", "features_mask", "labels_mask")
_FOUR_SMALL_COUNTS = re.compile(rb"(?s)(\0\0..){4}")
_METADATA = "the examples' metadata"


class _Holds(enum.Flag):
    """The bits of a DataSet's first byte, from the lowest."""

    FEATURES = enum.auto()
    LABELS = enum.auto()
    FEATURES_AS_LABELS = enum.auto()
    FEATURES_MASK = enum.auto()
    LABELS_MASK = enum.auto()
    METADATA = enum.auto()
    LABEL_NAMES = enum.auto()


def recognises(head: bytes) -> bool:
    """There is no magic number, but the first array begins at a known byte."""
    return _is_single(head) or (
        _FOUR_SMALL_COUNTS.match(head) is not None and binary.recognises(head[16:])
    )


def _is_single(head: bytes) -> bool:
    return binary.recognises(head[1:]) and 0 < head[0] < 1 << len(_Holds)


def read(record: Record, head: bytes) -> Contents:
    return _read_single(record) if _is_single(head) else _read_multiple(record)


def _read_single(record: Record) -> Contents:
    holds = _Holds(record.number("B"))
    arrays: dict[str, Array] = {}
    if _Holds.FEATURES_AS_LABELS in holds:
        if _Holds.LABELS in holds or _Holds.FEATURES not in holds:
            raise damaged(f"the DataSet's flags, {holds.value:#09b}, contradict one another")
        # Stored once and read twice, so that changing one array leaves the other.
        start = record.stream.tell()
        arrays["features"] = record.array("features")
        record.stream.seek(start)
        holds ^= _Holds.FEATURES | _Holds.LABELS
    arrays |= {name: record.array(name) for name in _PARTS if _Holds[name.upper()] in holds}
    objects = {_Holds.METADATA: _METADATA, _Holds.LABEL_NAMES: "the labels' names"}
    unread = tuple(words for flag, words in objects.items() if flag in holds)
    return record.finish("ND4J DataSet", arrays, unread)


def _read_multiple(record: Record) -> Contents:
    counts = {part: record.number("i") for part in _PARTS}
    arrays: dict[str, Array] = {}
    for part, count in counts.items():
        for index in range(count):
            array = record.array(name := f"{part}_{index}")
            # A lone -1 holds the place of a null mask.
            if not (part.endswith("mask") and array.size == 1 and array.item() == -1):
                arrays[name] = array
    has_metadata = record.left > 0
    if has_metadata and record.stream.read(4) != b"\0\0\0\1":
        raise damaged("what follows the MultiDataSet's arrays is not its metadata")
    return record.finish("ND4J MultiDataSet", arrays, (_METADATA,) if has_metadata else ())
