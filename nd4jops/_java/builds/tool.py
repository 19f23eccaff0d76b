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

import functools
import re
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from nd4jops._errors import JvmError
from nd4jops._java import programs
from nd4jops._java.progress import progress
from nd4jops._java.secrecy import without_secrets

Rows = list[list[str]]

_MOST_LINES, _LONGEST_LINE = 8, 700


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
            variables = {**variables, "ND4JOPS_ANSWER": str(answer)}
            follow = functools.partial(_show_downloads, show)
            status, output = programs.run(command, folder, variables, follow)
            if status == 0 and answer.exists():
                return [line.split("\t") for line in answer.read_text("utf-8").split("\n") if line]
    except OSError as error:
        raise JvmError(f"{task} failed: cannot run {command[0]} ({error.strerror}).") from None
    output = without_secrets(output, secrets)
    lines = [line.rstrip() for line in cause(output) if line.strip()][:_MOST_LINES]
    lines = lines or output.strip().splitlines()[-_MOST_LINES:] or [f"Its exit status is {status}."]
    raise JvmError(f"{task} failed:\n" + "\n".join(line[:_LONGEST_LINE] for line in lines))


def _show_downloads(show: Callable[[str], None], output: str) -> None:
    # Only the file's name, since the rest of an address may hold a token.
    if names := re.findall(r"(?m)Downloading .*/([\w.+-]+\.(?:jar|pom)) *$", output):
        show(f"fetching {names[-1]}")
