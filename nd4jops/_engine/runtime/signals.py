"""How kernels wait, see Ctrl-C, and stop a user's code that would never end."""

import sys
from collections.abc import Callable
from typing import Any

from nd4jops._engine.runtime.records import Context, Interpreter, Watch
from nd4jops._engine.vectors import atomics
from nd4jops._engine.vectors.memory import call, inline, record, routine, stack, words

context_at, watch_at = record(Context._fields), record(Watch._fields)
python_at = record(Interpreter._fields)

# Looking takes the GIL, for which a busy thread can make us wait 5 ms.
_NANOSECONDS_BETWEEN_LOOKS = 100_000_000
TURNS_BETWEEN_CLOCKS = 16
# Finding a stack's bounds is slow, and so waits until this much of it is in use.
_SHALLOW_STACK = 1 << 15
# Where the bounds cannot be found, assume about half of a usual stack. An unlimited stack is
# taken to end after `_MOST_STACK` bytes.
_ASSUMED_STACK, _MOST_STACK = 1 << (19 if sys.platform == "win32" else 22), 1 << 26


@routine
def is_interrupted(address: int) -> int:
    """On the main thread, this runs Python's signal handlers. One that raises stops the call."""
    context, time = context_at(address), stack(8)
    python = python_at(context.python)
    if not context.is_interrupted and call(python.this_thread, ()) == words(python.main_thread)[0]:
        words(time)[0] = 0
        # Python's clock returns the time before 3.13, and stores it since.
        now = max(call(python.clock, (time,)), words(time)[0])
        if now >= context.next_look:
            if context.next_look:
                held = call(python.borrow_gil, ())
                context.is_interrupted = call(python.check_signals, ()) & 1
                call(python.return_gil, (held,))
            context.next_look = now + _NANOSECONDS_BETWEEN_LOOKS
    return context.is_interrupted


@inline
def pause(context: int) -> None:
    """Let another thread run. The one that we wait for may need us to see Ctrl-C."""
    call(python_at(context_at(context).python).pause, ())
    is_interrupted(context)


@inline
def wait_for_turn(turns: int, turn: int, context: int) -> None:
    while atomics.read(turns) < turn:
        pause(context)


@inline
def _floor_of_stack(python: Any, top: int) -> int:
    attributes, bounds = stack(256), stack(16)
    if not python.get_attributes:
        return top - _ASSUMED_STACK
    if call(python.get_attributes, (call(python.this_thread, ()), attributes)) & 0xFF:
        return top - _ASSUMED_STACK
    call(python.get_stack, (attributes, bounds, bounds + 8))
    call(python.free_attributes, (attributes,))
    # An eighth is left for signal handlers, and for a JVM's guard pages.
    return max(words(bounds)[0] + words(bounds)[1] // 8, top - _MOST_STACK)


def turn() -> Callable[..., int]:
    """A user's code calls this as it loops or recurses, and raises if it gives 1."""

    def must_stop(address: int) -> int:
        watch, here = watch_at(address), stack(8)
        context = context_at(watch.context)
        python = python_at(context.python)
        watch.turns += 1
        watch.patience -= 1
        if watch.turns % TURNS_BETWEEN_CLOCKS == 0:
            is_interrupted(watch.context)
            stop = words(call(python.get_local, (python.params_key,)))[0]
            if stop and atomics.read(stop):
                watch.floor = address  # Every later turn stops too.
        if not watch.floor and address - here > _SHALLOW_STACK:
            watch.floor = _floor_of_stack(python, address)
        if context.is_interrupted or here < watch.floor:
            watch.patience = -1
        return watch.patience < 0

    return must_stop
