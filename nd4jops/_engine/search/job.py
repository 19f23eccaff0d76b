"""The records in which `plan.py` describes a search to `driver.py`.

A job is a count of ops, and then a `Search` and its `Strips` for each. The call's operands are the
array, the mask and each op's results. The plan's are the array, the results, the index and the
mask.
"""

from typing import NamedTuple

#: The most lanes in a group, and the most bytes of their keys: they live on the stack.
MOST_LANES = 4608
MOST_KEY_BYTES = 4 * MOST_LANES

#: The words of marks that each group has, if its slices are in pieces: a lock; whether any piece
#: has left its results; and the end of the first piece known to settle every lane.
LOCK, HAS_RESULTS, SETTLED_AT, GROUP_MARKS = range(4)


class Search(NamedTuple):
    plan: int
    kernel: int
    #: 1 if the kernel is `kernels.short`, which takes whole slices and stores their results.
    is_short: int
    #: How many bytes into the call's params this op's settings lie.
    settings: int
    #: The key that nothing can beat.
    top: int
    #: The index before any element: -1 if the lowest key means "none", else one that loses ties.
    no_index: int
    #: 1 if the array is given backwards, so that the last of equals wins. Indices then count back.
    is_backwards: int
    #: 1 if later positions have higher indices, so that a top key ends the search.
    in_order: int
    #: Where the plan's first element lies in the array, among the results, and in the mask.
    offset: int
    result_offset: int
    mask_offset: int
    #: A task is one `piece` of the `length` positions, for `task_groups` of the `groups`.
    groups: int
    task_groups: int
    length: int
    piece: int
    #: The most positions in one call of the kernel.
    block: int
    #: If slices are in pieces, the bytes of scratch in which an op keeps each slice's best key.
    key_bytes: int
    #: The address of a `Selection`, if the search keeps its k best. The values are one more result.
    selection: int


class Strips(NamedTuple):
    """Where lanes are too few or runs too short for a vector, each slice is cut into strips.

    Strip k has every `number`th position from k on. The kernel takes each for a lane of its own,
    and the driver joins their results.
    """

    number: int = 1
    #: The index of the first strip's first element, and how much more each next strip's is.
    first_weight: int = 0
    weight: int = 0
    #: Among the kernel's lanes, how far apart a slice's strips are, and how far apart the slices.
    strip_pitch: int = 1
    slice_pitch: int = 1
    #: Bytes between the kernel's lanes, in the array and in the mask.
    lane_stride: int = 0
    mask_lane_stride: int = 0
    #: A run that is no multiple of the strips ends in one more position, which overlaps the last.
    #: It lies this many bytes further, and its index is this much more.
    overhang: int = 0
    overhang_weight: int = 0
    mask_overhang: int = 0


#: `candidates.collect` tests this many elements before it looks at the hits.
HIT_GROUP = 64
LINE_BYTES = 64
#: In a selection's params, the value at index -1 follows the op's settings.
NO_VALUE_AT = 24


class Selection(NamedTuple):
    """What `selection.py` needs beside a `Search`. Each piece of a slice has k results."""

    k: int
    piece: int
    pieces: int
    #: If this is above 1, the driver's pieces stand for shares of each slice's results.
    shares: int
    #: Kernels, by their own names. The last is for adjacent elements with no mask.
    order: int
    write: int
    take_best: int
    deal: int
    peaks: int
    collect: int
    collect_adjacent: int
    #: The bytes of an element, the keys in a vector, and the range of keys that can win.
    size: int
    lanes: int
    floor: int
    top: int
    stride: int
    mask_stride: int
    lane_stride: int
    mask_lane_stride: int
    #: A thread's scratch has four lists, `pitch` bytes apart, each with `room` for entries. That
    #: serves any k up to `most`. For a larger one, counts follow, for digits of this many `bits`.
    scratch_bytes: int
    pitch: int
    room: int
    most: int
    bits: int
    #: Unless this is 0, slices that share cache lines are copied to the end of the scratch, a
    #: line's worth at a time and this many bytes apart.
    tile_pitch: int


class Walk(NamedTuple):
    """A selection's way through one piece of a slice."""

    selection: int
    at: int
    stride: int
    mask: int
    mask_stride: int
    params: int
    #: The piece's first position, the next to read, and the first not to.
    first: int
    start: int
    stop: int
    #: The keys that are wanted, both included.
    low: int
    high: int
    #: Unless it is -1, indices count back from it.
    last: int
    #: The addresses of the results, the scratch and the call's context.
    indices: int
    values: int
    entries: int
    context: int
    #: The first slot of a range of keys that is yet to be dealt, or -1.
    waiting: int
