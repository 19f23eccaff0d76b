"""What a cross-check found, as values and as text."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nd4jops._check.trial.cases import brief
from nd4jops._dtypes import Array

_WIDTH = 96


@dataclass(frozen=True)
class Failure:
    """What a side gave in place of an answer."""

    message: str
    is_crash: bool = False

    def __str__(self) -> str:
        return f"{'crashed' if self.is_crash else 'raised'}: {self.message}"


@dataclass(frozen=True)
class Mismatch:
    """A disagreement, on the smallest input found to show it."""

    op: str
    #: The side that is wrong, or that differs from the op which it was checked against.
    side: str
    #: The input: a tuple for a function's several arguments, and None for one call of a method.
    x: Any
    y: Array | None
    axis: Any
    #: By the name of each side.
    answers: dict[str, Any]
    #: The source of a pytest function that fails on this input.
    test: str
    headline: str = field(repr=False)
    described: str = field(repr=False)
    remarks: tuple[str, ...] = field(repr=False)
    #: The key or position of the first result that differs, if a function has several.
    output: Any = field(default=None, kw_only=True)
    #: The figures in the remarks, for programs.
    details: dict[str, Any] = field(default_factory=dict, kw_only=True, repr=False)

    def comparison(self) -> list[str]:
        width, answers = max(map(len, self.answers), default=0), []
        for name, answer in self.answers.items():
            if isinstance(answer, dict) and self.output in answer:
                answer = answer[self.output]
            answers.append(f"{name:<{width}}  {shown(answer)}")
        return [self.described, *(f"  {line}" for line in answers), *self.remarks]

    def __str__(self) -> str:
        body = "\n".join([*self.comparison(), "", self.test])
        return f"{self.headline}\n{textwrap.indent(body, '  ')}"


@dataclass(frozen=True)
class KnownFault(Mismatch):
    """A mismatch in which ND4J gave exactly the answer that one of its known faults predicts."""

    name: str
    version: str
    description: str
    workaround: str

    def __str__(self) -> str:
        texts = self.description, f"Way round: {self.workaround}"
        description, workaround = (textwrap.fill(text, _WIDTH) for text in texts)
        body = "\n".join([description, *self.comparison(), workaround])
        return f"{self.headline}\n{textwrap.indent(body, '  ')}"


@dataclass
class Tally:
    """How one side did on the inputs that it ran."""

    agreed: int = 0
    known: int = 0
    unexplained: int = 0

    @property
    def inputs(self) -> int:
        return self.agreed + self.known + self.unexplained

    def __str__(self) -> str:
        counts = {"agree": self.agreed, "known": self.known, "UNEXPLAINED": self.unexplained}
        return ", ".join(f"{count} {word}" for word, count in counts.items() if count) or "-"


@dataclass(repr=False)
class Report:
    """The outcome of `crosscheck`. Print it for the details."""

    name: str
    seed: int
    mismatches: list[Mismatch] = field(default_factory=list)
    known_faults: list[KnownFault] = field(default_factory=list)
    tallies: dict[str, Tally] = field(default_factory=dict)
    #: What the reader should know, though it is no mismatch.
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether all sides agreed, apart from ND4J's known faults on generated inputs."""
        return not self.mismatches

    @property
    def unexplained(self) -> list[Mismatch]:
        """The mismatches that are no known fault."""
        return [one for one in self.mismatches if not isinstance(one, KnownFault)]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        counts = f"mismatches={len(self.mismatches)}, known_faults={len(self.known_faults)}"
        return f"<Report on {self.name}: ok={self.ok}, {counts}>"

    def __str__(self) -> str:
        width = max(map(len, self.tallies), default=0)
        verdict = "no unexplained mismatch" if self.ok else "MISMATCH"
        summary = [f"{self.name}: {verdict} (seed {self.seed})"]
        summary += [f"  {side:<{width}}  {tally}" for side, tally in self.tallies.items()]
        findings = [*self.unexplained, *self.known_faults, *self.notes]
        return "\n\n".join(["\n".join(summary), *map(str, findings)])


def shown(answer: Any) -> str:
    if hasattr(answer, "index") and hasattr(answer, "value"):
        return f"index {shown(answer.index)}, value {shown(answer.value)}"
    if isinstance(answer, tuple):
        return f"({', '.join(map(shown, answer))})"
    if isinstance(answer, list):
        return f"[{', '.join(map(shown, answer))}]"
    if isinstance(answer, dict):
        return f"{{{', '.join(f'{key!r}: {shown(one)}' for key, one in answer.items())}}}"
    return brief(answer) if isinstance(answer, np.ndarray) else str(answer)


def pytest_function(name: str, body: list[str]) -> str:
    identifier = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in name.lower())
    lines = [f"def test_{identifier}():", "import numpy as np", "import nd4jops", *body]
    return "\n    ".join(lines)
