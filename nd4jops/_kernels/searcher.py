"""The driver kernels that run a tile kernel of `search` over slices. They know no element type."""

from collections.abc import Callable

import numpy as np

from nd4jops._kernels.jobs import (
    ARRAY_DATA_OFFSET,
    MOST_SEARCH_LANES,
    Search,
    SmallSearch,
)
from nd4jops._kernels.loops import find_group, find_position, strides
from nd4jops._kernels.memory import call, record, stack, words
from nd4jops._kernels.simd import (
    form,
    splat,
    store,
)

_I64X4 = form(np.int64, 4)
_STATE_BYTES = 8 * (MOST_SEARCH_LANES + 4)
_search_at = record(Search._fields)


def groups() -> Callable[..., int]:
    """Run a tile kernel over some groups and positions. Returns 1 if every lane has the top key.

    The plan's operands are the array, the results and the index. `key_results` may be 0.
    """

    def search(
        job_address: int, address: int, results: int, key_results: int,
        first_group: int, last_group: int, start: int, stop: int,
    ) -> int:  # fmt: skip
        job = _search_at(job_address)
        plan, top = job.plan, job.top
        lane_strides, run_strides = strides(plan)
        lane_stride, result_stride = words(lane_strides)[0], words(lane_strides)[1]
        stride, weight = words(run_strides)[0], words(run_strides)[2]
        keys, indices = stack(_STATE_BYTES), stack(_STATE_BYTES)
        origins, group_at, run_at = stack(24), stack(24), stack(24)
        words(origins)[0], words(origins)[1], words(origins)[2] = address, 0, 0
        settled = True
        for group in range(first_group, last_group):
            lanes = find_group(plan, group, origins, group_at)
            for i in range(0, lanes, 4):
                store(keys + 8 * i, splat(_I64X4, -top - 1))
                store(indices + 8 * i, splat(_I64X4, job.no_index))
            position = start
            while position < stop:
                run = find_position(plan, position, group_at, run_at)
                count = min(run, stop - position, job.piece)
                at, base = words(run_at)[0], words(run_at)[2]
                tile = (at, lanes, lane_stride, count, stride, base, weight)
                call(job.tile, (*tile, job.params, keys, indices))
                position += count
            offset = words(group_at)[1]
            for i in range(lanes):
                words(results + offset + i * result_stride)[0] = words(indices)[i]
            if key_results:
                for i in range(lanes):
                    words(key_results + offset + i * result_stride)[0] = words(keys)[i]
                    settled = settled and words(keys)[i] == top
        return settled

    return search


def whole() -> Callable[..., int]:
    """The index in a contiguous NumPy array. Few arguments, since each costs Python 0.1 us."""

    def search(job_address: int, array: int, count: int) -> int:
        job, state = _search_at(job_address), stack(16)
        words(state)[0], words(state)[1] = -job.top - 1, job.no_index
        address = words(array + ARRAY_DATA_OFFSET)[0]
        stride = words(strides(job.plan)[1])[0]
        tile = (address, 1, 0, count, stride, 0, 1)
        call(job.tile, (*tile, job.params, state, state + 8))
        return words(state)[1]

    return search


def small() -> Callable[..., int]:
    """`groups` over everything, given the NumPy objects of the array and the results."""
    small_search_at = record(SmallSearch._fields)

    def search(call_address: int, array: int, results: int) -> int:
        small = small_search_at(call_address)
        address = words(array + ARRAY_DATA_OFFSET)[0] + small.offset
        place = words(results + ARRAY_DATA_OFFSET)[0] + small.result_offset
        work = (small.job, address, place, 0, 0, small.groups, 0, small.length)
        return call(small.kernel, work)

    return search
