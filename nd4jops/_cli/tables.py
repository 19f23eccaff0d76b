"""The flags for tables, which every command that reads an array has, and the rule for names."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from nd4jops._cli.console import fail

if TYPE_CHECKING:
    from nd4jops._dtypes import Array
    from nd4jops._files.tables import Options


def _options(
    columns: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Read these columns of a table: names or positions from 0."),
    ] = None,
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether a table's first row is names.")
    ] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="A table's decimal mark.")] = None,
    keep_empty_rows: Annotated[
        bool | None, Option(help="Read a table's empty rows as NaN, or leave them out.")
    ] = None,
    skip_lines: Annotated[
        list[str] | None,
        Option(metavar="1,-1", help="Leave out these lines of a table: -1 is the last. Or none."),
    ] = None,
) -> "Options":
    from nd4jops._files.tables import Options

    words = [word for each in skip_lines or () for word in each.split(",")]
    try:
        lines = tuple(int(word) for word in words if word.lower() not in ("", "none"))
    except ValueError:
        fail(f"--skip-lines is {','.join(words)!r}. Pass line numbers, such as 1,2,-1, or none.")
    skipped = lines if skip_lines else None
    return Options(None, header, decimal, keep_empty_rows, skipped).picking(columns)


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Put the flags in the place of a command's parameter `wanted`, which gets their values."""
    flags = inspect.signature(_options).parameters
    parameters = [
        each.replace(kind=each.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for each in (flags.values() if own.name == "wanted" else [own])
    ]

    @functools.wraps(command)
    def flagged(**given: Any) -> None:
        wanted = _options(**{name: given.pop(name) for name in flags})
        command(wanted=wanted, **given)

    flagged.__annotations__ = {each.name: each.annotation for each in parameters}
    flagged.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return flagged


def lined_up(other: "Array", names: tuple[str, ...], of_x: tuple[str, ...], spec: str) -> "Array":
    """A table's columns in the order that x has them, if both have names."""
    from nd4jops._files.tables.options import folded

    if other.ndim < 2 or len(of_x) < 2 or not (any(names) and any(of_x)) or names == of_x:
        return other
    ours, theirs = of_x, names
    if set(ours) != set(theirs):
        ours, theirs = tuple(map(folded, ours)), tuple(map(folded, theirs))
    places = {name: place for place, name in enumerate(theirs)}
    if ours != theirs and (sorted(ours) != sorted(theirs) or len(places) < len(theirs)):
        listed, wanted = (", ".join(each)[:200] for each in (names, of_x))
        fail(
            f"{spec} has the columns {listed}, which cannot be lined up by name with {wanted}. To "
            "pair them in order, pick them by position, as in FILE:0,1."
        )
    return other if ours == theirs else other[:, [places[name] for name in ours]]
