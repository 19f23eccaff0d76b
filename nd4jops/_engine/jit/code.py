"""A user's program as Numba functions, and calls to them that report an exception as a flag."""

import functools
import inspect
import itertools
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

from numba import types
from numba.core.errors import TypingError

from nd4jops._engine.jit import arithmetic, either, integers
from nd4jops._engine.jit.pipeline import OPTIONS, REFUSAL, jit
from nd4jops._engine.jit.watching import field_reader, on_lap, on_recursion, was_stopped
from nd4jops._engine.jit.words import word_types
from nd4jops._errors import CompileError
from nd4jops._user.linking.program import Link, Program, Unit
from nd4jops._user.linking.sites import Patch, Site, rewrite
from nd4jops._user.linking.values import ArrayForm, TupleForm, form_of
from nd4jops._user.plain.interpret import copy_function

SCALARS = {
    "b": types.boolean,
    "i": types.int64,
    "u": types.uint64,
    "U": integers.NUMPY_UINT64,
    "f": types.float64,
    "H": either.EITHER,
    "c": types.complex128,
}


def numba_type(form: Any) -> Any:
    if isinstance(form, ArrayForm):
        return types.Array(SCALARS[form.kind], form.ndim, "C", readonly=True)
    if isinstance(form, TupleForm):
        return tuple_type(form.type, [numba_type(item) for item in form.items])
    return SCALARS[form]


def tuple_type(kind: type, items: Sequence[Any]) -> Any:
    return types.BaseTuple.from_types(list(items), kind if hasattr(kind, "_make") else None)


def field_readers(program: Program) -> list[Callable[..., Any]]:
    fields = [numba_type(form_of(field)) for field in program.fields]
    starts = itertools.accumulate((len(word_types(kind)) for kind in fields), initial=0)
    return list(map(field_reader, fields, starts))


class Code:
    """The units of a frozen program, compiled on demand. Their `self` is None."""

    def __init__(self, name: str, program: Program) -> None:
        self._name, self._program = name, program
        self._readers = field_readers(program)
        functions = [_copy(unit) for unit in program.units]
        # Units may call one another, so every dispatcher exists before any code is rewritten.
        self._jitted = [jit(function) for function in functions]
        for unit, function in zip(program.units, functions, strict=True):
            patch, namespace = functools.partial(self._patch, unit), function.__globals__
            on_entry = self._on_entry(unit)
            function.__code__ = rewrite(
                function.__code__, unit.self_name, patch, {}, namespace, on_lap, on_entry
            )

    def compile(self, number: int, arguments: Sequence[Any]) -> "Entry":
        try:
            return Entry(self._jitted[number], arguments, self._program.has_handlers)
        except Exception as error:  # Numba's errors have no common base.
            raise CompileError(self._explain(error, number)) from error

    def _on_entry(self, unit: Unit) -> dict[str | None, Any]:
        reached = list(_callees(unit))
        for number in reached:
            reached += _callees(self._program.units[number]).difference(reached)
        calls: dict[str | None, Any] = {None: on_recursion} if unit.number in reached else {}
        for name, link in unit.defaults.items():
            if link.kind == "field":
                calls[name] = _or_default(self._readers[link.target])
        return calls

    def _patch(self, unit: Unit, site: Site) -> Patch:
        kind, depth, target, _ = unit.links[site]
        if kind == "field":
            return Patch("field", depth, self._readers[target])
        if kind == "value":
            return Patch("value", depth, arithmetic.FUNCTIONS.get(id(target), target))
        if kind == "broken":
            return Patch("value", depth, target)  # which Numba cannot type, and so reports
        function = self._overloads(target) if isinstance(target, dict) else self._jitted[target]
        if kind == "bound":
            return Patch("value", depth, _without_self(function))
        return Patch("method" if kind == "method" else "value", depth, function)

    def _overloads(self, table: dict[tuple[int, bool], int]) -> Any:
        def overloaded(op: Any, *arguments: Any, **keywords: Any) -> Any:
            given = (*arguments, *keywords.values())
            unit = table.get((len(given), any(isinstance(kind, types.Complex) for kind in given)))
            if unit is None:
                raise TypingError(f"no form of this method takes {len(given)} arguments")
            return self._jitted[unit].py_func

        return arithmetic.by_types(overloaded, **OPTIONS)

    def _explain(self, error: Exception, entry: int) -> str:
        text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
        units = [unit for unit in self._program.units if not unit.is_ours]
        files = {
            os.path.basename(name): name
            for name in (u.function.__code__.co_filename for u in units)
        }
        # Numba tells of the innermost failure first.
        places = re.findall(r'File "([^"\n]+)", line (\d+)', text)
        places += re.findall(r"Raised from (.+) \((\d+)\)", text)
        own = [
            (files[base], int(n)) for name, n in places if (base := os.path.basename(name)) in files
        ]
        place = self._program.place(*own[0]) if own else self._program.home(entry)
        return (
            f"cannot compile {self._name}, at {place}: {self._cause(text)}. Use plain arithmetic, "
            'or pass backend="reference" to run it uncompiled.'
        )

    def _cause(self, text: str) -> str:
        if refused := re.search(f"{REFUSAL}(.+)", text):
            return refused[1]
        if "maximum recursion depth" in text:
            return "its helpers call one another in too long a chain"
        if untyped := re.search(r"Untyped global name '([^']+?) *'", text):
            for unit in self._program.units:
                for site, link in unit.links.items():
                    if link.kind == "broken" and site.spelling(link.depth) == untyped[1]:
                        return f"{untyped[1]} cannot be read ({link.target})"
            return f"Numba does not support {untyped[1]}"
        for pattern in (r">>> (?!overloaded)(.+)", r"TypingError: (?!Failed)(.+)"):
            if call := re.search(pattern, text):
                return f"Numba does not support {call[1]}" if ">" in pattern else call[1]
        line = re.search(r"^(?!Failed)\s*(\S.*?)( Raised from.*)?$", text, re.MULTILINE)
        return line[1].rstrip(".") if line else "Numba does not support its form"


def _callees(unit: Unit) -> set[int]:
    return {number for link in unit.links.values() for number in link.callees}


def _copy(unit: Unit) -> Any:
    """The function with no keyword-only parameters, which Numba misbinds.

    A default that is a field becomes `...`, which `_or_default` replaces as the function begins.
    """
    made = copy_function(unit.function, {"__name__": __name__})
    code = made.__code__
    if code.co_kwonlyargcount and not code.co_flags & inspect.CO_VARARGS:
        count = code.co_argcount + code.co_kwonlyargcount
        made.__code__ = code = code.replace(co_argcount=count, co_kwonlyargcount=0)
    names = code.co_varnames[: code.co_argcount]
    optional = itertools.dropwhile(lambda name: name not in unit.defaults, names)
    links = [unit.defaults.get(name, Link("value", 0, None)) for name in optional]
    made.__defaults__ = tuple(... if one.kind == "field" else one.target for one in links) or None
    return made


@functools.cache
def _or_default(read: Callable[..., Any]) -> Callable[..., Any]:
    @arithmetic.by_types
    def or_default(given: Any) -> Any:
        return (lambda given: read(None)) if given == types.ellipsis else lambda given: given

    return or_default


def _without_self(function: Callable[..., Any]) -> Any:
    return jit(lambda *arguments: function(None, *arguments))


class Entry:
    """A compiled function that an intrinsic can call."""

    def __init__(self, function: Any, arguments: Sequence[Any], has_handlers: bool = False) -> None:
        self._packing, self._has_handlers = None, has_handlers
        self.arguments = tuple(arguments)
        signature = self.arguments
        code = function.py_func.__code__
        if (
            code.co_argcount != len(signature)
            or code.co_kwonlyargcount
            or code.co_flags & inspect.CO_VARARGS
        ):
            # Let Numba fill in the defaults, or gather the *args.
            callee, self._packing = function, types.Tuple(signature)
            function, signature = jit(lambda packed: callee(*packed)), (self._packing,)
        function.compile(signature)
        self._compiled = function.overloads[signature]
        returns = self._compiled.signature.return_type
        self._may_be_none = isinstance(returns, types.Optional)
        self._returns = returns.type if self._may_be_none else returns
        self.returns = integers.settled(self._returns)

    def call(
        self, context: Any, builder: Any, values: Sequence[Any], may_wrap: Sequence[bool] = (False,)
    ) -> tuple[Any, Any]:
        """Whether it returned something, rather than None or an exception; and what.

        `may_wrap` says, for each number or array in the result, whether its low bits are enough.
        """
        if self._packing is not None:
            values = [context.make_tuple(builder, self._packing, values)]
        compiled = self._compiled
        context.add_linking_libs([compiled.library])
        status, result = context.call_internal_no_propagate(
            builder, compiled.fndesc, compiled.signature, values
        )
        is_ok = status.is_ok
        if self._may_be_none:
            is_ok = builder.and_(is_ok, builder.not_(status.is_none))
        if self._has_handlers:
            is_ok = builder.and_(is_ok, builder.not_(was_stopped(builder)))
        lost: list[Any] = []
        result = integers.low_bits(context, builder, self._returns, result, lost)
        for is_lost, wraps in zip(lost, may_wrap, strict=False):
            is_ok = is_ok if wraps else builder.select(is_ok, builder.not_(is_lost), is_ok)
        return is_ok, result
