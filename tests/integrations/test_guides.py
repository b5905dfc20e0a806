"""Each guide is followed under real git and pre-commit, and must print what it shows."""

import re
import shutil

import pytest
import yaml

from tests.support import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

ERROR = re.compile(r"^\S+:\d+: PC\d+ (?!\()", re.MULTILINE)


def as_pattern(shown):
    """`...` stands for any lines or, within a line, for any text."""
    lines = (
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in shown.splitlines() or ["..."]
    )
    return "".join(lines)


@pytest.mark.parametrize("name", ["surrogate", "pinn", "cfd", "structure"])
def test_a_guide_leads_to_a_caught_fault(project, environment, shell, name):
    if name == "surrogate":
        pytest.importorskip("xgboost")
    environment["EXAMPLES"] = str(ROOT / "examples")
    page = (ROOT / f"docs/guide-{name}.md").read_text(encoding="utf-8")
    refused = 0
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if language == "toml":
            project.write("pinneapple.toml", block)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            fails = bool(ERROR.search(shown))
            printed = shell(command.replace("$EXAMPLES", '"$EXAMPLES"'), status=int(fails))
            assert re.fullmatch(as_pattern(shown), printed), f"$ {command}\n{printed}"
            refused += fails
    assert refused
    workflow = yaml.safe_load((project.root / ".github/workflows/pinneapple.yml").read_text())
    folder = project.root / workflow["jobs"]["check"]["steps"][-1]["with"]["working-directory"]
    assert "::error " in shell("pinneapple check --format github", status=1, cwd=folder)
