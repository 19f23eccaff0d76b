"""The loop of a cross-check: run the sides on each input, and shrink what they disagree on."""

import contextlib
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nd4jops._check.trial.cases import Case
from nd4jops._check.trial.report import Failure, Mismatch, Report, Tally
from nd4jops._check.trial.shrinking import FOR_OPS, GiveUp, Pass, shrink
from nd4jops._errors import CompileError, JvmCrashError, Nd4jOpsWarning, UnsupportedError
from nd4jops._nd4j.faults import Fault, quiet

NATIVE, LOOP = "native", "plain loop"

_SHRINK_ATTEMPTS = 600
# Each crash costs the start of a JVM.
_MOST_CRASHES = 3

#: Told of each input as it is begun.
Progress = Callable[[], None]


@dataclass(frozen=True)
class Side:
    """One way of computing an op."""

    name: str
    run: Callable[..., Any]
    #: The expression that does the same in a test, for a trial whose tests need one.
    source: Callable[[Case], str] = repr
    #: Only for ND4J's own kernels, which alone may be excused by a known fault.
    nd4j_version: str | None = None

    def answer(self, case: Case) -> Any:
        """The result, a `Failure`, or the `UnsupportedError` with which it declines."""
        try:
            return self.run(case)
        except UnsupportedError as refusal:
            return Failure(str(refusal)) if self.name in (NATIVE, LOOP) else refusal
        except (CompileError, MemoryError):
            raise
        except Exception as error:
            return failure(error)


def failure(error: BaseException, is_named: bool = True) -> Failure:
    """Unless it `is_named`, the call that nd4jops puts in front of its errors is left off."""
    message = str(error) if is_named else BaseException.__str__(error)
    if isinstance(error, JvmCrashError):
        return Failure(message, True)
    return Failure(f"{type(error).__name__}: {message}")


class Verdict(NamedTuple):
    """That a side's answer is wrong, and the known faults that together explain it, if any do."""

    side: Side
    faults: tuple[Fault, ...] = ()
    is_crash: bool = False
    #: Tells kinds of mismatch apart. The lowest is reported, and shrinking keeps to it.
    rank: tuple[int, ...] = ()


class Trial(ABC):
    """What is particular to one kind of cross-check."""

    #: The first is the standard, whose answer the others are held to.
    sides: Sequence[Side]

    @abstractmethod
    def judge(self, case: Any, answers: dict[Side, Any]) -> list[Verdict]: ...

    @abstractmethod
    def explain(
        self, case: Any, answers: dict[Side, Any], side: Side, fault: Fault | None
    ) -> Mismatch: ...

    def heading(self, side: Side) -> str | None:
        """What the report counts a side's inputs under, if it counts them."""
        return side.name

    def finding(self, case: Any, verdict: Verdict) -> Hashable:
        """Of a side's mismatches that give the same, the smallest is reported. None is not."""
        return verdict.is_crash

    def simplifications(self, case: Any) -> Sequence[Pass]:
        return FOR_OPS

    def answers(self, case: Any, sides: Iterable[Side]) -> dict[Side, Any]:
        """From the sides that do not decline this input."""
        given = {side: side.answer(case) for side in sides}
        return {side: one for side, one in given.items() if not isinstance(one, UnsupportedError)}


def run(trial: Trial, cases: Iterable[Case], report: Report, progress: Progress) -> None:
    """Add to the report one finding for each side and cause."""
    smallest: dict[tuple[Side, Fault | None, Hashable], tuple[Case, Verdict, dict[Side, Any]]] = {}
    crashes = dict.fromkeys(trial.sides, 0)
    tallies = {side: Tally() for side in trial.sides}
    for side in trial.sides:
        if heading := trial.heading(side):
            tallies[side] = report.tallies.setdefault(heading, tallies[side])
    for case in cases:
        progress()
        answers = trial.answers(case, (s for s in trial.sides if crashes[s] < _MOST_CRASHES))
        verdicts = {verdict.side: verdict for verdict in trial.judge(case, answers)}
        for side in answers:
            verdict = verdicts.get(side)
            if verdict is None:
                tallies[side].agreed += 1
                continue
            tallies[side].known += bool(verdict.faults)
            tallies[side].unexplained += not verdict.faults
            crashes[side] += verdict.is_crash
            if (kind := trial.finding(case, verdict)) is None:
                continue
            for fault in verdict.faults or (None,):
                key = side, fault, kind
                if key not in smallest or _cost(case, verdict) < _cost(*smallest[key][:2]):
                    smallest[key] = case, verdict, answers
    for (side, fault, _), (case, verdict, answers) in smallest.items():
        if trial.simplifications(case):
            case = _shrunk(trial, case, verdict, fault)
            answers = trial.answers(case, trial.sides)
        finding: Any = trial.explain(case, answers, side, fault)
        (report.known_faults if fault else report.mismatches).append(finding)


def _cost(case: Case, verdict: Verdict) -> tuple[Any, ...]:
    return len(verdict.faults), verdict.rank, case.size


def _shrunk(trial: Trial, case: Case, first: Verdict, fault: Fault | None) -> Case:
    sides, crashes = dict.fromkeys([trial.sides[0], first.side]), 0

    def still_shows(candidate: Case) -> bool:
        nonlocal crashes
        if crashes >= _MOST_CRASHES:
            raise GiveUp
        verdicts = trial.judge(candidate, trial.answers(candidate, sides))
        crashes += any(verdict.is_crash for verdict in verdicts)
        return first in verdicts or (
            fault is not None and Verdict(first.side, (fault,)) in verdicts
        )

    return shrink(case, trial.simplifications(case), still_shows, _SHRINK_ATTEMPTS)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Hard inputs set off every warning there is, and the report says what matters."""
    with quiet(), np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", Nd4jOpsWarning)
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


def crashed(answer: Any) -> bool:
    return isinstance(answer, Failure) and answer.is_crash


def same(first: Any, second: Any) -> Any:
    """Where two arrays are equal, with NaN equal to NaN."""
    return (first == second) | ((first != first) & (second != second))
