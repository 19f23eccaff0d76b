"""From whatever a caller passed as an index op to a value that back ends read."""

import functools
from typing import TYPE_CHECKING, Any, NoReturn

from nd4jops._errors import InvalidTypeError
from nd4jops._ops.records import Extremum, HostedOp, Match
from nd4jops._user.linking.overloads import COMBINE, OVERLOADED, declarations, find
from nd4jops._user.rules.identity import name_of, users_classes
from nd4jops._user.rules.index_rule import IndexRule, is_shipped, kernel_of

if TYPE_CHECKING:
    from nd4jops._user.rules.user_rule import UserRule

_RULE_METHODS = frozenset(
    {*OVERLOADED, COMBINE, "zeroDouble", "zeroFloat", "zeroHalf", "zeroComplex", "zeroPair"}
)


def resolve(op: Any, pairwise: bool, is_complex: bool) -> "Extremum | Match | UserRule | HostedOp":
    """The op as a plain value, in the form that suits the inputs."""
    builtin: Extremum | Match | None
    if isinstance(op, IndexRule) and _RULE_METHODS.isdisjoint(op.__dict__):
        if is_shipped(type(op)):
            builtin = kernel_of(op)
        elif rule := _rule_type().recall(op, pairwise, is_complex):
            return rule
        else:
            builtin = builtin_of(op)
    elif isinstance(op, HostedOp):
        return op
    else:
        builtin = op if isinstance(op, Extremum | Match) else builtin_of(require_rule(op))
    if builtin is not None:
        if pairwise:
            _refuse_inputs(builtin.name if builtin is op else type(op).__name__, pairwise)
        return builtin
    if pairwise not in (known := forms(op, is_complex)):
        if known:
            _refuse_inputs(name_of(op), pairwise)
        refuse_missing_update(op, is_complex)
    return _rule_type()(op, pairwise, is_complex)


@functools.cache
def _rule_type() -> "type[UserRule]":
    """It takes some milliseconds to import, which built-in ops should not pay."""
    from nd4jops._user.rules.user_rule import UserRule

    return UserRule


def require_rule(op: Any) -> IndexRule:
    if not isinstance(op, IndexRule):
        is_class = isinstance(op, type) and issubclass(op, IndexRule)
        way_out = (
            f"Pass an instance: {op.__name__}()."
            if is_class
            else "Derive a class from BaseIndexAccumulation, or put @index_op on a function."
        )
        raise InvalidTypeError(f"{op!r} is not an index op. {way_out}")
    if not _RULE_METHODS.isdisjoint(vars(op)):
        raise InvalidTypeError(
            f"this {name_of(op)} has {min(_RULE_METHODS.intersection(vars(op)))} as an attribute "
            "of the instance, hiding the method. Override it in a subclass, or rename it."
        )
    return op


def builtin_of(op: IndexRule) -> Extremum | Match | None:
    """The built-in that an op is, unless a subclass has changed any of its rule."""
    for owner in users_classes(op):
        if any(declarations((owner,), name) for name in _RULE_METHODS.intersection(vars(owner))):
            return None
    return kernel_of(op)


def forms(op: IndexRule, is_complex: bool = False) -> list[bool]:
    """The values of `pairwise` with which an op runs.

    A built-in's pairwise methods only ignore y, so a subclass runs in the forms that it declares.
    """
    own = users_classes(op)
    for family in ("update", "op"):
        if declared := [form for form in (False, True) if find(own, family, form, is_complex)]:
            break
    classes = type(op).__mro__
    if not declared and any(declarations(own, name) for name in ("update", "updatePairwise")):
        return []  # one of the wrong shape, which must not give way to the built-in's
    return [form for form in declared or [False] if find(classes, "update", form, is_complex)]


def refuse_missing_update(op: IndexRule, is_complex: bool) -> NoReturn:
    raise InvalidTypeError(
        f"{name_of(op)} has no update for {'complex' if is_complex else 'real'} numbers. "
        "Define update(self, accum, accumIdx, x, idx), with y before idx if it is pairwise."
    )


def _refuse_inputs(name: str, pairwise: bool) -> NoReturn:
    if pairwise:
        raise InvalidTypeError(
            f"{name} takes one input, but a y was given. Drop y, or write a pairwise op, whose "
            "update takes (accum, accumIdx, x, y, idx)."
        )
    raise InvalidTypeError(f"{name} is pairwise, but no y was given. Pass a y in the shape of x.")
