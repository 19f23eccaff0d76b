"""What ND4J's executioner makes of a Java op: it runs the kernel of `opNum`, and never `update`.

An op with no rule of its own means only that kernel, and `compare_with_kernel` holds other ops to
it. For an op that has a rule, `note_two_meanings` says where production answers otherwise.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from nd4jops._backends.jvm import JavaOp
from nd4jops._check.builtins.judging import BuiltinTrial
from nd4jops._check.drawing.constants import neighbours, plain_values
from nd4jops._check.ops import meanings
from nd4jops._check.ops.entrants import Entrant
from nd4jops._check.trial import loop
from nd4jops._check.trial.cases import Case, brief
from nd4jops._check.trial.loop import LOOP, NATIVE, Progress, Side
from nd4jops._check.trial.report import Report
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidValueError, JvmError, Nd4jOpsError, UnsupportedError
from nd4jops._functions.reductions import reduce_op
from nd4jops._nd4j import op_kernels
from nd4jops._ops.conditions import Conditions
from nd4jops._slices import AUTOMATIC

#: Tests that every version has.
CONDITIONS = (
    Conditions.greaterThan(0.5),
    Conditions.lessThanOrEqual(0.1),
    Conditions.equals(2.0),
    Conditions.lessThan(-1.5),
)
_HARD = (math.nan, math.inf, -math.inf, -0.0, 3e37, 2e37, -3e37, 1e-40)


def note_two_meanings(java: JavaOp, given: Sequence[Case], report: Report) -> None:
    """Add a note with an input on which `update` and the executioner differ, if there is one."""
    own = [[rows.astype(float) for rows in case.rows()] for case in given if case.size]
    tables = [*own, *meanings.telling_tables(_constants(java), java.instance.is_pairwise)]
    try:
        parting = meanings.first_parting(
            tables, partial(_by_update, java), partial(_executed, java)
        )
    except (JvmError, UnsupportedError, InvalidValueError) as error:
        report.notes.append(f"Note: this op does not run on ND4J's executioner here: {error}")
        return
    if parting is not None:
        text = parting.told(java.instance.kernel, brief)
        if any(parting.table is table for table in own):
            differs = parting.differs
            text += f". They differ on {differs.sum()} of the {len(differs)} slices of your data"
        report.notes.append(f"Note: {text}. nd4jops runs update.")


def _executed(java: JavaOp, table: Sequence[Array]) -> Array:
    y = table[1] if len(table) > 1 else None
    return java.instance.reduce(table[0], y, 1, executes=True)[1]


def _indices(op: Any, x: Array, y: Array | None = None, *, backend: str | None = None) -> Array:
    """By the op's rule along the last axis, whatever dimensions the op was made with."""
    return np.asarray(reduce_op(op, x, y, -1, False, backend, AUTOMATIC).index)


def _by_update(java: JavaOp, table: Sequence[Array]) -> Array:
    try:
        return _indices(java, *table)
    except Nd4jOpsError:
        if len(table[0]) == 1:
            return np.array([meanings.THROWS])
    halves = zip(*(np.array_split(rows, 2) for rows in table), strict=True)
    return np.concatenate([_by_update(java, half) for half in halves])


def _constants(java: JavaOp) -> list[float]:
    return [*java.instance.extra_args[:1], *java.instance.fields.values(), *java.op_class.constants]


def compare_with_kernel(
    java: Entrant, other: Entrant, given: Sequence[Case], report: Report, progress: Progress
) -> None:
    """Hold an op to a Java op that the executioner runs, apart from the kernel's known faults."""
    op: JavaOp = java.op
    if any(len(case.values) > 1 for case in given):
        raise InvalidValueError(f"{op.name} has no update, and its kernel takes no y. Drop y.")
    condition = op_kernels.condition_of(op.instance.extra_args)
    kernel = op.instance.kernel
    if kernel < 0 or (kernel >= op_kernels.FIRST_SEARCH and condition is None):
        lack = "names no kernel" if kernel < 0 else "names a search, but it has no condition"
        raise InvalidValueError(f"{op.name} has no update, and its opNum {lack}. Correct the Java.")
    options = {"condition": condition} if kernel >= op_kernels.FIRST_SEARCH else {}
    tables = [case.rows()[0].astype(float) for case in given] or _tables(op, report.seed)
    # The executioner takes a slice at a time, so only those that differ need a closer look.
    cases, agreed = [], 0
    for table in tables:
        ours, theirs = (_indices(one.op, table) for one in (other, java))
        looked_at = (ours != theirs) | (np.arange(len(table)) == 0)
        cases += [Case((row,), options=options) for row in table[looked_at]]
        agreed += len(table) - int(looked_at.sum())
    comparison = _KernelTrial(java, other)
    loop.run(comparison, cases, report, progress)
    report.tallies[comparison.sides[-1].name].agreed += agreed


def _tables(java: JavaOp, seed: int) -> list[Array]:
    values, rng = plain_values(_constants(java)), np.random.default_rng(seed % 2**64)
    edges = neighbours(java.instance.extra_args[:1])
    return [
        *(x for (x,) in meanings.telling_tables(_constants(java))),
        np.array(list(itertools.permutations(_HARD, 2))),
        *(rng.choice([*values, *edges, *_HARD], (20, length)) for length in (1, 4)),
        rng.choice(values, (4, 300)) * rng.choice([1.0, 0.5, 1.25], (4, 300)),
    ]


class _KernelTrial(BuiltinTrial):
    """A built-in's trial, with the two ops in place of the built-in."""

    def __init__(self, java: Entrant, other: Entrant) -> None:
        self.op, version = op_kernels.FUNCTIONS[java.op.instance.kernel], java.op.op_class.version
        self._setup = [*other.setup(), *java.setup()]
        is_python = not isinstance(other.op, JavaOp)
        self.sides = [
            Side(LOOP, *_calls(other, "reference" if is_python else None)),
            Side(NATIVE, *_calls(other, None)),
            Side(f"ND4J {version}'s executioner", *_calls(java, None), version),
        ]

    def heading(self, side: Side) -> str | None:
        return side.name if side.nd4j_version else None

    def _test(self, *arguments: Any) -> str:
        head, imports, body = super()._test(*arguments).partition("import nd4jops")
        return head + "\n    ".join([imports, *self._setup]) + body


def _calls(
    entrant: Entrant, backend: str | None
) -> tuple[Callable[[Case], Any], Callable[[Case], str]]:
    source = f"nd4jops.index_reduce({entrant.variable}, x).index"
    return lambda case: _indices(entrant.op, case.x.ravel(), backend=backend), lambda case: source
