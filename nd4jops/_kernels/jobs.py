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

#: A block is summed as this many strips, each summarised in three words.
STRIPS = 8
STRIP_SUMMARY_WORDS = 3 * STRIPS


class Search(NamedTuple):
    plan: int
    tile: int
    params: int
    #: The key that nothing can beat.
    top: int
    #: The index before any element: -1 if the lowest key means "none", else one that loses ties.
    no_index: int
    #: The most positions in a tile.
    piece: int


class SmallSearch(NamedTuple):
    """A whole search as one call of `kernel`."""

    kernel: int
    job: int
    offset: int
    result_offset: int
    groups: int
    length: int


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
    direct_along: int
    direct_summarise: int
    direct_across: int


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
