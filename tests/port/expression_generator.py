"""Seeded random Java expressions, each well typed."""

import random

LOCALS = """
    int i = (int) x, j = (int) y;
    long p = (long) x, q = ((long) j << 32) ^ i;
    float f = (float) x, g = (float) y;
    short s = (short) i;
    byte b = (byte) j;
    char c = (char) i;
"""
LEAVES = {
    "int": "i j i j s b c 0 1 2 7 -1 -3 31 33 0xFF 0x80000000 017 'a' 1_000_000 -2147483648 "
    "Integer.MAX_VALUE Integer.MIN_VALUE",
    "long": "p q p q 1L -1L 10L 64L 0x9E3779B97F4A7C15L 9007199254740993L 16777217L "
    "Long.MAX_VALUE Long.MIN_VALUE -9223372036854775808L",
    "float": "f g f g 0f 0.1f -2.5f 3f 1e30f 0.49999997f 7.038531e-26f Float.MAX_VALUE "
    "Float.MIN_VALUE Float.NaN",
    "double": "x y x y 0.0 -0.0 0.5 -1.5 3d 1e300 0x1p-3 0.49999999999999994 Math.PI "
    "Double.MAX_VALUE Double.MIN_VALUE Double.NEGATIVE_INFINITY",
}
NUMBERS = list(LEAVES)
# T is the type wanted, W is that or any narrower, N any number, I any integer, B a boolean.
SHARED = [
    *(f"T {symbol} W" for symbol in "+-*/%"),
    *(f"W {symbol} T" for symbol in "+-*/%"),
    "-T",
    "B ? T : W",
    "({type}) N",
    "({type}) N",
    "{math}.abs(T)",
    "{math}.max(T, W)",
    "{math}.min(W, T)",
]
INTEGERS = [
    *(f"T {symbol} W" for symbol in "&|^"),
    *(f"T {symbol} I" for symbol in ("<<", ">>", ">>>")),
    "~T",
    "Math.floorDiv(T, T)",
    "Math.floorMod(T, T)",
]
FORMS = {
    "int": [
        *SHARED,
        *INTEGERS,
        *(f"({narrow}) N" for narrow in ("byte", "short", "char")),
        "{math}.round(F)",
        "Math.round(I)",
        "Double.compare(N, N)",
        "Long.compare(I, I)",
        "Long.signum(I)",
        "Float.floatToIntBits(F)",
    ],
    "long": [*SHARED, *INTEGERS, "{math}.round(D)", "Double.doubleToLongBits(N)"],
    "float": [*SHARED, "{math}.signum(W)", "Float.sum(W, W)"],
    "double": [
        *SHARED,
        *(f"{{math}}.{name}(N)" for name in ("floor", "ceil", "rint", "sqrt")),
        "Math.signum(T)",
        "Math.nextUp(T)",
        "Math.copySign(T, I)",
    ],
    "boolean": [
        *(f"N {symbol} N" for symbol in ("<", "<=", ">", ">=", "==", "!=")),
        *(f"B {symbol} B" for symbol in ("&&", "||", "&", "^", "==")),
        "!B",
        "I % I == 0",
        "Double.isNaN(N)",
        "Float.isInfinite(F)",
    ],
}


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def expression(self, type_, depth):
        choose = self.random.choice
        if type_ != "boolean" and (depth <= 0 or self.random.random() < 0.1):
            return choose(LEAVES[type_].split())
        form = choose(FORMS[type_][: 6 if depth <= 0 else None])
        choices = {
            "T": [type_],
            "W": NUMBERS[: NUMBERS.index(type_) + 1] if type_ in NUMBERS else [],
            "N": NUMBERS,
            "I": NUMBERS[:2],
            "B": ["boolean"],
            "F": ["float"],
            "D": ["double"],
        }
        form = form.format(type=type_, math=choose(["Math", "FastMath"]))
        return "".join(
            f"({self.expression(choose(choices[letter]), depth - 1)})"
            if letter in choices and not (before.isalnum() or after.isalnum())
            else letter
            for before, letter, after in zip(f" {form}", form, f"{form[1:]} ", strict=False)
        )

    def statements(self):
        """Statements that end by returning a double which shows every bit of their result."""
        type_ = self.random.choice(NUMBERS)
        code = f"{type_} r = {self.expression(type_, self.random.randint(1, 3))};"
        if self.random.random() < 0.3:
            operand = self.expression(self.random.choice(NUMBERS), 1)
            code += f" r {self.random.choice('+-*/%')}= {operand};"
        shown = "(int) r ^ (int) (r >> 32) * 31" if type_ == "long" else "r"
        return f"{{ {code} return {shown}; }}"
