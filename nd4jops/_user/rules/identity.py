"""What tells one user's op from another: its classes and its name."""

from nd4jops._user.rules.index_rule import IndexRule, is_shipped


def users_classes(op: IndexRule) -> list[type]:
    return [owner for owner in type(op).__mro__[:-1] if not is_shipped(owner)]


def name_of(op: IndexRule) -> str:
    return str(vars(op).get("__name__", type(op).__name__))
