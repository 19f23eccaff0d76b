"""The search for an input on which splitting changes an index op's answer."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nd4jops._check.drawing.samples import Samples
from nd4jops._check.laws.findings import Counterexample, Report, search
from nd4jops._check.laws.watched_index import Misuse, WatchedIndex
from nd4jops._check.trial.cases import Case
from nd4jops._check.trial.shrinking import FOR_OPS
from nd4jops._user.plain.patience import Patience
from nd4jops._user.rules.user_rule import UserRule

_Element = tuple[Any, ...]

_TURNS = (1, 1, 1j, 0.5 - 2j, 1)
# The first triples are of small whole numbers.
_AT_AN_EDGE = slice(0, 125, 3)


class _State(NamedTuple):
    value: Any
    position: int
    element: _Element = ()


def check_op(rule: UserRule) -> Report:
    if rule.start[1] != -1:
        return Report(rule.name, "starts from an index other than -1")
    reason = "depends on the split"
    if rule.linked.combine is not None:
        reason = "has a combineSubResults that disagrees with the loop"
    cases = list(_cases(rule))
    report = search(rule.name, reason, functools.partial(_compare, rule), cases, FOR_OPS)
    if report.ok and _misuses_index(rule, cases):
        reason = "uses accumIdx other than to return it or to compare it with 0 or -1"
        return Report(rule.name, reason)
    return report


def _cases(rule: UserRule) -> Iterator[Case]:
    """One slice each. The option "start" is its first position."""
    samples = Samples(rule.constants, rule.pairwise, 0)
    tables = [table.values for table in (samples.triples(), *samples.drawn())]
    if rule.is_complex:
        with np.errstate(all="ignore"):
            tables = [tuple(a * np.resize(_TURNS, a.shape) for a in table) for table in tables]
    cases = [Case(row) for table in tables for row in zip(*table, strict=True)]
    yield from cases
    # A rule may also change with idx.
    edges = [*sorted({int(c) for c in samples.constants if 1 < c < 2**53}), 3, 4, 1024]
    for edge, case, before in itertools.product(edges, cases[_AT_AN_EDGE], (1, 2)):
        yield replace(case, options={"start": edge - before})


def _elements_and_start(case: Case) -> tuple[list[_Element], int]:
    columns = (array.tolist() for array in case.values)
    return list(zip(*columns, strict=True)), case.options.get("start", 0)


def _compare(rule: UserRule, case: Case) -> Counterexample | None:
    """The first cut that changes the answer.

    A case proves nothing if it has a NaN or the op fails on it: a run always verifies those.
    """
    update, op, combine = rule.python
    elements, start = _elements_and_start(case)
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


def _misuses_index(rule: UserRule, cases: Iterable[Case]) -> bool:
    update, op, _ = rule.python

    def watch(elements: Sequence[_Element], index: int) -> None:
        update(op(*elements[0]), WatchedIndex(index, index + 1), *elements[1], index + 1)

    with np.errstate(all="ignore"):
        for number, (elements, start) in enumerate(map(_elements_and_start, cases)):
            try:
                Patience().attempt(watch, elements, start + number % 3)
            except Misuse:
                return True
            except Exception:
                continue
    return False
