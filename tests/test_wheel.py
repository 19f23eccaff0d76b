"""The kernels that a wheel carries, from a real build."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path
from platform import machine

import pytest

from tests.hard_use.support import ROOT, finish, run, start

pytestmark = pytest.mark.slow

ARCHIVE = "nd4jops/_engine/runtime/kernels.zip"
SEARCH = "print(nd4jops.argmax(np.array([1.0, 7.0, 2.0])), 'numba' in sys.modules)"
DOCTOR = "from nd4jops._cli import main; main(['doctor'])"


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
    assert not name.endswith("-any.whl") and (folder / ARCHIVE).exists()
    return folder


def in_folder(folder, cache, **environment):
    # With no jars to find, `doctor` starts no JVM.
    places = {"PYTHONPATH": folder, "ND4JOPS_CACHE_DIR": cache, "M2_REPO": cache / "no-jars"}
    return {"cwd": folder, **places, **environment}


def without_avx512():
    from nd4jops._engine.runtime.target import target

    return {"NUMBA_CPU_FEATURES": target()[1].replace("+avx512", "-avx512")}


def platforms(action, path, **options):
    script = str(ROOT / "tests/platforms.py")
    code = f"import runpy; runpy.run_path({script!r})[{action!r}]({str(path)!r})"
    return run(f"{code}; print(nd4jops.__file__)", **options).splitlines()[-1]


@pytest.fixture(scope="module")
def answers(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    platforms("record", folder / "answers.json", **in_folder(installed, folder))
    return folder / "answers.json"


@pytest.mark.parametrize("cpu", [dict, without_avx512])
def test_the_common_work_is_right_and_compiles_nothing(installed, answers, tmp_path, cpu):
    path = platforms("compare", answers, **in_folder(installed, tmp_path, **cpu()))
    assert Path(path).is_relative_to(installed)
    assert list(tmp_path.iterdir()) == []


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


@pytest.mark.skipif(machine() not in ("x86_64", "AMD64"), reason="others have only one level")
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
    _, printed = install(tmp_path, NUMBA_DISABLE_JIT="1")
    assert not (tmp_path / ARCHIVE).exists() and "NUMBA_DISABLE_JIT" in printed
    options = in_folder(tmp_path, tmp_path / "cache")
    assert "its build step could not run" in finish(start(DOCTOR, **options))[1]
    assert run(SEARCH, **options) == "1 True"
