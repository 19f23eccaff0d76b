"""The examples in the last release's manual still run, less those that the changelog names."""

import pytest

from tests.test_manual import PAGES, ROOT, examples_in, run_in_a_new_process

RELEASED = sorted((ROOT / "tests/data/0.2.0/manual").glob("*.md"))
#: Part of each example that is left out, and the changelog's words for that change.
CHANGED = {
    "ParallelExecutor().exec(CumSum(": "`executioner.exec` of `ArgMax`, `CumSum`",
    "--normalize ": "`--normalize` is gone",
    "report.ok, len(report.mismatches)": "A known fault of ND4J on your own data fails a check",
}


def todays(page):
    return [one for today in PAGES if today.name == page.name for one in examples_in(today)]


def kept(page):
    """Where that manual shows nothing below a command, it promised only that it succeeds."""
    return [
        (kind, source, printed or "..." * (kind == "shell"))
        for kind, source, printed in examples_in(page)
        if not any(part in source for part in CHANGED)
    ]


def is_run_already(page):
    """Whether today's page of that name has all of these examples, in this order."""
    rest = iter(todays(page))
    return all(
        any(today[:2] == old[:2] and old[2] in (today[2], "...") for today in rest)
        for old in kept(page)
    )


@pytest.mark.parametrize(
    "page", [page for page in RELEASED if not is_run_already(page)], ids=lambda page: page.name
)
@pytest.mark.slow
def test_a_page_still_runs(page, tmp_path):
    # A check is slow and leaves nothing for later examples, so today's page may run it for both.
    checks = {source for _, source, _ in todays(page) if source.startswith("nd4jops check ")}
    run_in_a_new_process([one for one in kept(page) if one[1] not in checks], page.name, tmp_path)


@pytest.mark.parametrize(("part", "words"), CHANGED.items())
def test_the_changelog_names_what_is_left_out(part, words):
    assert any(part in page.read_text("utf-8") for page in RELEASED)
    upgrade_steps = (ROOT / "CHANGELOG.md").read_text("utf-8").split("\n### ")[1]
    assert words in upgrade_steps
