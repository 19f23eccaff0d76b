"""What tells one user's op from another: its classes, its name, and its earlier linking."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from nd4jops._user.index_rule import IndexRule
from nd4jops._user.recent import Recent

if TYPE_CHECKING:
    from nd4jops._user.user_rule import UserRule

#: For each kind of op that has been linked: a function that gives another such op's rule without
#: linking it, or None if anything has changed.
LINKED: "Recent[Callable[[IndexRule], UserRule | None]]" = Recent(256)


def kind_of(op: Any, pairwise: bool, is_complex: bool) -> tuple[type, int, bool, bool]:
    """Ops made by `index_op` share two classes, and differ in their function."""
    return type(op), id(op.__dict__.get("__wrapped__")), pairwise, is_complex


def users_classes(op: IndexRule) -> list[type]:
    return [owner for owner in type(op).__mro__[:-1] if "_is_shipped" not in owner.__dict__]


def name_of(op: IndexRule) -> str:
    return str(vars(op).get("__name__", type(op).__name__))
