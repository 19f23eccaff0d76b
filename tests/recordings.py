"""Readers for tests/data: results recorded from real ND4Js, and other libraries' faults."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np

from nd4jops import Conditions

DATA = Path(__file__).parent / "data"
RECORDED = json.loads((DATA / "recorded.json").read_text())
UPDATE_CALLS = json.loads((DATA / "update_calls.json").read_text())
FAULTS = {case["id"]: case for case in json.loads((DATA / "faults.json").read_text())["cases"]}

ND4J_DTYPES = {
    "DOUBLE": np.float64,
    "FLOAT": np.float32,
    "HALF": np.float16,
    "BFLOAT16": ml_dtypes.bfloat16,
    "LONG": np.int64,
    "INT": np.int32,
    "SHORT": np.int16,
    "BYTE": np.int8,
    "UINT64": np.uint64,
    "UINT32": np.uint32,
    "UINT16": np.uint16,
    "UBYTE": np.uint8,
    "BOOL": np.bool_,
}


def numbers(data):
    """JSON values with their non-finite numbers, which are spelled as strings, decoded."""
    if isinstance(data, list):
        return [numbers(item) for item in data]
    return float(data) if isinstance(data, str) else data


def fault_array(spec):
    dtype = np.dtype(spec["dtype"])
    if "data" in spec:
        x = np.array(numbers(spec["data"]), dtype).reshape(spec["shape"])
    else:
        x = np.full(spec["shape"], spec["fill"], dtype)
        for index, value in spec.get("set", []):
            x[tuple(index)] = value
        for start, stop, value in spec.get("set_range", []):
            x[start:stop] = value
    return x.copy(order=spec.get("order", "C"))


def recorded_array(run):
    """A recorded run's input, in the layout that ND4J had."""
    dtype = ND4J_DTYPES[run["dtype"]]
    if "values" in run:
        x = np.array(numbers(run["values"]), dtype).reshape(run["shape"])
    else:
        x = np.full(run["shape"], numbers(run["fill"]), dtype)
        for index, value in run["set"]:
            x.flat[index] = numbers(value)
    view = run["view"]
    if view in ("c", "f", "transposed"):
        return x.copy(order="C" if view == "c" else "F")
    if view == "permuted":
        return x.swapaxes(0, 1).copy().swapaxes(0, 1)
    width = x.shape[-1]
    if view == "strided":
        inner = np.zeros((*x.shape[:-1], 2 * width), dtype)[..., ::2]
    elif x.ndim == 1:
        inner = np.zeros((width, 3), dtype)[:, 1]
    else:
        inner = np.zeros((*x.shape[:-1], width + 2), dtype)[..., 1:-1]
    inner[...] = x
    return inner


def recorded_condition(args):
    factory = getattr(Conditions, args["condition"])
    if "value" not in args:
        return factory()
    if "eps" in args and args["condition"].startswith("eps"):
        return factory(args["value"], args["eps"])
    return factory(args["value"])
