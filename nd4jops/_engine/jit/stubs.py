"""The functions that templates call, made from a user's frozen rule.

An index op has "update", "challenge", "op" and "merge". A scan has "combine". A `combineSubResults`
is a stub of its own, "merge", so that it compiles only if a slice is split. All else is in "main".
"""

import math
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nd4jops._engine.jit.code import SCALARS, Code, Entry
from nd4jops._engine.jit.combine import combiner
from nd4jops._engine.jit.isolation import Export, Stub, make_stub
from nd4jops._engine.jit.unroll import unroll
from nd4jops._engine.runtime.compiler import using_numba
from nd4jops._engine.vectors.memory import WORD
from nd4jops._user.linking.values import form_of
from nd4jops._user.rules.scan_rule import ScanRule
from nd4jops._user.rules.user_rule import INDEX_LIMIT, UserRule

_NEITHER = -2


def build(rule: UserRule | ScanRule, name: str) -> Stub:
    with using_numba():
        if isinstance(rule, ScanRule):
            return make_stub({"combine": combiner(rule)}, rule.program.has_handlers)
        return make_stub(_index_exports(rule, name), rule.program.has_handlers)


def slots_to_pin(rule: UserRule | ScanRule) -> list[int]:
    """The captured arrays and tuples, if the function unrolls only with those as constants."""
    if isinstance(rule, UserRule) or unroll(rule.frozen()) is not None:
        return []
    slots = [k for k in rule.program.outer_slots if not isinstance(form_of(rule.fields[k]), str)]
    return slots if slots and unroll(rule.frozen(pin=slots)) is not None else []


def _index_exports(rule: UserRule, name: str) -> dict[str, Export]:
    program, update, op, combine = rule.linked
    code = Code(rule.name, program)
    value, index = SCALARS[rule.value_dtype.kind], types.int64
    element = [SCALARS["c" if rule.is_complex else "f"]] * (1 + rule.pairwise)
    # Both sub-results, and then the right one's winning element.
    merged = [value, index, value, index, *element]
    if name == "merge" and combine is not None:
        merge = code.compile(combine, (types.none, *merged[:4]))
        return {"merge": (merged, index, lambda c, b, *given: _choice(merge, c, b, *given[:4]))}

    valued = code.compile(op, (types.none, *element))
    kinds = types.Number if value == types.complex128 else types.Float | types.Integer
    if not isinstance(valued.returns, kinds | types.Boolean):
        raise rule.wrong_value(str(valued.returns))
    arguments, kept = [value, index, *element, index], types.Tuple((types.boolean, value))
    choose = code.compile(update, (types.none, *arguments))

    def keep(context: Any, builder: Any, *given: Any) -> Any:
        is_ok, result = valued.call(context, builder, [context.get_dummy_value(), *given])
        nan = context.cast(builder, ir.DoubleType()(math.nan), types.float64, value)
        result = builder.select(is_ok, context.cast(builder, result, valued.returns, value), nan)
        return context.make_tuple(builder, kept, [is_ok, result])

    def choose_at(context: Any, builder: Any, *given: Any) -> Any:
        # With their ranges known, arithmetic on indices needs no test of sign or of overflow.
        for index, least in (given[1], -1), (given[-1], 0):
            builder.assume(builder.icmp_signed(">=", index, WORD(least)))
            builder.assume(builder.icmp_signed("<", index, WORD(INDEX_LIMIT)))
        return _choice(choose, context, builder, *given)

    def challenge(context: Any, builder: Any, *given: Any) -> Any:
        """Whether `update` takes the element, and whether it keeps a winner that lies before it.

        With that fact, LLVM reduces both to the op's own test, and no index is compared.
        """
        winner, here = given[1], given[-1]
        builder.assume(builder.icmp_signed(">=", winner, WORD(0)))
        builder.assume(builder.icmp_signed("!=", winner, here))
        chosen = choose_at(context, builder, *given)
        answers = [builder.icmp_signed("==", chosen, one) for one in (here, winner)]
        return context.make_tuple(builder, both, answers)

    both = types.UniTuple(types.boolean, 2)
    return {
        "challenge": (arguments, both, challenge),
        "update": (arguments, index, choose_at),
        "op": (element, kept, keep),
        "merge": (merged, index, lambda c, b, *a: _choice(choose, c, b, *a[:2], *a[4:], a[3])),
    }


def _choice(entry: Entry, context: Any, builder: Any, *arguments: Any) -> Any:
    """The index that a method returns; `_NEITHER` if it raises or returns no integer."""
    is_ok, result = entry.call(context, builder, [context.get_dummy_value(), *arguments])
    kind = entry.returns
    if not isinstance(kind, types.Integer | types.Float | types.Boolean):
        return WORD(_NEITHER)
    index = context.cast(builder, result, kind, types.int64)
    if isinstance(kind, types.Float):
        size = context.cast(builder, result, kind, types.float64)
        for test, bound in ((">=", -1.0), ("<", 2.0**63)):
            is_inside = builder.fcmp_ordered(test, size, ir.DoubleType()(bound))
            is_ok = builder.select(is_ok, is_inside, cgutils.false_bit)
        whole = context.cast(builder, index, types.int64, types.float64)
        is_ok = builder.select(is_ok, builder.fcmp_ordered("==", whole, size), is_ok)
    return builder.select(is_ok, index, WORD(_NEITHER))
