import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tomli
import yaml

from pinneapple_check.config import load_config
from pinneapple_check.errors import UsageError
from pinneapple_check.scaffold.start import start
from tests.support import ROOT

MODEL = """
open("imported", "w").close()

def predict(columns):
    return {"T": columns["q"] / columns["k"]}
"""


def save_profile(path):
    path.parent.mkdir(exist_ok=True)
    x = np.linspace(0, 1, 9)
    np.savez(path, x=x, T=300 + x)


def declared(project, kind):
    tables = tomli.loads((project.root / "pinneapple.toml").read_text()).get(kind, [])
    return [table["path"] for table in tables]


@pytest.fixture
def folder(project):
    save_profile(project.root / "my runs" / 'a "b" [1].npz')
    shutil.copy(next(ROOT.glob("examples/heat-sink/*.onnx")), project.root / "sink.onnx")
    project.write("slab.py", MODEL)
    project.write("broken.py", "def predict(:")
    project.write("broken.vtu", "<VTKFile")
    return project


def test_the_configuration_runs_as_it_stands_and_no_code_is_imported(folder):
    said = "\n".join(start(folder.root))
    assert declared(folder, "result") == ['my runs/a "b" [1].npz']
    assert declared(folder, "model") == ["sink.onnx"]
    assert "broken.vtu: left out" in said
    assert folder.check().passed
    assert not (folder.root / "imported").exists()


def test_every_example_loads_once_it_is_uncommented(folder):
    list(start(folder.root))
    file = folder.root / "pinneapple.toml"
    head, check, rest = file.read_text().partition("[check]")
    file.write_text(head + check + re.sub(r"(?m)^# ", "", rest))
    models = {each.spec.path: each.spec for each in load_config(file).declarations}
    assert list(models["slab.py:predict"].domain) == ["q", "k"]
    assert models["sink.onnx"].relations


def test_an_empty_folder_gets_examples_only(project):
    assert "no result or model" in "\n".join(start(project.root))
    assert not load_config(project.root / "pinneapple.toml").declarations


def test_a_subfolder_with_its_own_configuration_is_left_to_it(project):
    save_profile(project.root / "team" / "a.npz")
    project.write("team/pinneapple.toml", "")
    list(start(project.root))
    assert declared(project, "result") == []


def test_nothing_is_overwritten(project):
    names = ("pinneapple-check.toml", ".pre-commit-config.yaml", ".github/workflows/pinneapple.yml")
    files = [project.write(name, "# mine\n") for name in names]
    with pytest.raises(UsageError, match="exists and is left as it is"):
        list(start(project.root))
    assert "- id: pinneapple-check" in "\n".join(start(project.root, workflow=True, hook=True))
    assert [file.read_text() for file in files] == ["# mine\n"] * 3
    assert not (project.root / "pinneapple.toml").exists()


def test_the_workflow_goes_to_the_root_and_runs_in_the_folder(project):
    save_profile(project.root / "my models: new" / "a.npz")
    done = project.cli("init", "my models: new", "--workflow", "--schema", "--action", "team/checker@v1")
    assert done.returncode == 0, done.stderr
    file = project.root / ".github/workflows/pinneapple.yml"
    step = yaml.safe_load(file.read_text())["jobs"]["check"]["steps"][-1]
    assert step == {"uses": "team/checker@v1", "with": {"working-directory": "my models: new"}}
    subprocess.run(
        [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "github-workflows", file], check=True
    )
    directive = (project.root / "my models: new/pinneapple.toml").read_text().splitlines()[0]
    assert (project.root / "my models: new" / directive.removeprefix("#:schema ")).is_file()


def test_a_job_with_its_deck_is_offered_no_physics(project):
    shutil.copytree(ROOT / "examples/calculix/right", project.root / "beam")
    list(start(project.root))
    written = (project.root / "pinneapple.toml").read_text(encoding="utf-8")
    assert "are read from its own files" in written and "# physics =" not in written
