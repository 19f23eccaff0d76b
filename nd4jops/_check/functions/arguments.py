"""The arguments of the functions under test. Arrays of rows vary, and the rest stay as given."""

import copy
import itertools
import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from nd4jops._backends.base import to_numpy
from nd4jops._check.trial.cases import AS_GIVEN, Case, assignment, brief, expression
from nd4jops._check.trial.report import shown
from nd4jops._errors import InvalidTypeError

_MOST_GROUPS, _PROBE_ROWS = 16, 32


class Arguments:
    def __init__(self, given: Sequence[Any]) -> None:
        self._names = ["x"] if len(given) == 1 else [f"x{n + 1}" for n in range(len(given))]
        self.given = [_adopt(one, name) for one, name in zip(given, self._names, strict=True)]
        self._lengths = {n: len(one) for n, one in enumerate(self.given) if _is_array(one)}
        if not self._lengths:
            raise InvalidTypeError(
                "there is no array among the arguments. Pass one, and np.vectorize a function of "
                "numbers. A tuple is several arguments, so write one array as a list."
            )
        #: The places of the arrays that a case holds.
        self._varying = next(self._groups())

    def _groups(self) -> Iterator[tuple[int, ...]]:
        for length in dict.fromkeys(self._lengths.values()):
            alike = [place for place, own in self._lengths.items() if own == length]
            for count in range(len(alike), 0, -1):
                yield from itertools.combinations(alike, count)

    def find_rows(self, sides_that_answer: Callable[[Case], int]) -> None:
        """Work out which arrays share their rows: weights may be as long as the data by chance."""
        if len(self._lengths) == 1:
            return
        counts = {}
        for group in itertools.islice(self._groups(), _MOST_GROUPS):
            self._varying, length = group, self._lengths[group[0]]
            rows = np.resize(np.arange(length), min(length, _PROBE_ROWS) + bool(length))
            probe = Case(tuple(one[rows] for one in self.sample.values))
            counts[group] = sides_that_answer(probe)
            if counts[group] == 2:
                break
        self._varying = max(counts, key=counts.__getitem__)

    @property
    def sample(self) -> Case:
        return Case(tuple(self.given[place] for place in self._varying), layout=AS_GIVEN)

    def of(self, case: Case) -> list[Any]:
        varied = dict(zip(self._varying, case.values, strict=True))
        return [varied.get(place, one) for place, one in enumerate(self.given)]

    def copies(self, case: Case) -> list[Any]:
        changeable = np.ndarray, list, tuple, dict, set
        return [copy.deepcopy(one) if isinstance(one, changeable) else one for one in self.of(case)]

    def describe(self, case: Case) -> str:
        return "\n".join(
            f"{name} = {brief(one)}, {one.dtype.name} {one.shape}"
            if _is_array(one)
            else f"{name} = {shown(one) if isinstance(one, dict | list | tuple) else repr(one)}"
            for name, one in zip(self._names, self.of(case), strict=True)
        )

    def source(self, case: Case) -> list[str]:
        """Statements that assign x, as `crosscheck` takes it."""
        lines = []
        for name, one in zip(self._names, self.of(case), strict=True):
            if _is_array(one):
                lines += assignment(name, one)
            elif "..." in (spelled := expression(one)) and not isinstance(one, str):
                lines.append(f"{name} = ...  # your {type(one).__name__}")
            else:
                lines.append(f"{name} = {spelled}")
        return lines if len(self._names) == 1 else [*lines, f"x = {', '.join(self._names)}"]


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 0 and value.dtype.kind not in "UST"


def _adopt(value: Any, name: str) -> Any:
    """Numbers in a container become an array, but a tuple, which may be axes or a shape, does not.

    One number, text, objects and a list of weights of several shapes are left alone too.
    """
    if isinstance(value, list | range):
        kinds = numbers.Number, list, tuple, range
        is_numbers = all(isinstance(one, kinds) or hasattr(one, "__array__") for one in value)
        is_numbers &= len({getattr(one, "shape", ()) for one in value}) < 2
    else:
        is_text = isinstance(value, np.ndarray) and value.dtype.kind in "UST"
        is_numbers = hasattr(type(value), "__array__") and not is_text
    return to_numpy(value, name) if is_numbers and not isinstance(value, np.generic) else value
