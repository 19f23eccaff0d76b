"""Running winners with a mask and resets, which come after the input among the operands.

Items and settings are those of `winners.py`. Here a state with no winner is kept as it is shown.
"""

from collections.abc import Callable
from typing import Any

from nd4jops._engine.scan import winners
from nd4jops._engine.scan.contract import ADVANCE, IS_STATE, SCAN, SUMMARISE
from nd4jops._engine.scan.group_kernels import STRETCH, ask_ahead, table_kernel
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.scan.serial import row_depth
from nd4jops._engine.scan.winners import DIRECTION, LATER_WINS, LOWEST, NO_VALUE, RANKING
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import inline, rarely, word_tuple, words
from nd4jops._engine.vectors.simd import (
    I64,
    WIDTH,
    convert,
    form,
    lane,
    load,
    load_all,
    select,
    splat,
    store,
    store_all,
)
from nd4jops._engine.vectors.strided import gather

_five, _FLAG, _FLAGS = word_tuple(5), form("u1", 1), form("u1", WIDTH)
_six = word_tuple(6)
_beats, _first_index = winners.beats, winners.first_index


def no_winner(vectors: tuple[Any, ...]) -> Callable[..., Any]:
    """`nothing(item, no_value)` is the state before any winner, in the item's form."""
    size = len(vectors)

    def nothing(item: Any, no_value: int) -> Any:
        no_parts = splat(item[2], no_value), splat(item[2], 0)
        return (splat(item[0], 0), splat(item[1], -1), *no_parts)[:size]

    return inline(nothing)


@inline
def _take(best: Any, item: Any, is_present: Any, params: Any) -> Any:
    is_better = (best[1] < 0) | _beats(item[0], best[0], params[0])
    return select(is_present & (item[0] >= params[1]) & is_better, item, best)


def along(name: str, ranking: str, is_magnitude: int, is_narrow: int = 0) -> Callable[..., int]:
    read, _, write, read_settings, forms = winners.parts(
        name, ranking, bool(is_magnitude), bool(is_narrow), 1
    )
    single = forms(1)
    nothing = no_winner(single)

    def kernel(address: int) -> int:
        run = run_at(address)
        params, best = words(run.params), load_all(single, run.state, 8)
        rules, empty = (params[LATER_WINS] != 0, params[LOWEST]), nothing(best, params[NO_VALUE])
        if run.mode == ADVANCE:
            summary = load_all(single, run.summary, 8)
            store_all(run.state, 8, _take(best, summary, summary[1] >= 0, rules))
            return 1
        (x, mask, resets, values, indices), by = _five(run.operands), _five(run.strides)
        settings, direction = read_settings(run.params + 8 * RANKING), params[DIRECTION]
        best, index = select(best[1] < 0, empty, best), splat(best[1], _first_index(run, direction))
        emits, has_restarted = run.mode == SCAN, False
        for j in range(run.count):
            restarts = lane(load(_FLAG, resets + j * by[2]), 0) != 0
            if restarts and direction > 0:
                best = empty
            item = read(x + j * by[0], 0, 1, index + j * direction, settings)
            best = _take(best, item, load(_FLAG, mask + j * by[1]) != 0, rules)
            if emits:
                write(values + j * by[3], indices + j * by[4], by, 1, best)
            if restarts and direction < 0:
                best = empty
            has_restarted |= restarts
        store_all(run.state, 8, best)
        return IS_STATE if has_restarted and run.mode == SUMMARISE else 0

    return kernel


def by_group(name: str, ranking: str, is_magnitude: int) -> Callable[..., int]:
    read, _, write, read_settings, forms = winners.parts(
        name, ranking, bool(is_magnitude), False, 1
    )
    single = forms(1)

    def begin(run: Any, memory: int) -> Any:
        params, settings = words(run.params), read_settings(run.params + 8 * RANKING)
        place = _first_index(run, params[DIRECTION]), params[DIRECTION]
        rules = params[LATER_WINS] != 0, params[LOWEST]
        return _six(run.operands), _six(run.strides), place, rules, settings

    def ahead(it: Any, start: int, stop: int) -> None:
        for k in (0, 4, 5):
            ask_ahead(it[0][k], it[1][k], start)

    def take(it: Any, j: int, row: int) -> bool:
        (at, by, (origin, direction), rules, settings), best = it, load_all(single, row, 8)
        item = read(at[0] + j * by[0], 0, 1, splat(best[1], origin + j * direction), settings)
        store_all(row, 8, _take(best, item, item[1] >= 0, rules))
        return True

    def emit(it: Any, j: int, row: int) -> None:
        at, by = it[0], it[1]
        write(at[4] + j * by[4], at[5] + j * by[5], by, 1, load_all(single, row, 8))

    return table_kernel(4, begin, ahead, take, emit)


def across(name: str, ranking: str, is_magnitude: int, is_narrow: int = 0) -> Callable[..., int]:
    read, _, write, read_settings, forms = winners.parts(
        name, ranking, bool(is_magnitude), bool(is_narrow)
    )
    vectors = forms(WIDTH)
    nothing = no_winner(vectors)

    def kernel(address: int) -> int:
        run = run_at(address)
        params, lanes, count = words(run.params), run.lanes, run.count
        at, by, apart = _five(run.operands), _five(run.strides), _five(run.lane_strides)
        settings, direction = read_settings(run.params + 8 * RANKING), params[DIRECTION]
        rules, origin = (params[LATER_WINS] != 0, params[LOWEST]), _first_index(run, direction)
        depth = row_depth(apart[0], by[0], count)
        for start in range(0, count, depth):
            for i in range(0, lanes, WIDTH):
                best, n = load_all(vectors, run.state + 8 * i, run.pitch), lanes - i
                empty = nothing(best, params[NO_VALUE])
                if run.position + start == 0:
                    best = empty
                for j in range(start, min(start + depth, count)):
                    x, index = at[0] + i * apart[0] + j * by[0], splat(I64, origin + j * direction)
                    is_present = gather(_FLAGS, at[1] + i * apart[1] + j * by[1], apart[1], n) != 0
                    restarts = gather(_FLAGS, at[2] + i * apart[2] + j * by[2], apart[2], n) != 0
                    best = select(restarts & (direction > 0), empty, best)
                    best = _take(best, read(x, apart[0], n, index, settings), is_present, rules)
                    values = at[3] + i * apart[3] + j * by[3]
                    write(values, at[4] + i * apart[4] + j * by[4], apart, n, best)
                    best = select(restarts & (direction < 0), empty, best)
                store_all(run.state + 8 * i, run.pitch, best)
        return 0

    return kernel


def best_by_group(name: str, ranking: str) -> Callable[..., int]:
    """The fold of `BestKernels`.

    Its settings are `later_wins`; how far apart slices start, if they are parts of one row; and
    then the ranking's.
    """
    read, _, _, read_settings, _ = winners.parts(name, ranking, False, False)
    size = Element.parse(name).size

    def begin(run: Any, keys: int) -> Any:
        x, by = words(run.operands)[0], words(run.strides)[0]
        later_wins, step = words(run.params)[0] != 0, words(run.params)[1]
        position = run.position + step * words(run.state)[0]  # That word is the slice's number.
        return x, by, keys, read_settings(run.params + 16), later_wins, position

    def ahead(it: Any, start: int, stop: int) -> None:
        x, by, keys, settings, _, _ = it
        ask_ahead(x, by, start)
        if by == size and stop - start == STRETCH:  # With constants, LLVM drops every branch.
            for i in range(0, STRETCH, WIDTH):
                items = read(x + (start + i) * size, size, WIDTH, I64, settings)
                store(keys + 8 * i, convert(I64, items[0]))
            return
        for i in range(0, stop - start, WIDTH):
            items = read(x + (start + i) * by, by, stop - start - i, I64, settings)
            store(keys + 8 * i, convert(I64, items[0]))

    def take(it: Any, j: int, address: int) -> bool:
        _, _, keys, _, later_wins, position = it
        key, row = words(keys)[j & (STRETCH - 1)], words(address)
        if rarely(key >= row[0]) and (key > row[0] or later_wins or row[1] < 0):
            row[0], row[1] = key, position + j
        return True

    return table_kernel(2, begin, ahead, take)
