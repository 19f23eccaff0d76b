"""Built-in kernels by name: from the wheel's archive, from the user's cache, or else compiled.

Numba's own cache is not used, since it misses changes to a kernel's helpers in other files, and two
processes that add to one index can pair a signature with the wrong code. Here each kernel is one
file of machine code with a checksum, named by all that it depends on. Loading it needs no Numba.
"""

import contextlib
import ctypes
import functools
import hashlib
import importlib
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from nd4jops._engine.runtime import archive
from nd4jops._engine.runtime.notice import compiling
from nd4jops._engine.runtime.target import family, target, target_machine
from nd4jops._storage import atomic_write, cache_directory

ENTRY_POINT = "nd4jops_kernel"

#: A factory, which is a "folder.module.function" in the engine, and then its arguments.
Recipe: TypeAlias = tuple[Any, ...]

_DIGEST_SIZE = hashlib.sha256().digest_size
_NUMBA_SETTINGS = ("NUMBA_BOUNDSCHECK", "NUMBA_OPT")


class Kernel(NamedTuple):
    address: int
    #: Calls it with the GIL released.
    call: Callable[..., int]


_kernels: dict[Recipe, Kernel] = {}
_engines: list[Any] = []  # They own the code, and calls in other threads may need it at any time.
_lock, _compiling = threading.RLock(), threading.RLock()
_held_for_fork: list[Any] = []


def _before_fork() -> None:
    """Wait for other threads' compilations, which a child would inherit half done and locked."""
    _compiling.acquire()
    numba_locks = sys.modules.get("numba.core.compiler_lock")
    _held_for_fork.append(_compiling)
    for lock in (getattr(numba_locks, "global_compiler_lock", None), _lock):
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
        with _lock:  # These may import, which no fork must interrupt.
            code = archive.read(name_of(recipe))
            path = None if code else _folder() / name_of(recipe)
        if path and not (code := _read(path)):
            code = _compile(recipe)
            _write(path, code)
        assert code
        found = _kernels.setdefault(recipe, _load(code))
    return found


def name_of(recipe: Recipe) -> str:
    return "-".join(map(str, recipe))


def _folder() -> Path:
    return cache_directory() / "kernels" / _fingerprint()


@functools.cache
def _fingerprint() -> str:
    import llvmlite

    settings = [os.environ.get(name) for name in _NUMBA_SETTINGS]
    facts = (archive.source_digest(), llvmlite.__version__, family(), target(), settings)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]


def _checksum(path: Path, code: bytes) -> bytes:
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + code).digest()


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    code = stored[_DIGEST_SIZE:]
    return code if stored[:_DIGEST_SIZE] == _checksum(path, code) else None


def _write(path: Path, code: bytes) -> None:
    # The cache only saves time, so a read-only or full disk is no error.
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path, durable=False) as stream:
            stream.write(_checksum(path, code) + code)


def _compile(recipe: Recipe) -> bytes:
    """Compile in another thread: Ctrl-C then acts at once, and never tears Numba's own state."""
    outcome: list[bytes | BaseException] = []
    finished = threading.Event()

    def work() -> None:
        try:
            with _compiling:
                from nd4jops._engine.runtime.compiler import build

                outcome.append(build(recipe))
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


def _load(code: bytes) -> Kernel:
    """Stored code is one byte that counts the arguments, and then an object file."""
    with _lock:
        from llvmlite import binding as llvm

        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code[1:]))
        engine.finalize_object()
        _engines.append(engine)
        address = engine.get_function_address(ENTRY_POINT)
    prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * code[0])
    return Kernel(address, prototype(address))
