"""`nd4jops port`."""

import contextlib
import sys
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nd4jops._cli import java_options, models, port_network, tables
from nd4jops._cli.check import check_port
from nd4jops._cli.console import fail, note
from nd4jops._cli.ops import ArgOption, parse_values

if TYPE_CHECKING:
    from nd4jops._files.tables import Options


@tables.with_flags
def command(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="An op's Java source, or a DL4J model zip.")
    ],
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
    project: java_options.Project = None,
    sourcepath: java_options.SourcePath = None,
    like: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]FILE", help="A sample of a network's input, for the check."),
    ] = None,
    mask: Annotated[
        bool, typer.Option("--mask", help="Have the ONNX file take a mask for each sequence.")
    ] = False,
    normalizer: models.Normalizer = None,
    no_normalizer: models.NoNormalizer = False,
    saved_by: models.SavedBy = None,
    version: models.Version = None,
    *,
    wanted: "Options",
) -> None:
    """Translate a Java index op into Python, or a DL4J network into ONNX, and check the result.

    Nothing is written if it disagrees with the Java, and the status is then 1.

    \b
    Examples:
      nd4jops port MyOp.java -o my_op.py
      nd4jops port ClosestTo.java -o closest_to.py --arg 2.5
      nd4jops port src/main/java/com/acme/Peak.java --sourcepath ../common/src/main/java
      nd4jops port model.zip -o model.onnx
    """
    from nd4jops._storage import atomic_write

    is_network = _is_model(source)
    example = f"{source.stem}.onnx" if is_network else "my_op.py"
    _require_writable(output, source, force, example)
    if is_network:
        if arg or sourcepath:
            fail("--arg and --sourcepath are for a Java op. Leave them out for a network.")
        if output is None:
            fail(f"an ONNX file is not text. Name one, as in -o {example}.")
        options = models.load_options(normalizer, no_normalizer, saved_by)
        java = {
            "version": version,
            "classpath": classpath or (),
            "maven": maven or (),
            "project": project,
        }
        name, oracle = source.name, "DL4J"
        content = port_network.translate(
            source, options, like, wanted, mask, None if no_check else java
        )
    elif like or mask or normalizer or no_normalizer or saved_by or version:
        fail("--like, --mask, --normalizer, --saved-by and --nd4j are for a network. Drop them.")
    else:
        own, oracle = java_options.gather(classpath, maven, project), "the Java"
        name, content = _translate_op(source, arg, own, sourcepath, no_check)
    if output is None:
        sys.stdout.buffer.write(content)
        return
    _require_writable(output, source, force, example)  # again, since the check takes seconds
    with atomic_write(output) as file:
        file.write(content)
    note(f"Wrote {name} to {output} ({'not checked' if no_check else f'agrees with {oracle}'}).")


def _is_model(source: Path) -> bool:
    """A model's zip is often named .bin or .model."""
    if source.suffix.lower() in (".zip", ".fb", ".onnx"):
        return True
    return source.suffix.lower() not in (".java", ".jar") and zipfile.is_zipfile(source)


def _translate_op(
    java: Path, arg: list[str] | None, own: Any, sourcepath: Any, no_check: bool
) -> tuple[str, bytes]:
    from nd4jops._port import translate

    roots = [*(sourcepath or ()), *(own.source_roots if own else ())]
    port = translate(java, roots, next(iter(own.versions), None) if own else None)
    for warning in port.warnings:
        note(f"warning: {warning}")
    if not no_check:
        with contextlib.redirect_stdout(sys.stderr):
            agrees = check_port(java, port.load(), parse_values(arg), own, sourcepath)
        if not agrees:
            note("The port and the Java disagree, so nothing was written. --no-check writes it.")
            raise typer.Exit(1)
    # Python reads source as UTF-8, whatever the terminal's encoding is.
    return port.class_name, port.source.encode()


def _require_writable(output: Path | None, source: Path, force: bool, example: str) -> None:
    if output is None:
        return
    if output.is_dir():
        fail(f"{output} is a folder. Name a file, such as {output / example}.")
    if not output.parent.is_dir():
        fail(f"there is no folder {output.parent}. Create it first.")
    if output.exists() and output.samefile(source):
        fail(f"{output} is the source itself. Name another file, such as {example}.")
    if output.exists() and not force:
        fail(f"{output} exists. Pass --force to overwrite it.")
