"""Arrays that touch an unreadable page, so that a kernel which strays by one byte dies.

Kernels work on raw addresses, which Numba's own bounds checks cannot see.
"""

import ctypes
import itertools
import math
import mmap
import types

import numpy as np

_PAGE = mmap.PAGESIZE
_at_the_end = itertools.cycle([True, True, False, True, False])


def empty(shape, dtype):
    size = math.prod(np.atleast_1d(shape)) * np.dtype(dtype).itemsize
    room = -(-size // _PAGE) * _PAGE
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * _PAGE), np.uint8)
    for page in (memory[:_PAGE], memory[-_PAGE:]):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(page.ctypes.data), _PAGE, 0) == 0
    start = _PAGE + (room - size) * next(_at_the_end)
    return memory[start : start + size].view(dtype).reshape(shape)


def _full(shape, value, dtype):
    array = empty(shape, dtype)
    array[...] = value
    return array


def guard_the_native_back_end():
    """Give its results and scratch memory guard pages too, for the rest of this process."""
    from nd4jops._engine.runtime import work as executor
    from nd4jops._engine.scan import builtins as scans
    from nd4jops._engine.search import run as search

    makers = {
        "empty": empty,
        "full": _full,
        "empty_like": lambda x, dtype: empty(x.shape, dtype),
    }
    scans.np = search.np = executor.np = types.SimpleNamespace(**vars(np) | makers)
