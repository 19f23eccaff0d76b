"""The options that `pipeline` and `port` share for a model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nd4jops._cli import arrays, tables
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
    return {name: arrays.read(file, wanted) for name, file in _files(arguments, inputs).items()}


def read_batch(
    arguments: list[str] | None, masks: list[str] | None, inputs: list[str], wanted: "Options"
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The same and their masks, with the rows in the order of the first table that labels them."""
    files = _files(arguments, inputs), _files(masks, inputs)
    wanted = wanted._replace(keeps_labels=sum(map(len, files)) > 1)
    arrays_and_masks: tuple[dict[str, Any], dict[str, Any]] = {}, {}
    order: tuple[Any, ...] = ()
    for specs, found in zip(files, arrays_and_masks, strict=True):
        for name, spec in specs.items():
            held = arrays.contents(spec, wanted)
            found[name] = tables.rows_lined_up(
                arrays.only_array(held, spec), held.labels, order, spec
            )
            order = order or held.labels
        wanted = wanted._replace(columns=None)  # --columns is not for masks.
    return arrays_and_masks


def _files(arguments: list[str] | None, inputs: list[str]) -> dict[str, str]:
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
    return files
