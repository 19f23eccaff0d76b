"""A user's function of two elements, with the form of those elements."""

import functools
import math
import numbers
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import DType
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._user.linking.guards import Guards
from nd4jops._user.linking.program import Program
from nd4jops._user.linking.values import TupleForm, make_tuple, seen_as, wrap
from nd4jops._user.plain.interpret import interpret
from nd4jops._user.recent import Recent, once
from nd4jops._user.rules.user_rule import Frozen, raised

#: The kinds of result that a leaf of each kind holds without losing a part of it.
HOLDS = {"b": "biu", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}

_LINKED: Recent[Guards] = Recent(256)
_compile = functools.lru_cache(compile)


class Leaf(NamedTuple):
    """One array's share of an element. An element's form is a leaf, or a `TupleForm` of forms."""

    #: As the caller would write it: elems[1].
    name: str
    dtype: DType
    shape: tuple[int, ...] = ()

    @property
    def kind(self) -> str:
        return _dtypes.kind(self.dtype)

    @property
    def words(self) -> int:
        return math.prod(self.shape) * (1 + (self.kind == "c"))


def leaves_of(form: Any) -> list[Leaf]:
    if isinstance(form, Leaf):
        return [form]
    return [leaf for item in form.items for leaf in leaves_of(item)]


def assemble(form: Any, parts: Iterator[Any]) -> Any:
    """A structure of this form, from a part for each leaf."""
    if isinstance(form, Leaf):
        return next(parts)
    return make_tuple(form.type, [assemble(item, parts) for item in form.items])


def take_apart(form: Any, value: Any) -> list[Any] | None:
    """A part for each leaf, or None if the value has another structure."""
    if isinstance(form, Leaf):
        return None if isinstance(value, tuple) else [value]
    if not isinstance(value, tuple) or len(value) != len(form.items):
        return None
    parts = []
    for item, inner in zip(form.items, value, strict=True):
        if (found := take_apart(item, inner)) is None:
            return None
        parts += found
    return parts


def describe(form: Any) -> str:
    if isinstance(form, TupleForm):
        return f"({', '.join(map(describe, form.items))})"
    return f"an array of shape {form.shape}" if form.shape else "a number"


class ScanRule:
    """Elements go in and out as *parts*: a number or a small array for each leaf."""

    def __init__(
        self, fn: Callable[..., Any], form: Any, identity: list[Any] | None = None
    ) -> None:
        self.fn, self.form, self.identity = fn, form, identity

    def frozen(self, **how: Any) -> "ScanRule":
        """A rule that no later change reaches. The options are those of `Program.frozen`."""
        return _FrozenRule(self, self.program.frozen(**how))

    @property
    def name(self) -> str:
        return getattr(self.fn, "__name__", "fn").replace("<lambda>", "fn")

    @once
    def leaves(self) -> list[Leaf]:
        return leaves_of(self.form)

    def recall(self) -> "ScanRule":
        """Set `key` and `fields`, with no linking if the function would link as it did before.

        The key stands for the function alone, and so can be had before the form is known.
        """
        function = _as_function(self.fn)
        guards = _LINKED.find(id(function.__code__))
        if guards is None or (fields := guards.fields_of(function)) is None:
            guards, fields = self.guards, self.program.fields
        self.key, self.fields = guards.token, fields
        return self

    @once
    def guards(self) -> Guards:
        guards = self.program.guards.seal(self.program.key)
        return _LINKED.put(id(self.program.units[0].function.__code__), guards)

    @once
    def fields(self) -> list[Any]:
        return self.program.fields

    @property
    def dtypes(self) -> tuple[DType, ...]:
        return tuple(leaf.dtype for leaf in self.leaves)

    @property
    def core_shapes(self) -> tuple[tuple[int, ...], ...]:
        return tuple(leaf.shape for leaf in self.leaves)

    @once
    def program(self) -> Program:
        """Its first unit is the function."""
        program = Program()
        program.add(_as_function(self.fn))
        return program

    @once
    def code_key(self) -> tuple[Any, ...]:
        """Equal for rules that the same kernels run."""
        return self.program.key, _widened(self.form)

    @property
    def splittable(self) -> Any:
        return getattr(self.fn, "splittable", None)

    @property
    def constants(self) -> list[float]:
        return list(dict.fromkeys(self.program.constants))

    @once
    def python(self) -> Callable[[Any, Any], Any]:
        """The function as plain Python with IEEE arithmetic."""
        return interpret(self.program)[0]

    def element(self, parts: Iterable[Any]) -> Any:
        """What the function sees. Arrays are copies, which it may write to."""
        return assemble(self.form, (p.copy() if type(p) is np.ndarray else p for p in parts))

    def combine(self, left: list[Any], right: list[Any]) -> list[Any]:
        try:
            result = self.python(self.element(left), self.element(right))
        except Exception as error:
            call = f"{self.name}({self.element(left)!r}, {self.element(right)!r})"
            raise raised(error, call, self.program.origin(error, 0)) from error
        parts = take_apart(self.form, result)
        if parts is None:
            raise self.wrong_structure(repr(result))
        return [self._held(leaf, part) for leaf, part in zip(self.leaves, parts, strict=True)]

    def _held(self, leaf: Leaf, part: Any) -> Any:
        """A part of a result, as its leaf holds it."""
        kind = leaf.kind
        if not leaf.shape:
            if kind == "f" and isinstance(part, float):
                return float(part)
            if kind in "iu" and isinstance(part, int | numbers.Integral):
                return wrap(int(part), leaf.dtype)
        elif type(part) is np.ndarray and (kind, part.shape, part.dtype) == ("f", leaf.shape, "f8"):
            return part
        array = np.asarray(part)
        if array.dtype == object and isinstance(part, int):
            array = np.asarray(float(part))
        if _dtypes.kind(array.dtype) not in HOLDS["c"] or isinstance(part, list):
            raise self.wrong_structure(repr(part))
        if _dtypes.kind(array.dtype) not in HOLDS[kind]:
            raise self.wrong_type(leaf, str(array.dtype))
        if array.shape != leaf.shape:
            raise self.wrong_shape(leaf, f"shape {array.shape}")
        return as_part(array.astype(leaf.dtype) if kind in "iu" else array, leaf)

    def wrong_structure(self, what: str) -> InvalidTypeError:
        return InvalidTypeError(
            f"{self._where()} returns {what}, but an element is {describe(self.form)}. It must "
            "return the structure that it is given."
        )

    def wrong_type(self, leaf: Leaf, what: str) -> InvalidTypeError:
        return InvalidTypeError(
            f"{self._where()} returns {what} for {leaf.name}, which is {leaf.dtype}. A scan keeps "
            f"each array's type, so convert the input first, as in {leaf.name}.astype(float)."
        )

    def wrong_shape(self, leaf: Leaf, what: str) -> InvalidValueError:
        return InvalidValueError(
            f"{self._where()} returns {what} for {leaf.name}, whose elements have shape "
            f"{leaf.shape}. It must keep the shape; core_dims says how many axes an element has."
        )

    def _where(self) -> str:
        return f"{self.name}, at {self.program.home(0)},"


class _FrozenRule(Frozen, ScanRule):
    def __init__(self, rule: ScanRule, program: Program) -> None:
        self.program = program
        for name in ["name", "form", "identity", "splittable", "code_key"]:
            setattr(self, name, getattr(rule, name))


def as_part(value: Any, leaf: Leaf) -> Any:
    """A leaf's value as the function sees it."""
    array = np.asarray(value).astype(seen_as(leaf.dtype))
    return array if leaf.shape else array.item()


def _widened(form: Any) -> Any:
    """A form without what kernels do not see: the width of floats."""
    if isinstance(form, TupleForm):
        return TupleForm(form.type, tuple(map(_widened, form.items)))
    return form._replace(dtype=seen_as(form.dtype)) if form.kind in "fc" else form


def _as_function(fn: Any) -> Any:
    """A plain function of exactly two arguments that calls `fn`."""
    if isinstance(fn, functools.partial):
        names = [f"given{i}" for i in range(len(fn.args))]
        keywords = [f"{name}=keyword{i}" for i, name in enumerate(fn.keywords)]
        namespace = {"__name__": __name__, "fn": fn.func, **dict(zip(names, fn.args, strict=True))}
        namespace |= {f"keyword{i}": value for i, value in enumerate(fn.keywords.values())}
        source = f"lambda a, b: fn({', '.join([*names, 'a', 'b', *keywords])})"
        return eval(_compile(source, __file__, "eval"), namespace)
    if type(fn) is FunctionType and fn.__module__ not in ("numpy", "scipy"):
        return fn
    is_instance = type(getattr(type(fn), "__call__", None)) is FunctionType  # noqa: B004
    call = fn.__call__ if is_instance else fn
    return lambda a, b: call(a, b)
