"""What `NormalizerSerializer` writes: a header that names the kind, then that kind's fields."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError
from nd4jops._files.contents import Contents
from nd4jops._files.nd4j import binary
from nd4jops._files.nd4j.record import Record, damaged

_MAGIC = b"\0\x0aNORMALIZER"
_Arrays: TypeAlias = dict[str, Array]
#: The names of the two arrays that fitting gives.
_Statistics: TypeAlias = tuple[str, str]
_MEAN_STD, _MIN_MAX = ("mean", "std"), ("min", "max")
_TARGET = ("target_min", "target_max")
#: The patterns of the keys for the features, and for the labels.
_SIDES = ("{}", "label_{}")
#: A hybrid's strategies, by their number in the file.
_STRATEGIES = (None, _MEAN_STD, _MIN_MAX)


def _read_doubles(record: Record, names: tuple[str, ...]) -> _Arrays:
    return {name: np.array(record.number("d")) for name in names}


def _read_statistics(record: Record, statistics: _Statistics, pattern: str) -> _Arrays:
    arrays = {name: record.array(name) for name in map(pattern.format, statistics)}
    first, second = arrays.values()
    if first.size != second.size:
        raise damaged(f"{' and '.join(arrays)} have the shapes {first.shape} and {second.shape}")
    return arrays


def _read_uniform(record: Record, statistics: _Statistics, is_multiple: bool) -> _Arrays:
    """A normalizer that treats all its inputs, and its labels if it fitted them, in one way."""
    fits_labels = record.integer("the flag for fitted labels", range(2), "B")
    counts = (1, fits_labels)
    if is_multiple:
        allowed_outputs = range(2**31) if fits_labels else range(-1, 0)
        counts = (
            record.integer("the number of inputs"),
            record.integer("the number of outputs", allowed_outputs),
        )
    target = _read_doubles(record, _TARGET if statistics is _MIN_MAX else ())
    arrays: _Arrays = {}
    for side, count in zip(_SIDES, counts, strict=True):
        for index in range(count):
            arrays |= _read_statistics(
                record, statistics, f"{side}_{index}" if is_multiple else side
            )
    return arrays | target


def _read_strategy(record: Record) -> tuple[_Statistics | None, _Arrays]:
    statistics = _STRATEGIES[record.integer("the number of a strategy", range(3))]
    return statistics, _read_doubles(record, _TARGET if statistics is _MIN_MAX else ())


def _read_hybrid(record: Record) -> _Arrays:
    """Each side's statistics, then each side's usual strategy, then each side's exceptions."""
    arrays: _Arrays = {}
    fitted: dict[tuple[str, int], _Statistics | None] = {}
    for side in _SIDES:
        for _ in range(record.integer("the number of fitted arrays")):
            index = record.integer("the position of an array")
            if (side, index) in fitted:
                raise damaged(f"the statistics of position {index} are stored twice")
            statistics = _STRATEGIES[record.integer("the number of a strategy", range(1, 3))]
            assert statistics is not None
            fitted[side, index] = statistics
            arrays |= _read_statistics(record, statistics, f"{side}_{index}")
    usual = {side: _read_strategy(record) for side in _SIDES}
    exceptions = {
        (side, record.integer("the position of an array")): _read_strategy(record)
        for side in _SIDES
        for _ in range(record.integer("the number of strategies"))
    }
    for (side, index), stored in fitted.items():
        statistics, target = exceptions.get((side, index), usual[side])
        if statistics is not stored:
            raise FileFormatError(
                f"the statistics of position {index} do not suit its strategy. The file is "
                "damaged, or the strategy was set after fitting: fit and save it again."
            )
        arrays |= {f"{side.format(name)}_{index}": bound.copy() for name, bound in target.items()}
    return arrays


class _Kind(NamedTuple):
    java_class: str
    read: Callable[[Record], _Arrays]
    #: ND4J 0.7.2 wrote no header. There, the byte at which the first array begins tells the kind.
    first_array: int | None = None


def _uniform(statistics: _Statistics, is_multiple: bool) -> Callable[[Record], _Arrays]:
    return partial(_read_uniform, statistics=statistics, is_multiple=is_multiple)


_KINDS = {
    "STANDARDIZE": _Kind("NormalizerStandardize", _uniform(_MEAN_STD, False), 1),
    "MIN_MAX": _Kind("NormalizerMinMaxScaler", _uniform(_MIN_MAX, False), 17),
    "MULTI_STANDARDIZE": _Kind("MultiNormalizerStandardize", _uniform(_MEAN_STD, True), 9),
    "MULTI_MIN_MAX": _Kind("MultiNormalizerMinMaxScaler", _uniform(_MIN_MAX, True), 25),
    "MULTI_HYBRID": _Kind("MultiNormalizerHybrid", _read_hybrid),
    "IMAGE_MIN_MAX": _Kind(
        "ImagePreProcessingScaler", partial(_read_doubles, names=(*_TARGET, "max_pixel"))
    ),
}


def recognises(record: Record, head: bytes) -> bool:
    has_header = len(head) > 2 and _MAGIC.startswith(head[: len(_MAGIC)])
    return has_header or _kind_without_header(record, head) is not None


def _kind_without_header(record: Record, head: bytes) -> _Kind | None:
    if not head.startswith((b"\0", b"\1")):
        return None
    for kind in _KINDS.values():
        if kind.first_array and binary.recognises(head[kind.first_array :]):
            # A DataSet with only features begins the same way, but ends after one array.
            is_dataset = head[0] == kind.first_array == 1 and not _has_second_array(record)
            return None if is_dataset else kind
    return None


def _has_second_array(record: Record) -> bool:
    record.stream.seek(1)
    end = binary.read_placement(record.stream).end
    record.stream.seek(min(end, record.size))
    has_second = binary.recognises(record.stream.read(512))
    record.stream.seek(0)
    return has_second


def read(record: Record, head: bytes) -> Contents:
    kind = _kind_without_header(record, head) or _read_header(record)
    return record.finish(f"ND4J normalizer ({kind.java_class})", kind.read(record))


def _read_header(record: Record) -> _Kind:
    record.string()
    if (version := record.number("i")) != 1:
        raise FileFormatError(
            f"the normalizer's format has version {version}, and ND4J up to 1.0.0-M2.1 writes only "
            "1. The file is damaged, or must be read in Java."
        )
    name = record.string()
    if name == "CUSTOM":
        raise FileFormatError(
            f"the normalizer is a custom one, which only the Java class {record.string()[:200]!r} "
            "can read. Restore it in Java, and save its arrays with Nd4j.saveBinary."
        )
    if name not in _KINDS:
        raise FileFormatError(
            f"the normalizer has the kind {name[:40]!r}, and ND4J writes only {', '.join(_KINDS)}. "
            "The file is damaged, or must be read in Java."
        )
    return _KINDS[name]
