"""The porting guide shows what the porter writes."""

import re

from nd4jops._port import translate
from tests.port.helpers import EXAMPLES, ported

GUIDE = (EXAMPLES.parents[1] / "docs" / "porting.md").read_text()


def test_the_example():
    assert translate(EXAMPLES / "ClosestTo.java").source in GUIDE


def test_the_table_of_arithmetic():
    table = GUIDE.partition("## Arithmetic")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(.+?)` \| `(.+?)` \|", table, re.MULTILINE)
    assert len(rows) >= 20
    variables = (
        "int i, int j, long p, long q, float f, float g, double x, double y, IComplexNumber z, "
        "double[] w"
    )
    lines = "".join(f"var v = {java}; v = v;".join("{}") for java, _ in rows)
    source = ported(members=f"public void all({variables}) {{ {lines} }}").source
    for _, python in rows:
        assert f" = {python}\n" in source
