"""The trial of one function against another: what counts as a difference."""

from collections.abc import Hashable, Iterable, Iterator
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np

from nd4jops._check.functions import telling
from nd4jops._check.functions.answers import Part, Path, parts
from nd4jops._check.functions.arguments import Call
from nd4jops._check.functions.pair import Declined, Pair
from nd4jops._check.functions.tolerance import Doubt, Tolerance
from nd4jops._check.trial import loop, shrinking
from nd4jops._check.trial.loop import Progress, Side, Trial, Verdict, crashed
from nd4jops._check.trial.report import Failure, Mismatch, Report
from nd4jops._errors import InvalidValueError
from nd4jops._nd4j.faults import Fault

# The kinds of difference, of which the first that shows is reported.
_RAISED, _FORM, _VALUES, _NOT_FINITE = range(4)
_ENOUGH_MISMATCHES, _CASES_SHOWN = 8, 3


class FunctionTrial(Trial):
    """Neither side is presumed right, but a verdict is always on ours."""

    def __init__(self, pair: Pair, tolerance: Tolerance, recording: str | None) -> None:
        """`recording` is the file that a report's test is to replay."""
        self._pair, self._tolerance, self._recording = pair, tolerance, recording
        named = zip(pair.names, (pair.ours, pair.theirs), strict=True)
        self.sides = [Side(name, partial(pair.answer, one)) for name, one in named][::-1]
        self._failures: list[dict[Side, Failure]] = []
        self._has_crashed = False
        #: Of the inputs that agreed, some needed rounding as an excuse, and some had little else.
        self._agreed = self._excused = self._swamped = 0
        self._largest: dict[Path, float] = {}
        #: The numbers of the caller's cases: all that were run, and those that differ.
        self._cases: list[int] = []
        self._differing: list[int] = []

    def heading(self, side: Side) -> str | None:
        return None if side is self.sides[0] else f"{side.name} against {self.sides[0].name}"

    def run(self, calls: Iterable[Call], report: Report, progress: Progress) -> None:
        before = len(report.mismatches)
        loop.run(self, self._while_needed(calls, report), report, progress)
        if self._differing:
            report.notes.append(telling.count(self._differing, len(self._cases), _CASES_SHOWN))
        if len(report.mismatches) == before:
            self._require_an_answer()
            report.notes += self._notes()

    def _while_needed(self, calls: Iterable[Call], report: Report) -> Iterator[Call]:
        """Every one of the caller's cases is counted. Of other inputs only the smallest is told."""
        tally = report.tallies[str(self.heading(self.sides[1]))]
        for call in calls:
            if call.number is not None:
                self._cases.append(call.number)
            elif self._has_crashed or tally.unexplained >= _ENOUGH_MISMATCHES:
                continue
            yield call

    def finding(self, case: Call, verdict: Verdict) -> Hashable:
        if case.number is None:
            return verdict.is_crash
        self._differing.append(case.number)
        return f"case {case.number}" if len(self._differing) <= _CASES_SHOWN else None

    def simplifications(self, case: Call) -> list[shrinking.Pass]:
        can_shrink = case.number is None and self._pair.theirs.is_live
        return shrinking.for_functions(case.ranges) if can_shrink else []

    def answers(self, case: Call, sides: Iterable[Side]) -> dict[Side, Any]:
        """None for an input that both refuse or one declines, which is no evidence either way."""
        given = dict(zip(self.sides, reversed(self._pair.both(case)), strict=True))
        failed = {side: one for side, one in given.items() if isinstance(one, Failure)}
        if any(map(crashed, failed.values())):
            self._has_crashed = True
        elif len(failed) == 2 or any(isinstance(one, Declined) for one in failed.values()):
            self._failures.append(failed)
            return {}
        return given

    def judge(self, case: Call, answers: dict[Side, Any]) -> list[Verdict]:
        if not answers:
            return []
        side, (theirs, ours) = self.sides[1], answers.values()
        if isinstance(ours, Failure) or isinstance(theirs, Failure):
            is_crash = crashed(ours) or crashed(theirs)
            return [Verdict(side, (), is_crash, (0, _RAISED, isinstance(ours, Failure)))]
        doubts = []
        for place, (part, doubt) in enumerate(self._doubts(case, ours, theirs)):
            if not part.fits:
                return [Verdict(side, rank=(place, _FORM))]
            if doubt is None:
                largest = float(part.gaps.max(initial=self._largest.get(part.path, 0)))
                self._largest[part.path] = largest
            elif doubt.is_excused:
                doubts.append(doubt)
            else:
                is_finite = np.isfinite(part.gaps[part.gaps > doubt.allowed]).any()
                return [Verdict(side, rank=(place, _VALUES if is_finite else _NOT_FINITE))]
        self._agreed += 1
        self._excused += bool(doubts)
        self._swamped += any(one.is_swamped for one in doubts)
        return []

    def _doubts(self, case: Call, ours: Any, theirs: Any) -> Iterator[tuple[Part, Doubt | None]]:
        spreads = cache(lambda: self._pair.spread(case, theirs))
        for part in parts(ours, theirs):
            yield part, self._tolerance.doubt(part, case.arguments, spreads) if part.fits else None

    def explain(
        self, case: Call, answers: dict[Side, Any], side: Side, fault: Fault | None
    ) -> Mismatch:
        theirs, ours = answers.values() if answers else (None, None)
        verdicts, part, doubt = self.judge(case, answers), None, None
        if verdicts and verdicts[0].rank[1] != _RAISED:
            part, doubt = next(islice(self._doubts(case, ours, theirs), verdicts[0].rank[0], None))
        test = telling.test(self._pair, case, self._tolerance.given, self._recording)
        return telling.mismatch(self._pair, case, (ours, theirs), part, doubt, test)

    def _require_an_answer(self) -> None:
        if self._swamped > self._agreed / 2:
            raise InvalidValueError(
                f"nothing was compared: on {self._swamped} of {self._agreed} inputs the answers "
                f"differ, but the last bits of the input move {self.sides[0].name}'s just as far. "
                "Check on float64 or on smaller numbers, or say with atol= what is close enough."
            )
        if self._largest or self._excused:
            return
        if not self._failures:
            raise InvalidValueError("both sides return nothing to compare. Return their results.")
        causes = "".join(f"\n  {side.name} {one}" for side, one in self._failures[0].items())
        raise InvalidValueError(f"neither side gave an answer to compare, on any input:{causes}")

    def _notes(self) -> Iterator[str]:
        for count, what in ((2, "both raised on"), (1, "one side could not be given")):
            if failures := [one for one in self._failures if len(one) == count]:
                side, cause = next(iter(failures[0].items()))
                yield f"Note: {what} {len(failures)} of the inputs. {side.name} {cause}"
        if self._excused:
            yield (
                f"Note: on {self._excused} of the inputs rounding alone takes the answers beyond "
                "the tolerance: a few roundings of the input move the answer as far."
            )
        if self._pair.layers is not None and any(self._largest):
            yield "\n".join(telling.table(self._largest, self._pair))
            if missed := self._pair.layers.left_out([path[0] for path in self._largest]):
                yield f"Note: the dict has no {' or '.join(missed)}, so that was not compared."
