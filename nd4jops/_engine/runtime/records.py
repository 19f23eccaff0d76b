"""The records of int64s in which Python describes work to the driver kernels."""

import ctypes
import struct
from array import array
from collections.abc import Iterable
from typing import NamedTuple

from nd4jops._dtypes import Array

#: NumPy's C ABI puts an array's data pointer straight after the object header.
ARRAY_DATA_OFFSET = object.__basicsize__

#: The most lanes in a group of a search, and the most bytes of keys: they live on the stack.
MOST_SEARCH_LANES = 4608
SEARCH_TILE_BYTES = 4 * MOST_SEARCH_LANES


class Board(NamedTuple):
    """Where a caller posts tasks for `crew`. All but `pause` is the kernels' own."""

    #: The address of a C function that lets another thread run.
    pause: int
    state: int = 0
    #: How many helpers may be reading the rest.
    inside: int = 0
    task: int = 0
    context: int = 0
    next: int = 0
    stop: int = 0
    seats: int = 0
    seated: int = 0
    status: int = 0


class Launch(NamedTuple):
    """A short run that lacks only its arrays, for `crew.launch`. Its context follows."""

    task: int
    tasks: int
    seats: int
    context_words: int
    #: With several seats: the addresses of `crew.lead`, a board, and its helpers' `is_awake` words.
    lead: int = 0
    board: int = 0
    helpers: int = 0


#: In a launch's context, `k << ARRAY_SHIFT` stands for the address of its kth array, from 1 to 4.
ARRAY_SHIFT = 60
MOST_LAUNCH_WORDS = 1024


class Search(NamedTuple):
    """The plan's operands are the array, the results and the index."""

    plan: int
    tile: int
    params: int
    #: The key that nothing can beat.
    top: int
    #: The index before any element: -1 if the lowest key means "none", else one that loses ties.
    no_index: int
    #: 1 if the tile kernel is `search.short`, which takes whole slices and stores their results.
    is_short: int
    #: Where the plan's first element lies in the array, and its first result among the results.
    offset: int
    result_offset: int
    #: A task is one piece of the positions, for one batch of the groups.
    groups: int
    batch: int
    length: int
    piece: int
    #: The most positions in a tile.
    most_positions: int
    #: 1 if later positions have higher indices, so that a top key ends the search.
    in_order: int
    #: The rest is as in `Strands`.
    strands: int
    first_weight: int
    strand_weight: int
    strand_pitch: int
    lane_pitch: int
    tile_stride: int
    overhang: int
    overhang_weight: int


class SearchContext(NamedTuple):
    """One call. There follow a `SearchOp` for each op, and then the zeroed marks."""

    pause: int
    array: int
    ops: int
    #: How many groups, over all the ops, a later piece could still change.
    unsettled: int


class SearchOp(NamedTuple):
    job: int
    results: int
    #: If slices are in pieces: the best keys so far, laid out as the results are, and how many
    #: bytes into the context the marks lie. Otherwise `marks` is 0.
    keys: int
    marks: int


#: Words for each group of a search in pieces: a lock, whether any piece has left its sub-results,
#: and the end of the first piece known to settle every lane.
GROUP_MARKS = 3


class Walk(NamedTuple):
    """The plan's operands are the inputs, the outputs, the resets if any, and the seeds."""

    plan: int
    #: The address of each operand's load or store kernel.
    movers: int
    inputs: int
    outputs: int
    has_resets: int
    seeds: int
    #: 1 if a reset comes after its element rather than before, as it does in a reversed scan.
    reset_lag: int
    exclusive: int
    #: 1 if the outputs take each slice's last state, rather than every state.
    final: int
    length: int
    pitch: int
    #: Positions that one summary covers.
    span: int
    # The rest is as in `Steps`.
    block: int
    state_size: int
    summary_size: int
    initial: int
    params: int
    along: int
    across: int
    summarise: int
    advance: int


class Tasks(NamedTuple):
    """How `pieces` cuts a `Walk`, and lays out its memory: the slots' carries, then the seats."""

    job: int
    #: The addresses of the walker's kernels. `relay` is 0 if pieces simply take turns.
    walk: int
    relay: int
    final: int
    #: 1 if the last piece ends in a short block, which the op cannot summarise.
    is_ragged: int
    groups: int
    batch: int
    length: int
    piece: int
    pieces: int
    slots: int
    state_bytes: int
    #: A seat holds scratch addresses, planes, states and summaries.
    seat_bytes: int
    planes_offset: int
    states_offset: int


class WalkContext(NamedTuple):
    """One call. There follow a zero for each slot, and then each operand's address."""

    tasks: int
    memory: int
    pause: int
    failure: int


class Words:
    """int64s at a fixed address, for as long as this object lives."""

    __slots__ = ("address", "values")

    def __init__(self, values: Iterable[int]) -> None:
        self.values = array("q", values)
        self.address = self.values.buffer_info()[0]


def address_of(data: Array) -> int:
    """`data.ctypes.data`, in a fifth of the time."""
    return ctypes.c_size_t.from_address(id(data) + ARRAY_DATA_OFFSET).value


def float_bits(value: float) -> int:
    return int.from_bytes(struct.pack("<d", value), "little", signed=True)
