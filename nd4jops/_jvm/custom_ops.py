"""ND4J's ops by name, with checks on the arguments that are known to crash it or to give junk."""

import difflib
import math
import numbers
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from nd4jops._dtypes import Array, from_nd4j
from nd4jops._errors import InvalidTypeError, InvalidValueError, JvmError, axis_out_of_bounds
from nd4jops._jvm import wire
from nd4jops._jvm.session import Session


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
    integers = [int(value) for value in _listed(iargs, "iargs", numbers.Integral, "integers")]
    floats = [float(value) for value in _listed(targs, "targs", numbers.Real, "real numbers")]
    flags = [bool(value) for value in _listed(bargs, "bargs", numbers.Integral, "booleans")]
    if any(not -(2**63) <= value < 2**63 for value in integers):
        raise InvalidValueError(f"iargs is {integers}, but ND4J's integers have 64 bits.")
    if name in _GUARDS and inputs:
        _GUARDS[name]([_for_guard(session, x) for x in inputs], integers)
    try:
        return session.compute("op", name, inputs, integers, floats, flags, as_java=as_java)
    except JvmError as error:
        if type(error) is not JvmError or not session.is_alive:
            raise
        given = [
            f"{x.dtype}{list(x.shape)}" if isinstance(x, np.ndarray) else "Java" for x in inputs
        ]
        raise JvmError(
            f"{name} failed on inputs ({', '.join(given)}) with iargs={integers}, targs={floats} "
            f"and bargs={flags}. Check their number, types and shapes. {error}"
        ) from None


def _require_known(name: object, names: Collection[str]) -> None:
    if not isinstance(name, str) or name not in names:
        spellings = {known.lower(): known for known in names}
        near = [spellings[low] for low in difflib.get_close_matches(str(name).lower(), spellings)]
        hint = f"Did you mean {' or '.join(map(repr, near))}? " if near else ""
        raise InvalidValueError(f"ND4J has no op named {name!r}. {hint}ops() lists them all.")


def _for_guard(session: Session, x: Any) -> Array:
    """Guards read axes, indices and integers. Of a Java array of other data, the shape will do."""
    if isinstance(x, np.ndarray):
        return x
    type_name, shape = session.describe(x)
    dtype = from_nd4j(type_name)
    if dtype is not None and (dtype.kind in "biu" or math.prod(shape) <= wire.HIGHEST_RANK):
        return session.to_numpy(x)
    return np.broadcast_to(0.0, shape)


def _listed(values: Any, name: str, kind: type, description: str) -> list[Any]:
    if isinstance(values, np.ndarray) and values.ndim == 1:
        values = values.tolist()
    if isinstance(values, Sequence) and not isinstance(values, str | bytes):
        items = [value.item() if isinstance(value, np.generic) else value for value in values]
        if all(isinstance(item, kind) for item in items):
            return items
    raise InvalidTypeError(f"{name} is {values!r}. Pass a list of {description}.")


def _require_axes(axes: Sequence[int], rank: int) -> list[int]:
    for axis in axes:
        if not -rank <= axis < rank:
            raise axis_out_of_bounds(axis, rank)
    positive = [axis % rank for axis in axes]
    if len(set(positive)) < len(positive):
        raise InvalidValueError(f"the axes {list(axes)} repeat one. List each once.")
    return positive


def _axes(inputs: list[Any], iargs: list[int]) -> list[int]:
    """Ops take their axes as a second input, or else as integer arguments. [] is every axis."""
    axes = [int(axis) for axis in inputs[1].flat] if len(inputs) > 1 else iargs
    return [] if axes == [wire.LARGEST_INT] else _require_axes(axes, inputs[0].ndim)


def _check_index_reduction(inputs: list[Any], iargs: list[int]) -> None:
    shape = inputs[0].shape
    if 0 in [shape[axis] for axis in _axes(inputs, iargs) or range(len(shape))]:
        raise InvalidValueError("an empty slice has no extreme element. Leave it out.")


def _check_gather(inputs: list[Any], iargs: list[int]) -> None:
    axes = [int(inputs[2].flat[0])] if len(inputs) > 2 and inputs[2].size else iargs[:1] or [0]
    extent = inputs[0].shape[_require_axes(axes, inputs[0].ndim)[0]]
    indices = inputs[1] if len(inputs) > 1 else np.array(iargs[1:])
    if indices.size and not (indices.min() >= 0 and indices.max() < extent):
        raise InvalidValueError(
            f"the indices run from {indices.min()} to {indices.max()}, and ND4J would read outside "
            f"the array. Pass indices from 0 to {extent - 1}."
        )


def _check_divisor(position: int) -> Callable[[list[Any], list[int]], None]:
    def check(inputs: list[Any], iargs: list[int]) -> None:
        if len(inputs) != 2 or not all(x.dtype.kind in "biu" for x in inputs):
            return
        dividend, divisor = inputs[1 - position], inputs[position]
        overflows = dividend.dtype.kind == "i" and dividend.itemsize >= 4 and (divisor == -1).any()
        if not divisor.all() or (overflows and (dividend == np.iinfo(dividend.dtype).min).any()):
            raise InvalidValueError(
                "integer division by zero, or of the most negative integer by -1, crashes ND4J. "
                "Remove those elements, or pass floats."
            )

    return check


_GUARDS: dict[str, Callable[[list[Any], list[int]], object]] = {
    **dict.fromkeys(("argmax", "argmin", "argamax", "argamin"), _check_index_reduction),
    **dict.fromkeys(("cumsum", "cumprod"), lambda inputs, iargs: _axes(inputs, iargs[2:])),
    **dict.fromkeys(
        ("divide", "floordiv", "floormod", "mod", "realdiv", "truncatediv"), _check_divisor(1)
    ),
    **dict.fromkeys(("reversedivide", "reversemod"), _check_divisor(0)),
    "gather": _check_gather,
    "permute": _axes,
}
