"""From the arguments of `crosscheck` to the kind of check that they ask for."""

import itertools
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from nd4jops import _backends
from nd4jops._backends.base import to_numpy
from nd4jops._backends.jvm import JvmBackend
from nd4jops._check.builtins import builtin_inputs, judging as builtin
from nd4jops._check.builtins.builtin_inputs import Breadth
from nd4jops._check.drawing import likeness
from nd4jops._check.functions import Request, check_function
from nd4jops._check.functions.recording import names_a_recording
from nd4jops._check.ops import judging as ops
from nd4jops._check.ops.entrants import enter
from nd4jops._check.trial import loop
from nd4jops._check.trial.cases import AS_GIVEN, Case
from nd4jops._check.trial.loop import Progress
from nd4jops._check.trial.report import Report
from nd4jops._errors import InvalidTypeError, InvalidValueError, UnsupportedError, names_errors
from nd4jops._functions.arguments import Axis, bind_op, integer, normalise_axes, require_same_shape
from nd4jops._ops.builtins import BUILTINS
from nd4jops._ops.records import HostedOp, Match
from nd4jops._user.rules.index_rule import IndexRule
from nd4jops._user.rules.resolve import builtin_of

#: x, and y or None.
Input = tuple[Any, Any]


@names_errors
def crosscheck(
    op: Any,
    x: Any = None,
    y: Any = None,
    *,
    axis: Axis = None,
    against: Any = "jvm",
    seed: int = 0,
    like: Any = None,
    cases: Iterable[Any] | None = None,
    record: str | os.PathLike[str] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> Report:
    """Compare an op with ND4J or another op, or a function with a Java method, model or function.

    Each mismatch is shrunk to a minimal input. Print the report to see it, with each side's
    answer and a test to paste.

    >>> import nd4jops
    >>> report = crosscheck(nd4jops.argamin, [-3.0, 1.0])
    >>> report.ok, [fault.name for fault in report.known_faults]
    (False, ['argamin-sign'])
    >>> report = crosscheck(lambda x: x > 2, like=[0.0, 5.0], against=lambda x: x >= 2)
    >>> report.mismatches[0].x
    array([2.])

    Args:
        op: A built-in (its function, its name or an instance of its class), your own index op,
            a Java op from `load_op`, or any function that returns arrays, numbers or text.
        x: The input, with `y` for a pairwise op. A tuple is a function's several arguments. With
            neither `x` nor `like`, hard inputs are generated for an op.
        axis: The axis of an op's `x` or `like`. Hard inputs try every axis.
        against: For an op, a back end or another op; "reference" needs no JVM. For a function, a
            Java method from `function`, a `Model`, another function, or the path of a
            recording, which needs no input. A list is several.
        seed: The same seed generates the same inputs.
        like: In place of `x`, a sample. Inputs are generated with its type, its trailing shape and
            each column's range.
        cases: In place of `x`, a function's calls, each a tuple of arguments or a single one. They
            may be anything that both sides take, such as paths, text or frames.
        record: An .npz in which to keep the inputs and the answers of a function's `against`. If
            it exists it is added to, once `against` has given its answers again.
        rtol: How far a function's results may differ, as a share of the larger. The default
            follows the narrowest float type, and integers must be equal.
        atol: How much further they may differ. The default follows the results' scale.

    Returns:
        A report. `ok` is false if `mismatches` has any; `known_faults` has those that a known
        fault of ND4J explains. On your own `x`, those are mismatches too.
    """
    seed, targets = integer(seed, "seed"), _listed(against)
    if any(one is ... for one in (op, x, *targets)):
        raise InvalidTypeError("got `...`, which a report's test leaves for you. Fill it in.")
    if like is not None and (x is not None or y is not None):
        raise InvalidValueError("x is the input, and like a sample to generate from. Pass one.")
    if cases is not None:
        _require_calls(cases, x is not None or like is not None)
    if x is None and (y is not None or (axis is not None and like is None)):
        raise InvalidValueError("y and axis describe x, which is missing. Pass x, or neither.")
    if any(_is_function(one) or names_a_recording(one) for one in targets):
        _require_functions([op, *itertools.filterfalse(names_a_recording, targets)], axis)
        data = x if like is None else like
        given = None if data is None else _arguments(data) + (() if y is None else (y,))
        request = Request(given, like is not None, cases, seed, tolerances(rtol, atol), record)
        return check_function(op, targets, request)
    if _is_function(op) and _as_builtin(op) is None:
        raise InvalidTypeError(
            f"{op!r} is not an index op. To check a function, pass as against= a Java method from "
            "nd4j.function, a model, another function or a recording's .npz. For an op, put "
            "@index_op on it."
        )
    if rtol is not None or atol is not None:
        raise InvalidValueError(
            "rtol and atol are for functions: ops have fixed bounds. Drop them."
        )
    if cases is not None or record is not None:
        raise InvalidValueError(
            "cases and record are for functions. Wrap each op in one, as in "
            "lambda x: nd4jops.index_reduce(op, x).index."
        )
    inputs = [] if x is None else [(x, y)]
    if like is not None:
        inputs = inputs_like(_arguments(like), seed)
    report = check(op, inputs, [axis], targets, seed)
    if x is not None:
        excuse_nothing(report)
    return report


def excuse_nothing(report: Report) -> None:
    """On the user's own data, a known fault is a wrong answer like any other."""
    report.mismatches += report.known_faults


def _listed(against: Any) -> list[Any]:
    targets = list(against) if isinstance(against, list | tuple) else [against]
    if not targets:
        raise InvalidValueError('against is empty. Pass "jvm", "reference" or another op.')
    return targets


def _arguments(x: Any) -> tuple[Any, ...]:
    return x if isinstance(x, tuple) else (x,)


def _is_function(one: Any) -> bool:
    is_op_class = isinstance(one, type) and issubclass(one, IndexRule)
    return callable(one) and not is_op_class and not isinstance(one, IndexRule | HostedOp)


def _require_calls(cases: Any, has_other_input: bool) -> None:
    if has_other_input:
        raise InvalidValueError("x, like and cases each give the inputs. Pass one.")
    is_one = isinstance(cases, str | bytes | Mapping) or hasattr(cases, "columns")
    if is_one or not isinstance(cases, Iterable):
        raise InvalidTypeError(
            f"cases is one {type(cases).__name__}. Pass a list of calls, as in cases=[a, b]."
        )


def _require_functions(sides: Sequence[Any], axis: Axis) -> None:
    for one in sides:
        if not _is_function(one):
            raise InvalidTypeError(
                f"{one!r} is no function of arrays, and so cannot be compared with one. Wrap an op "
                "or a back end, as in lambda x: nd4jops.index_reduce(op, x).index."
            )
    if axis is not None:
        raise InvalidValueError("axis is for ops. Bind a function's own with functools.partial.")


def tolerances(rtol: Any, atol: Any) -> dict[str, float]:
    given = {name: one for name, one in (("rtol", rtol), ("atol", atol)) if one is not None}
    for name, one in given.items():
        if not (isinstance(one, numbers.Real) and 0 <= float(one) < np.inf):
            raise InvalidValueError(f"{name} is {one!r}. Pass a finite number from 0 up.")
    return {name: float(one) for name, one in given.items()}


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
    named = _as_builtin(op)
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
