"""How much of an answer is rounding, found by running the `against` side on nudged inputs.

No fixed tolerance suits every input. To standardize a column of nearly equal numbers is to divide
one rounding error by another, and two right programs then differ in the first digit. The side under
test is never run here, so a noisy rewrite cannot excuse itself, and a recording can keep all this.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nd4jops import _dtypes
from nd4jops._check.drawing.inputs import Dice
from nd4jops._check.drawing.likeness import is_binary
from nd4jops._check.functions.answers import Path, fits_floats, gaps, magnitudes, wide
from nd4jops._dtypes import Array, DType

#: The arrays of floats in an answer.
Floats = dict[Path, Array]
#: The answer on other arrays; None if there is none.
Rerun = Callable[[list[Array]], Any]

_DIRECTIONS, _STEPS, _UNTIED = 6, (1, 1.4, 2), 12
#: If this many directions leave the answer calm, no more are tried.
_AT_LEAST = 2
#: How many times further two right programs may be apart than a few runs of one were seen to be.
_MARGIN = 3


class Spread(NamedTuple):
    """For each element of an array that the `against` side returned."""

    #: How far rounding may move it.
    noise: Array
    #: Where it is 0 but for rounding, as a sum of deviations is, the size of what cancelled.
    cancelled: Array


def spread(answer: Any, rerun: Rerun, arrays: Sequence[Array]) -> Any:
    """`answer` with a stacked `Spread`, or None, in place of each of its arrays."""
    floats = dict(_float_arrays(answer))
    found: Floats = {}
    if floats and any(one.size for one in arrays):
        found = _Probe(floats, rerun, arrays).spreads()
    return _rebuilt(answer, found)


def spread_at(spreads: Any, path: Path, shape: tuple[int, ...]) -> Spread | None:
    """Of the part at `path`, from what `spread` gave."""
    for key in path:
        is_there = isinstance(spreads, tuple) or (isinstance(spreads, dict) and key in spreads)
        spreads = spreads[key] if is_there else None
    if isinstance(spreads, tuple):  # which is compared as one array
        rows = [spread_at(one, (), shape[1:]) or np.zeros((2, *shape[1:])) for one in spreads]
        spreads = np.stack(rows, axis=1)
    return Spread(*spreads) if np.shape(spreads) == (2, *shape) else None


def narrowest(types: Sequence[DType]) -> Any:
    """The `finfo` of the narrowest float among them, or of float64."""
    floats = [_dtypes.finfo(one) for one in types if _dtypes.kind(one) in "fc"]
    return max([*floats, np.finfo(np.float64)], key=lambda info: float(info.eps))


def default_rtol(info: Any) -> float:
    return float(float(info.eps) ** (2 / 3))


def constant_lines(x: Array) -> Array:
    """The elements that lie in a row or column of three or more equal numbers."""
    found = np.zeros(x.shape, bool)
    for axis in (axis for axis, extent in enumerate(x.shape) if extent > 2):
        found |= (x == x.take([0], axis)).all(axis, keepdims=True)
    return found


class _Probe:
    def __init__(self, answer: Floats, rerun: Rerun, arrays: Sequence[Array]) -> None:
        self._answer, self._rerun, self._arrays = answer, rerun, arrays
        self._dice = Dice("nudges")
        self._info = narrowest([one.dtype for one in (*answer.values(), *arrays)])
        self._rows = max(len(one) if one.ndim else 1 for one in arrays)
        #: The most that a sum along one axis has.
        self._terms = max(extent for one in arrays for extent in (*one.shape, 1))
        # A later array of 0 and 1 is a mask.
        self._varies = [
            _dtypes.kind(one.dtype) in "iufc" and not (place and is_binary(one))
            for place, one in enumerate(arrays)
        ]

    def spreads(self) -> Floats:
        if not self._is_repeatable():
            return {}
        self._settle_types()
        rays = self._while_unsettled(self._ray, _DIRECTIONS)
        untied, elsewhere = self._untied(), self._elsewhere()
        found, cancelled = {}, self._terms * self._largest()
        for path, answer in self._answer.items():
            noise = _scatter([one[path] for one in untied], answer.shape)
            for start, *further in filter(None, rays):
                for one in further:
                    noise = np.maximum(noise, _MARGIN * gaps(start[path], one[path]))
            nudged = [one[path] for ray in rays for one in ray]
            is_steady = np.all([gaps(one, answer) < magnitudes(answer) / 4 for one in nudged], 0)
            is_zero = ~is_steady & (magnitudes(answer) <= self._left_of(cancelled))
            # An exact 0 among real numbers is an answer like them.
            is_zero &= (noise > 0) | is_zero.all()
            is_zero &= self._stays_zero(elsewhere.get(path), answer.shape)
            found[path] = _compact(noise, is_zero * cancelled)
        return found

    def _changed(self, change: Callable[[Array], Array]) -> list[Array]:
        arrays = list(self._arrays)
        for place, x in enumerate(arrays):
            if self._varies[place]:
                arrays[place] = change(wide(x)).astype(float if x.dtype.kind in "iu" else x.dtype)
        return arrays

    def _run(self, arrays: list[Array]) -> Floats:
        """The answer on other arrays, or nothing if it has another form."""
        found = dict(_float_arrays(self._rerun(arrays)))
        shapes = [{path: x.shape for path, x in one.items()} for one in (found, self._answer)]
        return found if shapes[0] == shapes[1] else {}

    def _is_repeatable(self) -> bool:
        """What a random side does is no rounding."""
        again, rtol = self._run(list(self._arrays)), default_rtol(self._info)
        return bool(again) and all(
            (gaps(again[path], one) <= rtol * magnitudes(one).max(initial=0)).all()
            for path, one in self._answer.items()
        )

    def _settle_types(self) -> None:
        """Integers are nudged as floats, unless they are indices or Java takes only integers."""
        nudged = self._run(self._changed(lambda x: x * (1 + 2.0**-20)))
        if not nudged:
            for place, one in enumerate(self._arrays):
                self._varies[place] &= one.dtype.kind not in "iu"
        elif all(map(fits_floats, [*self._answer.values(), *nudged.values()])):
            self._info = narrowest([self._info.dtype, np.dtype(np.float32)])

    def _size(self) -> float:
        roundings = max(16, 2 * math.sqrt(self._rows))  # The errors of a sum grow so.
        return min(roundings * float(self._info.eps), default_rtol(self._info))

    def _while_unsettled(self, run: Callable[[], list[Floats]], most: int) -> list[list[Floats]]:
        runs = [run() for _ in range(_AT_LEAST)]
        if all(self._is_calm(answer) for answers in runs for answer in answers):
            return runs
        return [*runs, *(run() for _ in range(most - _AT_LEAST))]

    def _is_calm(self, nudged: Floats) -> bool:
        """Whether every array moved by far less than its usual size."""
        share = math.sqrt(default_rtol(self._info))
        for path, one in self._answer.items() if nudged else ():
            sizes = magnitudes(one)
            usual = np.median(sizes[sizes > 0]) if sizes.any() else 0
            if (gaps(nudged[path], one) > share * usual).any():
                return False
        return True

    def _ray(self) -> list[Floats]:
        """Answers on inputs that lie in one direction from the real one, and keep its ties.

        Only these are compared, so the jump at a threshold, where `>` and `>=` part, is no noise.
        """
        direction, size = self._dice.getrandbits(64), self._size()
        nudges = (partial(beside, size=size * step, direction=direction) for step in _STEPS)
        return [one for nudge in nudges if (one := self._run(self._changed(nudge)))]

    def _untied(self) -> list[Floats]:
        """Answers with constant rows and columns broken up: their spread is rounding, or 0."""
        if not any(constant_lines(one).any() for one in self._arrays):
            return []

        def untie(x: Array) -> Array:
            shares = self._dice.arrays.uniform(-1, 1, x.shape) * constant_lines(x)
            return np.asarray(x * (1 + self._size() * shares))

        runs = self._while_unsettled(lambda: [self._run(self._changed(untie))], _UNTIED)
        return [one for (one,) in runs if one]

    def _elsewhere(self) -> Floats:
        """The answer on several rows of other numbers, none above 1."""

        def shaken(x: Array) -> Array:
            shares = self._dice.arrays.uniform(0.5, 1, x.shape)
            return np.asarray(x * shares / max(magnitudes(x).max(initial=0), 1))

        arrays = self._changed(shaken)
        if self._rows == 1:
            draws = zip(arrays, self._changed(shaken), strict=True)
            arrays = [np.concatenate(rows) for rows in draws]
        return dict(_float_arrays(self._rerun(arrays)))

    def _stays_zero(self, elsewhere: Array | None, shape: tuple[int, ...]) -> Array:
        """What cancels does so on any input, unlike the cosine of a huge number."""
        if elsewhere is None:
            return np.zeros(shape, bool)
        is_small = gaps(elsewhere, np.zeros(())) <= self._left_of(self._terms)
        return np.asarray(is_small if elsewhere.shape == shape else is_small.all())

    def _left_of(self, total: float) -> float:
        """The most that rounding leaves when numbers of this total cancel."""
        return self._size() * total / 2

    def _largest(self) -> float:
        varied = (one for one, varies in zip(self._arrays, self._varies, strict=True) if varies)
        return max((float(magnitudes(one).max(initial=0)) for one in varied), default=0)


def beside(x: Array, size: float, direction: int = 1) -> Array:
    """Moves each element by half of `size` to all of it, up or down, by a hash of its magnitude."""
    bits = np.abs(wide(x)).view(np.uint64) ^ np.uint64(direction)
    for _ in range(2):
        bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    share = bits / 2.0**64
    return np.asarray(x * (1 + size * np.where(share < 0.5, share - 1, share)), x.dtype)


def _compact(noise: Array, cancelled: Array) -> Array:
    """Rounded up to powers of two, which a recording compresses to a few bits each."""
    return np.asarray(np.exp2(np.ceil(np.log2(np.stack([noise, cancelled])))))


def _scatter(answers: Sequence[Array], shape: tuple[int, ...]) -> Array:
    """About their range if they lie all over it, and 0 if they keep to a few values, like ranks."""
    if len(answers) < _UNTIED:
        return np.zeros(shape)
    steps = np.diff(np.sort(np.real(answers).astype(float), axis=0), axis=0)
    steps = np.where(np.isfinite(steps), steps, 0)
    return np.asarray(_MARGIN * _UNTIED * np.median(steps, axis=0))


def _float_arrays(answer: Any, path: Path = ()) -> Iterator[tuple[Path, Array]]:
    if isinstance(answer, dict | tuple):
        for key, one in answer.items() if isinstance(answer, dict) else enumerate(answer):
            yield from _float_arrays(one, (*path, key))
    elif isinstance(answer, np.ndarray) and _dtypes.kind(answer.dtype) in "fc":
        yield path, answer


def _rebuilt(answer: Any, found: Floats, path: Path = ()) -> Any:
    if isinstance(answer, dict):
        return {key: _rebuilt(one, found, (*path, key)) for key, one in answer.items()}
    if isinstance(answer, tuple):
        return tuple(_rebuilt(one, found, (*path, key)) for key, one in enumerate(answer))
    return found.get(path)
