"""The options that `pipeline` and `port` share for a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nd4jops._cli import arrays
from nd4jops._cli.console import fail

if TYPE_CHECKING:
    from nd4jops._files.tables import Options

Normalizer = Annotated[
    Path | None,
    typer.Option("--normalizer", metavar="FILE", help="Apply this in place of the zip's own."),
]
NoNormalizer = Annotated[bool, typer.Option("--no-normalizer", help="Take the bare network.")]
SavedBy = Annotated[
    str | None,
    typer.Option("--saved-by", metavar="VERSION", help="The DL4J that saved it, if asked for."),
]
Version = Annotated[
    str | None,
    typer.Option("--nd4j", metavar="VERSION", help="By default the class path's, or the last."),
]


def load_options(normalizer: Path | None, no_normalizer: bool, saved_by: str | None) -> Any:
    """The keywords of `load_model`."""
    if no_normalizer and normalizer is not None:
        fail("--normalizer and --no-normalizer contradict each other. Leave one out.")
    return {"normalizer": False if no_normalizer else normalizer, "saved_by": saved_by}


def read_inputs(arguments: list[str] | None, inputs: list[str], wanted: "Options") -> Any:
    """The arrays, by input, of arguments such as `NAME=FILE`."""
    files: dict[str, str] = {}
    for argument in arguments or ():
        name, equals, file = argument.partition("=")
        if not equals:
            if len(inputs) != 1:
                fail(f"say which input {argument} is, as NAME={argument}: {', '.join(inputs)}.")
            name, file = inputs[0], argument
        if name in files:
            fail(f"the input {name} is given twice.")
        files[name] = file
    return dict(zip(files, arrays.read_batch([*files.values()], wanted), strict=True))
