"""Scan by a tape, in the very grouping of `scan_by_pairs`, and so with its bits.

Three levels of that tree are done at once, on groups of eight elements. One kernel gives each
group's total. Those totals are scanned in the same way, and a second kernel then fills in each
group from the total before it. The code has no branch to optimise, so LLVM compiles it by itself,
in about a tenth of a second, where Numba would take seconds.
"""

import functools
import struct
from collections.abc import Sequence
from typing import Any

from llvmlite import binding as llvm, ir

from nd4jops._dtypes import Array, DType
from nd4jops._engine.jit.tape import Step, Tape
from nd4jops._engine.runtime.kernels import ENTRY_POINT, Kernel, load, loading
from nd4jops._engine.runtime.operands import Operand, result
from nd4jops._engine.runtime.plan import ceil_div
from nd4jops._engine.runtime.records import LONGEST_ROW, Context
from nd4jops._engine.runtime.target import target_machine
from nd4jops._engine.runtime.work import Runner, Work, runner

_GROUP, _TASKS_PER_THREAD = 8, 4
_WORD, _BYTE = ir.IntType(64), ir.IntType(8)
_RELATIONS = {
    "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">=", "equal": "==",
    "not_equal": "!=", "maximum": ">", "minimum": "<",
}  # fmt: skip
_INSTRUCTIONS = {
    "add": "add", "subtract": "sub", "multiply": "mul", "divide": "div", "negative": "neg",
    "and": "and_", "or": "or_", "xor": "xor", "not": "not_", "invert": "not_",
}  # fmt: skip


def scan(
    tape: Tape, constants: bytes, leaves: Sequence[Array], reverse: bool, threads: int | None
) -> list[Array]:
    """The leaves have one axis."""
    length, order = len(leaves[0]), slice(None, None, -1 if reverse else 1)
    threads, leaves = threads if length > LONGEST_ROW else 1, [leaf[order] for leaf in leaves]

    def made(count: int) -> list[Array]:
        return [result((count,), leaf.dtype).make((count,), leaf.dtype) for leaf in leaves]

    def run(fills: bool, *arrays: Array) -> None:
        params = struct.pack(f"{1 + len(arrays)}q", length, *(a.strides[0] for a in arrays))
        are_adjacent = all(array.strides[0] == array.itemsize for array in arrays)
        _runner(tape, fills, are_adjacent, threads)(params + constants, *arrays)

    run(False, *leaves, *(totals := made(ceil_div(length, _GROUP))))
    if length > _GROUP:
        totals = scan(tape, constants, totals, False, threads)
    results = made(length)
    run(True, *leaves, *totals, *(array[order] for array in results))
    return results


@functools.lru_cache(maxsize=128)
def _runner(tape: Tape, fills: bool, are_adjacent: bool, threads: int | None) -> Runner:
    """Its params are the length, each array's stride, and the constants."""
    kernel = _compile(tape, fills, are_adjacent)

    def plan(count: int) -> Work:
        tasks = count * _TASKS_PER_THREAD if count > 1 else 1
        return Work(kernel.address, tasks, tasks, count, count, 0, 0, kernel)

    arrays = range((2 + fills) * len(tape.results))
    return runner(plan, [Operand(k, 0, "", ()) for k in arrays], 0, threads)


@functools.lru_cache(maxsize=64)
def _compile(tape: Tape, fills: bool, are_adjacent: bool) -> Kernel:
    text = str(_Writer(tape, fills, are_adjacent).module)
    with loading, target_machine() as machine:
        context = llvm.create_context()  # LLVM's global one never frees a type or a constant.
        with llvm.parse_assembly(text, context) as module:
            module.triple, module.data_layout = machine.triple, str(machine.target_data)
            return load(machine.emit_object(module))


def _type(dtype: DType) -> Any:
    if dtype.kind == "f":
        return ir.DoubleType() if dtype.itemsize == 8 else ir.FloatType()
    return ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)


class _Writer:
    """Writes a task, whose job is the count of tasks. Its arrays come in *rows* of one for each
    leaf: the elements, the groups' totals, and the results if it fills them in.
    """

    def __init__(self, tape: Tape, fills: bool, are_adjacent: bool) -> None:
        self.tape, self.fills, self.module = tape, fills, ir.Module()
        task = ir.Function(self.module, ir.FunctionType(_WORD, [_WORD] * 3), ENTRY_POINT)
        self.builder = build = ir.IRBuilder(task.append_basic_block())
        (context, number, _), fields = task.args, Context._fields
        tasks, params = (self.word(context, fields.index(name)) for name in ("job", "params"))
        self.dtypes = [tape.steps[step].dtype for step in tape.results]
        arrays = range((2 + fills) * len(self.dtypes))
        self.origins = [self.word(context, len(fields) + k) for k in arrays]
        length, *self.strides = (self.word(params, k) for k in range(1 + len(arrays)))
        if are_adjacent:
            self.strides = [_WORD(dtype.itemsize) for dtype in self.dtypes] * (2 + fills)
        self.constants = [
            self.load(
                build.add(params, _WORD(8 * (1 + len(arrays) + step.operands[0]))), step.dtype
            )
            for step in tape.steps
            if step.name == "constant"
        ]
        self.last = build.sub(length, _WORD(1))
        last_group = build.udiv(self.last, _WORD(_GROUP))
        start, stop = (
            build.udiv(build.mul(build.add(last_group, _WORD(1)), n), tasks)
            for n in (number, build.add(number, _WORD(1)))
        )
        entry = build.block
        test, body, end = (task.append_basic_block() for _ in range(3))
        build.branch(test)
        build.position_at_end(test)
        group = build.phi(_WORD)
        group.add_incoming(start, entry)
        build.cbranch(build.icmp_signed("<", group, stop), body, end)
        build.position_at_end(body)
        ends = [build.icmp_signed("==", group, one) for one in (_WORD(0), last_group)]
        with build.if_else(build.or_(*ends), likely=False) as branches:
            for branch, is_at_an_end in zip(branches, (True, False), strict=True):
                with branch:
                    self.take_group(group, ends[0] if is_at_an_end else None)
        group.add_incoming(build.add(group, _WORD(1)), build.block)
        build.branch(test)
        build.position_at_end(end)
        build.ret(_WORD(0))

    def take_group(self, group: Any, is_first: Any) -> None:
        """`is_first` is None between the ends. Past the end, the last element stands in."""
        build = self.builder
        places = [build.add(build.mul(group, _WORD(_GROUP)), _WORD(j)) for j in range(_GROUP)]
        if is_first is not None:
            places = [
                build.select(build.icmp_signed("<", p, self.last), p, self.last) for p in places
            ]

        @functools.cache
        def total(stop: int, size: int) -> list[Any]:
            if size == 1:
                return self.read(0, places[stop - 1])
            return self.combine(total(stop - size // 2, size // 2), total(stop, size // 2))

        if not self.fills:
            self.write(1, group, total(_GROUP, _GROUP))
            return
        before = build.sub(group, _WORD(1))
        prefixes = [
            self.read(1, before if is_first is None else build.select(is_first, group, before))
        ]
        for count in range(1, _GROUP):
            own = total(count, size := count & -count)
            joined = self.combine(prefixes[count - size], own)
            if is_first is not None and count == size:  # Nothing comes before.
                joined = [build.select(is_first, *pair) for pair in zip(own, joined, strict=True)]
            prefixes.append(joined)
            if is_first is None:
                self.write(2, places[count - 1], joined)
        # Backwards at an end, so that the last element's own result is the one that stays.
        pending = list(zip(places, [*prefixes[1:], self.read(1, group)], strict=True))[::-1]
        for place, values in pending[: 1 if is_first is None else None]:
            self.write(2, place, values)

    def word(self, address: Any, number: int) -> Any:
        pointer = self.builder.inttoptr(address, _WORD.as_pointer())
        return self.builder.load(self.builder.gep(pointer, [_WORD(number)]))

    def load(self, address: Any, dtype: DType) -> Any:
        kind = _BYTE if dtype.kind == "b" else _type(dtype)
        value = self.builder.load(self.builder.inttoptr(address, kind.as_pointer()), align=1)
        return self.builder.icmp_unsigned("!=", value, _BYTE(0)) if dtype.kind == "b" else value

    def addresses(self, row: int, place: Any) -> list[Any]:
        build, arrays = self.builder, range(row * len(self.dtypes), (row + 1) * len(self.dtypes))
        return [build.add(self.origins[k], build.mul(self.strides[k], place)) for k in arrays]

    def read(self, row: int, place: Any) -> list[Any]:
        return list(map(self.load, self.addresses(row, place), self.dtypes))

    def write(self, row: int, place: Any, values: list[Any]) -> None:
        for address, value in zip(self.addresses(row, place), values, strict=True):
            held = self.builder.zext(value, _BYTE) if value.type == ir.IntType(1) else value
            self.builder.store(held, self.builder.inttoptr(address, held.type.as_pointer()), 1)

    def combine(self, left: list[Any], right: list[Any]) -> list[Any]:
        given, values = {"input": left + right, "constant": self.constants}, list[Any]()
        for step in self.tape.steps:
            if step.name in given:
                values.append(given[step.name][step.operands[0]])
            else:
                kind = self.tape.steps[step.operands[0]].dtype.kind
                values.append(_apply(self.builder, step, kind, *(values[k] for k in step.operands)))
        return [values[k] for k in self.tape.results]


def _apply(build: Any, step: Step, kind: str, *operands: Any) -> Any:
    """`kind` is that of the first operand."""
    name, a = step.name.removeprefix("bitwise_").removeprefix("logical_"), operands[0]
    if name == "where":
        return build.select(*operands)
    if name == "cast":
        casts = {"f": "fpext", "i": "sitofp"} if step.dtype.kind == "f" else {"i": "sext"}
        cast = casts.get(kind, "uitofp" if step.dtype.kind == "f" else "zext")
        return getattr(build, cast)(a, _type(step.dtype))
    if name == "isnan":
        return build.fcmp_unordered("uno", a, a)
    if name == "absolute" and kind != "f":
        return (
            a
            if kind == "u"
            else build.select(build.icmp_signed("<", a, a.type(0)), build.neg(a), a)
        )
    if name in ("absolute", "sqrt"):
        intrinsic = "llvm.fabs" if name == "absolute" else "llvm.sqrt"
        return build.call(
            build.module.declare_intrinsic(intrinsic, [a.type], ir.FunctionType(a.type, [a.type])),
            [a],
        )
    if name not in _RELATIONS:
        return getattr(build, "f" * (kind == "f") + _INSTRUCTIONS[name])(*operands)
    floats = build.fcmp_unordered if name == "not_equal" else build.fcmp_ordered
    compare = {"f": floats, "i": build.icmp_signed}.get(kind, build.icmp_unsigned)
    holds = compare(_RELATIONS[name], *operands)
    if name not in ("maximum", "minimum"):
        return holds
    chosen = build.select(holds, *operands)
    return build.select(build.fcmp_unordered("uno", a, a), a, chosen) if kind == "f" else chosen
