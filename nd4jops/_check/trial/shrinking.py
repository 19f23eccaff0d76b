"""From an input that shows a mismatch to a minimal one.

Hypothesis is not used: it can shrink only what it drew, and the caller's own arrays need it too.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.reference.slices import to_rows
from nd4jops._check.trial.cases import AS_GIVEN, LAYOUTS, PLAIN, Case
from nd4jops._dtypes import Array

_SIMPLEST = (0, 1, -1, 2, -2, 3, -3)
_MOST_DISTINCT = 12
_PIECES = (2, 4, 8, 16, 32)

#: Gives the inputs that are one step simpler than this one, the boldest first.
Pass = Callable[[Case], Iterator[Case]]


class Range(NamedTuple):
    """The ends between which each column of an array must stay, in its type."""

    low: Array
    high: Array

    def holds(self, x: Array) -> Array:
        return np.asarray((self.low <= x) & (x <= self.high))

    def widened(self) -> "Range":
        """One range for all columns, with 0 and 1 in it."""
        zero, one = (np.array(number, self.low.dtype) for number in (0, 1))
        low, high = np.fmin.reduce(self.low, axis=None), np.fmax.reduce(self.high, axis=None)
        return Range(np.fmin(low, zero), np.fmax(high, one))

    def simplest(self) -> Array:
        """A small whole number, or else the one with the fewest digits."""
        is_positive = self.low > 0
        inner = np.where(is_positive, self.low, self.high)
        choices = [np.full(inner.shape, float(number)) for number in _SIMPLEST]
        size = np.abs(inner.astype(np.float64))
        for digits in range(7):
            step = 10 ** (np.floor(np.log10(size)) - digits)
            choices.append(np.where(is_positive, 1, -1) * np.ceil(size / step) / (1 / step))
        for choice in reversed(choices):
            cast = choice.astype(inner.dtype)
            inner = np.where(self.holds(cast) & ((cast < 0) == (choice < 0)), cast, inner)
        return np.asarray(inner)


class GiveUp(Exception):
    """Ends the search, with the smallest input so far."""


def shrink(
    case: Case, passes: Sequence[Pass], still_shows: Callable[[Case], bool], attempts: int
) -> Case:
    with contextlib.suppress(GiveUp):
        before = None
        while before is not case:
            before = case
            for candidates in passes:
                pending = candidates(case)
                while (candidate := next(pending, None)) is not None:
                    if (attempts := attempts - 1) < 0:
                        return case
                    if still_shows(candidate):
                        case, pending = candidate, candidates(candidate)
    return case


def _plainer(case: Case) -> Iterator[Case]:
    """The same numbers with less around them: no layout, split, option or extra axis."""
    x, axes = case.values[0], case.axes
    if case.layout != PLAIN:
        for layout in LAYOUTS if case.layout == AS_GIVEN else [PLAIN]:
            yield replace(case, layout=layout)
    if case.chunk_size is not None:
        yield replace(case, chunk_size=None)
    for name in sorted(case.options.keys() - {"condition"}):
        yield replace(case, options={k: v for k, v in case.options.items() if k != name})
    if len(axes) == x.ndim and case.axis is not None:
        yield replace(case, axis=None)
    if x.ndim > 1 and (x.size == 0 or len(rows := to_rows(x, axes)) == 1):
        yield replace(_map(case, np.ravel), axis=None)
    elif x.ndim > 2 and rows.size:
        yield replace(_map(case, lambda one: to_rows(one, axes)), axis=1)
    for unit in (axis for axis, extent in enumerate(x.shape) if extent == 1 and x.ndim > 2):
        kept = tuple(axis - (axis > unit) for axis in axes if axis != unit)
        if kept:
            values = tuple(one.squeeze(unit) for one in case.values)
            yield replace(case, values=values, axis=kept[0] if len(kept) == 1 else kept)


def _runs(extents: Sequence[int]) -> Iterator[tuple[int, slice]]:
    """An axis and a run of positions along it: halves first, and single positions last."""
    for pieces in _PIECES:
        for axis, extent in enumerate(extents):
            if extent > pieces // 2:
                width = -(-extent // pieces)
                for start in reversed(range(0, extent, width)):
                    yield axis, slice(start, start + width)


def _without_a_run(case: Case, rank: int | None) -> Iterator[Case]:
    for axis, run in _runs(case.values[0].shape[:rank]):
        yield replace(case, values=tuple(np.delete(one, run, axis) for one in case.values))


def _fewer_rows(case: Case) -> Iterator[Case]:
    return _without_a_run(case, 1)


def _smaller(case: Case) -> Iterator[Case]:
    yield from _without_a_run(case, None)
    if case.chunk_size is not None and case.chunk_size > 1:
        for chunk_size in sorted({1, case.chunk_size // 2}):
            yield replace(case, chunk_size=chunk_size)


def _summed(case: Case) -> Iterator[Case]:
    """With the start of a vector as one element, its sum: a scan's error needs a large total."""
    x, *others = case.values
    if x.ndim == 1 and not others and _dtypes.kind(x.dtype) == "f":
        for count in sorted({len(x) * 7 // 8, len(x) // 2, len(x) // 8, 2}, reverse=True):
            if 2 <= count <= len(x):
                total = x[:count].astype(np.float64).sum(keepdims=True).astype(x.dtype)
                yield replace(case, values=(np.concatenate([total, x[count:]]),))


def _blanked(case: Case, ranges: Sequence[Range | None]) -> Iterator[Case]:
    """With a run of elements as simple as can be, or with all of them rounded."""
    for which, (array, limits) in enumerate(zip(case.values, ranges, strict=True)):
        if limits is None:
            continue
        simplest = np.broadcast_to(limits.simplest(), array.shape).reshape(-1)
        flat = array.reshape(-1)
        left = np.flatnonzero((flat != simplest) & (simplest == simplest))
        for run in [slice(None), *(run for _, run in _runs([len(left)]))] if len(left) else ():
            changed = flat.copy()
            changed[left[run]] = simplest[left[run]]
            yield _with(case, which, changed)
        for decimals in range(3) if _dtypes.kind(array.dtype) == "f" else ():
            rounded = (array.astype(np.float64).round(decimals) + 0.0).astype(array.dtype)
            if (changes := limits.holds(rounded) & (rounded != array)).any():
                yield _with(case, which, np.where(changes, rounded, array))


def _simpler_values(case: Case, ranges: Sequence[Range | None] = ()) -> Iterator[Case]:
    """With every copy of one number made simpler, or else one element."""
    for which, array in enumerate(case.values):
        limits = ranges[which] if ranges else None
        if ranges and limits is None:
            continue
        flat = array.reshape(-1)
        spelled = [repr(number) for number in flat[:5000].tolist()]
        firsts = [spelled.index(text) for text in list(dict.fromkeys(spelled))[:_MOST_DISTINCT]]
        groups: list[tuple[int, Any]] = [
            (i, (flat == flat[i]) if flat[i] == flat[i] else flat != flat) for i in firsts
        ]
        if len(firsts) < flat.size <= _MOST_DISTINCT:
            groups += [(i, i) for i in range(flat.size)]
        for sample, where in groups:
            for number in _simpler_than(flat[sample]):
                changed = flat.copy()
                changed[where] = number
                if limits is None or limits.holds(changed.reshape(array.shape)).flat[where].all():
                    yield _with(case, which, changed)


def _simpler_than(element: Any) -> Iterator[Any]:
    kind = _dtypes.kind(element.dtype)
    for number in _SIMPLEST[: 2 if kind == "b" else None]:
        if element == number:
            return
        if number >= 0 or kind != "u":
            yield number
    if kind == "f" and np.isfinite(element):
        value = float(element)
        for digits in (1, 2, 4, 8):
            with np.errstate(all="ignore"):
                rounded = element.dtype.type(float(f"{value:.{digits}g}"))
            if rounded == element:
                return
            if np.isfinite(rounded):
                yield rounded


def _with(case: Case, which: int, elements: Array) -> Case:
    values = [*case.values]
    values[which] = elements.reshape(values[which].shape)
    return replace(case, values=tuple(values))


def _map(case: Case, change: Callable[[Array], Array]) -> Case:
    return replace(case, values=tuple(map(change, case.values)))


FOR_OPS: Sequence[Pass] = (_plainer, _smaller, _summed, _simpler_values)
FOR_FIXED_SHAPES: Sequence[Pass] = (_simpler_values,)


def for_functions(ranges: Sequence[Range | None]) -> list[Pass]:
    """A function keeps its columns, and their ranges. An array with no range keeps its values."""
    return [_fewer_rows, partial(_blanked, ranges=ranges), partial(_simpler_values, ranges=ranges)]
