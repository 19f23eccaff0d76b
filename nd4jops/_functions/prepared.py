"""The one route from a public function to a back end.

A function checks its arguments and picks its kernels in `prepare`, which gives a `Call`. On a short
row that takes far longer than the work. So a call is remembered, under all that `prepare` could
see, and the next call with the same options and layouts goes straight to it.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from nd4jops import _backends
from nd4jops._backends.base import Call, Request
from nd4jops._functions.gaps import FLAGS, as_flags
from nd4jops._slices import Split
from nd4jops._user.recent import Recent

#: A call, and the request that it answers. If that `is_of_one_row`, the call must serve any length.
Prepared: TypeAlias = tuple[Call, Request]
#: `prepare(engine, op, *inputs, *options)`, where the engine has adopted the inputs.
Prepare: TypeAlias = Callable[..., Prepared]

_IMMUTABLE = type(None), int, float, complex, str, type, np.number, np.bool_, np.dtype, Split
# `prepare` refuses dates and durations in these, unless its op takes them.
_MAY_HOLD_TIMES = "x", "out", "out[0]"

# Each entry also holds the objects whose addresses are in its description, so none is used again.
_CALLS: Recent[tuple[Call, object]] = Recent(1024)
_find = _CALLS.find


def _describe(*arguments: Any) -> bytes:
    """Replaced by a kernel once there is a call to remember, so that other back ends load none."""
    return b""


def run(
    prepare: Prepare,
    op: Any,
    backend: Any,
    names: tuple[str, ...],
    inputs: tuple[Any, ...],
    options: tuple[Any, ...],
) -> Any:
    """Answer a call. `names` are those of the inputs, of which all but the first may be None."""
    known = _find(_describe(prepare, op.key, backend, inputs, options))
    if known is None:
        return _run_afresh(prepare, op, backend, names, inputs, options)
    return known[0](op, *inputs)


def reduce(
    prepare: Prepare, op: Any, backend: Any, x: Any, y: Any, where: Any, options: tuple[Any, ...],
    afresh: Callable[..., Any],
) -> Any:  # fmt: skip
    """`run` for a reduction, which leaves a call that is not remembered to `afresh`.

    Python makes a call with no `*` in a third of the time.
    """
    known = _find(_describe(prepare, op.key, backend, (x, y, where), options))
    if known is None:
        return afresh(prepare, op, backend, x, y, where, options)
    return known[0](op, x, y, where)


def _run_afresh(
    prepare: Prepare,
    op: Any,
    backend: Any,
    names: tuple[str, ...],
    inputs: tuple[Any, ...],
    options: tuple[Any, ...],
) -> Any:
    global _describe
    engine = _backends.choose(backend, *inputs)
    adopted: list[Any] = []
    for data, name in zip(inputs, names, strict=True):
        if data is not None or not adopted:
            data = as_flags(data, name) if name in FLAGS else data
            data = engine.adopt(data, name, name in _MAY_HOLD_TIMES)
        adopted.append(data)
    describe = engine.describer()
    if describe is None:
        return prepare(engine, op, *adopted, *options)[0](op, *adopted)

    # Lists and the like are arrays by now, and so may be known after all.
    _describe, shape = describe, adopted[0].shape
    description = describe(prepare, op.key, backend, tuple(adopted), options)
    known = _find(description) or _find((description, shape))
    if known is None:
        call, request = prepare(engine, op, *adopted, *options)
        dtypes = [array.dtype for array in adopted if array is not None]
        known = call, (prepare, op.key, backend, dtypes, options)
        if description and _is_immutable(options):
            # A description leaves out the exact length of a row.
            is_enough = len(shape) != 1 or request.is_of_one_row
            _CALLS.put(description if is_enough else (description, shape), known)
    return known[0](op, *adopted)


def _is_immutable(value: Any) -> bool:
    return all(map(_is_immutable, value)) if type(value) is tuple else isinstance(value, _IMMUTABLE)
