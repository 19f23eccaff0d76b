"""Built-in index ops over a window. A chunk's task also gets what its windows reach back to.

Unless there are resets, a chunk that lies within all of those windows comes as one element, its
winner. So the work does not grow with the window.
"""

import bisect
import functools
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nd4jops._backends.base import IndexScan, Reduction
from nd4jops._backends.dask.graphs import Graph
from nd4jops._backends.native import NATIVE
from nd4jops._dtypes import INT64, Array, DType
from nd4jops._slices import Axes, kept_shape


class _Part(NamedTuple):
    #: The position in x at which it starts, and how many positions it stands for.
    start: int
    length: int
    #: Of x, where and resets, with each slice along the last axis.
    rows: list[Any]
    #: If it holds only each slice's winner, their positions in x.
    winners: Array | None = None


class WindowGraph(Graph):
    """Its inputs are x, where and resets."""

    def windows(self, options: IndexScan, dtype: DType) -> list[Any]:
        window, results = options.window or 0, {}
        for lane in self._block_numbers(self.kept):
            blocks, starts = zip(*self._chain(lane, options.reverse), strict=True)
            ends = [*starts[1:], starts[-1] + self._length(blocks[-1])]
            places = [ends[-1] - end for end in ends] if options.reverse else starts
            winners: dict[int, Any] = {}
            for k, block in enumerate(blocks):
                reach, earlier = starts[k] - window + 1, []
                for m in range(bisect.bisect_right(ends, reach), k):
                    if self.inputs[2] or starts[m] < ends[k] - window:
                        count = ends[m] - max(reach, starts[m])
                        call = functools.partial(_end, options, places[m], count)
                        earlier.append(self._add("end", (*block, m), call, *self._reads(blocks[m])))
                        continue
                    if m not in winners:
                        call = functools.partial(_winner, options, places[m])
                        winners[m] = self._add("winner", blocks[m], call, *self._reads(blocks[m]))
                    earlier.append(winners[m])
                finish = functools.partial(_finish, options, places[k])
                results[block] = self._add("finish", block, finish, earlier, *self._reads(block))
        return self._scanned(results, [dtype, INT64])


def _whole(axes: Axes, start: int, arrays: tuple[Any, ...]) -> _Part:
    shape, ends = (*kept_shape(arrays[0].shape, axes), -1), range(-len(axes), 0)
    rows: list[Any]
    rows = [one if one is None else np.moveaxis(one, axes, ends).reshape(shape) for one in arrays]
    return _Part(start, rows[0].shape[-1], rows)


def _end(options: IndexScan, start: int, count: int, *arrays: Any) -> _Part:
    """A chunk's last positions in the order of scanning."""
    _, length, rows, _ = _whole(options.axes, start, arrays)
    first = 0 if options.reverse else length - count
    kept = [one if one is None else one[..., first : first + count].copy("K") for one in rows]
    return _Part(start + first, count, kept)


def _winner(options: IndexScan, start: int, *arrays: Any) -> _Part:
    """Where nothing can win, the first element stands for all."""
    _, length, rows, _ = _whole(options.axes, start, arrays)
    op: Any = options.op
    op, (x, where, _) = replace(op, last=op.last != options.reverse), rows
    request = Reduction(op=op, x=x, where=where, axes=(x.ndim - 1,), split=options.split)
    index = np.maximum(NATIVE.answer(request)[1][..., None], 0)
    kept = [one if one is None else np.take_along_axis(one, index, -1) for one in rows]
    return _Part(start, length, kept, start + index)


def _finish(options: IndexScan, start: int, earlier: list[_Part], *arrays: Any) -> list[Array]:
    axes, shape = options.axes, arrays[0].shape
    own = _whole(axes, start, arrays)
    parts = sorted([*earlier, own], key=lambda part: part.start)
    x, where, resets = (
        None if rows[0] is None else np.concatenate(rows, -1)
        for rows in zip(*[part.rows for part in parts], strict=True)
    )
    assert x is not None and options.window
    saved = sum(part.length for part in parts) - x.shape[-1]
    request = replace(options, x=x, where=where, resets=resets, axes=(x.ndim - 1,))
    request.window = options.window - saved
    kept = slice(own.length) if options.reverse else slice(-own.length, None)
    value, found = (result[..., kept] for result in NATIVE.answer(request))
    index = np.where(found < 0, -1, found + parts[0].start)
    if inner := [part for part in parts if part.winners is not None]:
        number = index - inner[0].start
        winners = np.concatenate([part.winners for part in inner], -1)
        inside = np.take_along_axis(winners, number.clip(0, len(inner) - 1), -1)
        index = np.select([number < 0, number < len(inner)], [index, inside], index + saved)
    moved = (*kept_shape(shape, axes), *[shape[axis] for axis in axes])
    return [np.moveaxis(one.reshape(moved), range(-len(axes), 0), axes) for one in (value, index)]
