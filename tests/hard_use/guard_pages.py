"""Arrays that touch an unreadable page, so that a kernel which strays by one byte dies.

Kernels work on raw addresses, which Numba's own bounds checks cannot see. This is an allocator for
NumPy, so it guards every array that a call makes, results and scratch memory included.
"""

import atexit
import contextlib
import ctypes
import itertools
import mmap
from ctypes import CFUNCTYPE, PYFUNCTYPE, c_char_p, c_size_t, c_void_p, py_object

import numpy as np

_PAGE, _libc = mmap.PAGESIZE, ctypes.CDLL(None)
_at_the_end = itertools.cycle([True, True, False, True, False])
_mappings = {}


def _allocate(context, size):
    room = -(-size // _PAGE) * _PAGE
    mapping = mmap.mmap(-1, room + 2 * _PAGE)
    base = ctypes.addressof(ctypes.c_char.from_buffer(mapping))
    for page in (base, base + _PAGE + room):
        assert _libc.mprotect(c_void_p(page), _PAGE, 0) == 0
    address = base + _PAGE + (room - size) * next(_at_the_end)
    _mappings[address] = mapping, size
    return address


def _reallocate(context, old, size):
    new = _allocate(context, size)
    if old:
        ctypes.memmove(new, old, min(size, _mappings[old][1]))
        _free(context, old, 0)
    return new


def _free(context, address, size):
    if address:
        _mappings.pop(address)[0].close()


_CALLBACKS = [
    CFUNCTYPE(c_void_p, c_void_p, c_size_t)(_allocate),
    CFUNCTYPE(c_void_p, c_void_p, c_size_t, c_size_t)(lambda c, n, size: _allocate(c, n * size)),
    CFUNCTYPE(c_void_p, c_void_p, c_void_p, c_size_t)(_reallocate),
    CFUNCTYPE(None, c_void_p, c_void_p, c_size_t)(_free),
]


class _Handler(ctypes.Structure):
    """NumPy's PyDataMem_Handler."""

    _fields_ = [
        ("name", ctypes.c_char * 127),
        ("version", ctypes.c_uint8),
        ("context", c_void_p),
        ("functions", c_void_p * 4),
    ]


_libc.malloc.restype = c_void_p
_handler = _Handler.from_address(_libc.malloc(ctypes.sizeof(_Handler)))  # It must outlive Python.
_handler.name, _handler.version = b"guard pages", 1
_handler.functions[:] = [ctypes.cast(callback, c_void_p) for callback in _CALLBACKS]
# Arrays that are freed as Python exits must not call back into it.
atexit.register(_handler.functions.__setitem__, 3, ctypes.cast(_libc.getpid, c_void_p))

_CAPSULE_NAME, _SET_HANDLER = b"mem_handler", 304
_new_capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_open_capsule = PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_numpy_api = _open_capsule(np._core._multiarray_umath._ARRAY_API, None)
_set_handler = PYFUNCTYPE(py_object, py_object)(
    c_void_p.from_address(_numpy_api + 8 * _SET_HANDLER).value
)
_capsule = _new_capsule(ctypes.addressof(_handler), _CAPSULE_NAME, None)


@contextlib.contextmanager
def guarding():
    usual = _set_handler(_capsule)
    try:
        yield
    finally:
        _set_handler(usual)
