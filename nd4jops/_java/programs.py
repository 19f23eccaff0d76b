"""Running Java's programs, within what each system lets a command line hold."""

import contextlib
import locale
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from nd4jops._errors import JvmError

_SECONDS_BETWEEN_LOOKS, _SECONDS_TO_TIDY_UP = 0.1, 5


def is_spellable(text: str | Path) -> bool:
    """Java reads its options, and names its libraries, in the system's encoding."""
    with contextlib.suppress(UnicodeEncodeError):
        str(text).encode(system_encoding())
        return True
    return False


def system_encoding() -> str:
    return "utf-8" if sys.platform == "darwin" else locale.getencoding()


def require_spellable(arguments: Iterable[str | Path]) -> None:
    """Java would put question marks in a path, and then blame something else."""
    for part in (part for one in arguments for part in str(one).split(os.pathsep)):
        if not is_spellable(part):
            path = re.sub(r"^[\w.:-]+=", "", part)  # Less the option's name.
            way_out = (
                'Turn on "Use Unicode UTF-8" in the region settings of Windows'
                if sys.platform == "win32"
                else "Set LC_ALL=C.UTF-8"
            )
            raise JvmError(
                f"Java cannot read {path}, which has letters outside this system's encoding, "
                f"{system_encoding()}. {way_out}, or use folders with plain names: for Java, for "
                "your own code, and in ND4JOPS_CACHE_DIR, M2_REPO and TMPDIR."
            )


def argument_text(arguments: Iterable[str]) -> str:
    """What a file holds that `java @file` or a compiler reads. Windows takes either slash."""
    return "\n".join(f'"{one.replace(os.sep, "/")}"' for one in arguments)


def run(
    command: Sequence[str],
    folder: Path | None = None,
    variables: Mapping[str, str] | None = None,
    follow: Callable[[str], None] = lambda output: None,
) -> tuple[int, str]:
    """A program's exit status and output. `follow` is given each new piece of that."""
    require_spellable([*command, folder or ""])
    environment = {**os.environ, **(variables or {})}
    is_batch = re.search(r"(?i)\.(bat|cmd)$", command[0]) is not None
    # A file, since a pipe stays open for as long as any daemon that the program starts.
    with tempfile.TemporaryDirectory(prefix="nd4jops-", ignore_cleanup_errors=True) as scratch:
        log = Path(scratch, "output")
        with open(log, "wb") as sink:
            program = subprocess.Popen(
                _through_variables(command, environment) if is_batch else command,
                shell=is_batch,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
            )
        try:
            with open(log, encoding=system_encoding(), errors="replace") as stream:
                while not _ends(program, _SECONDS_BETWEEN_LOOKS):
                    follow(stream.read())
                follow(stream.read())
            return program.returncode, log.read_text(system_encoding(), "replace")
        finally:
            program.terminate()
            if not _ends(program, _SECONDS_TO_TIDY_UP):
                program.kill()
                program.wait()


def _ends(program: "subprocess.Popen[bytes]", seconds: float) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        program.wait(seconds)
    return program.returncode is not None


def _through_variables(command: Sequence[str], environment: dict[str, str]) -> str:
    """Windows runs a batch file in its shell, which would obey an & or a % in a path."""
    named = {f"ND4JOPS_ARGUMENT_{number}": one for number, one in enumerate(command)}
    environment.update(named)
    return " ".join(f'"%{name}%"' for name in named)
