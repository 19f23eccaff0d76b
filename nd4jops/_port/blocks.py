"""Python statements as a tree, and Java's jumps in terms of the two that Python has."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from nd4jops._port.javatypes import BOOLEAN
from nd4jops._port.operators import binary, negation
from nd4jops._port.prose import WIDTH, as_comment
from nd4jops._port.values import Value, named

INDENT = "    "
# Python lacks Java's jumps. A few statements are copied to do without one, and more get a flag.
_MOST_COPIED = 6
# Choices in one chain of conditions. Python cannot nest some hundreds.
LONGEST_CHAIN = 40


@dataclass(frozen=True)
class Line:
    code: str
    # What an assignment or a return evaluates.
    value: Value | None = None
    # What an assignment assigns to.
    target: str | None = None
    exits: bool = False
    remark: str = ""


@dataclass(frozen=True)
class Comment:
    """With no lines, a blank line."""

    lines: list[str]


@dataclass(frozen=True, eq=False)
class Target:
    """A Java statement that `break` leaves."""

    label: str | None
    is_loop: bool = False
    is_switch: bool = False


@dataclass(frozen=True)
class Jump:
    word: str
    target: Target | None


@dataclass(frozen=True)
class If:
    test: Value
    then: "Block"
    otherwise: "Block"


@dataclass(frozen=True)
class Loop:
    header: str
    body: "Block"


Statement = Line | Comment | Jump | If | Loop
Block = list[Statement]


def assignment(target: str, value: Value) -> Line:
    return Line(f"{target} = {value.code}", value, target)


def code_of(block: Block) -> Block:
    return [statement for statement in block if not isinstance(statement, Comment)]


def exits(block: Block) -> bool:
    """Whether control never reaches the end of the block."""
    last = next(reversed(code_of(block)), None)
    if isinstance(last, If):
        return exits(last.then) and exits(last.otherwise)
    return isinstance(last, Jump) or (isinstance(last, Line) and last.exits)


def followed_by(block: Block, rest: Block) -> Block:
    return block if exits(block) else block + rest


def flat(block: Block, with_loops: bool = False) -> Iterator[Statement]:
    """The statements of a block and of its branches."""
    for statement in block:
        yield statement
        if isinstance(statement, If):
            yield from flat(statement.then, with_loops)
            yield from flat(statement.otherwise, with_loops)
        elif isinstance(statement, Loop) and with_loops:
            yield from flat(statement.body, with_loops)


def is_small(block: Block) -> bool:
    """Whether copies of it cost little, however many there are."""
    first = list(itertools.islice(flat(block, True), 3 * _MOST_COPIED))
    length = sum(map(_length, first))
    return len(first) < 3 * _MOST_COPIED and len(code_of(first)) <= _MOST_COPIED and length < 1000


def _length(statement: Statement) -> int:
    """Of its own text, without the statements in it."""
    match statement:
        case Line(code, remark=remark):
            return len(code) + len(remark)
        case Comment(lines):
            return sum(map(len, lines))
        case If(test):
            return len(test.code)
        case Loop(header):
            return len(header)
    return 0


def _leaves(statement: Statement, leave: Jump) -> bool:
    return any(isinstance(each, Jump) and each == leave for each in flat([statement]))


def _nested(block: Block, leave: Jump, depth: int = 0) -> Block | None:
    """With what a `break` skips moved into branches. None if that would copy or nest too much."""
    for position, statement in enumerate(block):
        if not _leaves(statement, leave):
            continue
        if not isinstance(statement, If):
            return block[:position]
        branches, rest = (statement.then, statement.otherwise), block[position + 1 :]
        if depth > _MOST_COPIED or not (any(map(exits, branches)) or is_small(rest)):
            return None
        then, otherwise = (_nested(followed_by(each, rest), leave, depth + 1) for each in branches)
        if then is None or otherwise is None:
            return None
        return [*block[:position], If(statement.test, then, otherwise)]
    return block


def _flagged(block: Block, leave: Jump, flag: Value) -> Block:
    """With each `break` clearing a flag, which what it skips tests."""
    result: Block = []
    stretch = result
    for position, statement in enumerate(block):
        if not _leaves(statement, leave):
            stretch.append(statement)
        elif isinstance(statement, If):
            branches = (
                _flagged(each, leave, flag) for each in (statement.then, statement.otherwise)
            )
            stretch.append(If(statement.test, *branches))
            if position + 1 < len(block):
                result.append(If(flag, stretch := [], []))
        else:
            stretch.append(Line(f"{flag.code} = False"))
            break
    return result


def without_breaks(block: Block, target: Target, flag: Callable[[str], str]) -> Block:
    """The body of a labelled block."""
    leave = Jump("break", target)
    if (nested := _nested(block, leave)) is not None:
        return nested
    running = named(flag(f"in_{target.label}"), BOOLEAN)
    return [Line(f"{running.code} = True"), *_flagged(block, leave, running)]


def switch_as_chain(cases: list[tuple[Value | None, Block]], target: Target) -> Block | None:
    """As `if` and `elif`, if it is short. A case that falls through gets a copy of the next."""
    if len(cases) > LONGEST_CHAIN:
        return None
    branches: list[tuple[Value | None, Block]] = []
    rest: Block = []
    for test, body in reversed(cases):
        if not exits(body) and not is_small(rest):
            return None
        rest = followed_by(body, rest)
        if (nested := _nested(rest, Jump("break", target))) is None:
            return None
        branches.append((test, nested))
    chain = next((body for test, body in branches if test is None), [])
    for test, body in branches:
        chain = chain if test is None else [If(test, body, chain)]
    return chain


def switch_as_row(
    cases: list[tuple[Value, Block]], target: Target, flag: str, is_complete: bool
) -> Block:
    """As one `if` after another, with a flag that is set while control falls through.

    `is_complete` says that some case always matches.
    """
    leave, falling = Jump("break", target), named(flag, BOOLEAN)
    never_ends = is_complete and exits(cases[-1][1])
    never_ends &= not any(_leaves(each, leave) for _, body in cases for each in body)
    row: Block = []
    falls_in = uses_flag = False
    for test, body in cases:
        is_last, falls_out = body is cases[-1][1], not exits(body)
        nested = None if falls_in or falls_out else _nested(body, leave)
        if is_last and never_ends:  # Compiled code must see that the function cannot end here.
            row += body
        elif nested is not None:
            row.append(If(test, nested, []))
        else:
            test = binary("||", falling, test) if falls_in else test
            row.append(If(test, [Line(f"{flag} = True"), *_flagged(body, leave, falling)], []))
            uses_flag = True
        falls_in = falls_out
    return [Line(f"{flag} = False")] * uses_flag + row


def continues(body: Block, target: Target) -> bool:
    return any(_leaves(each, Jump("continue", target)) for each in body)


def loop(
    header: str, body: Block, step: Block, target: Target, flag: Callable[[str], str]
) -> Block:
    """A loop that runs `step` after each round. A jump beyond it sets a new `flag`."""
    flags: dict[Jump, str] = {}

    def lowered(block: Block) -> Block:
        result: Block = []
        for statement in block:
            if isinstance(statement, If):
                then, otherwise = lowered(statement.then), lowered(statement.otherwise)
                result.append(replace(statement, then=then, otherwise=otherwise))
            elif not isinstance(statement, Jump) or statement.target is None:
                result.append(statement)
            elif statement.target is target:
                result += [*step * (statement.word == "continue"), Jump(statement.word, None)]
            else:
                if statement not in flags:
                    flags[statement] = flag(f"{statement.word}_{statement.target.label}")
                result += [Line(f"{flags[statement]} = True"), Jump("break", None)]
        return result

    whole = Loop(header, followed_by(lowered(body), step))
    before = [Line(f"{name} = False") for name in flags.values()]
    return [*before, whole, *(If(named(name, BOOLEAN), [jump], []) for jump, name in flags.items())]


def render(block: Block, indent: str) -> list[str]:
    lines = [line for statement in block for line in _render(statement, indent)]
    return lines if code_of(block) else [*lines, f"{indent}pass"]


def _render(statement: Statement, indent: str) -> list[str]:
    match statement:
        case Comment(lines):
            return as_comment(lines, indent) or [""]
        case Jump(word):
            return [indent + word]
        case Loop(header, body):
            return [f"{indent}{header}:", *render(body, indent + INDENT)]
        case If():
            return _render_if(statement, indent)
    code = indent + statement.code
    if not statement.remark:
        return [code]
    remark = as_comment([statement.remark], indent)
    beside = f"{code}  {remark[0].strip()}"
    return [beside] if len(remark) == 1 and len(beside) <= WIDTH else [*remark, code]


def _render_if(statement: If, indent: str) -> list[str]:
    lines: list[str] = []
    word, test, then, otherwise = "if", statement.test, statement.then, statement.otherwise
    while len(code := code_of(otherwise)) == 1 and isinstance(inner := code[0], If):
        lines += [f"{indent}{word} {test.code}:", *render(then, indent + INDENT)]
        remarks = [each for each in otherwise if each is not inner]
        word, test, then, otherwise = "elif", inner.test, remarks + inner.then, inner.otherwise
    if not code_of(then) and code_of(otherwise):
        test, then, otherwise = negation(test), then + otherwise, []
    lines += [f"{indent}{word} {test.code}:", *render(then, indent + INDENT)]
    if code_of(otherwise):
        return [*lines, f"{indent}else:", *render(otherwise, indent + INDENT)]
    return lines + [line for remark in otherwise for line in _render(remark, indent)]
