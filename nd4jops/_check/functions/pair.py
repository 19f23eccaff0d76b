"""Calling the two sides of a check of functions, so that their answers can be compared."""

import os
import sysconfig
import traceback
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import nd4jops
from nd4jops._check.functions.answers import plain, without_labels
from nd4jops._check.functions.arguments import Call
from nd4jops._check.functions.spread import spread
from nd4jops._check.functions.subjects import Subject
from nd4jops._check.trial import loop
from nd4jops._check.trial.report import Failure
from nd4jops._dtypes import Array
from nd4jops._errors import JvmCrashError, Nd4jOpsError

_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    os.path.dirname(nd4jops.__file__) + os.sep,
)


@dataclass(frozen=True)
class Kept:
    """What a recording holds of one call. For a network, both have every layer."""

    answer: Any
    #: How far rounding alone moves each of the answer's numbers, if it moves any.
    spread: Any = None


class Declined(Failure):
    """A model or a Java method could not be given this input, which says nothing of the other."""


class Pair:
    def __init__(self, ours: Subject, theirs: Subject) -> None:
        self.ours, self.theirs = ours, theirs
        self.layers = theirs.layers or ours.layers
        #: Theirs is not asked for these again.
        self.kept: dict[Call, Kept] = {}
        #: The caller's own. For a side to decline one is an error.
        self.own: set[Call] = set()

    @property
    def names(self) -> tuple[str, str]:
        """Ours and theirs, told apart."""
        ours, theirs = self.ours, self.theirs
        if ours.name == theirs.name:
            return f"{ours.name} ({ours.role})", f"{theirs.name} ({theirs.role})"
        return ours.name, theirs.name

    def both(self, call: Call) -> tuple[Any, Any]:
        """Our answer and theirs. A network goes last, to give what the other side has."""
        if self.layers is None:
            return self.answer(self.ours, call), self.answer(self.theirs, call)
        is_theirs = self.theirs.layers is not None
        first, last = (self.ours, self.theirs) if is_theirs else (self.theirs, self.ours)
        are_twins = first.layers is not None and first.layers.names == self.layers.names
        other = without_labels(self.answer(first, call, self.layers.names if are_twins else None))
        answer = self.answer(last, call, other if isinstance(other, dict) and other else None)
        if isinstance(answer, dict) and isinstance(other, dict) and other:
            other = {name: other[name] for name in answer}
        elif isinstance(answer, dict) and isinstance(other, tuple) and len(other) == len(answer):
            other = dict(zip(answer, other, strict=True))
        return (other, answer) if is_theirs else (answer, other)

    def answer(self, subject: Subject, call: Call, wanted: Collection[str] | None = None) -> Any:
        """A plain answer or a `Failure`. `wanted` are the layers of a network."""
        if subject is self.theirs and call in self.kept:
            answer = self.kept[call].answer
            if subject.layers is None or isinstance(answer, Failure):
                return answer
            return subject.layers.pick(answer, wanted)
        copies = call.copies()
        try:
            answer = subject.call(copies, wanted)
        except (Exception, SystemExit) as error:
            is_ours = isinstance(error, Nd4jOpsError) and not isinstance(error, JvmCrashError)
            is_declined = is_ours and subject.declines_with(error)
            if is_declined and call in self.own:
                raise
            failure = loop.failure(error, is_named=not subject.is_guarded)
            kind = Declined if is_declined else Failure
            return kind(failure.message + _place(error), failure.is_crash)
        return plain(answer, subject.name)

    def who_answers(self, call: Call) -> tuple[bool, bool]:
        """Whether ours does, and whether theirs does."""
        ours, theirs = self.both(call)
        return not isinstance(ours, Failure), not isinstance(theirs, Failure)

    def whole_answer(self, call: Call) -> Any:
        """Theirs, with every layer: ours may name others by the time that it is replayed."""
        layers = self.theirs.layers
        return self.answer(self.theirs, call, None if layers is None else layers.names)

    def measure_spread(self, call: Call, whole: Any) -> Any:
        def rerun(arrays: list[Array]) -> Any:
            answer = self.whole_answer(replace(call, values=tuple(arrays)))
            return None if isinstance(answer, Failure) else answer

        return None if isinstance(whole, Failure) else spread(whole, rerun, call.values)

    def spread(self, call: Call, theirs: Any) -> Any:
        """How far rounding moves `theirs`, which is their answer as `both` gave it."""
        if call in self.kept:
            found = self.kept[call].spread
        else:
            found = self.measure_spread(call, self.whole_answer(call))
        found = found if self.layers is None else without_labels(found)
        wanted = theirs if isinstance(theirs, dict) else None
        if found is not None and self.theirs.layers is not None:
            return self.theirs.layers.pick(found, wanted)
        if wanted is not None and isinstance(found, tuple):
            return dict(zip(wanted, found, strict=False))
        return found


def _place(error: BaseException) -> str:
    """The last line of the caller's own that an exception passed through."""
    frames = reversed(list(traceback.walk_tb(error.__traceback__)))
    for frame, line in frames:
        if not (file := frame.f_code.co_filename).startswith((*_LIBRARIES, "<")):
            return f" ({os.path.basename(file)}, line {line})"
    return ""
