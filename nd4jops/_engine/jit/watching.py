"""What ties a user's compiled code to the call that runs it: its fields, and the thread's `Watch`.

Helpers are passed neither, so both are found in the thread's local storage.
"""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nd4jops._engine.jit.settings import SYMBOLS, Settings
from nd4jops._engine.jit.words import from_stub, from_words, word_types
from nd4jops._engine.runtime.records import Watch
from nd4jops._engine.runtime.signals import TURNS_BETWEEN_CLOCKS, watch_at
from nd4jops._engine.vectors.memory import WORD, call, inline, intrinsic, record

settings_at = record(Settings._fields)
#: For templates, as `is_quick(())`. The linker makes each a constant.
is_quick, is_trusted = (from_stub(name, types.boolean) for name in ("is_quick", "is_trusted"))

# A loop takes a turn after this many laps. They are few enough that nested loops take turns too,
# and many enough that a short loop of fixed length takes none.
_LAPS_IN_A_TURN = 32
# On a guessed state, a call is dropped after about a million laps.
_PATIENCE = 1 << 15


@inline
def may_call(address: int, is_guess: bool) -> bool:
    """Templates ask this before each call of the user's code, with the address of the `Watch`."""
    if is_quick(()):
        return True
    watch = watch_at(address)
    watch.patience = _PATIENCE if is_guess or watch.is_guessing else 1 << 62
    if (watch.turns + 1) % TURNS_BETWEEN_CLOCKS:  # This turn would only be counted.
        watch.turns += 1
        return True
    return not call(watch.turn, (address,))


def _local(builder: Any, key: str) -> Any:
    module, pointer = builder.module, WORD.as_pointer()
    kind = ir.FunctionType(pointer, [pointer])
    get = cgutils.get_or_insert_function(module, kind, SYMBOLS["get_local"])
    # With these, LLVM reads a field once, ahead of a loop, even if the loop reads it under an `if`.
    set.update(get.attributes, ("readnone", "nounwind", "willreturn", "speculatable"))
    get.return_value.attributes.dereferenceable, get.return_value.attributes.align = 1 << 16, 8
    name = SYMBOLS[key]
    return builder.call(get, [module.globals.get(name) or ir.GlobalVariable(module, WORD, name)])


@functools.cache
def field_reader(kind: Any, first_word: int) -> Callable[..., Any]:
    """`read(None)` gives the field that begins at this word."""

    def field(typing: Any, given: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            params, words = _local(builder, "params_key"), []
            for k, word in enumerate(word_types(kind), len(Settings._fields) + first_word):
                place = builder.bitcast(builder.gep(params, [WORD(k)], True), word.as_pointer())
                words.append(builder.load(place))
                words[-1].set_metadata("invariant.load", builder.module.add_metadata([]))
            return from_words(context, builder, kind, iter(words))

        return kind(given), generate

    return intrinsic(field)


def was_stopped(builder: Any) -> Any:
    """Whether the call that has just returned was told to stop, which a handler may hide."""
    return builder.icmp_signed("<", builder.load(_patience(builder)), WORD(0))


def stop_call(builder: Any) -> None:
    builder.store(WORD(-1), _patience(builder))


def _patience(builder: Any) -> Any:
    return builder.gep(_local(builder, "watch_key"), [WORD(Watch._fields.index("patience"))])


def _take_turn(context: Any, builder: Any) -> None:
    watch = _local(builder, "watch_key")
    address = builder.load(builder.gep(watch, [WORD(Watch._fields.index("turn"))]))
    turn = builder.inttoptr(address, ir.FunctionType(WORD, [WORD]).as_pointer())
    must_stop = builder.call(turn, [builder.ptrtoint(watch, WORD)])
    with builder.if_then(cgutils.is_not_null(builder, must_stop), likely=False):
        context.call_conv.return_user_exc(builder, RuntimeError)


@intrinsic
def on_lap(typing: Any, none: Any) -> Any:
    """At the end of each lap of a loop."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counter = cgutils.alloca_once(builder, WORD)  # It is zeroed as the function begins.
        laps = builder.add(builder.load(counter), WORD(1))
        builder.store(laps, counter)
        with builder.if_then(
            cgutils.is_null(builder, builder.urem(laps, WORD(_LAPS_IN_A_TURN))), False
        ):
            _take_turn(context, builder)
        return context.get_dummy_value()

    return types.none(none), generate


@intrinsic
def on_recursion(typing: Any, none: Any) -> Any:
    """As a function that may call itself begins."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Or LLVM could make a loop of an endless recursion, which would never fill the stack.
        set.add(builder.function.attributes, '"disable-tail-calls"="true"')
        _take_turn(context, builder)
        return context.get_dummy_value()

    return types.none(none), generate
