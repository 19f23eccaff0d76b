"""The methods of a Python op and of a Java op behind one interface, and calls that compare them."""

import cmath
import contextlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nd4jops._backends.jvm import JavaOp
from nd4jops._check.trial.cases import literal
from nd4jops._check.trial.report import Failure
from nd4jops._errors import JvmCrashError
from nd4jops._user.rules.user_rule import UserRule

# Java's exp, log, pow and their kin differ from C's in the last bit or two.
_VALUE_TOLERANCE = 4 * np.finfo(np.float64).eps
_JAVA_TYPES = {int: "int", float: "double", complex: "complex"}
# The leader's position and the challenger's. The length is odd so as not to follow the meetings.
_PLACES = ((0, 1), (0, 1), (1, 2), (0, 1), (2, 7), (0, 1), (3, 4), (1000, 2**31 - 2), (0, 3))

Arguments = tuple[Any, ...]


class Methods(ABC):
    @abstractmethod
    def call(self, method: str, calls: Sequence[Arguments]) -> list[Any]:
        """What each call returns, or a `Failure`."""

    def one(self, method: str, *arguments: Any) -> Any:
        return self.call(method, [arguments])[0]


class PythonMethods(Methods):
    def __init__(self, rule: UserRule) -> None:
        source, linked = rule.source, rule.python
        self._functions: dict[str, Any] = {
            "update": linked.update,
            "op": linked.op,
            "combineSubResults": linked.combine,
            "zeroPair": source.zeroPair,
            "zeroComplex": source.zeroComplex,
        }

    def call(self, method: str, calls: Sequence[Arguments]) -> list[Any]:
        function, results = self._functions[method], []
        for arguments in calls:
            try:
                results.append(function(*arguments))
            except Exception as error:
                results.append(Failure(f"{type(error).__name__}: {error}"))
        return results


class JavaMethods(Methods):
    def __init__(self, op: JavaOp) -> None:
        self._op = op

    def call(self, method: str, calls: Sequence[Arguments]) -> list[Any]:
        if not calls:
            return []
        signature = ",".join(_JAVA_TYPES[type(argument)] for argument in calls[0])
        try:
            results, errors = self._op.instance.call(method, signature, [*zip(*calls, strict=True)])
        except JvmCrashError as error:
            return [Failure(str(error), True)] * len(calls)
        answers = results.tolist()
        if method == "zeroPair":
            answers = [(value, int(index)) for value, index in answers]
        return [Failure(errors[row]) if row in errors else one for row, one in enumerate(answers)]


def close(first: Any, second: Any) -> Any:
    """Where two values, or arrays of them, are the same but for the last bits."""
    return np.isclose(first, second, rtol=_VALUE_TOLERANCE, atol=0, equal_nan=True)


def agree(method: str, first: Any, second: Any) -> bool:
    if isinstance(first, Failure) or isinstance(second, Failure):
        return all(isinstance(one, Failure) and not one.is_crash for one in (first, second))
    if first == second:
        return True
    with contextlib.suppress(TypeError, ValueError):  # a port may return anything
        if method == "op":
            are_nan = first != first and second != second
            return bool(are_nan or cmath.isclose(first, second, rel_tol=_VALUE_TOLERANCE))
        return method.startswith("zero") and np.array_equal(first, second, equal_nan=True)
    return False


class Difference(NamedTuple):
    """A call that two ops answer differently. Its accumulator is each side's own."""

    method: str
    arguments: tuple[Arguments, Arguments]
    answers: tuple[Any, Any]

    def spelled(self, side: int = 0) -> str:
        return f"{self.method}({', '.join(map(literal, self.arguments[side]))})"


class Pair:
    """Two ops in the same form, with a count of the calls made on each."""

    def __init__(self, first: Methods, second: Methods) -> None:
        self._both = first, second
        self.agreed = self.differed = 0

    def compare(
        self, method: str, *calls: Sequence[Arguments]
    ) -> tuple[list[list[Any]], Difference | None]:
        """Both sides' results, and the simplest call on which they differ."""
        calls = calls * (2 // len(calls))
        results = [side.call(method, own) for side, own in zip(self._both, calls, strict=True)]
        differences = [
            Difference(method, (mine, yours), (first, second))
            for mine, yours, first, second in zip(*calls, *results, strict=True)
            if not agree(method, first, second)
        ]
        self.differed += len(differences)
        self.agreed += len(results[0]) - len(differences)
        return results, min(differences[:500], key=lambda one: len(one.spelled()), default=None)

    def first_parting(self, elements: Sequence[Arguments]) -> tuple[int, Difference] | None:
        """Run both loops in step, up to the first `update` whose answers differ."""
        states = [side.one("zeroPair") for side in self._both]
        if any(isinstance(state, Failure) for state in states):
            return None
        for i, element in enumerate(elements):
            calls = [[(float(value), int(index), *element, i)] for value, index in states]
            ((chosen,), _), difference = self.compare("update", *calls)
            if difference is not None:
                return i, difference
            if chosen == i:
                values = [side.one("op", *element) for side in self._both]
                if not all(isinstance(value, int | float) for value in values):
                    break
                states = [(value, i) for value in values]
        return None

    def differences(
        self, elements: Sequence[Arguments], meetings: Sequence[tuple[int, int]], merges: bool
    ) -> list[Difference]:
        """At most one for each method.

        In a meeting, the first element holds the lead and the second challenges it. So the calls
        are those that a run could make, and a port may differ on states that none reaches.
        """
        is_complex = isinstance(elements[0][0], complex)
        number = complex if is_complex else float
        zeros, difference = self.compare("zeroComplex" if is_complex else "zeroPair", [()])
        found = [difference]
        values, difference = self.compare("op", elements)
        found.append(difference)
        valid = [
            all(isinstance(v, int | float | number) for v in both) and agree("op", *both)
            for both in zip(*values, strict=True)
        ]
        meetings = [(held, new) for held, new in meetings if valid[held] and valid[new]]
        places = list(itertools.islice(itertools.cycle(_PLACES), len(meetings)))
        updates, combines = [], []
        for (zero,), own in zip(zeros, values, strict=True):
            calls = [
                (number(own[held]), before, *elements[new], after)
                for (held, new), (before, after) in zip(meetings, places, strict=True)
            ]
            if not any(isinstance(one, Failure) for (one,) in zeros):
                value, index = (zero, -1) if is_complex else zero
                calls += [(number(value), int(index), *e, i % 2) for i, e in enumerate(elements)]
            updates.append(calls)
            combines.append([(number(own[held]), 0, number(own[new]), 1) for held, new in meetings])
        found.append(self.compare("update", *updates)[1])
        if merges:
            found.append(self.compare("combineSubResults", *combines)[1])
        return [difference for difference in found if difference is not None]

    def rounded_apart(self, elements: Sequence[Arguments]) -> list[bool]:
        """Which elements have values that differ only in their last bits."""
        values = (side.call("op", elements) for side in self._both)
        return [
            isinstance(first, float)
            and first == first
            and first != second
            and agree("op", first, second)
            for first, second in zip(*values, strict=True)
        ]
