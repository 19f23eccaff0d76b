"""The templates of a scan with a user's function.

A state is `(carry, is_filled)`. Each factory takes an element type and a count of words for each
leaf.

One call of the function must wait for the last, so latency binds a plain loop. Given a summary,
`regrouped` instead runs the four strips of a block at once. The summary has their totals, which
propose each strip's carry, and a strip counts only if the one before it ended on that carry's bits.

A trusted function is spared that test, unless the block has a NaN or an infinity. Its blocks are
fixed by position and all done so, however the work is split: the bits never depend on that.
"""

import functools
from collections.abc import Callable
from typing import Any

from numba import types

from nd4jops._engine.jit.settings import STRIPS
from nd4jops._engine.jit.watching import is_quick, is_trusted, may_call, settings_at
from nd4jops._engine.jit.words import (
    fenced,
    from_stub,
    has_nan,
    is_irregular,
    operands,
    reader,
    word_tuple_type,
    write,
)
from nd4jops._engine.scan.contract import ADVANCE, BLOCK, SCAN, SUMMARISE
from nd4jops._engine.scan.group_kernels import ask_ahead, table_kernel
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import (
    copy_words,
    inline,
    prefetch,
    routine,
    same_words,
    stack,
    word_tuple,
    words,
)
from nd4jops._engine.vectors.movers import PREFETCH_DISTANCE

# A summary is each strip's total, and then one of these.
_NOTHING, _TOTALS, _TRUSTED = range(3)
_PLANE_BYTES = 8 * BLOCK


class _Parts:
    """What the templates for one form of element are written with."""

    def __init__(self, *leaves: Any) -> None:
        names, counts = leaves[::2], leaves[1::2]
        elements = [name for name, count in zip(names, counts, strict=True) for _ in range(count)]
        flat = word_tuple_type("".join(name[0] for name in elements))
        self.size, self.read_state, self.row = len(elements), reader(flat), word_tuple(len(flat))
        read, self.emit = operands(*elements)
        self.read: Callable[..., Any] = inline(lambda at, j: fenced(read(at, j)))
        self.width = max(Element.parse(name).size for name in names)
        call = from_stub("combine", types.Tuple((types.boolean, flat)))

        def combine(a: Any, b: Any, watch: int, is_guess: bool) -> Any:
            return call((a, b)) if may_call(watch, is_guess) else (False, a)

        self.combine = inline(combine)


_parts = functools.cache(_Parts)


@functools.cache
def _plain_loop(*leaves: Any) -> Callable[..., int]:
    parts = _parts(*leaves)
    size, read_state, row = parts.size, parts.read_state, parts.row
    read, emit, combine = parts.read, parts.emit, parts.combine

    def loop(address: int, outputs: int, start: int) -> int:
        run = run_at(address)
        state, settings, watch = run.state, settings_at(run.params), run.watch
        at, results, carry = row(run.operands), row(outputs), read_state(state, 8, 0)
        if not (words(state)[size] or settings.is_seeded):
            carry, start = read(at, 0), 1
            emit(results, 0, carry)
        for j in range(start, run.count):
            is_ok, result = combine(carry, read(at, j), watch, False)
            if not is_ok:
                if settings.failure:
                    write(settings.failure, 8, 0, (carry, read(at, j)))
                return -1
            carry = result
            emit(results, j, carry)
        write(state, 8, 0, (carry, 1))
        return 0

    return routine(loop)


@inline
def _outputs(run: Any, size: int, spare_row: int, spare_plane: int) -> int:
    """The address of the outputs' addresses. A fold writes its outputs where nothing reads them."""
    if run.mode == SCAN:
        return run.operands + 8 * size
    for k in range(size):
        words(spare_row)[k] = spare_plane
    return spare_row


def serial(*leaves: Any) -> Callable[..., int]:
    """One plain loop, which is right for any function."""
    loop, size = _plain_loop(*leaves), _parts(*leaves).size
    row_bytes = 8 * size

    def kernel(address: int) -> int:
        return loop(
            address, _outputs(run_at(address), size, stack(row_bytes), stack(_PLANE_BYTES)), 0
        )

    return kernel


def by_group(*leaves: Any) -> Callable[..., int]:
    """With no identity, an element of no group is its own result."""
    parts = _parts(*leaves)
    size, read_state, addresses = parts.size, parts.read_state, parts.row
    read, put, combine, width = parts.read, parts.emit, parts.combine, parts.width

    def begin(run: Any, memory: int) -> Any:
        settings, results = settings_at(run.params), addresses(run.operands + 8 * (size + 3))
        return addresses(run.operands), results, settings.is_seeded, run.watch, settings.failure

    def ahead(it: Any, start: int, stop: int) -> None:
        ask_ahead(it[0][0], width, start)

    def take(it: Any, j: int, row: int) -> bool:
        at, _, is_seeded, watch, failure = it
        is_ok, result, carry = True, read(at, j), read_state(row, 8, 0)
        if words(row)[size] | is_seeded:
            is_ok, result = combine(carry, result, watch, False)
        if failure and not is_ok:
            write(failure, 8, 0, (carry, read(at, j)))
        write(row, 8, 0, (result, 1))
        return is_ok

    def emit(it: Any, j: int, row: int) -> None:
        put(it[1], j, read_state(row, 8, 0) if words(row)[size] | it[2] else read(it[0], j))

    return table_kernel(size + 1, begin, ahead, take, emit)


def across(*leaves: Any) -> Callable[..., int]:
    """It folds one position, on planes."""
    parts = _parts(*leaves)
    size, read, combine = parts.size, parts.read_state, parts.combine

    def kernel(address: int) -> int:
        run = run_at(address)
        states, planes, pitch, watch = run.state, words(run.operands)[0], run.pitch, run.watch
        filled, is_seeded = words(states + size * pitch), settings_at(run.params).is_seeded
        fails = 0
        for i in range(run.lanes):
            is_ok, result = True, read(planes, pitch, i)
            if filled[i] | is_seeded:
                is_ok, result = combine(read(states, pitch, i), result, watch, False)
            fails |= not is_ok
            if not is_quick(()) and fails:
                break
            write(states, pitch, i, (result, 1))
        return -1 if fails else 0

    return kernel


def regrouped(block: int, *leaves: Any) -> Callable[..., int]:
    parts, loop, strip = _parts(*leaves), _plain_loop(*leaves), block // STRIPS
    size, read_state, row, width = parts.size, parts.read_state, parts.row, parts.width
    read, emit, combine = parts.read, parts.emit, parts.combine
    step = 8 * size
    room = step * (STRIPS + 1) + 8

    @routine
    def summarise(run: Any, summary: int) -> None:
        at, watch = row(run.operands), run.watch
        words(summary)[STRIPS * size] = _NOTHING
        if run.count != block:
            return
        a, b, c, d = read(at, 0), read(at, strip), read(at, 2 * strip), read(at, 3 * strip)
        for j in range(1, strip):
            for source in at[:2]:
                prefetch(source + (STRIPS * j + PREFETCH_DISTANCE) * width)
            ok_a, a = combine(a, read(at, j), watch, True)
            ok_b, b = combine(b, read(at, j + strip), watch, True)
            ok_c, c = combine(c, read(at, j + 2 * strip), watch, True)
            ok_d, d = combine(d, read(at, j + 3 * strip), watch, True)
            if not (ok_a & ok_b & ok_c & ok_d):
                return
        nans = 0
        for j in range(block if is_trusted(()) else 0):
            nans += has_nan(read(at, j))
        is_clean = is_trusted(()) and not (nans or is_irregular((a, b, c, d)))
        write(summary, 8, 0, (a, b, c, d, _TRUSTED if is_clean else _TOTALS))

    @routine
    def propose(run: Any, summary: int, carries: int) -> int:
        """Leave the carry into each strip, and out of the last. Gives how good they are."""
        carry, quality = read_state(run.state, 8, 0), words(summary)[STRIPS * size]
        for k in range(STRIPS + 1 if quality else 0):
            write(carries, 8, k * size, carry)
            quality = min(quality, _TRUSTED - is_irregular(carry))
            if k < STRIPS:
                is_ok, carry = combine(carry, read_state(summary, 8, k * size), run.watch, True)
                if not is_ok:
                    return _NOTHING
        return quality

    @inline
    def run_strips(run: Any, outputs: int, carries: int, ends: int) -> bool:
        at, results, watch = row(run.operands), row(outputs), run.watch
        a, b = read_state(carries, 8, 0), read_state(carries, 8, size)
        c, d = read_state(carries, 8, 2 * size), read_state(carries, 8, 3 * size)
        for j in range(strip):
            for target in results[:2]:
                prefetch(target + (STRIPS * j + PREFETCH_DISTANCE) * width)
            ok_a, a = combine(a, read(at, j), watch, True)
            ok_b, b = combine(b, read(at, j + strip), watch, True)
            ok_c, c = combine(c, read(at, j + 2 * strip), watch, True)
            ok_d, d = combine(d, read(at, j + 3 * strip), watch, True)
            if not (ok_a & ok_b & ok_c & ok_d):
                return False
            emit(results, j, a)
            emit(results, j + strip, b)
            emit(results, j + 2 * strip, c)
            emit(results, j + 3 * strip, d)
        write(ends, 8, 0, (a, b, c, d))
        return True

    def kernel(address: int) -> int:
        run, carries, ends, own = run_at(address), stack(room), stack(room), stack(room)
        state, summary, start = run.state, run.summary, 0
        if run.mode == SUMMARISE:
            summarise(run, summary)
            return 0
        may_split = run.count == block and words(state)[size] != 0
        may_split &= summary != 0 or is_trusted(())
        if may_split and not summary:
            summary = own
            summarise(run, own)
        quality = propose(run, summary, carries) if may_split else _NOTHING
        if run.mode == ADVANCE:
            if quality:
                copy_words(state, carries + STRIPS * step, size)
            return 1 if quality else 0

        outputs = _outputs(run, size, stack(step), stack(_PLANE_BYTES))
        if quality and run_strips(run, outputs, carries, ends):
            for k in range(STRIPS):
                end, proposed = ends + k * step, carries + (k + 1) * step
                is_sound = quality == _TRUSTED and not is_irregular(read_state(end, 8, 0))
                if not (is_sound or same_words(end, proposed, size)):
                    copy_words(state, end, size)
                    start = (k + 1) * strip
                    break
            if not start:
                copy_words(state, carries + STRIPS * step, size)
                return 0
        return loop(address, outputs, start)

    return kernel
