"""Every example in the README, the docs, the docstrings and examples/ runs."""

import doctest
import importlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.optional import DEVICE_LIBRARIES, device_library

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "nd4jops").rglob("*.py"))
    if re.search(r"(?m)^ *>>> ", path.read_text(encoding="utf-8"))
]
OPTIONS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def absent_libraries(text):
    imported = [name for name in DEVICE_LIBRARIES if f"import {name}" in text]
    return [name for name in imported if not importlib.util.find_spec(name)]


def examples_in(page):
    """Each command, doctest and block of code, as its kind, its source and what it must print."""
    blocks = re.findall(r"(?ms)^```(python|console)\n(.*?)^```$", page.read_text(encoding="utf-8"))
    for language, text in blocks:
        if language == "console":
            for command, printed in re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |\Z)", text):
                yield "shell", command, printed
        elif text.startswith(">>>"):
            for example in doctest.DocTestParser().get_examples(text):
                yield "doctest", example.source, example.want
        else:
            yield "python", text, ""


def run_command(command, printed):
    """It must exit with 0 and print what the page shows, in which `...` stands for any text."""
    line = f'"{sys.executable}" -m {command}'
    output = subprocess.run(line, shell=True, check=True, stdout=subprocess.PIPE, text=True).stdout
    is_shown = doctest.OutputChecker().check_output(printed, output, OPTIONS)
    assert is_shown, f"$ {command}\n{output}but the page shows\n{printed}"


def run_examples(examples, name):
    """In order, in one namespace."""
    names = sys.modules["__main__"].__dict__
    runner = doctest.DocTestRunner(optionflags=OPTIONS)
    for kind, source, printed in examples:
        if absent_libraries(source):
            return  # The test then counts as skipped.
        if kind == "shell":
            run_command(source, printed)
        elif kind == "doctest":
            text = ">>> " + "\n... ".join(source.splitlines()) + "\n" + printed
            example = doctest.DocTestParser().get_doctest(text, {}, name, name, 0)
            example.globs = names
            assert not runner.run(example, clear_globs=False).failed
        else:
            exec(compile(source, name, "exec"), names)


def run_in_a_new_process(examples, name, folder):
    no_bytecode = shutil.ignore_patterns("__pycache__")  # Another test may be renaming files there.
    for needed in ("java/examples", "examples"):
        shutil.copytree(ROOT / needed, folder / needed, ignore=no_bytecode)
    code = f"from tests.test_manual import run_examples; run_examples({examples!r}, {name!r})"
    python("-c", code, cwd=folder)
    for library in absent_libraries("".join(source for _, source, _ in examples)):
        device_library(library)


def python(*arguments, cwd):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_its_links_lead_somewhere(page, tmp_path):
    for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)$", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    run_in_a_new_process(list(examples_in(page)), page.name, tmp_path)


def test_a_command_must_print_what_the_page_shows(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```console\n$ nd4jops --version\nnd4jops ...\n$ nd4jops --version\n```\n")
    right, wrong = examples_in(page)
    run_examples([right], page.name)
    with pytest.raises(AssertionError, match="but the page shows"):
        run_examples([wrong], page.name)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_docstrings(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(name), optionflags=OPTIONS)
    assert attempted
    assert not failed


def test_the_digits_example(tmp_path):
    from sklearn.datasets import load_digits  # Slow to import, and each page imports this file.

    output = python(ROOT / "examples" / "digits.py", cwd=tmp_path)
    first = load_digits().images[0]
    assert f"{np.sum(first[2:6, 2:6]):.0f} of {np.sum(first):.0f}" in output
    assert float(re.search(r"([\d.]+)% of 898", output)[1]) > 85
    assert "the same labels and the same table" in output


def test_the_team_example(tmp_path):
    output = python(ROOT / "examples" / "team_pipeline.py", cwd=tmp_path)
    assert int(re.fullmatch(r"150 of 150 labels equal Java's; (\d+) are right\s*", output)[1]) > 135
