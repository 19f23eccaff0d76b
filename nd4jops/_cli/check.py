"""`nd4jops check`."""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nd4jops._cli import arrays, check_output, java_options, ops
from nd4jops._cli.console import fail, progress

if TYPE_CHECKING:
    from nd4jops._check.report import Report
    from nd4jops._check.survey import Row
    from nd4jops._dtypes import Array
    from nd4jops._jvm.users_jars import UsersJars


def command(
    op: Annotated[
        str | None,
        typer.Argument(
            metavar="[OP]",
            help="A built-in, MyOp.java or my_op.py:Name. By default, every built-in.",
            show_default=False,
        ),
    ] = None,
    port: Annotated[
        str | None,
        typer.Option(
            "--port", metavar="my_op.py", help="The Java op's port. By default one is generated."
        ),
    ] = None,
    arg: ops.ArgOption = None,
    nd4j: Annotated[
        list[str] | None,
        typer.Option(
            "--nd4j", metavar="VERSION", help="Only this ND4J version. Repeat it for several."
        ),
    ] = None,
    data: Annotated[
        list[str] | None,
        typer.Option(
            "--data",
            metavar="FILE",
            help="Use this array, whole and along each axis, in place of generated ones. Give it "
            "twice for a pairwise op.",
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option("--seed", metavar="N", help="The same seed gives the same inputs.")
    ] = 0,
    as_json: arrays.JsonOption = False,
    classpath: java_options.ClassPath = None,
    maven: java_options.Maven = None,
) -> None:
    """Compare the native kernels, the plain loop and a real ND4J, or a Java op and its port.

    The status is 0 if all agree or only ND4J's known faults appear, 1 for an unexplained
    mismatch, and 2 for bad usage or input.

    \b
    Examples:
      nd4jops check
      nd4jops check argamin --nd4j 0.9.1
      nd4jops check cumsum --data weights.bin
      nd4jops check ClosestTo.java --port closest_to.py --arg 2.5
    """
    from nd4jops._jvm import jars

    source = None if op is None else ops.locate(op)
    versions = list(dict.fromkeys(map(jars.require_version, nd4j or ())))
    is_java = isinstance(source, ops.OpFile) and source.is_java
    own = java_options.gather(classpath, maven)
    if own is not None and not is_java:
        if isinstance(source, ops.OpFile) or not own.versions:
            fail("--classpath and --maven are for a Java op's libraries, or name an ND4J to check.")
        versions = [jars.require_version(own.choose_version(one)) for one in nd4j or own.versions]
    if port is not None and not is_java:
        fail("--port goes with a Java op, as in: nd4jops check MyOp.java --port my_op.py")
    if len(data or ()) > (2 if isinstance(source, ops.OpFile) else 1):
        fail("there are too many of --data. Pass one array, or two for a pairwise op.")
    inputs = [arrays.read(spec) for spec in data or ()]
    rows: list[Row] = []
    if not isinstance(source, ops.OpFile):
        if arg:
            fail("--arg is for the constructor of your own op, and a built-in has none.")
        rows = _check_builtins(source.name if source else None, versions, inputs, seed)
        reports = [row.report for row in rows]
    elif is_java:
        definition, values = _load_port(source, port), ops.parse_values(arg)
        chosen: Sequence[str | None] = [*versions] or [None]
        reports = [
            report
            for version in chosen
            for report in _check_op(source, definition, values, version, inputs, seed, own)
        ]
    else:
        if versions:
            fail("ND4J cannot run a Python op. Name its Java twin: MyOp.java --port my_op.py")
        definition = ops.load_definition(source)
        reports = _check_op(None, definition, ops.parse_values(arg), None, inputs, seed)
    if as_json:
        typer.echo(json.dumps(check_output.as_json(reports, rows, seed)))
    elif rows:
        typer.echo(check_output.table(rows, seed, data[0] if data else None))
    else:
        typer.echo(check_output.text(reports))
    if not all(report.ok for report in reports):
        raise typer.Exit(1)


def check_port(java: Path, definition: Any, values: Sequence[Any], own: "UsersJars | None") -> bool:
    """What `nd4jops check MyOp.java` does, for a port that is loaded already."""
    reports = _check_op(ops.OpFile(java, None), definition, values, None, [], 0, own)
    typer.echo(check_output.text(reports))
    return all(report.ok for report in reports)


@contextlib.contextmanager
def _steps(total: int) -> Iterator[Callable[[str], Callable[[], None]]]:
    """Yields a function that begins a named step, and returns what to call for each input."""
    with progress("Starting", total) as update:
        done = itertools.count()

        def begin(name: str) -> Callable[[], None]:
            update(completed=next(done), description=f"Checking {name}")
            count = itertools.count(1)
            return lambda: update(description=f"Checking {name}, input {next(count)}")

        yield begin


def _check_builtins(
    only: str | None, versions: Sequence[str], inputs: "Sequence[Array]", seed: int
) -> "list[Row]":
    from nd4jops._check import survey
    from nd4jops._ops.builtins import BUILTINS

    x = inputs[0] if inputs else None
    names = [only] if only else list(BUILTINS)
    if not only and x is not None and x.dtype.kind == "c":
        names.remove("logcumsumexp")
    versions = versions or survey.available_versions()
    with _steps(len(names)) as begin:
        return [survey.survey(name, versions, x, seed, not only, begin(name)) for name in names]


def _load_port(java: ops.OpFile, spec: str | None) -> Any:
    if spec is not None:
        source = ops.locate(spec)
        if not isinstance(source, ops.OpFile) or source.is_java:
            fail(f"--port is {spec!r}. Pass a Python file, as my_op.py or my_op.py:Name.")
        return ops.load_definition(source)
    if java.path.suffix != ".java":
        fail("a jar has no source to port. Pass --port my_op.py.")
    from nd4jops._port import translate

    return translate(java.path).load()


def _check_op(
    java: ops.OpFile | None,
    definition: Any,
    values: Sequence[Any],
    version: str | None,
    inputs: "Sequence[Array]",
    seed: int,
    own: "UsersJars | None" = None,
) -> "list[Report]":
    """A report for each set of constructor arguments, up to the first with a mismatch."""
    from nd4jops._backends import jvm
    from nd4jops._check import check, survey
    from nd4jops._check.constructors import draw_arguments
    from nd4jops._errors import InvalidValueError

    op_class = jvm.OpClass(java.path, java.name, version, own) if java else None
    parameters = ops.constructor_parameters(definition)
    sets = [tuple(values)] if values else draw_arguments(parameters, op_class, seed)
    names = [parameter.name for parameter in parameters]
    x, y, *_ = [*inputs, None, None]
    reports: list[Report] = []
    with _steps(len(sets)) as begin:
        for arguments in sets:
            try:
                against = jvm.JavaOp(op_class, arguments) if op_class else "reference"
            except InvalidValueError as refusal:
                if values:
                    raise
                if not reports and arguments is sets[-1]:
                    fail(f"{refusal} No drawn argument suits it: pass --arg VALUE for each.")
                continue
            op = ops.construct(definition, arguments)
            listed = ", ".join(f"{n}={v!r}" for n, v in zip(names, arguments, strict=False))
            title = f"{getattr(definition, '__name__', type(op).__name__)}({listed})"
            reports.append(check(op, x, y, survey.every_axis(x), against, seed, begin(title)))
            reports[-1]._op = f"{title} on ND4J {op_class.version}" if op_class else title
            if not reports[-1].ok:
                break
    return reports
