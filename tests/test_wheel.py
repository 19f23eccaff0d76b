"""The kernels that a wheel carries, from a real build."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.hard_use.support import ROOT, finish, run, start

ARCHIVE = "nd4jops/_engine/runtime/kernels.zip"
SEARCH = "print(nd4jops.argmax(np.array([1.0, 7.0, 2.0])), 'numba' in sys.modules)"
DOCTOR = "from nd4jops._cli import main; main(['doctor'])"

COMMON_WORK = """
from nd4jops import Conditions
rng, types = np.random.default_rng(0), ["f4", "f8", "i8", "i4", "?"]
conditions = Conditions.greaterThan(0), Conditions.notEquals(1), Conditions.epsNotEquals(1)

def calls(x):
    for name in "argmax", "argamin", "argminmax":
        yield name, {}
        yield name, {"nan": "skip", "ties": "last", "keepdims": True}
    for condition in conditions:
        yield "first_index", {"condition": condition}
        yield "last_index", {"condition": condition}
    yield "cummax", {}
    yield "cummin", {"reverse": True, "nan": "skip", "ties": "last"}
    for dtype in None, *types[: 2 if x.dtype.kind == "f" else 4], x.dtype:
        yield "cumsum", {"dtype": dtype}
        yield "cumsum", {"dtype": dtype, "resets": x > 1}
        yield "cumsum", {"dtype": dtype, "exclusive": True, "reverse": True, "resets": x > 1}
    yield "cumsum", {"nan": "skip", "reverse": True}

for dtype in types:
    for shape in (100,), (40, 10), (40, 70):
        table = rng.integers(-3, 4, shape).astype(dtype)
        for x in table, table.T, table[::2, ..., None][..., ::-2, 0]:
            for axis in None, *range(x.ndim):
                for name, options in calls(x):
                    call = getattr(nd4jops, name)
                    both = [call(x, axis=axis, **options, backend=b) for b in (None, "reference")]
                    assert np.array_equal(*both), (name, options, x, axis)
    x = rng.integers(0, 2, 600_000).astype(dtype)
    assert nd4jops.argmax(x, threads=2) == x.argmax()
    assert np.array_equal(nd4jops.cumsum(x, threads=2), x.cumsum())
    assert np.array_equal(nd4jops.cummax(x, threads=2).value, np.maximum.accumulate(x))
print(nd4jops.__file__, "numba" in sys.modules)
"""


def install(folder, **environment):
    """Build a wheel and unpack it. Gives its name, and what the build printed."""
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder / "dist"]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True, check=True
    )
    (wheel,) = (folder / "dist").iterdir()
    zipfile.ZipFile(wheel).extractall(folder)
    return wheel.name, done.stdout + done.stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    name, _ = install(folder, PATH="")  # So there is no C compiler.
    assert not name.endswith("-any.whl")
    return folder


def in_folder(folder, cache, **environment):
    # With no jars to find, `doctor` starts no JVM.
    places = {"PYTHONPATH": folder, "ND4JOPS_CACHE_DIR": cache, "M2_REPO": cache / "no-jars"}
    return {"cwd": folder, **places, **environment}


def without_avx512():
    from nd4jops._engine.runtime.target import target

    return {"NUMBA_CPU_FEATURES": target()[1].replace("+avx512", "-avx512")}


@pytest.mark.parametrize("cpu", [dict, without_avx512])
def test_the_common_work_is_right_and_compiles_nothing(installed, tmp_path, cpu):
    path, has_numba = run(COMMON_WORK, **in_folder(installed, tmp_path, **cpu())).split()
    assert Path(path).is_relative_to(installed)
    assert (has_numba, list(tmp_path.iterdir())) == ("False", [])


def test_the_quick_check_fits_a_screen_and_compiles_nothing(installed, tmp_path):
    code = """
    import atexit
    from nd4jops._cli import main
    atexit.register(lambda: print(nd4jops.__file__, "numba" in sys.modules))
    main(["check", "--quick"])
    """
    printed = run(code, cwd=installed, PYTHONPATH=installed, ND4JOPS_CACHE_DIR=tmp_path)
    *lines, last = printed.splitlines()
    assert last == f"{installed / 'nd4jops' / '__init__.py'} False"
    assert len(lines) <= 40 and max(map(len, lines)) <= 100
    rows = {line.split()[0]: line for line in lines if line.startswith("  ")}
    assert rows["native"].count("ND4J") == 1
    assert all(rows[op].count("agree") == 2 for op in ("argmax", "first_index", "cumsum"))
    assert "negative first element" in rows["argamin-sign"]
    assert f"Nothing unexplained. Known faults of ND4J: {len(rows) - 11}." in printed


def test_doctor_counts_the_shipped_kernels(installed, tmp_path):
    assert "shipped with this install" in finish(start(DOCTOR, **in_folder(installed, tmp_path)))[1]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="other families have only one level")
def test_a_cpu_below_the_shipped_level_compiles_for_itself(installed, tmp_path):
    assert run(SEARCH, **in_folder(installed, tmp_path, NUMBA_CPU_NAME="generic")) == "1 True"


@pytest.mark.parametrize("name", [ARCHIVE, "nd4jops/_engine/search/keys.py"])
def test_a_damaged_archive_or_an_edited_source_never_runs_shipped_code(installed, tmp_path, name):
    original = (installed / name).read_bytes()
    changed = original.replace(b"nd4jops_kernel", b"nd4jops_kernal") + b"\n"
    try:
        (installed / name).write_bytes(changed)
        assert run(SEARCH, **in_folder(installed, tmp_path)) == "1 True"
    finally:
        (installed / name).write_bytes(original)


def test_the_install_succeeds_where_the_build_step_cannot_run(tmp_path):
    name, printed = install(tmp_path, NUMBA_DISABLE_JIT="1")
    assert name.endswith("-any.whl") and "NUMBA_DISABLE_JIT" in printed
    options = in_folder(tmp_path, tmp_path / "cache")
    assert "its build step could not run" in finish(start(DOCTOR, **options))[1]
    assert run(SEARCH, **options) == "1 True"
