"""The dimensions and the `keepDims` that a constructor for a beta hands to ND4J."""

from dataclasses import astuple, dataclass
from typing import Self, TypeAlias

from tree_sitter import Node

from nd4jops._port.declarations import Method, Variable
from nd4jops._port.javatypes import BOOLEAN, INDARRAY, INT, Type, array_of
from nd4jops._port.source import Refusal
from nd4jops._port.values import Value, tuple_of

#: It has no value if the caller gives it, as an array or as a way to reduce one.
Argument: TypeAlias = tuple[Type, Value | None]

DIMENSIONS = array_of(INT)
NAMES_OF_AN_AXIS = ("dimension", "dim", "axis")
_PLAIN = _DROPPED, _ALL = "False", "()"


class FromBeta4(Refusal):
    """The op seemed to be for an old ND4J, but calls a constructor that came later."""


def is_of_shape(parameter: Variable, constructor: Method) -> bool:
    """Whether it is an array or says how to reduce one. OpClass.java asks the same."""
    return (
        parameter.type == INDARRAY
        or (parameter.type == DIMENSIONS and parameter is constructor.parameters[-1])
        or (parameter.type == BOOLEAN and parameter.name.lower() == "keepdims")
        or (parameter.type == INT and parameter.name in NAMES_OF_AN_AXIS)
    )


def packed(dimensions: list[Argument], invocation: Node | None) -> Argument:
    """The `int[]` that Java makes of the last arguments of a call."""
    values = [value for _, value in dimensions if value]
    if len(values) == len(dimensions):
        return DIMENSIONS, tuple_of(DIMENSIONS, values)
    if values:
        reason = "the constructor adds dimensions to the caller's. Have the caller pass them all"
        raise Refusal(reason, invocation)
    return DIMENSIONS, None


@dataclass(frozen=True)
class Reduction:
    """The Python code of each part, or None for one that is left to the caller."""

    keeps_dims: str | None = _DROPPED
    dimensions: str | None = _ALL

    @classmethod
    def of(cls, arguments: list[Argument], invocation: Node | None) -> Self:
        """What a call of ND4J's own constructor says."""
        flags = (value for type_, value in arguments if type_ == BOOLEAN)
        arrays = [value for type_, value in arguments if type_ == DIMENSIONS]
        spread = packed([each for each in arguments if each[0] == INT], invocation)[1]
        dimensions = arrays[0] if arrays else spread
        keeps_dims = next((value.code if value else None for value in flags), _DROPPED)
        return cls(keeps_dims, dimensions.code if dimensions else None)

    def shared_with(self, other: Self, has_same_settings: bool) -> Self | None:
        """The defaults that serve both constructors, if there are any."""
        parts = []
        for ours, theirs, plain in zip(astuple(self), astuple(other), _PLAIN, strict=True):
            fixed = {ours, theirs} - {None}
            # With other settings, a call may mean the one that takes the part, and pass nothing.
            if not has_same_settings and None in (ours, theirs):
                fixed.add(plain)
            if len(fixed) > 1:
                return None
            parts.append(ours or theirs)
        return type(self)(*parts)

    @property
    def fixed(self) -> str:
        """The arguments that are neither the caller's nor ND4J's defaults."""
        return ", ".join(part for part in astuple(self) if part not in (None, *_PLAIN))

    @property
    def code(self) -> str:
        """What the port passes on, given the `*dimensions` that it takes after x."""
        return f"*legacy.or_fixed(dimensions, {self.fixed})" if self.fixed else "*dimensions"
