"""Turns the survey's outcomes into the table that nd4jops reads."""

import collections
import itertools
from collections.abc import Iterable
from dataclasses import replace

from nd4jops._errors import Nd4jOpsError
from nd4jops._jvm.by_name import op_checks
from nd4jops._jvm.by_name.op_hazards import ALWAYS, SURVEYED_VERSION, TRAITS, Hazards
from tests.jvm.survey import calls
from tests.jvm.survey.calls import Call
from tests.jvm.survey.records import Results
from tests.jvm.survey.trials import ANSWER, CRASH, ERROR, STRAY, WRITE

HEADING = f"""\
# ND4J {SURVEYED_VERSION}'s ops, as `python -m tests.jvm.survey` found them. Do not edit.
# names\tunsafe when\tstrays when\tinputs of one type
"""


def hazards(names: list[str], results: Results) -> Hazards:
    op = Hazards(tuple(names), same_types=_same_types(names, results))
    faults = unrefused_faults(op, results)
    # An op that never answered has hardly been tried.
    is_untried = all(outcome != ANSWER for _, outcome in results)
    return replace(
        op,
        unsafe_when=(ALWAYS,) if is_untried else _traits(call for call, _ in faults),
        strays_when=_traits(call for call, outcome in faults if outcome == STRAY),
    )


def unrefused_faults(op: Hazards, results: Results) -> Results:
    """A write to an input is none, since ops get copies.

    A crash on an empty input always counts, since the survey then leaves out others like it.
    """
    return [
        (call, outcome)
        for call, outcome in results
        if outcome not in (ANSWER, ERROR, WRITE)
        and (not is_refused(op, call) or (outcome == CRASH and TRAITS["empty"](call.inputs)))
    ]


def is_refused(op: Hazards, call: Call) -> bool:
    try:
        op_checks.require_same_types(op, call.inputs)
        if call.inputs and (check := op_checks.check_of(op)):
            check(call.inputs, call.iargs)
    except Nd4jOpsError:
        return True
    return False


def _traits(faulty: Iterable[Call]) -> tuple[str, ...]:
    """Enough traits that each of these calls has one."""
    first = {next(name for name, has in TRAITS.items() if has(call.inputs)) for call in faulty}
    return (ALWAYS,) if ALWAYS in first else tuple(name for name in TRAITS if name in first)


def _same_types(names: list[str], results: Results) -> tuple[tuple[int, int], ...]:
    """The pairs of inputs that have one type in good calls, and go wrong when they have two."""
    good = calls.listed(names) or [call for call, outcome in results if outcome == ANSWER][:1]
    evidence: collections.Counter[tuple[int, int]] = collections.Counter()
    for call, outcome in results:
        if call.twin and outcome != ERROR:
            for pair in _unlike(call) - _unlike(call.twin):
                # Small integers are at times read right by luck, so one right answer is no proof.
                evidence[pair] += -2 if outcome == ANSWER else 1
    return tuple(sorted(set(+evidence).difference(*map(_unlike, good))))


def _unlike(call: Call) -> set[tuple[int, int]]:
    pairs = itertools.combinations(enumerate(call.inputs), 2)
    return {(i, j) for (i, a), (j, b) in pairs if a.dtype != b.dtype}
