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
