"""The operands and the result type of linear_recurrence."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.base import Backend, Recurrence, to_numpy
from nd4jops._dtypes import KIND_RANKS, DType
from nd4jops._errors import InvalidTypeError
from nd4jops._functions import exactness, outputs
from nd4jops._functions.arguments import Axis, broadcast, checked_flags, flag, normalise_axes
from nd4jops._functions.entry import Invocation, run
from nd4jops._functions.prepared import Form, Prepared
from nd4jops._inputs.adopted import Input, rounded_beside_nulls
from nd4jops._slices import Split, kept_shape

_NUMBERS = frozenset({bool, int, float, complex})
_RECURRENCE = SimpleNamespace(key="linear_recurrence")


def recur(
    a: Any, x: Any, axis: Axis, initial: Any, reverse: bool, backend: Any, split: Split,
    where: Any = None, resets: Any = None, out: Any = None,
) -> Any:  # fmt: skip
    """`linear_recurrence` with any split."""
    (a, a_is), (initial, initial_is) = _operand(a, "a"), _operand(initial, "initial")
    options = a_is, initial_is, axis, reverse, split
    return run(_FORM, _RECURRENCE, backend, (x, a, initial, where, resets, out), options)


def _operand(given: Any, name: str) -> tuple[Any, str | None]:
    """A Python number becomes an array, with a note of what it was, which affects the type."""
    if type(given) in _NUMBERS:
        return np.array(given), "negative" if given.real < 0 else "number"
    return to_numpy(given, name) if given is None else given, None


def _prepare(
    backend: Backend, _: Any, x: Any, a: Any, initial: Any, where: Any, resets: Any, out: Any,
    a_is: str | None, initial_is: str | None, axis: Axis, reverse: bool, split: Split,
) -> Prepared:  # fmt: skip
    dtype, shape = backend.dtype_of(x), tuple(x.shape)
    _dtypes.require_numeric(dtype)
    for operand, given_as in ((a, a_is), (initial, initial_is)):
        # An unsigned result could not hold a negative number, which must therefore widen it.
        is_weak = given_as == "number" or (given_as == "negative" and dtype.kind != "u")
        dtype = _promote(dtype, backend.dtype_of(operand), is_weak)
    axes, is_flattened = normalise_axes(axis, len(shape)), axis is None and len(shape) != 1
    request = Recurrence(
        a=broadcast(backend, a, shape, "a"),
        x=x,
        initial=broadcast(backend, initial, kept_shape(shape, axes), "initial"),
        where=checked_flags(backend, where, shape, "where"),
        resets=checked_flags(backend, resets, shape, "resets"),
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
    call = backend.prepare(request)
    if out is not None:
        options = a_is, initial_is, axis, reverse, split

        def again(op: Any, arrays: tuple[Any, ...]) -> Any:
            return run(_FORM, op, backend, arrays, options, True)

        return outputs.writing(call, 1, shape, again), request
    if not is_flattened:
        return call, request
    flat = backend.reshaper(x, (-1,))
    return lambda *inputs: flat(call(*inputs)), request


def _among_nulls(call: Invocation, x: Input) -> Any:
    """Integers that a null makes floats must give the results that they would have given."""
    result = call.replacing(x=x.filled("x")).run()
    terms = x.values, call["a"], call["initial"]
    if call["out"] is None and all(term.dtype.kind in "biu" for term in terms):
        exact = call.replacing(x=np.where(x.present, x.values, x.values.dtype.type(0)))
        if not exactness.is_kept(result, exact.run):
            raise rounded_beside_nulls("x")
    return result


_FORM = Form(
    ("x", "a", "initial", "where", "resets", "out"),
    ("a_is", "initial_is", "axis", "reverse", "split"),
    _prepare,
    outputs=1,
    among_nulls=_among_nulls,
)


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
