"""The kernels that the wheel carries. `shipping.py` makes the archive; a checkout has none."""

import functools
import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from nd4jops._engine.runtime.target import family, supported_levels

PATH = Path(__file__).with_name("kernels.zip")

PACKAGE = Path(__file__).parents[2]
# Kernels are made from the engine, and from constants in these.
_OTHER_SOURCES = ("_dtypes.py", "_ops/builtins.py")


@functools.cache
def source_digest() -> str:
    """It changes with any file that a built-in kernel is made from."""
    engine = [path for path in (PACKAGE / "_engine").rglob("*.py") if path.parent.name != "jit"]
    return digest_of([*engine, *[PACKAGE / name for name in _OTHER_SOURCES]])


def digest_of(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(paths)))).hexdigest()[:20]


def folder(level: str) -> str:
    """Where a level's kernels lie in the archive. The name holds all that they depend on."""
    return f"{source_digest()}/{family()}/{level}/"


def read(name: str) -> bytes | None:
    """A kernel for the best level that this CPU runs, if the archive has a sound one."""
    if archive := _open():
        for level in supported_levels():
            try:
                return archive.read(folder(level) + name)
            except (KeyError, zipfile.BadZipFile, zlib.error):
                continue
    return None


def usable_kernels() -> dict[str, int]:
    """How many kernels the archive has for each level that this CPU runs."""
    names = archive.namelist() if (archive := _open()) else []
    counts = {
        level: sum(name.startswith(folder(level)) for name in names) for level in supported_levels()
    }
    return {level: count for level, count in counts.items() if count}


@functools.cache
def _open() -> zipfile.ZipFile | None:
    try:
        # Read whole, since forked processes would share an open file's position.
        return zipfile.ZipFile(io.BytesIO(PATH.read_bytes()))
    except (OSError, zipfile.BadZipFile):
        return None
