"""The search for an input on which splitting changes an index op's answer."""

import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from nd4jops._user import probes
from nd4jops._user.patience import GAVE_UP, Patience
from nd4jops._user.report import Counterexample, Report
from nd4jops._user.user_rule import UserRule
from nd4jops._user.watched_index import Misuse, WatchedIndex

_Element = tuple[Any, ...]


class _Case(NamedTuple):
    elements: Sequence[_Element]
    start: int = 0


class _State(NamedTuple):
    value: Any
    position: int
    element: _Element = ()


def check_probes(rule: UserRule, effort: int = 1) -> Report:
    """Look around the op's constants and fields. More effort tries more random inputs."""
    if rule.start[1] != -1:
        return Report(rule.name, "starts from an index other than -1")
    cases = [case for seed in range(effort) for case in _probes(rule, seed)]
    report = _search(rule, cases)
    if report.ok and _misuses_index(rule, cases):
        reason = "uses accumIdx other than to return it or to compare it with 0 or -1"
        return Report(rule.name, reason)
    return report


def _probes(rule: UserRule, seed: int) -> Iterator[_Case]:
    draw, constants = random.Random(seed), rule.constants
    values = probes.pool(constants)

    def lifts() -> Iterator[Callable[[float], _Element]]:
        if not rule.pairwise:
            yield lambda v: (v,)
            return
        other = draw.choice(values)
        yield lambda v: (v, 0.0)
        yield draw.choice([lambda v: (other, v), lambda v: (v, draw.choice((v, other, 1.0)))])

    for numbers in probes.sequences(constants, draw):
        for lift in lifts():
            elements = [lift(number) for number in numbers]
            if rule.is_complex:
                turns = draw.choices((1 + 0j, 1 + 0j, 1j, 0.5 - 2j), k=len(elements))
                elements = [tuple(v * t for v in e) for e, t in zip(elements, turns, strict=True)]
            yield _Case(elements)
    # A rule may also change with idx.
    edges = {int(c) for c in probes.usable(constants) if 1 < c < 2**53}
    for edge, _ in itertools.product([*sorted(edges), 3, 4, 1024], range(16)):
        rows = [draw.choices(probes.PLAIN, k=1 + rule.pairwise) for _ in range(4)]
        kind = complex if rule.is_complex else float
        yield _Case([tuple(map(kind, row)) for row in rows], max(edge - draw.randrange(4), 0))


def _search(rule: UserRule, cases: Iterable[_Case]) -> Report:
    patience = Patience()
    with np.errstate(all="ignore"):
        for case in cases:
            if patience.is_spent:
                return Report(rule.name, GAVE_UP)
            if found := patience.attempt(_compare, rule, case):
                found = _shrink(rule, case, found)
                if rule.linked.combine is None:
                    return Report(rule.name, "depends on the split", found)
                return Report(
                    rule.name, "has a combineSubResults that disagrees with the loop", found
                )
    return Report(rule.name)


def _compare(rule: UserRule, case: _Case) -> Counterexample | None:
    """The first cut that changes the answer.

    A case proves nothing if it has a NaN or the op fails on it: a run always verifies those.
    """
    update, op, combine = rule.python
    elements, start = case
    zero = _State(*rule.start)

    def fold(winners: list[_State]) -> Iterator[_State]:
        state = zero
        for winner in winners:
            chosen = update(state[0], state[1], *winner[2], winner[1])
            state = _pick(chosen, state, winner)
            yield state

    def merge(left: _State, right: _State) -> _State:
        if left.position < 0 or right.position < 0:
            return left if right.position < 0 else right
        if combine is None:
            return _pick(update(*left[:2], *right.element, right.position), left, right)
        chosen = combine(*left[:2], *right[:2])
        return left if chosen == left.position else right._replace(position=chosen)

    try:
        winners = [_State(op(*element), i, element) for i, element in enumerate(elements, start)]
        if any(v != v for value, _, element in winners for v in (value, *element)):
            return None
        prefixes = list(fold(winners))
        for cut in range(1, len(elements)):
            *_, right = fold(winners[cut:])
            serial, split = prefixes[-1].position, merge(prefixes[cut - 1], right).position
            if serial != split:
                x, *y = map(list, zip(*elements, strict=True))
                return Counterexample(x, y[0] if y else None, cut, serial, split, start)
    except Exception:
        pass
    return None


def _pick(chosen: Any, kept: _State, new: _State) -> _State:
    if chosen == new[1]:
        return new
    if chosen != kept[1]:
        raise ValueError("neither index")
    return kept


def _shrink(rule: UserRule, case: _Case, found: Counterexample) -> Counterexample:
    while True:
        for simpler in _simpler(case):
            if smaller := Patience().attempt(_compare, rule, simpler):
                case, found = simpler, smaller
                break
        else:
            return found


def _simpler(case: _Case) -> Iterator[_Case]:
    elements = list(case.elements)
    if case.start:
        yield _Case(elements, 0)
    for i, element in enumerate(elements):
        yield case._replace(elements=elements[:i] + elements[i + 1 :])
        for k, number in enumerate(element):
            rank = probes.PLAIN.index(number) if number in probes.PLAIN else None
            for plain in probes.PLAIN[:rank]:
                changed = (*element[:k], type(number)(plain), *element[k + 1 :])
                yield case._replace(elements=[*elements[:i], changed, *elements[i + 1 :]])


def _misuses_index(rule: UserRule, cases: Iterable[_Case]) -> bool:
    update, op, _ = rule.python

    def watch(elements: Sequence[_Element], index: int) -> None:
        update(op(*elements[0]), WatchedIndex(index, index + 1), *elements[1], index + 1)

    with np.errstate(all="ignore"):
        for number, (elements, start) in enumerate(cases):
            try:
                Patience().attempt(watch, elements, start + number % 3)
            except Misuse:
                return True
            except Exception:
                continue
    return False
