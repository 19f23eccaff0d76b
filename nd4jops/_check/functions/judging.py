"""The trial of one function against another: what counts as a difference, and how it is told."""

import os
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import nd4jops
from nd4jops import _dtypes
from nd4jops._check.drawing import likeness
from nd4jops._check.functions.answers import Part, Path, Tolerance, parts, plain
from nd4jops._check.functions.arguments import Arguments
from nd4jops._check.functions.layers import Network
from nd4jops._check.functions.rounding import Doubt, Nudge
from nd4jops._check.functions.subjects import Subject, numbers_in
from nd4jops._check.trial import loop, shrinking
from nd4jops._check.trial.cases import Case, brief, literal
from nd4jops._check.trial.loop import Progress, Side, Trial, Verdict, crashed
from nd4jops._check.trial.report import Failure, Mismatch, Report, pytest_function
from nd4jops._check.trial.shrinking import Range
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError, Nd4jOpsError
from nd4jops._nd4j.faults import Fault

# The kinds of difference, of which the first that shows is reported.
_RAISED, _FORM, _VALUES, _NOT_FINITE = range(4)
_ENOUGH_MISMATCHES = 8
_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    os.path.dirname(nd4jops.__file__) + os.sep,
)


class FunctionTrial(Trial):
    """Neither side is presumed right, but a verdict is always on ours."""

    def __init__(
        self,
        ours: Subject,
        theirs: Subject,
        arguments: Arguments,
        tolerance: Tolerance,
        is_sample: bool,
    ) -> None:
        self._ours, self._theirs = ours, theirs
        self._arguments, self._tolerance, self._is_sample = arguments, tolerance, is_sample
        self._network = next((one for one in (theirs, ours) if isinstance(one, Network)), None)
        self.sides = [
            Side(
                f"{one.name} ({one.role})" if ours.name == theirs.name else one.name,
                partial(self._attempt, one),
            )
            for one in (theirs, ours)
        ]
        #: While it holds, arguments that Java cannot take are the caller's error, and no finding.
        self._is_strict = False
        self._has_crashed = False
        self._ranges: list[Range | None] = []
        self._failures: list[dict[Side, Failure]] = []
        self._excused = 0
        self._largest: dict[Path, float] = {}

    def heading(self, side: Side) -> str | None:
        return None if side is self.sides[0] else f"{side.name} against {self.sides[0].name}"

    def run(self, report: Report, progress: Progress) -> None:
        self._arguments.find_rows(
            lambda case: sum(not isinstance(one, Failure) for one in self._both(case))
        )
        self._has_crashed, before = False, len(report.mismatches)
        loop.run(self, self._cases(report), report, progress)
        if len(report.mismatches) == before:
            self._require_an_answer()
            report.notes += self._notes()

    def _cases(self, report: Report) -> Iterator[Case]:
        sample = self._arguments.sample
        tally = report.tallies[str(self.heading(self.sides[1]))]
        self._ranges = _ranges(sample, self._is_sample)
        inputs: Iterable[Any] = [sample.values]
        if self._is_sample:
            marks = numbers_in([one for one in self._arguments.given if np.isscalar(one)])
            marks += [*self._ours.constants(), *self._theirs.constants()]
            inputs = likeness.like(sample.values, report.seed, marks)
        self._is_strict = True
        for values in inputs:
            yield Case(tuple(values))
            self._is_strict = False
            if self._has_crashed or tally.unexplained >= _ENOUGH_MISMATCHES:
                return

    def simplifications(self) -> list[shrinking.Pass]:
        return shrinking.for_functions(self._ranges)

    # Running

    def _attempt(self, subject: Subject, case: Case, **options: Any) -> Any:
        try:
            answer = subject.call(self._arguments.copies(case), **options)
        except (Exception, SystemExit) as error:
            if subject.is_guarded and isinstance(error, Nd4jOpsError):
                if self._is_strict and isinstance(error, InvalidTypeError | InvalidValueError):
                    raise
                error._call = None  # The report names the side.
            failure = loop.failure(error)
            self._has_crashed |= crashed(failure)
            return replace(failure, message=failure.message + _place(error))
        return plain(answer, subject.name)

    def _both(self, case: Case) -> tuple[Any, Any]:
        """Our answer and theirs. A network goes last, to give what the other side has."""
        theirs, ours = (side.run for side in self.sides)
        network = self._network
        if network is None:
            return ours(case), theirs(case)
        first, last = (ours, theirs) if network is self._theirs else (theirs, ours)
        are_twins = isinstance(self._ours, Network) and self._ours.names == network.names
        is_both = are_twins and network is not self._ours
        other = first(case, wanted=network.names) if is_both else first(case)
        answer = last(case, wanted=other) if isinstance(other, dict) and other else last(case)
        if isinstance(answer, dict) and isinstance(other, dict) and other:
            other = {name: other[name] for name in answer}
        elif isinstance(answer, dict) and isinstance(other, tuple) and len(other) == len(answer):
            other = dict(zip(answer, other, strict=True))
        return (other, answer) if network is self._theirs else (answer, other)

    def answers(self, case: Case, sides: Iterable[Side]) -> dict[Side, Any]:
        """None for an input that both refuse, which is no evidence either way."""
        given = dict(zip(self.sides, reversed(self._both(case)), strict=True))
        if all(isinstance(one, Failure) and not crashed(one) for one in given.values()):
            self._failures.append(given)
            return {}
        return given

    # Judging

    def judge(self, case: Case, answers: dict[Side, Any]) -> list[Verdict]:
        if not answers:
            return []
        side, (theirs, ours) = self.sides[1], answers.values()
        if isinstance(ours, Failure) or isinstance(theirs, Failure):
            is_crash = crashed(ours) or crashed(theirs)
            return [Verdict(side, (), is_crash, (0, _RAISED, isinstance(ours, Failure)))]
        is_excused = False
        for place, part in enumerate(parts(ours, theirs)):
            if not part.fits:
                return [Verdict(side, rank=(place, _FORM))]
            self._tolerance.learn(part)
            doubt = self._doubt(case, part)
            if doubt is None:
                largest = float(part.gaps.max(initial=self._largest.get(part.path, 0)))
                self._largest[part.path] = largest
            elif doubt.precision is None or self._tolerance.given or not doubt.is_rounding():
                is_finite = np.isfinite(part.gaps[part.gaps > doubt.allowed]).any()
                return [Verdict(side, rank=(place, _VALUES if is_finite else _NOT_FINITE))]
            else:
                is_excused = True
        self._excused += is_excused
        return []

    def _doubt(self, case: Case, part: Part) -> Doubt | None:
        arguments = self._arguments.of(case)
        allowed = self._tolerance.allowed(part, arguments)
        if (part.gaps <= allowed).all():
            return None
        precision = self._tolerance.precision(part, arguments)
        return Doubt(part, allowed, precision, len(case.x), partial(self._rerun, case, part))

    def _rerun(self, case: Case, part: Part, nudge: Nudge) -> Part | None:
        values = [
            (x * (1 + nudge(x))).astype(x.dtype) if _can_nudge(x, limits) else x
            for x, limits in zip(case.values, self._ranges, strict=True)
        ]
        was_strict, self._is_strict = self._is_strict, False
        both = self._both(Case(tuple(values)))
        self._is_strict = was_strict
        if any(isinstance(one, Failure) for one in both):
            return None
        alike = (one for one in parts(*both) if (one.path, one.forms) == (part.path, part.forms))
        return next(alike, None)

    # Telling

    def explain(
        self, case: Case, answers: dict[Side, Any], side: Side, fault: Fault | None
    ) -> Mismatch:
        theirs, ours = (one.name for one in self.sides)
        failed = [one for one, answer in answers.items() if isinstance(answer, Failure)]
        headline, output = f"{ours} differs from {theirs}", None
        remarks: list[str] = []
        details: dict[str, Any] = {}
        if failed:
            side = max(failed, key=lambda one: crashed(answers[one]))
            headline = f"{side.name} {'crashed' if crashed(answers[side]) else 'raised'}"
            if len(failed) == 1:
                headline += f" where {theirs if side.name == ours else ours} answers"
        elif verdicts := self.judge(case, answers):
            found = list(parts(*reversed(answers.values())))
            part = found[verdicts[0].rank[0]]
            remarks, details = self._where(case, part)
            if part.path:
                output = part.path if len(part.path) > 1 else part.path[0]
                headline += f", first at {_spelled(part.path)}"
                errors = {one.path: one.gaps.max(initial=0) if one.fits else None for one in found}
                remarks += self._table(errors, part.path)
                details["errors"] = {_spelled(path): error for path, error in errors.items()}
            elif self._network is not None:
                names = ", ".join(self._network.names)
                remarks.append(f"To find the layer, return a dict with any of the keys {names}.")
        else:
            remarks.append("On a second run they did not differ: a side is random, or has a state.")
        arguments = self._arguments.of(case)
        return Mismatch(
            op=ours,
            side=side.name,
            x=arguments[0] if len(arguments) == 1 else tuple(arguments),
            y=None,
            axis=None,
            answers={one.name: answer for one, answer in answers.items()},
            test=self._test(case),
            output=output,
            headline=f"Unexplained: {headline}",
            described=self._arguments.describe(case),
            remarks=tuple(remarks),
            details=details,
        )

    def _where(self, case: Case, part: Part) -> tuple[list[str], dict[str, Any]]:
        theirs, ours = (one.name for one in self.sides)
        doubt = self._doubt(case, part) if part.fits else None
        if doubt is None:
            return [f"{ours} gives {part.forms[0]}, and {theirs} gives {part.forms[1]}."], {}
        is_beyond = part.gaps > doubt.allowed
        worst = np.where(is_beyond, part.gaps, -1).argmax()
        index = tuple(map(int, np.unravel_index(worst, is_beyond.shape)))
        gap, allowed = float(part.gaps[index]), float(doubt.allowed[index])
        place = f"{is_beyond.sum()} of {is_beyond.size} elements differ, most at {list(index)}: "
        values = f"{brief(part.ours[index])} against {brief(part.theirs[index])}"
        remarks = [f"{place if index else 'They give '}{values}."]
        if np.isfinite(gap):
            remarks.append(f"That is {gap:.3g} apart, where {allowed:.2g} is allowed.")
        doubt.precision = doubt.precision or np.finfo(np.float32)
        if not doubt.is_repeatable():
            remarks.append("A side gives another answer each time. Is it random, as dropout is?")
        elif doubt.is_on_an_edge():
            remarks.append("They agree just beside this input: look at > and >=, or at rounding.")
        return remarks, {"index": index, "error": gap, "tolerance": allowed}

    def _table(self, errors: dict[Path, Any], first: Path | None = None) -> list[str]:
        width = max(len(_spelled(path)) for path in errors)
        lines = [f"Largest error of each {'layer' if self._network else 'result'}:"]
        for path, error in errors.items():
            size = "another shape" if error is None else f"{error:.3g}"
            mark = "  <- the first that differs" * (path == first)
            lines.append(f"  {_spelled(path):<{width}}  {size}{mark}")
        return lines

    def _test(self, case: Case) -> str:
        options = "".join(f", {k}={literal(one)}" for k, one in self._tolerance.given.items())
        lines = ["from nd4jops.testing import assert_matches_jvm"]
        lines += [*self._ours.setup(), *self._theirs.setup(), *self._arguments.source(case)]
        lines.append(f"assert_matches_jvm(op, x, against=against{options})")
        return pytest_function(self._ours.name, lines)

    def _require_an_answer(self) -> None:
        if self._largest or self._excused:
            return
        if not self._failures:
            raise InvalidValueError("both sides return nothing to compare. Return their results.")
        causes = "".join(f"\n  {side.name} {one}" for side, one in self._failures[0].items())
        raise InvalidValueError(f"neither side gave an answer to compare, on any input:{causes}")

    def _notes(self) -> Iterator[str]:
        if self._failures:
            name, cause = self.sides[0].name, self._failures[0][self.sides[0]]
            yield f"Note: both raised on {len(self._failures)} of the inputs. {name} {cause}"
        if self._excused:
            yield (
                f"Note: on {self._excused} of the inputs rounding alone takes the answers beyond "
                "the tolerance: a few roundings of the input move them as far."
            )
        limits = [one for one in self._ranges if one is not None]
        if self._is_sample and limits and not any((one.low < one.high).any() for one in limits):
            yield "Note: no column of like has a range, so every input had the same values."
        if self._network is not None and any(self._largest):
            yield "\n".join(self._table(self._largest))
            if missed := self._network.left_out([path[0] for path in self._largest]):
                yield f"Note: the dict has no {' or '.join(missed)}, so that was not compared."


def _ranges(sample: Case, is_sample: bool) -> list[Range | None]:
    """What a shrunk input keeps to: for a table that is a sample, its columns' ranges.

    The caller's own input may have too few rows to show those, and a pixel's own means little.
    """
    if not all(one.size for one in sample.values):
        return [None] * len(sample.values)
    found = likeness.ranges(sample.values)
    return [one and (one if is_sample and one.low.ndim < 2 else one.widened()) for one in found]


def _can_nudge(x: Array, limits: Range | None) -> bool:
    if _dtypes.kind(x.dtype) == "f":
        return limits is not None or not likeness.is_binary(x)
    return x.dtype.kind == "c"


def _spelled(path: Path) -> str:
    return "".join(f".{key}" if isinstance(key, str) else f"[{key}]" for key in path).lstrip(".")


def _place(error: BaseException) -> str:
    """The last line of the caller's own that an exception passed through."""
    frames = reversed(list(traceback.walk_tb(error.__traceback__)))
    for frame, line in frames:
        if not (file := frame.f_code.co_filename).startswith((*_LIBRARIES, "<")):
            return f" ({os.path.basename(file)}, line {line})"
    return ""
