"""The operands and the result type of linear_recurrence."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Backend, Recurrence, to_numpy
from nd4jops._dtypes import KIND_RANKS, DType
from nd4jops._errors import InvalidTypeError
from nd4jops._functions import gaps, labels, outputs
from nd4jops._functions.arguments import Axis, broadcast, checked_flags, flag, normalise_axes
from nd4jops._functions.prepared import Prepared, run
from nd4jops._inputs import Gapped
from nd4jops._slices import Split, kept_shape

_NUMBERS = frozenset({bool, int, float, complex})
_RECURRENCE = SimpleNamespace(key="linear_recurrence")
_NAMES = "x", "a", "initial", "where", "resets", "out"


def recur(
    a: Any, x: Any, axis: Axis, initial: Any, reverse: bool, backend: Any, split: Split,
    where: Any = None, resets: Any = None, out: Any = None,
) -> Any:  # fmt: skip
    """`linear_recurrence` with any split."""
    (a, a_is), (initial, initial_is) = _operand(a, "a"), _operand(initial, "initial")
    options = a_is, initial_is, axis, reverse, split
    if type(x) is type(a) is np.ndarray and out is None:
        inputs = x, a, initial, where, resets, None
        return run(_prepare, _RECURRENCE, backend, _NAMES, inputs, options)
    where = labels.lined_up(where, x)
    given = {"x": gaps.unwrap(x, "x"), "a": gaps.unwrap(a, "a")}
    where, x, a = gaps.leave_out(backend, where, given)
    arrays = [x, a, initial, where, resets, None]
    if out is not None:
        arrays = outputs.on_host(backend, dict(zip(_NAMES, arrays, strict=True)))
        target = outputs.target(out, "out", isinstance(given["x"], Gapped))
        outputs.require_writable(target, "out")
        arrays = [*(outputs.apart(array, target) for array in arrays[:-1]), target]
    result = run(_prepare, _RECURRENCE, backend, _NAMES, tuple(arrays), options)
    return gaps.masked_like(result, *given.values(), out=out)


def _operand(given: Any, name: str) -> tuple[Any, str | None]:
    """A Python number becomes an array, with a note of what it was, which affects the type."""
    if type(given) in _NUMBERS:
        return np.array(given), "negative" if given.real < 0 else "number"
    return to_numpy(given, name) if given is None else given, None


def _prepare(
    engine: Backend, _: Any, x: Any, a: Any, initial: Any, where: Any, resets: Any, out: Any,
    a_is: str | None, initial_is: str | None, axis: Axis, reverse: bool, split: Split,
) -> Prepared:  # fmt: skip
    dtype, shape = engine.dtype_of(x), tuple(x.shape)
    _dtypes.require_numeric(dtype)
    for operand, given_as in ((a, a_is), (initial, initial_is)):
        # An unsigned result could not hold a negative number, which must therefore widen it.
        is_weak = given_as == "number" or (given_as == "negative" and dtype.kind != "u")
        dtype = _promote(dtype, engine.dtype_of(operand), is_weak)
    axes, is_flattened = normalise_axes(axis, len(shape)), axis is None and len(shape) != 1
    request = Recurrence(
        a=broadcast(engine, a, shape, "a"),
        x=x,
        initial=broadcast(engine, initial, kept_shape(shape, axes), "initial"),
        where=checked_flags(engine, where, shape, "where"),
        resets=checked_flags(engine, resets, shape, "resets"),
        axes=axes,
        dtype=_dtypes.widened(dtype),
        reverse=flag(reverse, "reverse"),
        split=split,
    )
    if out is not None:
        outputs.require_fit(out, "out", (math.prod(shape),) if is_flattened else shape)
        _dtypes.require_numeric(out.dtype, "out")
        if KIND_RANKS[_dtypes.kind(out.dtype)] < KIND_RANKS[_dtypes.kind(request.dtype)]:
            raise InvalidTypeError(
                f"out is {out.dtype}, which cannot hold results of type {request.dtype}. Pass a "
                "type of that kind."
            )
        request.dtype, request.out = _dtypes.native(out.dtype), out.reshape(shape, copy=False)
    call = engine.prepare(request)
    if not is_flattened:
        return call, request
    flat = engine.reshaper(x, (-1,))

    def flattened(*inputs: Any) -> Any:
        out = None if inputs[-1] is None else inputs[-1].reshape(shape, copy=False)
        return flat(call(*inputs[:-1], out))

    return flattened, request


def _promote(dtype: DType, other: DType, other_is_python_number: bool) -> DType:
    """NumPy's promotion, where a Python number sets the kind but not the width, with bfloat16."""
    if other_is_python_number:
        if KIND_RANKS[other.kind] <= KIND_RANKS[_dtypes.kind(dtype)]:
            return dtype
        other = np.dtype(np.complex64) if _dtypes.kind(dtype) == "f" else other
    if dtype == other:
        return dtype
    pair = (np.dtype(np.float32) if _dtypes.is_bfloat16(one) else one for one in (dtype, other))
    return np.result_type(*pair)
