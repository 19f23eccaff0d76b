import runpy
from pathlib import Path


def test_the_kalman_filter_matches_its_loop(capsys):
    runpy.run_path(Path(__file__).parents[3] / "examples" / "kalman_filter.py", run_name="__main__")
    assert "matches the loop" in capsys.readouterr().out
