"""Large results, in the memory of those that were freed a moment ago.

The system zeroes every new page, which takes as long as a scan does. So these arrays get an
allocator of ours (NumPy's NEP 49), which keeps a few freed blocks. Unlike views of a pool would,
they own their data, and behave as any other array.
"""

import contextvars
import ctypes
import functools
import os
import threading
from collections.abc import Callable
from ctypes import PYFUNCTYPE, c_char_p, c_void_p, py_object
from typing import Any

import numpy as np

from nd4jops._dtypes import Array, DType
from nd4jops._engine.runtime.kernels import kernel
from nd4jops._engine.runtime.records import POOL_SLOTS, Pool, Words
from nd4jops._slices import Shape

#: Below this, the C library reuses memory well enough.
LEAST_BYTES = 1 << 20
#: The most that is kept, and for how long.
MOST_BYTES, SECONDS = 512 << 20, 1.0

_FUNCTIONS = "malloc", "calloc", "realloc", "free"
KERNELS = [f"runtime.allocator.{name}" for name in (*_FUNCTIONS, "close")]
_CAPSULE_NAME = b"mem_handler"
# Places in NumPy's table of C functions, which its ABI fixes.
_SET_HANDLER, _GET_HANDLER, _DEFAULT_HANDLER = 304, 305, 306
_IS_OPEN = Pool._fields.index("is_open")


class _Handler(ctypes.Structure):
    """NumPy's PyDataMem_Handler."""

    _fields_ = (
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        ("context", c_void_p),
        ("functions", c_void_p * len(_FUNCTIONS)),
    )


def _python_function(name: str, *types: Any) -> Any:
    return PYFUNCTYPE(*types)((name, ctypes.pythonapi))


class _Allocator:
    def __init__(self) -> None:
        pointer_in = _python_function("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
        numpy_api = np._core._multiarray_umath._ARRAY_API  # type: ignore[attr-defined]
        table = ctypes.cast(pointer_in(numpy_api, None), ctypes.POINTER(c_void_p))
        self._set_handler = PYFUNCTYPE(py_object, py_object)(table[_SET_HANDLER])
        self._get_handler = PYFUNCTYPE(py_object)(table[_GET_HANDLER])
        self._default = py_object.from_address(table[_DEFAULT_HANDLER]).value
        usual = _Handler.from_address(pointer_in(self._default, _CAPSULE_NAME))

        pool = Pool(usual.context or 0, *usual.functions, MOST_BYTES)  # type: ignore[call-arg]
        self._pool = Words([*pool, *[0] * POOL_SLOTS])
        self._kernels = list(map(kernel, KERNELS))
        *functions, close = (one.address for one in self._kernels)
        self._close = functools.partial(PYFUNCTYPE(c_void_p, c_void_p)(close), self._pool.address)
        self._handler = _Handler(b"nd4jops", 1, self._pool.address, tuple(functions))
        new_capsule = _python_function("PyCapsule_New", py_object, c_void_p, c_void_p, c_void_p)
        self._name = ctypes.create_string_buffer(_CAPSULE_NAME)
        self._capsule = new_capsule(ctypes.addressof(self._handler), self._name, None)
        # Never freed, since NumPy calls it until the last array is gone.
        _python_function("Py_IncRef", None, py_object)(self)
        if hasattr(os, "register_at_fork"):  # A child has no timer.
            os.register_at_fork(after_in_child=self._close)

    def make(self, allocate: Callable[[Shape, DType], Array], shape: Shape, dtype: DType) -> Array:
        if self._get_handler() is not self._default:  # The user's own, such as for pinned memory.
            return allocate(shape, dtype)
        if not self._pool.values[_IS_OPEN]:
            self._open()
        # The handler is a context variable, so it is set for this one array.
        context = contextvars.Context()
        context.run(self._set_handler, self._capsule)
        return context.run(allocate, shape, dtype)

    def _open(self) -> None:
        timer = threading.Timer(SECONDS, self._close)
        timer.name, timer.daemon = "nd4jops-reuse", True
        self._pool.values[_IS_OPEN] = 1
        try:
            timer.start()
        except RuntimeError:  # Python is exiting, or out of threads.
            self._close()


_allocator = functools.cache(_Allocator)


def reusing(allocate: Callable[[Shape, DType], Array]) -> Callable[[Shape, DType], Array]:
    """It loads no kernel yet, so a module that the compiler imports may call it."""
    return lambda shape, dtype: _allocator().make(allocate, shape, dtype)
