"""Java's constructors as one `__init__`.

The constructor with the most arguments gives the body, and the others give the defaults.
"""

import ast
import re
from dataclasses import dataclass, replace

from tree_sitter import Node

from nd4jops._ops.conditions import DEFAULT_EPS
from nd4jops._port import conditions
from nd4jops._port.blocks import Block, Line, code_of, flat, render
from nd4jops._port.construction import Construction, attributes_read, delegates
from nd4jops._port.declarations import (
    Method,
)
from nd4jops._port.javatypes import (
    CONDITION,
    FLOAT,
    INDARRAY,
    Type,
)
from nd4jops._port.reduction import (
    Reduction,
)
from nd4jops._port.searches import ExtraArgs
from nd4jops._port.source import (
    Refusal,
)
from nd4jops._port.symbols import Symbols
from nd4jops._port.values import Value, build, convert, literal, named

# Each is written out whole to be compared with the fullest.
_MOST_COMPARED = 32


@dataclass(frozen=True)
class Keyword:
    """A keyword argument of `__init__`."""

    name: str
    type: Type
    default: Value | None = None

    @property
    def code(self) -> str:
        annotation = f"{self.type.annotation} | str" if self.type.is_enum else self.type.annotation
        default = f" = {_without_calls(self.default).code}" if self.default else ""
        return f"{self.name}: {annotation}{default}"


@dataclass(frozen=True)
class Initializer:
    origin: Method
    keywords: list[Keyword]
    body: Block
    calls: dict[Method, Node]
    reduction: Reduction

    def without(self, unread: set[str]) -> "Initializer":
        """Without its stores to some attributes, unless it reads them itself."""
        unread = unread.difference(*map(attributes_read, code_of(self.body)))
        body = [
            each for each in self.body if not (isinstance(each, Line) and each.target in unread)
        ]
        return replace(self, body=body)

    def statements(self, template: str | None) -> tuple[Block, bool]:
        """Its body, and whether that tells a search what to test.

        If it does, `template` takes the place of that, with the condition and the tolerance in it.
        """
        told = [each for each in flat(self.body, True) if isinstance(each, ExtraArgs)]
        is_certain = told and template and any(each is told[-1] for each in self.body)
        search = told[-1].search(_stores(self.body)) if is_certain else None
        arguments = [each.code for each in search or () if each.known != DEFAULT_EPS]
        line = Line(str(template).format(", ".join(arguments)))
        body = [line if search and each is told[-1] else each for each in self.body]
        return [each for each in body if not isinstance(each, ExtraArgs)], search is not None


def fold_constructors(symbols: Symbols) -> Initializer:
    own = symbols.op.constructors[0]
    own = [each for each in own if "private" not in each.modifiers] or own
    if not own:
        reason = "every constructor takes a SameDiff. Add one that takes an INDArray"
        raise Refusal(reason, symbols.op.classes[0])
    settings = Construction(symbols).settings
    fullest = max(own, key=lambda c: (len(settings(c)), INDARRAY in c.types, not delegates(c)))
    main = Construction(symbols)
    keywords = [Keyword(main.claim(one, fullest), one.type) for one in settings(fullest)]
    body = main.build(fullest, [_received(keyword, symbols) for keyword in keywords])
    others = sorted((c for c in own if c is not fullest), key=lambda c: -len(settings(c)))
    reduction, unported = main.reduction, []
    for number, other in enumerate(others):
        merged = number < _MOST_COMPARED and _absorb(symbols, fullest, keywords, reduction, other)
        if merged:
            reduction = merged
        else:
            unported.append(other)
    for other in unported:
        _leave_out(symbols, fullest, keywords, other)
    return Initializer(fullest, keywords, body, main.calls, reduction)


def _leave_out(symbols: Symbols, fullest: Method, keywords: list[Keyword], other: Method) -> None:
    """A call written for `other` must then be an error, and not run `fullest` in its place."""
    reason = f"it is not known to be {fullest.signature} with default values"
    # Python has no overloads for the kinds of number.
    settings = map(Construction(symbols).settings, (fullest, other))
    wanted, given = ([(s.name, s.type.is_number or s.type) for s in each] for each in settings)
    needed = {each for each, keyword in zip(wanted, keywords, strict=True) if not keyword.default}
    if needed <= set(given) <= set(wanted):
        raise Refusal(
            f"the constructor {other.signature} would be called in the same way as another, but "
            f"{reason}. Remove one of the two, or give one a further argument",
            other.node or symbols.op.classes[0],
        )
    symbols.note(other.node, f"the constructor {other.signature} is not ported, since {reason}")


def _received(keyword: Keyword, symbols: Symbols) -> Value:
    """A keyword's value, as Java would hold it."""
    value, type_ = named(keyword.name, keyword.type), keyword.type
    if type_ == CONDITION:
        return conditions.as_in_java(value, symbols)
    if type_.is_enum:
        return build(f"{type_}[{keyword.name}] if isinstance(a, str) else a", type_, value)
    if type_.name == "array":
        element = type_.elements[0]
        cast = "jm.float32" if element == FLOAT else element.annotation
        return build(f"tuple(map({cast}, a))", type_, value)
    return build("jm.float32(a)", type_, value) if type_ == FLOAT else value


def _absorb(
    symbols: Symbols, fullest: Method, keywords: list[Keyword], reduction: Reduction, other: Method
) -> Reduction | None:
    """Give `keywords` and `reduction` the defaults that `other` implies, if that reproduces it."""
    trial = Construction(symbols)
    wanted, given = trial.settings(fullest), trial.settings(other)
    types = {setting.name: setting.type for setting in wanted}
    if all(each.name in types and each.type.widens_to(types[each.name]) for each in given):
        places = [list(types).index(setting.name) for setting in given]
    elif [setting.type for setting in given] == [s.type for s in wanted[: len(given)]]:
        places = list(range(len(given)))
    else:
        return None
    inputs = [named(keyword.name, keyword.type) for keyword in keywords]
    arguments = [named(keywords[p].name, each.type) for p, each in zip(places, given, strict=True)]
    try:
        effects = trial.build(other, arguments)
    except Refusal:
        return None
    full = Construction(symbols)
    stored_in = {
        value.code: target for target, value in _stores(full.build(fullest, inputs)).items()
    }
    # A constructor with no settings that leaves fields at zero is there for frameworks.
    stores = {t: v for t, v in _stores(effects).items() if given or not trial.is_zero(v)}
    for place, argument in zip(places, arguments, strict=True):
        inputs[place] = convert(argument, keywords[place].type)
    defaults = {}
    for place, keyword in enumerate(keywords):
        if place not in places:
            passed = trial.passed.get((fullest, wanted[place].name))
            value = keyword.default or passed or stores.get(stored_in.get(keyword.name, ""))
            if value is None or value.known is None:
                return reduction if not given and value is None else None
            defaults[place] = inputs[place] = convert(value, keyword.type)
    again = Construction(symbols)
    if _summary(again.build(fullest, inputs)) != _summary(effects):
        is_idle = not given and not stores and len(_stores(effects)) == len(code_of(effects))
        return reduction if is_idle else None
    # With the defaults in place of the keywords, the two may be seen to fix the same.
    is_same = trial.reduction == again.reduction and reduction == full.reduction
    if INDARRAY in other.types and not is_same:
        if not (merged := reduction.shared_with(trial.reduction, len(given) == len(wanted))):
            return None
        reduction = merged
    for place, value in defaults.items():
        keywords[place] = replace(keywords[place], default=value)
    return reduction


def _without_calls(value: Value) -> Value:
    """A default as it can be written in a signature. `__init__` rounds a float itself."""
    if isinstance(value.node, ast.Call) and value.code.startswith("jm.float32("):
        value = replace(value, node=value.node.args[0])
    if value.type == CONDITION:
        return named(re.sub(r"\b(inf|nan)\b", r"math.\1", repr(value.known)), CONDITION)
    has_call = any(isinstance(node, ast.Call) for node in ast.walk(value.node))
    return literal(value.known, value.type) if has_call else value


def _stores(block: Block) -> dict[str, Value]:
    lines = (each for each in block if isinstance(each, Line))
    return {line.target: line.value for line in lines if line.target and line.value}


def _summary(block: Block) -> tuple[dict[str, str], list[str]]:
    """What a constructor does, apart from the order of its assignments."""
    stores = _stores(block)
    rest = [s for s in code_of(block) if not (isinstance(s, Line) and s.target)]
    return (
        {
            t: value.code if value.known is None else repr(value.known)
            for t, value in stores.items()
        },
        [code for code in render(rest, "") if not code.lstrip().startswith("#")],
    )
