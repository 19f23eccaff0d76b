from pathlib import Path

import pytest

import nd4jops
from tests.jvm.conftest import in_child, in_process, nd4j, on_beta7, with_models  # noqa: F401

ZOO = Path(__file__).with_name("Zoo.java")


@pytest.fixture(params=["dl4j", "onnx"])
def load(request, in_process):  # noqa: F811
    """Each route's `load_model`."""
    return in_process.load_model if request.param == "dl4j" else nd4jops.load_model


@pytest.fixture
def saved(in_process, tmp_path):  # noqa: F811
    """`saved(method, *arguments)` gives the path of a model from Zoo.java, and Java's answer."""

    def save(method, *arguments):
        path = tmp_path / "model.zip"
        return path, in_process.function(ZOO, method)(str(path), *arguments)

    return save
