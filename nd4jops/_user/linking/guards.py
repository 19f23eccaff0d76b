"""A quick test that a user's code would link now just as it did before.

Linking an op takes a hundred times as long as running it on a short row. So linking notes each
look-up that it makes, as an expression, and a later call only evaluates those again.

The expressions may use `root`, which is what each call brings: an op, or a scan's function. They
name every other object through `constant`. No guard keeps a function or a class alive, since
either may hold a large array.
"""

import keyword
import weakref
from collections.abc import Callable, Hashable, Sequence
from types import MethodType
from typing import Any

from nd4jops._user.linking.values import form_of, freeze, is_mutable, widen
from nd4jops._user.recent import Recent

_TOKENS: Recent[object] = Recent(1024)
_SOURCE = """
def fields_of(root):
    try:
        if {tests}:
            return [{fields}]
    except Exception:  # Linking reports it, if it matters.
        pass
"""


class Guards:
    #: Once sealed, `fields_of(root)` gives the fields' present values, widened; or None if the code
    #: must be linked again. `token` stands for the linked code, and is quick to compare.
    fields_of: Callable[[Any], list[Any] | None]
    token: object

    def __init__(self) -> None:
        self._names: dict[str, Any] = {"form_of": form_of, "freeze": freeze, "widen": widen}
        self._tests, self._fields = ["True"], 0

    def constant(self, value: Any) -> str:
        name = f"constant{len(self._names)}"
        try:
            self._names[name] = weakref.ref(value)
        except TypeError:
            self._names[name] = value
            return name
        return f"{name}()"

    def require(self, test: str) -> None:
        self._tests.append(test)

    def expect(self, expression: str, value: Any, root: Any = None) -> None:
        """It must go on giving this object, with the contents that it has now."""
        if type(value) is MethodType:  # Each look-up of a method makes a new object.
            owner = "root" if value.__self__ is root else self.constant(value.__self__)
            self.require(f"(method := {expression}).__self__ is {owner}")
            self.require(f"method.__func__ is {self.constant(value.__func__)}")
        elif is_mutable(value):
            self.require(f"freeze(widen({expression})) == {self.constant(freeze(widen(value)))}")
        elif value is None:
            self.require(f"{expression} is None")
        else:  # A constant that has been freed gives None.
            self.require(f"{expression} is {self.constant(value)} is not None")

    def add_field(self, expression: str, value: Any) -> None:
        """Its value may change, since kernels read it at run time, but not its form."""
        field, self._fields = f"field{self._fields}", self._fields + 1
        if type(value) in (float, bool):
            self.require(f"type({field} := {expression}) is {type(value).__name__}")
        elif type(value) is int and abs(value) < 2**63:
            self.require(f"type({field} := {expression}) is int and abs({field}) < 2**63")
        else:
            form = self.constant(form_of(widen(value)))
            self.require(f"form_of({field} := widen({expression})) == {form}")

    def seal(self, code_key: Hashable) -> "Guards":
        fields = ", ".join(f"field{slot}" for slot in range(self._fields))
        exec(_SOURCE.format(tests=" and ".join(self._tests), fields=fields), self._names)
        self.fields_of, self.token = self._names["fields_of"], _TOKENS.get(code_key, object)
        return self


def dotted(expression: str, path: Sequence[str]) -> str:
    """An expression's attributes. Bytecode may have names that source could not spell."""
    for name in path:
        is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
        expression = f"{expression}.{name}" if is_plain else f"getattr({expression}, {name!r})"
    return expression
