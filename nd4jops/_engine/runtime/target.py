"""The CPU that kernels are compiled for."""

import contextlib
import functools
import os
import re
from typing import Any

_V3 = "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse4.2"
#: The levels of CPU that a wheel has kernels for, with the features that each needs. The first is
#: the one that all others include. Any other family has only its baseline.
_X86_LEVELS = {
    "x86-64-v3": _V3,
    "x86-64-v4": f"{_V3} avx512f avx512bw avx512cd avx512dq avx512vl",
}


@functools.cache
def target() -> tuple[str, str]:
    """The CPU's name and features, which Numba's environment variables override."""
    from llvmlite import binding as llvm

    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = os.environ.get("NUMBA_CPU_FEATURES")
    if features is None and name.lower() != "generic":
        with contextlib.suppress(RuntimeError):  # Not every system reports them.
            features = llvm.get_host_cpu_features().flatten()
    return name, features or ""


def family() -> str:
    """LLVM's name for this kind of CPU and operating system, less the system's release.

    That changes with each update of macOS or a BSD, and the kernels must outlast those.
    """
    from llvmlite import binding as llvm

    return re.sub(r"\d+(\.\d+)+$", "", llvm.get_process_triple())


def levels() -> dict[str, str]:
    return _X86_LEVELS if family().startswith("x86_64") else {"generic": ""}


def supported_levels() -> list[str]:
    """The levels that this CPU can run, the best first."""
    features = {name[1:] for name in target()[1].split(",") if name.startswith("+")}
    return [level for level, needs in levels().items() if features >= set(needs.split())][::-1]


def target_machine(level: str | None = None) -> Any:
    """LLVM's code generator for a level, or else for this CPU."""
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = (level, "") if level else target()
    kind = llvm.Target.from_triple(family())
    relocation = "static" if kind.name.startswith("x86") else "default"
    return kind.create_target_machine(name, features, opt=3, reloc=relocation, jit=True)
