"""A user's index op in one form, as a value that back ends read."""

import contextlib
import numbers
import struct
from collections.abc import Callable, Hashable
from types import MethodType
from typing import Any, NamedTuple

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import DType
from nd4jops._errors import InvalidTypeError, InvalidValueError, Nd4jOpsError
from nd4jops._user.linking.guards import Guards
from nd4jops._user.linking.overloads import ARGUMENTS, COMBINE, DISPATCHED, declarations, select
from nd4jops._user.linking.program import Program
from nd4jops._user.linking.values import numbers_in, to_bytes
from nd4jops._user.plain.interpret import interpret
from nd4jops._user.plain.patience import Patience
from nd4jops._user.recent import Recent, once
from nd4jops._user.rules.identity import name_of, users_classes
from nd4jops._user.rules.index_rule import IndexRule, bindings_of, detached

#: No loop gets this far: it would take weeks.
INDEX_LIMIT = 2**52
_START = struct.Struct("<dq")
# For each kind of op that has been linked: its guards, and the type of its values.
_LINKED: Recent[tuple[Guards, DType]] = Recent(256)


class Linked(NamedTuple):
    program: Program
    #: The numbers of units.
    update: int
    op: int
    #: Only a `combineSubResults` that the user declared.
    combine: int | None


class Methods(NamedTuple):
    """The op's methods as plain Python with IEEE arithmetic."""

    update: Callable[..., Any]
    op: Callable[..., Any]
    combine: Callable[..., Any] | None


class UserRule:
    """An op in one form. It is linked only if the guards of an earlier linking do not hold."""

    def __init__(self, op: IndexRule, pairwise: bool, is_complex: bool) -> None:
        self._op, self.pairwise, self.is_complex = op, pairwise, is_complex

    @staticmethod
    def recall(op: IndexRule, pairwise: bool, is_complex: bool) -> "UserRule | None":
        """An op's rule, with no linking, if it would link as an earlier op of its kind did."""
        if (known := _LINKED.find(_kind_of(op, pairwise, is_complex))) is None:
            return None
        guards, value_dtype = known
        if (fields := guards.fields_of(op)) is None:
            return None
        rule = UserRule(op, pairwise, is_complex)
        rule.key, rule.fields, rule.value_dtype = guards.token, fields, value_dtype
        return rule

    @once
    def source(self) -> IndexRule:
        """A copy of the op without its arrays."""
        return detached(self._op)

    def frozen(self, **how: Any) -> "UserRule":
        """A rule that no later change reaches. The options are those of `Program.frozen`."""
        return _FrozenRule(self, self.program.frozen(**how))

    @property
    def name(self) -> str:
        return name_of(self._op)

    @once
    def linked(self) -> Linked:
        source, classes = self.source, type(self.source).__mro__
        program = Program(source, bindings_of(source))
        update, op = (
            program.add_method(
                select(classes, name, count + self.pairwise, self.is_complex), source
            )
            for name, count in ARGUMENTS.items()
        )
        declared = declarations(users_classes(source), COMBINE)
        combine = program.add_method(declared[0], source) if declared else None
        return Linked(program, update, op, combine)

    @property
    def program(self) -> Program:
        return self.linked.program

    @once
    def code_key(self) -> tuple[Any, ...]:
        """Equal for rules that the same kernels run."""
        program, _, op, combine = self.linked
        return program.key, self.pairwise, self.is_complex, self.value_dtype, op, combine

    @once
    def guards(self) -> Guards:
        op, guards = self._op, self.program.guards
        classes = type(op).__mro__
        guards.require(f"len(classes := type(root).__mro__) == {len(classes)}")
        for place, owner in enumerate(classes[:-1]):
            guards.expect(f"classes[{place}]", owner)
        for owner in users_classes(op):
            if not owner.__module__.startswith("nd4jops._"):
                _expect_same_methods(guards, owner)
        guards.seal(self.code_key)
        _LINKED.put(_kind_of(op, self.pairwise, self.is_complex), (guards, self.value_dtype))
        return guards

    @once
    def key(self) -> Hashable:
        return self.guards.token

    @once
    def fields(self) -> list[Any]:
        return self.program.fields

    def packed(self, between: bytes) -> bytes:
        """The value and index to start from, some other words, and the fields."""
        pair = self._op.zeroPair()
        is_usual = type(pair) is tuple and len(pair) == 2 and type(pair[0]) is float
        if is_usual and pair[1] == -1 and not self.is_complex:
            packed = _START.pack(pair[0], -1) + between
        else:
            packed = to_bytes(self.start) + between
        for field in self.fields:
            packed += to_bytes(field)
        return packed

    @property
    def author(self) -> Any:
        """The class or function that the user wrote."""
        return vars(self._op).get("__wrapped__", type(self._op))

    @property
    def splittable(self) -> Any:
        setting = self._op.splittable
        return getattr(self.author, "splittable", None) if setting is None else setting

    @property
    def constants(self) -> list[float]:
        """The numbers in the op's fields and code, near which it may change its behaviour."""
        fields = [number for field in self.program.fields for number in numbers_in(field)]
        zero, _ = self.start
        return list(dict.fromkeys([*fields, *self.program.constants, *numbers_in(zero)]))

    @once
    def python(self) -> Methods:
        functions, (_, update, op, combine) = interpret(self.program), self.linked

        def bound(number: int) -> Callable[..., Any]:
            return MethodType(functions[number], self.source)

        return Methods(bound(update), bound(op), None if combine is None else bound(combine))

    @once
    def value_dtype(self) -> DType:
        """complex128 if `op` makes complex numbers of complex input, and otherwise float64."""
        if not self.is_complex:
            return _dtypes.FLOAT64
        try:
            with np.errstate(all="ignore"):
                sample = self.python.op(*[1 + 2j, 3 + 1j][: 1 + self.pairwise])
        except Exception:  # The run reports it, if the data meets it too.
            sample = 0j
        return _dtypes.COMPLEX128 if np.iscomplexobj(sample) else _dtypes.FLOAT64

    @once
    def start(self) -> tuple[Any, int]:
        """The value and index that a slice starts from."""
        op, is_complex = self._op, self.value_dtype.kind == "c"
        pair: Any = op.zeroPair()
        try:
            value, index = pair
            if is_complex and type(op).zeroComplex is not IndexRule.zeroComplex:
                value = op.zeroComplex()
            if (
                isinstance(value, numbers.Complex)
                and -1 <= index < INDEX_LIMIT
                and index == int(index)
            ):
                return complex(value) if is_complex else float(value), int(index)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            pass
        raise InvalidTypeError(
            f"{self.name} starts from {pair!r}. Have zeroDouble return a number, and zeroPair "
            "that number and -1."
        )

    def value_of(self, element: tuple[Any, ...]) -> Any:
        """`op` of an element, which is `(x,)` or `(x, y)`."""
        try:
            value = self.python.op(*element)
        except Exception as error:
            raise self._raised(error, self.linked.op, f"op{_listed(element)}") from error
        if self.value_dtype.kind == "c" and isinstance(value, numbers.Complex | np.bool_):
            return complex(value)
        if isinstance(value, float | numbers.Real | np.bool_):
            return float(value)
        raise self.wrong_value(repr(value))

    def wrong_value(self, what: str) -> InvalidTypeError:
        return InvalidTypeError(
            f"{self.name}.op, at {self.program.home(self.linked.op)}, returns {what}. It must "
            f"always return a {'complex' if self.value_dtype.kind == 'c' else 'real'} number."
        )

    def takes(self, value: Any, index: int, element: tuple[Any, ...], position: int) -> bool:
        """Whether `update` prefers this element to the winner so far."""
        arguments = (value, index, *element, position)
        try:
            chosen = self.python.update(*arguments)
        except Exception as error:
            raise self._raised(error, self.linked.update, f"update{_listed(arguments)}") from error
        is_number = isinstance(chosen, int | numbers.Real) and type(chosen) is not bool
        if is_number and chosen in (position, index):
            return bool(chosen == position)
        raise self._neither(arguments, chosen)

    def refuse_truth_values(self) -> None:
        """Catch `return x > accum`, whose True and False kernels would take for indices 1 and 0."""
        kind = complex if self.is_complex else float
        for held, new in ((1, 2), (2, 1)):
            element = (kind(new), kind(0))[: 1 + self.pairwise]
            arguments, chosen = (self.value_dtype.type(held).item(), 0, *element, 1), None
            # Any other fault is reported only if the data meets it.
            with contextlib.suppress(Exception), np.errstate(all="ignore"):
                chosen = Patience().attempt(self.python.update, *arguments)
            if isinstance(chosen, bool | np.bool_):
                raise self._neither(arguments, chosen)

    def _neither(self, arguments: tuple[Any, ...], chosen: Any) -> InvalidValueError:
        index, position = arguments[1], arguments[-1]
        return InvalidValueError(
            f"{self.name}.update{_listed(arguments)}, at {self.program.home(self.linked.update)}, "
            f"returned {chosen!r}, which is neither index. It must return accumIdx ({index}) to "
            f"keep the winner so far, or idx ({position}) to take this element."
        )

    def _raised(self, error: Exception, unit: int, call: str) -> Nd4jOpsError:
        return raised(error, f"{self.name}.{call}", self.program.origin(error, unit))


def _kind_of(op: IndexRule, pairwise: bool, is_complex: bool) -> Hashable:
    """Ops made by `index_op` share two classes, and differ in their function."""
    return id(type(op)), id(op.__dict__.get("__wrapped__")), pairwise, is_complex


class Frozen:
    """The base of a rule that holds its settings as plain values, so that it can travel."""

    # These hide the live rule's properties.
    name: str = ""
    author: Any = None
    splittable: Any = None

    def __getstate__(self) -> dict[str, Any]:
        left_behind = "python", "author"
        return {name: value for name, value in vars(self).items() if name not in left_behind}


class _FrozenRule(Frozen, UserRule):
    source: Any = ()

    def __init__(self, rule: UserRule, program: Program) -> None:
        self.linked = rule.linked._replace(program=program)
        self.pairwise, self.is_complex = rule.pairwise, rule.is_complex
        for name in "name", "splittable", "code_key", "start", "value_dtype":
            setattr(self, name, getattr(rule, name))

    def packed(self, between: bytes) -> bytes:
        return to_bytes(self.start) + between + to_bytes(tuple(self.fields))


def _expect_same_methods(guards: Guards, owner: type) -> None:
    guards.require(f"(space := {guards.constant(owner)}.__dict__)")
    for name in DISPATCHED:
        guards.expect(
            f"space[{name!r}]" if name in vars(owner) else f"space.get({name!r})",
            vars(owner).get(name),
        )


def raised(error: Exception, call: str, place: str) -> Nd4jOpsError:
    """Our error for an exception in a user's code."""
    is_type = isinstance(error, TypeError | AttributeError)
    kind = InvalidTypeError if is_type else InvalidValueError
    return kind(f"{call} raised {type(error).__name__} at {place}: {error}")


def _listed(arguments: tuple[Any, ...]) -> str:
    return f"({', '.join(map(repr, arguments))})"
