"""The running winner of any built-in index op: cummax, cummin and their kin.

An *item* is a tuple of vectors: a winner's key, its index, and the bits of its value, in two parts
if complex. A state or a summary is one item, with the index -1 before any element. The operands are
the input, the values and the indices.
"""

import functools
from collections.abc import Callable
from typing import Any

from nd4jops._engine.scan.contract import ADVANCE, SCAN
from nd4jops._engine.scan.runs import run_at
from nd4jops._engine.scan.serial import row_depth
from nd4jops._engine.search.keys import KEEP, key_form, key_function, modulus, settings_reader
from nd4jops._engine.vectors import simd
from nd4jops._engine.vectors.element import Element
from nd4jops._engine.vectors.memory import inline, prefetch, word_tuple, words
from nd4jops._engine.vectors.movers import PREFETCH_DISTANCE
from nd4jops._engine.vectors.simd import (
    F64,
    I32,
    I64,
    WIDTH,
    convert,
    form,
    lane,
    load,
    load_all,
    mask_bits,
    reinterpret,
    select,
    splat,
    store,
    store_all,
)
from nd4jops._engine.vectors.sklansky import LANE_NUMBERS, earlier, lane_scan, last
from nd4jops._engine.vectors.strided import gather, scatter

# The settings: 1, or -1 in a reversed scan; whether the later of equals wins; the lowest key that
# can win; the bits of the value while none has; and the index of the slice's first element. The
# ranking's own settings follow.
DIRECTION, LATER_WINS, LOWEST, NO_VALUE, ORIGIN, RANKING = range(6)

_first_lane, _spread, _three = simd.shuffler([0]), simd.shuffler([0] * WIDTH), word_tuple(3)


@inline
def first_index(run: Any, direction: int) -> int:
    position = run.position if direction > 0 else run.length - 1 - run.position
    return words(run.params)[ORIGIN] + position


@inline
def beats(key: Any, best: Any, later_wins: bool) -> Any:
    return (key > best) | ((key == best) & later_wins)


@inline
def is_rising(beats_forerunner: Any) -> bool:
    """Whether a vector is its own scan, as in sorted data."""
    return bool(mask_bits(beats_forerunner) | 1 == (1 << WIDTH) - 1)


@inline
def _combine(left: Any, right: Any, later_wins: bool) -> Any:
    return select(beats(right[0], left[0], later_wins), right, left)


@functools.cache
def _reader(element: Element, ranking: str, is_magnitude: bool, lanes: int) -> Callable[..., Any]:
    """`read(address, stride, count, indices, settings)` gives items."""
    is_complex, swapped, is_single = element.kind == "c", element.swapped, lanes == 1
    size, is_float = element.size >> is_complex, element.is_float
    key = key_function(element, ranking)
    raw, top = form(f"i{size}", lanes), (1 << (8 * size - 1)) - 1
    part = form(f"f{size}", lanes) if is_complex else raw

    @inline
    def read_bits(address: int, stride: int, count: int) -> Any:
        bits = load(raw, address) if is_single else gather(raw, address, stride, count)
        return simd.swap_bytes(bits) if swapped else bits

    def read_real(address: int, stride: int, count: int, indices: Any, settings: Any) -> Any:
        bits = value = read_bits(address, stride, count)
        if is_float:
            value = bits & (settings[KEEP] | top)
        elif is_magnitude:
            value = select(bits < 0, 0 - bits, bits)
        return key(bits, settings), indices, value

    def read_complex(address: int, stride: int, count: int, indices: Any, settings: Any) -> Any:
        real, imag = read_bits(address, stride, count), read_bits(address + size, stride, count)
        wide = convert(F64, reinterpret(part, real)), convert(F64, reinterpret(part, imag))
        bits = reinterpret(I64, modulus(wide[0], wide[1]))
        if is_magnitude:
            return key(bits, settings), indices, bits
        return key(bits, settings), indices, real, imag

    return inline(read_complex if is_complex else read_real)


def parts(
    name: str, ranking: str, is_magnitude: bool, is_narrow: bool, lanes: int = WIDTH
) -> tuple[Any, ...]:
    """What every kernel needs: functions of items and of settings, and an item's forms by width.

    `is_narrow` writes the indices as int32, which is all that JAX has by default.
    """
    element, is_single = Element.parse(name), lanes == 1
    is_pair = element.kind == "c" and not is_magnitude
    size = element.size // 2 if is_pair else element.key_size
    index_form = I32 if is_narrow else I64
    # An int64 may be a NaT.
    may_be_none = element.kind in "fgc" or element[:2] == ("i", 8) or ranking.startswith("match")

    def forms(lanes: int) -> tuple[Any, ...]:
        values = (form(f"i{size}", lanes),) * (1 + is_pair)
        return key_form(element, lanes), form("i8", lanes), *values

    @inline
    def shown(item: Any, lowest: int, no_value: int) -> Any:
        """The item, or index -1 and no value while nothing could win."""
        if may_be_none:
            none = item[0], splat(I64, -1), splat(item[2], no_value), splat(item[2], 0)
            return select(item[0] < lowest, none if is_pair else none[:3], item)
        return item

    @inline
    def put(address: int, stride: int, count: int, vector: Any) -> None:
        if is_single:
            store(address, vector)
        else:
            scatter(address, stride, count, vector)

    @inline
    def write(values: int, indices: int, strides: Any, count: int, item: Any) -> None:
        put(values, strides[-2], count, item[2])
        if is_pair:
            put(values + size, strides[-2], count, item[3])
        put(indices, strides[-1], count, convert(index_form, item[1]))

    read = _reader(element, ranking, is_magnitude, lanes)
    return read, shown, write, settings_reader(element, ranking, lanes), forms


def along(name: str, ranking: str, is_magnitude: int, is_narrow: int = 0) -> Callable[..., int]:
    read, shown, write, read_settings, forms = parts(
        name, ranking, bool(is_magnitude), bool(is_narrow)
    )
    scan, single, narrow = lane_scan(_combine), forms(1), forms(WIDTH)[0]

    def kernel(address: int) -> int:
        run = run_at(address)
        params, count, emits = words(run.params), run.count, run.mode == SCAN
        held, later_wins = load_all(single, run.state, 8), params[LATER_WINS] != 0
        if run.mode == ADVANCE:
            store_all(run.state, 8, _combine(held, load_all(single, run.summary, 8), later_wins))
            return 1
        (x, values, indices), by = _three(run.operands), _three(run.strides)
        settings, direction = read_settings(run.params + 8 * RANKING), params[DIRECTION]
        lowest, no_value = params[LOWEST], params[NO_VALUE]
        origin = first_index(run, direction)
        best = _spread(held, held)
        if lane(held[1], 0) < 0:
            best = read(x, 0, 1, splat(I64, origin), settings)
        settled = shown(best, lowest, no_value)
        for i in range(0, count, WIDTH):
            prefetch(x + (i + PREFETCH_DISTANCE) * by[0])
            # Within a vector, lane numbers as narrow as the keys stand for the indices.
            numbers, outputs = convert(narrow, LANE_NUMBERS()), settled
            if count - i < WIDTH:  # The lanes past the end repeat the last element.
                numbers = select(LANE_NUMBERS() < count - i, numbers, lane(numbers, count - i - 1))
            items = read(x + i * by[0], by[0], count - i, numbers, settings)
            # Most vectors have no new winner, and only repeat the last.
            if mask_bits(beats(items[0], best[0], later_wins)):
                if not is_rising(beats(items[0], earlier(items[0], items[0]), later_wins)):
                    items = scan(items, True) if later_wins else scan(items, False)
                places = convert(I64, items[1] if direction > 0 else 0 - items[1])
                found = (items[0], places + (origin + i * direction)) + items[2:]  # noqa: RUF005
                outputs = shown(_combine(best, found, later_wins), lowest, no_value)
                best = last(found, found)
                settled = shown(best, lowest, no_value)
            if emits:
                prefetch(values + (i + PREFETCH_DISTANCE) * by[1])
                prefetch(indices + (i + PREFETCH_DISTANCE) * by[2])
                write(values + i * by[1], indices + i * by[2], by, count - i, outputs)
        store_all(run.state, 8, _first_lane(best, best))
        return 0

    return kernel


def across(name: str, ranking: str, is_magnitude: int, is_narrow: int = 0) -> Callable[..., int]:
    """Each vector of a state takes the room of eight words, however narrow its lanes are."""
    read, shown, write, read_settings, forms = parts(
        name, ranking, bool(is_magnitude), bool(is_narrow)
    )
    vectors = forms(WIDTH)

    def kernel(address: int) -> int:
        run = run_at(address)
        params, lanes, count, position = words(run.params), run.lanes, run.count, run.position
        at, by, apart = _three(run.operands), _three(run.strides), _three(run.lane_strides)
        settings, direction = read_settings(run.params + 8 * RANKING), params[DIRECTION]
        later_wins, lowest, no_value = params[LATER_WINS] != 0, params[LOWEST], params[NO_VALUE]
        origin, depth = first_index(run, direction), row_depth(apart[0], by[0], count)
        for start in range(0, count, depth):
            for i in range(0, lanes, WIDTH):
                best = load_all(vectors, run.state + 8 * i, run.pitch)
                x = at[0] + i * apart[0] + start * by[0]
                values = at[1] + i * apart[1] + start * by[1]
                indices = at[2] + i * apart[2] + start * by[2]
                for j in range(start, min(start + depth, count)):
                    prefetch(x + depth * by[0])
                    item = read(
                        x, apart[0], lanes - i, splat(I64, origin + j * direction), settings
                    )
                    best = _combine(best, item, later_wins) if position + j else item
                    write(values, indices, apart, lanes - i, shown(best, lowest, no_value))
                    x, values, indices = x + by[0], values + by[1], indices + by[2]
                store_all(run.state + 8 * i, run.pitch, best)
        return 0

    return kernel
