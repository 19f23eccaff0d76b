"""From the arguments of `crosscheck` to the kind of check that they ask for."""

import itertools
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from nd4jops._check.functions import Request, check_function
from nd4jops._check.functions.recording import names_a_recording
from nd4jops._check.trial.report import Report
from nd4jops._errors import InvalidTypeError, InvalidValueError, names_errors
from nd4jops._functions.arguments import Axis, integer
from nd4jops._ops.records import HostedOp
from nd4jops._user.rules.index_rule import IndexRule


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
    from nd4jops._check import of_ops  # It loads every back end, and a replay needs none.

    if _is_function(op) and of_ops.as_builtin(op) is None:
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
        inputs = of_ops.inputs_like(_arguments(like), seed)
    report = of_ops.check(op, inputs, [axis], targets, seed)
    if x is not None:
        of_ops.excuse_nothing(report)
    return report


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
