"""Kernels as built-in functions of Python's, with no C compiler.

ctypes takes a microsecond to make a call, and as long again to find two arrays' addresses. That is
most of what NumPy needs for a short row. A built-in function costs a twentieth of it.
"""

import ctypes
import functools
import struct
from collections.abc import Callable, Sequence
from ctypes import c_void_p, py_object
from typing import Any

import numpy as np

from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.records import Interpreter, Words

#: How far into a `bytes` its contents lie. This alone of Python's layout is compiled in, and so it
#: is part of these kernels' names. The rest is in `Interpreter`.
RECORD_OFFSET = bytes.__basicsize__ - 1

_FAST_CALL = 0x80  # METH_FASTCALL
_NAME = b"nd4jops_kernel"

_make_function = ctypes.PYFUNCTYPE(py_object, c_void_p, py_object, c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


def _address(name: str) -> int:
    return ctypes.cast(ctypes.pythonapi[name], c_void_p).value or 0


_INTERPRETER = Interpreter(
    header=object.__basicsize__,
    tuple_items=tuple.__basicsize__,
    tuple=id(tuple),
    ndarray=id(np.ndarray),
    release_gil=_address("PyEval_SaveThread"),
    take_gil=_address("PyEval_RestoreThread"),
    make_int=_address("PyLong_FromLongLong"),
    make_bytes=_address("PyBytes_FromStringAndSize"),
)


class _Record(bytes):
    """The function keeps it alive, and it keeps what its words point to."""

    held: object


def builtin(name: str, words: Sequence[int] = (), held: object = None) -> Callable[..., Any]:
    """A kernel of `launcher.py`, with a record of these words after the `Interpreter`."""
    record = _Record(struct.pack(f"{len(_INTERPRETER) + len(words)}q", *_INTERPRETER, *words))
    record.held = held
    function: Callable[..., Any] = _make_function(_definition(name).address, record, None)
    return function


@functools.cache
def _definition(name: str) -> Words:
    """A PyMethodDef. It is never freed, since Python may read it for as long as it runs."""
    code = kernel(f"runtime.launcher.{name}", RECORD_OFFSET).address
    definition = Words([id(_NAME) + RECORD_OFFSET, code, _FAST_CALL, 0])
    ctypes.pythonapi["Py_IncRef"](py_object(definition))
    return definition
