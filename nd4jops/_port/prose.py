"""Java's comments as Python's comments and docstrings. Whatever they hold stays text."""

import re
import textwrap
from collections.abc import Iterable

from tree_sitter import Node

from nd4jops._port.source import is_comment, text

WIDTH = 88

_INLINE_TAG = re.compile(r"\{@(?:code|link|linkplain|literal|value)\s+#?([^{}]*)\}")
_MARKUP = re.compile(r"</?(p|b|i|em|strong|pre|code|tt)>|<br ?/?>|\{@inheritDoc\}", re.IGNORECASE)
_BLOCK_TAGS = {r"^@param\s+(\w+)\s*": r":param \1: ", r"^@returns?\s*": ":return: "}
# Invisible, but part of Persian words and of emoji.
_JOINERS = "\u200c\u200d"
# Comments that Python or its tools would obey.
_DIRECTIVE = re.compile(r"(^|#)\s*(type:|noqa|fmt:|ruff:|isort:|mypy:|flake8:|yapf:)", re.I)


def comments_before(node: Node) -> list[Node]:
    """The comments above a declaration, and those among its annotations."""
    found: list[Node] = []
    previous = node.prev_sibling
    while previous is not None and is_comment(previous):
        found.insert(0, previous)
        previous = previous.prev_sibling
    if previous is not None and previous.is_named and comment_after(previous):
        del found[0]
    for modifiers in (child for child in node.children if child.type == "modifiers"):
        found += filter(is_comment, modifiers.children)
    return found


def comment_after(node: Node) -> list[Node]:
    """The comment that shares a line with the end of `node`, if there is one."""
    while node.next_sibling is None and node.parent is not None:
        node = node.parent
    after = node.next_sibling
    if after is not None and is_comment(after) and after.start_point[0] == node.end_point[0]:
        return [after]
    return []


def lines_of(comments: Iterable[Node]) -> list[str]:
    return [line for comment in comments for line in _lines(text(comment))]


def _lines(comment: str) -> list[str]:
    if comment.startswith("//"):
        body = comment.lstrip("/").removeprefix(" ")
    else:
        body = re.sub(r"(?m)^[ \t]*\*+ ?", "", comment[2:-2].removeprefix("-").rstrip("*"))
        if all(line.lstrip()[:1] in ("*", "") for line in body.split("\n")):  # as in licences
            body = re.sub(r"(?m)^[ \t]*\* ?", "", body)
        if comment.startswith("/**"):
            body = _MARKUP.sub("", _INLINE_TAG.sub(r"`\1`", body))
            for tag, field in _BLOCK_TAGS.items():
                body = re.sub(tag, field, body, flags=re.MULTILINE)
        first, _, rest = body.partition("\n")
        body = f"{first.strip()}\n{textwrap.dedent(rest)}".strip()
    return [_printable(line.expandtabs(4)).rstrip() for line in body.split("\n")]


def _printable(line: str) -> str:
    return "".join(
        " " if c.isspace() else c if c.isprintable() or c in _JOINERS else ascii(c)[1:-1]
        for c in line
    )


def _wrapped(lines: list[str], width: int) -> list[str]:
    """Lines that fit. What spills over from one joins the next, unless a sentence ends there."""
    fitted: list[str] = []
    spill = ""
    for line in lines:
        if spill and line[:1].isalpha():
            line = f"{spill} {line}"
        elif spill:
            fitted.append(spill)
        pieces = textwrap.wrap(line, max(width, 30), break_long_words=False, break_on_hyphens=False)
        spill = pieces.pop() if len(pieces) > 1 and not line.endswith((".", ";", ":")) else ""
        fitted += pieces or [""]
    return fitted + [spill] * bool(spill)


def as_comment(lines: list[str], indent: str = "") -> list[str]:
    return [
        f"{indent}# {_DIRECTIVE.sub(_defused, line)}".rstrip()
        for line in _wrapped(lines, WIDTH - len(indent) - 2)
    ]


def _defused(directive: re.Match[str]) -> str:
    return f"{directive[1]}{' ' * bool(directive[1])}(Java) {directive[2]}"


def as_docstring(lines: list[str], indent: str = "") -> list[str]:
    body = "\n".join(lines).strip().replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    if not body:
        return []
    if "\n" not in body and len(indent + body) + 6 <= WIDTH and not body.endswith('"'):
        return [f'{indent}"""{body}"""']
    if "\n" not in body:
        body = body.replace(". ", ".\n\n", 1)
    # The formatter puts the closing quotes of a single line back on it.
    fitted = _wrapped(f'"""{body}'.split("\n"), WIDTH - len(indent) - 3 * ("\n" not in body))
    return [f"{indent}{line}".rstrip() for line in (*fitted, '"""')]


def split_documentation(node: Node | None) -> tuple[list[str], list[str]]:
    """The comments above a declaration: the ordinary ones, and its Javadoc."""
    comments = [] if node is None else comments_before(node)
    javadoc = [comment for comment in comments if text(comment).startswith("/**")][-1:]
    return lines_of(c for c in comments if c not in javadoc), lines_of(javadoc)
