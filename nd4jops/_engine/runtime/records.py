"""The records of int64s in which Python describes work to kernels, and how they are packed."""

import struct
from array import array
from collections.abc import Iterable
from typing import NamedTuple


class Interpreter(NamedTuple):
    """What kernels must know of the Python that calls them."""

    #: The bytes in an object's header, and before a tuple's items. Free-threaded builds have more.
    header: int
    tuple_items: int
    #: The addresses of two types, and of a word that holds the main thread's number.
    tuple: int
    ndarray: int
    main_thread: int
    #: Under these keys a thread keeps the addresses of its `Watch`, and of the call's params.
    watch_key: int
    params_key: int
    #: The rest are the addresses of C functions, which `bridge.py` names.
    pause: int
    clock: int
    this_thread: int
    get_local: int
    set_local: int
    release_gil: int
    take_gil: int
    borrow_gil: int
    return_gil: int
    check_signals: int
    make_int: int
    make_bytes: int
    #: These three find a thread's stack, and are 0 where the C library lacks them.
    get_attributes: int
    get_stack: int
    free_attributes: int


class Launch(NamedTuple):
    """One prepared call, less its arrays. Each operand's source, offset and growth follow."""

    #: The kernel that runs each task, how many tasks there are, and how many threads.
    task: int
    tasks: int
    threads: int
    #: With several threads: the addresses of `board.lead` and of the board.
    lead: int
    board: int
    #: These two go into the context.
    job: int
    length: int
    #: 1 if the length is to be read from the first operand instead: see `plan.as_row`.
    is_row: int
    operands: int
    mark_words: int
    #: 1 if the caller passes no memory, since the call needs at most `STACK_BYTES`.
    is_on_stack: int


STACK_BYTES = 8192
#: No op needs a second thread for a row this short.
LONGEST_ROW = 1 << 14


class Context(NamedTuple):
    """What all the tasks of one call share. The address of each operand follows."""

    #: The address of the driver's own description of the work.
    job: int
    #: How many elements a slice has. A job may be planned for more: see `plan.as_row`.
    length: int
    #: The address of the op's settings for this call, such as a threshold.
    params: int
    #: The address of the `Interpreter`.
    python: int
    #: The addresses of zeroed words, by which tasks keep in step, and of memory to work in.
    marks: int
    scratch: int
    #: It starts at 0, and the driver uses it as it likes.
    status: int
    #: 1 once a signal's handler has raised; and when to look for signals next.
    is_interrupted: int
    next_look: int


CONTEXT_BYTES = 8 * len(Context._fields)


class Watch(NamedTuple):
    """One thread's watch over a user's code. It lies on the stack, above all that code's frames."""

    context: int
    #: The address of the kernel `signals.turn`, and how often it has been called.
    turn: int
    turns: int
    #: 1 while the state is a guess. The plain loop may never reach it, so it may never end.
    is_guessing: int
    #: How many more calls of `turn` the present call of the user's code may make. It is negative
    #: once that call has been told to stop.
    patience: int
    #: The lowest address that the code's frames may take, or 0 until that has been looked up.
    floor: int


class Board(NamedTuple):
    """Where a caller posts tasks for helper threads. All but `pause` is the kernels' own."""

    pause: int
    state: int = 0
    #: How many helpers may be reading the rest.
    inside: int = 0
    task: int = 0
    context: int = 0
    #: The next task to take, and the first not to.
    next: int = 0
    stop: int = 0
    #: How many threads may take part, and how many have joined.
    threads: int = 0
    joined: int = 0
    status: int = 0


class Pool(NamedTuple):
    """The memory of freed results. `POOL_SLOTS` words follow, each 0 or a block's address."""

    #: NumPy's own allocator: what its functions take first, and their addresses.
    context: int
    malloc: int
    calloc: int
    realloc: int
    free: int
    most_bytes: int
    kept_bytes: int = 0
    #: Blocks are kept only while this is 1.
    is_open: int = 0
    #: How many blocks have been made.
    made: int = 0


POOL_SLOTS = 8


class Words:
    """int64s at a fixed address, for as long as this object lives."""

    __slots__ = ("address", "values")

    def __init__(self, values: Iterable[int]) -> None:
        self.values = array("q", values)
        self.address = self.values.buffer_info()[0]


def pack(*numbers: int) -> bytes:
    """A word for each number, which may be signed or unsigned."""
    return b"".join([(number % 2**64).to_bytes(8, "little") for number in numbers])


def float_bits(value: float) -> int:
    return int.from_bytes(struct.pack("<d", value), "little", signed=True)


def whole_lines(words: int) -> int:
    """The bytes in the cache lines that hold this many words."""
    return (8 * words + 63) & -64
