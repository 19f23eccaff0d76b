"""Compile a built-in kernel to an object file that stands alone."""

import contextlib
import functools
import gc
import importlib
import inspect
from collections.abc import Iterator
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core.compiler_lock import global_compiler_lock

from nd4jops._engine.runtime.kernels import ENTRY_POINT, Recipe
from nd4jops._engine.runtime.target import target_machine
from nd4jops._engine.vectors.memory import routine

# numba.cfunc's wrapper reports exceptions through Numba's runtime, which a later process would
# have to load. Kernels raise none, so this one only unwraps Numba's calling convention.
_WRAPPER = """
define i64 @{entry}({parameters}) {{
  %result = alloca i64
  %exception = alloca ptr
  call i32 @"{inner}"(ptr %result, ptr %exception, {parameters})
  %value = load i64, ptr %result
  ret i64 %value
}}
"""


@contextlib.contextmanager
def using_numba() -> Iterator[None]:
    with global_compiler_lock:
        # The compiler makes so many objects that collecting them takes a fifth of its time.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_collecting:
                gc.enable()


def build(recipe: Recipe, level: str | None = None) -> bytes:
    """A kernel's object file, for a level of CPU or else for this one."""
    with using_numba():
        module = llvm.parse_assembly(llvm_text(recipe))
        needed = hide_functions(module)
        assert not needed, f"a kernel needs {needed} at run time"
        return bytes(target_machine(level).emit_object(module))


@functools.cache  # Threads that miss the cache together compile once.
def llvm_text(recipe: Recipe) -> str:
    """A kernel, optimised, in LLVM's language."""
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
    return compiled.inspect_llvm(signature) + wrapper


def hide_functions(module: Any) -> list[str]:
    """Leave only the entry point in view. Gives the functions that must come from outside."""
    for symbol in module.functions:
        if not symbol.is_declaration and symbol.name != ENTRY_POINT:
            symbol.linkage = "internal"
    return [f.name for f in module.functions if f.is_declaration and not f.name.startswith("llvm.")]
