"""The `nd4jops` command. Commands import the library when they run, so that --help is quick."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import nd4jops
from nd4jops._cli import check, console, convert, doctor, info, jvm, pipeline, port, run


class _PlainErrors(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with console.plain_errors():
            return super().invoke(ctx)


app = typer.Typer(
    cls=_PlainErrors,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"nd4jops {nd4jops.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version and exit."
        ),
    ] = False,
) -> None:
    """ND4J's index accumulations and scans, on parallel kernels or on a real ND4J.

    \b
    Examples:
      nd4jops info model.zip
      nd4jops run argamax coefficients.bin
      nd4jops run cumsum sales.csv --axis 0 -o totals.npy
      nd4jops convert weights.bin weights.npy
      nd4jops check
    """


app.command("check")(check.command)
app.command("port")(port.command)
app.command("run")(run.command)
app.command("convert")(convert.command)
app.command("info")(info.command)
app.command("pipeline")(pipeline.command)
app.command("doctor")(doctor.command)
app.add_typer(jvm.app, name="jvm")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, then raise SystemExit with its status."""
    app(arguments, prog_name="nd4jops")
