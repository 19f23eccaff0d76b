"""The walker for `Direct` kernels, which read and write the arrays themselves.

Its kernels take the arguments of `walker`'s.
"""

from collections.abc import Callable

from nd4jops._engine.runtime.loops import find_group, find_position, strides
from nd4jops._engine.scan.staging import move_state, run_addresses, start_lanes, walk_at
from nd4jops._engine.vectors.memory import call, stay_small, words


def along() -> Callable[..., int]:
    """It is its own relay, which makes `summaries` or moves `states` past them."""

    def walk(
        job_address: int, origins: int, scratch: int, planes: int, states: int,
        summaries: int, first_group: int, last_group: int, start: int, stop: int, is_relay: int,
    ) -> int:  # fmt: skip
        stay_small()
        job = walk_at(job_address)
        plan, found = job.plan, run_addresses(job, scratch)
        lane_strides, run_strides = strides(plan)
        step = job.summarise if is_relay else job.along
        for group in range(first_group, last_group):
            lanes, position = find_group(plan, group, origins, scratch), start
            while position < stop:
                count = min(find_position(plan, position, scratch, found), stop - position)
                if lanes > 1:  # They share cache lines, and so advance together.
                    count = min(count, job.block - position % job.block)
                for lane in range(lanes):
                    state = states and states + 8 * lane * job.state_size
                    if state and position == 0:
                        move_state(job, scratch, planes, state, lane, False)
                    run = (state, found, run_strides, count, position, job.params, summaries)
                    summaries = call(step, run)
                    for k in range(job.inputs + job.outputs):
                        words(found)[k] += words(lane_strides)[k]
                position += count
        return 0

    return walk


def across() -> Callable[..., int]:
    def walk(
        job_address: int, origins: int, scratch: int, planes: int, states: int,
        summaries: int, first_group: int, last_group: int, start: int, stop: int, is_relay: int,
    ) -> int:  # fmt: skip
        stay_small()
        job = walk_at(job_address)
        plan, found = job.plan, run_addresses(job, scratch)
        lane_strides, run_strides = strides(plan)
        for group in range(first_group, last_group):
            lanes, position = find_group(plan, group, origins, scratch), start
            if start == 0:
                start_lanes(job, scratch, states, lanes)
            while position < stop:
                count = min(find_position(plan, position, scratch, found), stop - position)
                places = (found, lane_strides, run_strides)
                call(job.across, (states, job.pitch, *places, lanes, count, position, job.params))
                position += count
        return 0

    return walk
