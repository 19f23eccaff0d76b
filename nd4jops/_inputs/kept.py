"""Arrays that their own library's back end reads."""

from typing import Any

from nd4jops._inputs.adopted import Input


def adopt(data: Any, name: str) -> Input:
    return Input(data)
