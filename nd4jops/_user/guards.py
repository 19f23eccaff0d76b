"""A quick test that a user's code would link now just as it did before.

Linking an op takes a hundred times as long as running it on a short row. So linking notes each
look-up that it makes, and a later call only makes those again.
"""

from collections.abc import Callable, Hashable
from types import MethodType
from typing import Any, TypeAlias

from nd4jops._user.recent import Recent
from nd4jops._user.values import form_of, freeze, is_mutable, widen

#: It takes the *root*, which each call brings: an op, or a scan's function. No guard keeps that.
LookUp: TypeAlias = Callable[[Any], Any]

_TOKENS: Recent[object] = Recent(1024)


class Guards:
    def __init__(self) -> None:
        self._expected: list[tuple[LookUp, Any]] = []
        self._fields: list[tuple[LookUp, Any]] = []
        #: Stands for the linked code, and is quick to hash.
        self.token: Hashable = None
        #: The states of the op that the law check has been offered through these guards.
        self.checked: set[bytes] = set()

    def seal(self, code_key: Hashable) -> "Guards":
        self.token = _TOKENS.get(code_key, object)
        return self

    def expect(self, look_up: LookUp, value: Any, root: Any = None) -> None:
        """The look-up must go on giving this object, with the contents that it has now."""
        if type(value) is MethodType:  # Each look-up of a method makes a new object.
            function, owner = value.__func__, value.__self__
            if owner is root:
                look_up, value = _method_of_root(look_up), function
            else:
                look_up, value = _method_of(look_up, owner), function
        elif is_mutable(value):
            look_up, value = _has_contents(look_up, freeze(widen(value))), True
        self._expected.append((look_up, value))

    def never_hold(self) -> None:
        self._expected.append((id, None))

    def add_field(self, look_up: LookUp, form: Any) -> None:
        """Its value may change, since kernels read it at run time, but not its form."""
        self._fields.append((look_up, form))

    def fields_of(self, root: Any) -> list[Any] | None:
        """The fields' present values, widened; or None if the code must be linked again."""
        try:
            for look_up, value in self._expected:
                if look_up(root) is not value:
                    return None
            fields = []
            for look_up, form in self._fields:
                fields.append(value := widen(look_up(root)))
                if form_of(value) != form:
                    return None
        except Exception:  # Linking reports it, if it matters.
            return None
        return fields


def _method_of_root(look_up: LookUp) -> LookUp:
    return lambda root: (method := look_up(root)).__self__ is root and method.__func__


def _method_of(look_up: LookUp, owner: Any) -> LookUp:
    return lambda root: (method := look_up(root)).__self__ is owner and method.__func__


def _has_contents(look_up: LookUp, frozen: Hashable) -> LookUp:
    return lambda root: freeze(widen(look_up(root))) == frozen
