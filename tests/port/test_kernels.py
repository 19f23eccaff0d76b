"""What the porter makes of `opNum`. tests/port/test_executioner.py holds that to a real ND4J."""

import pytest

import nd4jops
from nd4jops import Conditions, Nd4j, Nd4jOpsError, Nd4jOpsWarning, index_reduce
from nd4jops._port import translate
from tests.port.helpers import EXAMPLES, KERNELS, UPDATE, ported

X = [3.0, 9.0, 1.0, -20.0, 9.0]


def number(value):
    return f"public int opNum() {{ return {value}; }}"


def test_an_op_that_only_overrides_opnum_ports_to_that_built_in():
    java = f"class Quietest extends IMax {{ {number(1)} }}"
    said = r"IMin: on x = \[3.0, 9.0\], update gives index 1, but production gives 0"
    with pytest.warns(Nd4jOpsWarning, match=said):
        assert "class Quietest(IMin):" in nd4jops.port(java)
    assert index_reduce(translate(java).load()(), [3, 9, 1]).index == 2


@pytest.mark.parametrize(
    ("java", "parent"),
    [
        (
            f"extends BaseIndexAccumulation {{ {number('K + 1')} static final int K = 1; "
            f"{UPDATE} {{ return 0; }} }}",
            "IAMax",
        ),
        ("extends IAMin { A(INDArray x, int... dims) { super(x, dims); } }", "IAMin"),
        (
            f'extends BaseIndexAccumulation {{ {number(0)} String opName() {{ return "a"; }} }}',
            "IMax",
        ),
    ],
)
def test_the_kernel_is_the_parent(java, parent):
    port = translate(f"class A {java}")
    assert (port.load().__bases__, port.warnings) == ((getattr(nd4jops, parent),), [])


def test_a_kernel_that_a_field_chooses():
    members = "boolean low; A(INDArray x, boolean low, int... d) { super(x, d); this.low = low; }"
    cls = translate(f"class A extends IMax {{ {members} {number('low ? 3 : 2')} }}").load()
    assert [index_reduce(cls(low=low), X).index for low in (True, False, True)] == [2, 3, 2]


def test_a_search_written_for_a_beta():
    cls = translate(KERNELS / "FirstLoud.java").load()
    assert (cls.__bases__, cls(level=1).name()) == ((nd4jops.FirstIndex,), "first_loud")
    assert [index_reduce(cls(level=level), X).index for level in (2, 2.5, 9, 99)] == [0, 1, 3, -1]


@pytest.mark.parametrize(
    ("parameter", "body", "keywords"),
    [
        ("double t", "extraArgs = new Object[] {t, 1e-3, 3.0};", {"t": 5}),
        (
            "Condition c",
            "v = c.getValue(); m = c.condtionNum(); "
            "extraArgs = new Object[] {v, 1e-5, (double) m};",
            {"c": Conditions.greaterThan(5)},
        ),
    ],
)
def test_a_search_that_sets_its_own_extra_args(parameter, body, keywords):
    members = f"double v; int m; A(INDArray x, {parameter}, int... d) {{ super(x, d); {body} }}"
    cls = translate(f"class A extends BaseIndexAccumulation {{ {members} {number(5)} }}").load()
    assert index_reduce(cls(**keywords), X).index == 4


def beta(members, parent="IMax"):
    return translate(f"class A extends {parent} {{ {members} String opName() {{ return null; }} }}")


M = [[4.0, -9, 6], [2, 7, 3]]
TAKES_THEM = "A(INDArray x, int... d) { super(x, d); }"


@pytest.mark.parametrize(
    ("members", "call", "expected"),
    [
        ("A(INDArray x) { super(x, 1); }", "A(M)", [2, 1]),
        ("A(INDArray x) { super(x, 1); }", "A(M, 0)", [0, 1, 0]),
        ("A(INDArray x) { super(x, true, new int[] {0}); }", "A(M)", [[0, 1, 0]]),
        ("A(INDArray x, int along) { super(x, along - 1); }", "A(M, along=2)", [2, 1]),
        ("A(INDArray x, int... d) { super(x, true, d); }", "A(M, 1)", [[2], [1]]),
        ("A(INDArray x, boolean keepDims) { super(x, keepDims, 1); }", "A(M, True)", [[2], [1]]),
        (f"{TAKES_THEM} A(INDArray x) {{ this(x, 1); }}", "A(M)", [2, 1]),
        (f"{TAKES_THEM} A(INDArray x) {{ this(x, 1); }}", "A(M, 0, 1)", 4),
        (f"{TAKES_THEM} A(INDArray x) {{ super(x); }}", "A(M)", 4),
        ("A(INDArray x) { this(x, 1); } A(INDArray x, int k) { super(x, k); }", "A(M)", [2, 1]),
        ("A() {} A(INDArray x) { super(x, 1); }", "A(M)", [2, 1]),
    ],
)
def test_the_port_keeps_what_the_constructor_fixes(members, call, expected):
    port = beta(members)
    assert port.warnings == []
    assert Nd4j.exec(eval(call, {"A": port.load(), "M": M})).tolist() == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [("C, 1", [2, 1]), ("C, 0.1, new int[] {1}", [2, 1]), ("true, C, 0", [[-1, 1, 0]])],
)
def test_so_does_that_of_a_search(arguments, expected):
    members = f"A(INDArray x) {{ super(x, {arguments}); }}"
    port = beta(members.replace("C", "Conditions.greaterThan(5)"), "LastIndex")
    assert Nd4j.exec(port.load()(M)).tolist() == expected


@pytest.mark.parametrize(
    ("parent", "arguments", "expected"),
    [
        ("IMax", "1", [2, 1]),
        ("IMax", "true, 1", [[2], [1]]),
        ("IMax", "new int[] {0}", [0, 1, 0]),
        ("IMax", "null, 0, 1", 4),
        ("FirstIndex", "Conditions.epsEquals(6.3), 0.5, 1", [2, -1]),
    ],
)
def test_dimensions_alone_show_that_an_op_is_for_a_beta(parent, arguments, expected):
    port = translate(f"class A extends {parent} {{ A(INDArray x) {{ super(x, {arguments}); }} }}")
    assert Nd4j.exec(port.load()(M)).tolist() == expected


@pytest.mark.parametrize(("parent", "second"), [("IMax", "null"), ("LastIndex", "new IsNaN()")])
def test_a_number_that_may_be_no_dimension_is_refused(parent, second):
    with pytest.raises(Nd4jOpsError, match=r"to an old ND4J, but a dimension to ND4J 1\.0"):
        translate(f"class A extends {parent} {{ A(INDArray x) {{ super(x, {second}, 1); }} }}")


def test_a_constructor_with_other_dimensions_is_not_mistaken_for_the_ported_one():
    full = "double t; A(INDArray x, double t, int... d) { super(x, d); this.t = t; }"
    port = beta(f"{full} A(INDArray x) {{ this(x, 0.5, 1); }}")
    assert "A(INDArray) is not ported" in port.warnings[0]
    with pytest.raises(TypeError, match="'t'"):
        port.load()(M)
    with pytest.raises(Nd4jOpsError, match="called in the same way as another"):
        beta("A(INDArray x) { super(x); } A(INDArray x, INDArray z) { super(x, z, 1); }")
    with pytest.raises(Nd4jOpsError, match="adds dimensions to the caller's"):
        beta("A(INDArray x, int axis) { super(x, 0, axis); }")


def test_constructors_for_two_kinds_of_number_must_agree():
    wide = "double t; A(INDArray x, double t) { super(x); this.t = t / 2; }"
    port = beta(f"{wide} A(INDArray x, int t) {{ this(x, (double) t); }}")
    assert (port.warnings, port.load()(t=3).t) == ([], 1.5)
    with pytest.raises(Nd4jOpsError, match="called in the same way as another"):
        beta(f"{wide} A(INDArray x, int t) {{ super(x); this.t = t / 2; }}")


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        (f"{number(9)} A(INDArray x, int... d) {{}}", "its opNum names no kernel"),
        (number(4), "is a search, but its condition cannot be read"),
        (
            f"{number(4)} A(double t) {{ if (t > 0) extraArgs = new Object[] {{t, 0, 3}}; }}",
            "is a search",
        ),
    ],
)
def test_refusals(members, reason):
    with pytest.raises(Nd4jOpsError, match=reason):
        translate(f"class A extends IMax {{ {members} }}")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("LastMax", "IMax: on x = [3.0, 3.0], update gives index 1, but production gives 0"),
        ("ClosestTo", "names none: on x = [3.0, 1.0] and target = 0.5, update gives index 1, but"),
        ("LargestGap", " and y = "),
    ],
)
def test_two_meanings_get_a_warning(name, said):
    (warning,) = translate(EXAMPLES / f"{name}.java").warnings
    assert said in warning and warning.endswith("The port follows update.")


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("x < accum", "update gives index 0, but production gives 1. The port follows the kernel"),
        ("Other.wins(x)", "update(double, int, double, int) is left out, since ND4J 1.0.0-beta7"),
    ],
)
def test_an_update_that_is_left_over_in_an_op_for_a_beta(rule, said):
    body = f"return accumIdx < 0 || {rule} ? xIdx : accumIdx;"
    port = ported(body, 'public String opName() { return "mine"; }')
    (warning,) = port.warnings
    assert said in warning and port.load().__bases__ == (nd4jops.IMax,)


def test_an_array_of_integers_does_not_make_an_op_one_for_a_beta():
    members = "int[] w; A(INDArray x, int[] w) { super(x); this.w = w; }"
    members += "public double op(double x) { return x * w[0]; }"
    assert translate(f"class A extends IMax {{ {members} }}").load()(w=[2]).op(3.0) == 6


def test_one_meaning_gets_none():
    assert ported().warnings == []
    assert len(ported(members=number(2)).warnings) == 1
