"""What the classes return: NumPy's own values, with Java's readers added.

Each prints and pickles as the plain value, and NumPy's functions and arithmetic give plain values.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from nd4jops._classes.readers import ArrayReaders, NumberReaders


class Index(np.int64, ArrayReaders, NumberReaders):
    __slots__ = ()

    def __repr__(self) -> str:
        return repr(np.int64(self))

    def getInt(self, *index: Any) -> int:
        # Java reads each row's index so, and the general way would take as long as the search.
        is_first = len(index) == 1 and type(index[0]) is int and not index[0]
        if is_first and (value := int(self)) < 2**31:
            return value
        return ArrayReaders.getInt(self, *index)


class Result(np.ndarray[Any, Any], ArrayReaders):
    __slots__ = ()

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if array is self:  # It was the `out`, as in `+=`.
            return self
        return array[()] if return_scalar else np.asarray(array)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        plain = {name: value if name == "out" else _plain(value) for name, value in kwargs.items()}
        return super().__array_function__(func, types, _plain(args), plain)


def _plain(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    return np.asarray(value) if isinstance(value, Result) else value


_WITH_READERS: dict[type, Callable[[Any], Any]] = {
    # Making one takes a tenth of the time of a call on a short row, whose indices recur.
    np.int64: functools.lru_cache(maxsize=1024)(Index),
    np.ndarray: operator.methodcaller("view", Result),
}


def readable(result: Any) -> Any:
    """A NumPy result with the readers. A Dask or device array stays as it is."""
    convert = _WITH_READERS.get(type(result))
    return convert(result) if convert else result
