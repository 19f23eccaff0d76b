"""The kernel that every native call enters by."""

from collections.abc import Callable

from nd4jops._engine.runtime.records import CONTEXT_BYTES, STACK_BYTES, Context, Launch
from nd4jops._engine.vectors.memory import call, opaque, record, stack, stay_small, words

_launch_at, context_at = record(Launch._fields), record(Context._fields)
_LAUNCH_BYTES = 8 * len(Launch._fields)


def launch() -> Callable[..., int]:
    """Fill in a context and run the first tasks. It returns what stopped them, or 0.

    `arguments` is a Python tuple: memory for the context, the params as `bytes`, and the arrays.
    Finding their addresses here takes a few nanoseconds, and in Python half a microsecond each.
    """

    def run(address: int, arguments: int) -> int:
        stay_small()
        plan = _launch_at(address)
        objects, places = words(arguments + plan.tuple_offset), words(address + _LAUNCH_BYTES)
        memory = stack(STACK_BYTES)
        if not plan.is_on_stack:
            memory = words(objects[0] + plan.array_offset)[0]

        context, origins = context_at(memory), words(memory + CONTEXT_BYTES)
        context.job, context.length, context.pause = plan.job, plan.length, plan.pause
        context.params, context.status = objects[1] + plan.bytes_offset, 0
        context.marks = memory + CONTEXT_BYTES + 8 * plan.operands
        context.scratch = (context.marks + 8 * plan.mark_words + 63) & -64
        for w in range(plan.mark_words):
            words(context.marks)[w] = opaque(0)  # Or LLVM would call the C library's memset.
        for k in range(plan.operands):
            source, origins[k] = places[2 * k], places[2 * k + 1]
            if source >= 0:
                origins[k] += words(objects[2 + source] + plan.array_offset)[0]

        if plan.threads > 1:
            return call(plan.lead, (plan.board, plan.task, memory, 0, plan.tasks, plan.threads))
        for number in range(plan.tasks):
            status = call(plan.task, (memory, number, 0))
            if status:
                return status
        return 0

    return run
