"""Emit the shipped kernels for Arm, from any machine: python arm_kernels.py linux|apple ARCHIVE

Numba optimises them here for the baseline of this machine's family, and LLVM's code generator for
Arm does the rest. Each must be of its system's format, and need nothing but the C library.
"""

import collections
import functools
import os
import sys
import zipfile
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import lief
from llvmlite import binding as llvm

from nd4jops._engine.runtime import archive, shipping
from nd4jops._engine.runtime.kernels import ENTRY_POINT, name_of
from nd4jops._engine.runtime.target import levels, target_machine

#: LLVM's name for each, the class of its object files, and what it puts before a C name.
SYSTEMS = {
    "linux": ("aarch64-unknown-linux-gnu", lief.ELF.Binary, ""),
    "apple": ("arm64-apple-darwin24.3.0", lief.MachO.Binary, "_"),
}
IN_THE_C_LIBRARY = {"bzero", "memcpy", "memmove", "memset"}


def emit(system, batch):
    from nd4jops._engine.runtime.compiler import hide_functions, llvm_text, using_numba

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    with mock.patch.object(llvm, "get_process_triple", return_value=SYSTEMS[system][0]):
        (level,) = levels()
        machine, folder = target_machine(level), archive.folder(level)
    kernels = {}
    for recipe in batch:
        with using_numba():
            module = llvm.parse_assembly(llvm_text(recipe))
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        assert not hide_functions(module)
        kernels[folder + name_of(recipe)] = machine.emit_object(module)
    return kernels


def needed_by(system, code):
    """The functions that an object file leaves to others."""
    _, kind, prefix = SYSTEMS[system]
    binary = lief.parse(code)
    assert isinstance(binary, kind) and binary.abstract.header.architecture.name == "ARM64"
    # In Mach-O, a variable with no initial value has no section, but has a size for its value.
    section = "shndx" if system == "linux" else "numberof_sections"
    is_defined = {one.name: getattr(one, section) or one.value for one in binary.symbols}
    assert is_defined[prefix + ENTRY_POINT]
    return {name.removeprefix(prefix) for name in is_defined if name and not is_defined[name]}


def main(system, path):
    os.environ["NUMBA_CPU_NAME"] = "generic"
    needs = collections.Counter()
    with ProcessPoolExecutor(2) as pool, zipfile.ZipFile(path, "w") as zipped:
        for kernels in pool.map(functools.partial(emit, system), shipping.batches()):
            for name, code in kernels.items():
                zipped.writestr(name, code)
                needs.update(needed_by(system, code))
        print(
            f"{len(zipped.namelist())} kernels for {SYSTEMS[system][0]}. They need {dict(needs)}."
        )
    assert set(needs) <= IN_THE_C_LIBRARY


if __name__ == "__main__":
    main(*sys.argv[1:])
