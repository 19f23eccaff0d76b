"""Emit the shipped kernels for Linux on aarch64, from any machine: python arm_kernels.py ARCHIVE

Compiling them under emulation would take far longer. Numba optimises them here for the baseline
of this machine's family, and LLVM's code generator for Arm does the rest.
"""

import os
import sys
import zipfile
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

from llvmlite import binding as llvm

from nd4jops._engine.runtime import archive, shipping
from nd4jops._engine.runtime.kernels import name_of
from nd4jops._engine.runtime.target import levels, target_machine

ARM = "aarch64-unknown-linux-gnu"


def emit(batch):
    from nd4jops._engine.runtime.compiler import hide_functions, llvm_text, using_numba

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    with mock.patch.object(llvm, "get_process_triple", return_value=ARM):
        (level,) = levels()
        machine, folder = target_machine(level), archive.folder(level)
    kernels = {}
    for recipe in batch:
        with using_numba():
            module = llvm.parse_assembly(llvm_text(recipe))
        module.triple, module.data_layout = ARM, str(machine.target_data)
        assert not hide_functions(module)
        kernels[folder + name_of(recipe)] = machine.emit_object(module)
    return kernels


if __name__ == "__main__":
    os.environ["NUMBA_CPU_NAME"] = "generic"
    with ProcessPoolExecutor(2) as pool, zipfile.ZipFile(sys.argv[1], "w") as zipped:
        for kernels in pool.map(emit, shipping.batches()):
            for name, code in kernels.items():
                zipped.writestr(name, code)
