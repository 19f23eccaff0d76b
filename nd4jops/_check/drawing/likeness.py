"""Inputs like the caller's sample: of its types, its fixed axes and its columns' ranges."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from nd4jops import _dtypes
from nd4jops._check.drawing.inputs import Dice
from nd4jops._check.trial.shrinking import Range
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidValueError

_INPUTS = 100
_ROWS = (2, 1, 3, 5, 1, 2, 4, 8, 13, 32)
# A threshold that the other side has elsewhere shows just beside ours. This is beyond rounding.
_BESIDE = 1e-4
_MOST_ROWS, _MOST_ELEMENTS = 1024, 2**15
#: From the length of a free axis in the sample to another.
_RESIZINGS = (lambda n: (n + 1) // 2, lambda n: n + 1, lambda n: n + 8)

#: The axes of an array, besides its rows, that may have any length.
FreeAxes = tuple[int, ...]


def like(
    sample: Sequence[Array],
    seed: int,
    marks: Sequence[float] = (),
    keeps_rows: bool = False,
    free: Sequence[FreeAxes] = (),
) -> Iterator[list[Array]]:
    """The sample, and then arrays with other rows. `marks` are numbers that are worth a visit."""
    if not all(one.ndim and one.size for one in sample):
        raise InvalidValueError("like has no rows to take ranges from. Pass a sample of your data.")
    yield list(sample)
    dice, first = Dice(seed, "like"), sample[0]
    most = min(max(_MOST_ELEMENTS // max(one[0].size for one in sample), 4), _MOST_ROWS)
    # A square input hides a wrong axis from the shapes, and shows it in the values.
    counts = [min(count, most) for count in (*_ROWS, len(first), first.shape[-1], len(first))]
    counts = [len(first)] if keeps_rows else counts
    samples = [sample, *(_resized(dice, sample, free, one) for one in _RESIZINGS if any(free))]
    sources = [[_Columns(*pair) for pair in zip(one, ranges(one), strict=True)] for one in samples]
    beside = [mark * (1 + way * _BESIDE) for mark in marks for way in (1, -1)]
    for stops in (marks, beside):
        visited = np.resize([0, *stops], len(first) if keeps_rows else min(len(stops) + 1, most))
        yield [one.visiting(visited.tolist()) for one in sources[0]]
    for number in range(_INPUTS - 5):
        count, columns = counts[number % len(counts)], sources[-number % len(sources)]
        rows = dice.arrays.choice(len(first), count, replace=count > len(first))
        yield [one.draw(dice, rows, marks) for one in columns]
    # One row against 31 others lies over 5 standard deviations out, where a clip may cut it.
    count = len(first) if keeps_rows else min(max(_ROWS), most)
    for is_high in (np.arange(count) == 0, np.arange(count) > 0):
        yield [one.at_ends(is_high) for one in sources[0]]


def _resized(
    dice: Dice, sample: Sequence[Array], free: Sequence[FreeAxes], resize: Callable[[int], int]
) -> list[Array]:
    """With free axes of other lengths. Each step is from anywhere, and a mask keeps its form."""
    resized = []
    for number, (x, axes) in enumerate(zip(sample, free, strict=True)):
        is_mask = number and x.ndim == 2 and is_binary(x)
        for axis in axes:
            old, new = x.shape[axis], resize(x.shape[axis])
            if is_mask:
                x = x[:, np.linspace(0, old - 1, new).round().astype(int)]
                x = np.where(x.any(axis=1, keepdims=True), x, x.dtype.type(1))
            else:
                rows, steps = (
                    dice.arrays.integers(end, size=(len(x), new)) for end in (len(x), old)
                )
                x = np.moveaxis(np.moveaxis(x, axis, 1)[rows, steps], 1, axis)
        resized.append(x)
    return resized


def ranges(sample: Sequence[Array]) -> list[Range | None]:
    """Of each column's finite values; of the whole array if it has one row.

    There is none for an array whose rows must stay whole: a mask beside the data, one-hot labels,
    probabilities, or complex numbers, which have no order.
    """
    found: list[Range | None] = []
    for number, x in enumerate(sample):
        if x.dtype.kind == "c" or (number and x.ndim > 1 and is_binary(x)) or _sums_to_one(x):
            found.append(None)
            continue
        if _dtypes.kind(x.dtype) == "f":
            x = np.where(np.isfinite(x), x, x.dtype.type(np.nan))
        ends = (end.reduce(x, axis=0 if len(x) > 1 else None) for end in (np.fmin, np.fmax))
        found.append(Range(*(np.broadcast_to(end, x.shape[1:]) for end in ends)))
    return found


def is_binary(x: Array) -> bool:
    return bool(((x == 0) | (x == 1)).all())


def _sums_to_one(x: Array) -> bool:
    """Whether it holds probabilities or one-hot labels, along the axis on which DL4J has them."""
    if x.ndim < 2 or min(x.shape[:2]) < 2 or not (x >= 0).all():
        return False
    return bool((abs(x.sum(axis=1, dtype=np.float64) - 1) < 1e-4).all())


class _Columns:
    """Its tables have a column for each position in a row of the sample."""

    def __init__(self, sample: Array, limits: Range | None) -> None:
        self._sample, self._limits = sample, limits
        is_table = limits is None and sample.ndim == 2 and _dtypes.kind(sample.dtype) == "f"
        self._has_shares = is_table and not is_binary(sample)
        if limits is not None:
            self._table = table = sample.reshape(len(sample), -1)
            self._low, self._high = (end.reshape(-1).astype(np.float64) for end in limits)
            is_finite = np.isfinite(table)
            # Such a column may hold counts, codes or indices.
            is_whole = (
                True if table.dtype.kind in "biu" else (table == np.floor(table)) | ~is_finite
            )
            self._is_whole = np.all(
                is_whole, axis=0 if np.ndim(is_whole) and len(table) > 1 else None
            )
            self._gaps = np.argwhere(~is_finite)

    def visiting(self, marks: Sequence[float]) -> Array:
        """A row for each mark, which every column that could hold it has."""
        rows = self._sample[np.arange(len(marks)) % len(self._sample)]
        if self._limits is None:
            return self._with_shares(rows, np.full(len(rows), -1), np.array(marks, float))
        return self._put(rows.reshape(len(marks), -1), np.c_[marks]).reshape(rows.shape)

    def at_ends(self, is_high: Array) -> Array:
        """A row for each flag, with every column at the top of its range or at the bottom."""
        rows = self._sample[np.arange(len(is_high)) % len(self._sample)]
        if self._limits is None:
            return np.asarray(rows)
        ends = np.where(np.c_[is_high], self._high, self._low)
        return self._put(rows.reshape(len(rows), -1), ends).reshape(rows.shape)

    def draw(self, dice: Dice, rows: Array, marks: Sequence[float]) -> Array:
        """`rows` of the sample may be used, which the arrays of one input share."""
        if self._limits is None:
            table = np.asarray(self._sample[rows])
            if not self._has_shares or dice.one_in(2):
                return table
            column = dice.arrays.integers(table.shape[1], size=len(rows))
            return self._with_shares(table, column, dice.arrays.choice([0.5, *marks], len(rows)))
        shape = len(rows), self._table.shape[1]
        anywhere = dice.arrays.integers(len(self._table), size=shape)
        own = np.take_along_axis(self._table, anywhere, 0)
        share = dice.arrays.random(shape)
        spread = self._low * (1 - share) + self._high * share
        round_ones = self._put(own, self._on_a_grid(dice, spread))
        ties = dice.few([0, *marks], dice.arrays.choice(round_ones.reshape(-1), 4).tolist())
        table = dice.choice(
            [
                self._table[rows],
                own,
                self._put(own, np.where(self._is_whole, np.round(spread), spread)),
                self._put(own, np.where(share < 0.5, self._low, self._high)),
                round_ones,
                round_ones,
                self._put(round_ones, dice.arrays.choice(ties, shape)),
                self._put(round_ones, dice.arrays.choice([0, *marks], shape)),
            ]
        )
        if dice.one_in(4):  # Round numbers sum exactly, so these have a spread of exactly 0.
            table = np.where(dice.arrays.random(shape[1]) < 0.5, round_ones[0], table)
        if dice.one_in(4):
            zeros = dice.arrays.random(dice.choice([shape, (shape[0], 1)])) < 0.4
            table = self._put(table, np.where(zeros, 0, np.nan))
        if len(self._gaps) and dice.one_in(3):
            there, column = dice.arrays.choice(self._gaps, dice.randint(1, 3)).T
            table[dice.arrays.integers(len(rows), size=len(column)), column] = self._table[
                there, column
            ]
        return np.asarray(table, self._sample.dtype).reshape(len(rows), *self._sample.shape[1:])

    def _with_shares(self, table: Array, column: Array, values: Array) -> Array:
        """Rows of probabilities with one value set in each, and the rest scaled to sum to 1."""
        if not self._has_shares:
            return np.asarray(table)
        at, wide = (np.arange(len(table)), column), table.astype(np.float64)
        low, high = self._sample.min(axis=0)[column], self._sample.max(axis=0)[column]
        rest = wide.sum(axis=1) - wide[at]
        fits = (low <= values) & (values <= high) & (rest > 1e-4)
        changed = wide * ((1 - values) / rest)[:, np.newaxis]
        changed[at] = values
        return np.where(fits[:, np.newaxis], changed, wide).astype(table.dtype)

    def _on_a_grid(self, dice: Dice, values: Array) -> Array:
        """Halves, or a few steps of a power of two: where thresholds and ties lie."""
        span = np.maximum(self._high / 2 - self._low / 2, math.ulp(1))
        step = np.exp2(np.floor(np.log2(span)) - dice.randint(0, 3))
        if dice.one_in(3):
            step = np.minimum(step, 0.5)
        step = np.where(self._is_whole, np.maximum(step, 1), step)
        least, most = np.ceil(self._low / step), np.floor(self._high / step)
        return np.asarray(np.clip(np.round(values / step), least, most) * step + 0.0)  # not -0.0

    def _put(self, table: Array, values: Array) -> Array:
        """The table, with each of these values that its column could hold."""
        assert self._limits is not None
        low, high = (end.reshape(-1) for end in self._limits)
        cast = values.astype(table.dtype)
        is_whole = (cast == values) & (values == np.floor(values))
        fits = (is_whole | ~self._is_whole) & (low <= cast) & (cast <= high)
        return np.where(fits, cast, table).astype(table.dtype)
