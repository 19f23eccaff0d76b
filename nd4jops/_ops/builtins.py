"""The built-in ops, in one table."""

import math
from dataclasses import dataclass

from nd4jops._ops.records import Extremum, Monoid

ARGMAX = Extremum(largest=True)
ARGMIN = Extremum(largest=False)
ARGAMAX = Extremum(largest=True, magnitude=True)
ARGAMIN = Extremum(largest=False, magnitude=True)

SUM = Monoid("cumsum", 0)
PRODUCT = Monoid("cumprod", 1)
LOG_SUM_EXP = Monoid("logcumsumexp", -math.inf, needs_real_floats=True)


@dataclass(frozen=True)
class Builtin:
    """A built-in, under the name of its public function."""

    name: str
    is_scan: bool
    #: ND4J's classes for it, the oldest name first.
    classes: tuple[str, ...] = ()
    #: The op with its default options, where it needs no argument.
    op: Extremum | Monoid | None = None


BUILTINS = {
    builtin.name: builtin
    for builtin in (
        Builtin("argmax", False, ("IMax", "ArgMax"), ARGMAX),
        Builtin("argmin", False, ("IMin", "ArgMin"), ARGMIN),
        Builtin("argamax", False, ("IAMax", "ArgAmax"), ARGAMAX),
        Builtin("argamin", False, ("IAMin", "ArgAmin"), ARGAMIN),
        Builtin("argminmax", False),
        Builtin("first_index", False, ("FirstIndex",)),
        Builtin("last_index", False, ("LastIndex",)),
        Builtin("cumsum", True, ("CumSum",), SUM),
        Builtin("cumprod", True, ("CumProd",), PRODUCT),
        Builtin("logcumsumexp", True, (), LOG_SUM_EXP),
        Builtin("cummax", True, (), ARGMAX),
        Builtin("cummin", True, (), ARGMIN),
        Builtin("linear_recurrence", True),
    )
}
