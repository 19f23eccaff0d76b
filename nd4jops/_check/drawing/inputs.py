"""Seeded draws, and the hard inputs that ops are checked on."""

import math
import random
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._check.trial.cases import LAYOUTS, PLAIN, Case
from nd4jops._dtypes import Array, DType

# Either side of the widths of vectors, tiles and blocks, here and in ND4J.
_EDGES = [n + step for n in (8, 16, 32, 64, 256, 1024, 2048, 4096) for step in (-1, 0, 1)]
_ORDINARY = (0, 1, 2, 3, 7, 100, -1, -2, -3, -7, -100)
_FRACTIONS = (-0.0, 0.1, 0.5, -0.5, 1.5, 2.5, -2.5, 1.000001)
_NOT_FINITE = (math.inf, -math.inf, math.nan)


class Dice(random.Random):
    """The same draws for the same seed and purpose, in any process."""

    def __init__(self, *seed: Any) -> None:
        super().__init__(repr(seed))

    @cached_property
    def arrays(self) -> np.random.Generator:
        return np.random.default_rng(self.getrandbits(64))

    def one_in(self, count: int) -> bool:
        return self.randrange(count) == 0

    def few(self, *pools: Sequence[Any]) -> list[Any]:
        """Values to fill an array with, so that it has many ties. Each pool is as likely."""
        return [self.choice(self.choice(pools)) for _ in range(self.randint(2, 6))]


def ordinary_values(dtype: DType) -> list[Any]:
    if dtype.kind == "b":
        return [False, True]
    if dtype.kind in "iu":
        return [value for value in _ORDINARY if value >= 0 or dtype.kind == "i"]
    return [*_ORDINARY, *_FRACTIONS, *([3 + 4j, -5j, 5, 1j] if dtype.kind == "c" else [])]


def hard_values(dtype: DType) -> list[Any]:
    """The ends of a type's range, and what lies beyond."""
    if dtype.kind == "b":
        return [False, True]
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return [low, low + 1, high - 1, high]
    info = _dtypes.finfo(dtype)
    largest, least = float(info.max), float(info.smallest_subnormal)
    ends = [largest, -largest, largest / 2, -largest / 2, least, 1 + float(info.eps)]
    return [*_NOT_FINITE, math.nan, *ends]


def palette(dice: Dice, dtype: DType, hard: bool = True) -> Array:
    usual = ordinary_values(dtype)
    unusual = hard_values(dtype) if hard else usual
    positive, negative = [v for v in usual if v.real > 0], [v for v in usual if v.real < 0] or usual
    pools = [[usual], [usual, unusual], [usual + unusual], [unusual], [positive], [negative]]
    return np.array(dice.few(*dice.choice(pools)), dtype)


def _shape(dice: Dice, most: int) -> tuple[int, ...]:
    extents = dice.choice([range(1, 6), range(2, 13), range(2, 41), _EDGES])
    shape = [min(dice.choice(extents), most)]
    for _ in range(dice.choice([0, 0, 0, 1, 1, 1, 2, 3])):
        shape.append(min(dice.randint(1, 5), most // math.prod(shape)))
    dice.shuffle(shape)
    return tuple(shape)


def filled(dice: Dice, values: Array, shape: tuple[int, ...]) -> Array:
    # Rare values put the winner far from the start.
    rarity = 1 / math.prod(shape) if dice.one_in(3) else 1.0
    weights = np.array([1.0] + [rarity] * (len(values) - 1))
    return np.asarray(values[dice.arrays.choice(len(values), shape, p=weights / weights.sum())])


def case(dice: Dice, palettes: Sequence[Array], most: int = 4200) -> Case:
    """An input of any shape, layout, axis and split, with one array for each palette."""
    shape = _shape(dice, most)
    rank, least = len(shape), math.prod(shape) // 40 + 1
    several = tuple(sorted(set(dice.choices(range(rank), k=dice.randint(1, 3)))))
    return Case(
        values=tuple(filled(dice, values, shape) for values in palettes),
        axis=dice.choice([None, dice.randrange(rank), dice.randrange(-rank, 0), several]),
        layout=dice.choice([PLAIN, PLAIN, "Fortran", *LAYOUTS]),
        chunk_size=dice.choice([None, dice.randint(least, least + 7)]),
    )


def long_run(dice: Dice, dtype: DType) -> Case:
    """One ordinary value some thousands of times, with a few others among them."""
    values = ordinary_values(dtype)
    x = np.full(dice.choice(_EDGES[-5:]), dice.choice([one for one in values if one]), dtype)
    for _ in range(dice.randint(0, 2)):
        x[dice.randrange(len(x))] = dice.choice(values)
    return Case((x,))
