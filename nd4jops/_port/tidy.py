"""Generated Python as a person would leave it: no dead imports, and formatted by Ruff."""

import subprocess

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from nd4jops._errors import UnsupportedError

# Only rewrites that keep the meaning of every comparison with NaN.
_FIXES = "F401,F841,I,B007,PIE790,RET501,RUF021,SIM102,SIM103,SIM108,SIM114,SIM201,SIM202,SIM208"
_FIXES += ",SIM210,SIM211,SIM300,PLR1711"
# Ruff would have these written with max() and min(), which treat NaN otherwise.
_KEEP = "PLR1730,FURB136"


def tidy(source: str) -> str:
    source = _ruff(source, "check", "--fix-only", "--unsafe-fixes", "--select", _FIXES)
    lines = _ruff(source, "format").split("\n")
    findings = _ruff("\n".join(lines), "check", "-e", "--output-format=pylint", "--select", _KEEP)
    for finding in findings.splitlines():
        _, row, rule = finding.split(":")[:3]
        # RUF100, since that objects to excusing a rule that the reader has not turned on.
        lines[int(row) - 1] += f"  # noqa: {rule.split()[0].strip('[]')}, RUF100"
    return "\n".join(lines)


def _ruff(source: str, *arguments: str) -> str:
    # The same text wherever it is run: no settings, and no guess at first-party packages.
    options = ["--isolated", "--no-cache", "--quiet", "--target-version=py311", "--config=src=[]"]
    done = subprocess.run(
        [find_ruff_bin(), *arguments, *options, "-"], input=source.encode(), capture_output=True
    )
    if done.returncode:
        raise UnsupportedError(f"Ruff could not format the port: {done.stderr.decode().strip()}")
    return done.stdout.decode().replace("\r\n", "\n")
