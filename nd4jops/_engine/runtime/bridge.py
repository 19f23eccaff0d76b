"""Kernels as built-in functions of Python's, with no C compiler.

ctypes takes a microsecond to make a call, and as long again to find two arrays' addresses. That is
most of what NumPy needs for a short row. A built-in function costs a twentieth of it.
"""

import ctypes
import functools
import os
import struct
import sys
import threading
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


def _new_local_key() -> int:
    key: int = ctypes.PYFUNCTYPE(c_void_p)(("PyThread_tss_alloc", ctypes.pythonapi))()
    ctypes.pythonapi["PyThread_tss_create"](c_void_p(key))
    return key


def _note_main_thread() -> None:
    _MAIN_THREAD.values[0] = threading.get_ident()


_MAIN_THREAD = Words([threading.main_thread().ident or 0])
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_main_thread)

if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield

INTERPRETER = Interpreter(
    header=object.__basicsize__,
    tuple_items=tuple.__basicsize__,
    tuple=id(tuple),
    ndarray=id(np.ndarray),
    main_thread=_MAIN_THREAD.address,
    watch_key=_new_local_key(),
    params_key=_new_local_key(),
    pause=ctypes.cast(_yield, c_void_p).value or 0,
    clock=_address(
        "PyTime_MonotonicRaw" if sys.version_info >= (3, 13) else "_PyTime_GetMonotonicClock"
    ),
    this_thread=_address("PyThread_get_thread_ident"),
    get_local=_address("PyThread_tss_get"),
    set_local=_address("PyThread_tss_set"),
    release_gil=_address("PyEval_SaveThread"),
    take_gil=_address("PyEval_RestoreThread"),
    borrow_gil=_address("PyGILState_Ensure"),
    return_gil=_address("PyGILState_Release"),
    check_signals=_address("PyErr_CheckSignals"),
    make_int=_address("PyLong_FromLongLong"),
    make_bytes=_address("PyBytes_FromStringAndSize"),
    get_attributes=_address("pthread_getattr_np") if sys.platform == "linux" else 0,
    get_stack=_address("pthread_attr_getstack") if sys.platform == "linux" else 0,
    free_attributes=_address("pthread_attr_destroy") if sys.platform == "linux" else 0,
)


class _Record(bytes):
    """The function keeps it alive, and it keeps what its words point to."""

    held: object


def builtin(name: str, words: Sequence[int] = (), held: object = None) -> Callable[..., Any]:
    """A kernel of `launcher.py`, with a record of these words after the `Interpreter`."""
    record = _Record(struct.pack(f"{len(INTERPRETER) + len(words)}q", *INTERPRETER, *words))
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
