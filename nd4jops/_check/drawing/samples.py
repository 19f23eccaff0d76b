"""The inputs on which users' ops are checked."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops._check.drawing import inputs
from nd4jops._check.drawing.constants import hard_values, usable
from nd4jops._check.drawing.inputs import Dice
from nd4jops._check.trial.cases import Case
from nd4jops._dtypes import Array

_SHORT_INPUTS, _ARRAY_INPUTS = 60, 40
_ROWS = 24
_PARTNERS = (0.0, 1.0, -1.0, 2.5)


class Samples:
    """Generated inputs for one form of some ops, around the numbers in their code and fields."""

    def __init__(self, constants: Iterable[Any], pairwise: bool, seed: int) -> None:
        self._seed, self.pairwise = seed, pairwise
        self.constants = usable(constants)
        values = hard_values(self.constants).tolist()
        #: (x,) or (x, y).
        self.elements: list[tuple[Any, ...]] = [(value,) for value in values]
        if pairwise:
            self.elements = [(value, value) for value in values]
            for value, partner in itertools.product(values, _PARTNERS):
                self.elements += [(value, partner), (partner, value)]
            self.elements += itertools.product(values[:30], repeat=2)

    def meetings(self) -> list[tuple[int, int]]:
        """Pairs of elements, by number: ties, neighbours in size, plain ones and random ones."""
        count = len(self.elements)
        by_size = np.argsort([element[0] for element in self.elements]).tolist()
        rng = Dice(self._seed, "meetings").arrays
        pairs = [(i, i) for i in range(count)]
        pairs += itertools.combinations(range(min(count, 30)), 2)
        pairs += itertools.pairwise(by_size)
        pairs += itertools.product(range(min(count, 2 if self.pairwise else 8)), range(count))
        pairs += map(tuple, rng.integers(count, size=(1000, 2)).tolist())
        return [*pairs, *((second, first) for first, second in pairs[count:])]

    def tables(self) -> list[Case]:
        """Many short slices at once: every element alone, every meeting, and longer ones."""
        elements = np.array(self.elements)
        alone, met = elements[:, np.newaxis], elements[np.array(self.meetings())]
        x = np.outer(self._steps(), [0, 0, 1, 2])
        climbs = Case((x, np.zeros_like(x))[: 1 + self.pairwise], axis=1, chunk_size=2)
        return [_table(alone, 1), _table(met, 2), *self.drawn(), climbs]

    def _steps(self) -> list[float]:
        """A rule with a margin shows on steps that are each within it and together beyond it."""
        return [c * share for c in (*self.constants, 1) for share in (0.6, -0.6, 1, -1)]

    def drawn(self) -> Iterator[Case]:
        """Tables of short slices, each with few values and so with many ties."""
        elements = np.array(self.elements)
        dice, numbers = Dice(self._seed, "tables"), range(len(elements))
        for number in range(2, 2 + _SHORT_INPUTS):
            chosen = np.array(dice.few(numbers, numbers[:30]))
            table = elements[inputs.filled(dice, chosen, (_ROWS, dice.randint(3, 8)))]
            yield _table(table, 1 + number % 3)

    def triples(self) -> Case:
        """Slices of three, on which a rule that is not associative is likely to show it."""
        rows = list(itertools.product((0.0, 1.0, -1.0, 2.0, -2.0), repeat=3))
        # One rung of a ladder of doublings fits any margin, even one that is in no constant.
        rungs = [sign * 2.0**power for power in sorted(range(-52, 24), key=abs) for sign in (1, -1)]
        for step, base in itertools.product([*self._steps(), *rungs], (0, 1)):
            rows.append((base, base + step, base + 2 * step))
        # A clamp shows on going beyond it and back, and its level may be in no constant.
        for level in (sign * 16.0**power for power in range(1, 16) for sign in (1, -1)):
            rows.append((level, level, -level))
        for value in hard_values(self.constants).tolist():
            rows += [(0, value, 1), (1, value, 0)]
        x = np.array(rows)
        return Case((x, np.zeros_like(x))[: 1 + self.pairwise], axis=1)

    def arrays(self) -> list[Case]:
        """Arrays of any shape, layout and split, in a few types: an op sees them all as float64."""
        dice, elements, cases = Dice(self._seed, "arrays"), np.array(self.elements), []
        for number in range(_ARRAY_INPUTS):
            case = inputs.case(dice, [np.array(dice.few(range(len(elements))))], most=2100)
            values = np.moveaxis(elements[case.values[0]], -1, 0)
            dtype = np.float32 if number % 4 == 3 else np.float64
            cases.append(replace(case, values=tuple(values.astype(dtype))))
        return cases


def _table(elements: Array, chunk_size: int) -> Case:
    return Case(tuple(np.moveaxis(elements, -1, 0)), axis=1, chunk_size=chunk_size)
