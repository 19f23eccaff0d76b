"""Ops as plain values that every back end reads.

Each has a `key`: ops whose keys are one object can share a prepared call.
"""

import functools
import sys
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nd4jops._dtypes import FLOAT64, DType, accumulator, widened
from nd4jops._ops.conditions import Predicate


@dataclass(frozen=True)
class Extremum:
    """The index of the largest or smallest element. Complex numbers rank by modulus."""

    largest: bool
    magnitude: bool = False
    skip_nan: bool = False
    last: bool = False

    @property
    def name(self) -> str:
        return "arg" + ("a" if self.magnitude else "") + ("max" if self.largest else "min")

    @functools.cached_property
    def key(self) -> Hashable:
        return sys.intern(repr(self))


@dataclass(init=False, unsafe_hash=True, slots=True)
class Match:
    """The index of the first or last element that meets a condition, or -1.

    Not frozen, which would make it three times as slow to build for each row.
    """

    condition: Predicate
    last: bool = False
    key: Hashable = field(init=False, repr=False)

    def __init__(self, condition: Predicate, last: bool = False) -> None:
        # A prepared call reads the condition when it runs.
        self.condition, self.last, self.key = condition, last, last

    @property
    def name(self) -> str:
        return "last_index" if self.last else "first_index"


class Step(NamedTuple):
    """How the kernels take one more element into a scan of one kind of number."""

    #: Of its accumulator: "f", "c", "i", "m" for durations, or "u" where unsigned integers differ
    #: from signed ones.
    kind: str
    #: A function in `_engine/scan/steps.py`.
    name: str
    #: The state before the first element. Its first number is the result; two, if complex.
    initial: tuple[float, ...]
    #: How many arrays it reads.
    inputs: int = 1
    #: Whether every grouping gives the same bits, and a state can stand for an element. One long
    #: slice can then be split among threads with no further code.
    is_exact: bool = False
    #: A module in `_engine/scan` that goes along a slice faster than one step at a time.
    family: str = "serial"
    #: For each input, a number that leaves every state as it is, and so can stand for an element
    #: that is left out. Without these, a scan with a mask takes one step at a time.
    neutral: tuple[float, ...] = ()
    #: The name of the step that passes over what this kind has in place of NaN.
    skipping: str | None = None


def step_for(steps: tuple[Step, ...], dtype: DType) -> Step:
    """The step for results of this type."""
    kind, by_kind = accumulator(dtype).kind, {step.kind: step for step in steps}
    return by_kind[kind if kind in by_kind or kind != "u" else "i"]


class Bounds(NamedTuple):
    """The magnitudes between which regrouping changes a float result only by rounding.

    With a `least` of 0 they bound the terms of a sum. Otherwise they bound every partial result.
    """

    least: float
    most: float


# Compared by identity: there is one of each.
@dataclass(frozen=True, eq=False, repr=False)
class Monoid:
    """A built-in scan: an associative function with an identity."""

    name: str
    identity: float
    #: The function's name in NumPy and in the array API.
    function: str
    #: With none for integers, they are scanned as float64. With none for floats or for complex
    #: numbers, those are refused.
    steps: tuple[Step, ...]
    #: None if no grouping overflows or underflows where the plain loop does not.
    bounds: Bounds | None
    #: A step on floats that reads the resets as a second input, which is faster than restarting.
    with_resets: Step | None = None
    #: The array API's own function for the whole scan.
    cumulative: str | None = None
    #: Whether the result never falls on non-negative input, which every back end must preserve.
    is_monotone: bool = False
    #: ND4J's classes for it.
    classes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return self.name

    @functools.cached_property
    def key(self) -> Hashable:
        return self.name

    def has_step_for(self, dtype: DType) -> bool:
        return accumulator(dtype).kind.replace("u", "i") in [step.kind for step in self.steps]

    def result_type(self, given: DType) -> DType:
        """Unless the caller names one."""
        return widened(given) if self.has_step_for(given) else FLOAT64


class HostedOp:
    """An index op whose code lives in another runtime, such as a Java class."""

    name: str
    #: Those that its constructor was given.
    dimensions: tuple[int, ...] | None
    key = None  # No call of one is remembered.

    @property
    def backend(self) -> Any:
        """The one back end that can run it."""
        raise NotImplementedError
