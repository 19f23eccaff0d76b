"""Generated Python as a person would leave it: no dead imports, and formatted by Ruff if it can."""

import ast
import itertools
import re
import subprocess

# Only rewrites that keep the meaning of every comparison with NaN.
_FIXES = "F401,F841,I,B007,PIE790,RET501,RUF021,SIM102,SIM103,SIM108,SIM114,SIM201,SIM202,SIM208"
_FIXES += ",SIM210,SIM211,SIM300,PLR1711"
# Ruff would have these written with max() and min(), which treat NaN otherwise.
_KEEP = "PLR1730,FURB136"


def tidy(source: str) -> str:
    try:
        return _by_ruff(source)
    except (ImportError, OSError, subprocess.CalledProcessError):
        # Ruff is optional, and a user's own may be too old for these rules.
        return _evenly_spaced(_without_dead_imports(source))


def _without_dead_imports(source: str) -> str:
    tree, lines = ast.parse(source), source.split("\n")
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for node in reversed(tree.body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [each for each in node.names if (each.asname or each.name) in used]
            lines[node.lineno - 1 : node.lineno] = [ast.unparse(node)] if node.names else []
    return "\n".join(lines)


def _evenly_spaced(source: str) -> str:
    """With two blank lines around each class and function of the module, and otherwise one."""
    paragraphs = re.split(r"\n{2,}", source.strip())
    pieces = paragraphs[:1]
    for before, after in itertools.pairwise(paragraphs):
        ends_one = "\n " in f"\n{before}" and not after.startswith(" ")
        starts_one = re.search(r"(?m)^(class|def) ", after)
        pieces += ["\n" * (3 if ends_one or starts_one else 2), after]
    return "".join(pieces) + "\n"


def _by_ruff(source: str) -> str:
    source = _ruff(source, "check", "--fix-only", "--unsafe-fixes", "--select", _FIXES)
    lines = _ruff(source, "format").split("\n")
    findings = _ruff("\n".join(lines), "check", "-e", "--output-format=pylint", "--select", _KEEP)
    for finding in findings.splitlines():
        _, row, rule = finding.split(":")[:3]
        # RUF100, since that objects to excusing a rule that the reader has not turned on.
        lines[int(row) - 1] += f"  # noqa: {rule.split()[0].strip('[]')}, RUF100"
    return "\n".join(lines)


def _ruff(source: str, *arguments: str) -> str:
    from ruff import find_ruff_bin  # type: ignore[import-untyped]

    # The same text wherever it is run: no settings, and no guess at first-party packages.
    options = ["--isolated", "--no-cache", "--quiet", "--target-version=py311", "--config=src=[]"]
    command = [find_ruff_bin(), *arguments, *options, "-"]
    done = subprocess.run(command, input=source.encode(), capture_output=True, check=True)
    return done.stdout.decode().replace("\r\n", "\n")
