"""Constructor arguments for an op that was given none."""

from collections.abc import Sequence
from inspect import Parameter
from typing import Any

from nd4jops._backends.jvm import OpClass
from nd4jops._check.drawing.inputs import Dice
from nd4jops._check.ops.executioner import CONDITIONS
from nd4jops._errors import InvalidValueError

_SETS = 4
_WHOLE = range(5), range(-9, 41)
# Eighths are exact in any float type, so ties occur; hundredths are exact in none.
_REAL = [n / 8 for n in range(-24, 41)], [n / 100 for n in range(1, 1000)]
_POOLS: dict[str, Sequence[Sequence[Any]]] = {
    **dict.fromkeys(("double", "float", "number"), _REAL),
    **dict.fromkeys(("long", "int", "integer", "short", "byte"), _WHOLE),
    **dict.fromkeys(("boolean", "bool"), ((False, True),)),
    "condition": [CONDITIONS],
}


def draw_arguments(
    parameters: Sequence[Parameter], java: OpClass | None, seed: int
) -> list[tuple[Any, ...]]:
    """Distinct sets for a Python constructor, which also suit its Java twin if it has one."""
    required = sum(parameter.default is parameter.empty for parameter in parameters)
    if java is None:
        # With no Java to say otherwise, the op is meant to run on its defaults.
        return _draw([_type_name(parameter) for parameter in parameters[:required]], seed)
    signatures = [[one.type for one in each] for each in java.constructors]
    fitting = [each for each in signatures if required <= len(each) <= len(parameters)]
    if not fitting:
        raise InvalidValueError(
            f"the port's constructor takes {len(parameters)} arguments, and no constructor of "
            f"{java.name} takes as many. Give the port the Java's, by keyword and in order."
        )
    drawn = _draw(fitting[0], seed)
    # The shorter constructors too, where the two sides' defaults meet.
    shorter = [drawn[0][: len(each)] for each in fitting if each == fitting[0][: len(each)]]
    return list(dict.fromkeys([*drawn, *shorter]))


def _type_name(parameter: Parameter) -> str:
    annotation = float if parameter.annotation is parameter.empty else parameter.annotation
    return str(getattr(annotation, "__name__", annotation))


def _draw(types: Sequence[str], seed: int) -> list[tuple[Any, ...]]:
    names = [name.rpartition(".")[2].lower() for name in types]
    if not set(names) <= _POOLS.keys():
        raise InvalidValueError(
            f"cannot draw arguments of the types {', '.join(types)}. Pass --arg VALUE for each."
        )
    dice, pools = Dice(seed, "arguments"), [_POOLS[name] for name in names]
    drawn = [tuple(dice.choice(dice.choice(each)) for each in pools) for _ in range(3 * _SETS)]
    return list(dict.fromkeys(drawn))[:_SETS]
