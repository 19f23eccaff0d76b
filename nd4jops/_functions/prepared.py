"""Prepared calls.

A function checks its arguments and picks its kernels in `prepare`, which gives a `Call`. On a short
row that takes far longer than the work. So a call is remembered, under all that `prepare` could
see, and the next call with the same options and layouts goes straight to it.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from nd4jops import _backends
from nd4jops._backends.base import Backend, Call, Request
from nd4jops._slices import Split
from nd4jops._user.recent import Recent

#: A call, and the request that it answers. If that `is_of_one_row`, the call must serve any length.
Prepared: TypeAlias = tuple[Call, Request]

_IMMUTABLE = type(None), int, float, complex, str, type, np.number, np.bool_, np.dtype, Split
# `prepare` refuses dates and durations in these, unless its op takes them.
_MAY_HOLD_TIMES = "x", "out", "out[0]"


def admit(backend: Backend, data: Any, name: str) -> Any:
    return backend.adopt(data, name, name in _MAY_HOLD_TIMES)


@dataclass(frozen=True, eq=False)
class Form:
    """What the calls of some functions have in common."""

    inputs: tuple[str, ...]
    options: tuple[str, ...]
    #: `prepare(backend, op, *inputs, *options)`, where the inputs are the back end's own arrays.
    prepare: Callable[..., Prepared]
    is_scan: bool = True
    #: If not, it gives only indices.
    has_values: bool = True
    #: Whether it gives an index for every element.
    is_running: bool = False
    #: How many of the last inputs are arrays to write the results to.
    outputs: int = 0
    #: `among_nulls(invocation, x)` answers for an x that has nulls. Without it, they become NaN.
    among_nulls: Callable[..., Any] | None = None
    #: `in_pieces(invocation, table)` answers where columns and chunks lie, or else gives None.
    in_pieces: Callable[..., Any] | None = None
    #: `on_lists(invocation, inputs, keepdims)` answers for a column of lists, with axis=1.
    on_lists: Callable[..., Any] | None = None
    #: Whether a tensor in CPU memory may come as a NumPy array.
    borrows: bool = True
    admit: Callable[[Backend, Any, str], Any] = admit

    @functools.cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.inputs + self.options)}

    @functools.cached_property
    def masks_results(self) -> bool:
        return self.is_scan and "where" in self.inputs


# Each entry also holds the objects whose addresses are in its description, so none is used again.
_CALLS: Recent[tuple[Call, object]] = Recent(1024)
find = _CALLS.find


def describe(*arguments: Any) -> bytes:
    """Replaced by a kernel once there is a call to remember, so that other back ends load none."""
    return b""


def run_afresh(
    form: Form, op: Any, named: Any, inputs: tuple[Any, ...], options: tuple[Any, ...]
) -> Any:
    """Prepare a call on bare arrays, remember it if it can be used again, and run it."""
    global describe
    backend = _backends.choose(named, *inputs)
    if form.outputs and inputs[-1] is not None and not backend.on_host:
        backend.refuse("a scan with out=", "Use the array that it returns.")
    arrays: list[Any] = []
    for data, name in zip(inputs, form.inputs, strict=True):
        arrays.append(form.admit(backend, data, name) if data is not None or not arrays else None)
    if (describer := backend.describer()) is None:
        return form.prepare(backend, op, *arrays, *options)[0](op, *arrays)

    describe, shape = describer, arrays[0].shape
    description = describe(form, op.key, named, tuple(arrays), options)
    known = find(description) or find((description, shape))
    if known is None:
        call, request = form.prepare(backend, op, *arrays, *options)
        dtypes = [array.dtype for array in arrays if array is not None]
        known = call, (form, op.key, named, dtypes, options)
        if description and _is_immutable(options):
            # A description leaves out the exact length of a row.
            is_enough = len(shape) != 1 or request.is_of_one_row
            _CALLS.put(description if is_enough else (description, shape), known)
    return known[0](op, *arrays)


def _is_immutable(value: Any) -> bool:
    return all(map(_is_immutable, value)) if type(value) is tuple else isinstance(value, _IMMUTABLE)
