"""A small cache whose values are made from more than their keys."""

import contextlib
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

_Value = TypeVar("_Value")


class Recent(Generic[_Value]):
    """Keeps the latest values that were made.

    It takes no lock, which a fork could leave held: threads that miss together each make the value.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, _Value] = {}

    def get(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        value = self._values.get(key)
        if value is None:
            value = self._values.setdefault(key, make())
            if len(self._values) > self._size:
                with contextlib.suppress(KeyError, RuntimeError):  # another thread got there first
                    del self._values[next(iter(self._values))]
        return value
