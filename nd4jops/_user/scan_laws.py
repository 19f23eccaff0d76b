"""The search for three elements on which a scan's function is not associative."""

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from nd4jops._errors import Nd4jOpsError
from nd4jops._user import probes
from nd4jops._user.patience import GAVE_UP, Patience
from nd4jops._user.report import Counterexample, Report
from nd4jops._user.scan_rule import Leaf, ScanRule, as_part
from nd4jops._user.values import wrap

_Parts = list[Any]

# Regrouping may move a float by this much of the largest number involved.
_TOLERANCE = 1e-9


def check_probes(rule: ScanRule, effort: int = 1) -> Report:
    """Look around the function's constants. More effort tries more random inputs."""
    seeds = range(effort)
    return _search(rule, itertools.chain.from_iterable(_probes(rule, seed) for seed in seeds))


def _probes(rule: ScanRule, seed: int) -> Iterator[Sequence[_Parts]]:
    draw = random.Random(seed)
    values = probes.pool(rule.constants)
    if len(rule.leaves) == 1 and not rule.leaves[0].shape:
        for numbers in probes.sequences(rule.constants, draw):
            if len(numbers) == 3:
                yield [[_part(rule.leaves[0], [number], draw)] for number in numbers]
    words = sum(leaf.words for leaf in rule.leaves)
    for trial in range(max(600 // (words + 2), 12)):
        scale = draw.choice(probes.SCALES)
        source = (probes.PLAIN, values, probes.PLAIN, (scale, -scale, 1.0))[trial % 4]
        yield [
            [
                _part(leaf, draw.choices(source, k=math.prod(leaf.shape)), draw)
                for leaf in rule.leaves
            ]
            for _ in range(3)
        ]


def _part(leaf: Leaf, numbers: Sequence[float], draw: random.Random) -> Any:
    held: list[Any] = list(numbers)
    if leaf.kind == "b":
        held = [number > 0 for number in numbers]
    elif leaf.kind == "c":
        held = [complex(number, draw.choice(probes.PLAIN)) for number in numbers]
    elif leaf.kind != "f":
        held = [int(number) if abs(number) < 2**62 else 0 for number in numbers]
        held = [wrap(abs(number) if leaf.kind == "u" else number, leaf.dtype) for number in held]
    return as_part(np.reshape(np.array(held, object), leaf.shape), leaf) if leaf.shape else held[0]


def _search(rule: ScanRule, triples: Iterable[Sequence[_Parts]]) -> Report:
    patience = Patience()
    with np.errstate(all="ignore"):
        for triple in triples:
            if patience.is_spent:
                return Report(rule.name, GAVE_UP)
            if found := patience.attempt(_compare, rule, triple):
                return Report(rule.name, "is not associative", found)
    return Report(rule.name)


def _compare(rule: ScanRule, triple: Sequence[_Parts]) -> Counterexample | None:
    """A triple on which the function fails or overflows proves nothing: a run verifies those."""
    a, b, c = triple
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
