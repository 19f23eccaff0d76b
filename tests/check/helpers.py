"""Ports of the example ops, with or without a planted fault."""

import functools
from pathlib import Path

from nd4jops._backends import jvm
from nd4jops._cli.ops import construct
from nd4jops._port import translate
from nd4jops._port.loading import run_module
from tests.port.helpers import EXAMPLES, IMPORTS
from tests.port.test_examples import ARGUMENTS

JAVA = Path(__file__).with_name("java")
QUIETEST = f"{IMPORTS}public class Quietest extends IMax {{ public int opNum() {{ return 1; }} }}"


@functools.cache
def port_of(name):
    return translate(EXAMPLES / f"{name}.java")


@functools.cache
def java(name):
    return jvm.load_op(EXAMPLES / f"{name}.java", *ARGUMENTS.get(name, []))


def source_with(name, right, wrong):
    source = port_of(name).source
    assert right in source
    return "import math\n" + source.replace(right, wrong, 1)


def planted(name, right="", wrong=""):
    definition = getattr(run_module(source_with(name, right, wrong)), name)
    return construct(definition, ARGUMENTS.get(name, []))


def run_pasted(finding, **names):
    """Run a finding's test as a user would after pasting it."""
    exec(finding.test, names)
    next(value for name, value in names.items() if name.startswith("test_"))()
