"""Ops that repeat one construct n times."""

from tests.port.helpers import LARGEST, java_op

CONSTRUCTS = {}


def construct(function):
    CONSTRUCTS[function.__name__] = function
    return function


def repeated(template, n, start=0, between=" "):
    """The template for each number, with # for it and @ for the one before."""
    lines = (template.replace("#", str(i)).replace("@", str(i - 1)) for i in range(start, n))
    return between.join(lines)


def scoring(body, members="", **keywords):
    """An op that ranks by `score(int k)`, whose body adds to `s`."""
    update = "return accumIdx < 0 || op(x) > accum ? xIdx : accumIdx;"
    score = f"public int score(int k) {{ int s = 0; {body} return s; }}"
    op = "public double op(double x) { return score((int) x); }"
    return java_op(update, f"{members}\n{op}\n{score}", **keywords)


@construct
def falling_cases(n):
    return scoring(f"switch (k) {{ {repeated('case #: s += #;', n)} }}")


@construct
def breaking_cases(n):
    return scoring(f"switch (k) {{ default: s = -1; {repeated('case #: s += #; break;', n)} }}")


@construct
def returning_cases(n):
    cases = repeated("case #: return # * 3;", n)
    return scoring("s = f(k);", f"int f(int k) {{ switch (k) {{ {cases} default: return 1; }} }}")


@construct
def arrow_cases(n):
    return scoring(f"s = switch (k) {{ default -> -1; {repeated('case # -> # * 2;', n)} }};")


@construct
def breaks_in_a_case(n):
    breaks = repeated("if (k > #) { s++; if (k % 7 == # % 9) break; }", n)
    return scoring(f"switch (k & 1) {{ case 0: {breaks} case 1: s += 1000; }}")


@construct
def breaks_from_a_block(n):
    return scoring(f"all: {{ {repeated('if (k == #) break all; s++;', n)} }}")


@construct
def continues_with_a_long_step(n):
    step, skips = repeated("s += #", n, between=", "), repeated("if (i + k == #) continue;", n)
    return scoring(f"for (int i = 0; i < 2; i++, {step}) {{ {skips} s--; }}")


@construct
def side_effects(n):
    return scoring(repeated("s = k++ - s;", n))


@construct
def locals_of_one_name(n):
    return scoring(repeated("{ long v = k; s += v; } { int v = #; s += v; }", n))


@construct
def loops_over_a_field(n):
    members = "int top = 1; " + repeated("int f#() { return #; }", n)
    return scoring(repeated("for (int i = 0; i < top; i++) s += f#();", n), members)


@construct
def fields_with_accessors(n):
    members = repeated("/** Field #. */ int f# = #; public int getF#() { return f#; }\n", n)
    return scoring(repeated("s += getF#();", n), members)


@construct
def chained_methods(n):
    members = repeated("public int m#(int k) { return m@(k) + 1; }", n, 1)
    return java_op(members="int m0(int k) { return k; }" + members)


@construct
def methods_that_do_not_translate(n):
    members = repeated("public int m#(int k) { return m@(k) + 1; }", n, 1)
    return java_op(members="int m0(int k) { return Other.f(k); }" + members)


@construct
def chained_constants(n):
    members = repeated("static final int C# = C@ + f(#);", n, 1)
    return scoring(
        f"s = C{n - 1};", "static int f(int k) { return k; } static int C0 = 1;" + members
    )


@construct
def helpers(n):
    classes = repeated(
        "class H# { static final int C = #; static int f(int k) { return k + C; } }", n
    )
    return scoring(repeated("s += H#.f(k);", n)) + classes


@construct
def constructors(n):
    types = (
        ", ".join(f"{'long' if i >> b & 1 else 'int'} a{i}_{b}" for b in range(12))
        for i in range(n)
    )
    return java_op(members=repeated("int f#;", n) + "".join(f"MyOp({each}) {{}}" for each in types))


@construct
def imports(n):
    return repeated("import static a.b.C#.k#;", n) + scoring(repeated("s += Math.abs(k);", n))


@construct
def enum_constants(n):
    members = f"enum Mode {{ {repeated('M#,', n)} }} Mode mode = Mode.M1;"
    return scoring(repeated("if (mode == Mode.M#) s = #;", n), members)


@construct
def comments(n):
    lines = repeated("// line #\n", n)
    return lines + java_op(lines + LARGEST, lines + "int k;")
