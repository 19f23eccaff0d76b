"""The result of an index op."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from nd4jops._slices import Axes, Shape


class _Pair(NamedTuple):
    value: Any
    index: Any


class IndexResult(_Pair):
    """`(value, index)`: the winning values, and their flat positions along the axes.

    >>> import nd4jops
    >>> result = nd4jops.index_reduce(nd4jops.IAMax(), [[1, 2], [-9, 4]])
    >>> int(result.value), int(result.index), tuple(map(int, result.coords))
    (9, 2, (1, 0))
    """

    _extents: tuple[int, ...] | None = None

    @property
    def coords(self) -> tuple[Any, ...]:
        """The position along each axis, as from `np.unravel_index`; -1 where the index is -1."""
        if self._extents is None:
            return (self.index,)
        # Plain arithmetic, so that Dask and device arrays stay what they are.
        # `found` is 0 or 1 in the index's own type, as JAX's strict promotion needs.
        found, coords = (self.index + 1).clip(0, 1), []
        for axis, extent in enumerate(self._extents):
            weight = max(math.prod(self._extents[axis + 1 :]), 1)
            coords.append((self.index // weight % max(extent, 1) + 1) * found - 1)
        return tuple(coords)


def result_maker(shape: Shape, axes: Axes) -> Callable[[Any], IndexResult]:
    """A function of a value and an index, which were found along these axes."""
    make = functools.partial(tuple.__new__, IndexResult)
    if len(axes) == 1:
        return make
    extents = tuple([shape[axis] for axis in axes])

    def make_with_extents(pair: Iterable[Any]) -> IndexResult:
        result = make(pair)
        result._extents = extents
        return result

    return make_with_extents


def along_same_axes(other: IndexResult, value: Any, index: Any) -> IndexResult:
    result = IndexResult(value, index)
    result._extents = other._extents
    return result


def map_parts(result: Any, change: Callable[[Any, int], Any]) -> Any:
    """A result with each of its arrays changed. `change` also gets the number of the array."""
    if not isinstance(result, tuple | list):
        return change(result, 0)
    parts = [change(part, k) for k, part in enumerate(result)]
    return along_same_axes(result, *parts) if isinstance(result, IndexResult) else tuple(parts)
