"""The kernels of a scan with a user's function.

A state is `(carry, is_filled)`. The settings are whether an unfilled carry holds an identity to
start from, and 0 or an address at which to leave the two operands of a call that failed.

One call of the function must wait for the last, so a plain loop is bound by its latency. An
associative function instead runs on the four strips of a block at once, twice: first for their
totals, and then from the carries that those give. Blocks are fixed by position, and every one is
done so however the work is split: the bits never depend on that.
"""

from typing import Any

from nd4jops._engine.jit.combine import combiner, flat_type
from nd4jops._engine.jit.words import has_nan, is_irregular, reader, write
from nd4jops._engine.scan.contract import BLOCK
from nd4jops._engine.scan.runs import on_planes, run_at
from nd4jops._engine.vectors.memory import call, compile_kernel, stack, words
from nd4jops._user.recent import once
from nd4jops._user.scan_rule import ScanRule

STRIPS = 4
# A summary is an element for each strip, a word that says what those are, and the next carry.
_NOTHING, _TOTALS, _CARRIES = range(3)


class ScanCode:
    """Each kernel is compiled when it is first asked for. They all work on planes."""

    def __init__(self, rule: ScanRule) -> None:
        self.size = sum(leaf.words for leaf in rule.leaves)
        self.kinds = "".join("if"[leaf.kind in "fc"] * leaf.words for leaf in rule.leaves)
        self.summary_size = (STRIPS + 1) * self.size + 1
        # The planes of a block should fit the first-level cache.
        self.block = BLOCK // min(1 << (self.size - 1).bit_length(), 4)
        self._combine, self._flat = combiner(rule), flat_type(rule)
        self._read = reader(self._flat)

    @once
    def serial(self) -> Any:
        """One plain loop, which is right for any function."""
        combine, read, size = self._combine, self._read, self.size

        def serial(address: int) -> int:
            at, planes, pitch, count, _, params = on_planes(address)
            results, start = planes + size * pitch, 0
            carry = read(at, 8, 0)
            if not (words(at)[size] or words(params)[0]):
                carry, start = read(planes, pitch, 0), 1
                write(results, pitch, 0, carry)
            for j in range(start, count):
                element = read(planes, pitch, j)
                is_ok, result = combine(carry, element)
                if not is_ok:
                    if words(params)[1]:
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

        def across(address: int) -> int:
            at, planes, pitch, count, _, params = on_planes(address)
            filled, is_seeded = words(at + size * pitch), words(params)[0]
            for i in range(count):
                result = element = read(planes, pitch, i)
                if filled[i] | is_seeded:
                    carry = read(at, pitch, i)
                    is_ok, result = combine(carry, element)
                    if not is_ok:
                        if words(params)[1]:
                            write(words(params)[1], 8, 0, (carry, element))
                        return -1
                write(at, pitch, i, (result, 1))
            return 0

        return compile_kernel(across)

    @once
    def summarise(self) -> Any:
        """It leaves the totals only if the block is whole, and free of NaN and failures."""
        combine, read, size, block = self._combine, self._read, self.size, self.block
        strip = block // STRIPS

        def summarise(address: int) -> int:
            _, planes, pitch, count, _, _ = on_planes(address)
            summary, nans = run_at(address).summary, 0
            words(summary)[STRIPS * size] = _NOTHING
            for j in range(count):
                nans += has_nan(read(planes, pitch, j))
            if nans or count != block:
                return 0
            a, b = read(planes, pitch, 0), read(planes, pitch, strip)
            c, d = read(planes, pitch, 2 * strip), read(planes, pitch, 3 * strip)
            for j in range(1, strip):
                ok_a, a = combine(a, read(planes, pitch, j))
                ok_b, b = combine(b, read(planes, pitch, j + strip))
                ok_c, c = combine(c, read(planes, pitch, j + 2 * strip))
                ok_d, d = combine(d, read(planes, pitch, j + 3 * strip))
                if not (ok_a & ok_b & ok_c & ok_d):
                    return 0
            write(summary, 8, 0, (a, b, c, d, _NOTHING if is_irregular((a, b, c, d)) else _TOTALS))
            return 0

        return compile_kernel(summarise)

    @once
    def advance(self) -> Any:
        """It also leaves the carry into each strip in the place of that strip's total."""
        combine, read, size = self._combine, self._read, self.size

        def advance(address: int) -> int:
            at, summary = run_at(address).state, run_at(address).summary
            carry, holds = read(at, 8, 0), words(summary + 8 * STRIPS * size)
            has_totals, holds[0] = holds[0] == _TOTALS, _NOTHING
            if not (words(at)[size] and has_totals) or is_irregular(carry):
                return 0
            for total in range(summary, summary + 8 * STRIPS * size, 8 * size):
                is_ok, result = combine(carry, read(total, 8, 0))
                if not is_ok or is_irregular(result):
                    return 0
                write(total, 8, 0, carry)
                carry = result
            write(at, 8, 0, carry)
            write(summary + 8 * (STRIPS * size + 1), 8, 0, carry)
            holds[0] = _CARRIES
            return 1

        return compile_kernel(advance)

    @once
    def regrouped(self) -> Any:
        """A scan by strips. It moves the state by `summarise` and `advance`, to match them."""
        combine, read, size = self._combine, self._read, self.size
        serial, summarise = self.serial.address, self.summarise.address
        advance, strip, room = self.advance.address, self.block // STRIPS, 8 * self.summary_size

        def along(address: int) -> int:
            at, planes, pitch, _, _, _ = on_planes(address)
            run, own, results = run_at(address), stack(room), planes + size * pitch
            if not run.summary:
                run.summary = own
                call(summarise, (address,))
                call(advance, (address,))
            summary, run.summary = run.summary, 0
            if words(summary)[STRIPS * size] != _CARRIES:
                return call(serial, (address,))
            write(at, 8, 0, read(summary + 8 * (STRIPS * size + 1), 8, 0))
            a, b = read(summary, 8, 0), read(summary, 8, size)
            c, d = read(summary, 8, 2 * size), read(summary, 8, 3 * size)
            for j in range(strip):
                ok_a, a = combine(a, read(planes, pitch, j))
                ok_b, b = combine(b, read(planes, pitch, j + strip))
                ok_c, c = combine(c, read(planes, pitch, j + 2 * strip))
                ok_d, d = combine(d, read(planes, pitch, j + 3 * strip))
                if not (ok_a & ok_b & ok_c & ok_d):
                    # Only the plain loop can tell whether that is real. The state stays as moved.
                    write(own, 8, 0, (read(summary, 8, 0), 1))
                    run.state = own
                    status, run.state = call(serial, (address,)), at
                    return status
                write(results, pitch, j, a)
                write(results, pitch, j + strip, b)
                write(results, pitch, j + 2 * strip, c)
                write(results, pitch, j + 3 * strip, d)
            return 0

        return compile_kernel(along)
