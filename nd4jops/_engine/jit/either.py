"""A variable that is an integer on one path and a float on another.

Numba would make it a float, and so round a sum that Python keeps exact. Here that float carries a
flag for whether Python has an integer, and arithmetic fails where the two would part.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import lower_cast, models, register_model

from nd4jops._engine.jit import integers
from nd4jops._engine.vectors.memory import intrinsic


class _Either(integers.Flagged):
    def unify(self, context: Any, other: Any) -> Any:
        return marked(context.unify_pairs(self.base, integers.settled(other)), self, other)


EITHER = _Either(types.float64, "python.int_or_float")


@register_model(_Either)
class _EitherModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Either) -> None:
        super().__init__(manager, kind, [("value", kind.base), ("is_whole", types.boolean)])


def may_be_whole(kind: Any) -> bool:
    return kind == EITHER or isinstance(integers.settled(kind), integers.WHOLE)


def marked(common: Any, *kinds: Any) -> Any:
    """`common` is Numba's type for a variable that takes values of these kinds."""
    kinds = tuple(kind.type if isinstance(kind, types.Optional) else kind for kind in kinds)
    if isinstance(common, types.Optional):
        return types.Optional(marked(common.type, *kinds))
    if isinstance(common, types.BaseTuple):
        rows = [kind for kind in kinds if isinstance(kind, types.BaseTuple)]
        return integers.retyped(common, list(map(marked, common, *rows)))
    if common != types.float64 or not any(map(may_be_whole, kinds)):
        return common
    # Numba makes a float even of a uint64 and a 0.
    others = {integers.settled(kind) for kind in kinds if not _is_natural_literal(kind)}
    return integers.Residue(types.uint64) if others == {types.uint64} else EITHER


def _is_natural_literal(kind: Any) -> bool:
    return isinstance(kind, types.IntegerLiteral) and kind.literal_value >= 0


def _to_number(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return context.cast(builder, builder.extract_value(value, 0), source.base, target)


def _from_number(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    number = context.cast(builder, value, source, target.base)
    return cgutils.make_anonymous_struct(builder, [number, cgutils.bool_t(may_be_whole(source))])


for _target in types.Number, types.Boolean:
    lower_cast(_Either, _target)(_to_number)
for _source in types.Float, *integers.SOURCES:
    lower_cast(_source, _Either)(_from_number)


@intrinsic
def split(typing: Any, kind: Any) -> Any:
    """Any real number as a float, and whether Python has an integer there."""
    pair = types.Tuple((types.float64, types.boolean))
    return pair(kind), lambda context, builder, _, args: context.cast(builder, *args, kind, EITHER)


@intrinsic
def join(typing: Any, value: Any, is_whole: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.make_anonymous_struct(builder, args)

    return EITHER(types.float64, types.boolean), generate
