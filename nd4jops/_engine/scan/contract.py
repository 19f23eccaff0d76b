"""The contract between the scan driver and an op's kernels.

A kernel takes the address of a `Run`, and moves the states of some slices over some positions. It
is compiled for its operands' element types, and reads them where they lie. Where an op has no such
kernel, or a call has options that kernels leave alone, `staging.py` stands in between: the operands
are then planes, and the kernel is the one for 8-byte elements.

A kernel returns 0, unless its mode says otherwise. A negative result stops the call.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from nd4jops._engine.runtime.operands import Operand

#: Take the elements into the state, and write each position's outputs. If `summary` is not 0, it
#: points to this block's summary as ADVANCE left it, which the kernel may use to save work.
SCAN = 0
#: The same, but write no outputs.
FOLD = 1
#: Fill in `summary`, knowing nothing of what came before. `state` is the same address, and starts
#: as the initial state, so an exact op need only fold. Return `IS_STATE` if a reset among the
#: elements makes the state the true one after them. If the op `verifies`, `state` is instead a
#: guess of the state before the block, at an address of its own.
SUMMARISE = 2
#: Move the state past a block by its summary, and return 1. The state must come out as a fold
#: would leave it, bit for bit, or the answer would depend on the split. Where it would not, leave
#: it and return 0: the block is then folded. If the op `verifies`, the new state may be any guess.
#: Return `IS_STATE` if that guess needs no run to verify it. A FOLD returns `IS_STATE` too if it
#: could take its result from the summary.
ADVANCE = 3
IS_STATE = 2

#: Positions in a block, unless an op asks for fewer. No block crosses a multiple of its size.
BLOCK = 1024
#: A plane may be read, and an output plane written, this many words past its last element.
SLACK = 32
HUGE_PAGE = 1 << 21


class Run(NamedTuple):
    """What a kernel is asked to do. Going along there is one lane; across, only SCAN and FOLD."""

    mode: int
    #: Along, the state's words are adjacent. Across, word w of lane i is at `state + w * pitch +
    #: 8 * i`. For staging, a state's first words must be its latest outputs.
    state: int
    #: Also the bytes from one plane to the next.
    pitch: int
    #: The addresses of three rows of words, with a word for each input and then each output: its
    #: address, its stride from one position to the next, and its stride from one lane to the next.
    operands: int
    strides: int
    lane_strides: int
    lanes: int
    count: int  # type: ignore[assignment]  # It hides a method of tuples.
    #: The position of the first element, counted along the slice in the order of scanning.
    position: int
    #: The length of the whole slice.
    length: int
    #: The address of the op's settings. The initial state lies just before them.
    params: int
    summary: int
    #: For users' code alone: the address of the thread's `Watch`.
    watch: int
    #: For staging alone: the addresses of its record, and of its memory.
    staging: int
    scratch: int


class Staging(NamedTuple):
    """What `staging.py` does round an op's kernels.

    After the op's own operands come any resets, the restarts and any mask.
    """

    #: The addresses of a kernel for each mode, of a loader or storer for each operand, and of a
    #: row of 8s, which are the planes' strides.
    kernels: int
    movers: int
    eights: int
    inputs: int
    outputs: int
    state_size: int
    #: The address of a word for each input, which stands for an element that the mask leaves out.
    neutral: int
    has_mask: int
    #: How many of the state's first words a reset takes from operands, as a start does from seeds.
    restarts: int
    has_resets: int
    #: 1 if a reset comes after its element rather than before, as it does in a reversed scan.
    reset_lag: int
    exclusive: int
    #: 1 if the state ends in one more float for each output, which is added to it.
    has_offsets: int


class Scan(NamedTuple):
    """The driver's job. The plan's operands are the `moving` ones, the seeds and the finals.

    A moving operand is an input or an output, which has an element at every position.
    """

    plan: int
    #: The addresses of a kernel for each mode, and of a loader for each seed.
    kernels: int
    loaders: int
    staging: int
    #: SCAN or FOLD.
    mode: int
    across: int
    moving: int
    #: Which moving operands are outputs, and how many bytes ahead `claim_pages` touches them.
    first_output: int
    outputs: int
    lead: int
    #: Seeds replace the first words of each slice's initial state, and finals take the first words
    #: of its last state.
    seeds: int
    finals: int
    state_size: int
    #: Words in a summary, or 0 if pieces do not run side by side. One more, a flag, follows each.
    summary_size: int
    #: 1 if one summary covers a whole piece, rather than one block.
    is_exact: int
    #: For users' code: the address of `signals.turn`, and three flags that `Kernels` explains. If
    #: it `peeks`, a summary starts from the latest true carry rather than from the initial state.
    turn: int
    is_guess: int
    verifies: int
    meets: int
    peeks: int
    block: int
    pitch: int
    #: A task is one `piece` of the positions, for `task_groups` of the `groups`.
    groups: int
    task_groups: int
    piece: int
    pieces: int
    #: If slices are whole, there are this many tasks for each thread.
    threads: int
    thread_tasks: int
    #: How many groups may be under way at once, if slices are in pieces. Each has a carry.
    carries: int
    #: The scratch holds those carries, and then an area for each thread. That has two rows of
    #: addresses, and then a group's states, the staging's memory and the summaries.
    carry_bytes: int
    state_bytes: int
    thread_bytes: int
    states_offset: int
    staging_offset: int
    summaries_offset: int


class Chain(NamedTuple):
    """The marks of one carry. Only `verifier.py` uses more than the first."""

    #: How many pieces have passed the carry on, and how many have passed the truth on.
    guessed: int
    settled: int
    #: 1 if the guess is known to be wrong, so that the next piece should wait for the truth.
    is_lost: int
    #: For an op that `meets`: 1 while its pieces guess by merging instead.
    merges: int
    #: In this slice: how many pieces were to blame for a wrong guess, and how many the next had to
    #: wait for, since most of their run was repeated.
    misses: int
    delays: int


CHAIN_BYTES = 8 * len(Chain._fields)


class Kernels(ABC):
    """An op, as the plan sees it. Equal ones share plans, so they must be hashable."""

    #: The kind of each input's and each output's plane: "f", "i" or "u".
    inputs: str
    outputs: str
    #: With no state, a slice's pieces run side by side and need no summaries.
    state_size: int
    #: 0 if a slice must not be split.
    summary_size = 0
    #: Whether one summary may cover any range. If not, as where floats round, it covers a block.
    is_exact = False
    #: Whether the answer is the same wherever blocks are cut, though a summary covers only one.
    cuts_anywhere = False
    #: A power of two.
    block = BLOCK
    #: The fewest lanes for which going across pays.
    min_lanes: float = 12
    #: The shortest run for which a summary takes less time than the run itself.
    min_summarised = 128
    #: Whether it is a user's code, whose summaries are only guesses for `verifier.py`.
    verifies = False
    #: Whether `verifier.py` should first try to guess with no summaries. Only for a scan.
    meets = False
    #: Whether the call's own seeds are a guess: see `Watch.is_guessing`.
    is_guess = False
    #: As in `Staging`. Kernels without these words read any mask themselves, as one more input.
    neutral: Sequence[int] = ()

    def reads_in_place(self, operands: Sequence[Operand], across: bool) -> bool:
        """Whether it has a kernel for these operands, whose strides are a run's and a lane's."""
        return False

    @abstractmethod
    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        """The address of the kernel for these element types, which is compiled now if need be."""

    def by_group(self, mode: int, inputs: Sequence[str], outputs: Sequence[str]) -> int:
        """The same, for the kernel that keeps its states in the tables of `tables.py`."""
        raise NotImplementedError
