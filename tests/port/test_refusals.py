"""What cannot be translated is refused by its file, line and reason."""

import pytest

import nd4jops
from nd4jops import Nd4jOpsError
from tests.port.helpers import LARGEST, UPDATE, java_op

IN_UPDATE = [
    ("count++;", "int count;", "changes the field count during a run"),
    ("this.count += 2;", "int count;", "changes the field count during a run"),
    ("setCount(1);", "@Setter int count;", "changes the field count during a run"),
    ("if (++count > 1) return 0;", "int count;", "changes a field inside an expression"),
    ("calls = 1;", "static int calls = 0;", "changes the static field calls"),
    ("seen[0] = x;", "double[] seen = {0};", r"changes `seen\[0\]`"),
    ("finalResult = xIdx;", "", "changes the op's `finalResult`"),
    ("setFinalResult(xIdx);", "", "calls `setFinalResult`"),
    ('System.out.println("x" + x);', "", "calls `System.out.println`"),
    ("x = Math.random();", "", "calls `Math.random`"),
    ("x = Precision.round(x, 2);", "", "calls `Precision.round`"),
    ("x = Limits.TOP;", "", "`Limits.TOP` belongs to another library"),
    ("x = sum(x, 1);", "static double sum(double... v) { return v[0]; }", "Pass them as an array"),
    ("x = bias();", "interface B { default double bias() { return 1; } }", "a default method"),
    ("x = s.sign;", "enum S { A; int sign = 1; } S s = S.A;", "only an enum's constants"),
    ("x = s.sign();", "enum S { A; int sign() { return 1; } } S s = S.A;", "only an enum's"),
    ("x = TOP;", "", "`TOP` is not declared"),
    ("x = this.x.getDouble(xIdx - 1);", "", "reads the op's `x`"),
    ("x = x / n;", "", "reads the op's `n`"),
    ("x = random.nextDouble();", "Random random;", "random, whose type is Random"),
    ("List<Double> all;", "", "all, whose type is List"),
    ("double[] all = new double[3];", "", "array that is filled later"),
    ("x = new BigDecimal(x).doubleValue();", "", "Only pairs, complex numbers and conditions"),
    ("Number wide = (long) x;", "", "a long in a Number"),
    ("x = switch (xIdx) { case 0 -> 1f; default -> xIdx; };", "", "mixes float and integer"),
    ("Double boxed = null;", "", "null"),
    ("Integer a = 1000, b = 1000; if (a == b) return 0;", "", "identity"),
    ('if (mode == "max") return 0;', 'String mode = "max";', "== between String and String"),
    ("try { x++; } finally { }", "", "cannot translate `try"),
    ("synchronized (this) { }", "", "cannot translate `synchronized"),
    ("var f = (DoubleSupplier) () -> 1;", "", "a lambda"),
    ("double[] both = {x, x++};", "", "assigns to a variable"),
    ("xIdx = 99999999999;", "", "out of range"),
    ("xIdx = update(accum, accumIdx, -x, xIdx);", "", "update calls itself"),
    (r"// \u000a return 0;", "", "ends the line in Java"),
]
IN_MEMBERS = [
    ("x = score(x);", "double score(double x) { return total += x; } double total;", "a field"),
    ("note(x);", "void note(double x) { last = x; } double last;", "note changes the field last"),
    ("x += TOP;", "static final double TOP = Limits.top();", "calls `Limits.top`"),
    ("", "static int TOP; static { TOP = 3; }", "static block"),
    ("", "public MyOp(INDArray x, Random random) {}", "whose type is Random"),
    ("", "double m; MyOp(INDArray x) { m = x.meanNumber().doubleValue(); }", "with its arrays"),
    ("", "long m; MyOp(INDArray x, long n) { super(x, null, n); m = n; }", "with its arrays"),
    ("", "MyOp(INDArray x) { super(x); setX(x.neg()); }", "changes its arrays"),
    ("", "MyOp(INDArray x) { this.x = x.neg(); }", "changes its arrays"),
    ("", "MyOp(INDArray x) { super(x.mul(2)); }", "with its arrays"),
    ("x += m;", "long m; public void setN(long n) { m = n; }", "setN changes the field m"),
    ("x += m;", "long m; void reset() { m = 4; } public void exec() { reset(); }", "exec changes"),
    (
        "x += m;",
        "@Setter long m; public void setN(long n) { setM(n); }",
        "setN changes the field m",
    ),
    ("", "public double zeroDouble() { return Limits.low(); }", "calls `Limits.low`"),
]


@pytest.mark.parametrize(("statement", "members", "reason"), IN_UPDATE)
def test_in_update(statement, members, reason):
    with pytest.raises(Nd4jOpsError, match=rf"^port: MyOp.java, line 3: .*{reason}"):
        nd4jops.port(java_op(f"{statement} {LARGEST}", members))


@pytest.mark.parametrize(("statement", "members", "reason"), IN_MEMBERS)
def test_in_members(statement, members, reason):
    with pytest.raises(Nd4jOpsError, match=rf"^port: MyOp.java, line 5: .*{reason}"):
        nd4jops.port(java_op(f"{statement} {LARGEST}", members))


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("", "no index op here"),
        ("interface A {}", "no index op here"),
        ("abstract class A {}", "no index op here"),
        ("class A extends java.util.Random {}", "line 1: there is no index op here.* --against"),
        (
            "import org.deeplearning4j.nn.layers.BaseLayer; class A extends BaseLayer<B> {}",
            "line 1: there is no index op here",
        ),
        ("class A extends Sum {}", "A extends Sum, whose source was not found"),
        ("class A extends A {}", "A extends A"),
        ("abstract class A extends IMax {}", "A is abstract"),
        ("class A extends IMax {} class B extends IMin {}", r"several ops \(A, B\)"),
        ("class A extends BaseIndexAccumulation {}", "no `update` on doubles"),
        (
            f"class A extends BaseIndexAccumulation {{ {UPDATE} {{ throw new Error(); }} }}",
            "no `update` on doubles",
        ),
        ("class B extends IMax { int k; } public class A extends B { int k; }", "hides the field"),
        ("def update(accum): pass", "not valid Java"),
    ],
)
def test_no_single_op(source, reason):
    with pytest.raises(Nd4jOpsError, match=reason):
        nd4jops.port(source)


def test_syntax_error_names_the_file_and_line(tmp_path):
    path = tmp_path / "Broken.java"
    path.write_text(java_op("return xIdx"))
    with pytest.raises(Nd4jOpsError, match=r"Broken.java, line 3: .*';' is missing"):
        nd4jops.port(path)


@pytest.mark.parametrize(
    "body",
    [
        "return " + "(" * 201 + "xIdx" + ")" * 201 + ";",
        "return " + "(" * 100_000 + "xIdx" + ")" * 100_000 + ";",
        "return xIdx" + " + 0" * 5000 + ";",
        "{" * 300 + LARGEST + "}" * 300,
    ],
    ids=["just over", "parentheses", "sum", "blocks"],
)
def test_deep_nesting(body):
    with pytest.raises(Nd4jOpsError, match=r"line 3: .*nested over 200 deep"):
        nd4jops.port(java_op(body))


@pytest.mark.parametrize(
    "body",
    [
        f"x = {'(' * 190}x{')' * 190}; {LARGEST}",
        f"x = x{' + 1' * 150}; {LARGEST}",
        "{" * 150 + LARGEST + "}" * 150,
    ],
    ids=["parentheses", "sum", "blocks"],
)
def test_nesting_within_the_limit(body):
    assert "return xIdx if accumIdx < 0" in nd4jops._port.translate(java_op(body)).source


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("while (x > 0) " * 30 + "x--;", "too deeply for Python"),
        ("long k = 0; k = " + "Math.abs(" * 40 + "k" + ")" * 40 + ";", "too large"),
    ],
    ids=["loops", "repeated operands"],
)
def test_more_than_python_can_hold(body, reason):
    with pytest.raises(Nd4jOpsError, match=reason):
        nd4jops.port(java_op(body + LARGEST))


def test_size_limit(tmp_path):
    padded = java_op().ljust(1_000_000)
    assert "class MyOp" in nd4jops.port(padded)
    path = tmp_path / "Large.java"
    path.write_text(padded + " ")
    for source in (path, path.read_bytes(), padded[:-1] + "é"):
        with pytest.raises(ValueError, match="larger than 1 MB"):
            nd4jops.port(source)


def test_not_source():
    with pytest.raises(ValueError, match="not text"):
        nd4jops.port(b"\xca\xfe\xba\xbe\x00\x00\x00\x3d\x00\x1d\x0a\x00\x02")
    with pytest.raises(TypeError, match="Pass Java text"):
        nd4jops.port(None)
    with pytest.raises(FileNotFoundError):
        nd4jops.port("Missing.java")
