"""Python statements as a tree, and Java's jumps in terms of the two that Python has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from nd4jops._port.javatypes import BOOLEAN
from nd4jops._port.operators import negation
from nd4jops._port.prose import WIDTH, as_comment
from nd4jops._port.source import Refusal
from nd4jops._port.values import Value, named

INDENT = "    "
# Removing a `break` may copy the statements after it, so a chain of them can double a body.
_MAX_STATEMENTS = 5000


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


def _flat(block: Block) -> Iterator[Statement]:
    """The statements of a block and of its branches, but not of its loops."""
    for statement in block:
        yield statement
        if isinstance(statement, If):
            yield from _flat(statement.then + statement.otherwise)


def without_breaks(block: Block, target: Target) -> Block:
    """The body of a `switch` or labelled block, with what a `break` skips moved into branches."""
    leave = Jump("break", target)
    for position, statement in enumerate(block):
        before, rest = block[:position], block[position + 1 :]
        if statement == leave:
            return before
        if isinstance(statement, If) and leave in _flat([statement]):
            then = without_breaks(followed_by(statement.then, rest), target)
            otherwise = without_breaks(followed_by(statement.otherwise, rest), target)
            if sum(1 for _ in _flat(then + otherwise)) > _MAX_STATEMENTS:
                raise Refusal("this has too many `break`s inside branches. Move cases into methods")
            return [*before, If(statement.test, then, otherwise)]
    return block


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
