"""What is known of an array's shape before there is an array."""

from typing import NamedTuple, TypeAlias


class Free(NamedTuple):
    """An axis of no fixed length."""

    name: str = ""
    #: A length that suits the later layers.
    usual: int | None = None


Shape: TypeAlias = tuple[int | Free, ...]
ANY, BATCH, TIME = Free(), Free("batch"), Free("time")


def spatial(rank: int) -> tuple[Free, ...]:
    """The axes over which a window moves."""
    return (TIME,) if rank == 1 else tuple(map(Free, ("depth", "height", "width")[3 - rank :]))


def arranged(channels: int | Free, others: Shape, is_channel_last: bool) -> Shape:
    return (BATCH, *others, channels) if is_channel_last else (BATCH, channels, *others)


def split(shape: Shape | None, rank: int, is_channel_last: bool) -> tuple[int | Free, Shape]:
    """The channels, and the `rank` other axes of one example."""
    if shape is None or len(shape) != rank + 2:
        return ANY, spatial(rank)
    return (shape[-1], shape[1:-1]) if is_channel_last else (shape[1], shape[2:])


def usual(axis: int | Free) -> int | None:
    return axis.usual if isinstance(axis, Free) else axis


def loosened(shape: Shape | None, axis: int) -> Shape | None:
    if shape is None or axis >= len(shape):
        return None
    return (*shape[:axis], ANY, *shape[axis + 1 :])


def combined(first: Shape | None, second: Shape | None) -> Shape | None:
    """What two readers of one array know together."""
    if first is None or second is None or len(first) != len(second):
        return first or second
    return tuple(max(pair, key=_knowledge) for pair in zip(first, second, strict=True))


def _knowledge(axis: int | Free) -> tuple[bool, ...]:
    return isinstance(axis, int), usual(axis) is not None, axis != ANY
