"""`nd4jops run`."""

import contextlib
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import nd4jops
from nd4jops._cli import arrays, console, groups, java_options, ops, tables
from nd4jops._cli.conditions import parse_condition
from nd4jops._cli.values import parse_value

if TYPE_CHECKING:
    from nd4jops._files.tables import Options


@tables.with_flags
def command(
    op: Annotated[
        str,
        Argument(
            metavar="OP",
            help="argmax, argmin, argamax, argamin, argminmax, top_k, first_index, last_index, "
            "cumsum, cumprod, logcumsumexp, cummax, cummin, linear_recurrence, ND4J's class for "
            "one of them (IAMax), my_op.py:Name or MyOp.java.",
        ),
    ],
    file: Annotated[str, Argument(metavar="FILE", help=arrays.FILE_HELP)],
    second: Annotated[str | None, Argument(metavar="FILE2", help="The y of a pairwise op.")] = None,
    axis: Annotated[
        list[int] | None,
        Option(
            metavar="N",
            help="Repeat it for several. By default the whole array, the last axis for top_k, or "
            "axis 0 for linear_recurrence and --running.",
        ),
    ] = None,
    backend: Annotated[
        str | None, Option(metavar="B", help="native, reference, jvm, or jvm:VERSION.")
    ] = None,
    threads: Annotated[int | None, Option(metavar="N", help="The most threads to use.")] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="OUT", help="Save the result, in the suffix's format."),
    ] = None,
    as_json: arrays.JsonOption = False,
    *,
    wanted: "Options",
    arg: ops.ArgOption = None,
    running: Annotated[
        bool, Option("--running", help="Give an index op's value and index after each element.")
    ] = False,
    keepdims: Annotated[bool, Option("--keepdims", help="Keep the reduced axes.")] = False,
    nan: Annotated[
        Literal["propagate", "skip"] | None, Option(help="By default NaN propagates.")
    ] = None,
    ties: Annotated[
        Literal["first", "last"] | None, Option(help="By default the first of equals wins.")
    ] = None,
    k: Annotated[int | None, Option("--k", metavar="K", help="For top_k: how many.")] = None,
    smallest: Annotated[bool, Option("--smallest", help="For top_k: not the largest.")] = False,
    condition: Annotated[
        str | None,
        Option(metavar="TEST", help="For first_index and last_index: '> 0.5', 'isNan()'."),
    ] = None,
    exclusive: Annotated[
        bool, Option("--exclusive", help="Leave each element out of its own result.")
    ] = False,
    reverse: Annotated[bool, Option("--reverse", help="Scan from the end.")] = False,
    window: Annotated[
        int | None,
        Option(metavar="N", help="For cummax, cummin and --running: only the last N can win."),
    ] = None,
    include_initial: Annotated[
        bool, Option("--include-initial", help="Start the result with the identity.")
    ] = False,
    where: Annotated[
        str | None, Option(metavar="FILE", help="True or 1 for the elements that count.")
    ] = None,
    resets: Annotated[
        str | None, Option(metavar="FILE", help="True or 1 where a scan starts afresh.")
    ] = None,
    grouped_by: Annotated[
        str | None,
        Option(
            "--groups",
            metavar="COLUMN|FILE",
            help="Give each group its own result: a column of names or numbers, or an array.",
        ),
    ] = None,
    dtype: Annotated[str | None, Option(metavar="TYPE", help="A scan's result type.")] = None,
    a: Annotated[
        str | None,
        Option("--a", metavar="NUMBER|FILE", help="For linear_recurrence: h = a * h + x."),
    ] = None,
    initial: Annotated[
        str | None, Option(metavar="NUMBER|FILE", help="For linear_recurrence: the first h.")
    ] = None,
    classpath: java_options.ClassPath = None,
    maven: java_options.Maven = None,
    project: java_options.Project = None,
    sourcepath: java_options.SourcePath = None,
) -> None:
    """Run a built-in, or an op of your own, on a file.

    \b
    Examples:
      nd4jops run argamax coefficients.bin
      nd4jops run argmax scores.csv --axis 1 --nan skip --json
      cat prices.csv | nd4jops run cummax - --columns close --keep-empty-rows
      nd4jops run argmax sales.csv --columns amount --groups city
      nd4jops run top_k scores.csv --k 5
      nd4jops run first_index signal.npy --condition '> 0.5'
      nd4jops run cumsum huge.npy --axis 0 -o totals.npy
      nd4jops run argmin x.npy --backend jvm:0.9.1
      nd4jops run my_op.py:LargestGap x.npy y.npy
      nd4jops run MyOp.java x.npy --arg 0.5
    """
    from nd4jops._files import writing

    if output is not None:
        if as_json:
            console.fail("--json prints the result and -o saves it. Pass one of them.")
        writing.choose_format(output)
    given: dict[str, Any] = {
        "y": second,
        "axis": axis and (axis[0] if len(axis) == 1 else tuple(axis)),
        "backend": backend,
        "threads": threads,
        "keepdims": keepdims,
        "nan": nan,
        "ties": ties,
        "k": k,
        "condition": condition,
        "exclusive": exclusive,
        "reverse": reverse,
        "window": window,
        "include_initial": include_initial,
        "where": where,
        "resets": resets,
        "groups": grouped_by,
        "dtype": dtype,
        "a": a,
        "initial": initial,
    }
    options = {name: v for name, v in given.items() if v is not None and v is not False}
    options |= {"largest": False} if smallest else {}
    source = ops.locate(op)
    is_java = isinstance(source, ops.OpFile) and source.is_java
    if sourcepath and not is_java:
        console.fail(f"--sourcepath is for a Java op, and {op} is none. Leave it out.")
    function = _function(source, running, bool(arg))
    _check_options(op, function, options)
    is_users_reduction = function.__name__ == "index_reduce"
    names = _RESULT_NAMES.get(function.__name__)
    if output is not None and names and not is_users_reduction:
        writing.require_npz(output, list(names))
    is_scan = running or (not isinstance(source, ops.OpFile) and source.is_scan)
    if output is not None and grouped_by is not None and not is_scan:
        writing.require_npz(output, ["groups", *(names or ["index"])])
    options |= _read_inputs({"x": file, **options}, wanted)
    if (named := options.get("groups")) is not None:
        options["groups"] = named.codes
        if named.codes.ndim == 1 and named.codes.size != options["x"].size:
            options.setdefault("axis", 0)  # A column goes with the rows.
    along = min(each % max(options["x"].ndim, 1) for each in axis) if axis else 0

    with contextlib.ExitStack() as stack:
        kind, _, version = (backend or "").partition(":")
        if (classpath or maven or project) and not is_java:
            if kind != "jvm":
                console.fail(
                    "--classpath, --maven and --project are for a Java op or --backend jvm."
                )
            from nd4jops import jvm

            nd4j = jvm.connect(
                version or None, classpath=classpath or (), maven=maven or (), project=project
            )
            options["backend"] = stack.enter_context(nd4j)
        if isinstance(source, ops.OpFile):
            own, values = java_options.gather(classpath, maven, project), ops.parse_values(arg)
            options["op"] = ops.load_op(source, values, version or None, own, sourcepath)
            stack.enter_context(ops.blame(source.path))
            if is_java and kind == "jvm":
                del options["backend"]  # The op brings its own JVM, of that version.
        elif running:
            options["op"] = _running_op(source, options)
        stack.enter_context(console.progress(f"Running {op}"))
        if output is not None and "out" in inspect.signature(function).parameters and not is_java:
            _scan_to_disk(function, options, output)
            return
        answer = function(**options)
    options.clear()  # OUT may be one of the inputs, and Windows replaces no file that is mapped.
    if names:
        results = dict(zip(names, answer, strict=True))
    else:
        results = {"value" if is_scan else "index": answer}
    _deliver(results, is_users_reduction, output, as_json, None if is_scan else named, along)


# Of the functions that return several arrays.
_RESULT_NAMES = {
    "argminmax": ("argmin", "argmax"),
    **dict.fromkeys(
        ("top_k", "cummax", "cummin", "index_scan", "index_reduce"), ("value", "index")
    ),
}


def _function(source: Any, running: bool, has_arguments: bool) -> Callable[..., Any]:
    if isinstance(source, ops.OpFile):
        name = "index_scan" if running else "index_reduce"
    elif has_arguments:
        console.fail(f"--arg is for your own ops. See `nd4jops run --help` for {source.name}'s.")
    elif running and (source.is_scan or not source.classes):
        console.fail(f"{source.name} takes no --running.")
    else:
        name = "index_scan" if running else source.name
    function: Callable[..., Any] = getattr(nd4jops, name)
    return function


def _running_op(builtin: Any, options: dict[str, Any]) -> Any:
    definition = getattr(nd4jops, builtin.classes[0])
    if builtin.op is not None:
        return definition()
    return definition(None, options.pop("condition"))


def _check_options(op: str, function: Callable[..., Any], options: dict[str, Any]) -> None:
    """The function's signature says which options an op has."""

    def flag(name: str) -> str:
        return {"y": "second file", "largest": "--smallest"}.get(
            name, "--" + name.replace("_", "-")
        )

    parameters = inspect.signature(function).parameters
    known = [name for name in parameters if name not in ("x", "op", "out")]
    needed = [name for name in known if parameters[name].default is inspect.Parameter.empty]
    builtin = ops.find_builtin(op)
    if builtin and builtin.name.endswith("_index") and "condition" not in known:
        known, needed = [*known, "condition"], ["condition"]
    for name in options:
        if name not in known:
            flags = ", ".join(flag(name) for name in known if name != "y")
            console.fail(f"{op} takes no {flag(name)}. Its options are {flags}.")
    for name in needed:
        if name not in options:
            console.fail(f"{op} needs {flag(name)}. See `nd4jops run --help`.")


def _read_inputs(given: dict[str, Any], wanted: "Options") -> dict[str, Any]:
    """The options that stand for an array or a condition. --columns is for x and y."""
    from nd4jops._files.contents import Labels

    column = groups.own_column(given["groups"], given["x"]) if "groups" in given else None
    others = {"y", "where", "resets", "a", "initial", *["groups"] * (column is None)}
    wanted = wanted._replace(keeps_labels=bool(others & {*given}))
    first = arrays.contents(given["x"], of_x := wanted._replace(groups=column))
    x = arrays.only_array(first, given["x"])
    if first.groups is not None and x.ndim == 2 and given.get("axis") in (1, -1):
        console.fail(f"the column {column} names a group for each row. Leave out --axis.")

    def beside_x(spec: str, is_data: bool = False, has_rows: bool = True) -> Any:
        """Tables are lined up by their names, and a column beside a table picks rows."""
        held = arrays.contents(spec, wanted if is_data else wanted._replace(columns=None))
        other = arrays.only_array(held, spec)
        if has_rows or (x.ndim == 2 and given.get("axis") in (1, -1)):
            other = tables.rows_lined_up(other, held.labels, first.labels, spec)
        elif other.ndim == 1 and len(first.columns) > 1 and any(first.columns):
            names = Labels("", False, list(first.columns))  # It has a row for each column of x.
            labels = tuple(column for column in held.labels if not column.are_numbers)
            other = tables.rows_lined_up(other, labels, (names,), spec)
        is_by_position = arrays.picks_by_position(spec)
        if other.ndim == 1 and len(first.columns) > 1 and has_rows:
            return other[:, None] if any(held.columns) or is_by_position else other
        if is_by_position and not set(held.columns) <= set(first.columns):
            return other
        return tables.lined_up(other, held.columns, first.columns, spec)

    def number_or_array(text: str, has_rows: bool = True) -> Any:
        value = parse_value(text)
        is_number = isinstance(value, int | float | complex)
        return value if is_number else beside_x(text, has_rows=has_rows)

    readers: dict[str, Callable[[str], Any]] = {
        "x": lambda _: x,
        "y": lambda spec: beside_x(spec, is_data=True),
        "condition": parse_condition,
        "where": lambda spec: _as_flags(beside_x(spec), spec, "an element counts"),
        "resets": lambda spec: _as_flags(beside_x(spec), spec, "a scan starts afresh"),
        "groups": lambda spec: groups.read(spec, first, of_x),
        "a": number_or_array,
        "initial": lambda text: number_or_array(text, has_rows=False),
    }
    return {name: read(given[name]) for name, read in readers.items() if name in given}


def _as_flags(flags: Any, spec: str, meaning: str) -> Any:
    if flags.dtype.kind == "b":
        return flags
    if not ((flags == 0) | (flags == 1)).all():
        console.fail(f"{spec} has values other than 0 and 1. Put 1 where {meaning}.")
    return flags != 0


def _scan_to_disk(function: Callable[..., Any], options: dict[str, Any], output: Path) -> None:
    """Scan straight into mapped files, so that the result need not fit in memory."""
    from nd4jops._files import writing

    shape, empty = _result_shape(function, options), _empty_result(function, options)
    mapped: contextlib.AbstractContextManager[Any]
    if names := _RESULT_NAMES.get(function.__name__):
        dtypes = {name: part.dtype for name, part in zip(names, empty, strict=True)}
        mapped = writing.mapped_outputs(output, shape, dtypes)
    else:
        mapped = writing.mapped_output(output, shape, empty.dtype)
    with mapped as out:
        try:
            function(**options, out=out)
        finally:
            # Windows renames no file that is mapped, nor replaces one, as OUT may be an input.
            options.clear()
            del out


def _result_shape(scan: Callable[..., Any], options: dict[str, Any]) -> tuple[int, ...]:
    from nd4jops._functions.arguments import normalise_axes

    x, axis = options["x"], options.get("axis", inspect.signature(scan).parameters["axis"].default)
    shape = [x.size] if axis is None else list(x.shape)
    if options.get("include_initial"):
        shape[normalise_axes(axis, len(shape))[0]] += 1
    return tuple(shape)


def _empty_result(scan: Callable[..., Any], options: dict[str, Any]) -> Any:
    """The scan of no elements, which has the types of the real one."""
    import numpy as np

    typed: dict[str, Any] = {name: options[name] for name in ("op", "dtype") if name in options}
    for name, shape in {"x": (0,), "y": (0,), "a": (), "initial": ()}.items():
        if (given := options.get(name)) is not None:
            typed[name] = np.zeros(shape, given.dtype) if isinstance(given, np.ndarray) else given
    return scan(**typed, backend="reference")


def _deliver(
    results: dict[str, Any], is_users_reduction: bool, output: Path | None, as_json: bool,
    named: groups.Groups | None, along: int,
) -> None:  # fmt: skip
    """A reduction by group has an entry for each of the `named`, `along` that axis."""
    import numpy as np

    from nd4jops._files.contents import TEXT

    results = {name: np.asarray(result) for name, result in results.items()}
    shape = next(iter(results.values())).shape
    if as_json:
        fields = {name: arrays.to_json(result) for name, result in results.items()}
        fields = {"groups": named.names, **fields} if named else fields
        print(json.dumps({"shape": shape, **fields}, allow_nan=False))
        return
    if is_users_reduction and (output is None or output.suffix.lower() != ".npz"):
        del results["value"]  # Like a built-in, a user's reduction answers with its index.
    if output is not None:
        arrays.write(
            output, {"groups": np.array(named.names, TEXT), **results} if named else results
        )
    elif named:
        groups.print_table(named, results, along)
    elif len(results) > 1 and len(shape) < 2:
        print(",".join(results))
        for row in zip(*(result.flat for result in results.values()), strict=True):
            print(",".join(map(str, row)))
    else:
        for name, result in results.items():
            if len(results) > 1:
                print(f"# {name}")
            arrays.print_rows(result)
