"""The cross-check of any function against a Java method, a model or another function.

`subjects` and `network` call the two sides with the `arguments`. `answers` pairs what they return
and says how far apart it may be, `rounding` excuses what is only noise, and `judging` is the trial.
"""

from collections.abc import Sequence
from typing import Any

from nd4jops._check.functions.answers import Tolerance
from nd4jops._check.functions.arguments import Arguments
from nd4jops._check.functions.judging import FunctionTrial
from nd4jops._check.functions.layers import Network
from nd4jops._check.functions.subjects import JavaMethod, Subject, TorchModule
from nd4jops._check.trial import loop
from nd4jops._check.trial.loop import Progress
from nd4jops._check.trial.report import Report


def check_function(
    op: Any,
    others: Sequence[Any],
    given: Sequence[Any],
    is_sample: bool,
    seed: int,
    tolerances: dict[str, float],
    progress: Progress = lambda: None,
) -> Report:
    """`given` are the arguments of one call: the only one, or a sample of those to generate."""
    ours = _subject(op, "op")
    report = Report(ours.name, seed)
    with loop.quietly():
        for other in others:
            pair = ours, _subject(other, "against")
            judged = FunctionTrial(*pair, Arguments(given), Tolerance(tolerances), is_sample)
            judged.run(report, progress)
    return report


def _subject(function: Any, role: str) -> Subject:
    kind = next(one for one in (Network, JavaMethod, TorchModule, Subject) if one.takes(function))
    return kind(function, role)
