"""The one route from a public function to a back end.

A function checks its arguments and picks its kernels in `prepare`, which gives a `Call`. On a short
row that takes far longer than the work. So a call is remembered, under all that `prepare` could
see, and the next call with the same options and layouts goes straight to it.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from nd4jops import _backends
from nd4jops._backends.base import Call
from nd4jops._slices import Split

#: `prepare(engine, op, *inputs, *options)`, where the engine has adopted the inputs.
Prepare: TypeAlias = Callable[..., Call]

# An option of one of these types means the same whenever it compares equal.
_EXACT = frozenset({type(None), bool, int, str, type, Split})


def run(
    prepare: Prepare,
    op: Any,
    backend: Any,
    names: tuple[str, ...],
    inputs: tuple[Any, ...],
    *options: Any,
) -> Any:
    """Answer a call. `names` are those of the inputs, any of which may be None."""
    if backend is None or type(backend) is str:
        layouts: list[Any] = []
        for array in inputs:
            if type(array) is np.ndarray:
                layouts += array.dtype, array.shape, array.strides
            elif array is None:
                layouts.append(None)
            else:
                break
        else:
            try:
                memory = _memory(prepare, op.key, backend, *layouts, *options)
            except TypeError:  # An option is a list or an array.
                memory = _Memory()
            if memory.call and (not memory.spelling or memory.spelling == repr(options)):
                return memory.call(op, *inputs)
            return _run_afresh(prepare, op, backend, names, inputs, options, memory)
    return _run_afresh(prepare, op, backend, names, inputs, options, None)


def _run_afresh(
    prepare: Prepare,
    op: Any,
    backend: Any,
    names: tuple[str, ...],
    inputs: tuple[Any, ...],
    options: tuple[Any, ...],
    memory: "_Memory | None",
) -> Any:
    engine = _backends.choose(backend, *inputs)
    # Only the first input has to be there.
    adopted = [engine.adopt(inputs[0], names[0])]
    for data, name in zip(inputs[1:], names[1:], strict=True):
        adopted.append(None if data is None else engine.adopt(data, name))
    if engine.has_reusable_calls and memory is None:  # They are NumPy's arrays now.
        return run(prepare, op, engine.name, names, tuple(adopted), *options)
    call = prepare(engine, op, *adopted, *options)
    if engine.has_reusable_calls and memory:
        memory.keep(call, options)
    return call(op, *adopted)


class _Memory:
    __slots__ = ("call", "spelling")

    def __init__(self) -> None:
        self.call: Call | None = None
        self.spelling = ""

    def keep(self, call: Call, options: tuple[Any, ...]) -> None:
        if _EXACT.issuperset(map(type, options)):
            self.call = call
        elif _is_immutable(options) and not self.call:
            # (1,) equals (True,), and 0.0 equals -0.0, but they are not spelled alike.
            self.spelling, self.call = repr(options), call


def _is_immutable(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_immutable, value))
    return type(value) in _EXACT or isinstance(value, float | complex | np.generic | np.dtype)


@functools.lru_cache(maxsize=1024, typed=True)
def _memory(*key: Any) -> _Memory:
    return _Memory()
