"""Built-in kernels by name: from this process, from disk, or else compiled.

Numba's own cache is not used, since it misses changes to a kernel's helpers in other files, and two
processes that add to one index can pair a signature with the wrong code. Here each kernel is one
file of machine code with a checksum, named by all that it depends on. Loading it needs no Numba.
"""

import contextlib
import ctypes
import functools
import hashlib
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from nd4jops._storage import atomic_write, cache_directory

ENTRY_POINT = "nd4jops_kernel"

_DIGEST_SIZE = hashlib.sha256().digest_size
_NUMBA_SETTINGS = ("NUMBA_BOUNDSCHECK", "NUMBA_OPT")


class Kernel(NamedTuple):
    address: int
    #: Calls it with the GIL released.
    call: Callable[..., int]


_kernels: dict[tuple[Any, ...], Kernel] = {}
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
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )


def kernel(factory: str, *arguments: str | int) -> Kernel:
    """The kernel that `factory`, a "module.function" in this package, makes from the arguments."""
    key = (factory, *arguments)
    found = _kernels.get(key)
    if found is None:
        path = _folder() / "-".join(map(str, key))
        record = _read(path)
        if record is None:
            record = _compile(factory, arguments)
            _write(path, record)
        found = _kernels.setdefault(key, _load(record))
    return found


@functools.cache
def target() -> tuple[str, str]:
    """The CPU's name and features, which Numba's environment variables override."""
    with _lock:
        from llvmlite import binding as llvm

        name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
        features = os.environ.get("NUMBA_CPU_FEATURES")
        if features is None and name.lower() != "generic":
            with contextlib.suppress(RuntimeError):  # Not every system reports them.
                features = llvm.get_host_cpu_features().flatten()
        return name, features or ""


def target_machine() -> Any:
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = target()
    family = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if family.name.startswith("x86") else "default"
    return family.create_target_machine(name, features, opt=3, reloc=relocation, jit=True)


def _folder() -> Path:
    with _lock:  # It may import, which no fork must interrupt.
        return cache_directory() / "kernels" / _fingerprint()


@functools.cache
def _fingerprint() -> str:
    import llvmlite

    here = Path(__file__).parents[1]
    settings = [os.environ.get(name) for name in _NUMBA_SETTINGS]
    # Kernels find an array's data just past Python's object header, whose size varies by build.
    platform = (llvmlite.__version__, sys.platform, object.__basicsize__, target())
    digest = hashlib.sha256(repr((platform, settings)).encode())
    for source in (*sorted(here.rglob("*.py")), here.parent / "_dtypes.py"):
        if source.parent.name != "jit":
            digest.update(source.read_bytes())
    return digest.hexdigest()[:20]


def _checksum(path: Path, record: bytes) -> bytes:
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + record).digest()


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    record = stored[_DIGEST_SIZE:]
    return record if stored[:_DIGEST_SIZE] == _checksum(path, record) else None


def _write(path: Path, record: bytes) -> None:
    # The cache only saves time, so a read-only or full disk is no error.
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path, durable=False) as stream:
            stream.write(_checksum(path, record) + record)


def _compile(factory: str, arguments: tuple[str | int, ...]) -> bytes:
    """Compile in another thread: Ctrl-C then acts at once, and never tears Numba's own state."""
    outcome: list[bytes | BaseException] = []
    finished = threading.Event()

    def work() -> None:
        try:
            with _compiling:
                from nd4jops._engine.runtime.compiler import build

                outcome.append(build(factory, arguments))
        except BaseException as error:
            outcome.append(error)
        finished.set()

    try:
        threading.Thread(target=work, name="nd4jops-compile").start()
    except RuntimeError:  # Python is exiting, or out of threads.
        work()
    finished.wait()
    if isinstance(outcome[0], BaseException):
        raise outcome[0]
    return outcome[0]


def _load(record: bytes) -> Kernel:
    """A record is one byte that counts the arguments, and then an object file."""
    with _lock:
        from llvmlite import binding as llvm

        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(record[1:]))
        engine.finalize_object()
        _engines.append(engine)
        address = engine.get_function_address(ENTRY_POINT)
    prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * record[0])
    return Kernel(address, prototype(address))
