import json
import os
import subprocess
import sys

import pytest

from tests.support import ROOT

EXAMPLE = ROOT / "examples" / "plugin"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """An environment in which pip has installed the example, apart from this one."""
    pytest.importorskip("hatchling")
    site = tmp_path_factory.mktemp("site")
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, EXAMPLE], check=True)
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(site), str(ROOT)])}


def test_the_reader_is_discovered_and_the_rule_fires_on_the_coarse_grid_only(project, installed):
    for file in EXAMPLE.glob("*.profile"):
        project.write(file.name, file.read_text())
    checks = json.loads(project.cli("check", "--format", "json", env=installed).stdout)["checks"]
    statuses = {check["target"]: check["status"] for check in checks if check["rule"] == "EX101"}
    assert statuses == {"coarse.profile": "fail", "fine.profile": "pass"}


def test_its_tolerance_and_its_errors_work_like_any_other(project, installed):
    project.write("a.profile", (EXAMPLE / "coarse.profile").read_text())
    project.write("b.profile", "x: 0 1\nc 1 2\n")
    project.write(
        "pinneapple.toml",
        """
        [[result]]
        path = "a.profile"
        tolerances = { sawtooth = 0.5 }
        [[result]]
        path = "b.profile"
        """,
    )
    lines = project.cli("check", "--select", "EX1", env=installed).stdout.splitlines()
    assert lines[0].startswith("b.profile:2: PC001 ")
    assert "APPROVED a.profile" in lines
