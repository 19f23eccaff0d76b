"""Small caches. They take no lock, which a fork could leave held.

Threads that miss together each make the value, and all then use the first.
"""

import contextlib
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

_Value = TypeVar("_Value")


class Recent(Generic[_Value]):
    """Keeps the latest values, which may be made from more than their keys."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, _Value] = {}
        #: `find(key)` gives the value, or None.
        self.find = self._values.get

    def get(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        value = self._values.get(key)
        if value is None:
            value = self._values.setdefault(key, make())
            self._trim()
        return value

    def put(self, key: Hashable, value: _Value) -> _Value:
        self._values[key] = value
        self._trim()
        return value

    def _trim(self) -> None:
        if len(self._values) > self._size:
            with contextlib.suppress(KeyError, RuntimeError):  # another thread got there first
                del self._values[next(iter(self._values))]


class once(Generic[_Value]):
    """`functools.cached_property`, which in Python 3.11 holds one lock for all instances."""

    def __init__(self, make: Callable[[Any], _Value]) -> None:
        self._make, self.__doc__ = make, make.__doc__

    def __get__(self, instance: Any, owner: type) -> _Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value: _Value = vars(instance).setdefault(self._make.__name__, self._make(instance))
        return value

    if TYPE_CHECKING:  # At run time, that would hide the value in the instance.

        def __set__(self, instance: Any, value: _Value) -> None: ...
