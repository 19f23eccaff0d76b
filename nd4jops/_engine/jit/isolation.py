"""Have Numba compile users' functions only as far as LLVM's language.

Numba keeps all its machine code in one engine, which frees nothing. These functions never enter it.
Only this module and `pipeline.py` subclass private parts of Numba's compiler.
"""

import graphlib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from llvmlite import ir
from llvmlite.binding.newpassmanagers import NewPassManager
from numba.core.codegen import JITCodeLibrary, RuntimeLinker
from numba.core.compiler import Compiler
from numba.core.environment import lookup_environment
from numba.core.registry import cpu_target

from nd4jops._engine.jit.integers import ON_OVERFLOW
from nd4jops._engine.jit.watching import stop_call
from nd4jops._engine.jit.words import from_words, to_words, word_types

#: The types of a function's arguments and result, and `emit(context, builder, *arguments)`.
Export: TypeAlias = tuple[Sequence[Any], Any, Callable[..., Any]]

# Code is quick if it has no loop and at most this many instructions. A call counts as many.
_MOST_INSTRUCTIONS, _CALL_INSTRUCTIONS = 600, 30
_ENVIRONMENT = re.compile(r"@(_ZN08NumbaEnv(\d+)(\w+)) = common .*")
_OWN_PACKAGES = "nd4jops", "numba", "numpy", "builtins", "_3cdynamic_3e"


class Stub(NamedTuple):
    """Functions named "user.*", which take and give 8-byte words."""

    text: str
    #: Whether any call ends within about a microsecond.
    is_quick: bool
    #: Whether the program's key covers all that it holds, so that another process may use it.
    is_portable: bool
    #: The objects whose addresses it holds.
    held: list[Any]


def run_passes(module: Any, manager: Any, builder: Any) -> None:
    manager.run(module, builder)
    # llvmlite never frees a pass manager, since another base class hides this method.
    NewPassManager._dispose(manager)
    manager.detach()


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        # Only the linker, which sees the loops round the code, should vectorise.
        passes = self._codegen._module_pass_manager(loop_vectorize=False, slp_vectorize=False)
        run_passes(self._final_module, *passes)

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _UnitLibrary(_Library):
    """It leaves all optimising to the stub's."""

    def _optimize_final_module(self) -> None:
        pass

    @property
    def codegen(self) -> Any:  # Numba asks for it only to call `set_env`.
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass

    def add_ir_module(self, module: Any) -> None:
        # Functions that call one another do so through pointers, which the engine would fill in.
        for pointer in list(module.global_values):
            if (name := pointer.name.removeprefix(RuntimeLinker.PREFIX)) != pointer.name:
                callee = ir.Function(module, ir.FunctionType(ir.VoidType(), []), name)
                pointer.initializer, pointer.linkage = callee.bitcast(pointer.value_type), "weak"
        super().add_ir_module(module)


class Isolated(Compiler):  # type: ignore[misc]
    """For `numba.njit(pipeline_class=...)`."""

    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, _UnitLibrary(target.codegen(), "user"), *rest)


def make_stub(exports: Mapping[str, Export], has_handlers: bool) -> Stub:
    context = cpu_target.target_context.subtarget(enable_nrt=True)
    library = _Library(context.codegen(), "stub")
    module = library.create_ir_module("stub")
    with context.push_code_library(library):
        for name, (arguments, returns, emit) in exports.items():
            given = [word for kind in arguments for word in word_types(kind)]
            signature = ir.FunctionType(ir.LiteralStructType(word_types(returns)), given)
            function = ir.Function(module, signature, f"user.{name}")
            builder, words = ir.IRBuilder(function.append_basic_block()), iter(function.args)
            values = [from_words(context, builder, kind, words) for kind in arguments]
            result = signature.return_type(None)
            for k, word in enumerate(
                to_words(context, builder, returns, emit(context, builder, *values))
            ):
                result = builder.insert_value(result, word, k)
            builder.ret(result)
    on_overflow = ir.Function(module, ir.FunctionType(ir.VoidType(), []), ON_OVERFLOW)
    builder = ir.IRBuilder(on_overflow.append_basic_block())
    if has_handlers:
        stop_call(builder)
    builder.ret_void()
    library.add_ir_module(module)
    library.finalize()
    stub = _describe(library.get_llvm_str(), list(library.get_defined_functions()))
    # Only for code that is not quick is the watch set afresh for each call.
    return stub._replace(is_quick=stub.is_quick and not has_handlers)


def _describe(text: str, functions: list[Any]) -> Stub:
    is_portable, held = "@numba.dynamic.globals" not in text, []
    # Numba names an environment after each function compiled in, and reads one to call Python.
    for found in _ENVIRONMENT.finditer(text):
        line, name, package = found[0], found[1], found[3][: int(found[2])]
        is_portable &= package in _OWN_PACKAGES
        if len(re.findall(rf"@{name}\b", text)) > 1 and (live := lookup_environment(name)):
            text = text.replace(line, f"@{name} = global ptr inttoptr (i64 {id(live)} to ptr)")
            held.append(live)
    defined = {function.name for function in functions}
    exported = [function for function in functions if function.name.startswith("user.")]
    is_quick = all(_is_quick(str(function), defined) for function in exported)
    return Stub(text, is_quick, is_portable and not held, held)


def _is_quick(function: str, defined: set[str]) -> bool:
    jumps: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    block, instructions = "", 0
    for line in function.splitlines():
        if label := re.match(r"([^\s;]+):", line):
            block = label[1]
        elif targets := re.findall(r"label %([^\s,\]]+)", line):
            jumps.add(block, *targets)
        elif re.search(r"\bcall ", line):
            callee = re.search(r"@([\w.$]+)\(", line)
            if not callee or callee[1] in defined or callee[1].startswith(("numba_", "NRT_")):
                return False
            is_cheap = re.match(r"llvm\.(?!exp|log|pow|sin|cos|tan)|nd4jops_", callee[1])
            instructions += 0 if is_cheap else _CALL_INSTRUCTIONS
        instructions += 1
    try:
        jumps.prepare()
    except graphlib.CycleError:
        return False
    return instructions <= _MOST_INSTRUCTIONS
