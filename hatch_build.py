"""The build steps: choosing the dependencies, and compiling the common kernels into a wheel."""

import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging import tags

HAS_GIL = not sysconfig.get_config_var("Py_GIL_DISABLED")


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        for_porter = self.config["with-gil"] if HAS_GIL else []
        metadata["dependencies"] = self.config["everywhere"] + for_porter


class Build(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name == "sdist":
            # It states no requirements, or installers would take them for those of every Python.
            core = self.metadata.core
            self._stated = core.dependencies.copy(), core.optional_dependencies.copy()
            core.dependencies.clear()
            core.optional_dependencies.clear()
            core.dynamic.extend(["dependencies", "optional-dependencies"])
        elif version != "editable":  # Its source may change, which would make kernels stale.
            self._ship_kernels(build_data)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self.target_name == "sdist":  # This process may build a wheel next.
            core = self.metadata.core
            core.dependencies.extend(self._stated[0])
            core.optional_dependencies.update(self._stated[1])
            core.dynamic.clear()

    def _ship_kernels(self, build_data: dict[str, Any]) -> None:
        """This needs no C compiler."""
        build_data["tag"], build_data["pure_python"] = wheel_tag(), False
        self._folder = tempfile.TemporaryDirectory()
        archive = Path(self._folder.name, "kernels.zip")
        command = [sys.executable, "-B", "-m", "nd4jops._engine.runtime.shipping", archive]
        done = subprocess.run(command, cwd=self.root, capture_output=True, errors="replace")
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            self.app.display_warning(f"nd4jops will compile its kernels on first use: {cause}")
            return
        build_data["force_include"][str(archive)] = "nd4jops/_engine/runtime/kernels.zip"


def wheel_tag() -> str:
    """The machine code suits this platform, and the dependencies this kind of Python."""
    # Not sysconfig's platform. On a Mac that may name two CPUs, or a release that no tag has.
    platform = next(one for one in tags.platform_tags() if not one.startswith(("many", "musl")))
    best = next(tags.sys_tags())
    return f"cp311-abi3-{platform}" if HAS_GIL else f"{best.interpreter}-{best.abi}-{platform}"
