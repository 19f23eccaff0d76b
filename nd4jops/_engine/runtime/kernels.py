"""Built-in kernels by name: from the wheel's archive, from the user's cache, or else compiled.

Loading one needs no Numba.
"""

import importlib
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar

from nd4jops._engine.runtime import archive, cache
from nd4jops._engine.runtime.notice import compiling
from nd4jops._engine.runtime.target import target_machine

ENTRY_POINT = "nd4jops_kernel"

#: A factory, which is a "folder.module.function" in the engine, and then its arguments.
Recipe: TypeAlias = tuple[Any, ...]

_Made = TypeVar("_Made")


class Kernel(NamedTuple):
    address: int
    #: The code is freed with this.
    owner: object


_kernels: dict[Recipe, Kernel] = {}
#: Hold `loading` to import or to load code, which no fork must interrupt.
loading, _compiling = threading.RLock(), threading.RLock()
_held_for_fork: list[Any] = []


def _before_fork() -> None:
    """Wait for other threads' compilations, which a child would inherit half done and locked."""
    _compiling.acquire()
    numba_locks = sys.modules.get("numba.core.compiler_lock")
    _held_for_fork.append(_compiling)
    for lock in (getattr(numba_locks, "global_compiler_lock", None), loading):
        if lock is not None:
            lock.acquire()
            _held_for_fork.append(lock)


def _after_fork() -> None:
    held, _held_for_fork[:] = _held_for_fork[::-1], []
    for lock in held:
        lock.release()


if hasattr(os, "register_at_fork"):
    # Handlers run newest first, and the compiler needs the lock that `logging`'s takes.
    importlib.import_module("logging")
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )


def kernel(*recipe: str | int) -> Kernel:
    """The kernel that a `Recipe` makes."""
    found = _kernels.get(recipe)
    if found is None:
        with loading:
            code = archive.read(name_of(recipe))
            path = None if code else cache.path_of(name_of(recipe))
        if path and not (code := cache.read(path)):
            cache.write(path, code := compile_with("runtime.compiler", lambda it: it.build(recipe)))
        assert code
        found = _kernels.setdefault(recipe, load(code))
    return found


def name_of(recipe: Recipe) -> str:
    return "-".join(map(str, recipe))


def compile_with(module: str, build: Callable[[Any], _Made]) -> _Made:
    """Import one of the engine's modules that need Numba, and pass it to `build`.

    That runs in another thread: Ctrl-C then acts at once, and never tears Numba's own state.
    """
    outcome: list[_Made | BaseException] = []
    finished = threading.Event()

    def work() -> None:
        try:
            with _compiling:
                outcome.append(build(importlib.import_module(f"nd4jops._engine.{module}")))
        except BaseException as error:
            outcome.append(error)
        finished.set()

    with compiling():
        try:
            threading.Thread(target=work, name="nd4jops-compile").start()
        except RuntimeError:  # Python is exiting, or out of threads.
            work()
        finished.wait()
    if isinstance(outcome[0], BaseException):
        raise outcome[0]
    return outcome[0]


def load(code: bytes) -> Kernel:
    """From an object file."""
    with loading:
        from llvmlite import binding as llvm

        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return Kernel(engine.get_function_address(ENTRY_POINT), engine)
