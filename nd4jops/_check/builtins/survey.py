"""The built-ins on several ND4J versions, with agreement and times for a table."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nd4jops._backends import jvm
from nd4jops._check.builtins import judging as builtin
from nd4jops._check.builtins.builtin_inputs import NOT_IN_ND4J, Breadth, given
from nd4jops._check.of_ops import check_builtin
from nd4jops._check.trial import loop
from nd4jops._check.trial.cases import Case
from nd4jops._check.trial.loop import NATIVE, Progress
from nd4jops._check.trial.report import Report
from nd4jops._dtypes import Array
from nd4jops._errors import JvmError, UnsupportedError
from nd4jops._jvm import jars
from nd4jops._nd4j.faults import MATCHES
from nd4jops._nd4j.versions import MODERN, USUAL
from nd4jops._ops.conditions import Conditions

TIMED_SIZE = 2**18
_REPEATS = 3


class Row(NamedTuple):
    report: Report
    #: The quickest of a few calls, by side. A side that cannot run the op has none.
    seconds: dict[str, float]


def available_versions() -> list[str]:
    """The usual ones that run on this platform. If none has, the newest, to say so."""
    return [one for one in USUAL if jars.native_bundle(one)] or [MODERN]


def every_axis(arrays: Sequence[Array]) -> list[int | None]:
    return [None, *(range(arrays[0].ndim) if arrays and arrays[0].ndim > 1 else ())]


def survey(
    op: str,
    versions: Sequence[str],
    arrays: Sequence[Array],
    seed: int,
    breadth: Breadth,
    progress: Progress,
) -> Row:
    nd4j = [] if op in NOT_IN_ND4J else [jvm.isolated(version) for version in versions]
    report = check_builtin(op, {}, arrays, every_axis(arrays), nd4j, seed, progress, breadth)
    if breadth is Breadth.QUICK:
        return Row(report, {})
    case, seconds = _timed_case(op, arrays[0] if arrays else None), {}
    with loop.quietly():
        for name, backend in [(NATIVE, None), *((builtin.side_name(one), one) for one in nd4j)]:
            try:
                seconds[name] = min(_seconds(op, case, backend) for _ in range(_REPEATS))
            except (UnsupportedError, JvmError):
                continue  # The report has it, if it is more than a refusal.
    return Row(report, seconds)


def _timed_case(op: str, x: Array | None) -> Case:
    options = {}
    if x is None:
        x = np.random.default_rng(0).uniform(0.999, 1.001, TIMED_SIZE).astype(np.float32)
        if op in MATCHES:  # with no match, so that the whole array is read
            options["condition"] = Conditions.greaterThan(2)
    return given(op, options, x, None)[0]


def _seconds(op: str, case: Case, backend: Any) -> float:
    start = time.perf_counter()
    builtin.call(op, case, backend)
    return time.perf_counter() - start
