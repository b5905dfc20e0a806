"""The action's own scripts, run as GitHub's runner runs them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


class Runner:
    def __init__(self, workspace, temp, environment):
        self.workspace, self.outputs = workspace, {}
        self.summary, self.output_file = temp / "summary", temp / "output"
        self.environment = {
            **environment,
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "GITHUB_OUTPUT": str(self.output_file),
            "RUNNER_TEMP": str(temp),
        }

    def run(self, id, **inputs):
        context = {f"inputs.{name}": each["default"] for name, each in ACTION["inputs"].items()}
        context |= {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
        context |= {f"steps.check.outputs.{name}": value for name, value in self.outputs.items()}

        def expand(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context[match[1]], text)

        step = STEPS[id]
        self.output_file.write_text("")
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c", step["run"]],
            cwd=self.workspace / expand(step.get("working-directory", ".")),
            env={**self.environment, **{key: expand(value) for key, value in step["env"].items()}},
            capture_output=True,
            text=True,
            check=False,
        )
        self.outputs |= dict(line.split("=", 1) for line in self.output_file.read_text().splitlines())
        return done


@pytest.fixture
def runner(project, tmp_path_factory, environment):
    return Runner(project.root, tmp_path_factory.mktemp("runner temp"), environment)


@pytest.mark.parametrize(
    ("schema", "pattern"), [("github-actions", "action.yml"), ("github-workflows", ".github/workflows/*.yml")]
)
def test_the_files_are_valid(schema, pattern):
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", schema, *ROOT.glob(pattern)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def test_no_expression_is_pasted_into_a_script():
    assert not [id for id, step in STEPS.items() if "${{" in step.get("run", "")]
    assert list(STEPS)[-2:] == ["upload", "finish"]


def test_findings_are_annotated_and_summarised_before_they_fail_the_job(runner, faulty_slab):
    runner.summary.write_text("an earlier line\n")
    done = runner.run("check", working_directory="my models", args="--target 'slab' --shard 1/1")
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("::error file=my models/pinneapple.toml,line=7,title=PC303 in slab::")
    assert re.match(r"an earlier line\n.*PC303", runner.summary.read_text(), re.DOTALL)
    (run,) = json.loads(Path(runner.outputs["sarif"]).read_text())["runs"]
    place = run["results"][0]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "my%20models/pinneapple.toml"
    assert runner.run("finish").returncode == 1


def test_paths_may_hold_spaces_and_the_repository_shadows_no_import(runner, faulty_slab, project):
    project.write("click.py", "raise SystemExit(9)")
    runner.run("check", paths="my models\nclick.py\n", args="--fail-on never")
    assert json.loads(Path(runner.outputs["json"]).read_text())["targets"][0]["name"] == "slab"
    assert runner.run("finish").returncode == 0


def test_by_default_it_covers_nested_configurations(runner, faulty_slab, project):
    project.write("fine.py", "def predict(k):\n    return {'T': k}")
    project.write(
        "pinneapple.toml", '[[model]]\npath = "fine.py:predict"\ndomain.k = [1, 2]\nbounds.T = [0, 3]'
    )
    assert "PC303 in slab" in runner.run("check").stdout
    assert runner.outputs["status"] == "1"


def test_an_open_quote_in_args_is_bad_usage(runner):
    done = runner.run("check", args="--target Bob's")
    assert (done.returncode, runner.outputs) == (0, {"status": "2"})
    assert "args has a quote that is not closed" in done.stdout


def test_inputs_run_nothing_and_bad_usage_leaves_nothing_to_upload(runner, project):
    text = "$(touch ran) `touch ran`; touch ran"
    runner.run("check", paths=text, config=text, args=text, html=text)
    assert runner.outputs == {"status": "2"}
    assert not (project.root / "ran").exists()
    assert runner.run("finish").returncode == 2


@pytest.mark.parametrize(
    ("inputs", "wanted"), [({}, ".[onnx]"), ({"extras": ""}, "."), ({"html": "a.html"}, ".[html,onnx]")]
)
def test_it_installs_its_own_checkout_with_the_extras_that_it_needs(runner, project, inputs, wanted):
    project.write("bin/python", '#!/bin/sh\necho "$PWD $*"\n').chmod(0o755)
    runner.environment["PATH"] = f"{project.root / 'bin'}:{runner.environment['PATH']}"
    line = runner.run("install", **inputs).stdout
    assert line.startswith(f"{ROOT} -m pip install ")
    assert line.split()[-1] == wanted
