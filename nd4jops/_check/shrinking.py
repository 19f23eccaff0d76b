"""From an input that shows a mismatch to a minimal one.

Hypothesis is not used: it can shrink only what it drew, and the caller's own arrays need it too.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.reference.slices import to_rows
from nd4jops._check.cases import AS_GIVEN, LAYOUTS, PLAIN, Case
from nd4jops._dtypes import Array

_SIMPLEST = (0, 1, -1, 2, -2, 3, -3)
_MOST_DISTINCT = 12


class GiveUp(Exception):
    """Ends the search, with the smallest input so far."""


def shrink(case: Case, still_shows: Callable[[Case], bool], attempts: int) -> Case:
    passes = (_plainer, _smaller, _summed, _simpler_values)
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


def _smaller(case: Case) -> Iterator[Case]:
    """Without a run of positions along one axis: halves first, and single positions last."""
    shape = case.values[0].shape
    for pieces in (2, 4, 8, 16, 32):
        for axis, extent in enumerate(shape):
            if extent <= pieces // 2:
                continue
            width = -(-extent // pieces)
            for start in reversed(range(0, extent, width)):
                gap = slice(start, start + width)
                values = tuple(np.delete(one, gap, axis) for one in case.values)
                yield replace(case, values=values)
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


def _simpler_values(case: Case) -> Iterator[Case]:
    """With every copy of one number made simpler, or else one element."""
    for which, array in enumerate(case.values):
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
                values = [*case.values]
                values[which] = changed.reshape(array.shape)
                yield replace(case, values=tuple(values))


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


def _map(case: Case, change: Callable[[Array], Array]) -> Case:
    return replace(case, values=tuple(map(change, case.values)))
