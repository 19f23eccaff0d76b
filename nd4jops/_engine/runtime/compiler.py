"""Compile a built-in kernel to an object file that stands alone."""

import functools
import gc
import importlib
import inspect

import numba
from llvmlite import binding as llvm
from numba import types
from numba.core.compiler_lock import global_compiler_lock

from nd4jops._engine.runtime.kernels import ENTRY_POINT, Recipe
from nd4jops._engine.runtime.target import target_machine
from nd4jops._engine.vectors.memory import routine
from nd4jops._errors import UnsupportedError

# numba.cfunc's wrapper reports exceptions through Numba's runtime, which a later process would
# have to load. Built-in kernels raise none, so this one only unwraps Numba's calling convention.
_WRAPPER = """
define i64 @{entry}({parameters}) {{
  %result = alloca i64
  %exception = alloca ptr
  call i32 @"{inner}"(ptr %result, ptr %exception, {parameters})
  %value = load i64, ptr %result
  ret i64 %value
}}
"""


def build(recipe: Recipe, level: str | None = None) -> bytes:
    """A kernel as `kernels.py` stores it, for a level of CPU or else for this one."""
    if numba.config.DISABLE_JIT:
        raise UnsupportedError(
            "NUMBA_DISABLE_JIT is set, so no kernel can be compiled. Unset it, or pass "
            'backend="reference".'
        )
    with global_compiler_lock:
        # The compiler makes so many objects that collecting them takes a fifth of its time.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            count, text = _optimised(recipe)
            return bytes([count]) + _machine_code(text, level)
        finally:
            if was_collecting:
                gc.enable()


@functools.cache  # Threads that miss the cache together compile once.
def _optimised(recipe: Recipe) -> tuple[int, str]:
    """How many arguments the kernel takes, and its code in LLVM's language."""
    factory, *arguments = recipe
    module_name, name = factory.rsplit(".", 1)
    function = getattr(importlib.import_module(f"nd4jops._engine.{module_name}"), name)(*arguments)
    count = len(inspect.signature(function).parameters)
    signature = (types.int64,) * count
    compiled = routine(function)
    compiled.compile(types.int64(*signature))
    wrapper = _WRAPPER.format(
        entry=ENTRY_POINT,
        inner=compiled.overloads[signature].fndesc.llvm_func_name,
        parameters=", ".join(f"i64 %a{i}" for i in range(count)),
    )
    return count, compiled.inspect_llvm(signature) + wrapper


def _machine_code(text: str, level: str | None) -> bytes:
    module = llvm.parse_assembly(text)
    for symbol in module.functions:
        if symbol.is_declaration:
            assert symbol.name.startswith("llvm."), f"a kernel needs {symbol.name} at run time"
        elif symbol.name != ENTRY_POINT:
            symbol.linkage = "internal"
    return bytes(target_machine(level).emit_object(module))
