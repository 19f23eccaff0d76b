"""The cross-check of any function against a Java method, a model, a function or a recording.

A `pair` of `subjects` is called with the `arguments`. `answers` pairs what they return, and
`tolerance` says how far apart that may be, given the `spread` that rounding causes. `judging` is
the trial, and `telling` words what it finds.
`recording` keeps one side's answers, and stands in for that side later.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nd4jops._check.functions import arguments
from nd4jops._check.functions.arguments import Call
from nd4jops._check.functions.judging import FunctionTrial
from nd4jops._check.functions.pair import Pair
from nd4jops._check.functions.recording import Recording, Replay, names_a_recording
from nd4jops._check.functions.saved_model import SavedModel
from nd4jops._check.functions.subjects import JavaMethod, Subject, TorchModule, numbers_in
from nd4jops._check.functions.tolerance import Tolerance
from nd4jops._check.trial import loop
from nd4jops._check.trial.loop import Progress
from nd4jops._check.trial.report import Report
from nd4jops._errors import InvalidTypeError, InvalidValueError, Nd4jOpsError


@dataclass(frozen=True)
class Request:
    """What to check on. With neither `given` nor `cases`, it is all that a recording holds."""

    #: The arguments of one call: the only one, or a sample of those to generate.
    given: Sequence[Any] | None = None
    is_sample: bool = False
    #: Each is a tuple of arguments, or a single one.
    cases: Iterable[Any] | None = None
    seed: int = 0
    tolerances: dict[str, float] = field(default_factory=dict)
    record: str | os.PathLike[str] | None = None


def check_function(
    op: Any, others: Sequence[Any], request: Request, progress: Progress = lambda: None
) -> Report:
    ours = _subject(op, "op")
    report = Report(ours.name, request.seed)
    _require_sense(others, request)
    with loop.quietly():
        given = () if request.cases is None else request.cases
        cases = [arguments.of_case(one, n) for n, one in enumerate(given, 1)]
        if request.cases is not None and not cases:
            raise InvalidValueError("cases is empty, so nothing would be compared. Pass some.")
        for other in others:
            if names_a_recording(other):
                _replay(ours, Recording.read(Path(other)), cases, request, report, progress)
            else:
                _compare(Pair(ours, _subject(other, "against")), cases, request, report, progress)
    return report


def _require_sense(others: Sequence[Any], request: Request) -> None:
    recordings = [*filter(names_a_recording, others)]
    if request.given is None and request.cases is None and len(recordings) < len(others):
        raise InvalidValueError(
            "a function needs an input. Pass your data as x, a sample as like= to generate from, "
            "or calls as cases=."
        )
    if recordings and request.is_sample:
        raise InvalidValueError(
            f"{recordings[0]} holds the inputs that were generated for it. Leave out the sample."
        )
    if request.record is None:
        return
    if not isinstance(request.record, str | os.PathLike):
        raise InvalidTypeError(f'record is {request.record!r}. Pass a path, as "answers.npz".')
    if not names_a_recording(request.record):
        raise InvalidValueError(f"a recording is an .npz. Rename {request.record} to end in that.")
    if recordings or len(others) > 1:
        raise InvalidValueError(
            "a recording keeps the answers of one method, model or function. Check against one."
        )


def _subject(function: Any, role: str) -> Subject:
    kinds = SavedModel, JavaMethod, TorchModule, Subject
    return next(one for one in kinds if one.takes(function))(function, role)


def _compare(
    pair: Pair, cases: list[Call], request: Request, report: Report, progress: Progress
) -> None:
    recording = None
    if request.record is not None:
        recording = Recording.for_side(Path(request.record), pair.theirs)
        _require_same_answers(pair.theirs, recording, request, progress)
    calls: Iterable[Call] = cases
    notes = []
    if request.given is not None:
        sample = arguments.of_rows(request.given, request.is_sample, pair.who_answers)
        calls = cases = [sample]
        if request.is_sample:
            marks = numbers_in([one for one in sample.given if np.isscalar(one)])
            marks += [*pair.ours.constants(), *pair.theirs.constants()]
            keeps_rows = arguments.has_fixed_rows(sample, pair.who_answers)
            free = pair.theirs.free_axes(sample.arguments) or pair.ours.free_axes(sample.arguments)
            calls = arguments.like(sample, request.seed, marks, keeps_rows, free)
            if keeps_rows:
                notes.append("Note: other lengths are refused, so every input had that of like.")
            limits = [one for one in sample.ranges if one is not None]
            if limits and not any((one.low < one.high).any() for one in limits):
                notes.append("Note: no column of like has a range, so all inputs were alike.")
    pair.own = set(cases)
    if recording is not None:
        # The check then judges the very answers that a replay will.
        calls = pair.kept = recording.extend(pair, calls, progress)
    _run(pair, calls, request, recording, report, progress)
    report.notes += notes if report.ok else []
    if recording is not None:
        report.notes.append(recording.save())


def _replay(
    ours: Subject,
    recording: Recording,
    cases: list[Call],
    request: Request,
    report: Report,
    progress: Progress,
) -> None:
    pair = Pair(ours, Replay(recording))
    if request.given is not None:
        cases = [arguments.as_given(arguments.adopted(request.given))]
    pair.kept = recording.look_up(cases) if cases else recording.kept
    pair.own = set(cases) or {c for n, c in enumerate(pair.kept) if c.number or not n}
    _run(pair, pair.kept, request, recording, report, progress)


def _run(
    pair: Pair,
    calls: Iterable[Call],
    request: Request,
    recording: Recording | None,
    report: Report,
    progress: Progress,
) -> None:
    path = None if recording is None else os.fspath(recording.path)
    FunctionTrial(pair, Tolerance(request.tolerances), path).run(calls, report, progress)


def _require_same_answers(
    side: Subject, recording: Recording, request: Request, progress: Progress
) -> None:
    """A recording only grows, and only from a side that still answers as it did."""
    if not recording.kept:
        return
    report, cause = Report(side.name, request.seed), "They have other layers."
    if side.layers == recording.layers:
        pair = Pair(side, Replay(recording))
        pair.kept, pair.own = recording.kept, set(recording.kept)
        try:
            _run(pair, pair.kept, request, recording, report, progress)
        except Nd4jOpsError as error:
            cause = str(error)
        else:
            if report.ok:
                return
            first = report.mismatches[0]
            cause = "\n  ".join([first.headline, *first.comparison()])
    raise InvalidValueError(
        f"{recording.path} holds answers that {side.name} does not give, and it was left as it is. "
        f"Record to another file, or delete it first.\n{cause}"
    )
