"""The two kernels that Python calls as built-in functions of its own (see `bridge.py`).

Each takes a `bytes` that holds its record, an array of Python objects, and their count.
"""

from collections.abc import Callable

from nd4jops._engine.runtime.records import (
    CONTEXT_BYTES,
    LONGEST_ROW,
    STACK_BYTES,
    Interpreter,
    Launch,
)
from nd4jops._engine.runtime.signals import context_at, is_interrupted
from nd4jops._engine.vectors.memory import call, opaque, record, stack, stay_small, words
from nd4jops._engine.vectors.simd import highest_bit

_FIELDS = Interpreter._fields + Launch._fields
_record_at, _RECORD_BYTES = record(_FIELDS), 8 * len(_FIELDS)

# The words of an object, counted from the end of its header. NumPy's C ABI fixes an array's.
_TYPE, _TUPLE_LENGTH = -1, 0
_DATA, _RANK, _SHAPE, _STRIDES, _DTYPE = 0, 1, 2, 3, 5

_MOST_WORDS = 256
_DESCRIPTION_BYTES = 8 * _MOST_WORDS


def launch(record_offset: int) -> Callable[..., int]:
    """Fill in a context and run the tasks. It gives what stopped them, or else 0.

    The arguments are the params, as `bytes`; the arrays; and perhaps memory for the context.
    """

    def run(holder: int, arguments: int, count: int) -> int:
        stay_small()
        plan, objects = _record_at(holder + record_offset), words(arguments)
        header, places = plan.header, words(holder + record_offset + _RECORD_BYTES)
        memory, length = stack(STACK_BYTES), plan.length
        if not plan.is_on_stack:
            memory = words(objects[count - 1] + header)[_DATA]
        if plan.is_row:
            length = words(words(objects[1 + places[0]] + header)[_SHAPE])[0]

        context, origins = context_at(memory), words(memory + CONTEXT_BYTES)
        context.job, context.length, context.python = plan.job, length, holder + record_offset
        context.params, context.status = objects[0] + record_offset, 0
        context.is_interrupted = context.next_look = 0
        context.marks = memory + CONTEXT_BYTES + 8 * plan.operands
        context.scratch = (context.marks + 8 * plan.mark_words + 63) & -64
        for w in range(plan.mark_words):
            words(context.marks)[w] = opaque(0)  # Or LLVM would call the C library's memset.
        for k in range(plan.operands):
            source, offset, growth = places[3 * k], places[3 * k + 1], places[3 * k + 2]
            origins[k] = offset + growth * (length - plan.length)
            if source >= 0:
                origins[k] += words(objects[1 + source] + header)[_DATA]

        thread, status = call(plan.release_gil, (0,)), 0
        if plan.threads > 1:
            status = call(plan.lead, (plan.board, plan.task, memory, plan.tasks, plan.threads))
        else:
            for number in range(plan.tasks):
                status = call(plan.task, (memory, number, 0))
                if status or (number + 1 < plan.tasks and is_interrupted(memory)):
                    break
        call(plan.take_gil, (thread,))
        # Returning NULL makes Python raise the exception that the signal's handler left.
        return 0 if context.is_interrupted else call(plan.make_int, (status,))

    return run


def describe(record_offset: int) -> Callable[..., int]:
    """Describe the arguments as a `bytes`, which is the key for finding their prepared call.

    An array counts by its type, shape and strides, a tuple by its items, and all else by its
    address. Short rows of one length count by the power of two above it, as in `plan.as_row`.
    The result is empty if there is too much to describe.
    """

    def run(holder: int, arguments: int, count: int) -> int:
        stay_small()
        python, found = _record_at(holder + record_offset), stack(_DESCRIPTION_BYTES)
        out, waiting = words(found), words(stack(_DESCRIPTION_BYTES))
        size = done = row = 0
        has_other_shapes = False
        for k in range(count):
            waiting[k] = opaque(words(arguments)[k])
        while done < count:
            item, done = waiting[done], done + 1
            body, extra = words(item + python.header), 0
            is_array, is_tuple = body[_TYPE] == python.ndarray, body[_TYPE] == python.tuple
            if is_array or is_tuple:
                extra = body[_RANK] & 0xFF if is_array else body[_TUPLE_LENGTH]
            if size + 2 * extra + 3 > _MOST_WORDS or count + extra > _MOST_WORDS:
                return call(python.make_bytes, (found, 0))
            # An array or a tuple is noted as a number too small to be any object's address.
            out[size], size = 2 * extra + is_array if is_array or is_tuple else item, size + 1
            if is_tuple:
                for k in range(extra):
                    waiting[count + k] = opaque(words(item + python.tuple_items)[k])
                count += extra
            elif is_array:
                out[size], size = body[_DTYPE], size + 1
                for axis in range(extra):
                    extent = words(body[_SHAPE])[axis]
                    if extra == 1 and 1 < extent <= LONGEST_ROW and (row == 0 or row == extent):
                        row, extent = extent, -1 - highest_bit(extent - 1)
                    else:
                        has_other_shapes = True
                    out[size], out[size + 1] = extent, words(body[_STRIDES])[axis]
                    size += 2
        out[size] = row * has_other_shapes
        return call(python.make_bytes, (found, 8 * size + 8))

    return run
