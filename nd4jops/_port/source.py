"""Java source as a syntax tree, within the limits on size and depth."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import tree_sitter_java
from tree_sitter import Language, Node, Parser

from nd4jops import _text
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._java.source_tree import JavaSource, Source

MAX_BYTES = 1_000_000
MAX_DEPTH = 200
ASSIGNMENTS = ("assignment_expression", "update_expression")

_JAVA = Language(tree_sitter_java.language())
# A backslash starts an escape only after an even number of others.
_UNICODE_ESCAPE = re.compile(r"\\\\|\\u+([0-9a-fA-F]{4})")
_NESTS = ("_expression", "_statement", "_invocation", "_access", "_body", "_initializer", "_type")


class Refusal(Exception):
    """Java that has no faithful Python. Whoever knows the line fills it in."""

    def __init__(self, reason: str, node: Node | None = None) -> None:
        super().__init__(reason)
        self.node, self.line = node, None if node is None else line(node)
        #: Only for a file that did not parse. Otherwise the node tells.
        self.file: str | None = None

    def at(self, node: Node) -> "Refusal":
        if self.line is None:
            self.node, self.line = node, line(node)
        return self


class JavaSyntaxError(Refusal):
    """Text that is not Java."""


def read(source: JavaSource) -> tuple[str, Source]:
    """What to call it, and Java text, from itself, its bytes or its path."""
    if isinstance(source, str) and source.endswith(".java") and "{" not in source:
        source = Path(source)
    name = None
    if isinstance(source, os.PathLike):
        name = os.fspath(source)
        with open(name, "rb") as file:
            source = file.read(MAX_BYTES + 1)
    if not isinstance(source, str | bytes):
        raise InvalidTypeError(
            f"the source is a {type(source).__name__}. Pass Java text, its bytes or its path."
        )
    size = len(source if isinstance(source, bytes) else source.encode(errors="replace"))
    if size > MAX_BYTES:
        raise InvalidValueError(
            f"{name or 'the source'} is larger than 1 MB. Move the op into a file of its own."
        )
    source = _text.decode(source if isinstance(source, bytes) else source.encode(errors="replace"))
    if "\0" in source:
        raise InvalidValueError(
            f"{name or 'the source'} is not text in UTF-8, UTF-16 or Latin-1. Pass a .java file."
        )
    # Java names a file after its public class.
    public = re.search(r"\bpublic\s+(?:final\s+)?class\s+(\w{1,200})", source)
    label = name or (f"{public[1]}.java" if public else "the source")
    return label, Source(source, Path(name) if name else None)


def parse(java: str) -> Node:
    code = bytearray(_unescape(java).encode(errors="replace"))
    while True:
        root = Parser(_JAVA).parse(bytes(code)).root_node
        _check(root)
        # The grammar reads `(a) - b` as a cast of -b. Without the parentheses it cannot.
        misread = [node for node in walk(root) if _is_misread_cast(node)]
        if not misread:
            return root
        for bracket in (child for cast in misread for child in cast.children):
            if bracket.type in ("(", ")"):
                code[bracket.start_byte] = ord(" ")


def _is_misread_cast(node: Node) -> bool:
    return (
        node.type == "cast_expression"
        and part(node, "type").type.endswith("type_identifier")
        and re.match(r"[-+](?![-+])", text(part(node, "value"))) is not None
    )


def _check(root: Node) -> None:
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise Refusal(f"the code is nested over {MAX_DEPTH} deep. Split it into methods", node)
        for child in node.named_children:
            nests = child.type.endswith(_NESTS) or child.type == node.type
            pending.append((child, depth + nests))
    if root.has_error:
        raise _syntax_error(root)


def _unescape(java: str) -> str:
    """Java replaces \\uXXXX everywhere, comments included, before it reads anything else."""

    def replace(escape: re.Match[str]) -> str:
        character = chr(int(escape[1], 16)) if escape[1] else ""
        if character in ("\n", "\r"):
            refusal = Refusal(f"{escape[0]} ends the line in Java. Write a real line break")
            refusal.line = java.count("\n", 0, escape.start()) + 1
            raise refusal
        return character if character and character.isprintable() else escape[0]

    return _UNICODE_ESCAPE.sub(replace, java)


def _syntax_error(node: Node) -> JavaSyntaxError:
    while child := next((child for child in node.children if child.has_error), None):
        node = child
    found = f"{node.type!r} is missing" if node.is_missing else f"cannot read {quote(node)}"
    return JavaSyntaxError(f"this is not valid Java: {found}. Make it compile first", node)


def text(node: Node) -> str:
    return (node.text or b"").decode()


def name_of(declaration: Node) -> str:
    return text(part(declaration, "name"))


def quote(node: Node) -> str:
    """The start of a node's text, for a message."""
    words = " ".join(text(node)[:200].split())
    words = "".join(character if character.isprintable() else "?" for character in words)
    return f"`{words if len(words) <= 50 else words[:47] + '...'}`"


def line(node: Node) -> int:
    return node.start_point[0] + 1


def is_comment(node: Node) -> bool:
    return node.type in ("line_comment", "block_comment")


def parts(node: Node | None) -> list[Node]:
    """A node's children, without punctuation and comments."""
    return [] if node is None else [part for part in node.named_children if not is_comment(part)]


def part(node: Node, field: str) -> Node:
    """A child that the grammar guarantees."""
    child = node.child_by_field_name(field)
    assert child is not None, (node.type, field)
    return child


def bare(node: Node) -> Node:
    """An expression without its parentheses."""
    while node.type == "parenthesized_expression":
        node = parts(node)[0]
    return node


def walk(node: Node) -> Iterator[Node]:
    """A node and everything in it, in the order of the text."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.named_children))


def assignments(node: Node) -> Iterator[Node]:
    """What each assignment, `++` and `--` in `node` changes."""
    for inner in walk(node):
        if inner.type in ASSIGNMENTS:
            yield bare(parts(inner)[0])


def assigned_names(node: Node) -> set[str]:
    """The variables and fields that the code in `node` assigns to."""
    return {text(target.child_by_field_name("field") or target) for target in assignments(node)}


def refuse_assignments(node: Node) -> None:
    if assigned_names(node):
        raise Refusal("this assigns to a variable. Do that in a statement of its own", node)
