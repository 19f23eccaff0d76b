"""What tells one user's op from another: its classes and its name."""

from nd4jops._user.rules.index_rule import IndexRule


def users_classes(op: IndexRule) -> list[type]:
    return [owner for owner in type(op).__mro__[:-1] if "_is_shipped" not in owner.__dict__]


def name_of(op: IndexRule) -> str:
    return str(vars(op).get("__name__", type(op).__name__))
