"""The contract between the walker and an op that it runs.

The walker takes care of types, layouts, threads, `reverse`, `resets` and `exclusive`. It hands an
op blocks of elements as *planes*: contiguous runs of 8-byte words, float64 or int64, one plane for
each input and then one for each output. Plane k starts at byte `planes + k * pitch`. A complex
number or a small matrix is several planes.

An op's *state* is a few such words. Its first words are the latest outputs, in the outputs' order.

Each kernel is the address of a C function whose arguments and result are all int64 (see
`memory.compile_kernel`). A negative result stops the run with `KernelFailure`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

#: A kernel's address, or a function that gives it, so that it is compiled only if a call needs it.
Address: TypeAlias = int | Callable[[], int]

#: Elements in a block, unless an op asks for fewer. Blocks start at multiples of this position.
BLOCK = 1024

#: Elements in a strip, and the most words that a direct kernel keeps to summarise one.
STRIP, STRIP_SUMMARY_WORDS = 128, 4

#: Any plane may be read, and an output plane written, this many words past its last element.
SLACK = 32


class Direct(NamedTuple):
    """Kernels that work on the arrays where they lie, and so are compiled for their element types.

    `operands` and `strides` are the addresses of one word for each input and output.
    """

    #: across(states, pitch, operands, lane_strides, strides, lanes, count, position, params): take
    #: `count` positions into each of `lanes` slices.
    across: Address

    #: along(state, operands, strides, count, position, params, summary): take a run. `summary` is 0
    #: or as `summarise` left it, and a kernel that uses it returns the address after it. If the op
    #: has none, it goes along on planes.
    along: Address = 0

    #: summarise(0, operands, strides, count, position, params, summary): write at most one summary
    #: for each strip, and return the address after them. Given a state, move it past them instead.
    summarise: Address = 0

    #: Whether `along` works only where each slice is one run of adjacent elements.
    needs_adjacent: bool = False


@dataclass(frozen=True, kw_only=True)
class Steps:
    """An op, as the walker calls it. `position` counts along the slice, in the order of walking."""

    #: A letter for each plane, inputs first: "f" for float64, "i" for int64. Integer inputs may be
    #: either; uint64 keeps its bits in an "i" plane.
    planes: str

    #: The state before a slice's first element, and after a reset, as int64 bit patterns.
    initial: tuple[int, ...]

    #: along(state, planes, pitch, count, position, params): take `count` consecutive elements of
    #: one slice into the state, and fill the output planes (a reduction need not). It may
    #: overwrite those elements in the input planes.
    along: Address

    #: across(states, planes, pitch, count, position, params): take one element into each of
    #: `count` slices. Word w of slice i is at `states + w * pitch + 8 * i`. It fills no output
    #: plane, since the walker reads the outputs from the states. 0 if the op has none.
    across: Address = 0

    #: summarise(summary, planes, pitch, count, position, params): take elements into a summary,
    #: which starts as `initial`. 0 if the op must not be split.
    summarise: Address = 0

    #: advance(state, summary, params): move the state past the summarised elements and return 1;
    #: or leave it and return 0, and the walker runs `along` over them instead. The state must come
    #: out as `along` would leave it, bit for bit, or the answer would depend on the split.
    advance: Address = 0

    #: Whether one summary may cover any range. If not, as where floats round, each covers one
    #: block. It must be false with `resets`.
    any_range: bool = False

    #: Words in a summary, if more than in a state.
    summary_size: int = 0

    #: Kernels that the walker prefers, for a scan with neither `resets` nor `exclusive`.
    direct: Direct | None = None

    #: The op's run-time constants, as int64 bit patterns; kernels get their address.
    params: tuple[int, ...] = ()

    block: int = BLOCK

    #: The fewest lanes for which going across pays.
    min_lanes: int = 12

    #: Whatever keeps the kernels' code alive.
    owner: Any = field(default=None, compare=False)


class KernelFailure(Exception):
    """A kernel returned the negative `status`."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status
