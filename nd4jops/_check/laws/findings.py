"""The outcome of a law check, and the search that comes to it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nd4jops._check.trial.cases import Case
from nd4jops._check.trial.shrinking import Pass, shrink
from nd4jops._user.plain.patience import GAVE_UP, Patience

_SHRINK_ATTEMPTS = 2000


@dataclass(frozen=True)
class Counterexample:
    """An input whose answer changes when it is cut in two before `x[cut]`."""

    x: list[Any]
    y: list[Any] | None
    cut: int
    #: The answers of the loop and of the split run: indices, or a scan's last results.
    serial: Any
    split: Any
    #: The position of `x[0]` in its slice, for an op that does arithmetic with `idx`.
    start: int = 0

    def __str__(self) -> str:
        inputs = f"x={self.x}" + ("" if self.y is None else f", y={self.y}")
        if self.start:
            inputs += f" at position {self.start}"
        return (
            f"on {inputs} the loop gives {self.serial}, but a cut before x[{self.cut}] gives "
            f"{self.split}"
        )


@dataclass(frozen=True)
class Report:
    """Whether an op may be split. `ok` is evidence, not proof."""

    name: str
    #: What is wrong, as the rest of a sentence that starts with the name; None if nothing is.
    reason: str | None = None
    counterexample: Counterexample | None = None

    @property
    def ok(self) -> bool:
        return self.reason is None

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        if self.reason is None:
            return f"{self.name} gave the same answer for every split that was tried"
        example = "" if self.counterexample is None else f": {self.counterexample}"
        return f"{self.name} {self.reason}{example}"


def search(
    name: str,
    reason: str,
    compare: Callable[[Case], Counterexample | None],
    cases: Iterable[Case],
    passes: Sequence[Pass],
) -> Report:
    """Report the first counterexample, made as simple as it can be."""

    def attempt(case: Case) -> Counterexample | None:
        return Patience().attempt(compare, case)

    patience = Patience()
    with np.errstate(all="ignore"):
        for case in cases:
            if patience.is_spent:
                return Report(name, GAVE_UP)
            if patience.attempt(compare, case):
                case = shrink(case, passes, lambda one: bool(attempt(one)), _SHRINK_ATTEMPTS)
                return Report(name, reason, attempt(case))
    return Report(name)
