"""The cross-check of an op, built in or a user's: which sides take part, and on what inputs."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nd4jops import _backends
from nd4jops._backends.base import to_numpy
from nd4jops._backends.jvm import JvmBackend
from nd4jops._check.builtins import builtin_inputs, judging as builtin
from nd4jops._check.builtins.builtin_inputs import Breadth
from nd4jops._check.drawing import likeness
from nd4jops._check.ops import judging as ops
from nd4jops._check.ops.entrants import enter
from nd4jops._check.trial import loop
from nd4jops._check.trial.cases import AS_GIVEN, Case
from nd4jops._check.trial.loop import Progress
from nd4jops._check.trial.report import Report
from nd4jops._classes.cumulative import options_of
from nd4jops._errors import InvalidTypeError, InvalidValueError, UnsupportedError
from nd4jops._functions.arguments import Axis, bind_op, normalise_axes, require_same_shape
from nd4jops._ops.builtins import BUILTINS
from nd4jops._ops.records import HostedOp, Match
from nd4jops._user.rules.index_rule import IndexRule
from nd4jops._user.rules.resolve import builtin_of

#: x, and y or None.
Input = tuple[Any, Any]


def excuse_nothing(report: Report) -> None:
    """On the user's own data, a known fault is a wrong answer like any other."""
    report.mismatches += report.known_faults


def inputs_like(sample: Sequence[Any], seed: int) -> list[Input]:
    """For an op."""
    arrays = [to_numpy(one, "like") for one in sample]
    if len(arrays) not in (1, 2) or len({one.shape for one in arrays}) > 1:
        raise InvalidValueError("an op is like one array, or two of one shape. Pass x or (x, y).")
    with loop.quietly():
        return [(x, y[0] if y else None) for x, *y in likeness.like(arrays, seed)]


def check(
    op: Any,
    inputs: Sequence[Input],
    axes: Sequence[Axis],
    targets: Sequence[Any],
    seed: int,
    progress: Progress = lambda: None,
) -> Report:
    """`crosscheck` of an op, on each input along each axis. With none, hard ones are generated."""
    others = [one for one in targets if isinstance(one, IndexRule | HostedOp | type)]
    backends = [builtin.backend_for(one) for one in targets if not any(one is o for o in others)]
    nd4j = list(dict.fromkeys(one for one in backends if isinstance(one, JvmBackend)))
    named = as_builtin(op)
    if named is None and nd4j and not isinstance(op, HostedOp):
        enter([op])  # which says so if it is no op at all
        raise UnsupportedError(
            "ND4J cannot run a Python op. Pass its Java twin, as in against=nd4j.load_op("
            '"MyOp.java"), or against="reference" to check its kernels against its plain loop.'
        )
    if named is not None and (nd4j or not others):
        if any(y is not None for _, y in inputs):
            raise InvalidTypeError(f"{named[0]} takes one input, but a y was given. Drop y.")
        report = check_builtin(*named, [x for x, _ in inputs], axes, nd4j, seed, progress)
        _require_nd4j_ran(report, nd4j)
    else:
        report = Report(enter([op])[0].name, seed)
    if named is None or others:
        ours, *rest = enter([op, *others])
        with loop.quietly():
            given = [_given([op, *others], x, y, axis) for x, y in inputs for axis in axes]
            ops.compare(ours, rest, given, report, progress)
    return report


def check_builtin(
    name: str,
    options: Mapping[str, Any],
    inputs: Sequence[Any],
    axes: Sequence[Axis],
    nd4j: Sequence[JvmBackend],
    seed: int,
    progress: Progress,
    breadth: Breadth = Breadth.FULL,
) -> Report:
    """An ND4J version that lacks the op, or the type of x, is left with an empty tally."""
    report = Report(name, seed)
    with loop.quietly():
        cases = [] if inputs else builtin_inputs.generated(name, options, seed, breadth)
        for data, axis in itertools.product(inputs, axes):
            x = _backends.choose("reference").adopt(data, "x")
            for case in builtin_inputs.given(name, options, x, _plain_axis(axis, x.ndim)):
                builtin.call(name, case, "native")  # Bad input is the caller's error, no finding.
                cases.append(case)
        for backend in nd4j:
            # Nor is a JVM that does not start.
            builtin.call("argmax", Case((np.zeros(1),)), backend)
        loop.run(builtin.BuiltinTrial(name, nd4j), cases, report, progress)
    return report


def _require_nd4j_ran(report: Report, nd4j: Sequence[JvmBackend]) -> None:
    """A check in which ND4J took no part must not pass as one against it."""
    if nd4j and not any(report.tallies[builtin.side_name(backend)].inputs for backend in nd4j):
        versions = " or ".join(backend.version for backend in nd4j)
        raise UnsupportedError(
            f"ND4J {versions} cannot run {report.name} on this input, so there is nothing to "
            'compare. Pass against="reference" to check the kernels against the plain loop.'
        )


def as_builtin(op: Any) -> tuple[str, dict[str, Any]] | None:
    """The built-in's name, and the options that this op fixes."""
    if isinstance(op, IndexRule):
        rule = builtin_of(op)
        if rule is None:
            return None
        return rule.name, {"condition": rule.condition} if isinstance(rule, Match) else {}
    if isinstance(op, str):
        name = op
    elif getattr(op, "__module__", "").startswith("nd4jops._"):
        name = getattr(op, "__name__", type(op).__name__)
    else:
        return None
    for one in BUILTINS.values():
        if name in (one.name, *one.classes):
            return one.name, options_of(op)
    if isinstance(op, str):
        raise InvalidValueError(f"there is no built-in {op!r}. Choose from {', '.join(BUILTINS)}.")
    return None


def _given(everyone: Sequence[Any], x: Any, y: Any, axis: Axis) -> Case:
    for op in everyone:
        _, _, x, y = bind_op(op, x, y, "reference")
    x, y = to_numpy(x), None if y is None else to_numpy(y, "y")
    require_same_shape(x, y)
    arrays = (x,) if y is None else (x, y)
    if any(isinstance(op, HostedOp) for op in everyone) and any(map(np.iscomplexobj, arrays)):
        raise UnsupportedError(
            "a Java op cannot run on complex arrays. Leave out x, and its complex methods are "
            "compared call by call."
        )
    return Case(arrays, _plain_axis(axis, x.ndim), AS_GIVEN)


def _plain_axis(axis: Axis, rank: int) -> int | tuple[int, ...] | None:
    axes = normalise_axes(axis, rank)
    return None if axis is None else axes[0] if len(axes) == 1 else axes
