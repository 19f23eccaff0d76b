"""What two functions return, in pairs of arrays, and how far apart a pair may be."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import to_numpy
from nd4jops._check.trial.loop import same
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError

#: The keys and positions that lead to an array within an answer.
Path = tuple[Any, ...]

_ROWS_FOR_SCALE = 256


def plain(answer: Any, name: str) -> Any:
    """A copy made of dicts, tuples, NumPy arrays and None."""
    if answer is None:
        return None
    if isinstance(answer, Mapping):
        return {key: plain(one, name) for key, one in answer.items()}
    if isinstance(answer, list | tuple):
        items = tuple(plain(one, name) for one in answer)
        return _stacked(items) if isinstance(answer, list) else items
    if "torch" in sys.modules and isinstance(answer, sys.modules["torch"].Tensor):
        answer = to_numpy(answer.cpu())
    if np.ma.isMaskedArray(answer) and np.ma.is_masked(answer):
        answer = np.where(answer.mask, np.nan, answer.data)
    array = np.array(answer)
    if array.dtype == object and array.ndim:
        return plain(array.tolist(), name)
    if array.dtype == object:
        raise InvalidTypeError(
            f"{name} returned a {type(answer).__name__} that holds no plain numbers or text. Wrap "
            "it in a function that returns arrays, or a tuple or dict of them."
        )
    return array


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

    @cached_property
    def sizes(self) -> list[Array]:
        """Each side's magnitudes, with 0 for what is not finite."""
        both = (np.abs(wide(one)) for one in (self.ours, self.theirs))
        return [np.where(np.isfinite(one), one, 0) for one in both]


def _form(answer: Any) -> str:
    if isinstance(answer, np.ndarray):
        return f"{'text of ' * is_text(answer)}shape {answer.shape}"
    if isinstance(answer, dict):
        return f"a dict of {', '.join(map(repr, answer)) or 'nothing'}"
    return "None" if answer is None else f"{len(answer)} results"


def parts(ours: Any, theirs: Any, path: Path = ()) -> Iterator[Part]:
    """In their order. Where the two are not built alike, the part holds all that is there."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for key in theirs:
            yield from parts(ours[key], theirs[key], (*path, key))
    elif isinstance(ours, tuple) and isinstance(theirs, tuple) and len(ours) == len(theirs):
        for number, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from parts(*pair, (*path, number))
    elif ours is not None or theirs is not None:
        # Java has no tuples, and returns an array or a list.
        both = [_stacked(one) if isinstance(one, tuple) else one for one in (ours, theirs)]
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


class Tolerance:
    """`atol + rtol * magnitude`. By default two thirds of the narrowest float's digits must agree.

    An element near zero is often what is left of larger numbers, so the default `atol` is `rtol`
    of its column's usual size: in this answer or in the first, whichever is larger.
    """

    def __init__(self, given: dict[str, float]) -> None:
        self.given = given
        self._first_sizes: dict[Path, Array] = {}
        #: For each side, whether all its doubles so far have been exactly floats.
        self._are_floats: dict[Path, Array] = {}

    def learn(self, part: Part) -> None:
        if not part.fits or is_text(part.ours) or not part.ours.size:
            return
        if part.path not in self._first_sizes:
            self._first_sizes[part.path] = _usual_sizes(np.maximum(*part.sizes))
        both = part.ours, part.theirs
        if all(one.dtype == np.float64 for one in both):
            now = np.array([same(one, one.astype("f4")).all() for one in both])
            self._are_floats[part.path] = now & self._are_floats.get(part.path, now)

    def precision(self, part: Part, arguments: Sequence[Any]) -> Any:
        """The `finfo` of the narrowest float, given or returned. None if no float is returned."""
        types = [one.dtype for one in (part.ours, part.theirs)]
        if not any(_dtypes.kind(one) in "fc" for one in types):
            return None
        types += [one.dtype for one in arguments if isinstance(one, np.ndarray)]
        # Java often hands over as doubles what it worked out in floats.
        is_one_in_floats = np.count_nonzero(self._are_floats.get(part.path, ())) == 1
        types.append(np.dtype(np.float32 if is_one_in_floats else np.float64))
        finfo: Any = ml_dtypes.finfo
        floats = [finfo(_dtypes.native(one)) for one in types if _dtypes.kind(one) in "fc"]
        return max(floats, key=lambda info: float(info.eps))

    def allowed(self, part: Part, arguments: Sequence[Any]) -> Array:
        if is_text(part.ours):
            return np.zeros(part.ours.shape)
        info, magnitudes = self.precision(part, arguments), np.maximum(*part.sizes)
        rtol = self.given.get("rtol", 0 if info is None else default_rtol(info))
        atol: Any = self.given.get("atol", 0)
        if "atol" not in self.given and info is not None and rtol:
            sizes = _usual_sizes(magnitudes)
            first = self._first_sizes.get(part.path, sizes)
            first = first if first.shape == sizes.shape else _usual_sizes(first.reshape(-1))
            # Below the least normal number, ND4J may give 0.
            atol = rtol * np.maximum(sizes, first) + float(info.smallest_normal)
        allowed = np.asarray(atol + rtol * magnitudes)
        both = part.ours, part.theirs
        if info is not None and not self.given and any(one.dtype.kind in "biu" for one in both):
            # Java often hands over a count or an index as a float, which holds it exactly.
            is_whole = np.all([one == np.round(one) for one in map(wide, both)], axis=0)
            return np.where(is_whole & (magnitudes <= 1 / float(info.eps)), 0, allowed)
        return allowed


def default_rtol(info: Any) -> float:
    return float(float(info.eps) ** (2 / 3))


def _usual_sizes(magnitudes: Array) -> Array:
    """For each column its median, or that of all columns if larger. Zeros do not count.

    Medians, so that neither an outlier nor a column of large numbers hides the errors of the rest.
    """
    rows = np.atleast_1d(magnitudes)[:_ROWS_FOR_SCALE]
    columns = _median(rows)
    return np.asarray(np.maximum(columns, _median(columns.reshape(-1))))


def _median(rows: Array) -> Array:
    if not len(rows):
        return np.zeros(rows.shape[1:])
    middle = len(rows) - 1 - np.count_nonzero(rows, axis=0) // 2
    return np.asarray(np.take_along_axis(np.sort(rows, axis=0), np.asarray(middle)[None], 0)[0])
