"""Prefix products of small square matrices.

A slice is its matrices' cells in C order, so that a contiguous array moves in whole vectors. Blocks
must hold whole matrices. The state is the latest product, one part after another.
"""

from collections.abc import Callable

from nd4jops._engine.vectors.memory import doubles, inline, words
from nd4jops._engine.vectors.simd import form, load, shuffler, store

_FIRST_COLUMN, _SECOND_COLUMN = shuffler([0, 0, 2, 2]), shuffler([1, 1, 3, 3])
_FIRST_ROW, _SECOND_ROW = shuffler([0, 1, 0, 1]), shuffler([2, 3, 2, 3])


def products(size: int, plane_kind: str, parts: int) -> Callable[..., int]:
    """`parts` is 2 if complex."""
    if size == 2 and parts == 1:
        return _two_by_two(plane_kind)
    view, cells, is_complex = doubles if plane_kind == "f" else words, size * size, parts == 2

    @inline
    def copy(destination: int, destination_pitch: int, source: int, source_pitch: int) -> None:
        for part in range(parts):
            to, cell = destination + part * destination_pitch, view(source + part * source_pitch)
            for k in range(cells):
                view(to)[k] = cell[k]

    @inline
    def dot(left: int, right: int, row: int, column: int) -> float:
        total: float = view(left)[row * size] * view(right)[column]
        for k in range(1, size):
            total += view(left)[row * size + k] * view(right)[k * size + column]
        return total

    def along(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        left, left_imag = state, state + 8 * cells
        for right in range(planes, planes + 8 * count, 8 * cells):
            result = right + parts * pitch
            if position == 0 and right == planes:  # The identity times an infinity has NaN in it.
                copy(result, pitch, right, pitch)
            else:
                for i in range(size):
                    for j in range(size):
                        real = dot(left, right, i, j)
                        if is_complex:
                            real -= dot(left_imag, right + pitch, i, j)
                            imag = dot(left, right + pitch, i, j) + dot(left_imag, right, i, j)
                            view(result + pitch)[i * size + j] = imag
                        view(result)[i * size + j] = real
            left, left_imag = result, result + pitch
        copy(state, 8 * cells, left, left_imag - left)
        return 0

    return along


def _two_by_two(plane_kind: str) -> Callable[..., int]:
    """The product stays in one register, which halves the wait from each matrix to the next."""
    matrix = form(f"{plane_kind}8", 4)

    def along(state: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
        left = load(matrix, planes if position == 0 else state)
        store(planes + pitch, left)
        for at in range(planes + 32 * (position == 0), planes + 8 * count, 32):
            right = load(matrix, at)
            first = _FIRST_COLUMN(left, left) * _FIRST_ROW(right, right)
            left = first + _SECOND_COLUMN(left, left) * _SECOND_ROW(right, right)
            store(at + pitch, left)
        store(state, left)
        return 0

    return along
