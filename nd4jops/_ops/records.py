"""Ops as plain values that every back end reads."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from nd4jops._dtypes import FLOAT64, DType, kind, widened
from nd4jops._ops.conditions import Condition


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


@dataclass(frozen=True)
class Match:
    """The index of the first or last element that meets a condition, or -1."""

    condition: Condition
    last: bool = False

    @property
    def name(self) -> str:
        return "last_index" if self.last else "first_index"


@dataclass(frozen=True)
class Monoid:
    """The arithmetic of a built-in scan."""

    name: str
    identity: float
    needs_real_floats: bool = False

    def result_type(self, given: DType) -> DType:
        """Unless the caller names one."""
        is_exact = kind(given) not in "fc"
        return FLOAT64 if self.needs_real_floats and is_exact else widened(given)


class HostedOp(ABC):
    """An index op whose code lives in another runtime, such as a Java class."""

    name: str

    @property
    @abstractmethod
    def _backend(self) -> Any:
        """The one back end that can run it."""
