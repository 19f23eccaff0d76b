"""`nd4jops jvm`: look after the jars."""

from typing import Annotated

import typer

from nd4jops._cli import java_options

app = typer.Typer(
    help="Look after ND4J's jars.\n\n\b\nExamples:\n  nd4jops jvm fetch",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
)


@app.command()
def fetch(
    versions: Annotated[
        list[str] | None,
        typer.Option("--nd4j", metavar="VERSION", help="This version, in place of the usual four."),
    ] = None,
    maven: java_options.Maven = None,
    project: java_options.Project = None,
) -> None:
    """Download and verify all that nd4jops can need, so that it works offline.

    The usual versions are those of `nd4jops check`: 1.0.0-M2.1, 1.0.0-beta7, 0.9.1 and 0.7.2.

    \b
    Examples:
      nd4jops jvm fetch
      nd4jops jvm fetch --nd4j 1.0.0-M1.1
    """
    from nd4jops._jvm import jars
    from nd4jops._nd4j.versions import USUAL, VERSIONS, require_version

    chosen = [require_version(version) for version in versions or USUAL]
    own = java_options.gather(None, maven, project)
    chosen += [version for version in (own.versions if own else ()) if version in VERSIONS]
    for name in jars.offline_bundles(chosen):
        files = jars.fetch(name)
        size = sum(file.stat().st_size for file in files)
        typer.echo(f"{name}: {len(files)} jar{'s' * (len(files) > 1)}, {size / 1e6:.0f} MB")
    if own:
        typer.echo(f"your artifacts: {len(own.paths)} jar{'s' * (len(own.paths) > 1)}")
