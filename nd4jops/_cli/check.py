"""`nd4jops check`."""

import contextlib
import inspect
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nd4jops._cli import arrays, check_function, check_output, java_options, models, ops, tables
from nd4jops._cli.check_progress import steps
from nd4jops._cli.console import fail, note

if TYPE_CHECKING:
    from nd4jops._check.builtins.survey import Row
    from nd4jops._check.functions import Request
    from nd4jops._check.of_ops import Input
    from nd4jops._check.trial.report import Report
    from nd4jops._files.tables import Options
    from nd4jops._jvm.users_jars import UsersJars

_TOO_MANY = "there are too many of --data or --like. Pass one array, or two for a pairwise op."


@tables.with_flags
def command(
    op: Annotated[
        str | None,
        typer.Argument(
            metavar="[OP]",
            help="A built-in, MyOp.java, my_op.py:Name, or with --against rewrite.py:function. By "
            "default, every built-in.",
            show_default=False,
        ),
    ] = None,
    quick: Annotated[
        bool,
        typer.Option(
            "--quick", help="Only the common ops and types, on one ND4J. This takes seconds."
        ),
    ] = False,
    against: Annotated[
        str | None,
        typer.Option(
            "--against",
            metavar="WHAT",
            help="What a function must match: com.acme.Scoring.score, Scoring.java:score, a "
            "model's file, other.py:function or a recording's .npz.",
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
            help="Check on this array; an op, whole and along each axis. Repeat it for a pairwise "
            "op, or for a function's several arguments.",
        ),
    ] = None,
    like: Annotated[
        list[str] | None,
        typer.Option(
            "--like",
            metavar="FILE",
            help="Check on generated arrays like this one. Repeat it as --data.",
        ),
    ] = None,
    case: Annotated[
        list[str] | None,
        typer.Option(
            "--case",
            metavar="FILE",
            help="Call a function with this file's path. Repeat it, or quote a pattern.",
        ),
    ] = None,
    record: Annotated[
        Path | None,
        typer.Option(
            "--record",
            metavar="FILE.npz",
            help="Keep the inputs and the answers of --against, to check against with no Java.",
        ),
    ] = None,
    *,
    wanted: "Options",
    rtol: Annotated[
        float | None,
        typer.Option(metavar="X", help="How far a function's results may differ, as a share."),
    ] = None,
    atol: Annotated[
        float | None, typer.Option(metavar="X", help="How much further they may differ.")
    ] = None,
    normalizer: models.Normalizer = None,
    no_normalizer: models.NoNormalizer = False,
    saved_by: models.SavedBy = None,
    seed: Annotated[
        int, typer.Option("--seed", metavar="N", help="The same seed gives the same inputs.")
    ] = 0,
    as_json: arrays.JsonOption = False,
    classpath: java_options.ClassPath = None,
    maven: java_options.Maven = None,
    project: java_options.Project = None,
    sourcepath: java_options.SourcePath = None,
) -> None:
    """Compare the built-ins with a real ND4J, a port with its Java op, or a rewrite with Java.

    The status is 0 if all agree or only ND4J's known faults appear on generated inputs, 1 for a
    mismatch, and 2 for bad usage or input.

    \b
    Examples:
      nd4jops check --quick
      nd4jops check
      nd4jops check argamin --nd4j 0.9.1
      nd4jops check cumsum --data weights.bin
      nd4jops check ClosestTo.java --port closest_to.py --arg 2.5
      nd4jops check rewrite.py:score --against acme.Scoring.score --classpath app.jar --like x.csv
      nd4jops check rewrite.py:forward --against model.zip --data images.npy
      nd4jops check rewrite.py:read --against Ocr.java:read --case "*.png" --record answers.npz
      nd4jops check rewrite.py:read --against answers.npz
    """
    from nd4jops._check.dispatch import tolerances
    from nd4jops._check.functions import Request
    from nd4jops._check.functions.recording import names_a_recording
    from nd4jops._nd4j.versions import require_version

    if data and like:
        fail("--data is the input, and --like a sample to generate from. Pass one of them.")
    files = data or like or []
    if case and files:
        fail("--case passes a file as a path, and --data or --like as an array. Pass one of them.")
    if quick and (op or against or files or len(nd4j or ()) > 1):
        fail("--quick checks the common built-ins on one ND4J, with its own inputs. Drop it.")
    if wanted.is_given and not files:
        fail("--columns, --header and the like are for the tables of --data or --like.")
    versions = list(dict.fromkeys(map(require_version, nd4j or ())))
    own, values = java_options.gather(classpath, maven, project), ops.parse_values(arg)
    given = [arrays.read(spec, wanted) for spec in files]
    rows: list[Row] = []
    if against is None:
        if (rtol, atol, normalizer, saved_by) != (None,) * 4 or no_normalizer:
            fail("--rtol, --atol and --normalizer are for a function, and go with --against.")
        if case or record:
            fail("--case and --record are for a function, and go with --against.")
        inputs = _inputs_of_an_op(given, bool(like), seed)
        reports, rows = _check_ops(op, port, values, versions, inputs, seed, own, sourcepath, quick)
    else:
        if op is None or port is not None or not (files or case or names_a_recording(against)):
            fail("--against takes a function, and --data, --like or --case, but no --port.")
        if values and not (files or case):
            fail(f"{against} holds the arguments of each call. Drop --arg.")
        if sourcepath:
            fail("--sourcepath is for a Java op. Pass a method's compiled classes as --classpath.")
        cases = [(path, *values) for path in check_function.files_of(case)] if case else None
        arguments = [*given, *values] if files else None
        request = Request(arguments, bool(like), cases, seed, tolerances(rtol, atol), record)
        loading = models.load_options(normalizer, no_normalizer, saved_by)
        reports = _check_function(op, against, versions, own, loading, request)
    if files and not like and against is None:
        from nd4jops._check.of_ops import excuse_nothing

        for report in reports:
            excuse_nothing(report)
    if as_json:
        typer.echo(json.dumps(check_output.as_json(reports, rows, seed)))
    elif quick:
        typer.echo(check_output.summary(reports, seed))
    elif rows:
        typer.echo(check_output.table(rows, seed, files[0] if files else None))
    else:
        typer.echo(check_output.text(reports))
    if not all(report.ok for report in reports):
        raise typer.Exit(1)


def check_port(
    java: Path,
    definition: Any,
    values: Sequence[Any],
    own: "UsersJars | None",
    sourcepath: Sequence[str] | None = None,
) -> bool:
    """What `nd4jops check MyOp.java` does, for a port that is loaded already."""
    reports = _check_op(ops.OpFile(java, None), definition, values, None, [], 0, own, sourcepath)
    typer.echo(check_output.text(reports))
    return all(report.ok for report in reports)


def _check_function(
    spec: str,
    against: str,
    versions: Sequence[str],
    own: "UsersJars | None",
    loading: dict[str, Any],
    request: "Request",
) -> "list[Report]":
    """A report for each version."""
    from nd4jops._check import functions

    # ND4J's threads would spin between calls, which on a busy machine is many times slower.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    reports = []
    chosen: Sequence[str | None] = [*versions] or [None]
    # What the user's code prints must not spoil the JSON.
    with contextlib.redirect_stdout(sys.stderr), steps(len(chosen)) as begin:
        function = check_function.load_python(spec)
        for version in chosen:
            with check_function.opened(against, version, own, loading) as other:
                reports.append(functions.check_function(function, [other], request, begin(spec)))
            if version:
                reports[-1].name += f" on ND4J {version}"
    return reports


def _inputs_of_an_op(given: Sequence[Any], is_sample: bool, seed: int) -> "list[Input]":
    from nd4jops._check.of_ops import inputs_like

    if len(given) > 2:
        fail(_TOO_MANY)
    if is_sample:
        return inputs_like(given, seed)
    return [(given[0], given[1] if len(given) > 1 else None)] if given else []


def _check_ops(
    spec: str | None,
    port: str | None,
    values: Sequence[Any],
    versions: Sequence[str],
    inputs: "Sequence[Input]",
    seed: int,
    own: "UsersJars | None",
    sourcepath: Sequence[str] | None,
    is_quick: bool,
) -> "tuple[list[Report], list[Row]]":
    """The reports, and for built-ins the same with their times."""
    from nd4jops._nd4j.versions import require_version

    source = None if spec is None else ops.locate(spec)
    is_java = isinstance(source, ops.OpFile) and source.is_java
    if own is not None and not is_java:
        if isinstance(source, ops.OpFile) or not own.versions:
            fail("--classpath, --maven and --project are for a Java op, or name an ND4J to check.")
        versions = [require_version(own.choose_version(v)) for v in versions or own.versions]
    if sourcepath and not is_java:
        fail("--sourcepath goes with a Java op, as in: nd4jops check MyOp.java --sourcepath src")
    if port is not None and not is_java:
        fail("--port goes with a Java op, as in: nd4jops check MyOp.java --port my_op.py")
    if not isinstance(source, ops.OpFile):
        if values:
            fail("--arg is for the constructor of your own op, and a built-in has none.")
        if any(y is not None for _, y in inputs):
            fail(_TOO_MANY)
        name = source.name if source else None
        rows = _check_builtins(name, versions, [x for x, _ in inputs], seed, is_quick)
        return [row.report for row in rows], rows
    if is_java:
        reports = []
        chosen: Sequence[str | None] = [*versions] or [None]
        for one in chosen:
            version = own.choose_version(one) if own else one
            definition = _load_port(source, port, sourcepath, version)
            reports += _check_op(source, definition, values, one, inputs, seed, own, sourcepath)
        return reports, []
    if versions:
        fail("ND4J cannot run a Python op. Name its Java twin: MyOp.java --port my_op.py")
    definition = ops.load_definition(source)
    if inspect.isfunction(definition):
        fail(f"{spec} is no op. To check a function, pass --against and what it must match.")
    return _check_op(None, definition, values, None, inputs, seed), []


def _check_builtins(
    only: str | None, versions: Sequence[str], inputs: Sequence[Any], seed: int, is_quick: bool
) -> "list[Row]":
    from nd4jops._check.builtins import survey
    from nd4jops._check.builtins.builtin_inputs import SHIPPED_OPS, Breadth
    from nd4jops._ops.builtins import BUILTINS

    names, breadth = ([only], Breadth.FULL) if only else (list(BUILTINS), Breadth.BRIEF)
    versions = versions or survey.available_versions()
    if is_quick:
        names, breadth, versions = list(SHIPPED_OPS), Breadth.QUICK, versions[:1]
    elif not only and inputs and inputs[0].dtype.kind == "c":
        names.remove("logcumsumexp")
    is_long = breadth is Breadth.BRIEF
    if is_long:
        note("The first full check compiles kernels for minutes. --quick takes seconds.")
    with steps(len(names), is_long) as begin:
        return [survey.survey(one, versions, inputs, seed, breadth, begin(one)) for one in names]


def _load_port(
    java: ops.OpFile, spec: str | None, sourcepath: Sequence[str] | None, version: str | None
) -> Any:
    if spec is not None:
        source = ops.locate(spec)
        if not isinstance(source, ops.OpFile) or source.is_java:
            fail(f"--port is {spec!r}. Pass a Python file, as my_op.py or my_op.py:Name.")
        return ops.load_definition(source)
    if java.path.suffix != ".java":
        fail("a jar has no source to port. Pass --port my_op.py.")
    from nd4jops._port import translate

    return translate(java.path, sourcepath, version).load()


def _check_op(
    java: ops.OpFile | None,
    definition: Any,
    values: Sequence[Any],
    version: str | None,
    inputs: "Sequence[Input]",
    seed: int,
    own: "UsersJars | None" = None,
    sourcepath: Sequence[str] | None = None,
) -> "list[Report]":
    """A report for each set of constructor arguments, up to the first with a mismatch."""
    from nd4jops._backends import jvm
    from nd4jops._check.builtins import survey
    from nd4jops._check.of_ops import check
    from nd4jops._check.ops.constructors import draw_arguments
    from nd4jops._errors import InvalidValueError

    op_class = jvm.OpClass(java.path, java.name, version, own, sourcepath) if java else None
    parameters = ops.constructor_parameters(definition)
    sets = [tuple(values)] if values else draw_arguments(parameters, op_class, seed)
    names = [parameter.name for parameter in parameters]
    axes = survey.every_axis([x for x, _ in inputs])
    reports: list[Report] = []
    with steps(len(sets)) as begin:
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
            reports.append(check(op, inputs, axes, [against], seed, begin(title)))
            reports[-1].name = f"{title} on ND4J {op_class.version}" if op_class else title
            if not reports[-1].ok:
                break
    return reports
