"""ND4J's ops by name: checked, and run where they can do no harm."""

import difflib
import math
import numbers
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from nd4jops._dtypes import Array, from_nd4j
from nd4jops._errors import (
    InvalidTypeError,
    InvalidValueError,
    JvmCrashError,
    JvmError,
    UnsupportedError,
)
from nd4jops._jvm.bridge import wire
from nd4jops._jvm.bridge.session import Session
from nd4jops._jvm.by_name import op_checks, op_hazards, op_isolation, op_mends
from nd4jops._nd4j import faults

#: With the Java class of each. Ops that update only their first input return it instead.
_WITH_NO_RESULT = {"skipgram": "SkipGramRound", "cbow": "CbowRound"}


def execute(
    session: Session,
    name: str,
    inputs: list[Any],
    iargs: Any,
    targs: Any,
    bargs: Any,
    as_java: bool,
) -> list[Any]:
    _require_known(name, session.op_names)
    if name in _WITH_NO_RESULT:
        raise UnsupportedError(
            f"{name} only updates several of its inputs, and here an op gets copies of those. Make "
            f"ND4J's {_WITH_NO_RESULT[name]} with java_class, on arrays from to_java."
        )
    integers = [int(value) for value in _listed(iargs, "iargs", numbers.Integral, "integers")]
    floats = [float(value) for value in _listed(targs, "targs", numbers.Real, "real numbers")]
    flags = [bool(value) for value in _listed(bargs, "bargs", numbers.Integral, "booleans")]
    if any(not -(2**63) <= value < 2**63 for value in integers):
        raise InvalidValueError(f"iargs is {integers}, but ND4J's integers have 64 bits.")
    arguments = (integers, floats, flags)

    op = op_hazards.of(name, session.version)
    reads_values = op_checks.check_of(op) is not None
    outlines = [outline(session, x, reads_values) for x in inputs]
    op_mends.refuse_junk(op, outlines, integers, flags)
    mend = op_mends.needed(op, session.version, outlines)
    if mend is None or _is_plain_search(session, name, inputs[0], outlines[0]):
        outputs = run_guarded(session, name, inputs, outlines, arguments, as_java)
        is_doubted = outputs and op_mends.may_truncate(op, outlines)
        if is_doubted and outline(session, outputs[0], False).dtype.kind in "iu":
            raise InvalidTypeError(
                f"inputs[0] is {outlines[0].dtype}, and {name} would drop the fractions of the "
                "floats after it. Convert them to one type."
            )
        return outputs
    arrays = [x if isinstance(x, np.ndarray) else session.to_numpy(x) for x in inputs]
    outputs = mend(lambda mended: run_guarded(session, name, mended, mended, arguments), arrays)
    return [session.to_java(x) for x in outputs] if as_java else outputs


def _is_plain_search(session: Session, name: str, x: Any, seen: Array) -> bool:
    """Whether floats in another process have no NaN, told by their sum rather than from a copy."""
    is_remote = not (session.shares_memory or isinstance(x, np.ndarray))
    if not (is_remote and name in ("argmax", "argmin") and seen.size and seen.dtype.char in "fd"):
        return False
    only_nan = faults.of(session.version, name) == (faults.NAN_ORDER,)
    return only_nan and not np.isnan(session.compute("op", "reduce_sum", [x], [], [], [], [])[0])


def run_guarded(
    session: Session, name: str, inputs: list[Any], outlines: list[Array],
    arguments: Sequence[list[Any]], as_java: bool = False,
) -> list[Any]:  # fmt: skip
    """ND4J's own answer, unless the call could end the JVM or read outside an array."""
    op, (integers, floats, flags) = op_hazards.of(name, session.version), arguments
    check = op_checks.check_of(op)
    op_checks.require_same_types(op, outlines)
    if check and inputs and all(x.dtype.kind != "U" for x in outlines):
        check(outlines, integers)
    is_apart = op.is_unsafe(outlines) and not session.is_child
    is_fenced = op.may_stray(outlines)
    how = arguments, as_java, is_fenced
    try:
        if is_apart:
            return op_isolation.run_apart(session, name, inputs, outlines, *how)
        return op_isolation.run_here(session, name, inputs, *how)
    except JvmError as error:
        if type(error) is JvmError and session.is_alive:
            outcome, detail = "failed", str(error)
        elif type(error) is JvmCrashError and is_apart and session.is_alive:
            outcome = "crashed or read outside an array" if is_fenced else "crashed"
            detail = "It ran in a JVM of its own, so nothing else is lost."
        else:
            raise
        given = ", ".join(f"{x.dtype}{list(x.shape)}" for x in outlines)
        raise type(error)(
            f"{name} {outcome} on inputs ({given}) with iargs={integers}, targs={floats} and "
            f"bargs={flags}. Check their number, types, shapes and values. {detail}"
        ) from None


def _require_known(name: object, names: Collection[str]) -> None:
    if not isinstance(name, str) or name not in names:
        spellings = {known.lower(): known for known in names}
        near = [spellings[low] for low in difflib.get_close_matches(str(name).lower(), spellings)]
        hint = f"Did you mean {' or '.join(map(repr, near))}? " if near else ""
        raise InvalidValueError(f"ND4J has no op named {name!r}. {hint}ops() lists them all.")


def outline(session: Session, x: Any, reads_values: bool) -> Array:
    """A Java array's type and shape, with its elements if a check may take them for integers."""
    if isinstance(x, np.ndarray):
        return x
    type_name, shape = session.describe(x)
    dtype = from_nd4j(type_name)
    if dtype is None:
        return np.broadcast_to(np.str_(), shape)
    if reads_values and (dtype.kind in "biu" or math.prod(shape) <= wire.HIGHEST_RANK):
        return session.to_numpy(x)
    return np.broadcast_to(np.zeros((), dtype), shape)


def _listed(values: Any, name: str, kind: type, description: str) -> list[Any]:
    if isinstance(values, np.ndarray) and values.ndim == 1:
        values = values.tolist()
    if isinstance(values, Sequence) and not isinstance(values, str | bytes):
        items = [value.item() if isinstance(value, np.generic) else value for value in values]
        if all(isinstance(item, kind) for item in items):
            return items
    raise InvalidTypeError(f"{name} is {values!r}. Pass a list of {description}.")
