"""The shape of a ported class: its constructor, its overloads and what it leaves out."""

import ast
import inspect
import math
import re

import pytest

import nd4jops
from nd4jops import legacy
from nd4jops._port import translate
from tests.port.helpers import EXAMPLES, LARGEST, UPDATE, faults, java_op, ported


def methods(port):
    (definition,) = [n for n in ast.parse(port.source).body if isinstance(n, ast.ClassDef)]
    return [node.name for node in definition.body if isinstance(node, ast.FunctionDef)]


def keywords(cls):
    parameters = inspect.signature(cls).parameters.values()
    assert [(each.name, each.default) for each in parameters][:2] == [("x", None), ("y", None)]
    return {
        each.name: ... if each.default is each.empty else each.default
        for each in parameters
        if each.kind is each.KEYWORD_ONLY
    }


def test_overloads_fold_and_boilerplate_goes():
    port = translate(EXAMPLES / "ClosestTo.java")
    assert methods(port) == ["__init__", "op", "update", "name"]
    assert keywords(port.load()) == {"target": ..., "tolerance": 1e-9}
    op = port.load()([4.0, 1.0, 2.5], target=2)
    assert nd4jops.Nd4j.getExecutioner().execAndReturn(op).getFinalResult() == 2


def test_a_subclass_derives_from_the_legacy_class():
    assert ported(parent="org.nd4j.linalg.api.ops.impl.indexaccum.IAMin").load().__bases__ == (
        legacy.IAMin,
    )


@pytest.mark.parametrize("extends", ["extends BaseOp", ""])
def test_a_class_that_implements_the_interface_itself(extends):
    members = """
        private INDArray x; private int result; %s
        public MyOp(INDArray x) { this.x = x; n = x.length(); }
        public void setFinalResult(int idx) { result = idx; }
        public int getFinalResult() { return result; }
        public double op(double x) { numProcessed++; return x; }"""
    java = java_op(members=members % ("" if extends else "private long n, numProcessed;"))
    cls = translate(java.replace("extends IMax", f"{extends} implements IndexAccumulation")).load()
    assert nd4jops.index_reduce(cls(), [-3.0, -1.0], backend="reference").index == 1


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ("MyOp() {} MyOp(INDArray x, double t) { k = t; } double k;", {"t": ...}),
        ("MyOp() {} MyOp(INDArray x, double t) { k = t; } double k = 2;", {"t": 2.0}),
        ("MyOp(INDArray x) { k = -1; } MyOp(INDArray x, double t) { k = t; } double k;", {"t": -1}),
        ("MyOp(int a) { this(a, 1 << 3); } MyOp(int b, long c) {}", {"b": ..., "c": 8}),
        ("MyOp(INDArray x, INDArray y, int m, boolean b) { super(x, y, m); }", {"b": ...}),
        (
            "MyOp(INDArray x, long n, long seed) { this(x, seed); } MyOp(INDArray x, long seed) {}",
            {"seed": ...},
        ),
        ("int k; MyOp(int a) {} MyOp(int a, int b) { k = b; }", {"a": ..., "b": 0}),
        ("public MyOp() { this(3); } private MyOp(int k) {}", {}),
    ],
)
def test_constructors_become_keywords(members, expected):
    port = ported(members=members)
    assert port.warnings == []
    assert (keywords(port.load()) if "__init__" in methods(port) else {}) == expected


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        ("@AllArgsConstructor @Getter", ["low", "high", "isOn"]),
        ("@RequiredArgsConstructor @Getter", ["low"]),
        ("@lombok.Data @Slf4j", ["low"]),
    ],
)
def test_lombok(annotation, expected):
    java = java_op(
        "val top = getHigh(); return accumIdx < 0 && x > getLow() && x < top ? xIdx : accumIdx;",
        "private final double low; private double high = 9; boolean isOn; final int k = 1;",
    )
    cls = translate(java.replace("public class", f"{annotation} public class")).load()
    assert list(keywords(cls)) == expected
    op = cls(**{name: {"low": 2, "high": 9, "isOn": True}[name] for name in expected})
    assert nd4jops.index_reduce(op, [1.0, 10.0, 3.0], backend="reference").index == 2


def test_plain_accessors_become_attributes_and_other_methods_stay():
    port = ported(
        "return accumIdx < 0 || x * getK() > accum * getK() ? xIdx : accumIdx;",
        """private double k = 1;
        public double getK() { return this.k; }
        public void setK(double k) { this.k = k; }
        public void flip() { k = -k; }
        private double unused() { return 0; }
        public static void main(String[] arguments) { System.out.println(); }""",
    )
    assert methods(port) == ["__init__", "update", "flip"]
    op = port.load()()
    op.flip()
    assert op.k == -1


def test_a_field_is_zero_until_it_is_set():
    members = """final double early, late;
        MyOp(Number given) { early = twice(); late = given.doubleValue(); extraArgs[0] = given; }
        double twice() { return 2 * late; }"""
    op = ported(members=members).load()(given=4.0)
    assert (op.early, op.late) == (0.0, 4.0)


def test_a_method_that_returns_null_raises():
    op = ported(members="public Pair<Double, Integer> zeroPair() { return null; }").load()()
    with pytest.raises(NotImplementedError):
        op.zeroPair()


def test_a_merge_of_pairs_alone_becomes_the_merge():
    op = ported(
        members="""public Pair<Double, Integer> combineSubResults(
                Pair<Double, Integer> a, Pair<Double, Integer> b) {
            return b.getFirst() > a.getFirst() ? b : a;
        }"""
    ).load()()
    assert op.combineSubResults(1.0, 3, 2.0, 7) == 7
    assert op.combineSubResults((2.0, 3), (2.0, 7)) == (2.0, 3)


def test_strings_choose_and_exceptions_say_why():
    cls = ported(
        """if (x < 0) throw new IllegalStateException("negative: " + x);
        switch (mode) { case "first": return accumIdx < 0 ? xIdx : accumIdx; }
        return xIdx;""",
        """final String mode;
        MyOp(INDArray x, String mode) {
            if (!mode.equals("first") && !"last".equals(mode))
                throw new IllegalArgumentException("no {mode} " + mode);
            this.mode = mode;
        }""",
    ).load()
    assert nd4jops.index_reduce(cls(mode="first"), [1.0, 2.0]).index == 0
    with pytest.raises(nd4jops.Nd4jOpsError, match="negative"):
        nd4jops.index_reduce(cls(mode="first"), [1.0, -2.0])
    with pytest.raises(ValueError, match=r"no \{mode\} middle"):
        cls(mode="middle")


@pytest.mark.parametrize(
    ("java", "python"),
    [
        ("a / 2.0 + a / b", "a / 2.0 + jm.div(a, b)"),
        ("i + j * 2 - 1", "float(jm.wrap(i + j * 2 - 1))"),
        ("(i & 0xFF) / 16 + 1", "float((i & 0xFF) // 16 + 1)"),
        ("i % 2 == 0 ? a : -a", "a if i % 2 == 0 else -a"),
        ("a != a ? 0 : a * i", "0.0 if math.isnan(a) else a * i"),
        ("(long) i * j", "float(i * j)"),
        ("a > b ? a : b", "a if a > b else b  # noqa: FURB136, RUF100"),
    ],
)
def test_arithmetic_is_spelled_out_only_where_it_differs(java, python):
    port = ported(members=f"double f(double a, double b, int i, int j) {{ return {java}; }}")
    assert f"return {python}\n" in port.source


@pytest.mark.parametrize(
    "body",
    [
        "if (a < b) return false; return true;",
        "if (a >= b) { } else { return true; } return false;",
        "return a <= b ? false : true;",
        "return !(a == b) && (a > b) == false;",
        "double least = a; if (b < least) least = b; return least != least;",
    ],
)
def test_tidying_keeps_the_answer_for_nan(body):
    op = ported(members=f"boolean f(double a, double b) {{ {body} }}").load()()
    assert op.f(math.nan, 1.0) is True


WARNINGS = [
    (
        {"body": "return x > accum ? xIdx : accumIdx;"},
        r"line 2: the zero value 0.0 beats real data: x = \[-3.0\] gives index -1",
    ),
    (
        {
            "body": "return x > accum ? xIdx : accumIdx;",
            "members": "public double zeroDouble() { return Double.MIN_VALUE; }",
        },
        "line 5: the zero value 5e-324 .Double.MIN_VALUE is tiny and positive",
    ),
    (
        {"members": UPDATE.replace("double", "float") + f"{{ {LARGEST.replace('>', '>=')} }}"},
        r"line 5: overloads disagree: .*update\(float, int, float, int\) gives 1 and",
    ),
    (
        {"members": "public float op(float x) { return -x; }"},
        r"line 5: overloads disagree: .*op\(float\) gives 3.0 and op\(double\) gives -3.0",
    ),
    (
        {
            "members": UPDATE.replace("double x", "double x, double y")
            + f"{{ {LARGEST.replace('>', '>=')} }}"
        },
        "line 5: overloads disagree: .*keeps both",
    ),
    (
        {"body": "return accumIdx < 0 || x > accum + 1 ? xIdx : accumIdx;"},
        "line 2: MyOp depends on the split: on x=",
    ),
    (
        {"members": "public int combineSubResults(double a, int i, double b, int j) { return j; }"},
        "split",
    ),
    (
        {"members": "MyOp(double a) { k = a; } MyOp(double a, int b) { k = -a * b; } double k;"},
        r"line 5: the constructor MyOp\(double\) is not ported",
    ),
    ({"members": "public void exec() { z.assign(0); }"}, "line 5: exec is left out"),
    (
        {"members": "public List<Double> all() { return new ArrayList<>(); }"},
        r"all\(\) is left out",
    ),
    (
        {"members": 'MyOp(INDArray x) { if (x.rank() > 2) throw new Error("rank"); }'},
        "line 5: this check of the arrays is left out",
    ),
    (
        {
            "members": "int update(double a, int i, double x, double y, int j) { return 0; }",
            "parent": "BaseIndexAccumulation",
        },
        "line 5: update.* ignores its input",
    ),
    ({"body": f"while (x < 0) x *= 2; {LARGEST}"}, "a loop that may not end"),
]


@pytest.mark.parametrize(("java", "message"), WARNINGS)
def test_warnings(java, message):
    (warning,) = faults(ported(**java))
    assert re.match(f"MyOp.java, .*{message}", warning)
