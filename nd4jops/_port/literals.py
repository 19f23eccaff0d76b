"""Java's literals."""

import re
from fractions import Fraction

import numpy as np
from tree_sitter import Node

from nd4jops import javamath
from nd4jops._port.javatypes import BOOLEAN, CHAR, DOUBLE, FLOAT, INT, LONG, STRING
from nd4jops._port.source import Refusal, quote, text
from nd4jops._port.values import Value, convert, literal

_ESCAPE = re.compile(r"\\(?:u+([0-9a-fA-F]{4})|([0-3][0-7]{2}|[0-7]{1,2})|(.))")
_LETTERS = {"b": "\b", "t": "\t", "n": "\n", "f": "\f", "r": "\r", "s": " "}
_RADIXES = {"decimal": 10, "hex": 16, "octal": 8, "binary": 2}


def read_literal(node: Node) -> Value:
    spelling = text(node)
    if node.type in ("true", "false"):
        return literal(node.type == "true", BOOLEAN)
    if node.type == "null_literal":
        raise Refusal("cannot translate null. Use a number, such as NaN or -1, for no value")
    if spelling.startswith('"""'):
        raise Refusal("cannot translate a text block. Use an ordinary string")
    if node.type == "string_literal":
        return literal(_unescaped(spelling[1:-1]), STRING)
    try:
        if node.type == "character_literal":
            character = _unescaped(spelling[1:-1])
            return literal(ord(character), CHAR, f"ord({character!r})")
        if node.type.endswith("integer_literal"):
            return _integer(spelling, _RADIXES[node.type.partition("_")[0]])
        return _floating(spelling)
    except (ArithmeticError, TypeError, ValueError):
        raise Refusal(f"{quote(node)} is out of range") from None


def _unescaped(body: str) -> str:
    def character(escape: re.Match[str]) -> str:
        unicode, octal, letter = escape.groups()
        if letter:
            return _LETTERS.get(letter, str(letter))
        return chr(int(unicode, 16) if unicode else int(octal, 8))

    units = _ESCAPE.sub(character, body).encode("utf-16-le", "surrogatepass")
    return units.decode("utf-16-le", "surrogatepass")


def _integer(spelling: str, radix: int) -> Value:
    type_ = LONG if spelling[-1] in "lL" else INT
    digits = re.sub("_+", "_", spelling.rstrip("lL"))
    value = int(digits.replace("_", ""), radix)
    if value > (1 << (type_.bits - 1) if radix == 10 else (1 << type_.bits) - 1):
        raise OverflowError
    # A decimal one past the largest value is legal after a minus sign, which brings it in range.
    if radix != 10 and value > type_.bounds[1]:
        value = javamath.wrap(value, type_.bits)
        return literal(value, type_, hex(value))
    return literal(value, type_, oct(value) if radix == 8 and value else digits)


def _floating(spelling: str) -> Value:
    digits = spelling.replace("_", "").rstrip("fFdD")
    is_hex = digits[:2].lower() == "0x"
    value = float.fromhex(digits) if is_hex else float(digits)
    if np.isinf(value):
        raise OverflowError
    nearest = literal(value, DOUBLE, digits if "e" in digits.lower() and not is_hex else None)
    if spelling[-1] not in "fF":
        return nearest
    rounded = convert(nearest, FLOAT)
    mirrored = 2 * value - rounded.known
    if not is_hex and mirrored != rounded.known and javamath.float32(mirrored) == mirrored:
        # The double lies halfway between two floats, so only the digits tell which is nearer.
        floats = (rounded.known, mirrored)
        return literal(min(floats, key=lambda f: abs(Fraction(f) - Fraction(digits))), FLOAT)
    return rounded
