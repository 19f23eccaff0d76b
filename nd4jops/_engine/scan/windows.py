"""The winner of the last w positions, for any built-in index op.

One running scan serves until its winner leaves the window. Each of the next w windows is then an
end of the last w positions and a start of the next w. So a scan goes back through the former and
leaves its winners in the results, and another goes on through the latter and merges with them.
A short window would leave those scans' vectors half empty, and is instead doubled up from 1.

A kernel reads back from its block, so a slice must be one run, and along it needs no state.
Operands are those of `flagged_winners.py`. Items and settings are those of `winners.py`, and
`WINDOW`.
"""

from collections.abc import Callable
from typing import Any

from nd4jops._engine.scan import winners
from nd4jops._engine.scan.flagged_winners import no_winner
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.scan.winners import (
    DIRECTION,
    LATER_WINS,
    LOWEST,
    NO_VALUE,
    ORIGIN,
    beats,
    is_rising,
)
from nd4jops._engine.vectors.memory import inline, prefetch, routine, stack, word_tuple, words
from nd4jops._engine.vectors.movers import PREFETCH_DISTANCE
from nd4jops._engine.vectors.simd import (
    I32,
    I64,
    WIDTH,
    convert,
    form,
    lane,
    load,
    load_all,
    mask_bits,
    select,
    smaller,
    splat,
    store,
    store_all,
)
from nd4jops._engine.vectors.sklansky import LANE_NUMBERS, earlier, lane_scan, last
from nd4jops._engine.vectors.strided import gather

WINDOW, RANKING = winners.RANKING, winners.RANKING + 1
#: What a sweep does with its running winners.
_DROP, _LEAVE, _MERGE, _WRITE = range(4)
#: The longest window that is doubled up, and how many results are made at a time.
_SHORT, _TILE = 128, 512
_PITCH = 8 * (_TILE + _SHORT + 2 * WIDTH)
_PLANES_BYTES = 4 * _PITCH

_five, _FLAG, _FLAGS = word_tuple(5), form("u1", 1), form("u1", WIDTH)


@inline
def _origins(run: Any) -> Any:
    """Each operand's address at the slice's first position, and its stride."""
    (x, mask, resets, values, indices), by, p = (
        _five(run.operands),
        _five(run.strides),
        run.position,
    )
    inputs = x - p * by[0], mask - p * by[1], resets - p * by[2]
    return (*inputs, values - p * by[3], indices - p * by[4]), by


def _parts(
    name: str, ranking: str, is_magnitude: int, has_flags: int, is_narrow: int
) -> tuple[Any, ...]:
    """Functions of items, and their forms. With flags, one that cannot win has the index -1."""
    read, shown, write, read_settings, forms = winners.parts(
        name, ranking, bool(is_magnitude), bool(is_narrow)
    )
    written = "f8" if name[0] == "c" and is_magnitude else name.removesuffix("s")
    read_back, nothing = winners.parts(written, ranking, False, False)[0], no_winner(forms(WIDTH))
    index_form = I32 if is_narrow else I64

    @inline
    def takes_over(left: Any, right: Any, later_wins: bool) -> Any:
        if has_flags:
            return (beats(right[0], left[0], later_wins) | (left[1] < 0)) & (right[1] >= 0)
        return beats(right[0], left[0], later_wins)

    @inline
    def combine(left: Any, right: Any, later_wins: bool) -> Any:
        return select(takes_over(left, right, later_wins), right, left)

    @inline
    def items(source: Any, position: int, step: int, count: int, numbers: Any) -> Any:
        at, by, settings, lowest = source
        item = read(at[0] + position * by[0], step * by[0], count, numbers, settings)
        if has_flags:
            is_present = gather(_FLAGS, at[1] + position * by[1], step * by[1], count) != 0
            return (item[0], select(is_present & (item[0] >= lowest), numbers, -1), *item[2:])
        return item

    @inline
    def final(item: Any, lowest: int, no_value: int) -> Any:
        if has_flags:
            return select(item[1] < 0, nothing(item, no_value), item)
        return shown(item, lowest, no_value)

    @inline
    def left_at(values: int, indices: int, by: Any, count: int, settings: Any) -> Any:
        index = convert(I64, gather(index_form, indices, by[4], count))
        return read_back(values, by[3], count, index, settings)

    return items, takes_over, combine, final, write, left_at, read_settings, forms(WIDTH)


def across(
    name: str, ranking: str, is_magnitude: int, has_flags: int, is_narrow: int
) -> Callable[..., int]:
    """With no resets. Both scans start at each multiple of the window, and share the state."""
    items, _, combine, final, write, left_at, read_settings, forms = _parts(
        name, ranking, is_magnitude, has_flags, is_narrow
    )

    @routine
    def take_row(address: int, position: int, target: int, mode: int, is_first: bool) -> None:
        run = run_at(address)
        (at, by), params, apart = _origins(run), words(run.params), _five(run.lane_strides)
        row = at[0] + position * by[0], at[1] + position * by[1]
        source = row, apart, read_settings(run.params + 8 * RANKING), params[LOWEST]
        index = splat(I64, position if params[DIRECTION] > 0 else run.length - 1 - position)
        later_wins = (params[LATER_WINS] != 0) == (mode >= _MERGE)
        lanes, states, pitch, no_value = run.lanes, run.state, run.pitch, params[NO_VALUE]
        for i in range(0, lanes, WIDTH):
            found = items(source, i, 1, lanes - i, index)
            if not is_first:
                found = combine(load_all(forms, states + 8 * i, pitch), found, later_wins)
            store_all(states + 8 * i, pitch, found)
            values, indices = (
                at[3] + target * by[3] + i * apart[3],
                at[4] + target * by[4] + i * apart[4],
            )
            if mode == _MERGE:
                found = combine(
                    left_at(values, indices, apart, lanes - i, source[2]), found, later_wins
                )
            if mode != _DROP:
                found = found if mode == _LEAVE else final(found, source[3], no_value)
                write(values, indices, apart, lanes - i, found)

    def kernel(address: int) -> int:
        run = run_at(address)
        window = words(run.params)[WINDOW]
        for position in range(run.position, run.position + run.count):
            is_first, is_whole = position % window == 0, position >= window
            if is_first and is_whole:
                for old in range(position, position - window, -1):
                    target = old + window - 1
                    take_row(
                        address,
                        old,
                        target,
                        _LEAVE if target < run.length else _DROP,
                        old == position,
                    )
            take_row(address, position, position, _MERGE if is_whole else _WRITE, is_first)
        return 0

    return kernel


def along(
    name: str, ranking: str, is_magnitude: int, has_flags: int, is_narrow: int
) -> Callable[..., int]:
    items, takes_over, combine, final, write, left_at, read_settings, forms = _parts(
        name, ranking, is_magnitude, has_flags, is_narrow
    )
    keys, _, bits, *imaginary = forms
    key_size, value_size, is_pair = keys.vector.bits // 8, bits.vector.bits // 8, bool(imaginary)

    @inline
    def placed(item: Any, origin: int, step: int) -> Any:
        """An item whose index was a count of steps, with a true one."""
        index = convert(I64, item[1] if step > 0 else 0 - item[1]) + origin
        return (item[0], select(item[1] < 0, -1, index) if has_flags else index, *item[2:])

    scan = lane_scan(combine)

    @routine
    def sweep(address: int, seed: int, first: int, count: int, target: int, mode: int) -> int:
        """Scan on from the winner at `seed`. Give the last winner's position, or else `seed`."""
        run = run_at(address)
        (at, by), params, step = _origins(run), words(run.params), -1 if mode == _LEAVE else 1
        direction, lowest, no_value = params[DIRECTION], params[LOWEST], params[NO_VALUE]
        later_wins, origin = (
            (params[LATER_WINS] != 0) == (step > 0),
            params[ORIGIN] + (run.length - 1) * (direction < 0),
        )
        source = at, by, read_settings(run.params + 8 * RANKING), lowest
        best = items(source, seed, 0, 1, splat(I64, origin + seed * direction))
        steps = step * by[3], step * by[4]
        for i in range(0, count, WIDTH):
            position, n = first + i * step, count - i
            prefetch(at[0] + (position + step * PREFETCH_DISTANCE) * by[0])
            numbers = smaller(convert(keys, LANE_NUMBERS()), min(n, WIDTH) - 1)
            found, new = best, items(source, position, step, n, numbers)
            if mask_bits(takes_over(best, new, later_wins)):
                if not is_rising(takes_over(earlier(new, new), new, later_wins)):
                    new = scan(new, True) if later_wins else scan(new, False)
                new = placed(new, origin + position * direction, step * direction)
                found, best = combine(best, new, later_wins), last(new, new)
            values = at[3] + target * by[3] + i * steps[0]
            indices = at[4] + target * by[4] + i * steps[1]
            if mode == _MERGE:
                found = combine(left_at(values, indices, by, n, source[2]), found, later_wins)
            if mode != _DROP:
                prefetch(values + PREFETCH_DISTANCE * steps[0])
                prefetch(indices + PREFETCH_DISTANCE * steps[1])
                found = found if mode == _LEAVE else final(found, lowest, no_value)
                write(values, indices, steps, n, found)
        return seed if lane(best[1], 0) < 0 else (lane(best[1], 0) - origin) * direction

    @inline
    def get(planes: int, j: int) -> Any:
        value = planes + 2 * _PITCH + j * value_size
        item = (
            load(keys, planes + j * key_size),
            load(I32, planes + _PITCH + j * 4),
            load(bits, value),
        )
        return (*item, load(bits, value + _PITCH)) if is_pair else item

    @inline
    def put(planes: int, j: int, item: Any) -> None:
        store(planes + j * key_size, item[0])
        store(planes + _PITCH + j * 4, item[1])
        store(planes + 2 * _PITCH + j * value_size, item[2])
        if is_pair:
            store(planes + 3 * _PITCH + j * value_size, item[3])

    @routine
    def double_up(address: int, start: int, first: int, count: int) -> None:
        """Item j becomes the winner of a span from j on. Copies stand for those before `start`."""
        run, planes = run_at(address), stack(_PLANES_BYTES)
        (at, by), params = _origins(run), words(run.params)
        direction, lowest, no_value = params[DIRECTION], params[LOWEST], params[NO_VALUE]
        window, later_wins, span = params[WINDOW], params[LATER_WINS] != 0, 1
        source = at, by, read_settings(run.params + 8 * RANKING), lowest
        low, size = first - window + 1, count + window - 1
        copies = max(start - low, 0)
        for j in range(0, copies, WIDTH):
            put(planes, j, items(source, start, 0, 1, splat(I32, copies)))
        for j in range(copies, size, WIDTH):
            prefetch(at[0] + (low + j + PREFETCH_DISTANCE) * by[0])
            put(planes, j, items(source, low + j, 1, size - j, convert(I32, LANE_NUMBERS()) + j))
        while 3 * span < window:
            kept, other = (span, 0) if later_wins else (0, span)
            for j in range(0, size - 2 * span + 1, WIDTH):
                put(planes, j, combine(get(planes, j + kept), get(planes, j + other), False))
            span *= 2
        kept, other = (window - span, 0) if later_wins else (0, window - span)
        origin = params[ORIGIN] + (low if direction > 0 else run.length - 1 - low)
        for j in range(0, count, WIDTH):
            found = combine(get(planes, j + kept), get(planes, j + (window - span) // 2), False)
            found = combine(found, get(planes, j + other), False)
            found = final(placed(found, origin, direction), lowest, no_value)
            values, indices = at[3] + (first + j) * by[3], at[4] + (first + j) * by[4]
            prefetch(values + PREFETCH_DISTANCE * by[3])
            prefetch(indices + PREFETCH_DISTANCE * by[4])
            write(values, indices, by, count - j, found)

    @inline
    def take_segment(address: int, start: int, first: int, end: int) -> None:
        """The results from `first` to `end`, whose windows reach no further back than `start`."""
        window = words(run_at(address).params)[WINDOW]
        if window <= _SHORT and end - start > window:
            for tile in range(first, end, _TILE):
                double_up(address, start, tile, min(end - tile, _TILE))
            return
        seed = max(start, first - window + 1)
        if seed < first:
            seed = sweep(address, seed, seed, first - seed, 0, _DROP)
        while first < end:
            has_left = seed + window <= first
            stop = min((first if has_left else seed) + window, end)
            if has_left:
                seed = stop - window
                sweep(address, seed, seed, stop - first, stop - 1, _LEAVE)
                seed = sweep(address, seed, seed, first - seed, 0, _DROP)
            seed = sweep(address, seed, first, stop - first, first, _MERGE if has_left else _WRITE)
            first = stop

    def kernel(address: int) -> int:
        run = run_at(address)
        (at, by), params = _origins(run), words(run.params)
        first, stop, start = run.position, run.position + run.count, 0
        # In a reversed scan, a reset comes after its element.
        resets, has_resets = at[2] - by[2] * (params[DIRECTION] < 0), False
        if has_flags and (by[2] or lane(load(_FLAG, resets), 0)):
            start, has_resets, reach = first, True, max(first - params[WINDOW], 0)
            while start > reach and not lane(load(_FLAG, resets + start * by[2]), 0):
                start -= 1
        while first < stop:
            end = first + 1 if has_resets else stop
            while end < stop and not lane(load(_FLAG, resets + end * by[2]), 0):
                end += 1
            take_segment(address, start, first, end)
            start = first = end
        return 0

    return kernel
