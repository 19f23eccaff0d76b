"""A thread's floating-point mode, which says how it rounds and whether it flushes subnormals."""

import contextlib
import ctypes
import os
from collections.abc import Iterator

# Python itself links the C library's maths.
_C = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)
_Mode = ctypes.c_uint64 * 8  # Room for any platform's fenv_t.


def current() -> object:
    mode = _Mode()
    _C.fegetenv(mode)
    return mode


def adopt(mode: object) -> None:
    _C.fesetenv(mode)


@contextlib.contextmanager
def borrowed(mode: object) -> Iterator[None]:
    own = current()
    adopt(mode)
    try:
        yield
    finally:
        adopt(own)
