"""`nd4jops pipeline`: run a saved model."""

from pathlib import Path
from typing import Annotated

import typer

from nd4jops._cli import arrays
from nd4jops._cli.console import fail


def command(
    model: Annotated[Path, typer.Argument(help="A SameDiff .fb file, or a DL4J model zip.")],
    inputs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=FILE]...",
            help="An array for each input. NAME= may be left out if the model has only one.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT", help="Save the results; several need .npz."),
    ] = None,
    select: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Compute this variable in place of the usual outputs."),
    ] = None,
) -> None:
    """Run a SameDiff or DL4J model on ND4J. With no inputs, describe it.

    \b
    Examples:
      nd4jops pipeline model.fb
      nd4jops pipeline model.fb input=x.npy -o out.npz
      nd4jops pipeline model.fb x.csv --select hidden
    """
    from nd4jops import jvm
    from nd4jops._files import writing

    holds_one = output is not None and writing.choose_format(output) != ".npz"
    # In a child JVM, so that a crash in a model's op is only an error.
    with jvm.connect(transport="py4j") as nd4j:
        loaded = nd4j.load_model(model)
        if not inputs and output is None and not select:
            typer.echo(loaded)
            return
        names = select or loaded.outputs
        if holds_one and len(names) > 1:
            fail(f"{output} can hold one array, not {len(names)}. Use .npz, or --select one.")
        files = _by_name(inputs or [], loaded.inputs)
        results = loaded.run({name: arrays.read(file) for name, file in files.items()}, names)
    if output is None:
        for name, result in results.items():
            typer.echo(f"{name}: {result.dtype}, {result.shape}\n{result}")
    else:
        arrays.write(output, results)


def _by_name(arguments: list[str], needed: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for argument in arguments:
        name, equals, file = argument.partition("=")
        if not equals:
            if len(needed) != 1:
                fail(f"say which input {argument} is, as NAME={argument}: {', '.join(needed)}.")
            name, file = needed[0], argument
        if name in files:
            fail(f"the input {name} is given twice.")
        files[name] = file
    return files
