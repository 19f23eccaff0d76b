"""Running a build tool, and reading what our part inside it reports.

That part is Extension.java in Maven, and describe.gradle in Gradle. Each writes rows of fields
between tabs, with the row's kind first:

- `module NAME ENCODING`, and `needs NAME OTHER`
- `sources`, `generated`, `tests`, `resources` or `classes`, then `NAME FOLDER`
- `jar` or `extra`, then `NAME COORDINATE FILE`: one for run time, or one only for compiling
- `left_out COORDINATE`, and `bad_pom COORDINATE TROUBLE`
- `range` for one of Maven's, and `changing` for a snapshot or a dynamic version of Gradle's
- `build_file PATH PATTERN`, and `read PATH` for any other file that the answer rests on
"""

import contextlib
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from nd4jops._errors import JvmError
from nd4jops._java.progress import progress
from nd4jops._java.secrecy import without_secrets

Rows = list[list[str]]

_MOST_LINES, _LONGEST_LINE = 8, 700
_SECONDS_TO_TIDY_UP = 5


def run(
    command: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    task: str,
    cause: Callable[[str], Sequence[str]],
    secrets: Sequence[Path] = (),
) -> Rows:
    """`task` names the tool and its work. `cause` picks the lines that say why it failed.

    `secrets` are files whose passwords the tool may print.
    """
    try:
        with tempfile.TemporaryDirectory(prefix="nd4jops-") as scratch, progress(task) as show:
            answer = Path(scratch, "answer")
            environment = {**os.environ, **variables, "ND4JOPS_ANSWER": str(answer)}
            status, output = _follow(command, folder, environment, show)
            if status == 0 and answer.exists():
                return [line.split("\t") for line in answer.read_text("utf-8").split("\n") if line]
    except OSError as error:
        raise JvmError(f"{task} failed: cannot run {command[0]} ({error.strerror}).") from None
    output = without_secrets(output, secrets)
    lines = [line.rstrip() for line in cause(output) if line.strip()][:_MOST_LINES]
    lines = lines or output.strip().splitlines()[-_MOST_LINES:] or [f"Its exit status is {status}."]
    raise JvmError(f"{task} failed:\n" + "\n".join(line[:_LONGEST_LINE] for line in lines))


def _follow(
    command: Sequence[str], folder: Path, environment: dict[str, str], show: Callable[[str], None]
) -> tuple[int, str]:
    lines = []
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as tool:
        assert tool.stdout is not None
        try:
            for line in tool.stdout:
                lines.append(line)
                # Only the file's name, since the rest of an address may hold a token.
                if name := re.search(r"Downloading .*/([\w.+-]+\.(?:jar|pom))$", line.rstrip()):
                    show(f"fetching {name[1]}")
            return tool.wait(), "".join(lines)
        finally:
            tool.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                tool.wait(_SECONDS_TO_TIDY_UP)
            tool.kill()
