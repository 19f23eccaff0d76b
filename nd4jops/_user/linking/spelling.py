"""A key of linked code as text that means the same in every process, for the kernel cache."""

import enum
import sys
from types import CodeType
from typing import Any

import numpy as np

from nd4jops._user.linking.values import Identity

# What their functions compile to depends only on the versions of Python, NumPy and Numba.
_LIBRARIES = "builtins", "math", "cmath", "operator", "numpy", "numpy.linalg"
# All that a function does; but not where it stands, so that moving it compiles nothing.
_OF_CODE = (
    *("co_code", "co_consts", "co_names", "co_varnames", "co_cellvars", "co_freevars", "co_flags"),
    *("co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_exceptiontable"),
)
_PLAIN = type(None), type(...), slice, int, float, complex, str, bytes, np.dtype, np.generic


def spell(key: Any) -> str:
    """It raises LookupError for an object whose meaning another process could not check."""
    if isinstance(key, Identity):
        key = key.value
    if isinstance(key, tuple | frozenset):
        items = [spell(item) for item in key]
        return (
            f"{type(key).__name__}({', '.join(items if isinstance(key, tuple) else sorted(items))})"
        )
    if isinstance(key, enum.Enum):
        return spell(("member", type(key).__module__, type(key).__qualname__, key.name, key.value))
    if isinstance(key, _PLAIN):
        return repr(key)
    if isinstance(key, CodeType):
        return spell(tuple(getattr(key, name) for name in _OF_CODE))
    name = getattr(key, "__name__", "")
    for library in _LIBRARIES:
        if vars(sys.modules.get(library, sys)).get(name) is key:
            return f"{library}.{name}"
    if isinstance(key, type) and issubclass(key, BaseException):
        return "an exception"  # Kernels report only that one was raised.
    if isinstance(key, type) and issubclass(key, tuple) and hasattr(key, "_field_defaults"):
        named: Any = key
        return spell((name, named._fields, named.__new__.__defaults__))
    raise LookupError(key)
