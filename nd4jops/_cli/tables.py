"""The flags for tables, which every command that reads an array has, and the rule for labels."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from nd4jops._cli.console import fail

if TYPE_CHECKING:
    from nd4jops._dtypes import Array
    from nd4jops._files.contents import Labels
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


def rows_lined_up(
    other: "Array", labels: "tuple[Labels, ...]", of_x: "tuple[Labels, ...]", spec: str
) -> "Array":
    """A table's rows in the order that x has them, if both have labels."""
    from nd4jops._files.tables.anatomy import counts_rows

    if not (labels and of_x):
        return other
    first, second = of_x[0], labels[0]
    if len(other) == 1 < len(first.cells):  # One row serves them all.
        return other
    if counts_rows(first.cells) and counts_rows(second.cells):  # pandas from 0, and R from 1.
        return other
    # Further columns of labels count until they tell the rows apart.
    for depth in range(1, min(len(of_x), len(labels)) + 1):
        ours, theirs = (
            list(zip(*(column.cells for column in side[:depth]), strict=True))
            for side in (of_x, labels)
        )
        places = {label: place for place, label in enumerate(theirs)}
        if len(places) == len(theirs):
            break
    if ours == theirs:
        return other
    is_shuffled = len(ours) == len(theirs) == len(places) and places.keys() == set(ours)
    if any(column.are_numbers and column.name for column in (first, second)):
        # Numbers under a name may be values that were not picked.
        if not (is_shuffled and first.name == second.name):
            return other
        cause = f"has the values of {first.name!r} in another order, so they may be labels"
    elif is_shuffled:
        return other[[places[label] for label in ours]]
    else:
        odd = min(places.keys() ^ set(ours), default=None)
        cause = "has its rows in another order than the first table, and some share a label"
        if odd:
            cause = f"and the first table do not both have a row {', '.join(odd)[:80]!r}"
    fail(
        f"{spec} {cause}. Give both tables the same rows in the same order. To pair them as they "
        "stand, convert one to .npy."
    )
