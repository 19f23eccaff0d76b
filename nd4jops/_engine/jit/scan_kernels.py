"""The kernels of a scan with a user's function.

A state is `(carry, is_filled)`. The parameters are whether an unfilled carry holds an identity to
start from, and an address at which to leave the two operands of a call that failed.

One call of the function must wait for the last, so a plain loop is bound by its latency. An
associative function instead runs on the four quarters of a block at once, each from its own first
element, and the carry is then combined into every result, which vectorises. A summary is the four
totals, so its state has room for three more elements after `is_filled`. Blocks are fixed by
position, and every one is done so however the work is split: the bits never depend on that.
"""

from typing import Any

from nd4jops._engine.jit.combine import combiner, flat_type
from nd4jops._engine.jit.words import has_nan, is_irregular, reader, write
from nd4jops._engine.scan.contract import BLOCK
from nd4jops._engine.vectors.memory import call, compile_kernel, stack, words
from nd4jops._user.recent import once
from nd4jops._user.scan_rule import ScanRule

QUARTERS = 4

# As a summary's position, it asks for the quarters' running results too.
_FILLING = -1


class ScanKernels:
    """Each kernel is compiled when it is first asked for. See `steps.Steps` for their arguments."""

    def __init__(self, rule: ScanRule) -> None:
        self.size = sum(leaf.words for leaf in rule.leaves)
        # The planes of a block should fit the first-level cache.
        self.block = BLOCK // min(1 << (self.size - 1).bit_length(), 4)
        self._combine, self._flat = combiner(rule), flat_type(rule)
        self._read = reader(self._flat)

    @once
    def serial(self) -> Any:
        """`along` as one plain loop, which is right for any function."""
        combine, read, size = self._combine, self._read, self.size

        def serial(at: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
            results, start = planes + size * pitch, 0
            carry = read(at, 8, 0)
            if not (words(at)[size] or words(params)[0]):
                carry, start = read(planes, pitch, 0), 1
                write(results, pitch, 0, carry)
            for j in range(start, count):
                element = read(planes, pitch, j)
                is_ok, result = combine(carry, element)
                if not is_ok:
                    write(words(params)[1], 8, 0, (carry, element))
                    return -1
                carry = result
                write(results, pitch, j, carry)
            write(at, 8, 0, (carry, 1))
            return 0

        return compile_kernel(serial)

    @once
    def across(self) -> Any:
        combine, read, size = self._combine, self._read, self.size

        def across(at: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
            filled, is_seeded = words(at + size * pitch), words(params)[0]
            for i in range(count):
                result = element = read(planes, pitch, i)
                if filled[i] | is_seeded:
                    carry = read(at, pitch, i)
                    is_ok, result = combine(carry, element)
                    if not is_ok:
                        write(words(params)[1], 8, 0, (carry, element))
                        return -1
                write(at, pitch, i, (result, 1))
            return 0

        return compile_kernel(across)

    @once
    def summarise(self) -> Any:
        """It fills the summary only if the block is whole, and free of NaN and failures."""
        combine, read, size, block = self._combine, self._read, self.size, self.block
        quarter = block // QUARTERS

        def summarise(
            at: int, planes: int, pitch: int, count: int, position: int, params: int
        ) -> int:
            words(at)[size], nans = 0, 0
            for j in range(count):
                nans += has_nan(read(planes, pitch, j))
            if nans or count != block:
                return 0
            results, j = planes + size * pitch, 0
            a, b = read(planes, pitch, 0), read(planes, pitch, quarter)
            c, d = read(planes, pitch, 2 * quarter), read(planes, pitch, 3 * quarter)
            while True:
                if position == _FILLING:
                    write(results, pitch, j, a)
                    write(results, pitch, j + quarter, b)
                    write(results, pitch, j + 2 * quarter, c)
                    write(results, pitch, j + 3 * quarter, d)
                j += 1
                if j == quarter:
                    break
                ok_a, a = combine(a, read(planes, pitch, j))
                ok_b, b = combine(b, read(planes, pitch, j + quarter))
                ok_c, c = combine(c, read(planes, pitch, j + 2 * quarter))
                ok_d, d = combine(d, read(planes, pitch, j + 3 * quarter))
                if not (ok_a & ok_b & ok_c & ok_d):
                    return 0
            write(at, 8, 0, (a, 1 - is_irregular((a, b, c, d)), b, c, d))
            return 0

        return compile_kernel(summarise)

    @once
    def advance(self) -> Any:
        """It also leaves the carry into each quarter in the place of that quarter's total."""
        combine, read, size = self._combine, self._read, self.size

        def advance(at: int, summary: int, params: int) -> int:
            carry = read(at, 8, 0)
            if not (words(at)[size] and words(summary)[size]) or is_irregular(carry):
                return 0
            for k in range(QUARTERS):
                total = summary + 8 * (k * size + (k > 0))
                is_ok, result = combine(carry, read(total, 8, 0))
                if not is_ok or is_irregular(result):
                    return 0
                write(total, 8, 0, carry)
                carry = result
            write(at, 8, 0, carry)
            return 1

        return compile_kernel(advance)

    @once
    def regrouped(self) -> Any:
        """`along` by quarters. It moves the state by `summarise` and `advance`, to match them."""
        combine, read, size = self._combine, self._read, self.size
        serial, summarise, advance = (
            self.serial.address,
            self.summarise.address,
            self.advance.address,
        )
        quarter, room = self.block // QUARTERS, 8 * (QUARTERS * size + 1)

        def along(at: int, planes: int, pitch: int, count: int, position: int, params: int) -> int:
            summary, before = stack(room), read(at, 8, 0)
            call(summarise, (summary, planes, pitch, count, _FILLING, params))
            if not call(advance, (at, summary, params)):
                return call(serial, (at, planes, pitch, count, position, params))
            is_sound = True
            for k in range(QUARTERS):
                carry = read(summary + 8 * (k * size + (k > 0)), 8, 0)
                results = planes + size * pitch + 8 * k * quarter
                for j in range(quarter):
                    is_ok, result = combine(carry, read(results, pitch, j))
                    write(results, pitch, j, result)
                    is_sound &= is_ok
            if is_sound:
                return 0
            # Only the plain loop can tell whether that failure is real.
            write(summary, 8, 0, (before, 1))
            return call(serial, (summary, planes, pitch, count, position, params))

        return compile_kernel(along)
