"""The arguments of the functions under test. Arrays of rows vary, and the rest stay as given."""

import copy
import itertools
import numbers
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import to_numpy
from nd4jops._check.drawing import likeness
from nd4jops._check.drawing.likeness import FreeAxes
from nd4jops._check.functions.subjects import is_a
from nd4jops._check.trial.cases import Case, assignment, brief, expression, literal
from nd4jops._check.trial.report import shown
from nd4jops._check.trial.shrinking import Range
from nd4jops._errors import InvalidTypeError

_MOST_GROUPS, _PROBE_ROWS = 16, 32
_LONGEST_SHOWN = 600


@dataclass(frozen=True, eq=False)
class Call(Case):
    """One call of both sides: the `given` arguments, with the `values` in their `places`."""

    given: tuple[Any, ...] = ()
    places: tuple[int, ...] = ()
    #: For each of the values, what a shrunk input keeps to.
    ranges: Sequence[Range | None] = ()
    #: Its place among the caller's `cases`, from 1.
    number: int | None = None

    # What is known of a call, such as its recorded answer, does not hold for a changed copy.
    __eq__, __hash__ = object.__eq__, object.__hash__

    @property
    def size(self) -> int:
        return sum(one.size for one in self.values)

    @cached_property
    def arguments(self) -> list[Any]:
        varied = dict(zip(self.places, self.values, strict=True))
        return [varied.get(place, one) for place, one in enumerate(self.given)]

    def copies(self) -> list[Any]:
        return [_copy(one) for one in self.arguments]

    def describe(self, names: str = "") -> str:
        named = zip(_names(self.given), self.arguments, strict=True)
        return "\n".join(f"{name} = {_described(one)}" for name, one in named)

    def source(self, names: str = "") -> list[str]:
        """Statements that assign x, as `crosscheck` takes it."""
        lines, variables = [], _names(self.given)
        for name, one in zip(variables, self.arguments, strict=True):
            if _is_array(one):
                lines += assignment(name, one)
            elif isinstance(one, os.PathLike):
                lines += ["from pathlib import Path", f"{name} = Path({literal(os.fspath(one))})"]
            elif "..." in (spelled := expression(one)) and not isinstance(one, str):
                lines.append(f"{name} = ...  # your {type(one).__name__}")
            else:
                lines.append(f"{name} = {spelled}")
        if len(variables) != 1 or isinstance(self.arguments[0], tuple):
            lines.append(f"x = ({', '.join(variables)}{',' * (len(variables) == 1)})")
        return list(dict.fromkeys(lines))


#: Whether ours answers a call, and whether theirs does.
WhoAnswers = Callable[[Call], tuple[bool, bool]]


def as_given(arguments: Sequence[Any], number: int | None = None) -> Call:
    """A call that is never shrunk, and whose arguments reach the sides as they are."""
    places = tuple(place for place, one in enumerate(arguments) if _is_array(one))
    values = tuple(arguments[place] for place in places)
    return Call(values, given=tuple(arguments), places=places, number=number)


def of_case(case: Any, number: int) -> Call:
    """A copy, since a generator may fill one buffer again and again."""
    call = as_given([_copy(one) for one in (case if isinstance(case, tuple) else [case])], number)
    return replace(call, ranges=_ranges(call.values, False))


def of_rows(given: Sequence[Any], is_sample: bool, who_answers: WhoAnswers) -> Call:
    """The call for `x` or `like`, whose values are the arrays that share their rows.

    The sides are asked which those are, since weights may be as long as the data by chance.
    """
    given = adopted(given)
    lengths = {place: len(one) for place, one in enumerate(given) if _is_array(one)}
    if not lengths:
        raise InvalidTypeError(
            "there is no array among the arguments. For paths, text or single numbers, pass a "
            "list of calls as cases=. A tuple is several arguments, so write one array as a list."
        )
    counts = dict.fromkeys(itertools.islice(_groups(lengths), _MOST_GROUPS), 0)
    for group in counts if len(lengths) > 1 else ():
        length = lengths[group[0]]
        rows = np.resize(np.arange(length), min(length, _PROBE_ROWS) + bool(length))
        probe = Call(tuple(given[at][rows] for at in group), given=tuple(given), places=group)
        counts[group] = sum(who_answers(probe))
        if counts[group] == 2:
            break
    places = max(counts, key=counts.__getitem__)
    values = tuple(given[place] for place in places)
    return Call(values, given=tuple(given), places=places, ranges=_ranges(values, is_sample))


def has_fixed_rows(sample: Call, who_answers: WhoAnswers) -> bool:
    """Whether the first axis is part of one example, as in a vector of 9 that is a 3 x 3 matrix.

    Theirs must refuse some length. A rewrite that alone insists on the sample's is wrong.
    """

    def on(count: int) -> tuple[bool, bool]:
        rows = np.arange(count) % length
        return who_answers(replace(sample, values=tuple(one[rows] for one in sample.values)))

    length = len(sample.values[0])
    if not length or all(longer := on(length + 1)):
        return False
    shorter = [on(count) for count in dict.fromkeys([length - 1, 1]) if 0 < count < length]
    theirs_refuses = not all(theirs for _, theirs in (longer, *shorter))
    return theirs_refuses and not any(map(all, shorter[:1]))


def like(
    sample: Call, seed: int, marks: Sequence[float], keeps_rows: bool, free: Mapping[int, FreeAxes]
) -> Iterator[Call]:
    """The sample itself, and then calls with other rows. `free` is by the argument's place."""
    axes = [free.get(place, ()) for place in sample.places]
    if any(place not in sample.places for place in free):
        axes = [()] * len(axes)  # An argument that stays as it is would no longer fit.
    drawn = likeness.like(sample.values, seed, marks, keeps_rows, axes)
    next(drawn)
    yield sample
    limits = zip(sample.ranges, axes, strict=True)
    ranges = tuple(one.widened() if one and own else one for one, own in limits)
    yield from (replace(sample, values=tuple(values), ranges=ranges) for values in drawn)


def adopted(given: Sequence[Any]) -> list[Any]:
    return [_adopt(one, name) for one, name in zip(given, _names(given), strict=True)]


def _groups(lengths: dict[int, int]) -> Iterator[tuple[int, ...]]:
    for length in dict.fromkeys(lengths.values()):
        alike = [place for place, own in lengths.items() if own == length]
        for count in range(len(alike), 0, -1):
            yield from itertools.combinations(alike, count)


def _ranges(values: Sequence[Any], is_sample: bool) -> list[Range | None]:
    """What a shrunk input keeps to: for a table that is a sample, its columns' ranges.

    The caller's own input may have too few rows to show those, and a pixel's own means little.
    """
    if not all(one.size for one in values):
        return [None] * len(values)
    found = likeness.ranges(values)
    return [one and (one if is_sample and one.low.ndim < 2 else one.widened()) for one in found]


def _names(given: Sequence[Any]) -> list[str]:
    return ["x"] if len(given) == 1 else [f"x{n + 1}" for n in range(len(given))]


def _copy(value: Any) -> Any:
    """What one side does to an argument must not reach the other."""
    is_java = is_a(value, "jpype", "JObject") or is_a(value, "py4j.java_gateway", "JavaObject")
    # A bare object is a marker, which is known by its identity.
    if is_java or callable(value) or type(value) is object:
        return value
    try:
        return copy.deepcopy(value)
    except Exception as error:
        if not isinstance(value, Iterator | list | tuple | dict | set):
            return value  # It holds something like a lock or a connection.
        raise InvalidTypeError(
            f"each side needs its own copy of a {type(value).__name__} among the arguments, which "
            f"cannot be made ({error}). Pass its content, or a file's path."
        ) from error


def _described(value: Any) -> str:
    if _is_array(value):
        return f"{brief(value)}, {value.dtype.name} {value.shape}"
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    text = shown(value) if isinstance(value, dict | list | tuple) else repr(value)
    text = f"{text[:_LONGEST_SHOWN]}..." if len(text) > _LONGEST_SHOWN else text
    return text.replace("\n", "\n    ")


def _is_array(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray) and value.ndim > 0
    return is_array and _dtypes.kind(value.dtype) in "biufc"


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
