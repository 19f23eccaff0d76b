"""The build step that compiles the common kernels into a wheel. It needs no C compiler."""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ShipKernels(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # Its source may change, which would make them stale.
            return
        self._folder = tempfile.TemporaryDirectory()
        archive = Path(self._folder.name, "kernels.zip")
        command = [sys.executable, "-B", "-m", "nd4jops._engine.runtime.shipping", archive]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            self.app.display_warning(f"nd4jops will compile its kernels on first use: {cause}")
            return
        build_data["force_include"][str(archive)] = "nd4jops/_engine/runtime/kernels.zip"
        # The machine code suits one platform, but any Python.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["tag"], build_data["pure_python"] = f"py3-none-{platform}", False
