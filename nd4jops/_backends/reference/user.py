"""Users' ops and scan functions, in the loops that define their answers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import IndexScan, Reduction, UserScan
from nd4jops._backends.reference.slices import Codes, from_rows, segments, to_rows, walks
from nd4jops._dtypes import Array
from nd4jops._slices import kept_shape
from nd4jops._user.linking.values import seen_as
from nd4jops._user.plain.exactness import require_exact
from nd4jops._user.rules.scan_rule import Leaf, ScanRule
from nd4jops._user.rules.user_rule import UserRule


def reduce(request: Reduction) -> tuple[Array, Array]:
    rule, rows = _rule_and_rows(request)
    last = [rule.start] * len(rows[0])
    with np.errstate(all="ignore"):
        for row, _, value, index in _states(rule, rows, request):
            last[row] = value, index
    shape = kept_shape(request.x.shape, request.axes)
    values = np.array([value for value, _ in last], rule.value_dtype)
    return values.reshape(shape), np.array([index for _, index in last], np.int64).reshape(shape)


def index_scan(request: IndexScan, codes: Codes = None) -> tuple[Array, Array]:
    rule, rows = _rule_and_rows(request)
    values, indices = np.empty(rows[0].shape, rule.value_dtype), np.empty(rows[0].shape, np.int64)
    length = rows[0].shape[1]
    with np.errstate(all="ignore"):
        for row, at, value, index in _states(rule, rows, request, codes):
            values[row, at] = value
            indices[row, at] = length - 1 - index if request.reverse and index >= 0 else index
    shape = request.x.shape
    return from_rows(values, shape, request.axes), from_rows(indices, shape, request.axes)


def _rule_and_rows(request: Reduction | IndexScan) -> tuple[UserRule, list[Array]]:
    rule = request.op
    assert isinstance(rule, UserRule)
    require_exact(rule.name, request.x, request.y, request.where)
    dtype = _dtypes.COMPLEX128 if rule.is_complex else _dtypes.FLOAT64
    inputs = [request.x, request.y][: 1 + rule.pairwise]
    with np.errstate(all="ignore"):
        return rule, [to_rows(array, request.axes).astype(dtype) for array in inputs]


def _states(
    rule: UserRule, rows: list[Array], request: Reduction | IndexScan, codes: Codes = None
) -> Iterator[tuple[int, int, Any, int]]:
    """Each row and position, with the value and index after it. Indices count as the scan goes."""
    reverse = isinstance(request, IndexScan) and request.reverse
    for row, walk in enumerate(walks(request, codes)):
        elements = list(zip(*(array[row].tolist() for array in rows), strict=True))
        for segment in walk[::-1] if reverse else walk:
            value, index = rule.start
            for at, is_present in segment:
                i = len(elements) - 1 - at if reverse else at
                if is_present and rule.takes(value, index, elements[at], i):
                    value, index = rule.value_of(elements[at]), i
                yield row, at, value, index


def scan(request: UserScan, codes: Codes = None) -> tuple[Array, ...]:
    rule, axes = request.rule, request.axes
    first = request.leaves[0]
    shape = first.shape[: first.ndim - len(rule.leaves[0].shape)]
    places = to_rows(np.arange(np.prod(shape, dtype=int)).reshape(shape), axes)
    resets = np.zeros(places.size, bool) if request.resets is None else request.resets.reshape(-1)
    with np.errstate(all="ignore"):
        tables = [
            array.astype(seen_as(leaf.dtype)).reshape(places.size, *leaf.shape)
            for array, leaf in zip(request.leaves, rule.leaves, strict=True)
        ]
        columns = [_parts(table, leaf) for table, leaf in zip(tables, rule.leaves, strict=True)]
        results = [np.empty_like(table) for table in tables]
        for row in places.tolist():
            for segment in segments(resets[row].tolist(), request.reverse, codes):
                order = [row[i] for i in segment]
                elements = [[column[at] for column in columns] for at in order]
                running: Any = _running(rule, elements, request)
                if codes and codes[segment[0]] < 0:
                    running = [rule.identity or element for element in elements]
                for at, parts in zip(order, running, strict=False):
                    for result, part in zip(results, parts, strict=True):
                        result[at] = part
    return tuple(
        _dtypes.round_once(result, leaf.dtype).reshape(array.shape)
        for result, leaf, array in zip(results, rule.leaves, request.leaves, strict=True)
    )


def _parts(table: Array, leaf: Leaf) -> list[Any]:
    return list(table) if leaf.shape else list(table.tolist())


def _running(rule: ScanRule, elements: list[list[Any]], request: UserScan) -> Iterator[Any]:
    total = rule.identity
    if request.exclusive:
        yield total
    for element in elements:
        total = element if total is None else rule.combine(total, element)
        yield total
