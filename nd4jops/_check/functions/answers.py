"""What two functions return, in pairs of arrays, and how far apart those are."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import to_numpy
from nd4jops._check.trial.loop import same
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError
from nd4jops._inputs import is_column_or_frame

#: The keys and positions that lead to an array within an answer.
Path = tuple[Any, ...]
#: A frame or a series becomes a dict with these keys, of which it may lack some labels.
_COLUMNS, _INDEX, _VALUES = "<columns>", "<index>", "<values>"


def plain(answer: Any, name: str) -> Any:
    """A copy made of dicts, tuples, NumPy arrays and None."""
    if labels := _labels(answer):
        return labels | {_VALUES: plain(np.asarray(answer), name)}
    if answer is None:
        return None
    if isinstance(answer, Mapping):
        return {key: plain(one, name) for key, one in answer.items()}
    if isinstance(answer, list | tuple):
        items = tuple(plain(one, name) for one in answer)
        return _stacked(items) if isinstance(answer, list) else items
    if isinstance(answer, bytes | bytearray):  # As Java's. NumPy's text would lose final zeros.
        answer = np.frombuffer(answer, np.int8)
    if "torch" in sys.modules and isinstance(answer, sys.modules["torch"].Tensor):
        answer = to_numpy(answer.cpu())
    if np.ma.isMaskedArray(answer) and np.ma.is_masked(answer):
        answer = np.where(answer.mask, np.nan, answer.data)
    is_padded = isinstance(answer, str) and answer.endswith("\0")  # which fixed-width text drops
    array = np.array(answer, np.dtypes.StringDType() if is_padded else None)
    if array.dtype == object and array.ndim:
        return plain(array.tolist(), name)
    if array.dtype == object:
        raise InvalidTypeError(
            f"{name} returned a {type(answer).__name__} that holds no plain numbers or text. Wrap "
            "it in a function that returns arrays, or a tuple or dict of them."
        )
    return array


def _labels(answer: Any) -> dict[str, Array]:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(answer, pandas.Series):
        found = {_INDEX: answer.index}
    elif pandas and isinstance(answer, pandas.DataFrame):
        found = {_COLUMNS: answer.columns, _INDEX: answer.index}
    elif is_column_or_frame(type(answer)):
        found = {_COLUMNS: getattr(answer, "column_names", getattr(answer, "columns", None))}
    else:
        return {}
    return {key: np.array([*map(str, one)], str) for key, one in found.items() if one is not None}


def _has_labels(answer: Any) -> bool:
    return isinstance(answer, dict) and _VALUES in answer


def without_labels(answer: Any) -> Any:
    return answer[_VALUES] if _has_labels(answer) else answer


def _stacked(items: tuple[Any, ...]) -> Any:
    """One array, if the items are arrays of one shape."""
    kinds = {(one.shape, is_text(one)) if isinstance(one, np.ndarray) else None for one in items}
    return items if None in kinds or len(kinds) > 1 else np.array(items)


def is_text(array: Array) -> bool:
    return _dtypes.kind(array.dtype) not in "biufc"


@dataclass(frozen=True)
class Part:
    """What the two sides have in the same place."""

    path: Path
    ours: Any
    theirs: Any

    @property
    def forms(self) -> tuple[str, str]:
        return _form(self.ours), _form(self.theirs)

    @cached_property
    def fits(self) -> bool:
        """Whether they can be compared element by element."""
        return isinstance(self.ours, np.ndarray) and len(set(self.forms)) == 1

    @cached_property
    def gaps(self) -> Array:
        return gaps(self.ours, self.theirs)


def _form(answer: Any) -> str:
    if isinstance(answer, np.ndarray):
        return f"{'text of ' * is_text(answer)}shape {answer.shape}"
    if isinstance(answer, dict):
        return f"a dict of {', '.join(map(repr, answer)) or 'nothing'}"
    return "None" if answer is None else f"{len(answer)} results"


def parts(ours: Any, theirs: Any, path: Path = ()) -> Iterator[Part]:
    """In their order. Where the two are not built alike, the part holds all that is there."""
    if _has_labels(theirs):  # Only the labels that both have are compared.
        ours = ours if _has_labels(ours) else {_VALUES: ours}
        for key in filter(ours.__contains__, theirs):
            yield from parts(ours[key], theirs[key], (*path, key))
    elif _has_labels(ours):
        yield from parts(ours[_VALUES], theirs, path)
    elif isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for key in theirs:
            yield from parts(ours[key], theirs[key], (*path, key))
    elif isinstance(ours, tuple) and isinstance(theirs, tuple) and len(ours) == len(theirs):
        for number, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from parts(*pair, (*path, number))
    elif ours is not None or theirs is not None:
        # Java has no tuples, and returns an array or a list.
        both = [
            _stacked(tuple(map(without_labels, one))) if isinstance(one, tuple) else one
            for one in (ours, theirs)
        ]
        shapes = [one.shape for one in both if isinstance(one, np.ndarray)]
        # An empty list cannot say what it would have held.
        if (0,) in shapes and [shape[:1] for shape in shapes] == [(0,), (0,)]:
            both = [np.zeros(0, bool)] * 2
        yield Part(path, *both)


def wide(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def magnitudes(array: Array) -> Array:
    """With 0 for what is not finite."""
    sizes = np.abs(wide(array))
    return np.where(np.isfinite(sizes), sizes, 0)


def fits_floats(array: Array) -> bool:
    """Whether float32 holds every element exactly."""
    return array.dtype.kind != "c" and bool(same(array, array.astype(np.float32)).all())


def gaps(first: Array, second: Array) -> Array:
    """How far apart the elements are: infinitely, if they differ and either is not a number."""
    if is_text(first):
        return np.where(same(first, second), 0, np.inf)
    distance = np.abs(wide(first) - wide(second))
    if first.dtype.kind in "biu" and second.dtype.kind in "biu":  # which float64 may round
        return np.where(first == second, 0, np.maximum(distance, 1))
    is_same = same(wide(first), wide(second))
    return np.where(is_same, 0, np.where(np.isnan(distance), np.inf, distance))
