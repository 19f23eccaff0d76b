"""Numba's compiler, held to Python's arithmetic.

Type inference sees each call as `arithmetic.adapt` would have it made. Once the types are final,
a pass rewrites the code to match, and refuses what `allowed.py` does not know.
"""

import operator
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import ir
from numba.core.analysis import compute_cfg_from_blocks, compute_use_defs
from numba.core.compiler import DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.dispatcher import Dispatcher
from numba.core.errors import TypingError
from numba.core.ir_utils import build_definitions
from numba.core.typed_passes import PreLowerStripPhis
from numba.core.untyped_passes import LiteralPropagationSubPipelinePass, WithLifting
from numba.np.numpy_support import as_dtype

from nd4jops._engine.jit import allowed, arithmetic, either, integers, lists
from nd4jops._engine.jit.isolation import Isolated

#: It comes before the cause in the text of an error, which Numba wraps in others.
REFUSAL = "Refused: "


def _is_exact(dispatcher: Any) -> bool:
    return dispatcher._compiler.pipeline_class is _Exact


def _is_users(callee: Any) -> bool:
    """Whether this pipeline compiles it, so that it takes and gives residues."""
    if isinstance(callee, types.Dispatcher):
        return _is_exact(callee.dispatcher)
    return isinstance(callee, types.RecursiveCall | types.NamedTupleClass)


def _function_of(callee: Any) -> Any:
    """What a type stands for: a function, a type of number, or the name of an array's method."""
    if isinstance(callee, types.NumberClass):
        return callee.instance_type
    if isinstance(callee, types.BoundFunction):
        return _method_name(callee) if isinstance(callee.this, types.Array) else None
    return callee.typing_key if isinstance(callee, types.Function) else callee


def _method_name(callee: Any) -> str:
    key = callee.typing_key
    return str(key[-1] if isinstance(key, tuple) else key).rpartition(".")[2]


def _seen_as(callee: Any, kinds: Sequence[Any], result: Any) -> Any:
    """The type of a result in Python, where Numba's does not say whose number it is."""
    if isinstance(callee, types.Dispatcher):  # Python gets its own numbers from these.
        return arithmetic.widened(result)
    function = _function_of(callee)
    is_numpys = isinstance(function, np.ufunc | str) or any(type(k) is types.Array for k in kinds)
    if result != types.uint64 or function is integers.settle:
        return result
    if is_numpys or isinstance(getattr(callee, "this", None), types.Number):
        return integers.NUMPY_UINT64
    given = {one for kind in kinds for one in integers.types_in(kind)}
    return integers.ANY_UINT64 if given & {integers.NUMPY_UINT64, integers.ANY_UINT64} else result


class _Typing:
    """Numba's typing context, for one function of the user's."""

    def __init__(self, context: Any) -> None:
        self.numbas = context
        #: By its id, each signature that `_seen_as` changed, with Numba's own.
        self.signatures: dict[int, tuple[Any, Any]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self.numbas, name)

    def unify_pairs(self, first: Any, second: Any) -> Any:
        return either.marked(self.numbas.unify_pairs(first, second), first, second)

    def resolve_function_type(self, callee: Any, given: Any, keywords: Any) -> Any:
        if _is_users(callee):
            return self.numbas.resolve_function_type(callee, given, keywords)
        adapted = arithmetic.adapt(_function_of(callee), given)
        signature = self.resolve_adapted(callee, adapted, dict(keywords))
        if signature is None:
            return None
        if (result := _seen_as(callee, given, signature.return_type)) == signature.return_type:
            return signature
        seen = signature.replace(return_type=result)
        self.signatures[id(seen)] = seen, signature
        return seen

    def type_of(self, function: Any) -> Any:
        self.numbas.refresh()  # It may have been defined only just now.
        return self.numbas.resolve_value_type(function)

    def resolve_adapted(self, callee: Any, adapted: arithmetic.Adapted, keywords: Any) -> Any:
        if adapted.function is not None:
            callee = self.type_of(adapted.function)
        keywords = {name: integers.settled(kind) for name, kind in keywords.items()}
        return self.numbas.resolve_function_type(callee, tuple(adapted.kinds), keywords)


class _Rewrite(FunctionPass):  # type: ignore[misc]
    """A pass that changes statements, and may put others before them."""

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            body, block.body = block.body, []
            for statement in body:
                self.rewrite(_Place(state, block, statement.loc), statement)
                block.body.append(statement)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True

    def rewrite(self, place: "_Place", statement: Any) -> None:
        raise NotImplementedError


class _Place:
    """The point just before a statement."""

    def __init__(self, state: Any, block: Any, loc: Any) -> None:
        self.state, self._block, self.loc = state, block, loc

    def type_of(self, variable: Any) -> Any:
        return self.state.typemap[variable.name]

    def assign(self, value: Any, kind: Any = None) -> Any:
        """A new variable. It needs a type once types are known, and the value is cast to that."""
        variable = self._block.scope.redefine("$exact", self.loc)
        while kind is not None and variable.name in self.state.typemap:
            variable = self._block.scope.redefine("$exact", self.loc)
        self._block.body.append(ir.Assign(value, variable, self.loc))
        if kind is not None:
            self.state.typemap[variable.name] = kind
        return variable

    def store(self, name: str, value: Any) -> Any:
        """Before typing: set a variable that other places set too."""
        variable = self._block.scope.get_or_define(name, self.loc)
        self._block.body.append(ir.Assign(value, variable, self.loc))
        return variable

    def apply(self, function: Any, variable: Any) -> Any:
        """Before typing: the result of a call."""
        callee = self.assign(ir.Global("applied", function, self.loc))
        return self.assign(ir.Expr.call(callee, [variable], (), self.loc))

    def settle(self, variable: Any) -> Any:
        return self.apply(integers.settle, variable)

    def call(self, function: Any, arguments: list[Any]) -> Any:
        context, callee = self.state.typingctx.numbas, self.state.typingctx.type_of(function)
        variable = self.assign(ir.Global("adapted", function, self.loc), callee)
        call, kinds = ir.Expr.call(variable, arguments, (), self.loc), map(self.type_of, arguments)
        self.state.calltypes[call] = context.resolve_function_type(callee, tuple(kinds), {})
        return call

    def convert(self, variable: Any, kind: Any, is_lossless: bool = False) -> Any:
        if is_lossless:
            self.require_fit(variable, kind)
        return variable if self.type_of(variable) == kind else self.assign(variable, kind)

    def require_fit(self, variable: Any, kind: Any) -> None:
        if types.unliteral(integers.settled(self.type_of(variable))) != integers.settled(kind):
            self.assign(self.call(integers.fit_test(kind), [variable]), types.none)

    def refuse(self, cause: str | None) -> None:
        if cause is not None:
            raise TypingError(REFUSAL + cause, self.loc)


@register_pass(mutates_CFG=False, analysis_only=False)
class _RequireBound(_Rewrite):
    """Fail on reading a variable that has no value yet, where Numba would read 0."""

    _name = "nd4jops_require_bound"

    def run_pass(self, state: Any) -> bool:
        # One instance serves every function, so it holds nothing itself.
        state.metadata[self._name] = names = _maybe_unbound(state.func_ir.blocks)
        first = state.func_ir.blocks[min(state.func_ir.blocks)]
        body, first.body = first.body, []
        for name in names:
            _Place(state, first, first.loc).store(f"unbound${name}", ir.Const(True, first.loc))
        first.body += body
        return bool(names) and super().run_pass(state)

    def rewrite(self, place: _Place, statement: Any) -> None:
        names, read = place.state.metadata[self._name], statement.list_vars()
        target = statement.target if isinstance(statement, ir.Assign) else None
        if target is not None:
            read.remove(target)
        for variable in read:
            if variable.name in names:
                place.apply(integers.forbid, variable.scope.get_exact(f"unbound${variable.name}"))
        if target is not None and target.name in names:
            place.store(f"unbound${target.name}", ir.Const(False, place.loc))


def _maybe_unbound(blocks: Any) -> list[str]:
    """The variables that some path reads before it sets them."""
    graph, (uses, sets) = compute_cfg_from_blocks(blocks), compute_use_defs(blocks)
    pending = list(blocks)
    while pending:
        for before, _ in graph.predecessors(label := pending.pop()):
            if more := uses[label] - sets[before] - uses[before]:
                uses[before] |= more
                pending.append(before)
    return sorted(name for name in uses[min(blocks)] if "$" not in name)


@register_pass(mutates_CFG=False, analysis_only=False)
class _Settle(_Rewrite):
    """Before typing: keep residues out of lists and arrays, whose types they would become."""

    _name = "nd4jops_settle"

    def rewrite(self, place: _Place, statement: Any) -> None:
        value = getattr(statement, "value", None)
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            statement.value = place.settle(value)
        if isinstance(statement, ir.SetItem | ir.DelItem):
            statement.index = place.settle(statement.index)
        elif isinstance(statement, ir.Print):
            statement.args = list(map(place.settle, statement.args))
        elif isinstance(statement, ir.DynamicRaise | ir.DynamicTryRaise):
            statement.exc_args = ()  # Kernels report only that something was raised.
        elif isinstance(value, ir.Expr) and value.op == "cast":  # Returns meet as other paths do.
            value.value = place.store("$returned", value.value)
        elif isinstance(value, ir.Yield):
            value.value = place.settle(value.value)
        elif isinstance(value, ir.Expr) and value.op in ("build_list", "build_set"):
            value.items = list(map(place.settle, value.items))
        elif isinstance(value, ir.Expr) and value.op == "getattr" and value.attr in _OF_INTEGERS:
            value.value = place.settle(value.value)
        elif isinstance(value, ir.Global) and isinstance(inner := value.value, Dispatcher):
            # Numba has compiled an inner function that is passed on, and in its own way.
            is_inner = inner.py_func.__globals__ is place.state.func_id.func.__globals__
            if is_inner and not _is_exact(inner):
                value.value = jit(inner.py_func)


_OF_INTEGERS = "real", "imag", "conjugate", "view", "item"
# The attributes that hold the operands of each kind of expression, and the function that it calls.
_OPERANDS = {
    "binop": ("lhs", "rhs"),
    "inplace_binop": ("lhs", "rhs"),
    "unary": ("value",),
    "getitem": ("value", "index"),
    "getiter": ("value",),
}


@register_pass(mutates_CFG=False, analysis_only=False)
class _Adapt(_Rewrite):
    """After typing: make the calls that `_Typing` promised."""

    _name = "nd4jops_adapt"

    def run_pass(self, state: Any) -> bool:
        if place := lists.changing_an_item(state):
            raise TypingError(REFUSAL + lists.REFUSAL, place)
        return super().run_pass(state)

    def rewrite(self, place: _Place, statement: Any) -> None:
        value = statement.value if isinstance(statement, ir.Assign) else None
        if isinstance(value, ir.Var):
            self._merge(place, value, place.type_of(statement.target))
        elif not isinstance(value, ir.Expr):
            return
        elif value.op == "cast":
            self._merge(place, value.value, place.type_of(statement.target))
        elif value.op in ("build_list", "build_set"):
            for item in value.items:
                self._merge(place, item, getattr(place.type_of(statement.target), "dtype", None))
        elif value.op == "call":
            statement.value = self._call(place, value)
        elif value.op in _OPERANDS:
            statement.value = self._operator(place, value)
        elif value.op == "getattr" and value.attr == "view":
            # Numba views only a number that comes straight from a call of its NumPy type.
            if isinstance(kind := place.type_of(value.value), types.Integer | types.Float):
                value.value = place.assign(place.call(as_dtype(kind).type, [value.value]), kind)
        elif value.op == "exhaust_iter":
            place.refuse(allowed.refusal("getiter", [place.type_of(value.value)], None))
        elif value.op == "static_getitem":
            self._restore_result(place, value)

    def _merge(self, place: _Place, variable: Any, kind: Any) -> None:
        """Where paths meet, Numba converts their values to one type. Python does not."""
        if kind is None or (source := place.type_of(variable)) in (kind, types.none):
            return
        if _narrow_in(source) != _narrow_in(kind):
            place.refuse(
                f"a value is {integers.settled(source)} on one path and {integers.settled(kind)} "
                "on another. Convert it, with float(...) or int(...)"
            )
        place.require_fit(variable, kind)

    def _operator(self, place: _Place, value: Any) -> Any:
        function = {"getitem": operator.getitem, "getiter": "getiter"}.get(value.op) or value.fn
        operands = [getattr(value, name) for name in _OPERANDS[value.op]]
        replacement, operands = self._adapted(place, value, function, operands)
        for name, operand in zip(_OPERANDS[value.op], operands, strict=True):
            setattr(value, name, operand)
        self._restore_result(place, value)
        return replacement or value

    def _call(self, place: _Place, call: Any) -> Any:
        if isinstance(callee := place.type_of(call.func), types.RecursiveCall):
            # With other types it is another function, which Numba would look for in its engine.
            others = callee.dispatcher_type.dispatcher.overloads
            if compiled := others.get(place.state.calltypes[call].args):
                place.state.library.add_linking_library(compiled.library)
        if _is_users(callee):
            return call
        arguments = list(call.args)
        for k, kind in enumerate(place.type_of(call.vararg) if call.vararg else ()):
            item = ir.Expr.static_getitem(call.vararg, k, None, place.loc)
            place.state.calltypes[item] = None
            arguments.append(place.assign(item, kind))
        this = [callee.this] if isinstance(callee, types.BoundFunction) else []
        replacement, call.args = self._adapted(place, call, _function_of(callee), arguments, this)
        call.vararg = None
        call.kws = [(k, place.convert(v, integers.settled(place.type_of(v)))) for k, v in call.kws]
        self._restore_result(place, call)
        return replacement or call

    def _adapted(
        self,
        place: _Place,
        value: Any,
        function: Any,
        operands: list[Any],
        this: Sequence[Any] = (),
    ) -> tuple[Any, list[Any]]:
        """A call to put in its place, if any, and the converted operands."""
        given, result = list(map(place.type_of, operands)), place.state.calltypes[value].return_type
        place.refuse(allowed.refusal(function, [*this, *given], result))
        other, kinds, is_lossless = arithmetic.adapt(function, given)
        pairs = zip(operands, kinds, strict=True)
        operands = [place.convert(*pair, is_lossless) for pair in pairs]
        return other and place.call(other, operands), operands

    def _restore_result(self, place: _Place, value: Any) -> None:
        """Undo `_seen_as`. Numba then casts the result to its variable's type."""
        if both := place.state.typingctx.signatures.get(id(place.state.calltypes.get(value))):
            place.state.calltypes.update({value: both[1]})


def _narrow_in(kind: Any) -> list[Any]:
    return list(filter(integers.is_narrow, integers.types_in(kind)))


class _Exact(Isolated):
    def __init__(self, typing: Any, *rest: Any) -> None:
        super().__init__(_Typing(typing), *rest)

    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_RequireBound, WithLifting)
        passes.add_pass_after(_Settle, LiteralPropagationSubPipelinePass)
        passes.add_pass_after(_Adapt, PreLowerStripPhis)
        passes.finalize()
        return [passes]


OPTIONS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": _Exact}


def jit(function: Any) -> Any:
    return numba.njit(**arithmetic.OPTIONS, **OPTIONS, forceinline=True)(function)
