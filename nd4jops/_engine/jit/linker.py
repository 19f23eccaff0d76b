"""Join a template to a stub, and optimise them as one."""

import ctypes
import re
import sys

from llvmlite import binding as llvm
from numba.core.registry import cpu_target

from nd4jops._engine.jit.isolation import Stub, run_passes
from nd4jops._engine.jit.settings import SYMBOLS
from nd4jops._engine.runtime.compiler import hide_functions, llvm_text, using_numba
from nd4jops._engine.runtime.kernels import Recipe
from nd4jops._engine.runtime.target import target_machine

_FACT = 'define {{i64}} @"user.{}"() alwaysinline {{ ret {{i64}} {{i64 {:d}}} }}\n'
# On AVX-512, LLVM would otherwise use half of each register.
_WIDE = '"prefer-vector-width"="512"'


def template(recipe: Recipe) -> str:
    with using_numba():
        return re.sub(r"(?m)^(define .*\)[^()]*)\{$", rf"\1{_WIDE} {{", llvm_text(recipe))


def link(template: str, stub: Stub, is_trusted: bool) -> bytes:
    """An object file, after one byte that says whether it needs `load_numbas_library`."""
    facts = _FACT.format("is_quick", stub.is_quick) + _FACT.format("is_trusted", is_trusted)
    with using_numba(), target_machine() as machine:
        context = llvm.create_context()  # LLVM's global one never frees a type or a constant.
        with llvm.parse_assembly(template, context) as module:
            module.link_in(llvm.parse_assembly(stub.text + facts, context))
            hide_functions(module)
            for symbol in module.global_variables:
                if not symbol.is_declaration:
                    symbol.linkage = "internal"
            for symbol in module.functions:
                if stub.is_quick and symbol.name.startswith("user."):
                    symbol.add_function_attribute("alwaysinline")
            tuning = llvm.create_pipeline_tuning_options(speed_level=3)
            builder = llvm.create_pass_builder(machine, tuning)
            run_passes(module, builder.getModulePassManager(), builder)
            needed = set(hide_functions(module)) - set(SYMBOLS.values())
            assert not any(name.startswith("user.") for name in needed)
            return bytes([not all(map(_is_in_c_library, needed))]) + machine.emit_object(module)


def _is_in_c_library(name: str) -> bool:
    return sys.platform != "win32" and hasattr(ctypes.CDLL(None), name) and "Py" not in name


def load_numbas_library() -> None:
    with using_numba():
        cpu_target.target_context.refresh()
