"""The search for three elements on which a scan's function is not associative."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from nd4jops._check.drawing import inputs
from nd4jops._check.drawing.samples import Samples
from nd4jops._check.laws.findings import Counterexample, Report, search
from nd4jops._check.trial.cases import Case
from nd4jops._check.trial.shrinking import FOR_FIXED_SHAPES
from nd4jops._dtypes import FLOAT64
from nd4jops._errors import Nd4jOpsError
from nd4jops._user.rules.scan_rule import Leaf, ScanRule, as_part

# Regrouping may move a float by this much of the largest number involved.
_TOLERANCE = 1e-9
_MIXED_TRIPLES = 200


def check_function(rule: ScanRule) -> Report:
    compare = functools.partial(_compare, rule)
    return search(rule.name, "is not associative", compare, _cases(rule), FOR_FIXED_SHAPES)


def _cases(rule: ScanRule) -> Iterator[Case]:
    """Each has three elements of every leaf. First all of an element's numbers are alike."""
    dice, ordinary = inputs.Dice("laws"), np.array(inputs.ordinary_values(FLOAT64))
    triples = Samples(rule.constants, False, 0).triples().x

    def case(draw: Any) -> Case:
        return Case(tuple(draw((3, *leaf.shape)).astype(leaf.dtype) for leaf in rule.leaves))

    for triple in triples:
        yield case(lambda shape, triple=triple: np.broadcast_to(triple, shape[::-1]).T)
    for _ in range(_MIXED_TRIPLES):
        yield case(functools.partial(dice.arrays.choice, ordinary))


def _compare(rule: ScanRule, case: Case) -> Counterexample | None:
    """A triple on which the function fails or overflows proves nothing: a run verifies those."""
    a, b, c = triple = [
        list(map(as_part, parts, rule.leaves)) for parts in zip(*case.values, strict=True)
    ]
    try:
        left, right = rule.combine(a, b), rule.combine(b, c)
        serial, split = rule.combine(left, c), rule.combine(a, right)
    except Nd4jOpsError:
        return None
    gaps = [_gap(*parts) for parts in zip(rule.leaves, serial, split, strict=True)]
    if not any(gaps):
        return None
    parts = [*a, *b, *c, *left, *right, *serial, *split]
    largest = np.abs(np.concatenate(parts, axis=None, dtype=complex, casting="unsafe")).max()
    if not math.isfinite(largest) or max(gaps) <= _TOLERANCE * largest:
        return None
    x = [rule.element(parts) for parts in triple]
    return Counterexample(x, None, 1, rule.element(serial), rule.element(split))


def _gap(leaf: Leaf, one: Any, other: Any) -> float:
    """How far apart two results are. Integers are equal, or infinitely far."""
    if not ((one != other).any() if leaf.shape else one != other):
        return 0.0
    return float(np.abs(one - other).max()) if leaf.kind in "fc" else math.inf
