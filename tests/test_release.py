"""What a release stored still opens.

Each release made its own folder in data/, which must never be edited to make a test pass:
PYTHONPATH=<a checkout of the release> python tests/test_release.py
"""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pandas as pd
import pytest

import nd4jops

DATA = Path(__file__).parent / "data"
#: The releases that wrote the files and the recordings. Their formats have not changed since.
SAVED_BY, RECORDED_BY = "0.1.0", "0.3.0"
FLOWERS = DATA.parents[1] / "examples" / "team" / "flowers.zip"

TABLE = np.array([[0.1, -9.0, 1e-10], [2.5, 1 / 3, 6.02e23]])
SPECIAL = np.array([[np.nan, -0.0, np.inf], [5e-324, 1 / 3, -np.inf]])
#: Each file's array, and the ND4J that it was saved for.
SAVED = {
    **{f"any.{suffix}": (SPECIAL, None) for suffix in ("npy", "npz", "bin", "txt", "csv", "tsv")},
    **{f"bfloat16.{suffix}": (TABLE.astype(ml_dtypes.bfloat16), None) for suffix in ("npy", "bin")},
    **{f"int64.{suffix}": (np.array([2**62 + 1, -3]), None) for suffix in ("bin", "txt", "csv")},
    **{f"bool.{suffix}": (TABLE > 1, None) for suffix in ("bin", "txt", "csv")},
    **{
        f"{version}.{suffix}": (TABLE, version)
        for version in ("1.0.0-M2.1", "0.9.1", "0.7.2")
        for suffix in ("bin", "txt")
    },
}
X = np.array([[3.0, -9.5, 11.4, 9.0, 2e10], [7.5, np.nan, 8.0, -1.0, 6.0], [-4.0, -2, -7, -2, -3]])
#: By release: each port's arguments and arrays.
PORTED = {
    "0.1.0": {"HighestBucket": ({"width": 3}, [X]), "LargestGap": ({}, [X, X[::-1, ::-1]])},
    "0.2.0": {
        "LastMatch": ({"condition": nd4jops.Conditions.lessThanOrEqual(7.5)}, [X]),
        "LargestDigitSum": ({}, [X * 12345]),
    },
}


def described(value):
    """With every bit of every number, but for a NaN's."""
    if isinstance(value, dict):
        return {name: described(array) for name, array in value.items()}
    return f"{value.dtype.name} {value.tolist()}"


def port_results(release, name, backend=None):
    arguments, arrays = PORTED[release][name]
    op = runpy.run_path(str(DATA / release / f"{name}.py"))[name](**arguments)
    calls = {
        "whole": nd4jops.index_reduce(op, *arrays, backend=backend),
        "rows": nd4jops.index_reduce(op, *arrays, axis=1, backend=backend),
        "running": nd4jops.index_scan(op, *arrays, axis=1, backend=backend),
    }
    return described({key: {"value": r.value, "index": r.index} for key, r in calls.items()})


def recorded(release, name):
    return json.loads((DATA / release / "results.json").read_text())[name]


@pytest.mark.parametrize("name", [*SAVED, "cummax.npz"])
def test_a_saved_file_loads_alike(name):
    assert described(nd4jops.load(DATA / SAVED_BY / name)) == recorded(SAVED_BY, name)


@pytest.mark.parametrize("backend", ["native", "reference"])
@pytest.mark.parametrize(("release", "name"), [(r, name) for r in PORTED for name in PORTED[r]])
def test_a_ported_op_runs_alike(release, name, backend):
    assert port_results(release, name, backend) == recorded(release, name)


def kinds_of_argument(folder):
    """One of each that a recording holds, but for Arrow's own format."""
    frame = pd.DataFrame({"land": ["Perú", None], "age": pd.array([41, None], "Int64")})
    frame["size"] = pd.Categorical(["S", "L"], ["S", "L"], ordered=True)
    return [
        folder / "bed.csv",
        (None, True, 2**70, np.inf, 1j, "é", b"\0", np.float32(0.1), {"a": (1, [2.5], {3})}),
        (TABLE.astype(ml_dtypes.bfloat16), np.array(["a", 1], object)),
        (frame, frame["age"]),
        (),
    ]


def spelled(first, *rest):
    if isinstance(first, Path):
        return first.read_text()
    if isinstance(first, pd.DataFrame):
        return [[*map(str, column.astype(object).fillna("-"))] for _, column in first.items()]
    return str([one.tolist() if hasattr(one, "dtype") else one for one in (first, *rest)])


def deviations(x):
    return x - x.sum(axis=0) / len(x)


def test_a_recording_replays(tmp_path):
    folder = shutil.copytree(DATA / RECORDED_BY / "recordings", tmp_path / "moved")
    report = str(nd4jops.crosscheck(spelled, against=folder / "cases.npz"))
    assert "cases.npz  4 agree\n" in report and "both raised on 1 of" in report
    assert nd4jops.crosscheck(
        spelled, cases=kinds_of_argument(folder), against=folder / "cases.npz"
    )
    report = nd4jops.crosscheck(lambda x: deviations(np.float64(x)), against=folder / "spread.npz")
    assert report.ok and "rounding" in str(report)
    model = nd4jops.load_model(FLOWERS)
    assert nd4jops.crosscheck(model, against=folder / "network.npz")
    report = nd4jops.crosscheck(lambda x: {"hidden": x}, against=folder / "network.npz")
    assert report.mismatches[0].output == "hidden"


def write_recordings(folder):
    folder.mkdir(parents=True)
    (folder / "bed.csv").write_bytes(b"cm,1.04")
    x = np.float32(np.random.default_rng(0).normal(size=(30, 4)))
    for name, side, inputs in [
        ("cases", spelled, {"cases": kinds_of_argument(folder)}),
        ("spread", deviations, {"x": x + 1e4}),
        ("network", nd4jops.jvm.connect().load_model(FLOWERS), {"x": x[:2]}),
    ]:
        assert nd4jops.crosscheck(side, against=side, record=folder / f"{name}.npz", **inputs)


def record():
    """The examples of its manual too, for test_released_manual.py."""
    release, checkout = nd4jops.__version__, Path(nd4jops.__file__).parents[1]
    folder, results = DATA / release, {}
    (folder / "manual").mkdir(parents=True)
    for page in [checkout / "README.md", *checkout.glob("docs/*.md")]:
        blocks = re.findall(r"(?ms)^```(?:python|console)\n.*?^```$", page.read_text("utf-8"))
        if blocks:
            (folder / "manual" / page.name).write_text("\n\n".join(blocks) + "\n", "utf-8")
    if release == SAVED_BY:
        for name, (array, version) in SAVED.items():
            nd4jops.save(folder / name, array, nd4j_version=version)
        cummax = "run", "cummax", folder / "any.npy", "--axis", "1", "-o", folder / "cummax.npz"
        subprocess.run([sys.executable, "-P", "-m", "nd4jops", *cummax], check=True)
        results = {name: described(nd4jops.load(folder / name)) for name in [*SAVED, "cummax.npz"]}
    if release == RECORDED_BY and not (folder / "recordings").exists():
        write_recordings(folder / "recordings")
    for name in PORTED.get(release, ()):
        (folder / f"{name}.py").write_text(nd4jops.port(checkout / f"java/examples/{name}.java"))
        results[name] = port_results(release, name)
    (folder / "results.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    record()
