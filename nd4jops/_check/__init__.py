"""Cross-checks: the native kernels, the plain loop and the JVM on the same inputs.

`trial` is the loop that every check shares. `builtin` judges the built-ins, with `accuracy` for
sums and `models` for ND4J's known `faults`; `ops` judges users' ops on `samples`, with `methods`
call by call.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nd4jops import _backends
from nd4jops._backends.base import to_numpy
from nd4jops._backends.jvm import JvmBackend
from nd4jops._check import builtin, builtin_inputs, ops, trial
from nd4jops._check.cases import AS_GIVEN, Case
from nd4jops._check.entrants import enter
from nd4jops._check.report import Report
from nd4jops._check.trial import Progress
from nd4jops._errors import InvalidTypeError, InvalidValueError, UnsupportedError, names_errors
from nd4jops._functions.arguments import Axis, bind_op, integer, normalise_axes
from nd4jops._ops.builtins import BUILTINS
from nd4jops._ops.records import HostedOp, Match
from nd4jops._user.index_rule import IndexRule
from nd4jops._user.resolve import builtin_of

__all__ = ["crosscheck"]


@names_errors
def crosscheck(
    op: Any,
    x: Any = None,
    y: Any = None,
    *,
    axis: Axis = None,
    against: Any = "jvm",
    seed: int = 0,
) -> Report:
    """Compare an op's native kernels and plain loop with ND4J, or with another op.

    Each mismatch is shrunk to a minimal input. Print the report to see it, with each side's
    answer and a test to paste.

    >>> import nd4jops
    >>> report = crosscheck(nd4jops.argamin, [-3.0, 1.0])
    >>> report.ok, [fault.name for fault in report.known_faults]
    (True, ['argamin-sign'])

    Args:
        op: A built-in (its function, its name or an instance of its class), your own index op,
            or a Java op from `load_op`.
        x: The input, with `y` for a pairwise op. By default hard inputs are generated.
        axis: The axis of `x`. Generated inputs try every axis.
        against: A back end, another op, or a list of them. "reference" needs no JVM.
        seed: The same seed generates the same inputs.

    Returns:
        A report. `ok` is false if `mismatches` has any; `known_faults` has those that a known
        fault of ND4J explains.
    """
    if x is None and (y is not None or axis is not None):
        raise InvalidValueError("y and axis describe x, which is missing. Pass x, or neither.")
    return check(op, x, y, [axis], against, integer(seed, "seed"))


def check(
    op: Any,
    x: Any,
    y: Any,
    axes: Sequence[Axis],
    against: Any,
    seed: int,
    progress: Progress = lambda: None,
) -> Report:
    """`crosscheck`, along each of several axes."""
    targets = list(against) if isinstance(against, list | tuple) else [against]
    if not targets:
        raise InvalidValueError('against is empty. Pass "jvm", "reference" or another op.')
    others = [one for one in targets if isinstance(one, IndexRule | HostedOp | type)]
    engines = [builtin.engine_for(one) for one in targets if not any(one is o for o in others)]
    nd4j = list(dict.fromkeys(one for one in engines if isinstance(one, JvmBackend)))
    named = _as_builtin(op)
    if named is None and nd4j and not isinstance(op, HostedOp):
        enter([op])  # which says so if it is no op at all
        raise UnsupportedError(
            "ND4J cannot run a Python op. Pass its Java twin, as in against=nd4j.load_op("
            '"MyOp.java"), or against="reference" to check its kernels against its plain loop.'
        )
    if named is not None and (nd4j or not others):
        if y is not None:
            raise InvalidTypeError(f"{named[0]} takes one input, but a y was given. Drop y.")
        report = check_builtin(*named, x, axes, nd4j, seed, progress)
        _require_nd4j_ran(report, nd4j)
    else:
        report = Report(enter([op])[0].name, seed)
    if named is None or others:
        ours, *rest = enter([op, *others])
        with trial.quietly():
            given = [] if x is None else [_given([op, *others], x, y, axis) for axis in axes]
            ops.compare(ours, rest, given, report, progress)
    return report


def check_builtin(
    name: str,
    options: Mapping[str, Any],
    x: Any,
    axes: Sequence[Axis],
    nd4j: Sequence[JvmBackend],
    seed: int,
    progress: Progress,
    is_brief: bool = False,
) -> Report:
    """An ND4J version that lacks the op, or the type of x, is left with an empty tally."""
    report = Report(name, seed)
    with trial.quietly():
        if x is None:
            cases = builtin_inputs.generated(name, options, seed, is_brief)
        else:
            x = _backends.choose("reference").adopt(x, "x")
            plain = [_plain_axis(axis, x.ndim) for axis in axes]
            cases = [
                case for axis in plain for case in builtin_inputs.given(name, options, x, axis)
            ]
            for case in cases:
                builtin.call(name, case, "native")  # Bad input is the caller's error, no finding.
        for engine in nd4j:
            # Nor is a JVM that does not start.
            builtin.call("argmax", Case((np.zeros(1),)), engine)
        trial.run(builtin.BuiltinTrial(name, nd4j), cases, report, progress)
    return report


def _require_nd4j_ran(report: Report, nd4j: Sequence[JvmBackend]) -> None:
    """A check in which ND4J took no part must not pass as one against it."""
    if nd4j and not any(report._tallies[builtin.side_name(engine)].inputs for engine in nd4j):
        versions = " or ".join(engine.version for engine in nd4j)
        raise UnsupportedError(
            f"ND4J {versions} cannot run {report._op} on this input, so there is nothing to "
            'compare. Pass against="reference" to check the kernels against the plain loop.'
        )


def _as_builtin(op: Any) -> tuple[str, dict[str, Any]] | None:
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
            flags = [
                flag
                for flag in ("exclusive", "reverse")
                if getattr(op, f"_is_{flag}", None) is True
            ]
            return one.name, dict.fromkeys(flags, True)
    if isinstance(op, str):
        raise InvalidValueError(f"there is no built-in {op!r}. Choose from {', '.join(BUILTINS)}.")
    return None


def _given(everyone: Sequence[Any], x: Any, y: Any, axis: Axis) -> Case:
    for op in everyone:
        _, _, x, y = bind_op(op, x, y, "reference")
    x, y = to_numpy(x), None if y is None else to_numpy(y, "y")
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
