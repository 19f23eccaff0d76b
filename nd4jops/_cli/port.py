"""`nd4jops port`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from nd4jops._cli import java_options
from nd4jops._cli.check import check_port
from nd4jops._cli.console import fail, note
from nd4jops._cli.ops import ArgOption, parse_values


def command(
    java: Annotated[Path, typer.Argument(metavar="MyOp.java", help="The op's Java source.")],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Write the port here, not to stdout."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite FILE.")] = False,
    no_check: Annotated[
        bool, typer.Option("--no-check", help="Skip the cross-check, which runs the Java.")
    ] = False,
    arg: ArgOption = None,
    classpath: java_options.ClassPath = None,
    maven: java_options.Maven = None,
    sourcepath: java_options.SourcePath = None,
) -> None:
    """Translate a Java index op into Python, and check it against the Java.

    Nothing is written if the two disagree, and the status is then 1.

    \b
    Examples:
      nd4jops port MyOp.java -o my_op.py
      nd4jops port ClosestTo.java -o closest_to.py --arg 2.5
      nd4jops port src/main/java/com/acme/Peak.java --sourcepath ../common/src/main/java
    """
    from nd4jops._port import translate
    from nd4jops._storage import atomic_write

    _require_writable(output, java, force)
    own = java_options.gather(classpath, maven)
    port = translate(java, sourcepath, next(iter(own.versions), None) if own else None)
    for warning in port.warnings:
        note(f"warning: {warning}")
    if not no_check:
        with contextlib.redirect_stdout(sys.stderr):
            agrees = check_port(java, port.load(), parse_values(arg), own, sourcepath)
        if not agrees:
            note("The port and the Java disagree, so nothing was written. --no-check writes it.")
            raise typer.Exit(1)
    # Python reads source as UTF-8, whatever the terminal's encoding is.
    source = port.source.encode()
    if output is None:
        sys.stdout.buffer.write(source)
        return
    _require_writable(output, java, force)  # again, since the check takes seconds
    with atomic_write(output) as file:
        file.write(source)
    checked = "not checked" if no_check else "agrees with the Java"
    note(f"Wrote {port.class_name} to {output} ({checked}).")


def _require_writable(output: Path | None, java: Path, force: bool) -> None:
    if output is None:
        return
    if output.is_dir():
        fail(f"{output} is a folder. Name a file, such as {output / 'my_op.py'}.")
    if not output.parent.is_dir():
        fail(f"there is no folder {output.parent}. Create it first.")
    if output.exists() and output.samefile(java):
        fail(f"{output} is the Java source itself. Name a .py file.")
    if output.exists() and not force:
        fail(f"{output} exists. Pass --force to overwrite it.")
