"""The built-in ops: one record each."""

import math
from dataclasses import dataclass

from nd4jops._ops.records import Bounds, Extremum, Monoid, Step

ARGMAX = Extremum(largest=True)
ARGMIN = Extremum(largest=False)
ARGAMAX = Extremum(largest=True, magnitude=True)
ARGAMIN = Extremum(largest=False, magnitude=True)

# Adding a block of such terms to a finite number cannot overflow: together they are under half
# of the largest float's last place.
SUM_BOUNDS = Bounds(0, 2.0**950)
# The product between any two partial results is then a normal number too.
PRODUCT_BOUNDS = Bounds(2.0**-500, 2.0**500)
# A recurrence with a larger factor magnifies one stray rounding without bound, while its inputs may
# hold the plain loop's h exactly on a fixed point or a cycle.
LARGEST_FACTOR = 1.0

SUM = Monoid(
    name="cumsum",
    identity=0,
    function="add",
    # -0.0 is the true identity of a sum, and keeps the sign of a leading -0.0 as NumPy does.
    steps=(
        Step("f", "add", (-0.0,), family="prefix", neutral=(-0.0,)),
        Step("c", "add_complex", (-0.0, -0.0)),
        Step("i", "add", (0,), is_exact=True, neutral=(0,)),
        Step("m", "add_durations", (0,), is_exact=True, neutral=(0,), skipping="add_known"),
    ),
    bounds=SUM_BOUNDS,
    with_resets=Step("f", "add_in_segments", (-0.0,), inputs=2, family="strips"),
    cumulative="cumulative_sum",
    is_monotone=True,
    classes=("CumSum",),
)
PRODUCT = Monoid(
    name="cumprod",
    identity=1,
    function="multiply",
    steps=(
        Step("f", "multiply", (1,), family="prefix", neutral=(1,)),
        Step("c", "multiply_complex", (1, 0, 0)),
        Step("i", "multiply", (1,), is_exact=True, neutral=(1,)),
    ),
    bounds=PRODUCT_BOUNDS,
    cumulative="cumulative_prod",
    classes=("CumProd",),
)
LOG_SUM_EXP = Monoid(
    name="logcumsumexp",
    identity=-math.inf,
    function="logaddexp",
    steps=(
        Step(
            "f", "log_add_exp", (-math.inf, -math.inf, 0), family="logsumexp", neutral=(-math.inf,)
        ),
    ),
    bounds=None,
)

#: The steps of `linear_recurrence`.
RECURRENCE = (
    Step("f", "recur", (0,), inputs=2, family="strips", neutral=(-0.0, 1)),
    Step("c", "recur_complex", (0, 0), inputs=2),
    Step("i", "recur_exactly", (0, 1), inputs=2, is_exact=True, neutral=(0, 1)),
)


@dataclass(frozen=True)
class Builtin:
    """A built-in, under the name of its public function."""

    name: str
    is_scan: bool
    #: ND4J's classes for it, the oldest name first.
    classes: tuple[str, ...] = ()
    #: The op with its default options, where it needs no argument.
    op: Extremum | Monoid | None = None


_MONOIDS = [value for value in globals().copy().values() if isinstance(value, Monoid)]

BUILTINS = {
    builtin.name: builtin
    for builtin in (
        Builtin("argmax", False, ("IMax", "ArgMax"), ARGMAX),
        Builtin("argmin", False, ("IMin", "ArgMin"), ARGMIN),
        Builtin("argamax", False, ("IAMax", "ArgAmax"), ARGAMAX),
        Builtin("argamin", False, ("IAMin", "ArgAmin"), ARGAMIN),
        Builtin("argminmax", False),
        Builtin("top_k", False),
        Builtin("first_index", False, ("FirstIndex",)),
        Builtin("last_index", False, ("LastIndex",)),
        *(Builtin(monoid.name, True, monoid.classes, monoid) for monoid in _MONOIDS),
        Builtin("cummax", True, (), ARGMAX),
        Builtin("cummin", True, (), ARGMIN),
        Builtin("linear_recurrence", True),
    )
}
