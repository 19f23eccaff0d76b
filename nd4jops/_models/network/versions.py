"""Which DL4J saved a network, where the same bytes mean different things to different ones."""

from collections.abc import Collection, Sequence

from nd4jops._errors import InvalidValueError, UnsupportedError
from nd4jops._models.network.configuration import Vertex

RELEASES = (
    *("0.4.0", "0.5.0", "0.6.0", "0.7.0", "0.7.1", "0.7.2", "0.8.0", "0.9.0", "0.9.1"),
    *("1.0.0-alpha", "1.0.0-beta", *(f"1.0.0-beta{n}" for n in range(2, 8))),
    *("1.0.0-M1", "1.0.0-M1.1", "1.0.0-M2", "1.0.0-M2.1"),
)


def is_before(version: str, other: str) -> bool:
    return RELEASES.index(version) < RELEASES.index(other)


def require_release(saved_by: str | None) -> None:
    if saved_by not in (None, *RELEASES):
        raise InvalidValueError(
            f"saved_by is {saved_by!r}, which is no DL4J release that is known. Choose from "
            f"{', '.join(RELEASES)}."
        )


def undecided(label: str, part: str, version: str, what: str) -> InvalidValueError:
    return InvalidValueError(
        f"{label} does not say which DL4J saved it, and for {part}, {version} changed {what}. Pass "
        'the version, as in saved_by="1.0.0-beta7" or --saved-by 1.0.0-beta7.'
    )


def require_faultless(
    label: str, vertices: Sequence[Vertex], saved_by: str | None, given: Collection[str]
) -> None:
    """`given` are the `needs` of a fault that are met."""
    for vertex in vertices:
        fault = vertex.layer.fault
        if fault and fault.needs in given and (not saved_by or is_before(saved_by, fault.version)):
            raise UnsupportedError(
                f"for {vertex.describe(vertex.layer)}, {fault.version} changed {fault.what}, and "
                f"{label} may be older. The earlier answers cannot be given. For the later ones, "
                f'pass saved_by="{fault.version}" (--saved-by).'
            )


def changes(
    label: str, vertices: Sequence[Vertex], saved_by: str | None, is_newest: bool
) -> dict[str, bool]:
    """The vertices whose output a release changed, and whether each is from before that."""
    require_release(saved_by)
    require_faultless(label, vertices, saved_by, ["nothing"])
    every = [vertex.layer.change for vertex in vertices if vertex.layer.change]
    shown = {change.version: change.is_older for change in every if change.is_older is not None}
    found, never_negative = {}, set[str]()
    for vertex in vertices:
        layer, change = vertex.layer, vertex.layer.change
        has_negatives = not never_negative.issuperset(vertex.sources)
        if layer.sign == "never negative" or (layer.sign == "kept" and not has_negatives):
            never_negative.add(vertex.name)
        if change is None or (change.needs_negatives and not has_negatives):
            continue
        is_older = shown.get(change.version)
        if saved_by is not None:
            # A file can be run by a later DL4J than saved it, but never by an earlier one.
            if is_older is False and is_before(saved_by, change.version):
                raise InvalidValueError(
                    f"{label} was not saved by {saved_by}: {vertex.describe(layer)} is written as "
                    f"after {change.version}. Leave out saved_by."
                )
            is_older = is_before(saved_by, change.version)
        if is_older is None and not is_newest:
            raise undecided(label, vertex.describe(layer), change.version, change.what)
        found[vertex.name] = bool(is_older)
    return found
