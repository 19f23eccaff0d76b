"""ND4J's FirstIndex and LastIndex as parents, and the condition that a search's kernel tests."""

from dataclasses import dataclass

from nd4jops._nd4j import op_kernels
from nd4jops._port.blocks import Line
from nd4jops._port.javatypes import CONDITION, DOUBLE
from nd4jops._port.values import Value, build, convert, named

NAMES = op_kernels.CLASSES[op_kernels.FIRST_SEARCH :]

# What the two have beyond IMax, whose rule they repeat. The porter reads it like a user's parent.
_PARENT = """class {name} extends IMax {{
    protected Condition condition;
    protected double compare, eps;
    protected int mode;
    {name}() {{}}
    {shorter}
    {name}(INDArray x, Condition condition, double eps{reduction}) {{
        {hands_on}
        this.condition = condition;
        this.compare = condition.getValue();
        this.mode = condition.condtionNum();
        this.eps = eps;
        extraArgs = new Object[] {{condition.getValue(), eps, condition.condtionNum()}};
    }}
    public int opNum() {{ return {number}; }}
    public String {namer}() {{ return "{function}"; }}
    public Condition getCondition() {{ return condition; }}
}}"""


def parent_source(name: str, takes_dimensions: bool) -> str:
    given = "INDArray x, Condition condition"
    usual_eps = "x, condition, Nd4j.EPS_THRESHOLD"
    forms = {given: usual_eps}
    if takes_dimensions:
        forms = {
            f"{given}, int... d": f"{usual_eps}, false, d",
            f"{given}, double eps, int... d": "x, condition, eps, false, d",
            f"{given}, boolean keepDims, int... d": f"{usual_eps}, keepDims, d",
            "INDArray x, boolean keep, Condition condition, int... d": f"{usual_eps}, keep, d",
        }
    shorter = "\n".join(f"{name}({form}) {{ this({call}); }}" for form, call in forms.items())
    number = op_kernels.CLASSES.index(name)
    function = op_kernels.FUNCTIONS[number]
    return _PARENT.format(
        name=name,
        shorter=shorter,
        reduction=", boolean keepDims, int... d" * takes_dimensions,
        hands_on="super(x, keepDims, d);" * takes_dimensions,
        number=number,
        function=function,
        namer="opName" if takes_dimensions else "name",
    )


@dataclass(frozen=True)
class ExtraArgs(Line):
    """`extraArgs = new Object[] {value, eps, number}`, which is all that a kernel is told."""

    #: Empty for any other change to them.
    operands: tuple[Value, ...] = ()

    def search(self, stores: dict[str, Value]) -> list[Value] | None:
        """The condition and the tolerance, given what the constructor stored in its fields."""
        if not self.operands:
            return None
        value, eps, number = self.operands
        compared, number = (stores.get(each.code, each) for each in (value, number))
        given = number.code.removesuffix(".condtionNum()")
        if compared.code == f"{given}.getValue()":
            condition = named(given, CONDITION)
        elif (test := op_kernels.condition_of([0, 0, number.known])) is not None:
            arguments = "" if repr(test).endswith("()") else "a"
            condition = build(f"Conditions.{test.test}({arguments})", CONDITION, value)
        else:
            return None
        return [condition, convert(eps, DOUBLE)]
